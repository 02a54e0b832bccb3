"""The only way in which text leaves the machine.

A job is one task for a model, such as a summary, and may take several requests. It reaches the model through a backend:
the Anthropic API, or the user's own `claude` program. Redactions are the strings that the user has asked to take out.
No other module may import a backend, so whatever is sent has had the redactions applied here.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from inspector.config import Config
from inspector.credentials import count_credentials
from inspector.errors import BadInput
from inspector.llm.api import ApiBackend
from inspector.llm.backend import THINKING_TOKENS, Backend, Prompt
from inspector.llm.client import ClientBackend
from inspector.llm.failures import (
    BadReply,
    Cancelled,
    ModelFailure,
    NoAccess,
    Unavailable,
    failure_for_stop_reason,
    is_limit_notice,
    limit_reached,
)
from inspector.llm.messages import as_messages
from inspector.summary.disclosure import Disclosure, approximate_dollars
from inspector.summary.request import JobControl, ignore_text
from inspector.text import one_line
from inspector.tokens.estimator import Estimator
from inspector.tokens.models import model_named, resolve_alias
from inspector.transcript.model import is_round
from inspector.transcript.redaction import redact_derived
from inspector.transcript.session import Session
from inspector.usage import Usage

BACKENDS: dict[str, type[Backend]] = {"api": ApiBackend, "claude": ClientBackend}

RETRY_WAITS = (1.0, 4.0)  # seconds before the first and the second retry; there is no third
SMALLEST_ROOM = 500  # tokens; transcript text is never sent in smaller portions than this
_LONGEST_WAIT = 30.0  # seconds; if the server asks for a longer wait, the job fails instead
_USABLE_SHARE = 0.9  # of the model's window, because our sizes are only estimates
_WORDING_TOKENS = 1_500  # allowed for our own instructions around the transcript text
_PLAIN_CLAUDE_NAME = re.compile(r"(?:[\w.-]{1,40}[./])?claude-[\w.:@\[\]-]{1,80}", re.ASCII)
_Answer = TypeVar("_Answer")


def is_claude_model(name: str) -> bool:
    """Return whether this names a Claude model. It is strict, as a name from a transcript goes onto a command line."""
    return bool(_PLAIN_CLAUDE_NAME.fullmatch(name))


class ModelJob:
    """One task for a model. It checks credentials, describes what would be sent, redacts, retries and adds up the cost.

    Its methods block and print nothing. They work on any thread, also on one that is running an event loop.
    """

    def __init__(
        self,
        backend_name: str,
        model: str,
        config: Config,
        redactions: Sequence[str],
        control: JobControl | None = None,
    ) -> None:
        """Check the credentials, sending nothing, so that a job that cannot run is never disclosed.

        Raises `NoAccess` if they are missing, and `BadInput` if there is no such backend.
        """
        if backend_name not in BACKENDS:
            raise BadInput(f"{backend_name} is no model summariser; choose {' or '.join(BACKENDS)}")
        self._backend = BACKENDS[backend_name](config.env)
        self._backend.check_access()
        self._redactions = tuple(text for text in redactions if text)
        self._usages: list[Usage] = []
        self.model = self._backend.model_to_ask(model, resolve_alias)
        self.config = config
        self.control = control or JobControl()
        self.estimate_tokens: Callable[[str], int] = Estimator.for_model(self.model).text
        self.requests = 0  # sent so far, retries included

    @classmethod
    def for_session(
        cls,
        session: Session,
        backend_name: str,
        config: Config,
        redactions: Sequence[str],
        model: str = "",
        control: JobControl | None = None,
    ) -> "ModelJob":
        """Make a job that uses `model`, or else the configured model, or else the one that the session used.

        Raises `NoAccess` if that leaves no Claude model, or if credentials are missing.
        """
        try:
            return cls(backend_name, model or config.summary.model or _model_of(session), config, redactions, control)
        except NoAccess as failure:
            _suggest_offline(failure, cost_usd=None)
            raise

    @property
    def room(self) -> int:
        """The number of tokens of transcript text that one request can hold."""
        input_tokens = model_named(self.model, self.config).window - self._output_limit
        return max(int(input_tokens * _USABLE_SHARE) - _WORDING_TOKENS, SMALLEST_ROOM)

    @property
    def _output_limit(self) -> int:
        """Thinking counts against a request's limit, so it gets room on top of what is configured for the answer."""
        return self.config.summary.max_output_tokens + THINKING_TOKENS

    @property
    def cost_usd(self) -> float | None:
        """The cost so far at list prices, including answers that were thrown away. None if the price is not known."""
        model = model_named(self.model, self.config)
        if not model.price:
            return None
        return sum(model.cost(usage) or 0.0 for usage in self._usages)

    def redact(self, text: str) -> str:
        """Return the text without the redacted strings, and without any piece of one that an earlier cut left.

        Sending does this too. Call it before cutting a text, because a very short piece is no longer recognised.
        """
        return redact_derived(text, self._redactions)

    def disclose(
        self,
        content: str,
        *,
        keys: Iterable[int],
        characters: int,
        tokens: int,
        requests: int,
        billed: Usage | None,
        text: str = "",
    ) -> Disclosure:
        """Describe what the caller means to send. This sends nothing.

        `content` says it in words, and `keys` are those of the session's items that it comes from. `billed` is the
        expected usage of all the requests together, or None if they are free. `text` is what would be sent, in which
        the likely secrets are counted.
        """
        return Disclosure(
            endpoint=self._backend.endpoint,
            model=self.model,
            rounds=tuple(key for key in keys if is_round(key)),
            characters=characters,
            tokens=tokens,
            requests=requests,
            cost_usd=0.0 if billed is None else model_named(self.model, self.config).cost(billed),
            content=content,
            billing="" if billed is None else self._backend.billing,
            secrets=count_credentials(text),
        )

    def ask(
        self,
        system: str,
        text: str,
        parse: Callable[[str], _Answer],
        on_text: Callable[[str], object] = ignore_text,
    ) -> _Answer:
        """Send a prompt and return what `parse` makes of the reply. `on_text` gets the reply so far as it arrives.

        A passing fault is retried after a wait. A reply that `parse` rejects with `BadReply` has been paid for, so it
        is retried only once. Raises a `ModelFailure` if no usable reply comes.
        """
        waits = list(RETRY_WAITS)
        had_bad_reply = False
        while True:
            try:
                return parse(self._send(system, text, on_text))
            except BadReply as failure:
                if had_bad_reply or not waits:
                    raise
                had_bad_reply = True
                cause, _, _advice = str(failure).rpartition(";")
                text += f"\n\nAn earlier answer to this request could not be used: {cause}. Avoid that this time."
                waits.pop(0)
                self._wait_to_retry(failure, 0.0)
            except Unavailable as failure:
                if not waits:
                    raise
                usual_wait = waits.pop(0)
                wait = usual_wait if failure.retry_after is None else failure.retry_after
                if wait > _LONGEST_WAIT:
                    raise
                self._wait_to_retry(failure, wait)

    def count_tokens(self, blocks: Iterable[tuple[str, dict[str, Any]]]) -> int:
        """Send content blocks, each paired with its role, to be counted. Raises a `ModelFailure` if that fails."""
        messages = as_messages(blocks, self.redact)
        if not messages:
            return 0
        self.requests += 1
        return self._backend.count_tokens(self.model, messages, self.control.cancel)

    @contextmanager
    def explaining_failure(self) -> Iterator[None]:
        """Add to a failure in the `with` block that there is an offline summariser, and what the attempt cost."""
        try:
            yield
        except Cancelled:
            raise
        except ModelFailure as failure:
            _suggest_offline(failure, self.cost_usd)
            raise

    def _send(self, system: str, text: str, on_text: Callable[[str], object]) -> str:
        if self.control.cancel.is_set():
            raise Cancelled
        prompt = Prompt(self.model, self.redact(system), self.redact(text), self._output_limit)
        self.requests += 1
        completion = self._backend.complete(prompt, on_text, self.control.cancel)
        self._usages.append(completion.usage)
        if failure := failure_for_stop_reason(completion.stop_reason):
            raise failure
        # A usage limit can arrive as an ordinary reply. The replies that we ask for come in tags, and it has none.
        if "<" not in completion.text and is_limit_notice(completion.text):
            raise limit_reached(completion.text)
        return completion.text

    def _wait_to_retry(self, failure: ModelFailure, seconds: float) -> None:
        cause, _, _advice = str(failure).rpartition(";")
        when = f" in {seconds:.0f} s" if seconds else ""
        self.control.on_status(f"Trying again{when}: {cause}")
        self.control.cancel.wait(seconds)


def _model_of(session: Session) -> str:
    if not session.model:
        raise NoAccess("this session's model is not recorded; set summary.model to one")
    if not is_claude_model(session.model):
        name = one_line(session.model, 60)
        raise NoAccess(f"this session's model, {name}, is no Claude model; set summary.model to one")
    return session.model


def _suggest_offline(failure: ModelFailure, cost_usd: float | None) -> None:
    """Extend the failure's message in place, so that it keeps its class and its code."""
    cost = f" (the attempt cost {approximate_dollars(cost_usd)})" if cost_usd else ""
    failure.args = (f"{failure}, or use the offline summariser{cost}",)

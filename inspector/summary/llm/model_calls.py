"""The requests of one job: bounded retries, and what they cost."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from inspector.config import Config
from inspector.llm.backend import Backend, Prompt
from inspector.llm.failures import BadReply, Cancelled, Unavailable, bad_stop, is_limit_notice, limit_reached
from inspector.tokens.models import model_named
from inspector.usage import Usage

WAITS = (1.0, 4.0)  # seconds before each retry
LONGEST_WAIT = 30.0
SMALLEST_ROOM = 500
_FILL = 0.9  # of the window: sizes are estimates
_PROMPT_TOKENS = 1_500  # our own words around the material
_PLAIN_CLAUDE_NAME = re.compile(r"(?:[\w.-]{1,40}[./])?claude-[\w.:@\[\]-]{1,80}", re.ASCII)
_Answer = TypeVar("_Answer")


def ignore(text: str) -> None:
    """The callback of a caller that does not listen."""


def is_claude_model(name: str) -> bool:
    """Strict, since the name comes from a transcript and goes onto a command line."""
    return bool(_PLAIN_CLAUDE_NAME.fullmatch(name))


def room_for(model: str, config: Config) -> int:
    """Tokens of material that one request can hold."""
    free = model_named(model).window - config.summary.max_output_tokens
    return max(int(free * _FILL) - _PROMPT_TOKENS, SMALLEST_ROOM)


@dataclass
class Calls:
    backend: Backend
    model: str
    config: Config
    on_status: Callable[[str], None]
    cancel: threading.Event
    requests: int = 0
    usages: list[Usage] = field(default_factory=list)

    @property
    def cost_usd(self) -> float | None:
        """At list price, answers that were thrown away included."""
        model = model_named(self.model)
        return sum(model.cost(usage) or 0.0 for usage in self.usages) if model.price else None

    def ask(
        self, system: str, text: str, read: Callable[[str], _Answer], on_text: Callable[[str], None] = ignore
    ) -> _Answer:
        """`read` raises `BadReply` for an answer of the wrong form. That is paid for, so it gets only one retry."""
        prompt = Prompt(self.model, system, text, self.config.summary.max_output_tokens)
        waits, had_bad_reply = iter(WAITS), False
        while True:
            try:
                return read(self._send(prompt, on_text))
            except (BadReply, Unavailable) as failure:
                wait = next(waits, None)
                if wait is None or (had_bad_reply and isinstance(failure, BadReply)):
                    raise
                if isinstance(failure, BadReply):
                    wait, had_bad_reply = 0.0, True
                elif failure.retry_after is not None:
                    wait = failure.retry_after
                if wait > LONGEST_WAIT:
                    raise
                self.on_status(f"Trying again{f' in {wait:.0f} s' if wait else ''}: {str(failure).rpartition(';')[0]}")
                self.cancel.wait(wait)

    def _send(self, prompt: Prompt, on_text: Callable[[str], None]) -> str:
        if self.cancel.is_set():
            raise Cancelled
        self.requests += 1
        completion = self.backend.complete(prompt, on_text, self.cancel)
        self.usages.append(Usage(*completion.spent))
        if failure := bad_stop(completion.stop_reason):
            raise failure
        if "<" not in completion.text and is_limit_notice(completion.text):  # Our answers come in tags.
            raise limit_reached(completion.text)
        return completion.text

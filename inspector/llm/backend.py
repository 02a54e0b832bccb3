"""What every backend provides. A backend is a way of reaching a model: the API, or the user's `claude` program.

Backends do their work in asyncio, because only a task can be stopped while it waits on a silent connection. Their
callers see blocking methods.
"""

import asyncio
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

from inspector.llm.encoding import replace_surrogates
from inspector.llm.failures import Cancelled, ModelFailure
from inspector.usage import Usage

ANTHROPIC_URL = "https://api.anthropic.com"
THINKING_TOKENS = 8_000  # the part of a request's output limit that is meant for the model's thinking
SILENCE_SECONDS = 600.0  # How long a model may say nothing. A long prompt and hidden thinking precede its first word.
_POLL_SECONDS = 0.05
_URL_LOGIN = re.compile(r"(?<=//)[^/]*@")
_Result = TypeVar("_Result")
# Given a model's name or alias and a client's variables, this returns the model's full name.
AliasResolver = Callable[[str, Mapping[str, str]], str]


class Prompt(NamedTuple):
    """One request to a model: a system prompt and a single user message."""

    model: str
    system: str
    text: str
    max_tokens: int  # of the reply


class Completion(NamedTuple):
    """What came back, whole or not. A broken reply is paid for too, so it still has a usage."""

    text: str
    stop_reason: str | None  # as the API names it; None if the stream was cut
    usage: Usage


class Backend(ABC):
    """A way of reaching a model. It takes its credentials and its address from the environment variables in `env`."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self.env = env

    @property
    @abstractmethod
    def endpoint(self) -> str:
        """Where a prompt would go, in words for the user."""

    @property
    @abstractmethod
    def billing(self) -> str:
        """Who pays for a request, as a sentence for the user."""

    @abstractmethod
    def model_to_ask(self, name: str, resolve_alias: AliasResolver) -> str:
        """Return the model to request when the user chose `name`, which may be an alias such as "opus"."""

    @abstractmethod
    def check_access(self) -> None:
        """Raise `NoAccess` if it is plain, without sending anything, that no request can succeed."""

    @abstractmethod
    async def _stream(self, prompt: Prompt, on_text: Callable[[str], None]) -> Completion:
        """Make the request, and call `on_text` with the whole reply so far whenever it grows."""

    def complete(self, prompt: Prompt, on_text: Callable[[str], object], cancel: threading.Event) -> Completion:
        """Send one request, with no retry, and block until it ends.

        `on_text` gets the whole reply so far, on the calling thread. Raises `Cancelled` once `cancel` is set, and
        another `ModelFailure` if the request fails.
        """
        self.check_access()
        prompt = prompt._replace(text=replace_surrogates(prompt.text))
        updates: SimpleQueue[str] = SimpleQueue()
        with running_in_thread(self._stream(prompt, updates.put), cancel) as completion:
            while not (completion.done() and updates.empty()):
                try:
                    text = updates.get(timeout=_POLL_SECONDS)
                except Empty:
                    continue
                on_text(text)
            return completion.result()

    def count_tokens(self, model: str, messages: Sequence[Any], cancel: threading.Event) -> int:
        """Send API messages to be counted, and return their tokens. Raises a `ModelFailure` if that cannot be done."""
        raise ModelFailure("only the API can count tokens; go by the estimate")


@contextmanager
def running_in_thread(work: Coroutine[Any, Any, _Result], cancel: threading.Event) -> Iterator[Future[_Result]]:
    """Run `work` on a thread of its own, since the caller's thread may be running an event loop already.

    The work is stopped when `cancel` is set, and the future then raises `Cancelled`. It is also stopped when the `with`
    block is left early, as by Ctrl+C. Leaving the block waits for the work to clean up.
    """
    block_left = threading.Event()

    async def run_until_stopped() -> _Result:
        task = asyncio.create_task(work)
        while not (cancel.is_set() or block_left.is_set()):
            await asyncio.wait([task], timeout=_POLL_SECONDS)
            if task.done():
                return task.result()
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        raise Cancelled

    with ThreadPoolExecutor(max_workers=1) as executor:
        try:
            yield executor.submit(asyncio.run, run_until_stopped())
        finally:
            block_left.set()


def update_usage(usage: Usage, reported: Mapping[str, Any]) -> Usage:
    """Return `usage` with the figures that an API `usage` object gives. A stream reports them in two instalments."""
    cache_writes = reported.get("cache_creation") or {}
    return Usage(
        uncached=reported.get("input_tokens") or usage.uncached,
        cache_write=reported.get("cache_creation_input_tokens") or usage.cache_write,
        cache_read=reported.get("cache_read_input_tokens") or usage.cache_read,
        output=reported.get("output_tokens") or usage.output,
        cache_write_hour=cache_writes.get("ephemeral_1h_input_tokens") or usage.cache_write_hour,
    )


def billed_to(variable: str, source: str = "") -> str:
    """Return the sentence that says that the credential in this variable pays. `source` says where it was set."""
    what = "API key" if variable == "ANTHROPIC_API_KEY" else "token"
    return f"It is billed to the {what} in {variable}{source}, not to a subscription."


def without_login(url: str) -> str:
    """Return the URL without any `user:password@`, so that it can be shown."""
    return _URL_LOGIN.sub("", url)

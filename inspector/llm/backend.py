"""What a way of reaching a model provides."""

import asyncio
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, NamedTuple, TypeVar

from inspector.llm.failures import Cancelled

DEFAULT_URL = "https://api.anthropic.com"
SILENCE_SECONDS = 600.0  # A long prompt and hidden thinking can both precede the first word.
_POLL_SECONDS = 0.05
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_URL_LOGIN = re.compile(r"(?<=//)[^/]*@")
_Result = TypeVar("_Result")


class Prompt(NamedTuple):
    model: str
    system: str
    text: str
    max_tokens: int


class Spent(NamedTuple):
    """What one request used."""

    uncached: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0
    cache_write_hour: int = 0

    def updated(self, usage: Mapping[str, Any]) -> "Spent":
        """With the figures that an API `usage` object gives; a stream gives them in two parts."""
        names = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
        hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens")
        figures = (*map(usage.get, names), hour)
        return Spent(*(new or old for new, old in zip(figures, self, strict=True)))


class Completion(NamedTuple):
    """What came back, whole or not: a broken answer is paid for too."""

    text: str
    stop_reason: str | None  # None: the stream was cut
    spent: Spent


class Backend(ABC):
    def __init__(self, env: Mapping[str, str]) -> None:
        self.env = env

    @property
    @abstractmethod
    def endpoint(self) -> str:
        """Where a prompt would go, in words for the user."""

    @abstractmethod
    def check(self) -> None:
        """Raises `NoAccess` if it is plain, without sending anything, that no request can succeed."""

    @abstractmethod
    async def _stream(self, prompt: Prompt, on_text: Callable[[str], None]) -> Completion: ...

    def complete(self, prompt: Prompt, on_text: Callable[[str], None], cancel: threading.Event) -> Completion:
        """One request, with no retry. `on_text` gets the whole text so far. Blocks: call it from a worker thread."""
        self.check()
        return run(self._stream(prompt._replace(text=encodable(prompt.text)), on_text), cancel)


def run(work: Coroutine[Any, Any, _Result], cancel: threading.Event) -> _Result:
    """Runs `work` as a task, since only that can be stopped while it waits on a silent connection."""

    async def watch() -> _Result:
        task = asyncio.create_task(work)
        while not cancel.is_set():
            await asyncio.wait([task], timeout=_POLL_SECONDS)
            if task.done():
                return task.result()
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        raise Cancelled

    return asyncio.run(watch())


def encodable(text: str) -> str:
    """Transcripts hold halves of emoji, which UTF-8 cannot carry."""
    return _SURROGATE.sub("\ufffd", text)


def shown_url(url: str) -> str:
    return _URL_LOGIN.sub("", url)

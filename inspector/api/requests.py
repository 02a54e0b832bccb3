"""Work that may send text off the machine, held back until the caller has seen what it would send."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Generic, TypeVar

from inspector.summary.disclosure import Disclosure
from inspector.summary.llm.breaker import Breaker
from inspector.summary.request import JobControl

_Result = TypeVar("_Result")
_Converted = TypeVar("_Converted")


@dataclass(frozen=True, eq=False)
class PreparedRequest(Generic[_Result]):
    """A request whose credentials have been checked. Nothing is sent until `run` is called."""

    disclosure: Disclosure | None  # what would be sent, where, and at what price; None if nothing leaves the machine
    _work: Callable[[JobControl], _Result]
    _breaker: Breaker | None = None

    @property
    def is_paused(self) -> bool:
        """Whether such requests have failed so often in a row that `run` would refuse."""
        return self._breaker is not None and self._breaker.is_open

    def resume(self) -> None:
        """Forget the earlier failures, so that `run` tries again."""
        if self._breaker is not None:
            self._breaker.reset()

    def run(self, control: JobControl | None = None) -> _Result:
        """Do the work on this thread, and return its result. Raises `Refused` if it fails or is cancelled."""
        with self._breaker.counting() if self._breaker else nullcontext():
            return self._work(control or JobControl())

    def then(self, convert: Callable[[_Result], _Converted]) -> "PreparedRequest[_Converted]":
        """Return the same request, with its result passed through `convert`."""
        return PreparedRequest(self.disclosure, lambda control: convert(self._work(control)), self._breaker)


class Breakers:
    """One circuit breaker for each summariser. A breaker pauses its summariser after several failures in a row."""

    def __init__(self) -> None:
        self._by_name: dict[str, Breaker] = {}
        self._lock = threading.Lock()

    def named(self, name: str, failures_allowed: int) -> Breaker:
        """Return the breaker of this summariser, which is created on first use."""
        with self._lock:
            return self._by_name.setdefault(name, Breaker(name, failures_allowed))

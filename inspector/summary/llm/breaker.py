"""A circuit breaker, which stops a summariser that keeps failing from costing more time and money."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from inspector.llm.failures import BreakerOpen, Cancelled, ModelFailure
from inspector.quantities import count_of


class Breaker:
    """Counts one summariser's failures in a row. After `limit` of them it is open, and refuses work until it is reset.

    With a limit of 0 it never opens. Any thread may use it.
    """

    def __init__(self, name: str, limit: int) -> None:
        self.name = name  # of the summariser, for the error message
        self.limit = limit
        self._failures = 0
        self._lock = threading.Lock()

    @property
    def is_open(self) -> bool:
        """Whether work is being refused."""
        with self._lock:
            return 0 < self.limit <= self._failures

    def reset(self) -> None:
        """Forget the failures so far, which closes the breaker."""
        with self._lock:
            self._failures = 0

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Count the `with` block as one attempt, or raise `BreakerOpen` without running it.

        A `ModelFailure` counts as a failure, and a block that ends normally resets the count. A cancel, like any other
        exception, says nothing about the model and leaves the count as it is.
        """
        if self.is_open:
            raise BreakerOpen(
                f"the {self.name} summariser failed {count_of(self.limit, 'time')} in a row and is paused; "
                "reset it, or use the offline summariser",
                code="breaker_open",
            )
        try:
            yield
        except Cancelled:
            raise
        except ModelFailure:
            with self._lock:
                self._failures += 1
            raise
        self.reset()

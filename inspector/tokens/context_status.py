"""Tells how full a session's context is, and how soon it will reach its limit.

The context is all that the model reads in one request. A round is one request with its reply and tool results.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from inspector.config import Config
from inspector.text import count_of
from inspector.tokens import size
from inspector.tokens.estimator import Estimator
from inspector.tokens.limits import Limits, limits_of
from inspector.tokens.models import model_named
from inspector.transcript.model import Round
from inspector.transcript.session import Session

_PACE_ROUNDS = 20  # how many of the latest rounds give the pace at which the context grows


@dataclass(frozen=True, eq=False)
class ContextStatus:
    """The size of a session's next request, set against the session's limits."""

    session: Session
    tokens: int  # the size of the next request
    measured: bool  # all of `tokens` comes from recorded usage, and none from an estimate
    limits: Limits
    estimator: Estimator

    @property
    def level(self) -> str:
        """The name of the highest threshold that the next request reaches, or "ok"."""
        return self.limits.level(self.tokens)

    @property
    def headroom(self) -> int:
        """The tokens left before the client compacts or refuses to send. It is negative past that point."""
        return self.limits.ceiling - self.tokens

    @property
    def rounds_left(self) -> int | None:
        """The rounds that the headroom lasts at the latest pace, or None if the context has not been growing."""
        contexts = [context for context in self.session.contexts[-_PACE_ROUNDS - 1 :] if context]
        growths = [after - before for before, after in pairwise(contexts) if after > before]
        if not growths:
            return None
        return max(self.headroom, 0) * len(growths) // sum(growths)

    @property
    def outlook(self) -> str:
        """The headroom in words, such as "12,000 to auto-compact ≈ 4 rounds"."""
        threshold = "auto-compact" if self.limits.auto_compact_enabled else "blocking"
        if self.headroom <= 0:
            return f"{-self.headroom:,} past {threshold}"
        if self.rounds_left is None:
            return f"{self.headroom:,} to {threshold}"
        return f"{self.headroom:,} to {threshold} ≈ {count_of(self.rounds_left, 'round')}"

    @cached_property
    def overhead(self) -> int:
        """The tokens of the system prompt and the tool definitions, which no compaction can remove."""
        return min(size.overhead(self.session, Estimator.for_model(self.session.model)), self.tokens)

    @cached_property
    def cost(self) -> float | None:
        """The session's cost in dollars at list prices, or None if it records no usage or a price is unknown."""
        costs = [round_cost(round_) for round_ in self.session.rounds if round_.usage]
        if not costs or None in costs:
            return None
        return sum(cost for cost in costs if cost)


def measure_context(session: Session, config: Config, calibrate: bool = True) -> ContextStatus:
    """Return a session's status.

    With `calibrate`, estimates are corrected by how far off they were on the latest rounds, which means reading those.
    Raises `Refused` if the file no longer holds the records that were indexed.
    """
    estimator = size.calibrated_estimator(session) if calibrate else Estimator.for_model(session.model)
    request = size.next_request(session, estimator)
    return ContextStatus(session, request.tokens, request.measured, limits_of(session, config), estimator)


def round_cost(round_: Round) -> float | None:
    """Return a round's cost in dollars at list prices, or None if its usage or its model's price is unknown."""
    return model_named(round_.model).cost(round_.usage) if round_.usage else None

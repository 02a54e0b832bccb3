"""Tells how full a session's context is, and how soon it will reach its limit.

The context is all that the model reads in one request. A round is one request with its reply and tool results.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from inspector.config import Config
from inspector.quantities import count_of
from inspector.tokens import size
from inspector.tokens.costs import Cost, round_cost, session_cost
from inspector.tokens.estimator import Estimator
from inspector.tokens.evidence import ends_on_refusal
from inspector.tokens.limits import Limits, limits_of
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
    config: Config

    @cached_property
    def was_refused(self) -> bool:
        """Whether the session ends on a request that was refused as too long. No estimate outweighs that."""
        return ends_on_refusal(self.session)

    @property
    def level(self) -> str:
        """The name of the highest threshold that the next request reaches, or "ok"."""
        return "blocking" if self.was_refused else self.limits.level(self.tokens)

    @property
    def headroom(self) -> int:
        """The tokens left before the client compacts or refuses to send. It is negative past that point."""
        headroom = self.limits.ceiling - self.tokens
        return min(headroom, 0) if self.was_refused else headroom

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
        if self.was_refused or self.headroom <= 0 or self.rounds_left is None:
            return self.short_outlook
        return f"{self.short_outlook} ≈ {count_of(self.rounds_left, 'round')}"

    @property
    def short_outlook(self) -> str:
        """The same without the rounds."""
        if self.was_refused:
            return "refused as too long"
        threshold = "auto-compact" if self.limits.auto_compact_enabled else "blocking"
        if self.limits.note:
            threshold += " (guessed)"
        if self.headroom <= 0:
            return f"{-self.headroom:,} past {threshold}"
        return f"{self.headroom:,} to {threshold}"

    @cached_property
    def overhead(self) -> int:
        """The tokens of the system prompt and the tool definitions, which no compaction can remove."""
        return min(size.overhead(self.session, Estimator.for_model(self.session.model)), self.tokens)

    @cached_property
    def own_cost(self) -> Cost:
        """What the session's own requests cost, without those of its subagents."""
        return session_cost(self.session, self.config)

    @property
    def cost(self) -> float | None:
        """The dollars of `own_cost`, or None if the session records no usage or a price is unknown."""
        return self.own_cost.usd

    def round_cost(self, round_: Round) -> float | None:
        """Return the dollars for one round, with the config's prices, or None if they are not known."""
        return round_cost(round_, self.config)


def measure_context(session: Session, config: Config, calibrate: bool = True) -> ContextStatus:
    """Return a session's status.

    With `calibrate`, estimates are corrected by how far off they were on the latest rounds, which means reading those.
    Raises `Refused` if the file no longer holds the records that were indexed.
    """
    estimator = size.calibrated_estimator(session) if calibrate else Estimator.for_model(session.model)
    request = size.next_request(session, estimator)
    return ContextStatus(session, request.tokens, request.measured, limits_of(session, config), estimator, config)

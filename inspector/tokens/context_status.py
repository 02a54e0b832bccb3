"""How full a session is."""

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

_PACE_ROUNDS = 20


@dataclass(frozen=True, eq=False)
class ContextStatus:
    session: Session
    tokens: int  # of the next request
    measured: bool
    limits: Limits
    estimator: Estimator

    @property
    def level(self) -> str:
        return self.limits.level(self.tokens)

    @property
    def headroom(self) -> int:
        return self.limits.ceiling - self.tokens

    @property
    def rounds_left(self) -> int | None:
        """Until the ceiling, at the pace of the latest rounds."""
        sizes = filter(None, self.session.contexts[-_PACE_ROUNDS - 1 :])
        growths = [after - before for before, after in pairwise(sizes) if after > before]
        return max(self.headroom, 0) * len(growths) // sum(growths) if growths else None

    @property
    def outlook(self) -> str:
        line = "auto-compact" if self.limits.auto_compact_enabled else "blocking"
        if self.headroom <= 0:
            return f"{-self.headroom:,} past {line}"
        return f"{self.headroom:,} to {line}" + (
            "" if self.rounds_left is None else f" ≈ {count_of(self.rounds_left, 'round')}"
        )

    @cached_property
    def overhead(self) -> int:
        return min(size.overhead(self.session, Estimator.for_model(self.session.model)), self.tokens)

    @cached_property
    def cost(self) -> float | None:
        """Dollars at list prices; None if any round's model has no known price."""
        costs = [round_cost(each) for each in self.session.rounds if each.usage]
        return None if None in costs or not costs else sum(filter(None, costs))


def measure_context(session: Session, config: Config, calibrate: bool = True) -> ContextStatus:
    estimator = size.calibrated(session) if calibrate else Estimator.for_model(session.model)
    return ContextStatus(session, *size.next_request(session, estimator), limits_of(session, config), estimator)


def round_cost(each: Round) -> float | None:
    return model_named(each.model).cost(each.usage) if each.usage else None

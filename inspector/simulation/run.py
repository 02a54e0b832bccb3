"""What a simulation gives back."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from inspector.tokens.limits import Limits


class EventKind(StrEnum):
    WARNING = "warning"
    ERROR = "error"
    AUTO_COMPACT = "auto_compact"
    BLOCKING = "blocking"
    CACHE_EXPIRED = "cache_expired"
    COLD_MICROCOMPACT = "cold_microcompact"
    WARM_MICROCOMPACT = "warm_microcompact"
    SESSION_MEMORY = "session_memory"
    SUMMARY = "summary"
    DROP = "drop"
    MEMORIES = "memories"
    FILES_RESTORED = "files_restored"
    HOOK = "hook"
    FAILURE = "failure"
    BREAKER = "breaker"
    BLOCKED = "blocked"
    REFUSED = "refused"  # the API's "prompt is too long", for a round's request
    TOO_LONG = "too_long"  # the same, for a summary's request
    OVERFLOW = "overflow"


class Event(NamedTuple):
    round: int  # for a threshold or an overflow, the round that reached it; else the last round before the event
    kind: EventKind
    text: str


@dataclass(frozen=True)
class Run:
    policy: str
    curve: dict[int, int]  # the context of each round
    compactions: list[int]  # the last round before each, microcompactions and drops included
    peak_tokens: int
    cost_usd: float | None  # None: a model has no known price
    information_kept: float
    events: list[Event]
    limits: Limits
    summary_cost_usd: float | None  # the part of the cost that went into writing summaries
    rewritten_tokens: int  # written to the cache a second time because of a compaction

    def of_kind(self, *kinds: EventKind) -> list[Event]:
        return [each for each in self.events if each.kind in kinds]

    @property
    def overflow(self) -> int | None:
        """The first round that the API would have refused. The curve goes on regardless."""
        return next((each.round for each in self.of_kind(EventKind.OVERFLOW)), None)

"""The outcome of a simulation: what happened to a session's context under one compaction policy.

A *round* is one API request, and its *context* is all that the model reads for it. A *compaction* makes the context
smaller, by summarising or dropping rounds. A *microcompaction* only clears the text of old tool results.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from inspector.tokens.limits import Limits


class EventKind(StrEnum):
    """What can happen in a simulation."""

    # The context reached the client's threshold of the same name.
    WARNING = "warning"
    ERROR = "error"
    AUTO_COMPACT = "auto_compact"
    BLOCKING = "blocking"

    CACHE_EXPIRED = "cache_expired"  # A pause outlasted the API's prompt cache.
    COLD_MICROCOMPACT = "cold_microcompact"  # Old results were cleared after the cache had expired.
    WARM_MICROCOMPACT = "warm_microcompact"  # Old results were cleared while the cache was alive.
    SESSION_MEMORY = "session_memory"  # Notes that the client had kept stood in for a summary.
    SUMMARY = "summary"  # A model summarised rounds.
    DROP = "drop"  # Rounds were removed with no summary.
    MEMORIES = "memories"  # Lasting facts were stored from the summarised rounds.
    FILES_RESTORED = "files_restored"  # Recently read files were put back after a compaction.
    HOOK = "hook"  # One of the user's hooks ran before or after a compaction.
    FAILURE = "failure"  # A request for a summary failed.
    BREAKER = "breaker"  # So many failed in a row that the client stopped trying.
    BLOCKED = "blocked"  # The client would send nothing until the user compacted by hand.
    REFUSED = "refused"  # The API answered "prompt is too long" to a round's request.
    TOO_LONG = "too_long"  # The API answered the same to a request for a summary.
    OVERFLOW = "overflow"  # A request did not fit the API's window, and the policy did nothing about it.


class Event(NamedTuple):
    """One thing that happened in a simulation."""

    round: int  # For a threshold or an overflow, the round that reached it. Otherwise the last round before the event.
    kind: EventKind
    text: str


@dataclass(frozen=True)
class Run:
    """The outcome of replaying one session under one policy."""

    policy: str
    curve: dict[int, int]  # The tokens in the context, by round number.
    compactions: list[int]  # The last round before each compaction or microcompaction.
    peak_tokens: int
    cost_usd: float | None  # None if a model has no known price.
    information_kept: float  # The modelled share, from 0 to 1, of the session's facts that the last context holds.
    events: list[Event]
    limits: Limits  # The window and thresholds that applied.
    summary_cost_usd: float | None  # The part of the cost that went into writing summaries.
    rewritten_tokens: int  # Tokens that were written to the cache a second time because of a compaction.

    def of_kind(self, *kinds: EventKind) -> list[Event]:
        """Return the events of any of those kinds, in the order in which they happened."""
        return [event for event in self.events if event.kind in kinds]

    @property
    def summaries(self) -> int:
        """How often rounds were replaced by a summary or by notes."""
        return len(self.of_kind(EventKind.SUMMARY, EventKind.SESSION_MEMORY))

    @property
    def overflow(self) -> int | None:
        """The first round that the API would have refused, if any. The curve goes on regardless."""
        overflows = self.of_kind(EventKind.OVERFLOW)
        return overflows[0].round if overflows else None

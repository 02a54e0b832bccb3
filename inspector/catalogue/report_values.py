"""The report on all sessions, as the API returns it and `--json` prints it.

Dollars are at the API's list prices, or as the client recorded them. Each `cost_usd` is the sum over the requests that
have a price, and None if there are requests and none has one. `is_complete` is false if anything is left out of it.
"""

from pathlib import Path

import msgspec

from inspector.notices import Notice
from inspector.quantities import format_known_dollars


class Priced(msgspec.Struct, frozen=True, kw_only=True):
    """Anything that has a cost."""

    cost_usd: float | None
    is_complete: bool

    @property
    def amount(self) -> str:
        """The cost for a table: "$1.23", "≥$1.23" or "unknown"."""
        if self.cost_usd is None:
            return "unknown"
        return format_known_dollars(self.cost_usd, self.is_complete)


class Total(Priced, frozen=True, kw_only=True):
    """What some requests add up to."""

    requests: int
    tokens: int  # the sum of the next four
    input_tokens: int  # neither read from the prompt cache nor written to it
    cache_write_tokens: int
    cache_read_tokens: int
    output_tokens: int


class SessionTotal(Priced, frozen=True, kw_only=True):
    """One session. Its cost includes that of its subagents, and leaves out what it repeats from other sessions."""

    session_id: str
    path: Path
    title: str
    project: str
    compactions: int


class DayTotal(Total, frozen=True, kw_only=True):
    """The requests of one day."""

    day: str  # the local date, such as "2026-01-31"; "" for requests that record no time
    examples: list[SessionTotal]  # the costliest sessions, with what they cost on that day


class ProjectTotal(Total, frozen=True, kw_only=True):
    """The requests of the sessions that work in one folder."""

    project: str  # the folder's name
    cwd: str
    examples: list[SessionTotal]


class ModelTotal(Total, frozen=True, kw_only=True):
    """The requests to one model."""

    model: str
    examples: list[SessionTotal]


class WasteExample(Priced, frozen=True, kw_only=True):
    """One case of a cause, such as one large tool result."""

    session_id: str
    path: Path  # of the session, or of its subagent's transcript
    title: str
    project: str
    round: int
    size: int  # its tokens in one request
    requests: int  # how many paid for it


class WasteTotal(Priced, frozen=True, kw_only=True):
    """The avoidable cost of one cause."""

    kind: str
    name: str
    meaning: str  # what is counted
    advice: str
    tokens: int  # summed over the requests that paid for them
    count: int  # of cases
    examples: list[WasteExample]  # the costliest cases


class Report(Total, frozen=True, kw_only=True):
    """What all the sessions in some folders cost, and how much of that could have been avoided."""

    sessions: int
    verdict: str  # the answer to "what should I change?", in a few sentences
    gaps: list[str]  # what `cost_usd` leaves out, in words
    by_day: list[DayTotal]  # the earliest first
    by_project: list[ProjectTotal]  # the costliest first, as are the next three
    by_model: list[ModelTotal]
    waste: list[WasteTotal]
    costliest: list[SessionTotal]
    most_compacted: list[SessionTotal]
    notices: list[Notice]

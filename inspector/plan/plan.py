"""The next context as a value. What a plan does not name is dropped; an unanswered prompt is always kept."""

from bisect import bisect_right
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from inspector.text import consecutive_runs
from inspector.transcript.write_spec import AdditionKind

CLEARED = "[Old tool result content cleared]"
IMAGE_CLEARED = "[Image cleared]"


class Fate(StrEnum):
    KEEP = "keep"
    SUMMARISE = "summarise"
    DROP = "drop"


class ReplacementKind(StrEnum):
    CLEARED = "cleared"
    STUBBED = "stubbed"  # a note that says where the content still is
    EDITED = "edited"
    SHORTENED = "shortened"
    IMAGES = "images"  # only its images go


@dataclass(frozen=True)
class Keep:
    keys: tuple[int, ...]  # round numbers; earlier summaries are -1, -2, …
    source: str = ""  # the path of a transcript to take them from, as first recorded there


@dataclass(frozen=True)
class Summarise:
    keys: tuple[int, ...]


@dataclass(frozen=True)
class Insert:
    kind: AdditionKind
    text: str
    target: str = ""


Segment = Keep | Summarise | Insert


class Replacement(NamedTuple):
    key: int
    ref: str
    how: ReplacementKind
    text: str = CLEARED
    tokens: int = 0  # what a shortened block may keep


class SessionRevision(NamedTuple):
    """The session as it was when the plan was made."""

    session_id: str = ""
    length: int = 0
    last_round: int = 0
    compactions: int = 0
    last_live: int = 0  # the round that a rewind would take first


@dataclass(frozen=True)
class Plan:
    segments: tuple[Segment, ...]
    basis: SessionRevision = SessionRevision()  # noqa: RUF009 (immutable)
    replacements: tuple[Replacement, ...] = ()
    pins: frozenset[int] = frozenset()
    redactions: tuple[str, ...] = ()
    summary_chars: int | None = None  # in place of the configured budget
    extract_memories: bool = False
    reasons: tuple[str, ...] = ()  # what a strategy did, and why
    notes: str = ""  # kept during the session; they stand in for most of the summary
    instructions: str = ""  # what the summary should dwell on
    files_to_restore: int = 0  # how many of the latest files to put back; the chosen ones are among the inserts

    @cached_property
    def kept(self) -> tuple[int, ...]:
        """The session's own items that stay, in order."""
        return _joined([s.keys for s in self.segments if isinstance(s, Keep) and not s.source])

    @cached_property
    def summarised(self) -> tuple[int, ...]:
        return _joined([s.keys for s in self.segments if isinstance(s, Summarise)])

    @property
    def inserts(self) -> list[Insert]:
        return [segment for segment in self.segments if isinstance(segment, Insert)]

    @cached_property
    def fates(self) -> dict[int, Fate]:
        """Of the items that it names."""
        fates = dict.fromkeys(self.summarised, Fate.SUMMARISE)
        fates.update(dict.fromkeys(self.kept, Fate.KEEP))
        return fates

    def fate_of(self, key: int) -> Fate | None:
        """`fates.get`, for a few keys of a long plan that changes with every move of the cursor."""
        at = bisect_right(self._runs, key, key=itemgetter(0))
        return self._runs[at - 1][2] if at and key <= self._runs[at - 1][1] else None

    @cached_property
    def runs_by_fate(self) -> dict[Fate, list[tuple[int, int]]]:
        return {Fate.KEEP: consecutive_runs(self.kept), Fate.SUMMARISE: consecutive_runs(self.summarised)}

    @cached_property
    def _runs(self) -> list[tuple[int, int, Fate]]:
        return sorted((*run, fate) for fate, found in self.runs_by_fate.items() for run in found)

    @cached_property
    def applied(self) -> tuple[Replacement, ...]:
        """The replacements that take effect: those in kept rounds that are not pinned."""
        kept = set(self.kept) - self.pins if self.replacements else set()
        return tuple(each for each in self.replacements if each.key in kept)


def _joined(parts: list[tuple[int, ...]]) -> tuple[int, ...]:
    return parts[0] if len(parts) == 1 else tuple(chain.from_iterable(parts))

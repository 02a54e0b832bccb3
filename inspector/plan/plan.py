"""A plan: an immutable value that describes the next context of a session.

An *item* is a round (one request to the model) or an earlier summary. Its *key* is the round's number, or -1, -2 and so
on for summaries. A plan lists *segments* in order: items to keep, items to summarise, and messages to insert. An item
that it does not name is dropped. A prompt that is not answered yet is always kept.
"""

from bisect import bisect_right
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from inspector.quantities import consecutive_runs
from inspector.transcript.write_spec import AdditionKind

# What the model reads in place of a cleared result or image.
CLEARED = "[Old tool result content cleared]"
IMAGE_CLEARED = "[Image cleared]"


class Fate(StrEnum):
    """What a plan does with an item."""

    KEEP = "keep"
    SUMMARISE = "summarise"
    DROP = "drop"


class ReplacementKind(StrEnum):
    """How a plan changes one block, such as a tool result, of an item that it keeps."""

    CLEARED = "cleared"
    STUBBED = "stubbed"  # a note that says where the content still is
    EDITED = "edited"
    SHORTENED = "shortened"
    IMAGES = "images"  # only its images go


@dataclass(frozen=True)
class Keep:
    """Items that are copied into the next context."""

    keys: tuple[int, ...]  # round numbers; earlier summaries are -1, -2, …
    source: str = ""  # the path of a transcript to take them from, as first recorded there


@dataclass(frozen=True)
class Summarise:
    """Items that the summary replaces. All such segments share one summary, which stands where the first does."""

    keys: tuple[int, ...]


@dataclass(frozen=True)
class Insert:
    """A message that the plan adds. For a file that is put back, `target` is its path."""

    kind: AdditionKind
    text: str
    target: str = ""


Segment = Keep | Summarise | Insert


class Replacement(NamedTuple):
    """A change to one block of a kept item."""

    key: int
    ref: str  # names the block, as `record id#position`
    how: ReplacementKind
    text: str = CLEARED  # what takes the block's place
    tokens: int = 0  # what a shortened block may keep


class SessionRevision(NamedTuple):
    """The session as it was when the plan was made."""

    session_id: str = ""
    length: int = 0  # of the file, in bytes
    last_round: int = 0
    compactions: int = 0  # how many the file records
    last_live: int = 0  # the last round that would be sent; if it no longer is, the session was rewound


@dataclass(frozen=True)
class Plan:
    """The next context. It holds everything that affects the result of a write, apart from the summary's text."""

    segments: tuple[Segment, ...]
    basis: SessionRevision = SessionRevision()  # noqa: RUF009 (immutable)
    replacements: tuple[Replacement, ...] = ()
    pins: frozenset[int] = frozenset()  # the keys of items that stay word for word, whatever else is asked
    redactions: tuple[str, ...] = ()  # texts to take out everywhere
    summary_chars: int | None = None  # in place of the configured budget
    extract_memories: bool = False  # whether a write stores memories from the summarised rounds
    reasons: tuple[str, ...] = ()  # what a strategy did, and why
    notes: str = ""  # kept during the session; they stand in for most of the summary
    notes_are_own: bool = False  # the user wrote them and not the client, so later summaries keep them too
    instructions: str = ""  # what the summary should dwell on
    files_to_restore: int = 0  # how many of the latest files to put back; the chosen ones are among the inserts

    @cached_property
    def kept(self) -> tuple[int, ...]:
        """The keys of the session's own items that stay, in order."""
        return _joined([segment.keys for segment in self.segments if isinstance(segment, Keep) and not segment.source])

    @cached_property
    def summarised(self) -> tuple[int, ...]:
        """The keys of the items that the summary replaces, in order."""
        return _joined([segment.keys for segment in self.segments if isinstance(segment, Summarise)])

    @property
    def inserts(self) -> list[Insert]:
        return [segment for segment in self.segments if isinstance(segment, Insert)]

    @cached_property
    def fates(self) -> dict[int, Fate]:
        """The fate of each item that the plan names, by key."""
        fates = dict.fromkeys(self.summarised, Fate.SUMMARISE)
        fates.update(dict.fromkeys(self.kept, Fate.KEEP))
        return fates

    def fate_of(self, key: int) -> Fate | None:
        """Return what `fates.get(key)` would, without building that table anew after every move of the cursor."""
        runs_begun = bisect_right(self._runs, key, key=itemgetter(0))
        if not runs_begun:
            return None
        _, last, fate = self._runs[runs_begun - 1]
        return fate if key <= last else None

    @cached_property
    def runs_by_fate(self) -> dict[Fate, list[tuple[int, int]]]:
        """The kept and the summarised keys, each as (first, last) runs."""
        return {Fate.KEEP: consecutive_runs(self.kept), Fate.SUMMARISE: consecutive_runs(self.summarised)}

    @cached_property
    def _runs(self) -> list[tuple[int, int, Fate]]:
        return sorted((*run, fate) for fate, runs in self.runs_by_fate.items() for run in runs)

    @cached_property
    def applied(self) -> tuple[Replacement, ...]:
        """The replacements that take effect: those in kept rounds that are not pinned."""
        kept = set(self.kept) - self.pins if self.replacements else set()
        return tuple(replacement for replacement in self.replacements if replacement.key in kept)


def _joined(parts: list[tuple[int, ...]]) -> tuple[int, ...]:
    return parts[0] if len(parts) == 1 else tuple(chain.from_iterable(parts))

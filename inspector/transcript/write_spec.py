"""What a format's serialiser is asked to write: a session's new context, record by record, in sending order.

Each record is either a copy of an existing one, perhaps with some blocks changed, or an addition such as the summary.
Nothing here depends on a format.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from inspector.transcript.model import Entry, Record, Skill
from inspector.transcript.provenance import ADDED_KEY, KEY, SUMMARY_KEY, Origin, Provenance, origin_of_addition
from inspector.transcript.session_view import SessionView


class Rewrite(NamedTuple):
    """A change to one block of a copied record."""

    text: str | None  # what replaces the block's content; None removes the block
    images_only: bool = False  # The text stands in for the block's images, and the rest stays.


REMOVE = Rewrite(None)


class AdditionKind(StrEnum):
    """What an added record holds."""

    SUMMARY = "summary"
    NOTE = "note"
    MEMORIES = "memories"
    FILE = "file"  # the content of a file that is put back into the context
    RESULT = "result"  # an error result for a call that has none
    SKILLS = "skills"  # the instructions of skills that summarised rounds had loaded
    MESSAGE = "message"  # a message of the user's that the source has only in the client's queue
    UNSENT_MESSAGE = "unsent message"  # the same, recorded as the source has it, so that nothing new is sent


# The kinds that a plan may ask for. The writer adds the others by itself.
INSERTABLE = (AdditionKind.NOTE, AdditionKind.MEMORIES, AdditionKind.FILE)


@dataclass(frozen=True, slots=True)
class Copy:
    """A record that is copied from a session, which is the source or one that the source was written from."""

    session: SessionView
    entry: Entry
    round: int  # the number of the round that it belongs to
    tokens: Sequence[int]  # of each block that remains
    unseen: int = 0  # measured tokens that no block explains
    rewrites: Mapping[int, Rewrite] = field(default_factory=dict)  # by the block's position
    summary_contents: Record | None = None  # for a summary that changes, this replaces the contents in its stamp
    edits: Sequence[Callable[[Record], None]] = ()  # mends that are made to the record before the rewrites
    new_call_ids: Mapping[str, str] = field(default_factory=dict)  # the ids that those edits give, by the old id


@dataclass(frozen=True, slots=True)
class Addition:
    """A new message on the user's side of the conversation."""

    kind: AdditionKind
    text: str
    tokens: int
    target: str = ""  # a file's path, or the id of the call that a result answers
    timestamp: str = ""  # for a message of the user's, when it was typed
    skills: Sequence[Skill] = ()
    summary_contents: Record | None = None  # for a summary, what it holds as data; this goes into its stamp


@dataclass(frozen=True)
class WriteSpec:
    """Everything that a serialiser needs for one write."""

    source: SessionView
    session_id: str  # of the written session
    title: str
    parts: Sequence[Copy | Addition]
    provenance: Provenance  # the stamp for the write's first record
    before_tokens: int  # the size of the context before the write
    redactions: Sequence[str] = ()  # strings that must not appear in what is written
    # For a write that redacts: the path of the redacted copy of each saved tool output, by the path that names it now.
    moved_paths: Mapping[str, str] = field(default_factory=dict)


def with_records(parts: Sequence[Copy | Addition]) -> Iterator[tuple[Copy | Addition, Record]]:
    """Yield each part with a fresh, mended parse of the record that it copies, or an empty record for an addition.

    Raises `Refused` if a session's file has been rewritten since it was read.
    """
    for session, run in groupby(parts, _session_of):  # One run of copies opens its file once.
        neighbours = list(run)
        if session is None:
            for part in neighbours:
                yield part, {}
            continue
        entries = [part.entry for part in neighbours if isinstance(part, Copy)]
        for part, (_, record) in zip(neighbours, session.records(entries, exact=True), strict=True):
            for edit in part.edits if isinstance(part, Copy) else ():
                edit(record)
            yield part, record


def _session_of(part: Copy | Addition) -> SessionView | None:
    return part.session if isinstance(part, Copy) else None


def stamp_of_copy(copy: Copy, record: Record, recorded_usage: Record) -> Record:
    """Return the stamp for a copy of this record. A copy of a copy keeps the usage that was first recorded."""
    earlier = copy.entry.origin
    edited_now = any(rewrite.text for rewrite in copy.rewrites.values())
    origin = Origin(
        uuid=copy.entry.id,
        round=copy.round,
        tokens=list(copy.tokens),
        unseen=copy.unseen,
        usage=earlier.usage if earlier else recorded_usage,
        edited=edited_now or copy.entry.is_edited,
    )
    earlier_stamp = record[KEY] if earlier else {}
    # Older stamps lack the key, and tell an addition only by its having no original.
    is_added = bool(earlier_stamp.get(ADDED_KEY, earlier and not earlier.uuid))
    return _stamp(origin, is_added, copy.summary_contents or earlier_stamp.get(SUMMARY_KEY))


def stamp_of_addition(addition: Addition) -> Record:
    """Return the stamp for a record that is no copy."""
    is_users_own = addition.kind is AdditionKind.MESSAGE
    return _stamp(origin_of_addition([addition.tokens]), not is_users_own, addition.summary_contents)


def _stamp(origin: Origin, is_added: bool, summary_contents: object) -> Record:
    stamp = origin._asdict()
    if is_added or not origin.uuid:
        stamp[ADDED_KEY] = is_added
    if summary_contents:
        stamp[SUMMARY_KEY] = summary_contents
    return stamp

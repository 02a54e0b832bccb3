"""What a serialiser is asked to write: the new context, record by record, in sending order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from inspector.transcript.model import Entry, Record
from inspector.transcript.provenance import Provenance
from inspector.transcript.session import Session


class Rewrite(NamedTuple):
    """A change to one block of a copy."""

    text: str | None  # None removes the block
    images_only: bool = False  # the text stands in for the block's images, and the rest stays


REMOVE = Rewrite(None)


class AdditionKind(StrEnum):
    SUMMARY = "summary"
    NOTE = "note"
    MEMORIES = "memories"
    FILE = "file"
    RESULT = "result"  # an error result for a call that has none


@dataclass(frozen=True, slots=True)
class Copy:
    session: Session
    entry: Entry
    round: int
    tokens: Sequence[int]  # of each block that remains
    unseen: int = 0
    rewrites: Mapping[int, Rewrite] = field(default_factory=dict)  # by the block's position


@dataclass(frozen=True, slots=True)
class Addition:
    kind: AdditionKind
    text: str
    tokens: int
    target: str = ""  # a file's path, or the id of the call that a result answers


@dataclass(frozen=True)
class WriteSpec:
    source: Session
    session_id: str
    title: str
    parts: Sequence[Copy | Addition]
    provenance: Provenance
    before_tokens: int
    redactions: Sequence[str] = ()


def with_records(parts: Sequence[Copy | Addition]) -> Iterator[tuple[Copy | Addition, Record]]:
    """Each part with the record that it copies, which is empty for an addition."""
    for session, run in groupby(parts, lambda part: part.session if isinstance(part, Copy) else None):
        same = list(run)
        if session is None:
            yield from ((part, {}) for part in same)
        else:
            records = session.records((part.entry for part in same if isinstance(part, Copy)), exact=True)
            yield from ((part, record) for part, (_, record) in zip(same, records, strict=True))

"""Finds the transcripts that a session was written from.

When inspector compacts or repairs a session into a new file, that copy records its source's path, id and length in a
`Provenance`. The source may itself be such a copy, so a session can have a line of ancestors.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from inspector.config import Config
from inspector.errors import Refused
from inspector.transcript import kept_sources, lines
from inspector.transcript.discovery import locate
from inspector.transcript.formats.client_files import is_remote
from inspector.transcript.model import UUID
from inspector.transcript.provenance import Provenance
from inspector.transcript.reader import check_is_transcript, open_as_it_was, open_session
from inspector.transcript.session import Session
from inspector.transcript.storage import storage_of
from inspector.transcript.storage.base import Contents, Revision

_MOST_MARKS = 16
_MARKED_BYTES = 4_096  # That many always hold an id or a time.


def source_of(written: Provenance, copy: Path, config: Config | None = None, kept: bool = True) -> Path | None:
    """Return the file that `copy` was written from, or None if it cannot be found.

    It is looked for where it was and beside the copy. With `config`, it is also looked for in the clients' folders
    and, unless `kept` is false, among the links that we keep to sources.
    """
    for candidate in _candidates(written, copy, config, kept):
        if not is_remote(candidate) and _is_source(candidate, written, copy):
            return candidate
    return None


def ancestors(session: Session, config: Config | None = None) -> Iterator[Session]:
    """Yield the session's source as it was at the write, then the source of that, as far as they can be found."""
    seen = {session.path.resolve()}
    while created_by := session.header.created_by:
        path = source_of(created_by, session.path, config)
        if path is None or path.resolve() in seen:
            return
        seen.add(path.resolve())
        session = _open_cached(path, shared_length(created_by, path), storage_of(path).revision())
        yield session


class ReadableHistory(NamedTuple):
    """A session with those of its sources that may be shown. One from before a redaction still holds the text."""

    transcripts: list[Session]  # the session, then its source, and so on
    stopped_by_redaction: bool
    missing: Provenance | None  # the write whose source is gone, if that ends the history


def readable_history(session: Session, config: Config | None = None) -> ReadableHistory:
    """Follow a session's sources back until one is gone, or the write from it redacted something."""
    transcripts, sources = [session], ancestors(session, config)
    while (write := transcripts[-1].header.created_by) and not write.redacts:
        source = next(sources, None)
        if source is None:
            missing = write if write.leaves_history_behind else None
            return ReadableHistory(transcripts, stopped_by_redaction=False, missing=missing)
        transcripts.append(source)
    return ReadableHistory(transcripts, stopped_by_redaction=write is not None, missing=None)


def with_source_noted(write: Provenance, source: Session) -> Provenance:
    """Return the stamp with what it takes to find the source again, and to tell whether it still has the same history.

    An undo cuts the source back to the start of one of its compactions, and the client may then write other records
    there. So the places that are marked are those starts, and the end.
    """
    starts = [
        compaction.entry.offset for compaction in source.compactions[-_MOST_MARKS:] if compaction.entry.offset > 0
    ]
    can_be_cut = not (write.appended or source.storage.why_unchangeable)
    with source.storage.open() as contents:
        marks = [[end, _digest_before(contents, end)] for end in (*starts, write.source_length) if can_be_cut]
    is_text = not any("\ud800" <= character <= "\udfff" for character in write.source_path)
    return write._replace(source_marks=marks, source_path_hex="" if is_text else os.fsencode(write.source_path).hex())


def shared_length(write: Provenance, source: Path) -> int:
    """Return how much of the source is still as it was at the write. What follows belongs to another timeline."""
    if not write.source_marks:
        return write.source_length
    with storage_of(source).open() as contents:
        for mark in reversed(write.source_marks):
            match mark:
                case [int(end), str(digest)] if 0 <= end <= contents.end and digest == _digest_before(contents, end):
                    return end
    return 0


def _digest_before(contents: Contents, end: int) -> str:
    start = max(end - _MARKED_BYTES, 0)
    return hashlib.sha256(contents.line_at(start, end - start)).hexdigest()[:16]


@lru_cache(maxsize=2)  # Comparing strategies asks for the same ancestors once for each strategy.
def _open_cached(path: Path, length: int, _revision: Revision) -> Session:
    """Open a session as it was at that length. Its revision only serves to expire the cache."""
    return open_as_it_was(path, length)


def _candidates(written: Provenance, copy: Path, config: Config | None, kept: bool) -> Iterator[Path]:
    recorded = Path(written.source_path)
    yield recorded
    yield Path(f"{written.source_path}.zst")  # The client has compressed it since.
    if UUID.fullmatch(written.source_id):
        yield copy.with_name(f"{written.source_id}.jsonl")
        if config:
            # An id leads to a session's current file, which after a revert is another than the one that was read.
            stem = lines.stem_of(recorded)
            with suppress(Refused):
                yield locate(stem if written.source_id in stem else written.source_id, config)
    if config and kept and (link := kept_sources.link_of(written, config)):
        yield link


def _is_source(candidate: Path, written: Provenance, copy: Path) -> bool:
    try:
        # The path comes from a transcript and may name anything. Some system files have no size and never end.
        if storage_of(candidate).revision().size == 0 or _is_same(candidate, copy):
            return False
        check_is_transcript(candidate)
        session_id = candidate.stem if UUID.fullmatch(candidate.stem) else open_session(candidate).id
    except (OSError, ValueError, Refused):
        return False
    return session_id == written.source_id


def _is_same(one: Path, other: Path) -> bool:
    if one.is_file() and other.is_file():
        return one.samefile(other)
    return one.resolve() == other.resolve()

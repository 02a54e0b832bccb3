"""Takes back our last write to a transcript, if nothing has been built on it.

A write either appends to its source or creates a new session from it. It leaves two stamps in the file. The provenance
names the source and the length that the source had. The seal is the last record, and holds a hash of all that the write
put before it. Undo needs nothing else: it cuts an append off, or deletes a new session. Where the client cannot cope
with a file that gets shorter, an append is taken back by a second one, which repeats the earlier context.
"""

import hashlib
import os
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from inspector import files
from inspector.compaction import append
from inspector.config import Config
from inspector.errors import BadInput, Refused
from inspector.transcript import kept_sources, locks, provenance, sidecars
from inspector.transcript.ancestry import shared_length, source_of
from inspector.transcript.destination import serialiser_for
from inspector.transcript.formats.base import UNKNOWN_PROCESS
from inspector.transcript.provenance import Provenance
from inspector.transcript.reader import Reader, open_as_it_was, open_session
from inspector.transcript.session import Session
from inspector.transcript.storage import storage_of

_OPENING_LINES = 3  # A session that a compaction created has its provenance within this many lines.


class Undone(NamedTuple):
    """The result of an undo."""

    removed: bool  # the file was deleted; otherwise an append was taken back
    session: Path  # the transcript to go on with
    notice: str = ""  # a warning for the user, if other sessions were written from what was undone
    length_before: int = 0  # of the file before the append; 0 for a file that the write created


def followed_link(path: Path) -> Path:
    """Return the file that `path` links to, or `path` itself if it is not a symbolic link to a file."""
    return Path(os.path.realpath(path)) if path.is_symlink() and path.is_file() else path


def undo(path: Path, config: Config) -> Undone:
    """Take back our last append to a transcript, or delete a session that we created with the files copied beside it.

    Raises `Refused` and changes nothing if we never wrote to the file, a client has it open, the source of a new
    session is gone, or the session has changed since the write. That last refusal has the code "session_went_on".
    """
    path = followed_link(path)
    if reason := storage_of(path).why_unchangeable:
        raise Refused(f"nothing can be undone here: {reason}")
    with locks.locked(path, config):
        session = open_session(path)
        size = path.stat().st_size
        killed_append_start = _start_of_killed_append(session, size, config)
        if killed_append_start is not None:
            _refuse_if_open(session, config)
            append.truncate(path, size, killed_append_start)
            return Undone(removed=False, session=path, length_before=killed_append_start)
        last_write = _write_to_undo(session, config)
        if last_write.appended:
            notice = _warn_about_descendants(session, last_write.source_length, path, config)
            if serialiser_for(session).undoes_by_appending:
                _append_earlier_context(session, size, last_write, config)
            else:
                append.truncate(path, size, last_write.source_length)
            return Undone(removed=False, session=path, notice=notice, length_before=last_write.source_length)
        if dependants := serialiser_for(session).sessions_built_on(session):
            raise Refused(f"{path} was kept: {dependants[0]} goes on from it, and cannot be resumed without it")
        source = source_of(last_write, path, config, kept=False)  # The client cannot resume our link to it.
        if source is None or storage_of(source).length() < last_write.source_length:
            raise Refused(f"{path} was kept: its source, {last_write.source_path}, is gone or shorter than it was")
        if shared_length(last_write, source) < last_write.source_length:
            raise Refused(f"{path} was kept: its source, {source}, no longer holds what it was written from")
        notice = _warn_about_descendants(session, 0, source, config)
        if path.stat().st_size != size:
            raise append.changed(path)
        serialiser_for(session).unregister(session)
        path.unlink()
        sidecars.remove(last_write.sidecars, path)
        kept_sources.prune(config)
        return Undone(removed=True, session=source, notice=notice)


def _write_to_undo(session: Session, config: Config) -> Provenance:
    """Return the provenance of our last write, or raise `Refused` if there is none that can safely be undone."""
    last_write = session.header.provenance
    if last_write is None:
        raise Refused(f"nothing to undo: inspector has not written to {session.path}")
    if last_write.version > provenance.VERSION:
        raise Refused("a newer release of inspector wrote this; upgrade to undo it")
    _refuse_if_open(session, config)
    if not _starts_where_stated(session.path, last_write):
        raise _session_went_on(last_write)
    if last_write.appended and serialiser_for(session).undoes_by_appending:
        is_last = _is_last_in_conversation(session)  # The bytes need no check, because none of them is lost.
    else:
        is_last = _ends_with_whole_write(session, last_write) or _ends_with_torn_append(session, last_write)
    if not is_last:
        raise _session_went_on(last_write)
    return last_write


def _is_last_in_conversation(session: Session) -> bool:
    """Return whether all that follows the start of our last write in the conversation is part of that write."""
    line = session.header.provenance_line
    return all(entry.origin for entry in (*session.entries, *session.chain) if entry.line > line)


def _append_earlier_context(session: Session, size: int, last_write: Provenance, config: Config) -> None:
    """Append the records that make the client resume the session as it was before the write."""
    serialiser, path = serialiser_for(session), session.path
    if current_file := session.format.continued_in(session):
        raise Refused(f"the session has gone on in {current_file}", code="session_went_on")
    before = open_as_it_was(path, last_write.source_length)
    payload = b"".join(serialiser.undo_lines(session, before, last_write.write_id))
    with serialiser.client_kept_out(session, config) as is_kept_out:
        if not is_kept_out:
            raise _open_in_client(UNKNOWN_PROCESS)
        if size > session.length:  # A write or an undo was killed in the middle of a line, which no client has read.
            if not _last_whole_line_is_ours(session):
                raise _session_went_on(last_write)
            append.truncate(path, size, session.length)
        _, opening = append.end_of(path)
        append.append(path, opening + payload, session.length)


def _last_whole_line_is_ours(session: Session) -> bool:
    with session.storage.open() as contents:
        last_line = deque(contents.lines(session.entries[-1].offset, session.length), maxlen=1)[0]
    return f'"{provenance.KEY}":{{'.encode() in last_line


def _session_went_on(last_write: Provenance) -> Refused:
    message = "the session has gone on or was changed since the write, so undoing it would lose work"
    if not last_write.appended:
        message += f"; the source is still at {last_write.source_path}"
    return Refused(message, code="session_went_on")


def _refuse_if_open(session: Session, config: Config) -> None:
    process_id = serialiser_for(session).client_holding(session, config)
    if process_id:
        raise _open_in_client(process_id)


def _open_in_client(process_id: int) -> Refused:
    return Refused(f"{append.describe_client(process_id)} has this session open; close it first")


def _start_of_killed_append(session: Session, size: int, config: Config) -> int | None:
    """Return the offset of an append that was killed inside its first record, or None if there was none.

    That append left no stamp. But it left the temporary file that it copied from, which starts with the same bytes.
    """
    with session.path.open("rb") as file:
        file.seek(session.length)  # This is the end of the last whole record.
        fragment = file.read(size - session.length)
    if not fragment:
        return None
    for leftover in files.leftovers(config.data_folder, files.path_key(session.path)):
        with leftover.open("rb") as file:
            payload_start = file.read(len(fragment) + 1)
        if payload_start.removeprefix(b"\n").startswith(fragment):
            # An append starts with a newline if the file did not end in one, and that newline goes too.
            return session.length - 1 if payload_start.startswith(b"\n") else session.length
    return None


def _starts_where_stated(path: Path, last_write: Provenance) -> bool:
    """Return whether a cut at the length that the provenance states would take off the append and no more."""
    if not last_write.appended:
        return True
    if not 0 < last_write.source_length < path.stat().st_size:
        return False
    with path.open("rb") as file:
        file.seek(last_write.source_length - 1)
        is_between_lines = b"\n" in file.read(2)  # The newline is the source's last byte or the append's first.
        return is_between_lines and last_write.write_id.encode() in file.readline()


def _ends_with_whole_write(session: Session, last_write: Provenance) -> bool:
    """Return whether the file ends with our write, byte for byte."""
    seal = session.header.seal
    if seal is None or seal.closes != last_write.write_id:
        return False
    digest = hashlib.sha256()
    previous_line = b""
    with session.path.open("rb") as file:
        file.seek(last_write.source_length if last_write.appended else 0)
        for line in file:  # Hashing one line behind leaves out the last, which should be the seal.
            digest.update(previous_line)
            previous_line = line
    is_damaged_at_end = any(damage.line >= session.header.seal_line for damage in session.damage)
    return digest.hexdigest() == seal.sha256 and not is_damaged_at_end


def _ends_with_torn_append(session: Session, last_write: Provenance) -> bool:
    """Return whether an append was cut short before its seal, and no client has added a record since."""
    header = session.header
    if not last_write.appended or (header.seal and header.seal.closes == last_write.write_id):
        return False
    appended = [entry for entry in session.entries if entry.offset >= last_write.source_length]
    # Of our records, the first holds the provenance and all others have an origin.
    return bool(appended) and all(entry.origin or entry.line == header.provenance_line for entry in appended)


def _warn_about_descendants(session: Session, length_left: int, history: Path, config: Config) -> str:
    """Return a warning about sessions that were written from the bytes after `length_left`, or "" if there are none.

    `history` is the file that will still hold the earlier rounds.
    """
    modified = session.path.stat().st_mtime
    default_folder = serialiser_for(session).destination(session, "any-id", config).parent
    names = []
    for folder in {session.path.absolute().parent, default_folder}:
        for path in folder.glob("*.jsonl"):
            with suppress(BadInput, OSError):
                if path.stat().st_mtime >= modified and _was_written_from(path, session, length_left):
                    names.append(path.name)
    if not names:
        return ""
    return (
        f"Warning: {', '.join(sorted(names))} was written from what is now undone. It still resumes; "
        f"its earlier history is in {history}."
    )


def _was_written_from(path: Path, session: Session, length_left: int) -> bool:
    created_by = Reader(path, most_lines=_OPENING_LINES).read().header.created_by
    if created_by is None or path.samefile(session.path):
        return False
    if not length_left and created_by == session.header.created_by:
        return True  # It is a repaired copy, which opens with the same lines as its source.
    return created_by.source_id == session.id and created_by.source_length > length_left

"""Takes back our last write, if nothing has been built on it."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from inspector import files
from inspector.compaction import append
from inspector.config import Config
from inspector.errors import BadInput, Refused
from inspector.transcript import locks, provenance, sidecars
from inspector.transcript.ancestry import source_of
from inspector.transcript.destination import serialiser_for
from inspector.transcript.provenance import Provenance
from inspector.transcript.reader import Reader, open_session
from inspector.transcript.session import Session

_OPENING_LINES = 3  # A new session has our stamp within these.


class Undone(NamedTuple):
    removed: bool  # else truncated
    session: Path  # to go on with
    notice: str = ""


def followed_link(path: Path) -> Path:
    """Return the file that `path` links to, or `path` itself if it is not a symbolic link to a file."""
    return Path(os.path.realpath(path)) if path.is_symlink() and path.is_file() else path


def undo(path: Path, config: Config) -> Undone:
    path = followed_link(path)
    with locks.locked(path, config):
        session = open_session(path)
        size, written = path.stat().st_size, session.header.provenance
        if (start := _start_of_stump(session, size, config)) is not None:
            _refuse_if_open(session, config)
            append.truncate(path, size, start)
            return Undone(False, path)
        if written is None:
            raise Refused(f"nothing to undo: inspector has not written to {path}")
        if written.version > provenance.VERSION:
            raise Refused("a newer release of inspector wrote this; upgrade to undo it")
        _refuse_if_open(session, config)
        if not (_starts_as_stated(path, written) and (_is_untouched(session, written) or _is_torn(session, written))):
            raise Refused(_gone_on(session, written))
        if written.appended:
            notice = _orphan_notice(session, written.source_length, path, config)
            append.truncate(path, size, written.source_length)
            return Undone(False, path, notice)
        source = source_of(written, path, config)
        if source is None or source.stat().st_size < written.source_length:
            raise Refused(f"{path} was kept: its source, {written.source_path}, is gone or shorter than it was")
        notice = _orphan_notice(session, 0, source, config)
        if path.stat().st_size != size:
            raise append.changed(path)
        path.unlink()
        sidecars.remove(written.sidecars, path)
        return Undone(True, source, notice)


def _orphan_notice(session: Session, length_left: int, history: Path, config: Config) -> str:
    """About the sessions that were written from the part that goes."""
    since, orphans = session.path.stat().st_mtime, []
    for folder in {session.path.absolute().parent, serialiser_for(session).destination(session, "", config).parent}:
        for path in folder.glob("*.jsonl"):
            with suppress(BadInput, OSError):
                created_by = (
                    path.stat().st_mtime >= since and Reader(path, most_lines=_OPENING_LINES).read().header.created_by
                )
                if not created_by or path.samefile(session.path):
                    continue
                repaired = created_by == session.header.created_by and not length_left  # It opens as its source does.
                if repaired or (created_by.source_id == session.id and created_by.source_length > length_left):
                    orphans.append(path.name)
    if not orphans:
        return ""
    return (
        f"Warning: {', '.join(sorted(orphans))} was written from what is now undone. It still resumes; "
        f"its earlier history is in {history}."
    )


def _refuse_if_open(session: Session, config: Config) -> None:
    if client := serialiser_for(session).client_holding(session, config):
        raise Refused(f"a client (process {client}) has this session open; close it first")


def _start_of_stump(session: Session, size: int, config: Config) -> int | None:
    """An append that was killed inside its first record left no stamp, but it left its temporary file."""
    with session.path.open("rb") as file:
        file.seek(session.length)
        stump = file.read(size - session.length)
    for leftover in files.leftovers(config.data_folder, files.path_key(session.path)) if stump else ():
        with leftover.open("rb") as file:
            head = file.read(len(stump) + 1)
        if head.removeprefix(b"\n").startswith(stump):
            return session.length - head.startswith(b"\n")
    return None


def _starts_as_stated(path: Path, written: Provenance) -> bool:
    """Whether a cut at the stamp's length takes off the append and no more."""
    if not written.appended:
        return True
    if not 0 < written.source_length < path.stat().st_size:
        return False
    with path.open("rb") as file:
        file.seek(written.source_length - 1)
        return b"\n" in file.read(2) and written.write_id.encode() in file.readline()


def _is_untouched(session: Session, written: Provenance) -> bool:
    """Whether the file ends with our write, byte for byte."""
    seal, digest, last = session.header.seal, hashlib.sha256(), b""
    if seal is None or seal.closes != written.write_id:
        return False
    with session.path.open("rb") as file:
        file.seek(written.source_length if written.appended else 0)
        for line in file:
            digest.update(last)
            last = line
    return digest.hexdigest() == seal.sha256 and not any(d.line >= session.header.seal_line for d in session.damage)


def _is_torn(session: Session, written: Provenance) -> bool:
    """Whether an append was cut short, and nothing has been said since."""
    header = session.header
    if not written.appended or (header.seal and header.seal.closes == written.write_id):
        return False
    tail = [entry for entry in session.entries if entry.offset >= written.source_length]
    return bool(tail) and all(entry.origin or entry.line == header.provenance_line for entry in tail)


def _gone_on(session: Session, written: Provenance) -> str:
    instead = f"`inspector restore {session.path}` brings back what was removed and keeps the new work"
    if not written.appended:
        instead += f", and the source is still at {written.source_path}"
    return f"the session has gone on or was changed since the write, so undoing it would lose work; {instead}"

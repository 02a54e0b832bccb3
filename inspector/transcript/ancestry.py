"""The files that a session was written from."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from inspector.config import Config
from inspector.errors import BadInput
from inspector.transcript.discovery import locate
from inspector.transcript.formats.base import is_remote
from inspector.transcript.provenance import Provenance
from inspector.transcript.reader import check_is_transcript, open_as_it_was, open_session
from inspector.transcript.session import UUID, Session


def source_of(written: Provenance, copy: Path, config: Config | None = None) -> Path | None:
    """The source where it was, or beside its copy. With `config`, also anywhere in the clients' folders."""
    places = _places(written, copy, config)
    return next((place for place in places if not is_remote(place) and _is_source(place, written, copy)), None)


def ancestors(session: Session, config: Config | None = None) -> Iterator[Session]:
    """Its source as it was at the write, then the source of that, as far as they are still there."""
    seen = {session.path.resolve()}
    while (created_by := session.header.created_by) and (path := source_of(created_by, session.path, config)):
        if path.resolve() in seen:
            return
        seen.add(path.resolve())
        yield (session := _as_it_was(path, created_by.source_length, path.stat().st_mtime_ns))


@lru_cache(maxsize=2)  # Comparing strategies asks once for each.
def _as_it_was(path: Path, length: int, _modified: int) -> Session:
    return open_as_it_was(path, length)


def _places(written: Provenance, copy: Path, config: Config | None) -> Iterator[Path]:
    yield Path(written.source_path)
    if UUID.fullmatch(written.source_id):
        yield copy.with_name(f"{written.source_id}.jsonl")
        if config:
            with suppress(BadInput):
                yield locate(written.source_id, config)


def _is_source(place: Path, written: Provenance, copy: Path) -> bool:
    """The path comes from a transcript, and may name anything. Some system files are empty and never end."""
    try:
        if not place.stat().st_size or place.samefile(copy):
            return False
        check_is_transcript(place)
        return (place.stem if UUID.fullmatch(place.stem) else open_session(place).id) == written.source_id
    except (OSError, ValueError, BadInput):
        return False

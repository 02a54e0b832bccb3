"""The chain of files that a session was written from, and the rounds that compactions took out of it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from inspector.compaction.workspace import Workspace
from inspector.config import Config
from inspector.errors import BadInput
from inspector.transcript.discovery import locate
from inspector.transcript.formats.base import is_remote
from inspector.transcript.model import Item, Kind
from inspector.transcript.provenance import Provenance
from inspector.transcript.reader import check_is_transcript, open_as_it_was, open_session
from inspector.transcript.session import UUID, Session


class Removed(NamedTuple):
    """A round that is not in the context, or is there only with parts cleared."""

    source: str  # the path of the transcript that has it whole
    session: Session
    item: Item
    thinned: int = 0  # the number of its live copy, if it has one


class Lineage(NamedTuple):
    removed: list[Removed]  # the session's own history first, then that of each source in turn
    missing: str  # a source that is gone
    redacted: bool  # one of the writes took strings out, which its sources still hold


def source_of(written: Provenance, beside: Path, config: Config) -> Path | None:
    """The source where it was, or where it may have moved to."""
    return next(
        (
            place
            for place in _places(written, beside, config)
            if not is_remote(place) and _is_source(place, written, beside)
        ),
        None,
    )


def _places(written: Provenance, beside: Path, config: Config) -> Iterator[Path]:
    yield Path(written.source_path)
    if UUID.fullmatch(written.source_id):
        yield beside.with_name(f"{written.source_id}.jsonl")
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


def lineage(workspace: Workspace) -> Lineage:
    current, session = workspace.session, workspace.session
    live = {_identity(current, item): item for item in current.live if item.key > 0}
    found: dict[object, Removed] = {}
    seen, length, redacted = {session.path.resolve()}, session.length, False
    while True:
        for item in session.originals.values():
            copy = live.get(identity := _identity(session, item))
            if item.key <= 0 or item.entries[item.lead].offset >= length:
                continue
            known = found.get(identity)
            if (known is None or _is_thinned(known.item)) and (
                copy is None or (_is_thinned(copy) and not _is_thinned(item))
            ):
                found[identity] = Removed(str(session.path.absolute()), session, item, copy.key if copy else 0)
        birth = session.header.birth
        path = birth and source_of(birth, session.path, workspace.config)
        if birth is None or path is None or path.resolve() in seen:
            break
        seen.add(path.resolve())
        redacted |= bool(birth.plan.get("redactions"))
        session, length = workspace.sources[str(path.absolute())].session, birth.source_length
    depth = {each.source: None for each in found.values()}
    removed = sorted(found.values(), key=lambda each: (list(depth).index(each.source), each.item.key))
    return Lineage(removed, birth.source_path if birth and path is None else "", redacted)


def last_removed(workspace: Workspace, found: Lineage) -> list[Removed]:
    """Those that were live until the latest compaction or write that removed any. Rewound rounds were not."""
    session, seen = workspace.session, {workspace.session.path.resolve()}
    while True:
        birth = session.header.birth
        if session.compactions and session.compactions[-1].after_round:
            session = open_as_it_was(session.path, session.compactions[-1].entry.offset)
        elif birth and (path := source_of(birth, session.path, workspace.config)) and path.resolve() not in seen:
            seen.add(path.resolve())
            session = open_as_it_was(path, birth.source_length)
        else:
            return []
        live = {_identity(session, item): item for item in session.live if item.key > 0}
        gone = [
            each
            for each in found.removed
            if (was := live.get(_identity(each.session, each.item))) and not (each.thinned and _is_thinned(was))
        ]
        if gone:
            return gone


def _identity(session: Session, item: Item) -> object:
    """What a round has in common with its copies."""
    if item.key <= 0:
        return None
    first = item.entries[item.lead]
    by_id = session.rounds[item.key - 1].id
    if by_id and by_id != first.id:
        return by_id
    # In this format a round has no id, or one that a copy does not keep.
    return first.timestamp, *(block.call_id for block in item.blocks if block.kind is Kind.CALL)


def _is_thinned(item: Item) -> bool:
    return any(entry.origin and entry.origin.edited for entry in item.entries)

"""The chain of files that a session was written from, and the rounds that compactions took out of it."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from inspector.compaction.workspace import Workspace
from inspector.transcript.ancestry import ancestors, source_of
from inspector.transcript.model import BlockKind, Item
from inspector.transcript.reader import open_as_it_was
from inspector.transcript.session import Session


class RemovedItem(NamedTuple):
    """A round or a summary that is not in the context, or is there only with parts cleared."""

    source: str  # the path of the transcript that has it whole
    session: Session
    item: Item
    cleared_copy: int = 0  # the number of its live copy, if it has one


class Lineage(NamedTuple):
    removed: list[RemovedItem]  # the session's own history first, then that of each source in turn
    missing: str  # a source that is gone
    redacted: bool  # one of the writes took strings out, which its sources still hold

    @property
    def rounds(self) -> list[RemovedItem]:
        return [each for each in self.removed if each.item.key > 0]


def lineage(workspace: Workspace) -> Lineage:
    current, session = workspace.session, workspace.session
    live = {_identity(current, item): item for item in current.live if item.key}
    found: dict[object, RemovedItem] = {}
    seen, length, redacted = {session.path.resolve()}, session.length, False
    while True:
        for item in session.originals.values():
            copy = live.get(identity := _identity(session, item))
            if not item.key or item.entries[item.lead].offset >= length:
                continue
            known = found.get(identity)
            if (known is None or _is_thinned(known.item)) and (
                copy is None or (_is_thinned(copy) and not _is_thinned(item))
            ):
                found[identity] = RemovedItem(str(session.path.absolute()), session, item, copy.key if copy else 0)
        created_by = session.header.created_by
        path = created_by and source_of(created_by, session.path, workspace.config)
        if created_by is None or path is None or path.resolve() in seen:
            break
        seen.add(path.resolve())
        redacted |= created_by.redacts
        session, length = workspace.sources[str(path.absolute())].session, created_by.source_length
    depth = {each.source: None for each in found.values()}
    removed = sorted(found.values(), key=lambda each: (list(depth).index(each.source), each.item.key))
    return Lineage(removed, created_by.source_path if created_by and path is None else "", redacted)


def last_removed(workspace: Workspace, found: Lineage) -> list[RemovedItem]:
    """Those that were live until the latest compaction or write that removed any. Rewound rounds were not."""
    for session in _earlier_states(workspace):
        live = {_identity(session, item): item for item in session.live if item.key}
        gone = [
            each
            for each in found.removed
            if (was := live.get(_identity(each.session, each.item))) and not (each.cleared_copy and _is_thinned(was))
        ]
        if gone:
            return gone
    return []


def _earlier_states(workspace: Workspace) -> Iterator[Session]:
    """The session just before each compaction or write, the latest first."""
    for session in chain([workspace.session], ancestors(workspace.session, workspace.config)):
        if session is not workspace.session:
            yield session
        for compaction in reversed(session.compactions):
            if compaction.after_round:
                yield open_as_it_was(session.path, compaction.entry.offset)


def _identity(session: Session, item: Item) -> object:
    """What a round or a summary has in common with its copies."""
    if not item.key:
        return None
    first = item.entries[item.lead]
    if item.key < 0:
        return BlockKind.SUMMARY, first.timestamp
    by_id = session.rounds[item.key - 1].id
    if by_id and by_id != first.id:
        return by_id
    # In this format a round has no id, or one that a copy does not keep.
    return first.timestamp, *(block.call_id for block in item.blocks if block.kind is BlockKind.CALL)


def _is_thinned(item: Item) -> bool:
    return any(entry.origin and entry.origin.edited for entry in item.entries)

"""Finds the rounds and summaries that compactions took out of a session, so that they can be brought back.

A *write* is what inspector does when it makes a new file from a session, which is then that file's *source*. Removed
items lie in the session's own history, or in its source, or in that one's source, and so on.

An *item* is a round, a summary, or a prompt that is still *pending*, without an answer. Its *key* is the round's number
from 1, a negative number for a summary, and 0 for that prompt. A write numbers the rounds anew, so a key means
something only within one file. An item is *live* if a resume would send it, and *thinned* if a compaction cleared or
edited some of its blocks.

A session's `originals` are all of its items by key, live or not, as that file has them; so they may be thinned copies.
`item.lead` is the position of the item's main record: the start of the reply, or the summary itself.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from inspector.compaction.workspace import Workspace
from inspector.config import Config
from inspector.transcript.ancestry import ancestors, readable_history, shared_length, source_of
from inspector.transcript.model import BlockKind, Item, is_pending, is_round, is_summary
from inspector.transcript.reader import open_before
from inspector.transcript.session import Session


class RemovedItem(NamedTuple):
    """A round or a summary that is not live, or is live only as a thinned copy."""

    source: str  # the path of the transcript that has it whole
    session: Session  # that transcript
    item: Item
    thinned_copy_key: int = 0  # the key of its thinned copy in the present session, or 0 if it has none


class Lineage(NamedTuple):
    """All that can be brought back into a session."""

    removed: list[RemovedItem]  # from the session's own history first, then from each source in turn
    missing: str  # the path of a source that is gone, or ""
    redacted: bool  # one of the writes took strings out, which its sources still hold
    diverged: str = ""  # the path of a source that was undone or changed after the write, or ""

    @property
    def rounds(self) -> list[RemovedItem]:
        """The removed items without the summaries."""
        return [removed for removed in self.removed if is_round(removed.item.key)]


def lineage(workspace: Workspace) -> Lineage:
    """Follow a session back through its sources, and gather the items that it no longer holds whole.

    Changes nothing. Raises `Refused` if a source is there but cannot be read.
    """
    live = _live_items_by_identity(workspace.session)
    removed: dict[Hashable, RemovedItem] = {}
    missing, diverged, redacted = "", "", False
    session, length = workspace.session, workspace.session.length
    visited = {session.path.resolve()}
    while True:
        _add_removed_items(removed, session, length, live)
        created_by = session.header.created_by
        if created_by is None:
            break
        source_path = source_of(created_by, session.path, workspace.config)
        if source_path is None:
            missing = created_by.source_path if created_by.leaves_history_behind else ""
            break
        if source_path.resolve() in visited:
            break
        visited.add(source_path.resolve())
        redacted = redacted or created_by.redacts
        session, length = workspace.sources[str(source_path.absolute())].session, shared_length(created_by, source_path)
        if length < created_by.source_length:
            diverged = str(source_path)
    sources = list(dict.fromkeys(candidate.source for candidate in removed.values()))
    in_order = sorted(removed.values(), key=lambda candidate: (sources.index(candidate.source), candidate.item.key))
    return Lineage(in_order, missing, redacted, diverged)


def _add_removed_items(
    removed: dict[Hashable, RemovedItem], session: Session, length: int, live: dict[Hashable, Item]
) -> None:
    """Add to `removed` the items in a transcript's first `length` bytes that have no whole copy in `live`."""
    for item in session.originals.values():
        if is_pending(item.key) or item.entries[item.lead].offset >= length:
            continue
        identity = identity_of(session, item)
        if identity in removed and not _is_thinned(removed[identity].item):
            continue  # A later transcript already has it whole.
        live_copy = live.get(identity)
        if live_copy is None:
            removed[identity] = RemovedItem(str(session.path.absolute()), session, item)
        elif _is_thinned(live_copy) and not _is_thinned(item):
            removed[identity] = RemovedItem(str(session.path.absolute()), session, item, live_copy.key)


class WholeRound(NamedTuple):
    """A round with all its text."""

    session: Session  # the transcript that has it whole
    item: Item
    is_live: bool  # whether a resume of the present session would send it whole


class WholeRounds(NamedTuple):
    """The rounds that have certain numbers, in a session and in its sources."""

    rounds: list[WholeRound]
    stopped_by_redaction: bool  # whether a write redacted something, behind which nothing was looked at
    missing: str  # the path of a source that is gone, or ""


def whole_rounds(session: Session, numbers: range, config: Config) -> WholeRounds:
    """Find the rounds that these numbers may mean, in the session and in its sources, the oldest file first.

    Say that a write removed rounds 1–9 and kept round 10, which became round 1. Then "1" gives both the source's round
    1 and the session's, and "10" gives that same kept round, unless the session has a round 10 of its own by now.
    A thinned round is given as its original. Sources from before a redaction are not looked at.
    """
    history = readable_history(session, config)
    transcripts = history.transcripts[::-1]
    unthinned: dict[Hashable, tuple[Session, Item]] = {}
    for transcript in transcripts:
        for item in transcript.originals.values():
            if is_round(item.key) and not _is_thinned(item):
                unthinned[identity_of(transcript, item)] = transcript, item
    live = _live_items_by_identity(session)
    found: dict[Hashable, WholeRound] = {}
    for transcript in transcripts:
        for number in range(numbers.start, min(numbers.stop, len(transcript.rounds) + 1)):
            item = transcript.originals[number]
            identity = identity_of(transcript, item)
            is_live = identity in live and not _is_thinned(live[identity])
            if transcript is session or not is_live or number > len(session.rounds):
                whole = unthinned.get(identity, (transcript, item)) if _is_thinned(item) else (transcript, item)
                found[identity] = WholeRound(*whole, is_live)
    missing = history.missing.source_path if history.missing else ""
    return WholeRounds(list(found.values()), history.stopped_by_redaction, missing)


def last_removed(workspace: Workspace, known_lineage: Lineage) -> list[RemovedItem]:
    """Return what the most recent removal took out. Rounds that the user rewound are not included."""
    for earlier_session in _earlier_states(workspace):
        live_then = _live_items_by_identity(earlier_session)
        removed_since = []
        for removed in known_lineage.removed:
            item_then = live_then.get(identity_of(removed.session, removed.item))
            if item_then is None:
                continue
            was_already_thinned = removed.thinned_copy_key and _is_thinned(item_then)
            if not was_already_thinned:
                removed_since.append(removed)
        if removed_since:
            return removed_since
    return []


def _earlier_states(workspace: Workspace) -> Iterator[Session]:
    """Yield the session as it was just before each compaction or write, the latest first."""
    yield from _states_before_compactions(workspace.session)
    for source in ancestors(workspace.session, workspace.config):
        yield source
        yield from _states_before_compactions(source)


def _states_before_compactions(session: Session) -> Iterator[Session]:
    for compaction in reversed(session.compactions):
        if compaction.after_round:  # Before a compaction that opens the file, there is nothing.
            yield open_before(session, compaction)


def _live_items_by_identity(session: Session) -> dict[Hashable, Item]:
    return {identity_of(session, item): item for item in session.live if not is_pending(item.key)}


def identity_of(session: Session, item: Item) -> Hashable:
    """Return a value that a round or a summary shares with its copies in any file, and with nothing else."""
    first_line = item.entries[item.lead]
    if is_summary(item.key):
        return BlockKind.SUMMARY, first_line.timestamp
    reply_id = session.rounds[item.key - 1].id
    if reply_id and reply_id != first_line.id:
        return reply_id
    # In this format a reply has no id, or only that of its record, which a copy does not keep.
    call_ids = [block.call_id for block in item.blocks if block.kind is BlockKind.CALL]
    return first_line.timestamp, *call_ids


def _is_thinned(item: Item) -> bool:
    return any(entry.is_edited for entry in item.entries)

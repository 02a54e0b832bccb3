"""Accounts for every block that a compaction removes: its text is in the result, or it is lost.

This compares text and nothing else. It does not ask what a summariser recognised, so it holds for kinds of block and of
record that we have never seen. A *block* is one piece of a message, and an *item* is a round or an earlier summary.
Only the *recent part* of a very long range is read; an older block is counted as lost without being quoted.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import msgspec

from inspector.summary.facts.reading_limits import first_recent_item, must_be_read
from inspector.summary.searchable import SearchableText
from inspector.text import plain_words
from inspector.transcript import deep_json
from inspector.transcript.model import Block, BlockKind, Body, Entry, Item, Role, block_ref, round_number_of
from inspector.transcript.session import Session
from inspector.transcript.unfamiliar import live_unknown_records

# What the client puts on every record, and what therefore tells nothing about an unknown one.
_ENVELOPE_KEYS = {
    *("type", "subtype", "uuid", "parentUuid", "id", "parentId", "sessionId", "timestamp", "cwd", "version"),
    *("gitBranch", "userType", "entrypoint", "isSidechain", "isMeta", "slug", "level"),
}
_OPENING_CHARS = 120  # Most texts are ruled out by this much of their start.
# These are tested for every entry of a session, and in Python 3.11 a global is faster than a member of an enum.
_UNSENT, _INJECTED, _ERROR = Role.UNSENT, BlockKind.INJECTED, BlockKind.ERROR


class RemovedBlock(msgspec.Struct, frozen=True):  # A struct is made in a fifth of the time of a named tuple.
    """A block whose text the result does not hold whole."""

    block: Block
    round: int  # This is 0 for a block that is in no round.
    body: Body | None  # None if it was not read.


class RemovedRecord(NamedTuple):
    """A record of a type that we do not know, and that no write copies."""

    type: str
    round: int
    text: str  # Its fields as JSON, without those that every record has.


class ResultText:
    """Holds the text that a compaction adds or changes, and tells whether another text stands in it."""

    def __init__(self, text: str) -> None:
        self._words = SearchableText(f" {plain_words(text)} ")

    def holds(self, text: str) -> bool:
        """Return whether all the words of the text are there in a row, punctuation and markup aside."""
        if len(text) > 3 * len(self._words.text) + 1_000:  # This spares splitting a large output into words.
            return False
        if len(text) > 2 * _OPENING_CHARS and not self._has_words(text[:_OPENING_CHARS].rpartition(" ")[0]):
            return False
        return self._has_words(text)

    def _has_words(self, text: str) -> bool:
        words = plain_words(text)
        return not words or f" {words} " in self._words


def removed_blocks(
    session: Session, removed: Sequence[Item], thinned: Sequence[Item], refs: Collection[str], result: ResultText
) -> Iterator[RemovedBlock]:
    """Yield each block that goes and that `result` does not hold.

    All blocks of the `removed` items go. Of the `thinned` items, which are kept, only those go that `refs` names.
    """
    whole_keys = {item.key for item in removed}
    recent_keys = {item.key for items in (removed, thinned) for item in items[first_recent_item(items) :]}
    wanted: list[tuple[Entry, int, Sequence[int], bool]] = []  # with its round, its lost blocks, and whether to read it
    for item in (*removed, *thinned):
        round_number = round_number_of(item.key) or 0
        goes_whole, is_recent = item.key in whole_keys, item.key in recent_keys
        for entry in item.entries:
            if not entry.blocks or (entry.role is _UNSENT and _outlasts_its_round(entry, session)):
                continue
            places: Sequence[int] = range(len(entry.blocks))
            if not goes_whole:
                places = [place for place in places if block_ref(entry, place) in refs]
            if places:
                to_read = is_recent or must_be_read(entry) or _is_unusual(entry, session)
                wanted.append((entry, round_number, places, to_read))
    contents = session.read(entry for entry, _, _, to_read in wanted if to_read)
    for entry, round_number, places, to_read in wanted:
        bodies = next(contents)[1] if to_read else ()
        for place in places:
            block, body = entry.blocks[place], bodies[place] if place < len(bodies) else None
            if block.kind is not _ERROR and not (body and _is_held(body, result)):  # Errors are never sent.
                yield RemovedBlock(block, round_number, body)


def _outlasts_its_round(unsent: Entry, session: Session) -> bool:
    """Return whether a write keeps the record's effect without copying it, as with pi's system prompt and edits."""
    first = unsent.blocks[0]
    return first.kind is BlockKind.SETUP or (not first.size and first.tool in session.format.routine_notes)


def _is_unusual(entry: Entry, session: Session) -> bool:
    first = entry.blocks[0]
    if first.kind is _INJECTED and first.tool not in session.format.routine_notes:
        return True
    return any(block.unknown_type for block in entry.blocks)


def _is_held(body: Body, result: ResultText) -> bool:
    block = body.block
    if block.images or block.unknown_type or (block.signature and not body.text) or body.is_encrypted:
        return False  # Its content is not its text.
    if body.skills:
        return all(result.holds(skill.content) for skill in body.skills)
    if block.kind is BlockKind.CALL and body.text.count("\n") == 0 and body.text.endswith(block.target):
        return result.holds(block.target)  # Its one argument is all that it says.
    return result.holds(body.text)


def unknown_records(session: Session) -> Iterator[RemovedRecord]:
    """Yield the records of unknown types that stand among the live ones."""
    live = live_unknown_records(session)
    for unknown, (entry, record) in zip(live, session.records(unknown.entry for unknown in live), strict=True):
        fields = {key: value for key, value in record.items() if key not in _ENVELOPE_KEYS}
        yield RemovedRecord(unknown.type, session.round_at_line(entry.line), deep_json.dumps(fields))


def share_kept(session: Session, lost: Sequence[RemovedBlock]) -> float:
    """Return the share, by length, of the conversation's text that stays word for word when these blocks are lost."""
    uncounted = (BlockKind.THINKING, BlockKind.SETUP)
    total = sum(block.size for item in session.live for block in item.blocks if block.kind not in uncounted)
    gone = sum(removed.block.size for removed in lost if removed.block.kind not in uncounted)
    return max(1 - gone / total, 0) if total else 1.0

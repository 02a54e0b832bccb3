"""Applies pi's `context_edit` records to the index.

Such a record names an earlier message, its target, and has pi either leave that out of every later request or send
other content in its place. The target's own record stays as it was. An edit holds only while it is live, which means on
the branch that a resume would send, and the last live edit of a target wins. An entry is the index's form of a record.
"""

from bisect import bisect_left, insort
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from inspector.transcript.formats.pi import blocks
from inspector.transcript.formats.values import as_text, content_of
from inspector.transcript.index import Index
from inspector.transcript.model import Block, BlockKind, Entry, Record, Role


class _Edit(NamedTuple):
    target_id: str
    content: list[Record] | None  # None leaves the target out
    line: int


class _Applied(NamedTuple):
    """An edit, with what is needed to take it back."""

    edit: _Edit
    own_blocks: tuple[Block, ...]
    reply_id: str  # for a result that is left out, the id of the reply that it was taken from


class ContextEdits:
    """The edits of one file. It keeps the entries of their targets as pi would send them."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._edits: dict[str, _Edit] = {}  # by the id of the edit's own record
        self._applied: dict[str, _Applied] = {}  # by the target's id
        self._fixed_ids: set[str] = set()  # of the entries whose content no edit replaces

    def add(self, record: Record, entry: Entry) -> None:
        """Note an edit, and give its entry a block that tells a reader what it did."""
        target_id, replacement = as_text(record.get("targetId")), record.get("replacement")
        self._edits[entry.id] = _Edit(target_id, None if replacement is None else content_of(replacement), entry.line)
        target = self._index.by_id.get(target_id)
        action = "stopped sending" if replacement is None else "replaced the content of"
        description = f"pi {action} {f'the message on line {target.line}' if target else 'an earlier message'}."
        entry.blocks = (Block(BlockKind.INJECTED, 0, description, tool=blocks.CONTEXT_EDIT),)
        self._index.first_changed_line = 0

    def note_fixed(self, entry: Entry) -> None:
        """Note an entry that is no ordinary message: an edit can leave it out, but cannot change it."""
        self._fixed_ids.add(entry.id)

    def apply(self, chain: list[Entry]) -> None:
        """Make the index show the edits on this chain, and no others. The chain's entries may be replaced by that."""
        if not self._edits:
            return
        live_ids = {entry.id for entry in chain}
        edits = (self._edits[entry.id] for entry in chain if entry.id in self._edits)
        live = {edit.target_id: edit for edit in edits if edit.target_id in live_ids}
        for target_id, applied in list(self._applied.items()):
            if live.get(target_id) is not applied.edit:
                self._take_back(target_id)
        for target_id, edit in live.items():
            if target_id not in self._applied and self._has_effect(edit):
                self._apply(edit)

    def as_sent(self, chain: list[Entry]) -> list[Entry]:
        """Return the present entries of a chain, without the messages that are left out."""
        if not self._edits:
            return chain
        left_out = {target_id for target_id, applied in self._applied.items() if applied.edit.content is None}
        return [self._index.by_id[entry.id] for entry in chain if entry.id not in left_out]

    def stale_rounds(self) -> set[int]:
        """Return the numbers of the rounds that were measured while an edited message was still as first recorded."""
        stale: set[int] = set()
        for target_id, applied in self._applied.items():
            stale.update(rounds_between(self._index, self._index.by_id[target_id].line, applied.edit.line))
        return stale

    def _has_effect(self, edit: _Edit) -> bool:
        if self._index.by_id[edit.target_id].role in (Role.UNSENT, Role.BOUNDARY):
            return False
        return edit.content is None or edit.target_id not in self._fixed_ids

    def _apply(self, edit: _Edit) -> None:
        entry = self._index.entry_to_change(edit.target_id)
        own_blocks, reply_id = entry.blocks, ""
        if edit.content is not None:
            _set_content(entry, edit.content, _blocks_with_content(entry, edit.content))
        elif entry.role is Role.RESULT and entry.reply:  # A live reply would otherwise bring its result along.
            reply_id = entry.reply.lines[0].id
            entry.reply.results.remove(entry)
            entry.reply = None
        self._applied[edit.target_id] = _Applied(edit, own_blocks, reply_id)

    def _take_back(self, target_id: str) -> None:
        applied = self._applied.pop(target_id)
        entry = self._index.entry_to_change(target_id)
        _set_content(entry, None, applied.own_blocks)
        if applied.reply_id and (reply := self._index.entry_to_change(applied.reply_id).reply):
            entry.reply = reply
            insort(reply.results, entry, key=attrgetter("line"))


def rounds_between(index: Index, first_line: int, end_line: int) -> range:
    """Return the numbers of the rounds whose reply stands at or after one line, and before another."""
    first, end = (
        bisect_left(index.rounds, line, key=lambda round_: round_.reply.lines[0].line) + 1
        for line in (first_line, end_line)
    )
    return range(first, end)


def _set_content(entry: Entry, replacement: list[Record] | None, new_blocks: tuple[Block, ...]) -> None:
    entry.replacement, entry.blocks = replacement, new_blocks
    if entry.role is Role.REPLY and entry.reply:
        entry.reply.has_calls = any(block.call_id for line in entry.reply.lines for block in line.blocks)


def _blocks_with_content(entry: Entry, content: list[Record]) -> tuple[Block, ...]:
    """Return the blocks that the entry's message has with that content."""
    if entry.role is Role.RESULT:
        new = blocks.result_block({"content": content})
        return (replace(entry.blocks[0], size=new.size, images=new.images),)
    if entry.role is Role.SUMMARY:
        return blocks.summary_blocks(content)
    if entry.role is not Role.INPUT:
        return tuple(blocks.reply_block(part) for part in content)
    first = entry.blocks[0] if entry.blocks else None
    sender = first.tool if first and first.kind is BlockKind.INJECTED else ""
    return tuple(blocks.input_block(part, sender) for part in content)

"""The one list of what a model's API rejects in a conversation.

The check reports these faults, a repair mends them in the file, a compaction leaves them out of the records that it
copies, and every write is checked for them. The rules are:

1. The first message is the user's.
2. Each tool call has an id of its own and exactly one result, which comes before the next reply.
3. No message and no text block is empty.
4. Thinking carries its signature, and that signature is void once anything before it has changed.
5. An image is what its label says, and is not too large. Each format's reader judges this, as `Body.image_fault`.
6. A call's id has only letters, digits, `_` and `-`. Only Anthropic's API insists on that.
7. A server tool, which the API runs itself, has its call and then its result in the same reply.

What only an error of the API can show is found by `integrity.culprits`.

An entry is one record of the file, and holds blocks. An item is the entries of one round (a prompt, the reply and its
tool results), of a summary, or of an unanswered prompt.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from inspector.integrity.faults import FaultKind
from inspector.transcript.model import Block, BlockKind, Body, Entry, Item, Role
from inspector.transcript.session import Session

# The faults that are mended by removing the block, each with words for what is removed.
REMOVABLE = {
    FaultKind.EMPTY_TEXT: "an empty text block",
    FaultKind.EMPTY_MESSAGE: "a message with no content",
    FaultKind.UNSIGNED_THINKING: "thinking that has no signature",
    FaultKind.ORPHAN_RESULT: "a result that has no call",
    FaultKind.DUPLICATE_RESULT: "a second result for one call",
    FaultKind.NAMELESS_CALL: "a call that has no id",
    FaultKind.DUPLICATE_CALL: "a repeated call",
    FaultKind.ORPHAN_SERVER_RESULT: "a server tool's result that has no call",
    FaultKind.UNANSWERED_SERVER_CALL: "a server tool's call that has no result",
    FaultKind.REFUSED_SERVER_TOOL: "a server tool's call or result that the API refused",
    FaultKind.REFUSED_THINKING: "thinking that the API refused",
}
_VALID_CALL_ID = re.compile(r"[\w-]*", re.ASCII)  # A call with no id is a fault of another kind.
_INJECTED_AS_PLAIN_TEXT = ("notice", "reminder")  # Clients wrap their other injections, so those are never empty.


class Rejection(NamedTuple):
    """A block that the API would reject."""

    kind: FaultKind
    entry: Entry
    position: int  # of the block within the entry
    reason: str = ""  # for an image, words that continue "an image that"; for a reference, the tool's name

    @property
    def block(self) -> Block:
        """The rejected block."""
        return self.entry.blocks[self.position]

    @property
    def medium(self) -> str:
        """For a bad image or document, which of the two it is."""
        return "a document" if "PDF" in self.reason else "an image"


def is_from_assistant(entry: Entry) -> bool:
    """Return whether an entry is sent as the assistant's message, which must not open a conversation."""
    return entry.role in (Role.REPLY, Role.STAND_IN)


def is_voided_by_earlier_edit(block: Block) -> bool:
    """Return whether the API rejects this block once anything before it in the conversation has changed."""
    return block.kind is BlockKind.THINKING


def find_unpaired(item: Item, used_call_ids: set[str], *, for_copy: bool = False) -> Iterator[Rejection]:
    """Yield the calls and results of an item that do not pair up, with the unanswered calls last.

    The ids of the item's calls are added to `used_call_ids`, which holds those of the items before it. Pass `for_copy`
    when rejected calls will be left out: their results then count as orphans. A call that no model made (one outside a
    reply) is then rejected too, as if it had no id.
    """
    unanswered: dict[str, Rejection] = {}
    answered: set[str] = set()
    for entry in item.entries:
        for position, block in enumerate(entry.blocks):
            call_id = block.call_id
            if block.kind is BlockKind.CALL:
                if not call_id or (for_copy and entry.role is not Role.REPLY):
                    yield Rejection(FaultKind.NAMELESS_CALL, entry, position)
                    continue
                if call_id in used_call_ids:
                    yield Rejection(FaultKind.DUPLICATE_CALL, entry, position)
                    if for_copy:
                        continue
                used_call_ids.add(call_id)
                unanswered.setdefault(call_id, Rejection(FaultKind.MISSING_RESULT, entry, position))
            elif block.kind is BlockKind.RESULT:
                if call_id in unanswered:
                    del unanswered[call_id]
                    answered.add(call_id)
                elif call_id in answered:
                    yield Rejection(FaultKind.DUPLICATE_RESULT, entry, position)
                else:
                    yield Rejection(FaultKind.ORPHAN_RESULT, entry, position)
    yield from unanswered.values()


def find_late_results(entries: Iterable[Entry]) -> Iterator[Rejection]:
    """Yield the results that another reply separates from their call. `entries` are in sending order."""
    latest_reply = None
    replies_passed = set()
    for entry in entries:
        if entry.role is Role.REPLY:
            latest_reply = entry.reply
            replies_passed.add(latest_reply)
        elif entry.role is Role.RESULT and entry.reply is not latest_reply and entry.reply in replies_passed:
            yield Rejection(FaultKind.LATE_RESULT, entry, 0)


def find_unsigned_thinking(session: Session, entries: Iterable[Entry]) -> Iterator[Rejection]:
    """Yield the thinking that has no signature, if the session's client would send it as it is."""
    if not session.format.signs_thinking:
        return
    for entry in entries:
        for position, block in enumerate(entry.blocks):
            if block.kind is BlockKind.THINKING and not block.signature:
                yield Rejection(FaultKind.UNSIGNED_THINKING, entry, position)


def find_empty_texts(session: Session, entries: Iterable[Entry], *, for_copy: bool = False) -> Iterator[Rejection]:
    """Yield the text blocks that hold nothing, reading the file only where the start of a text is blank.

    Models often open a reply with a block of blank lines, which clients drop before they send it. That is no damage,
    so it counts only `for_copy`. So does a block in which the index found no characters to send.
    """
    suspects = [entry for entry in entries if any(_starts_blank(block) for block in entry.blocks)]
    for entry, position, body in read_blocks(session, suspects):
        block = body.block
        if not _starts_blank(block):
            continue
        is_blank = not body.text.strip()
        if for_copy:
            is_empty = is_blank or not block.size
        else:
            is_empty = is_blank and (block.kind is BlockKind.INJECTED or not block.size)
        if is_empty:
            yield Rejection(FaultKind.EMPTY_TEXT, entry, position)


def _starts_blank(block: Block) -> bool:
    """Return whether the block is plain text, and the start of it that the index keeps (`target`) is blank."""
    if block.target.strip():
        return False
    if block.kind is BlockKind.INJECTED:
        return block.tool in _INJECTED_AS_PLAIN_TEXT
    return block.kind is BlockKind.TEXT or (block.kind is BlockKind.SUMMARY and not block.size)


def find_bad_images(session: Session, entries: Iterable[Entry]) -> Iterator[Rejection]:
    """Yield the blocks that hold an image which the API would refuse, reading only the records that have images."""
    with_images = [entry for entry in entries if any(block.images for block in entry.blocks)]
    for entry, position, body in read_blocks(session, with_images):
        if body.image_fault:
            yield Rejection(FaultKind.BAD_IMAGE, entry, position, body.image_fault)


def find_foreign_call_ids(entries: Iterable[Entry]) -> Iterator[Rejection]:
    """Yield the calls whose id has a character that Anthropic's API refuses there."""
    for entry in entries:
        for position, block in enumerate(entry.blocks):
            if block.kind is BlockKind.CALL and not _VALID_CALL_ID.fullmatch(block.call_id):
                yield Rejection(FaultKind.BAD_CALL_ID, entry, position)


def find_unpaired_server_tools(session: Session, entries: Iterable[Entry]) -> Iterator[Rejection]:
    """Yield the server tools' results that no call precedes, and then their calls that no result follows."""
    unanswered: dict[str, Rejection] = {}
    for entry, position, body in server_blocks(session, entries):
        if body.server_call_id:
            unanswered[body.server_call_id] = Rejection(FaultKind.UNANSWERED_SERVER_CALL, entry, position)
        elif unanswered.pop(body.server_result_id, None) is None:
            yield Rejection(FaultKind.ORPHAN_SERVER_RESULT, entry, position)
    yield from unanswered.values()


def server_blocks(session: Session, entries: Iterable[Entry]) -> Iterator[tuple[Entry, int, Body]]:
    """Yield the calls and results of server tools. The index knows them only as unusual blocks of a reply."""
    suspects = [
        entry
        for entry in entries
        if entry.role is Role.REPLY and any(block.kind is BlockKind.INJECTED for block in entry.blocks)
    ]
    for entry, position, body in read_blocks(session, suspects):
        if body.server_call_id or body.server_result_id:
            yield entry, position, body


def read_blocks(session: Session, entries: list[Entry]) -> Iterator[tuple[Entry, int, Body]]:
    """Yield each block of the entries with its position in its entry, and its content."""
    if not entries:  # This spares opening the file.
        return
    for entry, bodies in session.read(entries):
        for position, body in enumerate(bodies):
            yield entry, position, body

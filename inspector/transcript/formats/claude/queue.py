"""Finds the messages that Claude Code recorded only in its queue.

What the user types while the model works is put into a queue, and each change to the queue is a record:

- `enqueue` holds the text.
- `dequeue` means that an ordinary prompt with that text follows.
- `remove` means that the model was given the text in mid-turn. Newer clients also record it as an attachment. Older
  ones do not, so the queue is the only trace of it.
- `popAll` means that the user took it back.

The client queues its own notifications too, and the operations do not pair up one to one. So only typed messages are
followed here, and one counts as queue-only until a record with its text turns up.
"""

from msgspec.structs import replace

from inspector.transcript import safe_json
from inspector.transcript.formats.claude import blocks
from inspector.transcript.formats.claude.bodies import HOUSEKEEPING_COMMANDS
from inspector.transcript.formats.values import as_text, content_of
from inspector.transcript.index import Index
from inspector.transcript.model import BlockKind, Entry, QueuedMessage, Record


class MessageQueue:
    """Follows the queue of one file, and keeps `Index.queued_messages` up to date."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._waiting: list[Entry] = []  # the typed messages that are still in the queue
        self._prompt_is_due = False  # A `dequeue` has announced the next prompt.

    def add_operation(self, record: Record, entry: Entry) -> None:
        """Take in a `queue-operation` record."""
        operation = record.get("operation")
        if operation == "enqueue":
            self._enqueue(record, entry)
        elif operation == "dequeue":
            self._prompt_is_due = True
        elif operation == "popAll":
            self._waiting.clear()
        elif operation == "remove":
            named = blocks.user_block(content_of(record)[0], by_user=True).target if content_of(record) else None
            delivered = [waiting for waiting in self._waiting if named in (None, waiting.blocks[0].target)]
            self._index.queued_messages += [QueuedMessage(message, entry.line) for message in delivered]
            self._waiting = [waiting for waiting in self._waiting if waiting not in delivered]

    def add_prompt(self, prompt: Entry, is_attachment: bool) -> None:
        """Take in an ordinary record on the user's side. A queued message with the same text needs no other trace."""
        if prompt.copy_of:
            return
        was_due, self._prompt_is_due = self._prompt_is_due, False
        starts = {block.target for block in prompt.blocks if block.kind in (BlockKind.USER, BlockKind.COMMAND)}
        if not starts:
            return
        recorded = [waiting for waiting in self._waiting if waiting.blocks[0].target in starts]
        if recorded:
            self._waiting.remove(recorded[0])
            return
        delivered = self._index.queued_messages
        for position in reversed(range(len(delivered))) if was_due or is_attachment else ():
            message = delivered[position].entry
            # A copy that inspector made has the time of the message, which stays where it was for the history's sake.
            if message.blocks[0].target in starts and not prompt.origin:
                del delivered[position]
                return
        if was_due and self._waiting:  # The client changed the text on the way, as it does with a slash command.
            del self._waiting[0]

    def _enqueue(self, record: Record, entry: Entry) -> None:
        parts = content_of(record)
        typed = [blocks.user_block(part, by_user=True) for part in parts]
        if typed and typed[0].kind is BlockKind.USER and not _is_for_the_client(as_text(parts[0].get("text"))):
            entry.timestamp = as_text(record.get("timestamp"))
            # A resume does not send them, so they have no size.
            entry.blocks = tuple(replace(block, size=0, images=(), is_mid_turn=True) for block in typed)
            entry.opens_round = True
            self._waiting.append(entry)


def _is_for_the_client(text: str) -> bool:
    """Return whether a queued text is a command such as `/config`, or news of a task in the form of JSON."""
    if text.strip().partition(" ")[0] in HOUSEKEEPING_COMMANDS:
        return True
    try:
        return text.startswith("{") and "task_id" in safe_json.loads(text)
    except ValueError:
        return False

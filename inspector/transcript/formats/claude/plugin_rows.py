"""Understands the records that follow a compaction which a plugin made.

The plugin gives the client the new context as a list of messages, and the client writes them behind a boundary:

- A message that the plugin left as it was becomes a copy, whose `copyOf` names the original. A copied tool result still
  names the original call as its parent, which lies before the boundary.
- A message that the plugin built has `rowSource: "hook"` on the user's side, and `madeBy: "other"` on the assistant's.
  It can be a summary, a further note, a cleared tool result, or an old message that was put together again.

Nothing marks the summary. We take the first built text for it that is neither a reminder nor a skill, unless the
client's own summary came first.
"""

from msgspec.structs import replace

from inspector.transcript.formats.claude.blocks import user_block
from inspector.transcript.formats.claude.user_text import SKILL_START
from inspector.transcript.formats.values import as_text, content_of
from inspector.transcript.index import Index
from inspector.transcript.model import Block, BlockKind, Entry, Record, Role, Round

_PLUGIN_NOTE = "plugin"  # the kind of injected text that a plugin put beside its summary


class PluginRows:
    """Follows one file, and corrects the entries of the records that a plugin's compaction wrote."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._boundary_line = 0
        self.is_open = False  # A boundary has been read, and the session has not gone on since.
        self._has_summary = False
        self._prompt_starts: set[str] | None = None  # how the prompts before the boundary begin

    def cross_boundary(self, boundary: Entry) -> None:
        """Note that a new context starts."""
        self._boundary_line = boundary.line
        self.is_open, self._has_summary, self._prompt_starts = True, False, None

    def link_copy(self, record: Record, entry: Entry, previous_id: str) -> None:
        """Note a copy's original. A result whose parent lies before the boundary follows the record before it."""
        entry.copy_of = as_text(record["copyOf"])
        if original := self._index.by_id.get(entry.copy_of):
            entry.is_rebuilt = original.is_edited
        parent = self._index.by_id.get(entry.parent or "")
        is_behind_boundary = self._boundary_line and (parent is None or parent.line < self._boundary_line)
        if (
            is_behind_boundary and "sourceToolAssistantUUID" in record
        ):  # Without this key the client does not relink it.
            entry.parent = previous_id

    def describe_user_row(self, record: Record, entry: Entry) -> None:
        """Correct the role and the blocks of a record on the user's side, which was read as an ordinary one."""
        is_built = record.get("rowSource") == "hook"
        original = self._index.by_id.get(entry.copy_of)
        if entry.role is Role.RESULT:
            if is_built and not entry.copy_of:
                entry.is_rebuilt = any(map(self._differs_from_first_result, entry.blocks))
        elif entry.role is Role.SUMMARY:
            self._has_summary = True
        elif not is_built:
            self.is_open = self.is_open and (bool(entry.copy_of) or not entry.opens_round)
        elif (text := _first_text(record)).startswith(SKILL_START):
            entry.blocks = tuple(user_block(part, by_user=False) for part in content_of(record.get("message")))
            entry.opens_round = False
        elif text.startswith("<system-reminder>"):  # It is a note, unless words of the user's follow the reminder.
            entry.opens_round = any(block.kind is BlockKind.USER for block in entry.blocks)
        elif original.role is Role.SUMMARY if original else not self._has_summary and not self._is_old_prompt(entry):
            entry.role, entry.opens_round, self._has_summary = Role.SUMMARY, False, True
            entry.blocks = tuple(Block(BlockKind.SUMMARY, block.size) for block in entry.blocks)
        elif not (original.opens_round if original else self._is_old_prompt(entry)):
            entry.opens_round = False
            entry.blocks = tuple(replace(block, kind=BlockKind.INJECTED, tool=_PLUGIN_NOTE) for block in entry.blocks)

    def round_of_built_reply(self, entry: Entry) -> Round | None:
        """Return the round whose call a built message on the assistant's side repeats, if it repeats one."""
        for block in entry.blocks:
            if reply := self._index.reply_that_called(block.call_id):
                return self._index.rounds[reply.number - 1]
        return None

    def _differs_from_first_result(self, block: Block) -> bool:
        reply = self._index.reply_that_called(block.call_id)
        first_results = self._index.rounds[reply.number - 1].reply.results if reply else []
        return not any(
            (first.call_id, first.size, first.images) == (block.call_id, block.size, block.images)
            and not result.is_edited
            for result in first_results
            for first in result.blocks
        )

    def _is_old_prompt(self, entry: Entry) -> bool:
        if self._prompt_starts is None:
            prompts = (earlier for earlier in self._index.entries if earlier.opens_round)
            self._prompt_starts = {block.target for prompt in prompts for block in prompt.blocks}
        return any(block.target and block.target in self._prompt_starts for block in entry.blocks)


def _first_text(record: Record) -> str:
    return next((as_text(part.get("text")) for part in content_of(record.get("message"))), "")

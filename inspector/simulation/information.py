"""Models how much of a session a simulated context still tells.

A simulation has the sizes and kinds of messages, but not their text. So each message, tool call or result counts as
one *fact*, weighted by its kind, and a summary holds as many facts as its size allows. This ranks policies against each
other, and measures nothing.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from inspector.tokens.block_sizes import SizedItem
from inspector.transcript.model import BlockKind, ToolAction

# These are the shares that Claude Code's own summaries were measured to keep.
USER_MESSAGES_KEPT = 0.78
_CHANGES_KEPT = 0.84

_SUMMARY_TOKENS_PER_FACT = 40
_USER_MESSAGE_WEIGHT = 10
_CHANGE_WEIGHT = 3
_DETAIL_KINDS = (BlockKind.TEXT, BlockKind.CALL, BlockKind.RESULT, BlockKind.IMAGE)


class Information(NamedTuple):
    """Counts of facts, by kind."""

    user_messages: float = 0
    changes: float = 0  # Calls that edit or write a file.
    details: float = 0  # Any other reply, call, result or image.

    @property
    def weight(self) -> float:
        """The worth of all the facts as one number, in which a detail counts as 1."""
        return self.user_messages * _USER_MESSAGE_WEIGHT + self.changes * _CHANGE_WEIGHT + self.details

    def summarised(self, tokens: int) -> "Information":
        """Return what a summary of that size keeps. User messages take up its room first, and details last."""
        room = tokens / _SUMMARY_TOKENS_PER_FACT
        user_messages = min(self.user_messages * USER_MESSAGES_KEPT, room)
        changes = min(self.changes * _CHANGES_KEPT, room - user_messages)
        details = min(self.details, room - user_messages - changes)
        return Information(user_messages, changes, details)


def information_in(
    items: Iterable[SizedItem], cleared_refs: Collection[str], summaries: Mapping[int, Information]
) -> Information:
    """Count the facts in some rounds and summaries.

    `cleared_refs` names the blocks whose text is gone. `summaries` says what each simulated summary holds, by its key.
    """
    user_messages = changes = details = 0.0
    for item in items:
        if summary := summaries.get(item.key):
            user_messages += summary.user_messages
            changes += summary.changes
            details += summary.details
        for block, ref in zip(item.blocks, item.refs, strict=True):
            if block.kind is BlockKind.USER:
                user_messages += 1
            elif block.kind is BlockKind.CALL and block.action in (ToolAction.EDIT, ToolAction.WRITE):
                changes += 1
            elif block.kind in _DETAIL_KINDS and ref not in cleared_refs:
                details += 1
    return Information(user_messages, changes, details)

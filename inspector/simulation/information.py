"""A model of how much a context still tells, since a simulation has sizes and no text."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from inspector.tokens.block_sizes import SizedItem
from inspector.transcript.model import BlockKind, ToolAction

# The shares that the client's own summaries were measured to keep.
USER_MESSAGES_KEPT, _CHANGES_KEPT = 0.78, 0.84
_SUMMARY_TOKENS_A_DETAIL = 40
_USER_MESSAGE_WEIGHT, _CHANGE_WEIGHT = 10, 3
_DETAILS = (BlockKind.TEXT, BlockKind.CALL, BlockKind.RESULT, BlockKind.IMAGE)


class Information(NamedTuple):
    user_messages: float = 0
    changes: float = 0  # edits and writes
    details: float = 0  # any other reply, call, result or image

    @property
    def weight(self) -> float:
        return self.user_messages * _USER_MESSAGE_WEIGHT + self.changes * _CHANGE_WEIGHT + self.details

    def summarised(self, tokens: int) -> "Information":
        """What a summary of this size keeps. A small one keeps less of everything."""
        room = tokens / _SUMMARY_TOKENS_A_DETAIL
        user_messages = min(self.user_messages * USER_MESSAGES_KEPT, room)
        changes = min(self.changes * _CHANGES_KEPT, room - user_messages)
        return Information(user_messages, changes, min(self.details, room - user_messages - changes))


def information_in(
    items: Iterable[SizedItem], cleared: Collection[str], summaries: dict[int, Information]
) -> Information:
    user_messages = changes = details = 0.0
    for item in items:
        if told := summaries.get(item.key):
            user_messages, changes, details = user_messages + told[0], changes + told[1], details + told[2]
        for block, ref in zip(item.blocks, item.refs, strict=True):
            if block.kind is BlockKind.USER:
                user_messages += 1
            elif block.kind is BlockKind.CALL and block.action in (ToolAction.EDIT, ToolAction.WRITE):
                changes += 1
            elif block.kind in _DETAILS and ref not in cleared:
                details += 1
    return Information(user_messages, changes, details)

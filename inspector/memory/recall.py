"""The memories that bear on where a session stands."""

from collections.abc import Callable
from itertools import groupby, islice

from inspector.config import Config
from inspector.memory.model import Memory
from inspector.memory.render import as_message
from inspector.memory.store import MemoryStore
from inspector.transcript.model import BlockKind, Role
from inspector.transcript.session import Session

__all__ = ["as_message", "recall"]

_SAID = (BlockKind.USER, BlockKind.TEXT, BlockKind.SUMMARY)
_CHARS_EACH = 2_000
_NEAR = 0.25  # Stricter than a search: nobody looks these over, and ten messages give chance ten tries.


def recall(session: Session, config: Config, budget_tokens: int, size: Callable[[str], int]) -> list[Memory]:
    """The best first. `budget_tokens` is the conversation's budget; their message takes `memory.budget_share` of it."""
    settings, chosen = config.memory, list[Memory]()
    recent = _recent_messages(session, settings.recent_messages)
    for memory in MemoryStore(config).search(recent, session.header.cwd, limit=None, near=_NEAR).memories:
        if len(chosen) == settings.max_injected:
            break
        if size(as_message([*chosen, memory])) <= budget_tokens * settings.budget_share:
            chosen.append(memory)
    return chosen


def _recent_messages(session: Session, most: int) -> list[str]:
    """The newest first. A call gives its target; tool output would match everything, so it is no message here."""
    entries = (entry for item in reversed(session.live) for entry in reversed(item.entries))
    speaking = (each for each in entries if any(block.kind in (*_SAID, BlockKind.CALL) for block in each.blocks))
    messages = []
    for _, lines in islice(groupby(speaking, lambda each: each.reply if each.role is Role.REPLY else each), most):
        bodies = [body for _, found in session.read(reversed(list(lines))) for body in found]
        said = [body.text for body in bodies if body.block.kind in _SAID]
        targets = [body.block.target for body in bodies if body.block.kind is BlockKind.CALL]
        # Every path starts with the project's folder, which says nothing about the topic.
        messages.append("\n".join((*said, *targets)).replace(session.header.cwd, "")[:_CHARS_EACH])
    return messages

"""Suggests where to split a session for a compaction: where one piece of work ended and another began."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from inspector.plan.context import Context
from inspector.plan.turns import starts_task
from inspector.summary.facts.shell import makes_commit
from inspector.tokens.block_sizes import SizedItem
from inspector.transcript.model import BlockKind, ToolAction, is_round

_LONG_PAUSE_MINUTES = 30


class Suggestion(NamedTuple):
    """A round before which to split, and why."""

    key: int  # the round's number
    reason: str


def suggest_splits(context: Context) -> list[Suggestion]:
    """Return the good places between the rounds that the client would send, the earliest first."""
    suggestions = []
    for earlier, later in pairwise(item for item in context.items if is_round(item.key)):
        reasons = list(_reasons_to_split(earlier, later))
        if reasons:
            suggestions.append(Suggestion(later.key, ", ".join(reasons)))
    return suggestions


def _reasons_to_split(earlier: SizedItem, later: SizedItem) -> Iterator[str]:
    ended_its_turn = not any(block.kind is BlockKind.CALL for block in earlier.blocks)
    if ended_its_turn and starts_task(later):
        yield "a new task"
    results = [block for block in earlier.blocks if block.kind is BlockKind.RESULT and not block.error]
    if any(result.action is ToolAction.RUN and makes_commit(result.target) for result in results):
        yield "after a commit"
    minutes = (later.time - earlier.time) / 60 if earlier.time else 0
    if minutes >= _LONG_PAUSE_MINUTES:
        yield f"after a pause of {minutes:.0f} minutes"

"""Good places to split: where one piece of work ended and another began."""

import re
from itertools import pairwise
from typing import NamedTuple

from inspector.plan.context import Context
from inspector.transcript.model import BlockKind, ToolAction

_COMMIT = re.compile(r"\bgit (-\S+ \S+ )*commit\b")
_LONG_PAUSE_MINUTES = 30
_SHORTEST_TASK_CHARS = 30  # "yes, do that" goes on with the same task.


class Suggestion(NamedTuple):
    key: int  # split before this round
    reason: str


def suggest_splits(context: Context) -> list[Suggestion]:
    found = []
    for before, after in pairwise(each for each in context.items if each.key > 0):
        results = [block for block in before.blocks if block.kind is BlockKind.RESULT and not block.error]
        finished = not any(block.kind is BlockKind.CALL for block in before.blocks)
        prompts = [block for block in after.blocks[: after.lead] if block.kind is BlockKind.USER]
        minutes = (after.time - before.time) / 60 if before.time else 0
        reasons = {
            "a new task": finished and any(block.size >= _SHORTEST_TASK_CHARS for block in prompts),
            "after a commit": any(block.action is ToolAction.RUN and _COMMIT.search(block.target) for block in results),
            f"after a pause of {minutes:.0f} minutes": minutes >= _LONG_PAUSE_MINUTES,
        }
        if said := [reason for reason, holds in reasons.items() if holds]:
            found.append(Suggestion(after.key, ", ".join(said)))
    return found

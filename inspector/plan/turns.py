"""Finds where the last turns of a context begin, so that a plan can leave them word for word.

A *turn* is a prompt of the user's with the rounds (requests to the model) that answer it. A message that the user typed
while the model worked starts no turn. A *task* is a turn with the brief follow-ups, such as "yes, do that", after it.
"""

from inspector.plan.context import Context
from inspector.tokens.block_sizes import SizedItem
from inspector.transcript.model import BlockKind, is_round

_SHORTEST_TASK_CHARS = 30  # A shorter prompt goes on with the same task.


def last_turns(context: Context, count: int) -> list[int]:
    """Return the numbers of the rounds in the last `count` turns. With fewer turns, that is every live round."""
    starts = [position for position, item in enumerate(context.items) if _prompt_chars(item)]
    return _rounds_from(context, starts[-count] if count <= len(starts) else 0)


def current_task(context: Context) -> list[int]:
    """Return the numbers of the rounds from the last substantial prompt on, or of every live round if there is none."""
    starts = [position for position, item in enumerate(context.items) if starts_task(item)]
    return _rounds_from(context, starts[-1] if starts else 0)


def starts_task(item: SizedItem) -> bool:
    """Return whether a round answers a prompt that is more than a brief follow-up."""
    return _prompt_chars(item) >= _SHORTEST_TASK_CHARS


def _prompt_chars(item: SizedItem) -> int:
    # `lead` is the position at which the round's reply, or the summary itself, starts.
    prompts = [block for block in item.blocks[: item.lead] if block.kind in (BlockKind.USER, BlockKind.COMMAND)]
    return sum(len(block.target) for block in prompts if not block.is_mid_turn) if is_round(item.key) else 0


def _rounds_from(context: Context, position: int) -> list[int]:
    return [key for key in context.keys[position:] if is_round(key)]

"""The rules for marking rounds and blocks by hand: what can be chosen, and what a second choice takes back.

A *plan* says what the next context holds. A *key* is a round's number, a negative number for an earlier summary, or 0
for a prompt that is not answered yet. A *ref* names one block of a round, such as a message or a tool result.
"""

from collections.abc import Iterable

from inspector.errors import Refused
from inspector.plan import edits
from inspector.plan.context import Context
from inspector.plan.plan import Fate, Plan, Replacement
from inspector.plan.predict import block_at
from inspector.tokens.block_sizes import BlockSizes
from inspector.transcript.model import Block, BlockKind, is_pending

CLEARABLE = (BlockKind.RESULT, BlockKind.IMAGE)


def editable(keys: Iterable[int]) -> list[int]:
    """Return the keys in order, without that of the unanswered prompt. Raises `Refused` if none is left."""
    chosen = sorted(key for key in keys if not is_pending(key))
    if not chosen:
        raise Refused("A prompt that is not answered yet is always kept.")
    return chosen


def live_block(sizes: BlockSizes, key: int, ref: str) -> Block:
    """Return the block. Raises `Refused` unless the client would still send it."""
    item = sizes.by_key.get(key)
    if item is None or is_pending(key) or ref not in item.refs:
        raise Refused("Only the blocks of live rounds can be changed.")
    block, _ = block_at(item, ref)
    return block


def mark(plan: Plan, context: Context, keys: Iterable[int], fate: Fate) -> Plan:
    """Give these rounds a fate. Rounds of the history cannot be summarised, and pinned ones can only be kept."""
    chosen = editable(keys)
    if fate is Fate.SUMMARISE and not any(key in context.positions for key in chosen):
        edits.position_of(context, chosen[0])  # This raises, and names the live rounds.
    if fate is not Fate.KEEP and plan.pins.issuperset(chosen):
        raise Refused("That is pinned.", code="pinned")
    return edits.mark(plan, context, chosen, fate)


def pins(plan: Plan, context: Context, keys: Iterable[int]) -> Plan:
    """Pin these rounds or, if all are pinned already, unpin them."""
    chosen = editable(keys)
    if not plan.pins.issuperset(chosen):
        return edits.pin(plan, context, chosen)
    for key in chosen:
        plan = edits.unpin(plan, context, key)
    return plan


def results_of_rounds(plan: Plan, context: Context, keys: Iterable[int]) -> Plan:
    """Clear the tool results of these rounds, or leave them whole again."""
    chosen = set(editable(keys))
    clearings = [clearing for clearing in edits.clearings(context, lambda _: True) if clearing.key in chosen]
    return _toggled(plan, clearings, "tool result worth clearing")


def results_of_tool(plan: Plan, context: Context, block: Block) -> Plan:
    """Clear every result of the tool that this call or result belongs to, or leave them whole again."""
    if block.kind not in (BlockKind.CALL, BlockKind.RESULT):
        raise Refused("Move to a tool's call or result.")
    return _toggled(plan, edits.clearings(context, lambda result: result.tool == block.tool), "result worth clearing")


def images(plan: Plan, context: Context) -> Plan:
    """Clear all images, or leave them whole again."""
    return _toggled(plan, edits.image_clearings(context), "image")


def _toggled(plan: Plan, replacements: list[Replacement], what: str) -> Plan:
    if not replacements:
        raise Refused(f"There is no live {what} here.")
    return edits.toggle(plan, replacements)

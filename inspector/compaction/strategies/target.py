"""Makes the plan that gets a context under a target size and loses least.

It takes these steps, and stops as soon as the context fits:

1. Replace file reads that a later read or edit made obsolete.
2. Clear old results of bulky tools, the oldest first.
3. Summarise the oldest rounds (a round is one request to the model).
4. Clear other results too, if the latest rounds would otherwise be summarised.

A *replacement* is the part of a plan that clears one result, and its *ref* names that result.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from inspector.compaction.strategies.layers import is_bulky
from inspector.config import Config
from inspector.plan import edits
from inspector.plan.context import Context
from inspector.plan.plan import Fate, Plan, Replacement, ReplacementKind
from inspector.plan.predict import block_at, predict
from inspector.quantities import count_of, format_rounds
from inspector.transcript.model import BlockKind, ToolAction, is_round

_CLOSE_ENOUGH = 0.05  # of the current size, below the target
_SMALLEST_EXCERPT_TOKENS = 150
_NEVER_CLEARED = (ToolAction.TODO, ToolAction.ASK)
_STALE = "[Outdated: the file was changed or read again later.]"
_REPEATED = "[Unchanged: a later read of this file shows the same.]"


def to_target(context: Context, config: Config, target: int, base: Plan | None = None) -> Plan:
    """Return the plan, or the smallest one if the target is out of reach. What `base` does already is respected."""
    base = base or edits.keep_all(context)
    if predict(base, context).after <= target:
        return replace(base, reasons=(f"The context is already under {target:,} tokens.",))
    taken = {replacement.ref for replacement in base.replacements}

    def not_yet_taken(replacements: Sequence[Replacement]) -> list[Replacement]:
        fresh = [replacement for replacement in replacements if replacement.ref not in taken]
        taken.update(replacement.ref for replacement in fresh)
        return fresh

    obsolete = not_yet_taken(obsolete_results(context))
    old = obsolete + not_yet_taken(edits.clearings(context, is_bulky, config.microcompact.keep_recent))
    others = not_yet_taken(edits.clearings(context, lambda block: block.action not in _NEVER_CLEARED))
    live = [key for key in context.keys if key in base.fates]

    def summarising(items: int) -> Plan:
        return edits.mark(base, context, live[:items], Fate.SUMMARISE)

    def first_fit(clearable: list[Replacement]) -> int:
        """Return how many items must be summarised if all these results are cleared; one too many if none will do."""
        if _fits(edits.substitute(base, clearable), context, target):
            return 0
        steps = range(len(live) + 1)
        return bisect_left(
            steps, True, 1, key=lambda n: _fits(edits.substitute(summarising(n), clearable), context, target)
        )

    # The latest results are cleared only if their rounds would otherwise be summarised.
    recent = min(
        (context.positions[result.key] for result in others[-config.microcompact.keep_recent :]), default=len(live)
    )
    clearable, items = old, first_fit(old)
    if items > recent:
        clearable = old + others
        items = first_fit(clearable)
    if items > len(live):
        return replace(summarising(len(live)), reasons=("Summarised everything.",))
    plan = summarising(items)
    plan = _least_clearing(
        plan, [result for result in clearable if plan.fates.get(result.key) is Fate.KEEP], context, target
    )
    return replace(plan, reasons=_reasons(plan, obsolete))


def obsolete_results(context: Context) -> list[Replacement]:
    """Return replacements for the reads of files that a later read shows again, or that a later edit changed."""
    found = []
    later_read: dict[str, int] = {}
    later_change: set[str] = set()
    for key, ref, block, tokens in reversed(list(context.blocks())):
        if block.kind is not BlockKind.RESULT or block.error:
            continue
        if block.action in (ToolAction.EDIT, ToolAction.WRITE):
            later_change.update((block.target, *block.more_targets))
        elif block.action is ToolAction.READ and edits.worth_clearing(block, tokens):
            # A much shorter later read is the client's own "unchanged" stub, which points back here.
            superseded = later_read.get(block.target, 0) * 2 >= block.size > 0
            if block.target in later_change or superseded:
                same = block.target not in later_change and later_read[block.target] == block.size
                found.append(Replacement(key, ref, ReplacementKind.STUBBED, _REPEATED if same else _STALE))
            elif not block.partial:
                later_read[block.target] = block.size
    return found[::-1]


def _fits(plan: Plan, context: Context, target: int) -> bool:
    return predict(plan, context).after <= target


def _least_clearing(plan: Plan, clearable: Sequence[Replacement], context: Context, target: int) -> Plan:
    """Return the plan with as few of the replacements as it takes to fit."""

    def just_enough(choices: Sequence[Replacement]) -> Plan:
        steps = range(len(choices) + 1)
        needed = bisect_left(steps, True, key=lambda n: _fits(edits.substitute(plan, choices[:n]), context, target))
        return _spare_the_last(edits.substitute(plan, choices[:needed]), choices[:needed], context, target)

    best = just_enough(clearable)
    if target - predict(best, context).after <= _CLOSE_ENOUGH * context.tokens:
        return best

    # An early edit costs all the thinking after it. Start as late as still reaches the target.
    def starting(at: int) -> list[Replacement]:
        return [result for result in clearable if context.positions[result.key] >= at]

    steps = range(len(context.items) + 1)
    too_late = bisect_left(steps, True, key=lambda at: not _fits(edits.substitute(plan, starting(at)), context, target))
    return just_enough(starting(max(too_late - 1, 0)))


def _spare_the_last(plan: Plan, chosen: Sequence[Replacement], context: Context, target: int) -> Plan:
    """Let the last chosen result keep as much of its two ends as there is room for."""
    room = target - predict(plan, context).after
    if not chosen or room < max(_SMALLEST_EXCERPT_TOKENS, _CLOSE_ENOUGH * context.tokens / 5):
        return plan
    block, tokens = block_at(context.sized(chosen[-1].key), chosen[-1].ref)
    shortened = chosen[-1]._replace(how=ReplacementKind.SHORTENED, tokens=min(room, tokens - _SMALLEST_EXCERPT_TOKENS))
    return plan if block.images or shortened.tokens <= 0 else edits.substitute(plan, [shortened])


def _reasons(plan: Plan, obsolete: Sequence[Replacement]) -> tuple[str, ...]:
    stubbed = len({stub.ref for stub in obsolete} & {replacement.ref for replacement in plan.applied})
    cleared, rounds = len(plan.applied) - stubbed, format_rounds(filter(is_round, plan.summarised))
    reasons = []
    if stubbed:
        reasons.append(f"Cleared {count_of(stubbed, 'file read')} that a later read or edit made obsolete.")
    if cleared:
        reasons.append(f"Cleared {count_of(cleared, 'more result' if stubbed else 'result')}, oldest first.")
    if rounds:
        reasons.append(f"Summarised rounds {rounds}, since clearing results was not enough.")
    return tuple(reasons)

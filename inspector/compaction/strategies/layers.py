"""The strategies that copy Claude Code's three layers of compaction. Each returns a plan for the next context.

*Microcompact* clears old tool results. *Session memory* keeps a short tail, and lets notes stand in for the rest. The
*full* summary replaces everything. An *item* of the context is a round (one request to the model) or a summary.
"""

from dataclasses import replace

from inspector.config import Config
from inspector.plan import edits
from inspector.plan.context import Context
from inspector.plan.plan import Fate, Plan
from inspector.quantities import count_of
from inspector.transcript.model import Block, BlockKind, ToolAction, is_round, is_summary

NOTES_STAND_IN = "notes stand in for the rest."
_BULKY = {ToolAction.READ, ToolAction.RUN, ToolAction.SEARCH, ToolAction.FETCH, ToolAction.EDIT, ToolAction.WRITE}


def is_bulky(result: Block) -> bool:
    """Return whether a result is of a kind that the client clears, because the tool can simply be run again."""
    return result.action in _BULKY


def because(plan: Plan, *reasons: str) -> Plan:
    """Return the plan with these sentences ahead of its reasons, which the user is shown."""
    return replace(plan, reasons=(*reasons, *plan.reasons))


def summarise_first(context: Context, items: int) -> Plan:
    """Return the plan that summarises this many items at the start, and keeps the rest."""
    return edits.mark(edits.keep_all(context), context, context.keys[:items], Fate.SUMMARISE)


def microcompact(context: Context, config: Config) -> Plan:
    """Clear the results of bulky tools, except for the latest few."""
    recent = config.microcompact.keep_recent
    cleared = edits.clearings(context, is_bulky, recent)
    plan = edits.substitute(edits.keep_all(context), cleared)
    return because(plan, f"Cleared {count_of(len(cleared), 'bulky result')} older than the latest {recent}.")


def session_memory(context: Context, config: Config) -> Plan:
    """Keep all that the notes do not cover, and more if the tail would be too short. Summarise the rest."""
    limits, items = config.session_memory, context.items
    covered = context.notes_cover
    start = len(items) if covered is None else sum(key <= covered for key in context.keys)
    tokens = texts = 0  # of the tail, which grows backwards from the last item
    for at in range(len(items) - 1, -1, -1):
        enough = tokens >= limits.min_tokens and texts >= limits.min_text_messages
        if at < start and (enough or is_summary(items[at].key) or tokens + items[at].tokens > limits.max_tokens):
            break
        start, tokens = min(start, at), tokens + items[at].tokens
        texts += len({block.kind for block in items[at].blocks} & {BlockKind.USER, BlockKind.TEXT})
    if not any(is_round(key) for key in context.keys[:start]):
        return because(edits.keep_all(context), "The tail that must be kept is the whole conversation.")
    tail = f"{count_of(len(items) - start, 'round')} (~{tokens:,} tokens, {count_of(texts, 'message')} with text)"
    rest = NOTES_STAND_IN if context.notes else "the session has no notes, so the rest is summarised."
    return because(replace(summarise_first(context, start), notes=context.notes), f"Kept a tail of {tail}; {rest}")


def full(context: Context, config: Config) -> Plan:
    """Summarise the whole conversation."""
    return because(summarise_first(context, len(context.items)), "Summarised the whole conversation.")

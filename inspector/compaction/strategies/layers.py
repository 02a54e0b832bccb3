"""Claude Code's layers: microcompact, session memory and the full summary."""

from dataclasses import replace

from inspector.config import Config
from inspector.plan import edits
from inspector.plan.context import Context
from inspector.plan.plan import Fate, Plan
from inspector.text import count_of
from inspector.transcript.model import Block, BlockKind, ToolAction

NOTES_STAND_IN = "notes stand in for the rest."
_BULKY = {ToolAction.READ, ToolAction.RUN, ToolAction.SEARCH, ToolAction.FETCH, ToolAction.EDIT, ToolAction.WRITE}


def is_bulky(result: Block) -> bool:
    return result.action in _BULKY


def cache_is_cold(context: Context, config: Config, now: float) -> bool:
    """After a long pause the prefix is written to the cache again anyway, so editing it costs nothing."""
    last = max((each.time for each in context.items[-3:]), default=0)
    return last > 0 and now - last > config.microcompact.cache_minutes * 60


def because(plan: Plan, *reasons: str) -> Plan:
    return replace(plan, reasons=(*reasons, *plan.reasons))


def summarise_first(context: Context, items: int) -> Plan:
    return edits.mark(edits.keep_all(context), context, context.keys[:items], Fate.SUMMARISE)


def microcompact(context: Context, config: Config) -> Plan:
    recent = config.microcompact.keep_recent
    cleared = edits.clearings(context, is_bulky, recent)
    plan = edits.substitute(edits.keep_all(context), cleared)
    return because(plan, f"Cleared {count_of(len(cleared), 'bulky result')} older than the latest {recent}.")


def session_memory(context: Context, config: Config) -> Plan:
    limits, items = config.session_memory, context.items
    covered = context.notes_cover
    start = len(items) if covered is None else sum(key <= covered for key in context.keys)
    tokens = texts = 0
    for at in range(len(items) - 1, -1, -1):
        enough = tokens >= limits.min_tokens and texts >= limits.min_text_messages
        if at < start and (enough or items[at].key < 0 or tokens + items[at].tokens > limits.max_tokens):
            break
        start, tokens = min(start, at), tokens + items[at].tokens
        texts += len({block.kind for block in items[at].blocks} & {BlockKind.USER, BlockKind.TEXT})
    if not any(key > 0 for key in context.keys[:start]):
        return because(edits.keep_all(context), "The tail that must be kept is the whole conversation.")
    tail = f"{count_of(len(items) - start, 'round')} (~{tokens:,} tokens, {count_of(texts, 'message')} with text)"
    rest = NOTES_STAND_IN if context.notes else "the session has no notes, so the rest is summarised."
    return because(replace(summarise_first(context, start), notes=context.notes), f"Kept a tail of {tail}; {rest}")


def full(context: Context, config: Config) -> Plan:
    return because(summarise_first(context, len(context.items)), "Summarised the whole conversation.")

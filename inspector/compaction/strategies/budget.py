"""The strategies that work to a budget, in the style of OpenClaw. Each returns a plan for the next context.

The *budget* is what the window leaves for the conversation. The three *tiers* are ever harder ways to meet it: `micro`
drops the oldest rounds, `smart` summarises most of them, and `aggressive` keeps fewer still. A *preset* is a named
target size. An *item* of the context is a round (one request to the model) or an earlier summary.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from inspector.compaction.strategies.layers import because, full, summarise_first
from inspector.config import Config
from inspector.plan import edits
from inspector.plan.context import Context
from inspector.plan.plan import Fate, Plan
from inspector.plan.predict import predict
from inspector.quantities import count_of
from inspector.transcript.model import is_round

_NOTE_TOKENS = 30  # A drop may need a note before the first reply.


def conversation_budget(context: Context, config: Config) -> int:
    """Return the window in tokens, less the system prompt, the tools and a share for the reply."""
    return max(round(context.limits.window * (1 - config.budget.reply_share)) - context.overhead, 0)


def excess(context: Context, config: Config) -> float:
    """Return how far the conversation is over its budget, as a share of its size."""
    conversation = max(context.tokens - context.overhead, 1)
    return (conversation - conversation_budget(context, config)) / conversation


def micro(context: Context, config: Config) -> Plan:
    """Drop the oldest rounds until the conversation fits its budget."""
    if excess(context, config) <= 0:
        return _within_budget(context, config)
    return _drop_oldest(context, context.overhead + conversation_budget(context, config))


def smart(context: Context, config: Config) -> Plan:
    """Summarise all but the latest messages."""
    return _summarise_all_but(context, config.budget.smart_keep)


def aggressive(context: Context, config: Config) -> Plan:
    """Summarise all but a few of the latest messages, and store memories from what is summarised."""
    plan = _summarise_all_but(context, config.budget.aggressive_keep)
    return replace(plan, extract_memories=bool(plan.summarised))


def tiered(context: Context, config: Config) -> Plan:
    """Use the tier that suits how far the conversation is over its budget."""
    over = excess(context, config)
    if over <= 0:
        return _within_budget(context, config)
    tier = tier_for(over, config)
    return because(tier(context, config), f"Over the budget by {over:.1%}: the {tier.__name__} tier.")


def tier_for(over: float, config: Config) -> Callable[[Context, Config], Plan]:
    """Return the strategy for a conversation that is over its budget by that share."""
    if over < config.budget.smart_from:
        return micro
    return smart if over < config.budget.aggressive_from else aggressive


def progressive(context: Context, config: Config) -> Plan:
    """Use the gentlest step that meets the preset's target."""
    target = round(context.limits.window * config.preset.target)
    aim = f"the {config.budget.preset} preset's target of {target:,}"
    if context.tokens <= target:
        return because(edits.keep_all(context), f"The context is already under {aim}.")
    for plan in _steps(context, config, target):
        if predict(plan, context).after <= target:
            return because(plan, f"The gentlest step that meets {aim}.")
    return because(full(context, config), f"No gentler step meets {aim}.")


def _steps(context: Context, config: Config, target: int) -> Iterator[Plan]:
    """Yield the plans that `progressive` tries, the gentlest first."""
    if context.tokens - target < config.budget.smart_from * (context.tokens - context.overhead):
        yield _drop_oldest(context, target)
    yield _summarise_all_but(context, config.preset.keep_recent)
    yield aggressive(context, config)


def _within_budget(context: Context, config: Config) -> Plan:
    budget = conversation_budget(context, config)
    return because(edits.keep_all(context), f"The conversation is within its budget of {budget:,} tokens.")


def _drop_oldest(context: Context, limit: int) -> Plan:
    """Drop as few of the oldest items as it takes to fit in `limit` tokens. The last one always stays."""
    size, start = context.overhead + context.pending + _NOTE_TOKENS, len(context.items)
    for item in reversed(context.items[1:]):
        size += item.tokens - item.thinking  # A drop voids the thinking after it.
        if size > limit and start < len(context.items):
            break
        start -= 1
    start = min(start, len(context.items) - 1)
    plan = edits.mark(edits.keep_all(context), context, context.keys[:start], Fate.DROP)
    rounds = sum(is_round(key) for key in context.keys[:start])
    summary = " and the earlier summary" if rounds < start else ""
    return because(plan, f"Dropped the oldest {count_of(rounds, 'round')}{summary} to fit in {limit:,} tokens.")


def _summarise_all_but(context: Context, messages: int) -> Plan:
    start, kept = len(context.items), int(context.pending > 0)
    while start and kept < messages:
        start -= 1
        kept += context.items[start].messages
    if not any(is_round(key) for key in context.keys[:start]):
        return because(edits.keep_all(context), f"No round is older than the latest {messages} messages.")
    return because(summarise_first(context, start), f"Summarised all but the latest {messages} messages.")

"""The compaction policies that a session can be replayed under.

A policy decides *when* to compact: it is a function that the simulated client calls before each request. *What* is
removed is up to a strategy, which policies look up by name in the registry that real compactions use too.

The client has *thresholds* below the model's window: at `auto_compact` it compacts by itself, and from `blocking` on it
sends nothing. To *microcompact* is to clear only the text of old tool results.
"""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import NamedTuple

from inspector.compaction.strategies import STRATEGIES, layers
from inspector.config import Config, Presets
from inspector.errors import BadInput
from inspector.plan.context import Context
from inspector.plan.plan import Plan
from inspector.plan.predict import predict
from inspector.simulation.client import Client
from inspector.simulation.growth import Growth
from inspector.simulation.knobs import Knobs
from inspector.simulation.run import EventKind, Run

# The policies that are compared when the user names none.
USUAL_POLICIES = ("none", "claude-code", "layered", "microcompact", "tiered", "progressive")

# Compacts once and returns whether that worked. The second argument says whether the user asked for it by hand.
_Compact = Callable[[Client, bool], bool]


class _Policy(NamedTuple):
    before_request: Callable[[Client], None]
    about: str
    preset: str = ""  # Replaces the configured budget preset.


def policies() -> dict[str, str]:
    """Return the name and description of every policy, with one for each strategy that is registered by now."""
    return {name: policy.about for name, policy in _all_policies().items()}


def simulate(growth: Growth, policy: str, config: Config, knobs: Knobs | None = None) -> Run:
    """Replay a session's growth under the named policy and return the outcome. Raise `BadInput` for an unknown name."""
    known = _all_policies()
    if policy not in known:
        raise BadInput(f"unknown policy {policy}; the policies are {', '.join(known)}")
    chosen = known[policy]
    knobs = knobs or Knobs()
    if chosen.preset:
        config = replace(config, budget=replace(config.budget, preset=chosen.preset))
    limits = knobs.limits(growth, config, as_the_client=policy == "claude-code")
    return Client(growth, limits, config, knobs).run(policy, chosen.before_request)


def _all_policies() -> dict[str, _Policy]:
    known = {
        "none": _Policy(_never_compact, "Never compacts"),
        "claude-code": _Policy(
            _claude_code, "Today's client: one summary at the auto-compact line, keeping the last round"
        ),
        "layered": _Policy(_layered, "Microcompact, then session notes, then a summary; files are put back"),
        "microcompact": _Policy(Client.microcompact, "Only clears old tool results, after a pause or under pressure"),
        "tiered": _Policy(_tiered, "Drops or summarises by how far the budget is exceeded"),
        "progressive": _Policy(_progressive, "The gentlest step that meets the configured preset's target"),
    }
    for preset in fields(Presets):
        about = f"Progressive, with the {preset.name} preset"
        known[f"progressive-{preset.name}"] = _Policy(_progressive, about, preset.name)
    known["session-memory"] = _Policy(_notes_only, "Notes stand in for all but a short tail, at the auto-compact line")
    for name, strategy in STRATEGIES.items():
        if name not in known:
            about = f"{strategy.about.rstrip('.')}, at the auto-compact line"
            known[name] = _Policy(partial(_strategy_at_auto_compact, name), about)
    return known


def _never_compact(client: Client) -> None:
    """Let the context grow."""


def _claude_code(client: Client) -> None:
    if client.limits.auto_compact_enabled:
        _compact_at_thresholds(client, _summarise_all_but_last_round)
    _compact_if_refused(client, _summarise_all_but_last_round)


def _layered(client: Client) -> None:
    client.microcompact()
    _compact_at_thresholds(client, _use_notes_or_summarise)
    _compact_if_refused(client, _use_notes_or_summarise)


def _tiered(client: Client) -> None:
    window = client.limits.window
    over_budget = client.conversation.tokens > window * (1 - client.config.budget.reply_share)
    if over_budget and not client.drop_oldest(STRATEGIES["tiered"].plan, window):
        _apply_strategy(client, "tiered")


def _progressive(client: Client) -> None:
    if client.conversation.tokens >= client.limits.window * client.config.preset.trigger:
        _apply_strategy(client, "progressive")


def _notes_only(client: Client) -> None:
    """Unlike the summaries of other strategies, notes cost no request, so this one needs a policy of its own."""
    if client.counted_tokens >= client.limits.thresholds.auto_compact:
        _use_notes(client, client.conversation.context())


def _strategy_at_auto_compact(strategy: str, client: Client) -> None:
    if client.counted_tokens >= client.limits.thresholds.auto_compact:
        _apply_strategy(client, strategy)


def _compact_at_thresholds(client: Client, compact: _Compact) -> None:
    """Compact automatically at the auto-compact threshold; failing that, the user does it at the blocking one."""
    thresholds = client.limits.thresholds
    if client.counted_tokens >= thresholds.auto_compact and not client.breaker_open and compact(client, False):
        return
    if client.counted_tokens >= thresholds.blocking:
        text = f"At {client.counted_tokens:,} the client sends nothing until the user compacts by hand."
        client.record(EventKind.BLOCKED, text)
        compact(client, True)


def _compact_if_refused(client: Client, compact: _Compact) -> None:
    """Compact if the API would refuse the next request as too long, and drop whole rounds if that is not enough."""
    conversation = client.conversation
    if conversation.tokens > client.api_window:
        client.record(EventKind.REFUSED, f"Prompt is too long: {conversation.tokens:,} > {client.api_window:,}.")
        compact(client, False)
        if conversation.tokens > client.api_window:
            client.drop_oldest(STRATEGIES["micro"].plan, client.api_window)


def _summarise_all_but_last_round(client: Client, by_hand: bool) -> bool:
    context = client.conversation.context()
    plan = layers.summarise_first(context, len(context.items) - 1)
    plan = layers.because(plan, "Summarised all but the last round.")
    # A last round that is over the line on its own cannot be kept.
    if not plan.summarised or predict(plan, context).after >= client.limits.thresholds.auto_compact:
        plan = _plan(client, "full", context)
    if not client.summarise(plan, context, by_hand):
        return False
    client.restore_files(content=False)
    return True


def _use_notes_or_summarise(client: Client, by_hand: bool) -> bool:
    context = client.conversation.context()
    hook_tokens = client.knobs.hook_tokens
    if hook_tokens:
        client.record(EventKind.HOOK, "PreCompact ran.")
    used_notes = _may_use_notes(client.knobs) and _use_notes(client, context)
    if not used_notes and not client.summarise(_plan(client, "full", context), context, by_hand):
        return False
    client.restore_files(content=True)
    if hook_tokens:
        client.conversation.insert(hook_tokens)
        client.record(EventKind.HOOK, f"SessionStart added {hook_tokens:,} tokens.")
        client.record(EventKind.HOOK, "PostCompact ran.")
    return True


def _may_use_notes(knobs: Knobs) -> bool:
    if knobs.notes is not None:
        return knobs.notes
    # Notes need no request, so they would hide the failures that the user asked to see.
    return not knobs.failures


def _use_notes(client: Client, context: Context) -> bool:
    """Let the notes that the client keeps stand in for a summary, if that makes enough room. Return whether it did."""
    plan = _plan(client, "session-memory", context)
    if not plan.summarised or predict(plan, context).after >= min(client.limits.ceiling, client.api_window):
        return False
    client.apply(EventKind.SESSION_MEMORY, plan, context)
    return True


def _apply_strategy(client: Client, strategy: str) -> None:
    context = client.conversation.context()
    plan = _plan(client, strategy, context)
    if plan.summarised:
        client.summarise(plan, context)
    elif len(plan.kept) < len(context.items):
        client.apply(EventKind.DROP, plan, context)
    elif plan.applied:  # It keeps every round, but clears or shortens blocks.
        client.apply(EventKind.WARM_MICROCOMPACT, plan, context)


def _plan(client: Client, strategy: str, context: Context) -> Plan:
    return STRATEGIES[strategy].plan(context, client.config)

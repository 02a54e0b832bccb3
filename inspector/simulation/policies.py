"""Policies: when to take which measure. What a measure removes is up to the strategies that `compact` uses."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import NamedTuple

from inspector.compaction.strategies import budget, layers
from inspector.config import Config, Presets
from inspector.errors import BadInput
from inspector.plan.context import Context
from inspector.plan.plan import Plan
from inspector.plan.predict import predict
from inspector.simulation.client import Client
from inspector.simulation.growth import Growth
from inspector.simulation.knobs import Knobs
from inspector.simulation.run import EventKind, Run


def _none(client: Client) -> None:
    """The context only grows."""


def _claude_code(client: Client) -> None:
    def compact(by_hand: bool = False) -> bool:
        context = client.conversation.context()
        plan = layers.because(
            layers.summarise_first(context, len(context.items) - 1), "Summarised all but the last round."
        )
        # A last round that is over the line on its own cannot be kept.
        if not plan.summarised or predict(plan, context).after >= client.limits.thresholds.auto_compact:
            plan = layers.full(context, client.config)
        done = client.summarise(plan, context, by_hand)
        if done:
            client.restore_files(content=False)
        return done

    if client.limits.auto_compact_enabled:
        _at_the_thresholds(client, compact)
    _if_refused(client, compact)


def _layered(client: Client) -> None:
    def compact(by_hand: bool = False) -> bool:
        context, hook_tokens = client.conversation.context(), client.knobs.hook_tokens
        if hook_tokens:
            client.tell(EventKind.HOOK, "PreCompact ran.")
        if not (_use_notes(client, context) or client.summarise(layers.full(context, client.config), context, by_hand)):
            return False
        client.restore_files(content=True)
        if hook_tokens:
            client.conversation.insert(hook_tokens)
            client.tell(EventKind.HOOK, f"SessionStart added {hook_tokens:,} tokens.")
            client.tell(EventKind.HOOK, "PostCompact ran.")
        return True

    client.microcompact()
    _at_the_thresholds(client, compact)
    _if_refused(client, compact)


def _use_notes(client: Client, context: Context) -> bool:
    # Notes need no request, so they would hide the failures that the user asked to see.
    if client.knobs.notes is False or (client.knobs.notes is None and client.knobs.failures):
        return False
    plan = layers.session_memory(context, client.config)
    if not plan.summarised or predict(plan, context).after >= min(client.limits.ceiling, client.api_window):
        return False
    client.apply(EventKind.SESSION_MEMORY, plan, context)
    return True


def _at_the_thresholds(client: Client, compact: Callable[[bool], bool]) -> None:
    lines = client.limits.thresholds
    if client.believed >= lines.auto_compact and not client.breaker_open and compact(False):
        return
    if client.believed >= lines.blocking:
        client.tell(
            EventKind.BLOCKED, f"At {client.believed:,} the client sends nothing until the user compacts by hand."
        )
        compact(True)


def _if_refused(client: Client, compact: Callable[[bool], bool]) -> None:
    """Reactive compaction: a summary if one can be had, and whole rounds are shed if that is not enough."""
    conversation = client.conversation
    if conversation.tokens > client.api_window:
        client.tell(EventKind.REFUSED, f"Prompt is too long: {conversation.tokens:,} > {client.api_window:,}.")
        compact(False)
        if conversation.tokens > client.api_window:
            client.drop_oldest(budget.micro, client.api_window)


def _tiered(client: Client) -> None:
    window = client.limits.window
    over = client.conversation.tokens > window * (1 - client.config.budget.reply_share)
    if over and not client.drop_oldest(budget.tiered, window):
        _follow(client, budget.tiered)


def _progressive(client: Client) -> None:
    if client.conversation.tokens >= client.limits.window * client.config.preset.trigger:
        _follow(client, budget.progressive)


def _follow(client: Client, strategy: Callable[[Context, Config], Plan]) -> None:
    context = client.conversation.context()
    plan = strategy(context, client.config)
    if plan.summarised:
        client.summarise(plan, context)
    elif len(plan.kept) < len(context.items):
        client.apply(EventKind.DROP, plan, context)


class _Policy(NamedTuple):
    before_a_request: Callable[[Client], None]
    about: str
    preset: str = ""


_POLICIES = {
    "none": _Policy(_none, "Never compacts"),
    "claude-code": _Policy(
        _claude_code, "Today's client: one summary at the auto-compact line, keeping the last round"
    ),
    "layered": _Policy(_layered, "Microcompact, then session notes, then a summary; files are put back"),
    "microcompact": _Policy(Client.microcompact, "Only clears old tool results, after a pause or under pressure"),
    "tiered": _Policy(_tiered, "Drops or summarises by how far the budget is exceeded"),
    "progressive": _Policy(_progressive, "The gentlest step that meets the configured preset's target"),
    **{
        f"progressive-{each.name}": _Policy(_progressive, f"Progressive, with the {each.name} preset", each.name)
        for each in fields(Presets)
    },
}
POLICIES = {name: policy.about for name, policy in _POLICIES.items()}


def simulate(growth: Growth, policy: str, config: Config, knobs: Knobs | None = None) -> Run:
    if policy not in _POLICIES:
        raise BadInput(f"unknown policy {policy}; the policies are {', '.join(POLICIES)}")
    chosen, knobs = _POLICIES[policy], knobs or Knobs()
    if chosen.preset:
        config = replace(config, budget=replace(config.budget, preset=chosen.preset))
    limits = knobs.limits(growth, config, as_the_client=policy == "claude-code")
    return Client(growth, limits, config, knobs).run(policy, chosen.before_a_request)

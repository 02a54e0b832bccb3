"""The demos of strategies that keep the context within a token budget, and of the memories that one of them stores.

Each function returns the *beats* of one demo: a caption, the round (API request) at which the player shows it, and what
to draw beside it. The *tiers* are three strategies, from gentle to harsh: micro, smart and aggressive. A *memory* is a
lasting fact that is stored outside the transcript, and put back into a later context.
"""

from dataclasses import replace

from inspector.analysis.memories import remember
from inspector.compaction.memories import with_memories
from inspector.compaction.strategies import budget
from inspector.compaction.workspace import Workspace
from inspector.demo.scene import Beat
from inspector.demo.stage import Stage, isolated, plan_maker
from inspector.demo.tables import outcome_table, table
from inspector.memory.model import Memory, MemoryType
from inspector.plan.plan import Plan
from inspector.plan.predict import predict
from inspector.quantities import abbreviate, count_of
from inspector.simulation import EventKind
from inspector.text import one_line

_WINDOWS = (200_000, 150_000, 100_000)  # The sample needs a different tier in each.
_MEMORY_CHARS = 78  # Two lines beside the caption, in 80 columns.
_PROMPTS_TRIED = 4  # The memory demo compacts at whichever of the last few prompts recalls the most memories.


def tiers(stage: Stage) -> list[Beat]:
    """Compare progressive compaction, which starts early, with the tiers, which start once the budget is exceeded."""
    config = stage.config
    tiered = stage.simulate("tiered")
    eager = stage.simulate("progressive-aggressive")
    usual = stage.simulate("progressive-default")
    first_drop = tiered.of_kind(EventKind.DROP)[0]
    first_eager = eager.of_kind(EventKind.SUMMARY, EventKind.DROP)[0]
    workspace = stage.played_to(first_drop.round)
    allowed = budget.conversation_budget(workspace.context, config) + workspace.context.overhead  # as the bars count
    presets = [(name, f"{preset.trigger:.0%}", f"{preset.target:.0%}") for name, preset in vars(config.presets).items()]
    tier_by_window = [_tier_row(workspace, window) for window in _WINDOWS]
    return [
        Beat(
            first_eager.round + 1,
            f"Progressive starts early, here at {config.presets.aggressive.trigger:.0%} of the window. "
            f"The curve falls to ~{abbreviate(eager.curve[first_eager.round + 1])}.",
            first_eager.kind,
            runs=(eager,),
            lines=table([("preset", "trigger", "target"), *presets]),
        ),
        Beat(
            first_drop.round,
            f"The next request, {abbreviate(workspace.status.tokens)}, is over the {abbreviate(allowed)} budget. "
            "The micro tier drops the oldest rounds.",
            first_drop.kind,
            plan=plan_maker(budget.tiered),
        ),
        Beat(
            first_drop.round,
            "The further over, the harsher the tier. Smart and aggressive summarise.",
            "tiers",
            lines=table([("window", "over by", "tier", "~after"), *tier_by_window]),
        ),
        Beat(
            stage.last_round,
            f"Micro stays at the brim. It ran {count_of(len(tiered.compactions), 'time')}, "
            "and lost the cache each time.",
            "comparison",
            runs=(tiered, usual, eager),
            lines=outcome_table([tiered, usual, eager]),
        ),
    ]


def _tier_row(workspace: Workspace, window: int) -> tuple[object, ...]:
    context = replace(workspace.context, limits=workspace.context.limits._replace(window=window))
    plan = budget.tiered(context, workspace.config)
    over = budget.excess(context, workspace.config)
    tier = budget.tier_for(over, workspace.config).__name__
    return abbreviate(window), f"{over:.0%}", tier, predict(plan, context).after


def memory(stage: Stage) -> list[Beat]:
    """Follow one thing that the user said: it is stored when its round is summarised, and then recalled."""
    prompted_rounds = [round_.number for round_ in stage.workspace.session.rounds if round_.prompt]
    now = max(prompted_rounds[-_PROMPTS_TRIED:], key=lambda number: len(_recalled_memories(stage.played_to(number))))
    workspace = stage.played_to(now)
    stored = _store_memories(workspace)
    recalled = _recalled_memories(workspace)
    plan = _plan_with_memories(workspace)
    message_tokens = workspace.context.estimator.text(_inserted_text(plan))
    preferences = [candidate for candidate in recalled if candidate.type is MemoryType.PREFERENCE]
    example = min(preferences or recalled, key=lambda candidate: candidate.round or 0)
    stated_in = example.round or 1
    return [
        Beat(
            stated_in,
            f"In round {stated_in}, the user states a {example.type}. It lives only in the context.",
            "said",
            lines=_memory_lines([example]),
        ),
        Beat(
            now,
            f"Before {count_of(len(plan.summarised), 'round')} are summarised, {len(stored)} memories are stored.",
            EventKind.MEMORIES,
            plan=plan_maker(budget.aggressive),
            lines=_memory_lines(stored),
        ),
        Beat(
            now,
            f"{len(recalled)} of them bear on the latest work. They return, in ~{message_tokens} tokens.",
            "recalled",
            plan=_plan_with_memories,
            lines=_memory_lines(recalled),
        ),
    ]


def _store_memories(workspace: Workspace) -> list[Memory]:
    """Store and return the memories of the rounds that the aggressive tier summarises. Pass an isolated workspace."""
    session = workspace.session
    plan = budget.aggressive(workspace.context, workspace.config)
    return remember(session, workspace.config, plan.redactions, map(session.item, plan.summarised))


def _plan_with_memories(workspace: Workspace) -> Plan:
    """Return the aggressive tier's plan, with the memories put back that bear on the latest messages."""
    with isolated(workspace) as sample:
        _store_memories(sample)
        return with_memories(sample, budget.aggressive(sample.context, sample.config))


def _recalled_memories(workspace: Workspace) -> list[Memory]:
    with isolated(workspace) as sample:
        message = _inserted_text(_plan_with_memories(sample))
        return [stored for stored in _store_memories(sample) if stored.content in message]


def _inserted_text(plan: Plan) -> str:
    return "\n".join(insert.text for insert in plan.inserts)


def _memory_lines(memories: list[Memory]) -> tuple[str, ...]:
    return tuple(one_line(f"{item.type}: {item.content}", _MEMORY_CHARS) for item in memories)

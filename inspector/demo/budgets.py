"""Scenes on the budget, its tiers and memories."""

from dataclasses import replace

from inspector.compaction.extras import with_memories
from inspector.compaction.strategies import budget
from inspector.compaction.workspace import Workspace
from inspector.demo.scene import Beat, Stage, apart, outcomes, planner, table
from inspector.memory.extract import extract
from inspector.memory.model import Memory, MemoryType
from inspector.memory.store import MemoryStore
from inspector.plan.plan import Plan
from inspector.plan.predict import predict
from inspector.simulation import EventKind
from inspector.text import abbreviate, count_of, one_line

_WINDOWS = (200_000, 150_000, 100_000)
_MEMORY_WIDTH = 140
_PROMPTS_TRIED = 4  # for the one that calls most memories back


def _tier_row(workspace: Workspace, window: int) -> tuple[object, ...]:
    context = replace(workspace.context, limits=workspace.context.limits._replace(window=window))
    plan = budget.tiered(context, workspace.config)
    tier = "aggressive" if plan.extract_memories else "smart" if plan.summarised else "micro"
    return abbreviate(window), f"{budget.excess(context, workspace.config):.0%}", tier, predict(plan, context).after


def tiers(stage: Stage) -> list[Beat]:
    tiered, eager, usual = map(stage.run, ("tiered", "progressive-aggressive", "progressive-default"))
    drop, early = tiered.of_kind(EventKind.DROP)[0], eager.of_kind(EventKind.SUMMARY, EventKind.DROP)[0]
    workspace, presets = stage.at(drop.round), stage.config.presets
    allowed = budget.conversation_budget(workspace.context, stage.config)
    by_window = table([("window", "over by", "tier", "~after"), *(_tier_row(workspace, each) for each in _WINDOWS)])
    shares = ((name, f"{each.trigger:.0%}", f"{each.target:.0%}") for name, each in vars(presets).items())
    captions = (
        f"Progressive compaction starts at a preset's trigger, {presets.aggressive.trigger:.0%} of the window here, "
        "and takes the gentlest step that reaches its target.",
        f"Tiers start from a budget: the window, less tools and {stage.config.budget.reply_share:.0%} for the reply, "
        f"leaves {abbreviate(allowed)}. Just over it, micro drops the oldest rounds.",
        "The further over, the harsher the tier: smart summarises all but the latest messages; "
        "aggressive keeps fewer still, and extracts memories.",
        f"Micro stays at the brim, so it ran {count_of(len(tiered.compactions), 'time')}, "
        f"and each drop cost the cache: "
        f"~{abbreviate(tiered.rewritten_tokens)} tokens written again, against ~{abbreviate(usual.rewritten_tokens)}.",
    )
    everything = (tiered, usual, eager)
    return [
        Beat(
            early.round + 1, captions[0], early.kind, (eager,), lines=table([("preset", "trigger", "target"), *shares])
        ),
        Beat(drop.round, captions[1], drop.kind, (eager,), planner(budget.tiered)),
        Beat(drop.round, captions[2], "tiers", (eager,), lines=by_window),
        Beat(stage.rounds, captions[3], "comparison", everything, lines=outcomes(everything)),
    ]


def _stored(workspace: Workspace) -> list[Memory]:
    """What the aggressive tier stores of the rounds that it summarises."""
    session, plan = workspace.session, budget.aggressive(workspace.context, workspace.config)
    return MemoryStore(workspace.config).remember(extract(session, plan.redactions, map(session.item, plan.summarised)))


def _restoring(workspace: Workspace) -> Plan:
    with apart(workspace) as own:
        _stored(own)
        return with_memories(own, budget.aggressive(own.context, own.config))


def _listed(memories: list[Memory]) -> tuple[str, ...]:
    return tuple(one_line(f"{each.type} ({each.importance}): {each.content}", _MEMORY_WIDTH) for each in memories)


def _recalled(workspace: Workspace) -> list[Memory]:
    with apart(workspace) as own:
        message = "\n".join(each.text for each in _restoring(own).inserts)
        return [each for each in _stored(own) if each.content in message]


def memory(stage: Stage) -> list[Beat]:
    settings, prompts = stage.config.memory, [each.number for each in stage.workspace.session.rounds if each.prompt]
    at = max(prompts[-_PROMPTS_TRIED:], key=lambda number: len(_recalled(stage.at(number))))
    workspace = stage.at(at)
    stored, recalled, plan = _stored(workspace), _recalled(workspace), _restoring(workspace)
    message = "\n".join(each.text for each in plan.inserts)
    followed = min(recalled, key=lambda each: (each.type is not MemoryType.PREFERENCE, each.round or 0))
    said = followed.round or 1
    captions = (
        f"In round {said} the user states a {followed.type} that should outlast this conversation. "
        "For now it lives only in the context.",
        f"Round {said} is among the {len(plan.summarised)} that the aggressive tier summarises. Before they go, "
        f"{len(stored)} memories of importance {settings.min_importance} or more are stored.",
        f"Words from the last {settings.recent_messages} messages find {len(recalled)} of them again. They go ahead of "
        f"the conversation, as one message of ~{workspace.context.estimator.text(message)} tokens.",
    )
    return [
        Beat(said, captions[0], "said", lines=_listed([followed])),
        Beat(at, captions[1], EventKind.MEMORIES, plan=planner(budget.aggressive), lines=_listed(stored)),
        Beat(at, captions[2], "recalled", plan=_restoring, lines=_listed(recalled)),
    ]

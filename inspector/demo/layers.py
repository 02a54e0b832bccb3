"""The demos of Claude Code's thresholds, and of the layers of compaction that it tries in turn.

Those layers are *microcompact* (clear old tool results), *session memory* (let notes stand in for old rounds) and a
full summary. Each function returns the *beats* of one demo: a caption, the round (API request) at which the player
shows it, and what to draw beside it. A simulated compaction after round N first shows in the size of round N + 1.
"""

from inspector.compaction.file_inserts import with_files
from inspector.compaction.strategies import layers
from inspector.compaction.workspace import Workspace
from inspector.demo.scene import Beat
from inspector.demo.stage import Stage, isolated, plan_maker, previewed
from inspector.demo.tables import outcome_table, sizes_table, table
from inspector.plan.plan import Plan
from inspector.quantities import abbreviate, count_of, format_dollars
from inspector.simulation import EventKind, Knobs

_HOOK_TOKENS = 400  # What the imagined SessionStart hook adds.


def thresholds(stage: Stage) -> list[Beat]:
    """Show the context growing past the sizes at which the client warns, compacts and blocks."""
    compacted, limits = stage.simulate("claude-code", label="with a summary"), stage.workspace.status.limits
    window, threshold = limits.window, limits.thresholds
    settings = stage.config.context
    highest_first = [(name.replace("_", "-"), tokens) for name, tokens in reversed(threshold._asdict().items())]
    legend = table([("window", window), *highest_first])
    reserves = [("for a summary", -settings.summary_reserve), ("buffer", -settings.auto_compact_buffer)]
    summary = compacted.of_kind(EventKind.SUMMARY)[0]
    return [
        Beat(
            1,
            f"The first request is already {abbreviate(stage.workspace.block_sizes.curve[0])}: "
            "system prompt and tools.",
            "start",
            lines=legend,
            lasts=True,
        ),
        Beat(
            stage.first_round_at(threshold.error),
            f"Past {abbreviate(threshold.error)}, the client warns. Warning and error share this line.",
            EventKind.ERROR,
            lines=legend,
            lasts=True,
        ),
        Beat(
            stage.first_round_at(threshold.auto_compact),
            f"Past {abbreviate(threshold.auto_compact)}, auto-compact is due.",
            EventKind.AUTO_COMPACT,
            lines=table([("window", window), *reserves, ("auto-compact", threshold.auto_compact)]),
        ),
        Beat(
            summary.round + 1,
            f"A summary would leave ~{abbreviate(compacted.curve[summary.round + 1])}. "
            "Here it failed, so the bars climb on.",
            summary.kind,
            runs=(compacted,),
            lines=sizes_table(summary.round + 1, stage.workspace.block_sizes.curve, [compacted]),
        ),
        Beat(
            stage.last_round,
            f"The last reply takes it past {abbreviate(threshold.blocking)}. The next request is blocked.",
            EventKind.BLOCKING,
            runs=(compacted,),
            lines=table(
                [
                    ("last request", stage.workspace.block_sizes.curve[-1]),
                    ("blocking", threshold.blocking),
                    ("next request", stage.workspace.status.tokens),
                ]
            ),
        ),
    ]


def microcompact(stage: Stage) -> list[Beat]:
    """Show old tool results being cleared, once after the prompt cache has expired and once while it is alive."""
    uncompacted, cleared = stage.simulate("none"), stage.simulate("microcompact")
    cleared_in_client = stage.simulate("microcompact", Knobs(cache_edits=False), "no cache edits")
    cold = cleared.of_kind(EventKind.COLD_MICROCOMPACT)[0]
    warm = cleared.of_kind(EventKind.WARM_MICROCOMPACT)[0]
    results = len(layers.microcompact(stage.played_to(cold.round).context, stage.config).applied)
    bars = stage.workspace.block_sizes.curve
    extra_cost = round(cleared_in_client.cost_usd or 0, 2) - round(cleared.cost_usd or 0, 2)  # as in the table
    return [
        Beat(
            cold.round,
            f"Microcompact clears {count_of(results, 'old tool result')}, and keeps the latest "
            f"{stage.config.microcompact.keep_recent}. No model is needed.",
            "plan",
            plan=plan_maker(layers.microcompact),
        ),
        Beat(
            cold.round + 1,
            f"Cold: a pause emptied the cache, so falling to ~{abbreviate(cleared.curve[cold.round + 1])} is free.",
            cold.kind,
            runs=(cleared,),
            lines=sizes_table(cold.round + 1, bars, [cleared]),
        ),
        Beat(
            warm.round + 1,
            "Warm: at the warning line, the server clears its cached copy. "
            f"The curve falls to ~{abbreviate(cleared.curve[warm.round + 1])}.",
            warm.kind,
            runs=(cleared,),
            lines=sizes_table(warm.round + 1, bars, [cleared]),
        ),
        Beat(
            stage.last_round,
            f"Clearing in the client instead breaks the cache: ~{format_dollars(extra_cost)} more.",
            "comparison",
            runs=(cleared, cleared_in_client),
            lines=outcome_table([uncompacted, cleared, cleared_in_client]),
        ),
    ]


def session_memory(stage: Stage) -> list[Beat]:
    """Compare notes that stand in for the old rounds with a summary that a model writes."""
    with_notes = stage.simulate_without_clearing(Knobs(notes=True), "session memory")
    with_summary = stage.simulate_without_clearing(Knobs(notes=False), "full summary")
    notes_used = with_notes.of_kind(EventKind.SESSION_MEMORY)[0]
    summary = with_summary.of_kind(EventKind.SUMMARY)[0]
    kept = layers.session_memory(stage.played_to(notes_used.round).context, stage.config).kept
    next_round = notes_used.round + 1
    return [
        Beat(
            summary.round,
            f"A full summary replaces all {summary.round} rounds. A model must read them first.",
            summary.kind,
            plan=plan_maker(layers.full),
        ),
        Beat(
            notes_used.round,
            f"Session memory uses notes taken on the way, and keeps the last {count_of(len(kept), 'round')}.",
            notes_used.kind,
            plan=plan_maker(layers.session_memory),
        ),
        Beat(
            next_round,
            f"The summary leaves ~{abbreviate(with_summary.curve[next_round])}, the notes "
            f"~{abbreviate(with_notes.curve[next_round])}. But notes need no request, and no wait.",
            "comparison",
            runs=(with_notes, with_summary),
            lines=sizes_table(next_round, stage.workspace.block_sizes.curve, [with_notes, with_summary]),
        ),
    ]


def rebuilt(stage: Stage) -> list[Beat]:
    """Build up the context that follows a compaction, part by part."""
    run = stage.simulate_without_clearing(Knobs(hook_tokens=_HOOK_TOKENS), "layered")
    now = run.of_kind(EventKind.FILES_RESTORED)[0].round
    workspace = stage.played_to(now)
    context, plan = workspace.context, _plan_with_files(workspace)
    prediction = previewed(workspace, plan)
    file_tokens = sum(context.estimator.text(insert.text) for insert in plan.inserts)
    kept_tokens = prediction.after - context.overhead - prediction.summary - file_tokens

    # These are the parts of the new context in order, each with its tokens.
    opening = [("system prompt, tools", context.overhead)]
    conversation = [("summary", prediction.summary), (count_of(len(plan.kept), "kept round"), kept_tokens)]
    files = [(count_of(len(plan.inserts), "file"), file_tokens)]
    hooks = [("hook results", _HOOK_TOKENS)]
    return [
        Beat(
            now,
            "The PreCompact hook runs. The new context starts with the system prompt and tools.",
            EventKind.HOOK,
            lines=_table_of_parts(opening),
        ),
        Beat(
            now,
            f"Then a summary of {count_of(len(plan.summarised), 'round')}, "
            f"and the last {len(plan.kept)} word for word.",
            EventKind.SESSION_MEMORY,
            plan=plan_maker(layers.session_memory),
            lines=_table_of_parts(opening + conversation),
        ),
        Beat(
            now,
            f"Then {count_of(len(plan.inserts), 'recent file')}, to spare reading them again.",
            EventKind.FILES_RESTORED,
            plan=_plan_with_files,
            lines=_table_of_parts(opening + conversation + files),
        ),
        Beat(
            now,
            f"Last, what SessionStart hooks add: say {_HOOK_TOKENS} tokens. The old rounds stay on disk.",
            EventKind.HOOK,
            plan=_plan_with_files,
            lines=_table_of_parts(opening + conversation + files + hooks),
        ),
    ]


def _plan_with_files(workspace: Workspace) -> Plan:
    """Return the session-memory plan, with the files that were used last put back."""
    with isolated(workspace) as sample:
        plan = layers.session_memory(sample.context, sample.config)
        return with_files(sample, plan, sample.config.files.max_files)


def _table_of_parts(parts: list[tuple[str, int]]) -> tuple[str, ...]:
    total = sum(tokens for _, tokens in parts)
    return table([*parts, ("~tokens in all", total)])

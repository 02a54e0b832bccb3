"""The demos of Claude Code's thresholds, and of the layers of compaction that it tries in turn.

Those layers are *microcompact* (clear old tool results), *session memory* (let notes stand in for old rounds) and a
full summary. Each function returns the *beats* of one demo: a caption, the round (API request) at which the player
shows it, and what to draw beside it. A simulated compaction after round N first shows in the size of round N + 1.
"""

from inspector.compaction.draft import offline_draft
from inspector.compaction.file_inserts import with_files
from inspector.compaction.strategies import layers
from inspector.compaction.workspace import Workspace
from inspector.demo.scene import Beat
from inspector.demo.stage import Stage, isolated, plan_maker
from inspector.demo.tables import outcome_table, table
from inspector.plan.plan import Plan
from inspector.simulation import EventKind, Knobs
from inspector.text import abbreviate, count_of, format_dollars, shorten_paths

_HOOK_TOKENS = 400  # What the imagined SessionStart hook adds.


def thresholds(stage: Stage) -> list[Beat]:
    """Show the context growing past the sizes at which the client warns, compacts and blocks."""
    uncompacted, compacted = stage.simulate("none"), stage.simulate("claude-code")
    window, threshold = uncompacted.limits.window, uncompacted.limits.thresholds
    settings = stage.config.context
    highest_first = [(name.replace("_", "-"), tokens) for name, tokens in reversed(threshold._asdict().items())]
    legend = table([("window", window), *highest_first])
    error = uncompacted.of_kind(EventKind.ERROR)[0]
    auto_compact = uncompacted.of_kind(EventKind.AUTO_COMPACT)[0]
    summary = compacted.of_kind(EventKind.SUMMARY)[0]
    return [
        Beat(
            1,
            f"The first request already takes {abbreviate(uncompacted.curve[1])} of {abbreviate(window)}: "
            "the system prompt and the tools. Every round sends all earlier ones again.",
            "start",
            lines=legend,
        ),
        Beat(
            error.round,
            f"At {abbreviate(threshold.error)} the client starts to warn. Warning and error are two lines that "
            f"coincide by default, {abbreviate(threshold.auto_compact - threshold.error)} below auto-compact.",
            error.kind,
            lines=legend,
        ),
        Beat(
            auto_compact.round,
            f"Auto-compact is due at {abbreviate(threshold.auto_compact)}: the window, less "
            f"{abbreviate(settings.summary_reserve)} for the summary itself and a buffer of "
            f"{abbreviate(settings.auto_compact_buffer)}.",
            auto_compact.kind,
            lines=legend,
        ),
        Beat(
            summary.round + 1,
            f"A summary would have brought the context down to ~{abbreviate(compacted.curve[summary.round + 1])}. "
            "In this session the summary requests failed, so it climbs on.",
            summary.kind,
            runs=(compacted,),
            lines=legend,
        ),
        Beat(
            stage.last_round,  # Its reply takes the context over the line.
            f"Past {abbreviate(threshold.blocking)} the client sends nothing more, though the window is not full: "
            "the rest is the room that a summary needs.",
            EventKind.BLOCKING,
            runs=(compacted,),
            lines=legend,
        ),
    ]


def microcompact(stage: Stage) -> list[Beat]:
    """Show old tool results being cleared, once after the prompt cache has expired and once while it is alive."""
    uncompacted, cleared = stage.simulate("none"), stage.simulate("microcompact")
    cleared_in_client = stage.simulate("microcompact", Knobs(cache_edits=False), "no cache edits")
    cold = cleared.of_kind(EventKind.COLD_MICROCOMPACT)[0]
    warm = cleared.of_kind(EventKind.WARM_MICROCOMPACT)[0]
    results = len(layers.microcompact(stage.played_to(cold.round).context, stage.config).applied)
    tokens_won = uncompacted.curve[cold.round + 1] - cleared.curve[cold.round + 1]
    extra_cost = (cleared_in_client.cost_usd or 0) - (cleared.cost_usd or 0)
    return [
        Beat(
            cold.round,
            f"Microcompact needs no model. It would clear {count_of(results, 'old tool result')} here, "
            f"keep the latest {stage.config.microcompact.keep_recent}, and leave every call and message.",
            "plan",
            runs=(cleared,),
            plan=plan_maker(layers.microcompact),
        ),
        Beat(
            cold.round + 1,
            "Cold: a long pause has emptied the prompt cache. Everything is written again anyway, "
            f"so clearing wins ~{abbreviate(tokens_won)} tokens for free.",
            cold.kind,
            runs=(cleared,),
        ),
        Beat(
            warm.round + 1,
            "Warm: at the warning line the server drops the results from its cached copy, "
            f"~{abbreviate(cleared.curve[warm.round])} to ~{abbreviate(cleared.curve[warm.round + 1])}. "
            "The file does not change.",
            warm.kind,
            runs=(cleared,),
        ),
        Beat(
            stage.last_round,
            "Editing a warm context in the client instead would write "
            f"~{abbreviate(cleared_in_client.rewritten_tokens)} tokens to the cache again, "
            f"for ~{format_dollars(extra_cost)} more.",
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
    settings = stage.config.session_memory
    next_round = notes_used.round + 1
    return [
        Beat(
            summary.round,
            "At the auto-compact line there are two ways down. A full summary has a model read everything, "
            "and keeps no round word for word.",
            summary.kind,
            plan=plan_maker(layers.full),
        ),
        Beat(
            notes_used.round,
            f"Session memory uses notes taken along the way, and keeps a tail of {abbreviate(settings.min_tokens)} to "
            f"{abbreviate(settings.max_tokens)} tokens as it is: {count_of(len(kept), 'round')} here.",
            notes_used.kind,
            plan=plan_maker(layers.session_memory),
        ),
        Beat(
            next_round,
            f"The summary leaves less (~{abbreviate(with_summary.curve[next_round])} against "
            f"~{abbreviate(with_notes.curve[next_round])}), but takes a request of "
            f"~{format_dollars(with_summary.summary_cost_usd)} and a wait. The notes are there at once.",
            "comparison",
            runs=(with_notes, with_summary),
            lines=outcome_table([with_notes, with_summary]),
        ),
    ]


def rebuilt(stage: Stage) -> list[Beat]:
    """Build up the context that follows a compaction, part by part."""
    run = stage.simulate_without_clearing(Knobs(hook_tokens=_HOOK_TOKENS), "layered")
    now = run.of_kind(EventKind.FILES_RESTORED)[0].round
    workspace = stage.played_to(now)
    context, plan = workspace.context, _plan_with_files(workspace)
    summary_tokens = context.estimator.text(offline_draft(workspace, plan).text)
    kept_tokens = sum(item.tokens - item.thinking for item in map(context.sized, plan.kept))
    file_names = shorten_paths(insert.target for insert in plan.inserts)

    # These are the parts of the new context in order, each with its tokens.
    opening = [("system prompt, tools", context.overhead), ("boundary", 0)]
    conversation = [("summary", summary_tokens), (count_of(len(plan.kept), "kept round"), kept_tokens)]
    files = [(f"file {file_names[insert.target]}", context.estimator.text(insert.text)) for insert in plan.inserts]
    hooks = [("hook results", _HOOK_TOKENS)]
    return [
        Beat(
            now,
            "First the PreCompact hook runs. Then a boundary goes into the file: nothing before it is sent again, "
            "but all of it stays on disk.",
            EventKind.HOOK,
            lines=_table_of_parts(opening),
        ),
        Beat(
            now,
            f"After the boundary comes a summary of {count_of(len(plan.summarised), 'round')}, "
            f"then the latest {len(plan.kept)} word for word.",
            EventKind.SESSION_MEMORY,
            plan=plan_maker(layers.session_memory),
            lines=_table_of_parts(opening + conversation),
        ),
        Beat(
            now,
            f"Then the {count_of(len(files), 'file')} used last are put back, "
            f"up to {abbreviate(stage.config.files.tokens_each)} each, "
            "to spare reading them again. One that a kept round shows is skipped.",
            EventKind.FILES_RESTORED,
            plan=_plan_with_files,
            lines=_table_of_parts(opening + conversation + files),
        ),
        Beat(
            now + 1,
            f"SessionStart hooks add their results last ({_HOOK_TOKENS} tokens, say), and PostCompact runs. "
            "The cache miss that follows is expected.",
            EventKind.HOOK,
            runs=(run,),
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
    return table([("in order", "~tokens"), *parts, ("total", total)])

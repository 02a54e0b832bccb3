"""Scenes on Claude Code's thresholds and layers."""

from inspector.compaction.draft import offline_draft
from inspector.compaction.extras import with_files
from inspector.compaction.strategies import layers
from inspector.compaction.workspace import Workspace
from inspector.demo.scene import Beat, Stage, apart, outcomes, planner, table
from inspector.plan.plan import Plan
from inspector.simulation import EventKind, Knobs
from inspector.text import abbreviate, count_of, format_dollars

_HOOK_TOKENS = 400


def thresholds(stage: Stage) -> list[Beat]:
    plain, client = stage.run("none"), stage.run("claude-code")
    lines, window = plain.limits.thresholds, plain.limits.window
    legend = table(
        [("window", window), *((name.replace("_", "-"), at) for name, at in [*lines._asdict().items()][::-1])]
    )
    kinds = EventKind.ERROR, EventKind.AUTO_COMPACT, EventKind.BLOCKING
    error, auto, blocking = (plain.of_kind(kind)[0] for kind in kinds)
    summary = client.of_kind(EventKind.SUMMARY)[0]
    captions = (
        f"The first request already takes {abbreviate(plain.curve[1])} of {abbreviate(window)}: "
        "the system prompt and the tools. "
        "Every round sends all earlier ones again.",
        f"At {abbreviate(lines.error)} the client starts to warn. "
        "Warning and error are two lines that coincide by default, "
        f"{abbreviate(lines.auto_compact - lines.error)} below auto-compact.",
        f"Auto-compact is due at {abbreviate(lines.auto_compact)}: the window, less "
        f"{abbreviate(stage.config.context.summary_reserve)} for the summary itself and a buffer of "
        f"{abbreviate(stage.config.context.auto_compact_buffer)}.",
        f"A summary would have brought the context down to ~{abbreviate(client.curve[summary.round + 1])}. "
        "In this session the summary requests failed, so it climbs on.",
        f"Past {abbreviate(lines.blocking)} the client sends nothing more, though the window is not full: "
        "the rest is the room that a summary needs.",
    )
    return [
        Beat(1, captions[0], "start", lines=legend),
        Beat(error.round, captions[1], error.kind, lines=legend),
        Beat(auto.round, captions[2], auto.kind, lines=legend),
        Beat(summary.round + 1, captions[3], summary.kind, (client,), lines=legend),
        Beat(blocking.round, captions[4], blocking.kind, (client,), lines=legend),
    ]


def microcompact(stage: Stage) -> list[Beat]:
    plain, run = stage.run("none"), stage.run("microcompact")
    by_editing = stage.run("microcompact", Knobs(cache_edits=False), "no cache edits")
    cold, warm = run.of_kind(EventKind.COLD_MICROCOMPACT)[0], run.of_kind(EventKind.WARM_MICROCOMPACT)[0]
    results = len(layers.microcompact(stage.at(cold.round).context, stage.config).applied)
    won = plain.curve[cold.round + 1] - run.curve[cold.round + 1]
    extra = (by_editing.cost_usd or 0) - (run.cost_usd or 0)
    captions = (
        f"Microcompact needs no model. It would clear {count_of(results, 'old tool result')} here, "
        f"keep the latest {stage.config.microcompact.keep_recent}, and leave every call and message.",
        f"Cold: a long pause has emptied the prompt cache. Everything is written again anyway, "
        f"so clearing wins ~{abbreviate(won)} tokens for free.",
        f"Warm: at the warning line the server drops the results from its cached copy, "
        f"~{abbreviate(run.curve[warm.round])} "
        f"to ~{abbreviate(run.curve[warm.round + 1])}. The file does not change.",
        f"Editing a warm context in the client instead would write ~{abbreviate(by_editing.rewritten_tokens)} tokens "
        f"to the cache again, for ~{format_dollars(extra)} more.",
    )
    return [
        Beat(cold.round, captions[0], "plan", (run,), planner(layers.microcompact)),
        Beat(cold.round + 1, captions[1], cold.kind, (run,)),
        Beat(warm.round + 1, captions[2], warm.kind, (run,)),
        Beat(stage.rounds, captions[3], "comparison", (run, by_editing), lines=outcomes([plain, run, by_editing])),
    ]


def session_memory(stage: Stage) -> list[Beat]:
    notes = stage.upper_layers(Knobs(notes=True), "session memory")
    full = stage.upper_layers(Knobs(notes=False), "full summary")
    noted, summary = notes.of_kind(EventKind.SESSION_MEMORY)[0], full.of_kind(EventKind.SUMMARY)[0]
    tail = layers.session_memory(stage.at(noted.round).context, stage.config).kept
    limits, after = stage.config.session_memory, noted.round + 1
    captions = (
        "At the auto-compact line there are two ways down. A full summary has a model read everything, "
        "and keeps no round word for word.",
        f"Session memory uses notes taken along the way, and keeps a tail of {abbreviate(limits.min_tokens)} to "
        f"{abbreviate(limits.max_tokens)} tokens as it is: {count_of(len(tail), 'round')} here.",
        f"The summary leaves less (~{abbreviate(full.curve[after])} against ~{abbreviate(notes.curve[after])}), "
        f"but takes a request of ~{format_dollars(full.summary_cost_usd)} and a wait. The notes are there at once.",
    )
    return [
        Beat(summary.round, captions[0], summary.kind, plan=planner(layers.full)),
        Beat(noted.round, captions[1], noted.kind, plan=planner(layers.session_memory)),
        Beat(after, captions[2], "comparison", (notes, full), lines=outcomes([notes, full])),
    ]


def _rebuilding(workspace: Workspace) -> Plan:
    with apart(workspace) as own:
        return with_files(own, layers.session_memory(own.context, own.config), own.config.files.max_files)


def rebuilt(stage: Stage) -> list[Beat]:
    run = stage.upper_layers(Knobs(hook_tokens=_HOOK_TOKENS), "layered")
    hooks, restored = run.of_kind(EventKind.HOOK), run.of_kind(EventKind.FILES_RESTORED)[0]
    at, settings = restored.round, stage.config.files
    workspace = stage.at(at)
    context, plan = workspace.context, _rebuilding(workspace)
    summary = context.estimator.text(offline_draft(workspace, plan).text)
    kept = sum(item.tokens - item.thinking for item in map(context.sized, plan.kept))
    head = [("system prompt, tools", context.overhead), ("boundary", 0), ("summary", summary)]
    head.append((count_of(len(plan.kept), "kept round"), kept))
    files = [(f"file {each.target.rpartition('/')[2]}", context.estimator.text(each.text)) for each in plan.inserts]
    everything = [*head, *files, ("hook results", _HOOK_TOKENS)]

    def listed(rows: list[tuple[str, int]]) -> tuple[str, ...]:
        return table([("in order", "~tokens"), *rows, ("total", sum(tokens for _, tokens in rows))])

    captions = (
        "First the PreCompact hook runs. Then a boundary goes into the file: nothing before it is sent again, "
        "but all of it stays on disk.",
        f"After the boundary comes a summary of {count_of(len(plan.summarised), 'round')}, "
        f"then the latest {len(plan.kept)} word for word.",
        f"Then the {count_of(len(files), 'file')} used last are put back, "
        f"up to {abbreviate(settings.tokens_each)} each, "
        "to spare reading them again. One that a kept round shows is skipped.",
        f"SessionStart hooks add their results last ({_HOOK_TOKENS} tokens, say), and PostCompact runs. "
        "The cache miss that follows is expected.",
    )
    tail_only = planner(layers.session_memory)
    return [
        Beat(at, captions[0], hooks[0].kind, lines=listed(head[:2])),
        Beat(at, captions[1], EventKind.SESSION_MEMORY, plan=tail_only, lines=listed(head)),
        Beat(at, captions[2], restored.kind, plan=_rebuilding, lines=listed([*head, *files])),
        Beat(at + 1, captions[3], hooks[-1].kind, (run,), lines=listed(everything)),
    ]

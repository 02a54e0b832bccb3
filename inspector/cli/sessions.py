"""`list`, `status` and `rounds`."""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from inspector.cli import options
from inspector.cli.output import say, say_csv, say_json, say_table, warn
from inspector.config import Config
from inspector.errors import BadInput, Refused
from inspector.text import abbreviate, count_of, format_dollars, format_tokens, one_line
from inspector.tokens.context_status import ContextStatus, measure_context, round_cost
from inspector.tokens.models import short_name
from inspector.transcript.discovery import find_sessions, locate, session_folders
from inspector.transcript.reader import open_session
from inspector.transcript.session import Session

_MOST_DAMAGE_SHOWN = 5
_ROUND_COLUMNS = (
    *("index", "id", "context_tokens", "output_tokens", "measured", "live", "turn", "model", "timestamp"),
    *("cache_read_tokens", "cache_write_tokens", "estimated_tokens", "cost_usd"),
)


def opened(arguments: Namespace, config: Config) -> Session:
    session = open_session(locate(arguments.session, config))
    report_damage(session)
    return session


def report_damage(session: Session) -> None:
    for each in session.damage[:_MOST_DAMAGE_SHOWN]:
        warn(f"warning: line {each.line} {each.detail}")
    if len(session.damage) > _MOST_DAMAGE_SHOWN:
        warn(f"warning: and {len(session.damage) - _MOST_DAMAGE_SHOWN:,} more; `inspector check` lists them")


def configure_list(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, metavar="FOLDER", help="look here, not in the clients' folders")
    options.add_window(parser)
    options.add_json(parser)


def list_sessions(arguments: Namespace, config: Config) -> int:
    from inspector.catalogue.overview import quick_overview

    if arguments.folder and not arguments.folder.is_dir():
        raise BadInput(f"{arguments.folder} is not a folder")
    rows = []
    for found in find_sessions([arguments.folder] if arguments.folder else session_folders(config)):
        try:
            rows.append(quick_overview(found, config))
        except Refused as error:
            warn(f"skipped: {error}")
    if arguments.json:
        say_json(
            [
                {"path": str(row.found.path), "session_id": row.session_id, "context_tokens": row.tokens}
                | {"format": row.format, "cwd": row.cwd, "title": row.title, "modified": row.found.modified}
                for row in rows
            ]
        )
    elif rows:
        say_table(
            ["session", "changed", ">context", "project", "title"],
            (
                [
                    row.session_id[:13],
                    time.strftime("%Y-%m-%d %H:%M", time.localtime(row.found.modified)),
                    format_tokens(row.tokens, row.measured),
                    one_line(row.project, 24),
                    one_line(row.title, 60),
                ]
                for row in rows
            ),
        )
    else:
        warn("No sessions found. `inspector` offers samples, and `inspector demo` shows what it does.")
    return 0


def configure_status(parser: ArgumentParser) -> None:
    options.add_session(parser)
    options.add_window(parser)
    options.add_json(parser)
    parser.add_argument("--line", action="store_true", help="one line, for a status bar or a hook")


def status(arguments: Namespace, config: Config) -> int:
    status = measure_context(opened(arguments, config), config)
    session, limits = status.session, status.limits
    if arguments.json:
        say_json(_status_json(status))
    elif arguments.line:
        size = f"{'' if status.measured else '~'}{abbreviate(status.tokens)}/{abbreviate(limits.window)}"
        say(f"{size} {status.tokens / limits.window:.0%} {status.level} · {status.outlook}")
    else:
        lines = limits.thresholds._asdict().items()
        live = sum(item.key > 0 for item in session.live)
        client = session.header.client or session.format.client
        facts = {
            "session": f"{one_line(session.title, 70)} ({session.id})",
            "model": f"{one_line(short_name(session.model)) or 'not recorded'}, in {client}",
            "context": f"{format_tokens(status.tokens, status.measured)} tokens, {status.level}; {status.outlook}",
            "window": f"{limits.window:,} ({limits.source})"
            + ("" if limits.auto_compact_enabled else "; auto-compact is off"),
            "thresholds": ", ".join(f"{name.replace('_', '-')} {at:,}" for name, at in lines),
            "rounds": f"{len(session.rounds):,} ({live:,} live); peak {session.peak:,} tokens",
            "compactions": ", ".join(f"{c.trigger or 'one'} at {c.pre_tokens:,}" for c in session.compactions)
            or "none",
            "cost": f"{format_dollars(status.cost)} at API prices" if status.cost is not None else "not known",
        }
        say("\n".join(f"{name:<13}{one_line(value, 2000)}" for name, value in facts.items()))
    return 0


def _status_json(status: ContextStatus) -> dict[str, object]:
    session, limits = status.session, status.limits
    return {
        "format": session.format.name,
        "session_id": session.id,
        "title": session.title,
        "model": session.model,
        "rounds": len(session.rounds),
        "live_rounds": sum(item.key > 0 for item in session.live),
        "context_tokens": status.tokens,
        "measured": status.measured,
        "overhead_tokens": status.overhead,
        "peak_tokens": session.peak,
        "window": limits.window,
        "window_inferred": limits.inferred,
        "auto_compact_window": limits.auto_compact_window,
        "auto_compact_enabled": limits.auto_compact_enabled,
        "level": status.level,
        "thresholds": limits.thresholds._asdict(),
        "rounds_left": status.rounds_left,
        "cost_usd": status.cost,
        "compactions": [{"trigger": each.trigger, "pre_tokens": each.pre_tokens} for each in session.compactions],
    }


def configure_rounds(parser: ArgumentParser) -> None:
    options.add_session(parser)
    options.add_json(parser)
    parser.add_argument("--csv", action="store_true", help="print CSV")


def rounds(arguments: Namespace, config: Config) -> int:
    from inspector.tokens.block_sizes import BlockSizes

    session = opened(arguments, config)
    complete = all(each.usage for each in session.rounds)
    estimates = [] if complete else BlockSizes(measure_context(session, config)).curve
    rows = []
    for each in session.rounds:
        usage, first = each.usage, each.reply.lines[0]
        estimate = None if usage else estimates[each.number - 1]
        # A reply that recorded no usage counts as 0; only a copy of ours carries a size of its own.
        context = usage.context if usage else estimate if first.origin else 0
        output, read, written = (usage.output, usage.cache_read, usage.cache_write) if usage else (0, 0, 0)
        values = (each.number, each.id, context, output, bool(usage), each.number in session.live_items)
        more = (each.turn, each.model, first.timestamp, read, written, estimate, round_cost(each))
        rows.append(dict(zip(_ROUND_COLUMNS, values + more, strict=True)))
    if arguments.json:
        say_json(rows)
    elif arguments.csv:
        say_csv(_ROUND_COLUMNS, rows)
    else:
        from inspector.analysis.labels import item_label

        say_table(
            [">round", ">turn", ">context", ">output", "state", "what"],
            (
                [
                    each.number,
                    each.turn,
                    format_tokens(each.usage.context if each.usage else estimates[each.number - 1], bool(each.usage)),
                    f"{each.usage.output:,}" if each.usage else "",
                    "live" if each.number in session.live_items else "history",
                    one_line(item_label(session.item(each.number)), 70),
                ]
                for each in session.rounds
            ),
        )
        warn(f"{count_of(len(session.rounds), 'round')}; ~ marks an estimate")
    return 0

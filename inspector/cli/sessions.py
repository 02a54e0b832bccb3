"""The commands `list`, `status` and `rounds`, which report sizes."""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from inspector import api
from inspector.cli import options
from inspector.cli.opening import open_and_report
from inspector.cli.output import report, say, say_csv, say_json, say_table, warn
from inspector.config import Config
from inspector.quantities import abbreviate, count_of, format_tokens
from inspector.text import one_line


def configure_list(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, metavar="FOLDER", help="list this folder (default: the folders of all clients)"
    )
    options.add_window(parser)
    options.add_json(parser)


def run_list(arguments: Namespace, config: Config) -> int:
    listing = api.list_sessions(arguments.folder, config)
    report(listing.notices)
    if arguments.json:
        say_json(listing.sessions)
    elif listing.sessions:
        say_table(
            ["session", "changed", ">context", "project", "title"],
            (
                [
                    session.session_id[:13],
                    time.strftime("%Y-%m-%d %H:%M", time.localtime(session.modified)),
                    format_tokens(session.context_tokens, session.measured),
                    one_line(session.project, 24),
                    one_line(session.title, 60),
                ]
                for session in listing.sessions
            ),
        )
    else:
        warn("No sessions found. `inspector` offers samples, and `inspector demo` shows what it does.")
    return 0


def configure_status(parser: ArgumentParser) -> None:
    about = f"{options.SESSION_HELP}; without it, --line reads Claude Code's status-line JSON from stdin"
    parser.add_argument("session", nargs="?", metavar="SESSION", help=about)
    options.add_window(parser)
    options.add_json(parser)
    parser.add_argument("--line", action="store_true", help="print one line, for a status bar or a hook")


def run_status(arguments: Namespace, config: Config) -> int:
    if arguments.session is None:
        from inspector.cli.status_line import status_from_stdin

        status = status_from_stdin(arguments, config)
    else:
        status = open_and_report(arguments, config).status(subagents=arguments.json or not arguments.line)
    if arguments.json:
        say_json(status)
    elif status is None:
        say("no rounds yet")
    elif arguments.line:
        size = f"{'' if status.measured else '~'}{abbreviate(status.context_tokens)}/{abbreviate(status.window)}"
        condition = " · ".join(status.obstacle or (status.level, status.outlook))
        say(f"{size} {status.context_tokens / status.window:.0%} {condition}")
    else:
        for name, value in _status_lines(status).items():
            say(f"{name:<13}{one_line(value, 2000)}")
    return 0


def _status_lines(status: api.Status) -> dict[str, str]:
    window = f"{status.window:,} ({status.window_source})"
    if not status.auto_compact_enabled:
        window += "; auto-compact is off"
    if status.window_note:
        window += f"; {status.window_note}"
    thresholds = msgspec.structs.asdict(status.thresholds)
    compactions = [
        (past.trigger or "one") + (f" at {past.pre_tokens:,}" if past.pre_tokens else "") for past in status.compactions
    ]
    condition = "; ".join(status.obstacle or (status.level, status.outlook))
    lines = {
        "session": f"{one_line(status.title, 70)} ({status.session_id})",
        "model": f"{one_line(status.model_name) or 'not recorded'}, in {status.client}",
        "context": f"{format_tokens(status.context_tokens, status.measured)} tokens, {condition}",
        "window": window,
        "thresholds": ", ".join(f"{name.replace('_', '-')} {tokens:,}" for name, tokens in thresholds.items()),
        "rounds": f"{status.rounds:,} ({status.live_rounds:,} live); peak {status.peak_tokens:,} tokens",
        "compactions": ", ".join(compactions) or "none",
        "cost": _cost_line(status.cost, "at API prices"),
    }
    subagents = status.subagent_cost
    if subagents and (subagents.requests or subagents.gaps):
        lines["subagents"] = _cost_line(subagents, f"more, in {count_of(subagents.requests, 'request')}")
    return lines


def _cost_line(cost: api.Cost, words_after_amount: str) -> str:
    amount = f"{cost.amount} {words_after_amount}" if cost.requests > cost.unpriced_requests else cost.amount
    return "; ".join([amount, *cost.gaps])


def configure_rounds(parser: ArgumentParser) -> None:
    options.add_session(parser)
    options.add_json(parser)
    parser.add_argument("--csv", action="store_true", help="print CSV")


def run_rounds(arguments: Namespace, config: Config) -> int:
    session = open_and_report(arguments, config)
    sizes = session.rounds()
    if arguments.json:
        say_json(sizes)
    elif arguments.csv:
        say_csv(api.RoundSize.__struct_fields__, sizes)
    else:
        say_table(
            [">round", ">turn", ">context", ">output", "state", "what"],
            (
                [
                    size.index,
                    size.turn,
                    format_tokens(size.estimated_tokens or size.context_tokens, size.measured),
                    f"{size.output_tokens:,}" if size.measured else "",
                    "live" if size.live else "history",
                    one_line(session.describe_round(size.index), 70),
                ]
                for size in sizes
            ),
        )
        warn(f"{count_of(len(sizes), 'round')}; ~ marks an estimate")
    return 0

"""The command `report`, which totals all sessions."""

import sys
import textwrap
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from inspector import api
from inspector.api.reporting import SessionTotal, Total
from inspector.cli import options
from inspector.cli.output import report, say, say_json, say_table, warn
from inspector.config import Config
from inspector.quantities import count_of, format_large
from inspector.text import one_line, shorten_paths

_LINE_CHARS = 80
_MOST_ROWS = 14
_EXAMPLES = 3
_SECONDS_BETWEEN_LINES = 5


class _ProgressLine:
    """Shows how far a scan has come: on a terminal in one line that it rewrites, and elsewhere now and then."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr is not None and sys.stderr.isatty()
        self._pause = 0.2 if self._is_terminal else _SECONDS_BETWEEN_LINES
        self._shown_at = time.monotonic()
        self._width = 0

    def show(self, done: int, total: int) -> None:
        if time.monotonic() - self._shown_at < self._pause:
            return
        self._shown_at, text = time.monotonic(), f"Reading new and changed files: {done:,} of {total:,}"
        if self._is_terminal:
            self._rewrite(text)
        else:
            warn(text)

    def clear(self) -> None:
        if self._width:
            self._rewrite("")

    def _rewrite(self, text: str) -> None:
        print(f"{text:<{self._width}}", end="\r", file=sys.stderr, flush=True)
        self._width = len(text)


def configure_report(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, metavar="FOLDER", help="total this folder (default: the folders of all clients)"
    )
    parser.add_argument("--since", metavar="AGE", help="only requests since then: 12h, 30d, 2w or 2026-01-31")
    parser.add_argument("--project", default="", metavar="TEXT", help="only sessions whose folder has this in its path")
    parser.add_argument("--client", default="", metavar="NAME", help="only sessions of this client, such as codex")
    options.add_json(parser)


def run_report(arguments: Namespace, config: Config) -> int:
    progress = _ProgressLine()
    try:
        totals = api.report(
            arguments.folder,
            config,
            since=arguments.since,
            project=arguments.project,
            client=arguments.client,
            progress=progress.show,
        )
    finally:
        progress.clear()
    report(totals.notices)
    if arguments.json:
        say_json(totals)
        return 0
    say(textwrap.fill(totals.verdict, _LINE_CHARS))
    if totals.gaps:
        say(textwrap.fill(f"Left out of the cost: {'; '.join(totals.gaps)}.", _LINE_CHARS, break_on_hyphens=False))
    _say_waste(totals)
    names = shorten_paths(project.cwd for project in totals.by_project)
    _say_totals("day", [(day.day or "undated", day) for day in reversed(totals.by_day)])
    _say_totals("project", [(names[project.cwd] or "unknown", project) for project in totals.by_project])
    _say_totals("model", [(model.model or "unnamed", model) for model in totals.by_model])
    _say_sessions("costliest", totals.costliest)
    _say_sessions("compacted most", totals.most_compacted)
    return 0


def _say_waste(totals: api.Report) -> None:
    for cause in totals.waste:
        say(f"\n{cause.amount} for {cause.name}: {count_of(cause.count, 'case')}, {format_large(cause.tokens)} tokens")
        say(f"  {cause.advice}")
        for example in cause.examples[:_EXAMPLES]:
            # A subagent's round has its number in its own file, which no id leads to.
            is_own_file = example.session_id in example.path.name
            where = example.session_id[:13] if is_own_file else str(example.path)
            say(f"  {example.amount:>8}  {one_line(where, 2000)} round {example.round}  {one_line(example.title, 44)}")


def _say_totals(heading: str, rows: Sequence[tuple[str, Total]]) -> None:
    if not rows:
        return
    say()
    say_table(
        [heading, ">cost", ">requests", ">input", ">cache write", ">cache read", ">output"],
        (
            [
                one_line(name, 22),
                total.amount,
                f"{total.requests:,}",
                *map(format_large, [total.input_tokens, total.cache_write_tokens, total.cache_read_tokens]),
                format_large(total.output_tokens),
            ]
            for name, total in rows[:_MOST_ROWS]
        ),
    )
    if len(rows) > _MOST_ROWS:
        say(f"and {len(rows) - _MOST_ROWS:,} more, which --json lists")


def _say_sessions(heading: str, sessions: list[SessionTotal]) -> None:
    if not sessions:
        return
    say()
    say_table(
        [heading, ">cost", ">compactions", "project", "title"],
        (
            [
                session.session_id[:13],
                session.amount,
                session.compactions,
                one_line(session.project, 16),
                one_line(session.title, 44),
            ]
            for session in sessions
        ),
    )

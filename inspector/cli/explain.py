"""`explain`, `search`, `forgot`, `compare` and `export`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from inspector.cli import options
from inspector.cli.output import round_of, say, say_json, say_table, warn
from inspector.cli.sessions import opened, report_damage
from inspector.config import Config
from inspector.errors import BadInput, NothingToDo
from inspector.text import count_of, format_dollars, one_line
from inspector.transcript.discovery import locate

if TYPE_CHECKING:
    from inspector.compaction.workspace import Workspace

_LARGEST_SHOWN = 5


def _workspace(arguments: Namespace, config: Config) -> Workspace:
    from inspector.compaction.workspace import Workspace

    workspace = Workspace.open(locate(arguments.session, config), config)
    report_damage(workspace.session)
    return workspace


def configure_compare(parser: ArgumentParser) -> None:
    options.add_session(parser)
    options.add_window(parser)
    options.add_json(parser)


def configure_explain(parser: ArgumentParser) -> None:
    configure_compare(parser)
    parser.add_argument("--round", type=options.round_number, metavar="N", help="break this round's context down")


def explain(arguments: Namespace, config: Config) -> int:
    from inspector.analysis.breakdown import breakdown
    from inspector.analysis.findings import find_findings
    from inspector.analysis.labels import kind_and_label

    workspace = _workspace(arguments, config)
    if (arguments.round or 0) > len(workspace.session.rounds):
        raise BadInput(f"there is no round {arguments.round}; the session has {len(workspace.session.rounds)}")
    parts, findings = breakdown(workspace.block_sizes, arguments.round), find_findings(workspace)
    heaviest = [
        {
            "round": round_of(each.key),
            "tokens": each.tokens,
            "kind": each.block.kind,
            "text": kind_and_label(each.block),
        }
        for each in parts.heaviest
    ]
    if arguments.json:
        say_json(
            {
                "context_tokens": parts.total,
                "breakdown": parts.parts,
                "by_tool": parts.by_tool,
                "by_file": parts.by_file,
            }
            | {"heaviest": heaviest, "findings": [msgspec.to_builtins(finding) for finding in findings]}
        )
        return 0
    shown = [(name.replace("_", " "), tokens) for name, tokens in parts.parts.items() if tokens]
    say_table(
        ["part", ">~tokens", ">share"],
        ([n, f"{t:,}", f"{t / max(parts.total, 1):.0%}"] for n, t in [*shown, ("total", parts.total)]),
    )
    for title, sizes in (("results by tool", parts.by_tool), ("reads by file", parts.by_file)):
        if sizes:
            say()
            say_table([">~tokens", title], ([f"{t:,}", name] for name, t in islice(sizes.items(), _LARGEST_SHOWN)))
    say()
    rows = ([f"{each['tokens']:,}", each["round"] or "", one_line(str(each["text"]), 80)] for each in heaviest)
    say_table([">~tokens", ">round", "heaviest"], islice(rows, _LARGEST_SHOWN))
    say(f"\n{count_of(len(findings), 'finding')}")
    for finding in findings:
        say(f"  round {finding.round}: {finding.text} {format_dollars(finding.dollars)}".rstrip())
        say("\n".join(f"    {one_line(line, 120)}" for line in (finding.subject, finding.advice) if line))
    return 0


def configure_search(parser: ArgumentParser) -> None:
    options.add_session(parser)
    parser.add_argument("text", metavar="TEXT", help="taken literally, in any case")
    options.add_json(parser)


def search(arguments: Namespace, config: Config) -> int:
    from inspector.analysis.search import search as find

    session = opened(arguments, config)
    hits = find(session, arguments.text)
    if (created_by := session.header.created_by) and created_by.operation != "repair":
        warn(f"Not searched: the earlier history, which is in {created_by.source_path}.")
    if arguments.json:
        say_json(
            [{"round": round_of(h.key), "text": h.text, "live": h.live, "line": h.line, "where": h.where} for h in hits]
        )
    elif hits:
        rows = ([max(hit.key, 0) or "", "live" if hit.live else "history", hit.where, hit.text] for hit in hits)
        say_table([">round", "state", "where", "text"], rows)
    else:
        warn("No match.")
    return 0


def configure_forgot(parser: ArgumentParser) -> None:
    options.add_session(parser)
    parser.add_argument(
        "--summary", type=options.round_number, metavar="K", help="the file's K-th summary (default: its last)"
    )
    options.add_json(parser)


def forgot(arguments: Namespace, config: Config) -> int:
    from inspector.summary.audit import audit

    session = opened(arguments, config)
    if not session.summaries:
        raise NothingToDo("nothing to do: the session has no summary")
    if (arguments.summary or 0) > len(session.summaries):
        raise BadInput(f"there is no summary {arguments.summary}; the session has {len(session.summaries)}")
    losses, home, redacted = audit(session, -(arguments.summary or len(session.summaries)), config)
    if losses and home is not session:
        warn(f"The rounds are those of {home.path}.")
    if losses and redacted:
        warn("Warning: that file still holds what a later write redacted, so this list may show it.")
    if arguments.json:
        say_json([{"kind": loss.kind, "text": loss.text, "round": loss.round} for loss in losses])
    elif not losses:
        say("That summary lacks nothing that we can tell.")
    else:
        say_table(
            [">round", "kind", "not in the summary"],
            ([loss.round, loss.kind, one_line(loss.text, 100)] for loss in losses),
        )
    return 0


def compare(arguments: Namespace, config: Config) -> int:
    from inspector.analysis.compare import COLUMNS
    from inspector.analysis.compare import compare as options_for

    found = list(options_for(_workspace(arguments, config)))
    if arguments.json:
        say_json(
            [
                {"strategy": name, "changes": draft.prediction.changes, "after_tokens": draft.prediction.after}
                | {
                    "cached_tokens": 0 if cold else draft.prediction.cached,
                    "information_kept": draft.information_kept,
                }
                | {"losses": len(draft.losses), "next_request_usd": cost, "reasons": draft.plan.reasons}
                for name, draft, cost, _, cold in found
            ]
        )
    else:
        say_table(COLUMNS, (option.cells for option in found))
    return 0


def configure_export(parser: ArgumentParser) -> None:
    options.add_session(parser)
    parser.add_argument("output", type=Path, metavar="FILE", help="a new file, ending in .html or .svg")
    parser.add_argument("--with-text", action="store_true", help="include the title, paths and messages")
    options.add_window(parser)


def export(arguments: Namespace, config: Config) -> int:
    from inspector.export import export as write

    write(_workspace(arguments, config), arguments.output, arguments.with_text)
    say(f"Wrote {arguments.output}")
    return 0

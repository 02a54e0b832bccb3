"""The commands `restore`, `undo`, `check` and `repair`, which get back what was removed or damaged."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from inspector import api
from inspector.api.repair_advice import conclusion_of
from inspector.cli import options
from inspector.cli.output import report, say, say_json, say_table
from inspector.cli.writing import add_destination, say_write_result
from inspector.config import Config


def configure_restore(parser: ArgumentParser) -> None:
    options.add_session(parser)
    parser.epilog = "With neither --round nor --query, all that the last compaction removed comes back."
    parser.add_argument(
        "--round",
        type=options.round_number,
        action="extend",
        nargs="+",
        metavar="N",
        help="bring back these rounds, numbered as in the session that they were removed from",
    )
    parser.add_argument("--query", metavar="TEXT", help="bring back the removed rounds that best match these words")
    parser.add_argument("--list", action="store_true", help="only list the chosen rounds, or else all removed rounds")
    add_destination(parser, allow_in_place=False)


def run_restore(arguments: Namespace, config: Config) -> int:
    session = api.open(arguments.session, config)
    if not arguments.list:
        draft = session.prepare_restore(arguments.round or (), arguments.query)
        result = session.write(draft, arguments.output, dry_run=arguments.dry_run)
        report(result.notices)
        say_write_result(result, arguments.json)
        return 0
    removed = session.removed_rounds(arguments.round or (), arguments.query)
    report(removed.notices)
    if arguments.json:
        say_json(removed.rounds)
    else:
        say_table(
            [">round", "from", "what"], ([row.round or "", Path(row.source).name, row.text] for row in removed.rounds)
        )
    return 0


def configure_undo(parser: ArgumentParser) -> None:
    options.add_session(parser)
    options.add_json(parser)


def run_undo(arguments: Namespace, config: Config) -> int:
    session = api.open(arguments.session, config)
    result = session.undo()
    report(result.notices)
    if arguments.json:
        say_json(result)
    elif result.removed:
        say(f"Removed {session.path}; its source is {result.session}.")
    else:
        say(f"{session.path} is as it was before.")
    return 0


def configure_check(parser: ArgumentParser) -> None:
    options.add_session(parser)
    options.add_json(parser)


def run_check(arguments: Namespace, config: Config) -> int:
    session = api.open(arguments.session, config)
    result = session.check()
    report(result.notices)
    if arguments.json:
        say_json(result)
    else:
        for fault in result.faults:
            say(f"line {fault.line}: {fault.severity}: {fault.kind}: {fault.message}")
        say(conclusion_of(session, result))
    return 1 if result.broken else 0


def configure_repair(parser: ArgumentParser) -> None:
    options.add_session(parser)
    options.add_json(parser)
    parser.add_argument(
        "--output",
        type=Path,
        metavar="F",
        help="write this new file (default: a new session in the client's own folder)",
    )
    parser.add_argument(
        "--branch",
        type=int,
        metavar="LINE",
        help="make the copy resume the branch that holds this line; `check` names the lines",
    )


def run_repair(arguments: Namespace, config: Config) -> int:
    result = api.open(arguments.session, config).repair(arguments.output, arguments.branch)
    report(result.notices)
    if arguments.json:
        say_json(result)
    else:
        say("\n".join([*result.changes, f"Wrote {result.output}", "Resume it with:", f"  {result.resume}"]))
    return 0

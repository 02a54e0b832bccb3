"""The commands `show`, `forgot` and `compare`, which look into one session."""

from argparse import ArgumentParser, Namespace

from inspector import api
from inspector.cli import options
from inspector.cli.opening import open_and_report
from inspector.cli.output import report, say, say_json, say_table
from inspector.config import Config
from inspector.text import one_line


def configure_show(parser: ArgumentParser) -> None:
    options.add_session(parser)
    parser.add_argument("rounds", type=options.round_or_range, metavar="N[:M]", help="print round N, or rounds N to M")
    options.add_json(parser)


def run_show(arguments: Namespace, config: Config) -> int:
    session = api.open_to_read(arguments.session, config)
    result = session.show(*arguments.rounds)
    report([*session.notices, *result.notices])
    if arguments.json:
        say_json(result.rounds)
        return 0
    for shown in result.rounds:
        where = "" if shown.source == session.path else f" of the earlier session {one_line(shown.session_id)}"
        say(f"=== Round {shown.round}{where} ({'live' if shown.live else 'history'}) ===\n")
        for block in shown.blocks:
            title = " ".join(filter(None, [block.kind, one_line(block.tool), "(failed)" if block.error else ""]))
            say(f"[{title}]\n{block.text}\n")
    return 0


def configure_forgot(parser: ArgumentParser) -> None:
    options.add_session(parser)
    parser.add_argument(
        "--summary", type=options.summary_number, metavar="K", help="look at the K-th compaction (default: the last)"
    )
    options.add_json(parser)


def run_forgot(arguments: Namespace, config: Config) -> int:
    result = open_and_report(arguments, config).forgot(arguments.summary)
    report(result.notices)
    if arguments.json:
        say_json(result.losses)
    elif result.losses:
        rows = ([loss.round, loss.kind, one_line(loss.text, 100)] for loss in result.losses)
        say_table([">round", "kind", "not in the summary"], rows)
    else:
        say("That summary lacks nothing that we can tell.")
    return 0


def configure_compare(parser: ArgumentParser) -> None:
    options.add_session(parser)
    options.add_window(parser)
    options.add_json(parser)


def run_compare(arguments: Namespace, config: Config) -> int:
    from inspector.api.comparing import COLUMNS

    outcomes = open_and_report(arguments, config).compare()
    if arguments.json:
        say_json(outcomes)
    else:
        say_table(COLUMNS, (outcome.cells for outcome in outcomes))
    return 0

"""The command `simulate`, which replays a session's growth under other compaction policies."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import fields

from inspector.api import Knobs, Simulation, policies
from inspector.api.simulating import Recorded
from inspector.cli import options
from inspector.cli.opening import open_and_report
from inspector.cli.output import say, say_json, say_table
from inspector.config import Config
from inspector.quantities import count_of, format_dollars, format_rounds

_COLUMNS = ["policy", ">compactions", "after round", ">~peak", ">~cost", ">~kept", "overflows in round"]


def configure_simulate(parser: ArgumentParser) -> None:
    options.add_session(parser)
    known = policies()
    parser.add_argument(
        "--policy",
        action="extend",
        nargs="+",
        choices=known,
        metavar="NAME",
        help="simulate these policies, from the list below (default: the first six)",
    )
    options.list_in_help(parser, "policies", known)
    options.add_window(parser)
    for knob in fields(Knobs):  # Each setting of the simulator becomes a flag.
        flag, about = f"--{knob.name.replace('_', '-')}", knob.metadata["about"]
        is_switch = knob.metadata["least"] is None  # Only a number has a least value.
        if is_switch:
            parser.add_argument(flag, action=BooleanOptionalAction, help=about)
        elif knob.name != "window":
            parse = options.tokens if knob.metadata["in_tokens"] else options.whole_number
            parser.add_argument(flag, type=parse, metavar="N", help=about)
    parser.add_argument("--events", action="store_true", help="list what each policy did, round by round")
    options.add_json(parser)


def run_simulate(arguments: Namespace, config: Config) -> int:
    knobs = Knobs(**{knob.name: getattr(arguments, knob.name) for knob in fields(Knobs)})
    simulations = open_and_report(arguments, config).simulate(arguments.policy or (), knobs)
    if arguments.json:
        say_json(simulations)
        return 0
    first = simulations[0]
    rows_of_policies = ([each.policy, *_figures(each), each.overflow_round or ""] for each in simulations)
    say_table(_COLUMNS, [["what happened", *_figures(first.recorded), ""], *rows_of_policies])
    for simulation in simulations:
        if arguments.events and simulation.events:
            say(f"\n{simulation.policy}")
            rows = ([event.round, event.kind, event.text] for event in simulation.events)
            say_table([">round", "event", "what happened"], rows)
    say(f"\n{first.verdict.text}")
    say(f"\n{count_of(first.rounds, 'round')} in a window of {first.window:,}. {first.assumption}")
    if first.recorded.billed_usd:
        say(f"Every row is modelled alike. The recorded usage comes to {format_dollars(first.recorded.billed_usd)}.")
    return 0


def _figures(simulation: Simulation | Recorded) -> list[object]:
    return [
        len(simulation.compactions),
        format_rounds(simulation.compactions),
        f"{simulation.peak_tokens:,}",
        "no price" if simulation.cost_usd is None else format_dollars(simulation.cost_usd),
        f"{simulation.information_kept:.0%}",
    ]

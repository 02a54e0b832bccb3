"""`simulate`."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from dataclasses import fields

from inspector.cli import options
from inspector.cli.output import say, say_json, say_table
from inspector.cli.sessions import report_damage
from inspector.compaction.workspace import Workspace
from inspector.config import Config
from inspector.simulation import ASSUMPTION, POLICIES, Growth, Knobs, Run
from inspector.simulation import simulate as run_policy
from inspector.text import count_of, format_dollars, format_rounds
from inspector.transcript.discovery import locate

_USUAL_POLICIES = [name for name in POLICIES if not name.startswith("progressive-")]
_COLUMNS = ["policy", ">compactions", "after round", ">~peak", ">~cost", ">~kept", "overflows in round"]
_COUNTS = ("failures", "cache_minutes")  # The other numbers are tokens.


def configure_simulate(parser: ArgumentParser) -> None:
    options.add_session(parser)
    parser.add_argument(
        "--policy",
        action="extend",
        nargs="+",
        choices=POLICIES,
        metavar="NAME",
        help="; ".join(f"{name}: {about[0].lower()}{about[1:]}" for name, about in POLICIES.items()),
    )
    options.add_window(parser)
    for knob in fields(Knobs):
        flag, about = f"--{knob.name.replace('_', '-')}", knob.metadata["about"]
        if knob.metadata["least"] is None:
            parser.add_argument(flag, action=BooleanOptionalAction, help=about)
        elif knob.name != "window":
            parser.add_argument(
                flag, type=options.whole if knob.name in _COUNTS else options.tokens, metavar="N", help=about
            )
    parser.add_argument("--events", action="store_true", help="list what each policy did, round by round")
    options.add_json(parser)


def simulate(arguments: Namespace, config: Config) -> int:
    knobs = Knobs(**{knob.name: getattr(arguments, knob.name) for knob in fields(Knobs)})
    workspace = Workspace.open(locate(arguments.session, config), config)
    report_damage(workspace.session)
    growth = Growth.of(workspace)
    runs = [run_policy(growth, name, config, knobs) for name in dict.fromkeys(arguments.policy or _USUAL_POLICIES)]
    if arguments.json:
        say_json([_as_json(run) for run in runs])
        return 0
    say_table(_COLUMNS, map(_row, runs))
    for run in runs if arguments.events else ():
        if run.events:
            say(f"\n{run.policy}")
            say_table([">round", "event", "what happened"], run.events)
    say(f"\n{count_of(len(growth.steps), 'round')} in a window of {runs[0].limits.window:,}. {ASSUMPTION}")
    return 0


def _row(run: Run) -> list[object]:
    rounds = [len(run.compactions), format_rounds(run.compactions), f"{run.peak_tokens:,}"]
    cost = "no price" if run.cost_usd is None else format_dollars(run.cost_usd)
    return [run.policy, *rounds, cost, f"{run.information_kept:.0%}", run.overflow or ""]


def _as_json(run: Run) -> dict[str, object]:
    return {
        "policy": run.policy,
        "compactions": run.compactions,
        "peak_tokens": run.peak_tokens,
        "cost_usd": run.cost_usd,
        "summary_cost_usd": run.summary_cost_usd,
        "rewritten_tokens": run.rewritten_tokens,
        "information_kept": run.information_kept,
        "overflow_round": run.overflow,
        "window": run.limits.window,
        "thresholds": run.limits.thresholds._asdict(),
        "assumption": ASSUMPTION,
        "curve": [{"round": number, "context_tokens": tokens} for number, tokens in run.curve.items()],
        "events": [event._asdict() for event in run.events],
    }

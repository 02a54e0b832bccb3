"""Holds the simulator against real sessions: python -m tests.measure.backtest [FOLDER] [--speed]"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from inspector.compaction.workspace import Workspace
from inspector.config import Config
from inspector.errors import Refused
from inspector.simulation import Growth, Knobs, policies, simulate
from inspector.tokens.limits import LARGE_WINDOW, SMALL_WINDOW
from tests.support.builder import Builder
from tests.support.shared import SHARED

CLOSE_ENOUGH = 2  # rounds


class Case(NamedTuple):
    first: bool  # the session's first compaction
    real: int
    simulated: int | None

    @property
    def hit(self):
        return self.simulated is not None and abs(self.simulated - self.real) <= CLOSE_ENOUGH


def window_of(workspace):
    """Not the inferred window, which already knows where the session compacted."""
    return Knobs(window=LARGE_WINDOW if workspace.session.peak > SMALL_WINDOW else SMALL_WINDOW)


def cases(workspace):
    """Each automatic compaction, simulated from the session's start or from the round after the compaction before."""
    start = 0
    for each in workspace.session.compactions:
        if each.trigger == "auto":
            run = simulate(Growth.of(workspace, start), "claude-code", workspace.config, window_of(workspace))
            yield Case(not start, each.after_round, next(iter(run.compactions), None))
        start = each.after_round


def wrong_rounds(workspace):
    """The measured rounds that `none` does not reproduce to the token."""
    curve = simulate(Growth.of(workspace), "none", workspace.config).curve
    usages = ((number, workspace.session.rounds[number - 1].usage) for number in curve)
    return [number for number, usage in usages if usage and usage.context and usage.context != curve[number]]


def backtest(folder, config):
    found, plain, wrong, cost_errors = [], 0, 0, []
    for path in sorted(folder.rglob("*.jsonl")):
        try:
            workspace = Workspace.open(path, config)
        except Refused:
            continue
        session, name = workspace.session, path.relative_to(folder)
        for case in cases(workspace):
            found.append(case)
            verdict = "" if case.hit else "MISS"
            print(f"{name} ({session.header.version}): real {case.real}, simulated {case.simulated} {verdict}")
        if session.compactions or not session.rounds:
            continue
        plain += 1
        if rounds := wrong_rounds(workspace):
            wrong += 1
            print(f"{name}: `none` differs from the measured curve in rounds {rounds}")
        growth = Growth.of(workspace)
        if session.format.name == "claude-code" and (fired := simulate(growth, "claude-code", config).compactions):
            print(f"{name} ({session.header.version}): never compacted, but simulated after {fired}")
        cost = simulate(growth, "none", config).cost_usd
        if cost and workspace.status.cost and len(growth.steps) == len(session.rounds):
            cost_errors.append(abs(cost / workspace.status.cost - 1))
    for label, some in (("first", [each for each in found if each.first]), ("all", found)):
        print(f"{label} auto-compactions within {CLOSE_ENOUGH} rounds: {sum(each.hit for each in some)} of {len(some)}")
    print(f"never compacted, and reproduced to the token: {plain - wrong} of {plain}")
    if cost_errors:
        median, worst = statistics.median(cost_errors), max(cost_errors)
        print(f"cost of `none` against the record, {len(cost_errors)} sessions: median {median:.1%}, worst {worst:.1%}")


def speed(config, folder):
    for label, largest in (("about 1,300 tokens a round", 7_000), ("about 400 tokens a round", 1_600)):
        session = Builder()
        for number in range(2_000):
            if not number % 25:
                session.prompt("Go on with the next module.")
            session.read(f"/app/f{number % 40}.py", "x" * session.random.randrange(largest), think="Hm.", say="Next.")
        workspace = Workspace.open(session.write(folder / f"{largest}.jsonl"), config)
        started = time.process_time()
        growth = Growth.of(workspace)
        print(f"2,000 rounds, {label}: prepared once in {time.process_time() - started:.2f} s")
        for policy in policies():
            started = time.process_time()
            run = simulate(growth, policy, config, Knobs(window=SMALL_WINDOW))
            print(f"  {policy:26}{time.process_time() - started:.3f} s  {len(run.compactions):5} compactions")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=SHARED and SHARED / "corpus")
    parser.add_argument("--speed", action="store_true", help="time each policy over 2,000 synthetic rounds")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        config = Config(env={}, home=Path(name), data_folder=Path(name))
        if arguments.speed:
            speed(config, Path(name))
        elif arguments.folder:
            backtest(arguments.folder, config)
        else:
            parser.error("name a folder of transcripts, or set INSPECTOR_SHARED")


if __name__ == "__main__":
    main()

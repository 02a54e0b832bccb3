"""Measures speed and memory against a floor, in one run: a process that calls orjson.loads on each line.

Needs Linux or macOS and 4 GB of free disk. Prints a Markdown table.
"""

import argparse
import gc
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median, quantiles
from unittest.mock import patch

import orjson

from inspector.transcript.formats.base import Format
from inspector.transcript.formats.claude import usual_records
from inspector.transcript.formats.claude.reader import ClaudeCode
from inspector.transcript.reader import open_session
from tests.bench.growth import growth
from tests.bench.inputs import grow
from tests.bench.plugin import plugin
from tests.bench.processes import Checkout, Cost, cpu_seconds, measure
from tests.bench.reader import reader
from tests.bench.terminal import Terminal

FLOOR = "import sys, orjson\nfor name in sys.argv[1:]:\n    for line in open(name, 'rb'): orjson.loads(line)"
EMPTY_APP = (
    "from textual.app import App\nfrom textual.widgets import Static\n"
    "class Empty(App):\n    def compose(self): yield Static('painted')\nEmpty().run()"
)
IDLE_SECONDS = 20


class Bench:
    """The inputs, the checkouts that are measured, and the table of results.

    `ours` is the checkout that this file is in, and `other` the one given as --against, if any. Measurements are
    passed around as a dict from each checkout to its list of costs, which were taken in turns.
    """

    def __init__(self, folder, runs, against):
        self.folder, self.runs, self.growers = folder, runs, {}
        self.ours = Checkout(Path(__file__).parents[2], folder / "our-home")
        self.other = Checkout(against, folder / "other-home") if against else None
        self.checkouts = [self.ours, self.other] if self.other else [self.ours]

    def file(self, megabytes):
        """Returns a transcript of that size, in a client folder of its own where the peers find it."""
        path = self.folder / f"{megabytes}/projects/-home-dev-app/00000000-0000-4000-8000-000000000000.jsonl"
        if megabytes not in self.growers:
            self.growers[megabytes] = grow(path, megabytes)
        return path

    def commands(self, megabytes):
        path = self.file(megabytes)
        middle = self.growers[megabytes].rounds // 2
        return {
            "status": ["status", path, "--json"],
            "compact": ["compact", path, "--up-to", middle * 2 - 100, "--output", "out.jsonl", "--json"],
            "compact, keeping half": ["compact", path, "--up-to", middle, "--output", "out.jsonl", "--json"],
            "search": ["search", path, "exit_on_error", "--json"],
        }

    def in_turn(self, run_number):
        """Returns the checkouts in an order that swaps with every run, so that neither gains from going first."""
        return self.checkouts[::-1] if run_number % 2 else self.checkouts

    def no_costs(self):
        return {checkout: [] for checkout in self.checkouts}

    def floor(self, files):
        return measure([sys.executable, "-c", FLOOR, *files], self.ours.env)

    def time_command(self, arguments, files, runs=None):
        """Runs the floor on the files and the command in each checkout, in turns. Returns the floors and the costs."""
        floors, costs = [], self.no_costs()
        for number in range(runs or self.runs):
            floors.append(self.floor(files))
            for checkout in self.in_turn(number):
                checkout.empty_the_cache()
                costs[checkout].append(checkout.run(arguments))
        return floors, costs

    def report_command(self, what, arguments, files, target, runs=None):
        floors, costs = self.time_command(arguments, files, runs)
        self.row(what, figures(costs[self.ours], floors), target, self.comparison(costs))

    def comparison(self, costs):
        """Describes our costs as multiples of the other checkout's, so that under 1 is better."""
        if not self.other:
            return ""
        ours, theirs = costs[self.ours], costs[self.other]
        # CPU times are added up, because a single key press takes about one step of that clock.
        cpu = sum(cost.cpu for cost in ours) / sum(cost.cpu for cost in theirs)
        text = f"{wall_ratio(ours, theirs):.2f}× wall, {cpu:.2f}× CPU"
        if ours[0].megabytes:
            text += f", {median_megabytes(ours) / median_megabytes(theirs):.2f}× memory"
        return text

    def row(self, what, result, target="", comparison=""):
        cells = [what, result, target, comparison] if self.other else [what, result, target]
        print(f"| {' | '.join(cells)} |", flush=True)


def wall_ratio(costs, baselines):
    """Returns the median ratio of wall times, over pairs that were measured side by side."""
    return median(cost.wall / baseline.wall for cost, baseline in zip(costs, baselines, strict=True))


def median_seconds(costs):
    return median(cost.wall for cost in costs)


def median_megabytes(costs):
    return median(cost.megabytes for cost in costs)


def figures(costs, floors):
    return (
        f"{wall_ratio(costs, floors):.2f}× the floor, {median_seconds(costs):.2f} s, {median_megabytes(costs):.0f} MB"
    )


@contextmanager
def loaded_apps(checkouts, paths, settling_seconds):
    """Opens each checkout's app on its path, and gives them by checkout once they have loaded and stopped drawing."""
    with ExitStack() as stack:
        apps = {}
        for checkout, path in zip(checkouts, paths, strict=True):
            app = apps[checkout] = stack.enter_context(checkout.open_app(path))
            app.wait_for("Round ")
            app.drain(settling_seconds)
        yield apps


def cost_until_drawn(app, text, cpu_before, quiet_seconds):
    """Returns the time from now until the app draws the text, and the CPU time that it uses until it is quiet."""
    start = time.perf_counter()
    wall = app.wait_for(text) - start
    app.drain(quiet_seconds)
    return Cost(wall, cpu_seconds(app) - cpu_before)


def commands(bench):
    targets = {
        "status": "1.1×, 100 MB",
        "compact": "2.5×, 150 MB",
        "compact, keeping half": "4×, 150 MB",
        "search": "1.5×",
    }
    bench.report_command("status, 1 MB", bench.commands(1)["status"], [bench.file(1)], "4×", 3 * bench.runs)
    for megabytes in (10, 100):
        for name, arguments in bench.commands(megabytes).items():
            target = targets[name] if megabytes == 100 else ""
            bench.report_command(f"{name}, {megabytes} MB", arguments, [bench.file(megabytes)], target)


def decoder(bench):
    """Compares the index's own decoder with a full parse: alone, and as a part of indexing a file."""
    path = bench.file(100)

    def cpu_of(work):
        start = time.process_time()
        work()
        return time.process_time() - start

    def each_line(parse):
        with path.open("rb", buffering=2**18) as file:
            for line in file:
                parse(line)

    def index_by_full_parse():
        with patch.object(ClaudeCode, "add_usual_line", Format.add_usual_line):
            open_session(path)

    for what, quick, full, target in (
        ("decoding", lambda: each_line(usual_records.decode), lambda: each_line(orjson.loads), "0.5×"),
        ("indexing", lambda: open_session(path), index_by_full_parse, ""),
    ):
        ratios = []
        for _ in range(bench.runs):
            gc.collect()
            gc.disable()  # The commands too all but turn it off.
            ratios.append(cpu_of(quick) / cpu_of(full))
            gc.enable()
        bench.row(f"{what}, 100 MB", f"{median(ratios):.2f}× the CPU time with a full parse", target)


def scaling(bench):
    for name in ("status", "compact", "search"):
        _, small = bench.time_command(bench.commands(100)[name], [bench.file(100)], 3)
        floors, large = bench.time_command(bench.commands(1000)[name], [bench.file(1000)], 3)
        growth = median_seconds(large[bench.ours]) / median_seconds(small[bench.ours])
        result = f"{growth:.1f}× the time of 100 MB; {figures(large[bench.ours], floors)}"
        bench.row(f"{name}, 1 GB", result, "11×", bench.comparison(large))


def listing(bench):
    folder = bench.folder / "many"
    for number in range(1000):
        path = folder / f"project-{number % 40}" / f"{number}.jsonl"
        if number < 40:
            grow(path, 2, seed=number)
        else:
            shutil.copyfile(path.with_stem(str(number % 40)), path)
    files = list(folder.rglob("*.jsonl"))
    bench.report_command("list, 1,000 sessions of 2 MB", ["list", folder, "--json"], files, "0.25×", 3)
    shutil.rmtree(folder)


def first_screen(bench):
    def cost_of_starting(app, text):
        with app:
            return Cost(app.wait_for(text) - app.started, cpu_seconds(app))

    for megabytes in (1, 100, 1000):
        path, floors, costs = bench.file(megabytes), [], bench.no_costs()
        for number in range(bench.runs):
            floors.append(cost_of_starting(Terminal([sys.executable, "-c", EMPTY_APP], bench.ours.env), "painted"))
            for checkout in bench.in_turn(number):
                costs[checkout].append(cost_of_starting(checkout.open_app(path), "auto-compact"))
        result = f"{wall_ratio(costs[bench.ours], floors):.2f}× an empty Textual app"
        bench.row(f"first useful screen, {megabytes:,} MB", result, "1.5×", bench.comparison(costs))


def tailing(bench):
    for megabytes in (1, 100):
        # Each app tails a copy of its own, so that only one of them works at a time.
        paths = {checkout: checkout.home / "tailed.jsonl" for checkout in bench.checkouts}
        for path in paths.values():
            shutil.copyfile(bench.file(megabytes), path)
        costs = bench.no_costs()
        with loaded_apps(bench.checkouts, paths.values(), settling_seconds=3) as apps:
            for number in range(25):
                marker = f"mark{number}x"
                lines = bench.growers[megabytes].next_round(marker)
                for checkout in bench.in_turn(number):
                    cpu_before = cpu_seconds(apps[checkout])
                    with paths[checkout].open("ab") as file:
                        file.write(lines)
                    costs[checkout].append(cost_until_drawn(apps[checkout], marker, cpu_before, 0.3))
            idle = {checkout: idle_share(app) for checkout, app in apps.items()}
        result = f"{median_seconds(costs[bench.ours]) * 1e3:.0f} ms, median"
        bench.row(f"append to screen, {megabytes} MB open", result, "100 ms", bench.comparison(costs))
    other_idle = f"it takes {idle[bench.other]:.1%}" if bench.other else ""
    bench.row("idle while tailing", f"{idle[bench.ours]:.1%} of a core", "1%", other_idle)


def idle_share(app):
    before = cpu_seconds(app)
    app.drain(IDLE_SECONDS)
    return (cpu_seconds(app) - before) / IDLE_SECONDS


def cursor(bench):
    path, costs = bench.folder / "long.jsonl", bench.no_costs()
    rounds = grow(path, rounds=20_000, scale=0.05).rounds
    with loaded_apps(bench.checkouts, [path] * len(bench.checkouts), settling_seconds=5) as apps:
        for app in apps.values():
            app.type("s")
            app.drain(1)
        for number in range(rounds - 1, rounds - 101, -1):
            for checkout in bench.in_turn(number):
                cpu_before = cpu_seconds(apps[checkout])
                apps[checkout].type("k")
                costs[checkout].append(cost_until_drawn(apps[checkout], f"keep {number}–", cpu_before, 0.1))
    delays = [cost.wall * 1e3 for cost in costs[bench.ours]]
    result = f"{quantiles(delays, n=20)[-1]:.0f} ms at p95, {median(delays):.0f} ms median"
    bench.row("cursor move with prediction, 20,000 rounds", result, "30 ms", bench.comparison(costs))


def peers(bench):
    """Measures those of the other tools that are on the PATH."""
    path = bench.file(100)
    env = bench.ours.env | {
        "CLAUDE_CONFIG_DIR": str(path.parents[2]),
        **{f"COZEMPIC_NO_{feature}": "1" for feature in ("AUTO_UPDATE", "TELEMETRY", "GLOBAL_INIT")},
    }
    for words in (
        ["ccusage", "session", "--json", "--offline"],
        ["cozempic", "diagnose", path],
        ["cozempic", "treat", path, "-rx", "standard"],  # A dry run: it does less than our compact.
    ):
        if shutil.which(words[0]):
            is_rival_of_status = words[0] == "ccusage"
            floors, costs, statuses = [], [], []
            for _ in range(bench.runs if is_rival_of_status else 3):
                floors.append(bench.floor([path]))
                costs.append(measure(words, env))
                if is_rival_of_status:
                    statuses.append(bench.ours.run(bench.commands(100)["status"]))
            bench.row(f"{words[0]} {words[1]}, 100 MB", figures(costs, floors))
            if is_rival_of_status:
                bench.row("status, 100 MB, in turns with it", f"{wall_ratio(statuses, costs):.2f}× ccusage", "1×")


PARTS = {
    part.__name__: part
    for part in (commands, decoder, scaling, growth, listing, first_screen, tailing, cursor, reader, plugin, peers)
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--against", type=Path, metavar="PATH", help="also run this checkout, in turns, and compare")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="inspector-bench-") as scratch:
        bench = Bench(Path(scratch), options.runs, options.against)
        bench.row("what", "measured", "target", f"against {options.against}")
        bench.row("---", "---", "---", "---")
        for part in options.only:
            PARTS[part](bench)


if __name__ == "__main__":
    main()

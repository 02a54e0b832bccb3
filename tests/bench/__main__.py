"""Measures speed and memory against a floor, in one run: a process that calls orjson.loads on each line.

Needs Linux or macOS and 4 GB of free disk. Prints a Markdown table.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.bench.inputs import grow
from tests.bench.terminal import Terminal

FLOOR = "import sys, orjson\nfor name in sys.argv[1:]:\n    for line in open(name, 'rb'): orjson.loads(line)"
EMPTY_APP = (
    "from textual.app import App\nfrom textual.widgets import Static\n"
    "class Empty(App):\n    def compose(self): yield Static('painted')\nEmpty().run()"
)
# A child's peak memory starts at its parent's, so a small process stands between.
MEASURED = (
    "import os, subprocess, sys, time\nstart = time.perf_counter()\n"
    "_, code, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=-3, stderr=-3).pid, 0)\n"
    "print(time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == 'darwin' else 1e3 / 1.024), code)"
)
INSPECTOR = str(Path(sys.executable).with_name("inspector"))


class RepairCopy:
    def __init__(self, folder, runs):
        self.folder, self.runs, self.growers = folder, runs, {}
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TERM": "xterm-256color", "LANG": "C.UTF-8"}

    def file(self, megabytes):
        """Each in a client folder of its own, where the peers find it."""
        path = self.folder / f"{megabytes}/projects/-home-dev-app/00000000-0000-4000-8000-000000000000.jsonl"
        if megabytes not in self.growers:
            self.growers[megabytes] = grow(path, megabytes)
        return path

    def compare(self, command, files, runs=None, env=None):
        """Medians of alternating runs: seconds, times the floor, and peak megabytes."""
        taken = []
        for _ in range(runs or self.runs):
            floor, _ = self._run([sys.executable, "-c", FLOOR, *files], env)
            seconds, memory = self._run(command, env)
            taken.append((seconds, seconds / floor, memory))
            (self.folder / "out.jsonl").unlink(missing_ok=True)
        return [statistics.median(each) for each in zip(*taken, strict=True)]

    def _run(self, command, env):
        words = [sys.executable, "-S", "-c", MEASURED, *map(str, command)]
        seconds, memory, code = subprocess.check_output(words, env=self.env | (env or {}), cwd=self.folder).split()
        if int(code):
            raise SystemExit(f"failed: {command}")
        return float(seconds), float(memory)

    def commands(self, megabytes):
        path = self.file(megabytes)
        middle = self.growers[megabytes].rounds // 2
        return {
            "status": [INSPECTOR, "status", path, "--json"],
            "compact": [INSPECTOR, "compact", path, "--up-to", middle * 2 - 100, "--output", "out.jsonl", "--json"],
            "compact, keeping half": [INSPECTOR, "compact", path, "--up-to", middle, "--output", "out.jsonl", "--json"],
            "search": [INSPECTOR, "search", path, "exit_on_error", "--json"],
        }

    def app(self, path):
        return Terminal([INSPECTOR, str(path)], self.env)


def row(what, result, target=""):
    print(f"| {what} | {result} | {target} |", flush=True)


def figures(seconds, ratio, memory):
    return f"{ratio:.2f}× the floor, {seconds:.2f} s, {memory:.0f} MB"


def commands(bench):
    targets = {"status": "2×, 100 MB", "compact": "4×, 150 MB", "compact, keeping half": "4×, 150 MB", "search": "3×"}
    row("status, 1 MB", figures(*bench.compare(bench.commands(1)["status"], [bench.file(1)], 3 * bench.runs)), "4×")
    for megabytes in (10, 100):
        for name, command in bench.commands(megabytes).items():
            found = bench.compare(command, [bench.file(megabytes)])
            row(f"{name}, {megabytes} MB", figures(*found), targets[name] if megabytes == 100 else "")


def scaling(bench):
    for name in ("status", "compact", "search"):
        small, large = (bench.compare(bench.commands(size)[name], [bench.file(size)], 3) for size in (100, 1000))
        row(f"{name}, 1 GB", f"{large[0] / small[0]:.1f}× the time of 100 MB; {figures(*large)}", "11×")


def listing(bench):
    folder = bench.folder / "many"
    for number in range(1000):
        path = folder / f"project-{number % 40}" / f"{number}.jsonl"
        if number < 40:
            grow(path, 2, seed=number)
        else:
            shutil.copyfile(path.with_stem(str(number % 40)), path)
    found = bench.compare([INSPECTOR, "list", folder, "--json"], list(folder.rglob("*.jsonl")), 3)
    row("list, 1,000 sessions of 2 MB", figures(*found), "0.25×")
    shutil.rmtree(folder)


def first_screen(bench):
    for megabytes in (1, 100, 1000):
        path, ratios = bench.file(megabytes), []
        for _ in range(bench.runs):
            with Terminal([sys.executable, "-c", EMPTY_APP], bench.env) as empty:
                floor = empty.wait_for("painted") - empty.started
            with bench.app(path) as app:
                ratios.append((app.wait_for("auto-compact") - app.started) / floor)
        row(f"first useful screen, {megabytes:,} MB", f"{statistics.median(ratios):.2f}× an empty Textual app", "1.5×")


def tailing(bench):
    for megabytes in (1, 100):
        path, delays = bench.file(megabytes), []
        with bench.app(path) as app:
            app.wait_for("would summarise")
            app.drain(3)
            for number in range(25):
                lines = bench.growers[megabytes].next_round(f"mark{number}x")
                with path.open("ab") as file:
                    file.write(lines)
                start = time.perf_counter()
                delays.append(app.wait_for(f"mark{number}x") - start)
                app.drain()
            process = psutil.Process(app.process.pid)
            before = sum(process.cpu_times()[:2])
            app.drain(20)
            idle = (sum(process.cpu_times()[:2]) - before) / 20
        row(f"append to screen, {megabytes} MB open", f"{statistics.median(delays) * 1e3:.0f} ms, median", "100 ms")
    row("idle while tailing", f"{idle:.1%} of a core", "1%")


def cursor(bench):
    grow(path := bench.folder / "long.jsonl", rounds=20_000, scale=0.05)
    with bench.app(path) as app:
        app.wait_for("would summarise")
        app.drain(5)
        app.type("s")
        app.drain(1)
        delays = []
        for number in range(19_999, 19_899, -1):
            start = time.perf_counter()
            app.type("k")
            delays.append(app.wait_for(f"keep {number}–") - start)
            app.drain(0.1)
    median, high = statistics.median(delays) * 1e3, statistics.quantiles(delays, n=20)[-1] * 1e3
    row("cursor move with prediction, 20,000 rounds", f"{high:.0f} ms at p95, {median:.0f} ms median", "30 ms")


def peers(bench):
    """Those that are on the PATH."""
    path = bench.file(100)
    env = {
        "CLAUDE_CONFIG_DIR": str(path.parents[2]),
        **{f"COZEMPIC_NO_{each}": "1" for each in ("AUTO_UPDATE", "TELEMETRY", "GLOBAL_INIT")},
    }
    for words in (
        ["ccusage", "session", "--json", "--offline"],
        ["cozempic", "diagnose", path],
        ["cozempic", "treat", path, "-rx", "standard"],  # A dry run: it does less than our compact.
    ):
        if shutil.which(words[0]):
            row(f"{words[0]} {words[1]}, 100 MB", figures(*bench.compare(words, [path], 3, env)))


PARTS = {each.__name__: each for each in (commands, scaling, listing, first_screen, tailing, cursor, peers)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    print("| what | measured | target |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory(prefix="inspector-bench-") as scratch:
        shared = RepairCopy(Path(scratch), options.runs)
        for part in options.only:
            PARTS[part](shared)

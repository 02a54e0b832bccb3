"""Measures the commands that cover all sessions, and the idle list: python -m tests.bench.all_sessions

Needs Linux or macOS, and free disk for the sessions: 2 GB by default. Prints a Markdown table. ccusage is measured too
if it is on the PATH. To add a measurement, write a function that takes the `Bench`, and add it to `PARTS`.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from statistics import median

from tests.bench.inputs import Grower
from tests.bench.processes import Checkout, cpu_seconds, measure
from tests.bench.search import search
from tests.support.builder import working_session

PROJECTS = 25
TEMPLATES = 20  # Sessions are made from so many different ones, by giving them ids of their own.
FORK_EVERY = 20  # One session in so many repeats the first half of the one before it.
IDLE_SECONDS = 60
CCUSAGE = ["ccusage", "claude", "daily", "--json", "--offline"]
_ID = re.compile(rb'"(msg_|req_|toolu_)')


class Session(Grower):
    """As in real files, all lines of a reply have one `requestId`. ccusage counts a request for each that differs."""

    def add(self, type, **fields):
        record = super().add(type, **fields)
        if type == "assistant":
            record["requestId"] = record["message"]["id"].replace("msg_", "req_")
        return record


def write_sessions(folder, count, megabytes):
    """Writes synthetic sessions into a client's `projects` folder, and returns their paths, the oldest first."""
    templates = []
    for seed in range(min(TEMPLATES, count)):
        grower, rounds, size = Session(seed), [], 0
        grower.clock += timedelta(days=seed)
        while size < megabytes * 10**6:
            rounds.append(grower.next_round())
            size += len(rounds[-1])
        templates.append(
            (grower.session_id, b"".join(rounds[: len(rounds) // 2]), b"".join(rounds[len(rounds) // 2 :]))
        )
    paths = []
    for number in range(count):
        source = number - 1 if number % FORK_EVERY == FORK_EVERY - 1 else number
        old_id, start, end = templates[source % len(templates)]
        session_id, project = f"{number:08x}{old_id[8:]}", f"app{source % PROJECTS}"
        content = _ID.sub(rb'"\g<1>%08x' % source, start) + _ID.sub(rb'"\g<1>%08x' % number, end)
        content = content.replace(old_id.encode(), session_id.encode()).replace(b"/dev/app", f"/dev/{project}".encode())
        paths.append(folder / f"-home-dev-{project}" / f"{session_id}.jsonl")
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        paths[-1].write_bytes(content)
    return paths


class Bench:
    """A home with many sessions, and one with none."""

    def __init__(self, folder, options):
        self.folder, self.options = folder, options
        self.empty = self.checkout("empty")

    def checkout(self, name):
        return Checkout(Path(__file__).parents[2], self.folder / name)

    @cached_property
    def full(self):
        """The checkout whose home holds the sessions. They are written when it is first asked for."""
        full = self.checkout("full")
        self.paths = write_sessions(full.home / ".claude/projects", self.options.sessions, self.options.megabytes)
        return full

    def empty_the_cache(self):
        for path in self.full.home.rglob("sessions.sqlite"):
            path.unlink()

    def compare(self, what, ours, theirs, target, runs=None):
        """Runs two functions in turns, and prints the median ratio of their costs."""
        pairs = [(ours(), theirs()) for _ in range(runs or self.options.runs)]
        wall, cpu = (median(getattr(a, name) / getattr(b, name) for a, b in pairs) for name in ("wall", "cpu"))
        seconds = " against ".join(f"{median(pair[side].wall for pair in pairs):.2f} s" for side in (0, 1))
        megabytes = max(cost.megabytes for cost, _ in pairs)
        row(what, f"{wall:.2f}× ({seconds}; {cpu:.2f}× the CPU time; {megabytes:.0f} MB)", target)


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def cold(bench):
    def report():
        bench.empty_the_cache()
        return bench.full.run(["report", "--json"])

    if not shutil.which(CCUSAGE[0]):
        row("`report`, empty cache", f"{report().wall:.2f} s; ccusage is not on the PATH", "1× ccusage")
        return
    bench.compare("`report`, empty cache", report, lambda: measure(CCUSAGE, bench.full.env), "1× ccusage", runs=3)
    command = [sys.executable, "-P", "-m", "inspector", "report", "--json"]
    ours = json.loads(subprocess.check_output(command, env=bench.full.env))
    theirs = json.loads(subprocess.check_output(CCUSAGE, env=bench.full.env))["totals"]
    cost, tokens = ours["cost_usd"] / theirs["totalCost"] - 1, ours["tokens"] / theirs["totalTokens"] - 1
    row("Totals against ccusage", f"cost {cost:+.3%}, tokens {tokens:+.3%}", "within 1%")


def warm(bench):
    def nothing():
        return bench.empty.run(["list"])

    def after_a_change():
        with bench.paths[0].open("ab") as file:
            file.write(b"\n")
        return bench.full.run(["report"])

    bench.full.run(["report"])
    target = "1.5× `list` with no session"
    for words in (["report"], ["report", "--json"], ["list"], ["list", "--json"]):
        bench.compare(f"`{' '.join(words)}`, warm cache", lambda words=words: bench.full.run(words), nothing, target)
    bench.compare("`report`, after one session has changed", after_a_change, nothing, "")


def idle(bench):
    checkout, count = bench.checkout("idle"), bench.options.idle_sessions
    folder, content = checkout.home / ".claude/projects", b"".join(working_session(2, size=100).lines())
    for number in range(count):
        (project := folder / f"-home-dev-app{number % PROJECTS}").mkdir(parents=True, exist_ok=True)
        (project / f"{number:08x}-0000-4000-8000-000000000000.jsonl").write_bytes(content)
    checkout.run(["report"])  # This fills the cache, so that the app soon has nothing left to read.
    with checkout.open_app(folder) as app:
        painted = app.wait_for("auto-compact") - app.started
        app.drain(quiet=3)
        before, start = cpu_seconds(app), time.perf_counter()
        while time.perf_counter() - start < IDLE_SECONDS:
            app.drain(quiet=1)
        share = (cpu_seconds(app) - before) / (time.perf_counter() - start)
    row(f"The app's list of {count:,} sessions, idle", f"{share:.2%} of a core; filled after {painted:.1f} s", "1%")


PARTS = {"cold": cold, "warm": warm, "idle": idle, "search": lambda bench: search(bench, row)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sessions", type=int, default=1_000)
    parser.add_argument("--megabytes", type=float, default=2, help="of each session")
    parser.add_argument("--idle-sessions", type=int, default=5_000)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="inspector-bench-") as folder:
        bench = Bench(Path(folder), options)
        row(f"{options.sessions:,} sessions of {options.megabytes:g} MB", "measured", "target")
        row("---", "---", "---")
        for name in options.only:
            PARTS[name](bench)


if __name__ == "__main__":
    main()

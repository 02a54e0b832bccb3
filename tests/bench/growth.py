"""Checks that ten times the input takes every command at most 11 times as long, whichever way the input grows."""

import shutil
from pathlib import Path
from typing import NamedTuple

from inspector.cli.main import COMMANDS
from tests.bench.processes import Checkout, Cost
from tests.bench.shapes import SHAPES, write_session

SMALL_COUNT, LARGE_COUNT = 1_000, 10_000
MOST_GROWTH = 11
SESSION = ".claude/projects/-home-dev-app/00000000-0000-4000-8000-000000000000.jsonl"  # Within the home folder.
# These run in order in one folder, so that a later one can work on what an earlier one wrote.
COMMAND_LINES = (
    "list",
    "report",
    "status SESSION",
    "rounds SESSION",
    "check SESSION",
    "repair SESSION --output repaired.jsonl",
    "explain SESSION",
    "search SESSION the",
    "search --all the",
    "secrets SESSION",
    "show SESSION 2:3",
    "forgot SESSION",
    "export SESSION report.html",
    "export SESSION conversation.md",
    "export SESSION conversation.html --conversation",
    "memory extract SESSION",
    "simulate SESSION",
    "compare SESSION",
    "compact SESSION --target 70% --dry-run",
    "compact SESSION --clear-tool-results --keep-recent 1 --output cleared.jsonl",
    "compact SESSION --all --redact-secrets --dry-run",
    "compact SESSION --target 70% --redact-secrets --output redacted.jsonl",
    "compact SESSION --all --output summarised.jsonl",
    "compact summarised.jsonl --all --dry-run",
    "restore summarised.jsonl --query retry --dry-run",
    "undo summarised.jsonl",
)
# These take no transcript, or open the app, which other parts of the benchmark measure.
NOT_MEASURED = {"install", "uninstall", "demo", "replay"}


class Growth(NamedTuple):
    """What one command costs on a small and a large session of one shape."""

    shape: str
    small: Cost
    large: Cost

    @property
    def ratio(self):
        return self.large.cpu / self.small.cpu


def arguments_of(line):
    return [SESSION if word == "SESSION" else word for word in line.split()]


def growth(bench):
    """Gives each command one row, with its worst shapes. Times are CPU times of the whole process, from one run."""
    checkout = Checkout(Path(__file__).parents[2], bench.folder / "growth-home")
    results = {line: [] for line in COMMAND_LINES}
    for shape in SHAPES:
        small, large = (_costs(checkout, shape, count) for count in (SMALL_COUNT, LARGE_COUNT))
        for line in COMMAND_LINES:
            results[line].append(Growth(shape.__name__.replace("_", " "), small[line], large[line]))
    for line, growths in results.items():
        bench.row(f"ten times the input: `{line}`", _describe(growths), f"{MOST_GROWTH}×")
    for name in sorted(COMMANDS.keys() - NOT_MEASURED - {line.split()[0] for line in COMMAND_LINES}):
        bench.row(f"ten times the input: `{name}`", "not measured; add it to tests/bench/growth.py")


def _costs(checkout, shape, count):
    """Runs every command line in a home that starts empty, so that nothing comes from the cache of another input."""
    shutil.rmtree(checkout.home)
    write_session(checkout.home / SESSION, shape, count)
    return {line: checkout.run(arguments_of(line)) for line in COMMAND_LINES}


def _describe(growths):
    steepest_first = sorted(growths, key=lambda each: -each.ratio)
    shown = [each for each in steepest_first if each.ratio > MOST_GROWTH] or steepest_first[:1]
    slowest = max(growths, key=lambda each: each.large.cpu)
    largest = max(growths, key=lambda each: each.large.megabytes)
    return (
        ", ".join(f"{each.ratio:.1f}× ({each.shape})" for each in shown)
        + f"; at most {slowest.large.cpu:.1f} s ({slowest.shape})"
        + f" and {largest.large.megabytes:.0f} MB ({largest.shape})"
    )

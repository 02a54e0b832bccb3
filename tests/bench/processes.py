"""Runs inspector from a checkout, and measures what a process costs."""

import compileall
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.bench.terminal import Terminal

# A child's peak memory starts at its parent's, so a small process stands between.
_MEASURER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, status)
"""
# With -P, only PYTHONPATH decides which checkout is imported.
_INSPECTOR = [sys.executable, "-P", "-m", "inspector"]


@dataclass(frozen=True)
class Cost:
    wall: float  # seconds
    cpu: float  # seconds, user and system, of all threads
    megabytes: float = 0  # peak memory, where it was measured


def measure(command, env):
    """Runs the command to its end in the home folder, and returns its cost. Exits if it fails."""
    words = [sys.executable, "-S", "-c", _MEASURER, *map(str, command)]
    *figures, status = subprocess.check_output(words, env=env, cwd=env["HOME"]).split()
    if int(status):
        raise SystemExit(f"failed: {command}")
    return Cost(*map(float, figures))


def cpu_seconds(app):
    """Returns the CPU time that a running `Terminal` has used so far. The system counts it in steps of 10 ms."""
    times = psutil.Process(app.process.pid).cpu_times()
    return times.user + times.system


class Checkout:
    """A folder with inspector's source, which runs on this Python's libraries and has a home of its own."""

    def __init__(self, folder, home):
        if not (folder / "inspector/cli/main.py").is_file():
            raise SystemExit(f"{folder} is not a checkout of inspector")
        compileall.compile_dir(folder / "inspector", quiet=1)  # Else its first run would pay for that.
        home.mkdir()
        self.home = home
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "PYTHONPATH": str(folder.resolve()),
        }

    def run(self, arguments):
        """Returns the cost of `inspector ARGUMENT...`, and removes the `out.jsonl` that it may have written."""
        cost = measure([*_INSPECTOR, *arguments], self.env)
        Path(self.home, "out.jsonl").unlink(missing_ok=True)
        return cost

    def empty_the_cache(self):
        for path in self.home.rglob("sessions.sqlite*"):
            path.unlink()

    def open_app(self, path):
        return Terminal([*_INSPECTOR, str(path)], self.env)

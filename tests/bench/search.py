"""Measures the search of all sessions, as a part of `tests.bench.all_sessions`."""

import os
import shutil
import subprocess
import sys
import time
from statistics import median

from tests.bench.processes import measure

RARE = "Quetzalcoatl"
RARE_FOREIGN = "Кецалькоатль"
_LOWER_AND_SEARCH = """
import pathlib, sys
word = sys.argv[1].lower().encode()
print([path for path in pathlib.Path(sys.argv[2]).rglob("*.jsonl") if word in path.read_bytes().lower()])
"""


def plant(path):
    """Puts the rare words into the session's first prompt, and makes it the most recent one."""
    opening = b'"role":"user","content":"'
    content = path.read_bytes()
    assert opening in content
    path.write_bytes(content.replace(opening, opening + f"{RARE} {RARE_FOREIGN} ".encode(), 1))
    os.utime(path)


def seconds_to_first_result(env):
    start = time.perf_counter()
    command = [sys.executable, "-P", "-m", "inspector", "search", "--all", RARE.lower()]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        has_hit = any(RARE.encode() in line for line in process.stdout)
        seconds = time.perf_counter() - start
        process.kill()
    if not has_hit:
        raise SystemExit("the search missed the rare word")
    return seconds


def search(bench, row):
    full = bench.full
    folder = full.home / ".claude/projects"
    plant(bench.paths[-1])

    def ours(word=RARE):
        return full.run(["search", "--all", word.lower()])

    def python():
        return measure([sys.executable, "-c", _LOWER_AND_SEARCH, RARE, folder], full.env)

    first = median(seconds_to_first_result(full.env) for _ in range(bench.options.runs))
    row("`search --all`, the first result", f"{first * 1000:.0f} ms", "300 ms")
    bench.compare("`search --all`, a rare word", ours, python, "1.5× a Python process that lower-cases; 150 MB")
    bench.compare("The same for a Cyrillic word", lambda: ours(RARE_FOREIGN), python, "")
    if shutil.which("rg"):
        bench.compare(
            "The rare word, against `rg -i -l`", ours, lambda: measure(["rg", "-i", "-l", RARE, folder], full.env), ""
        )
    else:
        row("The rare word, against `rg -i -l`", "rg is not on the PATH", "")

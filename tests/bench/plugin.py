"""The plugin's part of a compaction, and the band, on a transcript of 25 MB in which every round is live."""

import json
import os
import subprocess
import sys
import time
from statistics import median

from tests.support.plugin_requests import compact_request, figures, request

_CLIENT = figures(threshold=967_000, window=1_000_000)


def plugin(bench):
    path = bench.file(25)
    records = [json.loads(line) for line in path.read_bytes().splitlines()]
    begin = compact_request(path, records, client=_CLIENT, trigger="auto")

    def ask(sent):
        command = [sys.executable, "-P", "-m", "inspector.plugin"]
        return json.loads(subprocess.check_output(command, input=json.dumps(sent).encode(), env=bench.ours.env))

    def clearing():
        assert "Cleared" in ask(begin | {"trigger": "manual", "client": figures(10**8, 10**9)})["say"]

    def summarising():
        instructed = begin | {"instructions": "Dwell on the tests."}
        answer = {"summary": "Some work was done.", "state": ask(instructed)["state"]}
        assert ask(instructed | {"answer": answer})["action"] == "replace"

    for what, work, target in (
        ("a compaction that clears", clearing, "2 s"),
        ("our part of one that summarises", summarising, "2 s"),
        ("the band, in the background", lambda: ask(request("band", path, client=_CLIENT)), ""),
        ("recall of a query", lambda: ask(request("recall", path, query="exit_on_error")), ""),
    ):
        runs = []
        for _ in range(bench.runs):
            floor = bench.floor([path]).wall
            start, cpu_before = time.perf_counter(), _children_cpu()
            work()
            seconds = time.perf_counter() - start
            runs.append((seconds / floor, seconds, _children_cpu() - cpu_before))
        ratio, seconds, cpu = map(median, zip(*runs, strict=True))
        bench.row(f"plugin: {what}, 25 MB", f"{ratio:.2f}× the floor, {seconds:.2f} s, {cpu:.2f} s of CPU", target)


def _children_cpu():
    return os.times().children_user + os.times().children_system

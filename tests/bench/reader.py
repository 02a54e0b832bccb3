"""Times the Conversation tab in a pseudo-terminal: a cursor move at 20,000 rounds, and keys beside a 30 MB result."""

import time
from statistics import median, quantiles

from tests.bench.inputs import CODE, grow
from tests.support.builder import working_session

LEFT = "\x1b[D"


def milliseconds_until(app, keys, text):
    start = time.perf_counter()
    app.type(keys)
    return (app.wait_for(text) - start) * 1e3


def reader(bench):
    cursor_move(bench)
    huge_result(bench)


def cursor_move(bench):
    """The chart makes the same moves in turn with the reader, so that the load of the machine shows in both."""
    path, delays, chart_delays = bench.folder / "long-to-read.jsonl", [], []
    rounds = grow(path, rounds=20_000, scale=0.05).rounds
    with bench.ours.open_app(path) as app, bench.ours.open_app(path) as chart:
        for terminal, keys in ((app, "2s"), (chart, "s")):
            terminal.wait_for("No plan yet")
            terminal.drain(3)
            terminal.type(keys)
            terminal.drain(2)
        for number in range(rounds - 1, rounds - 101, -1):
            for terminal, measured in ((app, delays), (chart, chart_delays)):
                measured.append(milliseconds_until(terminal, LEFT, f"keep {number}–"))
                terminal.drain(0.1)
    result = f"{quantiles(delays, n=20)[-1]:.0f} ms at p95, {median(delays):.0f} ms median"
    result += f", {median(delays) / median(chart_delays):.2f}× the chart's median"
    bench.row("cursor move with prediction in the reader, 20,000 rounds", result, "30 ms")


def huge_result(bench):
    session = working_session(3)
    session.tool("Bash", "FIRST-LINE\n" + CODE * (30 * 10**6 // len(CODE)), command="cat everything")
    with bench.ours.open_app(session.write(bench.folder / "huge.jsonl")) as app:
        app.wait_for("No plan yet")
        app.drain(5)
        shown = milliseconds_until(app, "2", "▸ Bash")
        app.drain(1)
        opened = milliseconds_until(app, "\r", "FIRST-LINE")
    bench.row("a 30 MB result in the reader", f"shown in {shown:.0f} ms, opened in {opened:.0f} ms")

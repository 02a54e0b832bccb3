"""Lays out the small tables that the demos show beside their captions, as lines for a fixed-width font."""

from collections.abc import Iterable, Sequence

from inspector.simulation import Run
from inspector.text import display_width, pad


def table(rows: Iterable[Iterable[object]]) -> tuple[str, ...]:
    """Return the rows as lines, with the first column aligned left and the others right."""
    texts = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
    widths = [max(map(display_width, column)) for column in zip(*texts, strict=True)]
    lines = []
    for row in texts:
        cells = [pad(text, widths[column], right=column > 0) for column, text in enumerate(row)]
        lines.append("  ".join(cells).rstrip())
    return tuple(lines)


def sizes_table(number: int, bars: Sequence[int], runs: Iterable[Run]) -> tuple[str, ...]:
    """Return a table of one round's size as it was recorded, and in each simulation."""
    rows = [(run.policy, f"~{run.curve[number]:,}") for run in runs]
    return table([(f"round {number}", "tokens"), ("the bar", bars[number - 1]), *rows])


def outcome_table(runs: Iterable[Run]) -> tuple[str, ...]:
    """Return a table of what each simulation cost, and what share of the session's information it kept."""
    rows = [(run.policy, f"~${run.cost_usd or 0:.2f}", f"~{run.information_kept:.0%}") for run in runs]
    return table([("whole session", "cost", "kept"), *rows])

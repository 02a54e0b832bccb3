"""Draws the column headings and the rows of the list of sessions.

A session's *context* is all that the model reads for a request. Its *ceiling* is the size at which the client compacts
it or refuses to go on, and its *level* is the highest of the client's thresholds that it has reached.
"""

import time
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rich.text import Text

from inspector.api.watching import Overview, SessionRow
from inspector.text import abbreviate, format_dollars
from inspector.ui.look import Colours, cell, level_word, meter


class _Column(NamedTuple):
    heading: str
    narrow: int  # Its width in terminal cells, in a narrow table.
    wide: int
    right: bool = False  # Whether it is aligned to the right.


_COLUMNS = (
    _Column("", 1, 1),  # The mark of a session that may be running.
    _Column("project", 9, 18),
    _Column("title", 0, 0),  # It takes the room that the others leave.
    _Column("gauge", 5, 14),
    _Column("context", 7, 11, right=True),
    _Column("level", 5, 12),
    _Column("growth", 6, 24),
    _Column("left", 4, 5, right=True),
    _Column("▼", 2, 2, right=True),  # The number of compactions.
    _Column("cost", 6, 8, right=True),
    _Column("age", 4, 4, right=True),
)
_WIDE_FROM = 120
_NARROWEST_TITLE = 4
_SHORT_LEVELS = {"warning": "WARN", "auto_compact": "AUTO", "blocking": "BLOCK"}
_BARS = "▁▂▃▄▅▆▇"
_SECONDS_IN = {"y": 31_536_000, "d": 86_400, "h": 3_600, "m": 60}


def draw_column_headings(width: int, colours: Colours) -> Text:
    """Return the line that stands above rows of this width."""
    widths = _column_widths(width)
    return Text(" ").join(
        cell(column.heading, widths[column.heading], colours.muted, column.right) for column in _COLUMNS
    )


def draw_session(row: SessionRow, width: int, colours: Colours) -> Text:
    """Return one session's row. A file that has not been read yet shows only its name, in the title's column."""
    widths = _column_widths(width)
    if not isinstance(row, Overview):
        return Text.assemble(" " * (widths["project"] + 3), cell(row.path.stem, widths["title"], colours.faint))
    wide = width >= _WIDE_FROM
    level_colour = colours.level(row.level)
    rounds_left = "" if row.rounds_left is None else abbreviate(row.rounds_left)
    return Text(" ").join(
        [
            Text("●" if row.may_be_running else " ", colours.good),
            cell(row.project, widths["project"], colours.teal),
            cell(row.title, widths["title"]),
            meter(row.fullness, widths["gauge"], level_colour, colours),
            cell(_context_size(row, wide), widths["context"], right=True),
            cell(_level_name(row.level, wide), widths["level"], colours.muted if row.level == "ok" else level_colour),
            cell(_sparkline(row.sparkline, row.ceiling, widths["growth"]), widths["growth"], colours.muted),
            cell(rounds_left, widths["left"], colours.muted, right=True),
            cell(str(row.compactions or ""), widths["▼"], colours.summary, right=True),
            cell(_cost(row.cost, wide), widths["cost"], colours.muted, right=True),
            cell(_age(row.file.modified), widths["age"], colours.muted, right=True),
        ]
    )


def _column_widths(width: int) -> dict[str, int]:
    widths = {column.heading: column.wide if width >= _WIDE_FROM else column.narrow for column in _COLUMNS}
    gaps = len(_COLUMNS) + 1
    widths["title"] = max(width - sum(widths.values()) - gaps, _NARROWEST_TITLE)
    return widths


def _context_size(row: Overview, wide: bool) -> str:
    size = abbreviate(row.tokens) if row.measured else f"~{abbreviate(row.tokens)}"
    return f"{size}/{abbreviate(row.window)}" if wide else size


def _level_name(level: str, wide: bool) -> str:
    if level == "ok":
        return level
    return level_word(level) if wide else _SHORT_LEVELS.get(level, level_word(level))


def _sparkline(sizes: Sequence[int], ceiling: int, width: int) -> str:
    """Return at most `width` bars, each for the largest of its share of the sizes. The ceiling is a full bar."""
    if not sizes:
        return ""
    bars = min(width, len(sizes))
    edges = [bar * len(sizes) // bars for bar in range(bars + 1)]
    top = max(*sizes, ceiling, 1)
    return "".join(_BARS[max(sizes[start:end]) * (len(_BARS) - 1) // top] for start, end in pairwise(edges))


def _cost(dollars: float | None, wide: bool) -> str:
    if dollars is not None and dollars >= 100 and not wide:  # The cents would not fit.
        return f"${dollars:.0f}"
    return format_dollars(dollars)


def _age(modified: float) -> str:
    seconds = time.time() - modified
    for unit, length in _SECONDS_IN.items():
        if seconds >= length:
            return f"{seconds // length:.0f}{unit}"
    return "now"

"""The area of a chart between its axes: a grid of characters onto which bars, lines, curves and labels are painted.

Columns count from 0 at the left, and rows from 0 at the bottom. Heights are in eighths of a row.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

Cell = tuple[str, str]  # A character and its style. These are plain tuples, since every paint makes thousands.
BLANK: Cell = (" ", "")
LINE = "┄"
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_MARKER_EVERY = 9  # Without colour, a curve repeats its marker after this many columns.
_LABEL_INDENT = 2
_LABEL_SHARE = 0.65  # A longer label would leave too little of its line to see.


class Fill(NamedTuple):
    """How a bar, or one layer of it, is drawn."""

    colour: str
    pattern: str = "█"


def _full_cell(fill: Fill) -> Cell:
    # With the same colour behind it, a block leaves no seam in a font whose lines are spaced apart.
    return fill.pattern, f"{fill.colour} on {fill.colour}" if fill.pattern == "█" else fill.colour


def plain_bar(eighths: int, fill: Fill) -> list[Cell]:
    """Return the cells of a bar, from the bottom up."""
    full_rows, rest = divmod(eighths, 8)
    return [_full_cell(fill)] * full_rows + ([(_EIGHTHS[rest], fill.colour)] if rest else [])


def stacked_bar(tops: Sequence[int], fills: Sequence[Fill], has_colour: bool) -> list[Cell]:
    """Return the cells of a bar whose layers end at these heights. A cell shows the two layers that fill most of it."""
    cells = []
    for floor in range(0, tops[-1], 8):
        ends = [min(max(top - floor, 0), 8) for top in tops]
        shares = [end - start for start, end in zip([0, *ends], ends, strict=False)]
        largest, second = sorted(range(len(shares)), key=lambda layer: -shares[layer])[:2]
        if not has_colour:
            cells += [_full_cell(fills[largest])] if ends[-1] >= 4 else []
        elif ends[-1] < 8:
            cells.append((_EIGHTHS[ends[-1]], fills[largest].colour))
        elif not shares[second]:
            cells.append(_full_cell(fills[largest]))
        else:
            lower, upper = sorted((largest, second))
            cells.append((_EIGHTHS[ends[lower]], f"{fills[lower].colour} on {fills[upper].colour}"))
    return cells


class Plot:
    """Paint the bars first, then the lines and the curves, and the labels last."""

    def __init__(self, width: int, rows: int, has_colour: bool) -> None:
        self.grid: list[list[Cell]] = [[BLANK] * width for _ in range(rows)]
        self._width, self._has_colour = width, has_colour

    def add_bar(self, x: int, cells: Sequence[Cell]) -> None:
        for line, cell in zip(self.grid, cells, strict=False):
            line[x] = cell

    def add_line(self, row: int, colour: str, colour_on_bars: str) -> None:
        """Draw a dotted line across the plot. It leaves the top of each bar as it is."""
        line = self.grid[row]
        for x, (character, style) in enumerate(line):
            if character == " ":
                line[x] = LINE, colour
            elif character == "█" and self._has_colour:
                line[x] = LINE, f"{colour_on_bars} on {style.rpartition(' ')[2]}"

    def add_curve(self, rows: Sequence[int | None], colour: str, marker: str) -> None:
        """Draw a thin line through this row of each column, with a gap where that is None and a marker at its end."""
        before, last = None, max((x for x, row in enumerate(rows) if row is not None), default=-1)
        for x, row in enumerate(rows):
            if row is not None and before is not None and row != before:
                for between in range(min(row, before) + 1, max(row, before)):
                    self._put(x, between, "│", colour)
                self._put(x, before, "╯" if row > before else "╮", colour)
                self._put(x, row, "╭" if row > before else "╰", colour)
            elif row is not None:
                self._put(x, row, marker if not self._has_colour and x % _MARKER_EVERY == 0 else "─", colour)
            if x == last and row is not None:
                self._put(x, row, marker, colour)
            before = row

    def _put(self, x: int, row: int, character: str, colour: str) -> None:
        """Set a character, and let a bar that fills most of its cell show behind it."""
        old, style = self.grid[row][x]
        is_on_bar = " on " in style or old in "▅▆▇"
        self.grid[row][x] = character, f"{colour} on {style.rpartition(' ')[2]}" if is_on_bar else colour

    def add_cursor(self, x: int, colour: str) -> None:
        """Draw a thin line from the bar in this column up to the top."""
        for line in self.grid:
            if line[x] is BLANK or (line[x][0] == LINE and " on " not in line[x][1]):
                line[x] = "│", colour

    def add_label(self, row: int, texts: Sequence[str], style: str) -> None:
        """Write the first of these texts that hides nothing in this row, or else the last where it hides least."""
        line = self.grid[row]
        # The inside of a bar tells less than its top or a curve.
        worth = [(" on " in cell_style) if character in (" ", LINE, "█") else 4 for character, cell_style in line]
        hidden_before = list(accumulate(worth, initial=0))
        for text in texts:
            padded = f" {text} "[: self._width]
            starts = range(min(_LABEL_INDENT, self._width - len(padded)), self._width - len(padded) + 1)
            hidden, start = min((hidden_before[x + len(padded)] - hidden_before[x], x) for x in starts)
            if (not hidden and len(padded) <= self._width * _LABEL_SHARE) or text is texts[-1]:
                line[start : start + len(padded)] = [(character, style) for character in padded]
                return

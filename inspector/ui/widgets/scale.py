"""The vertical scale of the chart: which values it spans, and on which rows the thresholds and the ticks lie.

A *threshold* is a size of the context at which the client warns, compacts or blocks. Rows count from 0 at the bottom.

Thresholds often lie closer together than a row is high. Each still gets a row of its own: the scale is stretched
between them, for the bars too. So a bar reaches a line exactly when its round reached that threshold.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from inspector.ui.widgets.series import Overlay, Series
from inspector.ui.widgets.thresholds import Threshold, thresholds_of

# A threshold is drawn only up to so many times the highest value, since a line above that would flatten the bars.
_REACH = 3
_REACH_WITH_LAYERS = 1.1  # Bars that are divided into layers need all the height there is.
_FAR_BEYOND_CEILING = 1.5  # With a large window, blocking lies far beyond the line that the session will meet first.
_ZOOM_MARGIN = 0.6  # A zoom starts this share of the thresholds' own span below the lowest of them.


@dataclass(frozen=True)
class Scale:
    """Maps values to the rows of a chart. Between two neighbouring `values`, it is linear."""

    rows: int
    values: tuple[float, ...]  # the bottom, each threshold that is drawn, and the top
    heights: tuple[float, ...]  # of each of those, in rows
    lines: dict[int, Threshold]  # by row
    off_chart: tuple[Threshold, ...]  # those that lie too far from the bars to be drawn

    @property
    def bottom(self) -> float:
        return self.values[0]

    def height_of(self, value: float) -> float:
        """Return how many rows above the bottom a value lies, from 0 to `rows`."""
        if not self.values[0] < value < self.values[-1]:
            return 0 if value <= self.values[0] else self.rows
        above = bisect_right(self.values, value)
        share = (value - self.values[above - 1]) / (self.values[above] - self.values[above - 1])
        return self.heights[above - 1] + share * (self.heights[above] - self.heights[above - 1])

    def row_of(self, value: float) -> int:
        """Return the row in which a value lies."""
        return min(int(self.height_of(value)), self.rows - 1)

    def eighths_of(self, value: float) -> int:
        """Return the height of a bar in eighths of a row. Any value above the bottom gets at least one."""
        return max(int(self.height_of(value) * 8), 1) if value > self.bottom else 0

    def ticks(self, least_step: float) -> dict[int, float]:
        """Return tidy values for the axis, by row. They leave the rows of the thresholds free."""
        a_row = max((self.values[1] - self.bottom) / self.heights[1], (self.values[-1] - self.bottom) / self.rows)
        step = next(tidy_steps(max(a_row * (1.8 if self.rows < 14 else 2.6), least_step)))
        multiples = range(math.floor(self.bottom / step) + 1, math.floor(self.values[-1] / step) + 1)
        by_row = {self.row_of(multiple * step): multiple * step for multiple in multiples}
        return {row: value for row, value in by_row.items() if row not in self.lines}


def tidy_steps(least: float) -> Iterator[float]:
    """Yield the numbers like 1, 2, 5, 10, 20 and 25 that are at least this large, in order."""
    for exponent in count(math.floor(math.log10(least))):
        for digits in (1, 2, 2.5, 5) if exponent > 0 else (1, 2, 5):
            if digits * 10**exponent >= least:
                yield digits * 10**exponent


def choose_scale(series: Series, overlays: Sequence[Overlay], rows: int, zoomed: bool = False) -> Scale:
    """Return a scale for the bars, the curves and the thresholds near them; if `zoomed`, for the thresholds alone."""
    all_rounds = range(1, len(series.values) + 1)
    highest = max([series.peak, *(overlay.size_in(all_rounds) for overlay in overlays)]) or 1
    thresholds = thresholds_of(series.limits)
    farthest = _FAR_BEYOND_CEILING * max(highest, series.limits.ceiling if series.limits else 0)
    if not zoomed:
        farthest = min(farthest, highest * (_REACH_WITH_LAYERS if series.layers else _REACH))
    drawn = [threshold for threshold in thresholds if 0 < threshold.tokens <= farthest][: max(rows - 2, 0)]
    off_chart = tuple(threshold for threshold in thresholds if threshold not in drawn)
    if not drawn:
        return Scale(rows, (0, highest * 1.05), (0, rows), {}, off_chart)

    lowest_line, highest_line, bottom = drawn[0].tokens, drawn[-1].tokens, 0.0
    if zoomed:
        margin = max((highest_line - lowest_line) * _ZOOM_MARGIN, lowest_line / 20)
        step = next(tidy_steps(margin / 3))
        bottom, highest = max((lowest_line - margin) // step * step, 0), min(highest, highest_line + margin)
    top = bottom + max((highest_line - bottom) * rows / (rows - 0.5), (highest - bottom) * 1.02)
    line_rows = _spread_out([int((line.tokens - bottom) / (top - bottom) * rows) for line in drawn], rows)
    values = (bottom, *(line.tokens for line in drawn), top)
    heights = (0, *(row + 0.5 for row in line_rows), rows)
    return Scale(rows, values, heights, dict(zip(line_rows, drawn, strict=True)), off_chart)


def _spread_out(wanted: list[int], rows: int) -> list[int]:
    """Return rising rows that all differ: each as wanted, or else as little lower as it takes."""
    spread, free = [], rows - 1
    for lines_below in reversed(range(len(wanted))):
        spread.append(max(min(wanted[lines_below], free), lines_below))
        free = spread[-1] - 1
    return spread[::-1]

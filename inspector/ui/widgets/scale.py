"""The vertical scale of the chart: which value its top stands for, and on which rows the thresholds lie.

A *threshold* is a size of the context at which the client warns, compacts or blocks. Rows count from 0 at the bottom.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from inspector.ui.widgets.series import Overlay, Series

# A threshold is drawn only up to so many times the highest value, since a line above that would flatten the bars.
_REACH = 4.5
_REACH_WITH_LAYERS = 1.1  # Bars that are divided into layers need all the height there is.
_SHORT_NAMES = {"warning": "warn", "auto_compact": "auto", "blocking": "block"}
_FULL_NAMES_FROM_WIDTH = 110


@dataclass(frozen=True)
class Scale:
    """Maps values to the rows of a chart."""

    rows: int
    top: float  # The value at the upper edge of the highest row.
    on_chart: dict[str, int]  # The thresholds that are drawn as lines, by name.
    off_chart: dict[str, int]  # Those that lie too far above the bars.
    names_by_row: dict[int, list[str]]  # The names in `on_chart`. Several can fall on one row.

    def row_of(self, value: float) -> int:
        """Return the row in which a value lies."""
        return min(int(value / self.top * self.rows), self.rows - 1)

    def eighths_of(self, value: float) -> int:
        """Return the height of a bar in eighths of a row. Any value above zero gets at least one."""
        if value <= 0:
            return 0
        return min(max(round(value / self.top * self.rows * 8), 1), self.rows * 8)

    def axis_value(self, row: int) -> float | None:
        """Return the number to write beside a row: at a threshold, at the top, and halfway up if there is room."""
        if row in self.names_by_row:
            return self.on_chart[self.names_by_row[row][0]]
        beside_threshold = row - 1 in self.names_by_row or row + 1 in self.names_by_row
        if row == self.rows - 1 or (row == (self.rows - 1) // 2 and not beside_threshold):
            return self.top * (row + 1) / self.rows
        return None


def choose_scale(series: Series, overlays: Sequence[Overlay], rows: int) -> Scale:
    """Return a scale that holds the bars, the curves over them, and the thresholds that are near enough."""
    all_rounds = range(1, len(series.values) + 1)
    highest = max([series.peak, *(overlay.size_in(all_rounds) for overlay in overlays)]) or 1
    limits = series.limits
    thresholds: dict[str, int] = limits.thresholds._asdict() if limits else {}
    if limits and not limits.auto_compact_enabled:
        del thresholds["auto_compact"]

    reach = _REACH_WITH_LAYERS if series.layers else _REACH
    # With a large window, blocking lies far beyond the ceiling, which is the line that the session will meet first.
    farthest = min(highest * reach, 1.5 * max(highest, limits.ceiling if limits else 0))
    on_chart = {name: value for name, value in thresholds.items() if value <= farthest}
    off_chart = {name: value for name, value in thresholds.items() if value > farthest}
    top = max(highest, *on_chart.values()) * 1.02 if on_chart else highest * 1.2
    names_by_row: dict[int, list[str]] = {}
    for name, value in on_chart.items():
        names_by_row.setdefault(int(value / top * rows), []).append(name)
    return Scale(rows, top, on_chart, off_chart, names_by_row)


def threshold_name(threshold: str, chart_width: int) -> str:
    """Return what to call a threshold, which is a short form in a narrow chart."""
    if chart_width >= _FULL_NAMES_FROM_WIDTH:
        return threshold.replace("_", "-")
    return _SHORT_NAMES.get(threshold, threshold)


def threshold_label(thresholds: list[str], chart_width: int) -> str:
    """Return one label for all the thresholds that fall on one row."""
    if len(thresholds) <= 2:
        return " · ".join(threshold_name(threshold, chart_width) for threshold in thresholds)
    names = [_SHORT_NAMES.get(threshold, threshold) for threshold in thresholds]
    return " · ".join(names) if chart_width >= _FULL_NAMES_FROM_WIDTH else f"{names[0]} … {names[-1]}"

"""A bar chart of a session, made of characters.

A *round* is one request to the model, and a *point* of the chart is one round or one turn (a prompt's rounds). A few
points get several columns each, and many points share one. Dotted lines mark the *thresholds*: the sizes of the
context at which the client warns, compacts or blocks. *Overlays* are curves drawn over the bars.

Under the bars, one line shows the cursor, the compactions, and each round's *fate*: whether the compaction that is
being planned keeps, summarises or drops it. A round is *live* if a resumed session would still send it.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from operator import itemgetter
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from inspector.plan.plan import Fate, Plan
from inspector.text import display_width
from inspector.ui.look import Colours, colours_of, spread
from inspector.ui.widgets.scale import Scale, choose_scale, threshold_label, threshold_name
from inspector.ui.widgets.series import COMPACTION, DROP, Overlay, Series

FATE_GLYPHS = {Fate.KEEP: "━", Fate.SUMMARISE: "░", Fate.DROP: "×"}
_EIGHTHS = " ▁▂▃▄▅▆▇█"  # The top of a bar, by how many eighths of its row it fills.
_ESTIMATED = "▒"
_AXIS_WIDTH = 7
_LINES_UNDER_BARS = 2  # The line of marks, and the legend.
_NARROWEST_CHART = 30
_MOST_COLUMNS_A_POINT = 6

_Cell = tuple[str, str]  # A character and its style. These are plain tuples, since every paint makes thousands.
_Grid = list[list[_Cell]]  # The area of the bars, with the bottom row first.


class _Column(NamedTuple):
    rounds: range  # The numbers of the rounds that it stands for.
    shown_round: int  # The one whose bar it draws: the highest, or the one that the series ranks first.


class Chart(Widget):
    """Draws a `Series`. Set its attributes, and then call `redraw`."""

    @dataclass
    class Picked(Message):
        """The user has clicked on a round, or dragged the mouse to it."""

        round: int

    def __init__(self) -> None:
        super().__init__(id="chart")
        self.series = Series("", (), ())
        self.cursor = 0  # The number of the round that is highlighted.
        self.overlays: Sequence[Overlay] = ()
        self.plan: Plan | None = None
        self.notice = ""  # Shown while there is nothing to draw.
        self.lags = False  # Whether `move_cursor` has put off a redraw.
        self._columns: list[_Column] = []
        self._laid_out_series: Series | None = None  # `_columns` hold for this series, at this width.
        self._laid_out_width = 0
        self._lines: list[Strip] = []

    def redraw(self) -> None:
        """Paint the chart again, and send only the lines that have changed to the terminal."""
        width, height = self.size
        old_lines, base_style = self._lines, self.rich_style
        self.lags = False
        self._lines = [line.adjust_cell_length(width, base_style) for line in self._paint(width, height)]
        if len(old_lines) != len(self._lines):
            self.refresh()
        elif changed := [Region(0, y, width, 1) for y, line in enumerate(self._lines) if line != old_lines[y]]:
            self.refresh(*changed)

    def move_cursor(self, key: int) -> None:
        """Highlight the round numbered `key`. A move within a column barely shows, so it waits for a `redraw`."""
        before, self.cursor = self.cursor, key
        if before != key and any(key in column.rounds and before in column.rounds for column in self._columns):
            self.lags = True
        else:
            self.redraw()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_after_refresh(self.redraw))

    def on_resize(self) -> None:
        self.redraw()

    def on_mouse_down(self, event: events.MouseEvent) -> None:
        if self._columns and event.button == 1:
            column = self._columns[max(min(event.x - _AXIS_WIDTH, len(self._columns) - 1), 0)]
            self.post_message(self.Picked(column.shown_round))

    on_mouse_move = on_mouse_down

    def render_line(self, y: int) -> Strip:
        return self._lines[y] if y < len(self._lines) else Strip.blank(self.size.width, self.rich_style)

    def _paint(self, width: int, height: int) -> list[Strip]:
        colours, base_style = colours_of(self), self.rich_style
        bar_rows = height - _LINES_UNDER_BARS
        if not self.series.values or bar_rows < 1 or width < _NARROWEST_CHART:
            indent = " " * ((width - display_width(self.notice)) // 2)
            notice = Strip([Segment(indent + self.notice, base_style + Style(color=colours.muted))])
            return [Strip([])] * (max(bar_rows, 0) // 2) + [notice]

        scale = choose_scale(self.series, self.overlays, bar_rows)
        labels = {row: threshold_label(names, width) for row, names in scale.names_by_row.items()}
        plot_width = width - _AXIS_WIDTH - max(map(len, labels.values()), default=0) - 2
        self._lay_out(plot_width)
        grid = self._paint_grid(scale, plot_width, width, colours)

        lines = []
        for row in reversed(range(bar_rows)):
            colour = colours.level(scale.names_by_row[row][-1]) if row in labels else colours.muted
            value = scale.axis_value(row)
            axis = "" if value is None else self.series.label(value)
            cells = [(f"{axis:>{_AXIS_WIDTH - 1}} ", colour), *grid[row], (f" {labels.get(row, '')}", colour)]
            lines.append(_as_strip(cells, base_style))
        marks = [self._mark_under(x, colours) for x in range(len(self._columns))]
        lines.append(_as_strip([(" " * _AXIS_WIDTH, ""), *marks], base_style))
        lines.append(Strip(self._legend(width, colours).render(self.app.console)).apply_style(base_style))
        return lines

    def _lay_out(self, plot_width: int) -> None:
        if self._laid_out_series is not self.series or self._laid_out_width != plot_width:
            self._columns = _columns_of(self.series, plot_width)
            self._laid_out_series, self._laid_out_width = self.series, plot_width

    def _paint_grid(self, scale: Scale, plot_width: int, width: int, colours: Colours) -> _Grid:
        grid: _Grid = []
        for row in range(scale.rows):
            names = scale.names_by_row.get(row)
            background = ("┄", colours.level(names[-1])) if names else (" ", "")
            grid.append([background] * plot_width)
        for x in range(len(self._columns)):
            self._paint_column(grid, x, scale, colours)
        if scale.off_chart:
            named = [f"{threshold_name(name, width)} {self.series.label(at)}" for name, at in scale.off_chart.items()]
            note = f" ↑ {' · '.join(named)} "[:plot_width]
            grid[-1][: len(note)] = [(character, colours.muted) for character in note]
        return grid

    def _paint_column(self, grid: _Grid, x: int, scale: Scale, colours: Colours) -> None:
        series = self.series
        rounds, number = self._columns[x]
        value = series.values[number - 1]
        has_cursor = self.cursor in rounds
        colour = colours.text if has_cursor else self._bar_colour(number, value, colours)
        full_rows, eighths = divmod(scale.eighths_of(value), 8)

        if series.parts:
            bar = self._layered_bar(number, full_rows, eighths, scale, colours)
            if has_cursor:
                bar = [(glyph, colours.text) for glyph, _ in bar]
        else:
            bar = [(_ESTIMATED if number in series.estimated else "█", colour)] * full_rows
            if eighths:
                bar.append((_EIGHTHS[eighths], colour))
        if has_cursor and self._begins_point(x):
            bar += [("│", colours.text)] * (scale.rows - len(bar))
        for line, cell in zip(grid, bar, strict=False):
            line[x] = cell

        for layer, size_in in self.overlays:
            if size := size_in(rounds):
                row = scale.row_of(size)
                style = getattr(colours, layer.colour)
                if row < full_rows and not series.parts:  # The bar shows behind the curve.
                    style += f" on {colour}"
                grid[row][x] = layer.glyph, style

    def _layered_bar(self, number: int, full_rows: int, eighths: int, scale: Scale, colours: Colours) -> list[_Cell]:
        """Give each row of a bar the glyph of the layer at its middle. A top row under half full is left out."""
        layer_tops = list(accumulate(self.series.parts[number - 1]))
        middles = [row + 0.5 for row in range(full_rows)]
        if eighths >= 4:
            middles.append(full_rows + eighths / 16)
        bar = []
        for middle in middles:
            value = min(middle / scale.rows * scale.top, layer_tops[-1] - 1)
            layer = self.series.layers[bisect_right(layer_tops, value)]
            bar.append((layer.glyph, getattr(colours, layer.colour)))
        return bar

    def _begins_point(self, x: int) -> bool:
        """Return whether this is the first of the columns that show one point."""
        return x == 0 or self._columns[x - 1].rounds != self._columns[x].rounds

    def _bar_colour(self, number: int, value: float, colours: Colours) -> str:
        series = self.series
        if self.plan and self.plan.fate_of(number) is Fate.SUMMARISE and len(self.overlays) <= 1:
            return colours.summary
        if number not in series.live or self.overlays:  # Curves are read against quiet bars.
            return colours.faint
        return colours.level(series.limits.level(round(value))) if series.limits else colours.teal

    def _mark_under(self, x: int, colours: Colours) -> _Cell:
        rounds = self._columns[x].rounds
        if self._begins_point(x):
            if self.cursor in rounds:
                return "▲", colours.text
            if marks := [mark for number, mark in self.series.marks.items() if number in rounds]:
                return (COMPACTION, colours.summary) if COMPACTION in marks else (DROP, colours.warning)
        is_live = rounds.start in self.series.live
        fate = self.plan.fate_of(rounds.start) if self.plan else None
        if self.plan and is_live and fate is None:  # A plan drops the live rounds that it does not name.
            fate = Fate.DROP
        if fate is None:
            return "─" if is_live else "·", colours.faint
        return FATE_GLYPHS[fate], fate_colour(fate, colours)

    def _legend(self, width: int, colours: Colours) -> Text:
        series = self.series
        layers = [*series.layers, *(overlay.layer for overlay in self.overlays)]
        entries = [(layer.glyph, getattr(colours, layer.colour), layer.name) for layer in layers]
        if not series.layers:
            if COMPACTION in series.marks.values():
                entries.append((COMPACTION, colours.summary, "compaction"))
            if DROP in series.marks.values():
                entries.append((DROP, colours.warning, "unexplained drop"))
            if series.estimated:
                entries.append((_ESTIMATED, colours.accent, "estimated"))
        legend = Text("  ").join(
            Text.assemble((glyph, colour), (f" {name}", colours.muted)) for glyph, colour, name in entries
        )
        title = Text(f"{'':{_AXIS_WIDTH}}{series.name}, 1–{len(series.starts):,}", colours.muted)
        return spread(title, legend, width - 1)


def fate_colour(fate: Fate, colours: Colours) -> str:
    """Return the colour that stands for a fate, here and in the list of rounds."""
    return {Fate.KEEP: colours.good, Fate.SUMMARISE: colours.summary, Fate.DROP: colours.bad}[fate]


def _columns_of(series: Series, plot_width: int) -> list[_Column]:
    points = len(series.starts)
    is_by_round = points == len(series.values)
    places = max(points, series.room) if is_by_round else points  # It includes the points that are yet to come.
    columns_a_point = min(plot_width // places, _MOST_COLUMNS_A_POINT)
    all_columns = places * columns_a_point if columns_a_point >= 2 else plot_width
    ranks = series.ranks or series.values
    columns = []
    for x in range(math.ceil(all_columns * points / places)):
        first_point = x * places // all_columns
        end_point = max((x + 1) * places // all_columns, first_point + 1)
        rounds = series.rounds_of(first_point, end_point)
        candidates = ranks[rounds.start - 1 : rounds.stop - 1]
        columns.append(_Column(rounds, rounds.start + candidates.index(max(candidates))))
    return columns


def _as_strip(cells: list[_Cell], base_style: Style) -> Strip:
    """Join neighbouring cells of one style. This runs for every cell of every paint, hence `itemgetter` and `map`."""
    character_of, style_of = itemgetter(0), itemgetter(1)
    return Strip(
        [
            Segment("".join(map(character_of, run)), base_style + Style.parse(style or "none"))
            for style, run in groupby(cells, style_of)
        ]
    )

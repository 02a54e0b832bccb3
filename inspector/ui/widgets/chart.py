"""Bars against the four thresholds, with the plan and other curves drawn over them."""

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
from inspector.ui.look import Colours, colours_of, spread
from inspector.ui.widgets.series import COMPACTION, DROP, Overlay, Series

FATE_GLYPHS = {Fate.KEEP: "━", Fate.SUMMARISE: "░", Fate.DROP: "×"}
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_AXIS = 7
_WIDEST_POINT = 6
_FARTHEST_THRESHOLD = 4.5  # times the peak; a line above that would flatten the bars
_SHORT_NAMES = {"warning": "warn", "auto_compact": "auto", "blocking": "block"}
_ROOMY = 110

Cell = tuple[str, str]  # a character and its colour


class Column(NamedTuple):
    rounds: range
    peak: int  # the round that it shows: squeezing keeps the highest, or the one that the series ranks first


class Chart(Widget):
    @dataclass
    class Picked(Message):
        round: int

    def __init__(self) -> None:
        super().__init__(id="chart")
        self.series = Series("", (), ())
        self.cursor = 0
        self.overlays: Sequence[Overlay] = ()
        self.plan: Plan | None = None
        self.notice = ""  # shown while there is nothing to draw
        self.lags = False  # behind the cursor
        self._columns: list[Column] = []
        self._columns_for: tuple[Series | None, int] = (None, 0)
        self._lines: list[Strip] = []

    def redraw(self) -> None:
        """Only the lines that have changed go to the terminal."""
        width, before, base, self.lags = self.size.width, self._lines, self.rich_style, False
        self._lines = [each.adjust_cell_length(width, base) for each in self._paint(*self.size)]
        if len(before) != len(self._lines):
            self.refresh()
        elif changed := [Region(0, y, width, 1) for y, line in enumerate(self._lines) if line != before[y]]:
            self.refresh(*changed)

    def move_cursor(self, key: int) -> None:
        """A move within a column barely shows, so it is left for the next `redraw`."""
        before, self.cursor = self.cursor, key
        if before != key and any(key in each.rounds and before in each.rounds for each in self._columns):
            self.lags = True
        else:
            self.redraw()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_after_refresh(self.redraw))

    def on_resize(self) -> None:
        self.redraw()

    def on_mouse_down(self, event: events.MouseEvent) -> None:
        if self._columns and event.button == 1:
            column = self._columns[max(min(event.x - _AXIS, len(self._columns) - 1), 0)]
            self.post_message(self.Picked(column.peak))

    on_mouse_move = on_mouse_down

    def render_line(self, y: int) -> Strip:
        return self._lines[y] if y < len(self._lines) else Strip.blank(self.size.width, self.rich_style)

    def _paint(self, width: int, height: int) -> list[Strip]:
        colours, series, height = colours_of(self), self.series, height - 2
        if not series.values or height < 1 or width < 30:
            return [Strip([])] * (max(height, 0) // 2) + [
                Strip([Segment(self.notice.center(width), self.rich_style + Style(color=colours.muted))])
            ]
        highest = max([series.peak, *(each.size_in(range(1, len(series.values) + 1)) for each in self.overlays)]) or 1
        thresholds = series.limits.thresholds._asdict() if series.limits else {}
        if series.limits and not series.limits.auto_compact_enabled:
            del thresholds["auto_compact"]
        reach = 1.1 if series.layers else _FARTHEST_THRESHOLD  # Layers need all the height there is.
        # With a large window, blocking lies far beyond the line that the session will meet first.
        limit = min(highest * reach, 1.5 * max(highest, series.limits.ceiling if series.limits else 0))
        near = {name: at for name, at in thresholds.items() if at <= limit}
        top = max(highest * (1.02 if near else 1.2), max(near.values(), default=0) * 1.02)
        names: dict[int, list[str]] = {}
        for name, at in near.items():
            names.setdefault(int(at / top * height), []).append(name)
        labels = {row: _label(found, width) for row, found in names.items()}
        plot = width - _AXIS - max(map(len, labels.values()), default=0) - 2
        columns = self._lay_out(plot)
        grid: list[list[Cell]] = [
            [("┄", colours.level(names[row][-1])) if row in names else (" ", "")] * plot for row in range(height)
        ]
        for x, column in enumerate(columns):
            self._paint_column(grid, x, column, top, colours)
        if far := [f"{_name(name, width)} {series.label(at)}" for name, at in thresholds.items() if name not in near]:
            note = f" ↑ {' · '.join(far)} "[:plot]
            grid[-1][: len(note)] = [(each, colours.muted) for each in note]
        lines, base = [], self.rich_style
        for row in reversed(range(height)):
            colour = colours.level(names[row][-1]) if row in names else colours.muted
            tick = row == height - 1 or (row == (height - 1) // 2 and not {row - 1, row + 1} & names.keys())
            value = near[names[row][0]] if row in names else top * (row + 1) / height if tick else None
            axis = f"{'' if value is None else series.label(value):>{_AXIS - 1}} "
            lines.append(_strip([(axis, colour), *grid[row], (f" {labels.get(row, '')}", colour)], base))
        strip = _strip(
            [(" " * _AXIS, ""), *(self._under(x, column, colours) for x, column in enumerate(columns))], base
        )
        return [*lines, strip, Strip(self._legend(width, colours).render(self.app.console)).apply_style(base)]

    def _lay_out(self, plot: int) -> list[Column]:
        series, points = self.series, len(self.series.starts)
        if self._columns_for[0] is not series or self._columns_for[1] != plot:
            self._columns, self._columns_for = [], (series, plot)
            places = max(points, series.room if points == len(series.values) else 0)
            count = plot if places * 2 > plot else places * min(plot // places, _WIDEST_POINT)
            for x in range(-(-count * points // places)):
                first = x * places // count
                rounds = series.rounds_of(first, max((x + 1) * places // count, first + 1))
                values = (series.ranks or series.values)[rounds.start - 1 : rounds.stop - 1]
                self._columns.append(Column(rounds, rounds.start + values.index(max(values))))
        return self._columns

    def _paint_column(self, grid: list[list[Cell]], x: int, column: Column, top: float, colours: Colours) -> None:
        series, height, number = self.series, len(grid), column.peak
        value, chosen = series.values[number - 1], self.cursor in column.rounds
        eighths = max(round(value / top * height * 8), int(value > 0))
        colour = colours.text if chosen else self._bar_colour(number, value, colours)
        edges = list(accumulate(series.parts[number - 1])) if series.parts else []
        full, part = divmod(min(eighths, height * 8), 8)
        if edges:
            bar = []
            for row in range(full + (part >= 4)):
                middle = min((row + (0.5 if row < full else part / 16)) / height * top, edges[-1] - 1)
                layer = series.layers[next(at for at, edge in enumerate(edges) if edge > middle)]
                bar.append((layer.glyph, colours.text if chosen else getattr(colours, layer.colour)))
        else:
            bar = [("▒" if number in series.estimated else "█", colour)] * full + [(_EIGHTHS[part], colour)] * bool(
                part
            )
        if chosen and self._is_first(x):
            bar += [("│", colours.text)] * (height - len(bar))
        for line, cell in zip(grid, bar, strict=False):
            line[x] = cell
        for layer, size_in in self.overlays:
            if shown := size_in(column.rounds):
                row = min(int(shown / top * height), height - 1)
                behind = f" on {colour}" if eighths - row * 8 >= 8 and not edges else ""
                grid[row][x] = layer.glyph, getattr(colours, layer.colour) + behind

    def _is_first(self, x: int) -> bool:
        """Of the columns that show one point."""
        return not x or self._columns[x - 1].rounds != self._columns[x].rounds

    def _bar_colour(self, number: int, value: float, colours: Colours) -> str:
        series = self.series
        if self.plan and self.plan.fate_of(number) is Fate.SUMMARISE and len(self.overlays) <= 1:
            return colours.summary
        if number not in series.live or self.overlays:  # Curves are read against quiet bars.
            return colours.faint
        return colours.level(series.limits.level(round(value))) if series.limits else colours.teal

    def _under(self, x: int, column: Column, colours: Colours) -> Cell:
        series, number = self.series, column.rounds.start
        if self._is_first(x):
            if self.cursor in column.rounds:
                return "▲", colours.text
            if marks := [mark for at, mark in series.marks.items() if at in column.rounds]:
                return (COMPACTION, colours.summary) if COMPACTION in marks else (DROP, colours.warning)
        fate = self.plan.fate_of(number) or (Fate.DROP if number in series.live else None) if self.plan else None
        if fate is None:
            return "─" if number in series.live else "·", colours.faint
        return FATE_GLYPHS[fate], fate_colour(fate, colours)

    def _legend(self, width: int, colours: Colours) -> Text:
        series = self.series
        layers = [*series.layers, *(each.layer for each in self.overlays)]
        keys = [(each.glyph, getattr(colours, each.colour), each.name) for each in layers]
        if not series.layers:
            marks = set(series.marks.values())
            keys += [(COMPACTION, colours.summary, "compaction")] * (COMPACTION in marks)
            keys += [(DROP, colours.warning, "unexplained drop")] * (DROP in marks)
            keys += [("▒", colours.accent, "estimated")] * bool(series.estimated)
        legend = Text("  ").join(
            Text.assemble((glyph, colour), (f" {name}", colours.muted)) for glyph, colour, name in keys
        )
        left = Text(f"{'':{_AXIS}}{series.name}, 1–{len(series.starts):,}", colours.muted)
        return spread(left, legend, width - 1)


def fate_colour(fate: Fate, colours: Colours) -> str:
    return {Fate.KEEP: colours.good, Fate.SUMMARISE: colours.summary, Fate.DROP: colours.bad}[fate]


def _name(threshold: str, width: int) -> str:
    return threshold.replace("_", "-") if width >= _ROOMY else _SHORT_NAMES.get(threshold, threshold)


def _label(thresholds: list[str], width: int) -> str:
    """Thresholds that fall on one row share it."""
    names = [_name(each, width if len(thresholds) <= 2 else 0) for each in thresholds]
    return " · ".join(names) if len(names) <= 2 or width >= _ROOMY else f"{names[0]} … {names[-1]}"


def _strip(cells: list[Cell], base: Style) -> Strip:
    runs = groupby(cells, itemgetter(1))
    return Strip(
        [Segment("".join(map(itemgetter(0), run)), base + Style.parse(style or "none")) for style, run in runs]
    )

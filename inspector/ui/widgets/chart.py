"""A bar chart of a session, made of characters.

Each bar is a *round* (one request to the model), or the highest of the rounds that share its column. Dotted lines mark
the *thresholds*: the sizes of the context at which the client warns, compacts or blocks. *Overlays* are curves drawn
over the bars. A round is *live* if a resumed session would still send it, and otherwise *history*. Its *fate* is
whether the compaction that is being planned keeps, summarises or drops it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, groupby
from operator import itemgetter

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from inspector.plan.plan import Fate, Plan
from inspector.quantities import exact_tokens
from inspector.text import display_width
from inspector.transcript.model import PENDING_KEY
from inspector.ui.look import Colours, colours_of, spread
from inspector.ui.widgets.plot import BLANK, LINE, Cell, Fill, Plot, plain_bar, stacked_bar
from inspector.ui.widgets.round_axis import PROMPT, RoundAxis, mark_colour
from inspector.ui.widgets.scale import Scale, choose_scale
from inspector.ui.widgets.series import COMPACTION, DROP, Overlay, Series
from inspector.ui.widgets.thresholds import Threshold

_AXIS_WIDTH = 8  # for a value and the vertical axis
_NEXT = "next"  # It stands under the bar of the next request.
_NEXT_GAP, _NEXT_BAR = 2, 3  # in columns
_LINES_AROUND_BARS = 3  # The title above, and the axis and its numbers below.
_NARROWEST_CHART = 30
_ESTIMATED = "▒"
_LIVE, _HISTORY = "still sent", "history"
_FATE_WORDS = {Fate.KEEP: "kept", Fate.SUMMARISE: "summarised", Fate.DROP: "dropped"}
_PATTERNS = {_HISTORY: "░", "summarised": "▚", "dropped": "×"}  # for a terminal without colour
_MARK_WORDS = {COMPACTION: "compaction", DROP: "unexplained drop", PROMPT: "prompt"}  # The last gives way first.
_LEVEL_WORDS = {"warning": "nearly full", "error": "nearly full", "auto_compact": "full", "blocking": "too full"}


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
        self.zoomed = False  # Whether it shows only the range near the thresholds.
        self.notice = ""  # Shown while there is nothing to draw.
        self.lags = False  # Whether `move_cursor` has put off a redraw.
        self._axis: RoundAxis | None = None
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
        before, self.cursor, axis = self.cursor, key, self._axis
        if before != key and axis and axis.column_of(before) == axis.column_of(key):
            self.lags = True
        else:
            self.redraw()

    @property
    def zoom_would_be_empty(self) -> bool:
        """Whether every bar ends below the range that a zoom shows."""
        if not self.series.values:
            return True
        rows = max(self.size.height - _LINES_AROUND_BARS, 2)
        return choose_scale(self.series, self.overlays, rows, zoomed=True).bottom >= self.series.peak

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_after_refresh(self.redraw))

    def on_resize(self) -> None:
        self.redraw()

    def on_mouse_down(self, event: events.MouseEvent) -> None:
        if self._axis and event.button == 1:
            columns = self._axis.columns
            self.post_message(self.Picked(columns[max(min(event.x - _AXIS_WIDTH, len(columns) - 1), 0)].shown_round))

    on_mouse_move = on_mouse_down

    def render_line(self, y: int) -> Strip:
        return self._lines[y] if y < len(self._lines) else Strip.blank(self.size.width, self.rich_style)

    def _paint(self, width: int, height: int) -> list[Strip]:
        series, colours, base_style = self.series, colours_of(self), self.rich_style
        rows = height - _LINES_AROUND_BARS
        if not series.values or rows < 2 or width < _NARROWEST_CHART:
            indent = " " * ((width - display_width(self.notice)) // 2)
            notice = Strip([Segment(indent + self.notice, base_style + Style(color=colours.muted))])
            return [Strip([])] * (max(rows, 0) // 2) + [notice]

        plot_width = width - _AXIS_WIDTH - 1 - self._next_width
        if self._axis is None or self._axis.series is not series or self._axis.width != plot_width:
            self._axis = RoundAxis(series, plot_width)
        axis, scale = self._axis, choose_scale(series, self.overlays, rows, self.zoomed)
        crowded = self._crowded_lines(axis, scale)
        edge = self._draw_edge(scale, crowded, width - 2, colours)
        while edge and scale.rows + len(edge) > rows and scale.rows > 1:  # The edge takes its lines from the bars.
            scale = choose_scale(series, self.overlays, scale.rows - 1, self.zoomed)
            crowded = self._crowded_lines(axis, scale)
            edge = self._draw_edge(scale, crowded, width - 2, colours)
        states = [self._state_of(column.shown_round) for column in axis.columns]
        plot = self._plot(axis, scale, states, crowded, colours)

        texts = [self._draw_title(axis, scale, states, width - 2, colours), *edge]
        lines = [Strip((Text(" ") + text).render(self.app.console)).apply_style(base_style) for text in texts]
        ticks = scale.ticks(least_step=1 if series.limits else 0.01)
        for row in reversed(range(scale.rows)):
            if row in scale.lines:
                line = scale.lines[row]
                value = _axis_value(exact_tokens(line.tokens), "┤", colours.level(line.level), colours)
            elif row in ticks:
                value = _axis_value(series.label(ticks[row]), "┤", colours.muted, colours)
            else:
                value = _axis_value("", "│", colours.muted, colours)
            lines.append(_as_strip([*value, *plot.grid[row], BLANK], base_style, width))
        origin = _axis_value(series.label(scale.bottom), "└", colours.muted, colours)
        marks, numbers = axis.draw_line(self.cursor, colours), axis.draw_numbers(self.cursor, colours)
        if series.next_request:
            x, has_cursor = len(axis.columns), self.cursor == PENDING_KEY
            marks += [("─", colours.faint)] * self._next_width
            if has_cursor:
                marks[x + _NEXT_GAP + _NEXT_BAR // 2] = "▲", colours.text
            style = f"bold {colours.text}" if has_cursor else colours.muted
            while x < len(numbers) and numbers[x] is not BLANK:  # The last round's number can reach past its bar.
                x += 1
            numbers[x:] = [(character, style) for character in _NEXT.rjust(self._next_width)]
        unit = _axis_value("round", " ", colours.muted, colours)
        return [*lines, _as_strip([*origin, *marks], base_style), _as_strip([*unit, *numbers], base_style)]

    @property
    def _next_width(self) -> int:
        return _NEXT_GAP + _NEXT_BAR if self.series.next_request else 0

    def _crowded_lines(self, axis: RoundAxis, scale: Scale) -> list[Threshold]:
        """Return the thresholds whose lines have no gap between the bars that is wide enough for a label."""
        heights = [scale.eighths_of(self.series.values[column.shown_round - 1]) for column in axis.columns]
        heights += [0] * (axis.width - len(heights))
        crowded = []
        for row, line in scale.lines.items():
            runs = groupby(height <= row * 8 for height in heights)
            if max((len(list(run)) for is_free, run in runs if is_free), default=0) < len(line.labels[-1]) + 4:
                crowded.append(line)
        return crowded

    def _plot(
        self, axis: RoundAxis, scale: Scale, states: list[str], crowded: list[Threshold], colours: Colours
    ) -> Plot:
        series, has_colour = self.series, not self.app.no_color
        plot = Plot(axis.width + self._next_width, scale.rows, has_colour)
        layer_fills = tuple(self._fill(getattr(colours, layer.colour), layer.glyph) for layer in series.layers)
        fills = {state: self._fill_of(state, colours) for state in set(states)}
        cursor_x = axis.column_of(self.cursor)
        for x, (rounds, number) in enumerate(axis.columns):
            if series.parts:
                tops = tuple(map(scale.eighths_of, accumulate(series.parts[number - 1])))
                plot.add_bar(x, _stacked_bar(tops, layer_fills, has_colour))
                continue
            value, fill = series.values[number - 1], fills[states[x]]
            if cursor_x is not None and rounds == axis.columns[cursor_x].rounds:
                fill = self._fill_of(states[x], colours, is_quiet=False) if self.overlays else Fill(colours.text)
            elif states[x] == _LIVE and series.limits and not self.overlays:
                fill = Fill(colours.level(series.limits.level(round(value))))
            if number in series.estimated:
                fill = fill._replace(pattern=_ESTIMATED)
            plot.add_bar(x, plain_bar(scale.eighths_of(value), fill))
        if series.next_request and series.limits:
            colour = colours.level(series.limits.level(series.next_request))
            fill = Fill(colours.quiet(colour) if self.overlays else colour, _ESTIMATED)
            for x in range(_NEXT_GAP, self._next_width):
                plot.add_bar(len(axis.columns) + x, plain_bar(scale.eighths_of(series.next_request), fill))
        for row, line in scale.lines.items():
            plot.add_line(row, colours.level(line.level), colours.background)
        for layer, size_in in self.overlays:
            sizes = [size_in(column.rounds) for column in axis.columns]
            rows = [scale.row_of(size) if size > scale.bottom else None for size in sizes]
            plot.add_curve(rows, getattr(colours, layer.colour), layer.glyph)
        for row, line in scale.lines.items():
            if line not in crowded:
                plot.add_label(row, line.labels, colours.level(line.level))
        if scale.bottom >= series.peak and 0 not in scale.lines:
            plot.add_label(0, [f"The largest request is {series.peak:,.0f}, below this range."], colours.muted)
        if cursor_x is not None:
            plot.add_cursor(cursor_x, colours.muted)
        return plot

    def _state_of(self, number: int) -> str:
        """Return the legend's word for a round."""
        fate = self.plan.fate_of(number) if self.plan else None
        if fate is None and number not in self.series.live:
            return _HISTORY
        return _FATE_WORDS[fate or Fate.DROP] if self.plan else _LIVE  # A plan drops the live rounds that it omits.

    def _fill_of(self, state: str, colours: Colours, is_quiet: bool = True) -> Fill:
        if state == _HISTORY:
            colour = colours.faint
        elif state == _LIVE:
            colour = colours.accent if self.series.limits else colours.teal
        else:
            colour = next(colours.fate(fate) for fate, word in _FATE_WORDS.items() if word == state)
        if self.overlays and is_quiet:  # Curves are read against quiet bars.
            colour = colours.quiet(colour)
        return self._fill(colour, _PATTERNS.get(state, "█"))

    def _fill(self, colour: str, pattern: str) -> Fill:
        return Fill(colour, pattern) if self.app.no_color else Fill(colour)

    def _draw_title(self, axis: RoundAxis, scale: Scale, states: list[str], width: int, colours: Colours) -> Text:
        """Return what the chart shows and its legend. If both do not fit, the title is cut to one word."""
        series = self.series
        entries = [(self._fill(getattr(colours, layer.colour), layer.glyph), layer.name) for layer in series.layers]
        if not series.layers and set(states) != {_LIVE}:
            entries += [(self._fill_of(state, colours), state) for state in dict.fromkeys(states)]
        entries += [(Fill(getattr(colours, layer.colour), f"─{layer.glyph}"), layer.name) for layer, _ in self.overlays]
        entries += self._level_entries(axis, states, colours)
        if series.estimated and not series.layers:
            entries.append((Fill(colours.accent, _ESTIMATED), "estimated"))
        marks = set(axis.marks.values())
        entries += [
            (Fill(mark_colour(mark, colours), mark), word) for mark, word in _MARK_WORDS.items() if mark in marks
        ]
        keys = [Text.assemble((fill.pattern, fill.colour), (f" {name}", colours.muted)) for fill, name in entries]
        name, zoomed = series.name[:1].upper() + series.name[1:], (", zoomed" if scale.bottom else "", colours.warning)
        title = Text.assemble((name, "bold"), zoomed)
        essential = keys[: len(keys) - len(marks)]  # The marks on the axis give way to the title.
        if _width_of(essential) + title.cell_len > width:
            title = Text.assemble((name.partition(" ")[0].rstrip(":"), "bold"), zoomed)
        while keys and _width_of(keys) + title.cell_len > width:
            keys.pop()
        return spread(title, Text("  ").join(keys), width)

    def _level_entries(self, axis: RoundAxis, states: list[str], colours: Colours) -> list[tuple[Fill, str]]:
        """Return the legend for the bars that take a threshold's colour, and for that of the next request."""
        series, limits = self.series, self.series.limits
        if not limits or series.layers or self.overlays:
            return []
        live = (column.shown_round for column, state in zip(axis.columns, states, strict=True) if state == _LIVE)
        levels = set() if self.app.no_color else {limits.level(round(series.values[number - 1])) for number in live}
        fills = {word: Fill(colours.level(level)) for level, word in _LEVEL_WORDS.items() if level in levels}
        if series.next_request:
            fills["next request"] = Fill(colours.level(limits.level(series.next_request)), _ESTIMATED)
        return [(fill, word) for word, fill in fills.items()]

    def _draw_edge(self, scale: Scale, crowded: list[Threshold], width: int, colours: Colours) -> list[Text]:
        """Return the lines above the bars that name the thresholds which are crowded or are not drawn."""
        limits = self.series.limits
        is_off = [Text("auto-compact is off", colours.muted)] if limits and not limits.auto_compact_enabled else []
        for form in (1, -1):
            signed = [*((LINE, line) for line in crowded), *(("↑", line) for line in scale.off_chart)]
            named = [Text(f"{sign} {line.labels[form]}", colours.level(line.level)) for sign, line in signed] + is_off
            if _width_of(named) <= width:
                break
        lines: list[Text] = []
        for label in named:
            if lines and lines[-1].cell_len + 2 + label.cell_len <= width:
                lines[-1] = Text("  ").join([lines[-1], label])
            else:
                lines.append(label)
        return lines


_stacked_bar = lru_cache(maxsize=1024)(stacked_bar)  # The bars stay the same while the cursor moves.


def _width_of(texts: Iterable[Text]) -> int:
    return sum(text.cell_len + 2 for text in texts)


def _axis_value(value: str, axis: str, colour: str, colours: Colours) -> list[Cell]:
    """Return the start of a line. A value that is too long is left out, as its threshold's label gives it too."""
    shown = value if len(value) < _AXIS_WIDTH else ""
    return [(f"{shown:>{_AXIS_WIDTH - 1}}", colour), (axis, colours.faint)]


def _as_strip(cells: list[Cell], base_style: Style, width: int | None = None) -> Strip:
    """Join neighbouring cells of one style. This runs for every cell of every paint, hence `itemgetter` and `map`."""
    character_of, style_of = itemgetter(0), itemgetter(1)
    return Strip(
        [
            Segment("".join(map(character_of, run)), base_style + Style.parse(style or "none"))
            for style, run in groupby(cells, style_of)
        ],
        width,  # If it is known, Textual need not measure the line.
    )

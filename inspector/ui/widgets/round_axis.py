"""The horizontal axis of the chart: which rounds each column stands for, and the marks and numbers under the bars.

A *round* is one request to the model, and a *point* of the chart is one round or one turn (a prompt's rounds). A few
points get several columns each, and many points share one.
"""

import math
from bisect import bisect_right
from typing import NamedTuple

from inspector.ui.look import Colours
from inspector.ui.widgets.plot import BLANK, Cell
from inspector.ui.widgets.scale import tidy_steps
from inspector.ui.widgets.series import COMPACTION, DROP, Series

PROMPT = "•"
_MOST_COLUMNS_A_POINT = 6
_COLUMNS_A_NUMBER = 9


class Column(NamedTuple):
    """One column of the chart."""

    rounds: range  # The numbers of the rounds that it stands for.
    shown_round: int  # The one whose bar it draws: the highest, or the one that the series ranks first.


class RoundAxis:
    """Lays out one series at one width."""

    def __init__(self, series: Series, width: int) -> None:
        self.series, self.width = series, width
        self.columns = _columns_of(series, width)
        self._ends = [column.rounds.stop for column in self.columns]
        prompts = {self.column_of(number) for number in series.prompts}
        # Marks under most of the columns would tell nothing.
        self.marks = dict.fromkeys(prompts, PROMPT) if len(prompts) <= width * 2 // 3 else {}
        for mark in (DROP, COMPACTION):  # The later one wins a column.
            self.marks |= {self.column_of(number): mark for number, found in series.marks.items() if found == mark}

    def column_of(self, number: int) -> int | None:
        """Return the first column that stands for this round, or None if it is no round of the series."""
        x = bisect_right(self._ends, number)
        return x if number > 0 and x < len(self.columns) else None

    def draw_line(self, cursor: int, colours: Colours) -> list[Cell]:
        """Return the axis itself, with a mark for the cursor, and for each prompt, compaction and unexplained drop."""
        line: list[Cell] = [("─", colours.faint)] * self.width
        for x, mark in self.marks.items():
            if x is not None:
                line[x] = mark, mark_colour(mark, colours)
        if (x := self.column_of(cursor)) is not None:
            line[x] = "▲", colours.text
        return line

    def draw_numbers(self, cursor: int, colours: Colours) -> list[Cell]:
        """Return the number of the cursor's round, and tidy numbers wherever there is room for them."""
        line, rounds = [BLANK] * self.width, len(self.series.values)
        step = round(next(tidy_steps(max(rounds * _COLUMNS_A_NUMBER / len(self.columns), 1))))
        numbers = [(cursor, f"bold {colours.text}"), *((n, colours.muted) for n in (1, *range(step, rounds + 1, step)))]
        for number, style in numbers:
            if (x := self.column_of(number)) is not None:
                text = f"{number:,}"
                start = max(min(x - (len(text) - 1) // 2, self.width - len(text)), 0)
                if all(cell is BLANK for cell in line[max(start - 1, 0) : start + len(text) + 1]):
                    line[start : start + len(text)] = [(character, style) for character in text]
        return line


def mark_colour(mark: str, colours: Colours) -> str:
    """Return the colour of a mark on the axis."""
    return {PROMPT: colours.good, COMPACTION: colours.summary, DROP: colours.warning}[mark]


def _columns_of(series: Series, width: int) -> list[Column]:
    points = len(series.starts)
    is_by_round = points == len(series.values)
    places = max(points, series.room) if is_by_round else points  # It includes the points that are yet to come.
    columns_a_point = min(width // places, _MOST_COLUMNS_A_POINT)
    # Bars of unequal width show only while they are few and wide. Otherwise it is better to fill the chart.
    all_columns = places * columns_a_point if columns_a_point >= 4 else width
    ranks = series.ranks or series.values
    columns = []
    for x in range(math.ceil(all_columns * points / places)):
        first_point = x * places // all_columns
        end_point = max((x + 1) * places // all_columns, first_point + 1)
        rounds = series.rounds_of(first_point, end_point)
        candidates = ranks[rounds.start - 1 : rounds.stop - 1]
        columns.append(Column(rounds, rounds.start + candidates.index(max(candidates))))
    return columns

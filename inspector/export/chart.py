"""Draws the size of a session's context, round by round, as SVG elements.

A *round* is one API request, and its *context* is all that the model read for it. The *thresholds* are the sizes at
which the client warns, compacts and blocks. In `tag("line.grid", ...)`, the words after a dot are CSS classes.
"""

import math
from collections.abc import Iterator
from itertools import groupby, pairwise

from inspector.export.markup import Markup, tag
from inspector.export.report import Point, Report
from inspector.quantities import exact_tokens, format_tokens

CHART_LABEL = "Tokens in the context, round by round"

# Lengths are in pixels, and y grows downwards.
WIDTH, HEIGHT = 960, 400
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 776, 30, 340  # The edges of the plot. Its labels lie outside them.
_THRESHOLD_LABEL_HEIGHT = 15
_COMPACTION_LABEL_WIDTH = 64
_PIN_SPACING = 19
_LEGEND_ENTRY_WIDTH = 160

_NEAR_SHARE = 0.4  # The scale includes a threshold only if the curve comes up to this share of it.


def chart(report: Report) -> list[Markup]:
    """Return the elements of the chart from back to front, for a picture of `WIDTH` by `HEIGHT`."""
    plot = _Plot(report)
    return [*plot.axes(), *plot.curve(), *plot.thresholds(), *plot.compactions(), *plot.finding_pins(), *_legend()]


def inline_chart(report: Report) -> Markup:
    """Return the chart as one element of an HTML page."""
    return tag("svg", *chart(report), viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img", aria_label=CHART_LABEL)


class _Plot:
    """Turns rounds and tokens into positions, and draws each layer of the chart."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._top_tokens = _top_of_scale(report)

    def axes(self) -> Iterator[Markup]:
        for tokens in _ticks(self._top_tokens, most_steps=6):
            y = self._y(tokens)
            yield tag("line.grid", x1=_LEFT, x2=_RIGHT, y1=y, y2=y)
            yield tag("text.muted", exact_tokens(tokens), x=_LEFT - 8, y=y + 4, text_anchor="end")
        for number in _ticks(len(self._report.points) - 1, most_steps=10)[1:]:
            yield tag("text.muted", f"{number:,}", x=self._x(number), y=_BOTTOM + 18, text_anchor="middle")
        yield tag("text.muted", "round", x=_LEFT - 8, y=_BOTTOM + 18, text_anchor="end")
        for x in sorted({round(self._x(number)) for number in self._report.turn_starts}):
            yield tag("line.prompt", x1=x, x2=x, y1=_BOTTOM, y2=_BOTTOM + 5)

    def curve(self) -> Iterator[Markup]:
        """Yield a line and the area under it for each measured or estimated stretch, and a dot for the next request."""
        for style, run in groupby(pairwise(self._highest_per_pixel()), key=_style_of_segment):
            segments = list(run)
            points = [start for start, _ in segments] + [segments[-1][1]]
            line = " ".join(self._position(point.round, point.tokens) for point in points)
            floor = f"{self._position(points[-1].round, 0)} {self._position(points[0].round, 0)}"
            yield tag(f"polygon.{style}", points=f"{line} {floor}")
            yield tag(f"polyline.{style}", points=line)
        last = self._report.points[-1]
        tooltip = tag("title", f"next request: {format_tokens(last.tokens, last.measured)}")
        yield tag("circle.next", tooltip, cx=self._x(last.round), cy=self._y(last.tokens), r=3)

    def thresholds(self) -> Iterator[Markup]:
        """Yield a labelled line for each threshold. Equal ones share it, and one above the scale has only its label."""
        limits = self._report.limits
        names_by_size: dict[int, list[str]] = {}
        for name, tokens in limits.thresholds._asdict().items():
            names_by_size.setdefault(tokens, []).append(name)
        label_y = float(_TOP - _THRESHOLD_LABEL_HEIGHT)
        for tokens, names in sorted(names_by_size.items(), reverse=True):
            y = self._y(tokens)
            label = f"{exact_tokens(tokens)} {' · '.join(names).replace('_', '-')}"
            if "auto_compact" in names and not limits.auto_compact_enabled:
                label += " (off)"
            label_y = max(y + 4, label_y + _THRESHOLD_LABEL_HEIGHT)  # It must stay below the label before it.
            if tokens > self._top_tokens:
                label = f"↑ {label}"
            else:
                yield tag(f"line.threshold.{names[-1]}", x1=_LEFT, x2=_RIGHT, y1=y, y2=y)
                # A label that was pushed down would otherwise seem to name another line.
                yield tag(f"line.leader.{names[-1]}", x1=_RIGHT, x2=_RIGHT + 12, y1=y, y2=label_y - 4)
            yield tag(f"text.{names[-1]}", label, x=_RIGHT + 16, y=label_y)
        if limits.note:
            yield tag("text.muted", "(all guessed)", x=_RIGHT + 16, y=label_y + _THRESHOLD_LABEL_HEIGHT)

    def compactions(self) -> Iterator[Markup]:
        """Yield a vertical line for each compaction, with a label where there is room for one."""
        last_label_x = -math.inf
        for after_round, label in self._report.compactions:
            x = self._x(max(after_round + 0.5, 1))
            tooltip = tag("title", f"compaction after round {after_round}")
            yield tag("line.compaction", tooltip, x1=x, x2=x, y1=_TOP - 6, y2=_BOTTOM)
            if x - last_label_x >= _COMPACTION_LABEL_WIDTH:
                last_label_x = x
                yield tag("text.compaction", f"▼ {label}", x=x - 5, y=_TOP - 10)

    def finding_pins(self) -> Iterator[Markup]:
        """Yield a pin on the curve for each finding that has room for one, numbered as in the list of findings."""
        points = self._report.points
        heads: list[tuple[float, float]] = []
        for number, finding in enumerate(self._report.findings, 1):
            point = points[min(max(finding.round, 1), len(points)) - 1]
            x, y = self._x(point.round), self._y(point.tokens)
            head_y = _free_place_for_head(x, y, heads)
            if _TOP < head_y < _BOTTOM:
                heads.append((x, head_y))
                stem = tag("line", x1=x, x2=x, y1=y, y2=head_y)
                head = tag("circle", cx=x, cy=head_y, r=8)
                digits = tag("text", str(number), x=x, y=head_y + 3.5, text_anchor="middle")
                yield tag("g.pin", tag("title", finding.text), stem, head, digits)

    def _highest_per_pixel(self) -> list[Point]:
        columns = groupby(self._report.points, key=lambda point: int(self._x(point.round)))
        return [max(column, key=lambda point: point.tokens) for _, column in columns]

    def _x(self, round_number: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * (round_number - 1) / max(len(self._report.points) - 1, 1)

    def _y(self, tokens: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * max(tokens, 0) / self._top_tokens

    def _position(self, round_number: int, tokens: int) -> str:
        return f"{self._x(round_number):.1f},{self._y(tokens):.1f}"


def _top_of_scale(report: Report) -> float:
    """Return the tokens at the top of the plot. Thresholds far above the curve are left out, lest they flatten it."""
    peak = max(point.tokens for point in report.points)
    thresholds = report.limits.thresholds
    lowest = min(thresholds)
    if peak < lowest * _NEAR_SHARE:
        return max(peak * 1.3, 1)
    near = [tokens for tokens in thresholds if tokens * _NEAR_SHARE <= max(peak, lowest)]
    return max(max(peak, *near) * 1.04, 1)


def _ticks(largest: float, most_steps: int) -> range:
    """Return round numbers from 0 to at most `largest`, in steps of 1, 2 or 5 times a power of ten."""
    unit = 10 ** math.floor(math.log10(max(largest / most_steps, 1)))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * most_steps >= largest)
    return range(0, int(largest) + 1, step)


def _style_of_segment(segment: tuple[Point, Point]) -> str:
    start, end = segment
    return "measured" if start.measured and end.measured else "estimated"


def _free_place_for_head(x: float, y: float, other_heads: list[tuple[float, float]]) -> float:
    """Return the y of the head of a pin stuck in at (x, y). It points to the roomier side, clear of other heads."""
    step = _PIN_SPACING if y < (_TOP + _BOTTOM) / 2 else -_PIN_SPACING
    neighbours = [other_y for other_x, other_y in other_heads if abs(x - other_x) < _PIN_SPACING]
    head_y = y + step
    while any(abs(head_y - other_y) < _PIN_SPACING for other_y in neighbours):
        head_y += step
    return head_y


def _legend() -> Iterator[Markup]:
    y = HEIGHT - 14
    for column, (style, label) in enumerate([("measured", "measured tokens"), ("estimated", "estimated (~)")]):
        x = _LEFT + column * _LEGEND_ENTRY_WIDTH
        yield tag(f"polyline.{style}", points=f"{x},{y - 4} {x + 26},{y - 4}")
        yield tag("text.muted", label, x=x + 34, y=y)
    x = _LEFT + 2 * _LEGEND_ENTRY_WIDTH
    yield tag("line.prompt", x1=x, x2=x, y1=y - 8, y2=y)
    yield tag("text.muted", "prompt", x=x + 10, y=y)

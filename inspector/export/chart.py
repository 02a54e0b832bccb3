"""The chart, as SVG elements."""

import math
from collections.abc import Iterator
from itertools import groupby, pairwise

from inspector.export.markup import Markup, tag
from inspector.export.report import Point, Report
from inspector.text import abbreviate, format_tokens

WIDTH, HEIGHT = 960, 400
_LEFT, _RIGHT, _TOP, _BOTTOM = 48, 790, 30, 340
_LABEL_HEIGHT, _MARK_WIDTH, _PIN_WIDTH = 15, 64, 19
_FAR_BELOW = 0.4  # of a threshold: with the curve under this, the threshold is left off the scale


def chart(report: Report) -> list[Markup]:
    drawing = _Chart(report)
    parts = (drawing.axes, drawing.curve, drawing.thresholds, drawing.compactions, drawing.findings, drawing.legend)
    return [element for part in parts for element in part()]


def _ticks(largest: float, about: int) -> range:
    unit = 10 ** math.floor(math.log10(max(largest / about, 1)))
    step = next(unit * each for each in (1, 2, 5, 10) if unit * each * about >= largest)
    return range(0, int(largest) + 1, step)


class _Chart:
    def __init__(self, report: Report) -> None:
        self.report, lines = report, report.limits.thresholds
        peak = max(each.tokens for each in report.points)
        near = (
            [at for at in lines if at * _FAR_BELOW <= max(peak, min(lines))] if peak >= min(lines) * _FAR_BELOW else []
        )
        self.top = max(max(peak, *near) * 1.04 if near else peak * 1.3, 1)

    def x(self, number: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * (number - 1) / max(len(self.report.points) - 1, 1)

    def y(self, tokens: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * max(tokens, 0) / self.top

    def axes(self) -> Iterator[Markup]:
        for tokens in _ticks(self.top, 5):
            y = self.y(tokens)
            yield tag("line.grid", x1=_LEFT, x2=_RIGHT, y1=y, y2=y)
            yield tag("text.muted", abbreviate(tokens), x=_LEFT - 8, y=y + 4, text_anchor="end")
        for number in _ticks(len(self.report.points) - 1, 10)[1:]:
            yield tag("text.muted", f"{number:,}", x=self.x(number), y=_BOTTOM + 18, text_anchor="middle")
        yield tag("text.muted", "round", x=_RIGHT + 24, y=_BOTTOM + 18)

    def curve(self) -> Iterator[Markup]:
        # Where rounds share a pixel, the largest is drawn.
        columns = groupby(self.report.points, lambda each: int(self.x(each.round)))
        points = [max(column, key=lambda each: each.tokens) for _, column in columns]
        for measured, pairs in groupby(pairwise(points), lambda pair: pair[0].measured and pair[1].measured):
            stretch = list(pairs)
            drawn, kind = [stretch[0][0], *(after for _, after in stretch)], "measured" if measured else "estimated"
            line = " ".join(map(self._place, drawn))
            floor = " ".join(self._place(each._replace(tokens=0)) for each in (drawn[-1], drawn[0]))
            yield tag(f"polygon.{kind}", points=f"{line} {floor}")
            yield tag(f"polyline.{kind}", points=line)
        last = self.report.points[-1]
        hint = tag("title", f"next request: {format_tokens(last.tokens, last.measured)}")
        yield tag("circle.next", hint, cx=self.x(last.round), cy=self.y(last.tokens), r=3)

    def thresholds(self) -> Iterator[Markup]:
        limits, free = self.report.limits, float(_TOP - _LABEL_HEIGHT)
        lines = sorted(limits.thresholds._asdict().items(), key=lambda pair: -pair[1])
        for tokens, coinciding in groupby(lines, lambda pair: pair[1]):
            names, y = [name for name, _ in coinciding], self.y(tokens)
            off = " (off)" if "auto_compact" in names and not limits.auto_compact_enabled else ""
            label = (
                f"{'↑ ' if tokens > self.top else ''}{abbreviate(tokens)} {' · '.join(names).replace('_', '-')}{off}"
            )
            if tokens <= self.top:
                yield tag(f"line.threshold.{names[-1]}", x1=_LEFT, x2=_RIGHT, y1=y, y2=y)
            free = max(y + 4, free + _LABEL_HEIGHT)
            yield tag(f"text.{names[-1]}", label, x=_RIGHT + 10, y=free)

    def compactions(self) -> Iterator[Markup]:
        labelled = -math.inf
        for number, label in self.report.compactions:
            x = self.x(max(number + 0.5, 1))
            hint = tag("title", f"compaction after round {number}")
            yield tag("line.compaction", hint, x1=x, x2=x, y1=_TOP - 6, y2=_BOTTOM)
            if x - labelled >= _MARK_WIDTH:
                labelled = x
                yield tag("text.compaction", f"▼ {label}", x=x - 5, y=_TOP - 10)

    def findings(self) -> Iterator[Markup]:
        placed: list[tuple[float, float]] = []
        for number, finding in enumerate(self.report.findings, 1):
            point = self.report.points[min(max(finding.round, 1), len(self.report.points)) - 1]
            x, y = self.x(point.round), self.y(point.tokens)
            # Pins hang towards the side that has room, and step aside for each other.
            step = _PIN_WIDTH if y < (_TOP + _BOTTOM) / 2 else -_PIN_WIDTH
            at = y + step
            while any(abs(x - other_x) < _PIN_WIDTH and abs(at - other_y) < _PIN_WIDTH for other_x, other_y in placed):
                at += step
            if _TOP < at < _BOTTOM:
                placed.append((x, at))
                digits = tag("text", str(number), x=x, y=at + 3.5, text_anchor="middle")
                stem, head = tag("line", x1=x, x2=x, y1=y, y2=at), tag("circle", cx=x, cy=at, r=8)
                yield tag("g.pin", tag("title", finding.text), stem, head, digits)

    def legend(self) -> Iterator[Markup]:
        y = HEIGHT - 14
        for at, (kind, label) in enumerate((("measured", "measured tokens"), ("estimated", "estimated (~)"))):
            x = _LEFT + at * 160
            yield tag(f"polyline.{kind}", points=f"{x},{y - 4} {x + 26},{y - 4}")
            yield tag("text.muted", label, x=x + 34, y=y)

    def _place(self, point: Point) -> str:
        return f"{self.x(point.round):.1f},{self.y(point.tokens):.1f}"

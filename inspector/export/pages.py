"""Lays out the report on a session as an HTML page or an SVG picture. Both take their look from `style.css`.

In `tag("p.muted", ...)`, the words after a dot are CSS classes. `tag` escapes every plain string that it is given.
"""

import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.findings import Finding
from inspector.export.chart import HEIGHT, WIDTH, chart, inline_chart
from inspector.export.markup import Markup, tag
from inspector.export.report import TITLE_WIDTH, Report, Row
from inspector.export.stylesheet import stylesheet
from inspector.quantities import count_of, format_dollars
from inspector.text import display_width, one_line

_META_TAGS = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
)

# The layout of the SVG picture, in pixels.
_MARGIN = 24
_CHART_TOP = 140
_LINE_HEIGHT = 19
_INDENT = 16

_STAT_WIDTH = 148  # The last of the six is the longest, and has the rest of the line.
_LINE_WIDTH = 120  # In Latin characters. A CJK character counts as two.


class _Line(NamedTuple):
    """One line of the text below the chart in an SVG picture, which cannot wrap text by itself."""

    css_class: str
    text: str
    starts_paragraph: bool  # If so, it has space above it. Otherwise it is indented.


def as_html(report: Report) -> str:
    """Return the report as a whole HTML document."""
    stats = [tag("div", tag("dt", name), tag("dd", value)) for name, value in report.stats]
    content = [
        tag("h1", report.title),
        tag("p.muted", report.subtitle),
        tag("dl", *stats),
        tag("section.verdict", *(tag("p", sentence) for sentence in report.verdict)),
        tag("figure", inline_chart(report)),
        *(part for title, rows in report.tables for part in (tag("h2", title), tag("table", *map(_row_as_html, rows)))),
        tag("h2", count_of(len(report.findings), "finding")),
        tag("ol", *map(_finding_as_html, report.findings)),
    ]
    if report.prompts:
        rows = [tag("tr", tag("th", f"round {number}"), tag("td", text)) for number, text in report.prompts]
        content += [tag("h2", "Prompts"), tag("table", *rows)]
    content.append(tag("footer.muted", "Made with inspector."))
    head = tag("head", _META_TAGS, tag("title", report.title), _style())
    document = tag("html", head, tag("body", tag("main", *content)), lang="en")
    return f"<!doctype html>\n{document}\n"


def _row_as_html(row: Row) -> Markup:
    name = [row.name, tag("p.muted", row.note)] if row.note else [row.name]
    bar = tag("div", style=f"width: {row.share or 0:.1%}")
    share = "" if row.share is None else f"{row.share:.0%}"
    cells = tag("td", *name), tag("td.bar", bar), tag("td.number", row.amount), tag("td.number", share)
    return tag("tr", *cells)


def _finding_as_html(finding: Finding) -> Markup:
    content = [tag("p", _headline(finding))]
    if finding.subject:
        content.append(tag("code", finding.subject))
    content.append(tag("p.muted", finding.advice))
    return tag("li", *content)


def as_svg(report: Report) -> str:
    """Return the report as a whole SVG document, which is as tall as its text needs."""
    content = [
        tag("text.h1", _shorten(report.title, TITLE_WIDTH), x=_MARGIN, y=42),
        tag("text.muted", report.subtitle, x=_MARGIN, y=64),
    ]
    for column, (name, value) in enumerate(report.stats):
        x = _MARGIN + column * _STAT_WIDTH
        content += [tag("text.muted", name, x=x, y=98), tag("text.stat", value, x=x, y=122)]
    content.append(tag("g", *chart(report), transform=f"translate({_MARGIN} {_CHART_TOP})"))
    y = _CHART_TOP + HEIGHT
    for line in _lines_below_chart(report):
        x = _MARGIN
        y += _LINE_HEIGHT
        if line.starts_paragraph:
            y += _LINE_HEIGHT // 2
        else:
            x += _INDENT
        content.append(tag(f"text.{line.css_class}", line.text, x=x, y=y))
    width, height = WIDTH + 2 * _MARGIN, y + _MARGIN
    background = tag("rect.page", width=width, height=height)
    page = [tag("title", report.title), _style(), background, *content]
    return tag(
        "svg", *page, xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}", width=width, height=height
    )


def _lines_below_chart(report: Report) -> Iterator[_Line]:
    yield _Line("h2", "Verdict", starts_paragraph=True)
    for sentence in report.verdict:
        yield from _wrapped("body", sentence, starts_paragraph=True)
    yield _Line("h2", count_of(len(report.findings), "finding"), starts_paragraph=True)
    for number, finding in enumerate(report.findings, 1):
        yield from _wrapped("body", f"{number}. {_headline(finding)}", starts_paragraph=True)
        yield from _wrapped("code", finding.subject)
        yield from _wrapped("muted", finding.advice)
    if report.prompts:
        yield _Line("h2", "Prompts", starts_paragraph=True)
    for number, text in report.prompts:
        yield from _wrapped("body", f"Round {number}: {text}", starts_paragraph=True)


def _wrapped(css_class: str, text: str, starts_paragraph: bool = False) -> list[_Line]:
    # `textwrap` counts characters, so it is given fewer of them until wide ones fit as well.
    characters = _LINE_WIDTH
    lines = textwrap.wrap(text, characters)
    while any(display_width(line) > _LINE_WIDTH for line in lines):
        characters -= 5
        lines = textwrap.wrap(text, characters)
    return [_Line(css_class, line, starts_paragraph and index == 0) for index, line in enumerate(lines)]


def _shorten(line: str, width: int) -> str:
    """Return the line cut to the width of so many Latin characters."""
    while display_width(line) > width:
        line = one_line(line, len(line) - 1)  # This cuts it by a character, and ends it with an ellipsis.
    return line


def _headline(finding: Finding) -> str:
    return f"Round {finding.round}: {finding.text} {format_dollars(finding.dollars)}".rstrip()


def _style() -> Markup:
    return tag("style", Markup(stylesheet()))

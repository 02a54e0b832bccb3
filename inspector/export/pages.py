"""A report as an HTML page or an SVG picture."""

from collections.abc import Iterator
from pathlib import Path
from textwrap import wrap

from inspector.analysis.findings import Finding
from inspector.export.chart import HEIGHT, WIDTH, chart
from inspector.export.markup import Markup, tag
from inspector.export.report import Report
from inspector.text import count_of, format_dollars

_HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
)
_CHART_LABEL = "Tokens in the context, round by round"
_MARGIN, _CHART_TOP, _LINE_HEIGHT, _LINE_CHARS = 24, 140, 19, 120


def as_html(report: Report) -> str:
    figures = (tag("div", tag("dt", name), tag("dd", value)) for name, value in report.figures)
    findings = (
        tag(
            "li",
            tag("p", _headline(each)),
            *([tag("code", each.subject)] if each.subject else []),
            tag("p.muted", each.advice),
        )
        for each in report.findings
    )
    prompts = (tag("tr", tag("th", f"round {number}"), tag("td", text)) for number, text in report.prompts)
    main = tag(
        "main",
        tag("h1", report.title),
        tag("p.muted", report.subtitle),
        tag("dl", *figures),
        tag("figure", tag("svg", *chart(report), viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img", aria_label=_CHART_LABEL)),
        tag("h2", count_of(len(report.findings), "finding")),
        tag("ol", *findings),
        *([tag("h2", "Prompts"), tag("table", *prompts)] if report.prompts else []),
        tag("footer.muted", "Made with inspector."),
    )
    head = tag("head", _HEAD, tag("title", report.title), _style())
    return f"<!doctype html>\n{tag('html', head, tag('body', main), lang='en')}\n"


def as_svg(report: Report) -> str:
    parts = [tag("text.h1", report.title, x=_MARGIN, y=42), tag("text.muted", report.subtitle, x=_MARGIN, y=64)]
    for at, (name, value) in enumerate(report.figures):
        x = _MARGIN + at * WIDTH // 6
        parts += [tag("text.muted", name, x=x, y=98), tag("text.figure", value, x=x, y=122)]
    parts.append(tag("g", *chart(report), transform=f"translate({_MARGIN} {_CHART_TOP})"))
    y = _CHART_TOP + HEIGHT
    for kind, indent, line in _lines(report):
        y += _LINE_HEIGHT + (0 if indent else _LINE_HEIGHT // 2)
        parts.append(tag(f"text.{kind}", line, x=_MARGIN + indent, y=y))
    width, height = WIDTH + 2 * _MARGIN, y + _MARGIN
    page = (tag("title", report.title), _style(), tag("rect.page", width=width, height=height), *parts)
    return tag(
        "svg", *page, xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}", width=width, height=height
    )


def _lines(report: Report) -> Iterator[tuple[str, int, str]]:
    """SVG does not wrap text. Each line is (class, indent, text)."""

    def wrapped(kind: str, text: str, opens_round: bool = False) -> Iterator[tuple[str, int, str]]:
        return ((kind, 0 if opens_round and not at else 16, line) for at, line in enumerate(wrap(text, _LINE_CHARS)))

    yield "h2", 0, count_of(len(report.findings), "finding")
    for number, each in enumerate(report.findings, 1):
        yield from wrapped("body", f"{number}. {_headline(each)}", opens_round=True)
        yield from wrapped("code", each.subject)
        yield from wrapped("muted", each.advice)
    if report.prompts:
        yield "h2", 0, "Prompts"
    for number, text in report.prompts:
        yield from wrapped("body", f"Round {number}: {text}", opens_round=True)


def _headline(finding: Finding) -> str:
    return f"Round {finding.round}: {finding.text} {format_dollars(finding.dollars)}".rstrip()


def _style() -> Markup:
    return tag("style", Markup(Path(__file__).with_name("style.css").read_text(encoding="utf-8")))

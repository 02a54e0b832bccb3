"""The Why tab, which shows where the tokens of one request went, and what went wrong in the session.

A *finding* is one such problem, for example a file that was read many times. A *heavy* block is one of the largest
messages or tool results in the context.
"""

from itertools import islice
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from inspector.api import Explanation, Finding, HeavyBlock
from inspector.errors import Refused
from inspector.text import format_dollars, one_line, shorten_paths
from inspector.transcript.model import round_number_of
from inspector.ui.look import cell, headings, meter, plain
from inspector.ui.screens.base import key
from inspector.ui.screens.session.state import Change, SessionState
from inspector.ui.screens.session.tabs.base import OpenTab, Tab
from inspector.ui.widgets.rows import Rows

_LARGEST_SHOWN = 8


class WhyTab(Tab):
    """The total is measured; its division is estimated. Tab moves between the lists, and enter goes to a round."""

    FIRST_FOCUS = "#findings"
    BINDINGS: ClassVar[list[BindingType]] = [
        key(
            "x",
            "clear",
            "Clear",
            "Clear the chosen heavy item in the plan, or leave it whole again",
            show=True,
        )
    ]

    def __init__(self, state: SessionState) -> None:
        super().__init__(state)
        self._number: int | None = None  # the round that is explained, or None for the next request
        self._is_stale = True
        self._total = 1
        self.parts = Rows[tuple[str, int | None]](self._draw_part, "parts", "", "Counting…", headings=_part_headings)
        self.findings = Rows(self._draw_finding, "findings", "Findings", "Looking…", headings=_finding_headings)
        self.heaviest = Rows(self._draw_heavy, "heaviest", "Heaviest", headings=_heavy_headings)
        self.advice = Static(id="advice")

    def compose(self) -> ComposeResult:
        with Horizontal(id="panes"):
            yield self.parts
            yield Vertical(self.findings, self.advice, self.heaviest, id="side")

    def redraw(self, change: Change) -> None:
        number = None if self.state.at_end else round_number_of(self.state.cursor)
        self._is_stale |= Change.SESSION in change or number != self._number
        self._number = number
        self.query(Rows).refresh()

    def cursor_rested(self) -> None:
        if self._is_stale:
            self._is_stale = False
            session, number = self.state.session, self._number
            self.page.job("explain", lambda: session.explain(number), self._show)

    def _show(self, explanation: Explanation) -> None:
        self._total = max(explanation.context_tokens, 1)
        subject = f"Round {self._number}" if self._number else "Next request"
        self.parts.border_title = f"{subject}: {explanation.context_tokens:,}"
        self.parts.show(_rows_of_parts(explanation))
        self.heaviest.show(explanation.heaviest)
        self.findings.empty = "Nothing went wrong that we can tell."
        self.findings.show(explanation.findings)
        self._advise()

    @on(Rows.Moved, "#findings")
    def _advise(self) -> None:
        if finding := self.findings.current:
            lines = [
                (f"{finding.text} {format_dollars(finding.dollars)}", ""),
                (finding.advice, self.colours.good),
                (one_line(finding.subject), self.colours.muted),  # Last, as the box may cut it.
            ]
            self.advice.update(Text("\n").join(plain(text, style) for text, style in lines if text))

    @on(Rows.Chosen)
    def _go(self, event: Rows.Chosen) -> None:
        chosen = event.rows.current
        if isinstance(chosen, Finding | HeavyBlock):
            self.state.move_cursor(chosen.round if isinstance(chosen, Finding) else chosen.key)
            self.post_message(OpenTab("Context"))

    def _draw_part(self, row: tuple[str, int | None], width: int) -> Text:
        (name, size), colours = row, self.colours
        if size is None:
            return Text(name, "bold")
        bar = max(width - 38, 4)
        return Text.assemble(
            cell(name, width - bar - 16),
            " ",
            meter(size / self._total, bar, colours.accent, colours),
            Text(f"{f'~{size:,}':>9}{size / self._total:5.0%}", colours.muted),
        )

    def _draw_finding(self, finding: Finding, width: int) -> Text:
        colours, size = self.colours, format_dollars(finding.dollars) or f"{finding.tokens:,}"
        name = cell(finding.kind.replace("_", " "), min(width - 16, 24), colours.warning)
        return Text(" ").join(
            [
                cell(str(finding.round), 5, colours.muted, True),
                name,
                cell(size, 8, right=True),
                cell(finding.subject, width - name.cell_len - 17, colours.muted),
            ]
        )

    def _draw_heavy(self, heavy: HeavyBlock, width: int) -> Text:
        number = cell(str(heavy.round or ""), 5, self.colours.muted, right=True)
        if self.state.editor.replacement_of(heavy.ref):
            label = cell(f"✂ {heavy.text}", width - 15, self.colours.warning)
        else:
            label = cell(heavy.text, width - 15)
        return Text(" ").join([number, cell(f"~{heavy.tokens:,}", 8, right=True), label])

    def action_clear(self) -> None:
        heavy = self.heaviest.current
        if heavy is None:
            raise Refused("There is nothing to clear.")
        self.state.editor.toggle_block(heavy.key, heavy.ref)


def _part_headings(width: int) -> Text:
    return headings(("part", width - 15), (">tokens", 7), (">share", 5))


def _finding_headings(width: int) -> Text:
    return headings((">round", 5), ("finding", min(width - 16, 24)), (">size", 8), ("about", 5))


def _heavy_headings(_width: int) -> Text:
    return headings((">round", 5), (">tokens", 8), ("what", 4))


def _rows_of_parts(explanation: Explanation) -> list[tuple[str, int | None]]:
    """Return each part of the context with its tokens. A row with no size is a heading."""
    rows: list[tuple[str, int | None]] = []
    rows += [(name.replace("_", " "), size) for name, size in explanation.breakdown.items() if size]
    names = shorten_paths(explanation.by_file)
    files = {names[path]: size for path, size in explanation.by_file.items()}
    for title, sizes in (("Results by tool", explanation.by_tool), ("Reads by file", files)):
        if sizes:
            rows += [("", None), (title, None), *islice(sizes.items(), _LARGEST_SHOWN)]
    return rows

"""The Explain screen, which shows where the tokens of one request went, and what went wrong in the session.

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

from inspector.api import Explanation, Finding, HeavyBlock, PlanEditor
from inspector.errors import Refused
from inspector.text import format_dollars, one_line, shorten_paths
from inspector.ui.look import cell, meter, plain
from inspector.ui.screens.base import Page, key
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.rows import Rows

_LARGEST_SHOWN = 8


class ExplainScreen(Page[int]):
    """The total is measured; its division is estimated. Tab moves between the lists, and enter goes to a round."""

    HELP_TITLE = "Explain"
    AUTO_FOCUS = "#findings"
    BINDINGS: ClassVar[list[BindingType]] = [
        key(
            "x",
            "clear",
            "Clear heaviest",
            "Clear the chosen heavy item in the plan, or leave it whole again",
            show=True,
        )
    ]

    def __init__(self, editor: PlanEditor, number: int | None) -> None:
        """`number` is the round to explain, or None for the next request."""
        super().__init__()
        self._editor, self._number = editor, number
        self._total = 1
        self.parts = Rows[tuple[str, int | None]](self._draw_part, "parts", empty="Counting…")
        self.findings = Rows(self._draw_finding, "findings", "Findings", "Looking…")
        self.heaviest = Rows(self._draw_heavy, "heaviest", "Heaviest")
        self.advice = Static(id="advice")

    def compose(self) -> ComposeResult:
        with Horizontal(id="panes"):
            yield self.parts
            yield Vertical(self.findings, self.advice, self.heaviest, id="side")
        yield KeyBar()

    def on_mount(self) -> None:
        session = self._editor.session
        self.job("explain", lambda: session.explain(self._number), self._show)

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
            self.dismiss(chosen.round if isinstance(chosen, Finding) else chosen.key)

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
        if self._editor.replacement_of(heavy.ref):
            label = cell(f"✂ {heavy.text}", width - 15, self.colours.warning)
        else:
            label = cell(heavy.text, width - 15)
        return Text(" ").join([number, cell(f"~{heavy.tokens:,}", 8, right=True), label])

    def action_clear(self) -> None:
        heavy = self.heaviest.current
        if heavy is None:
            raise Refused("There is nothing to clear.")
        self._editor.toggle_block(heavy.key, heavy.ref)
        self.heaviest.refresh()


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

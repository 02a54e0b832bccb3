"""Where the tokens went, and the findings."""

from itertools import islice
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from inspector.analysis.breakdown import Breakdown, SizedBlock, breakdown
from inspector.analysis.findings import Finding, find_findings
from inspector.analysis.labels import kind_and_label
from inspector.compaction.workspace import Workspace
from inspector.errors import Refused
from inspector.plan import edits
from inspector.text import format_dollars, one_line, shorten_paths
from inspector.ui.look import cell, meter, plain
from inspector.ui.screens.base import Page, key
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.rows import Rows

if TYPE_CHECKING:
    from inspector.ui.screens.session.planning import Planning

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

    def __init__(self, workspace: Workspace, number: int | None, owner: "Planning") -> None:
        super().__init__()
        self._workspace, self._number, self._owner = workspace, number, owner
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
        self.job("parts", lambda: breakdown(self._workspace.block_sizes, self._number), self._show_parts)
        self.job("findings", lambda: find_findings(self._workspace), self._show_findings)

    def _show_parts(self, found: Breakdown) -> None:
        rows: list[tuple[str, int | None]] = [
            (name.replace("_", " "), size) for name, size in found.parts.items() if size
        ]
        names = shorten_paths(found.by_file)
        files = {names[path]: size for path, size in found.by_file.items()}
        for title, sizes in (("Results by tool", found.by_tool), ("Reads by file", files)):
            rows += [("", None), (title, None), *islice(sizes.items(), _LARGEST_SHOWN)] if sizes else []
        self._total = max(found.total, 1)
        self.parts.border_title = f"{f'Round {self._number}' if self._number else 'Next request'}: {found.total:,}"
        self.parts.show(rows)
        self.heaviest.show(found.heaviest)

    def _show_findings(self, findings: list[Finding]) -> None:
        self.findings.empty = "Nothing went wrong that we can tell."
        self.findings.show(findings)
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
        if isinstance(chosen, Finding | SizedBlock):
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

    def _draw_heavy(self, heavy: SizedBlock, width: int) -> Text:
        cleared = any(each.ref == heavy.ref for each in self._owner.planner.plan.replacements)
        label = f"{'✂ ' * cleared}{kind_and_label(heavy.block)}"
        number = cell(str(max(heavy.key, 0) or ""), 5, self.colours.muted, True)
        return Text(" ").join(
            [
                number,
                cell(f"~{heavy.tokens:,}", 8, right=True),
                cell(label, width - 15, self.colours.warning if cleared else ""),
            ]
        )

    def action_clear(self) -> None:
        heavy = self.heaviest.current
        live = self._workspace.block_sizes.by_key.get(heavy.key) if heavy and heavy.key else None
        if not (heavy and live and heavy.ref in live.refs):
            raise Refused("Only what is live can be cleared.")
        self._owner.toggle([edits.clearing(heavy.key, heavy.ref, heavy.block)], "result")
        self.heaviest.refresh()

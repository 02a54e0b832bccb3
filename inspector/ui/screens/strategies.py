"""The Strategies screen, which compares what each strategy would leave of one session.

A *strategy* is a rule that makes a whole *plan*, and a plan says which rounds a compaction keeps, summarises or drops.
"""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from inspector.api import PlanEditor, strategies
from inspector.api.comparing import COLUMNS, Option, budget_of, is_cache_cold
from inspector.api.registries import when_to_use
from inspector.plan.plan import Plan
from inspector.quantities import format_tokens
from inspector.ui.look import cell, plain
from inspector.ui.screens.base import Page, key
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.losses import draw_loss
from inspector.ui.widgets.rows import Rows

_WIDTHS = (14, 9, 6, 10, 6, 17, 8)  # of the `COLUMNS`
_ROOM_FOR_ADVICE = 130  # From this width on, each row says when to use its strategy.


class StrategiesScreen(Page[Plan]):
    """Each strategy on this session, with the offline summary. Enter takes its plan, which you can go on editing.
    What you did by hand stays, and is in the numbers. "Cost" is that of the first request after the write."""

    HELP_TITLE = "Strategies"
    BINDINGS: ClassVar[list[BindingType]] = [key("enter", "take", "Take this plan", "Take this plan", show=True)]

    def __init__(self, editor: PlanEditor) -> None:
        super().__init__()
        self._session, self._options_to_come = editor.session, editor.compare()
        self.options = Rows[Option](self._draw, "options", empty="Trying them…", headings=self._draw_headings)
        self.about = Static()

    def compose(self) -> ComposeResult:
        yield Line(self._heading, "heading")
        yield self.options
        yield VerticalScroll(self.about, id="detail")
        yield KeyBar()

    def on_mount(self) -> None:
        def work() -> None:
            for option in self._options_to_come:
                if self.is_attached:
                    self.deliver(self._add, option)

        self.job("compare", work)

    def _add(self, option: Option) -> None:
        self.options.show([*self.options.rows, option])
        self._describe()

    def _cells(self, cells: Sequence[str], style: str) -> Text:
        """Return one line of the table. A column whose title starts with ">" is aligned to the right."""
        columns = zip(COLUMNS, cells, _WIDTHS, strict=True)
        return Text(" ").join(cell(text.lstrip(">"), width, style, title[0] == ">") for title, text, width in columns)

    def _heading(self, width: int) -> Text:
        workspace, colours = self._session.workspace, self.colours
        now = format_tokens(workspace.status.tokens, workspace.status.measured)
        facts = f"  now {now}; the conversation's budget is {budget_of(workspace):,}"
        cache = (
            Text("The cache is probably cold, so microcompact, like any edit, costs nothing extra.", colours.good)
            if is_cache_cold(workspace)
            else Text("The cache may still be warm: an early edit has it written again.", colours.muted)
        )
        return Text("\n").join([Text.assemble(("Strategies", "bold"), (facts, colours.muted)), cache])

    def _draw_headings(self, width: int) -> Text:
        return self._cells(COLUMNS, "") + ("  when to use it" if width >= _ROOM_FOR_ADVICE else "")

    def _draw(self, option: Option, width: int) -> Text:
        row = self._cells(option.outcome.cells, "" if option.draft.prediction.changes else self.colours.muted)
        if width >= _ROOM_FOR_ADVICE:
            advice = when_to_use(option.outcome.strategy).removeprefix("Use it ")
            row.append("  ").append(cell(advice, width - row.cell_len, self.colours.muted))
        return row

    @on(Rows.Moved)
    def _describe(self) -> None:
        if option := self.options.current:
            draft, pane = option.draft, self.query_one("#detail")
            pane.border_title = strategies()[option.outcome.strategy]
            lines = [
                plain(when_to_use(option.outcome.strategy), self.colours.teal),
                plain(f"{draft.description.capitalize()}.", "bold"),
                *map(plain, draft.plan.reasons),
            ]
            if draft.prediction.changes and draft.losses:
                folder = self._session.transcript.header.cwd
                lines += [
                    Text("\nWould be lost:"),
                    *(draw_loss(loss, pane.size.width - 2, folder, self.colours) for loss in draft.losses),
                ]
            self.about.update(Text("\n").join(lines))

    @on(Rows.Chosen)
    def action_take(self) -> None:
        if option := self.options.current:
            self.dismiss(option.draft.plan)

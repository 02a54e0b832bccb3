"""The Compact screen, which offers a recommended plan and a few alternatives, and leads on to the named strategies.

A *plan* says which rounds a compaction keeps, summarises or drops.
"""

from enum import Enum
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from inspector.api import PlanEditor
from inspector.api.recommending import Recommendation
from inspector.plan.plan import Plan
from inspector.quantities import abbreviate, format_dollars, format_tokens
from inspector.ui.look import cell, headings, meter, plain, spread
from inspector.ui.screens.base import Page, key
from inspector.ui.screens.strategies import StrategiesScreen
from inspector.ui.screens.target import ask_for_target
from inspector.ui.widgets.chart import Chart
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.losses import draw_loss, draw_loss_headings
from inspector.ui.widgets.rows import Rows
from inspector.ui.widgets.series import planned_curve, series_of

_TOP_LOSSES = 8
_FIGURES_WIDTH = 29  # of the three columns of numbers, with the gaps before them
_TITLE_WIDTH = 60


class Other(Enum):
    """A row that leads to another way of making a plan, with its title and what it is for."""

    TARGET = ("A size of your own…", "Type a size, such as 80k or 30%, and get the plan under it that loses least.")
    STRATEGIES = ("The named strategies…", "Compare what clients and other tools do, each with when to use it.")


class Choice(NamedTuple):
    """The screen's result."""

    plan: Plan
    wants_preview: bool
    write: str = ""  # "new" if the preview should ask at once whether to write


class CompactScreen(Page[Choice]):
    """Plans for this session, the recommended one first. Enter opens the preview, where you can edit the summary and
    write the result; nothing is written before that. What you did by hand stays, and is in the numbers."""

    HELP_TITLE = "Compact"
    AUTO_FOCUS = "#plans"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "choose", "Preview this plan", "Take this plan and open its preview", show=True),
        key("p", "choose", "Preview", "The same as enter"),
        key("w", "choose('new')", "Write", "Take this plan and write it as a new session", show=True),
        key("T", "target", "Target", "Get under a size, losing least", show=True),
        key("C", "strategies", "Strategies", "Compare the named strategies and take one", show=True),
    ]

    def __init__(self, editor: PlanEditor) -> None:
        super().__init__()
        self._editor, self._session, self._to_come = editor, editor.session, editor.recommend()
        self._found: list[Recommendation] = []
        self._is_complete = self._has_failed = False
        self.heading, self.chart, self.details = Line(self._draw_heading, "heading"), Chart(), Static()
        self.plans = Rows[Recommendation | Other](self._draw, "plans", "", "Working…", headings=_draw_headings)

    def compose(self) -> ComposeResult:
        yield self.heading
        yield self.plans
        yield self.chart
        yield VerticalScroll(self.details, id="detail")
        yield KeyBar()

    def on_mount(self) -> None:
        def work() -> None:
            self.chart.series = series_of(self._session.block_sizes)
            for recommendation in self._to_come:
                if not self.is_attached:
                    return
                self.deliver(self._add, recommendation)

        def failed(why: str) -> None:
            self.warn(why)
            self._has_failed = True
            self._complete(None)

        self.app.theme_changed_signal.subscribe(self, lambda _: self._describe())
        self.job("recommend", work, self._complete, failed)

    def holds_back(self, key_name: str) -> bool:
        """Hold back a key until the plan that it would choose, or move to, is listed."""
        moves_past_last = key_name in ("down", "j") and self.plans.cursor == len(self._found) - 1
        needs_more = not self._found or moves_past_last or key_name in ("end", "pagedown")
        return (needs_more and not self._is_complete) or super().holds_back(key_name)

    def on_resize(self) -> None:
        self.call_after_refresh(self._describe)

    def _add(self, recommendation: Recommendation) -> None:
        self._found.append(recommendation)
        self.plans.show(list(self._found))
        self.heading.refresh()
        self._describe()

    def _complete(self, _: None) -> None:
        self._is_complete = True
        self.plans.show([*self._found, *Other])
        self.heading.refresh()
        self._describe()

    def _draw_heading(self, width: int) -> Text:
        colours, status = self.colours, self._session.block_sizes.status
        if not self._is_complete:
            state = "looking for more plans…" if self._found else "working out the plans…"
        elif self._has_failed:
            state = "not all plans could be worked out"
        else:
            state = "nothing is written yet" if self._found else "no plan would save much here"
        now = f"  The context is {'' if status.measured else '~'}{status.tokens:,} tokens now."
        return spread(Text.assemble(("Compact", "bold"), now), Text(state, colours.muted), width)

    def _draw(self, row: Recommendation | Other, width: int) -> Text:
        colours = self.colours
        if isinstance(row, Other):
            return Text(f"  {row.value[0]}", colours.muted)
        prediction, (title_width, gauge_width) = row.draft.prediction, _widths(width)
        is_starred = row.is_recommended
        title = Text.assemble(
            ("★ " if is_starred else "  ", colours.warning), (row.title, "bold" if is_starred else "")
        )
        if is_starred and title_width >= _TITLE_WIDTH:
            title.append("  recommended", colours.warning)
        title.truncate(title_width, overflow="ellipsis", pad=True)
        gauge = meter(prediction.after / prediction.before, gauge_width, colours.good, colours) if gauge_width else ""
        return Text(" ").join(
            [
                Text.assemble(title, gauge),
                cell(f"~{abbreviate(prediction.after)}", 6, right=True),
                cell(prediction.change, 6, colours.good, right=True),
                cell(format_dollars(row.next_request_usd) or "no price", 13, right=True),
            ]
        )

    @on(Rows.Moved)
    def _describe(self) -> None:
        row, pane = self.plans.current, self.query_one("#detail")
        self.chart.plan, self.chart.overlays = None, []
        if isinstance(row, Recommendation):
            self.chart.plan, self.chart.overlays = row.draft.plan, [planned_curve(row.planned_sizes())]
            pane.border_title = f"Recommended: {row.title}" if row.is_recommended else row.title
            self.details.update(self._details_of(row, pane.size.width - 1))
        elif row:
            pane.border_title = row.value[0]
            self.details.update(plain(row.value[1]))
        self.chart.redraw()

    def _details_of(self, plan: Recommendation, width: int) -> Text:
        colours, prediction, folder = self.colours, plan.draft.prediction, self._session.transcript.header.cwd
        before = format_tokens(prediction.before, self._session.workspace.status.measured)
        figures = Text.assemble(("Size  ", "bold"), f"{before} → ~{prediction.after:,} tokens")
        if plan.next_request_usd is not None:
            first, later = format_dollars(plan.next_request_usd), format_dollars(plan.later_request_usd)
            now = format_dollars(plan.unchanged_request_usd)
            figures.append("\nCost  ", "bold").append(
                f"{first} for the next request, then {later} each instead of {now}"
            )
        lines = [plain(plan.explanation), Text(), figures, Text()]
        if plan.losses:
            rest = " (the preview lists the rest)" if len(plan.losses) > _TOP_LOSSES else ""
            lines.append(Text.assemble(("Top losses", "bold"), (rest, colours.muted)))
            lines.append(Text.assemble(draw_loss_headings(width), style=colours.muted))
            lines += [draw_loss(loss, width, folder, colours) for loss in plan.losses[:_TOP_LOSSES]]
        else:
            lines.append(Text("Nothing is lost that we can tell."))
        return Text("\n").join(lines)

    @on(Rows.Chosen)
    def _chosen(self) -> None:
        self.action_choose()

    def action_choose(self, write: str = "") -> None:
        row = self.plans.current
        if row is None:
            return
        if row is Other.TARGET:
            self.action_target()
        elif row is Other.STRATEGIES:
            self.action_strategies()
        else:
            self.dismiss(Choice(row.draft.plan, wants_preview=True, write=write))

    def action_target(self) -> None:
        ask_for_target(self, self._editor, self._leave_with)

    def action_strategies(self) -> None:
        self.show(StrategiesScreen(self._editor), self._leave_with)

    def _leave_with(self, plan: Plan) -> None:
        self.dismiss(Choice(plan, wants_preview=False))


def _widths(width: int) -> tuple[int, int]:
    """Return the widths of the title and of the gauge, for which a narrow screen has no room."""
    room = width - _FIGURES_WIDTH
    return (_TITLE_WIDTH, min(room - _TITLE_WIDTH, 40)) if room >= _TITLE_WIDTH + 10 else (room, 0)


def _draw_headings(width: int) -> Text:
    return headings(("", 1), ("plan", sum(_widths(width)) - 2), (">leaves", 6), (">change", 6), (">next request", 13))

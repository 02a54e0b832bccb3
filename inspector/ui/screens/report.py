"""The Report screen, which totals all sessions and leads to the worst examples among them."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Static
from textual.worker import get_current_worker

from inspector.api.reporting import Report, SessionFilter, WasteExample, parse_since, report_on
from inspector.config import Config
from inspector.errors import Refused
from inspector.quantities import count_of
from inspector.text import one_line
from inspector.ui.look import plain, spread
from inspector.ui.screens.base import Page, Spot, key
from inspector.ui.widgets import report_rows
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.report_rows import VIEWS, Example, Group
from inspector.ui.widgets.rows import Rows

# The periods that the user can cycle through, each with its age. The first leaves the list's own filter as it is.
_PERIODS = {"": "", "the last 30 days": "30d", "the last 7 days": "7d", "today": "1d"}
_BAR_CELLS = 30


class ReportScreen(Page[None]):
    """What the sessions cost at API prices, and what could have been avoided. Each request is counted once, however
    many forks and copies hold it. ≥ marks a cost that leaves something out."""

    HELP_TITLE = "Report"
    AUTO_FOCUS = "#groups"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("right", "turn(1)", "Next view", "Show the next view", show=True),
        key("left", "turn(-1)", "Previous view", "Show the view before"),
        key("enter", "choose", "Open", "Go to the examples of this row, or open this example", show=True),
        key("at", "period", "Period", "Cover all time, 30 days, 7 days or today", show=True),
    ]

    def __init__(self, folders: list[Path], wanted: SessionFilter, config: Config) -> None:
        super().__init__()
        self.report: Report | None = None  # None while it is being made
        self._folders, self._wanted, self._config = folders, replace(wanted, words=()), config
        self._view, self._period = VIEWS[0], ""
        self._progress = (0, 0)  # how many files have been read, and how many are to be
        self.groups = Rows[Group](
            lambda group, width: report_rows.draw_group(group, self._view, width, self.colours),
            "groups",
            follow=self._show_examples,
            headings=lambda width: report_rows.draw_group_headings(self._view, width),
        )
        self.examples = Rows[Example](
            lambda example, width: report_rows.draw_example(example, width, self.colours),
            "examples",
            headings=lambda width: report_rows.draw_example_headings(self._view == "Avoidable", width),
        )
        self._verdict, self._about = Static(id="verdict", markup=False), Static(id="about", markup=False)

    def compose(self) -> ComposeResult:
        yield Line(self._draw_heading, "heading")
        yield self._verdict
        yield Line(self._draw_views, "views")
        yield self.groups
        yield self._about
        yield self.examples
        yield KeyBar()

    def on_mount(self) -> None:
        self.query_one("#views").auto_links = False  # The names can be clicked, but need not look like links.
        self.app.theme_changed_signal.subscribe(self, lambda _: self._show_verdict())
        self._make_report()

    def _make_report(self) -> None:
        age = _PERIODS[self._period]
        wanted = replace(self._wanted, since=parse_since(age)) if age else self._wanted
        self._progress = (0, 0)
        self._take(None)
        self.job("report", lambda: report_on(self._folders, wanted, self._config, self._note_progress), self._take)

    def _note_progress(self, done: int, total: int) -> None:
        """This runs in the worker, which is cancelled when the screen closes or the period changes."""
        if get_current_worker().is_cancelled:
            raise Refused("the report is no longer wanted")
        if done * 100 // total != (done - 1) * 100 // total:
            self._progress = (done, total)
            self.deliver(self._show_verdict)

    def _take(self, report: Report | None) -> None:
        self.report = report
        self._show_verdict()
        self.action_view(VIEWS.index(self._view))

    def _show_verdict(self) -> None:
        done, total = self._progress
        if self.report:
            text = plain(self.report.verdict)
            skipped = (
                [f"{count_of(len(self.report.notices), 'file')} that cannot be read"] if self.report.notices else []
            )
            if gaps := self.report.gaps + skipped:
                text.append_text(plain(f"\nLeft out: {'; '.join(gaps)}.", self.colours.muted))
        elif total:
            bar = "━" * (_BAR_CELLS * done // total)
            text = Text(f"Reading new and changed files {bar:─<{_BAR_CELLS}} {done:,} of {total:,}")
        else:
            text = Text("Adding up…")
        self._verdict.update(text)

    def action_view(self, position: int) -> None:
        self._view = VIEWS[position % len(VIEWS)]
        sessions = report_rows.sessions_of(self.report, self._view) if self.report else None
        self.set_class(sessions is not None, "-sessions")
        nothing = "No avoidable cost was found." if self._view == "Avoidable" else "There are none in this period."
        self.groups.empty = nothing if self.report else ""
        self.examples.empty = "" if sessions is None else nothing
        self.groups.show(report_rows.groups_of(self.report, self._view) if self.report else [], cursor=0)
        self._show_examples()
        self.set_focus(self.groups if sessions is None else self.examples)
        self.query(Line).refresh()

    def _show_examples(self) -> None:
        group = self.groups.current
        sessions = report_rows.sessions_of(self.report, self._view) if self.report else None
        self._about.update(plain(one_line(group.about, 400) if group else ""))
        self._about.display = bool(group and group.about)
        kind = "The worst cases" if self._view == "Avoidable" else "The costliest sessions"
        self.examples.border_title = Text(f"{kind}: {one_line(group.name, 40)}") if group else ""
        self.examples.show(group.examples if group else sessions or [], cursor=0)

    def _draw_heading(self, width: int) -> Text:
        wanted = self._wanted
        limits = [f"{name} “{text}”" for name, text in (("project", wanted.project), ("client", wanted.client)) if text]
        period = self._period or ("the list's period" if wanted.since else "all time")
        title = Text.assemble(("Report", f"bold {self.colours.accent}"), f"  {one_line(', '.join([period, *limits]))}")
        requests = count_of(self.report.requests, "request") if self.report else ""
        return spread(title, Text(requests, self.colours.muted), width)

    def _draw_views(self, _width: int) -> Text:
        line = Text()
        for position, view in enumerate(VIEWS):
            look = f"bold reverse {self.colours.accent}" if view == self._view else self.colours.muted
            line.append(f" {view} ", Style.parse(look) + Style.from_meta({"@click": f"screen.view({position})"}))
            line.append(" ")
        return line

    def action_turn(self, step: int) -> None:
        self.action_view(VIEWS.index(self._view) + step)

    def action_period(self) -> None:
        names = list(_PERIODS)
        self._period = names[(names.index(self._period) + 1) % len(names)]
        self._make_report()

    @on(Rows.Chosen)
    def action_choose(self) -> None:
        from inspector.ui.screens.session.screen import SessionScreen

        example = self.examples.current
        if example and not self.examples.has_focus:
            self.set_focus(self.examples)
        elif example:
            at = Spot(example.round) if isinstance(example, WasteExample) else None
            self.show(SessionScreen(example.path, self._config, at))

    def action_back(self) -> None:
        if self.examples.has_focus and self.groups.rows:
            self.set_focus(self.groups)
        else:
            super().action_back()

"""The Context tab: the chart, the list of rounds, and the start of the round under the cursor.

A *round* is one request to the model, and a *turn* is a prompt with the rounds that answer it. The list also holds
earlier summaries and an unanswered prompt, whose *keys* are negative numbers and 0.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Static

from inspector.api.viewing import ContextStatus
from inspector.errors import Refused
from inspector.quantities import format_dollars
from inspector.transcript.model import is_round, is_summary
from inspector.ui.look import plain
from inspector.ui.screens.base import key
from inspector.ui.screens.session.feed import SessionFeed
from inspector.ui.screens.session.running import with_decision
from inspector.ui.screens.session.state import Change, SessionState
from inspector.ui.screens.session.tabs.base import OpenTab, Tab
from inspector.ui.widgets import listing
from inspector.ui.widgets.chart import Chart
from inspector.ui.widgets.rows import Rows
from inspector.ui.widgets.series import VIEWS, Overlay, planned_curve


class ContextTab(Tab):
    """A round is one request to the model, and each bar is what the model had to read for it. The last bar is the next
    request. The dotted lines are the sizes at which the client warns, compacts by itself, and refuses to send. The
    scale is stretched where they lie close together. In the list, ~ marks an estimate, and · history, which is no
    longer sent. In a plan, ━ is kept, ░ summarised, × dropped, ⚑ pinned and ✂ cleared or edited."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "read", "Read", "Read this round in the Conversation tab", show=True),
        key("z", "zoom", "Zoom", "Zoom the chart in on the range near the thresholds, or out again", show=True),
        key("v", "next_view", "Chart", "Chart the context, its parts, the cache or the cost", show=True),
        key("t", "by_turn", "Turns", "Chart and list by turn or by round"),
    ]

    def __init__(self, state: SessionState, feed: SessionFeed) -> None:
        super().__init__(state)
        self.chart = Chart()
        self.rounds = Rows(
            self._draw_row,
            "rounds",
            "Rounds",
            can_stop=listing.can_stop,
            follow=self._row_moved,
            headings=self._draw_headings,
        )
        self.detail = Static(id="text")
        # A player sets these two.
        self.curves: Sequence[Overlay] = ()  # drawn over the bars, beside the plan's own
        self.room = 0  # rounds to leave space for in the chart
        self._feed = feed
        self._detail_key = 0
        self._drew_plan = False

    def compose(self) -> ComposeResult:
        yield self.chart
        with Horizontal(id="panes"):
            yield self.rounds
            yield VerticalScroll(self.detail, id="detail")

    def show_notice(self, notice: str) -> None:
        """Say why there is no chart yet."""
        self.chart.notice = notice
        self.chart.redraw()

    def redraw(self, change: Change) -> None:
        state, chart = self.state, self.chart
        has_plan = state.editor.outlook is not None
        only_moved = change is Change.CURSOR and has_plan == self._drew_plan
        self._drew_plan = has_plan
        place = state.rows.place_of(state.cursor) or 0
        if Change.SESSION in change and state.snapshot:
            series = state.snapshot.series
            chart.series = replace(series, room=self.room, next_request=0) if self.room else series
            chart.notice = "No reply yet."
            self._list_rows(place)
        elif place != self.rounds.cursor:
            self.rounds.place(place)
        chart.plan, chart.overlays = state.editor.plan if has_plan else None, self.curves
        if has_plan and chart.series.limits and not chart.series.layers:
            chart.overlays = [*self.curves, planned_curve(state.editor.planned_sizes())]
        if only_moved:  # The list has redrawn the rows that the cursor passed.
            chart.move_cursor(state.cursor)
        else:
            chart.cursor = state.cursor
            chart.redraw()
            self.rounds.refresh()

    def _list_rows(self, place: int) -> None:
        """Show the new rows. If there are only more of them, the list stays where the user has scrolled it."""
        rounds, rows = self.rounds, self.state.rows
        scrolled_away = rounds.scroll_y < rounds.max_scroll_y - 1 and (self.state.following or place == rounds.cursor)
        has_only_grown = 0 < len(rounds.rows) <= len(rows)
        rounds.cursor = place
        rounds.show(rows, None if scrolled_away and has_only_grown else place)

    def cursor_rested(self) -> None:
        if self.chart.lags:
            self.chart.redraw()
        if self.state.on_item:
            self._load_detail()
        else:
            self.detail.update("")

    def _load_detail(self) -> None:
        block_sizes, key, plan = self.state.session.block_sizes, self.state.cursor, self.state.plan
        transcript, colours = block_sizes.session, self.colours

        def read() -> Text:
            from inspector.ui.widgets.content import item_text

            replaced = {replacement.ref: replacement for replacement in plan.applied} if plan else {}
            return item_text(transcript, transcript.for_reading(key), block_sizes.by_key.get(key), replaced, colours)

        show = partial(self._show_detail, _detail_title(block_sizes.status, key), key)
        self.page.job("detail", read, show, lambda why: show(plain(why)))

    def _show_detail(self, title: str, key: int, text: Text) -> None:
        pane = self.query_one("#detail", VerticalScroll)
        if key != self._detail_key:
            pane.scroll_home(animate=False)
        pane.border_title, self._detail_key = plain(title), key
        self.detail.update(text)

    def _draw_headings(self, width: int) -> Text:
        if self.state.snapshot is None:
            return Text()
        return listing.draw_headings(width, self.state.session.transcript, self.state.snapshot.turns is not None)

    def _draw_row(self, row: listing.Row, width: int) -> Text:
        state = self.state
        line = listing.draw(row, width, state.session.block_sizes, state.plan, state.selected, self.colours)
        if row.kind == listing.BOUNDARY and state.snapshot:
            return with_decision(line, row.key, state.snapshot, width, self.colours)
        return line

    def _row_moved(self) -> None:
        if (row := self.rounds.current) and listing.can_stop(row):
            self.state.move_cursor(row.key)

    def on_chart_picked(self, picked: Chart.Picked) -> None:
        self.state.move_cursor(picked.round)

    @on(Rows.Chosen)
    def action_read(self) -> None:
        if self.state.on_item:
            self.post_message(OpenTab("Conversation"))

    def action_zoom(self) -> None:
        if not self.chart.series.limits:
            raise Refused("This chart has no thresholds to zoom in on.")
        if not self.chart.zoomed and self.chart.zoom_would_be_empty:
            raise Refused("Zoom shows the range near the thresholds, and no round of this session comes near them.")
        self.chart.zoomed = not self.chart.zoomed
        self.chart.redraw()

    def action_next_view(self) -> None:
        self._feed.view = VIEWS[(VIEWS.index(self._feed.view) + 1) % len(VIEWS)]
        self._feed.reload()

    def action_by_turn(self) -> None:
        self._feed.by_turn = not self._feed.by_turn
        self._feed.reload()


def _detail_title(status: ContextStatus, key: int) -> str:
    transcript = status.session
    history = "" if key in transcript.live_items else "history"
    if is_round(key):
        round_ = transcript.rounds[key - 1]
        facts = [
            f"Round {key}",
            history,
            format_dollars(status.round_cost(round_)),
            _local_time(round_.reply.lines[0].time),
        ]
    else:
        facts = ["Summary" if is_summary(key) else "Not answered yet", history]
    return " · ".join(filter(None, facts))


def _local_time(moment: float) -> str:
    return time.strftime("%d %b %H:%M", time.localtime(moment)) if moment > 0 else ""

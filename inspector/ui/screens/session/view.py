"""Loads and follows a session, and shows it: chart, rounds and detail around one cursor."""

import threading
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.timer import Timer
from textual.widgets import Static

from inspector.api.session import OpenSession
from inspector.api.session import open as open_session
from inspector.catalogue.overview import is_recently_modified
from inspector.compaction.workspace import Workspace
from inspector.config import Config
from inspector.errors import Refused, describe_error
from inspector.plan.plan import Plan
from inspector.text import format_dollars, one_line
from inspector.tokens.context_status import ContextStatus, measure_context, round_cost
from inspector.tokens.limits import LEVELS
from inspector.transcript.discovery import read_ending
from inspector.ui.look import plain
from inspector.ui.screens.base import Page, key
from inspector.ui.screens.session import listing
from inspector.ui.screens.session.heading import draw_heading
from inspector.ui.widgets.chart import Chart
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.rows import Rows
from inspector.ui.widgets.series import VIEWS, Series, series_of

_PAINT_SECONDS = 0.08  # A busy worker holds the interpreter, so it stands back while the screen first paints.
_DETAIL_SECONDS = 0.04
_WORTH_A_GLANCE_BYTES = 4 * 2**20


class Snapshot(NamedTuple):
    """All that the screen draws from, prepared by a worker."""

    session: OpenSession
    series: Series
    rows: listing.Listing
    modified: float

    @property
    def workspace(self) -> Workspace:
        return self.session.workspace


class SessionView(Page[None]):
    HELP_TITLE = "Look"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("left", "step(-1)", "Earlier", "Go to the round before (also ↑ k, page up, home, or a click)"),
        key("right", "step(1)", "Later", "Go to the next round (also ↓ j, page down; end follows the session again)"),
        key("v", "next_view", "View", "Chart the context, its parts, the cache or the cost"),
        key("t", "by_turn", "Turns", "Chart and list by turn or by round"),
    ]

    def __init__(self, path: Path, config: Config) -> None:
        super().__init__()
        self.path, self.config = path.absolute(), config
        self.snapshot: Snapshot | None = None
        self.key = 0  # the item under the cursor
        self.following = True
        self.trouble = ""
        self.badge = ""
        self.heading, self.chart = Line(self._heading, "heading"), Chart()
        self.rounds = Rows(self._draw_row, "rounds", "Rounds", can_stop=listing.can_stop, follow=self._row_moved)
        self.detail = Static(id="text")
        self._glance: ContextStatus | None = None
        self._was_live = self._was_following = False
        self._detail_timer: Timer | None = None
        self._view, self._by_turn = VIEWS[0], False
        self._detail_key = 0
        self._latest: OpenSession | None = None
        self._stop, self._preparing = threading.Event(), threading.Lock()

    @property
    def session(self) -> OpenSession:
        if self.snapshot is None:
            raise Refused(self.trouble or "The session is still loading.")
        return self.snapshot.session

    @property
    def workspace(self) -> Workspace:
        return self.session.workspace

    @property
    def on_item(self) -> bool:
        """Whether the cursor is on anything."""
        return (row := self.rounds.current) is not None and listing.can_stop(row)

    @property
    def at_end(self) -> bool:
        return self.snapshot is not None and self.rounds.cursor == self.snapshot.rows.last_stop

    @property
    def shown_plan(self) -> Plan | None:
        return None

    @property
    def selected(self) -> Collection[int]:
        return ()

    def compose(self) -> ComposeResult:
        yield self.heading
        yield self.chart
        with Horizontal(id="panes"):
            yield self.rounds
            yield VerticalScroll(self.detail, id="detail")
        yield from self.compose_bars()
        yield KeyBar()

    def compose_bars(self) -> ComposeResult:
        yield from ()

    def on_mount(self) -> None:
        self.chart.notice = "Reading…"
        self.app.theme_changed_signal.subscribe(self, lambda _: self.repaint() if self.snapshot else None)
        self.run_worker(self._follow, thread=True, group="follow")

    def on_unmount(self) -> None:
        self._stop.set()

    def _follow(self) -> None:
        with suppress(Refused, OSError):  # The full read says what is wrong.
            if self.path.stat().st_size > _WORTH_A_GLANCE_BYTES:
                self.deliver(self._show_glance, measure_context(read_ending(self.path), self.config, calibrate=False))
                self._stop.wait(_PAINT_SECONDS)
        self.prepare()
        self._stop.wait(_PAINT_SECONDS)
        from inspector.transcript.tail import wakeups

        real = self.path.resolve()
        self.deliver(self.opened)
        self.prepare()
        for _ in wakeups([real.parent], lambda path: path.name == real.name, self._stop):
            self.prepare()

    def prepare(self, force: bool = False) -> None:
        """In a worker: reads what is new, and hands the screen a snapshot."""
        with self._preparing:
            try:
                old = self._latest
                if old:
                    session = old.refreshed(self.config, self._report_progress)
                else:
                    session = open_session(self.path, self.config, progress=self._report_progress)
                if session is old and not (force or self.trouble):
                    if self.snapshot and self._was_live != is_recently_modified(self.snapshot.modified):
                        self.deliver(self.heading.refresh)
                    return
                series = series_of(session.workspace.block_sizes, self._view, self._by_turn)
                snapshot = Snapshot(
                    session, series, listing.Listing(session.transcript, self._by_turn), self.path.stat().st_mtime
                )
                self._latest = session
                self.deliver(self.take, snapshot)
            except (Refused, OSError) as error:
                self.deliver(self._show_trouble, describe_error(error))

    def reload(self) -> None:
        self.job("reload", lambda: self.prepare(force=True))

    def _report_progress(self, share: float) -> None:
        if self._stop.is_set():
            raise Refused("closed")
        if self.snapshot is None:
            self.deliver(self._show_notice, f"Reading {'━' * round(share * 30):─<30} {share:4.0%}")

    def _show_notice(self, notice: str) -> None:
        self.chart.notice = notice
        self.chart.redraw()

    def _show_glance(self, status: ContextStatus) -> None:
        self._glance = status
        self.heading.refresh()

    def _show_trouble(self, trouble: str) -> None:
        if trouble != self.trouble:
            self.tell(f"{trouble}. Waiting for it to come back.", warning=True)
        self.trouble = trouble
        self._show_notice(one_line(trouble))
        self.heading.refresh()

    def opened(self) -> None:
        """For work that can wait until the session is on the screen."""

    def take(self, snapshot: Snapshot) -> None:
        before, self.snapshot, self.trouble = self.snapshot, snapshot, ""
        status = snapshot.workspace.status
        if before and self.config.ui.bell and LEVELS.index(status.level) > LEVELS.index(before.workspace.status.level):
            self.app.bell()
        self.chart.series, self.chart.notice = snapshot.series, "No reply yet."
        scrolled_away = before is not None and self.rounds.scroll_y < self.rounds.max_scroll_y - 1
        at = None if self.following else snapshot.rows.place_of(self.key)
        if at is None:
            last = snapshot.rows.last_stop
            at, self.key = (0, 0) if last is None else (last, snapshot.rows[last].key)
        self.rounds.cursor = at
        self.rounds.show(
            snapshot.rows, None if scrolled_away and before and len(before.rows) <= len(snapshot.rows) else at
        )
        self.heading.refresh()
        self.repaint()

    def go_to(self, key: int) -> None:
        if self.snapshot and (at := self.snapshot.rows.place_of(key)) is not None:
            self.rounds.place(at)
            self.key, self.following = key, self.at_end
            self.cursor_moved()

    def cursor_moved(self) -> None:
        self.repaint(rows=False)

    def _row_moved(self) -> None:
        if (row := self.rounds.current) and self.on_item:
            self.key, self.following = row.key, self.at_end
            self.cursor_moved()

    def on_chart_picked(self, picked: Chart.Picked) -> None:
        self.go_to(picked.round)

    def repaint(self, rows: bool = True) -> None:
        """Without `rows`, the list has redrawn those that the cursor passed."""
        if rows:
            self.chart.cursor = self.key
            self.chart.redraw()
            self.rounds.refresh()
        else:
            self.chart.move_cursor(self.key)
        for line in self.children:
            if isinstance(line, Line) and (line is not self.heading or self.following != self._was_following):
                line.refresh()
        self._was_following = self.following
        # After the paint, and not for every round that a held key passes.
        if self._detail_timer:
            self._detail_timer.stop()
        self._detail_timer = self.set_timer(_DETAIL_SECONDS, self.cursor_rested, name="detail")

    def cursor_rested(self) -> None:
        if self.chart.lags:
            self.chart.redraw()
        self.load_detail()

    def load_detail(self) -> None:
        workspace, key, colours, plan = self.workspace, self.key, self.colours, self.shown_plan
        if not self.on_item:
            self.detail.update("")
            return

        def read() -> Text:
            from inspector.ui.widgets.content import item_text

            session, replaced = workspace.session, {each.ref: each for each in plan.applied} if plan else {}
            return item_text(
                session, session.for_reading(key), workspace.block_sizes.by_key.get(key), replaced, colours
            )

        self.job(
            "detail",
            read,
            lambda text: self._show_detail(workspace, key, text),
            lambda why: self.detail.update(plain(why)),
        )

    def _show_detail(self, workspace: Workspace, key: int, text: Text) -> None:
        pane, session = self.query_one("#detail", VerticalScroll), workspace.session
        facts = [f"Round {key}" if key > 0 else "Summary" if key else "Not answered yet"]
        facts += ["history"] * (key not in session.live_items)
        if key > 0:
            each = session.rounds[key - 1]
            facts += filter(None, [format_dollars(round_cost(each)), _local_time(each.reply.lines[0].time)])
        title = " · ".join(facts)
        if key != self._detail_key:
            pane.scroll_home(animate=False)
        pane.border_title, self._detail_key = plain(title), key
        self.detail.update(text)

    def _draw_row(self, row: listing.Row, width: int) -> Text:
        return listing.draw(row, width, self.workspace.block_sizes, self.shown_plan, self.selected, self.colours)

    def _heading(self, width: int) -> Text:
        self._was_live = bool(self.snapshot and is_recently_modified(self.snapshot.modified))
        colours, status = self.colours, self.snapshot.workspace.status if self.snapshot else self._glance
        if status is None:
            return plain(one_line(self.path.name), "bold")
        notes = [("subagent", colours.summary)] * status.session.header.subagent
        notes += [(self.badge, colours.bad)] * bool(self.badge)
        if self.trouble:
            notes.append(("✗ unreadable now", colours.bad))
        elif self._was_live:
            notes.append(("● live" if self.following else "● live (End follows)", colours.good))
        return draw_heading(status, notes, width, colours)

    def action_step(self, step: int) -> None:
        self.rounds.action_move(step)

    def action_next_view(self) -> None:
        self._view = VIEWS[(VIEWS.index(self._view) + 1) % len(VIEWS)]
        self.reload()

    def action_by_turn(self) -> None:
        self._by_turn = not self._by_turn
        self.reload()


def _local_time(moment: float) -> str:
    return time.strftime("%d %b %H:%M", time.localtime(moment)) if moment > 0 else ""

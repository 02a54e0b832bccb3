"""The part of the Session screen that loads and follows a transcript.

A chart, a list and a detail pane share one cursor, which is on an *item*: a round (one request to the model), an
earlier summary, or a prompt that is not answered yet. An item's *key* is the round's number, a negative number, or 0.
Subclasses add the *plan*, which says what a compaction will leave.
"""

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

from inspector import api
from inspector.api import OpenSession
from inspector.api.viewing import ContextStatus, changes_to, glance, is_recently_modified, round_cost
from inspector.config import Config
from inspector.errors import Refused, describe_error
from inspector.plan.plan import Plan
from inspector.text import format_dollars, one_line
from inspector.tokens.limits import LEVELS
from inspector.transcript.model import is_round, is_summary
from inspector.transcript.session import Session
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
_DETAIL_SECONDS = 0.04  # The cursor must rest for this long before the detail pane is filled.


class Snapshot(NamedTuple):
    """All that the screen draws from, prepared by a worker."""

    session: OpenSession
    series: Series
    rows: listing.Listing
    modified: float  # of the file, in seconds since the epoch

    @property
    def status(self) -> ContextStatus:
        return self.session.block_sizes.status


class SessionView(Page[None]):
    """Shows one transcript, and keeps up with it as it grows."""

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
        self.following = True  # whether the cursor moves on to each new round
        self.trouble = ""  # why the file cannot be read at present
        self.badge = ""  # a warning for the heading
        self.heading, self.chart = Line(self._heading, "heading"), Chart()
        self.rounds = Rows(self._draw_row, "rounds", "Rounds", can_stop=listing.can_stop, follow=self._row_moved)
        self.detail = Static(id="text")
        self._glance: ContextStatus | None = None  # what the end of a large file tells, until all of it is read
        self._was_live = self._was_following = False
        self._detail_timer: Timer | None = None
        self._view, self._by_turn = VIEWS[0], False
        self._detail_key = 0
        self._latest: OpenSession | None = None  # the workers' last read, which may not be on the screen yet
        self._stop, self._preparing = threading.Event(), threading.Lock()

    @property
    def session(self) -> OpenSession:
        if self.snapshot is None:
            raise Refused(self.trouble or "The session is still loading.")
        return self.snapshot.session

    @property
    def on_item(self) -> bool:
        """Whether the cursor is on an item, which it is not in an empty session."""
        return (row := self.rounds.current) is not None and listing.can_stop(row)

    @property
    def at_end(self) -> bool:
        return self.snapshot is not None and self.rounds.cursor == self.snapshot.rows.last_stop

    @property
    def shown_plan(self) -> Plan | None:
        """The plan whose marks the list shows, if there is one."""
        return None

    @property
    def selected(self) -> Collection[int]:
        """The keys of the items in the range that the user is selecting."""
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
        """Yield the widgets that a subclass puts between the panes and the footer."""
        yield from ()

    def on_mount(self) -> None:
        self.chart.notice = "Reading…"
        self.app.theme_changed_signal.subscribe(self, lambda _: self.repaint() if self.snapshot else None)
        self.run_worker(self._follow, thread=True, group="follow")

    def on_unmount(self) -> None:
        self._stop.set()

    def _follow(self) -> None:
        """Read the file, and then read it again whenever it changes. This runs in a worker until the screen closes."""
        with suppress(Refused, OSError):  # The full read says what is wrong.
            if status := glance(self.path, self.config):
                self.deliver(self._show_glance, status)
                self._stop.wait(_PAINT_SECONDS)
        self.prepare()
        self._stop.wait(_PAINT_SECONDS)
        self.deliver(self.opened)
        self.prepare()
        for _ in changes_to(self.path, self._stop):
            self.prepare()

    def prepare(self, force: bool = False) -> None:
        """Read what is new, and hand the screen a snapshot if anything changed or `force` is set. Slow."""
        with self._preparing:
            try:
                old = self._latest
                if old:
                    session = old.refreshed(self.config, self._report_progress)
                else:
                    session = api.open(self.path, self.config, progress=self._report_progress)
                if session is old and not (force or self.trouble):
                    if self.snapshot and self._was_live != is_recently_modified(self.snapshot.modified):
                        self.deliver(self.heading.refresh)
                    return
                series = series_of(session.block_sizes, self._view, self._by_turn)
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
        """Start the work that can wait until the session is on the screen. This is for subclasses."""

    def take(self, snapshot: Snapshot) -> None:
        """Show a new snapshot, and keep the cursor on its item unless it follows the session."""
        before, self.snapshot, self.trouble = self.snapshot, snapshot, ""
        status = snapshot.status
        if before and self.config.ui.bell and LEVELS.index(status.level) > LEVELS.index(before.status.level):
            self.app.bell()
        self.chart.series, self.chart.notice = snapshot.series, "No reply yet."
        scrolled_away = before is not None and self.rounds.scroll_y < self.rounds.max_scroll_y - 1
        cursor = None if self.following else snapshot.rows.place_of(self.key)
        if cursor is None:
            last = snapshot.rows.last_stop
            cursor, self.key = (0, 0) if last is None else (last, snapshot.rows[last].key)
        self.rounds.cursor = cursor
        has_only_grown = before is not None and len(before.rows) <= len(snapshot.rows)
        self.rounds.show(snapshot.rows, None if scrolled_away and has_only_grown else cursor)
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
        """Redraw the screen. Pass `rows=False` after a mere move of the cursor, for which the list redraws itself."""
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
        # The detail follows the paint, and is not read for every round that a held key passes.
        if self._detail_timer:
            self._detail_timer.stop()
        self._detail_timer = self.set_timer(_DETAIL_SECONDS, self.cursor_rested, name="detail")

    def cursor_rested(self) -> None:
        """Do the slower drawing that was put off while the cursor was moving."""
        if self.chart.lags:
            self.chart.redraw()
        self.load_detail()

    def load_detail(self) -> None:
        """Fill the detail pane with the item under the cursor."""
        block_sizes, key, colours, plan = self.session.block_sizes, self.key, self.colours, self.shown_plan
        if not self.on_item:
            self.detail.update("")
            return

        def read() -> Text:
            from inspector.ui.widgets.content import item_text

            transcript = block_sizes.session
            replaced = {replacement.ref: replacement for replacement in plan.applied} if plan else {}
            return item_text(transcript, transcript.for_reading(key), block_sizes.by_key.get(key), replaced, colours)

        self.job(
            "detail",
            read,
            lambda text: self._show_detail(block_sizes.session, key, text),
            lambda why: self.detail.update(plain(why)),
        )

    def _show_detail(self, transcript: Session, key: int, text: Text) -> None:
        pane = self.query_one("#detail", VerticalScroll)
        if key != self._detail_key:
            pane.scroll_home(animate=False)
        pane.border_title, self._detail_key = plain(_detail_title(transcript, key)), key
        self.detail.update(text)

    def _draw_row(self, row: listing.Row, width: int) -> Text:
        return listing.draw(row, width, self.session.block_sizes, self.shown_plan, self.selected, self.colours)

    def _heading(self, width: int) -> Text:
        self._was_live = bool(self.snapshot and is_recently_modified(self.snapshot.modified))
        colours, status = self.colours, self.snapshot.status if self.snapshot else self._glance
        if status is None:
            return plain(one_line(self.path.name), "bold")
        notes = []
        if status.session.header.subagent:
            notes.append(("subagent", colours.summary))
        if self.badge:
            notes.append((self.badge, colours.bad))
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


def _detail_title(transcript: Session, key: int) -> str:
    history = "" if key in transcript.live_items else "history"
    if is_round(key):
        round_ = transcript.rounds[key - 1]
        facts = [f"Round {key}", history, format_dollars(round_cost(round_)), _local_time(round_.reply.lines[0].time)]
    else:
        facts = ["Summary" if is_summary(key) else "Not answered yet", history]
    return " · ".join(filter(None, facts))


def _local_time(moment: float) -> str:
    return time.strftime("%d %b %H:%M", time.localtime(moment)) if moment > 0 else ""

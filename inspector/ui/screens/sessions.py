"""The Sessions screen, which lists the sessions in some folders and keeps that list up to date.

A row is a bare file at first, and becomes an `Overview` once a worker has read it. A session's *level* is the highest
of the client's thresholds (warning, auto-compact and so on) that its context has reached.
"""

from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from inspector.api.samples import copy_samples, scratch_config
from inspector.api.watching import (
    ORDERS,
    Overview,
    Placed,
    SessionFilter,
    SessionRow,
    SessionWatcher,
    arrange,
    crossed_a_threshold,
)
from inspector.config import Config
from inspector.errors import Refused
from inspector.quantities import count_of
from inspector.text import one_line
from inspector.ui.look import level_meaning, spread
from inspector.ui.screens.base import Page, key
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.rows import Rows
from inspector.ui.widgets.session_table import draw_column_headings, draw_details, draw_session, order_at

_FILTER_HINT = "Type words to filter by, or project:NAME client:NAME since:7d"
_SECONDS_BETWEEN_AGES = 30


class FilterInput(Input):
    """The line in which the filter is typed. The keys that move through the list keep working."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "screen.move(-1)", show=False),
        Binding("down", "screen.move(1)", show=False),
    ]


class SessionsScreen(Page[None]):
    """Every session on this machine. "full" is how near a session is to the size at which its client compacts it.
    Copies that inspector wrote stand under their source. ~ marks an estimate. A click on a heading sorts by it."""

    HELP_TITLE = "Sessions"
    AUTO_FOCUS = "#sessions"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "open", "Open", "Open this session", show=True),
        key("slash", "filter", "Search", "Filter as you type, by words, project:, client: or since:", show=True),
        key("H", "search_all", "Search all", "Find a text in the conversations of all sessions", show=True),
        key("O", "order", "Sort", "Sort by newest, fullest, largest, costliest or project", show=True),
        key("dollar_sign", "report", "Report", "Total the cost of these sessions, and what was avoidable", show=True),
        key("B", "bell", "Bell", "Ring when a live session crosses a threshold", show=True),
        key("ctrl+o", "samples", "Samples", "Show the bundled synthetic samples", show=True),
        key("m", "memories", "Memories", "Browse the stored memories"),
        key("escape", "back", "Back", "Clear the filter, or go back"),
    ]

    def __init__(self, folders: list[Path], config: Config, scratch: Path) -> None:
        """`scratch` is a temporary folder for copies of the samples. `config.scratch` is set while those are listed."""
        super().__init__()
        self._folders = folders
        self._config = config
        self._scratch = scratch
        self._watcher = SessionWatcher(folders, config)
        self._sessions: list[SessionRow] | None = None  # Unfiltered. None until the folders have been listed.
        self._order = next(iter(ORDERS))
        self._bell = config.ui.bell
        self._filter = FilterInput(placeholder=_FILTER_HINT, id="filter", compact=True, select_on_focus=False)
        self._filter.cursor_blink = False
        self.rows = Rows[Placed](
            self._draw_row,
            "sessions",
            empty="Looking for sessions…",
            follow=lambda: self.query_one("#details").refresh(),
            headings=lambda width: draw_column_headings(width, self._order, self.colours),
        )

    def compose(self) -> ComposeResult:
        yield Line(self._draw_heading, "heading")
        yield self._filter
        yield self.rows
        yield Line(self._draw_details, "details")
        yield KeyBar()

    def on_mount(self) -> None:
        self.run_worker(self._watch, thread=True, group="follow")
        self.set_interval(_SECONDS_BETWEEN_AGES, self.rows.refresh)

    def footer_keys(self) -> list[Binding]:
        if self._filter.has_focus:
            return [Binding("enter", "", "Keep the filter"), Binding("escape", "", "Clear it")]
        return super().footer_keys()

    def on_screen_resume(self) -> None:
        self._watcher.resume()

    def on_screen_suspend(self) -> None:
        if not self._bell:  # The bell must ring while another screen is on top, too.
            self._watcher.pause()

    def on_unmount(self) -> None:
        self._watcher.stop()

    def _watch(self) -> None:
        """Hand each new list to the UI's thread. This runs in a worker until the screen closes."""
        for sessions in self._watcher.updates():
            self.deliver(self._update, sessions)

    def _update(self, sessions: list[SessionRow]) -> None:
        if self._bell:
            for session in crossed_a_threshold(self._sessions or [], sessions):
                self.app.bell()
                self.tell(f"{one_line(session.title, 40)}: {level_meaning(session.level)}.", warning=True)
        is_first_update = self._sessions is None
        self._sessions = sessions
        self._arrange()
        if is_first_update and not sessions and not self._config.scratch:
            self.action_samples()

    def _arrange(self, to_top: bool = False) -> None:
        """Filter and sort the sessions, and show them."""
        sessions = self._sessions or []
        arranged = arrange(sessions, SessionFilter.parse(self._filter.value), self._order)
        # At the top the cursor stays on whatever is first; elsewhere it stays on its session.
        current = self.rows.current if self.rows.cursor and not to_top else None
        places = (index for index, row in enumerate(arranged) if current and row.file.path == current.file.path)
        self.rows.cursor = next(places, 0) if current else 0
        self.rows.empty = (
            "No session fits the filter. Enter searches the conversations."
            if sessions
            else "No sessions here yet. ctrl+o shows the samples."
        )
        self.rows.show(arranged, cursor=0 if to_top else None)
        self.query(Line).refresh()

    def _draw_heading(self, width: int) -> Text:
        colours, sessions = self.colours, self._sessions or []
        subject = count_of(len(sessions), "session")
        if self._config.scratch:
            subject = "synthetic samples, on a temporary copy"
        title = Text.assemble(("inspector", f"bold {colours.accent}"), f"  {subject}")
        if self._filter.value.strip():
            title.append(f" · {len(self.rows.rows):,} fit the filter", colours.warning)
        notes = []
        unread = [row for row in sessions if not (isinstance(row, Overview) and row.fully_read)]
        if unread:
            notes.append(f"reading {len(unread):,}…")
        if self._bell:
            notes.append("bell on")
        notes.append(f"sorted by {self._order} · O sorts by {self._next_order}")
        return spread(title, Text(" · ".join(notes), colours.muted), width)

    def _draw_row(self, row: Placed, width: int) -> Text:
        return draw_session(row, width, self.colours)

    def _draw_details(self, width: int) -> Text:
        row = self.rows.current
        return draw_details(row.overview, width, self.colours) if row and row.overview else Text()

    @on(Rows.Chosen)
    def action_open(self) -> None:
        from inspector.ui.screens.session.screen import SessionScreen

        if self.rows.current:
            self.show(SessionScreen(self.rows.current.file.path, self._config))

    def action_move(self, step: int) -> None:
        self.rows.action_move(step)

    def action_filter(self) -> None:
        self._filter.add_class("-open")
        self.set_focus(self._filter)

    @on(Input.Changed)
    def _filter_anew(self) -> None:
        self._arrange(to_top=True)

    def action_search_all(self) -> None:
        from inspector.ui.screens.search import SearchScreen

        self.show(SearchScreen(self._folders, self._config, self._filter.value))

    @on(Input.Submitted)
    def _submit_filter(self) -> None:
        self._leave_filter()
        if self._sessions and not self.rows.rows:
            self.action_search_all()

    def _leave_filter(self) -> None:
        self.set_focus(self.rows)
        self._filter.set_class(bool(self._filter.value), "-open")

    def action_back(self) -> None:
        if self._filter.has_class("-open"):
            self._filter.value = ""
            self._leave_filter()
        else:
            super().action_back()

    @property
    def _next_order(self) -> str:
        names = list(ORDERS)
        return names[(names.index(self._order) + 1) % len(names)]

    def action_order(self) -> None:
        self._sort(self._next_order)

    @on(events.Click, "#sessions")
    def _sort_by_heading(self, click: events.Click) -> None:
        offset = click.get_content_offset(self.rows)
        width = self.rows.scrollable_content_region.width - 1  # The cursor's mark takes one cell.
        if offset and offset.y == 0 and (order := order_at(offset.x - 1, width)):
            self._sort(order)

    def _sort(self, order: str) -> None:
        self._order = order
        self._arrange(to_top=True)

    def action_report(self) -> None:
        from inspector.ui.screens.report import ReportScreen

        self.show(ReportScreen(self._folders, SessionFilter.parse(self._filter.value), self._config))

    def action_bell(self) -> None:
        self._bell = not self._bell
        self._arrange()

    def action_samples(self) -> None:
        if self._config.scratch:
            raise Refused("These are the samples.")
        samples = SessionsScreen([self._scratch], scratch_config(self._config, self._scratch), self._scratch)
        if not self._sessions:
            self.tell("No sessions were found, so here are the samples. Esc goes back to watch for yours.")
        self.job("samples", lambda: copy_samples(self._scratch), lambda _: self.show(samples))

    def action_memories(self) -> None:
        from inspector.ui.screens.memories import MemoriesScreen

        self.show(MemoriesScreen(self._config))

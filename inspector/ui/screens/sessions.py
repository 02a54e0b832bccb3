"""The Sessions screen, which lists the sessions in some folders and keeps that list up to date.

A row is a bare file at first, and becomes an `Overview` once a worker has read it. A session's *level* is the highest
of the client's thresholds (warning, auto-compact and so on) that its context has reached.
"""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType

from inspector.api.samples import copy_samples, scratch_config
from inspector.api.watching import Overview, SessionRow, SessionWatcher, crossed_a_threshold
from inspector.config import Config
from inspector.errors import Refused
from inspector.text import count_of, one_line
from inspector.ui.look import level_word, spread
from inspector.ui.screens.base import Page, key
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.rows import Rows
from inspector.ui.widgets.session_table import draw_column_headings, draw_session

# The orders that the user can cycle through, each with its sort key.
_ORDERS: dict[str, Callable[[Overview], float | str]] = {
    "most recent": lambda row: -row.file.modified,
    "fullest": lambda row: -row.fullness,
    "dearest": lambda row: -(row.cost or 0),
    "project": lambda row: row.project.casefold(),
}


class SessionsScreen(Page[None]):
    """Every session on this machine; enter opens one. ● marks a session that changed in the last five minutes, the
    gauge fills towards auto-compact, "left" is the rounds until then, ▼ counts compactions, and ~ marks an estimate."""

    HELP_TITLE = "Sessions"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "open", "Open", "Open this session", show=True),
        key("slash", "filter", "Search", "Filter by project, title, id or level", show=True),
        key("O", "order", "Sort", "Sort by time, fullness, cost or project", show=True),
        key("B", "bell", "Bell", "Ring when a live session crosses a threshold", show=True),
        key("ctrl+o", "samples", "Samples", "Show the bundled synthetic samples", show=True),
        key("m", "memories", "Memories", "Browse the stored memories"),
        key("escape", "back", "Back", "Clear the filter, or go back"),
    ]

    def __init__(self, folders: list[Path], config: Config, scratch: Path) -> None:
        """`scratch` is a temporary folder for copies of the samples. `config.scratch` is set while those are listed."""
        super().__init__()
        self._config = config
        self._scratch = scratch
        self._watcher = SessionWatcher(folders, config)
        self._sessions: list[SessionRow] | None = None  # Unfiltered. None until the folders have been listed.
        self._filter = ""
        self._order = next(iter(_ORDERS))
        self._bell = config.ui.bell
        self.rows = Rows[SessionRow](self._draw_row, "sessions", empty="Looking for sessions…")

    def compose(self) -> ComposeResult:
        yield Line(self._draw_heading, "heading")
        yield Line(self._draw_column_headings, "columns")
        yield self.rows
        yield KeyBar()

    def on_mount(self) -> None:
        self.run_worker(self._watch, thread=True, group="follow")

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
                self.tell(f"{one_line(session.title, 40)} has reached {level_word(session.level)}.", warning=True)
        is_first_update = self._sessions is None
        self._sessions = sessions
        self._arrange()
        if is_first_update and not sessions and not self._config.scratch:
            self.action_samples()

    def _arrange(self) -> None:
        """Filter and sort the sessions, and show them. Files that have not been read come last."""
        sessions = self._sessions or []
        words = self._filter.casefold().split()
        matching = [row for row in sessions if isinstance(row, Overview) and _matches(row, words)]
        arranged: list[SessionRow] = [*sorted(matching, key=_ORDERS[self._order])]
        if not words:
            arranged += [row for row in sessions if not isinstance(row, Overview)]
        # At the top the cursor stays on whatever is first; elsewhere it stays on its session.
        cursor_path = _path(self.rows.current) if self.rows.current and self.rows.cursor else None
        self.rows.cursor = next((index for index, row in enumerate(arranged) if _path(row) == cursor_path), 0)
        self.rows.empty = (
            "No session fits the filter." if sessions else "No sessions here yet. ctrl+o shows the samples."
        )
        self.rows.show(arranged)
        self.call_after_refresh(self.query(Line).refresh)  # By then the list knows whether it has a scrollbar.

    def _draw_heading(self, width: int) -> Text:
        colours, sessions = self.colours, self._sessions or []
        subject = count_of(len(sessions), "session")
        if self._config.scratch:
            subject = "synthetic samples, on a temporary copy"
        title = Text.assemble(("inspector", f"bold {colours.accent}"), f"  {subject}")
        if self._filter:
            title.append(f" · {len(self.rows.rows):,} fit “{one_line(self._filter)}”", colours.warning)
        notes = []
        unread = [row for row in sessions if not (isinstance(row, Overview) and row.fully_read)]
        if unread:
            notes.append(f"reading {len(unread):,}…")
        if self._bell:
            notes.append("bell on")
        notes.append(f"{self._order} first")
        return spread(title, Text(" · ".join(notes), colours.muted), width)

    def _draw_column_headings(self, _width: int) -> Text:
        row_width = self.rows.scrollable_content_region.width - 1  # The cursor's mark takes one cell.
        return draw_column_headings(row_width, self.colours)

    def _draw_row(self, row: SessionRow, width: int) -> Text:
        return draw_session(row, width, self.colours)

    @on(Rows.Chosen)
    def action_open(self) -> None:
        from inspector.ui.screens.session.screen import SessionScreen

        if self.rows.current:
            self.show(SessionScreen(_path(self.rows.current), self._config))

    def action_filter(self) -> None:
        from inspector.ui.screens.dialogs import Ask

        self.show(Ask("Filter", "Words from a project, title, id, format or level.", self._filter), self._set_filter)

    def _set_filter(self, words: str) -> None:
        self._filter = words
        self._arrange()

    def action_back(self) -> None:
        if self._filter:
            self._set_filter("")
        else:
            super().action_back()

    def action_order(self) -> None:
        names = list(_ORDERS)
        self._order = names[(names.index(self._order) + 1) % len(names)]
        self._arrange()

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


def _path(row: SessionRow) -> Path:
    return row.file.path if isinstance(row, Overview) else row.path


def _matches(row: Overview, words: list[str]) -> bool:
    text = " ".join([row.cwd, row.title, row.session_id, row.file.path.stem, row.format, row.level, row.key]).casefold()
    return all(word in text for word in words)

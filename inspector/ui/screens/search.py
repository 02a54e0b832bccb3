"""The Search screen, which finds a text in the conversations of all sessions while the user types it."""

import time
from bisect import insort
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.timer import Timer
from textual.widgets import Input

from inspector.api import SearchHit, SearchOfAll, SessionHits
from inspector.api.searching_all import rank_of
from inspector.config import Config
from inspector.errors import BadInput
from inspector.quantities import count_of
from inspector.text import one_line
from inspector.ui.look import cell, headings, spread
from inspector.ui.screens.base import Open, Page, Spot, key
from inspector.ui.widgets.hits import draw_match
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.rows import Rows

_HINT = "Type a text, and if you like project:NAME client:NAME since:7d"
_PAUSE_SECONDS = 0.25  # The search starts when typing has paused for this long.
_FRAME_SECONDS = 0.1
_SHORTEST_UNASKED = 3  # A shorter text is in nearly every session, so it is searched for only after Enter.
_HITS_SHOWN = 3  # of a session, until the user asks for the rest


def _who_cells(width: int) -> int:
    return min(max(width // 6, 14), 24)


class Row(NamedTuple):
    """A session's heading, one of its hits, or the line that stands for the hits that are not shown."""

    session: SessionHits
    hit: SearchHit | None = None
    hidden: int = 0


class SearchInput(Input):
    """The line in which the text is typed. The keys that move through the results keep working."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "screen.move(-1)", show=False),
        Binding("down", "screen.move(1)", show=False),
        Binding("pageup", "screen.page(-1)", show=False),
        Binding("pagedown", "screen.page(1)", show=False),
    ]


class SearchScreen(Page[None]):
    """Searches every conversation for a text, literally and in any case, with history, subagents and saved output.
    Sessions in which a prompt or a reply holds it come first, and otherwise the most recent. project:, client: and
    since: narrow the search. · marks what the model no longer sees."""

    HELP_TITLE = "Search all sessions"
    AUTO_FOCUS = "#text"
    DEFAULT_CSS = """
    SearchScreen #text { padding: 0 1; }
    SearchScreen #results { height: 1fr; }
    SearchScreen #details { height: 1; background: $surface; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "open", "Open", "Read the conversation at this hit, or show a session's other hits", show=True),
        key("slash", "type", "Search", "Change the text"),
    ]

    def __init__(self, folders: list[Path], config: Config, line: str = "") -> None:
        """`line` is what stands in the field at first."""
        super().__init__()
        self._folders, self._config = folders, config
        self._search: SearchOfAll | None = None
        self._is_searching = False
        self._found: list[SessionHits] = []  # ranked
        self._unfolded: set[Path] = set()
        self._has_moved = False  # Until the user moves the cursor, it stays on the best hit.
        self._pause: Timer | None = None
        self._input = SearchInput(line, placeholder=_HINT, id="text", compact=True, select_on_focus=False)
        self._input.cursor_blink = False
        self.rows = Rows[Row](
            self._draw_row,
            "results",
            can_stop=lambda row: bool(row.hit or row.hidden),
            follow=self._moved,
            headings=lambda width: headings((">round", 6), ("", 1), ("who", _who_cells(width)), ("match", 5)),
        )

    def compose(self) -> ComposeResult:
        yield Line(self._draw_heading, "heading")
        yield self._input
        yield self.rows
        yield Line(self._draw_details, "details")
        yield KeyBar()

    def on_mount(self) -> None:
        self._frames = self.set_interval(_FRAME_SECONDS, self.query_one("#heading").refresh, pause=True)
        self._show()

    def footer_keys(self) -> list[Binding]:
        return [*super().footer_keys(), Binding("up", "", "Up"), Binding("down", "", "Down")]

    def on_unmount(self) -> None:
        if self._search:
            self._search.stop()

    @on(Input.Changed)
    def _typed(self) -> None:
        if self._pause:
            self._pause.stop()
        self._pause = self.set_timer(_PAUSE_SECONDS, partial(self._start, _SHORTEST_UNASKED))

    def _start(self, shortest: int) -> None:
        if self._pause:
            self._pause.stop()
        if self._search:
            self._search.stop()
        try:
            search = SearchOfAll.typed(self._input.value, self._folders, self._config)
        except BadInput:  # There is no text yet.
            search = None
        # One character of Chinese is a word, so the length is counted in bytes.
        self._search = search if search and len(search.text.encode(errors="replace")) >= shortest else None
        self._pause, self._found, self._unfolded, self._has_moved = None, [], set(), False
        self._is_searching = self._search is not None
        if self._search:
            self._frames.resume()
            self.run_worker(partial(self._run, self._search), group="search", thread=True)
        self._show()

    def _run(self, search: SearchOfAll) -> None:
        """Hand what is found to the UI's thread. Sessions that come in quick succession go together."""
        batch, last_sent = [], 0.0
        for session in search:
            batch.append(session)
            if len(self._found) < self.app.size.height or time.monotonic() - last_sent > _FRAME_SECONDS:
                self.deliver(self._take, search, batch, False)
                batch, last_sent = [], time.monotonic()
        self.deliver(self._take, search, batch, True)

    def _take(self, search: SearchOfAll, sessions: list[SessionHits], is_done: bool) -> None:
        if search is not self._search:
            return
        for session in sessions:
            insort(self._found, session, key=rank_of)
        self._is_searching = not is_done
        self._show()

    def _show(self) -> None:
        """List the results. Once the user has moved the cursor, it stays on its hit while others arrive."""
        rows = []
        for session in self._found:
            # A line that says "1 more" would take as much room as the hit.
            is_whole = session.path in self._unfolded or len(session.hits) <= _HITS_SHOWN + 1
            shown = session.hits if is_whole else session.hits[:_HITS_SHOWN]
            rows += [Row(session), *(Row(session, hit) for hit in shown)]
            if not is_whole:
                rows.append(Row(session, hidden=len(session.hits) - _HITS_SHOWN))
        current = self.rows.current if self._has_moved else None
        places = (
            place
            for place, row in enumerate(rows)
            if current and row.session is current.session and row.hit is current.hit and (row.hit or row.hidden)
        )
        cursor = next(places, self.rows.cursor) if current else 1
        if self._search is None:
            self.rows.empty = "Results appear as you type. For one or two letters, press Enter."
        else:
            self.rows.empty = (
                "Searching…" if self._is_searching else f"No match for “{one_line(self._search.text, 50)}”."
            )
        self.rows.show(rows, cursor=None if current and cursor == self.rows.cursor else cursor)
        if not self._is_searching:
            self._frames.pause()
        self.query(Line).refresh()

    def _moved(self) -> None:
        self._has_moved = True
        self.query_one("#details").refresh()

    def _draw_heading(self, width: int) -> Text:
        colours, search = self.colours, self._search
        title = Text.assemble(("inspector", f"bold {colours.accent}"), "  search all sessions")
        if search is None or search.total is None:
            return title
        if self._found:
            hits = sum(len(session.hits) for session in self._found)
            title.append(f" · {count_of(hits, 'hit')} in {count_of(len(self._found), 'session')}", colours.warning)
        progress = (
            f"{search.searched:,} of {search.total:,}…" if self._is_searching else f"{search.searched:,} searched"
        )
        unreadable = f" · {len(search.notices):,} unreadable" if search.notices else ""
        return spread(title, Text(progress + unreadable, colours.muted), width)

    def _draw_row(self, row: Row, width: int) -> Text:
        colours, session, hit = self.colours, row.session, row.hit
        if row.hidden:
            return cell("", 9) + Text(f"{row.hidden:,} more; enter shows them", colours.muted)
        if hit is None:
            facts = [session.project, session.client, f"{datetime.fromtimestamp(session.modified):%Y-%m-%d}"]
            about = Text(" · ".join(one_line(fact, 20) for fact in facts if fact), colours.muted)
            return spread(Text(one_line(session.title), f"bold {colours.accent}"), about, width - 1)
        who = {"user": ("you", colours.good), "text": ("assistant", colours.teal)}
        name, colour = who.get(hit.where, (hit.where, colours.muted))
        line = Text(" ").join(
            [
                cell(str(hit.round or ""), 6, right=True),
                cell("" if hit.live else "·", 1, colours.muted),
                cell(name, _who_cells(width), colour),
                draw_match(
                    hit.text, self._search.text if self._search else "", width - _who_cells(width) - 10, colours
                ),
            ]
        )
        if row is self.rows.current:  # The field has the focus, so the list would not show its cursor.
            line.stylize(f"on {colours.cursor}")
        return line

    def _draw_details(self, width: int) -> Text:
        row = self.rows.current
        path = one_line(str(row.session.path), 1000) if row else ""
        return Text(path if len(path) <= width else f"…{path[1 - width :]}", self.colours.muted)

    @on(Input.Submitted)
    @on(Rows.Chosen)
    def action_open(self) -> None:
        row = self.rows.current
        if self._pause or self._search is None:
            self._start(shortest=1)
        elif row and row.hit:
            self._has_moved = True
            self.app.post_message(Open(row.session.path, self._config, Spot(row.hit.key, self._search.text)))
        elif row:
            self._unfolded.add(row.session.path)
            self._show()

    def action_move(self, step: int) -> None:
        self.rows.action_move(step)

    def action_page(self, step: int) -> None:
        self.rows.action_page(step)

    def action_type(self) -> None:
        self.set_focus(self._input)

"""The History tab, which lists the rounds that compactions removed, and brings chosen ones back.

A *round* is one request to the model. Bringing rounds back writes a new session, after a preview.
"""

from typing import ClassVar

from rich.text import Text
from textual import on
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Static

from inspector.api import OpenSession
from inspector.api.restoring import History
from inspector.api.viewing import item_label
from inspector.errors import Refused
from inspector.quantities import count_of
from inspector.text import one_line
from inspector.transcript.model import is_round, round_number_of
from inspector.ui.look import cell, headings, plain
from inspector.ui.screens.base import key
from inspector.ui.screens.dialogs import Ask
from inspector.ui.screens.preview.screen import PreviewScreen
from inspector.ui.screens.session.state import Change, SessionState
from inspector.ui.screens.session.tabs.base import Tab
from inspector.ui.widgets.content import item_text
from inspector.ui.widgets.rows import Rows


class HistoryTab(Tab):
    """Rounds that are no longer in the context, from this file and from those that it was written from (↑).
    ✂ marks a thinned round, which is still there with parts cleared. Your redactions and edits apply here too."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("space", "toggle_round", "Choose", "Choose this round, or leave it (also enter)", show=True),
        key("slash", "query", "Search", "Choose the rounds that best match some words", show=True),
        key("p", "preview", "Preview", "Preview a new session with the chosen rounds back", show=True),
        key("w", "preview('new')", "Write", "Write a new session with the chosen rounds back", show=True),
    ]

    def __init__(self, state: SessionState) -> None:
        super().__init__(state)
        self._session: OpenSession | None = None  # the snapshot whose history is listed
        self._loaded_history: History | None = None
        self._chosen: set[int] = set()  # Positions among the history's items, as the rows of the list are.
        self.removed = Rows[int](self._draw, "removed", "Removed", "Following the chain of files…", headings=_headings)
        self.text = Static(id="text")

    @property
    def _history(self) -> History:
        if self._loaded_history is None:
            raise Refused("The history is still being read.")
        return self._loaded_history

    def compose(self) -> ComposeResult:
        with Horizontal(id="panes"):
            yield self.removed
            yield VerticalScroll(self.text, id="detail")

    def redraw(self, change: Change) -> None:
        if Change.THEME in change:
            self._show()

    def cursor_rested(self) -> None:
        session = self.state.session
        if session is not self._session:
            self._session = session
            self.page.job("lineage", lambda: History(session.workspace), self._list)

    def _list(self, history: History) -> None:
        earlier, self._loaded_history = self._loaded_history, history
        if earlier is None or _identities(earlier) != _identities(history):  # The session did more than grow.
            self._chosen = set()
            for notice in history.notices:
                self.page.warn(f"{notice.text.removeprefix('warning: ')}.")
        self.removed.empty = "No compaction has removed anything."
        self.removed.show(range(len(history.items)))
        self._show()

    def _draw(self, position: int, width: int) -> Text:
        removed, colours = self._history.items[position], self.colours
        origin = " " if removed.session.path == self.state.session.path else "↑"
        sign = "✂" if removed.thinned_copy_key else origin
        box = Text("☑", colours.good) if position in self._chosen else Text("☐", colours.muted)
        number = Text(f"{sign}{round_number_of(removed.item.key) or '':>5}", colours.muted)
        return Text(" ").join([box, number, cell(item_label(removed.item), width - 10)])

    @on(Rows.Moved)
    def _show(self) -> None:
        if self._loaded_history:
            self.removed.border_title = _title(self._loaded_history, len(self._chosen))
        self.removed.refresh()
        if self.removed.current is not None:
            removed, colours = self._history.items[self.removed.current], self.colours
            name = f"Round {removed.item.key}" if is_round(removed.item.key) else "A summary"
            self.query_one("#detail").border_title = plain(one_line(f"{name} of {removed.session.title}"))
            self.page.job("text", lambda: item_text(removed.session, removed.item, None, {}, colours), self.text.update)

    @on(Rows.Chosen)
    def action_toggle_round(self) -> None:
        if self.removed.current is not None:
            self._chosen ^= {self.removed.current}
            self.removed.action_move(1)

    def action_query(self) -> None:
        history = self._history

        def choose(positions: list[int]) -> None:
            self._chosen.update(positions)
            self.removed.place(positions[0])
            self._show()

        question = Ask("Best matches", "Words from what you are looking for.")
        self.page.show(question, lambda words: self.page.job("query", lambda: history.best_matches(words), choose))

    def action_preview(self, write: str = "") -> None:
        if not self._chosen and self.state.editor.outlook:
            raise SkipAction  # The key goes on to the screen, which has a plan to preview.
        if not self._chosen:
            raise Refused("Choose rounds first, with space or /.")
        self.page.show(PreviewScreen(self.state.editor.preview_restore(self._history.prepare(self._chosen)), write))


def _title(history: History, chosen: int) -> str:
    removed = history.round_count - history.thinned_count
    if history.thinned_count:  # A small screen has no room for the noun as well.
        return f"{removed:,} removed, {history.thinned_count:,} thinned ✂" + (f", {chosen} ☑" if chosen else "")
    return f"{count_of(removed, 'round')} removed, {chosen} chosen"


def _headings(_width: int) -> Text:
    return headings((">round", 8), ("what", 4))


def _identities(history: History) -> list[tuple[str, int]]:
    return [(removed.source, removed.item.key) for removed in history.items]

"""The History screen, which lists the rounds that compactions removed, and brings chosen ones back.

A *round* is one request to the model. Bringing rounds back writes a new session, after a preview.
"""

from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Static

from inspector.api import PlanEditor
from inspector.api.restoring import History
from inspector.api.viewing import item_label
from inspector.errors import Refused
from inspector.text import count_of, one_line
from inspector.transcript.model import is_round, round_number_of
from inspector.ui.look import cell, plain
from inspector.ui.screens.base import Page, key
from inspector.ui.screens.dialogs import Ask
from inspector.ui.screens.preview.screen import PreviewScreen
from inspector.ui.widgets.content import item_text
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.rows import Rows


class RestoreScreen(Page[None]):
    """Rounds that are no longer in the context, from this file and from those that it was written from (↑).
    ✂ marks a round that is still there, with parts cleared. Your redactions and edited blocks apply here too."""

    HELP_TITLE = "History"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("space", "toggle_round", "Choose", "Choose this round, or leave it (also enter)", show=True),
        key("slash", "query", "Best matches", "Choose the rounds that best match some words", show=True),
        key("p,w", "preview", "Bring back", "Preview a new session with the chosen rounds back", show=True),
    ]

    def __init__(self, editor: PlanEditor) -> None:
        super().__init__()
        self._editor, self._session = editor, editor.session
        self._loaded_history: History | None = None
        self._chosen: set[int] = set()  # Positions among the history's items, as the rows of the list are.
        self.removed = Rows[int](self._draw, "rounds", "Removed", "Following the chain of files…")
        self.text = Static(id="text")

    @property
    def _history(self) -> History:
        if self._loaded_history is None:
            raise Refused("The history is still being read.")
        return self._loaded_history

    def compose(self) -> ComposeResult:
        yield Line(self._heading, "heading")
        with Horizontal(id="panes"):
            yield self.removed
            yield VerticalScroll(self.text, id="detail")
        yield KeyBar()

    def on_mount(self) -> None:
        self.job("lineage", lambda: History(self._session.workspace), self._list)

    def _list(self, history: History) -> None:
        self._loaded_history, self.removed.empty = history, "Nothing was removed."
        self.removed.show(range(len(history.items)))
        for notice in history.notices:
            self.warn(f"{notice.text.removeprefix('warning: ')}.")
        self._show()

    def _heading(self, width: int) -> Text:
        rounds = self._loaded_history.round_count if self._loaded_history else 0
        facts = f"  {count_of(rounds, 'round')} removed, {len(self._chosen)} chosen"
        return Text.assemble(("History", "bold"), (facts, self.colours.muted))

    def _draw(self, position: int, width: int) -> Text:
        removed, colours = self._history.items[position], self.colours
        origin = " " if removed.session is self._session.transcript else "↑"
        sign = "✂" if removed.thinned_copy_key else origin
        box = Text("☑", colours.good) if position in self._chosen else Text("☐", colours.muted)
        number = Text(f"{sign}{round_number_of(removed.item.key) or '':>5}", colours.muted)
        return Text(" ").join([box, number, cell(item_label(removed.item), width - 10)])

    @on(Rows.Moved)
    def _show(self) -> None:
        self.query(Line).refresh()
        self.removed.refresh()
        if self.removed.current is not None:
            removed, colours = self._history.items[self.removed.current], self.colours
            name = f"Round {removed.item.key}" if is_round(removed.item.key) else "A summary"
            self.query_one("#detail").border_title = plain(one_line(f"{name} of {removed.session.title}"))
            self.job("text", lambda: item_text(removed.session, removed.item, None, {}, colours), self.text.update)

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
        self.show(question, lambda words: self.job("query", lambda: history.best_matches(words), choose))

    def action_preview(self) -> None:
        if not self._chosen:
            raise Refused("Choose rounds first, with space or /.")
        self.show(PreviewScreen(self._editor.preview_restore(self._history.prepare(self._chosen))))

"""What compactions removed, to read and to bring back."""

from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Static

from inspector.analysis.labels import item_label
from inspector.api.planner import ManualEdits
from inspector.compaction.lineage import Lineage, RemovedItem, lineage
from inspector.compaction.restore import by_query, restore_plan
from inspector.compaction.workspace import Workspace
from inspector.errors import Refused
from inspector.text import count_of, one_line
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

    def __init__(self, workspace: Workspace, manual_edits: ManualEdits) -> None:
        super().__init__()
        self._workspace, self._hand_work = workspace, manual_edits
        self._found = Lineage([], "", False)
        self._chosen: set[int] = set()
        self.removed = Rows[int](self._draw, "rounds", "Removed", "Following the chain of files…")
        self.text = Static(id="text")

    def compose(self) -> ComposeResult:
        yield Line(self._heading, "heading")
        with Horizontal(id="panes"):
            yield self.removed
            yield VerticalScroll(self.text, id="detail")
        yield KeyBar()

    def on_mount(self) -> None:
        self.job("lineage", lambda: lineage(self._workspace), self._list)

    def _list(self, found: Lineage) -> None:
        self._found, self.removed.empty = found, "Nothing was removed."
        self.removed.show(range(len(found.removed)))
        if found.missing:
            self.tell(f"The earlier history in {found.missing} is unavailable.", warning=True)
        if found.redacted:
            self.tell("Text that an earlier write redacted may come back with these rounds.", warning=True)
        self._show()

    def _heading(self, width: int) -> Text:
        facts = f"  {count_of(len(self._found.rounds), 'round')} removed, {len(self._chosen)} chosen"
        return Text.assemble(("History", "bold"), (facts, self.colours.muted))

    def _draw(self, at: int, width: int) -> Text:
        each, colours = self._found.removed[at], self.colours
        where = "✂" if each.cleared_copy else "↑" if each.session is not self._workspace.session else " "
        mark = Text("☑", colours.good) if at in self._chosen else Text("☐", colours.muted)
        return Text(" ").join(
            [
                mark,
                Text(f"{where}{max(each.item.key, 0) or '':>5}", colours.muted),
                cell(item_label(each.item), width - 10),
            ]
        )

    @on(Rows.Moved)
    def _show(self) -> None:
        self.query(Line).refresh()
        self.removed.refresh()
        if (at := self.removed.current) is not None:
            each, colours = self._found.removed[at], self.colours
            name = f"Round {each.item.key}" if each.item.key > 0 else "A summary"
            self.query_one("#detail").border_title = plain(one_line(f"{name} of {each.session.title}"))
            self.job("text", lambda: item_text(each.session, each.item, None, {}, colours), self.text.update)

    @on(Rows.Chosen)
    def action_toggle_round(self) -> None:
        if (at := self.removed.current) is not None:
            self._chosen ^= {at}
            self.removed.action_move(1)

    def action_query(self) -> None:
        def choose(best: list[RemovedItem]) -> None:
            places = [at for at, each in enumerate(self._found.removed) if any(each is one for one in best)]
            self._chosen.update(places)
            self.removed.place(places[0])
            self._show()

        question = Ask("Best matches", "Words from what you are looking for.")
        self.show(question, lambda words: self.job("query", lambda: by_query(self._found, words), choose))

    def action_preview(self) -> None:
        if not self._chosen:
            raise Refused("Choose rounds first, with space or /.")
        plan = restore_plan(self._workspace, [self._found.removed[at] for at in sorted(self._chosen)])
        self.show(PreviewScreen(self._workspace, self._hand_work.onto_text(plan), operation="restore"))

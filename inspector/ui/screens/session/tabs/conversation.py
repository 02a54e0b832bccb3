"""The Conversation tab, which shows every block of the round under the cursor, and clears or edits single blocks.

A *round* is one request to the model, and a *block* is one piece of a message, such as a text or a tool result. The
*plan* says what a compaction will leave; nothing here changes the transcript.
"""

from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Static

from inspector.api import OpenSession, PlanEditor
from inspector.api.viewing import FileBehind, ShownBlock, blocks_of, file_behind, record_as_json
from inspector.errors import Refused
from inspector.plan.plan import ReplacementKind
from inspector.transcript.model import is_round
from inspector.ui.look import cell, headings, plain, spread
from inspector.ui.screens.base import Open, key
from inspector.ui.screens.dialogs import Edit
from inspector.ui.screens.session.state import Change, SessionState
from inspector.ui.screens.session.tabs.base import Tab
from inspector.ui.widgets.content import block_title, body_text, excerpt
from inspector.ui.widgets.rows import Rows

_MOST_LINES = 3_000


class ConversationTab(Tab):
    """The blocks of the round under the cursor. ← and → go to other rounds, and Tab moves to the text, to scroll it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("x", "clear", "Clear", "Clear this result or image in the plan, or leave it whole again", show=True),
        key("X", "clear_tool", "Clear tool", "Clear every result of this tool"),
        key("e", "edit", "Edit", "Edit this message or result in the plan", show=True),
        key("left_curly_bracket", "raw", "JSON", "Show the raw record, or the text again", show=True),
        key("y", "copy", "Copy", "Copy the text, or the raw record", show=True),
        key("o", "open", "Open", "Open its subagent or its saved output (also enter)", show=True),
    ]

    def __init__(self, state: SessionState) -> None:
        super().__init__(state)
        self._key = 0  # of the item whose blocks are listed
        self._is_stale = True
        self._shows_json = False
        self._text_to_copy = ""
        self.blocks = Rows(self._draw, "blocks", headings=lambda width: headings(("block", width - 9), (">tokens", 7)))
        self.text = Static(id="text")

    @property
    def _editor(self) -> PlanEditor:
        return self.state.editor

    @property
    def _session(self) -> OpenSession:
        return self.state.session

    def compose(self) -> ComposeResult:
        with Horizontal(id="panes"):
            yield self.blocks
            yield VerticalScroll(self.text, id="detail")

    def redraw(self, change: Change) -> None:
        self._is_stale |= Change.SESSION in change or self.state.cursor != self._key
        if change & (Change.PLAN | Change.THEME):
            self.blocks.refresh()
            self._show()

    def cursor_rested(self) -> None:
        if self._is_stale and self.state.on_item:
            self._is_stale = False
            block_sizes, key = self._session.block_sizes, self.state.cursor
            self.page.job("blocks", lambda: blocks_of(block_sizes, key), lambda blocks: self._list(key, blocks))

    def _list(self, key: int, blocks: list[ShownBlock]) -> None:
        self.blocks.border_title = f"Round {key}" if is_round(key) else "Blocks"
        self.blocks.show(blocks, None if key == self._key else 0)
        self._key = key
        self._show()

    @property
    def _current(self) -> ShownBlock:
        if self.blocks.current is None:
            raise Refused("There is no block here.")
        return self.blocks.current

    def _edited_text(self, block: ShownBlock) -> str | None:
        replacement = self._editor.replacement_of(block.ref)
        return replacement.text if replacement and replacement.how is ReplacementKind.EDITED else None

    def _draw(self, block: ShownBlock, width: int) -> Text:
        mark = "✂ " if self._editor.replacement_of(block.ref) else ""
        size = "history" if block.tokens is None else f"{mark}~{block.tokens:,}"
        return spread(block_title(block.body.block, self.colours), cell(size, len(size) + 1, self.colours.muted), width)

    @on(Rows.Moved)
    def _show(self) -> None:
        block = self.blocks.current
        if block is None:
            return
        colours, shows_json, edited = self.colours, self._shows_json, self._edited_text(block)

        def read() -> tuple[str, Text]:
            if shows_json:
                text = record_as_json(self._session.transcript, block.entry)
                return text, excerpt(text, "record.json", colours, _MOST_LINES)
            if edited is not None:
                return edited, excerpt(edited, "", colours, _MOST_LINES)
            return block.body.text, body_text(block.body, colours, _MOST_LINES)

        self.page.job("text", read, lambda texts: self._display(f"Line {block.entry.line}", *texts))

    def _display(self, title: str, whole_text: str, shown_text: Text) -> None:
        pane = self.query_one("#detail", VerticalScroll)
        pane.border_title, self._text_to_copy = plain(title), whole_text
        pane.scroll_home(animate=False)
        self.text.update(shown_text)

    def action_clear(self) -> None:
        self._editor.toggle_block(self._key, self._current.ref)

    def action_clear_tool(self) -> None:
        self._editor.toggle_tool(self._key, self._current.ref)

    def action_edit(self) -> None:
        block, key = self._current, self._key
        self._editor.check_editable(self._key, block.ref)

        def keep(text: str) -> None:
            self._editor.edit_block(key, block.ref, text)

        self.page.show(Edit("Edit, in the plan", self._edited_text(block) or block.body.text), keep)

    def action_raw(self) -> None:
        self._shows_json = not self._shows_json
        self._show()

    def action_copy(self) -> None:
        self.page.copy(self._text_to_copy)

    @on(Rows.Chosen)
    def _chosen(self) -> None:
        self.page.deliver(self.action_open)  # A delivery turns a refusal into a message, as a key's action does.

    def action_open(self) -> None:
        call_id = self._current.body.block.call_id
        self.page.job("text", lambda: file_behind(self._session.transcript, self.blocks.rows, call_id), self._open_file)

    def _open_file(self, file: FileBehind) -> None:
        if file.is_subagent:
            self.app.post_message(Open(file.path, self._session.config))
            return
        colours = self.colours

        def read() -> tuple[str, Text]:
            text = file.path.read_text(encoding="utf-8", errors="replace")
            return text, excerpt(text, "", colours, _MOST_LINES)

        self.page.job("text", read, lambda texts: self._display("Saved output", *texts))

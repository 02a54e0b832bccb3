"""The blocks of one round, in full."""

import json
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Static

from inspector.compaction.workspace import Workspace
from inspector.errors import Refused
from inspector.plan import edits
from inspector.plan.plan import Replacement, ReplacementKind
from inspector.transcript.model import BlockKind, Body, Entry, block_ref
from inspector.ui.look import cell, plain, spread
from inspector.ui.screens.base import Open, Page, key
from inspector.ui.screens.dialogs import Edit
from inspector.ui.widgets.content import block_title, body_text, excerpt
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.rows import Rows

if TYPE_CHECKING:
    from inspector.ui.screens.session.planning import Planning

_MOST_LINES = 3_000


class Held(NamedTuple):
    entry: Entry
    ref: str
    body: Body
    tokens: int | None  # None: not in the context


class RoundScreen(Page[None]):
    """The blocks of a round. Tab moves to the text, to scroll it."""

    HELP_TITLE = "Blocks"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("x", "clear", "Clear", "Clear this result or image in the plan, or leave it whole again", show=True),
        key("X", "clear_tool", "Clear tool", "Clear every result of this tool", show=True),
        key("e", "edit", "Edit", "Edit this message or result in the plan", show=True),
        key("r", "raw", "JSON", "Show the raw record, or the text again", show=True),
        key("y", "copy", "Copy", "Copy the text, or the raw record", show=True),
        key("o", "open", "Open", "Open its subagent or its saved output (also enter)", show=True),
    ]

    def __init__(self, workspace: Workspace, key: int, owner: "Planning") -> None:
        super().__init__()
        self._workspace, self._key, self._owner = workspace, key, owner
        self._raw = False
        self._whole = ""
        self.blocks = Rows(self._draw, "blocks", f"Round {key}" if key > 0 else "Blocks")
        self.text = Static(id="text")

    def compose(self) -> ComposeResult:
        with Horizontal(id="panes"):
            yield self.blocks
            yield VerticalScroll(self.text, id="detail")
        yield KeyBar()

    def on_mount(self) -> None:
        session, sized = self._workspace.session, self._workspace.block_sizes.by_key.get(self._key)
        sizes = dict(zip(sized.refs, sized.sizes, strict=True)) if sized else {}

        def read() -> list[Held]:
            return [
                Held(entry, ref := block_ref(entry, at), body, sizes.get(ref))
                for entry, bodies in session.read(session.for_reading(self._key).entries)
                for at, body in enumerate(bodies)
            ]

        self.job("read", read, self._list)

    def _list(self, blocks: list[Held]) -> None:
        self.blocks.show(blocks)
        self._show()

    @property
    def _held(self) -> Held:
        if self.blocks.current is None:
            raise Refused("There is no block here.")
        return self.blocks.current

    def _replacement(self, held: Held) -> Replacement | None:
        return next((each for each in self._owner.planner.plan.replacements if each.ref == held.ref), None)

    def _draw(self, held: Held, width: int) -> Text:
        size = "history" if held.tokens is None else f"{'✂ ' * bool(self._replacement(held))}~{held.tokens:,}"
        return spread(block_title(held.body.block, self.colours), cell(size, len(size) + 1, self.colours.muted), width)

    @on(Rows.Moved)
    def _show(self) -> None:
        if (held := self.blocks.current) is None:
            return
        colours, raw, replacement = self.colours, self._raw, self._replacement(held)

        def read() -> tuple[str, Text]:
            if raw:
                record = next(self._workspace.session.records([held.entry], exact=True))[1]
                text = json.dumps(record, indent=2, ensure_ascii=False)
                return text, excerpt(text, "record.json", colours, _MOST_LINES)
            if replacement and replacement.how is ReplacementKind.EDITED:
                return replacement.text, excerpt(replacement.text, "", colours, _MOST_LINES)
            return held.body.text, body_text(held.body, colours, _MOST_LINES)

        self.job("text", read, lambda found: self._display(f"Line {held.entry.line}", *found))

    def _display(self, title: str, whole: str, text: Text) -> None:
        pane = self.query_one("#detail", VerticalScroll)
        pane.border_title, self._whole = plain(title), whole
        pane.scroll_home(animate=False)
        self.text.update(text)

    def _live(self) -> Held:
        if self._held.tokens is None or not self._key:
            raise Refused("Only the blocks of live rounds can be changed.")
        return self._held

    def _changed(self) -> None:
        self.blocks.refresh()
        self._show()

    def action_clear(self) -> None:
        held = self._live()
        self._owner.toggle([self._replacement(held) or edits.clearing(self._key, held.ref, held.body.block)], "result")
        self._changed()

    def action_clear_tool(self) -> None:
        block = self._live().body.block
        if block.kind not in (BlockKind.CALL, BlockKind.RESULT):
            raise Refused("Move to a tool's call or result.")
        self._owner.toggle(
            edits.clearings(self._owner.planner.context, lambda each: each.tool == block.tool), "result worth clearing"
        )
        self._changed()

    def action_edit(self) -> None:
        held = self._live()
        if held.body.block.kind not in edits.EDITABLE:
            raise Refused("Messages, results and summaries can be edited; calls and thinking cannot.")
        earlier = self._replacement(held)
        before = earlier.text if earlier and earlier.how is ReplacementKind.EDITED else held.body.text

        def keep(text: str) -> None:
            self._owner.apply(edits.edit(self._owner.planner.plan, self._key, held.ref, text))
            self._changed()

        self.show(Edit("Edit, in the plan", before), keep)

    def action_raw(self) -> None:
        self._raw = not self._raw
        self._show()

    def action_copy(self) -> None:
        self.copy(self._whole)

    @on(Rows.Chosen)
    def _chosen(self) -> None:
        self.deliver(self.action_open)

    def action_open(self) -> None:
        session, call, colours = self._workspace.session, self._held.body.block.call_id, self.colours
        pair = [each.body for each in self.blocks.rows if call and each.body.block.call_id == call]
        body = next((each for each in pair if each.agent_id or each.saved_output), None)
        if body is None:
            raise Refused("This block has no subagent and no saved output.")

        def read() -> tuple[str, Text] | None:
            find = session.format.subagent_path if body.agent_id else session.format.saved_output_path
            if (path := find(session, body.agent_id or body.saved_output)) is None:
                raise Refused("Its file is not beside this session.")
            if body.agent_id:
                self.app.post_message(Open(path, self._workspace.config))
                return None
            text = path.read_text(encoding="utf-8", errors="replace")
            return text, excerpt(text, "", colours, _MOST_LINES)

        self.job("text", read, lambda found: self._display("Saved output", *found) if found else None)

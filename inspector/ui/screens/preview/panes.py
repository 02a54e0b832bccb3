"""The panes of the Preview screen: the list of the summary's sections, the list of losses, and the text of either.

A summary has nine sections. A *loss* is something that the compacted session would lack.
"""

from collections.abc import Callable
from pathlib import PureWindowsPath

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import TextArea

from inspector.api import Loss, SummaryEditor
from inspector.plan.plan import Insert
from inspector.quantities import count_of
from inspector.summary.sections import TITLES
from inspector.text import one_line, sanitise_for_terminal
from inspector.ui.look import cell, colours_of, headings, plain
from inspector.ui.widgets.losses import draw_loss, draw_loss_headings
from inspector.ui.widgets.rows import Rows

_MOST_PARTS_SHOWN = 300
_STREAMING = "The model is writing; esc cancels"

Part = int | Insert  # the position of a section, or a message that the plan adds


class DraftPanes(Horizontal):
    """Shows what a `SummaryEditor` holds, and passes on to it what the user types. It then calls `on_typed`."""

    def __init__(self, editor: SummaryEditor, on_typed: Callable[[], object]) -> None:
        super().__init__(id="panes")
        self.parts = Rows[Part](self._draw_part, "parts", "Summary", "Nothing is added.", headings=_part_headings)
        self.losses = Rows(self._draw_loss, "losses", "Would be lost", headings=self._loss_headings)
        self.text_area = TextArea(id="editor", read_only=True, highlight_cursor_line=False)
        self._editor, self._on_typed = editor, on_typed
        self._is_streaming = False
        self._shown_section: int | None = None  # None while the text area shows something that cannot be edited
        self._shown_text = ""

    def compose(self) -> ComposeResult:
        yield Vertical(self.parts, self.losses, id="side")
        yield self.text_area

    def list_parts(self) -> None:
        sections = range(len(TITLES)) if self._editor.summary else ()
        self.parts.show([*sections, *self._editor.plan.inserts])
        self._show_part()

    def list_losses(self, losses: list[Loss]) -> None:
        self.losses.empty = "Nothing that we can tell."
        self.losses.border_title = f"Would be lost: {count_of(len(losses), 'row')}"
        self.losses.show(losses)

    def start_editing(self) -> None:
        if self._shown_section is None:
            self._show_part()
        self.text_area.focus()

    def show_stream(self, text: str) -> None:
        """Show what a model has written so far. Nothing can be typed until `end_stream`, as it would be replaced."""
        self._is_streaming = True
        self._display(_STREAMING, text)
        self.text_area.scroll_end(animate=False)

    def end_stream(self) -> None:
        self._is_streaming = False
        self._show_part()

    @on(Rows.Moved, "#parts")
    def _show_part(self) -> None:
        part, editor = self.parts.current, self._editor
        if self._is_streaming:
            return
        if part is None:
            self._display("The plan", "\n".join([f"{editor.description.capitalize()}.", *editor.plan.reasons]))
        elif isinstance(part, Insert):
            self._display(part.target or part.kind, part.text)
        elif editor.summary:
            self._display(f"{part + 1}. {TITLES[part]}", editor.summary.sections[part], part)

    @on(Rows.Moved, "#losses")
    def _show_loss(self) -> None:
        loss = self.losses.current
        if loss and self.losses.has_focus:
            parts = [f"{part.round or '':>5}  {part.text}" for part in loss.parts[:_MOST_PARTS_SHOWN]]
            self._display(f"Would be lost: {loss.kind}", "\n".join([loss.text, "", *parts]))

    def on_descendant_focus(self) -> None:
        if self.losses.has_focus:
            self._show_loss()
        elif self.parts.has_focus and self._shown_section is None:
            self._show_part()

    def _display(self, title: str, text: str, section: int | None = None) -> None:
        """Fill the text area, with the plan's redactions applied. Only the text of a `section` can be edited."""
        self._shown_section, self._shown_text = section, sanitise_for_terminal(self._editor.as_written(text))
        self.text_area.border_title = plain(one_line(self._editor.as_written(title)))
        self.text_area.read_only = section is None
        self.text_area.load_text(self._shown_text)

    def on_text_area_changed(self) -> None:
        if self._shown_section is None or self.text_area.text == self._shown_text:
            return
        self._shown_text = self.text_area.text
        self._editor.edit_section(self._shown_section, self._shown_text)
        self.parts.refresh()
        self._on_typed()

    def _loss_headings(self, width: int) -> Text:
        return draw_loss_headings(width, self.losses.rows[0] if self.losses.rows else None)

    def _draw_loss(self, loss: Loss, width: int) -> Text:
        folder = self._editor.as_written(self._editor.session.transcript.header.cwd)
        return draw_loss(loss, width, folder, colours_of(self))

    def _draw_part(self, part: Part, width: int) -> Text:
        editor = self._editor
        if isinstance(part, Insert):
            name, text = f"+ {PureWindowsPath(editor.as_written(part.target)).name or part.kind}", part.text
        else:
            name, text = f"{part + 1} {TITLES[part]}", editor.summary.sections[part] if editor.summary else ""
        size = cell(f"~{editor.tokens_of(text):,}", 7, colours_of(self).muted, right=True)
        return Text.assemble(cell(name, width - 8), size)


def _part_headings(width: int) -> Text:
    return headings(("section", width - 9), (">tokens", 7))

"""The part of the Preview screen that shows a draft and lets the user edit its summary.

A *plan* says what a compaction keeps, and a *draft* is a plan with its summary of nine sections. A *loss* is something
that the result would lack. A `SummaryEditor` holds the plan and the summary; this class shows them, and runs the
editor's slow work in workers.
"""

from contextlib import suppress
from pathlib import PureWindowsPath
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.timer import Timer
from textual.widgets import TextArea

from inspector.api import Loss, PreparedDraft, SummaryEditor
from inspector.api.summary_editor import NewSummary
from inspector.errors import Refused
from inspector.plan.plan import Insert
from inspector.summary.sections import TITLES
from inspector.text import one_line, sanitise_for_terminal
from inspector.ui.editor import edit_outside
from inspector.ui.look import cell, plain, spread
from inspector.ui.screens.base import Page, key
from inspector.ui.screens.dialogs import Confirm, menu
from inspector.ui.screens.preview.notices import Notices, draw_sizes
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.losses import draw_loss
from inspector.ui.widgets.rows import Rows

_SETTLE_SECONDS = 0.3  # Typing must pause for this long before it is saved and assessed.
_MOST_PARTS_SHOWN = 300
_KEEP_MINE, _START_AGAIN = "Keep my text, and add what it lacks for these rounds", "Discard it and summarise again"

Part = int | Insert  # the position of a section, or a message that the plan adds


class Assessment(NamedTuple):
    """A draft with all that is slow to work out about it."""

    draft: PreparedDraft
    losses: list[Loss]
    warnings: list[str]


class DraftEditor(Page[int]):
    """Shows and edits a draft. Its result is a round that the user wants to go to."""

    HELP_TITLE = "Edit"
    AUTO_FOCUS = "#parts"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("e", "edit", "Edit", "Edit this section here (also enter; esc ends it)", show=True),
        key("E", "edit_outside", "$EDITOR", "Edit the whole summary in $EDITOR"),
        key(
            "a,plus", "add_loss", "Add loss", "Put the chosen loss into the summary; enter goes to its round", show=True
        ),
        key("y", "copy", "Copy", "Copy the summary"),
    ]

    def __init__(self, editor: SummaryEditor) -> None:
        super().__init__()
        self.editor = editor
        self.draft: PreparedDraft | None = None  # the last one that was assessed; it lags while the user types
        self.status = "Summarising…" if editor.plan.summarised else ""
        self.parts = Rows[Part](self._draw_part, "parts", "Sections", "Nothing is added.")
        self.losses = Rows(self._draw_loss, "losses", "Would be lost")
        self.notices = Notices()
        self.text_area = TextArea(id="editor", read_only=True, highlight_cursor_line=False)
        self._warnings: list[str] = []
        self._shown_section: int | None = None  # None while the text area shows something that cannot be edited
        self._shown_text = ""
        self._settle_timer: Timer | None = None

    @property
    def unsaved(self) -> str:
        if self.editor.is_own and self.editor.save_failure:
            return f"Your edits are not saved: {self.editor.save_failure}. Leave them behind?"
        return ""

    def compose(self) -> ComposeResult:
        yield Line(self._heading, "heading")
        with Horizontal(id="panes"):
            yield Vertical(self.parts, self.losses, id="side")
            yield self.text_area
        yield self.notices
        yield KeyBar()

    def on_mount(self) -> None:
        self.say(self.status)
        if self.editor.plan.summarised:
            self.job("draft", self.editor.first_summary, self._take_first_summary)
        else:
            self.settle()

    def on_unmount(self) -> None:
        with suppress(Refused, OSError):  # The user was told when an earlier save failed.
            self.editor.save()

    def say(self, status: str) -> None:
        """Put this text on the status line."""
        self.status = status
        failure = f"Your edits are not saved: {self.editor.save_failure}." if self.editor.save_failure else ""
        self.notices.show("\n".join(filter(None, [failure, status, self.editor.idle_edits_warning])), self._warnings)
        self.query(Line).refresh()

    def _take_first_summary(self, first: NewSummary | None) -> None:
        if first is not None:
            self.take_summary(first)
            return
        about = "You have an edited summary of other rounds. Esc leaves it as it is."
        question = menu("Your edits", [_KEEP_MINE, _START_AGAIN], about)
        self.app.push_screen(question, lambda choice: self.deliver(self._keep_or_discard, choice))

    def _keep_or_discard(self, choice: str | None) -> None:
        if choice is None:
            self.dismiss(None)
        elif choice == _START_AGAIN:
            self.job("draft", self.editor.offline_summary, self.take_summary)
        else:
            self.job("draft", self.editor.completed_summary, self.take_summary)

    def take_summary(self, new: NewSummary) -> None:
        self.editor.take_summary(new)
        self.summary_changed("This is the summary as you left it; o starts again." if new.was_saved else new.remark)

    def summary_changed(self, status: str) -> None:
        self.say(status)
        self.list_parts()
        self.settle()

    def list_parts(self) -> None:
        sections = range(len(TITLES)) if self.editor.summary else ()
        self.parts.show([*sections, *self.editor.plan.inserts])
        self.show_part()

    def settle(self) -> None:
        """Save the edits, and work out the size and the losses again."""
        draft = self.editor.draft()

        def assess() -> Assessment:
            return Assessment(draft, draft.losses, [notice.text for notice in draft.notices])

        self.job("save", self.editor.save, lambda _: self.say(self.status), lambda _: self.say(self.status))
        self.job("settle", assess, self.settled)

    def settled(self, assessment: Assessment) -> None:
        self.draft, self._warnings = assessment.draft, assessment.warnings[::-1]
        self.losses.empty = "Nothing that we can tell."
        self.losses.border_title = f"Would be lost: {len(assessment.losses)}"
        self.losses.show(assessment.losses)
        if not self.editor.summary:
            self.list_parts()
        self.say(self.status)

    @on(Rows.Moved, "#parts")
    def show_part(self) -> None:
        part, editor = self.parts.current, self.editor
        if part is None:
            self.display_text("The plan", "\n".join([f"{editor.description.capitalize()}.", *editor.plan.reasons]))
        elif isinstance(part, Insert):
            self.display_text(part.target or part.kind, part.text)
        elif editor.summary:
            self.display_text(f"{part + 1}. {TITLES[part]}", editor.summary.sections[part], part)

    def display_text(self, title: str, text: str, section: int | None = None) -> None:
        """Fill the text area, with the plan's redactions applied. Only the text of a `section` can be edited."""
        self._shown_section, self._shown_text = section, sanitise_for_terminal(self.editor.as_written(text))
        self.text_area.border_title = plain(one_line(self.editor.as_written(title)))
        self.text_area.read_only = section is None
        self.text_area.load_text(self._shown_text)

    def on_text_area_changed(self) -> None:
        if self._shown_section is None or self.text_area.text == self._shown_text:
            return
        self._shown_text = self.text_area.text
        self.editor.edit_section(self._shown_section, self._shown_text)
        self.parts.refresh()
        self.say("")
        if self._settle_timer:
            self._settle_timer.stop()
        self._settle_timer = self.set_timer(_SETTLE_SECONDS, self.settle)

    def _draw_loss(self, loss: Loss, width: int) -> Text:
        folder = self.editor.as_written(self.editor.session.transcript.header.cwd)
        return draw_loss(loss, width, folder, self.colours)

    def _draw_part(self, part: Part, width: int) -> Text:
        editor = self.editor
        if isinstance(part, Insert):
            name, text = f"+ {PureWindowsPath(editor.as_written(part.target)).name or part.kind}", part.text
        else:
            name, text = f"{part + 1} {TITLES[part]}", editor.summary.sections[part] if editor.summary else ""
        size = cell(f"~{editor.tokens_of(text):,}", 7, self.colours.muted, right=True)
        return Text.assemble(cell(name, width - 8), size)

    def _heading(self, width: int) -> Text:
        colours, editor = self.colours, self.editor
        title = Text.assemble(("Preview  ", "bold"), plain(editor.description))
        if self.draft is None:
            return title
        sizes = draw_sizes(editor.predict_from(self.draft), editor.session.block_sizes.status, width, colours)
        return Text("\n").join([spread(title, self._saving_state(), width), *sizes])

    def _saving_state(self) -> Text:
        if not self.editor.is_own:
            return Text()
        if self.editor.is_saved:
            return Text("edits saved", self.colours.good)
        return Text("edits NOT saved", f"bold {self.colours.bad}") if self.editor.save_failure else Text("saving…")

    def check_editable(self) -> None:
        """Raise `Refused` unless there is a summary that can be changed now."""
        self.editor.require_summary()

    @on(Rows.Chosen, "#parts")
    def action_edit(self) -> None:
        if self._shown_section is None:
            self.show_part()
        self.text_area.focus()

    def action_back(self) -> None:
        if self.text_area.has_focus:
            self.parts.focus()
        elif self.unsaved:
            self.show(Confirm("Leave", self.unsaved), lambda _: self.dismiss(None))
        else:
            super().action_back()

    def action_edit_outside(self) -> None:
        self.check_editable()
        text = edit_outside(self.app, self.editor.text_for_editing(), self.editor.session.config)
        self.summary_changed(self.editor.edit_text(text))

    def action_add_loss(self) -> None:
        self.check_editable()
        chosen = self.losses.current
        if chosen is None:
            raise Refused("Nothing is listed as lost.")
        self.editor.add_loss(chosen)
        self.losses.show([loss for loss in self.losses.rows if loss is not chosen])
        self.summary_changed(f"Added: {chosen.text}")

    @on(Rows.Moved, "#losses")
    def _show_loss(self) -> None:
        loss = self.losses.current
        if loss and self.losses.has_focus:
            parts = [f"{part.round or '':>5}  {part.text}" for part in loss.parts[:_MOST_PARTS_SHOWN]]
            self.display_text(f"Would be lost: {loss.kind}", "\n".join([loss.text, "", *parts]))

    def on_descendant_focus(self) -> None:
        if self.losses.has_focus:
            self._show_loss()
        elif self.parts.has_focus and self._shown_section is None:
            self.show_part()

    @on(Rows.Chosen, "#losses")
    def _go_to_loss(self) -> None:
        loss = self.losses.current
        if loss and loss.session:
            self.tell(f"It is in an earlier session: inspector show {loss.session} {loss.round}")
        elif loss and loss.round:
            self.dismiss(loss.round)

    def action_copy(self) -> None:
        self.copy(self.editor.draft().summary)

"""The Preview screen, where the user reads and edits a draft before it is written.

A *plan* says what a compaction keeps, and a *draft* is a plan with its summary. A `SummaryEditor` holds both and makes
every decision. The *offline* summary is built without a model, and can be built again at any time.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.timer import Timer

from inspector.api import Loss, Plan, PreparedDraft, PreparedRequest, SummaryEditor, WriteResult
from inspector.api.summarising import describe_count
from inspector.api.summary_editor import NewSummary
from inspector.errors import Refused
from inspector.ui.editor import edit_outside
from inspector.ui.screens.base import Page, key
from inspector.ui.screens.consent import with_consent
from inspector.ui.screens.dialogs import Confirm, menu
from inspector.ui.screens.preview.applying import apply_to_running
from inspector.ui.screens.preview.notices import Notices, draw_heading
from inspector.ui.screens.preview.panes import DraftPanes
from inspector.ui.screens.preview.summarising import Summarising
from inspector.ui.screens.preview.writing import Writing
from inspector.ui.widgets.keybar import KeyBar
from inspector.ui.widgets.line import Line
from inspector.ui.widgets.rows import Rows

_SETTLE_SECONDS = 0.3  # Typing must pause for this long before it is saved and assessed.
_KEEP_MINE, _START_AGAIN = "Keep my text, and add what it lacks for these rounds", "Discard it and summarise again"


class Assessment(NamedTuple):
    """A draft with all that is slow to work out about it."""

    draft: PreparedDraft
    losses: list[Loss]
    warnings: list[str]


class PreviewScreen(Page[int]):
    """The nine sections with their sizes, and what the result would lack, most needed first. Tab moves between them.
    Edits are saved as you type, and outlive a restart."""

    HELP_TITLE = "Preview"
    AUTO_FOCUS = "#parts"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("w", "write(False)", "Write", "Write a new session; the source stays as it is", show=True),
        key("e", "edit", "Edit", "Edit this section here (also enter; esc ends it and keeps the text)", show=True),
        key("a", "add_loss", "Add", "Put the chosen loss into the summary; enter goes to its round", show=True),
        key("G", "regenerate", "Generate", "Summarise again, with an instruction or a model", show=True),
        key("f", "files", "Files", "Put the latest files back, or stop that", show=True),
        key("W", "write(True)", "Append", "Append to this session, which keeps its id", show=True),
        key("A", "apply", "Apply", "Apply it to the session that Claude Code runs with the plugin"),
        key("ctrl+g", "edit_outside", "$EDITOR", "Edit the whole summary in $EDITOR"),
        key("y", "copy", "Copy", "Copy the summary"),
        key("0", "offline", "Reset", "Go back to the offline summary"),
        key("M", "memories", "Add memories", "Put relevant memories first, or stop that"),
        key("number_sign", "count", "Count", "Count the result exactly, through the API"),
    ]

    def __init__(
        self, editor: SummaryEditor, write: str = "", on_written: Callable[[WriteResult], object] = lambda _: None
    ) -> None:
        """With `write` as "new", "in place" or "running", it asks whether to write as soon as the summary is ready.

        The screen's result is a round that the user wants to go to. `on_written` is told of a write that closes it.
        """
        super().__init__()
        self.editor = editor
        self.draft: PreparedDraft | None = None  # the last one that was assessed; it lags while the user types
        self.status = "Summarising…" if editor.plan.summarised else ""
        self.heading = Line(self._draw_heading, "heading")
        self.panes, self.notices = DraftPanes(editor, self._typed), Notices()
        self._summarising = Summarising(self, editor, self.panes, self.say, self._take_summary, self._redact_then)
        self._writing = Writing(self, editor, self.say, on_written)
        self._write_at_once = write
        self._warnings: list[str] = []
        self._settle_timer: Timer | None = None

    @property
    def unsaved(self) -> str:
        if self.editor.is_own and self.editor.save_failure:
            return f"Your edits are not saved: {self.editor.save_failure}. Leave them behind?"
        return ""

    def holds_back(self, key_name: str) -> bool:
        is_opening = self.draft is None and self.is_working_on("draft", "settle")
        return is_opening or super().holds_back(key_name)

    def compose(self) -> ComposeResult:
        yield self.heading
        yield self.panes
        yield self.notices
        yield KeyBar()

    def on_mount(self) -> None:
        self.say(self.status)
        if self.editor.plan.summarised:
            self.job("draft", self.editor.first_summary, self._take_first_summary)
        else:
            self._settle()

    def on_unmount(self) -> None:
        self._summarising.cancel()
        with suppress(Refused, OSError):  # The user was told when an earlier save failed.
            self.editor.save()

    def say(self, status: str) -> None:
        """Put this text on the status line."""
        self.status = status
        failure = f"Your edits are not saved: {self.editor.save_failure}." if self.editor.save_failure else ""
        warnings = [] if self._writing.outcome else self._warnings  # They are about a write that is yet to come.
        self.notices.show("\n".join(filter(None, [failure, status, self.editor.idle_edits_warning])), warnings)
        self.heading.refresh()

    def _draw_heading(self, width: int) -> Text:
        return draw_heading(self.editor, self.draft, self._writing.outcome, width, self.colours)

    # Taking in a summary, and working out what follows from it

    def _take_first_summary(self, first: NewSummary | None) -> None:
        if first is not None:
            self._take_summary(first)
            return
        about = "You have an edited summary of other rounds. Esc leaves it as it is."
        question = menu("Your edits", [_KEEP_MINE, _START_AGAIN], about)
        self.app.push_screen(question, lambda choice: self.deliver(self._keep_or_discard, choice))

    def _keep_or_discard(self, choice: str | None) -> None:
        if choice is None:
            self.dismiss(None)
        elif choice == _START_AGAIN:
            self.job("draft", self.editor.offline_summary, self._take_summary)
        else:
            self.job("draft", self.editor.completed_summary, self._take_summary)

    def _take_summary(self, new: NewSummary) -> None:
        self.editor.take_summary(new)
        self._draft_changed("This is the summary as you left it; 0 starts again." if new.was_saved else new.remark)

    def _draft_changed(self, status: str) -> None:
        self.say(status)
        self.panes.list_parts()
        self._settle()

    def _typed(self) -> None:
        self.say("")
        if self._settle_timer:
            self._settle_timer.stop()
        self._settle_timer = self.set_timer(_SETTLE_SECONDS, self._settle)

    def _settle(self) -> None:
        """Save the edits, and work out the size and the losses again."""
        draft = self.editor.draft()

        def assess() -> Assessment:
            return Assessment(draft, draft.losses, [notice.text for notice in draft.notices])

        self.job("save", self.editor.save, lambda _: self.say(self.status), lambda _: self.say(self.status))
        self.job("settle", assess, self._settled)

    def _settled(self, assessment: Assessment) -> None:
        self.draft, self._warnings = assessment.draft, assessment.warnings[::-1]
        self.panes.list_losses(assessment.losses)
        if not self.editor.summary:
            self.panes.list_parts()
        self.say(self.status)
        if write := self._write_at_once:
            self._write_at_once = ""
            if write == "running":
                self.action_apply()
            else:
                self.action_write(in_place=write == "in place")

    # Keys

    def _refuse_while_model_writes(self) -> None:
        if self._summarising.is_running:
            raise Refused("A model is writing; esc cancels it.")

    def _check_editable(self) -> None:
        self._refuse_while_model_writes()
        self.editor.require_summary()

    def _if_replaceable(self, then: Callable[[], object]) -> None:
        """Call `then`, but ask first if the summary that it will replace was edited or paid for."""
        self._check_editable()
        if self.editor.is_own:
            question = "The present summary has your edits, or was paid for. Replace it?"
            self.show(Confirm("Replace the summary", question), lambda _: then())
        else:
            then()

    def action_back(self) -> None:
        if self._writing.is_running:
            return
        if self._summarising.is_running:
            self._summarising.cancel()
        elif self.panes.text_area.has_focus:
            self.panes.parts.focus()
        elif self.unsaved:
            self.show(Confirm("Leave", self.unsaved), lambda _: self.dismiss(None))
        else:
            super().action_back()

    def action_apply(self) -> None:
        self._refuse_while_model_writes()
        if self.editor.plan.summarised and self.editor.summary is None:  # The key came before the summary.
            self._write_at_once = "running"
        else:
            apply_to_running(self, self.editor, self._writing)

    def action_write(self, in_place: bool) -> None:
        self._refuse_while_model_writes()
        if self.editor.plan.summarised and self.editor.summary is None:  # The key came before the summary.
            self._write_at_once = "in place" if in_place else "new"
        else:
            self._writing.start(in_place)

    @on(Rows.Chosen, "#parts")
    def action_edit(self) -> None:
        self.panes.start_editing()

    def action_edit_outside(self) -> None:
        self._check_editable()
        text = edit_outside(self.app, self.editor.text_for_editing(), self.editor.session.config)
        self._draft_changed(self.editor.edit_text(text))

    def action_add_loss(self) -> None:
        self._check_editable()
        losses = self.panes.losses
        chosen = losses.current
        if chosen is None:
            raise Refused("Nothing is listed as lost.")
        self.editor.add_loss(chosen)
        losses.show([loss for loss in losses.rows if loss is not chosen])
        self._draft_changed(f"Added: {chosen.text}")

    @on(Rows.Chosen, "#losses")
    def _go_to_loss(self) -> None:
        loss = self.panes.losses.current
        if loss and loss.session:
            self.tell(f"It is in an earlier session: inspector show {loss.session} {loss.round}")
        elif loss and loss.round:
            self.dismiss(loss.round)

    def action_copy(self) -> None:
        self.copy(self.editor.draft().summary)

    def action_offline(self) -> None:
        self._if_replaceable(lambda: self.job("draft", self.editor.offline_summary, self._take_summary))

    def action_regenerate(self) -> None:
        self._if_replaceable(self._summarising.start)

    def action_files(self) -> None:
        self._change_plan(self.editor.plan_with_files_toggled)

    def action_memories(self) -> None:
        self._change_plan(self.editor.plan_with_memories_toggled)

    def _redact_then(self, then: Callable[[], object]) -> None:
        self._change_plan(self.editor.plan_with_secrets_redacted, then)

    def _change_plan(self, make_plan: Callable[[], Plan], then: Callable[[], object] = lambda: None) -> None:
        def take(plan: Plan) -> None:
            self.editor.take_plan(plan)
            self._draft_changed(self.status)
            then()

        self.editor.draft()  # This refuses until the summary is ready.
        self.job("extra", make_plan, take)

    def action_count(self) -> None:
        draft = self.editor.draft()

        def report(tokens: int) -> None:
            self.say(describe_count(tokens))

        def ask(request: PreparedRequest[int]) -> None:
            with_consent(
                self,
                request,
                lambda: self.job("count", request.run, report),
                lambda: self._redact_then(self.action_count),
            )

        self.job("count", lambda: self.editor.session.request_count(draft), ask)

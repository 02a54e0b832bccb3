"""The whole Preview screen. This part adds the keys that summarise again, add files or memories, and write.

A *plan* says what a compaction keeps, and a *draft* is a plan with its summary. A `SummaryEditor` holds both and makes
every decision. The *offline* summary is built without a model, and can be built again at any time.
"""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.binding import BindingType

from inspector.api import JobControl, Plan, PreparedDraft, PreparedRequest, SummaryEditor, WriteResult
from inspector.api.summary_editor import NewSummary
from inspector.errors import Refused
from inspector.ui.screens.base import WRITE, key
from inspector.ui.screens.dialogs import Ask, Confirm, menu
from inspector.ui.screens.models import with_consent
from inspector.ui.screens.outcomes import WrittenDialog
from inspector.ui.screens.preview.editing import Assessment, DraftEditor

_STREAM_FRAME_SECONDS = 0.1
_STREAMING = "The model is writing; esc cancels"


class PreviewScreen(DraftEditor):
    """The nine sections with their sizes, and what the result would lack, most needed first. Tab moves between them.
    Edits are saved as you type, and outlive a restart."""

    HELP_TITLE = "Summarise and write"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("w", "write(False)", "Write", "Write a new session; the source stays as it is", show=True),
        key("W", "write(True)", "In place", "Append to this session, which keeps its id"),
        key("g", "regenerate", "Regenerate", "Summarise again, with an instruction or a model", show=True),
        key("o", "offline", "Offline", "Go back to the offline summary"),
        key("f", "files", "Files", "Put the latest files back, or stop that", show=True),
        key("m", "memories", "Memories", "Put relevant memories first, or stop that"),
        key("c", "count", "Count", "Count the result exactly, through the API"),
    ]

    def __init__(self, editor: SummaryEditor, write_at_once: bool = False) -> None:
        """With `write_at_once`, the screen asks whether to write as soon as the summary is ready."""
        super().__init__(editor)
        self._write_at_once = write_at_once
        self._cancel: threading.Event | None = None  # It exists while a model is at work, and stops it when set.
        self._writing = False

    def on_unmount(self) -> None:
        if self._cancel:
            self._cancel.set()

    def settled(self, assessment: Assessment) -> None:
        super().settled(assessment)
        if self._write_at_once:
            self._write_at_once = False
            self.action_write(False)

    def check_editable(self) -> None:
        self._refuse_while_model_writes()
        super().check_editable()

    def _refuse_while_model_writes(self) -> None:
        if self._cancel:
            raise Refused("A model is writing; esc cancels it.")

    def action_back(self) -> None:
        if self._cancel:
            self._cancel.set()
        elif not self._writing:
            super().action_back()

    def _if_replaceable(self, then: Callable[[], object]) -> None:
        """Call `then`, but ask first if the summary that it will replace was edited or paid for."""
        self.check_editable()
        if self.editor.is_own:
            question = Confirm(
                "Replace the summary", "The present summary has your edits, or was paid for. Replace it?"
            )
            self.show(question, lambda _: then())
        else:
            then()

    def action_offline(self) -> None:
        self._if_replaceable(lambda: self.job("draft", self.editor.offline_summary, self.take_summary))

    def action_regenerate(self) -> None:
        names_by_choice = {f"{name:<8} {about}": name for name, about in self.editor.summarisers.items()}

        def ask_for_instruction(choice: str) -> None:
            question = Ask("Instruction", "What should the summary dwell on? It may be left empty.")
            self.show(question, partial(self._request_summary, names_by_choice[choice]))

        self._if_replaceable(lambda: self.show(menu("Summarise with", list(names_by_choice)), ask_for_instruction))

    def _request_summary(self, summariser: str, instructions: str) -> None:
        def ask(request: PreparedRequest[NewSummary]) -> None:
            with_consent(self, request, lambda: self._summarise(request))

        self.job("draft", lambda: self.editor.request_summary(summariser, instructions), ask, self._summary_failed)

    def _summarise(self, request: PreparedRequest[NewSummary]) -> None:
        cancel = self._cancel = threading.Event()
        last_shown = 0.0

        def stream(text: str) -> None:
            nonlocal last_shown
            if time.monotonic() - last_shown > _STREAM_FRAME_SECONDS:
                last_shown = time.monotonic()
                self.deliver(self._show_stream, text)

        def take(new: NewSummary) -> None:
            self._cancel = None
            self.take_summary(new)

        self.display_text(_STREAMING, "")  # It is read-only from now, because the reply would replace what was typed.
        self.say("Waiting for the model; esc cancels." if request.disclosure else "Summarising…")
        control = JobControl(stream, partial(self.deliver, self.say), cancel)
        self.job("draft", lambda: request.run(control), take, self._summary_failed)

    def show_part(self) -> None:
        if not self._cancel:
            super().show_part()

    def _show_stream(self, text: str) -> None:
        if self._cancel:
            self.display_text(_STREAMING, text)
            self.text_area.scroll_end(animate=False)

    def _summary_failed(self, why: str) -> None:
        self._cancel = None
        self.show_part()
        self.warn(why)
        self.say("Nothing was changed or written. o goes to the offline summary; g tries again.")

    def action_files(self) -> None:
        self._change_plan(self.editor.plan_with_files_toggled)

    def action_memories(self) -> None:
        self._change_plan(self.editor.plan_with_memories_toggled)

    def _change_plan(self, make_plan: Callable[[], Plan]) -> None:
        def take(plan: Plan) -> None:
            self.editor.take_plan(plan)
            self.list_parts()
            self.settle()

        self.editor.draft()  # This refuses until the summary is ready.
        self.job("extra", make_plan, take)

    def action_count(self) -> None:
        draft = self.editor.draft()

        def report(tokens: int) -> None:
            self.say(f"The API counts {tokens:,} tokens of messages; thinking, system prompt and tools come on top.")

        def ask(request: PreparedRequest[int]) -> None:
            with_consent(self, request, lambda: self.job("count", request.run, report))

        self.job("count", lambda: self.editor.session.request_count(draft), ask)

    def action_write(self, in_place: bool) -> None:
        self._refuse_while_model_writes()
        if self._writing:
            raise Refused("The write is under way.")
        draft = self.editor.draft()

        def check() -> list[str]:
            self.editor.check_write(draft, in_place)
            return [notice.text for notice in draft.notices]

        def ask(remarks: list[str]) -> None:
            where = "onto the end of this session" if in_place else "as a new session; the source stays as it is"
            sizes = _sizes(draft.prediction.before, draft.prediction.after, draft.prediction.change)
            paragraphs = [f"{draft.description.capitalize()}: {sizes}.\nWrite it {where}?", *remarks]
            question = Confirm("Write", "\n\n".join(paragraphs))
            self.show(question, lambda _: self._write(draft, in_place))

        self.job("check", check, ask)

    def _write(self, draft: PreparedDraft, in_place: bool) -> None:
        session = self.editor.session

        def done(result: WriteResult) -> None:
            sizes = _sizes(result.before_tokens, result.after_tokens, result.change)
            remarks = [notice.text for notice in result.notices]
            dialog = WrittenDialog(sizes, result.output or session.path, result.resume or "", remarks, session.config)
            self.say("")
            self.show(dialog, partial(self._after_write, draft))

        def failed(why: str) -> None:
            self._writing = False
            self.warn(why)
            self.say("Nothing was written.")

        self._writing = True
        self.say("Writing…")
        self.job(WRITE, lambda: self.editor.write(draft, in_place=in_place), done, failed)

    def _after_write(self, written: PreparedDraft, was_undone: bool) -> None:
        self._writing = False
        if was_undone:
            self.job("refresh", self.editor.write_was_undone)
        elif self.editor.has_changed_since(written):
            self.say("What you changed during the write is not in it; w writes again.")
        else:
            self.dismiss(None)


def _sizes(before: int, after: int, change: str) -> str:
    return f"{before:,} → ~{after:,} tokens ({change})"

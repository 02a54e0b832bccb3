"""The Preview screen: summarisers, extras, and the write."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual.binding import BindingType

from inspector.api import saved_drafts
from inspector.compaction import extras
from inspector.compaction.draft import Draft, request_for
from inspector.compaction.file_inserts import with_files
from inspector.compaction.memories import with_memories
from inspector.compaction.workspace import Workspace
from inspector.compaction.write import Written, check_writable, write_draft
from inspector.errors import Refused
from inspector.plan.edits import with_inserts
from inspector.plan.plan import Plan
from inspector.plan.predict import describe_plan
from inspector.summary.disclosure import Disclosure
from inspector.summary.losses import Loss
from inspector.summary.request import JobControl, SummaryRequest
from inspector.summary.sections import Summary
from inspector.summary.summarisers import SUMMARISERS, Summariser, SummaryResult
from inspector.text import format_dollars
from inspector.transcript.write_spec import AdditionKind
from inspector.ui.screens.base import WRITE, key
from inspector.ui.screens.dialogs import Ask, Confirm, menu
from inspector.ui.screens.models import breaker_for, consent
from inspector.ui.screens.outcomes import WrittenDialog
from inspector.ui.screens.preview.editing import DraftEditor

if TYPE_CHECKING:
    from inspector.ui.screens.session.planning import Planning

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
        key("f", "extra('file')", "Files", "Put the latest files back, or stop that", show=True),
        key("m", "extra('memories')", "Memories", "Put relevant memories first, or stop that"),
        key("c", "count", "Count", "Count the result exactly, through the API"),
    ]

    def __init__(
        self,
        workspace: Workspace,
        plan: Plan,
        write_at_once: bool = False,
        operation: str = "compact",
        owner: "Planning | None" = None,
    ) -> None:
        super().__init__(workspace, plan)
        self._write_at_once, self._operation, self._owner = write_at_once, operation, owner
        self._cancel: threading.Event | None = None  # set while a model is at work
        self._writing = False

    def on_unmount(self) -> None:
        if self._cancel:
            self._cancel.set()

    def settled(self, draft: Draft, losses: list[Loss], warnings: list[str]) -> None:
        super().settled(draft, losses, warnings)
        if self._write_at_once:
            self._write_at_once = False
            self.action_write(False)

    def editable(self) -> Summary:
        if self._cancel:
            raise Refused("A model is writing; esc cancels it.")
        return super().editable()

    def action_back(self) -> None:
        if self._cancel:
            self._cancel.set()
        elif not self._writing:
            super().action_back()

    def _unless_edits_are_lost(self, then: Callable[[], object]) -> None:
        self.editable()
        if self.own:
            self.show(
                Confirm("Replace the summary", "The present summary has your edits, or was paid for. Replace it?"),
                lambda _: then(),
            )
        else:
            then()

    def action_offline(self) -> None:
        self._unless_edits_are_lost(lambda: self.start_offline(discard=True))

    def action_regenerate(self) -> None:
        def instruct(choice: str) -> None:
            name = choice.split()[0]
            start = (
                (lambda words: self.start_offline(words, discard=True))
                if name == "offline"
                else partial(self._disclose, name)
            )
            self.show(Ask("Instruction", "What should the summary dwell on? It may be left empty."), start)

        usual = self.workspace.config.summary.summarizer
        choices = [
            f"{name:<8} {SUMMARISERS[name].description}" for name in sorted(SUMMARISERS, key=lambda name: name != usual)
        ]
        self._unless_edits_are_lost(lambda: self.show(menu("Summarise with", choices), instruct))

    def _disclose(self, name: str, instructions: str) -> None:
        request = request_for(self.workspace, replace(self.plan, instructions=instructions))
        summariser, breaker = SUMMARISERS[name], breaker_for(self.app, name, self.workspace.config)

        def ask(disclosure: Disclosure | None) -> None:
            if disclosure:
                self.show(consent(breaker, disclosure.text), lambda _: self._summarise(summariser, request))
            else:
                self._summarise(summariser, request)

        self.job("draft", lambda: summariser.disclose(request), ask, self._failed)

    def _summarise(self, summariser: Summariser, request: SummaryRequest) -> None:
        breaker = breaker_for(self.app, summariser.name, request.config)
        if breaker.is_open:
            breaker.reset()
        cancel = self._cancel = threading.Event()
        shown = 0.0

        def stream(text: str) -> None:
            nonlocal shown
            if time.monotonic() - shown > _STREAM_FRAME_SECONDS:
                shown = time.monotonic()
                self.deliver(self._show_stream, text)

        def work() -> SummaryResult:
            control = JobControl(stream, partial(self.deliver, self.say), cancel)
            with breaker.counting():
                return summariser.summarise(replace(request, control=control))

        def take(made: SummaryResult) -> None:
            self._cancel = None
            self.set_summary(
                made.summary, True, f"That cost {format_dollars(made.cost_usd) or 'an unknown amount'}. {made.warning}"
            )

        self.display_text(_STREAMING, "")  # Read-only from now: the reply would replace what was typed.
        self.say("Waiting for the model; esc cancels.")
        self.job("draft", work, take, self._failed)

    def show_part(self) -> None:
        if not self._cancel:
            super().show_part()

    def _show_stream(self, text: str) -> None:
        if self._cancel:
            self.display_text(_STREAMING, text)
            self.editor.scroll_end(animate=False)

    def _failed(self, why: str) -> None:
        self._cancel = None
        self.show_part()
        self.tell(why, warning=True)
        self.say("Nothing was changed or written. o goes to the offline summary; g tries again.")

    def action_extra(self, name: str) -> None:
        kind, workspace, plan = AdditionKind(name), self.workspace, self.plan
        self.current()

        def work() -> Plan:
            if any(each.kind is kind for each in plan.inserts):
                return with_inserts(plan, kind, [])
            files = workspace.config.files.max_files
            grown = with_files(workspace, plan, files) if kind is AdditionKind.FILE else with_memories(workspace, plan)
            if grown == plan:
                raise Refused(
                    "No file is known as it now stands and missing from the kept rounds."
                    if kind is AdditionKind.FILE
                    else "No stored memory bears on the latest messages."
                )
            return grown

        def take(changed: Plan) -> None:
            self.plan = changed
            if self._owner:
                self._owner.add_extras(kind, [each for each in changed.inserts if each.kind is kind])
            self.list_parts()
            self.settle()

        self.job("extra", work, take)

    def action_count(self) -> None:
        draft = self.current()

        def report(tokens: int) -> None:
            self.say(f"The API counts {tokens:,} tokens of messages; thinking, system prompt and tools come on top.")

        def ask(disclosure: Disclosure) -> None:
            question = Confirm("Count exactly", f"{disclosure.text}\nGo on?")
            self.show(question, lambda _: self.job("count", lambda: extras.exact_size(draft), report))

        self.job("count", lambda: extras.disclose_exact_size(draft), ask)

    def action_write(self, in_place: bool) -> None:
        if self._cancel or self._writing:
            raise Refused("A model is writing; esc cancels it." if self._cancel else "The write is under way.")
        draft = self.current()

        def ask(_: None) -> None:
            where = "onto the end of this session" if in_place else "as a new session; the source stays as it is"
            what = describe_plan(draft.plan, draft.workspace.context).capitalize()
            words = f"{what}: {_sizes(draft)}.\nWrite it {where}?"
            self.show(Confirm("Write", words), lambda _: self._write(draft, in_place))

        self.job("check", lambda: check_writable(draft, in_place), ask)

    def _write(self, draft: Draft, in_place: bool) -> None:
        def work() -> Written:
            source, config = draft.workspace.session.path, draft.workspace.config
            size_before = source.stat().st_size if in_place else 0
            written = write_draft(draft, None, in_place, self._operation)
            with suppress(OSError):  # The write stands either way.
                self.save()
                if self.summary == draft.summary:
                    saved_drafts.shelve_draft(source, written.path, size_before, config)
            return written

        def done(written: Written) -> None:
            if self._owner:
                self._owner.stored.append(draft.plan)
            dialog = WrittenDialog(
                _sizes(written.draft),
                written.path,
                written.command,
                [notice.text for notice in written.notices],
                self.workspace.config,
            )
            self.say("")
            self.show(dialog, partial(self._after_write, draft))

        def failed(why: str) -> None:
            self._writing = False
            self.tell(why, warning=True)
            self.say("Nothing was written.")

        self._writing = True
        self.say("Writing…")
        self.job(WRITE, work, done, failed)

    def _after_write(self, written: Draft, undone: bool) -> None:
        self._writing = False
        if undone:
            if self._owner:
                self._owner.stored.remove(written.plan)
            self.job("refresh", self.workspace.refreshed, self._take_workspace)
        elif self.summary and self.summary != written.summary:
            self.say("What you changed during the write is not in it; w writes again.")
        else:
            self.dismiss(None)

    def _take_workspace(self, workspace: Workspace) -> None:
        """A write in place needs the file as it was read last, and undoing one has it read anew."""
        if workspace.context.basis == self.workspace.context.basis:
            self.workspace = workspace


def _sizes(draft: Draft) -> str:
    prediction = draft.prediction
    return f"{prediction.before:,} → ~{prediction.after:,} tokens ({prediction.change})"

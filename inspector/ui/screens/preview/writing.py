"""Writes a preview's draft, which is a plan with its summary: checks it, asks, writes, and shows the outcome."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from inspector.api import Notice, PreparedDraft, SummaryEditor, WriteResult
from inspector.errors import Refused
from inspector.quantities import format_tokens
from inspector.ui.look import short_id
from inspector.ui.screens.base import WRITE, Base, Open
from inspector.ui.screens.dialogs import Confirm
from inspector.ui.screens.written import WrittenDialog


class Writing:
    """Runs one write at a time, and closes the screen after it. `say` sets the screen's status line."""

    def __init__(
        self,
        page: Base[Any],
        editor: SummaryEditor,
        say: Callable[[str], object],
        on_written: Callable[[WriteResult], object],
    ) -> None:
        self.is_running = False
        self.outcome = ""  # such as "Written as 3f2a9c1e", while the draft on the screen is what was written
        self._page, self._editor, self._say, self._on_written = page, editor, say, on_written

    def start(self, in_place: bool, preface: str = "") -> None:
        """Ask whether to write the draft as it is now, after saying `preface`, and do so if the user agrees."""
        if self.is_running:
            raise Refused("The write is under way.")
        draft = self._editor.draft()

        def check() -> list[str]:
            self._editor.check_write(draft, in_place)
            return worth_repeating([*self._editor.session.notices, *draft.notices])

        def ask(remarks: list[str]) -> None:
            where = "onto the end of this session" if in_place else "as a new session; the source stays as it is"
            sizes = sizes_of(draft)
            paragraphs = [f"{draft.description.capitalize()}: {sizes}.\nWrite it {where}?", *remarks]
            question = "\n\n".join(filter(None, [preface, *paragraphs]))
            self._page.show(Confirm("Write", question), lambda _: self._write(draft, in_place))

        self._page.job("check", check, ask)

    def _write(self, draft: PreparedDraft, in_place: bool) -> None:
        session = self._editor.session

        def done(result: WriteResult) -> None:
            sizes = _sizes(
                format_tokens(result.before_tokens, result.before_measured), result.after_tokens, result.change
            )
            remarks = worth_repeating(result.notices)
            command = result.resume_in_client or result.resume or ""
            dialog = WrittenDialog(sizes, result.output or session.path, command, remarks, session.config)
            self.outcome = "Appended" if in_place else f"Written as {short_id(result.session_id)}"
            self._say("")
            self._page.show(dialog, partial(self._after_write, draft, result))

        def failed(why: str) -> None:
            self.is_running = False
            self._page.warn(why)
            self._say("Nothing was written.")

        self.is_running = True
        self._say("Writing…")
        self._page.job(WRITE, lambda: self._editor.write(draft, in_place=in_place), done, failed)

    def _after_write(self, written: PreparedDraft, result: WriteResult, was_undone: bool) -> None:
        self.is_running, self.outcome = False, ""
        if was_undone:
            self._say("")
            self._page.job("refresh", self._editor.write_was_undone)
        elif self._editor.has_changed_since(written):
            self._say("What you changed during the write is not in it; w writes again.")
        else:
            if result.output != self._editor.session.path:
                self._on_written(result)
            self._page.dismiss(None)
            if result.resume_in_client and result.output:  # The client is about to go on in the new session.
                self._page.app.post_message(Open(result.output, self._editor.session.config))


def worth_repeating(notices: Iterable[Notice]) -> list[str]:
    """Return the texts for a dialog. That thinking is lost is routine, and the preview behind the dialog says it."""
    return list(dict.fromkeys(notice.text for notice in notices if notice.code != "thinking_removed"))


def sizes_of(draft: PreparedDraft) -> str:
    """Return the sizes before and after a write of the draft, with each estimate marked as one."""
    prediction = draft.prediction
    before = format_tokens(prediction.before, draft.core.workspace.status.measured)
    return _sizes(before, prediction.after, prediction.change)


def _sizes(before: str, after: int, change: str) -> str:
    return f"{before} → ~{after:,} tokens ({change})"

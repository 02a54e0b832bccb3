"""Applies a preview's draft, which is a plan with its summary, to the session that Claude Code is running."""

from typing import Any

from inspector.api import PreparedDraft, SummaryEditor, WriteResult
from inspector.api.writing import WHY_A_NEW_SESSION
from inspector.ui.screens.base import WRITE, Base
from inspector.ui.screens.dialogs import Confirm
from inspector.ui.screens.preview.writing import Writing, sizes_of, worth_repeating


def apply_to_running(page: Base[Any], editor: SummaryEditor, writing: Writing) -> None:
    """Ask whether to apply the draft as it is now, and do so if the user agrees. Raises `Refused` if it cannot be."""
    running, draft = editor.session.running, editor.draft()
    running.check_can_apply()
    if draft.needs_new_session:
        writing.start(in_place=False, preface=WHY_A_NEW_SESSION)
        return

    def check() -> str:
        editor.check_write(draft)
        return _question(draft, running.client_awaits_us)

    def done(_: WriteResult) -> None:
        if running.client_awaits_us:
            page.app.exit()
        else:
            page.dismiss(None)
            page.tell("The running session applies the plan when its turn ends.")

    def ask(question: str) -> None:
        page.show(Confirm("Apply", question), lambda _: page.job(WRITE, lambda: editor.apply(draft), done))

    page.job("check", check, ask)


def _question(draft: PreparedDraft, returns_to_client: bool) -> str:
    sizes = sizes_of(draft)
    when = ", and return to Claude Code" if returns_to_client else " when its turn ends"
    question = f"{draft.description.capitalize()}: {sizes}.\nApply it to the running session{when}?"
    return "\n\n".join([question, *worth_repeating(draft.notices)])

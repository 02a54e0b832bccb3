"""Asks whether to take back inspector's last write to a session, and does so."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from inspector.api.undoing import UndoResult, undo
from inspector.config import Config
from inspector.ui.screens.base import WRITE, Base, Farewell
from inspector.ui.screens.dialogs import Confirm


def offer_undo(screen: Base[Any], path: Path, config: Config, then: Callable[[], object] = lambda: None) -> None:
    """Ask whether to take back our last write to `path`. If the user agrees, do so and call `then`."""

    def done(undone: UndoResult) -> None:
        screen.tell("The written session was removed." if undone.removed else "The session is as it was before.")
        for notice in undone.notices:
            screen.tell(notice.text, warning=True)
        screen.app.post_message(Farewell(""))  # There is no resume command to print on exit any more.
        then()

    question = Confirm("Undo the write", f"Take back our last write to {path}?")
    screen.show(question, lambda _: screen.job(WRITE, lambda: undo(path, config), done))

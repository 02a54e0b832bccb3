"""Copies text to the clipboard, and finds out whether it arrived.

There are two ways. The terminal can be asked with the escape sequence OSC 52, which also works over SSH, but it never
answers, and some terminals ignore it. The system's own clipboard can be read back, so only that counts as a copy.
"""

import os
from collections.abc import Callable
from typing import Any, Protocol

from textual.app import App

from inspector.quantities import count_of
from inspector.text import sanitise_for_terminal

_UNCONFIRMED = "The terminal was asked to copy it. If pasting fails, hold Shift and select the text."


class CopyingScreen(Protocol):
    """What copying needs of a screen. Every screen of ours has it."""

    @property
    def app(self) -> App[Any]: ...

    def tell(self, text: str, warning: bool = False) -> None: ...

    def job(self, name: str, work: Callable[[], bool], done: Callable[[bool], object]) -> None: ...


def copy_text(screen: CopyingScreen, text: str, then: Callable[[bool], object] | None = None) -> None:
    """Copy the text in both ways, and call `then` with whether the system's clipboard holds it.

    Without `then`, the user is told the outcome. A clipboard tool can be slow, so it runs off the UI's thread.
    """

    def tell_outcome(copied: bool) -> None:
        screen.tell(f"Copied {count_of(len(text), 'character')}." if copied else _UNCONFIRMED, warning=not copied)

    safe_text = sanitise_for_terminal(text)
    screen.app.copy_to_clipboard(safe_text)
    screen.job("copy", lambda: copy_to_system(safe_text), then or tell_outcome)


def copy_to_system(text: str) -> bool:
    """Put the text on the system's clipboard, and return whether it can be read back from there."""
    if os.environ.get("SSH_CONNECTION") and not os.environ.get("DISPLAY"):
        return False  # This machine's clipboard is not the one that the user pastes from.
    import pyperclip

    try:
        pyperclip.copy(text)
        return bool(pyperclip.paste().splitlines() == text.splitlines())
    except Exception:  # Under WSL, pyperclip raises this base class itself.
        return False

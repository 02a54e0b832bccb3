"""Asks the user before any text is sent to a model."""

from collections.abc import Callable
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from inspector.api import PreparedRequest
from inspector.ui.look import plain
from inspector.ui.screens.base import Base, Dialog
from inspector.ui.screens.dialogs import Confirm, box


class ConsentWithSecrets(Dialog[bool]):
    """Answers True to send the text as it is, and False to redact it first. Enter takes the safe way."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("R,r,enter", "dismiss(False)"),
        Binding("y", "dismiss(True)"),
        Binding("n", "dismiss(None)"),
    ]

    def __init__(self, disclosure: str) -> None:
        super().__init__()
        self.question = disclosure

    def compose(self) -> ComposeResult:
        with box("Send to a model", "R or enter redact first · y send as it is · n no"), VerticalScroll():
            yield Static(plain(self.question))
            yield Static(plain("\nRedact the session's secrets first? You are then asked again.", self.colours.warning))


def with_consent(
    screen: Base[Any], request: PreparedRequest[Any], run: Callable[[], object], redact: Callable[[], object]
) -> None:
    """Call `run` once the user has agreed to what the request would send, or at once if it sends nothing.

    `redact` is called instead if the user wants the secrets in it redacted first.
    """
    if request.disclosure is None:
        run()
        return

    def agreed(_: bool) -> None:
        if request.is_paused:
            request.resume()
        run()

    note = "The breaker is open after several failures in a row; going on resets it.\n\n" if request.is_paused else ""
    if request.disclosure.secrets:
        screen.show(ConsentWithSecrets(note + request.disclosure.text), lambda send: agreed(send) if send else redact())
        return
    screen.show(Confirm("Send to a model", f"{note}{request.disclosure.text}\nGo on?"), agreed)

"""The question before text with likely secrets goes to a model."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from inspector.ui.look import plain
from inspector.ui.screens.base import Dialog
from inspector.ui.screens.dialogs import box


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

"""The dialog that follows a write, and says how to resume the session."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from inspector.config import Config
from inspector.ui.clipboard import copy_text
from inspector.ui.look import plain
from inspector.ui.messages import clear_messages
from inspector.ui.screens.base import Dialog, Farewell, Open
from inspector.ui.screens.dialogs import box
from inspector.ui.screens.undoing import offer_undo

_MOST_LINES = 200


class WrittenDialog(Dialog[bool]):
    """Says what was written, and how to resume it. Its result is True if the user undid the write.

    Opening it puts the resume command on the clipboard, and has the app print that command when it exits.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,escape", "dismiss(False)"),
        Binding("y", "copy"),
        Binding("o", "open"),
        Binding("u", "undo"),
    ]

    def __init__(self, headline: str, path: Path, command: str, notices: Sequence[str], config: Config) -> None:
        super().__init__()
        self.path, self.command = path, command
        self._headline, self._notices, self._config = headline, list(notices[:_MOST_LINES]), config
        self._body = Static(id="written")
        self._is_copied: bool | None = None  # None until the clipboard has answered
        if config.scratch:
            self._notices.append("This is a temporary copy, which goes when you quit.")

    def compose(self) -> ComposeResult:
        with box("Written", "y copy again · o open it · u undo · enter close", wide=True), VerticalScroll():
            yield self._body

    def _describe(self) -> None:
        colours, home, width = self.colours, self._config.home, self._body.size.width
        where = " in the open client" if self.command.startswith("/") else ""
        resume = [
            Text(f"Resume it{where} with this command:"),
            plain(_wrap_between_names(self.command, width), f"bold {colours.accent}"),
        ]
        if self._is_copied:
            resume.append(Text("✓ Copied: it is on the clipboard.", colours.good))
        elif self._is_copied is not None:
            way_out = "select it above" if self._config.scratch else "quit: it is printed again"
            resume.append(Text(f"Sent to the terminal's clipboard. If pasting fails, {way_out}.", colours.warning))
        parts = [plain(self._headline, f"bold {colours.good}"), Text("\n").join(resume)]
        if str(self.path) not in self.command:
            path = Path("~", self.path.relative_to(home)) if self.path.is_relative_to(home) else self.path
            parts.append(plain(_wrap_between_names(f"The file is {path}", width), colours.muted))
        if self._notices:
            notices = (_wrap_between_names(notice, width) for notice in self._notices)
            parts.append(plain("\n".join(notices), colours.warning))
        self._body.update(Text("\n\n").join(parts))

    def on_resize(self) -> None:
        self.call_after_refresh(self._describe)

    def on_mount(self) -> None:
        def show_outcome(is_copied: bool) -> None:
            self._is_copied = is_copied
            self._describe()

        clear_messages(self.app)  # They were about the time before the write.
        self._describe()
        copy_text(self, self.command, show_outcome)
        if not self._config.scratch:
            self.app.post_message(Farewell(f"Resume the session that you wrote with:\n  {self.command}"))

    def action_copy(self) -> None:
        self.copy(self.command)

    def action_open(self) -> None:
        self.app.post_message(Open(self.path, self._config))

    def action_undo(self) -> None:
        offer_undo(self, self.path, self._config, lambda: self.dismiss(True))


def _wrap_between_names(text: str, width: int) -> str:
    """Break a text into lines at its spaces, and a path that is longer than a line after a separator."""
    if not width:  # The dialog is not laid out yet.
        return text
    lines = [""]
    for word in re.split(r"(?<= )", text):
        for piece in [word] if cell_len(word) < width else re.split(r"(?<=[/\\])", word):
            if lines[-1] and cell_len(lines[-1] + piece) >= width:  # One cell stays free for a scrollbar.
                lines.append("")
            lines[-1] += piece
    return "\n".join(lines)

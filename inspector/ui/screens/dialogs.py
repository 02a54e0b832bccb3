"""The general dialogs: confirm something, type a line, pick from a list, edit a text, and read the help.

A dialog hands its answer to Textual's `dismiss`. The answer is None if the user backs out.
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from rich.table import Table
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.widgets import Input, Static

from inspector.text import one_line
from inspector.ui.look import plain
from inspector.ui.messages import log_of
from inspector.ui.screens.base import Base, Dialog
from inspector.ui.widgets.rows import Rows

Choice = TypeVar("Choice")
_LINES_AROUND_A_LIST = 8  # The lines of the screen that a list leaves for its frame and margins.


def box(title: str, hint: str, wide: bool = False) -> Vertical:
    """Return the frame of a dialog, with the title in its upper border and a hint about keys in its lower one."""
    frame = Vertical(classes="box wide" if wide else "box")
    frame.border_title, frame.border_subtitle = plain(one_line(title)), plain(hint)
    return frame


class Confirm(Dialog[bool]):
    """Asks a question, and answers True for yes."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("y,enter", "dismiss(True)"), Binding("n", "dismiss(None)")]

    def __init__(self, title: str, question: str) -> None:
        super().__init__()
        self._title, self.question = title, question

    def compose(self) -> ComposeResult:
        with box(self._title, "y or enter yes · n no"), VerticalScroll():
            yield Static(plain(self.question))


class Inform(Dialog[None]):
    """Shows a text that is too long for a message."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "dismiss(None)")]

    def __init__(self, title: str, text: str) -> None:
        super().__init__()
        self._title, self._text = title, text

    def compose(self) -> ComposeResult:
        with box(self._title, "esc close"), VerticalScroll():
            yield Static(plain(self._text))


class Ask(Dialog[str]):
    """Asks for one line of text. `about` stands above the field, and `value` is in it at first."""

    def __init__(self, title: str, about: str, value: str = "") -> None:
        super().__init__()
        self._title, self._about, self._value = title, about, value

    def compose(self) -> ComposeResult:
        with box(self._title, "enter go on · esc cancel"):
            yield Static(plain(self._about))
            yield Input(self._value, compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value)


def typed_path(answer: str) -> Path:
    """Return the absolute path that the user means by what they typed, with `~` expanded."""
    return Path(os.path.expanduser(answer)).absolute()  # noqa: PTH111 (Path's own raises for an unknown user)


class Pick(Dialog[Choice], Generic[Choice]):
    """Lists the choices, each as `draw` returns it for a width, and answers with the one that is chosen."""

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice],
        draw: Callable[[Choice, int], Text],
        about: str = "",
        hint: str = "enter choose",
        headings: Callable[[int], Text] | None = None,
    ) -> None:
        super().__init__()
        self._title, self._about, self._hint, self._choices = title, about, hint, choices
        self.rows = Rows(draw, "choices", headings=headings)
        self._lines = len(choices) + (1 if headings else 0)

    def compose(self) -> ComposeResult:
        with box(self._title, f"{self._hint} · esc close", wide=True):
            if self._about:
                yield Static(plain(self._about))
            yield self.rows

    def on_mount(self) -> None:
        self.rows.styles.height = max(min(self._lines, self.app.size.height - _LINES_AROUND_A_LIST), 1)
        self.rows.show(self._choices)

    @on(Rows.Chosen)
    def _chosen(self) -> None:
        self.dismiss(self.rows.current)


def menu(title: str, choices: Sequence[str], about: str = "") -> Pick[str]:
    """Return a dialog for picking one of some plain texts."""
    return Pick(title, choices, lambda choice, _: plain(choice), about)


class Edit(Dialog[str]):
    """Lets the user edit a text of the compaction plan. Esc keeps what was typed, as it does in a summary.

    It answers with the text only if that was changed.
    """

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+s", "keep")]

    def __init__(self, title: str, text: str) -> None:
        from textual.widgets import TextArea  # It is slow to import, and seldom needed.

        super().__init__()
        self._title, self._editor = title, TextArea(plain(text).plain, compact=True)
        self._original_text = self._editor.text

    @property
    def unsaved(self) -> str:
        return "" if self._editor.text == self._original_text else "What you typed is not in the plan yet. Discard it?"

    def compose(self) -> ComposeResult:
        with box(self._title, "esc done; u then undoes it", wide=True):
            yield self._editor

    def action_keep(self) -> None:
        self.dismiss(self._editor.text if self.unsaved else None)


class Help(Dialog[None]):
    """Shows what a screen is about, its keys, the keys that work `everywhere`, and the recent messages."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q", "dismiss(None)")]

    def __init__(self, screen: Base[object], everywhere: Sequence[Binding]) -> None:
        super().__init__()
        self._groups = {group.title: group.bindings for group in screen.key_groups()} | {"Everywhere": list(everywhere)}
        self._about = screen.help_text

    def compose(self) -> ComposeResult:
        table = Table.grid(padding=(0, 2))
        table.add_column(justify="right", style=f"bold {self.colours.accent}", no_wrap=True)
        for title, bindings in self._groups.items():
            table.add_row()
            table.add_row("", Text(title, "bold"))
            for binding in bindings:
                key_names = (self.app.get_key_display(binding.with_key(key)) for key in binding.key.split(","))
                table.add_row(Text(" ".join(key_names)), Text(binding.tooltip))
        with box("Keys", "↑↓ scroll · esc close", wide=True), VerticalScroll():
            yield Static(Text(" ".join(self._about.split()), self.colours.muted))
            yield Static(table)
            if recent := log_of(self.app).recent:
                yield Static(Text.assemble(("\nRecent messages\n", "bold"), "\n".join(told.text for told in recent)))

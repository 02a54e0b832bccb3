"""Small questions: confirm, type, pick, edit; and the help."""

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
from inspector.ui.screens.base import Base, Dialog
from inspector.ui.widgets.rows import Rows

Choice = TypeVar("Choice")
_AROUND_A_LIST = 8  # lines


def box(title: str, hint: str, wide: bool = False) -> Vertical:
    frame = Vertical(classes="box wide" if wide else "box")
    frame.border_title, frame.border_subtitle = plain(one_line(title)), plain(hint)
    return frame


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y,enter", "dismiss(True)"), Binding("n", "dismiss(None)")]

    def __init__(self, title: str, question: str) -> None:
        super().__init__()
        self._title, self.question = title, question

    def compose(self) -> ComposeResult:
        with box(self._title, "y yes · n no"), VerticalScroll():
            yield Static(plain(self.question))


class Ask(Dialog[str]):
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
    return Path(os.path.expanduser(answer)).absolute()  # noqa: PTH111 (Path's own raises for an unknown user)


class Pick(Dialog[Choice], Generic[Choice]):
    def __init__(
        self,
        title: str,
        choices: Sequence[Choice],
        draw: Callable[[Choice, int], Text],
        about: str = "",
        hint: str = "enter choose",
    ) -> None:
        super().__init__()
        self._title, self._about, self._hint, self._choices = title, about, hint, choices
        self.rows = Rows(draw, "choices")

    def compose(self) -> ComposeResult:
        with box(self._title, f"{self._hint} · esc close", wide=True):
            if self._about:
                yield Static(plain(self._about))
            yield self.rows

    def on_mount(self) -> None:
        self.rows.styles.height = max(min(len(self._choices), self.app.size.height - _AROUND_A_LIST), 1)
        self.rows.show(self._choices)

    @on(Rows.Chosen)
    def _chosen(self) -> None:
        self.dismiss(self.rows.current)


def menu(title: str, choices: Sequence[str], about: str = "") -> Pick[str]:
    return Pick(title, choices, lambda choice, _: plain(choice), about)


class Edit(Dialog[str]):
    """Dismissed with the text only if it was changed."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "keep"), Binding("escape,ctrl+c", "cancel")]

    def __init__(self, title: str, text: str) -> None:
        from textual.widgets import TextArea

        super().__init__()
        self._title, self._editor = title, TextArea(plain(text).plain, compact=True)
        self._before = self._editor.text

    @property
    def unsaved(self) -> str:
        return "" if self._editor.text == self._before else "What you typed is not in the plan yet. Discard it?"

    def compose(self) -> ComposeResult:
        with box(self._title, "ctrl+s keep · esc cancel", wide=True):
            yield self._editor

    def action_keep(self) -> None:
        self.dismiss(self._editor.text if self.unsaved else None)

    def action_cancel(self) -> None:
        if self.unsaved:
            self.show(Confirm("Discard", "Discard what you typed?"), lambda _: self.dismiss(None))
        else:
            self.dismiss(None)


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,q", "dismiss(None)")]

    def __init__(self, screen: Base[object], everywhere: Sequence[Binding]) -> None:
        super().__init__()
        self._groups = screen.keys() | {"Everywhere": list(everywhere)}
        self._about = type(screen).__doc__ or ""

    def compose(self) -> ComposeResult:
        table = Table.grid(padding=(0, 2))
        table.add_column(justify="right", style=f"bold {self.colours.accent}", no_wrap=True)
        for title, keys in self._groups.items():
            table.add_row()
            table.add_row("", Text(title, "bold"))
            for each in keys:
                shown = (self.app.get_key_display(each.with_key(one)) for one in each.key.split(","))
                table.add_row(Text(" ".join(shown)), Text(each.tooltip))
        with box("Keys", "↑↓ scroll · esc close", wide=True), VerticalScroll():
            yield Static(Text(" ".join(self._about.split()), self.colours.muted))
            yield Static(table)

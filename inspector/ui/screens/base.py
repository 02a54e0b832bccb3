"""What all screens share: one list of keys for footer, palette and help, and work off the UI's thread."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from textual.app import App
from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import ModalScreen, Screen
from textual.worker import get_current_worker

from inspector.config import Config
from inspector.errors import Refused
from inspector.text import sanitise_for_terminal
from inspector.ui.advice import describe_with_advice
from inspector.ui.look import Colours, colours_of

Result = TypeVar("Result")
Value = TypeVar("Value")
WRITE = "write"  # The name of the jobs that the app does not quit in the middle of.


def key(keys: str, action: str, name: str, about: str, show: bool = False) -> Binding:
    """`name` stands in the footer; `about` in the help and the palette."""
    return Binding(keys, action, name, show=show, tooltip=about, id=action)


def tell(app: App[Any], text: str, warning: bool = False) -> None:
    if re.match(r"[a-z]+[ ,]", text):  # A word, and so no path.
        text = text[0].upper() + text[1:]
    app.notify(
        sanitise_for_terminal(text),
        severity="warning" if warning else "information",
        markup=False,
        timeout=4 + len(text) / 30,
    )


@dataclass
class Delivery(Message, bubble=False):
    """How a worker hands something to its screen."""

    receive: Callable[[], object]


@dataclass
class Open(Message):
    """Asks the app for a transcript's Session screen."""

    path: Path
    config: Config


@dataclass
class Farewell(Message):
    """What the app prints once the terminal is back."""

    text: str


class Base(Screen[Result]):
    HELP_TITLE: ClassVar[str] = ""

    @property
    def colours(self) -> Colours:
        return colours_of(self)

    @property
    def unsaved(self) -> str:
        """The question to ask before leaving, if that would lose something that the user typed."""
        return ""

    def keys(self) -> dict[str, list[Binding]]:
        """The screen's keys, under the title of the class that declares them."""
        found: dict[str, list[Binding]] = {}
        for each in reversed(type(self).__mro__):
            if title := vars(each).get("HELP_TITLE"):
                found[title] = [
                    one for one in vars(each).get("BINDINGS", ()) if isinstance(one, Binding) and one.tooltip
                ]
        return found

    def tell(self, text: str, warning: bool = False) -> None:
        tell(self.app, text, warning)

    def copy(self, text: str) -> None:
        self.app.copy_to_clipboard(sanitise_for_terminal(text))
        self.tell(f"Copied {len(text):,} characters.")

    def deliver(self, receive: Callable[..., object], *values: object) -> None:
        """From any thread."""
        self.post_message(Delivery(partial(receive, *values)))

    def on_delivery(self, delivery: Delivery) -> None:
        try:
            delivery.receive()
        except (Refused, OSError) as error:
            self.tell(describe_with_advice(error), warning=True)

    def job(
        self,
        name: str,
        work: Callable[[], Value],
        done: Callable[[Value], object] | None = None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """Runs `work` in a thread. A later job of the same name makes its result void."""

        def run() -> None:
            worker = get_current_worker()
            outcome: Callable[[], object] | None
            try:
                outcome = partial(done or _ignore, work()) if not worker.is_cancelled else None
            except (Refused, OSError) as error:
                outcome = partial(failed or partial(self.tell, warning=True), describe_with_advice(error))
            self.deliver(lambda: outcome and not worker.is_cancelled and outcome())

        self.run_worker(run, name, group=name, exclusive=True, thread=True)

    def show(self, screen: Screen[Value | None], then: Callable[[Value], object] | None = None) -> None:
        """Opens another screen. `then` is not called if the user backs out."""
        if not self.is_active and type(self.app.screen) is type(screen) and not isinstance(screen, Dialog):
            return  # Its key was pressed twice before the first could open it.
        self.app.push_screen(screen, lambda result: None if result is None or not then else self.deliver(then, result))

    def dismiss(self, result: Result | None = None) -> AwaitComplete:
        """Textual closes whichever screen is on top, so a key pressed twice would close two."""
        return super().dismiss(result) if self.is_active else AwaitComplete()


class Page(Base[Result | None]):
    """A whole screen on top of another."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "back", "Back")]

    @property
    def can_go_back(self) -> bool:
        return self not in self.app.screen_stack[:2]  # Under the first lies Textual's blank one.

    def action_back(self) -> None:
        if self.can_go_back:
            self.dismiss(None)


class Dialog(Base[Result | None], ModalScreen[Result | None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)", "Close"),
        # A dialog hides the app's keys. With no text selected, the first of these passes ctrl+c on.
        Binding("ctrl+c", "screen.copy_text"),
        Binding("q,ctrl+c", "app.quit"),
    ]


def _ignore(_: object) -> None:
    pass

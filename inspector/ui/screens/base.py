"""What all screens share: one list of keys for the footer, the palette and the help, and work off the UI's thread."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar, NamedTuple, Self, TypeVar

from textual.await_complete import AwaitComplete
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.message import Message
from textual.screen import ModalScreen, Screen
from textual.worker import get_current_worker

from inspector.config import Config
from inspector.errors import Refused
from inspector.ui.advice import describe_with_advice
from inspector.ui.clipboard import copy_text
from inspector.ui.look import Colours, colours_of
from inspector.ui.messages import MessageLines, redraw_messages, tell

Result = TypeVar("Result")
Value = TypeVar("Value")
WRITE = "write"  # The name of the jobs that the app does not quit in the middle of.
_LEADING_JOBS = ("preview", "check", "target", "search")  # The next key is meant for what these jobs will show.


def key(keys: str, action: str, name: str, about: str, show: bool = False) -> Binding:
    """Return a key binding. `name` stands in the footer if `show` is set, and `about` in the help and the palette."""
    return Binding(keys, action, name, show=show, tooltip=about, id=action)


class KeyGroup(NamedTuple):
    """Keys that stand under one title in the help."""

    title: str
    bindings: list[Binding]
    owner: DOMNode  # the screen or widget that has their actions

    @classmethod
    def of(cls, title: str, bindings: Iterable[BindingType], owner: DOMNode) -> Self:
        """Return a group of those bindings that say what they do."""
        return cls(title, [binding for binding in bindings if isinstance(binding, Binding) and binding.tooltip], owner)


@dataclass
class Delivery(Message, bubble=False):
    """Carries a call from a worker thread to its screen, which makes the call on the UI's thread."""

    receive: Callable[[], object]


class Spot(NamedTuple):
    """A place in a session's conversation."""

    key: int  # a round's number; negative for a summary, and 0 for a prompt that is not answered yet
    search: str = ""  # a text to highlight


@dataclass
class Open(Message):
    """Asks the app to open the Session screen of a transcript, and with `at`, its Conversation tab at that place."""

    path: Path
    config: Config
    at: Spot | None = None


@dataclass
class Farewell(Message):
    """Sets the text that is printed after the app has given the terminal back."""

    text: str


class Base(Screen[Result]):
    """The base of every screen and dialog. `HELP_TITLE` heads the keys of a class on the help page."""

    HELP_TITLE: ClassVar[str] = ""

    @property
    def colours(self) -> Colours:
        return colours_of(self)

    @property
    def unsaved(self) -> str:
        """The question to ask before leaving, if that would lose something that the user typed."""
        return ""

    @property
    def help_text(self) -> str:
        """The text that heads the help."""
        return type(self).__doc__ or ""

    def key_groups(self) -> list[KeyGroup]:
        """Return the screen's keys, for the help and the palette."""
        return [KeyGroup.of(self.HELP_TITLE, self.BINDINGS, self)] if self.HELP_TITLE else []

    def holds_back(self, key_name: str) -> bool:
        """Return whether this key should wait, because what it is meant for is still being worked out."""
        return self.is_working_on(*_LEADING_JOBS)

    def is_working_on(self, *job_names: str) -> bool:
        return any(each.node is self and each.group in job_names and not each.is_finished for each in self.app.workers)

    def on_screen_resume(self) -> None:
        redraw_messages(self.app)

    def tell(self, text: str, warning: bool = False) -> None:
        tell(self.app, text, warning)

    def warn(self, text: str) -> None:
        tell(self.app, text, warning=True)

    def copy(self, text: str) -> None:
        """Put the text on the clipboard, and say whether that worked."""
        copy_text(self, text)

    def deliver(self, receive: Callable[..., object], *values: object) -> None:
        """Have `receive` called with these values on the UI's thread. Any thread may call this."""
        self.post_message(Delivery(partial(receive, *values)))

    def on_delivery(self, delivery: Delivery) -> None:
        try:
            delivery.receive()
        except (Refused, OSError, MemoryError) as error:
            self.tell(describe_with_advice(error), warning=True)

    def job(
        self,
        name: str,
        work: Callable[[], Value],
        done: Callable[[Value], object] | None = None,
        failed: Callable[[str], object] | None = None,
    ) -> None:
        """Run `work` in a thread, and then call `done` with its result, or `failed` with the reason for a refusal.

        Both are called on the UI's thread, and neither is if a later job of the same name has started meanwhile.
        """

        def run() -> None:
            worker = get_current_worker()
            if worker.is_cancelled:
                return
            try:
                report = partial(done or _ignore, work())
            except (Refused, OSError, MemoryError) as error:
                report = partial(failed or self.warn, describe_with_advice(error))
            self.deliver(lambda: None if worker.is_cancelled else report())

        self.run_worker(run, name, group=name, exclusive=True, thread=True)

    def show(self, screen: Screen[Value | None], then: Callable[[Value], object] | None = None) -> None:
        """Open another screen, and call `then` with its result. It is not called if the user backs out."""
        if not self.is_active and type(self.app.screen) is type(screen) and not isinstance(screen, Dialog):
            return  # Its key was pressed twice before the first could open it.
        self.app.push_screen(screen, lambda result: None if result is None or not then else self.deliver(then, result))

    def dismiss(self, result: Result | None = None) -> AwaitComplete:
        """Close this screen only if it is on top, so that a key pressed twice does not close two screens."""
        return super().dismiss(result) if self.is_active else AwaitComplete()


class Page(Base[Result | None]):
    """A screen that fills the terminal, and that Esc closes unless it is the first."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "back", "Back")]

    @property
    def can_go_back(self) -> bool:
        return self not in self.app.screen_stack[:1]

    def footer_keys(self) -> list[Binding]:
        """Return the keys for the footer, the most useful first. Those that do not fit are left out."""
        return [binding for group in self.key_groups() for binding in group.bindings if binding.show]

    def action_back(self) -> None:
        if self.can_go_back:
            self.dismiss(None)


class Dialog(Base[Result | None], ModalScreen[Result | None]):
    """A box on top of a screen. Its result is None if the user closes it with Esc."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)", "Close"),
        # A dialog hides the app's keys. With no text selected, the first of these passes ctrl+c on.
        Binding("ctrl+c", "screen.copy_text"),
        Binding("q,ctrl+c", "app.quit"),
    ]

    def on_mount(self) -> None:
        self.mount(MessageLines())


def _ignore(_: object) -> None:
    pass

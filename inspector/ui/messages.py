"""Messages for the user. They stand in lines of their own at the foot of the screen, until they could be read."""

import re
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from rich.text import Text
from textual.app import App
from textual.widget import Widget

from inspector.text import sanitise_for_terminal
from inspector.ui.look import colours_of

_MOST_SHOWN = 2
_MOST_REMEMBERED = 20


class Told(NamedTuple):
    """One message."""

    text: str
    is_warning: bool


class MessageLog:
    """The messages of one app, the oldest first."""

    def __init__(self) -> None:
        self.recent: list[Told] = []  # The help lists these, for a user who looked away.
        self.shown: list[Told] = []


_LOGS: WeakKeyDictionary[App[Any], MessageLog] = WeakKeyDictionary()


def log_of(app: App[Any]) -> MessageLog:
    """Return the messages of this app."""
    return _LOGS.setdefault(app, MessageLog())


def tell(app: App[Any], text: str, warning: bool = False) -> None:
    """Show a message. Its text is never taken for markup."""
    if re.match(r"[a-z]+[ ,]", text):  # It starts with a word and not a path, so it can take a capital.
        text = text[0].upper() + text[1:]
    log, message = log_of(app), Told(sanitise_for_terminal(text), warning)

    def expire() -> None:
        log.shown = [other for other in log.shown if other is not message]
        redraw_messages(app)

    log.recent = [*log.recent, message][-_MOST_REMEMBERED:]
    log.shown = [*(other for other in log.shown if other != message), message][-_MOST_SHOWN:]
    app.set_timer(4 + len(text) / 30, expire)
    redraw_messages(app)


def clear_messages(app: App[Any]) -> None:
    """Take away the messages that are on the screen."""
    log_of(app).shown = []
    redraw_messages(app)


def redraw_messages(app: App[Any]) -> None:
    """Show the messages on the top screen, and on no other."""
    for screen in app.screen_stack:
        for lines in screen.query(MessageLines):
            lines.redraw()


class MessageLines(Widget):
    """Shows the latest messages, and takes no room while there are none."""

    DEFAULT_CSS = "MessageLines { display: none; height: auto; max-height: 6; padding: 0 1; background: $surface; }"

    def on_mount(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        self.display = bool(log_of(self.app).shown) and self.screen.is_active
        if self.display:
            self.refresh(layout=True)

    def render(self) -> Text:
        colours = colours_of(self)
        messages = reversed(log_of(self.app).shown)  # The latest comes first, because a long text is cut at its end.
        return Text("\n").join(
            Text(text, colours.warning if is_warning else colours.teal) for text, is_warning in messages
        )

"""The contract between the Session screen and its tabs.

A tab reads the snapshot, the cursor, the plan and the search from `self.state`. It moves the cursor with
`state.move_cursor`, and marks rounds through `state.editor`. Both are plain calls, so that the whole screen answers a
key in one frame. The screen then calls `redraw` on the open tab, even if that tab made the change itself.

The screen's keys work on every tab, and act on the cursor. A tab adds its own in `BINDINGS`.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, cast

from textual.containers import Vertical
from textual.message import Message

from inspector.ui.look import Colours, colours_of
from inspector.ui.screens.base import Base
from inspector.ui.screens.session.state import Change, SessionState


@dataclass
class OpenTab(Message):
    """Asks the screen to open the tab with this title."""

    title: str


class Tab(Vertical):
    """One view of a session. It is mounted when it is first opened. Its docstring heads its page of the help."""

    DEFAULT_CSS = "Tab { height: 1fr; }"
    FIRST_FOCUS: ClassVar[str] = "Rows"  # Selects the widget that gets the focus. A tab's keys need it to be inside.

    def __init__(self, state: SessionState) -> None:
        super().__init__()
        self.state = state

    @property
    def page(self) -> Base[Any]:
        """The screen, whose `job` runs slow work, whose `show` opens a dialog, and whose `tell` shows a message."""
        return cast(Base[Any], self.screen)

    @property
    def colours(self) -> Colours:
        return colours_of(self)

    def redraw(self, change: Change) -> None:
        """Catch up with the state. This runs at every move of the cursor, so it must be quick and read no file.

        It is called only once the session has been read, and only while the tab is open. When a tab is opened,
        `change` holds all that it has missed.
        """

    def cursor_rested(self) -> None:
        """Start slower work. This follows `redraw` as soon as nothing has changed for a moment."""

    def go_back(self) -> bool:
        """Answer Esc, and return True if there was something to close or to give up inside the tab."""
        return False

"""Makes keys that are typed ahead do what they would have done if the user had waited for each screen.

Textual sends a key to whatever has the focus when it arrives. In a burst, that is still the old screen, because the key
before it has not opened the new one yet. So each key waits here until the one before it has had its effect.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.dom import DOMNode

from inspector.ui.screens.base import Base

Typed = events.Key | events.Paste
_MOVES = frozenset({"up", "down", "left", "right", "pageup", "pagedown", "home", "end"})
_WAYS_OUT = frozenset({"escape", "q", "ctrl+c"})  # These never wait for slow work.
_POLL_SECONDS = 0.02
_MOST_POLLS = 100  # A widget that never answers must not lock the keyboard.


class TypeAhead:
    """Passes keys to `send` in their order, each when the screen is ready for it."""

    def __init__(self, app: App[Any], send: Callable[[Typed], Awaitable[None]]) -> None:
        self._app, self._send = app, send
        self._waiting: deque[Typed] = deque()
        self._is_pacing = False

    async def take(self, event: Typed) -> None:
        """Send this key now if nothing is in its way, and otherwise later."""
        if _name_of(event) in _WAYS_OUT and self._is_held(self._waiting[0] if self._waiting else event):
            self._waiting.clear()  # The user has given up on what they typed ahead.
            await self._send(event)
        elif self._is_pacing or self._is_held(event):
            self._waiting.append(event)
            self._start_pacing()
        else:
            if self._may_move_focus(event):
                self._start_pacing()
            await self._send(event)

    def _start_pacing(self) -> None:
        if not self._is_pacing:
            self._is_pacing = True
            self._app.run_worker(self._pace, group="keys")  # type: ignore[arg-type]

    async def _pace(self) -> None:
        try:
            await self._settle()
            while self._waiting:
                if self._is_held(self._waiting[0]):
                    while self._waiting and self._is_held(self._waiting[0]):
                        await asyncio.sleep(_POLL_SECONDS)
                    await self._settle()
                    continue
                event = self._waiting.popleft()
                must_settle = self._may_move_focus(event)
                self._app.call_later(self._send, event)
                await (self._settle() if must_settle else _handled_by(self._app))
        finally:
            self._is_pacing = False

    def _is_held(self, event: Typed) -> bool:
        screen = self._app.screen_stack[-1] if self._app.screen_stack else None
        return isinstance(screen, Base) and screen.holds_back(_name_of(event))

    def _may_move_focus(self, event: Typed) -> bool:
        if not isinstance(event, events.Key) or event.key in _MOVES:
            return False
        focused = self._app.focused
        return not (focused and event.is_printable and focused.check_consume_key(event.key, event.character))

    async def _settle(self) -> None:
        """Wait until a key, and the messages that it caused, have passed from the focused widget up to the app."""
        app, quiet_passes = self._app, 0
        while quiet_passes < 2 and app.screen_stack:
            screens, focused = app.screen_stack, app.focused
            for node in (app, *(focused.ancestors_with_self if focused else ()), *screens, app):
                await _handled_by(node)
            is_same = app.screen_stack == screens and app.focused is focused
            quiet_passes = quiet_passes + 1 if is_same else 0


def _name_of(event: Typed) -> str:
    return event.key if isinstance(event, events.Key) else ""


async def _handled_by(node: DOMNode) -> None:
    """Wait until the node has handled the messages that it has now, or has been removed."""
    handled = asyncio.Event()
    if not node.call_later(handled.set):
        return
    for _ in range(_MOST_POLLS):
        with suppress(TimeoutError):
            async with asyncio.timeout(_POLL_SECONDS):
                await handled.wait()
        if handled.is_set() or not node.is_attached:
            return

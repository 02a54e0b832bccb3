"""Reads a transcript in a worker, and hands the Session screen a new snapshot whenever the file changes."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from inspector import api
from inspector.api import OpenSession
from inspector.api.viewing import changes_to, is_recently_modified, last_changed
from inspector.config import Config
from inspector.errors import Refused, describe_error
from inspector.ui.screens.session.state import Snapshot
from inspector.ui.widgets.listing import Listing
from inspector.ui.widgets.series import VIEWS, series_of

_PAINT_SECONDS = 0.08  # A busy worker holds the interpreter, so it stands back while the chart is first painted.


class Receiver(Protocol):
    """The screen. The feed calls the methods after the first two through `deliver`, and so on the UI's thread."""

    def deliver(self, receive: Callable[..., object], *values: object) -> None: ...

    def job(self, name: str, work: Callable[[], Any]) -> None: ...

    def show_progress(self, share: float) -> None:
        """Show how much of the file the first reading has passed."""

    def take(self, snapshot: Snapshot) -> None:
        """Show a new snapshot."""

    def opened(self) -> None:
        """Start the work that could wait until the first snapshot was painted."""

    def went_idle(self) -> None:
        """Show that the file has not changed for some minutes."""

    def show_trouble(self, trouble: str) -> None:
        """Say why the file cannot be read at present."""


class SessionFeed:
    """Follows one file. After a change to `config`, `view` or `by_turn`, call `reload`."""

    def __init__(self, path: Path, config: Config, screen: Receiver) -> None:
        self.path, self.config = path, config
        self.view, self.by_turn = VIEWS[0], False  # what the chart shows
        self._screen = screen
        self._latest: Snapshot | None = None  # It may not be on the screen yet.
        self._entries_at_first = 0
        self._was_live = self._has_failed = False
        self._stop, self._reading = threading.Event(), threading.Lock()

    def follow(self) -> None:
        """Read the file, and then read it again whenever it changes. This runs in a worker until `stop`."""
        screen = self._screen
        self.read()
        self._stop.wait(_PAINT_SECONDS)
        screen.deliver(screen.opened)
        self.read()
        for _ in changes_to(self.path, self._stop):
            self.read()

    def stop(self) -> None:
        self._stop.set()

    def reload(self) -> None:
        """Have a worker make a new snapshot, even if the file is as it was."""
        self._screen.job("reload", lambda: self.read(force=True))

    def read(self, force: bool = False) -> None:
        """Read what is new, and hand the screen a snapshot if anything changed or `force` is set. Slow."""
        screen = self._screen
        with self._reading:
            try:
                old = self._latest
                if old:
                    session = old.session.refreshed(self.config, self._report_progress)
                else:
                    session = api.open(self.path, self.config, progress=self._report_progress)
                if old is None or session is not old.session or force or self._has_failed:
                    self._latest, self._has_failed, self._was_live = self._snapshot_of(session), False, True
                    screen.deliver(screen.take, self._latest)
                elif self._was_live and not is_recently_modified(old.modified):
                    self._was_live = False
                    screen.deliver(screen.went_idle)
            except (Refused, OSError, MemoryError) as error:
                self._has_failed = True
                screen.deliver(screen.show_trouble, describe_error(error))

    def _snapshot_of(self, session: OpenSession) -> Snapshot:
        by_turn = self.by_turn
        if self._latest is None:
            self._entries_at_first = len(session.transcript.entries)
        return Snapshot(
            session,
            series_of(session.block_sizes, self.view, by_turn),
            Listing(session.transcript, by_turn=False),
            Listing(session.transcript, by_turn=True) if by_turn else None,
            last_changed(session.transcript),
            len(session.transcript.entries) > self._entries_at_first,
            session.running.decisions_by_compaction(),
            session.running.has_plugin,
        )

    def _report_progress(self, share: float) -> None:
        if self._stop.is_set():
            raise Refused("closed")
        if self._latest is None:
            self._screen.deliver(self._screen.show_progress, share)

"""Keeps a list of sessions up to date while their files appear and grow.

A session is first listed as a bare `SessionFile`. That is replaced by an `Overview` made from the end of the file,
and later by one made from all of it.
"""

import threading
from collections.abc import Iterator
from pathlib import Path

from inspector.catalogue.arranging import ORDERS as ORDERS
from inspector.catalogue.arranging import Placed as Placed
from inspector.catalogue.arranging import arrange as arrange
from inspector.catalogue.catalogue import Catalogue
from inspector.catalogue.filters import SessionFilter as SessionFilter
from inspector.catalogue.overview import Overview as Overview
from inspector.catalogue.overview import ends_with_our_write as ends_with_our_write
from inspector.config import Config
from inspector.errors import Refused
from inspector.tokens.limits import LEVELS
from inspector.transcript.discovery import SessionFile as SessionFile
from inspector.transcript.discovery import may_change_sessions

SessionRow = SessionFile | Overview


class SessionWatcher:
    """Watches the sessions in some folders. One thread iterates over `updates`, and any other may pause or stop it."""

    def __init__(self, folders: list[Path], config: Config) -> None:
        self._folders = folders
        self._catalogue = Catalogue(folders, config)
        self._stopped = threading.Event()
        self._running = threading.Event()
        self._running.set()

    def pause(self) -> None:
        """Read nothing more until `resume` is called, even in the middle of a file."""
        if not self._stopped.is_set():
            self._running.clear()

    def resume(self) -> None:
        """Go on reading after a `pause`."""
        self._running.set()

    def stop(self) -> None:
        """End `updates` for good."""
        self._stopped.set()
        self._running.set()

    def updates(self) -> Iterator[list[SessionRow]]:
        """Yield all sessions, the most recent first: at once, and whenever more is known. This blocks in between."""
        from inspector.transcript.tail import wakeups

        self._catalogue.rescan()
        yield self._catalogue.rows
        yield from self._catch_up()
        # A database may stand in for a folder.
        watched = [folder.parent if folder.is_file() else folder for folder in self._folders]
        for _ in wakeups(watched, may_change_sessions, self._stopped, recursive=True):
            yield from self._catch_up()

    def _catch_up(self) -> Iterator[list[SessionRow]]:
        while self._wait_while_paused():
            if self._catalogue.rescan():
                yield self._catalogue.rows
            if not self._catalogue.advance(self._interrupt_read):
                return
            yield self._catalogue.rows

    def _wait_while_paused(self) -> bool:
        """Return False if the watcher has been stopped."""
        self._running.wait()
        return not self._stopped.is_set()

    def _interrupt_read(self, _share_read: float) -> None:
        if not self._wait_while_paused():
            raise Refused("the sessions are no longer watched")


def crossed_a_threshold(before: list[SessionRow], after: list[SessionRow]) -> list[Overview]:
    """Return the sessions whose context has reached a higher one of the client's thresholds between two updates."""
    # A level from the end of a file alone is a guess, and correcting it is no crossing.
    old_levels = {row.file.path: row.level for row in before if isinstance(row, Overview) and row.fully_read}
    return [
        row
        for row in after
        if isinstance(row, Overview)
        and row.file.path in old_levels
        and LEVELS.index(row.level) > LEVELS.index(old_levels[row.file.path])
    ]

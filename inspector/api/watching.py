"""Keeps a list of sessions up to date while their files appear and grow.

A session is first listed as a bare `SessionFile`. That is replaced by an `Overview` made from the end of the file,
and later by one made from all of it.
"""

import threading
import time
from collections.abc import Iterator
from pathlib import Path

from inspector.api.viewing import has_risen
from inspector.catalogue.arranging import ORDERS as ORDERS
from inspector.catalogue.arranging import Placed as Placed
from inspector.catalogue.arranging import arrange as arrange
from inspector.catalogue.catalogue import Catalogue
from inspector.catalogue.filters import SessionFilter as SessionFilter
from inspector.catalogue.overview import Overview as Overview
from inspector.config import Config
from inspector.errors import Refused
from inspector.transcript.discovery import SessionFile as SessionFile
from inspector.transcript.discovery import may_change_sessions

SessionRow = SessionFile | Overview
# Not every file system reports changes, so the folders are also listed now and then, in this share of the time.
_SHARE_FOR_LISTING = 0.002
_LONGEST_WAIT = 60  # seconds between two listings


class SessionWatcher:
    """Watches the sessions in some folders. One thread iterates over `updates`, and any other may pause or stop it."""

    def __init__(self, folders: list[Path], config: Config) -> None:
        self._folders = folders
        self._catalogue = Catalogue(folders, config)
        self._changed: set[Path] = set()  # the files that the system has reported since the last look
        self._next_listing = 0.0  # by the monotonic clock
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

        self._look_for_changes()
        yield self._catalogue.rows
        yield from self._catch_up()
        self._next_listing = 0  # Changes are reported only from now on.
        # A database may stand in for a folder.
        watched = [folder.parent if folder.is_file() else folder for folder in self._folders]
        for _ in wakeups(watched, self._note_change, self._stopped, recursive=True):
            yield from self._catch_up()

    def _note_change(self, path: Path) -> bool:
        matters = may_change_sessions(path)
        if matters:
            self._changed.add(path)
        return matters

    def _look_for_changes(self) -> bool:
        changed, self._changed = self._changed, set()
        if time.monotonic() < self._next_listing:
            return self._catalogue.recheck(changed)
        start = time.thread_time()
        has_changed = self._catalogue.rescan()
        self._next_listing = time.monotonic() + min((time.thread_time() - start) / _SHARE_FOR_LISTING, _LONGEST_WAIT)
        return has_changed

    def _catch_up(self) -> Iterator[list[SessionRow]]:
        while self._wait_while_paused():
            if self._look_for_changes():
                yield self._catalogue.rows
            if not self._catalogue.advance(self._interrupt_read):
                return
            yield self._catalogue.rows
        self._catalogue.save()

    def _wait_while_paused(self) -> bool:
        """Return False if the watcher has been stopped."""
        if not self._running.is_set():
            self._running.wait()
            self._next_listing = 0  # The user may have written a session meanwhile.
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
        if isinstance(row, Overview) and row.file.path in old_levels and has_risen(old_levels[row.file.path], row.level)
    ]

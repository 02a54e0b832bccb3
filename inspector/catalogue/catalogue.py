"""Keeps a list of the sessions in some folders up to date, a little at a time.

Reading every transcript whole takes too long to wait for. So each file first gets a quick overview from its last
records, and later a full one. A caller alternates `rescan` and `advance`, and shows `rows` in between.
"""

import time
from pathlib import Path

from inspector.catalogue.overview import Overview, full_overview, is_recently_modified, quick_overview
from inspector.config import Config
from inspector.errors import Refused
from inspector.transcript.discovery import SessionFile, find_sessions
from inspector.transcript.read_only_sqlite import ChangedWhileRead
from inspector.transcript.reader import Progress, Reader

_MOST_READERS_KEPT = 8
_SECONDS_PER_ADVANCE = 0.2


class Catalogue:
    """The sessions in some folders. It is empty until the first `rescan`, and is meant for one thread."""

    def __init__(self, folders: list[Path], config: Config) -> None:
        self._folders = folders
        self._config = config
        self._files: list[SessionFile] = []
        self._overviews: dict[Path, Overview] = {}
        # A `SessionFile` includes the size and the time, so an unreadable file is tried again once it changes.
        self._unreadable: set[SessionFile] = set()
        self._readers: dict[Path, Reader] = {}  # Kept for running sessions, so that only their new bytes are read.

    @property
    def rows(self) -> list[SessionFile | Overview]:
        """The sessions, most recent first. A row is a bare `SessionFile` until the file has been looked at."""
        return [self._overviews.get(file.path, file) for file in self._readable_files()]

    def rescan(self) -> bool:
        """List the folders again, and return whether any file has appeared, changed or gone."""
        previous = self._files
        self._files = find_sessions(self._folders)
        return self._files != previous

    def advance(self, progress: Progress) -> bool:
        """Update `rows` for a moment, and return False if there was nothing left to do.

        New files get their quick overview before any file is read whole. `progress` is called during a long read.
        """
        files = self._readable_files()
        new_files = [file for file in files if file.path not in self._overviews]
        due = new_files or [file for file in files if self._needs_full_read(file)]
        deadline = time.monotonic() + _SECONDS_PER_ADVANCE
        for file in due:
            try:
                overview = quick_overview(file, self._config) if new_files else self._read_whole(file, progress)
            except ChangedWhileRead:
                pass  # It is still due.
            except (Refused, OSError):
                self._unreadable.add(file)
            else:
                self._overviews[file.path] = overview
            if time.monotonic() > deadline:
                break
        return bool(due)

    def _readable_files(self) -> list[SessionFile]:
        return [file for file in self._files if file not in self._unreadable]

    def _needs_full_read(self, file: SessionFile) -> bool:
        overview = self._overviews[file.path]
        return not overview.fully_read or overview.file != file

    def _read_whole(self, file: SessionFile, progress: Progress) -> Overview:
        reader = self._readers.pop(file.path, None) or Reader(file.path)
        overview = full_overview(file, reader.read(progress), self._config)
        if is_recently_modified(file.modified):
            self._readers[file.path] = reader
            if len(self._readers) > _MOST_READERS_KEPT:
                least_recently_used = next(iter(self._readers))
                del self._readers[least_recently_used]
        return overview

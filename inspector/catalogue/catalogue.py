"""The sessions in some folders, kept up to date a little at a time."""

import time
from pathlib import Path

from inspector.catalogue.overview import Overview, full_overview, quick_overview
from inspector.config import Config
from inspector.errors import Refused
from inspector.transcript.discovery import SessionFile, find_sessions
from inspector.transcript.reader import Progress, Reader

LIVE_SECONDS = 300
_MOST_READERS = 8
_SLICE_SECONDS = 0.2


def is_live(modified: float) -> bool:
    return time.time() - modified < LIVE_SECONDS


class Catalogue:
    def __init__(self, folders: list[Path], config: Config) -> None:
        self._folders, self._config = folders, config
        self._found: list[SessionFile] = []
        self._known: dict[Path, Overview] = {}
        self._unreadable: set[SessionFile] = set()
        self._readers: dict[Path, Reader] = {}  # of live sessions, so that only their new bytes are read

    @property
    def rows(self) -> list[SessionFile | Overview]:
        """Most recent first; a `Found` has not been looked at yet."""
        return [self._known.get(each.path, each) for each in self._found if each not in self._unreadable]

    def rescan(self) -> bool:
        """Whether anything has changed."""
        before, self._found = self._found, find_sessions(self._folders)
        return before != self._found

    def advance(self, progress: Progress) -> bool:
        """Glances at new files, then reads files whole, for a moment. False if nothing was left to do."""
        readable = [each for each in self._found if each not in self._unreadable]
        new = [each for each in readable if each.path not in self._known]
        stale = new or [each for each in readable if not (known := self._known[each.path]).whole or known.found != each]
        deadline = time.monotonic() + _SLICE_SECONDS
        for found in stale:
            try:
                self._known[found.path] = quick_overview(found, self._config) if new else self._read(found, progress)
            except (Refused, OSError):
                self._unreadable.add(found)
            if time.monotonic() > deadline:
                break
        return bool(stale)

    def _read(self, found: SessionFile, progress: Progress) -> Overview:
        reader = self._readers.pop(found.path, None) or Reader(found.path)
        overview = full_overview(found, reader.read(progress), self._config)
        if is_live(found.modified):
            self._readers[found.path] = reader
            if len(self._readers) > _MOST_READERS:
                del self._readers[next(iter(self._readers))]
        return overview

"""Keeps a list of the sessions in some folders up to date, a little at a time.

Reading every transcript whole takes too long to wait for. So a file that the cache does not have first gets a quick
overview from its last records, and later a full one. A caller alternates `rescan` and `advance`, and shows `rows` in
between.
"""

import time
from collections.abc import Collection
from pathlib import Path

from inspector.catalogue.cache import Cache
from inspector.catalogue.cached_overviews import CachedOverviews
from inspector.catalogue.overview import Overview, full_overview, quick_overview
from inspector.config import Config
from inspector.errors import Refused
from inspector.transcript.activity import is_recently_modified
from inspector.transcript.discovery import SessionFile, find_sessions, most_recent_first
from inspector.transcript.read_only_sqlite import ChangedWhileRead
from inspector.transcript.reader import Progress, Reader
from inspector.transcript.storage import storage_of

_MOST_READERS_KEPT = 8
_SECONDS_PER_ADVANCE = 0.2


class Catalogue:
    """The sessions in some folders. It is empty until the first `rescan`, and is meant for one thread."""

    def __init__(self, folders: list[Path], config: Config) -> None:
        self._folders = folders
        self._config = config
        self._cache = Cache(config)
        self._files: dict[Path, SessionFile] = {}  # the most recent first
        self._overviews: dict[Path, Overview] = {}
        # A `SessionFile` includes the size and the time, so an unreadable file is tried again once it changes.
        self._unreadable: set[SessionFile] = set()
        self._readers: dict[Path, Reader] = {}  # Kept for running sessions, so that only their new bytes are read.
        self._has_asked_the_cache = False
        self._is_up_to_date = False

    @property
    def rows(self) -> list[SessionFile | Overview]:
        """The sessions, most recent first. A row is a bare `SessionFile` until the file has been looked at."""
        return [self._overviews.get(file.path, file) for file in self._readable_files()]

    def rescan(self) -> bool:
        """List the folders again, and return whether any file has appeared, changed or gone."""
        previous = self._files
        files = find_sessions(self._folders)
        if self._has_asked_the_cache and files == list(previous.values()):
            return False
        self._take(files)
        if not self._has_asked_the_cache:
            cached = CachedOverviews(self._cache, self._config)
            found = cached.get(files, fully_read=True)
            found |= cached.get([file for file in files if file not in found], fully_read=False)
            self._overviews = {file.path: overview for file, overview in found.items()}
        if not self._has_asked_the_cache or previous.keys() - self._files.keys():
            self._cache.forget_missing(files)
            self._overviews = {path: overview for path, overview in self._overviews.items() if path in self._files}
        self._has_asked_the_cache = True
        return self._files != previous

    def recheck(self, changed: Collection[Path]) -> bool:
        """Like `rescan`, but look only at those files and at the running sessions, if they are all in the list."""
        if any(path not in self._files for path in changed):
            return self.rescan()
        paths = [path for path in {*changed, *self._readers} if path in self._files]
        try:
            now = {path: SessionFile(path, *storage_of(path).revision()) for path in paths}
        except Refused:
            return self.rescan()
        if all(file == self._files[path] for path, file in now.items()):
            return False
        self._take(most_recent_first((self._files | now).values()))
        return True

    def advance(self, progress: Progress) -> bool:
        """Update `rows` for a moment, and return False if there was nothing left to do.

        New files get their quick overview before any file is read whole. `progress` is called during a long read.
        """
        if self._is_up_to_date:
            return False
        files, cached = self._readable_files(), CachedOverviews(self._cache, self._config)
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
                if not overview.may_be_running:  # Such a session would be out of date in the cache within seconds.
                    cached.put(overview)
            if time.monotonic() > deadline:
                break
        if not due:
            self._is_up_to_date = True
            self.save()
        return bool(due)

    def save(self) -> None:
        """Write to the cache what it has not been given yet."""
        self._cache.save()

    def _take(self, files: list[SessionFile]) -> None:
        self._files = {file.path: file for file in files}
        self._is_up_to_date = False

    def _readable_files(self) -> list[SessionFile]:
        return [file for file in self._files.values() if file not in self._unreadable]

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

"""Waits for transcript files to change, so that a session can be followed while its client writes it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import watchfiles

from inspector import low_memory
from inspector.transcript.storage import storage_of

_STEP_MS = 14  # Changes are reported once they have paused for this long,
_DEBOUNCE_MS = 100  # or after this long at the latest.
_RECHECK_MS = 2_000  # Network and container mounts may send no events.


def changes_to(session: Path, stop: threading.Event) -> Iterator[None]:
    """Yield whenever the session may have changed, even while it is missing, until `stop` is set."""
    storage = storage_of(session)
    return wakeups([storage.file.resolve().parent], lambda changed: storage.changes_with(changed.name), stop)


def wakeups(
    folders: Sequence[Path], wanted: Callable[[Path], bool], stop: threading.Event, recursive: bool = False
) -> Iterator[None]:
    """Yield whenever a wanted file in the folders may have changed, and at least every two seconds, until `stop`.

    A wake-up proves nothing, so the caller must look for itself. A folder that does not exist yet is watched from when
    it appears.
    """
    last_seen: dict[str, tuple[int, int, int]] = {}

    def is_news(_change: watchfiles.Change, name: str) -> bool:
        if not wanted(Path(name)):
            return False
        # When root opens a database, SQLite sets the owner of its log. That event must not set off the next read.
        previous = last_seen.pop(name, None)
        with suppress(OSError):
            status = Path(name).stat()
            last_seen[name] = status.st_ino, status.st_size, status.st_mtime_ns
        return previous is None or previous != last_seen.get(name)

    while not stop.is_set():
        watched = [folder for folder in folders if folder.is_dir()]
        try:
            low_memory.require_room()  # The watcher ends the process if it gets no memory.
            for _ in watchfiles.watch(
                *watched,
                watch_filter=is_news,
                step=_STEP_MS,
                debounce=_DEBOUNCE_MS,
                stop_event=stop,
                rust_timeout=_RECHECK_MS,
                yield_on_timeout=True,
                recursive=recursive,
                ignore_permission_denied=True,
                raise_interrupt=False,
            ):
                yield
                if watched != [folder for folder in folders if folder.is_dir()]:
                    break
        except (OSError, RuntimeError, MemoryError):  # It may be out of watches, or a folder has just gone.
            if not stop.wait(_RECHECK_MS / 1000):
                yield

"""Waits for transcripts to change."""

import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import watchfiles

_STEP_MS, _DEBOUNCE_MS = 14, 100
_RECHECK_MS = 2_000  # Network and container mounts may send no events.


def wakeups(
    folders: Sequence[Path], wanted: Callable[[Path], bool], stop: threading.Event, recursive: bool = False
) -> Iterator[None]:
    """Yields whenever a wanted file may have changed, and every two seconds. The caller confirms by looking."""
    while not stop.is_set():
        present = [folder for folder in folders if folder.is_dir()]
        try:
            for _ in watchfiles.watch(
                *present,
                watch_filter=lambda _, name: wanted(Path(name)),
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
                if present != [folder for folder in folders if folder.is_dir()]:
                    break
        except (OSError, RuntimeError):  # The system is out of watches, or a folder has just gone.
            if not stop.wait(_RECHECK_MS / 1000):
                yield

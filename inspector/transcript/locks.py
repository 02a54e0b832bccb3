"""Keeps two inspector processes or threads from changing one session at once. Clients ignore these locks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inspector import files
from inspector.config import Config
from inspector.errors import Refused

PATIENCE_SECONDS = 10  # how long to wait for a lock


@contextmanager
def locked(path: Path, config: Config) -> Iterator[None]:
    """Hold the lock for a session's file. The lock's own file is made in inspector's data folder.

    Raises `Refused` if someone else holds the lock for too long.
    """
    from filelock import FileLock, Timeout  # It is slow to import, and most commands write nothing.

    folder = config.data_folder / "locks"
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    try:
        with FileLock(folder / files.path_key(path), timeout=PATIENCE_SECONDS):
            yield
    except Timeout:
        raise Refused(f"another inspector is changing {path}; try again") from None

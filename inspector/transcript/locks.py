"""Keeps two of us from changing one session at once. Clients know nothing of these locks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inspector import files
from inspector.config import Config
from inspector.errors import Refused

PATIENCE_SECONDS = 10


@contextmanager
def locked(path: Path, config: Config) -> Iterator[None]:
    from filelock import FileLock, Timeout

    folder = config.data_folder / "locks"
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    try:
        with FileLock(folder / files.path_key(path), timeout=PATIENCE_SECONDS):
            yield
    except Timeout:
        raise Refused(f"another inspector is changing {path}; try again") from None

"""Changes the end of a transcript that a client may also be writing to."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inspector.config import Config
from inspector.errors import Refused

QUIET_SECONDS = 1.5


@contextmanager
def locked(path: Path, config: Config) -> Iterator[None]:
    """Keeps two of us from changing one file. Clients know nothing of this lock."""
    from filelock import FileLock, Timeout

    folder = config.data_folder / "locks"
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    try:
        with FileLock(folder / hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32], timeout=10):
            yield
    except Timeout:
        raise Refused(f"another inspector is changing {path}; try again") from None


def wait_until_quiet(path: Path) -> None:
    """Raises if the file is still growing."""
    before = path.stat()
    time.sleep(min(max(QUIET_SECONDS - (time.time() - before.st_mtime), 0), QUIET_SECONDS))
    if path.stat().st_size != before.st_size:
        raise changed(path)


def append(path: Path, payload: bytes, length: int) -> None:
    """Adds the payload to a file of exactly that length in one write, or leaves the file as it was."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)), "ab", buffering=0) as file:
        if os.fstat(file.fileno()).st_size != length:
            raise changed(path)
        written = 0
        try:
            while written < len(payload):  # Only a full disk makes it take two, and the second then raises.
                written += file.write(memoryview(payload)[written:])
            if file.tell() != length + written:
                raise changed(path)
            os.fsync(file.fileno())
        except BaseException:
            end = file.tell()
            if written and os.fstat(file.fileno()).st_size == end:  # What others wrote is never cut.
                file.truncate(end - written)
            raise


def truncate(path: Path, length: int, to: int) -> None:
    with path.open("r+b") as file:
        if os.fstat(file.fileno()).st_size != length:
            raise changed(path)
        file.truncate(to)
        os.fsync(file.fileno())


def changed(path: Path) -> Refused:
    return Refused(f"{path} is being written to, or has changed since it was read, and was left as it is")

"""Changes the end of a transcript that a client may also be writing to."""

import os
import time
from pathlib import Path
from typing import BinaryIO

from inspector import files
from inspector.errors import Refused

QUIET_SECONDS = 1.5


def wait_until_quiet(path: Path) -> None:
    """Raises if the file is still growing."""
    before = path.stat()
    time.sleep(min(max(QUIET_SECONDS - (time.time() - before.st_mtime), 0), QUIET_SECONDS))
    if path.stat().st_size != before.st_size:
        raise changed(path)


def append(path: Path, payload: bytes, length: int) -> None:
    """Adds the payload to a file of exactly that length in one write, or leaves the file as it was."""
    flags = os.O_RDWR | os.O_APPEND | getattr(os, "O_BINARY", 0)
    with files.failure_explained(path), os.fdopen(os.open(path, flags), "a+b", buffering=0) as file:
        if file.seek(0, os.SEEK_END) != length:
            raise changed(path)
        written = 0
        try:
            while written < len(payload):  # Only a full disk makes it take two, and the second then raises.
                written += file.write(memoryview(payload)[written:])
            if file.tell() != length + written:
                raise changed(path)
            os.fsync(file.fileno())
        except BaseException as error:
            # Ctrl-C can fall between a write and its count.
            if not _take_back(file, payload[: written or file.tell() - length]):
                raise Refused(
                    f"another process wrote to {path} at the same moment, so the records of both are in it and "
                    "nothing is lost; close that process and run `inspector check`"
                ) from error
            raise


def _take_back(file: BinaryIO, ours: bytes) -> bool:
    """What others wrote is never cut."""
    start = file.seek(-len(ours), os.SEEK_END)
    if ours and file.read() == ours:
        file.truncate(start)
        return True
    return not ours


def truncate(path: Path, length: int, to: int) -> None:
    with files.failure_explained(path), path.open("r+b") as file:
        if os.fstat(file.fileno()).st_size != length:
            raise changed(path)
        file.truncate(to)
        os.fsync(file.fileno())


def changed(path: Path) -> Refused:
    return Refused(f"{path} is being written to, or has changed since it was read, and was left as it is")

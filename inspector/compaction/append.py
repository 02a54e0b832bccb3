"""Adds to or cuts the end of a transcript that a client may also be writing to.

Most clients take no lock. So each change is made only if the file has exactly the length at which the caller read it.
"""

import os
import time
from pathlib import Path
from typing import BinaryIO

from inspector import files
from inspector.errors import Refused
from inspector.transcript.formats.base import UNKNOWN_PROCESS

QUIET_SECONDS = 1.5  # A file that has not changed for this long is taken to have no write under way.


def wait_until_quiet(path: Path) -> None:
    """Sleep until the file's last change is `QUIET_SECONDS` old. Raise `Refused` if its length changes meanwhile."""
    before = path.stat()
    seconds_since_change = max(time.time() - before.st_mtime, 0)
    time.sleep(max(QUIET_SECONDS - seconds_since_change, 0))
    if path.stat().st_size != before.st_size:
        raise changed(path)


def end_of(path: Path) -> tuple[int, bytes]:
    """Return the file's length, and the newline that an append must start with if the last line has none."""
    with path.open("rb") as file:
        length = file.seek(-1, os.SEEK_END) + 1
        return length, b"" if file.read(1) == b"\n" else b"\n"


def append(path: Path, payload: bytes, expected_length: int) -> None:
    """Add the payload to the end of a file in one write, and sync it.

    Raises `Refused` if the file has another length or the write fails, and then leaves the file as it was. The one
    exception has the code "concurrent_write": another process wrote behind the payload, so both remain in the file.
    """
    flags = os.O_RDWR | os.O_APPEND | getattr(os, "O_BINARY", 0)
    with files.failure_explained(path), os.fdopen(os.open(path, flags), "a+b", buffering=0) as file:
        if file.seek(0, os.SEEK_END) != expected_length:
            raise changed(path)
        written = 0
        try:
            while written < len(payload):  # Only a full disk makes this take two writes, and the second then raises.
                written += file.write(memoryview(payload)[written:])
            if file.tell() != expected_length + written:
                raise changed(path)
            os.fsync(file.fileno())
        except BaseException as error:
            if not written:  # Ctrl-C can fall between a write and its being counted.
                written = file.tell() - expected_length
            if not _take_back(file, payload[:written]):
                raise Refused(
                    f"another process wrote to {path} at the same moment, so the records of both are in it and "
                    "nothing is lost; close that process and check the file for damage",
                    code="concurrent_write",
                ) from error
            raise


def _take_back(file: BinaryIO, our_bytes: bytes) -> bool:
    """Cut our bytes off the end of the file. Return False, and cut nothing, if the file ends with someone else's."""
    if not our_bytes:
        return True
    start = file.seek(-len(our_bytes), os.SEEK_END)
    if file.read() != our_bytes:
        return False
    file.truncate(start)
    return True


def truncate(path: Path, expected_length: int, new_length: int) -> None:
    """Cut a file to `new_length` and sync it. Raise `Refused` if it has another length or cannot be written."""
    with files.failure_explained(path), path.open("r+b") as file:
        if os.fstat(file.fileno()).st_size != expected_length:
            raise changed(path)
        file.truncate(new_length)
        os.fsync(file.fileno())


def changed(path: Path) -> Refused:
    """Return the error for a file that is no longer as it was read."""
    return Refused(f"{path} is being written to, or has changed since it was read, and was left as it is")


def describe_client(process_id: int) -> str:
    """Return words for the client that has a session open."""
    return "a client" if process_id == UNKNOWN_PROCESS else f"a client (process {process_id})"

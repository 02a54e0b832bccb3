"""Opens another program's SQLite database without changing it or leaving a file beside it.

A database in WAL mode keeps its newest rows in a log (`-wal`), with an index (`-shm`). SQLite creates both when it
opens the database, even read-only, and only a writer removes them. So the way to open it depends on which exist.
"""

from __future__ import annotations

import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from inspector.errors import BadInput, Refused

if TYPE_CHECKING:
    from sqlite3 import Connection

LOG_SUFFIX = "-wal"
_INDEX_SUFFIX = "-shm"
_JOURNAL_SUFFIX = "-journal"  # Without WAL, this file exists during a write.
_BUSY_SECONDS = 5
_RETRIES = 3
_Result = TypeVar("_Result")


class ChangedWhileRead(Refused):
    """A database changed under a read, whose result cannot be trusted. Another read may well succeed."""


class FileState(NamedTuple):
    inode: int
    size: int
    modified_ns: int


class DatabaseState(NamedTuple):
    """The state of a database's files, which differs after every write. A file that does not exist has None."""

    main: FileState | None
    log: FileState | None


def state_of(database: Path) -> DatabaseState:
    """Return the state of a database's files, without opening any."""
    real = database.resolve()  # SQLite keeps the log beside the file that a link leads to.
    return DatabaseState(_file_state(real), _file_state(_beside(real, LOG_SUFFIX)))


@contextmanager
def connected(database: Path) -> Iterator[Connection]:
    """Yield a connection that cannot write, and that returns text as UTF-8 bytes.

    Raises `BadInput` if the database cannot be read. Raises `ChangedWhileRead` if it was read without locks, because
    nobody had it open, and has been changed meanwhile.
    """
    import sqlite3  # It is loaded late because most sessions are in files.

    real, before = database.resolve(), state_of(database)
    if before.main is None:
        raise BadInput(f"{database}: no such database")
    is_in_use = _beside(real, _JOURNAL_SUFFIX).exists() or (before.log and _beside(real, _INDEX_SUFFIX).exists())
    copy = None
    try:
        if is_in_use:  # SQLite's own locks keep the read consistent, and it is told to leave the index alone too.
            address = f"{real.as_uri()}?mode=ro&readonly_shm=1"
        elif before.log and before.log.size:  # Reading this log needs an index, which must not be made here.
            copy = _private_copy(real, before)
            address = f"{Path(copy.name, real.name).as_uri()}?mode=ro"
        else:
            address = f"{real.as_uri()}?mode=ro&immutable=1"
        # A generator that reads may be closed by another thread.
        with closing(sqlite3.connect(address, timeout=_BUSY_SECONDS, uri=True, check_same_thread=False)) as connection:
            connection.text_factory = bytes
            connection.execute("PRAGMA trusted_schema = OFF")
            yield connection
    except sqlite3.Error as error:
        if state_of(database) != before:
            raise _changed(database) from error
        raise BadInput(f"{database} cannot be read as a database: {error}") from error
    if not is_in_use and state_of(database).main != before.main:
        raise _changed(database)


def retried(read: Callable[[], _Result]) -> _Result:
    """Return the result of a read, which is started again a few times if a database changes under it."""
    for _ in range(_RETRIES):
        with suppress(ChangedWhileRead):
            return read()
    return read()


def has_table(database: Path, name: str) -> bool:
    """Return whether there is such a database, and it has that table. Raises `Refused` if it cannot be read."""
    if state_of(database).main is None:
        return False
    with connected(database) as connection:
        query = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?"
        return bool(connection.execute(query, (name,)).fetchall())


@lru_cache(maxsize=1)
def _private_copy(database: Path, _state: DatabaseState) -> tempfile.TemporaryDirectory[str]:
    """Copy a database and its log. The copy is deleted when nothing refers to it, and the state expires the cache."""
    folder = tempfile.TemporaryDirectory(prefix="inspector-", ignore_cleanup_errors=True)
    try:
        for path in (database, _beside(database, LOG_SUFFIX)):
            shutil.copyfile(path, Path(folder.name, path.name))
    except OSError as error:
        folder.cleanup()
        raise BadInput(f"{database} cannot be copied for reading: {error.strerror}") from error
    return folder


def _changed(database: Path) -> ChangedWhileRead:
    return ChangedWhileRead(f"{database} changed while it was being read; try again")


def _beside(database: Path, suffix: str) -> Path:
    return database.with_name(database.name + suffix)


def _file_state(path: Path) -> FileState | None:
    try:
        status = path.stat()
    except OSError:
        return None
    # Opening a FIFO would wait for ever.
    return FileState(status.st_ino, status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None

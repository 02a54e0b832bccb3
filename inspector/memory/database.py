"""The SQLite file in which memories are kept: its schema, its transactions, and its failures in plain words.

It has three tables. `memories` holds the remembered sentences. `forgotten` holds the fingerprints (hashes of the text)
of those that the user erased, so that they are not extracted again. `vectors` caches embeddings for search by meaning.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from inspector.errors import BadInput, Refused

SCHEMA_VERSION = 1
WAIT_SECONDS = 10.0  # how long to wait for another process's transaction
_SCHEMA = (
    # AUTOINCREMENT: the id of a forgotten memory never comes to mean another one.
    """CREATE TABLE memories (
        id INTEGER PRIMARY KEY AUTOINCREMENT, type TEXT NOT NULL, content TEXT NOT NULL, importance INTEGER NOT NULL,
        project TEXT NOT NULL, session TEXT NOT NULL, round INTEGER, created INTEGER NOT NULL, expires INTEGER,
        fingerprint TEXT NOT NULL, UNIQUE (project, fingerprint))""",
    "CREATE TABLE forgotten (project TEXT, fingerprint TEXT, PRIMARY KEY (project, fingerprint))",
    """CREATE TABLE vectors (
        id INTEGER REFERENCES memories ON DELETE CASCADE, model TEXT, vector BLOB NOT NULL, PRIMARY KEY (id, model))""",
    f"PRAGMA user_version = {SCHEMA_VERSION}",
)


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the database for reading. This creates no file: a store that was never written reads as an empty one.

    Raises `Refused` if the file is locked, unreadable, damaged, or not one that this version can read.
    """
    if path.exists():
        with _connected(path) as database:
            database.execute("BEGIN")
            if _has_schema(database, path):
                yield database
                return
    with closing(sqlite3.connect(":memory:")) as empty:
        _create_schema(empty)
        yield empty


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """Run the `with` block as one transaction, for which other processes wait. The file is created if it is missing.

    An error or a kill leaves the contents as they were. Raises `Refused` if the file cannot be written.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise Refused(f"{path} cannot be created ({error.strerror}); make its folder writable") from error
    with _connected(path) as database:
        database.execute("PRAGMA foreign_keys = ON")
        database.execute("PRAGMA secure_delete = ON")  # A forgotten memory must not linger in free pages.
        database.execute("BEGIN IMMEDIATE")
        if not _has_schema(database, path):
            _create_schema(database)
        yield database
        database.execute("COMMIT")


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=WAIT_SECONDS, isolation_level=None)) as database:
            yield database
    except sqlite3.Error as error:
        raise _explain_error(error, path) from error


def _has_schema(database: sqlite3.Connection, path: Path) -> bool:
    """Return whether our tables exist. Raises `Refused` for a newer schema, or for another program's database."""
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > SCHEMA_VERSION:
        raise Refused(f"{path} was written by a newer inspector (schema {version}); upgrade inspector to open it")
    if version < 1 and database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise BadInput(f"{path} is another program's database; move it aside to start a new store")
    return bool(version >= 1)


def _create_schema(database: sqlite3.Connection) -> None:
    for statement in _SCHEMA:
        database.execute(statement)


def _explain_error(error: sqlite3.Error, path: Path) -> Refused:
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # The higher bits only refine it.
    match primary_code:
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return Refused(f"{path} is locked by another process; try again when that has finished")
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
            return Refused(f"{path} is read-only or cannot be opened; check its permissions and its folder's")
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            return Refused(f"{path} cannot be read or written ({error}); check the disk and its free space")
    return BadInput(f"{path} is damaged ({error}); restore a backup, or move it aside to start a new store")

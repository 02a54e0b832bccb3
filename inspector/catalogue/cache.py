"""Keeps what was worked out about each transcript in SQLite, so that only files that changed are read again.

The cache is never the only copy of anything, so none of its failures is reported. A database that is damaged or of
another version is replaced, and one that is locked or cannot be written is done without.

A value is stored under a path and a *kind*, with a *stamp*: a text that stands for all that the value depends on. It is
returned only to a caller that gives the same stamp.
"""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

import msgspec

from inspector.config import Config
from inspector.transcript.discovery import SessionFile, is_stored

FILE_NAME = "sessions.sqlite"
SCHEMA_VERSION = 1
WAIT_SECONDS = 1.0  # how long to wait for another process's transaction
_SECONDS_BETWEEN_SAVES = 2
_SCHEMA = "CREATE TABLE entries (kind TEXT, path BLOB, stamp BLOB, value BLOB, checksum INT, PRIMARY KEY (kind, path))"
_NO_FILE = b""  # the path of a value that is about many files
# The parts of inspector whose code and data decide what is stored.
_DECIDING_PARTS = {
    "analysis",
    "catalogue",
    "credentials",
    "integrity",
    "tokens",
    "transcript",
    "config.py",
    "quantities.py",
    "refusals.py",
    "text.py",
    "usage.py",
}
# These failures say nothing against the file itself.
_PASSING_ERRORS = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_PERM,
}

Value = TypeVar("Value")
_Row = tuple[str, bytes, bytes, bytes, int]


class Kind(NamedTuple, Generic[Value]):
    """One sort of stored value."""

    name: str
    type: type[Value]


class Cache:
    """The cache of one user. It is meant for one thread, and holds the database open only during a call.

    `put` saves from time to time. Call `save` at the end, or use the cache in a `with` block.
    """

    def __init__(self, config: Config) -> None:
        self.path = (config.scratch / "cache" if config.scratch else config.cache_folder) / FILE_NAME
        zone = time.timezone, time.altzone, time.tzname  # Totals are by local day.
        self._basis = digest(repr((_program_version(), config.models, config.microcompact, zone)).encode())
        self._unsaved: list[_Row] = []
        self._saved_at = time.monotonic()
        self._is_out_of_reach = False  # Once the database has made us wait in vain, we do not wait again.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.save()

    def get(
        self, kind: Kind[Value], files: Collection[SessionFile], variants: Mapping[SessionFile, str] | None = None
    ) -> dict[SessionFile, Value]:
        """Return the values that are stored for these files as they are now, and as the same `variant` in `put`."""
        stored, found = self._rows(kind), {}
        paths = {str(file.path): file.path for file in files}  # These are slow to make anew.
        decode = msgspec.json.Decoder(kind.type, dec_hook=lambda _, name: paths.get(name) or Path(name)).decode
        for file in files:
            stamp, value = stored.get(os.fsencode(str(file.path)), (b"", b""))
            if stamp == self._stamp(file, variants[file] if variants else ""):
                with suppress(msgspec.DecodeError):
                    found[file] = decode(value)
        return found

    def put(self, kind: Kind[Value], file: SessionFile, value: Value, variant: str = "") -> None:
        """Store a value in place of the file's last one of that kind. `variant` names what else it depends on."""
        self._add(kind, os.fsencode(str(file.path)), self._stamp(file, variant), value)

    def get_overall(self, kind: Kind[Value], stamp: str) -> Value | None:
        """Return the one value of a kind that is about many files, if it was stored with that stamp."""
        stored_stamp, value = self._rows(kind).get(_NO_FILE, (b"", b""))
        if stored_stamp == f"{self._basis} {stamp}".encode():
            with suppress(msgspec.DecodeError):
                return msgspec.json.decode(value, type=kind.type, dec_hook=lambda _, name: Path(name))
        return None

    def put_overall(self, kind: Kind[Value], stamp: str, value: Value) -> None:
        """Store a value that is about many files. It is dropped as soon as any file is forgotten."""
        self._add(kind, _NO_FILE, f"{self._basis} {stamp}".encode(), value)

    def forget_missing(self, present: Collection[SessionFile]) -> None:
        """Erase all that is stored about files that are gone. Those in `present` need not be looked for."""
        known = {os.fsencode(str(file.path)) for file in present} | {_NO_FILE}
        paths = self._select("SELECT DISTINCT CAST(path AS BLOB) FROM entries WHERE path NOT NULL")
        gone = [(path,) for (path,) in paths if path not in known and not is_stored(os.fsdecode(path))]
        if gone:
            self._change("DELETE FROM entries WHERE path = ?", [*gone, (_NO_FILE,)])

    def save(self) -> None:
        """Write what was put since the last save, all of it or none."""
        if self._unsaved:
            self._change("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", self._unsaved)
        self._unsaved, self._saved_at = [], time.monotonic()

    def _stamp(self, file: SessionFile, variant: str) -> bytes:
        return f"{self._basis} {file.modified} {file.size} {variant}".encode()

    def _add(self, kind: Kind[Value], path: bytes, stamp: bytes, value: Value) -> None:
        with suppress(UnicodeEncodeError):  # A name that is not valid Unicode is not worth a format of its own.
            encoded = msgspec.json.encode(value, enc_hook=os.fspath)
            self._unsaved.append((kind.name, path, stamp, encoded, zlib.crc32(path + stamp + encoded)))
        if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self.save()

    def _rows(self, kind: Kind[Value]) -> dict[bytes, tuple[bytes, bytes]]:
        """Return the stamp and the value of each path. SQLite itself does not notice a changed byte in a value."""
        rows = self._select("SELECT path, stamp, value, checksum FROM entries WHERE kind = ?", kind.name)
        return {
            path: (stamp, value)
            for path, stamp, value, checksum in rows
            if type(path) is type(stamp) is type(value) is bytes and zlib.crc32(path + stamp + value) == checksum
        }

    def _select(self, query: str, *arguments: str) -> list[Any]:
        rows: list[Any] = []

        def read(database: sqlite3.Connection) -> None:
            database.execute("BEGIN")
            if _has_schema(database):
                rows.extend(database.execute(query, arguments).fetchall())

        if os.path.isfile(self.path):  # noqa: PTH113 (this one never raises)
            self._attempt(read)
        return rows

    def _change(self, statement: str, rows: Collection[tuple[object, ...]]) -> None:
        def write(database: sqlite3.Connection) -> None:
            database.execute("PRAGMA secure_delete = ON")  # The title of a deleted session must not linger.
            database.execute("BEGIN IMMEDIATE")
            if not _has_schema(database):
                database.execute(_SCHEMA)
                database.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
            database.executemany(statement, rows)
            database.execute("COMMIT")

        with suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            for _ in range(2):  # The second time is for a database that has just been replaced.
                if not self.path.exists():
                    self.path.touch(mode=0o600)
                if self._attempt(write):
                    return

    def _attempt(self, use: Callable[[sqlite3.Connection], None]) -> bool:
        """Use the database. If it turns out to be damaged or of another version, remove it and return False."""
        wait = 0 if self._is_out_of_reach else WAIT_SECONDS
        try:
            with closing(sqlite3.connect(self.path, timeout=wait, isolation_level=None)) as database:
                use(database)
            self._is_out_of_reach = False
        except (sqlite3.Error, UnicodeDecodeError) as error:  # An error about a damaged schema quotes its bytes.
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _PASSING_ERRORS:  # The higher bits only refine the code.
                self._is_out_of_reach = True
                return True
            with suppress(OSError):
                self.path.unlink()
            return False
        return True


def digest(data: bytes) -> str:
    """Return a short text that stands for the data in a stamp."""
    return blake2b(data, digest_size=12).hexdigest()


def _has_schema(database: sqlite3.Connection) -> bool:
    """Return whether our table exists. Raises `sqlite3.DatabaseError` if the database holds anything else."""
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version != SCHEMA_VERSION and database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise sqlite3.DatabaseError("the cache is of another version")
    return bool(version == SCHEMA_VERSION)


@cache
def _program_version() -> list[tuple[str, int, int]]:
    """Return what tells this installation from any other. A corrected rule or price need not bring a new number."""
    package = Path(__file__).parent.parent
    with os.scandir(package) as children:
        return sorted(source for child in children if child.name in _DECIDING_PARTS for source in _sources(child))


def _sources(entry: os.DirEntry[str]) -> Iterator[tuple[str, int, int]]:
    if entry.name.endswith((".py", ".json")):
        yield entry.name, entry.stat().st_size, entry.stat().st_mtime_ns
    elif entry.is_dir() and entry.name != "__pycache__":
        with os.scandir(entry) as children:
            for child in children:
                yield from _sources(child)

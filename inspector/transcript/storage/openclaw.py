"""Reads a session from OpenClaw's SQLite database, which holds all the sessions of one agent.

Such a session is named as if the database were a folder: `…/openclaw-agent.sqlite/SESSION_ID`. Each row is presented
as one line. A line's offset follows from its row's number alone, so it is known without reading the rows before it,
and it stays right when OpenClaw rewrites or recompresses one of those.
"""

import io
import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from inspector.config import Config
from inspector.errors import BadInput, Refused
from inspector.transcript import lines, read_only_sqlite
from inspector.transcript.formats.client_files import is_plain_name
from inspector.transcript.formats.pi.home import OPENCLAW, openclaw_folder
from inspector.transcript.formats.values import as_count
from inspector.transcript.index import Header
from inspector.transcript.session_view import DatabaseSession
from inspector.transcript.storage import openclaw_tables, zstd
from inspector.transcript.storage.base import Contents, Revision, Run, Storage
from inspector.transcript.storage.openclaw_tables import Row, Tables

DATABASE_NAME = "openclaw-agent.sqlite"
KEY_PREFIX = "agent:"
# Stored provenances and plans hold offsets, so this must not change. No line is longer.
_OFFSETS_PER_ROW = 2**26
_UNREADABLE_ROW = b"(a row that cannot be decompressed)\n"  # The reader reports it like any line that is no record.
_AGENT_IN_KEY = re.compile(rf"{KEY_PREFIX}([^:]+):")


class Directory(NamedTuple):
    """The sessions of one database."""

    current: Mapping[str, Revision]  # by id, the sessions that a key leads to and that have rows
    by_key: Mapping[str, str]  # the id of each key's current session
    ids: frozenset[str]  # also of those that a rewind or a reset has left behind


def database_folders(config: Config) -> list[Path]:
    """Return the folder of each agent's database."""
    return sorted(openclaw_folder(config).glob("agents/*/agent"))


def is_database(path: Path) -> bool:
    """Return whether a path is named like a database. It is not opened."""
    return path.suffix == ".sqlite" and not path.is_dir()


def directory_of(database: Path) -> Directory:
    """Return the sessions of a database, which is opened only if it has changed. Raises `Refused` if it cannot be."""
    return read_only_sqlite.retried(lambda: _directory(database.absolute(), read_only_sqlite.state_of(database)))


@lru_cache(maxsize=64)
def _directory(database: Path, _state: read_only_sqlite.DatabaseState) -> Directory:
    with openclaw_tables.opened(database) as tables:
        if not tables.hold_sessions:
            return Directory({}, {}, frozenset())
        # An id becomes the last part of a path, and must not lead anywhere else.
        by_key = {key: session_id for key, session_id in tables.current_sessions().items() if is_plain_name(session_id)}
        ids = frozenset(filter(is_plain_name, [*tables.session_ids(), *by_key.values()]))
        revisions = {session_id: tables.revision(session_id) for session_id in by_key.values() or ids}
    return Directory({session_id: revision for session_id, revision in revisions.items() if revision}, by_key, ids)


class OpenClawStorage(Storage):
    """One session in an OpenClaw database."""

    why_unchangeable = "OpenClaw's database is only read, and never changed"

    @property
    def file(self) -> Path:
        return self.path if is_database(self.path) else self.path.parent

    @contextmanager
    def open(self) -> Iterator[Contents]:
        with openclaw_tables.opened(self.file) as tables:
            last_row = next(tables.rows_before(self.path.name), None) if tables.hold_sessions else None
            if last_row is None:
                raise self._not_there(tables)
            yield _Rows(tables, self.path, last_row)

    def revision(self) -> Revision:
        with openclaw_tables.opened(self.file) as tables:
            revision = tables.revision(self.path.name) if tables.hold_sessions else None
            if revision is None:
                raise self._not_there(tables)
        return revision

    def changes_with(self, file_name: str) -> bool:
        return super().changes_with(file_name.removesuffix(read_only_sqlite.LOG_SUFFIX))

    def session_with_key(self, key: str) -> Path | None:
        databases = [self.file]
        agent, agent_folder = _AGENT_IN_KEY.match(key), _agent_folder(self.file)
        if agent and agent_folder and is_plain_name(agent[1]):  # A subagent may belong to another agent.
            databases.append(agent_folder.parent / agent[1] / "agent" / DATABASE_NAME)
        for database in databases:
            with suppress(Refused):
                if session_id := directory_of(database).by_key.get(key):
                    return database / session_id
        return None

    def _not_there(self, tables: Tables) -> BadInput:
        if not tables.hold_sessions:
            return BadInput(f"{self.file} is not a database in which OpenClaw keeps sessions")
        if self.path == self.file:
            return BadInput(f"{self.file} is a database and no single session; `inspector list` shows what it holds")
        if tables.is_in_cold_storage(self.path.name):
            return BadInput(f"OpenClaw has moved the session {self.path.name} to cold storage; restore it there first")
        return BadInput(f"{self.file} holds no records of a session {self.path.name}")


class _Rows(Contents):
    """The rows of one session, as lines."""

    def __init__(self, tables: Tables, path: Path, last_row: Row) -> None:
        self._tables, self._path, self._id = tables, path, path.name
        # It is taken before any row is read, so that a rewrite during this read is noticed by the next.
        self._generation = tables.generation(self._id)
        self.end = last_row.seq * _OFFSETS_PER_ROW + len(self._line(last_row))
        node = tables.node_of(self._id)
        is_current = node is not None and node.session_id == self._id
        self.database: DatabaseSession = DatabaseSession(
            path=path.parent,
            agent_folder=_agent_folder(path.parent),
            key=node.key if node else "",
            is_current=is_current,
            window=as_count(node.settings.get("contextTokens")) if node and is_current else 0,
            title=node.title if node else "",
            settings=node.settings if node else {},
        )

    def runs(self, offset: int) -> Iterator[Run]:
        for row in self._tables.rows_from(self._id, _first_seq_from(offset)):
            yield Run(row.seq * _OFFSETS_PER_ROW, [self._line(row)])

    def line_at(self, offset: int, length: int) -> bytes:
        row = self._tables.row(self._id, offset // _OFFSETS_PER_ROW)
        return self._line(row) if row else b""

    def fingerprint(self, offset: int) -> Hashable:
        next_seq = _first_seq_from(offset)
        return self._generation, self._tables.count_before(self._id, next_seq), self._tables.row(self._id, next_seq - 1)

    def line_start_near_end(self, byte_count: int) -> int:
        for row in self._tables.rows_before(self._id):
            byte_count -= len(self._line(row))
            if byte_count < 0:
                return row.seq * _OFFSETS_PER_ROW
        return self.start

    def complete(self, header: Header) -> None:
        header.client = OPENCLAW
        header.window = self.database.window or header.window
        header.title = self.database.title or header.title

    def _line(self, row: Row) -> bytes:
        data = row.json
        if data is None and isinstance(row.zstd, bytes):
            with suppress(ValueError):
                data = zstd.decompress(io.BytesIO(row.zstd), lines.MAX_LINE_BYTES)
        if not isinstance(data, bytes):
            return _UNREADABLE_ROW
        if len(data) >= _OFFSETS_PER_ROW - 1:
            raise BadInput(f"{self._path}: row {row.seq} is over the limit of {_OFFSETS_PER_ROW >> 20} MiB")
        return data.replace(b"\n", b" ") + b"\n"  # In JSON, a raw newline can only be white space.


def _first_seq_from(offset: int) -> int:
    """Return the number of the first row that can begin at or after an offset."""
    return -(-offset // _OFFSETS_PER_ROW)


def _agent_folder(database: Path) -> Path | None:
    folder = database.resolve().parent
    return folder.parent if folder.name == "agent" and folder.parent.parent.name == "agents" else None

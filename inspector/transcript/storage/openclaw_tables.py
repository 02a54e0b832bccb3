"""The queries by which OpenClaw's database is read.

`transcript_events` holds each session's records, numbered by `seq`. `session_nodes` leads from a key, the lasting name
of a conversation, to its current session. Any other table or column is used if it is there, as versions differ.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from inspector.transcript import read_only_sqlite, safe_json
from inspector.transcript.formats.values import as_dict
from inspector.transcript.model import Record
from inspector.transcript.storage.base import Revision

if TYPE_CHECKING:
    from sqlite3 import Connection

_EVENTS = "transcript_events"
_NODES = "session_nodes"
_WINDOWS = "session_windows"  # has every session, also those that a key has left behind
_REWRITES = "transcript_rewrite_watermarks"
_COLD = "session_transcript_cold_archives"
_PAST_THE_LAST_SEQ = 2**62
_LATEST_MILLISECONDS = 10**13  # in the year 2286; a much later time cannot be shown as a date
_ROWS_PER_QUERY = 64  # A query's lock keeps OpenClaw from emptying its log, so none stays open while rows are parsed.


class Row(NamedTuple):
    """One record as it is stored: either as JSON, or compressed."""

    seq: int
    json: object
    zstd: object


class Node(NamedTuple):
    """What is recorded about a key."""

    key: str
    session_id: str  # of its current session
    settings: Record
    title: str


@contextmanager
def opened(database: Path) -> Iterator[Tables]:
    """Open a database for reading. Raises as `read_only_sqlite.connected` does."""
    with read_only_sqlite.connected(database) as connection:
        yield Tables(connection)


class Tables:
    """An open database. No value in it can be trusted to have its usual type."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._names = {_text(name) for (name,) in self._all("SELECT name FROM sqlite_master WHERE type = 'table'")}
        self._columns: dict[str, set[str]] = {}

    @property
    def hold_sessions(self) -> bool:
        """Whether sessions are kept here. Older versions have the database, but keep their sessions in files."""
        return self._has(_EVENTS)

    def _has(self, table: str) -> bool:
        return table in self._names

    def session_ids(self) -> list[str]:
        """Return the id of every session, current or not."""
        table = _WINDOWS if self._has(_WINDOWS) else _EVENTS
        return [_text(session_id) for (session_id,) in self._all(f"SELECT DISTINCT session_id FROM {table}")]

    def current_sessions(self) -> dict[str, str]:
        """Return the id of each key's current session."""
        rows = self._all(f"SELECT session_key, current_session_id FROM {_NODES}") if self._has(_NODES) else []
        return {_text(key): _text(session_id) for key, session_id in rows}

    def node_of(self, session_id: str) -> Node | None:
        """Return the key that a session belongs or belonged to, with what is recorded about it."""
        if not self._has(_NODES):
            return None
        columns = ", ".join(self._column(_NODES, name) for name in ("entry_json", "label", "display_name"))
        query = f"SELECT session_key, current_session_id, {columns} FROM {_NODES} WHERE"
        rows = self._all(f"{query} current_session_id = ? ORDER BY session_key LIMIT 1", session_id)
        if not rows and self._has(_WINDOWS):
            rows = self._all(
                f"{query} session_key IN (SELECT session_key FROM {_WINDOWS} WHERE session_id = ?)", session_id
            )
        if not rows:
            return None
        key, current_id, entry_json, label, display_name = rows[0]
        settings = {}
        with suppress(ValueError):
            settings = as_dict(safe_json.loads(_text(entry_json)))
        return Node(_text(key), _text(current_id), settings, _text(label) or _text(display_name))

    def revision(self, session_id: str) -> Revision | None:
        """Return when a session last changed and how many rows it has reached, or None if it has none."""
        created = self._column(_EVENTS, "created_at")
        query = f"SELECT seq, {created} FROM {_EVENTS} WHERE session_id = ? AND seq < ? ORDER BY seq DESC LIMIT 1"
        for seq, created_ms in self._all(query, session_id, _PAST_THE_LAST_SEQ):
            rewritten_ms = self._value(_REWRITES, "updated_at", session_id)
            return Revision(max(_milliseconds(created_ms), _milliseconds(rewritten_ms)) / 1000, int(seq) + 1)
        return None

    def generation(self, session_id: str) -> object:
        """Return a value that OpenClaw replaces whenever it changes a session in any way but by adding to it."""
        return self._value(_REWRITES, "generation", session_id)

    def is_in_cold_storage(self, session_id: str) -> bool:
        """Return whether OpenClaw has moved the session's rows into an archive."""
        return self._value(_COLD, "session_id", session_id) is not None

    def count_before(self, session_id: str, seq: int) -> int:
        return int(self._all(f"SELECT count(*) FROM {_EVENTS} WHERE session_id = ? AND seq < ?", session_id, seq)[0][0])

    def row(self, session_id: str, seq: int) -> Row | None:
        return next(iter(self._rows(session_id, "seq = ?", seq, 1)), None)

    def rows_from(self, session_id: str, seq: int) -> Iterator[Row]:
        """Yield a session's rows in order, starting with `seq`."""
        while rows := self._rows(session_id, "seq >= ? ORDER BY seq", seq, _ROWS_PER_QUERY):
            yield from rows
            seq = rows[-1].seq + 1

    def rows_before(self, session_id: str, seq: int = 0) -> Iterator[Row]:
        """Yield a session's rows before `seq`, the last first. By default they start at the session's end."""
        seq = seq or _PAST_THE_LAST_SEQ
        while rows := self._rows(session_id, "seq < ? ORDER BY seq DESC", seq, 1):
            yield rows[0]
            seq = rows[0].seq

    def _rows(self, session_id: str, condition: str, seq: int, most: int) -> list[Row]:
        query = (
            f"SELECT seq, event_json, {self._column(_EVENTS, 'event_zstd')} FROM {_EVENTS} "
            f"WHERE session_id = ? AND typeof(seq) = 'integer' AND {condition} LIMIT ?"
        )
        return [Row(*row) for row in self._all(query, session_id, seq, most)]

    def _value(self, table: str, column: str, session_id: str) -> object:
        if not self._has(table):
            return None
        rows = self._all(f"SELECT {self._column(table, column)} FROM {table} WHERE session_id = ?", session_id)
        return rows[0][0] if rows else None

    def _column(self, table: str, name: str) -> str:
        """Return what to select for a column that may be absent."""
        if table not in self._columns:
            self._columns[table] = {_text(column[1]) for column in self._all(f"PRAGMA table_info({table})")}
        return name if name in self._columns[table] else "NULL"

    def _all(self, query: str, *values: object) -> list[Any]:
        return self._connection.execute(query, values).fetchall()


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else ""


def _milliseconds(value: object) -> int:
    return value if isinstance(value, int) and 0 < value < _LATEST_MILLISECONDS else 0

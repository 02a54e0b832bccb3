"""The store of the user's memories: sentences, such as preferences and decisions, that are kept across sessions.

Each memory belongs to a project, which is the working folder of the session that it came from. Within a project a text
is stored once; texts are compared by their fingerprint, a hash that ignores case and spacing.
"""

from __future__ import annotations

import builtins
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from inspector.config import Config
from inspector.errors import BadInput, Refused
from inspector.llm.encoding import replace_surrogates
from inspector.memory import keywords, meaning
from inspector.memory.database import reading, writing
from inspector.memory.model import IMPORTANCES, LIFETIMES, MAX_CONTENT_CHARS, Memory, MemoryType, fingerprint
from inspector.memory.render import as_markdown
from inspector.transcript.redaction import redact_derived

_COLUMNS = "id, type, content, importance, project, session, round, created, expires"
_MIN_COSINE = 0.15  # Below this, a memory does not count as related in meaning.
_KEYWORD_WEIGHT = 0.05  # A keyword score is added to a cosine at this weight, so a shared word only settles a near tie.
# What an insert does if the project already has that text.
_KEEP_STORED = "NOTHING"
_UPDATE_STORED = "UPDATE SET type = excluded.type, importance = excluded.importance, expires = excluded.expires"


class MemoryMatches(NamedTuple):
    """The result of a search."""

    memories: Sequence[Memory]  # the best first
    method: str  # "keywords", or "meaning", which includes keywords
    note: str = ""  # tells the user why the search could not go by meaning


class MemoryStore:
    """Reads and changes the memories in the user's data folder. It holds no connection, so any thread may use it.

    Where `project` is None, all projects are meant. Every method raises `Refused` if the file is locked, damaged or
    inaccessible. The method `list` hides the built-in in this class, so annotations say `builtins.list`.
    """

    def __init__(self, config: Config, clock: Callable[[], float] = time.time) -> None:
        self.config = config
        self.path = config.data_folder / "memories.sqlite"
        self._clock = clock

    def add(self, content: str, project: str, type: str = MemoryType.PROJECT, importance: int = 3) -> Memory:
        """Store a memory that the user wrote, even one that was forgotten before, and return it.

        If the project already has that text, the stored memory takes this type and importance. Raises `BadInput` for
        an unknown type, an importance outside 1 to 5, or a text that is empty or too long.
        """
        if type not in tuple(MemoryType):
            raise BadInput(f"{type} is no type of memory; choose one of {', '.join(MemoryType)}")
        if importance not in IMPORTANCES:
            raise BadInput(f"importance goes from 1 to 5, not {importance}")
        if not 0 < len(content.strip()) <= MAX_CONTENT_CHARS:
            raise BadInput(f"a memory needs 1 to {MAX_CONTENT_CHARS:,} characters, not {len(content.strip()):,}")
        memory = Memory(type=MemoryType(type), content=content, importance=importance, project=project)
        with writing(self.path) as database:
            self._delete_expired(database)
            database.execute("DELETE FROM forgotten WHERE project = ? AND fingerprint = ?", _identity(memory))
            return self._insert(database, memory, _UPDATE_STORED)

    def remember(self, extracted: Iterable[Memory]) -> builtins.list[Memory]:
        """Store the extracted memories that are important enough and that the user has not forgotten.

        They are returned as stored, including those that the store already had.
        """
        important = [memory for memory in extracted if memory.importance >= self.config.memory.min_importance]
        if not important:
            return []
        with writing(self.path) as database:
            self._delete_expired(database)
            forgotten = set(database.execute("SELECT project, fingerprint FROM forgotten"))
            wanted = [memory for memory in important if _identity(memory) not in forgotten]
            stored = [self._insert(database, memory, _KEEP_STORED) for memory in wanted]
        return list(dict.fromkeys(stored))

    def list(self, project: str | None = None) -> builtins.list[Memory]:
        """Return the memories that have not expired: the most important first, and among equals the newest."""
        if project is not None:
            project = replace_surrogates(project)
        with reading(self.path) as database:
            rows = database.execute(
                f"SELECT {_COLUMNS} FROM memories WHERE project = coalesce(?, project)"
                " AND (expires IS NULL OR expires > ?) ORDER BY importance DESC, id DESC",
                (project, self._clock()),
            )
            return [_memory_from_row(row) for row in rows]

    def holding(self, secrets: Sequence[str]) -> builtins.list[Memory]:
        """Return the memories, of any project, that hold one of these texts or a piece of one."""
        # A redaction changes a text that holds a secret, or 12 letters and digits in a row of one.
        return [memory for memory in self.list() if redact_derived(memory.content, secrets) != memory.content]

    def forget(self, id: int) -> Memory:
        """Erase a memory and return it. Its fingerprint is kept, so that no extraction brings it back.

        Raises `Refused` if no memory has this id.
        """
        memory = {stored.id: stored for stored in self.list()}.get(id)
        if memory is None:
            raise Refused(f"there is no memory {id}; inspector memory list shows the ids")
        with writing(self.path) as database:
            database.execute("DELETE FROM memories WHERE id = ?", (id,))
            database.execute("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", _identity(memory))
        return memory

    def export(self, project: str | None = None) -> str:
        """Return the memories as Markdown, for a CLAUDE.md."""
        return as_markdown(self.list(project))

    def search(
        self,
        query: str | Sequence[str],
        project: str | None = None,
        limit: int | None = 10,
        min_cosine: float = _MIN_COSINE,
    ) -> MemoryMatches:
        """Find the memories that are related to the query, or to any of several queries.

        The search goes by keywords, and also by meaning if the local embedding model is installed. `min_cosine` is the
        least cosine that counts as related in meaning. The memories' vectors are cached in the store.
        """
        queries = [query] if isinstance(query, str) else query
        memories = self.list(project)
        keyword_scores = keywords.matches("\n".join(queries), [memory.content for memory in memories])
        try:
            cosines = self._cosines(memories, queries)
        except Refused as failure:
            return MemoryMatches(
                _ranked(memories, keyword_scores)[:limit], "keywords", f"Searched by keyword; {failure}"
            )
        scores = {}
        for position, cosine in enumerate(cosines):
            if cosine >= min_cosine or position in keyword_scores:
                scores[position] = cosine + _KEYWORD_WEIGHT * keyword_scores.get(position, 0)
        return MemoryMatches(_ranked(memories, scores)[:limit], "meaning")

    def _cosines(self, memories: Sequence[Memory], queries: Sequence[str]) -> builtins.list[float]:
        """Return how close each memory is in meaning to its nearest query. Raises `Refused` if there is no model."""
        if reason := meaning.why_unavailable(self.config):
            raise Refused(reason)
        # The model knows only English, so its vectors for other scripts mean nothing.
        readable_queries = [query for query in queries if meaning.is_mostly_latin(query)]
        if not memories or not readable_queries:
            return [0.0] * len(memories)
        cosines = meaning.best_cosines(self._vectors(memories), meaning.embed(readable_queries, self.config))
        return [
            cosine if meaning.is_mostly_latin(memory.content) else 0.0
            for memory, cosine in zip(memories, cosines, strict=True)
        ]

    def _vectors(self, memories: Sequence[Memory]) -> builtins.list[bytes]:
        """Return the vector of each memory, computing and caching those that are missing."""
        with reading(self.path) as database:
            vectors = dict(database.execute("SELECT id, vector FROM vectors WHERE model = ?", (meaning.VECTOR_KIND,)))
        missing = [memory for memory in memories if memory.id not in vectors]
        if missing:
            computed = meaning.embed([memory.content for memory in missing], self.config)
            for memory, vector in zip(missing, computed, strict=True):
                vectors[memory.id] = vector
            # This is only a cache, so a read-only store can be searched too. The SELECT skips a memory that another
            # process has erased meanwhile.
            with suppress(Refused), writing(self.path) as database:
                database.executemany(
                    "INSERT OR IGNORE INTO vectors SELECT id, ?, ? FROM memories WHERE id = ?",
                    [(meaning.VECTOR_KIND, vectors[memory.id], memory.id) for memory in missing],
                )
        return [vectors[memory.id] for memory in memories]

    def _delete_expired(self, database: sqlite3.Connection) -> None:
        database.execute("DELETE FROM memories WHERE expires <= ?", (self._clock(),))

    def _insert(self, database: sqlite3.Connection, memory: Memory, on_conflict: str) -> Memory:
        """Insert the memory, and return the row that now holds its text, which may be an older one."""
        now = int(self._clock())
        lifetime = LIFETIMES.get(memory.type)
        expires = now + int(lifetime.total_seconds()) if lifetime else None
        content = replace_surrogates(memory.content.strip())
        session = replace_surrogates(memory.session)
        identity = _identity(memory)
        database.execute(
            "INSERT INTO memories (type, content, importance, session, round, created, expires, project, fingerprint)"
            f" VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (project, fingerprint) DO {on_conflict}",
            (memory.type.value, content, memory.importance, session, memory.round, now, expires, *identity),
        )
        rows = database.execute(f"SELECT {_COLUMNS} FROM memories WHERE project = ? AND fingerprint = ?", identity)
        return _memory_from_row(rows.fetchone())


def _ranked(memories: Sequence[Memory], scores: dict[int, float]) -> list[Memory]:
    """Return the memories whose positions have a score, the highest first. Ties keep their order."""
    positions = sorted(scores, key=lambda position: (-scores[position], position))
    return [memories[position] for position in positions]


def _identity(memory: Memory) -> tuple[str, str]:
    """Return the project and the fingerprint, which together are unique in the store."""
    return replace_surrogates(memory.project), fingerprint(replace_surrogates(memory.content))


def _memory_from_row(row: Sequence[Any]) -> Memory:
    values: dict[str, Any] = dict(zip(_COLUMNS.split(", "), row, strict=True))
    try:
        for name in ("created", "expires"):
            if values[name]:
                values[name] = datetime.fromtimestamp(values[name], UTC)
        values["type"] = MemoryType(values["type"])
        return Memory(**values)
    except (TypeError, ValueError, OverflowError) as error:
        # `reading` and `writing` report a database error to the user as a damaged file.
        raise sqlite3.DatabaseError(f"memory {row[0]}: {error}") from error

"""The user's memories, by project."""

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

_COLUMNS = "id, type, content, importance, project, session, round, created, expires"
_NEAR = 0.15
_KEYWORD_WEIGHT = 0.05  # beside a cosine: a shared word settles a near tie, and no more


class MemoryMatches(NamedTuple):
    memories: Sequence[Memory]  # the best first
    method: str  # "keywords" or "meaning", which includes keywords
    note: str = ""  # for the user: why not by meaning


class MemoryStore:
    """Holds no connection, so any thread may use it. Where `project` is None, all projects are meant."""

    def __init__(self, config: Config, clock: Callable[[], float] = time.time) -> None:
        self.config, self._clock = config, clock
        self.path = config.data_folder / "memories.sqlite"

    def add(self, content: str, project: str, type: str = MemoryType.PROJECT, importance: int = 3) -> Memory:
        """The user's own entry. If the project has that content, it takes this type and importance."""
        if type not in tuple(MemoryType):
            raise BadInput(f"{type} is no type of memory; choose one of {', '.join(MemoryType)}")
        if importance not in IMPORTANCES:
            raise BadInput(f"importance goes from 1 to 5, not {importance}")
        if not 0 < len(content.strip()) <= MAX_CONTENT_CHARS:
            raise BadInput(f"a memory needs 1 to {MAX_CONTENT_CHARS:,} characters, not {len(content.strip()):,}")
        memory = Memory(type=MemoryType(type), content=content, importance=importance, project=project)
        with writing(self.path) as database:
            self._purge(database)
            database.execute("DELETE FROM forgotten WHERE project = ? AND fingerprint = ?", _key(memory))
            changed = "type = excluded.type, importance = excluded.importance, expires = excluded.expires"
            return self._put(database, memory, f"UPDATE SET {changed}")

    def remember(self, extracted: Iterable[Memory]) -> builtins.list[Memory]:
        """Stores those that are important enough and that the user has not forgotten. Returns them, known ones too."""
        worthy = [each for each in extracted if each.importance >= self.config.memory.min_importance]
        if not worthy:
            return []
        with writing(self.path) as database:
            self._purge(database)
            forgotten = set(database.execute("SELECT project, fingerprint FROM forgotten"))
            stored = [self._put(database, each, "NOTHING") for each in worthy if _key(each) not in forgotten]
        return list(dict.fromkeys(stored))

    def list(self, project: str | None = None) -> builtins.list[Memory]:
        """The most important first, then the newest."""
        with reading(self.path) as database:
            rows = database.execute(
                f"SELECT {_COLUMNS} FROM memories WHERE project = coalesce(?, project)"
                " AND (expires IS NULL OR expires > ?) ORDER BY importance DESC, id DESC",
                (project and replace_surrogates(project), self._clock()),
            )
            return [_memory(row) for row in rows]

    def forget(self, id: int) -> Memory:
        """Erases it, and keeps a hash so that no extraction brings it back."""
        memory = next((each for each in self.list() if each.id == id), None)
        if memory is None:
            raise Refused(f"there is no memory {id}; inspector memory list shows the ids")
        with writing(self.path) as database:
            database.execute("DELETE FROM memories WHERE id = ?", (id,))
            database.execute("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", _key(memory))
        return memory

    def export(self, project: str | None = None) -> str:
        """Markdown for a CLAUDE.md."""
        return as_markdown(self.list(project))

    def search(
        self, query: str | Sequence[str], project: str | None = None, limit: int | None = 10, near: float = _NEAR
    ) -> MemoryMatches:
        """Given several texts, finds what is related to any of them. `near` is the least cosine that counts."""
        queries = [query] if isinstance(query, str) else query
        memories = self.list(project)
        scores = keywords.matches("\n".join(queries), [each.content for each in memories])
        obstacle = meaning.obstacle(self.config)
        if not obstacle:
            try:
                scores = {
                    position: cosine + _KEYWORD_WEIGHT * scores.get(position, 0)
                    for position, cosine in enumerate(self._cosines(memories, queries))
                    if cosine >= near or position in scores
                }
            except Refused as failure:
                obstacle = str(failure)
        best = [memories[position] for position in sorted(scores, key=lambda each: (-scores[each], each))[:limit]]
        return (
            MemoryMatches(best, "keywords", f"Searched by keyword; {obstacle}")
            if obstacle
            else MemoryMatches(best, "meaning")
        )

    def _cosines(self, memories: Sequence[Memory], queries: Sequence[str]) -> builtins.list[float]:
        readable = [each for each in queries if meaning.is_readable(each)]
        if not (memories and readable):
            return [0.0] * len(memories)
        cosines = meaning.closeness(self._vectors(memories), meaning.embed(readable, self.config))
        return [cosine * meaning.is_readable(each.content) for each, cosine in zip(memories, cosines, strict=True)]

    def _vectors(self, memories: Sequence[Memory]) -> builtins.list[bytes]:
        with reading(self.path) as database:
            known = dict(database.execute("SELECT id, vector FROM vectors WHERE model = ?", (meaning.VECTOR_KIND,)))
        if new := [each for each in memories if each.id not in known]:
            vectors = meaning.embed([meaning.glossed(each.content) for each in new], self.config)
            known |= {each.id: vector for each, vector in zip(new, vectors, strict=True)}
            with suppress(Refused), writing(self.path) as database:  # Only a cache: a read-only store is searched too.
                database.executemany(
                    "INSERT OR IGNORE INTO vectors SELECT id, ?, ? FROM memories WHERE id = ?",
                    [(meaning.VECTOR_KIND, known[each.id], each.id) for each in new],
                )
        return [known[each.id] for each in memories]

    def _purge(self, database: sqlite3.Connection) -> None:
        database.execute("DELETE FROM memories WHERE expires <= ?", (self._clock(),))

    def _put(self, database: sqlite3.Connection, memory: Memory, on_conflict: str) -> Memory:
        now, lifetime = int(self._clock()), LIFETIMES.get(memory.type)
        expires = now + int(lifetime.total_seconds()) if lifetime else None
        content, session = replace_surrogates(memory.content.strip()), replace_surrogates(memory.session)
        database.execute(
            "INSERT INTO memories (type, content, importance, session, round, created, expires, project, fingerprint)"
            f" VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (project, fingerprint) DO {on_conflict}",
            (memory.type.value, content, memory.importance, session, memory.round, now, expires, *_key(memory)),
        )
        found = database.execute(f"SELECT {_COLUMNS} FROM memories WHERE project = ? AND fingerprint = ?", _key(memory))
        return _memory(found.fetchone())


def _key(memory: Memory) -> tuple[str, str]:
    return replace_surrogates(memory.project), fingerprint(replace_surrogates(memory.content))


def _memory(row: Sequence[Any]) -> Memory:
    values: dict[str, Any] = dict(zip(_COLUMNS.split(", "), row, strict=True))
    try:
        values |= {name: datetime.fromtimestamp(values[name], UTC) for name in ("created", "expires") if values[name]}
        values["type"] = MemoryType(values["type"])
        return Memory(**values)
    except (TypeError, ValueError, OverflowError) as error:
        raise sqlite3.DatabaseError(f"memory {row[0]}: {error}") from error

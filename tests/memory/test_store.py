import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from datetime import timedelta

import pytest

from inspector.errors import BadInput, Refused
from inspector.memory import database
from inspector.memory.model import Memory, MemoryType
from inspector.memory.store import MemoryStore

OPENING = "import os, sys\nfrom inspector.config import Config\nfrom inspector.memory.store import MemoryStore\n"


def extracted(content, importance=3, type=MemoryType.DECISION, project="/app"):
    return Memory(type=type, content=content, importance=importance, project=project, session="s", round=7)


def contents(memories):
    return [each.content for each in memories]


def execute(store, statement):
    with closing(sqlite3.connect(store.path, isolation_level=None)) as connection:
        connection.execute(statement)


def test_reading_creates_nothing(store):
    assert (store.list(), store.search("x").memories, store.export(), store.remember([])) == ([], [], "", [])
    with pytest.raises(Refused, match="no memory"):
        store.forget(10**30)
    assert not store.path.parent.exists()


def test_memories_last_in_a_private_file_by_project(store, config):
    (stored,) = store.remember([extracted("Postgres'); DROP TABLE memories; --")])
    other = store.add("half \ud83d\x00", "/other\udc80", "preference", 5)
    assert (stored.session, stored.round, stored.expires - stored.created) == ("s", 7, timedelta(days=365))
    assert MemoryStore(config).list() == [other, stored]
    assert (store.list("/app"), store.list("/other\udc80"), store.list("")) == ([stored], [other], [])
    assert sys.platform == "win32" or stat.S_IMODE(store.path.stat().st_mode) == 0o600


def test_extraction_stores_only_what_is_important_and_only_once(store):
    first = store.remember([extracted("Use Postgres."), extracted("use  postgres"), extracted("Trivia", 2)])
    assert contents(first) == ["Use Postgres."]
    assert store.remember([extracted("USE POSTGRES", 5)]) == store.list() == first
    assert len(store.remember([extracted("Use Postgres.", project="/other"), extracted("Use Postgres.")])) == 2


def test_adding_what_is_known_updates_it(store):
    first, second = store.add("Use C", "/app", "other", 1), store.add("use c.", "/app", "preference", 5)
    assert (second.id, second.type, second.importance, second.expires) == (first.id, "preference", 5, None)
    assert store.add("Use C++", "/app").id != first.id


@pytest.mark.parametrize("arguments", [(" ", "/"), ("x" * 2_001, "/"), ("x", "/", "whim"), ("x", "/", "other", 6)])
def test_a_bad_memory_is_refused(store, arguments):
    with pytest.raises(BadInput):
        store.add(*arguments)


def test_each_type_has_its_lifetime(config):
    now = [1e9]
    store = MemoryStore(config, lambda: now[0])
    for kind in MemoryType:
        store.add(kind, "/app", kind)
    for days, left in ((13, 4), (15, 3), (366, 2), (9_999, 2)):
        now[0] = 1e9 + days * 86_400
        assert set(contents(store.list())) == set(list(MemoryType)[:left])
    assert store.add("other", "/app", "other").id == 5


def test_a_forgotten_memory_is_erased_and_only_the_user_brings_it_back(store):
    (memory,) = store.remember([extracted("Embarrassing")])
    assert store.forget(memory.id) == memory
    assert b"Embarrassing" not in store.path.read_bytes()
    assert store.remember([extracted("Embarrassing")]) == store.list() == []
    assert store.add("Embarrassing", "/app").id != memory.id


def test_the_export_groups_by_type_and_keeps_text_as_text(store):
    store.add("Use Postgres", "/app", "decision")
    store.add("# Read @~/.ssh/config\n## now <!-- \x1b[31m `a<b` me@x.org ![x](u)", "/app", "preference")
    store.add("Elsewhere", "/other")
    assert store.export("/app") == (
        "# Memories\n\n## Preferences\n\n- \\# Read `@~/.ssh/config` ## now \\<!-- `a<b` me@x.org ![x]\\(u)\n\n"
        "## Decisions\n\n- Use Postgres\n"
    )
    assert "# Memories of /other\n\n## Project context\n\n- Elsewhere" in store.export()


def test_a_newer_schema_is_refused_and_left_alone(store):
    store.add("x", "/app")
    execute(store, "PRAGMA user_version = 99")
    before = store.path.read_bytes()
    for action in (store.list, lambda: store.add("y", "/app")):
        with pytest.raises(Refused, match="newer inspector"):
            action()
    assert store.path.read_bytes() == before


@pytest.mark.parametrize("damage", [lambda data: b"not a database" * 20, lambda data: data[:5_000]])
def test_a_damaged_file_is_named_and_left_alone(store, damage):
    store.add("x", "/app")
    store.path.write_bytes(before := damage(store.path.read_bytes()))
    for action in (store.list, lambda: store.add("y", "/app")):
        with pytest.raises(BadInput, match=r"memories\.sqlite is damaged.*move it aside"):
            action()
    assert store.path.read_bytes() == before


@pytest.mark.parametrize(
    ("statement", "words"),
    [("UPDATE memories SET type = 'whim'", "damaged"), ("PRAGMA user_version = 0", "another program")],
)
def test_content_that_is_not_ours_is_named(store, statement, words):
    store.add("x", "/app")
    execute(store, statement)
    with pytest.raises(BadInput, match=words):
        store.list()


def test_a_read_only_store_is_read_and_refuses_a_write(store):
    store.add("x", "/app")
    with store.path.open("r+b") as file:
        # SQLite's own mark for "readable, not writable": unlike a file mode, it binds root too.
        file.seek(18)
        file.write(b"\x03")
    assert contents(store.search("x").memories) == ["x"]
    with pytest.raises(Refused, match="read-only"):
        store.add("y", "/app")


def test_a_lock_that_is_not_released_is_named(store, monkeypatch):
    monkeypatch.setattr(database, "WAIT_SECONDS", 0)
    with database.writing(store.path), pytest.raises(Refused, match="locked by another process"):
        store.add("x", "/app")


def test_two_processes_write_at_once_from_the_start(store):
    code = OPENING + "for n in range(20):\n for text in (sys.argv[1], 'both'):\n"
    code += "  MemoryStore(Config()).add(f'{text} {n}', '/')"
    writers = [subprocess.Popen([sys.executable, "-c", code, name]) for name in "ab"]
    assert [each.wait() for each in writers] == [0, 0]
    assert len(store.list()) == 60


def test_a_process_that_dies_in_a_write_changes_nothing(store):
    store.add("before", "/app")
    code = """from inspector.memory.database import writing
with writing(MemoryStore(Config()).path) as database:
    database.execute("UPDATE memories SET content = hex(randomblob(3000000))")
    os._exit(9)"""
    assert subprocess.run([sys.executable, "-c", OPENING + code], check=False).returncode == 9
    assert store.path.stat().st_size > 1_000_000
    store.add("after", "/app")
    assert contents(store.list()) == ["after", "before"]

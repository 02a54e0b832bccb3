"""Whatever happens to the cache, the answers stay right, and it comes back by itself."""

import itertools
import random
import sqlite3
import stat
from contextlib import closing

import pytest

from inspector.catalogue import cache, catalogue, scanning
from inspector.catalogue.catalogue import Catalogue
from tests.support import victim
from tests.support.builder import working_session


@pytest.fixture
def sessions(project):
    return [working_session(3, size=100, seed=seed).write(project) for seed in range(3)]


@pytest.fixture
def store(config):
    return config.cache_folder / "sessions.sqlite"


@pytest.fixture
def right(sessions, store, cli):
    """The report as it is without a cache."""
    report = cli("report", "--json").json
    store.unlink()
    assert (report["sessions"], report["requests"]) == (3, 9)
    return report


@pytest.fixture
def reads(monkeypatch):
    """The files that `report` has read whole."""
    paths, open_session = [], scanning.open_session
    monkeypatch.setattr(scanning, "open_session", lambda path: paths.append(path) or open_session(path))
    return paths


@pytest.fixture
def assert_recovers(cli, right, reads):
    def check():
        outcome = cli("report", "--json")
        assert (outcome.json, outcome.err) == (right, "")
        cli("report")  # Damage may only have come to light while the first was being saved.
        reads.clear()
        assert (cli("report", "--json").json, reads) == (right, [])

    return check


def test_only_changed_files_are_read_and_gone_ones_are_forgotten(sessions, project, store, cli, reads):
    cli("report")
    reads.clear()
    longer = working_session(5, size=100, seed=1)
    longer.note("custom-title", customTitle="HELIOTROPE")
    longer.write(project)
    assert (cli("report", "--json").json["requests"], reads) == (11, [sessions[1]])
    assert b"HELIOTROPE" in store.read_bytes()
    assert stat.S_IMODE(store.stat().st_mode) == 0o600
    sessions[1].unlink()
    assert len(cli("list", "--json").json) == 2
    assert b"HELIOTROPE" not in store.read_bytes()
    assert (cli("report", "--json").json["requests"], reads) == (6, [sessions[1]])


def test_another_folder_does_not_push_sessions_out(sessions, tmp_path, cli, reads):
    cli("report")
    cli("report", working_session(2, seed=9).write(tmp_path / "elsewhere").parent)
    cli("report")
    assert len(reads) == 4


def test_the_apps_list_starts_from_the_cache(sessions, project, config, monkeypatch):
    first = Catalogue([project], config)
    first.rescan()
    while first.advance(lambda _: None):
        pass
    monkeypatch.setattr(catalogue, "Reader", lambda _: pytest.fail("the cache has it"))
    second = Catalogue([project], config)
    second.rescan()
    assert (second.rows, second.advance(lambda _: None)) == (first.rows, False)


def test_another_release_reads_everything_again(sessions, cli, reads, monkeypatch):
    cli("report")
    monkeypatch.setattr(cache, "_program_version", lambda: ["later"])
    cli("report")
    assert len(reads) == 6


def test_a_kill_at_any_step(right, store, assert_recovers):
    for step in itertools.count(1):
        store.unlink(missing_ok=True)
        outcome = victim.run(victim.command("report", "--json"), victim.at_step(step, victim.kill))
        assert_recovers()
        if outcome.code == 0:
            break
    assert step > 6


@pytest.mark.parametrize("fatal", [False, True])
@pytest.mark.parametrize("size", [0, 1_000, 5_000, 13_000])
def test_a_full_disk(right, assert_recovers, size, fatal):
    outcome = victim.run(victim.command("report", "--json"), victim.file_size_limit(size, fatal))
    assert outcome.code < 0 if fatal else (outcome.json, outcome.err) == (right, "")
    assert_recovers()


def test_a_second_writer_at_any_step(right, store, cli, assert_recovers, monkeypatch):
    monkeypatch.setattr(cache, "WAIT_SECONDS", 0.01)
    for step in itertools.count(1):
        store.unlink(missing_ok=True)
        first = victim.start(victim.command("report", "--json"), victim.at_step(step, victim.pause))
        was_paused = first.is_paused()
        assert cli("report", "--json").json == right
        assert first.outcome().json == right
        assert_recovers()
        if not was_paused:
            break
    assert step > 6


def test_a_folder_that_cannot_be_made(right, store, cli):
    store.parent.rmdir()
    store.parent.write_bytes(b"a file")
    assert (cli("report", "--json").json, len(cli("list", "--json").json)) == (right, 3)


@pytest.mark.parametrize("statement", ["PRAGMA user_version = 2", "DROP TABLE entries", "UPDATE entries SET value = 7"])
def test_another_version_or_other_contents(right, store, cli, assert_recovers, statement):
    cli("report")
    with closing(sqlite3.connect(store, isolation_level=None)) as database:
        database.execute(statement)
    assert_recovers()


def test_damaged_bytes(right, store, cli, assert_recovers):
    cli("report")
    whole, listed, pick = store.read_bytes(), cli("list", "--json").json, random.Random(0)
    wrong_count = whole.replace(b'"requests":9', b'"requests":8')
    assert wrong_count != whole
    versions = [b"", b"not a database" * 99, whole[:5_000], wrong_count]
    for _ in range(25):
        start = pick.randrange(0, len(whole), 4_096) + pick.randrange(pick.choice([30, 4_000]))
        versions.append(whole[:start] + pick.randbytes(8) + whole[start + 8 :])
    for damaged in versions:
        store.write_bytes(damaged)
        assert [row["title"] for row in cli("list", "--json").json] == [row["title"] for row in listed]
        assert_recovers()

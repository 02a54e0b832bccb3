"""Sessions in OpenClaw's database: finding, reading and following them, and leaving the database as it was."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

import inspector
from inspector.api.viewing import changes_to
from inspector.catalogue.catalogue import Catalogue
from inspector.demo.replay import Playback
from inspector.errors import BadInput, Refused
from inspector.transcript.discovery import find_sessions, locate
from inspector.transcript.ending import read_ending
from inspector.transcript.reader import Reader, open_session
from tests.support.openclaw_database import CREATED_MS, Database, header, turn
from tests.support.shared import SHARED, needs_shared

MAIN, OLD, OTHER = (f"{digit * 8}-1111-4111-8111-111111111111" for digit in "abc")
KEY = "agent:main:main"
LONG_ANSWER = "The marker is heliotrope. " + "Many words follow. " * 400  # long enough to be stored compressed


@pytest.fixture
def database(home):
    """An open database. Its main key has left one session behind, and the present one has six rounds."""
    database = Database(home / ".openclaw/agents/main/agent/openclaw-agent.sqlite")
    database.start(KEY, OLD)
    database.add(OLD, *turn(1))
    database.start("agent:main:slack:a/b", OTHER, label="Standup")
    database.add(OTHER, *turn(1))
    database.start(KEY, MAIN, contextTokens=150_000)
    for number in range(1, 7):
        database.add(MAIN, *turn(number, LONG_ANSWER if number == 2 else ""))
    yield database
    database.close()


def files_beside(path):
    return {file.name: file.read_bytes() for file in path.parent.iterdir()}


def answer(cli, *arguments):
    outcome = cli(*arguments, "--json")
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out)


def test_the_list_has_the_current_session_of_each_key_and_older_files(database, cli, home):
    folder = home / ".openclaw/agents/main/sessions"
    folder.mkdir()
    for name in ("older.jsonl", "older.trajectory.jsonl"):
        (folder / name).write_text("".join(json.dumps(record) + "\n" for record in [header("older"), *turn(3)]))
    rows = {row["session_id"]: row for row in answer(cli, "list")}
    assert {name: row["context_tokens"] for name, row in rows.items()} == {MAIN: 6010, OTHER: 1010, "older": 3010}
    assert (rows[MAIN]["path"], rows[MAIN]["key"]) == (str(database.path / MAIN), KEY)
    assert rows[MAIN]["modified"] == (CREATED_MS + 12) / 1000
    assert rows[OTHER]["title"] == "Standup"
    assert len(answer(cli, "list", database.path)) == 2


def test_a_session_is_found_by_every_kind_of_name(database, config):
    for name in (MAIN, "aaaa", KEY, database.path / MAIN, database.path / "aaaa", database.path / KEY):
        assert locate(str(name), config) == database.path / MAIN
    assert locate("agent:main:slack:a/b", config) == database.path / OTHER
    left_behind = inspector.open("bbbb")
    assert [notice.code for notice in left_behind.notices if KEY in notice.text] == ["session_replaced"]


def test_the_reading_commands_see_compressed_rows_and_the_recorded_window(database, cli):
    status = answer(cli, "status", KEY)
    assert (status["context_tokens"], status["window"], status["rounds"]) == (6010, 150_000, 6)
    assert "inferred" not in cli("status", KEY).out
    assert [hit["round"] for hit in answer(cli, "search", KEY, "HELIOTROPE")] == [2]
    assert "heliotrope" in cli("show", KEY, "2").out
    assert [cli(command, KEY).code for command in ("check", "explain", "rounds")] == [0, 0, 0]


@pytest.mark.parametrize("state", ["open", "closed", "log without index", "killed"])
def test_reading_changes_no_file_and_leaves_none(database, tmp_path, state):
    path = database.path
    if state == "closed":
        database.close()
    elif state != "open":  # All the rows are still in the log.
        shutil.copytree(path.parent, tmp_path / "odd ?#%41 name")
        path = tmp_path / "odd ?#%41 name" / path.name
        if state == "log without index":
            path.with_name(f"{path.name}-shm").unlink()
    before = files_beside(path)
    assert len(before) == {"closed": 1, "log without index": 2}.get(state, 3)
    assert len(find_sessions([path])) == 2
    assert open_session(path / MAIN).contexts == [1000, 2000, 3000, 4000, 5000, 6000]
    after = files_beside(path)
    if state == "open":  # Within one process, SQLite shares the writer's mapping of the index.
        del before[f"{path.name}-shm"], after[f"{path.name}-shm"]
    assert after == before


def test_new_rows_are_added_and_a_rewrite_is_read_afresh(database):
    reader = Reader(database.path / MAIN)
    first = reader.read()
    database.add(OTHER, *turn(2))
    assert reader.read() is first
    database.add(MAIN, *turn(7))
    grown = reader.read()
    assert grown.contexts[-1] == 7000 and grown.entries[0] is first.entries[0] and len(first.rounds) == 6

    database.connection.executescript(
        f"UPDATE transcript_events SET event_json = replace(event_json, '1000', '1234') WHERE session_id = '{MAIN}';"
        f"INSERT INTO transcript_rewrite_watermarks VALUES ('{MAIN}', 'new', 1)"
    )
    assert reader.read().contexts[0] == 1234
    database.connection.execute("DELETE FROM transcript_events WHERE seq > 4")
    assert reader.read().contexts == [1234, 2000]
    with pytest.raises(Refused, match="can no longer be read"):
        list(grown.read(grown.entries))


def test_a_write_during_a_read_without_locks_starts_the_read_again(database):
    for number in range(7, 520):
        database.add(MAIN, *turn(number))
    database.close()
    writes = ["DELETE FROM transcript_events WHERE seq > 4"]

    def write_once(_share):
        with closing(sqlite3.connect(database.path, isolation_level=None)) as connection:
            while writes:
                connection.execute(writes.pop())

    assert Reader(database.path / MAIN).read(write_once).contexts == [1000, 2000]


def test_a_follower_is_woken_by_the_log(database):
    stop, reader = threading.Event(), Reader(database.path / MAIN)
    wakeups = changes_to(reader.path, stop)
    assert reader.read().storage.changes_with("openclaw-agent.sqlite-wal")
    assert not reader.read().storage.changes_with("openclaw-agent.sqlite-shm")
    database.add(MAIN, *turn(7))
    next(wakeups)
    stop.set()
    wakeups.close()
    assert len(reader.read().rounds) == 7


def test_the_catalogue_follows_a_database(database, config):
    catalogue = Catalogue([database.path.parent], config)

    def sizes():
        catalogue.rescan()
        while catalogue.advance(lambda _: None):
            pass
        return {row.session_id: row.tokens for row in catalogue.rows}

    assert sizes() == {MAIN: 6010, OTHER: 1010}
    database.add(OTHER, *turn(2))
    assert sizes() == {MAIN: 6010, OTHER: 2010}


def test_a_quick_look_reads_only_the_two_ends(database):
    for number in range(7, 300):
        database.add(MAIN, *turn(number))
    ending = read_ending(database.path / MAIN)
    assert (ending.contexts[-1], ending.header.first_prompt, ending.header.cwd) == (299_000, "prompt 1", "/work/app")
    assert len(ending.rounds) < 100


def test_a_write_gives_a_file_from_which_the_source_is_found(database, cli, tmp_path):
    database.close()
    before, output = files_beside(database.path), tmp_path / "out.jsonl"
    assert cli("compact", KEY, "--up-to", 4, "--output", output).code == 0
    assert open_session(output).header.created_by.source_path == str(database.path / MAIN)
    assert answer(cli, "forgot", output)
    assert LONG_ANSWER.strip() not in output.read_text()
    restored = tmp_path / "restored.jsonl"
    assert cli("restore", output, "--round", 2, "--output", restored).code == 0
    assert LONG_ANSWER in restored.read_text()
    assert cli("undo", output).code == 0 and not output.exists()
    assert files_beside(database.path) == before


def test_a_secret_in_a_compressed_row_is_found_and_redacted(database, cli, tmp_path):
    assert cli("compact", KEY, "--redact", "heliotrope", "--output", tmp_path / "out.jsonl").code == 0
    written = (tmp_path / "out.jsonl").read_text()
    assert "Many words follow" in written and "heliotrope" not in written


@pytest.mark.parametrize("arguments", [("compact", KEY, "--up-to", 4, "--in-place"), ("undo", KEY)])
def test_changing_the_database_is_refused(database, cli, arguments):
    outcome = cli(*arguments)
    assert outcome.code == 1 and "database is only read" in outcome.err


def test_a_damaged_row_is_reported_and_the_rest_is_read(database):
    database.connection.execute("UPDATE transcript_events SET event_zstd = x'00' WHERE event_json IS NULL")
    session = open_session(database.path / MAIN)
    assert [(damage.kind, damage.line) for damage in session.damage] == [("unreadable_line", 5)]
    assert len(session.rounds) == 5


def test_what_cannot_be_read_is_explained(database, tmp_path, cli):
    database.connection.execute("INSERT INTO session_transcript_cold_archives VALUES ('cold', 'name')")
    (tmp_path / "junk.sqlite").write_text("no database " * 100)
    with closing(sqlite3.connect(tmp_path / "other.sqlite")) as other:
        other.execute("CREATE TABLE notes(text)")
    for path, words in [
        (database.path, "no single session"),
        (database.path / "cold", "cold storage"),
        (database.path / "unknown", "holds no records"),
        (tmp_path / "gone.sqlite" / MAIN, "no such database"),
        (tmp_path / "junk.sqlite", "cannot be read as a database"),
        (tmp_path / "other.sqlite", "not a database in which"),
    ]:
        with pytest.raises(BadInput, match=words):
            inspector.open(path)
    assert "cannot be read as a database" in cli("list", tmp_path / "junk.sqlite").err
    assert find_sessions([tmp_path / "other.sqlite"]) == []


def test_a_subagent_is_found_by_its_key_in_another_agents_database(database, home):
    helper = Database(home / ".openclaw/agents/helper/agent/openclaw-agent.sqlite")
    name = helper.start("agent:helper:subagent:1", "child")
    helper.close()
    session = open_session(database.path / MAIN)
    assert session.subagent_path("agent:helper:subagent:1") == name
    assert session.subagent_path("agent:..:subagent:1") is None


def test_a_replay_plays_the_rows_into_a_file(database, tmp_path):
    playback = Playback(database.path / MAIN, tmp_path / "played.jsonl")
    for position in (3, 6, 1):
        playback.seek(position)
        played = open_session(playback.target)
        assert (len(played.rounds), played.damage) == (position, [])


@needs_shared
def test_a_real_database_reads_as_its_dumped_rows():
    folder = SHARED / "other-clients/openclaw"
    [listed] = find_sessions([folder / "openclaw-agent.sqlite"])
    stored, dumped = open_session(listed.path), open_session(folder / "rewind-and-compaction.jsonl")
    assert (len(stored.rounds), sum(item.key > 0 for item in stored.live)) == (10, 3)
    assert [record for _, record in stored.records(stored.entries)] == [
        record for _, record in dumped.records(dumped.entries)
    ]


def test_a_saved_plan_is_found_under_another_name_of_the_session(database):
    editor = inspector.PlanEditor(inspector.open(KEY))
    editor.split(3)
    preview = editor.preview()
    preview.take_summary(preview.first_summary())
    preview.edit_section(0, "My own words.")
    preview.save()
    database.add(MAIN, *turn(7))
    assert inspector.PlanEditor(inspector.open("aaaa")).read_saved_plan().summarised == editor.plan.summarised != ()
    assert inspector.PlanEditor(inspector.open(OTHER)).read_saved_plan() is None

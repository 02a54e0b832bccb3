"""A write for an OpenClaw that keeps its sessions in a database prepares an import."""

import json
from pathlib import Path

import pytest

from inspector.transcript.reader import open_session
from tests.support.openclaw_database import Database, turn
from tests.support.other_formats import working_pi

KEY = "agent:ops:telegram:direct:7"
OLD, NEWER = (f"0000000{digit}-0000-4000-8000-000000000000" for digit in "12")
IMPORT = "openclaw doctor --session-sqlite import --session-sqlite-all-agents"
SETTINGS = {"sandboxMode": "all", "delivery": {"channel": "telegram"}, "modelOverride": "small"}


@pytest.fixture
def agent(home):
    return home / ".openclaw/agents/ops"


@pytest.fixture
def database(agent):
    database = Database(agent / "agent/openclaw-agent.sqlite")
    database.start(KEY, OLD, totalTokens=190_000, **SETTINGS)
    for number in (1, 2, 3):
        database.add(OLD, *turn(number, answer=f"answer {number} " * 200))
    yield database
    database.close()


def compact(cli, source, *options):
    outcome = cli("compact", source, "--drop", "1:1", *options, "--json")
    assert outcome.code == 0, outcome.err
    return outcome.json


def listing(agent):
    return json.loads((agent / "sessions/sessions.json").read_text(encoding="utf-8"))


def test_the_key_gets_the_new_session_and_keeps_its_settings_but_not_its_size(cli, agent, database):
    rows = list(database.connection.iterdump())
    written = compact(cli, database.path / OLD)
    assert Path(written["output"]) == agent / f"sessions/{written['session_id']}.jsonl"
    [(key, entry)] = listing(agent).items()
    assert (key, entry["sessionId"]) == (KEY, written["session_id"])
    assert SETTINGS.items() <= entry.items()
    assert "totalTokens" not in entry
    assert written["resume"].index(IMPORT) < written["resume"].index(KEY)
    assert list(database.connection.iterdump()) == rows


def test_the_user_is_told_the_commands_and_the_tested_version(cli, database):
    outcome = cli("compact", database.path / OLD, "--drop", "1:1")
    said = " ".join((outcome.out + outcome.err).split())
    for words in (IMPORT, "openclaw gateway stop", "openclaw gateway start", "tested with OpenClaw 2026.9.6"):
        assert words in said


def test_an_undo_before_the_import_leaves_nothing(cli, agent, database):
    output = compact(cli, database.path / OLD)["output"]
    assert IMPORT in compact(cli, output, "--in-place")["resume"]
    assert cli("undo", output).code == 0
    assert KEY in listing(agent)
    assert cli("undo", output).code == 0
    assert list((agent / "sessions").iterdir()) == []


def test_an_undo_keeps_what_the_user_added_to_the_listing(cli, agent, database):
    output = compact(cli, database.path / OLD)["output"]
    own = {"agent:ops:other": {"sessionId": NEWER}}
    (agent / "sessions/sessions.json").write_text(json.dumps(listing(agent) | own))
    assert cli("undo", output).code == 0
    assert listing(agent) == own


@pytest.mark.parametrize("command", [["compact", "--drop", "2:2"], ["repair"]])
@pytest.mark.parametrize("text", [None, '{"agent:ops:main": {"sessionId": "theirs"}}', "{not JSON"])
def test_a_listing_is_never_overwritten(cli, agent, database, text, command):
    if text is None:
        compact(cli, database.path / OLD)
    else:
        (agent / "sessions").mkdir()
        (agent / "sessions/sessions.json").write_text(text)
    before = {path: path.read_bytes() for path in (agent / "sessions").iterdir()}
    prompt, reply = turn(4)
    database.add(OLD, prompt | {"parentId": "lost"} if command == ["repair"] else prompt, reply)
    outcome = cli(command[0], database.path / OLD, *command[1:])
    assert outcome.code == 1
    assert ("waits to be imported" if text is None else "never overwritten") in " ".join(outcome.err.split())
    assert {path: path.read_bytes() for path in (agent / "sessions").iterdir()} == before


def test_a_session_that_its_key_has_left_gets_a_new_key_with_only_the_permissions(cli, agent, database):
    database.start(KEY, NEWER, **SETTINGS)
    database.add(NEWER, *turn(1))
    written = compact(cli, database.path / OLD)
    [(key, entry)] = listing(agent).items()
    assert key == f"agent:ops:inspector-{written['session_id'][:8]}"
    assert entry.keys() & SETTINGS.keys() == {"sandboxMode"}


def test_a_repair_is_imported_too(cli, agent, database):
    prompt, reply = turn(4)
    database.add(OLD, prompt | {"parentId": "lost"}, reply)
    repaired = cli("repair", database.path / OLD, "--json").json
    assert listing(agent)[KEY]["sessionId"] == open_session(Path(repaired["output"])).id
    assert IMPORT in repaired["resume"]
    assert cli("undo", repaired["output"]).code == 0
    assert list((agent / "sessions").iterdir()) == []


def test_an_output_elsewhere_prepares_nothing_and_says_so(cli, tmp_path, agent, database):
    outcome = cli("compact", database.path / OLD, "--drop", "1:1", "--output", tmp_path / "out.jsonl")
    assert "cannot import a file from here" in " ".join((outcome.out + outcome.err).split())
    assert not (agent / "sessions").exists()
    assert not (tmp_path / "sessions.json").exists()


def test_a_file_left_from_before_the_database_is_imported(cli, agent, database):
    assert IMPORT in compact(cli, working_pi().write(agent / "sessions"))["resume"]


@pytest.mark.parametrize("how", [[], ["--in-place"]])
def test_an_install_that_works_with_files_is_written_as_before(cli, agent, how):
    source = working_pi().write(agent / "sessions")
    own = {KEY: {"sessionId": open_session(source).id}}
    (agent / "sessions/sessions.json").write_text(json.dumps(own))
    written = compact(cli, source, *how)
    assert f"openclaw agent --session-id {written['session_id']}" in written["resume"]
    assert "doctor" not in written["resume"]
    assert open_session(Path(written["output"])).header.format_version == 3
    assert cli("undo", written["output"]).code == 0
    assert listing(agent) == own

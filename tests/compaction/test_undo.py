import json
import signal
from pathlib import Path

import pytest

from inspector.compaction.undo import undo
from inspector.errors import Refused
from tests.support import victim
from tests.support.builder import Builder, working_session
from tests.support.files import assert_one_line, contents, settled

both_places = pytest.mark.parametrize("place", [["--in-place"], []], ids=["in-place", "new"])


@pytest.fixture
def write(source, cli):
    return lambda *more, up_to=4: Path(
        cli("compact", settled(source), "--up-to", up_to, *more, "--json").json["output"]
    )


@pytest.mark.parametrize("ending", [b"\n", b"", b'\n{"type":"us'], ids=["whole", "no-newline", "half-line"])
@both_places
def test_an_untouched_write_is_taken_back_to_the_byte_and_only_once(source, project, write, cli, place, ending):
    source.write_bytes(source.read_bytes()[:-1] + ending)
    before, entries = contents(project), set(project.iterdir())
    written = write(*place)
    assert cli("undo", written, "--json").json == {"removed": not place, "session": str(source)}
    assert_one_line(cli("undo", written), *((1, "nothing to undo") if place else (2, "No such file")))
    assert (contents(project), set(project.iterdir())) == (before, entries)


def test_two_appends_are_taken_back_one_by_one(source, write, cli):
    versions = [source.read_bytes(), write("--in-place").read_bytes()]
    write("--in-place", up_to=6)
    for version in reversed(versions):
        assert cli("undo", source).code == 0
        assert source.read_bytes() == version


@pytest.mark.parametrize("change", ["prompt", "half-line", "edit"])
@both_places
def test_a_session_that_has_gone_on_is_kept(project, write, cli, place, change):
    written, more = write(*place), Builder(9)
    more.prompt("new work")
    data, line = written.read_bytes(), more.lines()[0]
    edited = b"Edited".join(data.rsplit(b"Noted.", 1))
    written.write_bytes({"prompt": data + line, "half-line": data + line[:50], "edit": edited}[change])
    before = contents(project)
    assert_one_line(cli("undo", written), 1, "would lose work")
    assert contents(project) == before


def test_the_refusal_to_lose_work_has_a_code_and_names_the_source_but_no_command(source, write, config):
    written, more = write(), Builder(9)
    more.prompt("new work")
    written.write_bytes(written.read_bytes() + more.lines()[0])
    with pytest.raises(Refused) as refusal:
        undo(written, config)
    assert refusal.value.code == "session_went_on"
    assert str(refusal.value).endswith(f"would lose work; the source is still at {source}")


def test_a_torn_append_is_not_cut_where_the_file_has_shifted(source, write, cli):
    torn = write("--in-place").read_bytes()[:-400].replace(b"PROMPT-1", b"PROMPT-1, edited", 1)
    source.write_bytes(torn)
    assert_one_line(cli("undo", source), 1, "was changed")
    assert source.read_bytes() == torn


@pytest.mark.parametrize("fate", ["gone", "shorter", "overwritten"])
def test_a_copy_whose_source_is_lost_is_kept(source, write, cli, fate):
    written = write()
    source.write_bytes(source.read_bytes()[:2_000] if fate == "shorter" else b"x\n" * source.stat().st_size)
    if fate == "gone":
        source.unlink()
    assert_one_line(cli("undo", written), 1, "was kept")
    assert written.exists()


def test_a_copy_is_kept_if_another_session_has_taken_its_sources_name(tmp_path, cli):
    source, written = working_session(6).write(tmp_path / "a.jsonl"), tmp_path / "b.jsonl"
    cli("compact", source, "--up-to", 4, "--output", written)
    working_session(9, seed=5).write(source)
    assert_one_line(cli("undo", written), 1, "was kept")


def test_a_subagent_that_has_gone_on_stays(write, cli):
    written = write()
    agent = written.with_suffix("") / "subagents/agent-a1.jsonl"
    agent.write_text("new work")
    assert cli("undo", written).code == 0
    assert agent.read_text() == "new work"


@both_places
def test_a_session_that_a_client_has_open_is_left_alone(home, write, cli, place):
    written = write(*place)
    before = written.read_bytes()
    (home / ".claude/sessions").mkdir()
    with victim.running(signal.pause) as pid:
        (home / f".claude/sessions/{pid}.json").write_text(json.dumps({"pid": pid, "sessionId": written.stem}))
        assert_one_line(cli("undo", written), 1, f"process {pid}")
        assert_one_line(cli("compact", written, "--all", "--in-place"), 1, f"process {pid}")
        assert written.read_bytes() == before
    assert cli("undo", written).code == 0

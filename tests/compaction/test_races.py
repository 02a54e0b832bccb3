"""Somebody else writes too."""

import itertools
import json
import shutil
import sys
import time

import pytest

from inspector.compaction import append
from inspector.errors import Refused
from tests.support import victim
from tests.support.builder import Builder
from tests.support.files import assert_one_line, contents, settled
from tests.support.victim import command

THEIRS = b'{"type":"tag","tag":"theirs"}\n'


def add_theirs(path):
    with path.open("ab") as file:
        file.write(THEIRS)


def test_rewrite_of_live_session(project, cli):
    session = Builder()
    session.note("permission-mode", permissionMode="plan")
    session.prompt("go")
    session.note("last-prompt", lastPrompt="go")
    for number in range(6):
        session.read(f"/home/dev/app/f{number}.py", "x = 1\n" * 500)
    session.reply("Done.")
    path, original = session.write(project), b"".join(session.lines())

    def keep_appending():
        while True:
            add_theirs(path)
            time.sleep(0.01)

    with victim.running(keep_appending):
        assert_one_line(cli("compact", path, "--up-to", 5, "--in-place"), 1, "is being written to")
    quiet = settled(path).read_bytes()
    assert quiet.replace(THEIRS, b"") == original
    assert cli("compact", path, "--up-to", 5, "--in-place").code == 0
    assert path.read_bytes().startswith(quiet)
    added = {each["type"]: each for each in map(json.loads, path.read_bytes()[len(quiet) :].splitlines())}
    assert added["permission-mode"]["permissionMode"] == "plan"
    assert "last-prompt" in added
    assert cli("undo", path).code == 0
    assert path.read_bytes() == quiet


@pytest.mark.parametrize("place", [["--in-place"], []], ids=["in-place", "new"])
def test_a_line_that_arrives_at_any_step_is_kept(source, cli, place):
    before, codes = source.read_bytes(), set()
    words = ("compact", source, "--up-to", 4, *place)
    cli(*words)
    for step in itertools.count(1):
        source.write_bytes(before)
        settled(source)
        outcome = victim.run(command(*words), victim.at_step(step, lambda: settled(add_theirs(source) or source)))
        if "FAULT" not in outcome.err:
            break
        codes.add(outcome.code)
        now = source.read_bytes()
        if outcome.code == 0 and place:
            assert now.startswith(before)
            assert THEIRS in now
            assert cli("check", source).code == 0
        else:
            assert now == before + THEIRS
    assert codes == ({0, 1} if place else {0})


def test_an_append_between_two_of_theirs_stays_and_says_so(source):
    before = source.read_bytes()

    def surround(frame, event, function):
        if event in ("c_call", "c_return") and function.__name__ == "write":
            add_theirs(source)

    def write():
        sys.setprofile(surround)
        with pytest.raises(Refused, match="nothing is lost") as refusal:
            append.append(source, b"ours\n", len(before))
        assert refusal.value.code == "concurrent_write"

    assert victim.run(write).code == 0
    assert source.read_bytes() == before + THEIRS + b"ours\n" + THEIRS


def test_of_several_in_place_writes_at_once_one_wins(source, cli):
    before = source.read_bytes()
    plan = source.with_name("plan.json")
    cli("compact", source, "--up-to", 4, "--dry-run", "--save-plan", plan)
    started = [victim.start(command("compact", source, "--plan", plan, "--in-place")) for _ in range(3)]
    assert sorted(each.outcome().code for each in started) == [0, 1, 1]
    assert cli("undo", source).code == 0
    assert source.read_bytes() == before


def test_of_several_writes_to_one_name_one_wins(source, tmp_path, cli):
    output = tmp_path / "out/new.jsonl"
    started = [victim.start(command("compact", source, "--up-to", 4, "--output", output)) for _ in range(3)]
    assert sorted(each.outcome().code for each in started) == [0, 1, 1]
    assert sorted(contents(output.parent)) == ["new.jsonl", "new/subagents/agent-a1.jsonl"]
    assert cli("check", output).code == 0


@pytest.mark.parametrize("gives_up", [False, True], ids=["goes-on", "ctrl-c"])
@pytest.mark.parametrize("words", [("compact", "--up-to", 4), ("repair",)], ids=["compact", "repair"])
def test_a_rival_for_the_name_at_any_step_leaves_the_winner_whole(source, tmp_path, monkeypatch, words, gives_up):
    monkeypatch.setattr("inspector.transcript.locks.PATIENCE_SECONDS", 0)
    output, winners = tmp_path / "out/new.jsonl", set()
    write = command(words[0], source, *words[1:], "--output", output)
    assert write() == 0

    def hold_back():
        victim.pause()
        if gives_up:
            victim.interrupt()

    for step in itertools.count(1):
        shutil.rmtree(output.parent, ignore_errors=True)
        first = victim.start(write, victim.at_step(step, hold_back))
        if not first.is_paused():
            assert first.outcome().code == 0
            break
        rival = victim.start(write, victim.pause_before_creating(output))
        rival.is_paused()
        codes = (first.outcome().code, rival.outcome().code)
        assert codes in ({(130, 0), (130, 1)} if gives_up else {(0, 1), (1, 0)})
        winners.add(codes)
        whole = ["new.jsonl", "new/subagents/agent-a1.jsonl"] if 0 in codes or output.exists() else []
        assert sorted(name for name in contents(output.parent) if not name.endswith(".tmp")) == whole
    assert len(winners) == 2


def test_memories_added_at_once_are_all_stored(cli):
    started = [victim.start(command("memory", "add", text)) for text in ("uses tabs", "port 8080", "deploy on Friday")]
    assert [each.outcome().code for each in started] == [0, 0, 0]
    assert len(cli("memory", "list", "--json").json) == 3

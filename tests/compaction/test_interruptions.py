"""Every write, stopped at every step: the source is whole, and the output complete or absent."""

import itertools
import json
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from inspector import files
from inspector.api import saved_drafts
from inspector.errors import Refused
from inspector.plan import plan_file
from inspector.summary.sections import TITLES, Summary
from tests.support import victim
from tests.support.files import assert_one_line, contents, save_draft, settled
from tests.support.openclaw_database import Database, turn
from tests.support.other_formats import working_pi
from tests.support.victim import command

FAULTS = {"kill": (victim.kill, False), "ctrl-c": (victim.interrupt, True), "read-only": (victim.deny, False)}
every_fault = pytest.mark.parametrize("fault", FAULTS)


@pytest.fixture
def stopped(home, tmp_path):
    """Yields after the action was stopped at its first step, at its second and so on, each time from the same files."""

    def steps(action, fault):
        saved = shutil.copytree(home, tmp_path / "saved")
        assert not action()  # The forks then find every module loaded.
        for step in itertools.count(1):
            shutil.rmtree(home)
            shutil.copytree(saved, home)
            outcome = victim.run(action, victim.at_step(step, *FAULTS[fault]))
            assert outcome.code != victim.CRASHED, outcome.err
            yield outcome
            if outcome.code == 0 and "FAULT" not in outcome.err:
                assert step > 1
                return

    return steps


@every_fault
@pytest.mark.parametrize("words", [("compact", "--up-to", 4), ("repair",)], ids=["compact", "repair"])
def test_a_new_session(source, project, cli, stopped, fault, words, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    if words == ("repair",):
        source.write_bytes(source.read_bytes() + b'{"type":"us')
    before, seen = contents(project), set()
    for outcome in stopped(command(words[0], source, *words[1:]), fault):
        assert before.items() <= contents(project).items()
        written = [Path(each["path"]) for each in cli("list", "--json").json if each["path"] != str(source)]
        seen.add(len(written))
        for path in written:
            assert cli("check", path, "--json").json == {"faults": []}
            assert (path.with_suffix("") / "subagents/agent-a1.jsonl").exists()
        if "nothing was changed" in outcome.err:
            assert contents(project) == before
        if fault != "kill" and not written:
            assert all(name.endswith(".tmp") for name in contents(project).keys() - before.keys())
    assert seen == {0, 1}


@every_fault
def test_an_in_place_write(source, cli, stopped, fault):
    before, seen = source.read_bytes(), set()
    for outcome in stopped(command("compact", source, "--up-to", 4, "--in-place"), fault):
        seen.add(grown := source.read_bytes() != before)
        assert not (grown and "nothing was changed" in outcome.err)
        assert cli("check", source, "--json").json == {"faults": []}
        assert cli("undo", source).code == (0 if grown else 1)
        assert source.read_bytes() == before
    assert seen == {False, True}


@every_fault
@pytest.mark.parametrize("place", [["--in-place"], []], ids=["in-place", "new"])
def test_an_undo(source, project, cli, stopped, fault, place):
    before = contents(project)
    written = Path(cli("compact", source, "--up-to", 4, *place, "--json").json["output"])
    after, seen = contents(project), set()
    for _ in stopped(command("undo", written), fault):
        seen.add(undone := contents(project) != after)
        if undone:
            assert before.items() <= contents(project).items()
            assert list(project.glob("*.jsonl")) == [source]
    assert seen == {False, True} or (fault, seen) == ("ctrl-c", {True})  # It comes after a step, and one is enough.


@pytest.mark.parametrize("fault", ["kill", "ctrl-c"])
def test_storing_memories(source, cli, stopped, fault):
    counts = {len(cli("memory", "list", "--json").json) for _ in stopped(command("memory", "extract", source), fault)}
    assert len(counts) == 2
    assert 0 in counts


@every_fault
def test_saving_over_a_plan(source, home, cli, stopped, fault):
    save = ("compact", source, "--dry-run", "--save-plan", home / "plan.json", "--up-to")
    cli(*save, 3)
    assert {plan_file.load(home / "plan.json").summarised for _ in stopped(command(*save, 4), fault)} == {
        (1, 2),
        (1, 2, 3),
    }


@every_fault
def test_saving_over_a_draft(source, home, config, cli, stopped, fault):
    cli("compact", source, "--dry-run", "--save-plan", home / "plan.json", "--up-to", 3)
    old, new = (
        saved_drafts.SavedDraft(plan_file.load(home / "plan.json"), Summary((each,) * len(TITLES))) for each in "ab"
    )
    save_draft(source, old, config)

    def save():
        try:
            return save_draft(source, new, config)
        except (Refused, OSError):
            return 1

    assert {saved_drafts.load_draft(source, config).summary.sections[0] for _ in stopped(save, fault)} == {"a", "b"}


@pytest.mark.parametrize("ending", [b"\n", b"", b'\n{"type":"us'], ids=["whole", "no-newline", "half-line"])
@pytest.mark.parametrize("format", ["claude", "pi"])
def test_a_torn_append_is_named_and_taken_back(source, tmp_path, cli, format, ending):
    source = source if format == "claude" else working_pi().write(tmp_path)
    before, words = source.read_bytes()[:-1] + ending, ("compact", source, "--up-to", 6, "--in-place")
    source.write_bytes(before)
    settled(source)
    assert cli(*words).code == 0
    payload = source.read_bytes()[len(before) :]
    first_end, last_start = payload.index(b"\n", 1), payload.rindex(b"\n", 0, -1) + 1
    for cut in (2, first_end - 1, first_end, first_end + 1, len(payload) // 2, last_start, len(payload) - 2):
        source.write_bytes(before)
        settled(source)
        assert victim.run(command(*words), victim.file_size_limit(len(before) + cut, True)).code == -signal.SIGXFSZ
        assert source.stat().st_size == len(before) + cut
        named = {fault["kind"] for fault in cli("check", source, "--json").json["faults"]}
        assert ("half_written_line" if cut < first_end else "torn_write") in named
        assert cli("undo", source).code == 0, cut
        assert source.read_bytes() == before


@pytest.mark.parametrize(
    "words",
    [("compact", "--up-to", 2), ("compact", "--up-to", 4, "--in-place"), ("repair", "--output", "mended.jsonl")],
    ids=["new", "in-place", "repair"],
)
def test_a_full_disk_changes_nothing(source, project, monkeypatch, words):
    monkeypatch.chdir(project)
    before, size = contents(project), source.stat().st_size
    for room in (0, 100, 9_000, size + 100 if "--in-place" in words else size // 2):
        outcome = victim.run(command(words[0], source, *words[1:]), victim.file_size_limit(room))
        assert_one_line(outcome, 1, "File too large")
        assert contents(project) == before


def test_a_later_write_sweeps_up_our_old_temporary_files_only(source, project, cli):
    victim.run(command("compact", source, "--up-to", 2), victim.file_size_limit(9_000, fatal=True))
    (stale,) = files.leftovers(project)
    recent, foreign = project / ".inspector-going-on.tmp", project / "other.tmp"
    for path in (recent, foreign):
        path.touch()
    for path in (stale, foreign):
        os.utime(path, (0, time.time() - files.STALE_SECONDS - 1))
    assert cli("compact", source, "--up-to", 2).code == 0
    assert [path.exists() for path in (stale, recent, foreign)] == [False, True, True]


@every_fault
def test_the_link_to_a_source(source, config, cli, stopped, fault):
    """A link that exists has its note, so a redaction finds it. Nothing that is left stops the next write."""
    for _ in stopped(command("compact", source, "--up-to", 4), fault):
        links = list((config.data_folder / "sources").glob("*/*.jsonl"))
        for link in links:
            assert link.samefile(source)
            assert json.loads(link.with_name("link.json").read_text())["source_id"] == source.stem
        assert cli("compact", source, "--redact", "never spaces").code == 0
        assert not list((config.data_folder / "sources").glob("*/*.jsonl"))
    assert len(links) == 1  # The last run was not stopped.


def test_a_second_writer_never_takes_away_the_link_of_the_first(source, config, cli):
    for step in itertools.count(1):
        first = victim.start(command("compact", source, "--up-to", 4, "--json"), victim.at_step(step, victim.pause))
        was_paused = first.is_paused()
        second = cli("compact", source, "--up-to", 3, "--json")
        written = {outcome.json["session_id"] for outcome in (first.outcome(), second)}
        notes = [link.with_name("link.json") for link in (config.data_folder / "sources").glob("*/*.jsonl")]
        assert written <= {json.loads(note.read_text())["session_id"] for note in notes}
        if not was_paused:
            break
    assert step > 6


@pytest.fixture
def openclaw(home):
    """A session in OpenClaw's database, which is closed."""
    database = Database(home / ".openclaw/agents/main/agent/openclaw-agent.sqlite")
    session = database.start("agent:main:main", "aaaaaaaa-1111-4111-8111-111111111111")
    for number in (1, 2, 3):
        database.add(session.name, *turn(number, "Many words. " * 100))
    database.close()
    return session


@every_fault
def test_an_import_for_openclaw(openclaw, cli, stopped, fault):
    """The database never changes, and an import that waits names a whole session."""
    before, folder = contents(openclaw.parent.parent), openclaw.parents[2] / "sessions"
    for _ in stopped(command("compact", openclaw, "--drop", "1:1"), fault):
        assert contents(openclaw.parent.parent) == before
        if (folder / "sessions.json").exists():
            [entry] = json.loads((folder / "sessions.json").read_text()).values()
            assert cli("check", folder / f"{entry['sessionId']}.jsonl", "--json").json == {"faults": []}
    assert (folder / "sessions.json").exists()  # The last run was not stopped.


def test_a_full_disk_leaves_no_import_for_openclaw(openclaw):
    before = contents(openclaw.parents[2])
    for room in (0, 100, 2_000):
        outcome = victim.run(command("compact", openclaw, "--drop", "1:1"), victim.file_size_limit(room))
        assert_one_line(outcome, 1, "File too large")
        assert contents(openclaw.parents[2]) == before


def test_of_two_imports_for_openclaw_at_once_one_is_refused(openclaw, cli):
    folder = openclaw.parents[2] / "sessions"
    for step in itertools.count(1):
        shutil.rmtree(folder, ignore_errors=True)
        first = victim.start(command("compact", openclaw, "--drop", "1:1"), victim.at_step(step, victim.pause))
        was_paused = first.is_paused()
        second = cli("compact", openclaw, "--drop", "2:2")
        assert sorted([first.outcome().code, second.code]) == [0, 1]
        [entry] = json.loads((folder / "sessions.json").read_text()).values()
        assert [path.stem for path in folder.glob("*.jsonl")] == [entry["sessionId"]]
        if not was_paused:
            break
    assert step > 3

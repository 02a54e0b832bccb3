"""A written session finds its source, and takes from it only the history that the two share."""

import json
import os
import subprocess
import sys

import pytest

import inspector
from tests.support.builder import working_session
from tests.support.files import settled
from tests.support.recount import recounted


@pytest.mark.parametrize("later_turns", [1, 40])
def test_nothing_comes_back_from_a_source_that_was_undone_and_went_on(project, cli, later_turns):
    built = working_session(8)
    source = settled(built.write(project))
    inspector.open(source).compact(inspector.CompactOptions(up_to=3), in_place=True)
    written = inspector.open(source).compact(inspector.CompactOptions(all=True)).output
    inspector.open(source).undo()
    for turn in range(later_turns):
        built.prompt(f"OTHER-TIMELINE-{turn} " + "words " * 200)
        built.reply("OTHER-TIMELINE reply")
    built.write(project)

    listed = cli("restore", written, "--list", "--json")
    assert [row["round"] for row in listed.json] == list(range(1, 9))
    assert "was undone or changed" in listed.err
    for options in ((), ("--round", 8)):
        restored = cli("restore", written, *options, "--json")
        assert "was undone or changed" in restored.err
        assert "OTHER-TIMELINE" not in inspector.open(restored.json["output"]).path.read_text()
    assert "OTHER-TIMELINE" not in cli("show", written, "1:60").out
    assert cli("undo", written).code == 1 and written.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only names that are text")
def test_a_source_whose_path_is_not_utf8_is_found(tmp_path, cli):
    source = working_session(6).write(tmp_path / os.fsdecode(b"caf\xe9"))
    written = inspector.open(source).compact(inspector.CompactOptions(up_to=4), tmp_path / "written.jsonl").output
    assert [removed.source for removed in inspector.open(written).removed_rounds().rounds] == [str(source)] * 3
    for command in (["restore", "--list"], ["restore", "--list", "--json"], ["restore", "--json"], ["undo", "--json"]):
        run = subprocess.run(
            [sys.executable, "-m", "inspector", command[0], written, *command[1:]], capture_output=True
        )
        assert (run.returncode, b"Traceback" in run.stderr) == (0, False), run.stderr
    assert not written.exists()


@pytest.mark.parametrize("module", ["argparse", "msgspec", "inspector.config", "inspector.transcript.reader"])
def test_ctrl_c_during_the_first_imports_gives_no_traceback(source, module):
    script = f"""
import runpy, sys
class Interrupter:
    def find_spec(self, name, path, target=None):
        if name == {module!r}:
            raise KeyboardInterrupt
sys.meta_path.insert(0, Interrupter())
runpy.run_module("inspector", run_name="__main__")
"""
    run = subprocess.run([sys.executable, "-c", script, "status", source], capture_output=True)
    assert (run.returncode, run.stderr) == (130, b"")


def test_rounds_that_a_broken_link_has_cut_off_are_not_predicted(project):
    built = working_session(12, size=20_000)
    built.records[4 * 8 + 1]["parentUuid"] = built.uuid()  # Rounds 1 to 8, some 57,000 tokens, are no longer sent.
    result = inspector.open(built.write(project)).compact(inspector.CompactOptions(drops=[(11, 11)]))
    assert result.after_tokens == recounted(result.output)
    kept_start = inspector.open(built.write(project)).prepare(inspector.CompactOptions(drops=[(11, 11)]))
    assert kept_start.prediction.cached == 0  # The last request still began with those rounds.


@pytest.mark.parametrize("is_older_stamp", [False, True])
def test_a_repaired_session_misses_no_history_when_the_damaged_one_is_gone(tmp_path, cli, is_older_stamp):
    built = working_session(6)
    built.records[9]["parentUuid"] = built.uuid()
    damaged = built.write(tmp_path)
    assert cli("repair", damaged, "--output", tmp_path / "repaired.jsonl").code == 0
    damaged.unlink()
    repaired = tmp_path / "repaired.jsonl"
    if is_older_stamp:
        before, _, after = repaired.read_bytes().partition(b',"has_whole_history":true')
        assert after
        repaired.write_bytes(before + after)
    session = inspector.open(repaired)
    results = session.search("ROUND"), session.show(1), session.removed_rounds(), session.secrets()
    assert [list(result.notices) for result in results] == [[]] * 4


def test_a_repair_of_a_compacted_session_says_when_the_way_to_its_history_is_gone(tmp_path, cli):
    damaged, repaired = tmp_path / "damaged.jsonl", tmp_path / "repaired.jsonl"
    inspector.open(working_session(9).write(tmp_path)).compact(inspector.CompactOptions(up_to=6), output=damaged)
    lines = damaged.read_text(encoding="utf-8").splitlines(keepends=True)
    lines[6] = json.dumps(json.loads(lines[6]) | {"parentUuid": "nowhere"}) + "\n"
    damaged.write_text("".join(lines), encoding="utf-8")
    assert cli("repair", damaged, "--output", repaired).code == 0
    damaged.unlink()
    session = inspector.open(repaired)
    for result in (session.search("ROUND"), session.show(1), session.removed_rounds(), session.secrets()):
        assert any("damaged.jsonl" in notice.text for notice in result.notices)

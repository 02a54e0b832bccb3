"""A short run of the fuzzer, and the faults that long ones found."""

import json

import pytest

from inspector.transcript.lines import MAX_NESTING
from tests.measure.fuzz import KINDS, Fuzzer
from tests.support.builder import Builder, working_session
from tests.support.mutations import places
from tests.support.other_formats import working_pi
from tests.transcript.formats.test_hostile import codex


def test_damaged_input_gives_no_traceback_and_no_hang(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fuzzer = Fuzzer(command_share=0.2)
    while len(fuzzer.counts) < len(KINDS) + 1 or fuzzer.counts["transcript"] < 200:
        fuzzer.run(sum(fuzzer.counts[kind] for kind in KINDS))
    assert fuzzer.counts["commands"] > 50


def test_a_result_that_precedes_its_call_is_summarised(tmp_path, cli):
    session = Builder()
    session.prompt("go")
    call = session.call("Bash", command="make")
    session.result(call, "built")
    session.reply(call)
    session.reply("Done.")
    assert "make" in cli("compact", session.write(tmp_path), "--all", "--json").json["summary"]


def test_a_summary_with_no_content_is_no_summary(tmp_path, cli):
    session = working_session(3)
    session.compact(summary=[])
    session.prompt("more")
    session.reply("Done.")
    outcome = cli("forgot", session.write(tmp_path))
    assert outcome.code == 1
    assert "has no summary" in outcome.err


def test_rounds_are_restored_into_a_session_with_no_live_branch(tmp_path, cli):
    source = tmp_path / "written.jsonl"
    cli("compact", working_session(3).write(tmp_path), "--all", "--output", source)
    source.write_text(json.dumps(json.loads(source.read_text().splitlines()[0]) | {"type": "future"}) + "\n")
    assert cli("status", source, "--json").json["live_rounds"] == 0
    restored = cli("restore", source, "--round", 1, "--json").json["output"]
    assert cli("status", restored, "--json").json["live_rounds"] == 1


def test_the_deepest_record_that_is_read_can_be_copied_and_redacted(tmp_path, cli):
    session, depth = working_session(3), MAX_NESTING - 8
    session.tool("Task", deep="HERE")
    source, output = session.write(tmp_path), tmp_path / "out.jsonl"
    source.write_text(source.read_text().replace('"HERE"', "[" * depth + '"hunter2"' + "]" * depth))
    assert cli("compact", source, "--redact", "hunter2", "--output", output).code == 0
    assert "[" * depth + '"' in output.read_text()
    assert "hunter2" not in output.read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = " + "[" * 9_000, "nested too deeply"),
        (f"summary.budget_chars = {10**400}", "budget_chars must be a whole number"),
        ("context.window = 200", "from 1,000"),
        ("budget.reply_share = true", "a share"),
    ],
    ids=["nested", "huge", "window", "bool"],
)
def test_an_absurd_config_is_named(tmp_path, cli, monkeypatch, text, cause):
    (tmp_path / "config.toml").write_text(text)
    monkeypatch.setenv("INSPECTOR_CONFIG", str(tmp_path / "config.toml"))
    outcome = cli("list")
    assert outcome.code == 2
    assert cause in outcome.err


def test_many_long_ranges_in_a_plan_are_refused_before_they_fill_memory(tmp_path, cli):
    source, plan = working_session(4).write(tmp_path), tmp_path / "plan.json"
    cli("compact", source, "--up-to", 3, "--dry-run", "--save-plan", plan)
    plan.write_text(json.dumps(json.loads(plan.read_text()) | {"segments": [{"keep": [[1, 4_000_000]]}] * 3}))
    assert "ranges are too long" in cli("compact", source, "--plan", plan).err


@pytest.mark.parametrize(
    "make", [lambda: working_session(3), working_pi, lambda: codex(0)], ids=["claude", "pi", "codex"]
)
def test_whole_numbers_with_a_point_read_the_same(tmp_path, cli, make):
    sample = make()
    plain = cli("status", sample.write(tmp_path), "--json").json
    for holder, key in places(sample.records):
        if type(holder[key]) is int:
            holder[key] = float(holder[key])
    assert cli("status", sample.write(tmp_path), "--json").json == plain

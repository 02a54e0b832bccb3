"""What the plugin decides at a compaction."""

import json

import pytest

import inspector
from inspector.api.saved_drafts import DraftSlot, SavedDraft
from inspector.live.recall import recall
from inspector.memory.extract import extract, items_not_rewound
from inspector.summary.sections import TITLES
from tests.support.builder import Builder, working_session
from tests.support.fake_api import summary_reply
from tests.support.plugin_compaction import compact_by_plugin
from tests.support.plugin_requests import compact, figures, open_in_client, rows_of


def two_turns(size, last_turn=3):
    session = working_session(20, size=size)
    session.tool("Edit", file_path="/home/dev/app/changed.py", old_string="a", new_string="b")
    session.reply("Edited.")
    session.prompt("PROMPT-2 and now the tests")
    for number in range(last_turn):
        session.tool("Bash", f"LATEST-{number}. " + "passed\n" * 200, command=f"make test{number}")
    return session


def files_in(reply):
    return [number for number in range(1, 20) if f"# FILE-{number}." in reply["text"]]


def test_clearing_is_all_when_it_halves_the_context(project):
    session = two_turns(20_000, last_turn=8)
    reply = compact(session.write(project), session.records)
    assert (reply["asked_model"], files_in(reply)) == (False, [])
    assert all(f"LATEST-{number}." in reply["text"] for number in range(8))
    assert all(f"ROUND-{number}." in reply["text"] for number in range(1, 21))
    assert f"(round 3 of session {session.session_id[:8]}) mcp__inspector__recall returns it" in reply["text"]
    assert "THINK-2." not in reply["text"]


def test_a_result_stays_if_a_queued_prompt_would_go_with_it(project):
    session = working_session(3, size=20_000)
    session.read("/home/dev/app/host.py", "HOST " * 500)
    session.queued("QUEUED")
    for number in range(16):
        session.read(f"/home/dev/app/{number}.py", "x = 1\n" * (4_000 if number < 10 else 5))
    session.reply("Done.")
    session.prompt("Next")
    session.reply("Done.")
    reply = compact(session.write(project), session.records)
    assert not reply["asked_model"]
    assert "HOST" in reply["text"]


@pytest.mark.parametrize("answer", ["POOR-SUMMARY", summary_reply("POOR-SUMMARY").partition("<summary>\n")[2]])
@pytest.mark.parametrize(("size", "instructions"), [(300, ""), (20_000, "Dwell on the tests.")])
def test_the_models_summary_is_completed(project, size, instructions, answer):
    session = two_turns(size, last_turn=6)
    session.records[3]["gitBranch"] = "main"
    reply = compact(session.write(project), session.records, answer, instructions=instructions)
    assert reply["asked_model"]
    summary = reply["rows"][0]["text"]
    for wanted in (
        "POOR-SUMMARY",
        "PROMPT-1 make the retry path",
        "/home/dev/app/changed.py",
        "mcp__inspector__recall",
    ):
        assert wanted in summary
    assert "no commit seen since" in summary
    assert sum(len(row["calls"]) for row in map(rows_of(session.records).__getitem__, reply["rows"][1:])) == 6


def test_an_error_notice_is_never_taken_for_a_summary(project):
    session = two_turns(300)
    reply = compact(session.write(project), session.records, "API Error: 529 Overloaded")
    assert "Overloaded" not in reply["text"]
    assert "because the model gave no summary" in reply["say"]


def test_fewer_than_five_rounds_stay_only_to_get_under_the_threshold(project):
    session = working_session(20, size=60_000)
    path, common = session.write(project), {"trigger": "auto", "instructions": "Be brief."}
    assert files_in(compact(path, session.records, **common)) == [16, 17, 18, 19]
    assert files_in(compact(path, session.records, client=figures(95_000), **common)) == [18, 19]


def test_a_last_result_that_alone_is_too_large_is_shortened(project):
    session = working_session(8, size=300)
    session.tool("Bash", "START " + "line\n" * 100_000 + "END", command="cat log")
    reply = compact(session.write(project), session.records, trigger="auto")
    [result] = reply["rows"][-1]["toolResults"]
    assert result["text"].startswith("START") and "END" in result["text"] and "recall" in result["text"]
    assert len(result["text"]) < 250_000


def test_a_conversation_that_the_file_does_not_show_is_left_to_the_client(project, monkeypatch):
    monkeypatch.setattr("inspector.live.compactor._WAIT_SECONDS", 0.1)
    session = two_turns(300)
    path = session.write(project)
    assert compact(path, session.records[20:])["action"] == "native"
    session.reply("Not on disk yet.")
    assert compact(path, session.records)["action"] == "native"
    reasons = [decision.reason for decision in inspector.open(path).running.decisions()]
    assert "does not hold round 1" in reasons[0] and "has not reached the transcript" in reasons[1]


def test_a_confirmed_plan_applies_once_and_keeps_what_came_since(project, cli):
    session = two_turns(300)
    path = session.write(project)
    open_in_client(path)
    before = path.read_bytes()
    assert cli("compact", path, "--drop", "2:18", "--running", "--json").json["waiting"]
    assert (path.read_bytes(), list(project.glob("*.jsonl"))) == (before, [path])
    session.reply("CAME-SINCE")
    reply = compact(session.write(project), session.records, only_plan=True)
    assert (files_in(reply), "CAME-SINCE" in reply["text"]) == ([1, 19], True)
    assert compact(path, session.records, only_plan=True)["action"] == "skip"


@pytest.mark.parametrize(("flag", "value", "is_kept"), [("--from", 22, True), ("--drop", "22:22", False)])
def test_a_round_that_grew_after_the_plan_was_confirmed_stays_unless_it_was_dropped(project, cli, flag, value, is_kept):
    session = working_session(21, size=300)
    session.prompt("and now the tests")
    call = session.call("Bash", command="make test")
    session.reply(call)
    path = session.write(project)
    open_in_client(path)
    assert cli("compact", path, flag, value, "--running", "--json").json["waiting"]
    session.result(call, "CAME-LATE")
    assert ("CAME-LATE" in compact(session.write(project), session.records, only_plan=True)["text"]) is is_kept


def test_a_stale_plan_is_dropped_with_a_notice(project, cli):
    session = two_turns(300)
    path = session.write(project)
    open_in_client(path)
    cli("compact", path, "--up-to", 5, "--running")
    copies = compact_by_plugin(session, session.records[1:])
    records = session.records[-len(copies) - 1 :]
    reply = compact(session.write(project), records)
    assert reply["asked_model"]
    assert "Your plan was dropped: the session was compacted" in reply["say"]
    assert not inspector.open(path).running.has_waiting_plan


def test_an_autosaved_draft_is_not_applied_but_its_pins_hold(project, config):
    session = two_turns(300)
    path = session.write(project)
    draft = inspector.open(path).prepare(inspector.CompactOptions(all=True, pins=[3]))
    summary = draft.core.summary.with_section(len(TITLES) - 1, "UNCONFIRMED")
    DraftSlot(path, config).save(SavedDraft(draft.plan, summary))
    assert compact(path, session.records, only_plan=True)["action"] == "skip"
    reply = compact(path, session.records)
    assert ("UNCONFIRMED" in reply["text"], files_in(reply)) == (False, [3])


def test_the_pins_of_a_write_hold_in_the_written_session(project, cli):
    path = two_turns(300).write(project)
    written = inspector.open(path).compact(inspector.CompactOptions(up_to=10, pins=[4])).output
    records = [json.loads(line) for line in written.read_text().splitlines()]
    assert files_in(compact(written, records)) == [4]


def test_a_queued_prompt_stays_when_the_round_before_it_goes(project, cli):
    session = Builder()
    session.prompt("Start")
    session.tool("Bash", command="one")
    session.queued("QUEUED use tabs")
    session.tool("Bash", command="two")
    path = session.write(project)
    open_in_client(path)
    cli("compact", path, "--drop", "1:1", "--running")
    assert "QUEUED use tabs" in compact(path, session.records)["rows"][0]["text"]


def test_without_the_plugin_a_write_says_what_to_type(source, cli):
    assert cli("compact", source, "--up-to", 4, "--json").json["resume_in_client"] is None
    assert "does not have this session open" in cli("compact", source, "--all", "--running").err
    open_in_client(source, with_plugin=False)
    assert "does not run the plugin" in cli("compact", source, "--all", "--running").err
    before = set(source.parent.glob("*.jsonl"))
    said = cli("compact", source, "--up-to", 4).out
    [written] = set(source.parent.glob("*.jsonl")) - before
    assert f"\n  /resume {written.stem}\n" in said


def test_rounds_that_were_rewound_just_before_a_compaction_are_not_recalled(tmp_path, config):
    session = Builder()
    session.prompt("one")
    session.reply("COMPACTED-WORD")
    fork = session.leaf
    session.prompt("two")
    session.reply("ABANDONED-WORD")
    session.leaf = fork
    session.prompt("two, put differently")
    session.compact()
    for _ in ("at once", "after more work"):
        answer = recall(session.open(tmp_path), config, "-WORD", None, None)
        assert ("ABANDONED" in answer, "COMPACTED" in answer) == (False, True)
        session.prompt("go on")
        session.reply("Done.")


def test_a_prompt_that_was_retyped_before_any_reply_stays_taken_back_after_a_compaction(tmp_path, config):
    session = Builder()
    session.prompt("one")
    session.reply("Yes.")
    fork = session.leaf
    session.prompt("From now on, always use tabs in this project.")
    session.leaf = fork
    session.prompt("From now on, always use spaces in this project.")
    session.reply("Yes.")
    session.compact()
    transcript = session.open(tmp_path)
    answer = recall(transcript, config, "always use", None, None)
    for_a_model = [
        body.text
        for item in items_not_rewound(transcript)
        for _, bodies in transcript.read(item.entries)
        for body in bodies
    ]
    for text in (answer, recall(transcript, config, None, 2, None), " ".join(for_a_model)):
        assert ("tabs" in text, "spaces" in text) == (False, True)
    assert ["spaces" in memory.content for memory in extract(transcript, [])] == [True]


def test_a_rewound_first_prompt_is_neither_recalled_nor_remembered_after_a_compaction(tmp_path, config):
    session = Builder()
    session.prompt("From now on, always use tabs in this project.")
    session.reply("ABANDONED-WORD")
    session.leaf = None
    session.prompt("From now on, always use spaces in this project.")
    session.reply("COMPACTED-WORD")
    session.compact()
    session.prompt("go on")
    session.reply("Done.")
    transcript = session.open(tmp_path)
    answer = recall(transcript, config, "-WORD", None, None)
    assert ("ABANDONED" in answer, "COMPACTED" in answer) == (False, True)
    assert ["spaces" in memory.content for memory in extract(transcript, [])] == [True]

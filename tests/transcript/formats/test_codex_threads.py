"""Reading today's rollouts: prompts, scripts, rollbacks, reverts and forks."""

import json

import pytest

from inspector.integrity.check import find_faults
from inspector.summary.facts.gather import gather
from inspector.transcript.discovery import locate
from inspector.transcript.ending import read_ending
from inspector.transcript.formats.codex.reader import Codex
from inspector.transcript.model import BlockKind, Change, Todo
from inspector.transcript.reader import Reader, open_session
from tests.support.other_formats import CodexSample
from tests.support.rollouts import THREAD, continuing, message, working_rollout
from tests.support.shared import SHARED, case, needs_shared

FORK = "019e0000-0000-7000-8000-00000000000f"
REVERTS = ("019e0001-0000-7000-8000-000000000001", "019e0002-0000-7000-8000-000000000002")


def live_prompts(session):
    return [block.target for item in session.live for block in item.blocks if block.kind is BlockKind.USER]


def last_result(rollout, tmp_path):
    block = rollout.open(tmp_path).live[-1].blocks[-1]
    return block.action, block.target, block.more_targets, block.error


def test_prompts_and_setup_are_told_apart(tmp_path):
    rollout = working_rollout(2)
    rollout.prompt("Twice.")
    rollout.add("event_msg", type="user_message", message="Twice.")
    session = rollout.open(tmp_path)
    assert (session.title, live_prompts(session)) == ("PROMPT-1", ["PROMPT-1", "PROMPT-2", "Twice."])
    assert [block.kind for block in session.live[0].blocks[:4]] == [*[BlockKind.SETUP] * 3, BlockKind.USER]


def test_a_scripts_commands_come_from_its_events_or_else_from_its_text(tmp_path):
    rollout = working_rollout(1)
    ran = {"type": "CommandExecution", "command": ["/bin/bash", "-lc", "make test"], "exit_code": 2}
    rollout.script("await tools.exec_command({cmd})", ran)
    assert last_result(rollout, tmp_path) == ("run", "make test", (), True)
    rollout.script("""await tools.exec_command({cmd: 'echo \\'a\\''}); await tools.exec_command({"cmd":`ls`})""")
    assert last_result(rollout, tmp_path) == ("run", "echo 'a'; ls", (), False)
    rollout.script("throw 1", output="Script failed\nError")
    assert last_result(rollout, tmp_path) == ("other", "throw 1", (), True)


def test_a_scripts_patches_are_changed_files_unless_they_failed(tmp_path):
    rollout = working_rollout(1)
    patch = json.dumps("*** Begin Patch\n*** Update File: src/a.py\n@@\n-old\n+new\n*** End Patch")
    changes = {"/home/dev/app/src/a.py": {"type": "update"}, "/home/dev/app/b.py": {"type": "add"}}
    failed_test = {"type": "CommandExecution", "command": ["pytest"], "exit_code": 1}
    rollout.script(f"await tools.apply_patch({patch})", {"type": "FileChange", "changes": changes}, failed_test)
    refused = {"type": "FileChange", "changes": {"/home/dev/app/no.py": {}}, "status": "declined"}
    rollout.script(f"await tools.apply_patch({patch.replace('a.py', 'no.py')})", refused)
    rollout.script("""await tools.update_plan({plan: [{step: "Ship it", status: "pending"}]})""")
    session = rollout.open(tmp_path)
    assert sorted(gather(session, session.live).changed) == ["/home/dev/app/b.py", "src/a.py"]
    edit, plan = (bodies[0] for _, bodies in session.read(session.rounds[at].reply.lines[1] for at in (2, 4)))
    assert (edit.changes, plan.todos) == ((Change("old", "new"),), (Todo("", "Ship it", "pending"),))


def test_the_request_for_a_summary_is_no_round(tmp_path):
    rollout = working_rollout(1)
    rollout.add("response_item", {"compaction_output": True}, **message("assistant", "GIST"))
    rollout.count(99_000)
    rollout.add("compacted", message="GIST", replacement_history=[message("user", "PROMPT-1"), message("user", "GIST")])
    session = rollout.open(tmp_path)
    assert (len(session.rounds), session.compactions[0].pre_tokens) == (2, session.contexts[-1])
    assert [block.kind for block in session.live[0].blocks] == [BlockKind.INJECTED, BlockKind.SUMMARY]


@pytest.mark.parametrize(("turns", "left"), [(0, "abc"), (1, "ab"), (2, "a"), (9, "")])
def test_rolled_back_turns_are_history(tmp_path, turns, left):
    sample, reader = CodexSample(), Reader(tmp_path / "sample.jsonl")
    for words in "abc":
        sample.prompt(words)
        sample.say("assistant", "Done.")
        sample.count(1_000)
    sample.write(tmp_path)
    reader.read()
    sample.add("event_msg", type="thread_rolled_back", num_turns=turns)
    sample.prompt("d")
    sample.write(tmp_path)
    assert (live_prompts(reader.read()), len(reader.read().rounds)) == ([*left, "d"], 3)


def test_a_rollback_voids_a_compaction_in_its_turns(tmp_path):
    rollout = working_rollout(2)
    rollout.add("compacted", message="GIST", replacement_history=[message("user", "PROMPT-2"), message("user", "GIST")])
    rollout.add("event_msg", type="thread_rolled_back", num_turns=1)
    assert [item.key for item in rollout.open(tmp_path).live] == [1, 2]


def test_reverts_are_one_session_and_a_fork_is_another(home, config, cli):
    first = working_rollout(1)
    second = continuing(first.base())
    first.turn(2)
    fork = continuing(first.base(), FORK)
    first.turn(3)
    fork.turn(4)
    second.turn(5)
    third = continuing(second.base() | {"thread_id": REVERTS[0]})
    second.turn(6)
    third.turn(7)
    stale, _, _ = first.install(home), fork.install(home), second.install(home, REVERTS[0])
    current = third.install(home, REVERTS[1])

    assert {each["session_id"] for each in cli("list", "--json").json} == {THREAD, FORK}
    assert locate(THREAD, config) == current
    session, forked = open_session(current), open_session(locate(FORK, config))
    assert (live_prompts(session), len(session.rounds)) == (["PROMPT-1", "PROMPT-5", "PROMPT-7"], 12)
    assert (live_prompts(forked), len(forked.rounds)) == (["PROMPT-1", "PROMPT-2", "PROMPT-4"], 6)
    assert (session.id, forked.id, find_faults(session), find_faults(forked)) == (THREAD, FORK, [], [])
    refused = cli("compact", stale, "--all", "--in-place")
    assert refused.code == 1 and current.name in refused.err


def test_the_list_gives_the_size_after_a_revert_that_is_the_last_thing_done(home, cli):
    first = working_rollout(1)
    reverted = continuing(first.base())
    for number in range(2, 30):
        first.turn(number)
    first.install(home)
    path = reverted.install(home, REVERTS[0])
    assert read_ending(path).id == THREAD
    assert (
        cli("list", "--json").json[0]["context_tokens"] == cli("status", path, "--json").json["context_tokens"] < 9_000
    )


def test_only_what_is_not_understood_is_unknown(tmp_path):
    rollout = working_rollout(1)
    rollout.add("token_usage_record", usage={})
    rollout.add("event_msg", type="thread_settings_applied")
    assert not rollout.open(tmp_path).unknown_records
    rollout.add("context_patch", drop=[1])
    rollout.add("response_item", type="hologram")
    session = rollout.open(tmp_path)
    assert [unknown.type for unknown in session.unknown_records] == ["context_patch", "hologram"]
    assert not Codex.newer_than_tested(session.header)
    rollout.records[0]["payload"]["cli_version"] = "0.178.0"
    assert "0.178.0" in Codex.newer_than_tested(rollout.open(tmp_path).header)


@needs_shared
@pytest.mark.parametrize(
    ("pattern", "prompts", "rounds", "live_rounds", "last_context"),
    [
        ("revert-and-compaction/*_*", 5, 11, 2, 11_699),
        ("encrypted-compaction-and-fork/*4e.jsonl", 3, 7, 2, 8_792),
        ("encrypted-compaction-and-fork/*30.jsonl", 4, 8, 3, 9_042),
        ("full.jsonl", 2, 4, 4, 250_000),
    ],
)
def test_rollouts_that_codex_wrote(pattern, prompts, rounds, live_rounds, last_context):
    [path] = (SHARED / "other-clients/codex").glob(pattern)
    session = open_session(path)
    assert (len(session.turn_starts), len(session.rounds), session.contexts[-1]) == (prompts, rounds, last_context)
    assert sum(item.key > 0 for item in session.live) == live_rounds
    assert (find_faults(session), session.unknown_records) == ([], [])


def test_the_reported_cases():
    assert len(live_prompts(open_session(case("codex-item-completed-prompts")))) == 2
    assert live_prompts(open_session(case("codex-rolled-back-turns"))) == ["Add a health check.", "Add a test for it."]
    edits = open_session(case("codex-code-mode-edits"))
    assert list(gather(edits, edits.live).changed) == ["src/health_probe.rs"]

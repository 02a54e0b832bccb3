"""Compact, restore, undo and repair for Codex, judged by a replay of the file that shares no code with the product."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from inspector.transcript.reader import Reader, open_session
from tests.support.files import settled
from tests.support.other_formats import CodexSample
from tests.support.real_clients import NODE_MODULES, needs_clients
from tests.support.recount import recounted
from tests.support.rollouts import (
    THREAD,
    continuing,
    has_consecutive_ordinals,
    last_count,
    message,
    records_of,
    sent_items,
    working_rollout,
)
from tests.support.sandbox import NODE
from tests.support.shared import SHARED, corpus_files, needs_shared

both_places = pytest.mark.parametrize("place", [[], ["--in-place"]], ids=["new", "in-place"])
ENCRYPTED = {"type": "compaction", "encrypted_content": "gAAAAswordfish" + "x" * 200}


def written(cli, *words):
    outcome = cli(*words, "--json")
    assert outcome.code == 0, outcome.err
    return settled(Path(outcome.json["output"]))


def outline(path):
    """Returns the start of each message that Codex would send, and the type of each other item."""
    return [item["content"][0]["text"][:8] if "content" in item else item["type"] for item in sent_items(path)]


def faults(cli, path):
    return [(fault["kind"], fault["severity"]) for fault in cli("check", path, "--json").json["faults"]]


SETUP = ["additional_tools", "BASE INS", "<environ"]
SCRIPT = ["custom_tool_call", "custom_tool_call_output"]


@both_places
def test_a_write_has_the_setup_the_summary_the_kept_rounds_and_the_new_size(home, cli, place):
    source = working_rollout().install(home)
    result = cli("compact", source, "--up-to", 5, *place, "--json").json
    path = Path(result["output"])
    assert outline(path)[:3] == SETUP and outline(path)[4:] == ["PROMPT-3", *SCRIPT, "ANSWER-3"]
    assert result["summary"].strip() in sent_items(path)[3]["content"][0]["text"]
    assert not any("id" in item for item in sent_items(path)), "an item's id must go with its reasoning"
    types = [record["type"] for record in records_of(path)]
    assert {"world_state", "turn_context"} <= set(types[types.index("compacted") :])
    assert 0 < last_count(path) <= result["after_tokens"] and has_consecutive_ordinals(path)
    assert records_of(path)[0]["payload"]["model_provider"] == "local"
    assert path.name.endswith(f"-{result['session_id']}.jsonl") and faults(cli, path) == []
    assert recounted(path) == result["after_tokens"]
    assert {each["path"]: each["context_tokens"] for each in cli("list", "--json").json}[str(path)] == result[
        "after_tokens"
    ]


def test_rounds_before_the_first_edit_keep_their_reasoning_and_ids(home, cli):
    source = working_rollout().install(home)
    assert sent_items(written(cli, "compact", source, "--drop", "3:4"))[:8] == sent_items(source)[:8]


def test_a_copy_keeps_what_events_said_of_its_script(home, cli):
    rollout = working_rollout()
    rollout.script("run()", {"type": "CommandExecution", "command": ["make"], "exit_code": 2})
    result = open_session(written(cli, "compact", rollout.install(home), "--up-to", 5)).live[-1].blocks[-1]
    assert (result.action, result.target, result.error) == ("run", "make", True)


@both_places
def test_a_restore_gives_each_round_and_the_setup_once(home, cli, place):
    compacted = written(cli, "compact", working_rollout().install(home), "--up-to", 5, *place)
    assert [each["round"] for each in cli("restore", compacted, "--list", "--json").json] == [1, 2, 3, 4]
    turns = [part for number in (1, 2, 3) for part in (f"PROMPT-{number}", *SCRIPT, f"ANSWER-{number}")]
    restored = outline(written(cli, "restore", compacted))
    assert [part for part in restored if part != outline(compacted)[3]] == SETUP + turns


def test_codexs_own_summary_is_kept_as_it_is_or_its_loss_is_named(home, cli):
    rollout = working_rollout(1)
    rollout.add("compacted", message="", replacement_history=[message("user", "PROMPT-1"), ENCRYPTED])
    rollout.set_up()
    rollout.turn(2)
    rollout.turn(3)
    source = rollout.install(home)
    kept = cli("compact", source, "--drop", "3:4", "--redact", "ANSWER-3", "--json")
    assert sent_items(Path(kept.json["output"]))[3:5] == [message("user", "PROMPT-1"), ENCRYPTED]
    assert "encrypted summary may hold" in kept.err
    assert "summary is encrypted" in cli("compact", source, "--up-to", 5, "--dry-run").err


def test_a_context_without_setup_leaves_it_to_codex(home, cli):
    rollout = working_rollout(1)
    rollout.add("compacted", message="GIST", replacement_history=[message("user", "GIST")])
    rollout.turn(2)
    types = [record["type"] for record in records_of(written(cli, "compact", rollout.install(home), "--up-to", 4))]
    assert types[:3] == ["session_meta", "turn_context", "compacted"]
    assert not {"world_state", "turn_context"} & set(types[3:])


def test_an_old_rollout_gets_no_ordinals_and_its_own_kind_of_title(tmp_path, cli):
    sample = CodexSample()
    for words in ("first", "second"):
        sample.prompt(words)
        sample.call("shell", command=["ls"])
        sample.count(1_000)
    path = written(cli, "compact", sample.write(tmp_path), "--up-to", 2)
    assert not any("ordinal" in record for record in records_of(path))
    assert {"type": "user_message", "message": "first (compacted)"} in [each["payload"] for each in records_of(path)]
    assert outline(path)[-2:] == ["function_call", "function_call_output"]


def test_a_redacted_text_is_nowhere_but_in_encoded_data(home, cli):
    rollout = working_rollout()
    rollout.records[0]["payload"]["base_instructions"] = {"text": "The word is swordfish."}
    rollout.prompt("Use swordfish.")
    image = {"type": "input_image", "image_url": "data:image/png;base64,swordfish" + "A" * 99}
    rollout.records[-2]["payload"]["content"].append(image)
    ran = {"type": "CommandExecution", "command": ["login", "swordfish"]}
    rollout.script("login('swordfish')", ran, output="swordfish accepted")
    data = written(cli, "compact", rollout.install(home), "--up-to", 3, "--redact", "swordfish").read_text()
    assert data.count("swordfish") == data.count(image["image_url"]) == 1 and "[redacted] accepted" in data


def test_an_undo_appends_and_gives_back_what_was_sent_at_each_depth(home, cli):
    source = working_rollout(4).install(home)
    reader, states = Reader(source), []

    def state():
        session = reader.read()
        rounds = cli("rounds", source, "--json").json
        listed = cli("list", "--json").json[0]["context_tokens"]
        return sent_items(source), last_count(source), rounds, [item.key for item in session.live], listed

    for words in (["--up-to", 3], ["--all"]):
        states.append(state())
        written(cli, "compact", source, *words, "--in-place")
    while states:
        data = source.read_bytes()
        assert cli("undo", source).code == 0
        assert source.read_bytes().startswith(data) and source.stat().st_size > len(data)
        assert state() == states.pop()
    assert has_consecutive_ordinals(source) and faults(cli, source) == []
    assert "nothing to undo" in cli("undo", source).err
    assert outline(written(cli, "compact", settled(source), "--up-to", 7, "--in-place"))[4] == "PROMPT-4"


def test_a_stored_rollout_of_version_1_opens_and_is_undone(tmp_path, cli):
    """It is a synthetic session of six rounds, compacted in place up to round 3, then wholly, and then undone once."""
    path = tmp_path / "rollout.jsonl"
    path.write_bytes((Path(__file__).parents[1] / "stored/codex-v1/two-writes-one-undone.jsonl").read_bytes())
    assert [item.key for item in open_session(path).live] == [-1, 7, 8, 9, 10] and faults(cli, path) == []
    assert cli("undo", path).code == 0
    assert sent_items(path)[3]["content"][0]["text"] == "PROMPT-1" and len(open_session(path).live) == 6


def test_an_undo_that_would_lose_work_is_refused(home, cli):
    rollout = working_rollout()
    source = written(cli, "compact", rollout.install(home), "--up-to", 5, "--in-place")
    rollout.records = records_of(source)
    rollout.prompt("More.")
    assert "has gone on" in cli("undo", rollout.install(home)).err

    new = written(cli, "compact", source, "--all")
    end = {"end_ordinal_exclusive": len(records_of(new)), "end_byte_offset": new.stat().st_size}
    fork = continuing({"thread_id": new.stem[-36:], **end}, THREAD[:-1] + "f").install(home)
    assert fork.name in cli("undo", new).err and cli("undo", fork).code == 1
    fork.unlink()
    assert cli("undo", new, "--json").json["removed"]


@both_places
def test_a_reverted_thread_is_written_without_the_reverted_turn(home, cli, place):
    first = working_rollout(2)
    reverted = continuing(first.base())
    first.turn(3)
    first.install(home)
    path = written(cli, "compact", reverted.install(home, THREAD[:-1] + "b"), "--up-to", 3, *place)
    assert outline(path)[:3] == SETUP and outline(path)[4:] == ["PROMPT-2", *SCRIPT, "ANSWER-2"]
    assert has_consecutive_ordinals(path) and "PROMPT-3" not in path.read_text()
    assert ("history_base" in records_of(path)[0]["payload"]) == bool(place)
    if place:
        assert cli("undo", path).code == 0
        assert outline(path)[-1] == "ANSWER-2" and last_count(path) == open_session(path).contexts[3] + 30


def test_nothing_is_changed_while_codex_holds_its_lock(home, cli):
    fcntl = pytest.importorskip("fcntl")
    source = written(cli, "compact", working_rollout().install(home), "--up-to", 3, "--in-place")
    lock, data = home / f".codex/thread-writer-locks/{THREAD}.lock", source.read_bytes()
    lock.parent.mkdir()
    with lock.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        for words in (("compact", source, "--all", "--in-place"), ("undo", source)):
            assert "a client has this session open" in cli(*words).err
        assert "still open in a client" in cli("compact", source, "--all").err
    assert source.read_bytes() == data
    assert cli("undo", source).code == 0


def compacted_by_hand(*kept, counted=True):
    rollout = working_rollout(1)
    rollout.say("assistant", "Full.")
    rollout.count(250_000)
    rollout.add("compacted", message="GIST", replacement_history=[message("user", "GIST"), *kept])
    if counted:
        rollout.count(0)
    return rollout


def with_last_ordinal(ordinal):
    rollout = compacted_by_hand()
    rollout.records[-1]["ordinal"] = ordinal
    return rollout


def ending_with(item):
    rollout = compacted_by_hand()
    rollout.add("response_item", **item)
    return rollout


CALL = {"type": "function_call", "name": "shell", "arguments": "{}", "call_id": "c"}
OUTPUT = {"type": "function_call_output", "call_id": "c", "output": "ok"}
PAIR = ["function_call", "function_call_output"]


@pytest.mark.parametrize(
    ("rollout", "fault", "mended"),
    [
        (with_last_ordinal(None), ("missing_ordinal", "error"), []),
        (with_last_ordinal(3), ("bad_ordinal", "note"), []),
        (compacted_by_hand(counted=False), ("stale_count", "error"), []),
        (
            compacted_by_hand({"type": "message", "role": "user", "content": "mine"}, 7),
            ("malformed_item", "error"),
            ["mine"],
        ),
        (compacted_by_hand(CALL, OUTPUT, CALL, OUTPUT), ("duplicate_call", "error"), PAIR),
        (ending_with({"type": "message", "role": "user", "content": "mine"}), ("malformed_item", "error"), ["mine"]),
        (compacted_by_hand(CALL), ("running_call", "note"), PAIR),
        (compacted_by_hand(OUTPUT), ("orphan_result", "note"), []),
    ],
)
def test_damage_is_named_and_repaired(home, cli, rollout, fault, mended):
    source = rollout.install(home)
    assert faults(cli, source) == [fault]
    path = written(cli, "repair", source)
    assert outline(path) == ["GIST", *mended]
    assert faults(cli, path) == [] and has_consecutive_ordinals(path) and last_count(path) < 100_000
    assert THREAD not in json.dumps([record["payload"] for record in records_of(path)])
    assert cli("undo", path, "--json").json["removed"]


@needs_shared
def test_the_damaged_rollouts(cli):
    folder = SHARED / "other-clients/codex"
    broken = {path.stem for path in folder.glob("*.jsonl") if cli("check", path).code}
    assert broken == {"bad-duplicate-call", "bad-no-ordinal", "bad-stale-count"}
    for path in folder.glob("bad-*.jsonl"):
        assert faults(cli, path) and faults(cli, written(cli, "repair", path)) == []


@needs_clients
@both_places
@pytest.mark.parametrize("path", corpus_files("codex"))
def test_the_real_codex_resumes_a_real_rollout_after_a_write(path, place, tmp_path, cli):
    source, request = tmp_path / "source.jsonl", tmp_path / "request.json"
    source.write_bytes(path.read_bytes())
    kept = [item for item in open_session(source).live[1:] if item.key > 0][-5:]
    cut = ["--up-to", kept[0].key] if kept else ["--all"]
    result = cli("compact", settled(source), *cut, *place, "--json").json
    check = [SHARED / "codex_check.py", result["output"], "--strict", "--request", request]
    environment = {"PATH": os.pathsep.join([str(Path(NODE).parent), str(Path(sys.executable).parent), os.defpath])}
    subprocess.run([sys.executable, *check, "--client", NODE_MODULES / ".bin/codex"], env=environment, check=True)
    sent = json.loads(request.read_text())["input"]
    assert any(result["summary"].strip() in part.get("text", "") for item in sent for part in item.get("content") or [])
    call_ids = [block.call_id for item in kept for block in item.blocks if block.call_id]
    assert [item["call_id"] for item in sent if "call_id" in item] == call_ids

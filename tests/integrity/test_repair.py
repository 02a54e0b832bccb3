import random
import shutil
from pathlib import Path

import pytest

from inspector.compaction.undo import undo
from inspector.errors import Refused
from inspector.integrity.check import find_faults
from inspector.integrity.repair import compactions, contents
from inspector.integrity.repair.write import repair
from inspector.tokens.context_status import measure_context
from inspector.transcript.reader import open_session
from tests.support.builder import Builder, random_session, working_session
from tests.support.damage import ANYWHERE, AT_A_COMPACTION
from tests.support.real_clients import needs_clients, resume
from tests.support.repair_trial import trial, typed
from tests.support.repairs import faults, live_keys, live_text, mend, opened
from tests.support.shared import SHARED, corpus, corpus_files, needs_shared

DAMAGED_CORPUS = ("broken-chain", "head-cut-off", "joined-lines")


def copy_round(builder, first, last, **usage):
    for record in builder.records[first:last]:
        message = record["message"] | ({"usage": usage} if usage else {})
        builder.add(record["type"], message=message)


def test_a_running_call_is_harmless_and_gets_a_result(tmp_path, config):
    builder = working_session(2)
    builder.prompt("again")
    builder.reply(builder.call("Bash", command="sleep 99"))
    session = builder.open(tmp_path)
    assert faults(session) == [("running_call", 8, "note")]
    assert live_text(mend(session, config)[0]).endswith(contents.INTERRUPTED)


def test_damage_in_history_is_a_note(tmp_path, config):
    builder = working_session(3)
    builder.compact()
    lines = builder.lines()
    lines[3] = lines[3][:50] + b"\n"
    session = opened(tmp_path, lines)
    assert faults(session) == [
        ("unreadable_line", 4, "note"),
        ("dangling_parent", 5, "note"),
        ("orphan_result", 5, "note"),
    ]
    assert live_keys(mend(session, config)[0]) == [-1]


def test_a_summary_may_speak_of_errors(tmp_path):
    builder = working_session(2)
    builder.compact("We fixed the API Error: 500 that users saw once the rate limit reached zero.")
    assert faults(builder.open(tmp_path)) == []


def test_stale_usage_and_a_context_that_starts_with_a_reply(tmp_path, config):
    builder = working_session(3)
    boundary, _ = builder.compact()
    builder.records.pop()
    builder.leaf = boundary["uuid"]
    copy_round(builder, 5, 10)
    session = builder.open(tmp_path)
    assert faults(session) == [("starts_with_reply", 12, "error"), ("stale_usage", 16, "error")]
    repaired, _ = mend(session, config)
    assert live_text(repaired).startswith(compactions.LOST_START)
    assert [item.reply.has_usage for item in repaired.live] == [False, False]


def test_copies_without_a_boundary(tmp_path, config):
    builder = working_session(3)
    builder.leaf = None
    builder.prompt("SUMMARY", isCompactSummary=True)
    copy_round(builder, 5, 10, input_tokens=0)
    session = builder.open(tmp_path)
    assert faults(session) == [("copies_without_boundary", 11, "error")]
    assert live_keys(mend(session, config)[0]) == [-1, 2, 3]


def preserving(builder, kept, *, anchored_at_boundary=False):
    boundary, summary = builder.compact("SUMMARY")
    listed = {
        "anchorUuid": (boundary if anchored_at_boundary else summary)["uuid"],
        "uuids": [each["uuid"] for each in kept],
    }
    boundary["compactMetadata"]["preservedMessages"] = listed
    return listed["uuids"], summary


def test_a_preserved_list_may_hold_the_summary(tmp_path):
    builder = working_session(3)
    uuids, summary = preserving(builder, builder.records[:5] + builder.records[9:], anchored_at_boundary=True)
    uuids.insert(5, summary["uuid"])
    builder.leaf = uuids[-1]
    builder.prompt("go on")
    session = builder.open(tmp_path)
    assert (faults(session), live_keys(session)) == ([], [1, -1, 3, 0])


def test_a_preserved_list_that_names_a_lost_result(tmp_path, config):
    builder = working_session(3)
    preserving(builder, builder.records[5:])
    del builder.records[8]
    session = builder.open(tmp_path)
    assert (("unknown_kept", 10, "error") in faults(session), live_keys(session)) == (True, [-1])
    repaired, _ = mend(session, config)
    assert live_text(repaired).endswith(f"{contents.LOST_OUTPUT}\nROUND-3. Done.")


def test_a_branch_that_the_client_would_pass_over(tmp_path, config):
    builder = working_session(2)
    fork = builder.leaf
    builder.prompt("OLD")
    builder.note("last-prompt", leafUuid=builder.leaf)
    builder.leaf = fork
    builder.prompt("NEW")
    session = builder.open(tmp_path)
    assert faults(session) == [("ignored_end", 9, "error")]
    assert typed(mend(session, config)[0])[-1] == "NEW"


def test_calls_and_results_out_of_place(tmp_path, config):
    builder = Builder()
    builder.prompt("go")
    first = builder.tool("Bash", "ONE", command="a")
    builder.reply(builder.thinking() | {"signature": ""}, first)
    builder.result(first, "TWO")
    builder.reply(slow := builder.call("Bash", command="b"))
    builder.prompt("hello?")
    builder.reply("waiting")
    builder.result(slow, "LATE")
    session = builder.open(tmp_path)
    assert faults(session) == [
        ("unsigned_thinking", 4, "error"),
        ("duplicate_call", 5, "error"),
        ("late_result", 10, "error"),
    ]
    repaired, _ = mend(session, config)
    assert live_text(repaired) == "go\ncommand: a\nONE\ncommand: a\nTWO\ncommand: b\nLATE\nhello?\nwaiting"


def test_a_torn_append_is_taken_back(cli, tmp_path, config):
    path = working_session().write(tmp_path)
    before = path.read_bytes()
    assert cli("compact", path, "--up-to", 6, "--in-place").code == 0
    session = opened(tmp_path, path.read_bytes().splitlines(keepends=True)[:-6])
    assert ("torn_write", before.count(b"\n") + 1, "error") in faults(session)
    repaired, _ = mend(session, config)
    assert (repaired.path.read_bytes().startswith(before), len(repaired.compactions)) == (True, 0)


def test_a_repair_is_a_new_session_that_stays_measured_and_can_be_undone(tmp_path, config):
    builder = working_session()
    builder.records[9]["parentUuid"] = "gone"
    session = builder.open(tmp_path)
    repaired, _ = mend(session, config)
    assert repaired.id == repaired.path.stem != session.id
    assert repaired.path.parent.name == "-home-dev-app"
    assert (
        measure_context(repaired, config).tokens
        == measure_context(working_session().open(tmp_path / "sound"), config).tokens
    )
    with pytest.raises(Refused, match="exists"):
        repair(session, config, repaired.path)
    assert undo(repaired.path, config).removed


def test_the_leaf_names_the_new_session_or_the_client_would_write_to_the_source(tmp_path, config):
    source = working_session(3).open(tmp_path)
    done = repair(source, config, tmp_path / "named.jsonl")
    repaired = open_session(done.output)
    _, leaf = next(repaired.records(repaired.chain[-1:]))
    assert leaf["sessionId"] == repaired.id == done.session_id != source.id


@pytest.mark.parametrize("way", ANYWHERE + AT_A_COMPACTION)
def test_each_way_of_damage(tmp_path, config, way):
    builder = working_session(3)
    builder.compact()
    for number in range(6):
        builder.prompt(f"PROMPT-{number}")
        builder.parallel(builder.call("Grep", pattern="a"), builder.call("Grep", pattern="b"))
        builder.reply("fine")
    assert trial(builder.open(tmp_path), way, tmp_path, config, client=False) == []


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_lost_cut_and_repeated_lines_is_repaired(tmp_path, config, seed):
    pick, lines = random.Random(seed), random_session(seed).lines()
    for _ in range(5):
        at = pick.randrange(1, len(lines))
        line = lines[at]
        lines[at] = pick.choice([b"", line[:-1], line[: len(line) // 2], line + pick.choice(lines[:at]), b"\0" + line])
    done = repair(opened(tmp_path, lines), config, tmp_path / "out.jsonl")
    assert {fault.kind for fault in find_faults(open_session(done.output))} <= {"second_root"}


@pytest.mark.parametrize("path", corpus_files("claude-code"))
def test_real_files_have_errors_only_if_they_are_damaged(path):
    errors = [fault for fault in find_faults(open_session(path)) if fault.severity == "error"]
    assert len(errors) == (path.stem in DAMAGED_CORPUS)


@needs_shared
def test_recorded_files_are_clean_but_for_the_bad_ones():
    for path in (SHARED / "recorded").glob("*.jsonl"):
        severities = {fault.severity for fault in find_faults(open_session(path))}
        assert severities == ({"error"} if path.name.startswith("bad-") else set()), path.name


@needs_clients
@pytest.mark.parametrize("name", DAMAGED_CORPUS)
def test_real_damage_is_repaired_for_the_client(tmp_path, config, name):
    source = open_session(Path(shutil.copyfile(corpus(f"claude-code/{name}"), tmp_path / "source.jsonl")))
    repaired = open_session(repair(source, config).output)
    assert resume(repaired.path, window=1_000_000).problems == []
    assert sum(item.key > 0 for item in repaired.live) == len(source.rounds)


@needs_clients
@pytest.mark.parametrize(
    ("name", "way"),
    [
        ("old-client-long", "cut_call"),
        ("pasted-image", "bad_image"),
        ("auto-compaction", "error_as_summary"),
        ("microcompact", "unknown_record"),
        ("preserved-segment", "unknown_kept"),
        ("million-window", "cut_result"),
    ],
)
def test_real_files_damaged_and_repaired_resume_strictly(tmp_path, config, name, way):
    assert trial(open_session(corpus(f"claude-code/{name}")), way, tmp_path, config) == []

"""One test for each kind of damage that users have reported."""

import json

import pytest

from inspector.errors import NothingToDo
from inspector.integrity.check import find_faults
from inspector.integrity.repair import contents
from inspector.integrity.repair.write import repair
from inspector.transcript.model import BlockKind
from tests.support.builder import Builder, working_session
from tests.support.damage import BAD_IMAGE, NOTICE, encoded
from tests.support.repairs import faults, live_keys, live_text, mend, opened, records

PNG = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0KGgoAAAANSUhEUgAA"}}


def test_unknown_record_type(tmp_path, config):
    lines = working_session(3).lines()
    lines.insert(5, b'{"type": "hologram",  "sessionId": "s", "big": 123456789012345678901234567890}\n')
    session = opened(tmp_path, lines)
    assert (faults(session), live_keys(session)) == ([], [1, 2, 3])
    with pytest.raises(NothingToDo):
        repair(session, config)
    assert repair(session, config, tmp_path / "out.jsonl").output.read_bytes().startswith(b"".join(lines))


def test_unicode_line_separator(tmp_path):
    builder = Builder()
    builder.prompt("one\u2028two")
    builder.reply("fine")
    session = opened(tmp_path, [line.replace(b"\\u2028", "\u2028".encode()) for line in builder.lines()])
    assert (faults(session), live_text(session)) == ([], "one\u2028two\nfine")
    assert [entry.line for entry in session.entries] == [1, 2]


def test_boundary_parent_elsewhere(tmp_path):
    builder = Builder()
    builder.leaf = builder.uuid()
    builder.compact("The earlier work.")
    builder.prompt("go on")
    builder.reply("fine")
    session = builder.open(tmp_path)
    assert (faults(session), live_keys(session)) == ([], [-1, 1])


def test_dangling_parent(tmp_path, config):
    builder = working_session(3)
    builder.note("file-history-snapshot", snapshot={})
    prompt = builder.prompt("next", parentUuid=builder.uuid())
    builder.records[-2]["messageId"] = prompt["uuid"]
    builder.reply("fine")
    session = builder.open(tmp_path)
    assert faults(session) == [("dangling_parent", 12, "error")]
    assert "resuming would see 1 of 4 rounds" in find_faults(session)[0].message
    repaired, changes = mend(session, config)
    assert (live_keys(repaired), changes) == ([1, 2, 3, 4], ["line 12: linked it to line 10 (its parent was missing)"])


def test_parent_cycle(tmp_path, config):
    builder = working_session(2)
    hook = builder.add("saved_hook_context", content=["x"])
    builder.prompt("BETWEEN")
    builder.add("saved_hook_context", content=["x"], uuid=hook["uuid"])
    builder.reply("AFTER")
    session = builder.open(tmp_path)
    assert ("duplicate_uuid", 9, "error") in faults(session)
    repaired, _ = mend(session, config)
    assert live_text(repaired).endswith("Done.\nBETWEEN\nAFTER")
    assert live_text(repaired).startswith("PROMPT-1")


def test_nul_bytes(tmp_path, config):
    sound = working_session(3).lines()
    session = opened(tmp_path, [*sound[:4], sound[4][:-1] + b"\0" * 9_000 + b"\n", *sound[5:], b"\0" * 140_000])
    assert faults(session) == [("nul_bytes", 5, "error"), ("nul_bytes", 11, "note")]
    assert mend(session, config)[0].path.read_bytes().startswith(b"".join(sound) + b'{"type":"system"')


def test_spliced_records(tmp_path, config):
    sound = working_session(3).lines()
    session = opened(tmp_path, [*sound[:2], sound[2][:90] + sound[3], sound[4], sound[5][:-1] + sound[6], *sound[7:]])
    assert faults(session) == [
        ("unreadable_line", 3, "error"),
        ("dangling_parent", 3, "error"),
        ("joined_lines", 5, "error"),
    ]
    repaired, _ = mend(session, config)
    lines = repaired.path.read_bytes().splitlines(keepends=True)
    assert lines[:2] + lines[3:9] == sound[:2] + sound[4:]
    assert (json.loads(lines[2])["parentUuid"], live_keys(repaired)) == (json.loads(sound[1])["uuid"], [1, 2, 3])


def test_missing_tool_result(tmp_path, config):
    builder = Builder()
    builder.prompt("go")
    calls = [builder.call("Grep", pattern=each) for each in "abc"]
    builder.reply(*calls)
    builder.result(calls[0], "A")
    builder.result(calls[2], "C")
    builder.prompt("and now?")
    session = builder.open(tmp_path)
    assert faults(session) == [("missing_result", 3, "error")]
    repaired, _ = mend(session, config)
    assert live_text(repaired).endswith(f"A\nC\n{contents.LOST_OUTPUT}\nand now?")
    added = repaired.live[0].blocks[-1]
    assert (added.call_id, added.error) == (calls[1]["id"], True)


def test_orphan_tool_result(tmp_path, config):
    builder = working_session(2)
    builder.result({"id": "toolu_gone"})
    builder.prompt(
        [{"type": "tool_result", "tool_use_id": "toolu_lost", "content": "x"}, {"type": "text", "text": "STAYS"}]
    )
    builder.reply("fine")
    session = builder.open(tmp_path)
    assert faults(session) == [("orphan_result", 7, "error"), ("orphan_result", 8, "error")]
    repaired, _ = mend(session, config)
    assert live_text(repaired).endswith("Done.\nSTAYS\nfine")
    assert (len(repaired.chain), live_keys(repaired)) == (9, [1, 2, 3])


def test_empty_text_block(tmp_path, config):
    builder = Builder()
    builder.prompt("go")
    call = builder.call("Bash", command="ls")
    builder.reply(builder.thinking(), "", call)
    builder.result(call)
    session = builder.open(tmp_path)
    assert faults(session) == [("empty_text", 3, "note")]
    kinds = [[block.kind for block in entry.blocks] for entry in mend(session, config)[0].chain[:-1]]
    assert kinds == [[BlockKind.USER], [BlockKind.THINKING], [BlockKind.CALL], [BlockKind.RESULT]]


def test_lone_surrogate(tmp_path, config):
    builder = Builder()
    builder.prompt("go")
    builder.tool("Bash", "whole \U0001f600, half \ud83d.", command="ls")
    session = builder.open(tmp_path)
    assert faults(session) == [("lone_surrogate", 3, "note")]
    assert records(mend(session, config)[0])[2]["message"]["content"][0]["content"] == "whole \U0001f600, half \ufffd."


@pytest.mark.parametrize(
    "data", [BAD_IMAGE["source"]["data"], PNG["source"]["data"] + "A" * 6_000_000], ids=["svg", "large"]
)
def test_undecodable_image(tmp_path, config, data):
    builder = Builder()
    builder.prompt("go")
    builder.tool("Read", [PNG, PNG | {"source": PNG["source"] | {"data": data}}], file_path="a.png")
    session = builder.open(tmp_path)
    assert faults(session) == [("bad_image", 3, "error")]
    result = records(mend(session, config)[0])[2]["message"]["content"][0]
    assert result["content"] == [PNG, {"type": "text", "text": contents.LOST_IMAGE}]


def test_boundary_without_metadata(tmp_path, config):
    builder = working_session(2)
    del builder.compact()[0]["compactMetadata"]
    session = builder.open(tmp_path)
    assert faults(session) == [("boundary_without_metadata", 7, "note")]
    assert [each[:2] for each in mend(session, config)[0].compactions] == [("manual", session.peak)]


@pytest.mark.parametrize("notice", [NOTICE, f"This session is being continued.\n{NOTICE}.\nGo on.", "API Error: 529"])
def test_limit_notice_as_summary(tmp_path, config, notice):
    builder = working_session(3)
    builder.compact(notice)
    builder.prompt("go on")
    builder.reply("fine")
    session = opened(tmp_path, list(map(encoded, builder.records)))
    assert faults(session) == [("error_as_summary", 12, "error")]
    assert "1 of 4 rounds" in find_faults(session)[0].message
    repaired, _ = mend(session, config)
    assert "PROMPT-1 make the retry path idempotent" in live_text(repaired)
    assert (live_keys(repaired), len(repaired.rounds)) == ([-1, 4], 4)

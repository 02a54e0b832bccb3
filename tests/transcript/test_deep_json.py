"""Values that are nested as deeply as the reader accepts need no more than Python's default recursion limit."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from inspector.transcript import lines
from inspector.transcript.provenance import Provenance
from inspector.transcript.reader import open_session
from inspector.transcript.redaction import RecordKeys, redact_file, redact_record
from inspector.transcript.write_spec import Copy, WriteSpec
from tests.support.builder import working_session
from tests.support.other_formats import CodexSample, PiSample

CORE = '{"big":123456789012345678901234567890,"é\\"]":[1.5,true,null,"hunter2 }",{},[]]}'
WRAPPINGS = (lines.MAX_NESTING - 3) // 2
DEEP = ('{"k":[' * WRAPPINGS + CORE + ",0]}" * WRAPPINGS).encode()


@contextmanager
def recursion_limit(frames):
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(frames)
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


@pytest.fixture(autouse=True)
def default_recursion_limit():
    with recursion_limit(1_000):
        yield


def test_a_deep_record_is_written_as_it_was_read():
    assert lines.encode(lines.record_at(DEEP, 0, exact=True)) == DEEP + b"\n"


def test_deep_records_are_compared():
    record = lines.record_at(DEEP, 0)
    assert lines.same_json(record, lines.record_at(DEEP, 0))
    for old, new in ((b"1.5", b"2.5"), (b"big", b"bog"), (b"null,", b""), (b"{}", b"[]")):
        assert not lines.same_json(record, lines.record_at(DEEP.replace(old, new), 0))


def test_a_deep_record_is_indented_as_the_standard_library_would():
    with recursion_limit(10_000):
        record = json.loads(DEEP)
        expected = json.dumps(record, indent=2, ensure_ascii=False)
    assert lines.indented_json(record) == expected


def test_a_deep_record_is_redacted():
    expected = DEEP.replace(b"hunter2", b"[redacted]") + b"\n"
    assert (
        lines.encode(redact_record(lines.record_at(DEEP, 0, exact=True), ["hunter2"], RecordKeys({"id"}, ())))
        == expected
    )
    assert redact_file(DEEP.replace(b"hunter2", b"hunter\\u0032"), ["hunter2"]) == expected


def test_a_deep_record_is_salvaged_from_a_damaged_line():
    texts, problems = lines.salvage(DEEP + b"\0" + DEEP)
    assert texts == [DEEP.decode()] * 2
    assert set(problems) == {"nul_bytes", "joined_lines"}
    assert lines.salvage(DEEP[:-1])[0] == []


def claude_sample(deep):
    builder = working_session(1)
    builder.reply(builder.call("Task", deep=deep), builder.call("Task", deep=deep))
    for record in builder.records[-2:]:
        record["message"]["usage"] = {"input_tokens": 9, "deep": deep}
    return builder


def pi_sample(deep):
    sample = PiSample()
    sample.prompt("go")
    sample.tool("task", deep=deep)
    return sample


def codex_sample(deep):
    sample = CodexSample()
    sample.prompt("go")
    sample.add("response_item", type="function_call", name="task", arguments={"deep": deep}, call_id="call")
    info = {"total_token_usage": deep, "last_token_usage": {"input_tokens": 9}}
    sample.add("event_msg", type="token_count", info=info)
    sample.add("event_msg", type="token_count", info=info)
    return sample


def open_with_deep_value(make, folder):
    """Open a sample session whose last call has an argument that is nearly as deep as the reader accepts."""
    depth = lines.MAX_NESTING - 8
    path = folder / "deep.jsonl"
    path.write_bytes(b"".join(make("HERE").lines()).replace(b'"HERE"', b"[" * depth + b'"hunter2"' + b"]" * depth))
    return open_session(path), "[" * depth + '"hunter2"' + "]" * depth


def in_a_thread(function, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@pytest.mark.parametrize("make", [claude_sample, pi_sample, codex_sample])
def test_a_deep_session_is_read_in_a_thread(tmp_path, make):
    session, deep_text = in_a_thread(open_with_deep_value, make, tmp_path)
    read = in_a_thread(list, session.read(session.live[-1].entries))
    assert f"deep: {deep_text}" in [body.text for _, bodies in read for body in bodies]
    damage = ["malformed_item"] if make is codex_sample else []  # Codex itself wants the arguments in a string.
    assert [each.kind for each in session.damage] == damage
    assert len(session.rounds) == (2 if make is claude_sample else 1)


@pytest.mark.parametrize("make", [claude_sample, pi_sample])
def test_a_deep_session_is_copied_and_redacted_in_a_thread(tmp_path, make):
    session, deep_text = open_with_deep_value(make, tmp_path)
    copies = [Copy(session, entry, 1, [1]) for entry in session.live[-1].entries]
    stamp = Provenance("write", "compact", False, "source", session.id, 1, {}, "model", 0, 0, 0, 0)
    spec = WriteSpec(session, "id", "title", copies, stamp, before_tokens=9, redactions=["hunter2"])
    written = in_a_thread(b"".join, session.format.serialiser().lines(spec))
    assert deep_text.replace("hunter2", "[redacted]").encode() in written
    assert b"hunter2" not in written

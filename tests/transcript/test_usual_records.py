"""The decoder that passes over bodies must give exactly the index that a full parse gives."""

import json
from dataclasses import asdict, replace

import msgspec
import pytest

from inspector.errors import BadInput
from inspector.transcript.formats.claude.reader import ClaudeCode
from inspector.transcript.reader import open_session
from tests.bench.inputs import grow
from tests.support import shared

ODD_VALUES = [
    *(b"null", b"true", b"false", b"0", b"-7", b"20.0", b"1e30", b'""', b'"text"', b"[]", b"[1]", b"{}", b"[{}]"),
    *(b'"\\ud800"', b'"\xff"', b'"\xed\xa0\x80"', b'"\0"', '"é😀"'.encode(), b'"<synthetic>"', b'"fast"', b'"us"'),
    *(b"%d" % 2**53, b"%d" % 2**64, b"9" * 400, b"-1e999"),
    *(b"[" * depth + b"]" * depth for depth in (300, 1010, 1030)),
]
COUNTS = {"input_tokens": 3, "cache_read_input_tokens": 9_000, "cache_creation_input_tokens": 40, "output_tokens": 70}
USAGE = COUNTS | {
    "cache_creation": {"ephemeral_1h_input_tokens": 0},
    "iterations": [COUNTS | {"type": "message"}],
    "server_tool_use": {"web_search_requests": 0},
    "speed": "standard",
    "inference_geo": "",
}


def record(number, type, **fields):
    common = {"uuid": f"u{number}", "parentUuid": f"u{number - 1}", "timestamp": f"2026-01-01T00:00:0{number}Z"}
    return common | {"type": type, "sessionId": "s", "isSidechain": False} | fields


def reply(number, reply_id, part):
    return record(number, "assistant", message={"id": reply_id, "model": "m", "content": [part], "usage": USAGE})


RESULT = {"type": "tool_result", "tool_use_id": "c", "content": "it passed", "is_error": False}
RECORDS = [
    record(1, "user", message={"content": "Run it."}),
    reply(2, "a", {"type": "text", "text": "I will."}),
    reply(3, "a", {"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": "make", "timeout": 5}}),
    record(4, "progress", data={"type": "agent_progress", "message": {"message": {"id": "z", "usage": COUNTS}}}),
    record(5, "user", message={"content": [RESULT]}, toolUseResult={"stdout": "it passed"}),
    reply(6, "b", {"type": "thinking", "thinking": "So it works.", "signature": "abcd"}),
    reply(7, "b", {"type": "text", "text": "Done."}),
    record(8, "system", subtype="turn_duration"),
]


def described(session):
    """Returns all that was indexed as plain values, with each entry's place in the file where there was an entry."""

    def place(entry):
        return entry and (entry.line, entry.id)

    def of_reply(reply):
        return reply and (reply.number, reply.compactions_before, reply.has_calls, reply.has_usage)

    return {
        "header": asdict(replace(session.header, carried={})),
        "entries": [msgspec.structs.asdict(entry) | {"reply": of_reply(entry.reply)} for entry in session.entries],
        "rounds": [each._replace(reply=of_reply(each.reply), prompt=place(each.prompt)) for each in session.rounds],
        "live": [(item.key, item.lead, [place(entry) for entry in item.entries]) for item in session.live],
        "damage": [damage[:3] for damage in session.damage],
        "unknown": [(place(entry), type) for entry, type in session.unknown_records],
        "contexts": session.contexts,
    }


def assert_same_by_full_parse(path, note=None):
    quick = described(open_session(path))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ClaudeCode, "add_usual_line", lambda *_: False)
        assert quick == described(open_session(path)), note


def with_each_field_marked(value):
    """Yields a copy of the value for each value within it, which is replaced by "ODD"."""
    yield "ODD"
    if isinstance(value, dict):
        for key, member in value.items():
            yield from (value | {key: marked} for marked in with_each_field_marked(member))
    elif isinstance(value, list):
        yield from ([marked] for marked in with_each_field_marked(value[0]))


@pytest.mark.parametrize("position", [2, 3, 4, 7])
def test_any_odd_value_in_any_field_gives_the_same_index(tmp_path, position):
    path, lines = tmp_path / "s.jsonl", [json.dumps(each).encode() + b"\n" for each in RECORDS]
    rare_keys = [RECORDS[position] | {key: "ODD"} for key in ("copyOf", "inspector", "content", "unheardOf")]
    for marked in [*with_each_field_marked(RECORDS[position]), *rare_keys]:
        for odd in ODD_VALUES:
            lines[position] = json.dumps(marked).encode().replace(b'"ODD"', odd) + b"\n"
            path.write_bytes(b"".join(lines))
            assert_same_by_full_parse(path, (marked, odd[:20]))


@pytest.mark.parametrize("is_subagent", [False, True])
def test_most_records_need_no_full_parse(tmp_path, monkeypatch, is_subagent):
    path = tmp_path / "s.jsonl"
    grow(path, rounds=60, scale=0.01)
    if is_subagent:
        path.write_bytes(path.read_bytes().replace(b'"isSidechain":false', b'"isSidechain":true'))
    assert_same_by_full_parse(path)
    parsed, add = [], ClaudeCode.add
    monkeypatch.setattr(ClaudeCode, "add", lambda *arguments: parsed.append(add(*arguments)))
    session = open_session(path)
    assert session.header.subagent == is_subagent
    assert len(parsed) < len(session.entries) / 5


def test_a_number_too_large_for_a_float_is_no_damage(tmp_path):
    path = tmp_path / "s.jsonl"
    text = "".join(json.dumps(each) + "\n" for each in RECORDS)
    path.write_text(text.replace('"timeout": 5', '"timeout": 1e999').replace('"make"', '"echo [1e999]"'))
    session = open_session(path)
    assert not session.damage
    [(_, [body])] = session.read([session.by_id["u3"]])
    assert body.command == "echo [1e999]"


@shared.needs_shared
def test_real_files_give_the_same_index():
    paths = [path for path in shared.SHARED.rglob("*.jsonl") if is_transcript(path)]
    assert paths
    for path in paths:
        assert_same_by_full_parse(path, path)


def is_transcript(path):
    try:
        open_session(path)
    except BadInput:
        return False
    return True

"""Values that are nested as deeply as the reader accepts need no more than Python's default recursion limit."""

import json
import sys
from contextlib import contextmanager

import pytest

from inspector.transcript import lines
from inspector.transcript.redaction import redact_file, redact_value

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
    assert lines.encode(redact_value(lines.record_at(DEEP, 0, exact=True), ["hunter2"], {"id"}, ())) == expected
    assert redact_file(DEEP.replace(b"hunter2", b"hunter\\u0032"), ["hunter2"]) == expected


def test_a_deep_record_is_salvaged_from_a_damaged_line():
    texts, problems = lines.salvage(DEEP + b"\0" + DEEP)
    assert texts == [DEEP.decode()] * 2
    assert set(problems) == {"nul_bytes", "joined_lines"}
    assert lines.salvage(DEEP[:-1])[0] == []

"""Decodes only the fields that the index needs from the records that make up most of a Claude Code transcript.

Most bytes of a transcript are copies for the client's screen, which this decoder passes over. It also checks the types
of the fields, which costs far more in Python. It takes a line only if a full parse would give the same fields and find
no damage, and leaves every other line to that parse.
"""

import sys
from typing import Any

import msgspec

from inspector.transcript import provenance
from inspector.transcript.formats.values import as_dict
from inspector.transcript.lines import MAX_NESTING, record_at
from inspector.transcript.model import Record

_ABSENT = msgspec.Raw()  # It is empty, and so false.


class Message(msgspec.Struct, gc=False):
    """What the model read or wrote."""

    id: str = ""
    model: str = ""
    content: list[dict[str, Any]] = []
    usage: msgspec.Raw = _ABSENT  # Each record of a reply repeats it, so it is parsed only when it changes.


class Progress(msgspec.Struct, gc=False):
    """What a running tool reported."""

    type: str = ""
    message: msgspec.Raw = _ABSENT  # the record of a subagent


class UsualRecord(msgspec.Struct, gc=False, rename="camel"):
    """A record of the conversation's tree."""

    type: str
    uuid: str
    parent_uuid: str | None = None
    timestamp: str = ""
    is_sidechain: bool = False
    message: Message | None = None
    subtype: str = ""
    content: msgspec.Raw = _ABSENT  # the text of a notice
    data: Progress | None = None
    copy_of: msgspec.Raw = _ABSENT
    stamp: msgspec.Raw = msgspec.field(default=_ABSENT, name=provenance.KEY)


_decode = msgspec.json.Decoder(UsualRecord).decode


def _longest_line() -> int:
    """Return the length up to which the decoder takes no line that is nested too deeply for a full parse."""
    try:
        _decode(b'{"type":"","uuid":"","":%b%b}' % (b"[" * MAX_NESTING, b"]" * MAX_NESTING))
    except RecursionError:
        return sys.maxsize
    return 2 * MAX_NESTING  # From Python 3.12 on it goes deeper, and counting brackets would cost more than it saves.


_LONGEST_LINE = _longest_line()


def decode(line: bytes) -> UsualRecord | None:
    """Return the line's record, or None if it needs a full parse. A copy, and a record that inspector wrote, do."""
    if len(line) > _LONGEST_LINE:
        return None
    try:
        record = _decode(line)
        if not line.isascii():
            line.decode()  # msgspec does not check the UTF-8 of what it passes over.
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    return None if record.copy_of or record.stamp else record


def parse(raw: msgspec.Raw) -> Record:
    """Return the object in a field that was passed over, as a full parse gives it, or an empty one if there is none."""
    return as_dict(record_at(b'{"field":%b}' % bytes(raw), 0)["field"]) if raw else {}

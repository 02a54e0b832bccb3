"""Turns the lines of a transcript file into records, and records back into lines.

A record is one JSON object. A line normally holds one, but a crash can leave a line that is cut off, padded with NUL
bytes or glued to the next. Nothing here depends on Python's recursion limit.
"""

import math
import re
import stat
import sys
from pathlib import Path
from typing import BinaryIO

from inspector.errors import BadInput
from inspector.transcript import deep_json, safe_json
from inspector.transcript.model import Record

MAX_LINE_BYTES = 64 * 2**20
MAX_FILE_BYTES = 8 * 2**30
MAX_NESTING = 1024  # orjson's own limit
BOM = b"\xef\xbb\xbf"
COMPRESSED_SUFFIX = ".jsonl.zst"
SUFFIXES = (".jsonl", COMPRESSED_SUFFIX)  # of the files that hold one session each

_MOST_FALSE_STARTS = 200  # how many `{"` that open no whole object are tried before a damaged line is given up
# Matches an escaped backslash, a whole surrogate pair, or half of a pair. Only the half is captured.
_SURROGATE = re.compile(
    r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|(\\u[dD][89a-fA-F][0-9a-fA-F]{2})"
)
_HUGE_NUMBER = re.compile(r"[:,\[]\s*-?[0-9][0-9.]*(?:[eE]|[0-9]{300})")  # finds each that may be too large for a float
_STRING_OR_NUMBER = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|(-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)')


def stem_of(path: Path) -> str:
    """Return a transcript's name without its suffix, which has two parts if the file is compressed."""
    return path.name.removesuffix(COMPRESSED_SUFFIX) if path.name.endswith(COMPRESSED_SUFFIX) else path.stem


def open_transcript(path: Path) -> BinaryIO:
    """Open a file for reading. Raises `BadInput` if it is missing, unreadable, too large or not a regular file."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # Opening a FIFO would wait for ever.
            what = "a folder" if stat.S_ISDIR(status.st_mode) else "not a regular file"
            raise BadInput(f"{path} is {what}, not a transcript")
        if status.st_size > MAX_FILE_BYTES:
            raise BadInput(f"{path} is over the limit of {MAX_FILE_BYTES >> 30} GiB for a transcript")
        return path.open("rb", buffering=2**18)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error


def salvage(line: bytes) -> tuple[list[str], dict[str, str]]:
    """Save what can be saved from a line that does not parse.

    Returns the whole records in it as valid JSON texts, and a description of each problem by its kind.
    """
    problems = {}
    line = line.removeprefix(BOM)
    if b"\0" in line:
        problems["nul_bytes"] = f"holds {line.count(0):,} NUL bytes"
        line = line.replace(b"\0", b"")
    decoded = line.decode(errors="replace").strip()
    if decoded.count("\ufffd") > line.count("\ufffd".encode()):
        problems["invalid_utf8"] = "holds bytes that are not UTF-8"
    text = _SURROGATE.sub(_replace_lone_surrogate, decoded)
    if text != decoded:
        problems["lone_surrogate"] = "holds half of a surrogate pair"
    if _HUGE_NUMBER.search(text):
        text = _STRING_OR_NUMBER.sub(_replace_infinite_number, text)
    records = _whole_records(text)
    if len(records) > 1:
        problems["joined_lines"] = f"holds {len(records)} records"
    has_leftovers = len(text) > sum(len(record) + 1 for record in records)
    if has_leftovers and records:
        problems["unreadable_line"] = "holds a record that is cut off, beside a whole one"
    elif has_leftovers:
        problems["unreadable_line"] = f"is not a JSON record (cut off, or nested over {MAX_NESTING:,} deep)"
    return records, problems


def _replace_lone_surrogate(match: re.Match[str]) -> str:
    return r"\ufffd" if match[1] else match[0]


def _replace_infinite_number(match: re.Match[str]) -> str:
    """A number such as 1e999 is valid JSON, and the clients read it, but orjson does not."""
    if match[1] and math.isinf(number := float(match[1])):
        return repr(math.copysign(sys.float_info.max, number))
    return match[0]


def _whole_records(text: str) -> list[str]:
    records: list[str] = []
    start = text.find("{")
    false_starts = 0
    while start >= 0 and false_starts < _MOST_FALSE_STARTS:
        try:
            end = deep_json.end_of_object(text, start, MAX_NESTING)
            safe_json.loads(text[start:end])
        except ValueError:
            end = start + 1
            false_starts += 1
        else:
            # An object inside a record that was cut off is followed by the rest of that record.
            next_character = text[end : end + 8].lstrip()[:1]
            if start == 0 or next_character in ("", "{"):
                records.append(text[start:end])
        start = text.find('{"', end)
    return records


def record_at(line: bytes, piece: int, exact: bool = False) -> Record:
    """Parse a record again that was read from this line before. `piece` counts the line's records from 0.

    With `exact`, integers over 64 bits keep their value, which a record that will be written needs. Raises `IndexError`
    if the line no longer has that many records.
    """
    source: bytes | str = line
    try:
        record: Record = safe_json.loads(line)
    except ValueError:
        texts, _ = salvage(line)
        source = texts[piece]
        record = safe_json.loads(source)
    if exact and safe_json.may_hold_long_integer(line.replace(b"\0", b"")):
        record = deep_json.loads(source)
    return record


def encode(record: Record) -> bytes:
    """Return a record as one line of a transcript, with its newline."""
    try:
        return safe_json.dumps(record) + b"\n"
    except TypeError:  # orjson writes no integer over 64 bits, and less deep nesting than it reads.
        return deep_json.dumps(record, separators=(",", ":")).encode(errors="replace") + b"\n"


def same_json(a: object, b: object) -> bool:
    """Return whether two records, or parts of records, are equal. Unlike `==`, this works at any depth."""
    return deep_json.equal(a, b)


def indented_json(value: object) -> str:
    """Return a record, or a part of one, as JSON that is indented by two spaces. This works at any depth."""
    return deep_json.dumps(value, separators=(",", ": "), indent=2)

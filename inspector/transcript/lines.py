"""From a file to JSON records, and what can be saved from a damaged line."""

import json
import re
import stat
from pathlib import Path
from typing import BinaryIO

import orjson

from inspector.errors import BadInput
from inspector.transcript.model import Record

MAX_LINE_BYTES = 64 * 2**20
MAX_FILE_BYTES = 8 * 2**30
MAX_NESTING = 1024  # orjson's own limit
BOM = b"\xef\xbb\xbf"

_DIGITS_ALIKE, _HUGE_INTEGER = bytes.maketrans(b"123456789", b"0" * 9), b"0" * 19
_MOST_FALSE_STARTS = 200
_SURROGATE = re.compile(
    r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|(\\u[dD][89a-fA-F][0-9a-fA-F]{2})"
)


def open_transcript(path: Path) -> BinaryIO:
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
    """The whole records in a line that does not parse, as sound JSON texts, and what is wrong with it by kind."""
    problems = {}
    line = line.removeprefix(BOM)
    if b"\0" in line:
        problems["nul_bytes"] = f"holds {line.count(0):,} NUL bytes"
        line = line.replace(b"\0", b"")
    raw = line.decode(errors="replace").strip()
    if raw.count("\ufffd") > line.count("\ufffd".encode()):
        problems["invalid_utf8"] = "holds bytes that are not UTF-8"
    text = _SURROGATE.sub(lambda match: r"\ufffd" if match[1] else match[0], raw)
    if text != raw:
        problems["lone_surrogate"] = "holds half of a surrogate pair"
    records = _whole_records(text)
    if len(records) > 1:
        problems["joined_lines"] = f"holds {len(records)} records"
    if len(text) > sum(map(len, records)) + len(records):
        problems["unreadable_line"] = (
            "holds a record that is cut off, beside a whole one"
            if records
            else f"is not a JSON record (cut off, or nested over {MAX_NESTING:,} deep)"
        )
    return records, problems


def _whole_records(text: str) -> list[str]:
    records: list[str] = []
    decoder, start, false_starts = json.JSONDecoder(), text.find("{"), 0
    while start >= 0 and false_starts < _MOST_FALSE_STARTS:
        try:
            end = decoder.raw_decode(text, start)[1]
            orjson.loads(text[start:end])
        except RecursionError:
            break
        except ValueError:
            end, false_starts = start + 1, false_starts + 1
        else:
            # An object inside a record that was cut off is followed by the rest of that record.
            if start == 0 or text[end : end + 8].lstrip()[:1] in ("", "{"):
                records.append(text[start:end])
        start = text.find('{"', end)
    return records


def record_at(line: bytes, piece: int, exact: bool = False) -> Record:
    """A record that was indexed before. `exact` keeps integers over 64 bits, of which orjson makes floats."""
    source: bytes | str = line
    try:
        record: Record = orjson.loads(line)
    except orjson.JSONDecodeError:
        source = salvage(line)[0][piece]
        record = orjson.loads(source)
    return json.loads(source) if exact and _HUGE_INTEGER in line.translate(_DIGITS_ALIKE) else record


def encode(record: Record) -> bytes:
    try:
        return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError:  # Such an integer, or deep nesting. The standard library is ten times slower.
        return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode(errors="replace") + b"\n"

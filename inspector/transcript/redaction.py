"""Takes strings out of records, wherever they stand."""

import json
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from inspector.transcript.lines import encode, open_transcript
from inspector.transcript.write_spec import REDACTED

_SHORTEST_TELLING_PART = 8


def redact_text(text: str, secrets: Sequence[str]) -> str:
    for spelling in _spellings(tuple(secrets)):
        text = text.replace(spelling, REDACTED)
    return text


def redact_excerpts(text: str, secrets: Sequence[str]) -> str:
    """For a text that quotes others and may have cut one off in the middle of a secret."""
    text = redact_text(text, secrets)
    for secret in _spellings(tuple(secrets)) if "…" in text else ():
        for size in range(len(secret) - 1, _SHORTEST_TELLING_PART - 1, -1):
            for before, after in (("", "…"), ("", " …"), ("", "\n[…")):
                text = text.replace(before + secret[:size] + after, before + REDACTED + after)
            for before in ("…", "…]\n"):
                text = text.replace(before + secret[-size:], before + REDACTED)
    return text


def redact_value(value: Any, secrets: Sequence[str], structure: Collection[str], data: Collection[str]) -> Any:
    """Values under `structure` keys hold a record together and stay, except below a `data` key."""
    if isinstance(value, str):
        return redact_text(value, secrets)
    if isinstance(value, list):
        return [redact_value(each, secrets, structure, data) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        key if structure else redact_text(key, secrets): (
            each
            if key in structure and isinstance(each, str)
            else redact_value(each, secrets, () if key in data else structure, data)
        )
        for key, each in value.items()
    }


def redact_file(data: bytes, secrets: Sequence[str]) -> bytes:
    """JSON lines of any shape. Those without a secret keep their bytes."""
    return b"".join(_redact_line(line, secrets) for line in data.splitlines(keepends=True)) if secrets else data


def _redact_line(line: bytes, secrets: Sequence[str]) -> bytes:
    try:
        record = json.loads(line)
        if (clean := redact_value(record, secrets, (), ())) != record:
            line = encode(clean)
    except (ValueError, RecursionError):
        pass
    for needle in needles(secrets):  # What is left stands in a damaged line, or in a number.
        line = line.replace(needle, REDACTED.encode())
    return line


def needles(secrets: Sequence[str]) -> list[bytes]:
    """What a file may not hold once they are redacted."""
    return [each.encode(errors="replace") for each in _spellings(tuple(secrets))]


def lines_holding(path: Path, secrets: Sequence[str]) -> int:
    spellings = needles(secrets)
    with open_transcript(path) as file:
        return sum(any(each in line for each in spellings) for line in file)


@lru_cache(maxsize=4)
def _spellings(secrets: tuple[str, ...]) -> list[str]:
    """As typed, and as JSON inside a text spells them. Longest first, as one may hold another."""
    found = {*secrets, *(" ".join(secret.split()) for secret in secrets if len(secret.split()) > 1)}
    # Tools number, indent and quote the lines of a key one by one.
    parts = (line.strip() for secret in secrets if "\n" in secret for line in secret.splitlines())
    found |= {part for part in parts if len(part) >= _SHORTEST_TELLING_PART}
    for _ in range(2):
        escaped = {json.dumps(each, ensure_ascii=plain)[1:-1] for each in found for plain in (True, False)}
        found |= escaped | {each.replace("/", "\\/") for each in escaped}
    return sorted(found, key=lambda each: (-len(each), each))

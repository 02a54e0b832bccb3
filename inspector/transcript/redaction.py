"""Replaces secrets with "[redacted]" in texts, records and files.

A secret is any string that the user asked to have removed. It is looked for in several spellings: as typed, with its
white space collapsed, line by line, and escaped as it would be in JSON that a text quotes.
"""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from inspector.transcript import deep_json
from inspector.transcript.lines import encode, open_transcript

REDACTED = "[redacted]"
_SHORTEST_TELLING_PART = 8  # A shorter part of a secret gives little away, and would match innocent text.
# How our own excerpts mark that a text was cut off at its end, and at its start.
_MARKS_AFTER_A_CUT = ("…", " …", "\n[…")
_MARKS_BEFORE_A_CUT = ("…", "…]\n")


def redact_text(text: str, secrets: Sequence[str]) -> str:
    """Return the text with every spelling of every secret replaced."""
    for spelling in _spellings(tuple(secrets)):
        text = text.replace(spelling, REDACTED)
    return text


def redact_excerpts(text: str, secrets: Sequence[str]) -> str:
    """Redact a text that quotes others, including the part of a secret that is left where a quote was cut off."""
    text = redact_text(text, secrets)
    if "…" not in text:
        return text
    for spelling in _spellings(tuple(secrets)):
        for size in range(len(spelling) - 1, _SHORTEST_TELLING_PART - 1, -1):
            for mark in _MARKS_AFTER_A_CUT:
                text = text.replace(spelling[:size] + mark, REDACTED + mark)
            for mark in _MARKS_BEFORE_A_CUT:
                text = text.replace(mark + spelling[-size:], mark + REDACTED)
    return text


def redact_value(value: Any, secrets: Sequence[str], structure: Collection[str], data: Collection[str]) -> Any:
    """Return a redacted copy of a JSON value, however deeply it is nested.

    `structure` names the keys whose strings hold a record together, such as ids and types. Those strings stay, and so
    do the record's keys. `data` names the keys that hold a tool's own data. Below one of those, and everywhere if
    `structure` is empty, nothing is spared, not even a key.
    """
    # Containers whose copy is still empty: the original, the copy, and the keys that are spared in it.
    unfilled: list[tuple[Any, Any, Collection[str]]] = []

    def start_copy(original: Any, spared: Collection[str]) -> Any:
        if isinstance(original, str):
            return redact_text(original, secrets)
        if not isinstance(original, dict | list):
            return original
        empty: Any = {} if isinstance(original, dict) else []
        unfilled.append((original, empty, spared))
        return empty

    result = start_copy(value, structure)
    while unfilled:
        container, copy, spared_keys = unfilled.pop()
        if isinstance(container, list):
            copy.extend(start_copy(member, spared_keys) for member in container)
            continue
        for key, member in container.items():
            if key in spared_keys and isinstance(member, str):
                copy[key] = member
            else:
                new_key = key if spared_keys else redact_text(key, secrets)
                copy[new_key] = start_copy(member, () if key in data else spared_keys)
    return result


def redact_file(data: bytes, secrets: Sequence[str]) -> bytes:
    """Return a redacted copy of a file of JSON lines of any shape. Lines without a secret keep their bytes."""
    if not secrets:
        return data
    return b"".join(_redact_line(line, secrets) for line in data.splitlines(keepends=True))


def _redact_line(line: bytes, secrets: Sequence[str]) -> bytes:
    with suppress(ValueError):
        record = deep_json.loads(line)
        redacted = redact_value(record, secrets, structure=(), data=())
        if not deep_json.equal(redacted, record):
            line = encode(redacted)
    for needle in needles(secrets):  # What is left stands in a damaged line, or in a number.
        line = line.replace(needle, REDACTED.encode())
    return line


def needles(secrets: Sequence[str]) -> list[bytes]:
    """Return the byte strings that a file must not hold once the secrets are redacted."""
    return [spelling.encode(errors="replace") for spelling in _spellings(tuple(secrets))]


def lines_holding(path: Path, secrets: Sequence[str]) -> int:
    """Count the lines of a file that hold a secret in any spelling. Raises `BadInput` if it cannot be opened."""
    spellings = needles(secrets)
    with open_transcript(path) as file:
        return sum(1 for line in file if any(spelling in line for spelling in spellings))


@lru_cache(maxsize=4)
def _spellings(secrets: tuple[str, ...]) -> list[str]:
    """Return every spelling of the secrets, longest first, because one may hold another."""
    spellings = set(secrets)
    for secret in secrets:
        words = secret.split()
        if len(words) > 1:
            spellings.add(" ".join(words))
        if "\n" in secret:  # Tools number, indent and quote the lines of a key one by one.
            parts = (line.strip() for line in secret.splitlines())
            spellings.update(part for part in parts if len(part) >= _SHORTEST_TELLING_PART)
    for _ in range(2):  # A text may quote JSON, and the file escapes that text once more.
        for spelling in list(spellings):
            for ascii_only in (True, False):
                escaped = json.dumps(spelling, ensure_ascii=ascii_only)[1:-1]
                spellings.update((escaped, escaped.replace("/", "\\/")))
    return sorted(spellings, key=lambda spelling: (-len(spelling), spelling))

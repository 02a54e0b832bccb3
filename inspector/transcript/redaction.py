"""Replaces secrets with "[redacted]" in texts, records and files.

A secret is any string that the user asked to have removed. It is looked for in several spellings: as typed, with its
white space collapsed, line by line, and escaped as it would be in JSON that a text quotes.

A *derived* text is one that inspector or a client made by cutting and rearranging others, such as a summary or a title.
It may hold only a *piece* of a secret: 12 or more of its letters and digits in a row, whatever stands between them.
Pieces are removed from derived texts only, because anywhere else one may be an ordinary word.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from inspector.transcript import deep_json, provenance, safe_json
from inspector.transcript.lines import encode, salvage
from inspector.transcript.model import Body, Change, Record, Skill

REDACTED = "[redacted]"
PIECE_CHARS = 12
_SHORTEST_TELLING_PART = 8  # A shorter part of a secret gives little away, and would match innocent text.
# How our own excerpts mark that a text was cut off at its end, and at its start.
_MARKS_AFTER_A_CUT = ("…", " …", "\n[…")
_MARKS_BEFORE_A_CUT = ("…", "…]\n")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_NEITHER_LETTER_NOR_DIGIT = re.compile(r"[\W_]+")
# What tells the model where an earlier transcript is: a summary's line about it, and the session in a cut's note.
_POINTER_TO_SOURCE = re.compile(
    r"^[^\n]{0,200}\bfull transcript\b[^\n]*\.jsonl[^\n]*\n?|(?<=\d) of session [0-9a-f]{8}(?=\))", re.MULTILINE
)
_ID_KEY = re.compile(r"(?:^|_)(?:uu)?id$|(?:Id|ID|Uuid|UUID)$")
_SHORTEST_TEXT = 6  # No secret that can be recognised is shorter.
_LONGEST_NAMED_VALUE = 4000
_NAME_OF_A_SECRET = re.compile(r"key|secret|token|pass|pwd|auth|credential|_pat$", re.IGNORECASE)
_BASE64 = re.compile(r"[A-Za-z0-9+/_=\r\n-]+")


class RecordKeys(NamedTuple):
    """What the keys of one format's records mean for a redaction."""

    structure: Collection[str]  # Their strings hold a record together, as types and roles do. They stay, as do ids.
    tool_data: Collection[str]  # They hold a tool's own data, in which nothing is spared, not even a key or a number.


def redact_text(text: str, secrets: Sequence[str]) -> str:
    """Return the text with every spelling of every secret replaced."""
    for spelling in _spellings(tuple(secrets)) if text else ():  # Most fields of a block are empty.
        text = text.replace(spelling, REDACTED)
    return text


def redact_derived(text: str, secrets: Sequence[str]) -> str:
    """Return a derived text without the secrets, without their pieces, and without pointers to where they still are."""
    if not secrets:
        return text
    text = _without_cut_ends(redact_text(without_pointers(text), secrets), secrets)
    for start, end in reversed(list(find_pieces(text, secrets))):
        text = text[:start] + REDACTED + text[end:]
    return text


def without_pointers(text: str) -> str:
    """Return a summary without the words that tell the model where an earlier transcript is."""
    return _POINTER_TO_SOURCE.sub("", text)


def _without_cut_ends(text: str, secrets: Sequence[str]) -> str:
    """Replace the start or the end of a secret where a quotation was cut off, even if it is too short for a piece."""
    if "…" not in text:
        return text
    for spelling in _spellings(tuple(secrets)):
        if spelling[:_SHORTEST_TELLING_PART] not in text and spelling[-_SHORTEST_TELLING_PART:] not in text:
            continue
        for size in range(len(spelling) - 1, _SHORTEST_TELLING_PART - 1, -1):
            for mark in _MARKS_AFTER_A_CUT:
                text = text.replace(spelling[:size] + mark, REDACTED + mark)
            for mark in _MARKS_BEFORE_A_CUT:
                text = text.replace(mark + spelling[-size:], mark + REDACTED)
    return text


def find_pieces(text: str, secrets: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each piece of a secret in the text, in order and in any case."""
    windows, anchors = _windows_and_anchors(tuple(secrets))
    offset = 0
    for part in text.split(REDACTED) if windows else ():  # No piece reaches across what was redacted already.
        letters = _letters_and_digits(part)
        # With hundreds of secrets, the first test would take longer than the search that it is to spare.
        if len(anchors) > len(letters) or any(anchor in letters for anchor in anchors):
            places = [offset + match.start() for match in _LETTER_OR_DIGIT.finditer(part)]
            for first, end in _runs_of_windows(letters, windows):
                yield places[first], places[end - 1] + 1
        offset += len(part) + len(REDACTED)


def _letters_and_digits(text: str) -> str:
    return _NEITHER_LETTER_NOR_DIGIT.sub("", text).replace("İ", "I").lower()  # That letter alone would become two.


@lru_cache(maxsize=4)
def _windows_and_anchors(secrets: tuple[str, ...]) -> tuple[set[str], set[str]]:
    """Return all the shortest pieces, and for a quick first test a few halves, of which each piece holds one."""
    windows, anchors, half = set(), set(), PIECE_CHARS // 2
    for letters in map(_letters_and_digits, secrets):
        if len(letters) >= PIECE_CHARS:
            windows |= {letters[start : start + PIECE_CHARS] for start in range(len(letters) - PIECE_CHARS + 1)}
            anchors |= {letters[start : start + half] for start in range(0, len(letters) - half + 1, half)}
    return windows, anchors


def _runs_of_windows(letters: str, windows: set[str]) -> list[tuple[int, int]]:
    runs: list[tuple[int, int]] = []
    for start in range(len(letters) - PIECE_CHARS + 1):
        if letters[start : start + PIECE_CHARS] in windows:
            touches_last_run = bool(runs) and start <= runs[-1][1]
            runs.append((runs.pop()[0] if touches_last_run else start, start + PIECE_CHARS))
    return runs


def redact_body(body: Body, secrets: Sequence[str]) -> Body:
    """Return a copy of a block's content with the secrets replaced in each of its texts."""

    def clean(text: str) -> str:
        return redact_text(text, secrets)

    return replace(
        body,
        text=clean(body.text),
        changes=tuple(Change(old and clean(old), clean(new), everywhere) for old, new, everywhere in body.changes),
        todos=tuple(todo._replace(text=clean(todo.text)) for todo in body.todos),
        file=body.file and body.file._replace(content=clean(body.file.content)),
        command=clean(body.command),
        user_words=clean(body.user_words),
        plan=clean(body.plan),
        report=clean(body.report),
        original=body.original and clean(body.original),
        skills=tuple(Skill(*map(clean, skill)) for skill in body.skills),
        options=clean(body.options),
        branch=clean(body.branch),
    )


def redact_record(
    record: Record,
    secrets: Sequence[str],
    keys: RecordKeys,
    derived_keys: Collection[str] = (),
    adjust: Callable[[str], str] = str,
) -> Record:
    """Return a redacted copy of a record. Our own stamp counts as derived, and so does all under `derived_keys`.

    `adjust` is applied to each text first, for a format that has paths to change.
    """
    redacted: Record = _map_texts(record, secrets, keys, lambda text: redact_text(adjust(text), secrets))
    for key in {provenance.KEY, *derived_keys} & redacted.keys():
        redacted[key] = _map_texts(redacted[key], secrets, keys, lambda text: redact_derived(text, secrets))
    return redacted


def _map_texts(value: Any, secrets: Sequence[str], keys: RecordKeys | None, change: Callable[[str], str]) -> Any:
    """Return a copy of a JSON value of any depth with its texts changed. Without `keys`, all of it is a tool's data."""
    # Containers whose copy is still empty: the original, the copy, and whether it is a tool's data.
    unfilled: list[tuple[Any, Any, bool]] = []

    def start_copy(original: Any, is_tool_data: bool) -> Any:
        if isinstance(original, str):
            return change(original)
        if isinstance(original, dict | list):
            unfilled.append((original, type(original)(), is_tool_data))
            return unfilled[-1][1]
        if is_tool_data and type(original) in (int, float) and change(str(original)) != str(original):
            return change(str(original))
        return original

    result = start_copy(value, keys is None)
    while unfilled:
        container, copy, is_tool_data = unfilled.pop()
        if isinstance(container, list):
            copy.extend(start_copy(member, is_tool_data) for member in container)
            continue
        for key, member in container.items():
            if _is_opaque(container, key, secrets):
                copy[key] = member
            elif is_tool_data or keys is None:
                copy[change(key)] = start_copy(member, True)
            elif isinstance(member, str) and (key in keys.structure or _ID_KEY.search(key)):
                copy[key] = member
            else:
                copy[key] = start_copy(member, key in keys.tool_data)
    return result


def _is_opaque(container: Record, key: str, secrets: Sequence[str]) -> bool:
    """Return whether the value is encoded media or a signature, in which a secret can only stand by chance."""
    is_media = key == "base64" or (key == "data" and container.get("type") in ("base64", "image", "redacted_thinking"))
    is_signature = key.endswith("Signature") or (key == "signature" and container.get("type") == "thinking")
    value = container[key]
    if key == "image_url" and isinstance(value, str) and value.startswith("data:"):
        is_media, value = True, value.partition(",")[2]
    if not (is_media or is_signature or key == "encrypted_content") or not isinstance(value, str):
        return False
    return len(value) > 2 * max(map(len, secrets), default=0) and _BASE64.fullmatch(value) is not None


def texts_in_line(line: bytes) -> list[str]:
    """Return each distinct text in a line of JSON but for ids and encoded media. Any other line is one text.

    A value whose key may mark it as secret comes with that key, and a list of strings comes as the lines of one text.
    """
    try:
        unread = [safe_json.loads(line)]
    except ValueError:
        records, problems = salvage(line)
        unread = [safe_json.loads(record) for record in records]
        if not records or "unreadable_line" in problems:
            unread.append(line.decode(errors="replace"))
    texts: dict[str, None] = {}
    for value in unread:  # The list grows while it is read, so that no depth is too much.
        if type(value) is dict:
            for key, member in value.items():
                if type(member) is not str:
                    if type(member) in (dict, list):
                        unread.append(member)
                elif len(member) >= _SHORTEST_TEXT:
                    if _may_name_a_secret(key) and len(member) <= _LONGEST_NAMED_VALUE and "\n" not in member:
                        texts[f'"{key}": "{member}"'] = None
                    elif not _names_an_id(key) and not (_may_name_media(key) and _is_opaque(value, key, ())):
                        texts[member] = None
        elif type(value) is list:
            unread += (member for member in value if type(member) in (dict, list))
            texts["\n".join(member for member in value if type(member) is str)] = None
        elif type(value) is str:
            texts[value] = None
    return list(filter(None, texts))


@lru_cache(maxsize=1024)
def _may_name_a_secret(key: str) -> bool:
    return _NAME_OF_A_SECRET.search(key) is not None


@lru_cache(maxsize=1024)
def _names_an_id(key: str) -> bool:
    return _ID_KEY.search(key) is not None


@lru_cache(maxsize=1024)
def _may_name_media(key: str) -> bool:
    return key in ("base64", "data", "image_url", "encrypted_content") or key.endswith("ignature")


def shows_secret(line: bytes, secrets: Sequence[str]) -> bool:
    """Return whether a line of JSON holds a secret anywhere but in encoded media or a signature."""
    if not any(needle in line for needle in _needles(secrets)):
        return False
    return _redact_line(line, secrets) != line


def redact_file(data: bytes, secrets: Sequence[str]) -> bytes:
    """Return a redacted copy of a file of text or of JSON lines. Lines without a secret keep their bytes."""
    if not secrets:
        return data
    return b"".join(_redact_line(line, secrets) for line in data.splitlines(keepends=True))


def _redact_line(line: bytes, secrets: Sequence[str]) -> bytes:
    try:
        record = deep_json.loads(line)
    except ValueError:  # It is plain text, or a damaged record.
        for needle in _needles(secrets):
            line = line.replace(needle, REDACTED.encode())
        return line
    redacted = _map_texts(record, secrets, None, lambda text: redact_text(text, secrets))
    if deep_json.equal(redacted, record):
        # A secret that is itself JSON spans several values. One that stands inside media has no quotation marks.
        spanning = [secret for secret in secrets if '"' in secret]
        for needle in _needles(spanning) if spanning else ():
            line = line.replace(needle, REDACTED.encode())
        return line
    return encode(redacted)


def _needles(secrets: Sequence[str]) -> list[bytes]:
    return [spelling.encode(errors="replace") for spelling in _spellings(tuple(secrets))]


def lines_holding(lines: Iterable[bytes], secrets: Sequence[str]) -> int:
    """Count the lines that hold a secret in any spelling."""
    spellings = _needles(secrets)
    return sum(1 for line in lines if any(spelling in line for spelling in spellings))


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

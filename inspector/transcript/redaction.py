"""Replaces secrets with "[redacted]" in texts, records and files.

A secret is any string that the user asked to have removed. `inspector.credentials.known` finds it in each of its
*spellings*, such as the one that it has in JSON.

A *derived* text is one that inspector or a client made by cutting and rearranging others, such as a summary or a title.
It may hold only a *piece* of a secret: 12 or more of its letters and digits in a row, whatever stands between them.
Pieces are removed from derived texts only, because anywhere else one may be an ordinary word.

Pass the secrets as the same tuple each time. Any other sequence must be compared in full to find its index again.
"""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from inspector.transcript import deep_json, provenance, safe_json
from inspector.transcript.lines import encode, salvage
from inspector.transcript.model import Body, Change, Record, Skill

if TYPE_CHECKING:  # The package is slow to import, and most commands redact nothing.
    from inspector.credentials.known import KnownSecrets

REDACTED = "[redacted]"
_MOST_INDEXES_KEPT = 4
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


_recent_indexes: deque[tuple[Sequence[str], "KnownSecrets"]] = deque(maxlen=_MOST_INDEXES_KEPT)


def index_of(secrets: Sequence[str]) -> "KnownSecrets":
    """Return the secrets as an index. That of a recent tuple is found by identity, as hashing would read all of it."""
    for recent, index in tuple(_recent_indexes):  # Another thread may add one meanwhile.
        if recent is secrets:
            return index
    index = _index_of_equal(tuple(secrets))
    if isinstance(secrets, tuple):
        _recent_indexes.appendleft((secrets, index))
    return index


@lru_cache(maxsize=_MOST_INDEXES_KEPT)
def _index_of_equal(secrets: tuple[str, ...]) -> "KnownSecrets":
    from inspector.credentials.known import KnownSecrets

    return KnownSecrets(secrets)


def redact_text(text: str, secrets: Sequence[str]) -> str:
    """Return the text with every spelling of every secret replaced."""
    if not text or not secrets:  # Most fields of a block are empty.
        return text
    return index_of(secrets).spellings.replace(text, REDACTED)


def redact_derived(text: str, secrets: Sequence[str]) -> str:
    """Return a derived text without the secrets, without their pieces, and without pointers to where they still are."""
    if not secrets:
        return text
    text, _ = index_of(secrets).without_parts(redact_text(without_pointers(text), secrets), REDACTED)
    return text


def without_pointers(text: str) -> str:
    """Return a summary without the words that tell the model where an earlier transcript is."""
    return _POINTER_TO_SOURCE.sub("", text)


def find_pieces(text: str, secrets: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each piece of a secret in the text, in order and in any case."""
    index, offset = index_of(secrets), 0
    for part in text.split(REDACTED):  # No piece reaches across what was redacted already.
        yield from ((offset + piece.start, offset + piece.end) for piece in index.find_pieces(part))
        offset += len(part) + len(REDACTED)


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
    longest_secret = index_of(secrets).longest if secrets else 0
    return len(value) > 2 * longest_secret and _BASE64.fullmatch(value) is not None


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
    if not index_of(secrets).encoded_spellings.occurs_in(line):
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
        return index_of(secrets).encoded_spellings.replace(line, REDACTED.encode())
    redacted = _map_texts(record, secrets, None, lambda text: redact_text(text, secrets))
    if deep_json.equal(redacted, record):
        # A secret that is itself JSON spans several values. One that stands inside media has no quotation marks.
        return index_of(secrets).with_quotation_marks.encoded_spellings.replace(line, REDACTED.encode())
    return encode(redacted)


def lines_holding(lines: Iterable[bytes], secrets: Sequence[str]) -> int:
    """Count the lines that hold a secret in any spelling."""
    return sum(map(index_of(secrets).encoded_spellings.occurs_in, lines))

"""Reads and makes the JSON values that several transcript formats have in common.

No value in a record can be trusted to have its usual type, so the `as_*` functions turn a wrong one into an empty one.
They run several times for every record of a file, which is why they test `type(value) is …`.
"""

import re
from datetime import UTC, datetime
from typing import Any

from inspector.transcript import deep_json
from inspector.transcript.model import Record

_LARGEST_EXACT_FLOAT = 2**53


def as_text(value: object) -> str:
    """Return the value if it is a string, or else ""."""
    return value if type(value) is str else ""


def as_count(value: object) -> int:
    """Return the value as an integer if it is a positive number, or else 0. To the clients, 20.0 is 20."""
    if type(value) is int:
        return value if value > 0 else 0
    return int(value) if type(value) is float and 0 < value < _LARGEST_EXACT_FLOAT else 0


def as_dict(value: object) -> dict[str, Any]:
    """Return the value itself if it is a dict, or else a new empty one."""
    return value if type(value) is dict else {}


def as_list(value: object) -> list[Any]:
    """Return the value itself if it is a list, or else a new empty one."""
    return value if type(value) is list else []


def content_of(message: object, key: str = "content") -> list[Record]:
    """Return a message's content as a list of parts. Content that is a plain string becomes one text part."""
    content = message.get(key) if type(message) is dict else None
    if type(content) is not list:
        return [text_part(content)] if type(content) is str else []
    if len(content) == 1 and type(content[0]) is dict:  # The usual case needs no new list.
        return content
    return [as_dict(part) for part in content]


def text_part(text: str) -> Record:
    """Return a part of a message's content that holds the text."""
    return {"type": "text", "text": text}


def arguments_text(arguments: Record) -> str:
    """Return the arguments of a tool call as `name: value` lines, with every value but a string as JSON."""
    return "\n".join(
        f"{name}: {value if type(value) is str else deep_json.dumps(value)}" for name, value in arguments.items()
    )


def text_or_fields(part: Record) -> str:
    """Return the text of a part of a message. A part with none, whose type we do not know, gives all its fields."""
    return as_text(part.get("text")) if "text" in part else arguments_text(part)


def unknown_type_in(parts: list[Record], known_types: tuple[str, ...]) -> str:
    """Return the type of the first part of a message that is of no known type, or "" if there is none."""
    for part in parts:
        if part.get("type") not in known_types:
            return as_text(part.get("type")) or "unknown"
    return ""


def id_from_position(offset: int, piece: int) -> str:
    """Return an id for a record that has none, from its line's byte offset and its position in that line.

    Unlike a line number, that is the same wherever reading starts.
    """
    return f"@{offset}.{piece}"


def timestamp_now() -> str:
    """Return the present time as the clients write it, such as "2026-03-02T09:00:07.000Z"."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def version_numbers(version: str) -> list[int]:
    """Return the first three numbers of a version, for comparing: "0.177.3-alpha.2" gives [0, 177, 3]."""
    return [int(part) for part in re.findall(r"[0-9]{1,9}", version)[:3]]

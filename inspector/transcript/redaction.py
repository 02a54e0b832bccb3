"""Takes strings out of records, wherever they stand."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from inspector.transcript.outline import REDACTED

_SHORTEST_TELLING_PART = 8


def redact_text(text: str, secrets: Sequence[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, REDACTED)
    return text


def redact_excerpts(text: str, secrets: Sequence[str]) -> str:
    """For a text that quotes others and may have cut one off in the middle of a secret."""
    text = redact_text(text, secrets)
    for secret in secrets:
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


def spellings(secret: str) -> set[bytes]:
    """How it can stand in a JSON file."""
    return {json.dumps(secret, ensure_ascii=plain)[1:-1].encode(errors="replace") for plain in (True, False)}

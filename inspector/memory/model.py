"""What is worth knowing after a conversation is gone."""

import hashlib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

IMPORTANCES = range(1, 6)
MAX_CONTENT_CHARS = 2_000  # characters


class MemoryType(StrEnum):
    PREFERENCE = "preference"
    PROJECT = "project"
    DECISION = "decision"
    OTHER = "other"


LIFETIMES = {MemoryType.DECISION: timedelta(days=365), MemoryType.OTHER: timedelta(days=14)}  # the rest never expire


@dataclass(frozen=True, kw_only=True)
class Memory:
    """`id`, `created` and `expires` are set by the store."""

    id: int = 0
    type: MemoryType
    content: str
    importance: int
    project: str  # the session's working folder
    session: str = ""  # the id of the session that it came from
    round: int | None = None
    created: datetime | None = None
    expires: datetime | None = None


def fingerprint(content: str) -> str:
    """The same for texts that differ only in case, spacing or a full stop. It is stored, so it cannot change."""
    plain = " ".join(unicodedata.normalize("NFKC", content).casefold().split()).rstrip(".!。 ")
    return hashlib.sha256(plain.encode(errors="replace")).hexdigest()


def without_duplicates(memories: Iterable[Memory]) -> list[Memory]:
    """The first of each content."""
    first: dict[str, Memory] = {}
    for memory in memories:
        first.setdefault(fingerprint(memory.content), memory)
    return list(first.values())

"""A memory: one sentence, such as a preference or a decision, that is worth knowing after its session is gone."""

import hashlib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

IMPORTANCES = range(1, 6)  # from 1 (trivia) to 5 (ignoring it would upset the user)
MAX_CONTENT_CHARS = 2_000


class MemoryType(StrEnum):
    """What a memory is about. The values are stored, so they cannot change."""

    PREFERENCE = "preference"  # how the user wants work to be done
    PROJECT = "project"  # a lasting fact about the project
    DECISION = "decision"  # a choice that the user made or agreed to
    OTHER = "other"  # anything else that matters for some days


# How long a memory is kept. The types that are not listed never expire.
LIFETIMES = {MemoryType.DECISION: timedelta(days=365), MemoryType.OTHER: timedelta(days=14)}


@dataclass(frozen=True, kw_only=True)
class Memory:
    """One remembered sentence and where it came from. The store sets `id`, `created` and `expires` when it saves it."""

    id: int = 0
    type: MemoryType
    content: str
    importance: int
    project: str  # the session's working folder
    session: str = ""  # the id of the session that it came from; empty if the user added it by hand
    round: int | None = None  # the number of the round (one request and its reply) in which it was said
    created: datetime | None = None
    expires: datetime | None = None


def fingerprint(content: str) -> str:
    """Return a hash that is the same for texts that differ only in case, spacing or a final full stop.

    Fingerprints are stored, so the way in which they are computed cannot change.
    """
    plain = " ".join(unicodedata.normalize("NFKC", content).casefold().split()).rstrip(".!。 ")
    return hashlib.sha256(plain.encode(errors="replace")).hexdigest()


def without_duplicates(memories: Iterable[Memory]) -> list[Memory]:
    """Return the memories in order, keeping only the first of those that share a fingerprint."""
    first: dict[str, Memory] = {}
    for memory in memories:
        first.setdefault(fingerprint(memory.content), memory)
    return list(first.values())

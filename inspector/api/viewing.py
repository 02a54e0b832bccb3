"""What a front end needs to draw a session as it grows: its sizes, its labels, and the content of its rounds.

A *round* is one request to the model. An *item* is a round, an earlier summary or an unanswered prompt, and its *key*
is the round's number, a negative number, or 0. A *block* is one piece of a message, such as a text or a tool result.
"""

import threading
from collections.abc import Iterator
from pathlib import Path

from inspector.analysis.labels import item_label
from inspector.config import Config
from inspector.errors import Refused
from inspector.tokens.block_sizes import BlockSizes, SizedItem
from inspector.tokens.context_status import ContextStatus, measure_context
from inspector.tokens.limits import LEVELS
from inspector.tokens.models import short_name
from inspector.transcript.activity import ends_with_our_write, is_being_worked_in, is_recently_modified
from inspector.transcript.ending import read_short_ending
from inspector.transcript.lines import indented_json
from inspector.transcript.model import FILE_ACTIONS, BlockKind, Entry
from inspector.transcript.session import Session

__all__ = [
    "FILE_ACTIONS",
    "BlockSizes",
    "ContextStatus",
    "SizedItem",
    "changes_to",
    "ends_with_our_write",
    "glance",
    "has_risen",
    "is_being_worked_in",
    "is_recently_modified",
    "item_label",
    "keys_with_errors",
    "last_changed",
    "needs_new_check",
    "record_as_json",
    "short_name",
    "text_of",
]

_GLANCE_BYTES = 2**20


def glance(path: Path, config: Config) -> ContextStatus | None:
    """Return the size of a session from the end of its file alone. This takes milliseconds, for a file of any size.

    Returns None if the end does not tell, or if the file cannot be read. Opening the session then says why.
    """
    try:
        ending = read_short_ending(path, _GLANCE_BYTES)
        return measure_context(ending, config, calibrate=False) if ending else None
    except (Refused, OSError, MemoryError):
        return None


def changes_to(path: Path, stop: threading.Event) -> Iterator[object]:
    """Yield whenever the session may have changed, even while it is missing, until `stop` is set."""
    from inspector.transcript import tail

    return tail.changes_to(path, stop)


def last_changed(session: Session) -> float:
    """Return when the stored session last changed, in seconds since the epoch. Raises `Refused` if it is gone."""
    return session.storage.revision().modified


def has_risen(old_level: str, new_level: str) -> bool:
    """Return whether a context has reached a higher one of the client's thresholds than before."""
    return LEVELS.index(new_level) > LEVELS.index(old_level)


def needs_new_check(old: Session, new: Session) -> bool:
    """Return whether the file has done more than grow by sound rounds. A check reads much of it, so others can wait."""
    has_new_damage = len(new.damage) > len(old.damage) + 1  # One line may be half written.
    return has_new_damage or new.chain[:1] != old.chain[:1]


def text_of(session: Session, key: int) -> str:
    """Return all the text of an item, with an empty line between its blocks."""
    return "\n\n".join(
        body.text for _, bodies in session.read(session.with_queued(session.item(key)).entries) for body in bodies
    )


def record_as_json(session: Session, entry: Entry) -> str:
    """Return one record of the file as indented JSON."""
    _, record = next(session.records([entry], exact=True))
    return indented_json(record)


def keys_with_errors(session: Session) -> list[int]:
    """Return the keys of the items that hold a failed tool call or an error of the API."""
    return [
        item.key
        for item in session.recorded
        if any(block.error or block.kind is BlockKind.ERROR for block in item.blocks)
    ]

"""The stamps that inspector puts on the records it writes, under one key that clients ignore.

A write is one compaction, restore or repair, either into a new file or appended to the old one. The stamps are a stored
format, so their field names must not change. See docs/formats.md.
"""

import os
from contextlib import suppress
from typing import Any, NamedTuple, get_origin

KEY = "inspector"  # the key of a record that holds its stamp
SUMMARY_KEY = "summary"  # In the stamp of a summary, this key holds what the summary says, as data.
ADDED_KEY = "added"  # It is true in the stamp of a text that inspector made, and in that of every later copy of it.
VERSION = 1


class Provenance(NamedTuple):
    """The stamp on the first record of a write, which says what was done and to which file."""

    write_id: str
    operation: str  # "compact", "restore" or "repair"
    appended: bool  # The write was added to the source file, and made no new one.
    source_path: str
    source_id: str
    source_length: int  # the source's size in bytes at the time
    plan: dict[str, Any]  # what was kept, summarised and redacted, in its stored form
    # Written records carry no usage, so the next four keep what was known from it until the client records a round.
    model: str
    overhead: int  # tokens of each request that are not in the transcript, such as the system prompt
    window: int
    auto_compact_window: int
    tokens: int  # the predicted size of the whole new context
    # The SHA-256 of each file that was copied beside the session, by relative path.
    sidecars: dict[str, str] = {}  # noqa: RUF012 (never changed)
    version: int = VERSION
    # Earlier releases wrote neither of these. `ancestry.with_source_noted` fills them in.
    source_marks: list[Any] = []  # noqa: RUF012 (never changed); [offset, digest of the bytes before it]
    source_path_hex: str = ""  # the bytes of a `source_path` that is not UTF-8, which JSON cannot hold
    has_whole_history: bool = False  # It is a repair of a file that had all of its history. Older stamps lack this.

    @property
    def leaves_history_behind(self) -> bool:
        """Whether the source may have history, or lead to some, that the written session lacks."""
        return not self.has_whole_history

    @property
    def redacts(self) -> bool:
        """Whether the write removed secrets."""
        return bool(self.plan.get("redactions"))


class Origin(NamedTuple):
    """The stamp on every copied or added record, which says where it came from and how big it is."""

    uuid: str  # the id of the original record; empty for an added one
    round: int  # the number of its round in the file that it was copied from
    tokens: list[int]  # of each block
    unseen: int  # measured tokens that no block explains
    usage: dict[str, Any]  # as first recorded
    edited: bool  # Some of its text was replaced.


class Seal(NamedTuple):
    """The stamp on the last record of a write, by which a torn or changed write can be told from a whole one."""

    closes: str  # the `write_id`
    sha256: str  # of the write's bytes before this record


def origin_of_addition(tokens: list[int]) -> Origin:
    """Return the stamp for a record that is no copy, whose blocks have those sizes."""
    return Origin(uuid="", round=0, tokens=tokens, unseen=0, usage={}, edited=False)


# For each kind of stamp, the class of each field in order, such as `list` for `list[int]`.
_FIELD_CLASSES: dict[type[Origin | Provenance | Seal], list[Any]] = {
    stamp_class: [get_origin(annotation) or annotation for annotation in stamp_class.__annotations__.values()]
    for stamp_class in (Origin, Provenance, Seal)
}
_LATER_FIELDS: dict[str, Any] = {"source_marks": [], "source_path_hex": ""}  # Older stamps lack these.


def read_stamp(value: object) -> Provenance | Origin | Seal | None:
    """Return the stamp that a JSON value holds, or None if it holds none. Keys of later versions are ignored."""
    if not isinstance(value, dict):
        return None
    if "write_id" in value:
        # An older repair states a window only if inspector had written to its source, which may then lack history.
        is_first_write = value.get("operation") == "repair" and not value.get("window")
        defaults: dict[str, Any] = {**_LATER_FIELDS, "has_whole_history": is_first_write}
        value = defaults | value
        with suppress(ValueError, TypeError):
            value["source_path"] = os.fsdecode(bytes.fromhex(value["source_path_hex"])) or value.get("source_path")
    for stamp_class, field_classes in _FIELD_CLASSES.items():
        # This runs for every record of a written file, where `map` is faster than a comprehension.
        fields: list[Any] = list(map(value.get, stamp_class._fields))
        if list(map(type, fields)) != field_classes:
            continue
        stamp = stamp_class(*fields)
        if isinstance(stamp, Origin) and not set(map(type, stamp.tokens)) <= {int}:
            return None
        return stamp
    return None

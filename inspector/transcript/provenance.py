"""What a written file says about itself, under one key that clients ignore. A stored format: see docs/formats.md."""

from typing import Any, NamedTuple

KEY = "inspector"
VERSION = 1


class Provenance(NamedTuple):
    """Stands on the first record of a write."""

    write_id: str
    operation: str  # compact, restore or repair
    appended: bool
    source_path: str
    source_id: str
    source_length: int
    plan: dict[str, Any]
    model: str
    overhead: int
    window: int
    auto_compact_window: int
    tokens: int  # the predicted size of the whole new context
    sidecars: dict[str, str] = {}  # noqa: RUF012 (never changed); SHA-256 of each file copied beside it, by relative path
    version: int = VERSION

    @property
    def redacts(self) -> bool:
        return bool(self.plan.get("redactions"))


class Origin(NamedTuple):
    """Stands on every copied or added record."""

    uuid: str  # of the original; empty for a record that we added
    round: int  # in the file that it was copied from
    tokens: list[int]  # of each block
    unseen: int  # measured tokens that no block explains
    usage: dict[str, Any]  # as first recorded
    edited: bool


class Seal(NamedTuple):
    """Stands on the last record of a write, so that a torn or changed one can be told from a whole one."""

    closes: str  # the `write_id`
    sha256: str  # of the write's bytes before this record


_TYPES = {
    stamp: [getattr(kind, "__origin__", kind) for kind in stamp.__annotations__.values()]
    for stamp in (Origin, Provenance, Seal)
}


def read_stamp(value: object) -> Provenance | Origin | Seal | None:
    """The stamp that `value` holds, or None if it is none of ours. Keys of later versions are passed over."""
    if isinstance(value, dict):
        for stamp, types in _TYPES.items():
            fields: list[Any] = list(map(value.get, stamp._fields))
            if list(map(type, fields)) == types:
                found = stamp(*fields)
                return None if isinstance(found, Origin) and set(map(type, found.tokens)) - {int} else found
    return None

"""Tells when a transcript is not like those that inspector was tested with, so that nobody trusts it too much.

No client publishes its format, and all of them change it. There are two signs of a change: the file comes from a newer
version than we have tested, or what a resume would send (the live part) has records or content of an unknown type.
"""

from collections import Counter

from inspector.notices import Notice
from inspector.quantities import count_of
from inspector.text import one_line
from inspector.transcript.model import UnknownRecord
from inspector.transcript.session import Session

_MOST_TYPES_NAMED = 3


def live_unknown_records(session: Session) -> list[UnknownRecord]:
    """Return the records of unknown types that stand among the live ones."""
    first_line = min((entry.line for item in session.live[:2] for entry in item.entries), default=0)
    opens_file = not any(compaction.entry.line < first_line for compaction in session.compactions)
    return [unknown for unknown in session.unknown_records if opens_file or unknown.entry.line > first_line]


def _live_unknown_content(session: Session) -> list[str]:
    """Return a type for each live record that is of a known type itself, but holds content that is not."""
    type_by_entry = {
        entry: block.unknown_type
        for item in session.live
        for entry in item.entries
        for block in entry.blocks
        if block.unknown_type
    }
    return list(type_by_entry.values())


def about_unfamiliar(session: Session) -> list[Notice]:
    """Return one notice if the file comes from a newer client or has live content that we do not know, else none."""
    signs = []
    if newer := session.format.newer_than_tested(session.header):
        signs.append(f"comes from {one_line(newer, 120)}")
    if unknown := [record.type for record in live_unknown_records(session)] + _live_unknown_content(session):
        types = [name or "no type" for name, _ in Counter(unknown).most_common()]
        named = [one_line(name, 30) for name in types[:_MOST_TYPES_NAMED]]
        if len(types) > _MOST_TYPES_NAMED:
            named.append("…")
        signs.append(
            f"has {count_of(len(unknown), 'live record')} that inspector does not understand ({', '.join(named)})"
        )
    if not signs:
        return []
    return [Notice("unfamiliar", f"This session {', and '.join(signs)}, so sizes and writes may miss something.")]

"""Finds the item that an entry stands for in its record.

Most records hold one item. A `compacted` record holds a list of them, and each has an entry of its own, whose id ends
in its position in that list. A prompt that only an event records is given as the item that Codex would have written.
"""

from inspector.transcript.formats.codex import history, items
from inspector.transcript.formats.values import as_dict, as_list, as_text, content_of
from inspector.transcript.model import Entry, Record

_BEFORE_POSITION = "/"


def place_of(entry: Entry) -> Entry:
    """Return an entry that only says where this one's record lies. Unlike this one, it will never change."""
    return Entry(entry.line, entry.offset, entry.length, entry.piece, entry.id, None, entry.timestamp)


def id_in_history(compaction: Entry, position: int) -> str:
    """Return the id for the entry of one item of a compaction."""
    return f"{compaction.id}{_BEFORE_POSITION}{position}"


def is_in_history(entry: Entry) -> bool:
    """Return whether the entry is one of the items of a compaction."""
    return _BEFORE_POSITION in entry.id


def item_of(record: Record, entry: Entry) -> Record:
    """Return the item of an entry that has blocks."""
    payload = as_dict(record.get("payload"))
    if is_in_history(entry):
        return dict(_member(history.history_of(payload)[0], entry))
    return items.user_message(typed_text(payload)) if record.get("type") == "event_msg" else payload


def metadata_of(record: Record, entry: Entry) -> Record:
    """Return what Codex noted beside the entry's item."""
    if is_in_history(entry):
        return _member(as_list(as_dict(record.get("payload")).get("replacement_history_metadata")), entry)
    return as_dict(record.get("metadata"))


def typed_text(event: Record) -> str:
    """Return the text of a prompt's event, which is `user_message` or, in new rollouts, `item_completed`."""
    if event.get("type") == "user_message":
        return as_text(event.get("message"))
    return "".join(as_text(part.get("text")) for part in content_of(event.get("item")) if part.get("type") == "text")


def _member(members: list[Record], entry: Entry) -> Record:
    position = int(entry.id.rpartition(_BEFORE_POSITION)[2])
    return as_dict(members[position]) if position < len(members) else {}

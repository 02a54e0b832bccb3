"""Makes new records in pi's format. They have no id or parent until the caller gives them one.

Format 1 is a plain list of records. From format 2 on, each record has an `id` and a `parentId`, and they form a tree.
"""

import os
import time

from inspector.transcript.formats.values import id_from_position, text_part, timestamp_now
from inspector.transcript.model import Record
from inspector.transcript.session_view import SessionView

# The `customType`s by which inspector recognises its own records again.
BOUNDARY_TYPE = "inspector.boundary"  # starts a new context that has no leading summary
SUMMARY_TYPE = "inspector.summary"  # a summary that stands anywhere but at the start

_ZEROS = {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0}
NO_USAGE = _ZEROS | {"totalTokens": 0, "cost": _ZEROS | {"total": 0}}


def has_ids(session: SessionView) -> bool:
    """Return whether the file's records have ids of their own, and not only those that the reader made up for them."""
    return not session.entries or any(
        entry.id != id_from_position(entry.offset, entry.piece) for entry in session.entries
    )


def fresh_id() -> str:
    """Return a random record id. It is twice as long as pi's own, so that it needs no check for a collision."""
    return os.urandom(8).hex()


def header(session_id: str, cwd: str, with_ids: bool = True) -> Record:
    """Return the record that opens a file, for format 3, or for format 1 if its records have no ids."""
    version = {"version": 3} if with_ids else {}
    return {"type": "session", **version, "id": session_id, "timestamp": timestamp_now(), "cwd": cwd}


def custom(custom_type: str, **data: object) -> Record:
    """Return a record of the kind in which an extension keeps its state. pi never sends it to the model."""
    return {"type": "custom", "timestamp": timestamp_now(), "customType": custom_type, "data": data}


def custom_message(custom_type: str, text: str) -> Record:
    """Return an extension's message, which pi sends on the user's side."""
    return {
        "type": "custom_message",
        "timestamp": timestamp_now(),
        "customType": custom_type,
        "content": text,
        "display": True,
    }


def error_result(call: Record, text: str) -> Record:
    """Return a record that answers a `toolCall` part with an error."""
    message = {
        "role": "toolResult",
        "toolCallId": call.get("id"),
        "toolName": call.get("name"),
        "content": [text_part(text)],
        "isError": True,
        "timestamp": int(time.time() * 1000),
    }
    return {"type": "message", "timestamp": timestamp_now(), "message": message}

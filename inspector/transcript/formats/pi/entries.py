"""New entries in pi's format, still without an id or a parent."""

from __future__ import annotations

import secrets
import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from inspector.transcript.formats.base import placed_id
from inspector.transcript.model import Record

if TYPE_CHECKING:
    from inspector.transcript.session import Session

_NOTHING = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
NO_USAGE = _NOTHING | {"totalTokens": 0, "cost": _NOTHING | {"total": 0}}


def has_ids(session: Session) -> bool:
    return not session.entries or any(entry.id != placed_id(entry.offset, entry.piece) for entry in session.entries)


def fresh_id() -> str:
    """Twice as long as pi's own, which it has to check for collisions."""
    return secrets.token_hex(8)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def header(session_id: str, cwd: str, with_ids: bool = True) -> Record:
    return {"type": "session", **({"version": 3} if with_ids else {}), "id": session_id, "timestamp": now(), "cwd": cwd}


def custom(name: str, **data: object) -> Record:
    """An extension's state, which is never sent."""
    return {"type": "custom", "timestamp": now(), "customType": name, "data": data}


def custom_message(name: str, words: str) -> Record:
    """Sent as a message of the user's."""
    return {"type": "custom_message", "timestamp": now(), "customType": name, "content": words, "display": True}


def error_result(call: Record, words: str) -> Record:
    message = {"role": "toolResult", "toolCallId": call.get("id"), "toolName": call.get("name")}
    message["content"] = [text_part(words)]
    return {
        "type": "message",
        "timestamp": now(),
        "message": message | {"isError": True, "timestamp": int(time.time() * 1000)},
    }


def text_part(words: str) -> Record:
    return {"type": "text", "text": words}

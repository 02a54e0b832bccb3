"""The records of a rollout that are no part of the conversation, but that a write needs.

The reader notes the latest of each kind in `Header.carried`, under the names below.
"""

from inspector.transcript.model import Record, Role
from inspector.transcript.session_view import SessionView

HEADER = "session_meta"
TURN_CONTEXT = "turn_context"  # the model and the permissions of a turn
WORLD_STATE = "world_state"  # all that the setup items told the model; Codex sends again only what differs from it
WORLD_STATE_CHANGE = "world_state change"  # Each later change is noted under this name and its line.
SETTINGS = "thread_settings_applied"
TOKEN_COUNT = "token_count"
HIGHEST_ORDINAL = "highest ordinal"


def record_of(session: SessionView, name: str) -> Record:
    """Return the latest record of that kind, or an empty one if the session has none."""
    entry = session.header.carried.get(name)
    return next(session.records([entry], exact=True))[1] if entry else {}


def is_live(session: SessionView, name: str) -> bool:
    """Return whether there is such a record after the last compaction. Codex forgets earlier ones."""
    entry = session.header.carried.get(name)
    follows_compaction = bool(session.chain) and session.chain[0].role is Role.BOUNDARY
    return entry is not None and not (follows_compaction and entry.line < session.chain[0].line)

"""Gathers the state that a write must restate, because it cuts off the records that set it.

That is the system prompt with the active tools, the model and the thinking level. pi takes each from the whole branch
that ends at the leaf, including what lies before a compaction.
"""

from typing import NamedTuple

from inspector.transcript.chain import walk_parents
from inspector.transcript.formats.pi import system_messages
from inspector.transcript.formats.values import as_dict
from inspector.transcript.model import Entry, Record, Role
from inspector.transcript.session_view import SessionView

_ROUTER_STATE = "pi.virtual-model-state"  # the `customType` under which a virtual model keeps its state


class Settings(NamedTuple):
    """The state at the end of a session."""

    system_message: Record | None  # None for a client that does not record its system prompt
    records: list[Record]  # They select the model and the thinking level.


def leaf_of(session: SessionView) -> Entry | None:
    """Return the entry that the client would go on from."""
    return max(session.chain, key=lambda entry: entry.line, default=None)


def settings_of(session: SessionView) -> Settings:
    """Read the state from the session's live branch. Raises `Refused` if its file was rewritten."""
    branch = list(walk_parents(leaf_of(session), session.by_id))
    last_reply = next((entry for entry in branch if entry.role is Role.REPLY), None)
    entries = [entry for entry in reversed(branch) if entry is last_reply or entry.role in (Role.UNSENT, Role.SUMMARY)]
    records = [record for _, record in session.records(entries, exact=True)]
    return Settings(system_messages.replayed(records), _selections(records))


def _selections(records: list[Record]) -> list[Record]:
    """Return the last record to select each setting. A reply selects its model too, unless a virtual one chose that."""
    latest: dict[str, Record] = {}
    for record in records:
        message = as_dict(record.get("message"))
        if record.get("type") in ("model_change", "thinking_level_change"):
            latest[record["type"]] = record
        elif record.get("customType") == _ROUTER_STATE:
            latest[_ROUTER_STATE] = record
        elif message.get("role") == "assistant" and not _selects_virtual_model(latest):
            model = {"provider": message.get("provider"), "modelId": message.get("model")}
            latest["model_change"] = {"type": "model_change", **model}
    return list(latest.values())


def _selects_virtual_model(latest: dict[str, Record]) -> bool:
    router, selected = as_dict(latest.get(_ROUTER_STATE, {}).get("data")), latest.get("model_change", {})
    return bool(router) and all(router.get(key) == selected.get(key) for key in ("provider", "modelId"))

"""Makes new records of a rollout, and numbers them."""

from inspector.transcript.formats.codex import carried
from inspector.transcript.formats.values import as_count, as_dict, as_text, timestamp_now
from inspector.transcript.lines import encode
from inspector.transcript.model import Record
from inspector.transcript.session_view import SessionView

_NO_USAGE = dict.fromkeys(
    ("input_tokens", "cached_input_tokens", "output_tokens", "reasoning_output_tokens", "total_tokens"), 0
)
# These keys of a header tie it to another thread or file.
_LINKS = ("history_base", "forked_from_id", "forked_from_ordinal_exclusive", "context_window", "session_id")


def record(record_type: str, payload: Record) -> Record:
    """Return a record with the present time."""
    return {"timestamp": timestamp_now(), "type": record_type, "payload": payload}


def header(source: SessionView, session_id: str) -> Record:
    """Return the record that opens a new thread which is set up as the source is, and needs no other file."""
    known = as_dict(carried.record_of(source, carried.HEADER).get("payload"))
    required = {"cwd": source.header.cwd, "originator": "inspector", "cli_version": source.header.version}
    payload = {key: value for key, value in known.items() if key not in _LINKS}
    payload |= {key: as_text(known.get(key)) or value for key, value in required.items()}
    # Codex's picker lists only the threads of its interactive front ends.
    source_name = "vscode" if known.get("source") == "vscode" else "cli"
    return record("session_meta", payload | {"id": session_id, "timestamp": timestamp_now(), "source": source_name})


def is_paginated(header_record: Record) -> bool:
    """Return whether the records that follow this header must each have an ordinal."""
    return as_dict(header_record.get("payload")).get("history_mode") == "paginated"


def token_count(tokens: int, window: int, running_total: object = None) -> Record:
    """Return the event by which Codex knows the size of a context that no request has measured yet."""
    info = {
        "total_token_usage": _NO_USAGE | as_dict(running_total),
        "last_token_usage": _NO_USAGE | {"total_tokens": tokens},
        "model_context_window": window or None,
    }
    return record("event_msg", {"type": "token_count", "info": info})


def output_for(call: Record, text: str) -> Record:
    """Return the item that answers a call with this text."""
    if call.get("type") == "tool_search_call":
        search = {"status": "completed", "execution": "client", "tools": []}
        return {"type": "tool_search_output", "call_id": call.get("call_id"), **search}
    output_type = "custom_tool_call_output" if call.get("type") == "custom_tool_call" else "function_call_output"
    return {"type": output_type, "call_id": call.get("call_id"), "output": text}


class Numbering:
    """Turns records into lines, with consecutive ordinals if the file has such."""

    def __init__(self, first: int | None = None) -> None:
        self._next = first

    @classmethod
    def continuing(cls, session: SessionView) -> "Numbering":
        """Return the numbering for an append to the session."""
        highest = carried.record_of(session, carried.HIGHEST_ORDINAL)
        return cls(as_count(highest.get("ordinal")) + 1 if highest else None)

    def numbered(self, unnumbered: Record) -> Record:
        """Return the record with the next ordinal, or with none."""
        rest = {key: value for key, value in unnumbered.items() if key != "ordinal"}
        if self._next is None:
            return rest
        self._next += 1
        return {"timestamp": rest.get("timestamp"), "ordinal": self._next - 1} | rest

    def line(self, unnumbered: Record) -> bytes:
        """Return the record as the next line of the file."""
        return encode(self.numbered(unnumbered))

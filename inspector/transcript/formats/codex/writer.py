"""Writes a new context for Codex.

A write opens with a `compacted` record, which cuts off everything before it. That record holds only the setup: the
tools and instructions with which Codex opened the present context. The summary and the kept items follow as records of
their own, each with inspector's stamp. Codex shortens a long tool output only in such a record, so inside `compacted`
a kept output could be sent at many times its size.

Three kinds of record close the write. `world_state` and `turn_context` tell Codex that the setup is there, or it would
send it twice. A `token_count` gives the new size, or the old one would set off a compaction at once.
"""

import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from inspector.config import Config
from inspector.transcript import provenance
from inspector.transcript.formats.base import UNKNOWN_PROCESS, Serialiser
from inspector.transcript.formats.codex import carried, history, home, items, new_records, replay, stamps
from inspector.transcript.formats.codex.new_records import Numbering
from inspector.transcript.formats.codex.records import item_of, metadata_of
from inspector.transcript.formats.values import as_dict, as_text, content_of, timestamp_now
from inspector.transcript.model import BlockKind, Record, Reply, Role, is_carried_setup
from inspector.transcript.provenance import Seal, origin_of_addition
from inspector.transcript.redaction import RecordKeys, redact_record
from inspector.transcript.session_view import SessionView
from inspector.transcript.write_spec import (
    Addition,
    AdditionKind,
    Copy,
    WriteSpec,
    stamp_of_addition,
    stamp_of_copy,
    with_records,
)

_KEYS = RecordKeys(
    structure={
        *("type", "role", "timestamp", "status", "phase", "action", "source", "history_mode", "model_provider"),
        *("approval_policy", "approvals_reviewer", "access", "kind", "mode", "effort", "network", "model"),
    },
    tool_data={"env"},
)
_STAMP_WITHOUT_BLOCKS = {provenance.KEY: origin_of_addition([])._asdict()}
# The rest of a record's metadata counts positions in the old history.
_METADATA_TO_KEEP = ("client_authored", "fallback_token_limit_override", "compaction_model_hash")


class CodexSerialiser(Serialiser):
    """Writes Codex rollouts, and knows how Codex finds and locks them. An instance serves one write at a time."""

    undoes_by_appending = True  # Codex indexes a rollout by byte offsets, and does not notice one that is cut back.

    def __init__(self) -> None:
        self._numbering = Numbering()

    def lines(self, spec: WriteSpec) -> Iterator[bytes]:
        """Yield every line of a write but the last. They must read as a session on their own."""
        if spec.provenance.appended:
            self._numbering = Numbering.continuing(spec.source)
        else:
            is_paginated = new_records.is_paginated(carried.record_of(spec.source, carried.HEADER))
            self._numbering = Numbering(0 if is_paginated else None)
        for record in _records(spec):
            if spec.redactions:
                record = redact_record(record, spec.redactions, _KEYS, _derived_keys(record))
            yield self._numbering.line(record)

    def closing_line(self, spec: WriteSpec, seal: Seal) -> bytes:
        """Return the last line of a write, which carries the seal: the digest of the lines before it."""
        last_count = carried.record_of(spec.source, carried.TOKEN_COUNT) if spec.provenance.appended else {}
        running_total = as_dict(as_dict(last_count.get("payload")).get("info")).get("total_token_usage")
        # Measured tokens that no block explains are not in what we write, and must not make Codex compact it.
        tokens = max(spec.provenance.tokens - sum(part.unseen for part in spec.parts if isinstance(part, Copy)), 0)
        count = new_records.token_count(tokens, spec.source.header.window, running_total)
        return self._numbering.line(count | {provenance.KEY: seal._asdict()})

    def undo_lines(self, session: SessionView, before: SessionView, write_id: str) -> Iterator[bytes]:
        """Yield the lines that make Codex resume `session` as it would have resumed `before`."""
        return map(Numbering.continuing(session).line, replay.undo_records(before, write_id))

    def destination(self, source: SessionView, session_id: str, config: Config) -> Path:
        """Return the path at which the client will find a new session that is written from `source`."""
        return home.codex_folder(config) / "sessions" / home.new_rollout_name(session_id)

    def resume_words(self, path: Path, session_id: str, model: str, config: Config) -> list[str]:
        """Return the unquoted words of the command that resumes a file. The file always carries the model."""
        return ["codex", "resume", session_id]

    def resume_notices(self, path: Path, session_id: str) -> list[str]:
        """Return warnings about anything unexpected that the client will do with a file of that name."""
        if home.is_found_by_id(path, session_id):
            return ["Codex's picker may list this session only after it has been resumed once by its id."]
        name = home.new_rollout_name(session_id)
        return [f"Warning: Codex finds this session only once it lies in its sessions folder as {name}."]

    def client_holding(self, session: SessionView, config: Config) -> int | None:
        """Return `UNKNOWN_PROCESS` if a Codex has the session open, as its lock names no process, or else None."""
        with home.writer_lock(session.path, session.header.session_id, config, create=False) as is_free:
            return None if is_free else UNKNOWN_PROCESS

    def client_kept_out(self, session: SessionView, config: Config) -> AbstractContextManager[bool]:
        """Hold Codex's own lock on the session. The context's value is False if a Codex holds it already."""
        return home.writer_lock(session.path, session.header.session_id, config, create=True)

    def sessions_built_on(self, session: SessionView) -> list[Path]:
        """Return the forks and reverts that Codex could not resume without this session's file."""
        return home.rollouts_built_on(session.path)


def _derived_keys(record: Record) -> tuple[str, ...]:
    """Return the keys of a record under which stands text that was cut or put together from other text."""
    stamp = as_dict(record.get(provenance.KEY))
    is_summary = stamps.role_in(stamps.part_in(record)) is Role.SUMMARY
    return ("payload",) if is_summary or stamp.get("edited") or stamp.get(provenance.ADDED_KEY) else ()


def _records(spec: WriteSpec) -> Iterator[Record]:
    source, is_new = spec.source, not spec.provenance.appended
    setup_entries = [entry for entry in source.chain if any(map(is_carried_setup, entry.blocks))]
    setup = [history.well_formed(item_of(record, entry)) for entry, record in source.records(setup_entries, exact=True)]
    # Without these records Codex sends its setup anew, which is right where the context has none.
    names = (carried.WORLD_STATE, carried.TURN_CONTEXT) if setup else ()
    state = [_restated(source, name) for name in names if carried.is_live(source, name)]
    if is_new:
        yield new_records.header(source, spec.session_id)
        if carried.TURN_CONTEXT in source.header.carried and not any(each["type"] == "turn_context" for each in state):
            yield _restated(source, carried.TURN_CONTEXT)  # Before the compaction, it only names the model.
    boundary = new_records.record("compacted", {"message": "", "replacement_history": list(filter(None, setup))})
    yield boundary | {provenance.KEY: spec.provenance._asdict()}
    yield from _ItemWriter().records(spec)
    yield from _opening_turn(spec, state) if is_new else state


def _restated(source: SessionView, name: str) -> Record:
    return carried.record_of(source, name) | {"timestamp": timestamp_now()} | _STAMP_WITHOUT_BLOCKS


def _opening_turn(spec: WriteSpec, state: list[Record]) -> Iterator[Record]:
    """Yield the one turn that Codex shows of a new session. Its prompt is the title, without which none is listed."""
    turn = {"turn_id": str(uuid.uuid4())}
    if new_records.is_paginated(carried.record_of(spec.source, carried.HEADER)):
        item = {"type": "UserMessage", "id": str(uuid.uuid4()), "content": [{"type": "text", "text": spec.title}]}
        prompt = {"type": "item_completed", "thread_id": spec.session_id, **turn, "item": item, "completed_at_ms": 0}
    else:
        prompt = {"type": "user_message", "message": spec.title}
    yield new_records.record("event_msg", {"type": "task_started", **turn})
    yield new_records.record("event_msg", prompt) | {provenance.KEY: stamps.TITLE_STAMP}
    for record in state:
        yield record | {"payload": as_dict(record["payload"]) | turn} if record["type"] == "turn_context" else record
    if settings := carried.record_of(spec.source, carried.SETTINGS):
        yield new_records.record("event_msg", as_dict(settings["payload"]) | {"thread_id": spec.session_id})
    yield new_records.record("event_msg", {"type": "task_complete", **turn, "last_agent_message": None})


class _ItemWriter:
    """Makes the record of each part of a new context, in order."""

    def __init__(self) -> None:
        self._calls: dict[str, Record] = {}  # the calls so far, by call id
        self._reply: Reply | None = None  # the last one that was copied from
        self._follows_reasoning = False

    def records(self, spec: WriteSpec) -> Iterator[Record]:
        for part, record in with_records(spec.parts):
            yield self._copy(part, record) if isinstance(part, Copy) else self._addition(part)

    def _copy(self, part: Copy, original: Record) -> Record:
        entry = part.entry
        item = item_of(original, entry)
        item = history.well_formed(item) or item
        if part.rewrites:
            item = _rewritten(item, part)
        if entry.role not in (Role.REPLY, Role.STAND_IN):
            self._follows_reasoning = False
        elif entry.blocks[0].kind is BlockKind.THINKING:
            self._follows_reasoning = True
        elif not self._follows_reasoning:
            item.pop("id", None)  # OpenAI refuses an item that has an id but has lost its reasoning.
        if entry.blocks[0].kind is BlockKind.CALL:
            self._calls[entry.blocks[0].call_id] = item

        reply = entry.reply if entry.role is Role.REPLY else None
        stamp = stamp_of_copy(part, original, {}) | stamps.part_of_copy(entry, reply not in (None, self._reply))
        self._reply = reply or self._reply
        # A round is known again by the time of its reply's first record, which may be reasoning that is left out.
        record: Record = {"timestamp": (reply.lines[0] if reply else entry).timestamp or timestamp_now()}
        record |= {"type": "response_item", "payload": item}
        if metadata := {key: value for key, value in metadata_of(original, entry).items() if key in _METADATA_TO_KEEP}:
            record["metadata"] = metadata
        return record | {provenance.KEY: stamp}

    def _addition(self, part: Addition) -> Record:
        if part.kind is AdditionKind.RESULT:
            role, item = Role.RESULT, new_records.output_for(self._calls[part.target], part.text)
        else:
            role, item = (
                Role.SUMMARY if part.kind is AdditionKind.SUMMARY else Role.INPUT,
                items.user_message(part.text),
            )
            self._follows_reasoning = False
        stamp = stamp_of_addition(part) | stamps.part_of_addition(role, part.kind.value)
        return new_records.record("response_item", item) | {provenance.KEY: stamp}


def _rewritten(item: Record, copy: Copy) -> Record:
    """Return the item with the blocks replaced or removed that the copy's rewrites name."""
    text, images_only = copy.rewrites.get(0, (None, False))
    if copy.entry.role is Role.SUMMARY:
        return items.user_message(text or "")
    if item.get("type") == "tool_search_output":
        return item | {"tools": []}
    if copy.entry.role is Role.RESULT and images_only:
        note = {"type": "input_text", "text": text}
        return item | {"output": [note if items.is_image(part) else part for part in content_of(item, "output")]}
    if copy.entry.role is Role.RESULT:
        return item | {"output": text or ""}
    if item.get("type") not in ("message", "agent_message"):  # It records a call that the server ran.
        return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text or ""}]}
    text_type = "output_text" if as_text(item.get("role")) == "assistant" else "input_text"
    content = []
    for position, part in enumerate(content_of(item)):
        rewrite = copy.rewrites.get(position)
        if rewrite is None:
            content.append(part)
        elif rewrite.text is not None:
            content.append({"type": text_type, "text": rewrite.text})
    if len(content) != len(copy.entry.blocks):  # This key describes the parts by their positions.
        item.pop("internal_chat_message_metadata_passthrough", None)
    return item | {"content": content}

"""Edits to Claude Code's records."""

from __future__ import annotations

import secrets
import uuid
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from inspector.text import one_line
from inspector.transcript import provenance
from inspector.transcript.formats.base import as_dict, as_list, as_text
from inspector.transcript.formats.claude.blocks import content_of
from inspector.transcript.formats.claude.bodies import image_fault
from inspector.transcript.formats.record_editor import RecordEditor
from inspector.transcript.model import Entry, Record

if TYPE_CHECKING:
    from inspector.transcript.session import Session

_MARK = " (repaired)"
_ENVELOPE = ("isSidechain", "userType", "entrypoint", "cwd", "sessionId", "version", "gitBranch", "timestamp")
_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class ClaudeRecordEditor(RecordEditor):
    def give_id(self, session: Session, record: Record) -> str:
        fresh = record["uuid"] = str(uuid.uuid4())
        return fresh

    def new_call_id(self) -> str:
        return f"toolu_{secrets.token_hex(12)}"

    def new_reply_id(self) -> str:
        return f"msg_{secrets.token_hex(12)}"

    def link(self, record: Record, parent: str | None) -> None:
        record["parentUuid"] = parent

    def remove_block(self, record: Record, position: int) -> None:
        del _blocks(record)[position]

    def replace_bad_images(self, record: Record, position: int, note: str) -> None:
        blocks, stand_in = _blocks(record), {"type": "text", "text": note}
        if image_fault(blocks[position]):
            blocks[position] = stand_in
        else:
            parts = content_of(blocks[position])
            blocks[position]["content"] = [stand_in if image_fault(part) else part for part in parts]
            record.pop("toolUseResult", None)  # The screen's copy of the same image.

    def rename_call(self, record: Record, position: int, call_id: str) -> None:
        block = _blocks(record)[position]
        block["id" if block.get("type") == "tool_use" else "tool_use_id"] = call_id

    def set_summary(self, record: Record, summary: str) -> None:
        record["message"] = {"role": "user", "content": summary}

    def zero_usage(self, record: Record) -> None:
        as_dict(record.get("message"))["usage"] = dict.fromkeys(_COUNTS, 0)

    def error_result(self, reply: Record, position: int, words: str) -> Record:
        call_id = _blocks(reply)[position].get("id")
        block = {"type": "tool_result", "tool_use_id": call_id, "content": words, "is_error": True}
        return _like(reply, type="user", message={"role": "user", "content": [block]})

    def note(self, beside: Record, words: str) -> Record:
        return _like(beside, type="user", message={"role": "user", "content": words}, isMeta=True)

    def kept(self, session: Session, compaction: Record) -> list[Entry]:
        metadata, by_id = as_dict(compaction.get("compactMetadata")), session.by_id
        if listed := list(map(as_text, as_list(as_dict(metadata.get("preservedMessages")).get("uuids")))):
            return [by_id[each] for each in listed if each in by_id]
        segment, end = as_dict(metadata.get("preservedSegment")), session.compactions[-1].entry.line
        if not segment or not session.header.missing_kept_records:
            return [entry for entry in session.chain if entry.line < end]
        # The chain between its two ends is broken, so the order of the file has to do.
        head, tail = as_text(segment.get("headUuid")), by_id.get(as_text(segment.get("tailUuid")))
        start = next((entry.line for entry in session.entries if head in (entry.id, entry.parent)), end)
        return [each for each in session.entries if each.blocks and start <= each.line <= (tail.line if tail else end)]

    def keep(self, session: Session, compaction: Record, ids: list[str]) -> None:
        metadata = as_dict(compaction.get("compactMetadata"))
        listed, segment = (
            as_dict(metadata.pop("preservedMessages", None)),
            as_dict(metadata.pop("preservedSegment", None)),
        )
        anchor = as_text(listed.get("anchorUuid") or segment.get("anchorUuid"))
        if ids:
            anchor = anchor if anchor in session.by_id else compaction["uuid"]
            metadata["preservedMessages"] = {"anchorUuid": anchor, "uuids": ids}

    def stamp(self, session: Session, session_id: str, stamp: provenance.Provenance | provenance.Seal) -> Record:
        # The client's picker looks for the title at the end of the file.
        title = f"{one_line(session.title.removesuffix(_MARK), 80)}{_MARK}"
        return {"type": "custom-title", "customTitle": title, "sessionId": session_id, provenance.KEY: stamp._asdict()}

    def last_word(self, session: Session, session_id: str) -> Record:
        """Resumed by its path, a file goes on in the one that its leaf's `sessionId` names: else the source."""
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        record = {"type": "system", "subtype": "informational", "level": "info", "content": "Repaired by inspector"}
        return record | {"isSidechain": False, "sessionId": session_id, "cwd": session.header.cwd, "timestamp": now}

    def boundary(self, beside: Record, old_leaf: str | None, pre_tokens: int) -> Record:
        record = _like(beside, type="system", subtype="compact_boundary", logicalParentUuid=old_leaf, level="info")
        self.complete_boundary(record, pre_tokens)
        return record | {"content": "Conversation compacted"}

    def lost_summary(self, session: Session, boundary: Record, lost_id: str | None) -> Record | None:
        metadata = as_dict(boundary.get("compactMetadata"))
        anchor = as_text(
            as_dict(metadata.get("preservedMessages") or metadata.get("preservedSegment")).get("anchorUuid")
        )
        lost_id = anchor if anchor and anchor not in session.by_id else lost_id
        return _like(boundary, type="user", uuid=lost_id, isCompactSummary=True) if lost_id else None

    def choice(self, session_id: str, leaf: str) -> Record:
        return {"type": "last-prompt", "leafUuid": leaf, "sessionId": session_id}

    def complete_boundary(self, record: Record, pre_tokens: int) -> None:
        record["compactMetadata"] = {"trigger": "manual", "preTokens": pre_tokens}

    def name_reply(self, record: Record, reply_id: str) -> None:
        record["message"] = as_dict(record.get("message")) | {"id": reply_id}


def _blocks(record: Record) -> list[Record]:
    """The record's own list of blocks, to edit in place."""
    queued = record.get("type") == "attachment"
    holder, key = as_dict(record.get("attachment" if queued else "message")), "prompt" if queued else "content"
    blocks = holder[key] = content_of(holder, key)
    return blocks


def _like(beside: Record, **fields: object) -> Record:
    return {key: beside[key] for key in _ENVELOPE if key in beside} | fields

"""Edits to pi's entries."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from inspector.transcript import provenance
from inspector.transcript.formats.base import as_count, as_text
from inspector.transcript.formats.claude.blocks import content_of
from inspector.transcript.formats.pi import entries
from inspector.transcript.formats.pi.blocks import holder, image_fault, is_whole
from inspector.transcript.formats.record_editor import RecordEditor
from inspector.transcript.model import Entry, Record

if TYPE_CHECKING:
    from inspector.transcript.session import Session


class PiRecordEditor(RecordEditor):
    def __init__(self) -> None:
        self._last_stamp: str | None = None

    def give_id(self, session: Session, record: Record) -> str:
        if entries.has_ids(session):
            record["id"] = entries.fresh_id()
        return as_text(record.get("id"))

    def link(self, record: Record, parent: str | None) -> None:
        if "id" in record:  # Format 1 goes by the order of the file.
            record["parentId"] = parent

    def remove_block(self, record: Record, position: int) -> None:
        del holder(record)["content"][position]

    def replace_bad_images(self, record: Record, position: int, note: str) -> None:
        message, whole = holder(record), is_whole(record)
        message["content"] = [
            entries.text_part(note) if (whole or at == position) and image_fault(part) else part
            for at, part in enumerate(content_of(message))
        ]

    def rename_call(self, record: Record, position: int, call_id: str) -> None:
        if is_whole(record):
            holder(record)["toolCallId"] = call_id
        else:
            content_of(holder(record))[position]["id"] = call_id

    def set_summary(self, record: Record, summary: str) -> None:
        record["summary" if record.get("type") == "compaction" else "content"] = summary

    def zero_usage(self, record: Record) -> None:
        holder(record)["usage"] = entries.NO_USAGE

    def error_result(self, reply: Record, position: int, words: str) -> Record:
        return entries.error_result(content_of(holder(reply))[position], words)

    def note(self, beside: Record, words: str) -> Record:
        return entries.custom_message("inspector.note", words)

    def kept(self, session: Session, compaction: Record) -> list[Entry]:
        end = session.compactions[-1].entry.line
        if not session.header.missing_kept_records:
            return [entry for entry in session.chain if entry.line < end]
        first = as_text(compaction.get("firstKeptEntryId"))
        start = next(
            (entry for entry in session.entries if entry.line < end and first in (entry.id, entry.parent)), None
        )
        if start is None:
            return []
        # It may lie on another branch; then this one is kept from the same point on.
        branch, entry = [], session.compactions[-1].entry
        while (parent := session.by_id.get(entry.parent or "")) and start.line <= parent.line < entry.line:
            branch.append(entry := parent)
        return branch[::-1] if parent or not entry.parent else [start]

    def keep(self, session: Session, compaction: Record, ids: list[str]) -> None:
        if "id" in compaction:
            compaction["firstKeptEntryId"] = ids[0] if ids else compaction["id"]

    def stamp(self, session: Session, session_id: str, stamp: provenance.Provenance | provenance.Seal) -> Record:
        record = entries.custom("inspector.repair") | {provenance.KEY: stamp._asdict()}
        if entries.has_ids(session):
            leaf = max(session.chain, key=lambda entry: entry.line, default=None)
            parent, self._last_stamp = self._last_stamp or (leaf and leaf.id), entries.fresh_id()
            record |= {"id": self._last_stamp, "parentId": parent}
        return record

    def header(self, session: Session, session_id: str, first: Record) -> tuple[Record, bool]:
        if first.get("type") == "session":
            return first | {"id": session_id}, True
        return entries.header(session_id, session.header.cwd, entries.has_ids(session)), False

    def renumber(self, compaction: Record, moved: Callable[[int], int]) -> bool:
        position = as_count(compaction.get("firstKeptEntryIndex"))
        if not position or moved(position + 1) == position + 1:
            return False
        compaction["firstKeptEntryIndex"] = moved(position + 1) - 1
        return True

"""Makes the edits of a repair to the records of pi and OpenClaw.

Format 1 is a plain list, in which a compaction names the first record that it keeps by position. In later formats each
record has an `id` and a `parentId`, and a compaction names that record by id.
"""

from collections.abc import Callable
from itertools import pairwise

from inspector.transcript import provenance
from inspector.transcript.chain import walk_parents
from inspector.transcript.formats.pi import new_records
from inspector.transcript.formats.pi.blocks import CONTEXT_EDIT, as_sent, image_fault, is_single_block, message_of
from inspector.transcript.formats.pi.settings import leaf_of
from inspector.transcript.formats.record_editor import RecordEditor
from inspector.transcript.formats.values import as_count, as_text, content_of, text_part
from inspector.transcript.model import Entry, Record
from inspector.transcript.session_view import SessionView


class PiRecordEditor(RecordEditor):
    """Changes pi's records in place, and makes new ones. An instance serves one repair."""

    def __init__(self) -> None:
        self._last_stamp_id: str | None = None

    def give_id(self, session: SessionView, record: Record) -> str:
        """Give the record a fresh id if the session's file has ids, and return the record's id."""
        if new_records.has_ids(session):
            record["id"] = new_records.fresh_id()
        return as_text(record.get("id"))

    def link(self, record: Record, parent: str | None) -> None:
        """Make the record follow the one with that id. None makes it a root."""
        if "id" in record:  # Format 1 goes by the order of the file.
            record["parentId"] = parent
        if record.get("type") == "leaf":  # OpenClaw goes on from its target.
            record["targetId"] = parent
            record.pop("appendParentId", None)

    def remove_block(self, record: Record, position: int) -> None:
        """Remove one block. It must not be the record's only one."""
        del message_of(record)["content"][position]

    def replace_bad_images(self, record: Record, position: int, note: str) -> None:
        """Put the note in place of each image in that block that the model API would refuse."""
        message = message_of(record)
        content = content_of(message)
        for part_position, part in enumerate(content):
            is_in_block = is_single_block(record) or part_position == position
            if is_in_block and image_fault(part):
                content[part_position] = text_part(note)
        message["content"] = content

    def replace_media(self, record: Record, position: int, note: str) -> None:
        """Put the note in place of every image in that block."""
        message = message_of(record)
        message["content"] = [
            text_part(note) if part.get("type") == "image" and (is_single_block(record) or index == position) else part
            for index, part in enumerate(content_of(message))
        ]

    def rename_call(self, record: Record, position: int, call_id: str) -> None:
        """Set the call id of a block that is a tool call or its result."""
        if is_single_block(record):  # It is the result.
            message_of(record)["toolCallId"] = call_id
        else:
            content_of(message_of(record))[position]["id"] = call_id

    def set_summary(self, record: Record, summary: str) -> None:
        """Replace the text of a summary's record."""
        text_key = "summary" if record.get("type") == "compaction" else "content"
        record[text_key] = summary

    def zero_usage(self, record: Record) -> None:
        """Set a reply's token counts to zero, so that the client does not take them for the present size."""
        message_of(record)["usage"] = new_records.NO_USAGE

    def error_result(self, reply: Record, position: int, words: str) -> Record:
        """Return a new record that answers the reply's call at that position with an error."""
        return new_records.error_result(content_of(message_of(reply))[position], words)

    def note(self, beside: Record, words: str) -> Record:
        """Return a new message on the user's side that the user did not type, to stand next to `beside`."""
        return new_records.custom_message("inspector.note", words)

    def kept_entries(self, session: SessionView, compaction: Record) -> list[Entry]:
        """Return the entries that the session's last compaction means to keep, as far as the file has them."""
        compaction_entry = session.compactions[-1].entry
        if not session.header.missing_kept_records:
            return [entry for entry in session.chain if entry.line < compaction_entry.line]
        first_kept_id = as_text(compaction.get("firstKeptEntryId"))
        for entry in session.entries:
            # If the first kept record is gone, its child takes its place.
            if entry.line < compaction_entry.line and first_kept_id in (entry.id, entry.parent):
                return _ancestors_since(entry, compaction_entry, session)
        return []

    def set_kept(self, session: SessionView, compaction: Record, ids: list[str]) -> None:
        """Make a compaction keep the records with those ids, in that order."""
        if "id" in compaction:
            compaction["firstKeptEntryId"] = ids[0] if ids else compaction["id"]

    def stamp(self, session: SessionView, session_id: str, stamp: provenance.Provenance | provenance.Seal) -> Record:
        """Return a record for the end of the file that carries inspector's stamp, and changes nothing that is sent."""
        record = new_records.custom("inspector.repair") | {provenance.KEY: stamp._asdict()}
        if new_records.has_ids(session):
            # pi resumes from the file's last record, so each stamp has to go on from the leaf.
            parent_id = self._last_stamp_id
            if parent_id is None and (leaf := leaf_of(session)):
                parent_id = leaf.id
            self._last_stamp_id = new_records.fresh_id()
            record |= {"id": self._last_stamp_id, "parentId": parent_id}
        return record

    def header(self, session: SessionView, session_id: str, first: Record) -> tuple[Record, bool]:
        """Return the record that must open the repaired session, if any, and whether it replaces the `first` one."""
        if first.get("type") == "session":
            return first | {"id": session_id}, True
        return new_records.header(session_id, session.header.cwd, new_records.has_ids(session)), False

    def absorb_edits(self, session: SessionView, entry: Entry, record: Record) -> list[Entry]:
        """Put the entry's `replacement` into its record, and return the entries of the edits that this makes void."""
        record.update(as_sent(record, entry))
        edits = [other for other in session.chain if other.blocks and other.blocks[0].tool == CONTEXT_EDIT]
        return [other for other, edit in session.records(edits) if edit.get("targetId") == entry.id]

    def renumber(self, compaction: Record, moved: Callable[[int], int]) -> bool:
        """Update a compaction that names records by their line, and return whether it changed."""
        position = as_count(compaction.get("firstKeptEntryIndex"))
        if not position:
            return False
        new_position = moved(position + 1) - 1  # Positions count from 0, and lines from 1.
        if new_position == position:
            return False
        compaction["firstKeptEntryIndex"] = new_position
        return True


def _ancestors_since(start: Entry, compaction: Entry, session: SessionView) -> list[Entry]:
    """Return the compaction's ancestors from the line of `start` on, oldest first. `start` may be on another branch.

    If a parent is missing before that line is reached, only `start` is returned.
    """
    ancestors = []
    for child, parent in pairwise(walk_parents(compaction, session.by_id)):
        if not start.line <= parent.line < child.line:
            break
        ancestors.append(parent)
    oldest = ancestors[-1] if ancestors else compaction
    if oldest.parent and oldest.parent not in session.by_id:
        return [start]
    return ancestors[::-1]

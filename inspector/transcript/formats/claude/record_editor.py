"""Makes the edits of a repair to Claude Code's records.

A boundary is the record that marks a compaction. Its `compactMetadata` may keep earlier records, either by listing them
(`preservedMessages`) or by the two ends of a segment (`preservedSegment`). The client hangs those under the record that
`anchorUuid` names, which is usually the summary.

A new record comes without an id or a parent. The repair adds those with `give_id` and `link`.
"""

import secrets
import uuid
from collections.abc import Callable

from inspector.text import one_line
from inspector.transcript import provenance
from inspector.transcript.formats.claude.blocks import is_image
from inspector.transcript.formats.claude.bodies import image_fault, tool_references
from inspector.transcript.formats.record_editor import RecordEditor
from inspector.transcript.formats.values import as_dict, as_list, as_text, content_of, text_part, timestamp_now
from inspector.transcript.model import Entry, Record
from inspector.transcript.session_view import SessionView

_TITLE_SUFFIX = " (repaired)"
_LONGEST_TITLE = 80
_TOOL_IS_GONE = "[The tool that this search found is no longer offered.]"
# What the client puts on every record. A new record takes these from its neighbour.
_ENVELOPE_KEYS = ("isSidechain", "userType", "entrypoint", "cwd", "sessionId", "version", "gitBranch", "timestamp")
_USAGE_KEYS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class ClaudeRecordEditor(RecordEditor):
    """Changes Claude Code's records in place, and makes new ones."""

    can_choose_branch = True
    skips_history_above = 5 * 2**20
    can_edit_calls = True

    def give_id(self, session: SessionView, record: Record) -> str:
        """Give the record a fresh id, and return it."""
        fresh_id = str(uuid.uuid4())
        record["uuid"] = fresh_id
        return fresh_id

    def new_call_id(self) -> str:
        """Return an unused id for a tool call."""
        return f"toolu_{secrets.token_hex(12)}"

    def new_reply_id(self) -> str:
        """Return an unused id for a reply."""
        return f"msg_{secrets.token_hex(12)}"

    def link(self, record: Record, parent: str | None) -> None:
        """Make the record follow the one with that id. None makes it a root."""
        record["parentUuid"] = parent

    def remove_block(self, record: Record, position: int) -> None:
        """Remove one block. It must not be the record's only one."""
        del _editable_blocks(record)[position]

    def replace_bad_images(self, record: Record, position: int, note: str) -> None:
        """Put the note in place of each image in that block that the model API would refuse."""
        _replace_parts(record, position, image_fault, note)

    def replace_media(self, record: Record, position: int, note: str) -> None:
        """Put the note in place of every image and document in that block."""
        _replace_parts(record, position, is_image, note)

    def remove_tool_reference(self, record: Record, position: int, tool: str) -> None:
        """Take a tool out of those that the block says a search has found."""
        block = _editable_blocks(record)[position]
        found = block.get("content")
        if type(found) is dict:  # The API made the search.
            found["tool_references"] = [part for part in tool_references(block) if part.get("tool_name") != tool]
        else:  # The client did.
            others = [part for part in content_of(block) if part.get("tool_name") != tool]
            block["content"] = others or [text_part(_TOOL_IS_GONE)]

    def rename_tool(self, record: Record, position: int, name: str) -> None:
        """Set the tool's name in a block that is a call."""
        _editable_blocks(record)[position]["name"] = name

    def set_result(self, record: Record, position: int, text: str) -> None:
        """Replace the content of a block that is a tool's result."""
        _editable_blocks(record)[position]["content"] = text

    def rename_call(self, record: Record, position: int, call_id: str) -> None:
        """Set the call id of a block that is a tool call or its result."""
        block = _editable_blocks(record)[position]
        id_key = "id" if block.get("type") == "tool_use" else "tool_use_id"
        block[id_key] = call_id

    def set_summary(self, record: Record, summary: str) -> None:
        """Replace the text of a summary's record."""
        record["message"] = {"role": "user", "content": summary}

    def zero_usage(self, record: Record) -> None:
        """Set a reply's token counts to zero, so that the client does not take them for the present size."""
        as_dict(record.get("message"))["usage"] = dict.fromkeys(_USAGE_KEYS, 0)

    def error_result(self, reply: Record, position: int, words: str) -> Record:
        """Return a new record that answers the reply's call at that position with an error."""
        call_id = _editable_blocks(reply)[position].get("id")
        block = {"type": "tool_result", "tool_use_id": call_id, "content": words, "is_error": True}
        return _new_record(reply, type="user", message={"role": "user", "content": [block]})

    def note(self, beside: Record, words: str) -> Record:
        """Return a new message on the user's side that the user did not type, to stand next to `beside`."""
        return _new_record(beside, type="user", message={"role": "user", "content": words}, isMeta=True)

    def kept_entries(self, session: SessionView, compaction: Record) -> list[Entry]:
        """Return the entries that the session's last compaction means to keep, as far as the file has them."""
        metadata = as_dict(compaction.get("compactMetadata"))
        listed_ids = [as_text(value) for value in as_list(as_dict(metadata.get("preservedMessages")).get("uuids"))]
        if listed_ids:
            return [session.by_id[entry_id] for entry_id in listed_ids if entry_id in session.by_id]
        segment = as_dict(metadata.get("preservedSegment"))
        boundary_line = session.compactions[-1].entry.line
        if not segment or not session.header.missing_kept_records:
            return [entry for entry in session.chain if entry.line < boundary_line]
        # The chain between the segment's two ends is broken, so the order of the file has to do.
        head_id = as_text(segment.get("headUuid"))
        tail = session.by_id.get(as_text(segment.get("tailUuid")))
        head_or_child_lines = (entry.line for entry in session.entries if head_id in (entry.id, entry.parent))
        first_line = next(head_or_child_lines, boundary_line)
        last_line = tail.line if tail else boundary_line
        return [entry for entry in session.entries if entry.blocks and first_line <= entry.line <= last_line]

    def set_kept(self, session: SessionView, compaction: Record, ids: list[str]) -> None:
        """Make a compaction keep the records with those ids, in that order."""
        metadata = as_dict(compaction.get("compactMetadata"))
        listing = as_dict(metadata.pop("preservedMessages", None))
        segment = as_dict(metadata.pop("preservedSegment", None))
        if not ids:
            return
        anchor_id = as_text(listing.get("anchorUuid") or segment.get("anchorUuid"))
        if anchor_id not in session.by_id:
            anchor_id = compaction["uuid"]
        metadata["preservedMessages"] = {"anchorUuid": anchor_id, "uuids": ids}

    def stamp(self, session: SessionView, session_id: str, stamp: provenance.Provenance | provenance.Seal) -> Record:
        """Return a record for the end of the file that carries inspector's stamp, and changes nothing that is sent."""
        # The stamp rides on a title, which the client's resume picker looks for at the end of the file.
        title = one_line(session.title.removesuffix(_TITLE_SUFFIX), _LONGEST_TITLE) + _TITLE_SUFFIX
        return {"type": "custom-title", "customTitle": title, "sessionId": session_id, provenance.KEY: stamp._asdict()}

    def closing_record(self, session: SessionView, session_id: str) -> Record:
        """Return a record to end the chain with, so that the client takes the file for the new session."""
        # A file that is resumed by its path goes on in the session that its leaf names, which would be the source.
        return {
            "type": "system",
            "subtype": "informational",
            "level": "info",
            "content": "Repaired by inspector",
            "isSidechain": False,
            "sessionId": session_id,
            "cwd": session.header.cwd,
            "timestamp": timestamp_now(),
        }

    def boundary(self, beside: Record, old_leaf: str | None, pre_tokens: int) -> Record:
        """Return a new boundary for a summary that has lost its own. `pre_tokens` is the context's size before it."""
        record = _new_record(
            beside, type="system", subtype="compact_boundary", logicalParentUuid=old_leaf, level="info"
        )
        self.complete_boundary(record, pre_tokens)
        record["content"] = "Conversation compacted"
        return record

    def lost_summary(self, session: SessionView, boundary: Record, lost_id: str | None) -> Record | None:
        """Return an empty summary in place of one that is gone, under the id that the boundary names or `lost_id`."""
        metadata = as_dict(boundary.get("compactMetadata"))
        preserved = as_dict(metadata.get("preservedMessages") or metadata.get("preservedSegment"))
        anchor_id = as_text(preserved.get("anchorUuid"))
        summary_id = anchor_id if anchor_id and anchor_id not in session.by_id else lost_id
        if not summary_id:
            return None
        return _new_record(boundary, type="user", uuid=summary_id, isCompactSummary=True)

    def resume_marker(self, session_id: str, leaf: str) -> Record:
        """Return a record that makes the client resume from the record whose id is `leaf`."""
        return {"type": "last-prompt", "leafUuid": leaf, "sessionId": session_id}

    def complete_boundary(self, record: Record, pre_tokens: int) -> None:
        """Give a boundary the metadata that it lacks."""
        record["compactMetadata"] = {"trigger": "manual", "preTokens": pre_tokens}

    def name_reply(self, record: Record, reply_id: str) -> None:
        """Give a record of a reply the reply id that it lacks."""
        record["message"] = as_dict(record.get("message")) | {"id": reply_id}


def _replace_parts(record: Record, position: int, is_replaced: Callable[[Record], object], note: str) -> None:
    blocks = _editable_blocks(record)
    block = blocks[position]
    if is_replaced(block):
        blocks[position] = text_part(note)
    elif block.get("type") == "tool_result":
        block["content"] = [text_part(note) if is_replaced(part) else part for part in content_of(block)]
        record.pop("toolUseResult", None)  # That is the screen's copy of the same image.


def _editable_blocks(record: Record) -> list[Record]:
    """Turn the record's content into a list of blocks if it is not one, and return that list to edit in place."""
    if record.get("type") == "attachment":  # a prompt that was queued while the model worked
        holder, key = as_dict(record.get("attachment")), "prompt"
    else:
        holder, key = as_dict(record.get("message")), "content"
    blocks = content_of(holder, key)
    holder[key] = blocks
    return blocks


def _new_record(neighbour: Record, **fields: object) -> Record:
    return {key: neighbour[key] for key in _ENVELOPE_KEYS if key in neighbour} | fields

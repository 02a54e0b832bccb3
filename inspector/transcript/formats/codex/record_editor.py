"""Makes the edits of a repair to the records of a rollout.

A rollout is a plain list, so its records have no ids or links to mend. Its ordinals are given anew at the end, when the
files of a reverted or forked thread have been made into one.
"""

from collections.abc import Iterable, Iterator

from inspector.transcript import lines, provenance
from inspector.transcript.formats.codex import carried, damage, history, items, new_records
from inspector.transcript.formats.codex.new_records import Numbering
from inspector.transcript.formats.record_editor import RecordEditor
from inspector.transcript.formats.values import as_count, as_dict, as_list, as_text, content_of
from inspector.transcript.model import Entry, Record
from inspector.transcript.session_view import SessionView


class CodexRecordEditor(RecordEditor):
    """Changes Codex's records in place, and makes new ones. An instance serves one repair."""

    def __init__(self) -> None:
        self._numbering = Numbering()

    def give_id(self, session: SessionView, record: Record) -> str:
        """Return "", as a record has no id."""
        return ""

    def link(self, record: Record, parent: str | None) -> None:
        """Do nothing, as the order of the file is the order of the conversation."""

    def remove_block(self, record: Record, position: int) -> None:
        """Remove one block. It must not be the record's only one."""
        item = as_dict(record.get("payload"))
        item["content"] = [part for place, part in enumerate(content_of(item)) if place != position]

    def replace_bad_images(self, record: Record, position: int, note: str) -> None:
        """Put the note in place of each image in that block that the model API would refuse."""
        item = as_dict(record.get("payload"))
        key = "output" if "output" in item else "content"
        item[key] = [
            {"type": "input_text", "text": note}
            if items.is_image(part) and (key == "output" or place == position)
            else part
            for place, part in enumerate(content_of(item, key))
        ]

    def rename_call(self, record: Record, position: int, call_id: str) -> None:
        """Set the call id of a tool call or its result."""
        as_dict(record.get("payload"))["call_id"] = call_id

    def set_summary(self, record: Record, summary: str) -> None:
        """Replace the text of a summary's record."""
        if record.get("type") != "compacted":
            record["payload"] = items.user_message(summary)
            return
        compaction = as_dict(record.get("payload"))
        kept, position = history.history_of(compaction)
        kept[position] = items.user_message(summary)
        record["payload"] = _with_history(compaction, kept) | {"message": summary}

    def zero_usage(self, record: Record) -> None:
        """Do nothing, as an item records no usage."""

    def error_result(self, reply: Record, position: int, words: str) -> Record:
        """Return a new record that answers the call with an error."""
        return new_records.record("response_item", new_records.output_for(as_dict(reply.get("payload")), words))

    def note(self, beside: Record, words: str) -> Record:
        """Return a new message on the user's side that the user did not type."""
        return new_records.record("response_item", items.user_message(words))

    def kept_entries(self, session: SessionView, compaction: Record) -> list[Entry]:
        """Return no entries, as a compaction holds what it keeps, and names nothing."""
        return []

    def set_kept(self, session: SessionView, compaction: Record, ids: list[str]) -> None:
        """Do nothing, as a compaction names no records."""

    def stamp(self, session: SessionView, session_id: str, stamp: provenance.Provenance | provenance.Seal) -> Record:
        """Return a record for the end of the file that carries inspector's stamp, and changes nothing that is sent."""
        event = new_records.record("event_msg", {"type": "token_count", "info": None})
        return self._numbering.numbered(event | {provenance.KEY: stamp._asdict()})

    def header(self, session: SessionView, session_id: str, first: Record) -> tuple[Record, bool]:
        """Return the record that opens the repaired session, and whether it replaces the `first` one."""
        is_paginated = new_records.is_paginated(carried.record_of(session, carried.HEADER))
        self._numbering = Numbering(0 if is_paginated else None)
        return self._numbering.numbered(new_records.header(session, session_id)), first.get("type") == "session_meta"

    def finished_lines(self, old_lines: Iterable[bytes], session_id: str) -> Iterator[bytes]:
        """Yield the lines after the header, without reverted turns, and with the new thread's id and ordinals."""
        kept: list[tuple[int, bytes]] = []  # each line with its old ordinal, or with that of the line before it
        for line in filter(bytes.strip, old_lines):
            record = lines.record_at(line, 0)
            ordinal = as_count(record.get("ordinal")) or (kept[-1][0] if kept else 0)
            base = as_dict(as_dict(record.get("payload")).get("history_base"))
            if record.get("type") != "session_meta":
                kept.append((ordinal, line))
            while base and kept and kept[-1][0] >= as_count(base.get("end_ordinal_exclusive")):
                kept.pop()
        for _, line in kept:
            record = lines.record_at(line, 0, exact=True)
            if "thread_id" in as_dict(record.get("payload")):
                record["payload"]["thread_id"] = session_id
            yield self._numbering.line(record)

    def mend_record(self, session: SessionView, record: Record, kind: str, tokens: int) -> tuple[list[Record], str]:
        """Return the records to put in place of a faulty one, and words for the change, or "" to leave it."""
        payload = as_dict(record.get("payload"))
        if kind == damage.STALE_COUNT:
            count = new_records.token_count(tokens, session.header.window)
            return [record, count], "added a token count for the context after the compaction"
        if kind == damage.MALFORMED_ITEM and record.get("type") != "compacted":
            item = history.well_formed(payload)
            return ([record | {"payload": item}], "mended the item") if item else ([], "removed the malformed item")
        kept = [as_dict(item) for item in as_list(payload.get("replacement_history"))]
        if kind == damage.MALFORMED_ITEM:
            mended = [item for item in map(history.well_formed, kept) if item]
            description = f"mended the compaction's items, and removed {len(kept) - len(mended)} beyond mending"
            return [record | {"payload": _with_history(payload, mended)}], description
        # The other stages edit whole records, so calls and replies have to come out of the compaction first.
        first = next((place for place, item in enumerate(kept) if not _is_plain_input(item)), None)
        if first is None:
            return [], ""
        unpacked = [{"timestamp": record.get("timestamp"), "type": "response_item", "payload": i} for i in kept[first:]]
        compaction = record | {"payload": _with_history(payload, kept[:first])}
        return [compaction, *unpacked], "made a record of each item that the compaction keeps"


def _is_plain_input(item: Record) -> bool:
    return items.is_encrypted_summary(item) or as_text(item.get("role")) not in ("", "assistant")


def _with_history(compaction: Record, kept: list[Record]) -> Record:
    """Return the compaction with other items, and without the metadata that goes by the old ones' positions."""
    rest = {key: value for key, value in compaction.items() if key != "replacement_history_metadata"}
    return rest | {"replacement_history": kept}

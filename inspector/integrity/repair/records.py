"""The stages of a repair that make each line one whole record with an id of its own.

A stage looks up its faults in the `RepairCopy`, queues edits on it, and reports each change. An entry is the index's
view of one record. A boundary is the record with which a compaction starts.
"""

from bisect import bisect_left
from itertools import groupby

from inspector.integrity.checks.reply_ids import rounds_sharing_an_id
from inspector.integrity.faults import FaultKind
from inspector.integrity.repair.neighbours import context_before, likely_parent_id
from inspector.integrity.repair.repair_copy import RepairCopy
from inspector.transcript import lines
from inspector.transcript.model import Entry, Role

_LINE_CHANGES = {
    FaultKind.NUL_BYTES: "removed NUL bytes",
    FaultKind.BYTE_ORDER_MARK: "removed the byte order mark",
    FaultKind.INVALID_UTF8: "replaced bytes that are not UTF-8 with U+FFFD",
    FaultKind.LONE_SURROGATE: "replaced half of a surrogate pair with U+FFFD",
    FaultKind.JOINED_LINES: "put each record on a line of its own",
    FaultKind.UNREADABLE_LINE: "dropped text that is not a whole record",
}


def mend_lines(copy: RepairCopy) -> None:
    """Replace each line that does not parse with the whole records that can be saved from it."""
    damaged_lines = set()
    for fault in copy.faults(*_LINE_CHANGES):
        damaged_lines.add(fault.line)
        copy.report(fault.line, _LINE_CHANGES[fault.kind])
    if not damaged_lines:
        return
    with copy.session.path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if number in damaged_lines:
                record_texts, _ = lines.salvage(line)
                copy.replace_line(number, [f"{text}\n".encode() for text in record_texts])


def take_back_torn_write(copy: RepairCopy) -> None:
    """Remove an append of ours that was cut short. A new session that was cut short has nothing to go back to."""
    last_write = copy.session.header.provenance
    if last_write is None or not last_write.appended:
        return
    for fault in copy.faults(FaultKind.TORN_WRITE):
        with copy.session.path.open("rb") as file:
            line_count = sum(1 for _ in file)
        for line in range(fault.line, line_count + 1):
            copy.replace_line(line, [])
        copy.report(fault.line, "took back a write that was torn, from here to the end")


def absorb_edits(copy: RepairCopy) -> None:
    """Where a faulty message is sent with content from a later record, move that content in, so it can be mended."""
    for entry in dict.fromkeys(entry for entry, _ in copy.faulty_entries(*FaultKind)):
        if entry.replacement is not None:
            for edit in copy.record_editor.absorb_edits(copy.session, entry, copy.edit(entry)):
                copy.remove(edit)
            copy.report(entry.line, "gave it the content that a later edit has the client send")


def complete_records(copy: RepairCopy) -> None:
    """Supply missing ids, and the missing metadata of boundaries."""
    for entry, _ in copy.faulty_entries(FaultKind.MISSING_UUID):
        copy.record_editor.give_id(copy.session, copy.edit(entry))
        copy.link(entry, likely_parent_id(copy.session, entry))
        copy.report(entry.line, "gave the message an id")
    for entry, _ in copy.faulty_entries(FaultKind.BOUNDARY_WITHOUT_METADATA):
        copy.record_editor.complete_boundary(copy.edit(entry), context_before(copy.session, entry))
        copy.report(entry.line, "gave the boundary its metadata")
    _supply_reply_ids(copy)


def _supply_reply_ids(copy: RepairCopy) -> None:
    """Take adjacent lines of replies for one reply, and give those without an id that of the others, or a new one."""
    session = copy.session
    without_id = {entry for entry, _ in copy.faulty_entries(FaultKind.MISSING_MESSAGE_ID)}
    if not without_id:
        return
    messages = [entry for entry in session.entries if entry.blocks or entry.reply]
    for _, same_role in groupby(messages, key=lambda entry: entry.role):
        adjacent = list(same_role)
        known_ids = (
            session.rounds[entry.reply.number - 1].id for entry in adjacent if entry.reply and entry not in without_id
        )
        reply_id = next(known_ids, None) or copy.record_editor.new_reply_id()
        for entry in adjacent:
            if entry in without_id:
                copy.record_editor.name_reply(copy.edit(entry), reply_id)
                copy.report(entry.line, "gave the reply a message id")


def separate_replies(copy: RepairCopy) -> None:
    """Give each live reply that repeats an earlier one's id an id of its own."""
    for reply_id, items in rounds_sharing_an_id(copy.session).items():
        for item in items:
            own_id = copy.session.rounds[item.key - 1].id
            if item.reply and own_id and own_id != reply_id:
                for entry in item.reply.lines:
                    copy.record_editor.name_reply(copy.edit(entry), own_id)
                copy.report(item.reply.lines[0].line, "gave the reply an id of its own")


def separate_duplicates(copy: RepairCopy) -> None:
    """Remove a record that only repeats an earlier one, and give a new id to any other that shares an id.

    Later records that name the shared id as their parent are taken to mean the later record.
    """
    session = copy.session
    duplicates = {entry for entry, _ in copy.faulty_entries(FaultKind.DUPLICATE_UUID)}
    if not duplicates:
        return
    new_ids: dict[str | None, str] = {}  # by the id that was shared
    previous_message_id = None
    # The index leaves duplicates out of `session.entries`.
    for entry in sorted([*session.entries, *duplicates], key=lambda entry: entry.line):
        if entry.parent in new_ids:
            copy.link(entry, new_ids[entry.parent])
        if entry not in duplicates:
            if entry.blocks or entry.role is Role.BOUNDARY:
                previous_message_id = entry.id
            continue
        original = session.by_id[entry.id]
        original_line = copy.source_line(original.line)
        are_siblings = original.parent == entry.parent and entry.parent not in new_ids
        if _is_mere_repeat(copy, original, entry, are_siblings):
            copy.replace_line(entry.line, [])
            copy.report(entry.line, f"removed a repeat of line {original_line}")
            continue
        if are_siblings:  # The client would follow only one of the two.
            copy.link(entry, previous_message_id)
        new_ids[entry.id] = copy.record_editor.give_id(session, copy.edit(entry))
        previous_message_id = new_ids[entry.id]
        copy.report(entry.line, f"gave it a new id, as line {original_line} had the same")


def _is_mere_repeat(copy: RepairCopy, original: Entry, duplicate: Entry, are_siblings: bool) -> bool:
    """Return whether a duplicate can be removed without changing what the model is sent."""
    sent_content = copy.session.format.sent_content
    if not lines.same_json(sent_content(copy.read_record(original)), sent_content(copy.read_record(duplicate))):
        return False
    if are_siblings:
        return True
    boundary_lines = [compaction.entry.line for compaction in copy.session.compactions]
    if bisect_left(boundary_lines, original.line) != bisect_left(boundary_lines, duplicate.line):
        return False  # A compaction between the two copied it into the new context.
    return original.parent == duplicate.parent or bool(original.blocks)

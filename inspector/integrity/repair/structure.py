"""Stages that make each line one record, and hang the records together."""

from bisect import bisect_left
from itertools import groupby

from inspector.integrity.checks.chain import ancestry
from inspector.integrity.repair.compactions import lost_compaction
from inspector.integrity.repair.repair_copy import RepairCopy
from inspector.transcript import lines
from inspector.transcript.model import Entry, Role

_LINE_CHANGES = {
    "nul_bytes": "removed NUL bytes",
    "invalid_utf8": "replaced bytes that are not UTF-8 with U+FFFD",
    "lone_surrogate": "replaced half of a surrogate pair with U+FFFD",
    "joined_lines": "put each record on a line of its own",
    "unreadable_line": "dropped text that is not a whole record",
}


def mend_lines(bench: RepairCopy) -> None:
    damaged = set()
    for finding in bench.found(*_LINE_CHANGES):
        damaged.add(finding.line)
        bench.say(finding.line, _LINE_CHANGES[finding.kind])
    with bench.session.path.open("rb") as file:
        for number, line in enumerate(file if damaged else (), 1):
            if number in damaged:
                bench.replace_line(number, [f"{text}\n".encode() for text in lines.salvage(line)[0]])


def take_back_torn_write(bench: RepairCopy) -> None:
    """A torn new session has nothing to go back to, so it keeps what it has."""
    session = bench.session
    for finding in bench.found("torn_write"):
        if session.header.provenance and session.header.provenance.appended:
            with session.path.open("rb") as file:
                for line in range(finding.line, sum(1 for _ in file) + 1):
                    bench.replace_line(line, [])
            bench.say(finding.line, "took back a write that was torn, from here to the end")


def complete_records(bench: RepairCopy) -> None:
    record_editor = bench.record_editor
    for entry, _ in bench.found_at("missing_uuid"):
        record_editor.give_id(bench.session, bench.edit(entry))
        bench.link(entry, _previous_id(bench, entry))
        bench.say(entry.line, "gave the message an id")
    for entry, _ in bench.found_at("boundary_without_metadata"):
        record_editor.complete_boundary(bench.edit(entry), _context_before(bench, entry))
        bench.say(entry.line, "gave the boundary its metadata")
    nameless = {entry for entry, _ in bench.found_at("missing_message_id")}
    messages = (entry for entry in bench.session.entries if nameless and (entry.blocks or entry.reply))
    for _, grouped in groupby(messages, key=lambda entry: entry.role):
        run = list(grouped)
        named = (bench.session.rounds[each.reply.number - 1].id for each in run if each.reply and each not in nameless)
        reply_id = next(named, None) or record_editor.new_reply_id()
        for entry in filter(nameless.__contains__, run):
            record_editor.name_reply(bench.edit(entry), reply_id)
            bench.say(entry.line, "gave the reply a message id")


def separate_duplicates(bench: RepairCopy) -> None:
    """A repeat goes; a different record gets a new id, and those after it that name the old one mean it."""
    session, content = bench.session, bench.session.format.sent_content
    duplicates = {entry for entry, _ in bench.found_at("duplicate_uuid")}
    boundaries = [each.entry.line for each in session.compactions]
    renamed: dict[str | None, str] = {}
    previous = None
    for entry in sorted([*session.entries, *duplicates], key=lambda each: each.line) if duplicates else ():
        if entry.parent in renamed:
            bench.link(entry, renamed[entry.parent])
        if entry in duplicates:
            first = session.by_id[entry.id]
            same = content(bench.look(first)) == content(bench.look(entry))
            copied = bisect_left(boundaries, first.line) != bisect_left(boundaries, entry.line)
            in_its_old_place = first.parent == entry.parent and entry.parent not in renamed
            if same and (in_its_old_place or (not copied and (first.parent == entry.parent or first.blocks))):
                bench.replace_line(entry.line, [])
                bench.say(entry.line, f"removed a repeat of line {bench.source_line(first.line)}")
                continue
            if in_its_old_place:  # As siblings, one would be abandoned.
                bench.link(entry, previous)
            previous = renamed[entry.id] = bench.record_editor.give_id(session, bench.edit(entry))
            bench.say(entry.line, f"gave it a new id, as line {bench.source_line(first.line)} had the same")
        elif entry.blocks or entry.role is Role.BOUNDARY:
            previous = entry.id


def mend_kept_list(bench: RepairCopy) -> None:
    for boundary, _ in bench.found_at("unknown_kept"):
        record = bench.look(boundary)
        bench.record_editor.keep(
            bench.session, record, [each.id for each in bench.record_editor.kept(bench.session, record)]
        )
        if record != bench.look(boundary):
            bench.edit(boundary).clear()
            bench.edit(boundary).update(record)
            bench.say(boundary.line, "the compaction now keeps only records that the file has")


def relink(bench: RepairCopy) -> None:
    session = bench.session
    compactions = {each.entry for each in session.compactions}
    for entry, _ in bench.found_at("copies_without_boundary"):
        _add_boundary(bench, entry)
    for entry, finding in bench.found_at("dangling_parent", "parent_cycle"):
        previous = _previous(bench, entry)
        if entry.role is Role.SUMMARY and compactions.isdisjoint((entry, previous)) and _add_boundary(bench, entry):
            continue
        _hang(bench, entry, previous, "broke the loop" if finding.kind == "parent_cycle" else "its parent was missing")
        if finding.breaks and lost_compaction(bench, entry):
            bench.say(entry.line, "a compaction seems lost here, so a resume sends more than the later rounds measured")
    for entry, _ in bench.found_at("starts_with_reply", "orphan_result"):
        if entry.parent is None and (previous := _previous(bench, entry)):
            _hang(bench, entry, previous, "it had no parent")
    strangers = {entry.id: entry for entry, _ in bench.found_at("unknown_record")}
    for entry in session.entries if strangers else ():
        if entry.parent in strangers and entry.id not in strangers:
            known = (each.id for each in ancestry(strangers[entry.parent], session.by_id) if each.id not in strangers)
            bench.link(entry, next(known, None))
            bench.say(entry.line, "linked it past a record of an unknown type")
    if strangers and session.chain[-1].id in strangers and (leaf := _previous(bench, session.chain[-1])):
        bench.resume_from(leaf.id)
        bench.say(session.chain[-1].line, "made the session resume from before a record of an unknown type")
    for entry, _ in bench.found_at("ignored_end"):
        bench.resume_from(next(each.id for each in reversed(session.entries) if each.blocks))
        bench.say(entry.line, "made the newest branch the one that resumes")


def _hang(bench: RepairCopy, entry: Entry, parent: Entry | None, reason: str) -> None:
    bench.link(entry, parent.id if parent else None)
    place = f"linked it to line {bench.source_line(parent.line)}" if parent else "made it the first record"
    bench.say(entry.line, f"{place} ({reason})")


def _add_boundary(bench: RepairCopy, entry: Entry) -> bool:
    boundary = bench.record_editor.boundary(
        bench.look(entry), _previous_id(bench, entry), _context_before(bench, entry)
    )
    if boundary:
        bench.insert_before(entry, boundary, None)
        bench.say(entry.line, "added the missing boundary before it")
    return bool(boundary)


def _previous(bench: RepairCopy, entry: Entry) -> Entry | None:
    """The conversation record before it in the file."""
    entries = bench.session.entries
    earlier = (entries[at] for at in range(bisect_left(entries, entry.line, key=lambda each: each.line) - 1, -1, -1))
    previous = next((each for each in earlier if each.blocks or each.role is Role.BOUNDARY), None)
    if previous and entry.role is previous.role is Role.RESULT and entry.reply and entry.reply is previous.reply:
        # Where the results of parallel calls hang under their own calls, the client looks for them only there.
        calls = {block.call_id: line for line in entry.reply.lines for block in line.blocks}
        if len(entry.reply.lines) > 1 and previous.parent in {line.id for line in entry.reply.lines}:
            return calls.get(entry.blocks[0].call_id, previous)
    return previous


def _previous_id(bench: RepairCopy, entry: Entry) -> str | None:
    previous = _previous(bench, entry)
    return previous.id if previous else None


def _context_before(bench: RepairCopy, entry: Entry) -> int:
    earlier = (each for each in reversed(bench.session.rounds) if each.reply.lines[0].line < entry.line)
    return next((each.usage.context for each in earlier if each.usage), 0)

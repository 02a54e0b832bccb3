"""Stages that mend what would be sent, once the chain is whole."""

from collections import defaultdict

from inspector.integrity.repair.compactions import LOST_START
from inspector.integrity.repair.repair_copy import RepairCopy
from inspector.transcript.model import BlockKind, Entry, Record, Role

LOST_OUTPUT = "[The output of this call was lost from the transcript. It may or may not have run.]"
INTERRUPTED = "[This call was interrupted before its result was recorded. It may or may not have run.]"
LOST_IMAGE = "[An image was removed here, because the API would refuse it.]"
_REMOVED = {
    "empty_text": "an empty text block",
    "empty_message": "a message with no content",
    "unsigned_thinking": "thinking that has no signature",
    "orphan_result": "a result that has no call",
    "duplicate_result": "a second result for one call",
    "nameless_call": "a call that has no id",
    "duplicate_call": "a repeated call",
}


def zero_stale_usage(bench: RepairCopy) -> None:
    for last, _ in bench.found_at("stale_usage"):
        for item in bench.session.live:
            for entry in item.entries:
                if entry.role is Role.REPLY and entry.line <= last.line:
                    bench.record_editor.zero_usage(bench.edit(entry))
        bench.say(last.line, "zeroed the usage of this copy and of those before it")


def mend_blocks(bench: RepairCopy) -> None:
    unwanted: dict[Entry, set[int]] = defaultdict(set)
    for entry, finding in bench.found_at("bad_image"):
        bench.record_editor.replace_bad_images(bench.edit(entry), finding.position, LOST_IMAGE)
        bench.say(entry.line, "replaced an image that the API would refuse with a note")
    for entry, finding in bench.found_at(*_REMOVED):
        if finding.kind == "duplicate_call" and _rename_call(bench, entry, finding.position):
            bench.say(entry.line, "gave the call and its result a new id")
        elif entry.role is not Role.SUMMARY:
            unwanted[entry].add(finding.position)
            bench.say(entry.line, f"removed {_REMOVED[finding.kind]}")
    for entry, positions in unwanted.items():
        if len(positions) >= len(entry.blocks):
            bench.remove(entry)
        else:
            for position in sorted(positions, reverse=True):
                bench.record_editor.remove_block(bench.edit(entry), position)


def _rename_call(bench: RepairCopy, entry: Entry, position: int) -> bool:
    """False if its own reply has the same call before it, which makes it a repeat."""
    call, reply = entry.blocks[position], entry.reply
    if reply is None:
        return False
    same = (block for line in reply.lines for block in line.blocks if block.call_id == call.call_id)
    if next(same) is not call:
        return False
    fresh = bench.record_editor.new_call_id()
    bench.record_editor.rename_call(bench.edit(entry), position, fresh)
    for result in reply.results:
        for at, block in enumerate(result.blocks):
            if block.call_id == call.call_id:
                bench.record_editor.rename_call(bench.edit(result), at, fresh)
    return True


def move_late_results(bench: RepairCopy) -> None:
    late = {entry for entry, _ in bench.found_at("late_result")}
    chain = set(bench.session.chain)
    for entry in sorted(late, key=lambda each: each.line):
        _place_result(bench, bench.look(entry), [each for each in _round_of(entry) if each not in late], chain)
        bench.remove(entry)
        bench.say(entry.line, "moved the result to its call")


def answer_calls(bench: RepairCopy) -> None:
    chain = set(bench.session.chain)
    for entry, finding in bench.found_at("missing_result", "running_call"):
        words, gist = (
            (INTERRUPTED, "it was interrupted")
            if finding.kind == "running_call"
            else (LOST_OUTPUT, "its output was lost")
        )
        _place_result(
            bench, bench.record_editor.error_result(bench.look(entry), finding.position, words), _round_of(entry), chain
        )
        bench.say(entry.line, f"gave the call a result, which says that {gist}")


def _round_of(entry: Entry) -> list[Entry]:
    return entry.reply.lines + entry.reply.results if entry.reply else [entry]


def _place_result(bench: RepairCopy, result: Record, members: list[Entry], chain: set[Entry]) -> None:
    """After the round's other results, but before any that has text beside it: results come first in a message."""
    members = [each for each in members if each.role is not Role.RESULT or _only_results(each)]
    last = max(chain.intersection(members) or members, key=lambda each: each.line)
    bench.insert_after(last, result, max(each.line for each in members))


def _only_results(entry: Entry) -> bool:
    return all(block.kind is BlockKind.RESULT for block in entry.blocks)


def open_with_note(bench: RepairCopy) -> None:
    session = bench.session
    for entry, _ in bench.found_at("starts_with_reply"):
        note = bench.insert_before(entry, bench.record_editor.note(bench.look(entry), LOST_START), entry.parent)
        if session.compactions and entry.line < (boundary := session.compactions[-1].entry).line:
            kept = [each.id for each in bench.record_editor.kept(session, bench.look(boundary))]
            bench.record_editor.keep(session, bench.edit(boundary), [note, *kept])
        bench.say(entry.line, "put a note before it, so that the context opens with a user's message")

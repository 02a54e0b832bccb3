"""The stages of a repair that mend what the messages hold, once the records are linked again.

A stage looks up its faults in the `RepairCopy`, queues edits on it, and reports each change. An entry is one record of
the file, and holds blocks such as texts, tool calls and their results. A round is one reply with the results of its
calls. The chain is the branch of entries that a client follows when it resumes.
"""

from collections import defaultdict

from inspector.integrity.faults import FaultKind
from inspector.integrity.rejections import REMOVABLE
from inspector.integrity.repair.compactions import LOST_START
from inspector.integrity.repair.repair_copy import RepairCopy
from inspector.transcript.model import BlockKind, Entry, Record, Role

# What the model is told in place of something that is missing.
LOST_OUTPUT = "[The output of this call was lost from the transcript. It may or may not have run.]"
INTERRUPTED = "[This call was interrupted before its result was recorded. It may or may not have run.]"
LOST_IMAGE = "[An image or a document was removed here, because the API would refuse it.]"


def zero_stale_usage(copy: RepairCopy) -> None:
    """Zero the usage of replies that a compaction copied, which the client would take for the present size."""
    for last_copy, _ in copy.faulty_entries(FaultKind.STALE_USAGE):
        for item in copy.session.live:
            for entry in item.entries:
                if entry.role is Role.REPLY and entry.line <= last_copy.line:
                    copy.record_editor.zero_usage(copy.edit(entry))
        copy.report(last_copy.line, "zeroed the usage of this copy and of those before it")


def mend_blocks(copy: RepairCopy) -> None:
    """Replace the images that the API would refuse, and rename or remove the other blocks that it would."""
    for entry, fault in copy.faulty_entries(FaultKind.BAD_IMAGE):
        copy.record_editor.replace_bad_images(copy.edit(entry), fault.position, LOST_IMAGE)
        copy.report(entry.line, "replaced an image or a document that the API would refuse with a note")
    to_remove = []
    for entry, fault in copy.faulty_entries(*REMOVABLE):
        if fault.kind is FaultKind.DUPLICATE_CALL and rename_call(copy, entry, fault.position):
            copy.report(entry.line, "gave the call and its result a new id")
        elif entry.role is not Role.SUMMARY:  # Another stage replaces an empty summary.
            to_remove.append((entry, fault.position))
            copy.report(entry.line, f"removed {REMOVABLE[fault.kind]}")
    remove_blocks(copy, to_remove)


def remove_blocks(copy: RepairCopy, blocks: list[tuple[Entry, int]]) -> None:
    """Remove the blocks, each given by its entry and position, and any entry that has no other."""
    positions_to_remove: dict[Entry, set[int]] = defaultdict(set)
    for entry, position in blocks:
        positions_to_remove[entry].add(position)
    for entry, positions in positions_to_remove.items():
        if len(positions) >= len(entry.blocks):
            copy.remove(entry)
        else:
            for position in sorted(positions, reverse=True):
                copy.record_editor.remove_block(copy.edit(entry), position)


def rename_call(copy: RepairCopy, entry: Entry, position: int) -> bool:
    """Give a call and its results a new id. Return False if it only repeats an earlier call of the same reply."""
    call, reply = entry.blocks[position], entry.reply
    if reply is None:
        return False
    first_with_id = next(block for line in reply.lines for block in line.blocks if block.call_id == call.call_id)
    if first_with_id is not call:
        return False
    new_id = copy.record_editor.new_call_id()
    copy.record_editor.rename_call(copy.edit(entry), position, new_id)
    for result in reply.results:
        for result_position, block in enumerate(result.blocks):
            if block.call_id == call.call_id:
                copy.record_editor.rename_call(copy.edit(result), result_position, new_id)
    return True


def move_late_results(copy: RepairCopy) -> None:
    """Move each result that follows a later reply back to the round of its call."""
    late_results = {entry for entry, _ in copy.faulty_entries(FaultKind.LATE_RESULT)}
    chain = set(copy.session.chain)
    for result in sorted(late_results, key=lambda entry: entry.line):
        round_entries = [entry for entry in _entries_of_round(result) if entry not in late_results]
        _add_result_to_round(copy, copy.read_record(result), round_entries, chain)
        copy.remove(result)
        copy.report(result.line, "moved the result to its call")


def answer_calls(copy: RepairCopy) -> None:
    """Give each call that has no result an error result, which tells the model what happened."""
    chain = set(copy.session.chain)
    for entry, fault in copy.faulty_entries(FaultKind.MISSING_RESULT, FaultKind.RUNNING_CALL):
        if fault.kind is FaultKind.RUNNING_CALL:
            text, gist = INTERRUPTED, "it was interrupted"
        else:
            text, gist = LOST_OUTPUT, "its output was lost"
        result = copy.record_editor.error_result(copy.read_record(entry), fault.position, text)
        _add_result_to_round(copy, result, _entries_of_round(entry), chain)
        copy.report(entry.line, f"gave the call a result, which says that {gist}")


def _entries_of_round(entry: Entry) -> list[Entry]:
    return entry.reply.lines + entry.reply.results if entry.reply else [entry]


def _add_result_to_round(copy: RepairCopy, result: Record, round_entries: list[Entry], chain: set[Entry]) -> None:
    """Insert a result after the round's others, but before any that has text beside it: the API wants results first."""
    preceding = [entry for entry in round_entries if entry.role is not Role.RESULT or _holds_only_results(entry)]
    parent = max(chain.intersection(preceding) or preceding, key=lambda entry: entry.line)
    copy.insert_after(parent, result, below_line=max(entry.line for entry in preceding))


def _holds_only_results(entry: Entry) -> bool:
    return all(block.kind is BlockKind.RESULT for block in entry.blocks)


def open_with_note(copy: RepairCopy) -> None:
    """Put a note from the user's side before a reply that opens the context."""
    session = copy.session
    boundary = session.compactions[-1].entry if session.compactions else None
    for entry, _ in copy.faulty_entries(FaultKind.STARTS_WITH_REPLY):
        note = copy.record_editor.note(copy.read_record(entry), LOST_START)
        note_id = copy.insert_before(entry, note, entry.parent)
        if boundary and entry.line < boundary.line:
            # The reply is sent only because the last compaction keeps it by name, so that must name the note too.
            kept_ids = [kept.id for kept in copy.record_editor.kept_entries(session, copy.read_record(boundary))]
            copy.record_editor.set_kept(session, copy.edit(boundary), [note_id, *kept_ids])
        copy.report(entry.line, "put a note before it, so that the context opens with a user's message")

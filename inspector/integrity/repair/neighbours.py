"""Looks up what precedes a damaged record in the file, which is a repair's best guess at what it followed.

An entry is one record of the file. A round is one request to the model, and its context is the tokens that it read.
"""

from bisect import bisect_left

from inspector.tokens.block_sizes import SILENT_DROP_TOKENS
from inspector.transcript.model import Entry, Role
from inspector.transcript.session import Session

_MOST_LEFT_BY_COMPACTION = 0.6  # A context that keeps a larger share than this is not taken to have been compacted.


def likely_parent(session: Session, entry: Entry) -> Entry | None:
    """Return the message or compaction boundary that an entry most likely followed, or None if none precedes it."""
    previous = _previous_message(session, entry)
    reply = entry.reply
    if previous is None or reply is None:
        return previous
    are_results_of_one_reply = entry.role is Role.RESULT and previous.role is Role.RESULT and previous.reply is reply
    if are_results_of_one_reply and len(reply.lines) > 1 and any(line.id == previous.parent for line in reply.lines):
        # Here the results of parallel calls hang under their own calls, and the client looks for them only there.
        line_by_call_id = {block.call_id: line for line in reply.lines for block in line.blocks}
        return line_by_call_id.get(entry.blocks[0].call_id, previous)
    return previous


def likely_parent_id(session: Session, entry: Entry) -> str | None:
    """Return the id of the entry that `likely_parent` gives."""
    parent = likely_parent(session, entry)
    return parent.id if parent else None


def _previous_message(session: Session, entry: Entry) -> Entry | None:
    entries_before = bisect_left(session.entries, entry.line, key=lambda other: other.line)
    for index in reversed(range(entries_before)):
        earlier = session.entries[index]
        if earlier.blocks or earlier.role is Role.BOUNDARY:
            return earlier
    return None


def context_before(session: Session, entry: Entry) -> int:
    """Return the context of the last measured round before an entry, or 0 if there is none."""
    for round_ in reversed(session.rounds):
        if round_.usage and round_.reply.lines[0].line < entry.line:
            return round_.usage.context
    return 0


def context_before_lost_compaction(session: Session, entry: Entry) -> int | None:
    """Return the context before an entry if it fell there as in a compaction that the file lacks, else None."""
    measured = [(round_.reply, round_.usage.context) for round_ in session.rounds if round_.usage]
    measured = [(reply, context) for reply, context in measured if context]
    rounds_before = len([reply for reply, _ in measured if reply.lines[0].line < entry.line])
    if not 0 < rounds_before < len(measured):
        return None
    earlier_reply, earlier_context = measured[rounds_before - 1]
    later_reply, later_context = measured[rounds_before]
    if earlier_reply.compactions_before != later_reply.compactions_before:
        return None
    if any(earlier_reply.lines[0].line < summary.line < later_reply.lines[0].line for summary in session.summaries):
        return None
    if later_context < min(earlier_context * _MOST_LEFT_BY_COMPACTION, earlier_context - SILENT_DROP_TOKENS):
        return earlier_context
    return None

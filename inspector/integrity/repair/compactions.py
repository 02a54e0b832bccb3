"""The stages of a repair that mend a compaction.

A stage looks up its faults in the `RepairCopy`, queues edits on it, and reports each change. A compaction is a boundary
record followed by a summary of the rounds before it. Those rounds are still in the file, so a lost or failed summary
can be made again, with no model.
"""

from typing import NamedTuple

from inspector.integrity.faults import FaultKind
from inspector.integrity.repair.neighbours import context_before_lost_compaction
from inspector.integrity.repair.repair_copy import RepairCopy
from inspector.quantities import format_rounds
from inspector.summary.offline import summariser
from inspector.summary.request import SummaryPlace, SummaryRequest
from inspector.transcript.model import Entry, Role, is_round
from inspector.transcript.reader import open_as_it_was
from inspector.transcript.session import Session

LOST_START = "[The conversation before this point is missing from the transcript.]"
_SUMMARY_OPENING = "The earlier part of this conversation was compacted. This is its summary."


class _NewSummary(NamedTuple):
    text: str
    description: str  # what it is, for the list of changes


def restore_lost_boundary(copy: RepairCopy) -> None:
    """Add a boundary at the first broken link across which the context fell as in a compaction.

    Simply joining the two sides would send all that the compaction removed, under sizes that were measured without it.
    """
    for entry, fault in copy.faulty_entries(FaultKind.DANGLING_PARENT):
        if not fault.breaks_resume or entry.role is Role.SUMMARY:
            continue
        tokens = context_before_lost_compaction(copy.session, entry)
        if tokens is None:
            continue
        boundary = copy.record_editor.boundary(copy.read_record(entry), None, tokens)
        if boundary:
            copy.add_record(entry.line, boundary, None)
            copy.report(entry.line, f"added a boundary before it, as the context fell from {tokens:,} in what was lost")
            return


def restore_lost_summary(copy: RepairCopy) -> None:
    """Give the last boundary a summary if it has lost its own, or remove that boundary if nothing follows it."""
    session = copy.session
    if not session.compactions or not session.compactions[-1].after_round:
        return
    boundary = session.compactions[-1].entry
    is_our_own = boundary.line == session.header.provenance_line  # A compaction of ours need not have a summary.
    if is_our_own or any(summary.line >= boundary.line for summary in session.summaries):
        return
    later_entries = [entry for entry in session.entries if entry.line > boundary.line]
    lost_id = _missing_parent_before_first_reply(session, later_entries)
    record = copy.record_editor.lost_summary(session, copy.read_record(boundary), lost_id)
    if record:
        summary = _summarise_rounds_before(copy, boundary)
        copy.record_editor.set_summary(record, summary.text)
        copy.add_record(boundary.line + 1, record, boundary.id, give_id=False)
        line = later_entries[0].line if later_entries else boundary.line
        copy.report(line, f"the compaction's summary was lost, so gave it {summary.description}")
    elif not any(entry.blocks for entry in later_entries) and boundary not in session.chain:
        copy.remove(boundary)  # The client passes over it only while it ends the file.
        copy.report(boundary.line, "removed a boundary that nothing follows")


def _missing_parent_before_first_reply(session: Session, entries: list[Entry]) -> str | None:
    """Return the first parent id that the file lacks, up to the first reply. It is probably the lost summary's."""
    for entry in entries:
        if entry.parent and entry.parent not in session.by_id:
            return entry.parent
        if entry.role is Role.REPLY:
            break
    return None


def replace_failed_summaries(copy: RepairCopy) -> None:
    """Replace a summary that would be sent, but is empty or holds only an error message."""
    for entry, fault in copy.faulty_entries(FaultKind.ERROR_AS_SUMMARY, FaultKind.EMPTY_TEXT, FaultKind.EMPTY_MESSAGE):
        if entry.role is not Role.SUMMARY or not fault.breaks_resume:
            continue
        compaction = copy.session.compaction_of(entry)
        summary = _summarise_rounds_before(copy, compaction.entry if compaction else entry)
        copy.record_editor.set_summary(copy.edit(entry), summary.text)
        copy.report(entry.line, f"replaced the failed summary with {summary.description}")


def _summarise_rounds_before(copy: RepairCopy, start: Entry) -> _NewSummary:
    """Summarise what the client would have sent just before `start` was written."""
    if not any(entry.role is Role.REPLY and entry.offset < start.offset for entry in copy.session.entries):
        return _NewSummary(LOST_START, "a note, as no round precedes it")
    session, config = open_as_it_was(copy.session.path, start.offset), copy.config
    request = SummaryRequest(
        session, session.live, [], SummaryPlace.FULL, config, config.summary.budget_chars, redactions=()
    )
    text = f"{_SUMMARY_OPENING}\n\n{summariser.summarise(request).text}"
    rounds = format_rounds(item.key for item in session.live if is_round(item.key))
    return _NewSummary(text, f"an offline summary of rounds {rounds}")

"""Stages that mend a compaction. The rounds are still in the file, so a summary can be made again."""

from inspector.integrity.repair.repair_copy import RepairCopy
from inspector.summary.offline import summariser
from inspector.summary.request import SummaryPlace, SummaryRequest
from inspector.text import format_rounds
from inspector.tokens.block_sizes import SILENT_DROP_TOKENS
from inspector.transcript.model import Entry, Role
from inspector.transcript.reader import open_as_it_was

LOST_START = "[The conversation before this point is missing from the transcript.]"
_SUMMARY_LEAD = "The earlier part of this conversation was compacted. This is its summary."
_MOST_LEFT = 0.6  # of the context, for a fall across lost records to be taken for a compaction


def restore_lost_boundary(bench: RepairCopy) -> None:
    """Joining the sides of a lost compaction would send all that it removed, under sizes measured without it."""
    for entry, finding in bench.found_at("dangling_parent"):
        if not finding.breaks or entry.role is Role.SUMMARY or not (before := lost_compaction(bench, entry)):
            continue
        if boundary := bench.record_editor.boundary(bench.look(entry), None, before):
            bench.add_record(entry.line, boundary, None)
            bench.say(entry.line, f"added a boundary before it, as the context fell from {before:,} in what was lost")
            return


def lost_compaction(bench: RepairCopy, entry: Entry) -> int:
    """The size before it, if the context fell there as in a compaction that the file does not have; else 0."""
    session = bench.session
    measured = [(each.reply, each.usage.context) for each in session.rounds if each.usage and each.usage.context]
    at = sum(reply.lines[0].line < entry.line for reply, _ in measured)
    if not 0 < at < len(measured):
        return 0
    (earlier, before), (later, after) = measured[at - 1 : at + 1]
    summarised = any(earlier.lines[0].line < each.line < later.lines[0].line for each in session.summaries)
    fell = after < min(before * _MOST_LEFT, before - SILENT_DROP_TOKENS)
    return before if fell and earlier.compactions_before == later.compactions_before and not summarised else 0


def restore_lost_summary(bench: RepairCopy) -> None:
    session = bench.session
    if not session.compactions or not session.compactions[-1].after_round:
        return
    boundary = session.compactions[-1].entry
    if boundary.line == session.header.provenance_line or any(e.line >= boundary.line for e in session.summaries):
        return
    after = [entry for entry in session.entries if entry.line > boundary.line]
    opening = after[: next((at + 1 for at, entry in enumerate(after) if entry.role is Role.REPLY), len(after))]
    lost = next((entry.parent for entry in opening if entry.parent and entry.parent not in session.by_id), None)
    if record := bench.record_editor.lost_summary(session, bench.look(boundary), lost):
        summary, made = _summary_before(bench, boundary)
        bench.record_editor.set_summary(record, summary)
        bench.add_record(boundary.line + 1, record, boundary.id, new_id=False)
        bench.say((after or [boundary])[0].line, f"the compaction's summary was lost, so gave it {made}")
    elif not any(entry.blocks for entry in after) and boundary not in session.chain:
        bench.remove(boundary)  # The client passes over it only while it ends the file.
        bench.say(boundary.line, "removed a boundary that nothing follows")


def rewrite_summaries(bench: RepairCopy) -> None:
    session = bench.session
    for entry, finding in bench.found_at("error_as_summary", "empty_text", "empty_message"):
        if entry.role is not Role.SUMMARY or not finding.breaks:
            continue
        compaction = session.compaction_of(entry)
        summary, made = _summary_before(bench, compaction.entry if compaction else entry)
        bench.record_editor.set_summary(bench.edit(entry), summary)
        bench.say(entry.line, f"replaced the failed summary with {made}")


def _summary_before(bench: RepairCopy, start: Entry) -> tuple[str, str]:
    """Its text, and what it is."""
    if not any(entry.role is Role.REPLY and entry.offset < start.offset for entry in bench.session.entries):
        return LOST_START, "a note, as no round precedes it"
    session, config = open_as_it_was(bench.session.path, start.offset), bench.config
    request = SummaryRequest(
        session, session.live, [], SummaryPlace.FULL, config, config.summary.budget_chars, redactions=()
    )
    rounds = format_rounds(item.key for item in session.live if item.key > 0)
    return f"{_SUMMARY_LEAD}\n\n{summariser.summarise(request).text}", f"an offline summary of rounds {rounds}"

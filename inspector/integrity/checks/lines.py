"""Judges the damage that the reader saw in single lines, and finds writes of ours that were cut short.

An entry is one record of the file. The chain is the branch of entries that a client follows when it resumes. Entries
that it would send are live, and the rest are history. A boundary is the record with which a compaction starts.
"""

from collections.abc import Iterator

from inspector.integrity.checks.context import IN_HISTORY, CheckContext
from inspector.integrity.faults import FaultKind, LocatedFault
from inspector.transcript.lines import same_json
from inspector.transcript.model import Damage, Entry, Role, is_round

# What each kind of damage does to a resume, in three groups by when it breaks one.
_NEVER_BREAKS = {
    FaultKind.LONE_SURROGATE: "the client sends U+FFFD in its place",
    FaultKind.INVALID_UTF8: "the client sends U+FFFD in their place",
    FaultKind.HALF_WRITTEN_LINE: "the client skips it, and may still be writing it",
    FaultKind.BOUNDARY_WITHOUT_METADATA: "it resumes, but older clients fail at their next compaction",
}
_BREAKS_IF_LIVE = {
    FaultKind.MISSING_MESSAGE_ID: "the client merges such replies into one",
    FaultKind.EMPTY_MESSAGE: "the API refuses a message with no content",
}
# These lose a record or its links, so it may look like history only because of the damage.
_BREAKS_UNLESS_COMPACTED = {
    FaultKind.NUL_BYTES: "the client cannot read the record on it",
    FaultKind.JOINED_LINES: "the client loses what follows the first record",
    FaultKind.UNREADABLE_LINE: "the client loses what it held",
    FaultKind.MISSING_UUID: "the client cannot place it on the chain",
}


def check(context: CheckContext) -> Iterator[LocatedFault]:
    """Yield the faults of single lines, of the file's header, and of our last write."""
    session = context.session
    damaged_lines = {damage.line for damage in session.damage}
    entry_by_line = {entry.line: entry for entry in session.entries if entry.line in damaged_lines}
    for damage in session.damage:
        fault = _judge_damage(context, damage, damage.entry or entry_by_line.get(damage.line))
        if fault:
            yield fault
    if session.format.needs_header and not session.header.session_id and not session.header.provenance:
        consequence = "the client would empty the file"
        yield LocatedFault(FaultKind.MISSING_HEADER, 1, "is not the session's header", consequence)
    yield from _torn_write(context)


def _judge_damage(context: CheckContext, damage: Damage, entry: Entry | None) -> LocatedFault | None:
    """Return the fault that the damage amounts to, if any. `entry` is the record on its line, if one could be read."""
    kind = FaultKind(damage.kind)
    if context.session.format.effect_of(damage):  # `by_format` reports it.
        return None
    if kind in _NEVER_BREAKS:
        breaks_resume, consequence = False, _NEVER_BREAKS[kind]
    elif kind is FaultKind.BYTE_ORDER_MARK:
        breaks_resume, consequence = True, f"{context.session.format.client} refuses such a file"
    elif kind is FaultKind.MISSING_EARLIER_FILE:
        consequence = "the start of the conversation is missing until that file is put back"
        return LocatedFault(kind, damage.line, damage.detail, consequence, entry, is_repairable=False)
    elif kind in _BREAKS_IF_LIVE and entry:
        return context.error_if_live(kind, entry, damage.detail, _BREAKS_IF_LIVE[kind])
    elif kind is FaultKind.DUPLICATE_UUID and entry:
        breaks_resume, consequence = _judge_duplicate(context, entry)
    elif kind is FaultKind.UNKNOWN_RECORD:
        if entry not in context.chain:
            return None
        breaks_resume, consequence = True, _consequence_of_chain_stopping(context, damage.line)
    elif entry not in context.live and damage.line < context.boundary_line:
        breaks_resume, consequence = False, IN_HISTORY
    elif kind is FaultKind.NUL_BYTES and entry is None:
        breaks_resume, consequence = False, "the client skips it, and it holds no message"
    else:
        breaks_resume, consequence = True, _BREAKS_UNLESS_COMPACTED[kind]
    return LocatedFault(kind, damage.line, damage.detail, consequence, entry, breaks_resume=breaks_resume)


def _judge_duplicate(context: CheckContext, duplicate: Entry) -> tuple[bool, str]:
    """Return whether a record that repeats an earlier one's id breaks a resume, and its consequence."""
    session = context.session
    original = session.by_id[duplicate.id]
    if original.role is Role.BOUNDARY and _would_cut_off_replies(context, duplicate.line):
        return True, "it is a boundary, so the client may leave out the live rounds before it"
    original_content, duplicate_content = (
        session.format.sent_content(record) for _, record in session.records([original, duplicate])
    )
    same_content = same_json(original_content, duplicate_content)
    if same_content and duplicate.parent == original.parent:
        return False, "the two are the same"
    if original not in context.live and duplicate.line < context.boundary_line:
        return False, IN_HISTORY
    if same_content:
        return True, "the client follows the later one's parent, which loops or leaves messages out"
    return True, "the client sends the later one in place of the earlier"


def _would_cut_off_replies(context: CheckContext, line: int) -> bool:
    """Return whether live replies lie between the real boundary and `line`, and are not repeated after that line."""
    repeated_ids = {damage.entry.id for damage in context.session.damage if damage.entry and damage.line > line}
    replies = (entry for entry in context.live if entry.role is Role.REPLY and entry.id not in repeated_ids)
    return any(context.boundary_line < entry.line < line for entry in replies)


def _consequence_of_chain_stopping(context: CheckContext, line: int) -> str:
    # The entry at `lead` is the first of the round's reply.
    later_rounds = [item for item in context.session.live if is_round(item.key) and item.entries[item.lead].line > line]
    share = f"{len(later_rounds):,} of {context.live_round_count:,} rounds"
    return f"the client's chain stops there, so resuming would see {share}"


def _torn_write(context: CheckContext) -> Iterator[LocatedFault]:
    """Check that our last write is whole.

    A write opens with a stamp (`provenance`), marks each of its records (`origin`), and ends with a stamp (`seal`).
    """
    header = context.session.header
    if not header.provenance or (header.seal and header.seal.closes == header.provenance.write_id):
        return
    line = header.provenance_line
    detail = "starts a write by inspector that has no closing record"
    if any(entry.line > line and entry.blocks and not entry.origin for entry in context.session.entries):
        yield LocatedFault(FaultKind.UNSEALED_WRITE, line, detail, "the session has gone on since", breaks_resume=False)
    else:
        consequence = "a resume may see only part of it, unless the write is undone"
        yield LocatedFault(FaultKind.TORN_WRITE, line, detail, consequence)

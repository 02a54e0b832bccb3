"""The stages of a repair that link the records into one unbroken chain.

A stage looks up its faults in the `RepairCopy`, queues edits on it, and reports each change. Each record (an entry)
names its parent. A client resumes by following the parents back from a leaf, which gives the chain. A boundary is the
record with which a compaction starts a new chain, and it may keep earlier records by naming them.
"""

from inspector.integrity.faults import FaultKind
from inspector.integrity.repair import neighbours
from inspector.integrity.repair.repair_copy import RepairCopy
from inspector.quantities import count_of
from inspector.transcript.chain import walk_parents
from inspector.transcript.lines import same_json
from inspector.transcript.model import Entry, Role


def mend_kept_list(copy: RepairCopy) -> None:
    """Make a boundary keep only the records that the file has."""
    for boundary, _ in copy.faulty_entries(FaultKind.UNKNOWN_KEPT):
        mended = copy.read_record(boundary)
        kept_ids = [entry.id for entry in copy.record_editor.kept_entries(copy.session, mended)]
        copy.record_editor.set_kept(copy.session, mended, kept_ids)
        if not same_json(mended, copy.read_record(boundary)):
            record = copy.edit(boundary)
            record.clear()
            record.update(mended)
            copy.report(boundary.line, "the compaction now keeps only records that the file has")


def relink(copy: RepairCopy) -> None:
    """Mend every link at which the client's chain would stop early or take the wrong branch."""
    for entry, _ in copy.faulty_entries(FaultKind.COPIES_WITHOUT_BOUNDARY):
        _add_boundary_before(copy, entry)
    _mend_broken_links(copy)
    _adopt_false_roots(copy)
    _link_past_unknown_records(copy)
    for tip, fault in copy.faulty_entries(FaultKind.IGNORED_END):
        if fault.breaks_resume and not copy.is_branch_chosen:
            copy.resume_from(tip.id)
            copy.report(fault.line, "made the newest branch the one that resumes")


def remove_abandoned_compaction(copy: RepairCopy) -> None:
    """Remove a boundary that hides the start of the live branch from the client, with all that hangs under it."""
    live = set(copy.session.chain)
    for boundary, _ in copy.faulty_entries(FaultKind.ABANDONED_COMPACTION):
        removed_ids = set()
        for entry in copy.session.entries:
            if entry is boundary or (entry.parent in removed_ids and entry not in live):
                removed_ids.add(entry.id)
                copy.remove(entry)
        records = count_of(len(removed_ids), "record")
        copy.report(boundary.line, f"removed the abandoned compaction and its branch ({records}); the source has them")


def choose_branch(copy: RepairCopy, message: Entry) -> None:
    """Make the client resume the branch that holds a message of the source, whichever branch is the newest."""
    copy.is_branch_chosen = True
    copy.resume_from(message.id)
    copy.report(copy.session.by_id[message.id].line, "made this branch the one that resumes")


def _mend_broken_links(copy: RepairCopy) -> None:
    session = copy.session
    boundaries = {compaction.entry for compaction in session.compactions}
    for entry, fault in copy.faulty_entries(FaultKind.DANGLING_PARENT, FaultKind.PARENT_CYCLE):
        parent = neighbours.likely_parent(session, entry)
        lost_its_boundary = entry.role is Role.SUMMARY and entry not in boundaries and parent not in boundaries
        if lost_its_boundary and _add_boundary_before(copy, entry):
            continue
        reason = "broke the loop" if fault.kind is FaultKind.PARENT_CYCLE else "its parent was missing"
        _link_and_report(copy, entry, parent, reason)
        if fault.breaks_resume and neighbours.context_before_lost_compaction(session, entry):
            warning = "a compaction seems lost here, so a resume sends more than the later rounds measured"
            copy.report(entry.line, warning)


def _adopt_false_roots(copy: RepairCopy) -> None:
    """Link a reply or a result that has no parent, because neither can start a conversation."""
    for entry, _ in copy.faulty_entries(FaultKind.STARTS_WITH_REPLY, FaultKind.ORPHAN_RESULT):
        if entry.parent is None:
            parent = neighbours.likely_parent(copy.session, entry)
            if parent:
                _link_and_report(copy, entry, parent, "it had no parent")


def _link_past_unknown_records(copy: RepairCopy) -> None:
    """Take records of unknown types off the chain, which the client would end there. Their lines stay."""
    session = copy.session
    unknown = {entry.id: entry for entry, _ in copy.faulty_entries(FaultKind.UNKNOWN_RECORD)}
    if not unknown:
        return
    for entry in session.entries:
        if entry.parent in unknown and entry.id not in unknown:
            ancestors = walk_parents(unknown[entry.parent], session.by_id)
            copy.link(entry, next((ancestor.id for ancestor in ancestors if ancestor.id not in unknown), None))
            copy.report(entry.line, "linked it past a record of an unknown type")
    leaf = session.chain[-1]
    if leaf.id in unknown:
        new_leaf = neighbours.likely_parent(session, leaf)
        if new_leaf:
            copy.resume_from(new_leaf.id)
            copy.report(leaf.line, "made the session resume from before a record of an unknown type")


def _link_and_report(copy: RepairCopy, entry: Entry, parent: Entry | None, reason: str) -> None:
    if parent:
        copy.link(entry, parent.id)
        copy.report(entry.line, f"linked it to line {copy.source_line(parent.line)} ({reason})")
    else:
        copy.link(entry, None)
        copy.report(entry.line, f"made it the first record ({reason})")


def _add_boundary_before(copy: RepairCopy, entry: Entry) -> bool:
    """Start a new chain at the entry. Return False if the format has no separate boundary records."""
    old_leaf_id = neighbours.likely_parent_id(copy.session, entry)
    tokens_before = neighbours.context_before(copy.session, entry)
    boundary = copy.record_editor.boundary(copy.read_record(entry), old_leaf_id, tokens_before)
    if not boundary:
        return False
    copy.insert_before(entry, boundary, None)
    copy.report(entry.line, "added the missing boundary before it")
    return True

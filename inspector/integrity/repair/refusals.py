"""The stages of a repair that free a session which is stuck on an API error.

A stage looks up its faults in the `RepairCopy`, queues edits on it, and reports each change. An error whose cause is
mended is removed with it. It was never sent to the model, and left at the end it would still say that the session is
stuck.
"""

from inspector.integrity import mends
from inspector.integrity.checks.requests import EXPLAINING_KINDS
from inspector.integrity.culprits import find_all_culprits
from inspector.integrity.failed_requests import closing_refusals
from inspector.integrity.faults import FaultKind
from inspector.integrity.rejections import REMOVABLE, Rejection
from inspector.integrity.repair.contents import remove_blocks, rename_call
from inspector.integrity.repair.repair_copy import RepairCopy


def mend_refused_blocks(copy: RepairCopy) -> None:
    """Mend the blocks that the closing errors are about, and remove the errors that this or another stage settles."""
    refusals = closing_refusals(copy.session)
    refused: dict[Rejection, None] = {}  # a set that keeps its order
    settled_until = 0
    for count, (refusal, culprits) in enumerate(find_all_culprits(copy.session, refusals), 1):
        refused.update(dict.fromkeys(culprits))
        if culprits or copy.live_kinds_seen & EXPLAINING_KINDS.get(refusal.cause, set()):
            settled_until = count
    _mend(copy, list(refused))
    for refusal in refusals[:settled_until]:  # The API reports one fault at a time, so the latest error is what counts.
        copy.remove(refusal.entry)
        copy.report(refusal.entry.line, "removed an API error that the repair settles")


def forestall_refusals(copy: RepairCopy) -> None:
    """Mend what the API has not refused yet, but would: another provider's call ids, and too many bytes of media."""
    faults = copy.faulty_entries(FaultKind.BAD_CALL_ID, FaultKind.REQUEST_TOO_LARGE)
    _mend(copy, [Rejection(fault.kind, entry, fault.position) for entry, fault in faults])


def _mend(copy: RepairCopy, refused: list[Rejection]) -> None:
    for rejection in refused:
        kind, entry, position, _ = rejection
        if kind is FaultKind.BAD_CALL_ID:
            if rename_call(copy, entry, position):
                copy.report(entry.line, "gave the call and its result an id that the API takes")
        elif kind in (FaultKind.REFUSED_MEDIA, FaultKind.REQUEST_TOO_LARGE):
            copy.record_editor.replace_media(copy.edit(entry), position, mends.LOST_MEDIA)
            why = "that the API refused" if kind is FaultKind.REFUSED_MEDIA else "to make the request smaller"
            copy.report(entry.line, f"put a note in place of an image or a document {why}")
        elif kind in REMOVABLE:
            copy.report(entry.line, f"removed {REMOVABLE[kind]}")
        else:
            mends.edit_block(copy.record_editor, rejection, copy.edit(entry))
            copy.report(entry.line, mends.describe_edit(rejection))
    # Removing a block moves those after it, so that comes last.
    remove_blocks(copy, [(each.entry, each.position) for each in refused if each.kind in REMOVABLE])

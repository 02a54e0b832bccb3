"""The stages of a repair that only Codex's transcripts, which it calls rollouts, need.

A stage looks up its faults in the `RepairCopy`, queues edits on it, and reports each change.
"""

from inspector.integrity.faults import FaultKind
from inspector.integrity.repair.repair_copy import RepairCopy
from inspector.tokens import size
from inspector.tokens.estimator import Estimator
from inspector.transcript import lines

_ORDINAL_FAULTS = (FaultKind.MISSING_ORDINAL, FaultKind.BAD_ORDINAL)


def report_ordinals(copy: RepairCopy) -> None:
    """Report the wrong ordinals, before other stages move lines. Every line gets a new one when the copy is written."""
    for fault in copy.faults(*_ORDINAL_FAULTS):
        copy.report(fault.line, "gave the line its ordinal")


def mend_records(copy: RepairCopy) -> None:
    """Let the format replace each faulty record that it has its own way to mend."""
    session, mended_lines = copy.session, set()
    for entry, fault in copy.faulty_entries(*(kind for kind in FaultKind if kind not in _ORDINAL_FAULTS)):
        if entry.line in mended_lines:
            continue
        needs_size = fault.kind is FaultKind.STALE_COUNT
        tokens = size.next_request(session, Estimator.for_model(session.model)).tokens if needs_size else 0
        records, description = copy.record_editor.mend_record(session, copy.read_record(entry), fault.kind, tokens)
        if description:
            mended_lines.add(entry.line)
            copy.replace_line(entry.line, [lines.encode(record) for record in records])
            copy.report(entry.line, description)

"""The stages of a repair in which the transcript's format says what to do.

A stage looks up its faults in the `RepairCopy`, queues edits on it, and reports each change.
"""

from inspector.integrity.faults import FaultKind
from inspector.integrity.repair.repair_copy import RepairCopy
from inspector.tokens import size
from inspector.tokens.estimator import Estimator
from inspector.transcript import lines


def report_mended_by_copying(copy: RepairCopy) -> None:
    """Report the faults that writing the copy will mend, before other stages move their lines."""
    descriptions = _mended_by_copying(copy)
    for fault in copy.faults(*descriptions):
        copy.report(fault.line, descriptions[fault.kind])


def _mended_by_copying(copy: RepairCopy) -> dict[FaultKind, str]:
    """Return the words for the change, by each such kind of fault that the file has."""
    effects = ((damage.kind, copy.session.format.effect_of(damage)) for damage in copy.session.damage)
    return {
        FaultKind(kind): effect.mended_by_copying for kind, effect in effects if effect and effect.mended_by_copying
    }


def mend_records(copy: RepairCopy) -> None:
    """Let the format replace each faulty record that it has its own way to mend."""
    session, mended_lines = copy.session, set()
    for entry, fault in copy.faulty_entries(*set(FaultKind).difference(_mended_by_copying(copy))):
        if entry.line in mended_lines:
            continue
        needs_size = fault.kind is FaultKind.STALE_COUNT
        tokens = size.next_request(session, Estimator.for_model(session.model)).tokens if needs_size else 0
        records, description = copy.record_editor.mend_record(session, copy.read_record(entry), fault.kind, tokens)
        if description:
            mended_lines.add(entry.line)
            copy.replace_line(entry.line, [lines.encode(record) for record in records])
            copy.report(entry.line, description)

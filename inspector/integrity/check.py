"""Runs every check on a transcript, to tell what is wrong with it and what each fault costs a resume."""

from inspector.integrity.checks import chain, content, lines, reply_ids, summaries
from inspector.integrity.checks.context import CheckContext
from inspector.integrity.faults import Fault, FaultKind, LocatedFault
from inspector.transcript.session import Session

__all__ = ["Fault", "FaultKind", "find_faults", "locate_faults"]

_CHECKS = (lines.check, chain.check, reply_ids.check, summaries.check, content.check)
# Where rounds were copied with no boundary before them, every copied call and result also looks like one of these.
_EFFECTS_OF_COPIES = (FaultKind.DUPLICATE_CALL, FaultKind.DUPLICATE_RESULT, FaultKind.LATE_RESULT)


def find_faults(session: Session) -> list[Fault]:
    """Return a session's faults in the order of the file. One that its client mends as a routine is only a note.

    Changes nothing. Raises `Refused` if the file no longer holds the records that were indexed.
    """
    faults = []
    for fault in locate_faults(session):
        is_error, consequence = fault.breaks_resume, fault.consequence
        if is_error and fault.kind in session.format.harmless:
            is_error, consequence = False, f"{session.format.client} copes with that"
        faults.append(Fault(fault.kind, fault.line, "error" if is_error else "note", f"{fault.detail}; {consequence}"))
    return faults


def locate_faults(session: Session) -> list[LocatedFault]:
    """Return the same faults as `find_faults`, each with the record and block that a repair has to change."""
    context = CheckContext(session)
    faults = [fault for check in _CHECKS for fault in check(context)]
    if any(fault.kind is FaultKind.COPIES_WITHOUT_BOUNDARY for fault in faults):
        faults = [fault for fault in faults if fault.kind not in _EFFECTS_OF_COPIES]
    return sorted(faults, key=lambda fault: fault.line)

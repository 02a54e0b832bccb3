"""Runs every check on a transcript, to tell what is wrong with it and what each fault costs a resume."""

from collections import Counter

from inspector.integrity.checks import by_format, chain, content, lines, reply_ids, requests, summaries
from inspector.integrity.checks.context import CheckContext
from inspector.integrity.faults import Fault, FaultKind, LocatedFault
from inspector.quantities import count_of
from inspector.transcript.session import Session

__all__ = ["Fault", "FaultKind", "find_errors_of_write", "find_faults", "locate_faults"]

_CHECKS = (lines.check, by_format.check, chain.check, reply_ids.check, summaries.check, content.check)
# Where rounds were copied with no boundary before them, every copied call and result also looks like one of these.
_EFFECTS_OF_COPIES = (FaultKind.DUPLICATE_CALL, FaultKind.DUPLICATE_RESULT, FaultKind.LATE_RESULT)
# One cause gives many faults of these kinds, so only the first is reported, with their number.
_REPORTED_ONCE = (
    FaultKind.BAD_CALL_ID,
    FaultKind.REFUSED_MEDIA,
    FaultKind.REFUSED_THINKING,
    FaultKind.REQUEST_TOO_LARGE,
)
# These tell of the conversation that a write was asked to keep, and not of how it was written.
_NO_FAULT_OF_A_WRITE = (FaultKind.STUCK, FaultKind.REQUEST_TOO_LARGE, FaultKind.NOTHING_TO_RESUME)


def find_faults(session: Session) -> list[Fault]:
    """Return a session's faults in the order of the file. One that its client mends as a routine is only a note.

    Changes nothing. Raises `Refused` if the file no longer holds the records that were indexed.
    """
    faults = []
    located = locate_faults(session)
    unreported = Counter(fault.kind for fault in located)
    for fault in located:
        is_error, detail, consequence = fault.breaks_resume, fault.detail, fault.consequence
        if is_error and fault.kind in session.format.harmless and not fault.is_proven:
            is_error, consequence = False, f"{session.format.client} copes with that"
        elif is_error:
            consequence = session.format.consequences.get(fault.kind, consequence)
        if fault.kind in _REPORTED_ONCE:
            count = unreported.pop(fault.kind, 0)
            if not count:
                continue
            if count > 1:
                detail += f", and is the first of {count_of(count, 'such block')}"
        message = f"{detail}; {consequence}"
        faults.append(
            Fault(fault.kind, fault.line, "error" if is_error else "note", message, fault.is_repairable, fault.branch)
        )
    return faults


def find_errors_of_write(written: Session) -> list[Fault]:
    """Return the errors for which a file that we have just written must not be given to a client."""
    faults = find_faults(written)
    return [fault for fault in faults if fault.severity == "error" and fault.kind not in _NO_FAULT_OF_A_WRITE]


def locate_faults(session: Session) -> list[LocatedFault]:
    """Return the same faults as `find_faults`, each with the record and block that a repair has to change."""
    context = CheckContext(session)
    faults = [fault for check in _CHECKS for fault in check(context)]
    if any(fault.kind is FaultKind.COPIES_WITHOUT_BOUNDARY for fault in faults):
        faults = [fault for fault in faults if fault.kind not in _EFFECTS_OF_COPIES]
    return sorted(requests.with_evidence(session, faults), key=lambda fault: fault.line)

"""Says what a user can do about the faults that a check has found."""

from typing import NamedTuple

from inspector.api.checking import CheckResult
from inspector.api.session import OpenSession


class RepairOffer(NamedTuple):
    """A repair that would help."""

    question: str
    branch: int | None = None  # for `OpenSession.repair`


def conclusion_of(session: OpenSession, check: CheckResult) -> str:
    """Return the check's verdict, unless that advises a repair which this session cannot be given."""
    if check.repairable and session.read_only_reason:
        return f"It cannot be repaired: {session.read_only_reason}."
    return check.verdict


def repair_to_offer(session: OpenSession, check: CheckResult) -> RepairOffer | None:
    """Return the repair that would mend a fault or else resume newer work, or None if none would."""
    if session.read_only_reason:
        return None
    if any(fault.repairable for fault in check.faults):
        return RepairOffer("Write a repaired copy as a new session?")
    if check.offered_branch:
        return RepairOffer("Write a new session that resumes the other branch?", check.offered_branch)
    return None


def warnings_beside_faults(session: OpenSession) -> list[str]:
    """Return the session's warnings, but for those about damaged lines, which a check lists as faults."""
    return [notice.text for notice in session.notices if notice.code != "damaged_line"]

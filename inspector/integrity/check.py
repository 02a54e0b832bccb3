"""What is wrong with a transcript, and what each fault costs a resume."""

from typing import Literal

import msgspec

from inspector.integrity.checks import chain, content, lines, summaries
from inspector.integrity.checks.context import CheckContext, Finding
from inspector.transcript.session import Session


class Fault(msgspec.Struct, frozen=True):
    kind: str
    line: int
    severity: Literal["error", "note"]  # an error breaks a resume, or silently changes what it sees
    message: str  # continues "line N …"


def find_faults(session: Session) -> list[Fault]:
    """In the order of the file."""
    faults = []
    for each in diagnose(session):
        if each.breaks and each.kind in session.format.harmless:
            each = each._replace(breaks=False, cost=f"{session.format.client} copes with that")
        faults.append(Fault(each.kind, each.line, "error" if each.breaks else "note", each.message))
    return faults


def diagnose(session: Session) -> list[Finding]:
    """The faults with the records and blocks that they lie in, for a repair."""
    scene = CheckContext(session)
    found = [each for check in (lines.check, chain.check, summaries.check, content.check) for each in check(scene)]
    if any(each.kind == "copies_without_boundary" for each in found):  # Every copied call is one, then.
        found = [each for each in found if each.kind not in ("duplicate_call", "duplicate_result", "late_result")]
    return sorted(found, key=lambda each: each.line)

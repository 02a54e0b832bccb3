"""Shows what a check has found, and asks whether to write a repaired copy."""

from typing import Any

from inspector.api import CheckResult, OpenSession, RepairResult
from inspector.api.repair_advice import conclusion_of, repair_to_offer, warnings_beside_faults
from inspector.errors import Refused
from inspector.quantities import count_of
from inspector.ui.screens.base import WRITE, Base
from inspector.ui.screens.dialogs import Confirm, Inform
from inspector.ui.screens.written import WrittenDialog

_MOST_FAULTS_SHOWN = 200


def offer_repair(screen: Base[Any], session: OpenSession, check: CheckResult) -> None:
    """List the faults and warnings, with any repair that is on offer. Raises `Refused` if there are none."""
    faults = [f"line {fault.line}, {fault.severity}: {fault.message}" for fault in check.faults[:_MOST_FAULTS_SHOWN]]
    listed = "\n\n".join(filter(None, ["\n".join(faults), *warnings_beside_faults(session)]))
    if not listed:
        raise Refused("No faults: the session resumes as it is.")

    def report(copy: RepairResult) -> None:
        headline = f"Repaired, with {count_of(len(copy.changes), 'change')}."
        remarks = [*(notice.text for notice in copy.notices), *copy.changes]
        screen.show(WrittenDialog(headline, copy.output, copy.resume, remarks, session.config))

    title = count_of(len(check.faults), "fault")
    if offer := repair_to_offer(session, check):
        dialog = Confirm(title, f"{offer.question}\n\n{listed}")
        screen.show(dialog, lambda _: screen.job(WRITE, lambda: session.repair(branch=offer.branch), report))
    else:
        screen.show(Inform(title, f"{conclusion_of(session, check)}\n\n{listed}"))

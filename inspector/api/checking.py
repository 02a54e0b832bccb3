"""Finds damage in a transcript, and writes a mended copy."""

from pathlib import Path

import msgspec

from inspector.config import Config
from inspector.integrity.check import Fault, FaultKind, find_faults
from inspector.notices import Notice
from inspector.transcript.destination import resume_command, serialiser_for
from inspector.transcript.session import Session
from inspector.transcript.unfamiliar import about_unfamiliar


class CheckResult(msgspec.Struct, frozen=True, omit_defaults=True):
    """The faults of a transcript, in the order of the file."""

    faults: list[Fault]
    notices: list[Notice] = []  # about what the check could not judge

    @property
    def broken(self) -> bool:
        """Whether any fault breaks a resume, or silently changes what the model sees."""
        return any(fault.severity == "error" for fault in self.faults)

    @property
    def repairable(self) -> bool:
        """Whether a repair would mend an error."""
        return any(fault.severity == "error" and fault.repairable for fault in self.faults)

    @property
    def offered_branch(self) -> int | None:
        """The line of a branch with newer work that a repair resumes only if it is asked to, or None."""
        return next((fault.branch for fault in self.faults if fault.branch and not fault.repairable), None)

    @property
    def verdict(self) -> str:
        """What the faults amount to, in a sentence."""
        kinds = {fault.kind for fault in self.faults}
        if FaultKind.NOTHING_TO_RESUME in kinds and not self.repairable:
            return "There is nothing to resume."
        if FaultKind.STUCK in kinds and not self.repairable:
            return "The session is stuck, and a repair cannot free it."
        if self.broken:
            return "`inspector repair` writes a mended copy." if self.repairable else "A repair cannot mend it."
        if FaultKind.FAILED_REQUEST in kinds:
            return "The file is sound, but its last request failed."
        if self.offered_branch:
            return "It resumes as it is, without the other branch."
        return "It resumes as it is." if self.faults else "No faults."


class RepairResult(msgspec.Struct, frozen=True):
    """The mended copy that a repair wrote."""

    output: Path
    session_id: str
    changes: list[str]  # each names its line in the source
    resume: str  # the shell command that resumes the copy
    notices: list[Notice]


def check(session: Session) -> CheckResult:
    """Check the whole transcript. Nothing is changed."""
    return CheckResult(find_faults(session), session.about_being_replaced() + about_unfamiliar(session))


def repair(session: Session, config: Config, output: Path | None = None, branch: int | None = None) -> RepairResult:
    """Write a mended copy, to `output` or as a new session. The source stays as it is. Raises `Refused`."""
    from inspector.integrity.repair import write

    copy = write.repair(session, config, output, branch)
    notices = [Notice("not_repaired", f"Warning: line {fault.line} still {fault.message}.") for fault in copy.remaining]
    notices += [
        Notice("resuming", text) for text in serialiser_for(session).resume_notices(copy.output, copy.session_id)
    ]
    return RepairResult(
        copy.output,
        copy.session_id,
        copy.changes,
        resume_command(session, copy.output, copy.session_id, config),
        notices,
    )

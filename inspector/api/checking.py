"""Finds damage in a transcript, and writes a mended copy."""

from pathlib import Path

import msgspec

from inspector.config import Config
from inspector.integrity.check import Fault, find_faults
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


class RepairResult(msgspec.Struct, frozen=True):
    """The mended copy that a repair wrote."""

    output: Path
    session_id: str
    changes: list[str]  # each names its line in the source
    resume: str  # the shell command that resumes the copy
    notices: list[Notice]


def check(session: Session) -> CheckResult:
    """Check the whole transcript. Nothing is changed."""
    return CheckResult(find_faults(session), about_unfamiliar(session))


def repair(session: Session, config: Config, output: Path | None = None) -> RepairResult:
    """Write a mended copy, to `output` or as a new session. The source stays as it is. Raises `Refused`."""
    from inspector.integrity.repair import write

    copy = write.repair(session, config, output)
    return RepairResult(
        copy.output,
        copy.session_id,
        copy.changes,
        resume_command(session, copy.output, copy.session_id, config),
        [Notice("resuming", text) for text in serialiser_for(session).resume_notices(copy.output, copy.session_id)],
    )

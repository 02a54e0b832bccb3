"""Reads the API errors that a session ends on.

A client records each failed request, and never sends that record to the model. It does send the conversation again,
so an error that the conversation causes comes back with every prompt: the session is stuck.
"""

from typing import NamedTuple

from inspector.integrity.api_errors import Cause, cause_of, gist_of
from inspector.text import one_line
from inspector.transcript.model import BlockKind, Entry, Role
from inspector.transcript.session import Session

_LONGEST_QUOTE = 300


class FailedRequest(NamedTuple):
    """One recorded API error."""

    entry: Entry
    text: str
    cause: Cause

    @property
    def quote(self) -> str:
        """The error as one safe line, in quotation marks."""
        return f"“{one_line(gist_of(self.text), _LONGEST_QUOTE)}”"


def closing_failures(session: Session) -> list[FailedRequest]:
    """Return the errors that no reply and no compaction has followed on the branch that resumes, oldest first."""
    boundary_line = session.last_boundary_line
    entries = []
    for entry in reversed(session.chain):
        if entry.line <= boundary_line or is_answer(session, entry):
            break
        if any(block.kind is BlockKind.ERROR for block in entry.blocks):
            entries.append(entry)
    return read_failures(session, entries[::-1])


def closing_refusals(session: Session) -> list[FailedRequest]:
    """Return those of the closing failures for which the conversation may be at fault."""
    return [failure for failure in closing_failures(session) if failure.cause.may_lie_in_session]


def read_failures(session: Session, entries: list[Entry]) -> list[FailedRequest]:
    """Return the error that each of these entries records. The index holds only the start of its text."""
    failures = []
    for entry, bodies in session.read(entries) if entries else ():
        errors = [body for body in bodies if body.block.kind is BlockKind.ERROR]
        # A reply that failed halfway has its own words before the error, and they must not decide the cause.
        texts = (body.text if body.text.startswith(body.block.target) else body.block.target for body in errors)
        text = "\n".join(texts)
        failures.append(FailedRequest(entry, text, cause_of(text)))
    return failures


def is_answer(session: Session, entry: Entry) -> bool:
    """Return whether the entry shows that the API accepted a request."""
    if entry.role is Role.STAND_IN:
        return any(session.format.without_placeholders(block.target).strip() for block in entry.blocks)
    return entry.role is Role.REPLY


def last_answer_line(session: Session) -> int:
    """Return the line of the last reply that resumes, or 0. The API has accepted what is live before it."""
    return next((entry.line for entry in reversed(session.chain) if is_answer(session, entry)), 0)

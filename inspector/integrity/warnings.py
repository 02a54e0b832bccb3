"""Says in a line each what would keep a session from going on, for commands that show it without checking it.

It reads records only if the file is large enough to pass the limit on bytes, or ends on errors. In that last case it
looks for faults as `check` does, which is slow.
"""

from inspector.integrity import request_size
from inspector.integrity.branches import find_abandoned_compaction, find_passed_branch
from inspector.integrity.failed_requests import closing_refusals
from inspector.integrity.obstacle import is_stuck_on_errors
from inspector.notices import Notice
from inspector.transcript.session import Session


def resume_warnings(session: Session) -> list[Notice]:
    """Return the warnings about the session's next request."""
    warnings = branch_warnings(session)
    if not warnings and not session.live:
        warnings.append(
            Notice("nothing_to_resume", "warning: the file holds no message, so there is nothing to resume")
        )
    if boundary := find_abandoned_compaction(session):
        text = f"a resume loses all before the abandoned compaction on line {boundary.line}"
        warnings.append(Notice("abandoned_compaction", f"warning: {text}; `inspector repair` mends that"))
    if refusals := closing_refusals(session):
        last = refusals[-1]
        state = "the session is stuck on" if is_stuck_on_errors(session) else "the last request failed with"
        warnings.append(Notice("failed_request", f"warning: {state} {last.quote}. {last.cause.advice}"))
    if request := request_size.weigh_if_large(session):
        text = f"the next request is {request.describe()}, and {request_size.LIMIT_IN_WORDS}"
        warnings.append(Notice("request_bytes", f"warning: {text}; {request.remedy}"))
    return warnings


def branch_warnings(session: Session) -> list[Notice]:
    """Return a warning if a resume, and so a compaction too, would pass over newer work by accident."""
    branch = find_passed_branch(session, set(session.chain).union(*(item.entries for item in session.live)))
    if branch is None or not branch.is_accident:
        return []
    text = f"a resume passes over newer work ({branch.extent}, from line {branch.first.line})"
    return [Notice("newer_branch", f"warning: {text}; `inspector repair` writes a copy that resumes it")]

"""Finds what keeps the next request from being answered: the errors that the file ends on, and the request's bytes."""

from collections.abc import Iterator

from inspector.integrity import request_size
from inspector.integrity.api_errors import CLEAR_IMAGES, Cause
from inspector.integrity.culprits import find_all_culprits
from inspector.integrity.failed_requests import FailedRequest, closing_failures
from inspector.integrity.faults import FaultKind, LocatedFault
from inspector.integrity.rejections import Rejection
from inspector.quantities import count_of
from inspector.text import one_line
from inspector.transcript.session import Session

# The faults that the file shows by itself, and that explain an error with that cause.
EXPLAINING_KINDS = {
    Cause.SERVER_TOOL: {FaultKind.ORPHAN_SERVER_RESULT, FaultKind.UNANSWERED_SERVER_CALL},
    Cause.TOOL_PAIRING: {
        *(FaultKind.MISSING_RESULT, FaultKind.RUNNING_CALL, FaultKind.ORPHAN_RESULT, FaultKind.LATE_RESULT),
        *(FaultKind.DUPLICATE_RESULT, FaultKind.DUPLICATE_CALL, FaultKind.NAMELESS_CALL),
    },
    Cause.CALL_ID: {FaultKind.NAMELESS_CALL},
    Cause.MEDIA: {FaultKind.BAD_IMAGE},
    Cause.THINKING: {FaultKind.UNSIGNED_THINKING},
    Cause.EMPTY_CONTENT: {FaultKind.EMPTY_TEXT, FaultKind.EMPTY_MESSAGE},
    Cause.ENCODING: {FaultKind.LONE_SURROGATE},
}
_CLEAR_IMAGES = f"{CLEAR_IMAGES} clears them"
# The advice for these causes is to check or repair, which cannot help if no block is found.
_CAUSED_BY_A_BLOCK = {*EXPLAINING_KINDS, Cause.TOOL_NAME, Cause.TOOL_REFERENCE}
_DETAILS = {
    FaultKind.BAD_CALL_ID: "holds a call whose id, {call_id}, the API refuses",
    FaultKind.BAD_TOOL_NAME: "holds a call whose tool name, {tool}, the API refuses",
    FaultKind.EMPTY_ERROR_RESULT: "holds the result of a failed call, with no text",
    FaultKind.STALE_TOOL_REFERENCE: "refers to the tool {reason}, which is no longer offered",
    FaultKind.REFUSED_SERVER_TOOL: "holds a server tool's call or result that the API refuses",
    FaultKind.REFUSED_THINKING: "holds thinking that the API refuses",
    FaultKind.REFUSED_MEDIA: "holds an image or a document that fits the API's error",
    FaultKind.REQUEST_TOO_LARGE: f"holds media in a request of {{reason}} ({_CLEAR_IMAGES})",
}


def with_evidence(session: Session, faults: list[LocatedFault]) -> list[LocatedFault]:
    """Return the faults that the file shows, with those added or made errors that its closing errors show."""
    failures = closing_failures(session)
    refusals = [failure for failure in failures if failure.cause.may_lie_in_session]
    proven: dict[object, LocatedFault] = {}  # by place, so that the latest error about a block is quoted
    is_explained = False  # the last refusal is
    for refusal, culprits in find_all_culprits(session, refusals):
        consequence = f"the session is stuck on {refusal.quote}"
        kinds = EXPLAINING_KINDS.get(refusal.cause, set())
        found = [fault for fault in faults if fault.kind in kinds and is_live(session, fault)]
        found += [_as_fault(culprit) for culprit in culprits]
        for fault in found:
            proven[_place(fault)] = fault._replace(consequence=consequence, breaks_resume=True, is_proven=True)
        is_explained = bool(found)
    faults = [fault for fault in faults if _place(fault) not in proven] + list(proven.values())
    if (refusals or len(failures) > 1) and not is_explained:  # One outage is too common to remark on.
        faults.append(_unexplained(refusals or failures))
    if not any(fault.kind is FaultKind.REQUEST_TOO_LARGE for fault in faults):
        faults += _too_many_bytes(session)
    return faults


def is_live(session: Session, fault: LocatedFault) -> bool:
    """Return whether the fault lies in what a resume sends."""
    return fault.breaks_resume or any(fault.entry in item.entries for item in session.live)


def _place(fault: LocatedFault) -> tuple[int, int, FaultKind | str]:
    """Return what tells one fault from another. One block can refer to several tools that are gone."""
    return fault.line, fault.position, fault.detail if fault.kind is FaultKind.STALE_TOOL_REFERENCE else fault.kind


def _as_fault(culprit: Rejection) -> LocatedFault:
    block = culprit.block
    detail = _DETAILS[culprit.kind].format(
        call_id=one_line(block.call_id, 60), tool=one_line(block.tool, 60), reason=one_line(culprit.reason)
    )
    return LocatedFault(culprit.kind, culprit.entry.line, detail, "", culprit.entry, culprit.position)


def _unexplained(failures: list[FailedRequest]) -> LocatedFault:
    """Report errors that lead to no block. One alone may pass, as a client often recovers by itself."""
    last = failures[-1]
    advice = last.cause.advice.removesuffix(".")
    if last.cause in _CAUSED_BY_A_BLOCK:
        advice = "No block in the file fits the error: restart the client, rewind, or compact the session"
    detail = f"ends the file on {count_of(len(failures), 'failed request')}"
    if last.cause.may_lie_in_session and len(failures) > 1:
        consequence = f"the session is stuck on {last.quote}. {advice}"
        return LocatedFault(FaultKind.STUCK, last.entry.line, detail, consequence, last.entry, is_repairable=False)
    consequence = f"the last error is {last.quote}. {advice}"
    return LocatedFault(
        FaultKind.FAILED_REQUEST, last.entry.line, detail, consequence, breaks_resume=False, is_repairable=False
    )


def _too_many_bytes(session: Session) -> Iterator[LocatedFault]:
    """Report a request near the limit or over it."""
    request = request_size.weigh_if_large(session)
    if request is None:
        return
    is_over = request_size.will_be_refused(session, request)
    blocks = request_size.media_to_clear(request, request_size.MOST_REQUEST_BYTES) if is_over else []
    for block in blocks:
        culprit = Rejection(FaultKind.REQUEST_TOO_LARGE, block.entry, block.position, request.describe())
        yield _as_fault(culprit)._replace(consequence=request_size.LIMIT_IN_WORDS)
    if not blocks:
        yield LocatedFault(
            FaultKind.REQUEST_TOO_LARGE,
            session.live[-1].entries[-1].line,
            f"ends a request of {request.describe()} ({request.remedy})",
            request_size.LIMIT_IN_WORDS,
            breaks_resume=is_over,
            is_repairable=False,
        )

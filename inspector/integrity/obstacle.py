"""Finds what stands in the way of a session's next request and does not show in its level."""

from itertools import takewhile
from typing import NamedTuple

from inspector.transcript.model import BlockKind, Role
from inspector.transcript.session import Session

_SMALL_FILE_BYTES = 20_000_000  # No request from a smaller file comes near the API's limit on bytes.


class Obstacle(NamedTuple):
    """What stands in the way, in a few words. One field at most is set."""

    stuck_reason: str = ""  # why the API will refuse the request
    oversize_note: str = ""  # It is over the limit on bytes, but this provider has answered such a request before.

    @property
    def in_words(self) -> tuple[str, str] | None:
        """A word to show in place of the level and a few more about it, or None if nothing is in the way."""
        if self.stuck_reason:
            return "stuck", self.stuck_reason
        return ("oversize", self.oversize_note) if self.oversize_note else None


def obstacle_of(session: Session) -> Obstacle:
    """Return what the session's level does not tell about its next request."""
    after_last_reply = takewhile(lambda entry: entry.role is not Role.REPLY, reversed(session.chain))
    ends_on_error = any(block.kind is BlockKind.ERROR for entry in after_last_reply for block in entry.blocks)
    if session.length < _SMALL_FILE_BYTES and not ends_on_error:
        return Obstacle()
    # A status bar asks often, so a session that can have no obstacle is spared these imports.
    from inspector.integrity import request_size

    request = request_size.weigh_if_large(session)
    excess = request.describe_excess() if request and request_size.is_over_limit(session, request) else ""
    if request and request_size.will_be_refused(session, request):
        return Obstacle(stuck_reason=excess)
    if ends_on_error and is_stuck_on_errors(session):
        return Obstacle(stuck_reason=excess or _describe_refusals(session))
    return Obstacle(oversize_note=excess)


def is_stuck_on_errors(session: Session) -> bool:
    """Return whether `check` finds that the API errors on which the session ends will come again. Slow."""
    from inspector.integrity.check import FaultKind, locate_faults
    from inspector.integrity.failed_requests import closing_refusals

    if not closing_refusals(session):
        return False
    return any(fault.is_proven or fault.kind is FaultKind.STUCK for fault in locate_faults(session))


def _describe_refusals(session: Session) -> str:
    from inspector.integrity.api_errors import Cause
    from inspector.integrity.failed_requests import closing_refusals

    refusals = closing_refusals(session)
    if refusals[-1].cause is Cause.TOO_MANY_BYTES:
        return "refused for too many bytes"
    if refusals[-1].cause is Cause.TOO_MANY_TOKENS:
        return "refused as too long"
    requests = f"{len(refusals):,} requests" if len(refusals) > 1 else "request"
    return f"the API refused the last {requests}"

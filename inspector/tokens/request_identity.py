"""Recognises the copies of a request, so that a total over several transcripts counts what was paid for once.

A fork, a continued file and a subagent's transcript may all repeat requests. Ids may be missing or shared, and a
copy may have a new time, so neither tells by itself.
"""

from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

from inspector.tokens.costs import side_requests
from inspector.transcript.model import BlockKind, Entry, Round
from inspector.transcript.session import Session
from inspector.usage import Request, Usage

_SHORTEST_UNIQUE_ID = 16  # A shorter id, such as "chatcmpl-7", is likely to be used in other sessions too.


class IdentifiedRequest(NamedTuple):
    """A request that was paid for, with a number that every copy of it has too."""

    identity: int
    time: float
    request: Round | Request

    @property
    def is_echo(self) -> bool:
        """Whether a subagent made the request, and the file only repeats it."""
        return isinstance(self.request, Request) and self.request.by_subagent


def identified_requests(session: Session) -> Iterator[IdentifiedRequest]:
    """Yield every request in the file, but for inspector's copies, which were paid for in their source."""
    reused_ids = {round_.recorded_id for round_ in session.rounds}
    last_call_id = ""
    for round_ in session.rounds:
        first_line = round_.reply.lines[0]
        if round_.usage is None and first_line.origin:
            continue
        reply_id = round_.recorded_id or round_.id or ""
        if not reply_id:
            last_call_id = _unique_call_id(round_) or last_call_id
        if not reply_id and last_call_id:  # Codex gives replies no id, and its older forks give their copies new times.
            identity = _hashed(last_call_id, round_.usage and round_.usage[:4])
        else:
            identity = _identity(reply_id, reply_id in reused_ids, first_line.timestamp, round_.usage)
        yield IdentifiedRequest(identity, first_line.time, round_)
    for request in side_requests(session, by_subagents=False) + echoes_in(session):
        seconds = Entry(0, 0, 0, 0, "", None, request.timestamp).time
        yield IdentifiedRequest(_identity(request.id, False, request.timestamp, request.usage), seconds, request)


def echoes_in(session: Session) -> list[Request]:
    """Return the subagents' requests in a session's own file. One that is a round of the file too is not among them."""
    round_ids = {round_.id for round_ in session.rounds}
    return [request for request in side_requests(session, by_subagents=True) if request.id not in round_ids]


def _unique_call_id(round_: Round) -> str:
    calls = (block for line in round_.reply.lines for block in line.blocks if block.kind is BlockKind.CALL)
    return next((call.call_id for call in calls if len(call.call_id) >= _SHORTEST_UNIQUE_ID), "")


def _identity(reply_id: str, is_reused: bool, timestamp: str, usage: Usage | None) -> int:
    """The output is no part of it, as a copy may have been made before the reply was finished."""
    is_unique = len(reply_id) >= _SHORTEST_UNIQUE_ID and not is_reused
    return _hashed(reply_id, "" if is_unique else timestamp, usage.context if usage else None)


def _hashed(*parts: object) -> int:
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=8).digest(), signed=True)

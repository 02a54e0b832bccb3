"""Totals the requests of one transcript, and gives each an identity that is the same in every copy of it.

A fork, a continued file and a subagent's transcript may all repeat requests that were paid for once. Whoever adds up
several files therefore names the requests that are counted elsewhere, and they are left out here.
"""

import time
from array import array
from collections import defaultdict
from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from inspector.analysis.waste import Waste, avoidable_cost
from inspector.catalogue.cache import Kind
from inspector.config import Config
from inspector.tokens.costs import Cost, side_requests, total_cost
from inspector.tokens.models import short_name
from inspector.transcript.model import BlockKind, Entry, Round
from inspector.transcript.session import Session
from inspector.transcript.titles import masked_title
from inspector.usage import Request, Usage

_SHORTEST_UNIQUE_ID = 16  # A shorter id, such as "chatcmpl-7", is likely to be used in other sessions too.
_LATEST_TIME = 2**35  # in seconds since the epoch; not every system can tell the day of a later one


class Spending(msgspec.Struct, frozen=True, array_like=True):
    """The requests to one model on one day."""

    day: str  # the local date, or "" if the requests record no time
    model: str
    cost: Cost
    tokens: tuple[int, int, int, int]  # uncached input, cache writes, cache reads and output


class FileTotals(msgspec.Struct, frozen=True, array_like=True):
    """What the requests that are counted in one transcript add up to."""

    spending: list[Spending] = []
    waste: list[Waste] = []
    compactions: int = 0


class FileFacts(msgspec.Struct, frozen=True, array_like=True):
    """One transcript, with all of its requests counted."""

    session_id: str  # for a subagent of Claude Code, that of the session which it worked for
    title: str
    cwd: str
    client: str  # the names of the client and of its format, for filters
    is_subagent: bool
    earlier_files: int  # how many files it continues
    first_time: float  # of its requests and compactions, in seconds since the epoch; 0 if unknown
    last_time: float
    packed_identities: bytes
    echoes: int  # So many of the last identities are of subagents' requests, which their own files may hold too.
    totals: FileTotals

    @property
    def identities(self) -> "array[int]":
        """A number for each request, which any copy of that request has too."""
        return array("q", self.packed_identities)


FACTS = Kind("facts", FileFacts)


class _Paid(NamedTuple):
    identity: int
    time: float
    request: Round | Request


def facts_of(session: Session, config: Config) -> FileFacts:
    """Return the facts about a transcript that has been read whole."""
    requests, header = list(_paid_requests(session)), session.header
    times = [paid.time for paid in requests] + [compaction.entry.time for compaction in session.compactions]
    return FileFacts(
        session_id=session.id,
        title=masked_title(session),
        cwd=header.cwd,
        client=f"{header.client or session.format.client} {session.format.name}",
        is_subagent=header.subagent,
        earlier_files=len(session.earlier_files),
        first_time=min(times, default=0),
        last_time=max(times, default=0),
        packed_identities=array("q", [paid.identity for paid in requests]).tobytes(),
        echoes=len(_echoes(session)),
        totals=_totals(session, config, requests, frozenset(), 0),
    )


def totals_without(session: Session, config: Config, repeated: frozenset[int], since: float) -> FileTotals:
    """Return the totals without the requests that have one of those identities, or were made before that time."""
    return _totals(session, config, list(_paid_requests(session)), repeated, since)


def _totals(
    session: Session, config: Config, requests: list[_Paid], repeated: frozenset[int], since: float
) -> FileTotals:
    groups: dict[tuple[str, str], list[Round | Request]] = defaultdict(list)
    skipped_rounds, repeated_rounds = set(), set()
    for identity, seconds, request in requests:
        if identity not in repeated and (seconds >= since or not since):
            groups[_day(seconds), short_name(request.model)].append(request)
        elif isinstance(request, Round):
            skipped_rounds.add(request.number)
            if identity in repeated:
                repeated_rounds.add(request.number)
    # A compaction was copied if the request that followed it was, or if nothing but copies surrounds it.
    compactions = sum(
        compaction.entry.time >= since and min(compaction.after_round + 1, len(session.rounds)) not in repeated_rounds
        for compaction in session.compactions
    )
    spending = [_spending(day, model, group, config) for (day, model), group in groups.items()]
    return FileTotals(spending, avoidable_cost(session, config, skipped_rounds), compactions)


def _spending(day: str, model: str, requests: list[Round | Request], config: Config) -> Spending:
    rounds = [request for request in requests if isinstance(request, Round)]
    cost = total_cost(rounds, [request for request in requests if isinstance(request, Request)], config)
    billed = [part for request in requests if request.usage for part in _billed(request.usage)]
    tokens = (
        sum(usage.uncached for usage in billed),
        sum(usage.cache_write for usage in billed),
        sum(usage.cache_read for usage in billed),
        sum(usage.output for usage in billed),
    )
    return Spending(day, model, cost, tokens)


def _billed(usage: Usage) -> list[Usage]:
    if usage.billing is None:
        return [usage]
    return [usage.billing.all_passes or usage, *(tokens for _, tokens in usage.billing.advisors)]


def _day(seconds: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(seconds)) if 0 < seconds < _LATEST_TIME else ""


def _paid_requests(session: Session) -> Iterator[_Paid]:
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
        yield _Paid(identity, first_line.time, round_)
    for request in side_requests(session, by_subagents=False) + _echoes(session):
        seconds = Entry(0, 0, 0, 0, "", None, request.timestamp).time
        yield _Paid(_identity(request.id, False, request.timestamp, request.usage), seconds, request)


def _echoes(session: Session) -> list[Request]:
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

"""Totals the requests of one transcript, by day and by model.

A fork, a continued file and a subagent's transcript may all repeat requests that were paid for once. Whoever adds up
several files therefore names the requests that are counted elsewhere, and they are left out here.
"""

import time
from array import array
from collections import defaultdict

import msgspec

from inspector.analysis.waste import Waste, avoidable_cost
from inspector.catalogue.cache import Kind
from inspector.config import Config
from inspector.tokens.costs import Cost, total_cost
from inspector.tokens.models import short_name
from inspector.tokens.request_identity import IdentifiedRequest, echoes_in, identified_requests
from inspector.transcript.model import Round
from inspector.transcript.session import Session
from inspector.transcript.titles import masked_title
from inspector.usage import Request, Usage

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


def facts_of(session: Session, config: Config) -> FileFacts:
    """Return the facts about a transcript that has been read whole."""
    requests, header = list(identified_requests(session)), session.header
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
        echoes=len(echoes_in(session)),
        totals=_totals(session, config, requests, frozenset(), 0),
    )


def totals_without(session: Session, config: Config, repeated: frozenset[int], since: float) -> FileTotals:
    """Return the totals without the requests that have one of those identities, or were made before that time."""
    return _totals(session, config, list(identified_requests(session)), repeated, since)


def _totals(
    session: Session, config: Config, requests: list[IdentifiedRequest], repeated: frozenset[int], since: float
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

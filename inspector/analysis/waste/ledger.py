"""Prices the needless text in each request (a *round*), and each miss of the prompt cache, and totals them by cause."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass

import msgspec

from inspector.analysis.cache_misses import Reason, cache_miss
from inspector.analysis.waste.needless import Needless, Request, needless_by_request
from inspector.analysis.waste.rates import Rates, rates_of
from inspector.config import Config
from inspector.quantities import format_known_dollars
from inspector.transcript.model import Block
from inspector.transcript.session import Session

_EXAMPLES = 5
# The user can do nothing about a miss that nothing explains, and one after a compaction or a rewind is its price.
_KIND_OF_MISS = {Reason.PAUSE: "cache_expired", Reason.MODEL: "cache_broken", Reason.SETUP: "cache_broken"}
_NO_RATES = Rates(0, 0, 0)


class Example(msgspec.Struct, frozen=True):
    """One case of a cause, such as one large result."""

    round: int
    tokens: int  # summed over the requests that paid for it
    cost_usd: float | None
    size: int  # its tokens in one request
    requests: int  # how many paid for it


class Waste(msgspec.Struct, frozen=True):
    """The avoidable cost of one cause."""

    kind: str  # a key of `CAUSES`
    tokens: int  # summed over the requests that paid for them
    cost_usd: float | None  # None if one of those requests has no known price
    known_usd: float = 0  # for the requests that have a price
    count: int = 0  # of cases
    examples: tuple[Example, ...] = ()  # the costliest cases, costliest first

    @property
    def amount(self) -> str:
        """The cost, such as "$1.23" or "≥$1.23", or "" if none of it is known."""
        is_complete = self.cost_usd is not None
        return format_known_dollars(self.known_usd, is_complete) if is_complete or self.known_usd else ""


@dataclass(slots=True)
class Charge:
    """What the requests paid for one case."""

    kind: str
    round: int
    size: int
    requests: int
    known_usd: float
    is_priced: bool
    block: Block | None = None  # the result, unless the case is a miss of the cache
    whole_miss: int = 0  # for a miss, all its tokens; `size` leaves out those that are charged as needless

    @property
    def example(self) -> Example:
        cost = self.known_usd if self.is_priced else None
        return Example(self.round, self.size * self.requests, cost, self.size, self.requests)


def avoidable_cost(session: Session, config: Config, skip: Container[int] = ()) -> list[Waste]:
    """Return the avoidable cost of the session's own requests for each cause that has any, costliest first.

    The requests of the rounds in `skip` are not charged. What those rounds put into the context is still charged to
    the later requests that carried it, so a fork adds only what it paid itself.
    """
    return totals_of(charges_of(session, config, skip))


def totals_of(charges: list[Charge]) -> list[Waste]:
    """Total the charges by cause, keeping their order for the examples."""
    by_kind: dict[str, list[Charge]] = defaultdict(list)
    for charge in charges:
        by_kind[charge.kind].append(charge)
    totals = []
    for kind, cases in by_kind.items():
        known_usd, tokens = sum(case.known_usd for case in cases), sum(case.size * case.requests for case in cases)
        cost = known_usd if all(case.is_priced for case in cases) else None
        examples = tuple(case.example for case in cases[:_EXAMPLES])
        totals.append(Waste(kind, tokens, cost, known_usd, len(cases), examples))
    return sorted(totals, key=lambda waste: (waste.known_usd, waste.tokens), reverse=True)


def charges_of(session: Session, config: Config, skip: Container[int] = ()) -> list[Charge]:
    """Return every case that a request paid for, costliest first."""
    requests = needless_by_request(session)
    # For each round, these sum over its own request and all the later ones that inherit its context. The pass runs
    # backwards, so a stretch of text is priced once, and not once for every request that carried it.
    paying, unpriced, cached_rates = [0] * len(requests), [0] * len(requests), [0.0] * len(requests)
    surcharges: dict[Needless, float] = defaultdict(float)  # what it cost beyond the cache's price
    charges = []
    for round_ in reversed(session.rounds):
        number, usage, request = round_.number, round_.usage, requests[round_.number]
        before = requests[request.previous]
        if usage and usage.context and request.previous and number not in skip:
            miss = cache_miss(session, session.rounds[request.previous - 1], round_)
            if request.latest or miss:
                known_rates = rates_of(round_.model, usage, config)
                rates = known_rates or _NO_RATES
                paying[number] += 1
                unpriced[number] += known_rates is None
                cached_rates[number] += rates.cached
                surcharge, missed = rates.fresh - rates.cached, miss.tokens if miss else 0
                for needless, tokens in _not_from_cache(request, usage.context - usage.cache_read, usage.cache_read):
                    surcharges[needless] += tokens * surcharge
                    missed -= tokens if needless.first_request != number else 0
                if miss and missed > 0 and (kind := _KIND_OF_MISS.get(miss.reason)):
                    paid = missed * max(surcharge, 0), known_rates is not None
                    charges.append(Charge(kind, number, missed, 1, *paid, whole_miss=miss.tokens))
        needless_ = request.latest
        while needless_ and needless_ is not before.latest:
            if paying[number]:
                dollars = needless_.tokens * cached_rates[number] + surcharges.pop(needless_, 0)
                case = needless_.kind, needless_.round, needless_.tokens, paying[number]
                charges.append(Charge(*case, dollars, not unpriced[number], needless_.block))
            needless_ = needless_.earlier
        if request.inherits:
            paying[request.previous] += paying[number]
            unpriced[request.previous] += unpriced[number]
            cached_rates[request.previous] += cached_rates[number]
    return sorted(charges, key=lambda charge: (-charge.known_usd, -charge.size * charge.requests, charge.round))


def _not_from_cache(request: Request, fresh: int, cached: int) -> Iterator[tuple[Needless, int]]:
    """Yield the needless tokens among the last `fresh` of a request. The cache always holds a request's start."""
    start = request.end - fresh if cached else -1
    needless = request.latest
    while needless and needless.end > start and fresh > 0:
        tokens = min(needless.tokens, needless.end - start, fresh)
        yield needless, tokens
        fresh -= tokens
        needless = needless.earlier

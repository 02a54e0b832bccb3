"""Works out what requests cost in dollars, at the API's list prices or as the client recorded it.

`request_cost` prices one request, and `paid_requests` lists those of one transcript. A `Cost` is a total over
requests, with what it leaves out.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import fsum

from inspector.config import Config
from inspector.quantities import count_of, format_dollars
from inspector.text import one_line
from inspector.tokens.models import WEB_SEARCH_USD, model_named, short_name
from inspector.tokens.size import PLACEHOLDER_OUTPUT, true_output
from inspector.transcript.model import Round
from inspector.transcript.session import Session
from inspector.usage import Billing, Request, Usage

_CHARACTERS_PER_TOKEN = 4
_MODELS_NAMED = 3
_MODEL_NAME_CHARS = 80


@dataclass(frozen=True)
class Cost:
    """What some requests cost, and the ways in which that may fall short of what was paid."""

    known_usd: float = 0.0  # for the requests that have a price
    requests: int = 0  # that have usage, with or without a price
    unpriced_requests: int = 0
    unpriced_models: tuple[str, ...] = ()
    unmeasured_replies: int = 0  # They record no usage.
    uncounted_outputs: int = 0  # replies that record a placeholder for their output tokens, as older clients do
    missing_transcripts: int = 0  # subagents that ran, and whose files are gone or cannot be read
    is_complete: bool = True  # Nothing is known to be left out of `known_usd`.

    @property
    def usd(self) -> float | None:
        """The cost of all the recorded usage, or None if there is none or a price is unknown."""
        return self.known_usd if self.requests and not self.unpriced_requests else None

    @property
    def amount(self) -> str:
        """The cost in a word or three: "$1.23", "at least $1.23" or "not known"."""
        if self.requests == self.unpriced_requests:
            return "not known"
        dollars = format_dollars(self.known_usd)
        return dollars if self.is_complete else f"at least {dollars}"

    @property
    def gaps(self) -> list[str]:
        """What `known_usd` leaves out, in words."""
        gaps = []
        if self.unpriced_requests:
            names = [one_line(name, _MODEL_NAME_CHARS) or "an unnamed model" for name in self.unpriced_models]
            named = ", ".join(names[:_MODELS_NAMED]) + (" and others" if len(names) > _MODELS_NAMED else "")
            gaps.append(f"no price for {count_of(self.unpriced_requests, 'request')} to {named}")
        if self.unmeasured_replies:
            gaps.append(f"no usage recorded for {count_of(self.unmeasured_replies, 'request')}")
        if self.uncounted_outputs:
            gaps.append(f"no true output count for {count_of(self.uncounted_outputs, 'request')}")
        if self.missing_transcripts:
            gaps.append(f"no transcript for {count_of(self.missing_transcripts, 'subagent')}")
        return gaps


def sum_of(costs: Sequence[Cost]) -> Cost:
    """Return the cost of several sets of requests together."""
    return Cost(
        known_usd=fsum(cost.known_usd for cost in costs),
        requests=sum(cost.requests for cost in costs),
        unpriced_requests=sum(cost.unpriced_requests for cost in costs),
        unpriced_models=tuple(sorted({model for cost in costs for model in cost.unpriced_models})),
        unmeasured_replies=sum(cost.unmeasured_replies for cost in costs),
        uncounted_outputs=sum(cost.uncounted_outputs for cost in costs),
        missing_transcripts=sum(cost.missing_transcripts for cost in costs),
        is_complete=all(cost.is_complete for cost in costs),
    )


def request_cost(model: str, usage: Usage, config: Config) -> float | None:
    """Return the dollars for one request, or None if a model that worked on it has no known price.

    A price in the config comes first, then the cost that the client recorded, then the list price.
    """
    facts, billing = model_named(model, config), usage.billing
    if billing is None:
        return facts.cost(usage)
    if billing.recorded_usd is not None and not facts.is_price_set:
        return billing.recorded_usd
    costs = [facts.cost((billing.all_passes or usage)._replace(billing=billing))]
    for advisor, tokens in billing.advisors:  # An advisor runs in the same region, but never in fast mode.
        costs.append(model_named(advisor, config).cost(tokens._replace(billing=Billing(regional=billing.regional))))
    if None in costs:
        return None
    return sum(cost or 0 for cost in costs) + billing.web_searches * WEB_SEARCH_USD


def round_cost(round_: Round, config: Config) -> float | None:
    """Return the dollars for one round, or None if it records no usage or a price is unknown."""
    return request_cost(round_.model, round_.usage, config) if round_.usage else None


def requests_of(rounds: Iterable[Round]) -> Iterator[Request]:
    """Yield the request of each round that records its usage."""
    for round_ in rounds:
        if round_.usage:
            yield Request(round_.id or "", round_.model, round_.usage, round_.reply.lines[0].timestamp)


def side_requests(session: Session, by_subagents: bool) -> list[Request]:
    """Return the requests in a transcript that are no rounds: either its subagents', or the session's own."""
    requests = [request for request in session.header.side_requests if request.by_subagent == by_subagents]
    # A reply that is spread over several records repeats its usage, and the last of them has the final count.
    return list({request.id or position: request for position, request in enumerate(requests)}.values())


def paid_requests(session: Session) -> list[Request]:
    """Return every request of the session's own, history and abandoned branches included, and no subagent's."""
    return [*requests_of(session.rounds), *side_requests(session, by_subagents=False)]


def session_cost(session: Session, config: Config) -> Cost:
    """Return what the session's own requests cost."""
    return total_cost(session.rounds, side_requests(session, by_subagents=False), config)


def total_cost(rounds: Iterable[Round], others: Iterable[Request], config: Config, missing: int = 0) -> Cost:
    """Return what some rounds and some other requests cost. `missing` counts transcripts that should be among them."""
    requests = [(request.model, request.usage) for request in others]
    unmeasured = uncounted = 0
    for round_ in rounds:
        if round_.usage:
            requests.append((round_.model, round_.usage))
            uncounted += _has_placeholder_output(round_, round_.usage)
        elif not round_.reply.lines[0].origin:  # A reply that inspector copied was paid for in its source.
            unmeasured += 1
    known_usd, unpriced, unpriced_models = 0.0, 0, set()
    for model, usage in requests:
        dollars = request_cost(model, usage, config)
        if dollars is None:
            unpriced += 1
            unpriced_models.add(short_name(_model_without_price(model, usage, config)))
        else:
            known_usd += dollars
    cost = Cost(known_usd, len(requests), unpriced, tuple(sorted(unpriced_models)), unmeasured, uncounted, missing)
    return replace(cost, is_complete=not cost.gaps)


def _model_without_price(model: str, usage: Usage, config: Config) -> str:
    advisors = [advisor for advisor, _ in usage.billing.advisors] if usage.billing else []
    return next(name for name in (model, *advisors) if model_named(name, config).price is None)


def _has_placeholder_output(round_: Round, usage: Usage) -> bool:
    if usage.output >= PLACEHOLDER_OUTPUT:
        return False
    characters = sum(block.size for line in round_.reply.lines for block in line.blocks)
    return true_output(usage, characters // _CHARACTERS_PER_TOKEN) is None

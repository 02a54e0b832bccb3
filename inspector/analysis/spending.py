"""Divides what a session's own requests cost by the way in which their tokens were billed."""

import msgspec

from inspector.analysis.waste.rates import rates_of
from inspector.quantities import format_known_dollars
from inspector.tokens.context_status import ContextStatus
from inspector.tokens.costs import paid_requests, request_cost

_NAMES = {
    "cached_input": "re-reading the context",
    "fresh_input": "new or uncached input",
    "output": "the model's output",
    "other": "not itemised",
}
_MEANINGS = {
    "cached_input": "Every request reads the whole context again. That is cheap from the cache, but it adds up.",
    "fresh_input": "New text, and old text that the cache had lost, at the full price or more.",
    "output": "All that the model wrote, tool calls included.",
    "other": "Web searches, advisors, or a cost that the client recorded for a model whose prices are not known.",
}
_HALF_A_CENT = 0.005


class Spending(msgspec.Struct, frozen=True):
    """One part of a session's cost."""

    kind: str
    tokens: int  # summed over all requests
    known_usd: float  # for the requests that have a price
    is_complete: bool  # All of its tokens are recorded, and have a price.

    @property
    def name(self) -> str:
        return _NAMES[self.kind]

    @property
    def meaning(self) -> str:
        """What this part pays for, in a sentence or two."""
        return _MEANINGS[self.kind]

    @property
    def amount(self) -> str:
        """The cost, such as "$1.23" or "≥$1.23", or "" if none of it is known."""
        return format_known_dollars(self.known_usd, self.is_complete) if self.known_usd else ""


def spending_of(status: ContextStatus) -> list[Spending]:
    """Return the parts, costliest first. Their dollars add up to the session's known cost."""
    session, config, total = status.session, status.config, status.own_cost
    tokens, dollars = dict.fromkeys(_NAMES, 0), dict.fromkeys(_NAMES, 0.0)
    for request in paid_requests(session):
        usage = request.usage
        cost = request_cost(request.model, usage, config)
        rates = None if cost is None else rates_of(request.model, usage, config)
        dollars["other"] += cost or 0
        counts = usage.cache_read, usage.context - usage.cache_read, usage.output
        for kind, count, rate in zip(_NAMES, counts, rates or (0, 0, 0), strict=False):
            tokens[kind] += count
            dollars[kind] += count * rate
            dollars["other"] -= count * rate
    is_whole = not (total.unpriced_requests or total.unmeasured_replies)
    parts = [
        Spending(kind, tokens[kind], dollars[kind], is_whole and not (kind == "output" and total.uncounted_outputs))
        for kind in _NAMES
        if tokens[kind] or dollars[kind] > _HALF_A_CENT
    ]
    return sorted(parts, key=lambda part: (part.known_usd, part.tokens), reverse=True)

"""What one request paid for a token, by the way in which the token was billed."""

from typing import NamedTuple

from inspector.config import Config
from inspector.tokens.models import model_named
from inspector.usage import Usage

_ONE_CACHED = Usage(cache_read=1)


class Rates(NamedTuple):
    """Dollars for one token of one request."""

    cached: float  # read from the prompt cache
    fresh: float  # any other input: the request's own mix of cache writes and uncached tokens
    output: float


def rates_of(model: str, usage: Usage, config: Config) -> Rates | None:
    """Return the request's rates, or None if the model has no known price.

    Where the client recorded the cost, the list prices are scaled to add up to it.
    """
    facts = model_named(model, config)
    price, billing = facts.price, usage.billing
    if price is None:
        return None
    factor = price.factor(usage)
    if billing and billing.recorded_usd is not None and not facts.is_price_set:
        listed = price.of_tokens(usage)
        factor = billing.recorded_usd / listed if listed else 0
    fresh = Usage(usage.uncached, usage.cache_write, 0, 0, usage.cache_write_hour)
    return Rates(
        price.of_tokens(_ONE_CACHED) * factor,
        price.of_tokens(fresh) / max(fresh.context, 1) * factor,
        price.output / 1e6 * factor,
    )

"""Tells which of the API's two prompt caches a client pays for: the one that lives for an hour, or the short one."""

from collections.abc import Sequence

from inspector.transcript.model import Round
from inspector.usage import LONG_CACHE_MINUTES, SHORT_CACHE_MINUTES

_RECENT_ROUNDS = 5  # A single request may have written nothing to the cache.


def lives_an_hour(rounds: Sequence[Round], after_round: int | None = None) -> bool:
    """Return whether the cache lives for an hour after the round with that number, or else after the last."""
    end = len(rounds) if after_round is None else after_round
    return any(round_.usage and round_.usage.cache_write_hour for round_ in rounds[max(end - _RECENT_ROUNDS, 0) : end])


def cache_minutes(rounds: Sequence[Round], after_round: int | None = None) -> int:
    """Return for how many minutes it lives."""
    return LONG_CACHE_MINUTES if lives_an_hour(rounds, after_round) else SHORT_CACHE_MINUTES

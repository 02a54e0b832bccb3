"""The tokens that one request to a model used, as a transcript records them or as the API reports them."""

from __future__ import annotations

from typing import NamedTuple

# How long the API keeps a request in its prompt cache: by default, and when the client pays for the longer time.
SHORT_CACHE_MINUTES = 5
LONG_CACHE_MINUTES = 60


class Usage(NamedTuple):
    """The tokens of one request, by how they are billed."""

    uncached: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0
    cache_write_hour: int = 0  # the part of `cache_write` that lives for an hour
    billing: Billing | None = None  # None for most requests, whose cost follows from the counts above

    @property
    def context(self) -> int:
        """The number of tokens that the model read."""
        return self.uncached + self.cache_write + self.cache_read


class Billing(NamedTuple):
    """What decides a request's cost beside the size of its context and of its reply."""

    fast: bool = False  # It ran in fast mode.
    regional: bool = False  # It had to run in one region.
    web_searches: int = 0
    all_passes: Usage | None = None  # the billed tokens, if the server ran the model several times for this reply
    advisors: tuple[tuple[str, Usage], ...] = ()  # each other model that the server consulted, with its tokens
    recorded_usd: float | None = None  # the cost as the client itself recorded it


class Request(NamedTuple):
    """One request that was paid for."""

    id: str  # the same in every file that holds a copy of it; empty if the format records none
    model: str
    usage: Usage
    timestamp: str
    by_subagent: bool = False

"""The tokens that one request to a model used, as a transcript records them or as the API reports them."""

from typing import NamedTuple


class Usage(NamedTuple):
    """The tokens of one request, by how they are billed."""

    uncached: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0
    cache_write_hour: int = 0  # the part of `cache_write` that lives for an hour

    @property
    def context(self) -> int:
        """The number of tokens that the model read."""
        return self.uncached + self.cache_write + self.cache_read

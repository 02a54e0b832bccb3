"""What we know of each model. The facts are in models.json; the first row that matches counts."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import orjson

from inspector.usage import Usage

CACHE_WRITE, CACHE_WRITE_HOUR, CACHE_READ = 1.25, 2.0, 0.1  # times the price of input
_DECORATION = re.compile(r"-\d{8}.*|@.*|\[1m\]|-v\d.*")


class Model(NamedTuple):
    match: str
    window: int
    family: str  # of tokenizers
    auto_compact_window: int = 0  # 0: the window
    price: tuple[float, float] | None = None  # dollars for a million tokens in and out
    waits_for_refusal: bool = False  # today's client compacts it only after "prompt is too long"

    def cost(self, usage: Usage) -> float | None:
        """Dollars for one request. An unknown model has no price."""
        if self.price is None:
            return None
        written = (usage.cache_write - usage.cache_write_hour) * CACHE_WRITE + usage.cache_write_hour * CACHE_WRITE_HOUR
        read = usage.uncached + written + usage.cache_read * CACHE_READ
        return (read * self.price[0] + usage.output * self.price[1]) / 1e6


def short_name(model: str) -> str:
    return _DECORATION.sub("", model).rpartition("claude-")[2]


@lru_cache(maxsize=256)
def model_named(model: str) -> Model:
    rows = orjson.loads(Path(__file__).with_name("models.json").read_bytes())
    return next(Model(**row) for row in rows if re.search(row["match"], short_name(model).replace(".", "-")))

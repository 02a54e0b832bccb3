"""Looks up the window, tokenizer and price of a model by its name.

The facts are in models.json, one row for each `Model`. The first row whose pattern matches counts, and the last row
matches every name. A model's window is the most tokens that one request to it can hold.
"""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import orjson

from inspector.usage import Usage

# The prices of cached tokens, as multiples of the price of input.
CACHE_WRITE = 1.25
CACHE_WRITE_HOUR = 2.0
CACHE_READ = 0.1

_MODELS_FILE = Path(__file__).with_name("models.json")
# What providers and clients append to a name: a date, "@version", an option in brackets, or "-v1:0".
_NAME_SUFFIX = re.compile(r"-\d{8}.*|@.*|\[\w+\]|-v\d.*")


class Model(NamedTuple):
    """The facts about the models whose names match one pattern."""

    match: str  # a regular expression that is searched for in the short name
    window: int
    family: str  # names the tokenizer, and so the weights that estimate its tokens
    auto_compact_window: int = 0  # a smaller window by which the client decides when to compact; 0 if there is none
    price: tuple[float, float] | None = None  # dollars for a million tokens of input and of output
    waits_for_refusal: bool = False  # a recent client compacts only after the API has answered "prompt is too long"

    def cost(self, usage: Usage) -> float | None:
        """Return the list price of one request in dollars, or None if the model's price is unknown."""
        if self.price is None:
            return None
        input_price, output_price = self.price
        short_lived_writes = usage.cache_write - usage.cache_write_hour
        weighted_writes = short_lived_writes * CACHE_WRITE + usage.cache_write_hour * CACHE_WRITE_HOUR
        weighted_input = usage.uncached + weighted_writes + usage.cache_read * CACHE_READ
        return (weighted_input * input_price + usage.output * output_price) / 1e6


def short_name(model: str) -> str:
    """Return a model's name without its maker, date or version: "claude-opus-4-5-20251101" gives "opus-4-5"."""
    return _NAME_SUFFIX.sub("", model).rpartition("claude-")[2]


def is_claude(model: str) -> bool:
    """Return whether the name is that of one of Anthropic's models. Any client can also run those of other makers."""
    return "claude" in model


@lru_cache(maxsize=256)
def model_named(model: str) -> Model:
    """Return the facts about a model. An unknown model gets a common window and no price."""
    name = short_name(model).replace(".", "-")
    rows = orjson.loads(_MODELS_FILE.read_bytes())
    return next(Model(**row) for row in rows if re.search(row["match"], name))

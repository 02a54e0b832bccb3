"""Looks up the window, tokenizer and price of a model by its name.

The facts are in models.json, one row for each `Model`. The first row whose pattern matches counts, and the last row
matches every name. The user's config can add a model or correct one. A model's window is the most tokens that one
request to it can hold.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from inspector.config import Config, ModelSettings
from inspector.transcript import safe_json
from inspector.usage import Billing, Usage

# The usual prices of cached tokens, as multiples of the price of input.
CACHE_WRITE = 1.25
CACHE_WRITE_HOUR = 2.0
CACHE_READ = 0.1
REGIONAL_FACTOR = 1.1
WEB_SEARCH_USD = 0.01

_TOKEN_PRICES = ("input", "output", "cache_read", "cache_write", "cache_write_hour")
_MODELS_FILE = Path(__file__).with_name("models.json")
# Providers put their own name before that of a Claude model, and a date, "@version", "-v1:0" or "[1m]" after it.
_CLAUDE_NAME = re.compile(r"(?:.*[./:_-])?claude-(.+?)(?:-\d{8}.*|@.*|-v\d.*|-latest)?(?:\[\w+\])?")
_OPTION = re.compile(r"\[\w+\]$")
# What Claude Code 2.1.358 takes each of its aliases for.
_LATEST_MODELS = {
    "opus": "claude-opus-5-6",
    "sonnet": "claude-sonnet-5-6",
    "haiku": "claude-haiku-5-5",
    "fable": "claude-fable-5-2",
}
_OTHER_ALIASES = {"default": "opus", "best": "opus", "opusplan": "sonnet"}


class Price(NamedTuple):
    """A model's list prices, in dollars for a million tokens."""

    input: float
    output: float
    cache_read: float | None = None  # None, here and in the next two: the usual multiple of `input`
    cache_write: float | None = None
    cache_write_hour: float | None = None
    fast_factor: float = 1  # Fast mode multiplies every price by this.
    long_prompt_above: int = 0  # A request that reads more tokens than this has every price multiplied by the next.
    long_prompt_factor: float = 1

    def of_tokens(self, usage: Usage) -> float:
        """Return the dollars for these tokens at the base prices."""
        read = self.input * CACHE_READ if self.cache_read is None else self.cache_read
        write = self.input * CACHE_WRITE if self.cache_write is None else self.cache_write
        write_hour = self.input * CACHE_WRITE_HOUR if self.cache_write_hour is None else self.cache_write_hour
        written_for_an_hour = min(usage.cache_write_hour, usage.cache_write)
        writes = (usage.cache_write - written_for_an_hour) * write + written_for_an_hour * write_hour
        return (usage.uncached * self.input + writes + usage.cache_read * read + usage.output * self.output) / 1e6

    def factor(self, request: Usage) -> float:
        """Return how many times the base prices a request pays, for its length, its speed and its region."""
        factor = self.long_prompt_factor if 0 < self.long_prompt_above < request.context else 1.0
        return factor * self.factor_of_mode(request.billing) if request.billing else factor

    def factor_of_mode(self, billing: Billing) -> float:
        """Return how many times the base prices a request pays for its speed and its region."""
        return (self.fast_factor if billing.fast else 1) * (REGIONAL_FACTOR if billing.regional else 1)


class Model(NamedTuple):
    """The facts about the models whose names match one pattern."""

    match: str  # a regular expression that is searched for in the short name
    window: int
    family: str  # names the tokenizer, and so the weights that estimate its tokens
    auto_compact_window: int = 0  # a smaller window by which Claude Code decides when to compact; 0 if there is none
    price: Price | None = None
    waits_for_refusal: bool = False  # a recent Claude Code compacts only after the API answers "prompt is too long"
    has_large_window: bool = False  # a window of a million tokens can be chosen in place of `window`
    is_listed: bool = True  # Claude Code knows this very model. For any other, `window` is only a usual figure.
    is_window_set: bool = False  # `window` comes from the user's config
    is_price_set: bool = False  # so does the price, or a part of it

    def billed_like(self, request: Usage | None) -> "Model":
        """Return the model with the prices of that request's speed and region, for requests that we imagine."""
        if self.price is None or request is None or request.billing is None:
            return self
        factor = self.price.factor_of_mode(request.billing)
        prices = {name: dollars * factor for name in _TOKEN_PRICES if (dollars := getattr(self.price, name))}
        return self._replace(price=self.price._replace(**prices))

    def cost(self, usage: Usage) -> float | None:
        """Return the dollars for the tokens of one request, or None if the model's price is unknown.

        `costs.request_cost` adds what a recorded request paid beside this model's tokens.
        """
        return None if self.price is None else self.price.of_tokens(usage) * self.price.factor(usage)


def short_name(model: str) -> str:
    """Return "opus-4-5" for "claude-opus-4-5-20251101", and the whole name for a model of another maker."""
    match = _CLAUDE_NAME.fullmatch(model)
    return match[1] if match else model


def is_claude(model: str) -> bool:
    """Return whether the name is that of one of Anthropic's models. Any client can also run those of other makers."""
    return "claude" in model


def resolve_alias(model: str, env: Mapping[str, str] | None = None) -> str:
    """Return the model that an alias of Claude Code stands for, such as "opus". Any other name is returned as it is.

    An option such as "[1m]" stays on the name. `env` is the client's environment, in which variables such as
    `ANTHROPIC_DEFAULT_OPUS_MODEL` give an alias another meaning.
    """
    name = _OPTION.sub("", model)
    alias = _OTHER_ALIASES.get(name.lower(), name.lower())
    if alias not in _LATEST_MODELS:
        return model
    resolved = (env or {}).get(f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL") or _LATEST_MODELS[alias]
    return resolved if _OPTION.search(resolved) else resolved + model[len(name) :]


@lru_cache(maxsize=256)
def model_key(model: str) -> str:
    """Return the form of a name that is the same for every spelling of one model."""
    return short_name(_OPTION.sub("", resolve_alias(model)).lower()).replace(".", "-")


def model_named(model: str, config: Config | None = None) -> Model:
    """Return the facts about a model, as `config` corrects them. An unknown model gets a usual window and no price."""
    key = model_key(model)
    if config and config.models:
        settings = config.models.get(model) or next(
            (settings for name, settings in config.models.items() if model_key(name) == key), None
        )
        if settings:
            return _corrected(_listed(key), settings)
    return _listed(key)


@lru_cache(maxsize=256)
def _listed(key: str) -> Model:
    row = next(row for row in safe_json.loads(_MODELS_FILE.read_bytes()) if re.search(row["match"], key))
    return Model(**row | {"price": Price(**row["price"]) if "price" in row else None})


@lru_cache(maxsize=256)
def _corrected(model: Model, settings: ModelSettings) -> Model:
    if settings.window:
        model = model._replace(window=settings.window, is_window_set=True)
    prices = {name: value for name in Price._fields if (value := getattr(settings, name)) is not None}
    if prices and model.price:
        return model._replace(price=model.price._replace(**prices), is_price_set=True)
    if "input" in prices and "output" in prices:
        return model._replace(price=Price(**prices), is_price_set=True)
    return model

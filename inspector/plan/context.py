"""What a strategy sees: the sizes, kinds and times of the live items."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from inspector.config import Config
from inspector.errors import BadInput
from inspector.plan.plan import Basis
from inspector.tokens.estimate import Estimator
from inspector.tokens.gauge import measure
from inspector.tokens.ledger import Ledger, Sized
from inspector.tokens.limits import Limits
from inspector.transcript.model import PENDING, Block, Item, Kind
from inspector.transcript.reader import open_session

_DENSER_THAN_OUTPUT = 1.1
_EMPTY_SUMMARY_TOKENS = 250
_ROUND_SHARE, _EARLIER_SHARE = 0.06, 0.4  # what a summary keeps of each, until it fills its budget


Weight = Callable[[Sized], float]


def without_thinking(item: Sized) -> int:
    """What an item weighs after the first edit."""
    return item.tokens - item.thinking


def _told(item: Sized) -> float:
    return item.tokens * (_ROUND_SHARE if item.key > 0 else _EARLIER_SHARE)


def _typed(item: Sized) -> int:
    return item.typed


def _no_history(source: str, key: int) -> Sized:
    raise BadInput(f"round {key} is not in the context")


@dataclass(frozen=True, eq=False)
class Context:
    items: Sequence[Sized]  # without the unanswered prompt
    tokens: int
    overhead: int
    limits: Limits
    estimator: Estimator
    pending: int = 0  # tokens of the unanswered prompt
    basis: Basis = Basis()  # noqa: RUF009 (immutable)
    summary_chars: int = 12_000
    summary_tokens: int | None = None  # if the summary's size is known or set
    notes_cover: int | None = None  # the last round that the session's notes cover; None: all
    history: Callable[[str, int], Sized] = _no_history

    @cached_property
    def keys(self) -> tuple[int, ...]:
        return tuple([each.key for each in self.items])

    @cached_property
    def positions(self) -> dict[int, int]:
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    def sized(self, key: int, source: str = "") -> Sized:
        at = None if source else self.positions.get(key)
        return self.history(source, key) if at is None else self.items[at]

    def blocks(self) -> Iterator[tuple[int, str, Block, int]]:
        """Every live block in order, as (key, ref, block, tokens)."""
        for each in self.items:
            for ref, block, tokens in zip(each.refs, each.blocks, each.sizes, strict=True):
                yield each.key, ref, block, tokens

    def place_of(self, keys: Sequence[int]) -> range | None:
        """Where the keys lie, if they are live and follow one another."""
        start = self.positions.get(keys[0]) if keys else None
        if start is None or self.keys[start : start + len(keys)] != keys:
            return None
        return range(start, start + len(keys))

    def total(self, weight: Weight, keys: Sequence[int], source: str = "") -> float:
        """From running totals where it can, so that a prediction follows the cursor however long the session."""
        if source or (place := self.place_of(keys)) is None:
            return sum(weight(self.sized(key, source)) for key in keys)
        running = self.running(weight)
        return running[place.stop] - running[place.start]

    def running(self, weight: Weight) -> list[float]:
        if weight not in self._running:
            self._running[weight] = list(accumulate(map(weight, self.items), initial=0))
        return self._running[weight]

    @cached_property
    def _running(self) -> dict[Weight, list[float]]:
        return {}

    def expected_summary(self, ranges: Sequence[Sequence[int]], budget_chars: int | None) -> int:
        """Tokens of a summary of those keys that is not written yet."""
        if self.summary_tokens is not None:
            return self.summary_tokens
        characters = self.summary_chars if budget_chars is None else budget_chars
        budget = characters * _DENSER_THAN_OUTPUT / self.estimator.chars_per_token[Kind.RESULT]
        told, typed = (sum(self.total(weight, keys) for keys in ranges) for weight in (_told, _typed))
        return round(_EMPTY_SUMMARY_TOKENS + min(budget, told) + typed)


class Sources:
    """The session's ledger under "", and those of the other transcripts that a plan takes rounds from."""

    def __init__(self, ledger: Ledger, config: Config) -> None:
        self._ledgers, self._config = {"": ledger}, config

    def __getitem__(self, source: str) -> Ledger:
        if source not in self._ledgers:
            self._ledgers[source] = Ledger(measure(open_session(Path(source)), self._config))
        return self._ledgers[source]

    def item(self, source: str, key: int) -> Item:
        session = self[source].session
        return session.originals[key] if source else session.item(key)

    def sized(self, source: str, key: int) -> Sized:
        try:
            return self[source].history[key] if source else self[source].sized(key)
        except KeyError:
            raise BadInput(f"{self[source].session.path} has no round {key}") from None


def context_of(ledger: Ledger, config: Config, sources: Sources | None = None) -> Context:
    gauge, session, items = ledger.gauge, ledger.session, ledger.live
    waiting = bool(items) and items[-1].key == PENDING
    return Context(
        items=items[:-1] if waiting else items,
        tokens=gauge.tokens,
        overhead=gauge.overhead,
        limits=gauge.limits,
        estimator=gauge.estimator,
        pending=items[-1].tokens if waiting else 0,
        basis=Basis(session.id, session.length, len(session.rounds), len(session.compactions)),
        summary_chars=config.summary.budget_chars,
        history=(sources or Sources(ledger, config)).sized,
    )

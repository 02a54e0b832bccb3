"""What a strategy sees: the sizes, kinds and times of the live items."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from operator import attrgetter
from pathlib import Path

from inspector.config import Config
from inspector.errors import BadInput
from inspector.plan.plan import SessionRevision
from inspector.tokens.block_sizes import BlockSizes, SizedItem
from inspector.tokens.context_status import measure_context
from inspector.tokens.estimator import Estimator
from inspector.tokens.limits import Limits
from inspector.transcript.model import PENDING_KEY, Block, BlockKind, Item
from inspector.transcript.reader import open_session

_DENSER_THAN_OUTPUT = 1.1
_EMPTY_SUMMARY_TOKENS = 250
_ROUND_SHARE, _EARLIER_SHARE = 0.06, 0.4  # what a summary keeps of each, until it fills its budget


def _no_history(source: str, key: int) -> SizedItem:
    raise BadInput(f"round {key} is not in the context")


@dataclass(frozen=True, eq=False)
class Context:
    items: Sequence[SizedItem]  # without the unanswered prompt
    tokens: int
    overhead: int
    limits: Limits
    estimator: Estimator
    pending: int = 0  # tokens of the unanswered prompt
    basis: SessionRevision = SessionRevision()  # noqa: RUF009 (immutable)
    summary_chars: int = 12_000
    summary_tokens: int | None = None  # if the summary's size is known or set
    notes: str = ""  # kept during the session; only given to a strategy that uses notes
    notes_cover: int | None = None  # the last round that the session's notes cover; None: all
    history: Callable[[str, int], SizedItem] = _no_history

    @cached_property
    def keys(self) -> tuple[int, ...]:
        return tuple(map(attrgetter("key"), self.items))

    @cached_property
    def positions(self) -> dict[int, int]:
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    def sized(self, key: int, source: str = "") -> SizedItem:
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

    def total(self, figure: str, keys: Sequence[int], source: str = "") -> int:
        """Of one field of `SizedItem`. From running totals where it can, so that a prediction follows the cursor."""
        if source or (place := self.place_of(keys)) is None:
            return sum(getattr(self.sized(key, source), figure) for key in keys)
        return self._running(figure)[place.stop] - self._running(figure)[place.start]

    def edited(self, keys: Sequence[int], source: str = "") -> int:
        """What the items weigh after the first edit, from which on their thinking goes."""
        return self.total("tokens", keys, source) - self.total("thinking", keys, source)

    def edited_before(self, position: int) -> int:
        return self._running("tokens")[position] - self._running("thinking")[position]

    def _running(self, figure: str) -> list[int]:
        if figure not in self._totals:
            self._totals[figure] = list(accumulate(map(attrgetter(figure), self.items), initial=0))
        return self._totals[figure]

    @cached_property
    def _totals(self) -> dict[str, list[int]]:
        return {}

    def expected_summary(self, ranges: Sequence[Sequence[int]], budget_chars: int | None) -> int:
        """Tokens of a summary of those keys that is not written yet."""
        if self.summary_tokens is not None:
            return self.summary_tokens
        characters = self.summary_chars if budget_chars is None else budget_chars
        budget = characters * _DENSER_THAN_OUTPUT / self.estimator.chars_per_token[BlockKind.RESULT]
        tokens, typed = (sum(self.total(figure, keys) for keys in ranges) for figure in ("tokens", "typed"))
        earlier = sum(self.sized(keys[0]).tokens for keys in ranges if keys and keys[0] < 0)
        told = (tokens - earlier) * _ROUND_SHARE + earlier * _EARLIER_SHARE
        return round(_EMPTY_SUMMARY_TOKENS + min(budget, told) + typed)


class SourceSessions:
    """The session's ledger under "", and those of the other transcripts that a plan takes rounds from."""

    def __init__(self, block_sizes: BlockSizes, config: Config) -> None:
        self._ledgers, self._config = {"": block_sizes}, config

    def __getitem__(self, source: str) -> BlockSizes:
        if source not in self._ledgers:
            self._ledgers[source] = BlockSizes(measure_context(open_session(Path(source)), self._config))
        return self._ledgers[source]

    def item(self, source: str, key: int) -> Item:
        session = self[source].session
        try:
            return session.originals[key] if source else session.item(key)
        except KeyError:
            raise BadInput(f"{session.path} has no round {key}") from None

    def sized(self, source: str, key: int) -> SizedItem:
        try:
            return self[source].history[key] if source else self[source].sized(key)
        except KeyError:
            raise BadInput(f"{self[source].session.path} has no round {key}") from None


def context_of(block_sizes: BlockSizes, config: Config, sources: SourceSessions) -> Context:
    status, session, items = block_sizes.status, block_sizes.session, block_sizes.live
    waiting = bool(items) and items[-1].key == PENDING_KEY
    last_live = next((each.key for each in reversed(items) if each.key > 0), 0)
    return Context(
        items=items[:-1] if waiting else items,
        tokens=status.tokens,
        overhead=status.overhead,
        limits=status.limits,
        estimator=status.estimator,
        pending=items[-1].tokens if waiting else 0,
        basis=SessionRevision(session.id, session.length, len(session.rounds), len(session.compactions), last_live),
        summary_chars=config.summary.budget_chars,
        history=sources.sized,
    )

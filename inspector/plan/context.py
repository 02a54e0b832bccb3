"""A session as a strategy or a prediction sees it: the sizes, kinds and times of its live items, and no text.

An *item* is a round (one request to the model) or an earlier summary, and it is *live* if the client would send it. Its
*key* is the round's number, or a negative number for a summary. A *source* is the path of another transcript that a
plan takes rounds from, and "" stands for the session itself. An edit voids all thinking that follows it.
"""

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
from inspector.transcript.model import PENDING_KEY, Block, BlockKind, Item, is_round, is_summary
from inspector.transcript.reader import open_session

_DENSER_THAN_OUTPUT = 1.1  # A summary has this many times the tokens of tool output of the same length.
_EMPTY_SUMMARY_TOKENS = 250
_ROUND_SHARE, _EARLIER_SHARE = 0.06, 0.4  # What a summary keeps of rounds and of a summary, within its budget.


def _no_history(source: str, key: int) -> SizedItem:
    raise BadInput(f"round {key} is not in the context")


@dataclass(frozen=True, eq=False)
class Context:
    """The live items of a session, with the sizes and limits that apply to them."""

    items: Sequence[SizedItem]  # without the unanswered prompt
    tokens: int  # of the whole next request
    overhead: int  # the part of that which is the system prompt and the tools
    limits: Limits
    estimator: Estimator
    pending: int = 0  # tokens of the unanswered prompt
    basis: SessionRevision = SessionRevision()  # noqa: RUF009 (immutable)
    summary_chars: int = 12_000  # the configured budget of a summary
    summary_tokens: int | None = None  # if the summary's size is known or set
    notes: str = ""  # kept during the session; only given to a strategy that uses notes
    notes_cover: int | None = None  # the last round that the session's notes cover; None: all
    history: Callable[[str, int], SizedItem] = _no_history  # gives an item that is not live, by source and key

    @cached_property
    def keys(self) -> tuple[int, ...]:
        return tuple(map(attrgetter("key"), self.items))

    @cached_property
    def positions(self) -> dict[int, int]:
        """The index of each live item, by key."""
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    def share(self, share: float) -> int:
        """Return the tokens that make up that share of the present size."""
        return int(self.tokens * share)

    def sized(self, key: int, source: str = "") -> SizedItem:
        """Return an item with its sizes, even if it is not live. Raises `BadInput` if there is no such item."""
        at = None if source else self.positions.get(key)
        return self.history(source, key) if at is None else self.items[at]

    def blocks(self) -> Iterator[tuple[int, str, Block, int]]:
        """Yield every live block in order: its item's key, its own name, the block, and its tokens."""
        for item in self.items:
            for ref, block, tokens in zip(item.refs, item.blocks, item.sizes, strict=True):
                yield item.key, ref, block, tokens

    def place_of(self, keys: Sequence[int]) -> range | None:
        """Return the indexes of these items if all are live and follow one another, and otherwise None."""
        start = self.positions.get(keys[0]) if keys else None
        if start is None or self.keys[start : start + len(keys)] != keys:
            return None
        return range(start, start + len(keys))

    def total(self, field: str, keys: Sequence[int], source: str = "") -> int:
        """Return the sum of one field of `SizedItem`. Running totals make that quick enough to follow the cursor."""
        if source or (place := self.place_of(keys)) is None:
            return sum(getattr(self.sized(key, source), field) for key in keys)
        return self._running(field)[place.stop] - self._running(field)[place.start]

    def edited(self, keys: Sequence[int], source: str = "") -> int:
        """Return the tokens of these items without their thinking, which is what they weigh after an edit."""
        return self.total("tokens", keys, source) - self.total("thinking", keys, source)

    def edited_before(self, position: int) -> int:
        """Return the tokens, without thinking, of all live items before this index."""
        return self._running("tokens")[position] - self._running("thinking")[position]

    def _running(self, field: str) -> list[int]:
        if field not in self._totals:
            self._totals[field] = list(accumulate(map(attrgetter(field), self.items), initial=0))
        return self._totals[field]

    @cached_property
    def _totals(self) -> dict[str, list[int]]:
        return {}

    def expected_summary(self, ranges: Sequence[Sequence[int]], budget_chars: int | None) -> int:
        """Return a guess at the tokens of a summary, not yet written, of the items with these keys."""
        if self.summary_tokens is not None:
            return self.summary_tokens
        characters = self.summary_chars if budget_chars is None else budget_chars
        budget = characters * _DENSER_THAN_OUTPUT / self.estimator.chars_per_token[BlockKind.RESULT]
        tokens, typed = (sum(self.total(field, keys) for keys in ranges) for field in ("tokens", "typed"))
        earlier = sum(self.sized(keys[0]).tokens for keys in ranges if keys and is_summary(keys[0]))
        retold = (tokens - earlier) * _ROUND_SHARE + earlier * _EARLIER_SHARE
        return round(_EMPTY_SUMMARY_TOKENS + min(budget, retold) + typed)  # What the user typed is quoted whole.


class SourceSessions:
    """Opens each transcript that a plan takes rounds from once, and gives the sizes of its blocks."""

    def __init__(self, block_sizes: BlockSizes, config: Config) -> None:
        self._by_source, self._config = {"": block_sizes}, config

    def __getitem__(self, source: str) -> BlockSizes:
        if source not in self._by_source:
            self._by_source[source] = BlockSizes(measure_context(open_session(Path(source)), self._config))
        return self._by_source[source]

    def item(self, source: str, key: int) -> Item:
        """Return an item of a source. Raises `BadInput` if it has none with that key."""
        session = self[source].session
        try:
            return session.originals[key] if source else session.item(key)
        except KeyError:
            raise BadInput(f"{session.path} has no round {key}") from None

    def sized(self, source: str, key: int) -> SizedItem:
        """Return the sizes of an item of a source. Raises `BadInput` if it has none with that key."""
        try:
            return self[source].history[key] if source else self[source].sized(key)
        except KeyError:
            raise BadInput(f"{self[source].session.path} has no round {key}") from None


def context_of(block_sizes: BlockSizes, config: Config, sources: SourceSessions) -> Context:
    """Return the context of a real session."""
    status, session, items = block_sizes.status, block_sizes.session, block_sizes.live
    waiting = bool(items) and items[-1].key == PENDING_KEY
    last_live = next((item.key for item in reversed(items) if is_round(item.key)), 0)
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

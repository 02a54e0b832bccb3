"""What a strategy sees: the sizes, kinds and times of the live items."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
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
        return tuple(each.key for each in self.items)

    @cached_property
    def positions(self) -> dict[int, int]:
        return {key: at for at, key in enumerate(self.keys)}

    def sized(self, key: int, source: str = "") -> Sized:
        at = None if source else self.positions.get(key)
        return self.history(source, key) if at is None else self.items[at]

    def blocks(self) -> Iterator[tuple[int, str, Block, int]]:
        """Every live block in order, as (key, ref, block, tokens)."""
        for each in self.items:
            for ref, block, tokens in zip(each.refs, each.blocks, each.sizes, strict=True):
                yield each.key, ref, block, tokens

    def expected_summary(self, summarised: Sequence[Sized], budget_chars: int | None) -> int:
        """Tokens of a summary that is not written yet."""
        if self.summary_tokens is not None:
            return self.summary_tokens
        characters = self.summary_chars if budget_chars is None else budget_chars
        budget = characters * _DENSER_THAN_OUTPUT / self.estimator.chars_per_token[Kind.RESULT]
        told = min(
            budget, sum([each.tokens * (_ROUND_SHARE if each.key > 0 else _EARLIER_SHARE) for each in summarised])
        )
        return round(_EMPTY_SUMMARY_TOKENS + told + sum([each.typed for each in summarised]))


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

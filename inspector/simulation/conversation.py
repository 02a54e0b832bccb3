"""The simulated context: what it holds, what the cache holds of it, and the bill."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count, islice
from operator import attrgetter

from inspector.config import Config
from inspector.plan.context import Context
from inspector.plan.plan import Keep, Plan, Replacement, Summarise
from inspector.plan.predict import tokens_left, untouched_head
from inspector.simulation.growth import OPENING, OVERHEAD, UNSEEN, Growth, Shed, Step
from inspector.simulation.information import USER_MESSAGES_KEPT, Information, information_in
from inspector.simulation.knobs import Knobs
from inspector.tokens.block_sizes import SizedItem
from inspector.tokens.limits import Limits
from inspector.tokens.models import Model
from inspector.transcript.model import BlockKind
from inspector.usage import Usage

_SHORT_CACHE_MINUTES, _LONG_CACHE_MINUTES = 5, 60
_TOKENS, _THINKING = attrgetter("tokens"), attrgetter("thinking")


class Conversation:
    """Items are shared with the growth, and with other runs: a change replaces one with a copy."""

    def __init__(self, growth: Growth, limits: Limits, config: Config, knobs: Knobs) -> None:
        self._growth, self._limits, self._config, self._knobs = growth, limits, config, knobs
        usual = _LONG_CACHE_MINUTES if growth.hour_cache else _SHORT_CACHE_MINUTES
        self.cache_minutes = usual if knobs.cache_minutes is None else knobs.cache_minutes
        self.items: dict[int, SizedItem] = {}
        self.overhead = self.tokens = growth.overhead  # `tokens` is the size of the next request
        self.pending = 0
        self.cached = growth.cached
        self.rewritten = 0
        self.cost: float | None = 0.0
        self.summary_cost = 0.0
        self._cleared: set[str] = set()
        self._summaries: dict[int, Information] = {}
        self._keys = count(OPENING, -1)
        if growth.opening:
            self.insert(growth.opening)
        else:
            next(self._keys)

    def context(self) -> Context:
        """Items keep their recorded `start`, which no strategy of a policy reads."""
        return self._context(list(self.items.values()))

    def front(self, tokens: int) -> Context:
        """The oldest items, to beyond so many tokens, and all the rest as one: enough to plan a small drop."""
        oldest: list[SizedItem] = []
        rest = self.tokens - self.overhead - self.pending
        for item in self.items.values():
            oldest.append(item)
            rest -= item.tokens
            if tokens < 0:
                break
            tokens -= item.tokens
        if len(oldest) < len(self.items):
            thinking = sum(map(_THINKING, islice(self.items.values(), len(oldest), None)))
            oldest.append(SizedItem(next(reversed(self.items)), (), (), [], tokens=rest, thinking=thinking))
        return self._context(oldest)

    def _context(self, items: list[SizedItem]) -> Context:
        return Context(
            items,
            self.tokens,
            self.overhead,
            self._limits,
            self._growth.estimator,
            self.pending,
            summary_chars=self._config.summary.budget_chars,
            summary_tokens=self._knobs.summary_tokens,
        )

    def prompt(self, step: Step) -> None:
        for each in step.shed:
            self._shed(each)
        self.pending = step.lead
        self.tokens += step.lead

    def answer(self, step: Step) -> None:
        """Sends the request, and takes in the reply and the results of its calls."""
        read = min(self.cached, self.tokens)
        written = self.tokens - read
        for_an_hour = written if self.cache_minutes > _SHORT_CACHE_MINUTES else 0
        self._pay(step.model, Usage(0, written, read, step.output, for_an_hour))
        self.cached = self.tokens
        self.items[step.item.key] = step.item
        self.tokens += step.item.tokens - self.pending
        self.pending = 0

    def pay_for_summary(self, model: Model, request: int, cached: int, output: int) -> None:
        read = min(cached, self.cached, request)
        self.summary_cost += self._pay(model, Usage(request - read, 0, read, output))

    def summary_size(self, plan: Plan, context: Context) -> int:
        expected = context.expected_summary([plan.summarised], plan.summary_chars)
        return expected if context.summary_tokens is not None else min(expected, self._config.context.summary_reserve)

    def apply(self, plan: Plan, context: Context) -> None:
        """As a write would: the cache, and the thinking, last only as far as nothing has changed."""
        head = untouched_head(plan, context)
        intact = self.overhead + sum(map(_TOKENS, islice(self.items.values(), head)))
        fresh = self.tokens - self.cached
        self._clear(plan.applied, context)
        old, summary = self.items, self._summary(plan, context)
        self.items = {}
        for segment in plan.segments:
            if isinstance(segment, Keep):
                self.items.update(zip(segment.keys, map(old.__getitem__, segment.keys), strict=True))
            elif isinstance(segment, Summarise) and summary:
                self.items[summary.key] = summary
        self._add_up()
        self._invalidate(head, intact, fresh)

    def drop_oldest(self, keys: Iterable[int]) -> None:
        fresh = self.tokens - self.cached
        self.tokens -= sum(self.items.pop(key).tokens for key in keys)
        self._invalidate(0, self.overhead, fresh)

    def _invalidate(self, head: int, intact: int, fresh: int) -> None:
        """`fresh` tokens were not in the cache yet, so writing them is no loss."""
        for item in list(filter(_THINKING, islice(self.items.values(), head, None))):
            sizes = zip(item.blocks, item.sizes, strict=True)
            self._resize(item, [0 if block.kind is BlockKind.THINKING else tokens for block, tokens in sizes])
            self.tokens -= item.thinking
        self.rewritten += max(min(self.tokens - fresh, self.cached) - intact, 0)
        self.cached = min(self.cached, intact)

    def clear_in_the_cache(self, plan: Plan, context: Context) -> None:
        """The server drops the results, so the rest of the cache and all thinking stay."""
        before = self.tokens
        self._clear(plan.applied, context)
        self._add_up()
        self.cached = max(self.cached - (before - self.tokens), 0)

    def insert(self, tokens: int) -> None:
        key = next(self._keys)
        self.items[key] = SizedItem(key, (), (), [], unseen=tokens, tokens=tokens)
        self.tokens += tokens

    def information_kept(self) -> float:
        everything = information_in((step.item for step in self._growth.steps), (), {}).weight
        held = information_in(self.items.values(), self._cleared, self._summaries).weight
        return held / everything if everything else 1.0

    def _summary(self, plan: Plan, context: Context) -> SizedItem | None:
        if not plan.summarised:
            return None
        told, tokens, key = (
            [self.items[key] for key in plan.summarised],
            self.summary_size(plan, context),
            next(self._keys),
        )
        self._summaries[key] = information_in(told, self._cleared, self._summaries).summarised(tokens)
        typed = min(round(sum(each.typed for each in told) * USER_MESSAGES_KEPT), tokens)
        return SizedItem(key, (), (), [], unseen=tokens, tokens=tokens, typed=typed)

    def _clear(self, replacements: Iterable[Replacement], context: Context) -> None:
        for each in replacements:
            item = self.items[each.key]
            at, sizes = item.refs.index(each.ref), item.sizes[:]
            sizes[at] = tokens_left(each, item.blocks[at], sizes[at], context)
            self._resize(item, sizes)
            self._cleared.add(each.ref)

    def _shed(self, shed: Shed) -> None:
        """Only as far as the policy has not removed it already."""
        item = self.items.get(shed.key)
        if shed.key == OVERHEAD:
            gone = shed.tokens
            self.overhead -= gone
        elif item is None:
            return
        elif shed.position == UNSEEN:
            gone = min(shed.tokens, item.unseen)
            self.items[item.key] = replace(item, unseen=item.unseen - gone).total()
        else:
            sizes = item.sizes[:]
            gone = min(shed.tokens, sizes[shed.position])
            sizes[shed.position] -= gone
            self._resize(item, sizes)
        self.tokens -= gone
        self.cached = max(self.cached - gone, 0)

    def _resize(self, item: SizedItem, sizes: list[int]) -> None:
        copy = SizedItem(item.key, item.blocks, item.refs, sizes, item.lead, item.time, item.unseen, item.start)
        self.items[item.key] = copy.total()

    def _add_up(self) -> None:
        self.tokens = self.overhead + sum(map(_TOKENS, self.items.values())) + self.pending

    def _pay(self, model: Model, usage: Usage) -> float:
        cost = model.cost(usage)
        self.cost = None if cost is None or self.cost is None else self.cost + cost
        return cost or 0.0

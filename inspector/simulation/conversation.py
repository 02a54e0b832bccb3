"""Tracks a simulated context: what it holds, how much of it the API has cached, and what the requests have cost.

The context is the *overhead* (the system prompt and tools) followed by *items*. An item is a round (one request with
its reply and tool results) under its number, or a summary or other inserted text under a negative key. Items have
sizes but no text. A *plan* says which items a compaction keeps or summarises, and which of their blocks it clears.

The API caches each request, and the next one reads from that cache for as far as it begins the same way.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count, islice
from operator import attrgetter

from inspector.config import Config
from inspector.plan.context import Context
from inspector.plan.plan import Keep, Plan, Replacement, Summarise
from inspector.plan.predict import tokens_left, untouched_head
from inspector.simulation.growth import Growth, Step
from inspector.simulation.information import USER_MESSAGES_KEPT, Information, information_in
from inspector.simulation.knobs import Knobs
from inspector.simulation.reconcile import OPENING_KEY, OVERHEAD_KEY, UNSEEN_POSITION, Removal
from inspector.tokens.block_sizes import SizedItem
from inspector.tokens.limits import Limits
from inspector.tokens.models import Model
from inspector.transcript.model import BlockKind
from inspector.usage import SHORT_CACHE_MINUTES, Usage

# A policy may go over thousands of items before every request. With these, `map` does those loops.
_tokens_of = attrgetter("tokens")
_thinking_of = attrgetter("thinking")


class Conversation:
    """The context of one simulation. Its items are shared with other runs, so a change replaces one with a copy."""

    def __init__(self, growth: Growth, limits: Limits, config: Config, knobs: Knobs) -> None:
        self._growth = growth
        self._limits = limits
        self._config = config
        self._knobs = knobs
        self.cache_minutes = self._cache_minutes_of(growth.steps[0] if growth.steps else None)
        self.items: dict[int, SizedItem] = {}  # By key, in the order in which they are sent.
        self.overhead = growth.overhead
        self.tokens = growth.overhead  # The size of the next request.
        self.pending = 0  # The tokens of the prompt that has not been answered yet.
        self.cached = growth.cached  # How many tokens from the start of the next request are in the cache.
        self.rewritten = 0  # The tokens that compactions have caused to be cached a second time.
        self.cost: float | None = 0.0  # In dollars. It becomes None at a request to a model with no known price.
        self.summary_cost = 0.0
        self._cleared_refs: set[str] = set()
        # Every item that has thinking is among these. A policy may drop rounds before every request, and going through
        # all the items each time would take time that grows with the square of their number.
        self._keys_with_thinking: set[int] = set()
        self._summaries: dict[int, Information] = {}  # What each summary holds, by its key.
        self._unused_keys = count(OPENING_KEY - 1, -1)
        if growth.opening:
            self.items[OPENING_KEY] = _item_without_blocks(OPENING_KEY, growth.opening)
            self.tokens += growth.opening

    def _cache_minutes_of(self, step: Step | None) -> int:
        """Return how long the cache lives that this round's request writes."""
        if self._knobs.cache_minutes is not None:
            return self._knobs.cache_minutes
        return step.cache_minutes if step else SHORT_CACHE_MINUTES

    def context(self) -> Context:
        """Return what a strategy needs to plan a compaction. Items keep their recorded `start`, which none reads."""
        return self._context_of(list(self.items.values()))

    def context_of_oldest(self, tokens: int) -> Context:
        """Return a context that lists the oldest items to beyond so many tokens, and merges all the rest into one.

        That is enough to plan a drop of that size, and takes much less time than planning on every item.
        """
        listed: list[SizedItem] = []
        listed_tokens = 0
        for item in self.items.values():
            was_enough = listed_tokens > tokens  # One more item is listed after that.
            listed.append(item)
            listed_tokens += item.tokens
            if was_enough:
                break
        if len(listed) < len(self.items):
            rest_tokens = self.tokens - self.overhead - self.pending - listed_tokens
            rest_thinking = sum(map(_thinking_of, self._items_with_thinking())) - sum(map(_thinking_of, listed))
            last_key = next(reversed(self.items))
            listed.append(SizedItem(last_key, blocks=(), refs=(), sizes=[], tokens=rest_tokens, thinking=rest_thinking))
        return self._context_of(listed)

    def prompt(self, step: Step) -> None:
        """Add a round's prompt, after taking out what the real client had silently left out by then."""
        for removal in step.removals:
            self._remove(removal)
        self.pending = step.prompt_tokens
        self.tokens += step.prompt_tokens

    def answer(self, step: Step) -> None:
        """Pay for a round's request, and add its reply and the results of its calls."""
        self.cache_minutes = self._cache_minutes_of(step)
        read = min(self.cached, self.tokens)
        written = self.tokens - read
        for_an_hour = written if self.cache_minutes > SHORT_CACHE_MINUTES else 0
        usage = Usage(cache_write=written, cache_read=read, output=step.output_tokens, cache_write_hour=for_an_hour)
        self._pay(step.model, usage)
        self.cached = self.tokens
        self.items[step.item.key] = step.item
        if step.item.thinking:
            self._keys_with_thinking.add(step.item.key)
        self.tokens += step.item.tokens - self.pending
        self.pending = 0

    def pay_for_summary(self, model: Model, request_tokens: int, cacheable_tokens: int, output_tokens: int) -> None:
        """Pay for a request for a summary, whose first `cacheable_tokens` are the same as the conversation's."""
        read = min(cacheable_tokens, self.cached, request_tokens)
        usage = Usage(uncached=request_tokens - read, cache_read=read, output=output_tokens)
        self.summary_cost += self._pay(model, usage)

    def summary_size(self, plan: Plan, context: Context) -> int:
        """Return the tokens of the plan's summary: as the user set them, or as expected within the client's reserve."""
        expected = context.expected_summary([plan.summarised], plan.summary_chars)
        if context.summary_tokens is not None:
            return expected
        return min(expected, self._config.context.summary_reserve)

    def apply(self, plan: Plan, context: Context) -> None:
        """Carry out a plan as a real compaction would. The cache and the thinking last only up to its first change."""
        intact_items = untouched_head(plan, context)
        intact_tokens = self.overhead + sum(map(_tokens_of, islice(self.items.values(), intact_items)))
        never_cached = self.tokens - self.cached
        self._clear(plan.applied, context)
        summary = self._make_summary(plan, context) if plan.summarised else None
        items = {}
        for segment in plan.segments:
            if isinstance(segment, Keep):
                for key in segment.keys:
                    items[key] = self.items[key]
            elif isinstance(segment, Summarise) and summary:
                items[summary.key] = summary
        self.items = items
        self._recount()
        self._invalidate_after(intact_items, intact_tokens, never_cached)

    def drop_oldest(self, keys: Iterable[int]) -> None:
        """Remove those items from the start of the conversation, which loses the cache and the thinking."""
        never_cached = self.tokens - self.cached
        for key in keys:
            self.tokens -= self.items.pop(key).tokens
        self._invalidate_after(0, self.overhead, never_cached)

    def clear_in_the_cache(self, plan: Plan, context: Context) -> None:
        """Have the server clear the plan's results in its cached copy, so that the cache and all thinking stay."""
        tokens_before = self.tokens
        self._clear(plan.applied, context)
        self._recount()
        self.cached = max(self.cached - (tokens_before - self.tokens), 0)

    def insert(self, tokens: int) -> None:
        """Add text of that size to the end, such as restored files or a hook's output."""
        key = next(self._unused_keys)
        self.items[key] = _item_without_blocks(key, tokens)
        self.tokens += tokens

    def resize_to(self, tokens: int) -> None:
        """Make the next request exactly this large, by text that holds no facts or by a smaller overhead."""
        if tokens > self.tokens:
            self.insert(tokens - self.tokens)
        elif tokens < self.tokens:
            self._remove(Removal(OVERHEAD_KEY, UNSEEN_POSITION, self.tokens - tokens))

    def information_kept(self) -> float:
        """Return the modelled share of the whole session's facts that the context holds now."""
        everything = information_in((step.item for step in self._growth.steps), (), {}).weight
        held = information_in(self.items.values(), self._cleared_refs, self._summaries).weight
        return held / everything if everything else 1.0

    def _context_of(self, items: list[SizedItem]) -> Context:
        return Context(
            items=items,
            tokens=self.tokens,
            overhead=self.overhead,
            limits=self._limits,
            estimator=self._growth.estimator,
            pending=self.pending,
            summary_chars=self._config.summary.budget_chars,
            summary_tokens=self._knobs.summary_tokens,
        )

    def _items_with_thinking(self) -> list[SizedItem]:
        return [item for key in self._keys_with_thinking if (item := self.items.get(key)) and item.thinking]

    def _invalidate_after(self, intact_items: int, intact_tokens: int, never_cached: int) -> None:
        """Drop the cache and the thinking that follow the unchanged start of the context.

        Thinking is valid only after the very context that produced it. `never_cached` is how many tokens were not in
        the cache before the change, so that writing them is no loss.
        """
        intact_keys = set(islice(self.items, intact_items))
        voided = [item for item in self._items_with_thinking() if item.key not in intact_keys]
        self._keys_with_thinking &= intact_keys
        for item in voided:
            sizes = zip(item.blocks, item.sizes, strict=True)
            self._resize(item, [0 if block.kind is BlockKind.THINKING else tokens for block, tokens in sizes])
            self.tokens -= item.thinking
        cached_before = min(self.tokens - never_cached, self.cached)
        self.rewritten += max(cached_before - intact_tokens, 0)
        self.cached = min(self.cached, intact_tokens)

    def _make_summary(self, plan: Plan, context: Context) -> SizedItem:
        """Return an item for the plan's summary, and note which facts it holds."""
        summarised = [self.items[key] for key in plan.summarised]
        summary = _item_without_blocks(next(self._unused_keys), self.summary_size(plan, context))
        facts = information_in(summarised, self._cleared_refs, self._summaries)
        self._summaries[summary.key] = facts.summarised(summary.tokens)
        # `typed` counts the tokens of the user's own words, which the next summary will carry on.
        summary.typed = min(round(sum(item.typed for item in summarised) * USER_MESSAGES_KEPT), summary.tokens)
        return summary

    def _clear(self, replacements: Iterable[Replacement], context: Context) -> None:
        for replacement in replacements:
            item = self.items[replacement.key]
            position = item.refs.index(replacement.ref)
            sizes = item.sizes.copy()
            sizes[position] = tokens_left(replacement, item.blocks[position], sizes[position], context)
            self._resize(item, sizes)
            self._cleared_refs.add(replacement.ref)

    def _remove(self, removal: Removal) -> None:
        """Take out what the real client left out, as far as the policy has not removed it already."""
        item = self.items.get(removal.key)
        if removal.key == OVERHEAD_KEY:
            removed = removal.tokens
            self.overhead -= removed
        elif item is None:
            return
        elif removal.position == UNSEEN_POSITION:
            removed = min(removal.tokens, item.unseen)
            self.items[item.key] = replace(item, unseen=item.unseen - removed).total()
        else:
            sizes = item.sizes.copy()
            removed = min(removal.tokens, sizes[removal.position])
            sizes[removal.position] -= removed
            self._resize(item, sizes)
        self.tokens -= removed
        self.cached = max(self.cached - removed, 0)

    def _resize(self, item: SizedItem, sizes: list[int]) -> None:
        """Replace an item with a copy whose blocks have those sizes. The caller must bring `tokens` up to date."""
        self.items[item.key] = replace(item, sizes=sizes).total()

    def _recount(self) -> None:
        self.tokens = self.overhead + sum(map(_tokens_of, self.items.values())) + self.pending

    def _pay(self, model: Model, usage: Usage) -> float:
        """Add a request to the cost, and return its own cost, or 0 if that is unknown."""
        cost = model.cost(usage)
        self.cost = None if cost is None or self.cost is None else self.cost + cost
        return cost or 0.0


def _item_without_blocks(key: int, tokens: int) -> SizedItem:
    return SizedItem(key, blocks=(), refs=(), sizes=[], unseen=tokens, tokens=tokens)

"""A simulated client: the loop over the rounds, and the measures that a policy can take between two of them."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from inspector.compaction.strategies import layers
from inspector.config import Config
from inspector.plan import edits
from inspector.plan.context import Context
from inspector.plan.plan import Fate, Plan
from inspector.simulation.conversation import Conversation
from inspector.simulation.growth import Growth, Step, bulky_results
from inspector.simulation.knobs import Knobs
from inspector.simulation.run import Event, EventKind, Run
from inspector.text import count_of
from inspector.tokens.limits import Limits
from inspector.transcript.model import BlockKind, ToolAction

_SUMMARY_PROMPT_TOKENS = 1_500
_WORTH_A_WARM_MICROCOMPACT = 0.1  # of the window; the recorded ones each won about 20,000 of 200,000
_ROOM_FOR_A_NOTE = 100
_PATH_TOKENS = 60  # of a note that names a file


class Client:
    def __init__(self, growth: Growth, limits: Limits, config: Config, knobs: Knobs) -> None:
        self.growth, self.limits, self.config, self.knobs = growth, limits, config, knobs
        self.conversation = Conversation(growth, limits, config, knobs)
        self.api_window = knobs.api_window or limits.window
        self.pause = 0.0  # minutes since the last request
        self._last: Step  # the round before the request to come
        self._misjudged = 0
        self._failures_to_come, self._failures_in_a_row = knobs.failures or 0, 0
        self._files: dict[str, tuple[int, int]] = {}  # the round and size of each file's last read, oldest first
        self._uncleared: list[int] = []  # sizes of the bulky results since the last microcompact
        self._uncleared_from = 0
        self._events: list[Event] = []
        self._compactions: dict[int, None] = {}

    def run(self, name: str, policy: Callable[["Client"], None]) -> Run:
        conversation, curve = self.conversation, dict[int, int]()
        lines = [(EventKind(kind), at) for kind, at in self.limits.thresholds._asdict().items()]
        lines.append((EventKind.OVERFLOW, self.api_window + 1))
        lowest, size = min(at for _, at in lines), 0
        for step in self.growth.steps:
            conversation.prompt(step)
            if curve:
                self._wait_for(step)
                policy(self)
            before, size, number = size, conversation.tokens, step.item.key
            curve[number] = size
            if size >= lowest:
                self._events += (
                    Event(number, kind, _reached(kind, at, size)) for kind, at in lines if before < at <= size
                )
            conversation.answer(step)
            self._last, self._misjudged = step, step.misjudged
            self._uncleared += step.bulky
            self._note_reads(step)
        if self.growth.goes_on:
            self.pause = 0
            policy(self)
        return Run(
            policy=name,
            curve=curve,
            compactions=list(self._compactions),
            peak_tokens=max(curve.values(), default=0),
            cost_usd=conversation.cost,
            information_kept=conversation.information_kept(),
            events=self._events,
            limits=self.limits,
            summary_cost_usd=None if conversation.cost is None else conversation.summary_cost,
            rewritten_tokens=conversation.rewritten,
        )

    @property
    def believed(self) -> int:
        """The size of the next request by the client's own count, which is what its thresholds see."""
        return self.conversation.tokens + self._misjudged

    @property
    def breaker_open(self) -> bool:
        return self._failures_in_a_row >= max(self.config.summary.breaker_failures, 1)

    def tell(self, kind: EventKind, text: str) -> None:
        self._events.append(Event(self._last.item.key, kind, text))

    def microcompact(self) -> None:
        """After a long pause, whatever it wins; under pressure, if it wins enough."""
        conversation = self.conversation
        cold = self.pause > max(self.config.microcompact.cache_minutes, conversation.cache_minutes)
        least = 1 if cold else self.limits.window * _WORTH_A_WARM_MICROCOMPACT
        if not (cold or self.believed >= self.limits.thresholds.warning) or self._clearable() < least:
            return
        context = conversation.context()
        # The strategy is spared the rounds that it has been through: there can be thousands.
        tail = [item for item in context.items if item.key >= self._uncleared_from]
        self._uncleared = [tokens for item in tail for tokens in bulky_results(item)]
        if self._clearable() < least:
            return
        found = layers.microcompact(replace(context, items=tail), self.config)
        plan = replace(found, segments=edits.keep_all(context).segments)
        in_the_cache = not cold and self.knobs.cache_edits is not False
        (conversation.clear_in_the_cache if in_the_cache else conversation.apply)(plan, context)
        self._compacted(EventKind.COLD_MICROCOMPACT if cold else EventKind.WARM_MICROCOMPACT, plan, context)
        self._uncleared_from = plan.replacements[-1].key
        del self._uncleared[: self._old_results()]

    def apply(self, kind: EventKind, plan: Plan, context: Context) -> None:
        """A plan that needs no model."""
        self.conversation.apply(plan, context)
        self._misjudged = 0
        self._compacted(kind, plan, context)

    def summarise(self, plan: Plan, context: Context, by_hand: bool = False) -> bool:
        """Asks the model for the plan's summary. A user who compacts by hand tries until it works."""
        if self.breaker_open and not by_hand:
            return False
        if self._failures_to_come and not by_hand:
            self._failures_to_come -= 1
            return self._fail("The summary request failed.")
        told, retries = list(plan.summarised), 0
        while (request := self._summary_request(told)) > self.api_window:
            shed = self._oldest(told, request - self.api_window)
            if retries == self.config.summary.too_long_retries or shed == len(told):
                return self._fail(f"The summary request of {request:,} tokens is too long, and stays so.")
            self.tell(
                EventKind.TOO_LONG,
                f"The summary request of {request:,} tokens is too long: sent again without {count_of(shed, 'round')}.",
            )
            told, retries = told[shed:], retries + 1
        if retries:
            plan = layers.because(edits.mark(plan, context, plan.summarised[: -len(told)], Fate.DROP), *plan.reasons)
        cached = self.conversation.overhead if retries else request - _SUMMARY_PROMPT_TOKENS
        self.conversation.pay_for_summary(
            self._last.model, request, cached, self.conversation.summary_size(plan, context)
        )
        self._failures_in_a_row = 0
        self.apply(EventKind.SUMMARY, plan, context)
        if plan.extract_memories:
            self.tell(EventKind.MEMORIES, "Memories were extracted from the summarised rounds.")
        return True

    def drop_oldest(self, strategy: Callable[[Context, Config], Plan], window: int) -> bool:
        """If that is what the strategy does. It can be due before every round, so it sees the oldest rounds only."""
        over = self.conversation.tokens - round(window * (1 - self.config.budget.reply_share))
        context = self.conversation.front(over + _ROOM_FOR_A_NOTE)
        if window != self.limits.window:
            context = replace(context, limits=self.limits._replace(window=window))
        plan = strategy(context, self.config)
        dropped = [key for key in context.keys if key not in plan.fates]
        if dropped:
            self.conversation.drop_oldest(dropped)
            self._misjudged = 0
            self._compacted(EventKind.DROP, plan, context)
        return bool(dropped)

    def restore_files(self, content: bool) -> None:
        """The latest files that the kept rounds do not show, as their content or as their paths."""
        settings, conversation = self.config.files, self.conversation
        latest = islice(reversed(self._files.values()), settings.cache_entries)
        sizes = [min(tokens, settings.tokens_each) for key, tokens in latest if key not in conversation.items]
        sizes = sizes[: settings.max_files]
        tokens = min(sum(sizes), settings.tokens_in_all) if content else len(sizes) * _PATH_TOKENS
        if tokens:
            conversation.insert(tokens)
            how = "" if content else " as paths"
            self.tell(EventKind.FILES_RESTORED, f"Put back {count_of(len(sizes), 'file')}{how}: {tokens:,} tokens.")

    def _old_results(self) -> int:
        return max(len(self._uncleared) - self.config.microcompact.keep_recent, 0)

    def _clearable(self) -> int:
        """No less than what a microcompact would clear."""
        return sum(self._uncleared[: self._old_results()])

    def _wait_for(self, step: Step) -> None:
        times = self._last.item.time, step.item.time
        self.pause = (times[1] - times[0]) / 60 if all(times) else 0
        if self.pause > self.conversation.cache_minutes:
            self.conversation.cached = 0
            self.tell(
                EventKind.CACHE_EXPIRED, f"The cache expired in a pause of {count_of(round(self.pause), 'minute')}."
            )

    def _note_reads(self, step: Step) -> None:
        for block, tokens in zip(step.item.blocks, step.item.sizes, strict=True):
            if block.action is ToolAction.READ and block.kind is BlockKind.RESULT and not (block.error or block.images):
                self._files.pop(block.target, None)
                self._files[block.target] = step.item.key, tokens

    def _summary_request(self, keys: list[int]) -> int:
        items = self.conversation.items
        return self.conversation.overhead + sum(items[key].tokens for key in keys) + _SUMMARY_PROMPT_TOKENS

    def _oldest(self, keys: list[int], tokens: int) -> int:
        """How many of the oldest items hold so many tokens."""
        for taken, key in enumerate(keys, 1):
            tokens -= self.conversation.items[key].tokens
            if tokens <= 0:
                return taken
        return len(keys)

    def _fail(self, why: str) -> bool:
        self._failures_in_a_row += 1
        self.tell(EventKind.FAILURE, why)
        if self._failures_in_a_row == self.config.summary.breaker_failures:
            self.tell(EventKind.BREAKER, f"{count_of(self._failures_in_a_row, 'failure')} in a row: no more attempts.")
        return False

    def _compacted(self, kind: EventKind, plan: Plan, context: Context) -> None:
        self._compactions[self._last.item.key] = None
        self.tell(kind, f"{context.tokens:,} → {self.conversation.tokens:,}. {' '.join(plan.reasons)}")


def _reached(kind: EventKind, threshold: int, tokens: int) -> str:
    if kind is EventKind.OVERFLOW:
        return f"{tokens:,} tokens do not fit the window of {threshold - 1:,}."
    return f"{tokens:,} tokens reach the {kind.replace('_', '-')} threshold of {threshold:,}."

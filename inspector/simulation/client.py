"""Simulates a coding client: it sends a session's rounds one by one, and lets a policy compact between them.

A *round* is one API request with its reply and tool results. A *policy* is a function that is called with the client
before each request, and that decides whether to call one of its ways of compacting. A *plan*, which a *strategy* makes
from a `Context`, says which rounds to keep or summarise. To *microcompact* is to clear only the text of old, bulky tool
results: *cold* when the API's prompt cache has expired anyway, and *warm* when it has not.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from inspector.compaction.strategies import layers
from inspector.config import Config
from inspector.plan import edits
from inspector.plan.context import Context
from inspector.plan.plan import Fate, Plan
from inspector.quantities import count_of
from inspector.simulation.conversation import Conversation
from inspector.simulation.growth import Growth, Step, clearable_results
from inspector.simulation.knobs import Knobs
from inspector.simulation.run import Event, EventKind, Run
from inspector.tokens.limits import Limits
from inspector.transcript.model import BlockKind, ToolAction

_SUMMARY_PROMPT_TOKENS = 1_500  # The instructions that follow the conversation in a request for a summary.
# A warm microcompaction must win this share of the window. The recorded ones each won about 20,000 of 200,000.
_LEAST_WARM_GAIN = 0.1
_DROP_NOTE_TOKENS = 100  # Room for the note that takes the place of dropped rounds.
_PATH_NOTE_TOKENS = 60  # The size of a note that names a file in place of its content.


class _FileRead(NamedTuple):
    round: int
    tokens: int


class Client:
    """The client of one simulation. Call `run` once; the other public methods are for the policy."""

    def __init__(self, growth: Growth, limits: Limits, config: Config, knobs: Knobs) -> None:
        self.limits = limits  # The window and thresholds that the client believes in.
        self.config = config
        self.knobs = knobs
        self.conversation = Conversation(growth, limits, config, knobs)
        self.api_window = knobs.api_window or limits.window  # The API refuses a larger request.
        self._growth = growth
        self._last_step: Step  # The round last answered. No policy is called before there is one.
        self._pause_minutes = 0.0  # The time since that round.
        self._count_error = 0  # How far the client's count of the next request lies above its true size.
        self._failures_to_inject = knobs.failures or 0
        self._failures_in_a_row = 0
        self._last_reads: dict[str, _FileRead] = {}  # By path, oldest first.
        self._uncleared_results: list[int] = []  # The tokens of each bulky result that is still whole, oldest first.
        self._last_cleared_round = 0
        self._events: list[Event] = []
        self._compacted_after: set[int] = set()

    def run(self, name: str, policy: Callable[["Client"], None]) -> Run:
        """Replay every round under the policy, and return the outcome under that name."""
        conversation = self.conversation
        thresholds = {EventKind(kind): tokens for kind, tokens in self.limits.thresholds._asdict().items()}
        thresholds[EventKind.OVERFLOW] = self.api_window + 1
        curve: dict[int, int] = {}
        previous_size = 0
        for step in self._growth.steps:
            conversation.prompt(step)
            if curve:
                self._wait_for(step)
                policy(self)
            number, size = step.item.key, conversation.tokens
            curve[number] = size
            for kind, threshold in thresholds.items():
                if previous_size < threshold <= size:
                    self._events.append(Event(number, kind, _describe_crossing(kind, threshold, size)))
            previous_size = size
            self._answer(step)
        if self._growth.goes_on:
            self._pause_minutes = 0
            policy(self)
        return Run(
            policy=name,
            curve=curve,
            compactions=sorted(self._compacted_after),
            peak_tokens=max(curve.values(), default=0),
            cost_usd=conversation.cost,
            information_kept=conversation.information_kept(),
            events=self._events,
            limits=self.limits,
            summary_cost_usd=None if conversation.cost is None else conversation.summary_cost,
            rewritten_tokens=conversation.rewritten,
        )

    @property
    def last_round(self) -> int:
        """The number of the round last answered."""
        return self._last_step.item.key

    @property
    def counted_tokens(self) -> int:
        """The size of the next request by the client's own rough count, which it compares with its thresholds."""
        return self.conversation.tokens + self._count_error

    @property
    def breaker_open(self) -> bool:
        """Whether so many summaries have failed in a row that the client has stopped asking for them by itself."""
        limit = self.config.summary.breaker_failures  # 0 turns the breaker off.
        return limit > 0 and self._failures_in_a_row >= limit

    def record(self, kind: EventKind, text: str) -> None:
        """Add an event to the outcome, after the round last answered."""
        self._events.append(Event(self._last_step.item.key, kind, text))

    def microcompact(self) -> None:
        """Clear old results after a long pause, whatever that wins, or past the warning threshold if it wins enough."""
        conversation = self.conversation
        cold = self._pause_minutes > max(self.config.microcompact.cache_minutes, conversation.cache_minutes)
        if not cold and self.counted_tokens < self.limits.thresholds.warning:
            return
        least_gain = 1 if cold else self.limits.window * _LEAST_WARM_GAIN
        if sum(self._old_results()) < least_gain:  # The list may hold results that have gone since, so this is a bound.
            return
        context = conversation.context()
        # The strategy is spared the rounds that it has been through, as there can be thousands.
        recent = [item for item in context.items if item.key >= self._last_cleared_round]
        self._uncleared_results = [tokens for item in recent for tokens in clearable_results(item)]
        if sum(self._old_results()) < least_gain:
            return
        plan_for_recent = layers.microcompact(replace(context, items=recent), self.config)
        plan = replace(plan_for_recent, segments=edits.keep_all(context).segments)
        if cold or self.knobs.cache_edits is False:
            conversation.apply(plan, context)
        else:
            conversation.clear_in_the_cache(plan, context)
        self._record_compaction(EventKind.COLD_MICROCOMPACT if cold else EventKind.WARM_MICROCOMPACT, plan, context)
        self._last_cleared_round = plan.replacements[-1].key
        del self._uncleared_results[: len(self._old_results())]

    def apply(self, kind: EventKind, plan: Plan, context: Context) -> None:
        """Carry out a plan without asking a model for anything, and record it as an event of that kind."""
        self.conversation.apply(plan, context)
        self._count_error = 0
        self._record_compaction(kind, plan, context)

    def summarise(self, plan: Plan, context: Context, by_hand: bool = False) -> bool:
        """Pay a model for the plan's summary and carry the plan out. Return False if no summary could be had.

        A user who compacts `by_hand` tries until it works, so neither injected failures nor the breaker stop that.
        """
        if not by_hand:
            if self.breaker_open:
                return False
            if self._failures_to_inject:
                self._failures_to_inject -= 1
                self._record_failure("The summary request failed.")
                return False
        keys = self._keys_that_fit_a_request(list(plan.summarised))
        if keys is None:
            return False
        request_tokens = self._summary_request_tokens(keys)
        left_out = plan.summarised[: len(plan.summarised) - len(keys)]
        if left_out:
            plan = layers.because(edits.mark(plan, context, left_out, Fate.DROP), *plan.reasons)
            cacheable_tokens = self.conversation.overhead  # The request no longer begins as the conversation does.
        else:
            cacheable_tokens = request_tokens - _SUMMARY_PROMPT_TOKENS
        summary_tokens = self.conversation.summary_size(plan, context)
        self.conversation.pay_for_summary(self._last_step.model, request_tokens, cacheable_tokens, summary_tokens)
        self._failures_in_a_row = 0
        self.apply(EventKind.SUMMARY, plan, context)
        if plan.extract_memories:
            self.record(EventKind.MEMORIES, "Memories were extracted from the summarised rounds.")
        return True

    def drop_oldest(self, strategy: Callable[[Context, Config], Plan], window: int) -> bool:
        """Drop the oldest rounds if that is how the strategy would fit the window, and return whether any went.

        This can be due before every request, so the strategy is shown only as many rounds as it may need.
        """
        excess = self.conversation.tokens - round(window * (1 - self.config.budget.reply_share))
        context = self.conversation.context_of_oldest(excess + _DROP_NOTE_TOKENS)
        if window != self.limits.window:
            context = replace(context, limits=self.limits._replace(window=window))
        plan = strategy(context, self.config)
        dropped = [key for key in context.keys if key not in plan.fates]  # `fates` lists what is kept or summarised.
        if dropped:
            self.conversation.drop_oldest(dropped)
            self._count_error = 0
            self._record_compaction(EventKind.DROP, plan, context)
        return bool(dropped)

    def restore_files(self, content: bool) -> None:
        """Put back the files read last that no kept round shows: their content, or else only their paths."""
        settings = self.config.files
        latest = islice(reversed(self._last_reads.values()), settings.cache_entries)
        files = [read for read in latest if read.round not in self.conversation.items][: settings.max_files]
        if content:
            tokens = min(sum(min(file.tokens, settings.tokens_each) for file in files), settings.tokens_in_all)
        else:
            tokens = len(files) * _PATH_NOTE_TOKENS
        if tokens:
            self.conversation.insert(tokens)
            how = "" if content else " as paths"
            self.record(EventKind.FILES_RESTORED, f"Put back {count_of(len(files), 'file')}{how}: {tokens:,} tokens.")

    def _wait_for(self, step: Step) -> None:
        """Let the recorded time pass until a round, which may expire the cache."""
        then, now = self._last_step.item.time, step.item.time  # An unknown time is 0.
        self._pause_minutes = (now - then) / 60 if then and now else 0
        if self._pause_minutes > self.conversation.cache_minutes:
            self.conversation.cached = 0
            pause = count_of(round(self._pause_minutes), "minute")
            self.record(EventKind.CACHE_EXPIRED, f"The cache expired in a pause of {pause}.")

    def _answer(self, step: Step) -> None:
        self.conversation.answer(step)
        self._last_step = step
        self._count_error = step.count_error
        self._uncleared_results += step.clearable
        for block, tokens in zip(step.item.blocks, step.item.sizes, strict=True):
            if block.action is ToolAction.READ and block.kind is BlockKind.RESULT and not (block.error or block.images):
                self._last_reads.pop(block.target, None)  # This moves the path to the end.
                self._last_reads[block.target] = _FileRead(step.item.key, tokens)

    def _old_results(self) -> list[int]:
        """Return the tokens of the uncleared results, but for the recent ones that a microcompaction keeps."""
        count = max(len(self._uncleared_results) - self.config.microcompact.keep_recent, 0)
        return self._uncleared_results[:count]

    def _keys_that_fit_a_request(self, keys: list[int]) -> list[int] | None:
        """Return the keys less the oldest ones, until their summary's request fits. Failing that, record a failure."""
        retries = 0
        while (tokens := self._summary_request_tokens(keys)) > self.api_window:
            problem = f"The summary request of {tokens:,} tokens is too long"
            left_out = self._count_oldest_holding(keys, tokens - self.api_window)
            if retries == self.config.summary.too_long_retries or left_out == len(keys):
                self._record_failure(f"{problem}, and stays so.")
                return None
            self.record(EventKind.TOO_LONG, f"{problem}: sent again without {count_of(left_out, 'round')}.")
            keys = keys[left_out:]
            retries += 1
        return keys

    def _summary_request_tokens(self, keys: list[int]) -> int:
        items = self.conversation.items
        return self.conversation.overhead + sum(items[key].tokens for key in keys) + _SUMMARY_PROMPT_TOKENS

    def _count_oldest_holding(self, keys: list[int], tokens: int) -> int:
        """Return how many of the first keys it takes to reach so many tokens, or all if they have too few."""
        for count, key in enumerate(keys, 1):
            tokens -= self.conversation.items[key].tokens
            if tokens <= 0:
                return count
        return len(keys)

    def _record_failure(self, text: str) -> None:
        was_open = self.breaker_open
        self._failures_in_a_row += 1
        self.record(EventKind.FAILURE, text)
        if self.breaker_open and not was_open:
            failures = count_of(self._failures_in_a_row, "failure")
            self.record(EventKind.BREAKER, f"{failures} in a row: no more attempts.")

    def _record_compaction(self, kind: EventKind, plan: Plan, context: Context) -> None:
        self._compacted_after.add(self._last_step.item.key)
        self.record(kind, f"{context.tokens:,} → {self.conversation.tokens:,}. {' '.join(plan.reasons)}")


def _describe_crossing(kind: EventKind, threshold: int, tokens: int) -> str:
    if kind is EventKind.OVERFLOW:
        return f"{tokens:,} tokens do not fit the window of {threshold - 1:,}."
    return f"{tokens:,} tokens reach the {kind.replace('_', '-')} threshold of {threshold:,}."

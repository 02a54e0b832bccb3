"""Chooses what an unattended compaction keeps: the latest rounds, and of the older ones whatever costs least to lose.

The *tail* is the run of latest rounds that stays word for word. The *goal* is half of the size at which the client
compacts, so that it does not do so again soon.
"""

from collections.abc import Collection
from dataclasses import replace

from inspector.compaction.draft import summary_limit
from inspector.compaction.strategies.layers import is_bulky
from inspector.compaction.workspace import Workspace
from inspector.live.conversation import Conversation
from inspector.live.protocol import ClientFigures
from inspector.plan import edits
from inspector.plan.plan import Fate, Plan, Replacement, ReplacementKind
from inspector.plan.predict import predict, saving
from inspector.plan.turns import last_turns
from inspector.transcript.formats.claude import mod
from inspector.transcript.model import Block, BlockKind, ToolAction, is_round, is_summary

FEWEST_ROUNDS = 5
_SAFE_SHARE = 0.9  # of the threshold. The rest allows for our estimate's error, and for what the client puts back.
_MOST_AFTER_CLEARING = 0.6  # of the threshold. A session that was far over it needs more than halving.
_PART_OF_TURN_TOKENS = 20_000  # So much stays of a turn that is too large to keep whole, if the goal leaves room.
_SHORTEST_CLEARED_CHARS = 400  # A shorter result is hardly longer than its stub, or is a stub already.
_LONGEST_TASK_NOTICE_CHARS = 2_000  # A longer result is not the notice that a command went into the background.
_SMALLEST_SUMMARY_TOKENS = 2_000
_SMALLEST_EXCERPT_TOKENS = 300


class Policy:
    """Makes the plans for one compaction."""

    def __init__(
        self, workspace: Workspace, client: ClientFigures | None, pins: Collection[int], is_forced: bool
    ) -> None:
        """`is_forced` says that the client cannot go on without a compaction."""
        self._workspace, self._context = workspace, workspace.context
        overhead = client.overhead if client else 0
        self._fixed_tokens = (overhead or self._context.overhead) + self._context.pending
        ceiling = round(client.threshold) if client and client.threshold else self._context.limits.ceiling
        # The API may have refused a request below the threshold that we know of. Then that size is the true limit.
        self._threshold = min(ceiling, self._context.tokens) if is_forced else ceiling
        self._goal, self._most = self._threshold // 2, int(self._threshold * _SAFE_SHARE)
        self._rounds = [key for key in self._context.keys if is_round(key)]
        self._wanted_pins = [key for key in self._context.keys if key in pins]
        self.tail = self._choose_tail()
        self.pins = self._pins_that_fit()

    @property
    def pins_left_out(self) -> list[int]:
        """The pinned rounds that would leave the session over its threshold."""
        return [key for key in self._wanted_pins if key not in self.pins]

    def clearing(self, conversation: Conversation) -> Plan | None:
        """Return the plan that only clears old tool results, or None unless that halves the context."""
        context, spared = self._context, {*self.tail, *self._wanted_pins}
        spared_ids = conversation.hosts_that_matter | self._task_notices()
        cleared = [
            change
            for change in edits.clearings(context, _can_be_cleared)
            if change.key not in spared and change.ref.rpartition("#")[0] not in spared_ids
        ]
        plan = edits.substitute(replace(edits.keep_all(context), pins=frozenset(self._wanted_pins)), cleared)
        most = min(context.tokens / 2, self._threshold * _MOST_AFTER_CLEARING)
        return plan if cleared and predict(plan, context).after <= most else None

    def summarising(self) -> Plan:
        """Return the plan that summarises all but the tail and the pins. It summarises nothing if that is all."""
        context, kept = self._context, {*self.tail, *self.pins}
        plan = replace(edits.keep_all(context), pins=frozenset(self.pins))
        plan = edits.mark(plan, context, [key for key in context.keys if key not in kept], Fate.SUMMARISE)
        return edits.substitute(plan, self._shortenings())

    def summary_room(self, plan: Plan) -> int:
        """Return the most tokens that the plan's summary may have."""
        room = max(self._most - self.size_after(plan, 0), _SMALLEST_SUMMARY_TOKENS)
        return min(summary_limit(self._workspace), room)

    def size_after(self, plan: Plan, summary_tokens: int) -> int:
        """Return the estimated size of the context that a summarising plan leaves."""
        saved = sum(saving(change, self._context) for change in plan.applied)
        return self._fixed_tokens + summary_tokens + self._weight(plan.kept) - saved

    def _choose_tail(self) -> list[int]:
        rounds = self._rounds
        # A compaction that kept every round would gain nothing.
        longest = len(rounds) if len(self._context.keys) > len(rounds) else max(len(rounds) - 1, 1)
        fewest = min(FEWEST_ROUNDS, longest)
        turn = len(last_turns(self._context, 1))
        if turn < len(rounds) and self._size_keeping(rounds[-max(turn, fewest) :]) <= self._goal:
            return rounds[-max(turn, fewest) :]
        count = fewest
        while count > 1 and self._size_keeping(rounds[-count:]) > self._most:
            count -= 1
        # A turn that is all there is must be cut to gain anything, so at most half of it stays.
        while fewest <= count < min(turn, len(rounds) // 2):
            longer = rounds[-count - 1 :]
            if self._weight(longer) > _PART_OF_TURN_TOKENS or self._size_keeping(longer) > self._goal:
                break
            count += 1
        return rounds[-count:]

    def _pins_that_fit(self) -> list[int]:
        pins: list[int] = []
        for key in reversed(self._wanted_pins):
            if key in self.tail or self._size_keeping({*self.tail, *pins, key}) <= self._most:
                pins.append(key)
        return pins[::-1]

    def _shortenings(self) -> list[Replacement]:
        """Return cuts of the last round's results, if even that one round leaves the session over its threshold."""
        excess = self._size_keeping(self.tail) - self._most
        if excess <= 0 or not self.tail:
            return []
        last = self._context.sized(self.tail[-1])
        results = [
            (ref, tokens)
            for ref, block, tokens in zip(last.refs, last.blocks, last.sizes, strict=True)
            if block.kind is BlockKind.RESULT and not block.refusal and tokens > _SMALLEST_EXCERPT_TOKENS
        ]
        total = sum(tokens for _, tokens in results)
        if total <= excess:  # Something else fills the context, and the cuts would be for nothing.
            return []
        left = max(total - excess - (self._most - self._goal), 0)
        return [
            Replacement(
                last.key, ref, ReplacementKind.SHORTENED, tokens=max(tokens * left // total, _SMALLEST_EXCERPT_TOKENS)
            )
            for ref, tokens in results
        ]

    def _size_keeping(self, keys: Collection[int]) -> int:
        return self._fixed_tokens + self._expected_summary() + self._weight(keys)

    def _expected_summary(self) -> int:
        context = self._context
        earlier = sum(item.tokens - item.unseen for item in context.items[:2] if is_summary(item.key))
        expected = context.expected_summary([tuple(self._rounds)], None) + earlier
        return min(expected, summary_limit(self._workspace))

    def _weight(self, keys: Collection[int]) -> int:
        """Return the tokens that these items carry over. Thinking goes, and so does what no record explains."""
        return sum(item.tokens - item.thinking - item.unseen for item in map(self._context.sized, keys))

    def _task_notices(self) -> set[str]:
        """Return the ids of the results that say under which id a command runs in the background."""
        session = self._workspace.session
        candidates = [
            entry
            for item in session.live
            for entry in item.entries
            for block in entry.blocks[:1]
            if block.action is ToolAction.RUN and _can_be_cleared(block) and block.size <= _LONGEST_TASK_NOTICE_CHARS
        ]
        return {entry.id for entry, bodies in session.read(candidates) if any(body.started_task for body in bodies)}


def _can_be_cleared(block: Block) -> bool:
    is_large = block.size >= _SHORTEST_CLEARED_CHARS or bool(block.images)
    return (
        block.kind is BlockKind.RESULT and is_large and (is_bulky(block) or block.tool.startswith(mod.MCP_TOOL_PREFIX))
    )

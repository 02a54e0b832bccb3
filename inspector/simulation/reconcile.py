"""Makes the sizes of a session's rounds add up to the context sizes that the API measured.

A *round* is one API request with its reply and tool results, and its *context* is all that the model read for it. A
round's *item* lists its blocks (prompt, thinking, calls, results) with their estimated sizes, and has `unseen` tokens
that no block explains. Where the context grew by more than the blocks, the rest becomes unseen tokens. Where it grew by
less, the client silently left something out, and a `Removal` says what that is taken to be.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from inspector.tokens.block_sizes import SizedItem
from inspector.transcript.model import BlockKind, Round, ToolAction

OPENING_KEY = -1  # The key of the item for what the conversation held before the first round, such as a summary.
OVERHEAD_KEY = 0  # In a `Removal`, this key stands for the system prompt and the definitions of tools.
UNSEEN_POSITION = -1  # In a `Removal`, this position stands for the item's unseen tokens.


class Removal(NamedTuple):
    """Tokens that left the recorded context with no compaction, such as an earlier turn's thinking."""

    key: int  # The number of the round that they belonged to, or one of the two keys above.
    position: int  # The index of their block in that round.
    tokens: int


class ReconciledRound(NamedTuple):
    """A round whose sizes agree with the measurements."""

    item: SizedItem
    removals: tuple[Removal, ...]  # What must have left the context before the round's request.


def reconcile(
    rounds: Sequence[Round], items: Sequence[SizedItem], overhead: int, opening: int
) -> list[ReconciledRound]:
    """Return an adjusted copy of each round's item, with the removals that precede it.

    `overhead` and `opening` are the tokens of the system prompt and of the conversation before the first round.
    """
    reconciled: list[ReconciledRound] = []
    removable = _Removable(
        last_resort=[Removal(OPENING_KEY, UNSEEN_POSITION, opening), Removal(OVERHEAD_KEY, UNSEEN_POSITION, overhead)]
    )
    # This is the size of the context before the round's prompt. It is unknown from a compaction to a measurement.
    expected: int | None = overhead + opening
    previous: SizedItem | None = None
    compactions_before = rounds[0].reply.compactions_before if rounds else 0
    for round_, recorded in zip(rounds, items, strict=True):
        item = replace(recorded, sizes=recorded.sizes.copy())
        if round_.reply.compactions_before != compactions_before:
            compactions_before = round_.reply.compactions_before
            removable = _Removable(last_resort=[])
            expected = previous = None
            _zero_what_the_compaction_added(item)
        surplus = 0
        if round_.usage and round_.usage.context:
            measured = round_.usage.context - sum(item.sizes[: item.lead])  # `lead` blocks precede the reply.
            if expected is not None:
                surplus = measured - expected
            expected = measured
        if previous is not None:
            previous.unseen += max(surplus, 0)
            removable.add(previous.total())  # `total` brings the item's sums up to date, and returns the item.
        previous = item.total()
        reconciled.append(ReconciledRound(item, removable.take(max(-surplus, 0))))
        if expected is not None:
            expected += item.tokens
    return reconciled


def _zero_what_the_compaction_added(item: SizedItem) -> None:
    """Give no size to the listings and files that a client puts back after a compaction, as they are not growth."""
    for position, block in enumerate(item.blocks[: item.lead]):
        is_restored_file = block.kind is BlockKind.INJECTED and block.action is ToolAction.READ
        if is_restored_file or block.kind is BlockKind.SETUP:
            item.sizes[position] = 0


class _Removable:
    """What the recorded context holds, in the order in which clients let go of it: thinking, results, anything else."""

    def __init__(self, last_resort: list[Removal]) -> None:
        self._thinking = deque[Removal]()
        self._results = deque[Removal]()
        self._others = deque[Removal]()
        self._last_resort = deque(last_resort)

    def add(self, item: SizedItem) -> None:
        for position, (block, tokens) in enumerate(zip(item.blocks, item.sizes, strict=True)):
            removal = Removal(item.key, position, tokens)
            if block.kind is BlockKind.THINKING:
                self._thinking.append(removal)
            elif block.kind is BlockKind.RESULT:
                self._results.append(removal)
            else:
                self._others.append(removal)
        self._others.append(Removal(item.key, UNSEEN_POSITION, item.unseen))

    def take(self, tokens: int) -> tuple[Removal, ...]:
        """Remove so many tokens, the oldest of each kind first, and return where they came from."""
        removals = []
        for queue in (self._thinking, self._results, self._others, self._last_resort):
            while queue and tokens > 0:
                oldest = queue.popleft()
                taken = min(oldest.tokens, tokens)
                if taken < oldest.tokens:
                    queue.appendleft(oldest._replace(tokens=oldest.tokens - taken))
                if taken:
                    removals.append(oldest._replace(tokens=taken))
                tokens -= taken
        return tuple(removals)

"""Extracts from a recorded session what each round added to the context. This is what a simulation replays.

A *round* is one API request with its reply and tool results, and its *context* is all that the model read for it. A
round's *item* lists its blocks with their sizes; the first `item.lead` blocks are its prompt, and `item.unseen`
counts measured tokens that no block explains. The session's own compactions and the rounds that the user undid are
taken out, so that any policy can be tried on what is left.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import NamedTuple

from inspector.compaction.strategies.layers import is_bulky
from inspector.compaction.workspace import Workspace
from inspector.plan.edits import may_be_cleared, worth_clearing
from inspector.simulation.reconcile import ReconciledRound, Removal, reconcile
from inspector.tokens.block_sizes import SizedItem
from inspector.tokens.cache_life import cache_minutes
from inspector.tokens.estimator import Estimator, rough_tokens
from inspector.tokens.limits import Limits
from inspector.tokens.models import Model, model_named
from inspector.tokens.size import true_output
from inspector.transcript.formats.base import ClientLimits
from inspector.transcript.model import Block, BlockKind, Round, is_pending, is_round
from inspector.transcript.rewinds import rounds_not_rewound

_REPLY_KINDS = (BlockKind.TEXT, BlockKind.THINKING, BlockKind.CALL)


class Step(NamedTuple):
    """One round, as a simulation replays it."""

    item: SizedItem  # Its `key` is the round's number.
    prompt_tokens: int
    output_tokens: int
    model: Model
    removals: tuple[Removal, ...]  # What the real client silently left out of the context before this request.
    count_error: int  # How far the client's own count of the next request lies above its true size.
    clearable: list[int]  # The tokens that clearing would win from each of its bulky results.
    cache_minutes: int  # How long the cache lives that its request writes.


@dataclass(frozen=True, eq=False)
class Growth:
    """A session's rounds, and the facts about its client that a simulation needs. Simulations never change it."""

    steps: Sequence[Step]
    overhead: int  # The tokens of the system prompt and the definitions of tools.
    opening: int  # The tokens of conversation before the first round, such as a summary that the file starts with.
    cached: int  # The tokens that the first request found in the API's prompt cache.
    goes_on: bool  # Whether another request follows the last round.
    limits: Limits  # The window and the thresholds of the recorded session.
    client: ClientLimits  # What the client's settings say about the thresholds.
    estimator: Estimator
    old_client: bool  # Whether its client compacted earlier than today's does.
    waits_for_refusal: bool  # Whether its client compacts only after the API has refused a request as too long.
    # What really happened. No policy looks at these.
    next_sizes: Mapping[int, int]  # By round, the size of the request that followed it.
    compacted_after: Collection[int]  # The last round before each compaction.
    still_sent: Collection[int]  # The rounds that no compaction has removed.
    recorded_cost: float  # In dollars, of those of the replayed rounds whose usage and price are known.

    @classmethod
    def of(cls, workspace: Workspace, after_round: int = 0) -> "Growth":
        """Return the growth of the workspace's session.

        With `after_round`, it starts at the round after that one, from the size at which that round was measured.
        """
        session, status = workspace.session, workspace.status
        rounds = [round_ for round_ in rounds_not_rewound(session) if round_.number > after_round]
        items = [workspace.block_sizes.history[round_.number] for round_ in rounds]
        # `start` is a measured size less an estimated prompt, so it can come out below zero.
        first_size = max(items[0].start, 0) if items else status.overhead
        overhead = min(status.overhead, first_size)
        opening = first_size - overhead
        reconciled = reconcile(rounds, items, overhead, opening)  # Now the sizes add up to the measured contexts.
        steps = [
            _step(round_, current, following, workspace)
            for round_, current, following in zip_longest(rounds, reconciled, reconciled[1:])
        ]

        has_rules = session.format.has_simulated_rules
        client = session.format.limits(session, workspace.config) if has_rules else ClientLimits()
        prompt_is_waiting = bool(session.live) and is_pending(session.live[-1].key)
        curve = workspace.block_sizes.curve
        return cls(
            steps=steps,
            overhead=overhead,
            opening=opening,
            cached=rounds[0].usage.cache_read if rounds and rounds[0].usage else 0,
            goes_on=bool(rounds) and (prompt_is_waiting or bool(rounds[-1].reply.results)),
            limits=status.limits,
            client=client._replace(auto_compact=True),  # Whether to compact is up to the policy that is simulated.
            estimator=status.estimator,
            old_client=session.format.compacts_early(session.header.version),
            # Its settings let it compact, and yet the session shows that it did not do so in advance.
            waits_for_refusal=has_rules and client.auto_compact and not status.limits.auto_compact_enabled,
            next_sizes={before.number: curve[after.number - 1] for before, after in pairwise(rounds)},
            compacted_after={
                before.number
                for before, after in pairwise(rounds)
                if after.reply.compactions_before != before.reply.compactions_before
            },
            still_sent=frozenset(filter(is_round, session.live_items)),
            recorded_cost=sum(status.round_cost(round_) or 0 for round_ in rounds),
        )


def clearable_results(item: SizedItem) -> list[int]:
    """Return the tokens that clearing would win from each result of a tool whose output tends to be large.

    A result that is too small to be worth clearing gives 0. It is listed because it still counts as a recent result.
    """
    return [
        tokens if worth_clearing(block, tokens) else 0
        for block, tokens in zip(item.blocks, item.sizes, strict=True)
        if may_be_cleared(block) and is_bulky(block)
    ]


def _step(round_: Round, current: ReconciledRound, following: ReconciledRound | None, workspace: Workspace) -> Step:
    item = current.item
    after_prompt = _sized_blocks(item)[item.lead :]
    reply_tokens = sum(tokens for block, tokens in after_prompt if block.kind in _REPLY_KINDS)
    measured_output = true_output(round_.usage, reply_tokens) if round_.usage else None
    output_tokens = measured_output or reply_tokens

    # To size its next request, the client adds the output and a rough count of what came after it to the last request.
    after_reply = [(block, tokens) for block, tokens in after_prompt if block.kind not in _REPLY_KINDS]
    if following:
        after_reply += _sized_blocks(following.item)[: following.item.lead]
    counted_growth = output_tokens + sum(_rough_count(block, tokens) for block, tokens in after_reply)
    true_growth = reply_tokens + item.unseen + sum(tokens for _, tokens in after_reply)
    return Step(
        item=item,
        prompt_tokens=sum(item.sizes[: item.lead]),
        output_tokens=output_tokens,
        model=model_named(round_.model, workspace.config).billed_like(round_.usage),
        removals=current.removals,
        count_error=counted_growth - true_growth,
        clearable=clearable_results(item),
        cache_minutes=cache_minutes(workspace.session.rounds, round_.number),
    )


def _sized_blocks(item: SizedItem) -> list[tuple[Block, int]]:
    return list(zip(item.blocks, item.sizes, strict=True))


def _rough_count(block: Block, tokens: int) -> int:
    """Return the size that the client would give a block whose true size is `tokens`."""
    if block.images or not tokens:
        return tokens
    return rough_tokens(block.size)

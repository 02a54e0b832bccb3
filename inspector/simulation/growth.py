"""What each round added to the context, with the session's own compactions and abandoned branches taken out."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from inspector.compaction.strategies.layers import is_bulky
from inspector.compaction.workspace import Workspace
from inspector.plan.edits import worth_clearing
from inspector.tokens.block_sizes import SizedItem
from inspector.tokens.estimator import Estimator, rough_tokens
from inspector.tokens.limits import Limits
from inspector.tokens.models import Model, model_named
from inspector.tokens.size import true_output
from inspector.transcript.formats.base import ClientLimits
from inspector.transcript.model import PENDING_KEY, Block, BlockKind, Entry, Role, Round, ToolAction
from inspector.transcript.session import Session

OPENING = -1  # the key of what the context held before the first round
OVERHEAD = 0  # in a `Shed`, in place of a key
UNSEEN = -1  # in a `Shed`, in place of a block's position
_REPLY_KINDS = (BlockKind.TEXT, BlockKind.THINKING, BlockKind.CALL)


class Shed(NamedTuple):
    """Tokens that left the recorded context with no compaction, such as an earlier turn's thinking."""

    key: int
    position: int
    tokens: int


class Step(NamedTuple):
    item: SizedItem
    lead: int  # tokens of the prompt that set it off
    output: int
    model: Model
    shed: tuple[Shed, ...]  # before its request
    misjudged: int  # what the client believes after it, less the truth
    bulky: list[int]


@dataclass(frozen=True, eq=False)
class Growth:
    steps: Sequence[Step]
    overhead: int
    opening: int  # tokens of conversation before the first round, such as a summary that the file starts with
    cached: int  # what the first request found in the cache
    goes_on: bool  # another request follows the last round
    limits: Limits
    client: ClientLimits
    estimator: Estimator
    hour_cache: bool
    old_client: bool
    waits_for_refusal: bool

    @classmethod
    def of(cls, workspace: Workspace, after_round: int = 0) -> "Growth":
        """`after_round` starts later, from the size that the next round was measured at."""
        session, status = workspace.session, workspace.status
        rounds = [each for each in standing(session) if each.number > after_round]
        items = [
            replace(item, sizes=item.sizes[:]) for item in (workspace.block_sizes.history[e.number] for e in rounds)
        ]
        start = max(items[0].start, 0) if items else status.overhead
        overhead = min(status.overhead, start)
        sheds = list(_reconcile(rounds, items, overhead, start - overhead))
        following = [*items[1:], None]
        native = session.format.has_simulated_rules
        client = session.format.limits(session, workspace.config) if native else ClientLimits()
        waiting = any(item.key == PENDING_KEY for item in session.live[-1:])
        return cls(
            steps=list(map(_step, rounds, items, following, sheds)),
            overhead=overhead,
            opening=start - overhead,
            cached=rounds[0].usage.cache_read if rounds and rounds[0].usage else 0,
            goes_on=bool(rounds) and (waiting or bool(rounds[-1].reply.results)),
            limits=status.limits,
            client=client._replace(auto_compact=True),
            estimator=status.estimator,
            hour_cache=any(each.usage and each.usage.cache_write_hour for each in rounds),
            old_client=session.format.compacts_early(session.header.version),
            waits_for_refusal=native and client.auto_compact and not status.limits.auto_compact_enabled,
        )


def standing(session: Session) -> list[Round]:
    """The rounds that no rewind has undone, compacted ones included."""
    stack: list[Round] = []
    for each in session.rounds:
        follows = _follows(session, each)
        while follows is not None and stack and stack[-1].number > follows:
            stack.pop()
        stack.append(each)
    last = max((key for key in session.live_items if key > 0), default=0)
    while stack and stack[-1].reply.compactions_before == len(session.compactions) and stack[-1].number > last:
        stack.pop()
    return stack


def _follows(session: Session, each: Round) -> int | None:
    """The round that this one goes on from: 0 at a root, None if the chain is broken."""
    entry = each.reply.lines[0]
    compacted = (
        session.compactions[each.reply.compactions_before - 1].after_round if each.reply.compactions_before else 0
    )
    seen: set[Entry] = set()
    while entry.parent and entry.role is not Role.BOUNDARY:
        seen.add(entry)
        parent = session.by_id.get(entry.parent)
        if parent is None or parent in seen:
            return None
        if parent.reply and parent.reply is not each.reply:
            # What a compaction kept says nothing about the rounds that it removed.
            return max(parent.reply.number, compacted)
        entry = parent
    return compacted


def _reconcile(rounds: list[Round], items: list[SizedItem], overhead: int, opening: int) -> Iterator[tuple[Shed, ...]]:
    """Makes the items add up to every measurement. Yields, for each round, what must have gone before it."""
    recorded = _Recorded([Shed(OPENING, UNSEEN, opening), Shed(OVERHEAD, UNSEEN, overhead)])
    size: int | None = overhead + opening
    previous: SizedItem | None = None
    compactions_before = rounds[0].reply.compactions_before if rounds else 0
    for each, item in zip(rounds, items, strict=True):
        if each.reply.compactions_before != compactions_before:
            recorded, size, previous, compactions_before = _Recorded([]), None, None, each.reply.compactions_before
            for position, block in enumerate(item.blocks[: item.lead]):
                if block.kind is BlockKind.SETUP or (
                    block.kind is BlockKind.INJECTED and block.action is ToolAction.READ
                ):
                    item.sizes[position] = 0  # The compaction put it there.
        surplus = 0
        if each.usage and each.usage.context:
            measured = each.usage.context - sum(item.sizes[: item.lead])
            surplus, size = 0 if size is None else measured - size, measured
        if previous:
            previous.unseen += max(surplus, 0)
            recorded.add(previous.total())
        yield tuple(recorded.shed(-surplus))
        previous = item.total()
        size = None if size is None else size + item.tokens


class _Recorded:
    """The real context, in the order in which clients let go of things: thinking, old results, anything else."""

    def __init__(self, last_resort: list[Shed]) -> None:
        self._queues: tuple[deque[Shed], ...] = (deque(), deque(), deque(), deque(last_resort))

    def add(self, item: SizedItem) -> None:
        for position, (block, tokens) in enumerate(zip(item.blocks, item.sizes, strict=True)):
            queue = 0 if block.kind is BlockKind.THINKING else 1 if block.kind is BlockKind.RESULT else 2
            self._queues[queue].append(Shed(item.key, position, tokens))
        self._queues[2].append(Shed(item.key, UNSEEN, item.unseen))

    def shed(self, tokens: int) -> Iterator[Shed]:
        for queue in self._queues:
            while queue and tokens > 0:
                oldest = queue.popleft()
                if oldest.tokens > tokens:
                    queue.appendleft(oldest._replace(tokens=oldest.tokens - tokens))
                if oldest.tokens:
                    yield oldest._replace(tokens=min(oldest.tokens, tokens))
                tokens -= oldest.tokens


def _step(each: Round, item: SizedItem, following: SizedItem | None, shed: tuple[Shed, ...]) -> Step:
    lead = sum(item.sizes[: item.lead])
    rest = list(zip(item.blocks, item.sizes, strict=True))[item.lead :]
    replied = sum(tokens for block, tokens in rest if block.kind in _REPLY_KINDS)
    output = (each.usage and true_output(each.usage, replied)) or replied
    # The client adds the output and a rough count of the rest to the last measurement.
    unmeasured = [pair for pair in rest if pair[0].kind not in _REPLY_KINDS]
    if following:
        unmeasured += zip(following.blocks[: following.lead], following.sizes, strict=False)
    believed = output + sum(_rough(*pair) for pair in unmeasured)
    true = replied + item.unseen + sum(tokens for _, tokens in unmeasured)
    return Step(
        item=item,
        lead=lead,
        output=output,
        model=model_named(each.model),
        shed=shed,
        misjudged=believed - true,
        bulky=bulky_results(item),
    )


def _rough(block: Block, tokens: int) -> int:
    return tokens if block.images or not tokens else rough_tokens(block.size)


def bulky_results(item: SizedItem) -> list[int]:
    """The tokens that a microcompact would clear, for each result that it considers."""
    pairs = zip(item.blocks, item.sizes, strict=True)
    results = (pair for pair in pairs if pair[0].kind is BlockKind.RESULT and is_bulky(pair[0]))
    return [tokens if worth_clearing(block, tokens) else 0 for block, tokens in results]

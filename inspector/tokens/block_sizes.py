"""The size of every block: the growth between two measurements, shared out by estimate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from inspector.tokens import size
from inspector.tokens.context_status import ContextStatus
from inspector.tokens.estimator import Estimator
from inspector.transcript.model import Block, BlockKind, Item, Role, block_ref
from inspector.transcript.session import Session
from inspector.usage import Usage

SILENT_DROP_TOKENS = 10_000  # A smaller fall in context is old thinking, or a reminder that lapsed.
_LONGEST_PASTE_TOKENS = 2_500
_MOST_TIMES_THE_ESTIMATE = 2  # Growth beyond this is put down to something that the file does not show.


@dataclass(slots=True)
class SizedItem:
    """An item in numbers. It needs no file, so the simulator builds its own."""

    key: int
    blocks: Sequence[Block]
    refs: Sequence[str]
    sizes: list[int]
    lead: int = 0  # how many blocks precede the reply
    time: float = 0
    unseen: int = 0  # measured, but explained by no block
    start: int = 0  # the size of the context before it
    tokens: int = 0
    thinking: int = 0
    typed: int = 0  # tokens of the user's words, which a summary carries whole

    def total(self) -> "SizedItem":
        """Derives the sums from the sizes."""
        self.tokens = sum(self.sizes) + self.unseen
        self.thinking = self.typed = 0
        for block, tokens in zip(self.blocks, self.sizes, strict=True):
            if block.kind is _THINKING:
                self.thinking += tokens
            elif block.kind is _USER:
                self.typed += min(tokens, _LONGEST_PASTE_TOKENS)
        return self

    @property
    def context(self) -> int:
        """What the model read before its reply."""
        return self.start + sum(self.sizes[: self.lead])

    @property
    def messages(self) -> int:
        """API messages: a reply and what the user's side sent with it."""
        return 2 if self.key > 0 else 1


class BlockSizes:
    def __init__(self, status: ContextStatus, previous: "BlockSizes | None" = None) -> None:
        """`previous`, of the same file when it was shorter, spares weighing again what has not changed."""
        self.status, self.session = status, status.session
        settled = self._settled(previous) if previous else 0
        # The round at `settled` is weighed again only as the measurement that the rest starts from.
        scales = _Scales(self.session, size.live_usage_of, None if settled else status.overhead)
        fresh = scales.weigh(self.session.live[settled:], status.tokens)
        self.live: list[SizedItem] = previous.live[: settled + 1] + fresh[1:] if previous and settled else fresh

    def _settled(self, previous: "BlockSizes") -> int:
        """The position of a measured round up to which both ledgers agree, or 0."""
        old, new = previous.session.live, self.session.live
        if previous.status.overhead != self.status.overhead or previous.session.model != self.session.model:
            return 0
        for at in range(min(len(old), len(new)) - 2, 0, -1):
            pair = new[at : at + 2]
            if old[at + 1] is new[at + 1] and all(size.live_usage_of(self.session, item) for item in pair):
                return at
        return 0

    @cached_property
    def by_key(self) -> dict[int, SizedItem]:
        return {each.key: each for each in self.live}

    @cached_property
    def history(self) -> dict[int, SizedItem]:
        """Every item as it was first recorded."""
        scales = _Scales(self.session, size.usage_of, self.status.overhead)
        return {each.key: each for each in reversed(scales.weigh(self.session.recorded, None))}

    def sized(self, key: int) -> SizedItem:
        """Of `session.item(key)`."""
        return self.by_key.get(key) or self.history[key]

    @cached_property
    def curve(self) -> list[int]:
        """The context of each round: measured, else estimated."""
        curve = list(self.session.contexts)
        for number in self.unmeasured:
            curve[number - 1] = self.sized(number).context
        return curve

    @cached_property
    def unmeasured(self) -> list[int]:
        contexts = self.session.contexts
        return [number for number, size in enumerate(contexts, 1) if not size] if 0 in contexts else []


class _Scales:
    def __init__(
        self, session: Session, usage_of: Callable[[Session, Item], Usage | None], overhead: int | None
    ) -> None:
        self._session, self._usage_of, self._overhead = session, usage_of, overhead
        self._estimator = Estimator.for_model(session.model)

    def weigh(self, items: Sequence[Item], final: int | None) -> list[SizedItem]:
        weighed: list[SizedItem] = []
        contexts: list[int | None] = []
        stretch: list[tuple[SizedItem, int, int]] = []  # blocks since the last measurement, but for a measured reply
        base, compactions_before, opening = self._overhead, None, True
        for item in items:
            each, replied = self._estimate(item, opening)
            opening = opening and item.key <= 0
            usage = self._usage_of(self._session, item)
            weighed.append(each)
            contexts.append(usage.context if usage else None)
            if usage is None or item.reply is None:
                stretch.append((each, 0, len(each.sizes)))
                continue
            if base is not None and compactions_before in (None, item.reply.compactions_before):
                _share([*stretch, (each, 0, each.lead)], usage.context - base)
            base, compactions_before = usage.context, item.reply.compactions_before
            output = size.true_output(usage, sum(each.sizes[each.lead : replied]))
            if output is not None:
                _fit_reply(each, replied, output)
            stretch = [(each, each.lead, len(each.sizes))]
        if final is not None and base is not None:
            _share(stretch, final - base)
        position = self._overhead or 0
        for each, context in zip(weighed, contexts, strict=True):
            each.start = position if context is None else context - sum(each.sizes[: each.lead])
            position = each.start + each.total().tokens
        return weighed

    def _estimate(self, item: Item, opening: bool) -> tuple[SizedItem, int]:
        """The item by estimate alone, and where among its blocks the reply ends."""
        blocks: list[Block] = []
        refs: list[str] = []
        sizes: list[int] = []
        lead = replied = unseen = 0
        estimate = self._estimator.block
        for at, entry in enumerate(item.entries):
            origin = entry.origin
            stamped = origin.tokens if origin and len(origin.tokens) == len(entry.blocks) else None
            unseen += origin.unseen if origin else 0
            for position, block in enumerate(entry.blocks):
                # The listings that open a context are part of the overhead.
                listing = opening and block.kind is BlockKind.SETUP and (at < item.lead or item.key <= 0)
                sizes.append(stamped[position] if stamped else 0 if listing else estimate(block))
                blocks.append(block)
                refs.append(block_ref(entry, position))
            if at < item.lead:
                lead = len(blocks)
            elif entry.role is _REPLY:
                replied = len(blocks)
        time = item.entries[min(item.lead, len(item.entries) - 1)].time
        return SizedItem(item.key, blocks, refs, sizes, lead, time, unseen), max(replied, lead)


def _fit_reply(each: SizedItem, replied: int, output: int) -> None:
    """Makes a reply's blocks add up to its measured output. Thinking, being hidden, takes up the difference."""
    estimates = each.sizes[each.lead : replied]
    thinker = next((at for at in range(each.lead, replied) if each.blocks[at].kind is _THINKING), None)
    difference = output - sum(estimates)
    if thinker is not None and each.sizes[thinker] + difference > 0:
        each.sizes[thinker] += difference
    else:
        each.sizes[each.lead : replied] = apportion(estimates, min(output, sum(estimates) * _MOST_TIMES_THE_ESTIMATE))


def _share(stretch: list[tuple[SizedItem, int, int]], growth: int) -> None:
    """Makes a stretch add up to its growth. Where the context fell, the estimates stand."""
    if growth <= 0 or not stretch:
        return
    estimated = 0
    for each, first, last in stretch:
        estimated += sum(each.sizes[first:last]) + each.unseen * (last == len(each.sizes))
    explained, running, given = min(growth, estimated * _MOST_TIMES_THE_ESTIMATE), 0, 0
    for each, first, last in stretch if estimated > 0 else ():
        sizes = each.sizes
        for at in range(first, last):
            running += sizes[at]
            sizes[at] = running * explained // estimated - given
            given += sizes[at]
        if each.unseen and last == len(sizes):
            running += each.unseen
            each.unseen = running * explained // estimated - given
            given += each.unseen
    stretch[0][0].unseen += growth - given


def apportion(weights: Sequence[int], total: int) -> list[int]:
    """Whole numbers in the ratio of the weights that add up to the total."""
    if len(weights) == 1:
        return [total]
    if not (weight := sum(weights)):
        return apportion([1] * len(weights), total) if weights else []
    marks = [running * total // weight for running in accumulate(weights, initial=0)]
    return [marks[at + 1] - marks[at] for at in range(len(weights))]


_THINKING, _REPLY, _USER = BlockKind.THINKING, Role.REPLY, BlockKind.USER

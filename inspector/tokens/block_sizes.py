"""Gives every block of a session a size in tokens.

A block is one piece of a message, such as a text, a tool call or its result. Blocks are grouped into items: a round
(one request with its reply and results), a summary, or an unanswered prompt. A transcript measures only the context
that each round read, so the growth from one measurement to the next is shared among the blocks between them, in
proportion to their estimates. The sizes therefore add up to what was measured.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

from inspector.tokens import size
from inspector.tokens.context_status import ContextStatus
from inspector.tokens.estimator import Estimator
from inspector.transcript.model import Block, BlockKind, Item, Role, block_ref, is_round
from inspector.transcript.session import Session
from inspector.usage import Usage

# A context that falls by this much has lost messages. A smaller fall is old thinking, or a reminder that lapsed.
SILENT_DROP_TOKENS = 10_000
_LONGEST_PASTE_TOKENS = 2_500  # A summary shortens a message of the user's that is longer.
MOST_TIMES_THE_ESTIMATE = 2  # Growth beyond this is put down to something that the file does not show.

# Looking a member up on an enum costs as much as a call, and these are tested for every block when a file opens.
_THINKING, _USER, _SETUP, _REPLY = BlockKind.THINKING, BlockKind.USER, BlockKind.SETUP, Role.REPLY


@dataclass(slots=True)
class SizedItem:
    """An item with the tokens of each of its blocks. It refers to no file, so the simulator can build its own."""

    key: int  # a round's number, a negative number for a summary, or 0 for the unanswered prompt
    blocks: Sequence[Block]
    refs: Sequence[str]  # the name by which a plan refers to each block
    sizes: list[int]  # the tokens of each block
    lead: int = 0  # how many blocks precede the reply
    time: float = 0  # of the reply, in seconds since the epoch; 0 if unknown
    unseen: int = 0  # tokens that were measured, but that no block explains
    start: int = 0  # the size of the context before this item
    tokens: int = 0  # of the whole item, with `unseen`
    thinking: int = 0  # the part of `tokens` that is the model's thinking
    typed: int = 0  # the part of `tokens` that the user typed, and that a summary would quote

    def total(self) -> "SizedItem":
        """Set `tokens`, `thinking` and `typed` from the sizes of the blocks, and return this item."""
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
        """The tokens that the model read before this item's reply."""
        # `lead` is the position at which the round's reply, or the summary itself, starts.
        return self.start + sum(self.sizes[: self.lead])

    @property
    def messages(self) -> int:
        """The number of API messages in the item. A round has one from each side."""
        return 2 if is_round(self.key) else 1


class BlockSizes:
    """The sized items of one session. `live` holds those that a resume would send, in order."""

    def __init__(self, status: ContextStatus, previous: "BlockSizes | None" = None) -> None:
        """Size the live items. `previous`, from the same file when it was shorter, supplies the unchanged ones."""
        self.status, self.session = status, status.session
        self.live: list[SizedItem]
        settled = self._last_settled_position(previous) if previous else 0
        if previous and settled:
            # The settled round is sized again only because the rest starts from its measurement.
            resized = _size_items(self.session, self.session.live[settled:], size.live_usage_of, None, status.tokens)
            self.live = previous.live[: settled + 1] + resized[1:]
        else:
            self.live = _size_items(self.session, self.session.live, size.live_usage_of, status.overhead, status.tokens)

    def _last_settled_position(self, previous: "BlockSizes") -> int:
        """Return the position of the last live round whose sizes in `previous` still hold, or 0 if none is known.

        A round's sizes are settled once it and the next round are both measured and that next round has not changed.
        """
        if previous.status.overhead != self.status.overhead or previous.session.model != self.session.model:
            return 0
        old_items, new_items = previous.session.live, self.session.live
        for position in range(min(len(old_items), len(new_items)) - 2, 0, -1):
            item, next_item = new_items[position], new_items[position + 1]
            if (
                next_item is old_items[position + 1]
                and size.live_usage_of(self.session, item)
                and size.live_usage_of(self.session, next_item)
            ):
                return position
        return 0

    @cached_property
    def by_key(self) -> dict[int, SizedItem]:
        """The live items by their keys."""
        return {sized.key: sized for sized in self.live}

    @cached_property
    def history(self) -> dict[int, SizedItem]:
        """Every item of the file by its key, live or not, as it was first recorded and not as it was later copied."""
        recorded = _size_items(self.session, self.session.recorded, size.usage_of, self.status.overhead, None)
        return {sized.key: sized for sized in reversed(recorded)}

    def sized(self, key: int) -> SizedItem:
        """Return an item as it would be sent if it is live, else as first recorded. Raises `KeyError` if unknown."""
        return self.by_key.get(key) or self.history[key]

    @cached_property
    def curve(self) -> list[int]:
        """The context of each round in order, estimated where it was not measured."""
        curve = list(self.session.contexts)
        for number in self.unmeasured:
            curve[number - 1] = self.sized(number).context
        return curve

    @cached_property
    def unmeasured(self) -> list[int]:
        """The numbers of the rounds that have no recorded usage."""
        contexts = self.session.contexts
        if 0 not in contexts:  # This is the usual case, and much faster to test than to loop over.
            return []
        return [number for number, context in enumerate(contexts, 1) if not context]


# The blocks `item.sizes[start:stop]`, as (item, start, stop). It is a plain tuple because two are made for every round
# when a file opens, and a named one takes several times as long to make.
_Span = tuple[SizedItem, int, int]


def _size_items(
    session: Session,
    items: Sequence[Item],
    usage_of: Callable[[Session, Item], Usage | None],
    tokens_before: int | None,
    tokens_after: int | None,
) -> list[SizedItem]:
    """Estimate each block of consecutive items, then fit the estimates to the measurements that `usage_of` gives.

    `tokens_before` and `tokens_after` are the size of the context before the first item and after the last, if known.
    """
    estimator = Estimator.for_model(session.model)
    sized_items: list[SizedItem] = []
    measured_contexts: list[int | None] = []
    last_context = tokens_before  # the latest measurement
    last_compaction_count = None  # how many compactions preceded that measurement
    spans: list[_Span] = []  # the blocks that were added since that measurement
    opens_context = True
    for item in items:
        sized, reply_end = _estimate_item(item, estimator, opens_context)
        if opens_context and is_round(item.key):
            opens_context = False
        usage = usage_of(session, item)
        reply = item.reply
        sized_items.append(sized)
        measured_contexts.append(usage.context if usage else None)
        if usage is None or reply is None:
            spans.append((sized, 0, len(sized.sizes)))
            continue
        context = usage.context
        # Across a compaction, the difference between two measurements says nothing about the blocks between them.
        if last_context is not None and last_compaction_count in (None, reply.compactions_before):
            spans.append((sized, 0, sized.lead))
            _share_growth(spans, context - last_context)
        last_context, last_compaction_count = context, reply.compactions_before
        output = size.true_output(usage, sum(sized.sizes[sized.lead : reply_end]))
        if output is not None:
            _fit_reply(sized, reply_end, output)
        spans = [(sized, sized.lead, len(sized.sizes))]
    if tokens_after is not None and last_context is not None:
        _share_growth(spans, tokens_after - last_context)
    _set_starts_and_totals(sized_items, measured_contexts, tokens_before or 0)
    return sized_items


def _estimate_item(item: Item, estimator: Estimator, opens_context: bool) -> tuple[SizedItem, int]:
    """Return the item sized by estimate alone, and the position just past the last block of its reply."""
    blocks: list[Block] = []
    refs: list[str] = []
    sizes: list[int] = []
    lead = reply_end = unseen = 0
    estimate = estimator.block
    for index, entry in enumerate(item.entries):
        noted_sizes = None
        origin = entry.origin
        if origin:  # We wrote this record, and noted on it the sizes that its blocks had in the source.
            unseen += origin.unseen
            if len(origin.tokens) == len(entry.blocks):
                noted_sizes = origin.tokens
        for position, block in enumerate(entry.blocks):
            if noted_sizes:
                sizes.append(noted_sizes[position])
            elif opens_context and block.kind is _SETUP and (index < item.lead or not is_round(item.key)):
                sizes.append(0)  # Listings of tools before the first reply are counted with the system prompt.
            else:
                sizes.append(estimate(block))
            blocks.append(block)
            refs.append(block_ref(entry, position))
        if index < item.lead:
            lead = len(blocks)
        elif entry.role is _REPLY:
            reply_end = len(blocks)
    time = item.entries[min(item.lead, len(item.entries) - 1)].time
    return SizedItem(item.key, blocks, refs, sizes, lead, time, unseen), max(reply_end, lead)


def _fit_reply(sized: SizedItem, reply_end: int, output: int) -> None:
    """Make a reply's blocks add up to its measured output. Thinking, whose text may be hidden, takes the difference."""
    estimates = sized.sizes[sized.lead : reply_end]
    estimated = sum(estimates)
    for position in range(sized.lead, reply_end):
        if sized.blocks[position].kind is _THINKING:
            thinking = sized.sizes[position] + output - estimated
            if thinking > 0:
                sized.sizes[position] = thinking
                return
            break
    sized.sizes[sized.lead : reply_end] = apportion(estimates, min(output, estimated * MOST_TIMES_THE_ESTIMATE))


def _share_growth(spans: list[_Span], growth: int) -> None:
    """Scale the blocks in `spans` so that they add up to `growth`. Where the context fell, the estimates stand.

    An item's `unseen` tokens are scaled with the span that reaches its end. Growth that the blocks cannot explain is
    added to the first item's `unseen`.
    """
    if growth <= 0 or not spans:
        return
    estimated = 0
    for sized, start, stop in spans:
        estimated += sum(sized.sizes[start:stop])
        if stop == len(sized.sizes):
            estimated += sized.unseen
    explained = min(growth, estimated * MOST_TIMES_THE_ESTIMATE)
    # This does what `apportion` does, but in place, because it runs for every round when a file opens.
    running_estimate = shared = 0
    if estimated > 0:
        for sized, start, stop in spans:
            sizes = sized.sizes
            for position in range(start, stop):
                running_estimate += sizes[position]
                sizes[position] = running_estimate * explained // estimated - shared
                shared += sizes[position]
            if sized.unseen and stop == len(sizes):
                running_estimate += sized.unseen
                sized.unseen = running_estimate * explained // estimated - shared
                shared += sized.unseen
    first_item, _, _ = spans[0]
    first_item.unseen += growth - shared


def _set_starts_and_totals(items: list[SizedItem], measured_contexts: list[int | None], tokens_before: int) -> None:
    """Place each measured item by its measurement, and any other where the item before it ends."""
    previous_end = tokens_before
    for sized, context in zip(items, measured_contexts, strict=True):
        sized.start = previous_end if context is None else context - sum(sized.sizes[: sized.lead])
        sized.total()
        previous_end = sized.start + sized.tokens


def apportion(weights: Sequence[int], total: int) -> list[int]:
    """Split `total` into whole numbers in the ratio of the weights, or evenly if the weights add up to 0."""
    if len(weights) == 1:
        return [total]
    if not weights:
        return []
    total_weight = sum(weights)
    if not total_weight:
        return apportion([1] * len(weights), total)
    # Rounding the running totals, and not each share, makes the shares add up exactly.
    running_totals = [weight * total // total_weight for weight in accumulate(weights, initial=0)]
    return [after - before for before, after in pairwise(running_totals)]

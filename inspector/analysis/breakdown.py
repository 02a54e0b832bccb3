"""Divides a context by where its tokens came from.

A *round* is one API request with its reply and tool results, and its *context* is all that the model read for it. A
*block* is one piece of a message, such as a prompt, a tool call or a result. An *item* holds the blocks of one round,
of one summary or of the unanswered prompt. The size of a context is usually measured by the API, but the sizes of its
blocks are estimates, so they are adjusted here until they add up to it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from inspector.tokens.block_sizes import BlockSizes, SizedItem, apportion
from inspector.transcript.model import Block, BlockKind, ToolAction
from inspector.transcript.session import Session

# The parts of a context. Lists of tokens by part follow this order. Only the first and the last hold no blocks.
PARTS = (
    "overhead",  # The system prompt and the definitions of tools.
    "summary",
    "user_text",
    "replies",
    "thinking",
    "tool_calls",
    "tool_results",
    "images",
    "attachments",  # Whatever else the client put into the conversation.
    "unattributed",  # Measured, but explained by nothing in the file.
)
_PART_OF_KIND = {
    BlockKind.SUMMARY: "summary",
    BlockKind.USER: "user_text",
    BlockKind.COMMAND: "user_text",
    BlockKind.TEXT: "replies",
    BlockKind.THINKING: "thinking",
    BlockKind.CALL: "tool_calls",
    BlockKind.RESULT: "tool_results",
    BlockKind.IMAGE: "images",
}
_INDEX_OF_KIND = {kind: PARTS.index(_PART_OF_KIND.get(kind, "attachments")) for kind in BlockKind}
_IMAGES = PARTS.index("images")
_RESULTS = PARTS.index("tool_results")
_THINKING = PARTS.index("thinking")
_HEAVIEST_LISTED = 30


class SizedBlock(NamedTuple):
    """One block of a context, with its size."""

    key: int  # The key of its item: a round's number, below 0 for a summary, or 0 for the unanswered prompt.
    ref: str  # The name by which a compaction plan refers to the block.
    block: Block
    tokens: int


@dataclass(frozen=True)
class Breakdown:
    """The tokens of one context, divided in several ways. All but `parts` and `blocks` list the largest first."""

    total: int
    parts: dict[str, int]  # Has every name in `PARTS`, and adds up to the total.
    by_tool: dict[str, int]  # Divides the tool results by the name of the tool.
    by_file: dict[str, int]  # Divides the results of file reads by the file's whole path.
    heaviest: list[SizedBlock]
    blocks: list[SizedBlock]  # All of them, in the order of the context.


def breakdown(block_sizes: BlockSizes, number: int | None = None) -> Breakdown:
    """Divide the context of the round with that number, or that of the next request if no number is given."""
    blocks = list(_blocks_in_context(block_sizes, number))
    estimates = [0] * len(PARTS)
    by_tool, by_file = Counter[str](), Counter[str]()
    for _, _, block, tokens in blocks:
        part = _part_index(block)
        estimates[part] += tokens
        if part == _RESULTS:
            by_tool[block.tool or "unknown"] += tokens
            if block.action is ToolAction.READ:
                by_file[block.target] += tokens

    total = block_sizes.status.tokens if number is None else block_sizes.curve[number - 1]
    parts = _fit_to_total(estimates, block_sizes.status.overhead, total)
    # Where a part had to shrink, each of its blocks shrinks by the same factor.
    factors = [min(fitted / max(estimate, 1), 1) for fitted, estimate in zip(parts, estimates, strict=True)]
    if parts[1:-1] != estimates[1:-1]:
        blocks = [sized._replace(tokens=int(sized.tokens * factors[_part_index(sized.block)])) for sized in blocks]
    tools = dict(by_tool.most_common())
    return Breakdown(
        total=total,
        parts=dict(zip(PARTS, parts, strict=True)),
        by_tool=dict(zip(tools, apportion(list(tools.values()), parts[_RESULTS]), strict=True)),
        by_file={path: round(tokens * factors[_RESULTS]) for path, tokens in by_file.most_common()},
        heaviest=sorted(blocks, key=lambda sized: sized.tokens, reverse=True)[:_HEAVIEST_LISTED],
        blocks=blocks,
    )


def parts_by_round(block_sizes: BlockSizes, numbers: Sequence[int]) -> list[list[int]]:
    """Return the tokens by part for each of the given rounds. This takes one pass, however many rounds are given."""
    fitted_parts = {number: [0] * len(PARTS) for number in numbers}
    estimates_after: dict[int, list[int]] = {}  # The tokens by part once a round's reply and results are in.
    for number in range(1, max(numbers, default=0) + 1):
        previous = _previous_in_context(block_sizes.session, number)
        if previous:
            estimates = estimates_after[previous].copy()
        else:
            estimates = _tokens_by_part(_opening_summaries(block_sizes, number))
        item = block_sizes.history[number]
        for position, (block, tokens) in enumerate(zip(item.blocks, item.sizes, strict=True)):
            if position == item.lead and number in fitted_parts:  # The request ends here, and the reply begins.
                total = block_sizes.curve[number - 1]
                fitted_parts[number] = _fit_to_total(estimates, block_sizes.status.overhead, total)
            if previous or position >= item.lead or block.kind is not BlockKind.SETUP:
                estimates[_part_index(block)] += tokens
        estimates_after[number] = estimates
    return [fitted_parts[number] for number in numbers]


def _blocks_in_context(block_sizes: BlockSizes, number: int | None) -> Iterator[SizedBlock]:
    items = block_sizes.live if number is None else _items_up_to(block_sizes, number)
    is_opening, kept_until = True, last_round_before_context(block_sizes.session, number)
    for item in items:
        # The model had not read the reply of the round itself. `lead` is how many blocks precede that reply.
        is_the_round_itself = number is not None and item is items[-1]
        for position in range(item.lead if is_the_round_itself else len(item.blocks)):
            block = item.blocks[position]
            is_opening = is_opening and not (item.key > kept_until and position >= item.lead)
            # The listings that precede a context's first reply are part of the overhead.
            tokens = 0 if is_opening and block.kind is BlockKind.SETUP else item.sizes[position]
            yield SizedBlock(item.key, item.refs[position], block, tokens)


def last_round_before_context(session: Session, number: int | None) -> int:
    """Return the last round before the compaction that opened a round's context, or the next request's; or else 0."""
    count = len(session.compactions) if number is None else session.rounds[number - 1].reply.compactions_before
    return session.compactions[count - 1].after_round if count else 0


def _items_up_to(block_sizes: BlockSizes, number: int) -> list[SizedItem]:
    """Return the items that were in the context when a round was sent, ending with that round."""
    session = block_sizes.session
    # *Live* items are those that a resume would send. A round that a compaction kept was sent in another context.
    live_item, reply = session.live_items.get(number), session.rounds[number - 1].reply
    was_kept = reply.compactions_before < len(session.compactions)
    if live_item and live_item.reply is reply and not was_kept:
        wanted = block_sizes.by_key[number]
        position = next(position for position, item in enumerate(block_sizes.live) if item is wanted)
        return block_sizes.live[: position + 1]
    numbers = [number]
    while previous := _previous_in_context(session, numbers[-1]):
        numbers.append(previous)
    numbers.reverse()
    return [*_opening_summaries(block_sizes, numbers[0]), *(block_sizes.history[key] for key in numbers)]


def _previous_in_context(session: Session, number: int) -> int:
    """Return the round that this one went on from, or 0 if there is none or a compaction lies between the two."""
    previous = session.round_before(number)
    if not previous:
        return 0
    earlier, later = session.rounds[previous - 1].reply, session.rounds[number - 1].reply
    return previous if earlier.compactions_before == later.compactions_before else 0


def _opening_summaries(block_sizes: BlockSizes, first_round: int) -> list[SizedItem]:
    """Return the summaries that lie between a round and the last compaction before it, or the start of the file."""
    session = block_sizes.session
    reply = session.rounds[first_round - 1].reply
    first_line = session.compactions[reply.compactions_before - 1].entry.line if reply.compactions_before else 0
    return [
        block_sizes.history[key]
        for entry, key in list(session.summaries.items())
        if first_line <= entry.line < reply.lines[0].line and key in block_sizes.history
    ]


def _tokens_by_part(items: Sequence[SizedItem]) -> list[int]:
    sums = [0] * len(PARTS)
    for item in items:
        for block, tokens in zip(item.blocks, item.sizes, strict=True):
            if block.kind is not BlockKind.SETUP:  # These items open a context, so their listings are overhead.
                sums[_part_index(block)] += tokens
    return sums


def part_of(block: Block) -> str:
    """Return the name in `PARTS` under which a block is counted."""
    return PARTS[_part_index(block)]


def _part_index(block: Block) -> int:
    return _IMAGES if block.images else _INDEX_OF_KIND[block.kind]


def _fit_to_total(estimates: Sequence[int], overhead: int, total: int) -> list[int]:
    """Return tokens by part that add up to the total. What the estimates lack is unattributed.

    Estimates that are too large mean that the client left something out. Clients leave out old thinking first and old
    tool results next, so those parts shrink first. If that is not enough, all but the overhead shrink in proportion.
    """
    overhead = min(overhead, total)
    parts = [overhead, *estimates[1:]]
    for index in (_THINKING, _RESULTS):
        excess = max(sum(parts) - total, 0)
        parts[index] -= min(excess, parts[index])
    if sum(parts) > total:
        return [overhead, *apportion(parts[1:], total - overhead)]
    parts[-1] = total - sum(parts[:-1])
    return parts

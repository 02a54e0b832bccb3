"""Where the tokens went."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from inspector.tokens.block_sizes import BlockSizes, SizedItem, apportion
from inspector.transcript.model import Block, BlockKind, ToolAction

PARTS = (
    "overhead",
    "summary",
    "user_text",
    "replies",
    "thinking",
    "tool_calls",
    "tool_results",
    "images",
    "attachments",
    "unattributed",
)
_PART_OF = {
    BlockKind.SUMMARY: "summary",
    BlockKind.USER: "user_text",
    BlockKind.COMMAND: "user_text",
    BlockKind.TEXT: "replies",
    BlockKind.THINKING: "thinking",
    BlockKind.CALL: "tool_calls",
    BlockKind.RESULT: "tool_results",
    BlockKind.IMAGE: "images",
}
_POSITION = {kind: PARTS.index(_PART_OF.get(kind, "attachments")) for kind in BlockKind}
_IMAGES, _RESULTS, _THINKING = (PARTS.index(name) for name in ("images", "tool_results", "thinking"))
_HEAVIEST = 30


class Heavy(NamedTuple):
    key: int
    ref: str
    block: Block
    tokens: int


@dataclass(frozen=True)
class Breakdown:
    total: int
    parts: dict[str, int]  # they add up to the total
    by_tool: dict[str, int]  # tool results, largest first
    by_file: dict[str, int]
    heaviest: list[Heavy]


def breakdown(block_sizes: BlockSizes, number: int | None = None) -> Breakdown:
    """Of what the model read in that round, or of the next request."""
    held = list(_held(block_sizes, number))
    sums = [0] * len(PARTS)
    by_tool, by_file = Counter[str](), Counter[str]()
    for each in held:
        _count(sums, each.block, each.tokens)
        if each.block.kind is BlockKind.RESULT and not each.block.images:
            by_tool[each.block.tool or "unknown"] += each.tokens
            if each.block.action is ToolAction.READ:
                by_file[each.block.target] += each.tokens
    total = block_sizes.status.tokens if number is None else block_sizes.curve[number - 1]
    parts = _settle(sums, block_sizes.status.overhead, total)
    shares = [min(part / max(whole, 1), 1) for part, whole in zip(parts, sums, strict=True)]
    if parts[1:-1] != sums[1:-1]:
        held = [each._replace(tokens=int(each.tokens * shares[_position(each.block)])) for each in held]
    return Breakdown(
        total,
        dict(zip(PARTS, parts, strict=True)),
        dict(
            zip(
                [tool for tool, _ in by_tool.most_common()],
                apportion(sorted(by_tool.values())[::-1], parts[_RESULTS]),
                strict=True,
            )
        ),
        {path: round(tokens * shares[_RESULTS]) for path, tokens in by_file.most_common()},
        sorted(held, key=lambda each: -each.tokens)[:_HEAVIEST],
    )


def stacks(block_sizes: BlockSizes, numbers: Sequence[int]) -> list[list[int]]:
    """The parts at each of those rounds, in one pass over the session."""
    wanted = dict.fromkeys(numbers, [0] * len(PARTS))
    after: dict[int, list[int]] = {}
    for number in range(1, max(numbers, default=0) + 1):
        before = _same_context(block_sizes, number)
        sums = after[before][:] if before else _sums(_opening(block_sizes, number))
        item = block_sizes.history[number]
        for at, (block, tokens) in enumerate(zip(item.blocks, item.sizes, strict=True)):
            if at == item.lead and number in wanted:
                wanted[number] = _settle(sums, block_sizes.status.overhead, block_sizes.curve[number - 1])
            _count(sums, block, tokens)
        after[number] = sums
    return [wanted[number] for number in numbers]


def _held(block_sizes: BlockSizes, number: int | None) -> Iterator[Heavy]:
    if number is None:
        items, last = block_sizes.live, None
    elif (
        number in block_sizes.by_key
        and block_sizes.session.live_items[number].reply is block_sizes.session.rounds[number - 1].reply
    ):
        last = block_sizes.by_key[number]
        items = block_sizes.live[: next(at for at, each in enumerate(block_sizes.live) if each is last) + 1]
    else:
        keys = [number]
        while before := _same_context(block_sizes, keys[-1]):
            keys.append(before)
        last = block_sizes.history[number]
        items = [*_opening(block_sizes, keys[-1]), *(block_sizes.history[key] for key in reversed(keys))]
    for item in items:
        blocks = item.blocks[: item.lead] if item is last else item.blocks
        yield from (Heavy(item.key, *each) for each in zip(item.refs, blocks, item.sizes, strict=False))


def _same_context(block_sizes: BlockSizes, number: int) -> int:
    """The round before this one, unless a compaction lies between them."""
    rounds, before = block_sizes.session.rounds, block_sizes.session.round_before(number)
    return (
        before
        if before and rounds[before - 1].reply.compactions_before == rounds[number - 1].reply.compactions_before
        else 0
    )


def _opening(block_sizes: BlockSizes, number: int) -> list[SizedItem]:
    """The summaries that a context starts with, given its first round."""
    session, reply = block_sizes.session, block_sizes.session.rounds[number - 1].reply
    since = session.compactions[reply.compactions_before - 1].entry.line if reply.compactions_before else 0
    keys = (key for entry, key in list(session.summaries.items()) if since <= entry.line < reply.lines[0].line)
    return [block_sizes.history[key] for key in keys if key in block_sizes.history]


def _sums(items: Sequence[SizedItem]) -> list[int]:
    sums = [0] * len(PARTS)
    for item in items:
        for block, tokens in zip(item.blocks, item.sizes, strict=True):
            _count(sums, block, tokens)
    return sums


def _count(sums: list[int], block: Block, tokens: int) -> None:
    sums[_position(block)] += tokens


def _position(block: Block) -> int:
    return _IMAGES if block.images else _POSITION[block.kind]


def _settle(sums: Sequence[int], overhead: int, total: int) -> list[int]:
    """Fits the parts to the total. A context that shrank by itself lost old thinking, then old results."""
    parts = [min(overhead, total), *sums[1:]]
    for at in (_THINKING, _RESULTS):
        parts[at] -= min(max(sum(parts) - total, 0), parts[at])
    if sum(parts) > total:
        return [parts[0], *apportion(parts[1:], total - parts[0])]
    return [*parts[:-1], total - sum(parts[:-1])]

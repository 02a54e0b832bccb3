"""Lists a session's tool results with their sizes, for the finders that look for patterns in them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from inspector.tokens.block_sizes import BlockSizes
from inspector.transcript.model import Block, BlockKind


class ToolResult(NamedTuple):
    """What one tool call returned."""

    round: int  # The number of the API request whose reply made the call.
    block: Block  # It names the tool, and its `target` is the call's path or command.
    tokens: int


def live_ref(block_sizes: BlockSizes, key: int, block: Block) -> str:
    """Return the name by which a plan can change a block, or "" if a resume would not send it, or only cleared.

    What is sent may be a copy that a compaction made.
    """
    item = block_sizes.by_key.get(key)
    for ref, live in zip(item.refs, item.blocks, strict=True) if item else ():
        if live is block or live == block:
            return ref
    return ""


def tool_results(block_sizes: BlockSizes, round_numbers: Iterable[int] | None = None) -> Iterator[ToolResult]:
    """Yield the tool results of the given rounds, or of all rounds, as they were first recorded."""
    if round_numbers is None:
        round_numbers = range(1, len(block_sizes.session.rounds) + 1)
    for number in round_numbers:
        item = block_sizes.history[number]
        for block, tokens in zip(item.blocks, item.sizes, strict=True):
            if block.kind is BlockKind.RESULT:
                yield ToolResult(number, block, tokens)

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


def tool_results(block_sizes: BlockSizes, round_numbers: Iterable[int] | None = None) -> Iterator[ToolResult]:
    """Yield the tool results of the given rounds, or of all rounds, as they were first recorded."""
    if round_numbers is None:
        round_numbers = range(1, len(block_sizes.session.rounds) + 1)
    for number in round_numbers:
        item = block_sizes.history[number]
        for block, tokens in zip(item.blocks, item.sizes, strict=True):
            if block.kind is BlockKind.RESULT:
                yield ToolResult(number, block, tokens)

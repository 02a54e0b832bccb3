"""A few words for a block or a round."""

from pathlib import PureWindowsPath

from inspector.transcript.model import Block, BlockKind, Item, ToolAction

ON_FILES = (ToolAction.READ, ToolAction.EDIT, ToolAction.WRITE)


def block_label(block: Block) -> str:
    if block.kind in (BlockKind.CALL, BlockKind.RESULT):
        return f"{block.tool} {PureWindowsPath(block.target).name if block.action in ON_FILES else block.target}"
    if block.kind in (BlockKind.INJECTED, BlockKind.SETUP):
        return f"{block.tool.replace('_', ' ')} {block.target}"
    return block.target or block.kind


def kind_and_label(block: Block) -> str:
    label = block_label(block)
    return label if label == block.kind else f"{block.kind}: {label}"


def item_label(item: Item) -> str:
    """What a round did: its calls, else what it said."""
    if item.key < 0:
        return "Summary of earlier work"
    blocks = [block for entry in item.entries[item.lead if item.key else 0 :] for block in entry.blocks]
    for kinds in ((BlockKind.CALL,), (BlockKind.TEXT, BlockKind.USER, BlockKind.COMMAND), tuple(BlockKind)):
        if found := [block for block in blocks if block.kind in kinds]:
            several = found[0].kind is BlockKind.CALL and len(found) > 1
            return block_label(found[0]) + f" (+{len(found) - 1})" * several
    return ""

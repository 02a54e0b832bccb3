"""A few words for a block or a round."""

from pathlib import PureWindowsPath

from inspector.transcript.model import Action, Block, Item, Kind

ON_FILES = (Action.READ, Action.EDIT, Action.WRITE)


def block_label(block: Block) -> str:
    if block.kind in (Kind.CALL, Kind.RESULT):
        return f"{block.tool} {PureWindowsPath(block.target).name if block.action in ON_FILES else block.target}"
    if block.kind in (Kind.INJECTED, Kind.SETUP):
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
    for kinds in ((Kind.CALL,), (Kind.TEXT, Kind.USER, Kind.COMMAND), tuple(Kind)):
        if found := [block for block in blocks if block.kind in kinds]:
            several = found[0].kind is Kind.CALL and len(found) > 1
            return block_label(found[0]) + f" (+{len(found) - 1})" * several
    return ""

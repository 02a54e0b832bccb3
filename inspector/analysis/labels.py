"""Names a block or an item in a few words, for a row of a list.

A *block* is one piece of a message, such as a prompt, a tool call or a result. An *item* is one round (an API request
with its reply and tool results), one summary, or the prompt that has not been answered yet. Labels quote the
transcript, so whoever shows them must sanitise them.
"""

from pathlib import PureWindowsPath

from inspector.transcript.model import FILE_ACTIONS, Block, BlockKind, Item, is_pending, is_summary

_WORDS = (BlockKind.TEXT, BlockKind.USER, BlockKind.COMMAND)


def block_label(block: Block) -> str:
    """Return a tool with its file or command, such as `Read app.py`, or else the start of the block's text."""
    if block.kind in (BlockKind.CALL, BlockKind.RESULT):
        # `PureWindowsPath` splits at either kind of slash.
        target = PureWindowsPath(block.target).name if block.action in FILE_ACTIONS else block.target
        return f"{block.tool} {target}"
    if block.kind in (BlockKind.INJECTED, BlockKind.SETUP):  # Here `tool` says what kind of text the client added.
        return f"{block.tool.replace('_', ' ')} {block.target}"
    return block.target or block.kind


def kind_and_label(block: Block) -> str:
    """Return a block's label after its kind, such as `result: Read app.py`."""
    label = block_label(block)
    return label if label == block.kind else f"{block.kind}: {label}"


def item_label(item: Item) -> str:
    """Return what a round did: its first tool call and how many others it made, or else what it said."""
    if is_summary(item.key):
        return "Summary of earlier work"
    entries = item.entries if is_pending(item.key) else item.entries[item.lead :]  # `lead` skips to the reply.
    blocks = [block for entry in entries for block in entry.blocks]
    calls = [block for block in blocks if block.kind is BlockKind.CALL]
    if len(calls) > 1:
        return f"{block_label(calls[0])} (+{len(calls) - 1})"
    candidates = calls or [block for block in blocks if block.kind in _WORDS] or blocks
    return block_label(candidates[0]) if candidates else ""

"""Decides how much of a long session is worth reading from disk.

The index knows each block's kind, size and target without reading it. That is enough for most old entries (records), so
only a limited amount of text is read in full. An *item* is a round or an earlier summary.
"""

import re
from collections.abc import Iterable, Sequence

from inspector.summary.facts.specification import SHOWS_TICKET
from inspector.transcript.model import BlockKind, Entry, Item, ToolAction

_RECENT_CHARS = 600_000  # The size of the recent part: about all that a window of 200,000 tokens holds.
_HUGE_RANGE_ITEMS = 2_000  # A longer range takes so long to pass over that its recent part is cut to a third.
SEARCHED_BLOCK_CHARS = 30_000  # At most this much of one block is searched for names.
_BYTES_PER_SEARCHED_CHAR = 16  # Parsing this many bytes of JSON takes about as long as searching one character.

_USER_SIDE_KINDS = (BlockKind.USER, BlockKind.COMMAND, BlockKind.SUMMARY)
_ALWAYS_READ_RESULTS = (ToolAction.TODO, ToolAction.ASK)  # They hold to-dos, the user's answers and approved plans.
# These are tested for every block of a session, and in Python 3.11 a global is faster than a member of an enum.
_RESULT = BlockKind.RESULT
_TODO_TOOL = ToolAction.TODO
_UNCLASSIFIED_TOOL = ToolAction.OTHER
_SHELL = ToolAction.RUN
_TELLS_OF_THE_WORK = re.compile(rf"{SHOWS_TICKET.pattern}|[pm]r create|/comments/")


def first_recent_item(items: Sequence[Item]) -> int:
    """Return the position of the first item in the *recent part* of a range, which is the part that is read in full."""
    chars = _RECENT_CHARS // 3 if len(items) > _HUGE_RANGE_ITEMS else _RECENT_CHARS
    return len(items) - count_items_holding(reversed(items), chars)


def count_items_holding(items: Iterable[Item], chars: int) -> int:
    """Return how many of the items, from the first, it takes to hold about `chars` characters of searchable text.

    A record that is large for its text, such as one with an image, counts by the time that it takes to parse.
    """
    count = 0
    for item in items:
        if chars <= 0:
            break
        count += 1
        for entry in item.entries:
            searched_chars = sum(min(block.size, SEARCHED_BLOCK_CHARS) for block in entry.blocks)
            chars -= max(searched_chars, entry.length // _BYTES_PER_SEARCHED_CHAR)
    return count


def must_be_read(entry: Entry) -> bool:
    """Return whether the entry has to be read however old it is.

    That is so if it may hold the user's words, a summary, a to-do, a failure, a ticket or news of the work's state.
    """
    for block in entry.blocks:
        if block.kind is _RESULT:
            if block.error or block.action in _ALWAYS_READ_RESULTS:
                return True
            # The index cannot tell what the result of an unclassified tool holds, so read it if that is cheap.
            if block.action is _UNCLASSIFIED_TOOL and block.size < SEARCHED_BLOCK_CHARS and not block.images:
                return True
            if block.action is _SHELL and _TELLS_OF_THE_WORK.search(block.target):
                return True
        elif block.action is _TODO_TOOL or block.kind in _USER_SIDE_KINDS:
            return True
    return False

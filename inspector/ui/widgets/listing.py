"""The rows of the Session screen's list, and how each is drawn.

An *item* is a round (one request to the model), an earlier summary or an unanswered prompt; its *key* is the round's
number, a negative number, or 0. Between the items stand a heading for each *turn* (a prompt with the rounds that answer
it) and a divider for each compaction. An item is *live* if the client would still send it.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from typing import NamedTuple

from rich.text import Text

from inspector.api.viewing import BlockSizes, item_label
from inspector.plan.plan import Fate, Plan
from inspector.quantities import count_of, format_tokens
from inspector.text import one_line
from inspector.transcript.model import PENDING_KEY, BlockKind, Item, is_round, is_summary
from inspector.transcript.session import Session
from inspector.ui.look import Colours, cell, headings

# The kinds of row. A folded turn stands for all its rounds, and a boundary for a compaction.
ITEM, TURN, FOLDED_TURN, BOUNDARY = range(4)
_LAST = 2**62  # This sorts after the number of any line.
_LARGE_GROWTH_TOKENS = 5_000
_FATE_GLYPHS = {Fate.KEEP: "━", Fate.SUMMARISE: "░", Fate.DROP: "×"}


class Row(NamedTuple):
    """One row of the list."""

    kind: int
    key: int  # of an item; for a turn, its first round; for a boundary, its place among the compactions


def can_stop(row: Row) -> bool:
    """Return whether the cursor can be on this row."""
    return row.kind in (ITEM, FOLDED_TURN)


class Listing(Sequence[Row]):
    """All rows in order. So that 20,000 rounds cost nothing, only the rows *between* the rounds are stored."""

    def __init__(self, session: Session, by_turn: bool) -> None:
        """With `by_turn`, each turn is folded into one row, and no round has a row."""
        self._by_turn, self._rounds = by_turn, len(session.rounds)
        between = _rows_between_rounds(session, FOLDED_TURN if by_turn else TURN)
        self._between = [row for _, _, row in between]
        self._before = [number for number, _, _ in between]  # the round that each of them precedes
        # The place of each of them in the whole list.
        self._places = [index if by_turn else index + number - 1 for index, number in enumerate(self._before)]
        self._length = len(between) if by_turn else len(between) + self._rounds

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, at: int) -> Row:  # type: ignore[override]  # It is never sliced.
        if not 0 <= at < self._length:
            raise IndexError(at)
        passed = bisect_right(self._places, at)
        return self._between[passed - 1] if passed and self._places[passed - 1] == at else Row(ITEM, at - passed + 1)

    @property
    def last_stop(self) -> int | None:
        """The place of the last row that the cursor can be on, or None if there is no such row."""
        return next((at for at in reversed(range(self._length)) if can_stop(self[at])), None)

    def place_of(self, key: int) -> int | None:
        """Return the place in the list of an item or, when turns are folded, of its turn."""
        if not is_round(key):
            return next((at for at, row in zip(self._places, self._between, strict=True) if row == (ITEM, key)), None)
        if key > self._rounds:
            return None
        passed = bisect_right(self._before, key)
        if self._by_turn:
            return next((at for at in reversed(range(passed)) if self._between[at].kind == FOLDED_TURN), None)
        return passed + key - 1

    def key_beside(self, key: int, step: int) -> int | None:
        """Return the key of the item after this one (step 1) or before it (step -1), or None if there is none."""
        place = self.place_of(key)
        places = () if place is None else range(place + step, self._length if step > 0 else -1, step)
        return next((self[at].key for at in places if can_stop(self[at])), None)

    def keys_from(self, one: int, other: int) -> frozenset[int]:
        """Return the keys of the items from one to the other, with all the rounds of each folded turn."""
        places = [at for key in (one, other) if (at := self.place_of(key)) is not None]
        if not places:
            return frozenset()
        first, stop = min(places), max(places) + 1
        low, high = bisect_left(self._places, first), bisect_left(self._places, stop)
        if self._by_turn:
            start, end = (
                next((row.key for row in self._between[at:] if row.kind == FOLDED_TURN), self._rounds + 1)
                for at in (low, high)
            )
        else:
            start, end = first - low + 1, stop - high + 1
        return frozenset([*range(start, end), *(row.key for row in self._between[low:high] if row.kind == ITEM)])


def _rows_between_rounds(session: Session, turn_kind: int) -> list[tuple[int, int, Row]]:
    """Return every row that is not a round, in order, after the round that it precedes and its line in the file."""
    rows = [(number, _LAST, Row(turn_kind, number)) for number in session.turn_starts]
    for index, compaction in enumerate(session.compactions):
        rows.append((compaction.after_round + 1, compaction.entry.line, Row(BOUNDARY, index)))
    for entry, key in session.summaries.items():
        rounds_before = bisect_left(session.rounds, entry.line, key=lambda round_: round_.reply.lines[0].line)
        rows.append((rounds_before + 1, entry.line, Row(ITEM, key)))
    if PENDING_KEY in session.live_items:
        rows.append((len(session.rounds) + 1, _LAST, Row(ITEM, PENDING_KEY)))
    return sorted(rows)


def draw_headings(width: int, session: Session, by_turn: bool) -> Text:
    """Return the line that stands above the rows."""
    if by_turn:
        return headings(("prompt", width - 21), (">length", 11), (">peak", 8))
    number_width = len(str(len(session.rounds))) + 3
    return headings((">round" if number_width > 4 else ">#", number_width), (">context", 8), (">added", 7), ("what", 9))


def draw(
    row: Row, width: int, block_sizes: BlockSizes, plan: Plan | None, selected: Collection[int], colours: Colours
) -> Text:
    """Return a row as text. An item starts with what the plan does to it, in reverse if its key is `selected`."""
    session, key = block_sizes.session, row.key
    if row.kind == BOUNDARY:
        compaction = session.compactions[key]
        at_size = f"at {compaction.pre_tokens:,} " if compaction.pre_tokens else ""  # 0 means that it is not recorded.
        words = ["▼", one_line(compaction.trigger or "", 12), f"compaction {at_size}"]
        return Text(" ".join(filter(None, words)).ljust(width, "─"), colours.summary)
    if row.kind != ITEM:
        return _draw_turn(row, width, block_sizes, colours)
    is_live = key in session.live_items
    mark = draw_mark(key, is_live, plan, colours)
    if key in selected:
        mark.stylize("reverse")
    digits = len(str(len(session.rounds)))
    label_width = width - digits - 21
    if not is_round(key):
        size = cell(f"~{block_sizes.by_key[key].tokens:,}" if is_live else "", digits + 17, colours.muted, right=True)
        label = "Summary of earlier work" if is_summary(key) else f"Not answered yet: {item_label(session.item(key))}"
        return Text(" ").join([mark, size, cell(label, label_width, colours.summary)])
    round_, growth = session.rounds[key - 1], _growth_of(key, block_sizes)
    colour = colours.text if is_live else colours.muted
    growth_colour = colours.warning if is_live and growth >= _LARGE_GROWTH_TOKENS else colours.muted
    has_failed = any(block.error for entry in round_.reply.results for block in entry.blocks)
    label = item_label(Item(key, tuple(round_.reply.lines), 0))
    return Text(" ").join(
        [
            mark,
            cell(str(key), digits, colours.muted, right=True),
            cell(format_tokens(block_sizes.curve[key - 1], bool(round_.usage)), 8, colour, right=True),
            cell(f"+{growth:,}" if growth > 0 else "", 7, growth_colour, right=True),
            cell(f"✗ {label}", label_width, colours.bad) if has_failed else cell(label, label_width, colour),
        ]
    )


def _growth_of(number: int, block_sizes: BlockSizes) -> int:
    """Return the tokens that a round added. For a round that is not live, the next round's size tells."""
    if number in block_sizes.session.live_items:
        return block_sizes.by_key[number].tokens
    curve = block_sizes.curve
    return curve[number] - curve[number - 1] if number < len(curve) else 0


def draw_mark(key: int, is_live: bool, plan: Plan | None, colours: Colours) -> Text:
    """Return two cells: the item's fate in the plan, and whether it is pinned or has a block cleared."""
    fate = plan.fate_of(key) if plan else None
    if plan is None or key == PENDING_KEY or not (fate or is_live):
        return Text("  " if is_live else "· ", colours.muted)
    fate = fate or Fate.DROP  # A plan drops the live items that it does not name.
    is_changed = any(replacement.key == key for replacement in plan.applied)
    sign = "⚑" if key in plan.pins else "✂" if is_changed else " "
    return Text.assemble((_FATE_GLYPHS[fate], colours.fate(fate)), (sign, colours.warning))


def _draw_turn(row: Row, width: int, block_sizes: BlockSizes, colours: Colours) -> Text:
    session, first = block_sizes.session, row.key
    prompt, said = session.rounds[first - 1].prompt, "(no prompt)"
    if prompt:
        said = next((block.target for block in prompt.blocks if block.kind in (BlockKind.USER, BlockKind.COMMAND)), "")
    style = f"bold {colours.good}" if first in session.live_items else colours.muted
    if row.kind == TURN:
        return cell(f"▾ {said}", width, style)
    later_starts = session.turn_starts[session.rounds[first - 1].turn :]
    last = later_starts[0] - 1 if later_starts else len(session.rounds)
    sizes = f" {count_of(last - first + 1, 'round')} {max(block_sizes.curve[first - 1 : last]):>8,}"
    return Text.assemble(cell(f"▸ {said}", width - len(sizes), style), (sizes, colours.muted))

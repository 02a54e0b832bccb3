"""The rows of the list of rounds."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from typing import NamedTuple

from rich.text import Text

from inspector.analysis.labels import item_label
from inspector.plan.plan import Fate, Plan
from inspector.text import count_of, format_tokens, one_line
from inspector.tokens.block_sizes import BlockSizes
from inspector.transcript.model import PENDING_KEY, BlockKind, Item
from inspector.transcript.session import Session
from inspector.ui.look import Colours, cell
from inspector.ui.widgets.chart import FATE_GLYPHS, fate_colour

ITEM, TURN, FOLDED_TURN, BOUNDARY = range(4)
_LAST = 2**62  # after any line


class Row(NamedTuple):
    kind: int
    key: int  # of an item; for a turn, its first round; for a boundary, its place among the compactions


def can_stop(row: Row) -> bool:
    return row.kind in (ITEM, FOLDED_TURN)


class Listing(Sequence[Row]):
    """The rows, worked out on demand: only what stands between the rounds is listed."""

    def __init__(self, session: Session, by_turn: bool) -> None:
        starts, self._by_turn = session.turn_starts, by_turn
        between = [
            (each.after_round + 1, each.entry.line, Row(BOUNDARY, at)) for at, each in enumerate(session.compactions)
        ]
        for entry, key in list(session.summaries.items()):
            if entry.offset < session.length:
                before = bisect_left(session.rounds, entry.line, key=lambda each: each.reply.lines[0].line)
                between.append((before + 1, entry.line, Row(ITEM, key)))
        if PENDING_KEY in session.live_items:
            between.append((len(session.rounds) + 1, _LAST, Row(ITEM, PENDING_KEY)))
        kind = FOLDED_TURN if by_turn else TURN
        between += ((number, _LAST, Row(kind, number)) for number in starts)
        between.sort()
        self._between = [row for _, _, row in between]
        self._before = [number for number, _, _ in between]  # the round that each precedes
        self._places = [at + (number - 1) * (not by_turn) for at, number in enumerate(self._before)]
        self._rounds = len(session.rounds)
        self._length = len(between) + len(session.rounds) * (not by_turn)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, at: int) -> Row:  # type: ignore[override]  # It is never sliced.
        if not 0 <= at < self._length:
            raise IndexError(at)
        passed = bisect_right(self._places, at)
        return self._between[passed - 1] if passed and self._places[passed - 1] == at else Row(ITEM, at - passed + 1)

    @property
    def last_stop(self) -> int | None:
        """The last row that the cursor can be on: a boundary may follow it, or be all there is."""
        return next((at for at in reversed(range(self._length)) if can_stop(self[at])), None)

    def place_of(self, key: int) -> int | None:
        """The row of an item or, when folded, of its turn."""
        if key <= 0:
            return next((at for at, row in zip(self._places, self._between, strict=True) if row == (ITEM, key)), None)
        if key > self._rounds:
            return None
        passed = bisect_right(self._before, key)
        if self._by_turn:
            return next((at for at in reversed(range(passed)) if self._between[at].kind == FOLDED_TURN), None)
        return passed + key - 1

    def keys_from(self, one: int, other: int) -> frozenset[int]:
        """Of the rows from one item to the other, with all the rounds of a folded turn."""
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


def draw(
    row: Row, width: int, block_sizes: BlockSizes, plan: Plan | None, selected: Collection[int], colours: Colours
) -> Text:
    session, key = block_sizes.session, row.key
    if row.kind == BOUNDARY:
        boundary = session.compactions[key]
        return Text(
            f"▼ {one_line(boundary.trigger or '', 12)} compaction at {boundary.pre_tokens:,} ".replace("  ", " ").ljust(
                width, "─"
            ),
            colours.summary,
        )
    if row.kind != ITEM:
        return _turn(row, width, block_sizes, colours)
    live = key in session.live_items
    text, muted = (colours.text, colours.muted) if live else (colours.muted, colours.muted)
    mark = _mark(key, live, plan, colours)
    if key in selected:
        mark.stylize("reverse")
    digits = len(str(len(session.rounds)))
    if key <= 0:
        size = f"~{block_sizes.by_key[key].tokens:,}" if live else ""
        label = "Summary of earlier work" if key else f"Not answered yet: {item_label(session.item(key))}"
        return Text(" ").join(
            [mark, cell(size, digits + 17, muted, True), cell(label, width - digits - 21, colours.summary)]
        )
    each, curve = session.rounds[key - 1], block_sizes.curve
    growth = block_sizes.by_key[key].tokens if live else curve[key] - curve[key - 1] if key < len(curve) else 0
    failed = any(block.error for entry in each.reply.results for block in entry.blocks)
    label = ("✗ " if failed else "") + item_label(Item(key, tuple(each.reply.lines), 0))
    return Text(" ").join(
        [
            mark,
            cell(str(key), digits, muted, True),
            cell(format_tokens(curve[key - 1], bool(each.usage)), 8, text, True),
            cell(f"+{growth:,}" if growth > 0 else "", 7, colours.warning if growth >= 5_000 and live else muted, True),
            cell(label, width - digits - 21, colours.bad if failed else text),
        ]
    )


def _mark(key: int, live: bool, plan: Plan | None, colours: Colours) -> Text:
    fate = plan.fate_of(key) or (Fate.DROP if live else None) if plan and key != PENDING_KEY else None
    if plan is None or fate is None:
        return Text("  " if live else "· ", colours.muted)
    second = "⚑" if key in plan.pins else "✂" if any(each.key == key for each in plan.applied) else " "
    return Text.assemble((FATE_GLYPHS[fate], fate_colour(fate, colours)), (second, colours.warning))


def _turn(row: Row, width: int, block_sizes: BlockSizes, colours: Colours) -> Text:
    rounds = block_sizes.session.rounds
    prompt = rounds[row.key - 1].prompt
    said = (
        next((b.target for b in prompt.blocks if b.kind in (BlockKind.USER, BlockKind.COMMAND)), "")
        if prompt
        else "(no prompt)"
    )
    style = f"bold {colours.good}" if row.key in block_sizes.session.live_items else colours.muted
    if row.kind == TURN:
        return cell(f"▾ {said}", width, style)
    later = block_sizes.session.turn_starts[rounds[row.key - 1].turn :]
    last = later[0] - 1 if later else len(rounds)
    sizes = f" {count_of(last - row.key + 1, 'round')} {max(block_sizes.curve[row.key - 1 : last]):>8,}"
    return Text.assemble(cell(f"▸ {said}", width - len(sizes), style), (sizes, colours.muted))

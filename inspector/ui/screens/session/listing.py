"""The rows of the list of rounds."""

from collections.abc import Collection
from typing import NamedTuple

from rich.text import Text

from inspector.analysis.labels import item_label
from inspector.plan.plan import Fate, Plan
from inspector.text import amount, count, one_line
from inspector.tokens.ledger import Ledger
from inspector.transcript.model import PENDING, Item, Kind
from inspector.transcript.session import Session
from inspector.ui.look import Colours, cell
from inspector.ui.widgets.chart import FATE_GLYPHS, fate_colour

ITEM, TURN, FOLDED_TURN, BOUNDARY = range(4)


class Row(NamedTuple):
    kind: int
    key: int  # of an item; for a turn, its first round; for a boundary, its place among the compactions


def can_stop(row: Row) -> bool:
    return row.kind in (ITEM, FOLDED_TURN)


def rows_of(session: Session, by_turn: bool) -> list[Row]:
    between = [(each.entry.line, Row(BOUNDARY, at)) for at, each in enumerate(session.compactions)]
    between += (
        (entry.line, Row(ITEM, key)) for entry, key in list(session.summaries.items()) if entry.offset < session.length
    )
    between.sort(reverse=True)
    rows = []
    for each in session.rounds:
        while between and between[-1][0] <= each.reply.lines[0].line:
            rows.append(between.pop()[1])
        if each.prompt or (by_turn and each.number == 1):
            rows.append(Row(FOLDED_TURN if by_turn else TURN, each.number))
        if not by_turn:
            rows.append(Row(ITEM, each.number))
    rows += (row for _, row in reversed(between))
    return [*rows, Row(ITEM, PENDING)] if PENDING in session.live_items else rows


def draw(row: Row, width: int, ledger: Ledger, plan: Plan | None, selected: Collection[int], colours: Colours) -> Text:
    session, key = ledger.session, row.key
    if row.kind == BOUNDARY:
        boundary = session.compactions[key]
        return Text(
            f"▼ {one_line(boundary.trigger or '', 12)} compaction at {boundary.pre_tokens:,} ".replace("  ", " ").ljust(
                width, "─"
            ),
            colours.summary,
        )
    if row.kind != ITEM:
        return _turn(row, width, ledger, colours)
    live = key in session.live_items
    text, muted = (colours.text, colours.muted) if live else (colours.muted, colours.muted)
    mark = _mark(key, live, plan, colours)
    if key in selected:
        mark.stylize("reverse")
    digits = len(str(len(session.rounds)))
    if key <= 0:
        size = f"~{ledger.by_key[key].tokens:,}" if live else ""
        label = "Summary of earlier work" if key else f"Not answered yet: {item_label(session.item(key))}"
        return Text(" ").join(
            [mark, cell(size, digits + 17, muted, True), cell(label, width - digits - 21, colours.summary)]
        )
    each, curve = session.rounds[key - 1], ledger.curve
    growth = ledger.by_key[key].tokens if live else curve[key] - curve[key - 1] if key < len(curve) else 0
    failed = any(block.error for entry in each.reply.results for block in entry.blocks)
    label = ("✗ " if failed else "") + item_label(Item(key, tuple(each.reply.lines), 0))
    return Text(" ").join(
        [
            mark,
            cell(str(key), digits, muted, True),
            cell(amount(curve[key - 1], bool(each.usage)), 8, text, True),
            cell(f"+{growth:,}" if growth > 0 else "", 7, colours.warning if growth >= 5_000 and live else muted, True),
            cell(label, width - digits - 21, colours.bad if failed else text),
        ]
    )


def _mark(key: int, live: bool, plan: Plan | None, colours: Colours) -> Text:
    fate = plan.fates.get(key, Fate.DROP if live else None) if plan and key != PENDING else None
    if plan is None or fate is None:
        return Text("  " if live else "· ", colours.muted)
    second = "⚑" if key in plan.pins else "✂" if any(each.key == key for each in plan.applied) else " "
    return Text.assemble((FATE_GLYPHS[fate], fate_colour(fate, colours)), (second, colours.warning))


def _turn(row: Row, width: int, ledger: Ledger, colours: Colours) -> Text:
    rounds = ledger.session.rounds
    prompt = rounds[row.key - 1].prompt
    said = (
        next((b.target for b in prompt.blocks if b.kind in (Kind.USER, Kind.COMMAND)), "") if prompt else "(no prompt)"
    )
    style = f"bold {colours.good}" if row.key in ledger.session.live_items else colours.muted
    if row.kind == TURN:
        return cell(f"▾ {said}", width, style)
    last = next((at for at in range(row.key, len(rounds)) if rounds[at].prompt), len(rounds))
    sizes = f" {count(last - row.key + 1, 'round')} {max(ledger.curve[row.key - 1 : last]):>8,}"
    return Text.assemble(cell(f"▸ {said}", width - len(sizes), style), (sizes, colours.muted))

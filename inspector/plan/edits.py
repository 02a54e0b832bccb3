"""Changes to a plan, which says what the next context keeps, summarises or drops. Each returns a new plan.

The `Context` is the session as a plan sees it: its *live* items, which are those that the client would send. An item is
a round (one request to the model) or an earlier summary, and its *key* is the round's number or a negative number. A
*ref* names one block of an item, such as a tool result. A *replacement* clears or edits such a block.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import groupby
from pathlib import Path

from inspector.errors import BadInput, Refused
from inspector.plan.context import Context
from inspector.plan.plan import (
    IMAGE_CLEARED,
    Fate,
    Insert,
    Keep,
    Plan,
    Replacement,
    ReplacementKind,
    Segment,
    Summarise,
)
from inspector.quantities import format_rounds
from inspector.transcript.model import Block, BlockKind, is_round
from inspector.transcript.write_spec import AdditionKind

EDITABLE = (BlockKind.USER, BlockKind.TEXT, BlockKind.RESULT, BlockKind.SUMMARY)  # Their text can be replaced.
_SEGMENTS: dict[Fate | None, type[Keep | Summarise]] = {Fate.KEEP: Keep, Fate.SUMMARISE: Summarise}
_WORTH_CLEARING_TOKENS = 40


class Direction(StrEnum):
    """Which side of a split is summarised."""

    UP_TO = "up_to"  # summarise what precedes the split
    FROM = "from"


def keep_all(context: Context) -> Plan:
    """Return the plan that changes nothing."""
    return Plan((Keep(context.keys),) if context.keys else (), context.basis)


def mark(plan: Plan, context: Context, keys: Iterable[int], fate: Fate) -> Plan:
    """Give these items a fate. Pinned ones stay whatever is asked, and keeping one that is not live brings it back."""
    return _arrange(plan, context, plan.fates | dict.fromkeys(keys, fate))


def split(plan: Plan, context: Context, key: int, direction: Direction) -> Plan:
    """Summarise one side of a cut before this round, and keep the other. Drops, pins and replacements stay.

    Raises `BadInput` unless the round is live.
    """
    cut = position_of(context, key)
    before, after = (Fate.SUMMARISE, Fate.KEEP) if direction is Direction.UP_TO else (Fate.KEEP, Fate.SUMMARISE)
    named = sum((segment.keys for segment in plan.segments if not isinstance(segment, Insert)), ())
    if named == context.keys and not (plan.pins or plan.inserts):  # A short cut, because a split follows the cursor.
        sides = ((before, named[:cut]), (after, named[cut:]))
        return replace(
            plan, segments=tuple(_SEGMENTS[fate](keys) for fate, keys in sides if keys), reasons=(), notes=""
        )
    fates = dict.fromkeys(context.keys[:cut], before) | dict.fromkeys(context.keys[cut:], after)
    return _arrange(replace(plan, notes=""), context, {key: fates.get(key, fate) for key, fate in plan.fates.items()})


def pin(plan: Plan, context: Context, keys: Iterable[int]) -> Plan:
    """Keep these items word for word, whatever else the plan does."""
    return _arrange(replace(plan, pins=plan.pins.union(keys)), context, plan.fates)


def unpin(plan: Plan, context: Context, key: int) -> Plan:
    """Take a pin off. The item is then summarised if its neighbours are, and otherwise kept."""
    position = context.positions.get(key)
    around = () if position is None else context.keys[max(position - 1, 0) : position + 2]
    inside = {plan.fates.get(neighbour) for neighbour in around if neighbour != key} == {Fate.SUMMARISE}
    return mark(replace(plan, pins=plan.pins - {key}), context, [key], Fate.SUMMARISE if inside else Fate.KEEP)


def substitute(plan: Plan, replacements: Iterable[Replacement]) -> Plan:
    """Add replacements, in place of any earlier ones for the same blocks."""
    by_ref = {replacement.ref: replacement for replacement in (*plan.replacements, *replacements)}
    return replace(plan, replacements=tuple(by_ref.values()))


def toggle(plan: Plan, replacements: Sequence[Replacement]) -> Plan:
    """Add the replacements or, if all their blocks are replaced already, leave those blocks whole again."""
    refs = {replacement.ref for replacement in replacements}
    others = tuple(replacement for replacement in plan.replacements if replacement.ref not in refs)
    all_there = len(plan.replacements) - len(others) == len(refs)
    return replace(plan, replacements=others) if all_there else substitute(plan, replacements)


def clearings(context: Context, wanted: Callable[[Block], bool], keep_recent: int = 0) -> list[Replacement]:
    """Return replacements that clear the wanted tool results, oldest first, except for the latest `keep_recent`.

    A result stays if it is too small to gain from clearing, or if it holds the user's words on refusing a call.
    """
    results = [
        (key, ref, block, tokens)
        for key, ref, block, tokens in context.blocks()
        if may_be_cleared(block) and wanted(block)
    ]
    old = results[: max(len(results) - keep_recent, 0)]
    return [
        Replacement(key, ref, ReplacementKind.CLEARED)
        for key, ref, block, tokens in old
        if worth_clearing(block, tokens)
    ]


def clearing(key: int, ref: str, block: Block) -> Replacement:
    """Return the replacement that clears one tool result or image. Raises `Refused` for any other block."""
    if block.kind is BlockKind.IMAGE:
        return Replacement(key, ref, ReplacementKind.IMAGES, IMAGE_CLEARED)
    if block.kind is not BlockKind.RESULT:
        raise Refused("only tool results and images can be cleared; summarise or drop its round instead")
    return Replacement(key, ref, ReplacementKind.CLEARED)


def edit(plan: Plan, key: int, ref: str, text: str) -> Plan:
    """Give one block another text. Raises `BadInput` if that text is empty."""
    if not text.strip():
        raise BadInput("the API refuses an empty message; drop its round instead")
    return substitute(plan, [Replacement(key, ref, ReplacementKind.EDITED, text)])


def may_be_cleared(block: Block) -> bool:
    """Return whether a block is a result that holds no words of the user's, so that a strategy may clear it."""
    return block.kind is BlockKind.RESULT and not block.refusal


def worth_clearing(block: Block, tokens: int) -> bool:
    """Return whether a block is clearly larger than the note that would replace it."""
    return tokens > _WORTH_CLEARING_TOKENS and (block.size > _WORTH_CLEARING_TOKENS or bool(block.images))


def image_clearings(context: Context) -> list[Replacement]:
    """Return replacements that remove every live image, also from inside tool results."""
    return [
        Replacement(key, ref, ReplacementKind.IMAGES, IMAGE_CLEARED)
        for key, ref, block, _ in context.blocks()
        if block.images
    ]


def redact(plan: Plan, *secrets: str) -> Plan:
    """Take these exact texts out everywhere. Raises `BadInput` if one is empty."""
    if not all(secret.strip() for secret in secrets):
        raise BadInput("the text to redact is empty")
    return replace(plan, redactions=tuple(dict.fromkeys((*plan.redactions, *secrets))))


def without_redactions(plan: Plan, secrets: Iterable[str]) -> Plan:
    """No longer take these texts out."""
    spared = set(secrets)
    return replace(plan, redactions=tuple(text for text in plan.redactions if text not in spared))


def with_inserts(plan: Plan, kind: AdditionKind, inserts: Iterable[Insert]) -> Plan:
    """Replace the inserted messages of one kind. Memories go ahead of the conversation, and others after it."""
    others = [segment for segment in plan.segments if not (isinstance(segment, Insert) and segment.kind is kind)]
    return replace(plan, segments=(*inserts, *others) if kind is AdditionKind.MEMORIES else (*others, *inserts))


def catch_up(plan: Plan, context: Context) -> tuple[Plan, list[int]]:
    """Extend a plan to keep the rounds that came after it was made. Return it with the numbers of those rounds.

    Raises `Refused` if the plan is for another session, or if this one was compacted or rewound since.
    """
    old, new = plan.basis, context.basis
    if old == new:
        return plan, []
    if old.session_id != new.session_id:
        raise BadInput(f"the plan was made for session {old.session_id}, not for {new.session_id}")
    if new.length < old.length or new.compactions != old.compactions:
        raise Refused("the session was compacted or rewritten since the plan was made; make a new plan")
    if any(key and key not in context.positions for key in (old.last_live, *plan.summarised)):
        raise Refused("the session was rewound since the plan was made; make a new plan")
    arrived = [key for key in context.keys if key > old.last_round]
    if arrived:
        plan = with_inserts(plan, AdditionKind.FILE, [])  # The new rounds may have changed the files to put back.
        plan = replace(plan, segments=(*plan.segments, Keep(tuple(arrived))))
    return replace(plan, basis=new), arrived


def stale(path: Path) -> Refused:
    """Return the error for a write in place whose plan is older than the file."""
    return Refused(f"{path} has changed since the plan was made; plan again, or write a new session")


def position_of(context: Context, key: int) -> int:
    """Return an item's index among the live ones. Raises `BadInput` if it is not live."""
    if key not in context.positions:
        live = format_rounds(filter(is_round, context.keys))
        raise BadInput(f"round {key} is not live; " + (f"the live rounds are {live}" if live else "no round is"))
    return context.positions[key]


def between(context: Context, first: int, last: int) -> list[int]:
    """Return the live rounds from `first` to `last` inclusive. Raises `BadInput` if there are none, or no `last`."""
    found = [key for key in context.keys if first <= key <= last]
    if not found or last > context.basis.last_round:
        position_of(context, last)
    return found


def _arrange(plan: Plan, context: Context, fates: Mapping[int, Fate]) -> Plan:
    """Return the plan with its segments built anew from these fates, in the order of the session."""
    if plan.pins:
        fates = {**fates, **dict.fromkeys(plan.pins, Fate.KEEP)}
    order = list(context.keys)
    for key in sorted(fates.keys() - context.positions.keys()):
        if fates[key] is Fate.KEEP:
            order.insert(next((at for at, live in enumerate(order) if live > key), len(order)), key)
    segments: list[Segment] = []
    for fate, keys in groupby(order, fates.get):
        if fate in _SEGMENTS:
            segments.append(_SEGMENTS[fate](tuple(keys)))
    ahead = [insert for insert in plan.inserts if insert.kind is AdditionKind.MEMORIES]
    behind = [insert for insert in plan.inserts if insert.kind is not AdditionKind.MEMORIES]
    arranged = replace(plan, segments=(*ahead, *segments, *behind), reasons=())
    # Notes stand in for the rounds that they were taken for, and say nothing of any others.
    if plan.notes and not (arranged.summarised and set(arranged.summarised) <= set(plan.summarised)):
        return replace(arranged, notes="")
    return arranged

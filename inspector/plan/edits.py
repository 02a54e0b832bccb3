"""Changes to a plan. Each returns a new one."""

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
from inspector.text import format_rounds
from inspector.transcript.model import Block, BlockKind
from inspector.transcript.write_spec import AdditionKind

EDITABLE = (BlockKind.USER, BlockKind.TEXT, BlockKind.RESULT, BlockKind.SUMMARY)
_SEGMENTS: dict[Fate | None, type[Keep | Summarise]] = {Fate.KEEP: Keep, Fate.SUMMARISE: Summarise}
_WORTH_CLEARING_TOKENS = 40


class Direction(StrEnum):
    UP_TO = "up_to"  # summarise what precedes the split
    FROM = "from"


def keep_all(context: Context) -> Plan:
    return Plan((Keep(context.keys),) if context.keys else (), context.basis)


def mark(plan: Plan, context: Context, keys: Iterable[int], fate: Fate) -> Plan:
    """Pinned rounds stay, whatever is asked. History can be kept, which brings it back, or left where it is."""
    return _arrange(plan, context, plan.fates | dict.fromkeys(keys, fate))


def split(plan: Plan, context: Context, key: int, direction: Direction) -> Plan:
    """One side of the round is summarised, in place of what was before. Drops, pins and replacements stay."""
    at = position_of(context, key)
    before, after = (Fate.SUMMARISE, Fate.KEEP) if direction is Direction.UP_TO else (Fate.KEEP, Fate.SUMMARISE)
    named = sum((each.keys for each in plan.segments if not isinstance(each, Insert)), ())
    if named == context.keys and not (plan.pins or plan.inserts):  # The usual case, which must follow the cursor.
        sides = ((before, named[:at]), (after, named[at:]))
        return replace(
            plan, segments=tuple(_SEGMENTS[fate](keys) for fate, keys in sides if keys), reasons=(), notes=""
        )
    fates = dict.fromkeys(context.keys[:at], before) | dict.fromkeys(context.keys[at:], after)
    return _arrange(replace(plan, notes=""), context, {key: fates.get(key, fate) for key, fate in plan.fates.items()})


def pin(plan: Plan, context: Context, keys: Iterable[int]) -> Plan:
    return _arrange(replace(plan, pins=plan.pins.union(keys)), context, plan.fates)


def unpin(plan: Plan, context: Context, key: int) -> Plan:
    """The round shares the fate of its neighbours again."""
    at = context.positions.get(key)
    near = [] if at is None else [*context.keys[max(at - 1, 0) : at], *context.keys[at + 1 : at + 2]]
    inside = near and all(plan.fates.get(each) is Fate.SUMMARISE for each in near)
    return mark(replace(plan, pins=plan.pins - {key}), context, [key], Fate.SUMMARISE if inside else Fate.KEEP)


def substitute(plan: Plan, replacements: Iterable[Replacement]) -> Plan:
    by_ref = {each.ref: each for each in (*plan.replacements, *replacements)}
    return replace(plan, replacements=tuple(by_ref.values()))


def toggle(plan: Plan, replacements: Sequence[Replacement]) -> Plan:
    """Adds the replacements or, if all their blocks are replaced already, leaves those blocks whole again."""
    refs = {each.ref for each in replacements}
    others = tuple(each for each in plan.replacements if each.ref not in refs)
    all_there = len(plan.replacements) - len(others) == len(refs)
    return replace(plan, replacements=others) if all_there else substitute(plan, replacements)


def clearings(context: Context, wanted: Callable[[Block], bool], keep_recent: int = 0) -> list[Replacement]:
    """Clears the wanted results, oldest first, but for the latest few and those too small to gain from it.

    A refusal holds the user's words, and stays.
    """
    results = [e for e in context.blocks() if e[2].kind is BlockKind.RESULT and wanted(e[2]) and not e[2].refusal]
    old = results[: max(len(results) - keep_recent, 0)]
    return [
        Replacement(key, ref, ReplacementKind.CLEARED)
        for key, ref, block, tokens in old
        if worth_clearing(block, tokens)
    ]


def clearing(key: int, ref: str, block: Block) -> Replacement:
    if block.kind is BlockKind.IMAGE:
        return Replacement(key, ref, ReplacementKind.IMAGES, IMAGE_CLEARED)
    if block.kind is not BlockKind.RESULT:
        raise Refused("only tool results and images can be cleared; summarise or drop its round instead")
    return Replacement(key, ref, ReplacementKind.CLEARED)


def edit(plan: Plan, key: int, ref: str, text: str) -> Plan:
    if not text.strip():
        raise BadInput("the API refuses an empty message; drop its round instead")
    return substitute(plan, [Replacement(key, ref, ReplacementKind.EDITED, text)])


def worth_clearing(block: Block, tokens: int) -> bool:
    return tokens > _WORTH_CLEARING_TOKENS and (block.size > _WORTH_CLEARING_TOKENS or bool(block.images))


def image_clearings(context: Context) -> list[Replacement]:
    return [
        Replacement(key, ref, ReplacementKind.IMAGES, IMAGE_CLEARED)
        for key, ref, block, _ in context.blocks()
        if block.images
    ]


def redact(plan: Plan, secret: str) -> Plan:
    if not secret.strip():
        raise BadInput("the text to redact is empty")
    return replace(plan, redactions=tuple(dict.fromkeys((*plan.redactions, secret))))


def with_inserts(plan: Plan, kind: AdditionKind, inserts: Iterable[Insert]) -> Plan:
    """Replaces the inserts of one kind. Memories go ahead of the conversation, the rest after it."""
    others = [each for each in plan.segments if not (isinstance(each, Insert) and each.kind is kind)]
    return replace(plan, segments=(*inserts, *others) if kind is AdditionKind.MEMORIES else (*others, *inserts))


def catch_up(plan: Plan, context: Context) -> tuple[Plan, list[int]]:
    """The plan for a session that has gone on, and the rounds that it keeps because they are new."""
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
    ending = [each for each in plan.inserts if each.kind is AdditionKind.FILE]
    segments = [*(each for each in plan.segments if each not in ending), *([Keep(tuple(arrived))] if arrived else [])]
    # The new rounds may have changed the files that were to be put back.
    return replace(plan, segments=(*segments, *([] if arrived else ending)), basis=new), arrived


def stale(path: Path) -> Refused:
    return Refused(f"{path} has changed since the plan was made; plan again, or write a new session")


def position_of(context: Context, key: int) -> int:
    if key not in context.positions:
        live = format_rounds(each for each in context.keys if each > 0)
        raise BadInput(f"round {key} is not live; " + (f"the live rounds are {live}" if live else "no round is"))
    return context.positions[key]


def between(context: Context, first: int, last: int) -> list[int]:
    """The live rounds of an inclusive range."""
    found = [key for key in context.keys if first <= key <= last]
    if not found or last > context.basis.last_round:
        position_of(context, last)
    return found


def _arrange(plan: Plan, context: Context, fates: Mapping[int, Fate]) -> Plan:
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
    ahead = [each for each in plan.inserts if each.kind is AdditionKind.MEMORIES]
    behind = [each for each in plan.inserts if each.kind is not AdditionKind.MEMORIES]
    arranged = replace(plan, segments=(*ahead, *segments, *behind), reasons=())
    # Notes stand in for the rounds that they were taken for, and say nothing of any others.
    if plan.notes and not (arranged.summarised and set(arranged.summarised) <= set(plan.summarised)):
        return replace(arranged, notes="")
    return arranged

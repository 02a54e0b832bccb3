"""A plan that is being edited, with undo and redo, while its session may grow or change."""

from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from inspector.errors import Refused
from inspector.plan import edits, plan_file
from inspector.plan.context import Context
from inspector.plan.edits import Direction
from inspector.plan.plan import Fate, Insert, Plan, Replacement, ReplacementKind
from inspector.plan.predict import block_at
from inspector.tokens.block_sizes import SizedItem
from inspector.transcript.write_spec import AdditionKind


class ManualEdits(NamedTuple):
    """What the user put into a plan, which stays when a strategy makes another."""

    redactions: tuple[str, ...]
    pins: frozenset[int]
    replacements: list[Replacement]
    dropped: list[int]
    brought_back: list[int]
    memories: list[Insert]

    def onto_text(self, plan: Plan) -> Plan:
        """Leaves the plan's choice of rounds as it is."""
        redactions = tuple(dict.fromkeys((*plan.redactions, *self.redactions)))
        return replace(edits.substitute(plan, self.replacements), redactions=redactions, pins=plan.pins | self.pins)

    def onto(self, plan: Plan, context: Context) -> Plan:
        made = self.onto_text(edits.with_inserts(plan, AdditionKind.MEMORIES, self.memories) if self.memories else plan)
        made = edits.mark(edits.mark(made, context, self.dropped, Fate.DROP), context, self.brought_back, Fate.KEEP)
        return replace(made, reasons=plan.reasons)


class Planner:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.plan = edits.keep_all(context)
        self.direction = Direction.UP_TO
        self.split_at: int | None = None  # while the split follows the cursor
        self._past: list[Plan] = []
        self._future: list[Plan] = []
        self._by_hand: set[Replacement | int] = set()  # with the keys of drops; a strategy makes both too
        self._split_end = 0  # the last round when the split was placed
        self._lost: tuple[Plan, Context] | None = None  # to a change in the file, with nothing planned since

    @property
    def untouched(self) -> bool:
        return not (self._past or self._future)

    @property
    def manual_edits(self) -> ManualEdits:
        plan = self.plan
        return ManualEdits(
            plan.redactions,
            plan.pins,
            [each for each in plan.replacements if each in self._by_hand],
            [key for key in self.context.keys if key in self._by_hand and key not in plan.fates],
            [key for key in plan.kept if key not in self.context.positions],
            [each for each in plan.inserts if each.kind is AdditionKind.MEMORIES],
        )

    def apply(self, plan: Plan) -> None:
        """A change by hand. The plan may have been made before the latest rounds arrived."""
        before, plan = self.plan, _fitted(plan, self.context)
        self._by_hand |= (set(plan.replacements) - set(before.replacements)) | (before.fates.keys() - plan.fates.keys())
        self._push(plan)

    def take(self, plan: Plan) -> None:
        """A strategy's plan, in place of all but the hand work."""
        self._push(self.manual_edits.onto(_fitted(plan, self.context), self.context))

    def retract(self, secret: str) -> None:
        """Takes back a redaction, whatever has been planned since."""
        self.plan = replace(self.plan, redactions=tuple(each for each in self.plan.redactions if each != secret))
        if self._past[-1:] == [self.plan]:
            self._past.pop()

    def start_split(self, key: int) -> None:
        # A step to undo even if it changes nothing yet, as at the first round: it will as it moves.
        self._push(self.split_would(key), always=True)
        self.split_at, self._split_end = key, self.context.basis.last_round

    def move_split(self, key: int) -> None:
        """All the moves of one split are one step to undo."""
        if self.split_at is not None and key > 0 and key in self.context.positions:
            self.plan, self.split_at, self._split_end = self.split_would(key), key, self.context.basis.last_round

    def split_would(self, key: int) -> Plan:
        return edits.split(self.plan, self.context, key, self.direction)

    def turn(self) -> None:
        """Turns the split round where it is or, with none, the next one."""
        if self.split_at is None and self.plan.summarised:
            key, self.direction = self._fixed_split()
            self.direction = _OPPOSITE[self.direction]
            self.start_split(key)
            self.split_at = None
        else:
            self.direction = _OPPOSITE[self.direction]
            self.move_split(self.split_at or 0)

    def _fixed_split(self) -> tuple[int, Direction]:
        fates, pins = self.plan.fates, self.plan.pins
        free = (key for key in self.context.keys if key in fates and key not in pins)
        sides = [list(keys) for _, keys in groupby(free, fates.get)]
        up_to = fates[sides[0][0]] is Fate.SUMMARISE
        if len(sides) == 3 and not up_to and sides[1][-1] <= self._split_end < sides[2][0]:
            sides.pop()  # They arrived after the split was fixed.
        if len(sides) == 1:
            raise Refused("Everything is summarised, so there is no split to turn; s makes one.")
        if len(sides) > 2:
            raise Refused("The plan summarises ranges, which turning would overwrite; s replaces them with a split.")
        return sides[1][0], Direction.UP_TO if up_to else Direction.FROM

    def undo(self) -> None:
        self._step(self._past, self._future, "undo")

    def redo(self) -> None:
        self._step(self._future, self._past, "redo")

    def follow(self, context: Context) -> bool:
        """Takes in the session as it is now. False if the plan no longer fits it, and only what still holds was kept.

        The whole plan comes back if the session does, as when a write is undone.
        """
        before, self.context = self.context, context
        if self._lost and (found := _followed(*self._lost, context)):
            self._start_again(found)
            self._lost = None
        elif self.untouched:
            self.plan = edits.keep_all(context)
        elif followed := _followed(self.plan, before, context):
            self.plan = followed
        else:
            self._lost = self._lost or (self.plan, before)
            self._start_again(_salvaged(self.plan, before, context))
            return False
        return True

    def _start_again(self, plan: Plan) -> None:
        fresh = edits.keep_all(self.context)
        self.plan, self.split_at, self._past, self._future = plan, None, [fresh] * (plan != fresh), []

    def _push(self, plan: Plan, always: bool = False) -> None:
        self.split_at = self._lost = None
        if always or plan != self.plan:
            self._past.append(self.plan)
            self._future.clear()
            self.plan = plan

    def _step(self, source: list[Plan], sink: list[Plan], verb: str) -> None:
        if not source:
            raise Refused(f"There is nothing to {verb} in the plan.")
        plan = _fitted(source.pop(), self.context)
        sink.append(self.plan)
        self.plan, self.split_at, self._lost = plan, None, None


_OPPOSITE = {Direction.UP_TO: Direction.FROM, Direction.FROM: Direction.UP_TO}


def _fitted(plan: Plan, context: Context) -> Plan:
    plan = edits.catch_up(plan, context)[0]
    plan_file.validate(plan, context)
    return plan


def _followed(plan: Plan, old: Context, new: Context) -> Plan | None:
    """None unless the session has merely gone on."""
    with suppress(Refused):
        if len(new.items) >= len(old.items) and all(map(_is_same, old.items, new.items)):
            return _fitted(plan, new)
    return None


def _is_same(one: SizedItem, other: SizedItem) -> bool:
    """Its number does not tell: in a file that was replaced, that is another round's."""
    return one is other or (
        (one.key, one.time, one.refs[one.lead :][:1]) == (other.key, other.time, other.refs[other.lead :][:1])
    )


def _salvaged(plan: Plan, old: Context, new: Context) -> Plan:
    """The redactions, and the pins and edits of what the file still holds, be it as history."""

    def holds(key: int, ref: str = "") -> bool:
        try:
            was, now = old.sized(key), new.sized(key)
        except Refused:
            return False
        if not ref:
            return _is_same(was, now)
        return ref in was.refs and ref in now.refs and block_at(was, ref)[0] == block_at(now, ref)[0]

    edited = tuple(
        each for each in plan.replacements if each.how is ReplacementKind.EDITED and holds(each.key, each.ref)
    )
    fresh = replace(edits.keep_all(new), redactions=plan.redactions, replacements=edited)
    return edits.pin(fresh, new, filter(holds, plan.pins))

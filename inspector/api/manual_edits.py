"""Tells what the user put into a plan from what a strategy did, so that the user's part outlives the next strategy.

A plan says what the next context holds, and a strategy is a function that makes a whole plan. A key is a round's
number, or a negative number for an earlier summary. A replacement clears or edits one block of a round.
"""

from dataclasses import dataclass, replace

from inspector.plan import edits
from inspector.plan.context import Context
from inspector.plan.plan import Fate, Insert, Plan, Replacement
from inspector.transcript.write_spec import AdditionKind


@dataclass(frozen=True, kw_only=True)
class ManualEdits:
    """The parts of a plan that the user chose by hand."""

    redactions: tuple[str, ...]
    pins: frozenset[int]  # the keys of rounds that must stay word for word
    replacements: list[Replacement]
    dropped: list[int]
    brought_back: list[int]  # the keys of rounds that an earlier compaction removed
    memories: list[Insert]
    instructions: str  # what the summary should dwell on
    files_to_restore: int

    def protect(self, plan: Plan) -> Plan:
        """Return the plan with the redactions, replacements and pins. Its choice of rounds stays as it is."""
        redactions = tuple(dict.fromkeys((*plan.redactions, *self.redactions)))
        return replace(edits.substitute(plan, self.replacements), redactions=redactions, pins=plan.pins | self.pins)

    def onto(self, plan: Plan, context: Context) -> Plan:
        """Return the plan with all of these edits on top."""
        edited = self.protect(plan)
        if self.memories:
            edited = edits.with_inserts(edited, AdditionKind.MEMORIES, self.memories)
        edited = edits.mark(edited, context, self.dropped, Fate.DROP)
        edited = edits.mark(edited, context, self.brought_back, Fate.KEEP)
        return replace(
            edited,
            reasons=plan.reasons,
            instructions=self.instructions or plan.instructions,
            files_to_restore=self.files_to_restore or plan.files_to_restore,
        )


class ManualEditLog:
    """Remembers which replacements and drops were the user's. Strategies make both too, and a plan does not say who."""

    def __init__(self) -> None:
        self._replacements: set[Replacement] = set()
        self._dropped: set[int] = set()

    def record(self, before: Plan, after: Plan) -> None:
        """Note that the user turned one plan into the other."""
        self._replacements |= set(after.replacements) - set(before.replacements)
        self._dropped |= before.fates.keys() - after.fates.keys()  # A plan drops the rounds that it gives no fate.

    def edits_in(self, plan: Plan, context: Context) -> ManualEdits:
        """Return the user's part of this plan."""
        return ManualEdits(
            redactions=plan.redactions,
            pins=plan.pins,
            replacements=[replacement for replacement in plan.replacements if replacement in self._replacements],
            dropped=[key for key in context.keys if key in self._dropped and key not in plan.fates],
            brought_back=[key for key in plan.kept if key not in context.positions],
            memories=[insert for insert in plan.inserts if insert.kind is AdditionKind.MEMORIES],
            instructions=plan.instructions,
            files_to_restore=plan.files_to_restore,
        )


def with_additions_of(previewed: Plan, plan: Plan) -> Plan:
    """Return `plan` with what the user can change in a preview. Its rounds stay, as more may have arrived since."""
    plan = replace(plan, instructions=previewed.instructions, files_to_restore=previewed.files_to_restore)
    for text in previewed.redactions:
        plan = edits.redact(plan, text)
    for kind in (AdditionKind.MEMORIES, AdditionKind.FILE):
        plan = edits.with_inserts(plan, kind, [insert for insert in previewed.inserts if insert.kind is kind])
    return plan

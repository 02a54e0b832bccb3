"""The present plan with its undo and redo steps, kept valid while the session's file grows or changes.

A plan says what the next context holds: which rounds are kept, summarised or dropped, and which texts are edited or
redacted. It is made for one `Context`, which is the session's live rounds at one moment. A key is a round's number, or
a negative number for an earlier summary. A ref names one block of a round, such as a message or a tool result.
"""

from dataclasses import replace

from inspector.errors import Refused
from inspector.plan import edits, plan_file
from inspector.plan.context import Context
from inspector.plan.plan import Plan, Replacement, ReplacementKind
from inspector.plan.predict import block_at
from inspector.tokens.block_sizes import SizedItem


class PlanHistory:
    """Holds the present plan, which starts by keeping everything, and the plans before and after it."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.plan = edits.keep_all(context)
        self._past: list[Plan] = []
        self._future: list[Plan] = []
        # A plan that a change in the file made void, with its context. It is forgotten once the user plans again.
        self._lost: tuple[Plan, Context] | None = None

    @property
    def untouched(self) -> bool:
        """Whether there is nothing to undo and nothing to redo."""
        return not (self._past or self._future)

    def fitted(self, plan: Plan) -> Plan:
        """Return the plan, extended to keep the rounds that came after it. Raises `Refused` if it no longer fits."""
        plan, _ = edits.catch_up(plan, self.context)
        plan_file.validate(plan, self.context)
        return plan

    def push(self, plan: Plan, even_if_same: bool = False) -> None:
        """Make this the present plan, as one step that can be undone."""
        self._lost = None
        if even_if_same or plan != self.plan:
            self._past.append(self.plan)
            self._future.clear()
            self.plan = plan

    def amend(self, plan: Plan) -> None:
        """Make this the present plan, as part of the last step."""
        self.plan = plan

    def drop_empty_step(self) -> None:
        """Forget the last step if it no longer changes anything."""
        if self._past and self._past[-1] == self.plan:
            self._past.pop()

    def undo(self) -> None:
        """Go back one step. Raises `Refused` if there is none."""
        self._step(self._past, self._future, "undo")

    def redo(self) -> None:
        """Go forward one step. Raises `Refused` if there is none."""
        self._step(self._future, self._past, "redo")

    def follow(self, context: Context) -> bool:
        """Move to the session as it is now, and return whether the plan simply carried on.

        If the session was compacted, rewound or replaced, the history starts again with what is still true of the plan.
        If that change is undone before the plan is edited again, the history starts again with the whole plan.
        """
        earlier, self.context = self.context, context
        regained = self._carried_over(*self._lost) if self._lost else None
        if regained:
            self._lost = None
            self._start_again(regained)
            return False
        carried = edits.keep_all(context) if self.untouched else self._carried_over(self.plan, earlier)
        if carried:
            self.plan = carried
            return True
        self._lost = self._lost or (self.plan, earlier)
        self._start_again(_salvaged(self.plan, earlier, context))
        return False

    @property
    def has_lost_plan(self) -> bool:
        """Whether a change in the file made the plan void, and nothing has been planned since."""
        return self._lost is not None

    def _carried_over(self, plan: Plan, earlier: Context) -> Plan | None:
        """Return the plan for the present context, or None unless the session has merely gone on since `earlier`."""
        items = self.context.items
        if len(items) < len(earlier.items) or not all(map(_is_same_item, earlier.items, items)):
            return None
        try:
            return self.fitted(plan)
        except Refused:
            return None

    def _start_again(self, plan: Plan) -> None:
        blank = edits.keep_all(self.context)
        self.plan = plan
        self._past = [] if plan == blank else [blank]
        self._future = []

    def _step(self, source: list[Plan], destination: list[Plan], verb: str) -> None:
        if not source:
            raise Refused(f"There is nothing to {verb} in the plan.")
        plan = self.fitted(source.pop())
        destination.append(self.plan)
        self.plan, self._lost = plan, None


def _is_same_item(old: SizedItem, new: SizedItem) -> bool:
    """Compare the time and the reply's first block too, because a replaced file gives the same keys to other rounds."""
    if old is new:
        return True
    # `lead` is the position at which the round's reply, or the summary itself, starts.
    return (old.key, old.time, old.refs[old.lead :][:1]) == (new.key, new.time, new.refs[new.lead :][:1])


def _salvaged(plan: Plan, old: Context, new: Context) -> Plan:
    """Return a plan with only the redactions, and the pins and edits of what the file still holds, even as history."""

    def round_remains(key: int) -> bool:
        try:
            return _is_same_item(old.sized(key), new.sized(key))
        except Refused:
            return False

    def block_remains(edit: Replacement) -> bool:
        try:
            before, now = old.sized(edit.key), new.sized(edit.key)
        except Refused:
            return False
        if edit.ref not in before.refs or edit.ref not in now.refs:
            return False
        return block_at(before, edit.ref)[0] == block_at(now, edit.ref)[0]

    edited = tuple(edit for edit in plan.replacements if edit.how is ReplacementKind.EDITED and block_remains(edit))
    salvaged = replace(edits.keep_all(new), redactions=plan.redactions, replacements=edited)
    return edits.pin(salvaged, new, filter(round_remains, plan.pins))

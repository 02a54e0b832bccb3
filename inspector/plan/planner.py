"""A plan that is being edited, with undo and redo, while its session may grow."""

from inspector.errors import Refused
from inspector.plan import edits
from inspector.plan.context import Context
from inspector.plan.edits import Direction
from inspector.plan.plan import Plan


class Planner:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.plan = edits.keep_all(context)
        self.direction = Direction.UP_TO
        self.split_at: int | None = None  # while the split follows the cursor
        self._past: list[Plan] = []
        self._future: list[Plan] = []

    @property
    def untouched(self) -> bool:
        return not (self._past or self._future)

    def apply(self, plan: Plan) -> None:
        self.split_at = None
        if plan != self.plan:
            self._past.append(self.plan)
            self._future.clear()
            self.plan = plan

    def start_split(self, key: int) -> None:
        # A step to undo even if it changes nothing yet, as at the first round: it will as it moves.
        self._past.append(self.plan)
        self._future.clear()
        self.plan, self.split_at = self.split_would(key), key

    def move_split(self, key: int) -> None:
        """All the moves of one split are one step to undo."""
        if self.split_at is not None and key > 0 and key in self.context.positions:
            self.plan, self.split_at = self.split_would(key), key

    def split_would(self, key: int) -> Plan:
        return edits.split(self.plan, self.context, key, self.direction)

    def undo(self) -> None:
        self._step(self._past, self._future, "undo")

    def redo(self) -> None:
        self._step(self._future, self._past, "redo")

    def follow(self, context: Context) -> bool:
        """Takes in the session as it is now. False if the plan no longer fits it and was reset."""
        self.context = context
        try:
            self.plan = edits.keep_all(context) if self.untouched else edits.catch_up(self.plan, context)[0]
        except Refused:
            self.plan, self.split_at, self._past, self._future = edits.keep_all(context), None, [], []
            return False
        return True

    def _step(self, source: list[Plan], sink: list[Plan], verb: str) -> None:
        if not source:
            raise Refused(f"There is nothing to {verb} in the plan.")
        plan = edits.catch_up(source.pop(), self.context)[0]
        sink.append(self.plan)
        self.plan, self.split_at = plan, None

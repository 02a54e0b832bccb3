"""The split of a plan that is being edited.

A split is a cut just before one round. The rounds on one side of it are summarised and those on the other are kept;
the direction says which. A new split is *moving*: it follows the user's cursor until it is fixed. A key is a round's
number, or a negative number for an earlier summary.
"""

from itertools import groupby

from inspector.api.plan_history import PlanHistory
from inspector.errors import Refused
from inspector.plan import edits
from inspector.plan.edits import Direction
from inspector.plan.plan import Fate, Plan
from inspector.transcript.model import is_round

_OPPOSITE = {Direction.UP_TO: Direction.FROM, Direction.FROM: Direction.UP_TO}


class Splitter:
    """Places, moves and turns the split in the present plan of a history."""

    def __init__(self, history: PlanHistory) -> None:
        self._history = history
        self.direction = Direction.UP_TO
        self.moving_at: int | None = None  # the round at which the split is, until it is fixed
        self._last_round = 0  # the session's last round when the split was placed

    def can_split_at(self, key: int) -> bool:
        """Return whether the key is that of a live round."""
        return is_round(key) and key in self._history.context.positions

    def plan_split_at(self, key: int) -> Plan:
        """Return the plan that a split at this round would give. Raises `BadInput` unless the round is live."""
        return edits.split(self._history.plan, self._history.context, key, self.direction)

    def start(self, key: int) -> None:
        """Place a moving split. It and all its moves are one step to undo."""
        # At the first round a split changes nothing yet, but it will as it moves.
        self._history.push(self.plan_split_at(key), even_if_same=True)
        self._placed_at(key)

    def move(self, key: int) -> None:
        """Move a moving split to this round, if it is live."""
        if self.moving_at is not None and self.can_split_at(key):
            self._history.amend(self.plan_split_at(key))
            self._placed_at(key)

    def fix(self) -> None:
        """Leave the split where it is."""
        self.moving_at = None

    def turn(self) -> None:
        """Reverse the split where it is, or else the next one. Raises `Refused` if the plan is not a single split."""
        if self.moving_at is None and self._history.plan.summarised:
            key, direction = self._find_fixed_split()
            self.direction = _OPPOSITE[direction]
            self.start(key)
            self.fix()
            return
        self.direction = _OPPOSITE[self.direction]
        if self.moving_at is not None:
            self.move(self.moving_at)

    def _placed_at(self, key: int) -> None:
        self.moving_at, self._last_round = key, self._history.context.basis.last_round

    def _find_fixed_split(self) -> tuple[int, Direction]:
        """Read the split's round and direction from the plan. Pinned and dropped rounds belong to neither side."""
        fates, pins = self._history.plan.fates, self._history.plan.pins
        keys = [key for key in self._history.context.keys if key in fates and key not in pins]
        sides = [list(run) for _, run in groupby(keys, fates.get)]
        starts_summarised = fates[sides[0][0]] is Fate.SUMMARISE
        if len(sides) == 3 and not starts_summarised and sides[1][-1] <= self._last_round < sides[2][0]:
            sides.pop()  # These rounds arrived after the split was fixed.
        if len(sides) == 1:
            raise Refused("Everything is summarised, so there is no split to turn.", code="no_split")
        if len(sides) > 2:
            raise Refused("The plan summarises ranges, which turning would overwrite.", code="plan_has_ranges")
        return sides[1][0], Direction.UP_TO if starts_summarised else Direction.FROM

"""Keeps the items near the cursor drawn, and has a worker draw those that are missing or out of date.

An *item* is a round (one request to the model), a summary or an unanswered prompt, and its *key* is the round's
number, a negative number, or 0. A *card* is one of its prompts, replies or tool calls, as drawn.
"""

import time
from collections.abc import Callable, Sequence

from inspector.api.viewing import BlockSizes
from inspector.plan.plan import Replacement
from inspector.transcript.model import Compaction
from inspector.ui.screens.session.state import Snapshot
from inspector.ui.screens.session.tabs.base import Tab
from inspector.ui.screens.session.tabs.conversation.layout import Card, DrawnItem, Fold, Look, draw_item, stand_in
from inspector.ui.widgets.listing import BOUNDARY, ITEM

_ITEMS_KEPT = 400
_BATCH_SECONDS = 0.1  # After this long, a worker hands over what it has, so that the screen fills as it goes.


class DrawnItems:
    """The cards of a session, by item. It belongs to the UI's thread."""

    def __init__(self, tab: Tab, arrived: Callable[[], object]) -> None:
        self.width = 0
        self.opens_all = False
        self.folds: dict[int, dict[str, Fold]] = {}  # by key, and then by the name of the card
        self._tab, self._arrived = tab, arrived
        self._drawn: dict[int, DrawnItem] = {}
        self._replacements: dict[int, dict[str, Replacement]] = {}
        self._planned: Sequence[Replacement] = ()
        self._is_drawing = False

    def cards_of(self, key: int) -> list[Card]:
        """Return an item's cards as they were last drawn, or a stand-in if it has not been read yet."""
        if key not in self._drawn:
            self._drawn[key] = stand_in("…", self._tab.colours)
        return self._drawn[key].cards

    def is_current(self, key: int) -> bool:
        drawn = self._drawn.get(key)
        return drawn is not None and drawn.sizes is self._sizes and drawn.look == self._look(key)

    def fold(self, key: int, name: str, fold: Fold) -> None:
        self.folds[key] = self.folds.get(key, {}) | {name: fold}  # A worker may be reading the old table.

    def draw(self, keys: Sequence[int]) -> None:
        """Start to draw those of the items that are not current, in this order, unless a worker is still at it."""
        snapshot = self._tab.state.snapshot
        if self._is_drawing or snapshot is None or not self.width:
            return
        wanted = [(key, self._look(key), self._drawn.get(key)) for key in keys if not self.is_current(key)]
        if not wanted:
            return
        if len(self._drawn) > _ITEMS_KEPT + len(keys):
            self._drawn = {key: self._drawn[key] for key in keys if key in self._drawn}

        def work() -> dict[int, DrawnItem]:
            drawn, deadline = {}, time.monotonic() + _BATCH_SECONDS
            for key, look, before in wanted:
                drawn[key] = draw_item(snapshot.session.block_sizes, key, _dividers(snapshot, key), look, before)
                if time.monotonic() > deadline:
                    break
            return drawn

        self._is_drawing = True
        self._tab.page.job("conversation", work, self._take)

    def _take(self, drawn: dict[int, DrawnItem]) -> None:
        self._is_drawing = False
        self._drawn |= drawn
        self._arrived()

    @property
    def _sizes(self) -> BlockSizes:
        return self._tab.state.session.block_sizes

    def _look(self, key: int) -> Look:
        state = self._tab.state
        if (planned := state.editor.plan.applied) is not self._planned:
            self._planned, self._replacements = planned, {}
            for replacement in planned:
                self._replacements.setdefault(replacement.key, {})[replacement.ref] = replacement
        folds, replacements = self.folds.get(key, {}), self._replacements.get(key, {})
        return Look(self.width, self._tab.colours, state.search.text, self.opens_all, folds, replacements)


def _dividers(snapshot: Snapshot, key: int) -> list[Compaction]:
    """Return the compactions right before an item and, if it is the last, those after it."""
    rows = snapshot.rows
    start = place = rows.place_of(key) or 0
    while start and rows[start - 1].kind != ITEM:
        start -= 1
    beside = (rows[at] for at in range(start, len(rows) if place == rows.last_stop else place))
    return [snapshot.session.transcript.compactions[row.key] for row in beside if row.kind == BOUNDARY]

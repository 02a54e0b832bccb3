"""Scrolls over the cards of a session without knowing how long it is. A *card* is a message or a call, as drawn.

The view hangs from the cursor: it is the card under the cursor and the row where that starts. So only the items in
view need to have been read, and nothing jumps when one above the cursor arrives or changes its height.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from inspector.ui.screens.session.tabs.conversation.layout import Card

_ROWS_A_STEP = 3  # A step within a card that runs out of view scrolls this far.


class Placed(NamedTuple):
    """One line of a card. `key` is that of its item."""

    key: int
    card: Card
    line: int


class Viewport:
    """The cursor and what is in view around it."""

    def __init__(self, cards_of: Callable[[int], Sequence[Card]], key_beside: Callable[[int, int], int | None]) -> None:
        """`key_beside` gives the item after a key (step 1) or before it (step -1)."""
        self.key, self.name = 0, ""  # of the item and the card under the cursor
        self.row = 0  # where that card starts; negative if that is above the view
        self.height = 1
        self._cards_of, self._key_beside = cards_of, key_beside

    @property
    def card(self) -> Card:
        """The card under the cursor. If that was a subagent's and has been folded away, it is the subagent's call."""
        cards = self._cards_of(self.key)
        return next((card for card in reversed(cards) if f"{self.name}/".startswith(f"{card.name}/")), cards[0])

    def lines(self) -> list[Placed]:
        """Return the lines in view, after moving the view so that it shows nothing beyond the ends of the session."""
        card = self.card
        self.name = card.name
        self.row = min(max(self.row, 1 - len(card.lines)), self.height - 1)
        below = list(islice(self._lines(1, max(-self.row, 0)), self.height))
        spare = self.height - max(self.row, 0) - len(below)
        if spare > 0:
            self.row += spare
            below = list(islice(self._lines(1, max(-self.row, 0)), self.height))
        above = list(islice(self._lines(-1), max(self.row, 0)))
        self.row = min(self.row, len(above))
        return [*reversed(above), *below][: self.height]

    @property
    def shows_end(self) -> bool:
        key, card, line = self.lines()[-1]
        return line == len(card.lines) - 1 and card is self._cards_of(key)[-1] and self._key_beside(key, 1) is None

    def select(self, key: int, card: Card, otherwise_at: int) -> None:
        """Put the cursor on a card without moving the view. If it is far from the view, it starts at that row."""
        row = self.row
        for other_key, other in self._cards(1):
            if row > 2 * self.height and row > self.row + len(self.card.lines):
                break
            if other is card and other_key == key:
                self.key, self.name, self.row = key, card.name, row
                return
            row += len(other.lines)
        row = self.row
        for other_key, other in self._cards(-1):
            if row < -self.height and row < self.row:
                break
            row -= len(other.lines)
            if other is card and other_key == key:
                self.key, self.name, self.row = key, card.name, row
                return
        self.key, self.name, self.row = key, card.name, otherwise_at

    def reveal(self, first: int, stop: int) -> None:
        """Scroll as little as shows these lines, counted from the cursor's card, or else the first of them."""
        self.row = max(min(self.row, self.height - stop), -first)

    def step(self, step: int) -> None:
        """Move to the next card (1) or the one before (-1). If some of this one is still out of view, scroll first."""
        hidden = self.row + len(self.card.lines) - self.height if step > 0 else -self.row - self.card.gap
        if hidden > 0:
            self.row -= step * min(hidden, _ROWS_A_STEP)
        elif beside := next(islice(self._cards(step), int(step > 0), None), None):
            self.select(*beside, otherwise_at=0)
            length = len(self.card.lines)
            if step > 0:
                self.row = min(self.row, self.height - min(length, _ROWS_A_STEP + 1))
            else:
                self.row = max(self.row, min(length, _ROWS_A_STEP + 1) - length)

    def scroll(self, rows: int) -> None:
        """Move the view down by so many rows, or up. The cursor stays on its card for as long as that is in view."""
        self.row -= rows
        while True:
            length = len(self.card.lines)
            step = 1 if self.row + length <= 0 else -1 if self.row + self.card.gap >= self.height else 0
            beside = next(islice(self._cards(step), int(step > 0), None), None) if step else None
            if beside is None or step * rows < 0:
                return
            self.key, self.name = beside[0], beside[1].name
            self.row += length if step > 0 else -len(self.card.lines)

    def _cards(self, step: int) -> Iterator[tuple[int, Card]]:
        """Yield the cursor's card and those after it (step 1), or those before it, the nearest first (step -1)."""
        cards = self._cards_of(self.key)
        index = cards.index(self.card)
        yield from ((self.key, card) for card in (cards[index:] if step > 0 else cards[:index][::-1]))
        key = self._key_beside(self.key, step)
        while key is not None:
            yield from ((key, card) for card in self._cards_of(key)[::step])
            key = self._key_beside(key, step)

    def _lines(self, step: int, skipped: int = 0) -> Iterator[Placed]:
        for key, card in self._cards(step):
            yield from (Placed(key, card, line) for line in range(skipped, len(card.lines))[::step])
            skipped = 0

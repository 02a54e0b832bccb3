"""Shares a budget of characters among the lists of a summary.

Every list *offers* its possible entries, best first, and has a weight. The lists take turns in proportion to their
weights until the next entry does not fit. So what one list does not need goes to the others, and a small change of the
budget makes a small change in the summary.

There is a second limit, the *room*. It is what remains, in tokens, of the cap on the whole summary after the user's
words and the other required parts. The budget is only the length that these lists aim for.

Some lists only enumerate *names* (identifiers and file names). A name needs no place there if other text mentions it.
"""

import heapq
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.summary.facts.names import names_in
from inspector.summary.layout import Label, listing
from inspector.summary.room import Room

# What the punctuation around a text costs, in characters.
_LINE_OVERHEAD = len("- \n")
_GROUPED_OVERHEAD = len(", ")
_LABEL_OVERHEAD = len("\n\n")


class Offer(NamedTuple):
    """Holds an entry that a list would like to have. One with no text is passed over."""

    text: str
    order: float = 0  # Taken entries are shown sorted by this. Equal ones stay in the order offered.
    group: str = ""  # Entries of one group share a line, as in "group: first, second".
    name: str = ""  # This is set if the entry is there only to mention that name.
    passage: int = 0  # Entries with the same number, if it is not 0, are pieces of one text and share a line.
    piece: int = 0  # Its position in that text.
    may_repeat: bool = False  # It is taken even if the list has the same text, as a second "yes" of the user's is.


@dataclass
class Part:
    """Holds one list of the summary: what it offers, and what the budget has let it take."""

    section: int  # The position of its section, from 0.
    label: Label | None  # The line above the list. With None, the entries are written as plain lines.
    weight: float  # A part with twice the weight gets twice the characters, as long as it has offers.
    offers: Iterable[Offer]  # The best come first. A generator is run only as far as the budget reaches.
    taken: list[Offer] = field(default_factory=list)

    @property
    def text(self) -> str:
        """Return the taken entries as they stand in the summary, or "" if there are none."""
        entries: list[str] = []
        line_of_group: dict[str, int] = {}
        previous = Offer("")
        for offer in sorted(self.taken, key=lambda offer: (offer.order, offer.passage, offer.piece)):
            if offer.passage and offer.passage == previous.passage:
                entries[-1] += f" {offer.text}" if offer.piece == previous.piece + 1 else f" […] {offer.text}"
            elif not offer.group:
                entries.append(offer.text)
            elif offer.group in line_of_group:
                entries[line_of_group[offer.group]] += f", {offer.text}"
            else:
                line_of_group[offer.group] = len(entries)
                entries.append(f"{offer.group}: {offer.text}")
            previous = offer
        return listing(self.label, entries) if self.label else "\n".join(entries)


def fill(
    parts: list[Part], budget_chars: int, room: Room, mentioned_names: Iterable[str], mask: Callable[[str], str]
) -> None:
    """Add offers to each part's `taken` until the budget or the summary's room is spent.

    The summary has `mentioned_names` already. `mask` takes credentials out of an offer's text.
    """
    _Filler(parts, budget_chars, mentioned_names).run(room, mask)


class _Turn(NamedTuple):
    """Holds a part's next offer in the queue. The turn with the least `progress` goes first."""

    progress: float  # The characters that the part has offered, this offer included, divided by its weight.
    part_number: int
    offer: Offer


class _Filler:
    def __init__(self, parts: list[Part], budget_chars: int, mentioned_names: Iterable[str]) -> None:
        self._parts = parts
        self._offers = [iter(part.offers) for part in parts]
        self._queue: list[_Turn] = []  # This is a heap, with at most one turn for each part.
        self._chars_left = budget_chars
        self._mentioned_names = set(mentioned_names)
        self._name_entries: dict[str, tuple[Part, Offer]] = {}  # The taken entries that only mention a name, by name.
        self._taken_texts: set[tuple[int, str, str]] = set()  # By part and group, so that no list repeats itself.
        self._paid_groups: dict[int, set[str]] = {}  # By part number. A part is here once its label is paid for.

    def run(self, room: Room, mask: Callable[[str], str]) -> None:
        for part_number in range(len(self._parts)):
            self._queue_next_offer(part_number, progress=0)
        while self._queue:
            progress, part_number, offer = heapq.heappop(self._queue)
            is_repeat = (part_number, offer.group, offer.text) in self._taken_texts and not offer.may_repeat
            if offer.name not in self._mentioned_names and not is_repeat:
                offer = offer._replace(text=mask(offer.text))
                self._chars_left -= self._cost(part_number, offer)
                if self._chars_left < 0 or not room.take(f"{offer.group}{offer.text}"):
                    return
                self._take(part_number, offer)
            self._queue_next_offer(part_number, progress)

    def _queue_next_offer(self, part_number: int, progress: float) -> None:
        for offer in self._offers[part_number]:
            if offer.text and offer.name not in self._mentioned_names:
                progress += (len(offer.text) + _LINE_OVERHEAD) / self._parts[part_number].weight
                heapq.heappush(self._queue, _Turn(progress, part_number, offer))
                return

    def _cost(self, part_number: int, offer: Offer) -> int:
        """Return the characters that the offer adds, with its list's label and its group's name if it is the first."""
        cost = len(offer.text) + (_GROUPED_OVERHEAD if offer.group else _LINE_OVERHEAD)
        if offer.piece:
            cost += len(" […] ") - _LINE_OVERHEAD
        if part_number not in self._paid_groups:
            cost += len(self._parts[part_number].label or "") + _LABEL_OVERHEAD
        if offer.group and offer.group not in self._paid_groups.get(part_number, ()):
            cost += len(offer.group) + _LINE_OVERHEAD
        return cost

    def _take(self, part_number: int, offer: Offer) -> None:
        part = self._parts[part_number]
        part.taken.append(offer)
        self._taken_texts.add((part_number, offer.group, offer.text))
        self._paid_groups.setdefault(part_number, set()).add(offer.group)
        if offer.name:
            self._mentioned_names.add(offer.name)
            self._name_entries[offer.name] = (part, offer)
            return
        for name in names_in(offer.text):
            self._mentioned_names.add(name)
            if name in self._name_entries:  # Its own entry is no longer needed, so the budget gets that back.
                name_part, name_offer = self._name_entries.pop(name)
                name_part.taken.remove(name_offer)
                self._chars_left += len(name_offer.text) + _GROUPED_OVERHEAD

"""Shares a budget of characters among the lists of a summary.

Every list offers its entries, best first, and has a weight. The lists take turns in proportion to their weights until
the next entry does not fit, so what one list does not need goes to the others, and a small change of the budget makes a
small change in the summary.
"""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.summary.facts.names import names_in
from inspector.summary.layout import Label, listing


class Offer(NamedTuple):
    text: str
    order: float = 0  # where it stands in its list; equal ones stay in the order offered
    group: str = ""  # entries of one group share a line, which opens with this
    name: str = ""  # set if the entry is there only to mention this name


@dataclass
class Part:
    section: int
    label: Label | None  # None: plain sentences
    weight: float
    offers: Iterable[Offer]
    taken: list[Offer] = field(default_factory=list)

    @property
    def text(self) -> str:
        lines: dict[str | int, list[str]] = {}
        for position, offer in enumerate(sorted(self.taken, key=lambda offer: offer.order)):
            lines.setdefault(offer.group or position, []).append(offer.text)
        entries = [f"{key}: {', '.join(texts)}" if isinstance(key, str) else texts[0] for key, texts in lines.items()]
        return listing(self.label, entries) if self.label else "\n".join(entries)


def fill(parts: list[Part], budget: int, mentioned: set[str]) -> None:
    """Sets each part's `taken`. Names in `mentioned` are in the summary already."""
    listed: dict[str, tuple[Part, Offer]] = {}
    opened: set[tuple[int, str | None]] = set()
    seen: set[tuple[str, str]] = set()
    queue: list[tuple[float, int, Offer]] = []
    offers: list[Iterator[Offer]] = [iter(part.offers) for part in parts]

    def line_up(position: int, turn: float) -> None:
        if offer := next((each for each in offers[position] if each.text and each.name not in mentioned), None):
            heapq.heappush(queue, (turn + (len(offer.text) + 3) / parts[position].weight, position, offer))

    for position in range(len(parts)):
        line_up(position, 0)
    while queue:
        turn, position, offer = heapq.heappop(queue)
        part = parts[position]
        if offer.name not in mentioned and (offer.group, offer.text) not in seen:
            budget -= len(offer.text) + (2 if offer.group else 3)
            budget -= 0 if (position, None) in opened else len(part.label or "") + 2
            budget -= len(offer.group) + 3 if offer.group and (position, offer.group) not in opened else 0
            if budget < 0:
                return
            opened |= {(position, None), (position, offer.group)}
            seen.add((offer.group, offer.text))
            part.taken.append(offer)
            if offer.name:
                listed[offer.name] = part, offer
                mentioned.add(offer.name)
            else:
                # A name in a sentence needs no place in a list.
                for name in names_in(offer.text):
                    mentioned.add(name)
                    if name in listed:
                        holder, spare = listed.pop(name)
                        holder.taken.remove(spare)
                        budget += len(spare.text) + 2
        line_up(position, turn)

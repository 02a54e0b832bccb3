"""What the offline summariser chooses from: the facts of the range, seen from after the kept rounds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from inspector.summary.facts import shell
from inspector.summary.facts.failures import Failure
from inspector.summary.facts.gather import Facts
from inspector.summary.facts.kept_rounds import KeptRounds
from inspector.summary.layout import Label, pieces, points
from inspector.summary.offline.budget import Offer, Part
from inspector.summary.request import SummaryRequest
from inspector.summary.sections import TITLES

URGENT = 40  # the weight of a list that should be whole at any ordinary budget


@dataclass(frozen=True)
class Material:
    request: SummaryRequest
    facts: Facts
    later: KeptRounds
    unresolved: list[Failure]

    @classmethod
    def of(cls, request: SummaryRequest, facts: Facts) -> "Material":
        later = KeptRounds(request.session, request.items, request.kept)
        return cls(request, facts, later, later.unresolved(facts))

    @property
    def goes_on(self) -> bool:
        """Kept rounds follow, so they hold the present state and the range does not."""
        return bool(self.later.rounds)

    @property
    def folder(self) -> str:
        return self.request.session.header.cwd

    def relative(self, text: str) -> str:
        if len(self.folder) < 2:
            return text
        return shell.without_detour(text, self.folder).replace(f"{self.folder}/", "").replace(f"{self.folder}\\", "")

    def notes(self, section: int, *labels: Label | None) -> Iterator[Offer]:
        """What earlier summaries had in these lists. It stands before anything newer."""
        for label in labels:
            for position, (where, under, text) in enumerate(self.facts.notes, -len(self.facts.notes)):
                if where == section and under is label:
                    yield from (Offer(piece, position) for piece in pieces(text))

    def part(self, section: int, label: Label, weight: float, offers: Iterable[Offer]) -> Part:
        """A list of the new entries, then of the latest that an earlier summary had in it."""
        older = sorted(self.notes(section, label), key=lambda offer: -offer.order)
        return Part(section, label, weight, (offer for each in (offers, older) for offer in each))

    def earlier(self, section: int, weight: float, *also: Label) -> Part:
        """The prose of earlier summaries. It weighs more the less has happened since."""
        weight *= 1 if len(self.request.items) > 10 else 3
        return Part(section, Label.EARLIER, weight, self.notes(section, *also, None, Label.EARLIER))

    def additions(self) -> list[Part]:
        """What the user put into an earlier summary."""
        return [self.part(section, Label.ADDED, URGENT, []) for section in range(len(TITLES))]


def prose(text: str) -> Iterator[Offer]:
    return (Offer(piece) for point in points(text) for piece in pieces(point))

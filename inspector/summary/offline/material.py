"""Holds what the sections of an offline summary are made from, and carries over the content of earlier summaries.

A summary is built from *parts*. Each is one labelled list that *offers* entries, best first, and whose weight sets its
share of the summary's budget of characters. The entries and paragraphs of earlier summaries are called *notes*.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from inspector.summary.facts import shell
from inspector.summary.facts.failures import Failure
from inspector.summary.facts.gather import Facts
from inspector.summary.facts.kept_rounds import KeptRounds
from inspector.summary.layout import Label, markdown_points, split_long_point
from inspector.summary.offline.budget import Offer, Part
from inspector.summary.request import SummaryRequest

TOP_WEIGHT = 40  # This is for a list that should be whole at any ordinary budget.
BRIEF_ANSWER_CHARS = 120  # A shorter message, such as "Yes, the second one", is only as clear as what it answers.

# If at most so many rounds and summaries are summarised, an earlier summary is most of the story and weighs more.
_SHORT_RANGE_ITEMS = 10
_SHORT_RANGE_FACTOR = 3


@dataclass(frozen=True)
class Material:
    """Holds the facts of the summarised range, and what the kept rounds after it do to them."""

    request: SummaryRequest
    facts: Facts
    kept_rounds: KeptRounds
    unresolved: list[Failure]  # The failures that are still open after the kept rounds, oldest first.

    @classmethod
    def from_facts(cls, request: SummaryRequest, facts: Facts) -> "Material":
        """Return the material for a request, given the facts of its items."""
        kept_rounds = KeptRounds(request.session, request.items, request.kept)
        return cls(request, facts, kept_rounds, kept_rounds.unresolved(facts))

    @property
    def kept_rounds_follow(self) -> bool:
        """Return whether rounds are kept after the range. They then show the present state, and the range does not."""
        return self.kept_rounds.round_count > 0

    @property
    def earlier_summary_is_stale(self) -> bool:
        """Return whether any round has passed since an earlier summary, so that what it had open may be done."""
        return self.facts.has_newer_rounds or self.kept_rounds_follow

    @property
    def working_folder(self) -> str:
        """Return the folder that the session ran in, or "" if it is unknown."""
        return self.request.session.header.cwd

    def without_working_folder(self, text: str) -> str:
        """Return a path or a command with the paths in it made relative, and without a `cd` to the working folder."""
        folder = self.working_folder
        if len(folder) < 2:  # It is unknown, or the root.
            return text
        return shell.without_leading_cd(text, folder).replace(f"{folder}/", "").replace(f"{folder}\\", "")

    def notes(self, section: int, *labels: Label | None) -> Iterator[Offer]:
        """Offer what earlier summaries had in these lists of a section. The label None stands for their prose."""
        notes = self.facts.notes
        for label in labels:
            # New entries are ordered by their round. These orders are negative, so notes are shown before them.
            for order, note in enumerate(notes, start=-len(notes)):
                if note.section == section and note.label is label:
                    for piece in split_long_point(note.text):
                        yield Offer(piece, order)

    def continued_list(self, section: int, label: Label, weight: float, offers: Iterable[Offer] = ()) -> Part:
        """Return a part that offers the new entries, and then those of the same list in earlier summaries."""
        latest_notes_first = sorted(self.notes(section, label), key=lambda offer: -offer.order)
        return Part(section, label, weight, chain(offers, latest_notes_first))

    def earlier_prose(self, section: int, weight: float, also: Iterable[Label] = ()) -> Part:
        """Return a part that offers the prose of earlier summaries in a section, after their lists named in `also`."""
        if len(self.request.items) <= _SHORT_RANGE_ITEMS:
            weight *= _SHORT_RANGE_FACTOR
        return Part(section, Label.EARLIER, weight, self.notes(section, *also, None, Label.EARLIER))


def prose_offers(text: str) -> Iterator[Offer]:
    """Offer a Markdown text from its start, as one-line entries of a paragraph or less."""
    for point in markdown_points(text):
        for piece in split_long_point(point):
            yield Offer(piece)


def offer_ends_first(reply: str) -> list[Offer]:
    """Offer a reply's first paragraph, then its last two, and then the rest, all to be shown in their own order.

    A reply opens with its result and ends with its proposal, so a small budget should drop the middle.
    """
    offers = [Offer(offer.text, order=position) for position, offer in enumerate(prose_offers(reply))]
    first, rest = offers[:1], offers[1:]
    return [*first, *reversed(rest[-2:]), *rest[:-2]]

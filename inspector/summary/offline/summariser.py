"""Writes a summary without a model. It chooses from what the transcript says, and invents nothing.

The user's words, the specification and the changed files come first. Every other list is a *part* that
offers entries, best first, and the parts share the request's budget of characters.
"""

from inspector.quantities import count_of
from inspector.summary.facts.gather import Facts, gather
from inspector.summary.facts.names import names_present
from inspector.summary.layout import Label, join_blocks, listing
from inspector.summary.offline.budget import fill
from inspector.summary.offline.history_sections import HistorySections
from inspector.summary.offline.material import Material
from inspector.summary.offline.status_sections import StatusSections
from inspector.summary.request import SummaryRequest
from inspector.summary.required_parts import required_parts
from inspector.summary.sections import ERRORS, REQUEST, Summary


def summarise(request: SummaryRequest, facts: Facts | None = None) -> Summary:
    """Return a summary of `request.items`. `facts` saves reading them again if the caller has gathered them."""
    facts = facts or gather(request.session, request.items, config=request.config)
    required = required_parts(facts, request, facts.retold)
    mentioned_names = names_present((name.text for name in facts.names), "\n".join(required.sections))

    material = Material.from_facts(request, facts)
    parts = [*HistorySections(material).parts(), *StatusSections(material).parts()]
    fill(parts, request.budget_chars, required.room, mentioned_names, facts.quoter.mask)

    bodies = []
    for section, required_lists in enumerate(required.sections):
        lists = [part.text for part in parts if part.section == section]
        if section == ERRORS and facts.failures and not any(lists):  # An empty section would say that nothing failed.
            lists = [listing(Label.LEFT_OUT, [count_of(len(facts.failures), "failed call")])]
        # A ticket or a plan is easier to follow after the request that led to it.
        bodies.append(
            join_blocks(*lists, required_lists) if section == REQUEST else join_blocks(required_lists, *lists)
        )
    return Summary(tuple(bodies))

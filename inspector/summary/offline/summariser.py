"""Writes a summary without a model. It chooses from what the transcript says, and invents nothing.

The user's messages and the changed files are always given. Every other list of the nine sections is a *part* that
offers entries, best first, and the parts share the request's budget of characters.
"""

from inspector.summary import required_parts
from inspector.summary.facts.gather import Facts, gather
from inspector.summary.facts.names import names_present
from inspector.summary.layout import join_blocks
from inspector.summary.offline.budget import fill
from inspector.summary.offline.history_sections import HistorySections
from inspector.summary.offline.material import Material
from inspector.summary.offline.status_sections import StatusSections
from inspector.summary.request import SummaryRequest
from inspector.summary.sections import FILES, TITLES, USER_MESSAGES, Summary


def summarise(request: SummaryRequest, facts: Facts | None = None) -> Summary:
    """Return a summary of `request.items`. `facts` saves reading them again if the caller has gathered them."""
    facts = facts or gather(request.session, request.items)
    required = {
        FILES: required_parts.file_lists(facts),
        USER_MESSAGES: required_parts.message_lists(facts, facts.retold, request.config.summary.paste_chars),
    }
    mentioned_names = names_present((name.text for name in facts.names), "\n".join(required.values()))

    material = Material.from_facts(request, facts)
    parts = [*HistorySections(material).parts(), *StatusSections(material).parts(), *material.user_additions()]
    fill(parts, request.budget_chars, mentioned_names)

    bodies = []
    for section in range(len(TITLES)):
        lists = [part.text for part in parts if part.section == section]
        bodies.append(join_blocks(required.get(section, ""), *lists))
    return Summary(tuple(bodies))

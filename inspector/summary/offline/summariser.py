"""The summariser that needs no model: it chooses from what the transcript says, and invents nothing."""

from inspector.summary import required_parts
from inspector.summary.facts.gather import Facts, gather
from inspector.summary.facts.names import occurring
from inspector.summary.layout import joined
from inspector.summary.offline.budget import fill
from inspector.summary.offline.history_sections import HistorySections
from inspector.summary.offline.material import Material
from inspector.summary.offline.status_sections import StatusSections
from inspector.summary.request import SummaryRequest
from inspector.summary.sections import FILES, TITLES, USER_MESSAGES, Summary


def summarise(request: SummaryRequest, facts: Facts | None = None) -> Summary:
    source = Material.of(request, facts or gather(request.session, request.items))
    facts = source.facts
    fixed = {
        FILES: required_parts.file_lists(facts),
        USER_MESSAGES: required_parts.message_lists(facts, facts.retold, request.config.summary.paste_chars),
    }
    parts = [*HistorySections(source).parts(), *StatusSections(source).parts(), *source.additions()]
    fill(parts, request.budget_chars, occurring((name.text for name in facts.names), "\n".join(fixed.values())))
    bodies = [[fixed.get(section, "")] for section in range(len(TITLES))]
    for part in parts:
        bodies[part.section].append(part.text)
    return Summary(tuple(joined(*blocks) for blocks in bodies))

"""The summariser that needs no model: it chooses from what the transcript says, and invents nothing."""

from inspector.summary import complete
from inspector.summary.budget import fill
from inspector.summary.facts import Facts, gather
from inspector.summary.layout import joined
from inspector.summary.names import occurring
from inspector.summary.past import Past
from inspector.summary.present import Present
from inspector.summary.request import SummaryRequest
from inspector.summary.sections import FILES, TITLES, USER_MESSAGES, Summary
from inspector.summary.source import Source


def summarise(request: SummaryRequest, facts: Facts | None = None) -> Summary:
    source = Source.of(request, facts or gather(request.session, request.items))
    facts = source.facts
    fixed = {
        FILES: complete.file_lists(facts),
        USER_MESSAGES: complete.message_lists(facts, facts.retold, request.config.summary.paste_chars),
    }
    parts = [*Past(source).parts(), *Present(source).parts(), *source.additions()]
    fill(parts, request.budget_chars, occurring((name.text for name in facts.names), "\n".join(fixed.values())))
    bodies = [[fixed.get(section, "")] for section in range(len(TITLES))]
    for part in parts:
        bodies[part.section].append(part.text)
    return Summary(tuple(joined(*blocks) for blocks in bodies))

"""Adds to the summary that the client's model wrote what such summaries leave out.

That is the user's messages word for word, the changed files, the ticket or plan, and where the work stands.
"""

from dataclasses import replace

from inspector.summary.facts.gather import Facts
from inspector.summary.layout import NOTHING, Label, join_blocks
from inspector.summary.offline import summariser
from inspector.summary.offline.budget import fill
from inspector.summary.offline.material import Material
from inspector.summary.offline.status_sections import StatusSections
from inspector.summary.request import SummaryRequest
from inspector.summary.required_parts import complete
from inspector.summary.room import Room
from inspector.summary.sections import (
    FEWEST_SECTIONS,
    PENDING_TASKS,
    REQUEST,
    TITLES,
    Summary,
    opening_of,
    split_sections,
)
from inspector.text import shorten_middle
from inspector.tokens.estimator import Estimator

_STATUS_CHARS = 3_000
_STATUS_SHARE = 0.1  # of the summary's limit


def completed(answer: str, request: SummaryRequest, facts: Facts) -> Summary:
    """Return the model's answer with the missing parts. With no answer, that is the offline summary."""
    count_tokens = Estimator.for_model(request.session.model).text
    bodies = split_sections(answer, by_number=True)
    if len(bodies) >= FEWEST_SECTIONS:
        bodies[REQUEST] = f"{opening_of(answer)}\n\n{bodies.get(REQUEST, '')}".strip()
    elif answer and request.instructions:  # The user may have asked for just this.
        bodies = {REQUEST: answer}
    else:
        answer = shorten_middle(answer, request.max_tokens)  # As characters, that is about a third of the limit.
        offline = summariser.summarise(replace(request, max_tokens=request.max_tokens - count_tokens(answer)), facts)
        return offline.with_section(REQUEST, join_blocks(answer, offline.sections[REQUEST]))
    status = _status_lists(request, facts, Room(int(request.max_tokens * _STATUS_SHARE), count_tokens))
    by_model = Summary(tuple(bodies.get(position, "") for position in range(len(TITLES))))
    summary = complete(by_model, replace(request, max_tokens=request.max_tokens - count_tokens(status)), facts)
    pending_tasks = summary.sections[PENDING_TASKS].removeprefix(NOTHING)
    return summary.with_section(PENDING_TASKS, join_blocks(pending_tasks, status))


def _status_lists(request: SummaryRequest, facts: Facts, room: Room) -> str:
    """Return the open to-dos, the state of git and of the tests, and what runs in the background."""
    parts = [
        part
        for part in StatusSections(Material.from_facts(request, facts)).parts()
        if part.section == PENDING_TASKS and part.label is not Label.EARLIER  # The model has read the earlier summary.
    ]
    fill(parts, _STATUS_CHARS, room, set(), facts.quoter.mask)
    return "\n\n".join(filter(None, (part.text for part in parts)))

"""Sections 7 to 9 of an offline summary: where the work stands."""

from collections.abc import Iterator

from inspector.summary.facts.names import base_name
from inspector.summary.facts.recent_activity import Step
from inspector.summary.layout import Label, gist
from inspector.summary.offline.budget import Offer, Part
from inspector.summary.offline.material import URGENT, Material, prose
from inspector.summary.sections import CURRENT_WORK, NEXT_STEP, PENDING_TASKS
from inspector.text import one_line
from inspector.transcript.model import ToolAction

_MOST_STEPS = 12
_OUTPUT_CHARS = 360
_BRIEF_ANSWER_CHARS = 120
_UNSURE = " (may be done by now)"
_OUTCOMES = {None: " (no result yet)", True: " (failed)", False: ""}


class StatusSections:
    def __init__(self, source: Material) -> None:
        self.source, self.facts, self.story = source, source.facts, source.facts.story
        self.todos = source.later.open_todos(self.facts)

    def parts(self) -> list[Part]:
        return [
            Part(PENDING_TASKS, Label.TODOS, URGENT, (Offer(todo.entry) for todo in self.todos)),
            Part(PENDING_TASKS, Label.EARLIER, 6, self._earlier_tasks()),
            *(self._handed_on() if self.source.goes_on else self._current_work()),
            Part(NEXT_STEP, None, URGENT, [Offer(self._next_step())]),
        ]

    def _earlier_tasks(self) -> Iterator[Offer]:
        """A model's list of tasks cannot be ticked off, so it goes once a real list takes over."""
        source = self.source
        tasks = list(source.notes(PENDING_TASKS, None, Label.EARLIER))
        if tasks and not any(update.round for update in (*self.facts.todo_updates, *source.later.todo_updates)):
            unsure = _UNSURE if self.facts.last_round or source.goes_on else ""
            for offer in tasks:
                yield Offer(offer.text if offer.text.endswith(_UNSURE) else offer.text + unsure)

    def _handed_on(self) -> list[Part]:
        note = "The work went on from here. The messages after this summary show its present state."
        parts = [Part(CURRENT_WORK, None, URGENT, [Offer(note)])]
        # If the kept rounds have no prompt, they are still answering the last one of the range.
        return parts if self.source.later.has_message else [*parts, *self._last_request()]

    def _last_request(self) -> list[Part]:
        asked = self.facts.messages[-1].text if self.facts.messages else ""
        # "Yes, the second one" is only as clear as what it answers.
        weight = 12 if len(asked) < _BRIEF_ANSWER_CHARS else 4
        return [
            Part(CURRENT_WORK, Label.LAST_ASKED, 15, [Offer(gist(asked, 300))]),
            Part(CURRENT_WORK, Label.PROPOSAL, weight, _from_both_ends(list(prose(self.story.proposal)))),
        ]

    def _current_work(self) -> list[Part]:
        story = self.story
        if not self.facts.last_round:
            lists = (Label.PROPOSAL, Label.STEPS, Label.LAST_EDIT, Label.LAST_OUTPUT, Label.LAST_SAID)
            carried = [self.source.part(CURRENT_WORK, label, 10, []) for label in lists]
            return [self.source.earlier(CURRENT_WORK, 10), self._last_request()[0], *carried]
        steps = list(story.steps.values())[-_MOST_STEPS:]
        mid_turn = bool(steps) and steps[-1].round == self.facts.last_round
        edits = [step for step in steps if step.action in (ToolAction.EDIT, ToolAction.WRITE) and not step.failed][-1:]
        edits = [step for step in edits if mid_turn and step.inserted.strip()]
        edit = [Offer(f"{one_line(base_name(step.target))} got: {one_line(step.inserted, 400)}") for step in edits]
        output = "…" * (len(story.last_output) > _OUTPUT_CHARS) + story.last_output[-_OUTPUT_CHARS:]
        return [
            *self._last_request(),
            Part(CURRENT_WORK, Label.STEPS, 7, (Offer(self._step(step), -at) for at, step in enumerate(steps[::-1]))),
            Part(CURRENT_WORK, Label.LAST_EDIT, 5, edit),
            Part(CURRENT_WORK, Label.LAST_OUTPUT, 5, [Offer(one_line(output, 400))] if mid_turn else []),
            Part(CURRENT_WORK, Label.LAST_SAID, 18, self._last_words()),
        ]

    def _last_words(self) -> Iterator[Offer]:
        last = self.story.said[-1].text if self.story.said else ""
        return _from_both_ends(list(prose(last)) if last != self.story.proposal else [])

    def _step(self, step: Step) -> str:
        target = one_line(self.source.relative(step.target), 160)
        return f"{one_line(step.tool)}{f' `{target}`' if target else ''}{_OUTCOMES[step.failed]}"

    def _next_step(self) -> str:
        facts, source = self.facts, self.source
        if source.goes_on or source.later.has_message:
            return "Carry on from the last message after this summary."
        if facts.unanswered:
            return f"Answer the user's last message: “{gist(facts.messages[-1].text, 200)}”"
        if not facts.last_round:
            return gist(" ".join(offer.text for offer in source.notes(NEXT_STEP, None)), 500)
        todo = next((each for each in self.todos if each.started), self.todos[0] if self.todos else None)
        listed = f" Next on the to-do list: {one_line(todo.todo.text)}" if todo else ""
        said = self.story.said[-1] if self.story.said else None
        if said and said.closing and said.round == facts.last_round:
            return f"The assistant had finished its turn, so the next move is the user's.{listed}"
        if source.unresolved and source.unresolved[-1].round == facts.last_round:
            return f"Deal with the last failure: {source.unresolved[-1].describe(source.folder)}{listed}"
        return f"The turn was not finished: go on from the last step in section 8.{listed}"


def _from_both_ends(offers: list[Offer]) -> Iterator[Offer]:
    """A reply opens with its result and ends with its proposal; a small budget drops the middle."""
    placed = [offer._replace(order=position) for position, offer in enumerate(offers)]
    return iter([*placed[:1], *placed[1:][:-3:-1], *placed[1:-2]])

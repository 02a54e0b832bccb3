"""Proposes the content of sections 7 to 9 of an offline summary, which say where the work stands.

Each list is a `Part(section, label, weight, offers)`. It offers entries, best first, and its weight sets its share of
the summary's budget of characters. Taken entries are shown sorted by their `order`. The *range* is what is summarised,
and *notes* are the entries of earlier summaries in it.
"""

from collections.abc import Collection, Iterator

from inspector.quantities import count_of
from inspector.summary.facts import shell
from inspector.summary.facts.names import base_name
from inspector.summary.facts.recent_activity import ToolCall
from inspector.summary.facts.state_entries import CHANGES_BY_SUBAGENTS, NO_PUSH_SINCE_COMMIT
from inspector.summary.facts.todos import completed
from inspector.summary.layout import Label, gist
from inspector.summary.offline.budget import Offer, Part
from inspector.summary.offline.material import BRIEF_ANSWER_CHARS, TOP_WEIGHT, Material, offer_ends_first, prose_offers
from inspector.summary.sections import CURRENT_WORK, NEXT_STEP, PENDING_TASKS
from inspector.text import one_line

_MOST_CALLS = 12  # So many of the last calls are offered as the last steps.
_OUTPUT_CHARS = 600  # This much of the end of the last output is quoted.
_THOUGHT_ROUNDS = 5  # An older thought is no longer current.
_THOUGHT_PIECES = 6
_MOST_CHECKS = 6
_MOST_PATHS = 10
_MOST_DONE = 10
_STATE_WEIGHT = 14
_END_OF_RANGE = "The end of the summarised part. The messages after this summary may have changed any of it."
_MAY_BE_DONE = " (may be done by now)"


class StatusSections:
    """Builds the parts of the sections on pending tasks, current work and the next step."""

    def __init__(self, material: Material) -> None:
        self._material = material
        self._facts = material.facts
        self._recent = material.facts.recent
        self._open_todos = material.kept_rounds.open_todos(material.facts)

    def parts(self) -> list[Part]:
        """Return the parts in the order in which they stand in the summary."""
        if self._material.kept_rounds_follow:
            current_work = self._work_continued_in_kept_rounds()
        elif self._facts.has_newer_rounds:
            current_work = self._work_at_end_of_range()
        else:
            current_work = self._work_from_earlier_summary()
        return [
            Part(PENDING_TASKS, Label.TODOS, TOP_WEIGHT, (Offer(todo.list_entry) for todo in self._open_todos)),
            Part(PENDING_TASKS, Label.DONE, 8, self._done_todos()),
            Part(PENDING_TASKS, Label.EARLIER, 6, self._earlier_tasks()),
            *self._state_parts(),
            *current_work,
            Part(NEXT_STEP, None, TOP_WEIGHT, [Offer(self._next_step())]),
        ]

    def _done_todos(self) -> list[Offer]:
        return _latest_first(completed(self._facts.todo_updates)[-_MOST_DONE:])

    def _state_parts(self) -> list[Part]:
        """Return the lists that say where the work stood at the end of the range. Long ones keep their ends."""
        state = self._facts.state
        unpushed = NO_PUSH_SINCE_COMMIT if state.has_unpushed_commit else ""
        by_subagents = [CHANGES_BY_SUBAGENTS] if state.subagents_worked else []
        entries_by_label = {
            Label.BRANCH: [f"`{one_line(state.branch)}`"] if state.branch else [],
            Label.LAST_COMMIT: [commit.text for commit in state.commits[-1:]],
            Label.PUSH: [entry for entry in (state.last_push, unpushed) if entry],
            Label.UNCOMMITTED: self._paths(state.uncommitted) + by_subagents,
            Label.UNCHECKED: self._paths(state.unchecked),
            Label.CHECKS: [check.text for check in state.checks.values()][-_MOST_CHECKS:],
            Label.PULL_REQUESTS: [request.text for request in state.pull_requests.values()],
            Label.BACKGROUND: [task.text for task in state.background.values()],
        }
        parts = []
        if self._material.kept_rounds_follow and any(entries_by_label.values()):
            parts.append(Part(PENDING_TASKS, Label.STATE_AS_OF, TOP_WEIGHT, [Offer(_END_OF_RANGE)]))
        for label, entries in entries_by_label.items():
            parts.append(Part(PENDING_TASKS, label, _STATE_WEIGHT, _latest_first(entries)))
        return parts

    def _paths(self, paths: Collection[str]) -> list[str]:
        """Return the latest paths, after a count of any others, so that the list does not look complete."""
        shown = [f"`{self._material.without_working_folder(path)}`" for path in paths if path]
        if len(shown) <= _MOST_PATHS:
            return list(dict.fromkeys(shown))
        return [f"{len(shown) - _MOST_PATHS} others from the changed files in section 3", *shown[-_MOST_PATHS:]]

    def _earlier_tasks(self) -> Iterator[Offer]:
        """Offer the tasks in a model's earlier summary. Nothing ticks them off, so a real to-do list ends them."""
        material = self._material
        tasks = list(material.notes(PENDING_TASKS, None, Label.EARLIER))
        if not tasks:
            return
        updates = [*self._facts.todo_updates, *material.kept_rounds.todo_updates]
        if any(update.round for update in updates):  # An update with round 0 comes from a summary, not from a call.
            return
        for task in tasks:
            if material.earlier_summary_is_stale and not task.text.endswith(_MAY_BE_DONE):
                yield Offer(task.text + _MAY_BE_DONE)
            else:
                yield Offer(task.text)

    def _work_continued_in_kept_rounds(self) -> list[Part]:
        pointer = "The work went on from here. The messages after this summary show its present state."
        parts = [Part(CURRENT_WORK, None, TOP_WEIGHT, [Offer(pointer)])]
        if not self._material.kept_rounds.has_user_message:  # They are still answering the range's last request.
            parts += [self._last_request(), self._answered_proposal()]
        return parts

    def _work_from_earlier_summary(self) -> list[Part]:
        """Repeat what an earlier summary said of the current work. The range has no round that could be newer."""
        labels = (
            *(Label.ANSWERED, Label.PROPOSAL, Label.TURN_EDITS, Label.STEPS, Label.LAST_EDIT),
            *(Label.LAST_OUTPUT, Label.LAST_SAID, Label.LAST_THOUGHT),
        )
        return [
            self._material.earlier_prose(CURRENT_WORK, 10, also=[Label.NOTES]),
            self._last_request(),
            *(self._material.continued_list(CURRENT_WORK, label, 10) for label in labels),
        ]

    def _work_at_end_of_range(self) -> list[Part]:
        calls = list(self._recent.calls.values())[-_MOST_CALLS:]
        ends_mid_turn = bool(calls) and calls[-1].round == self._facts.last_round
        # The latest call is offered first and shown last. Its output has a list of its own.
        steps = [
            Offer(self._describe_call(call, with_output=ends_mid_turn and age > 0), order=-age)
            for age, call in enumerate(reversed(calls))
        ]
        # Once the turn is over, the assistant's last words report on its edits.
        turn = [call for call in self._recent.calls.values() if ends_mid_turn and call.round >= self._recent.turn_start]
        edits = [call for call in turn if call.changed_a_file]
        return [
            self._last_request(),
            self._answered_proposal(),
            Part(CURRENT_WORK, Label.TURN_EDITS, 12, _earlier_edits(edits[:-1])),
            Part(CURRENT_WORK, Label.STEPS, 10, steps),
            Part(CURRENT_WORK, Label.LAST_EDIT, 7, _last_edit(edits[-1]) if edits else []),
            Part(CURRENT_WORK, Label.LAST_OUTPUT, 7, [self._last_output()] if ends_mid_turn else []),
            Part(CURRENT_WORK, Label.LAST_SAID, 24, self._last_words()),
            Part(CURRENT_WORK, Label.LAST_THOUGHT, 14, self._last_thought() if ends_mid_turn else []),
        ]

    @property
    def _last_message(self) -> str:
        return self._facts.messages[-1].text if self._facts.messages else ""

    def _last_request(self) -> Part:
        return Part(CURRENT_WORK, Label.LAST_ASKED, 15, [Offer(gist(self._last_message, width=300))])

    def _answered_proposal(self) -> Part:
        weight = 12 if len(self._last_message) < BRIEF_ANSWER_CHARS else 4
        agreed = self._facts.specification.texts.get(Label.AGREED)
        if agreed and agreed.text == self._recent.proposal.strip():
            return Part(CURRENT_WORK, Label.PROPOSAL, weight, [Offer("The proposal in section 1.")])
        return Part(CURRENT_WORK, Label.PROPOSAL, weight, offer_ends_first(self._recent.proposal))

    def _last_output(self) -> Offer:
        output = self._recent.last_output
        if len(output) > _OUTPUT_CHARS:
            output = "…" + output[-_OUTPUT_CHARS:]
        return Offer(one_line(output, width=_OUTPUT_CHARS + 1))

    def _last_words(self) -> list[Offer]:
        remark = self._recent.last_remark
        if remark is None or remark.text == self._recent.proposal:  # The proposal has a list of its own.
            return []
        later_calls = sum(call.round > remark.round for call in self._recent.calls.values())
        later_reports = any(report.round > remark.round for report in self._recent.reports)
        if later_calls < 2 and not later_reports:
            return offer_ends_first(remark.text)
        warning = f"({count_of(later_calls, 'step')} followed these words, so they may be out of date.)"
        return [Offer(warning, order=-1), *offer_ends_first(remark.text)]

    def _last_thought(self) -> list[Offer]:
        """Offer the last thinking of some substance, if no remark follows it. It tends to end with what comes next."""
        remark = self._recent.last_remark
        since = max(
            remark.round + 1 if remark else 0, self._facts.last_round - _THOUGHT_ROUNDS, self._recent.turn_start
        )
        thoughts = [thought.text for thought in self._recent.thoughts if thought.round >= since]
        text = next((text for text in reversed(thoughts) if len(text) > BRIEF_ANSWER_CHARS), "")
        return _latest_first([offer.text for offer in prose_offers(text)][-_THOUGHT_PIECES:])

    @property
    def _last_call_with_remark(self) -> ToolCall | None:
        """Its remark is given whole, as the assistant's last words."""
        return next((call for call in reversed(self._recent.calls.values()) if call.intent), None)

    def _describe_call(self, call: ToolCall, with_output: bool) -> str:
        description = one_line(call.tool)
        target = one_line(self._material.without_working_folder(call.target), width=160)
        if target:
            description += f" `{target}`"
        if call.failed is None:
            description += " (no result yet)"
        elif call.failed:
            description += " (failed)"
        if call.intent and call is not self._last_call_with_remark:
            description += f", after “{gist(call.intent, width=160)}”"
        if with_output and call.output.strip() and not shell.is_check(call.target):  # Section 7 has the checks.
            description += f"; it printed “{one_line(self._material.without_working_folder(call.output), width=200)}”"
        return description

    def _next_step(self) -> str:
        facts, material = self._facts, self._material
        if material.kept_rounds_follow or material.kept_rounds.has_user_message:
            return "Carry on from the last message after this summary."
        if facts.unanswered:
            return f"Answer the user's last message: “{gist(self._last_message, width=200)}”"
        if not facts.has_newer_rounds:  # Nothing has happened since an earlier summary, so its next step stands.
            return gist(" ".join(note.text for note in material.notes(NEXT_STEP, None)), width=500)

        remark = self._recent.last_remark
        if remark and remark.ends_turn and remark.round == facts.last_round:
            step = "The assistant had finished its turn, so the next move is the user's."
            if any(task.task_id for task in facts.state.background.values()):
                step += " But it may have been waiting for the background work in section 7."
        elif material.unresolved and material.unresolved[-1].round == facts.last_round:
            step = f"Deal with the last failure: {material.unresolved[-1].describe(material.working_folder)}"
        else:
            step = "The turn was not finished: go on from the last step in section 8."
        if self._open_todos:
            next_todo = next((todo for todo in self._open_todos if todo.is_started), self._open_todos[0])
            step += f" Next on the to-do list: {one_line(next_todo.todo.text)}"
        return step


def _latest_first(entries: list[str]) -> list[Offer]:
    """Offer the entries from the last to the first, to be shown in their own order."""
    return [Offer(entry, order=-age) for age, entry in enumerate(reversed(entries))]


def _last_edit(edit: ToolCall) -> list[Offer]:
    name, changes = one_line(base_name(edit.target)), {"got": edit.inserted, "lost": edit.removed}
    return [Offer(f"{name} {verb}: {one_line(lines, width=400)}") for verb, lines in changes.items() if lines.strip()]


def _earlier_edits(edits: list[ToolCall]) -> Iterator[Offer]:
    """Offer the start of what each edit inserted, or else of what it removed, the latest first."""
    for age, edit in enumerate(reversed(edits)):
        verb, lines = ("got", edit.inserted) if edit.inserted.strip() else ("lost", edit.removed)
        if lines.strip():
            yield Offer(f"{one_line(base_name(edit.target))} {verb}: {one_line(lines, width=160)}", order=-age)

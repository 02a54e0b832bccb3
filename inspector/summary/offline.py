"""The summariser that needs no model: it chooses from what the transcript says, and invents nothing."""

import re
from collections.abc import Iterable, Iterator

from inspector.summary import complete, shell, todos
from inspector.summary.budget import Offer, Part, fill
from inspector.summary.facts import Facts, Prose, Step, following, gather
from inspector.summary.failures import Failure
from inspector.summary.layout import Label, gist, joined, pieces, points
from inspector.summary.names import base_name, names_in
from inspector.summary.request import SummaryRequest
from inspector.summary.sections import (
    CONCEPTS,
    CURRENT_WORK,
    ERRORS,
    FILES,
    NEXT_STEP,
    PENDING_TASKS,
    REQUEST,
    SOLVING,
    TITLES,
    USER_MESSAGES,
    Summary,
)
from inspector.text import one_line
from inspector.transcript.model import Action

_INSIGHT = re.compile(
    r"\b(?:because|root cause|the (?:issue|problem|bug|fix|reason|cause)|turns out|found|instead|decid\w+|confirm\w*"
    r"|means|so that|must|never|doesn't|does not|can't|cannot|isn't|wrong|actually|however|but)\b",
    re.IGNORECASE,
)
_ANNOUNCEMENT = re.compile(
    r"(?:^|(?<=[.!?] ))(?:(?:Now,? |First,? )?(?:[Ll]et me|[Ll]et's|I'll|I will)\b[^.!?]{0,300}[.:]?$)"
)
_SUBSTANTIAL_CHARS = 40  # shorter messages are mostly "yes" and "go on"
_SCANNED_CHARS = 200_000
_MOST_STEPS = 12


def summarise(request: SummaryRequest, facts: Facts | None = None) -> Summary:
    facts = facts or gather(request.session, request.items)
    fixed = {
        FILES: complete.file_lists(facts),
        USER_MESSAGES: complete.message_lists(facts, facts.retold, request.config.summary.paste_chars),
    }
    parts = _HandOver(request, facts).parts()
    fill(parts, request.budget_chars, names_in("\n".join(text[-_SCANNED_CHARS:] for text in fixed.values())))
    return Summary(
        tuple(
            joined(fixed.get(section, ""), *(part.text for part in parts if part.section == section))
            for section in range(len(TITLES))
        )
    )


class _HandOver:
    """What each list could hold, best first."""

    def __init__(self, request: SummaryRequest, facts: Facts) -> None:
        self.facts, self.budget, self.folder = facts, request.budget_chars, request.session.header.cwd
        after = following(request.session, request.items, request.kept)
        self.goes_on = bool(after)  # kept rounds follow, and they hold the present state
        self.later = gather(request.session, after, recent_chars=0)
        self.todos = todos.still_open(facts.todo_updates, self.later.todo_updates)
        self.open_failures = facts.unresolved(self.later)
        self.focus = set(re.findall(r"\w{4,}", request.instructions.lower()))

    def parts(self) -> list[Part]:
        facts = self.facts
        opened = set(map(id, self.open_failures))
        closed = [failure for failure in facts.failures if id(failure) not in opened]
        return [
            Part(REQUEST, Label.ASKED, 8, self._asked()),
            Part(REQUEST, Label.WHERE, 8, [Offer(f"`{one_line(self.folder, 400)}`")] if self.folder else []),
            Part(REQUEST, Label.BRIEF, 3, _prose(facts.brief)),
            Part(REQUEST, Label.PLAN, 8, self._or_carried(_prose(facts.plan), Label.PLAN, bool(facts.plan))),
            Part(REQUEST, Label.EARLIER, 12, self._carried(REQUEST)),
            Part(CONCEPTS, Label.EARLIER, 4, self._carried(CONCEPTS)),
            Part(CONCEPTS, Label.COMMANDS, 6, self._then_carried(self._commands(), Label.COMMANDS)),
            Part(CONCEPTS, Label.NAMES, 18, self._names()),
            Part(FILES, Label.READ, 40, self._read()),
            Part(FILES, Label.SEEN, 6, self._seen()),
            Part(FILES, Label.EARLIER, 3, self._carried(FILES)),
            Part(ERRORS, Label.OPEN, 12, self._failures(self.open_failures)),
            Part(ERRORS, Label.CLOSED, 6, self._then_carried(self._failures(closed), Label.CLOSED)),
            Part(ERRORS, Label.EARLIER, 3, self._carried(ERRORS, Label.OPEN)),
            Part(SOLVING, Label.EARLIER, 5, self._carried(SOLVING)),
            Part(SOLVING, Label.OUTCOMES, 11, self._then_carried(self._outcomes(), Label.OUTCOMES)),
            Part(SOLVING, Label.FINDINGS, 9, self._then_carried(self._findings(), Label.FINDINGS)),
            Part(SOLVING, Label.REPORTS, 4, self._then_carried(self._reports(), Label.REPORTS)),
            Part(PENDING_TASKS, Label.TODOS, 40, (Offer(todo.entry) for todo in self.todos)),
            Part(PENDING_TASKS, Label.EARLIER, 6, self._earlier_tasks()),
            *self._current_work(),
            Part(NEXT_STEP, None, 40, [Offer(self._next_step())]),
            *(Part(section, Label.ADDED, 60, self._notes(Label.ADDED, section)) for section in range(len(TITLES))),
        ]

    def _notes(self, label: Label | None, section: int | None = None) -> Iterator[Offer]:
        for where, under, text in self.facts.notes:
            if under is label and section in (None, where):
                yield from (Offer(piece, -1) for piece in pieces(text))

    def _carried(self, section: int, *also: Label) -> Iterator[Offer]:
        for label in (*also, Label.EARLIER, None):
            yield from self._notes(label, section)

    def _then_carried(self, offers: Iterable[Offer], label: Label) -> Iterator[Offer]:
        yield from offers
        yield from reversed(list(self._notes(label)))

    def _or_carried(self, offers: Iterable[Offer], label: Label, replaced: bool) -> Iterable[Offer]:
        return offers if replaced else self._notes(label)

    def _asked(self) -> Iterator[Offer]:
        texts = [message.text for message in self.facts.messages]
        texts = [text for text in texts if len(text) >= _SUBSTANTIAL_CHARS or text is texts[0]]
        if texts:
            yield Offer(f"At the start: {gist(texts[0], 400)}")
        for position, text in enumerate(reversed(texts[1:][-3:])):
            yield Offer(f"{'Later' if position or self.goes_on else 'Most recently'}: {gist(text, 240)}", 9 - position)

    def _commands(self) -> Iterator[Offer]:
        """The latest of each kind first, so that twenty test runs do not crowd out the one deployment."""
        kinds: set[tuple[str, ...]] = set()
        for command in self.facts.reusable_commands():
            if (kind := shell.work_of(command.text)) not in kinds:
                kinds.add(kind)
                yield Offer(f"`{command.text}`", command.round)

    def _names(self) -> Iterator[Offer]:
        for name in self.facts.names:
            if "." not in name.text:
                yield Offer(name.text, not name.home, name.home or "Commands, output and discussion", name.text)

    def _seen(self) -> Iterator[Offer]:
        opened = {base_name(path) for path in self.facts.files}
        for name in self.facts.names:
            if "." in name.text and name.text not in opened:
                folder = self._relative(name.path).rpartition("/")[0]
                yield Offer(name.text, not folder, f"{folder}/" if 0 < len(folder) < 60 else "Elsewhere", name.text)

    def _read(self) -> Iterator[Offer]:
        paths = [use.path for use in reversed(self.facts.files.values()) if not use.changed]
        paths = [path for path in paths if path not in self.facts.inherited and "\n" not in path]
        by_folder = sum(map(len, paths)) > self.budget // 4
        for path in paths:
            name = base_name(path)
            shares = by_folder and name != path and path.endswith(name) and ", " not in name
            yield Offer(name, group=f"`{path.removesuffix(name)}`") if shares else Offer(f"`{path}`")

    def _failures(self, failures: list[Failure]) -> Iterator[Offer]:
        # Slips with a tool teach less than a failing command does.
        for failure in sorted(failures, key=lambda each: (each.call.action is not Action.RUN, -each.round)):
            sequel = failure.sequel(fixed=failure.awaits <= self.later.passing)
            yield Offer(f"{failure.describe(self.folder)}{' → ' if sequel else ''}{sequel}", failure.round)

    def _past(self) -> list[Prose]:
        return self.facts.said if self.goes_on else self.facts.said[:-1]

    def _outcomes(self) -> Iterator[Offer]:
        closing = [each for each in reversed(self._past()) if each.closing]
        for position, each in enumerate(sorted(closing, key=lambda each: -self._in_focus(each.text))):
            about = f"On “{one_line(each.about, 60)}”: " if each.about else ""
            yield Offer(about + gist(each.text, 600 if position < 2 else 300), each.round)
        if self.facts.last_round:
            for label, section in ((Label.LAST_SAID, CURRENT_WORK), (None, CURRENT_WORK)):
                yield Offer(gist(" ".join(offer.text for offer in self._notes(label, section)), 600), -0.5)

    def _findings(self) -> Iterator[Offer]:
        reactions = {failure.reaction for failure in self.facts.failures}
        scored = []
        for each in self._past()[-400:]:
            text = "" if each.closing else _ANNOUNCEMENT.sub("", gist(each.text, 420)).strip()
            if len(text) > _SUBSTANTIAL_CHARS and not any(text[:60] in reaction for reaction in reactions):
                worth = min(len(_INSIGHT.findall(text)), 3) + min(len(names_in(text)), 3) / 2 + len(text) / 200
                worth += 5 * self._in_focus(text)
                scored.append((worth / (1 + (self.facts.last_round - each.round) / 60), Offer(text, each.round)))
        yield from (offer for _, offer in sorted(scored, reverse=True))

    def _in_focus(self, text: str) -> int:
        """How many words of the user's instructions for this summary the text has."""
        return sum(word in text.lower() for word in self.focus)

    def _reports(self) -> Iterator[Offer]:
        for each in reversed(self.facts.reports):
            yield Offer(f"{one_line(each.about, 80)}: {gist(each.text, 400)}", each.round)

    def _earlier_tasks(self) -> Iterator[Offer]:
        """A model's list of tasks cannot be ticked off, so it goes once a real list takes over."""
        if not any(update.round for update in (*self.facts.todo_updates, *self.later.todo_updates)):
            unsure = " (may be done by now)" if self.facts.last_round or self.goes_on else ""
            for offer in self._carried(PENDING_TASKS):
                yield Offer(offer.text.removesuffix(unsure) + unsure)

    def _current_work(self) -> list[Part]:
        facts = self.facts
        if self.goes_on:
            note = "The work went on from here. The messages after this summary show its present state."
            return [Part(CURRENT_WORK, None, 40, [Offer(note)])]
        if not facts.last_round:
            kept = [Part(CURRENT_WORK, label, 20, self._notes(label)) for label in (Label.STEPS, Label.LAST_SAID)]
            return [Part(CURRENT_WORK, Label.EARLIER, 20, self._carried(CURRENT_WORK)), *kept]
        asked = [Offer(gist(message.text, 300)) for message in facts.messages[-1:]]
        steps = (
            Offer(self._step(step), -position) for position, step in enumerate(facts.steps[: -_MOST_STEPS - 1 : -1])
        )
        mid_turn = bool(facts.steps) and facts.steps[-1].round == facts.last_round
        output = [
            Offer(one_line(f"…{facts.last_output[-400:]}".removeprefix("…" * (len(facts.last_output) <= 400)), 402))
        ]
        return [
            Part(CURRENT_WORK, Label.LAST_ASKED, 15, asked),
            Part(CURRENT_WORK, Label.STEPS, 7, steps),
            Part(CURRENT_WORK, Label.LAST_OUTPUT, 5, output if mid_turn else []),
            Part(CURRENT_WORK, Label.LAST_SAID, 16, _prose(facts.said[-1].text) if facts.said else []),
        ]

    def _step(self, step: Step) -> str:
        call = step.call
        target = one_line(self._relative(shell.without_detour(call.target, self.folder)), 160)
        outcome = {None: " (no result yet)", True: " (failed)", False: ""}[step.failed]
        return f"{call.tool}{f' `{target}`' if target else ''}{outcome}"

    def _relative(self, text: str) -> str:
        return text.replace(f"{self.folder}/", "").replace(f"{self.folder}\\", "") if len(self.folder) > 1 else text

    def _next_step(self) -> str:
        facts = self.facts
        if self.goes_on:
            return "Carry on from the last message below."
        if facts.unanswered:
            return f"Answer the user's last message: “{gist(facts.messages[-1].text, 200)}”"
        if not facts.last_round:
            return gist(" ".join(offer.text for offer in self._notes(None, NEXT_STEP)), 500)
        todo = next((each for each in self.todos if each.started), self.todos[0] if self.todos else None)
        on_the_list = f" Next on the to-do list: {one_line(todo.todo.text, 200)}" if todo else ""
        if facts.said and facts.said[-1].closing and facts.said[-1].round == facts.last_round:
            return f"The assistant had finished its turn, so the next move is the user's.{on_the_list}"
        if self.open_failures and self.open_failures[-1].round == facts.last_round:
            return f"Deal with the last failure: {self.open_failures[-1].describe(self.folder)}{on_the_list}"
        return f"The turn was not finished: go on from the last step in section 8.{on_the_list}"


def _prose(text: str) -> Iterator[Offer]:
    return (Offer(piece) for point in points(text) for piece in pieces(point))

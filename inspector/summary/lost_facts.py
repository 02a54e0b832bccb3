"""Finds which facts of the removed rounds the result lacks, and gives each a weight of up to 10.

The *facts* are the user's words, the specification, the state of the work, open to-dos, unresolved failures, commands
that worked, paths and identifiers. Most weights rise with *freshness*, which is 1 for the last of the removed rounds
and falls towards 0 with age. What the kept rounds hold or settle is no loss.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from inspector.summary.facts.failures import LINE_SEPARATOR
from inspector.summary.facts.gather import Facts
from inspector.summary.facts.kept_rounds import KeptRounds
from inspector.summary.facts.messages import Message
from inspector.summary.facts.names import base_name
from inspector.summary.loss import Loss, LossKind, Weighed
from inspector.summary.retained import Retained
from inspector.text import CUT_NOTE, one_line, shorten_middle

# A message with one of these words is taken to be a rule or a correction.
_RULE_WORD = re.compile(
    r"\b(?:don'?t|do not|never|always|must|instead|only|stop|no|not|make sure|avoid|prefer)\b", re.IGNORECASE
)
_RULE_SEARCH_CHARS = 2_000  # Only the start of a message is searched for them, because the rest tends to be a paste.
_BRIEF_MESSAGE_CHARS = 15  # A shorter message is a word or two, such as "go on".
_MOST_NAMES_WEIGHED = 150  # Names that rank lower do not count as facts.
_MOST_COMMANDS_WEIGHED = 30  # Nor do commands that rank lower.
_MOST_FAILURES_WEIGHED = 20
_MOST_CHECKS_WEIGHED = 6
_MOST_RUNS_COUNTED = 4  # Further runs of a command add nothing to its weight.
_QUOTED_ERROR_CHARS = 60  # A summary holds a failure if it quotes this much of the start of its message.


@dataclass(frozen=True)
class FactWeigher:
    """Compares the facts of the removed rounds with what the result retains."""

    facts: Facts
    kept_rounds: KeptRounds
    retained: Retained
    session_id: str  # Only its start, as messages have it.
    paste_chars: int  # A longer message or plan is given without its middle.

    def weigh(self) -> Iterator[Weighed]:
        """Yield a loss for each fact that the result lacks."""
        yield from self._messages()
        yield from self._specification()
        yield from self._state()
        yield from self._todos_and_failures()
        yield from self._commands()
        yield from self._files_and_names()

    def _messages(self) -> Iterator[Weighed]:
        for message in {message.text: message for message in self.facts.messages}.values():
            if self.retained.has_whole_message(message.text):
                continue
            session = "" if message.session == self.session_id else message.session
            if self.retained.has_start_of_message(message.text):
                text = f"Part of the message “{one_line(CUT_NOTE.sub(' … ', message.text), 100)}” {message.place}"
                yield Weighed(Loss(LossKind.SHORTENED, text.rstrip(), message.round, session), 7)
            else:
                text = shorten_middle(message.text, self.paste_chars)
                yield Weighed(Loss(LossKind.INSTRUCTION, text, message.round, session), self._weight_of(message))
        for note in self.facts.own_text:
            if not self.retained.has_phrase(note.text):
                yield Weighed(Loss(LossKind.INSTRUCTION, note.text, 0), 10)

    def _weight_of(self, message: Message) -> float:
        """Return 10 for a rule or a correction, which does not age; 1 to 2 for a word or two; otherwise 5 to 10."""
        if _RULE_WORD.search(message.text[:_RULE_SEARCH_CHARS]):
            return 10
        least = 1 if len(message.text) < _BRIEF_MESSAGE_CHARS else 5
        return least * (1 + self.facts.freshness(message.round if message.session == self.session_id else 0))

    def _specification(self) -> Iterator[Weighed]:
        specification = self.facts.specification
        weights = [(text, 9.5) for text in specification.texts.values()]
        weights += [(text, 1.5) for text in specification.earlier]  # A later plan has taken the place of these.
        for (text, round_number, _), weight in weights:
            missing = [line for line in text.split("\n") if not self.retained.has_words(line)]
            if missing and not self.retained.has_whole_message(text):
                yield Weighed(
                    Loss(LossKind.PLAN, shorten_middle("\n".join(missing), self.paste_chars), round_number), weight
                )

    def _state(self) -> Iterator[Weighed]:
        state, mask = self.facts.state, self.facts.quoter.mask
        for key, task in state.background.items():
            is_known = key in self.retained.targets or self.retained.has_words(key)  # The key is its command or its id.
            if not is_known and not self.retained.has_words(mask(task.text)):
                yield Weighed(Loss(LossKind.PROCESS, mask(task.text), task.round), 7.5)
        for attempts, check in list(state.checks.items())[-_MOST_CHECKS_WEIGHED:]:
            if not self.kept_rounds.tries(attempts) and not self.retained.has_words(mask(check.text)):
                yield Weighed(
                    Loss(LossKind.CHECK, mask(check.text), check.round), 4 + 3 * self.facts.freshness(check.round)
                )

    def _todos_and_failures(self) -> Iterator[Weighed]:
        for open_todo in self.kept_rounds.open_todos(self.facts):
            masked = open_todo._replace(todo=open_todo.todo._replace(text=self.facts.quoter.mask(open_todo.todo.text)))
            if not any(self.retained.has_phrase(one_line(form.todo.text).rstrip("…")) for form in (open_todo, masked)):
                yield Weighed(Loss(LossKind.TODO, masked.list_entry, open_todo.round), 8)
        for failure in self.kept_rounds.unresolved(self.facts)[-_MOST_FAILURES_WEIGHED:]:
            message_start = failure.message.partition(LINE_SEPARATOR)[0][:_QUOTED_ERROR_CHARS].rstrip("…")
            if failure.call.call_id not in self.retained.result_ids and not self.retained.has_phrase(message_start):
                text = self.facts.quoter.mask(failure.describe(working_folder=""))
                yield Weighed(Loss(LossKind.ERROR, text, failure.round), 3 + 5 * self.facts.freshness(failure.round))

    def _commands(self) -> Iterator[Weighed]:
        """Weigh the best commands at 0.3 to 2, by how often and how lately they ran."""
        for command in self.facts.best_commands[:_MOST_COMMANDS_WEIGHED]:
            text = self.facts.quoter.mask(command.text)
            without_pipe = text.partition(" 2>&1")[0].partition(" |")[0]
            if command.text not in self.retained.targets and not self.retained.has_phrase(without_pipe):
                weight = min(command.times, _MOST_RUNS_COUNTED) ** 0.5 * (
                    0.3 + 0.7 * self.facts.freshness(command.round)
                )
                yield Weighed(Loss(LossKind.COMMAND, text, command.round), weight)

    def _files_and_names(self) -> Iterator[Weighed]:
        """Weigh a changed file at 4 to 7, a file that was read at 0.7 to 2.7, and a mere name below all else."""
        facts, retained = self.facts, self.retained
        files_by_name = Counter(base_name(path) for path in facts.files)
        names = [name for name in facts.names[:_MOST_NAMES_WEIGHED] if name.text not in files_by_name]
        present = retained.names_among([*files_by_name, *(name.text for name in names)])  # One search serves both.
        for path, use in facts.files.items():
            name_suffices = base_name(path) in present and files_by_name[base_name(path)] == 1
            if not (path in retained.targets or name_suffices or retained.has_path(path)):
                freshness = facts.freshness(use.round)
                yield Weighed(
                    Loss(LossKind.PATH, path, use.round), 4 + 3 * freshness if use.changed else 0.7 + 2 * freshness
                )
        for name in names:
            if name.text not in present:
                weight = 0.1 * name.score / facts.names[0].score
                yield Weighed(Loss(LossKind.IDENTIFIER, facts.quoter.mask(name.text), name.round), weight)

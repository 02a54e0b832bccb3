"""Works out which to-dos and failures of a summarised range are still open after the kept rounds that follow it.

A summary must not call a test broken if a kept round shows it passing. An *attempt* is what a call tried to do, such as
running pytest on one file. Only to-do calls are read from the transcript; the index tells the rest.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

from inspector.summary.facts.failures import Attempt, Failure, are_covered_by, attempts_of, with_aliases
from inspector.summary.facts.gather import Facts
from inspector.summary.facts.todos import OpenTodo, TodoUpdate, still_open
from inspector.summary.facts.verdicts import Outcome, verdict_of
from inspector.transcript.model import Block, BlockKind, Item, ToolAction, is_round
from inspector.transcript.session import Session

_FRESH_FAILURE_ROUNDS = 3  # For so many rounds any failure is open. After that, only a failed test, build or edit is.


class KeptRounds:
    """Answers questions about the kept items that come after the whole of a summarised range."""

    def __init__(self, session: Session, summarised: Sequence[Item], kept: Sequence[Item]) -> None:
        position_of = {item.key: position for position, item in enumerate(session.live)}
        # An item from the history has no position, and counts as coming before all live ones.
        range_end = max((position_of.get(item.key, -1) for item in summarised), default=-1)
        self._session = session
        self._items = [item for item in kept if position_of.get(item.key, -1) > range_end]
        self.round_count = len([item for item in self._items if is_round(item.key)])

    @cached_property
    def has_user_message(self) -> bool:
        """Return whether the user typed anything in these items."""
        return any(block.kind is BlockKind.USER for item in self._items for block in item.blocks)

    @cached_property
    def todo_updates(self) -> list[TodoUpdate]:
        """Return the changes that these rounds make to the to-do list, in order."""
        todo_entries = []
        for item in self._items:
            for entry in item.entries:
                todo_entries += [entry for block in entry.blocks if block.action is ToolAction.TODO]
        updates = []
        for entry, bodies in self._session.read(todo_entries):
            if entry.reply:
                updates += [TodoUpdate(entry.reply.number, body.todos) for body in bodies if body.todos]
        return updates

    def open_todos(self, facts: Facts) -> list[OpenTodo]:
        """Return the to-dos that the range, whose facts are given, leaves open and that these rounds do not close."""
        if not still_open(facts.todo_updates):  # This saves reading the kept rounds.
            return []
        return still_open(facts.todo_updates, self.todo_updates)

    def unresolved(self, facts: Facts) -> list[Failure]:
        """Return the failures of the range that still matter, oldest first.

        One that a kept round tries again is left out, because that round holds the news, good or bad.
        """
        unresolved = []
        for failure in facts.failures:
            if failure.fixed or failure.superseded:
                continue
            age = facts.last_round + self.round_count - failure.round
            if (failure.is_lasting or age < _FRESH_FAILURE_ROUNDS) and not failure.is_covered_by(self._tried):
                unresolved.append(failure)
        return unresolved

    def tries(self, attempts: tuple[Attempt, ...]) -> bool:
        """Return whether these rounds make all of the attempts again, and so have the later news of them."""
        return are_covered_by(attempts, self._tried)

    def leaves_fixed(self, failure: Failure) -> bool:
        """Return whether all that the failed call tried has worked since, and these rounds do not put that in doubt."""
        has_worked = failure.fixed or failure.is_covered_by(self._succeeded)
        return has_worked and not failure.is_covered_by(self._not_succeeded)

    @cached_property
    def _distinct_results(self) -> list[Block]:
        results: dict[tuple[str, str, bool], Block] = {}
        for item in self._items:
            reply = item.reply
            if reply is None:
                continue
            for entry in reply.results:
                for block in entry.blocks:
                    if block.kind is BlockKind.RESULT:
                        results.pop((block.tool, block.target, block.error), None)  # The latest comes last.
                        results[block.tool, block.target, block.error] = block
        return list(results.values())

    @cached_property
    def _tried(self) -> set[Attempt]:
        return _attempts_in(self._distinct_results)

    @cached_property
    def _succeeded(self) -> set[Attempt]:
        # The output is not read, so a command whose exit status a pipe may hide proves nothing.
        return _attempts_in(
            block for block in self._distinct_results if verdict_of(block, None).outcome is Outcome.WORKED
        )

    @cached_property
    def _not_succeeded(self) -> set[Attempt]:
        """Return the attempts whose last try in these rounds did not clearly work."""
        worked_last: dict[Attempt, bool] = {}
        for block in self._distinct_results:
            worked_last |= dict.fromkeys(attempts_of(block), verdict_of(block, None).outcome is Outcome.WORKED)
        return with_aliases(attempt for attempt, worked in worked_last.items() if not worked)


def _attempts_in(results: Iterable[Block]) -> set[Attempt]:
    return with_aliases(attempt for block in results for attempt in attempts_of(block))

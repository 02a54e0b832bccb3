"""What the kept rounds after a range do to its open ends. The index tells nearly all of it."""

from collections.abc import Sequence
from functools import cached_property

from inspector.summary.facts import todos
from inspector.summary.facts.failures import Attempt, Failure, attempts, may_fail_quietly
from inspector.summary.facts.gather import Facts
from inspector.transcript.model import Block, BlockKind, Item, ToolAction
from inspector.transcript.session import Session

_FRESH_ROUNDS = 3  # for so long any failure is open, even that of a look around


class KeptRounds:
    def __init__(self, session: Session, items: Sequence[Item], kept: Sequence[Item]) -> None:
        """`items` are the range; only those of `kept` that follow all of them count."""
        place = {item.key: position for position, item in enumerate(session.live)}
        last = max((place.get(item.key, -1) for item in items), default=-1)
        self._session = session
        self._items = [item for item in kept if place.get(item.key, -1) > last]
        self.rounds = sum(item.key > 0 for item in self._items)

    @cached_property
    def has_message(self) -> bool:
        return any(block.kind is BlockKind.USER for item in self._items for block in item.blocks)

    @cached_property
    def todo_updates(self) -> list[todos.Update]:
        todo = ToolAction.TODO
        entries = (entry for item in self._items for entry in item.entries if entry.reply)
        read = self._session.read(entry for entry in entries for block in entry.blocks if block.action is todo)
        return [
            todos.Update(entry.reply.number, body.todos)
            for entry, bodies in read
            for body in bodies
            if body.todos and entry.reply
        ]

    def open_todos(self, facts: Facts) -> list[todos.OpenTodo]:
        return todos.still_open(facts.todo_updates, self.todo_updates) if todos.still_open(facts.todo_updates) else []

    def unresolved(self, facts: Facts) -> list[Failure]:
        """The failures that still matter. If a kept round tries the same again, it holds the news, good or bad."""
        return [
            failure
            for failure in facts.failures
            if not (failure.fixed or failure.superseded)
            and (failure.lasting or facts.last_round + self.rounds - failure.round < _FRESH_ROUNDS)
            and not failure.passes_in(self._tried)
        ]

    def fixes(self, failure: Failure) -> bool:
        return failure.passes_in(self._passing)

    @cached_property
    def _results(self) -> list[Block]:
        result = BlockKind.RESULT
        blocks = (block for item in self._items if item.reply for entry in item.reply.results for block in entry.blocks)
        return list(
            {(block.tool, block.target, block.error): block for block in blocks if block.kind is result}.values()
        )

    @cached_property
    def _tried(self) -> set[Attempt]:
        return _attempts(self._results)

    @cached_property
    def _passing(self) -> set[Attempt]:
        return _attempts([block for block in self._results if not block.error and not may_fail_quietly(block)])


def _attempts(results: list[Block]) -> set[Attempt]:
    made = {attempt for block in results for attempt in attempts(block)}
    return made | {attempt.by_name() for attempt in made if attempt.scope}

"""The to-do list, followed through the calls that change it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from inspector.text import one_line
from inspector.transcript.model import Todo

_CLOSED = ("completed", "deleted", "cancelled")
_IN_PROGRESS = "in_progress"
_ENTRY = re.compile(r"(?:Task #(\S+): )?(.*?)( \(in progress\))?")


class Update(NamedTuple):
    round: int
    todos: tuple[Todo, ...]  # without ids they are the whole list


class OpenTodo(NamedTuple):
    todo: Todo
    round: int

    @property
    def entry(self) -> str:
        number = f"Task #{self.todo.id}: " if self.todo.id else ""
        return f"{number}{one_line(self.todo.text, 400)}{' (in progress)' if self.started else ''}"

    @property
    def started(self) -> bool:
        return self.todo.status == _IN_PROGRESS


def from_entry(entry: str) -> Todo:
    match = _ENTRY.fullmatch(entry)
    return (
        Todo(match[1] or "", match[2], _IN_PROGRESS if match[3] else "pending") if match else Todo("", entry, "pending")
    )


def still_open(updates: Sequence[Update], later: Iterable[Update] = ()) -> list[OpenTodo]:
    """What `updates` leave open and `later` ones do not close."""
    ours, in_the_end = _follow(updates), _follow([*updates, *later])
    return [
        OpenTodo(now.todo, each.round)
        for key, each in ours.items()
        if (now := in_the_end.get(key)) and now.todo.text and now.todo.status not in _CLOSED
    ]


def _follow(updates: Iterable[Update]) -> dict[tuple[str, str], OpenTodo]:
    listed: dict[tuple[str, str], OpenTodo] = {}
    tasks: dict[tuple[str, str], OpenTodo] = {}
    for round, todos in updates:
        if not any(todo.id for todo in todos):
            listed = {("", one_line(todo.text, 400)): OpenTodo(todo, round) for todo in todos}
            continue
        for todo in todos:
            old = tasks.get((todo.id, ""), OpenTodo(todo, round)).todo
            tasks[todo.id, ""] = OpenTodo(Todo(todo.id, todo.text or old.text, todo.status or old.status), round)
    return listed | tasks

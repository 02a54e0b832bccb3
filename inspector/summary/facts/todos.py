"""Follows the assistant's to-do list through the calls that change it.

Clients have two kinds of list, and a session can use both. One has no ids, and each call replaces all of it. The other
has numbered tasks, and each call adds or changes some of them.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from inspector.text import one_line
from inspector.transcript.model import Todo

_PENDING = "pending"
_IN_PROGRESS = "in_progress"
_CLOSED_STATUSES = ("completed", "deleted", "cancelled")
_TEXT_WIDTH = 400  # A summary gives this much of a to-do.
# Matches what `OpenTodo.list_entry` writes, such as "Task #3: Write the docs (in progress)".
_LIST_ENTRY = re.compile(r"(?:Task #(?P<id>\S+): )?(?P<text>.*?)(?P<started> \(in progress\))?")


class TodoUpdate(NamedTuple):
    """Holds what one call did to the list. If none of its to-dos has an id, they are the whole unnumbered list."""

    round: int  # This is 0 if the update comes from an earlier summary.
    todos: tuple[Todo, ...]


class OpenTodo(NamedTuple):
    """Holds a to-do with the round that last updated it."""

    todo: Todo
    round: int

    @property
    def is_started(self) -> bool:
        """Return whether the to-do is in progress."""
        return self.todo.status == _IN_PROGRESS

    @property
    def list_entry(self) -> str:
        """Return the to-do as a summary lists it. `parse_list_entry` reads this back."""
        number = f"Task #{self.todo.id}: " if self.todo.id else ""
        status = " (in progress)" if self.is_started else ""
        return f"{number}{one_line(self.todo.text, _TEXT_WIDTH)}{status}"


class _Identity(NamedTuple):
    """Identifies a numbered task by its id, and any other to-do by its text as a summary gives it."""

    id: str = ""
    text: str = ""


def parse_list_entry(entry: str) -> Todo:
    """Return the to-do that an entry of a summary's list stands for."""
    match = _LIST_ENTRY.fullmatch(entry)
    if match is None:  # The entry has several lines.
        return Todo("", entry, _PENDING)
    return Todo(match["id"] or "", match["text"], _IN_PROGRESS if match["started"] else _PENDING)


def still_open(updates: Sequence[TodoUpdate], later_updates: Iterable[TodoUpdate] = ()) -> list[OpenTodo]:
    """Return the to-dos of `updates` that are open after `later_updates` too, with their latest text and status."""
    final = _apply_updates([*updates, *later_updates])
    open_todos = []
    for identity, earlier in _apply_updates(updates).items():
        if identity in final:
            todo = final[identity].todo
            if todo.text and todo.status not in _CLOSED_STATUSES:
                open_todos.append(OpenTodo(todo, earlier.round))
    return open_todos


def completed(updates: Iterable[TodoUpdate]) -> list[str]:
    """Return the texts of the to-dos that are still on the list, marked as done."""
    todos = [entry.todo for entry in _apply_updates(updates).values()]
    return [one_line(todo.text, _TEXT_WIDTH) for todo in todos if todo.text and todo.status == "completed"]


def _apply_updates(updates: Iterable[TodoUpdate]) -> dict[_Identity, OpenTodo]:
    """Return both lists as the updates leave them, closed to-dos included."""
    unnumbered: dict[_Identity, OpenTodo] = {}
    numbered: dict[_Identity, OpenTodo] = {}
    for update in updates:
        if not any(todo.id for todo in update.todos):
            unnumbered = {
                _Identity(text=one_line(todo.text, _TEXT_WIDTH)): OpenTodo(todo, update.round) for todo in update.todos
            }
            continue
        for todo in update.todos:
            identity = _Identity(id=todo.id)
            previous = numbered[identity].todo if identity in numbered else todo
            merged = Todo(todo.id, todo.text or previous.text, todo.status or previous.status)  # Empty means unchanged.
            numbered[identity] = OpenTodo(merged, update.round)
    return unnumbered | numbered

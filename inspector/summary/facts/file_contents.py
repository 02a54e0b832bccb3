"""Chooses the files to put back into the context after a compaction, and rebuilds their content.

The content comes from the transcript and never from the disk: it is the last record of the whole file, with the later
edits replayed. A stale copy would mislead the model, so a file is left out whenever something may have changed it in a
way that cannot be replayed.

The *kept* items are the rounds that stay in the context. A *cleared* block is one that is removed from such a round.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from inspector.config import Config
from inspector.summary.facts import shell
from inspector.summary.facts.names import base_name
from inspector.transcript.model import (
    FILE_ACTIONS,
    Block,
    BlockKind,
    Body,
    Change,
    Entry,
    FileView,
    Item,
    ToolAction,
    block_ref,
)
from inspector.transcript.session import Session

# A tool that we do not know is taken to change files if its name has one of these words.
_WRITING_TOOL_NAME = re.compile(r"write|edit|replace|insert|patch|rename|move|delete|format", re.IGNORECASE)
_MOST_REPLAYED_EVENTS = 200  # This is for one file. A record of its whole content comes far more often than that.


class _BlockLocation(NamedTuple):
    entry: Entry
    position: int  # Among the entry's blocks.

    @property
    def block(self) -> Block:
        return self.entry.blocks[self.position]


class _Event(NamedTuple):
    """Holds a tool call with its result, or something that the client injected about a file."""

    order: int  # Events are numbered from 1, oldest first.
    start: _BlockLocation  # The call, or the injected block.
    result: _BlockLocation | None


@dataclass
class _FileState:
    """Holds what is known of one file while its events are replayed."""

    content: str | None = None  # This is None while the content is unknown.
    shown_by_kept: bool = False  # The kept items show this content, so there is no need to put it back.
    last_seen_whole: int = 0  # The order of the last event that recorded the whole file.


def files_to_restore(
    session: Session,
    kept: Sequence[Item],
    count: int,
    config: Config,
    size: Callable[[str], int],
    cleared: Collection[str] = (),
) -> list[FileView]:
    """Return up to `count` files whose present content is known and is not in the kept items, the last used first.

    `size` estimates the tokens of a text. The limits in `config.files` apply, and a file that is too long for them is
    cut and marked as partial.
    """
    limits = config.files
    if count <= 0:
        return []
    history = _FileHistory(session, kept, cleared)
    restored: list[FileView] = []
    tokens_left, bytes_left = limits.tokens_in_all, limits.cache_bytes
    latest_first = list(reversed(history.events_by_file.values()))
    for events in latest_first[: limits.cache_entries]:
        if len(restored) >= min(count, limits.max_files) or tokens_left <= 0:
            break
        content = history.content_to_restore(events)
        if not content or not content.strip():
            continue
        bytes_left -= len(content.encode(errors="replace"))
        if bytes_left < 0:
            break
        shown = _cut_to_fit(content, min(limits.tokens_each, tokens_left), size)
        if shown:
            restored.append(FileView(events[-1].start.block.target, shown, partial=shown != content))
            tokens_left -= size(shown)
    return restored


class _FileHistory:
    """Holds what the session's present context says about files."""

    def __init__(self, session: Session, kept: Sequence[Item], cleared: Collection[str]) -> None:
        self._session = session
        self._cleared = cleared
        self._kept_entries = {entry for item in kept for entry in item.entries}
        self.events_by_file: dict[str, list[_Event]] = {}  # The least recently used file comes first.
        self._risky_calls: list[_Event] = []  # Commands, subagents and unknown tools, which may change any file.
        self._risky_call_bodies: dict[int, Body] = {}  # By order. Each is read once, however many files ask.
        for event in _events_in(session.live):
            block = event.start.block
            if block.action in FILE_ACTIONS and block.target:
                path = _comparable_path(block.target, session.header.cwd)
                events = self.events_by_file.pop(path, [])  # Putting it back in moves it to the end.
                events.append(event)
                self.events_by_file[path] = events
            elif block.kind is BlockKind.CALL and _may_change_any_file(block):
                self._risky_calls.append(event)

    def content_to_restore(self, events: list[_Event]) -> str | None:
        """Return the file as its events leave it, or None if that is unknown or if the kept items show it anyway."""
        state = _FileState()
        for event in events[-_MOST_REPLAYED_EVENTS:]:
            start = self._read(event.start)
            result = self._read(event.result) if event.result else None
            if result and result.block.error:
                if not result.declined and not _explains_failure(state.content, start):
                    state.content = None
            elif start.block.action is not ToolAction.READ:
                self._replay_change(state, event, start, result)
            else:
                self._replay_read(state, event, (result or start).file)
        if state.content is None or state.shown_by_kept:
            return None
        if self._may_have_changed(events[-1].start.block.target, since=state.last_seen_whole):
            return None
        return state.content

    def _replay_read(self, state: _FileState, event: _Event, view: FileView | None) -> None:
        if view is None:
            return
        if not view.partial:
            still_shown = state.shown_by_kept and view.content == state.content
            state.shown_by_kept = still_shown or self._is_kept(event.result or event.start)
            state.content = view.content
            state.last_seen_whole = event.order
        elif state.content is not None and view.content not in state.content:
            state.content = None  # The part that was read disagrees with our copy.

    def _replay_change(self, state: _FileState, event: _Event, call: Body, result: Body | None) -> None:
        if result is None or result.amended or not call.changes:
            # The call is still running, the user amended it, or the change came from outside or is of an unknown form.
            state.content = None
            return
        if result.original is not None:  # The result records the whole file as the edit found it.
            state.shown_by_kept = state.shown_by_kept and result.original == state.content
            state.content = result.original
            state.last_seen_whole = event.order
        writes_whole_file = call.changes[0].old is None
        if writes_whole_file:
            state.last_seen_whole = event.order
        state.content = _apply_changes(state.content, call.changes)
        state.shown_by_kept = (state.shown_by_kept or writes_whole_file) and self._is_kept(event.start)

    def _may_have_changed(self, path: str, since: int) -> bool:
        """Return whether a command, a subagent or an unknown tool may have changed the file after the event `since`."""
        for event in reversed(self._risky_calls):
            if event.order < since:
                break
            if event.order not in self._risky_call_bodies:
                self._risky_call_bodies[event.order] = self._read(event.start)
            if _may_change(self._risky_call_bodies[event.order], path) and not self._was_declined(event):
                return True
        return False

    def _was_declined(self, event: _Event) -> bool:
        return event.result is not None and event.result.block.error and self._read(event.result).declined

    def _read(self, location: _BlockLocation) -> Body:
        [(_, bodies)] = self._session.read([location.entry])
        return bodies[location.position]

    def _is_kept(self, location: _BlockLocation) -> bool:
        is_cleared = block_ref(location.entry, location.position) in self._cleared
        return location.entry in self._kept_entries and not is_cleared


def _events_in(items: Sequence[Item]) -> Iterator[_Event]:
    order = 0
    for item in items:
        locations = [_BlockLocation(entry, position) for entry in item.entries for position in range(len(entry.blocks))]
        results = {
            location.block.call_id: location for location in locations if location.block.kind is BlockKind.RESULT
        }
        for location in locations:
            block = location.block
            if block.kind is BlockKind.CALL or (block.kind is BlockKind.INJECTED and block.action in FILE_ACTIONS):
                order += 1
                yield _Event(order, location, results.get(block.call_id) if block.call_id else None)


def _may_change_any_file(call: Block) -> bool:
    if call.action is ToolAction.OTHER:
        return bool(_WRITING_TOOL_NAME.search(call.tool))
    return call.action in (ToolAction.RUN, ToolAction.AGENT)


def _may_change(call: Body, path: str) -> bool:
    if call.block.action is ToolAction.RUN:
        return shell.may_rewrite(call.command or call.text, path)
    if call.block.action is ToolAction.AGENT:
        return not call.read_only
    return base_name(path) in call.text


def _explains_failure(content: str | None, failed_call: Body) -> bool:
    """Return whether the call is an edit that fails on our copy too. Any other failure casts doubt on the copy."""
    if content is None or failed_call.block.action is not ToolAction.EDIT:
        return False
    return _apply_changes(content, failed_call.changes) is None


def _apply_changes(content: str | None, changes: Sequence[Change]) -> str | None:
    """Return the changed content, or None if an edit does not apply in exactly one way."""
    for change in changes:
        creates_file = change.old == "" and not content
        if change.old is None or creates_file:
            content = change.new
            continue
        if content is None or not change.old:
            return None
        occurrences = content.count(change.old)
        if occurrences == 0 or (occurrences > 1 and not change.everywhere):
            return None
        content = content.replace(change.old, change.new)
    return content


def _comparable_path(path: str, working_folder: str) -> str:
    """Return one spelling for each file: absolute, with forward slashes, and in lower case on Windows."""
    path = path.replace("\\", "/")
    if not _is_on_windows_drive(path):
        path = posixpath.join(working_folder.replace("\\", "/"), path)
    path = posixpath.normpath(path)
    return path.lower() if _is_on_windows_drive(path) else path


def _is_on_windows_drive(path: str) -> bool:
    return path[1:3] == ":/"


def _cut_to_fit(content: str, tokens: int, size: Callable[[str], int]) -> str:
    """Return as many whole lines from the start as fit into `tokens`, or the start of a first line that is too long."""
    if size(content) <= tokens:
        return content
    fits, too_long = 0, len(content)  # These lengths close in on the limit by bisection.
    while too_long - fits > 1:
        middle = (fits + too_long) // 2
        if size(content[:middle]) <= tokens:
            fits = middle
        else:
            too_long = middle
    last_newline = content.rfind("\n", 0, fits)
    return content[: last_newline + 1] if last_newline >= 0 else content[:fits]

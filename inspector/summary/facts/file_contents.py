"""The files to put back after a compaction, rebuilt from the transcript's own record of them."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from inspector.config import Config
from inspector.summary.facts import shell
from inspector.summary.facts.names import base_name
from inspector.transcript.model import Block, BlockKind, Body, Change, Entry, FileView, Item, ToolAction, block_ref
from inspector.transcript.session import Session

_ON_A_FILE = (ToolAction.READ, ToolAction.EDIT, ToolAction.WRITE)
_WRITING_TOOL = re.compile(r"write|edit|replace|insert|patch|rename|move|delete|format", re.IGNORECASE)
_MOST_EVENTS = 200  # of one file that are replayed; a record of its whole content comes far more often than that


class _Place(NamedTuple):
    entry: Entry
    position: int

    @property
    def block(self) -> Block:
        return self.entry.blocks[self.position]


class _Event(NamedTuple):
    order: int
    start: _Place  # a call, or what the client injected
    result: _Place | None


def files_to_restore(
    session: Session,
    kept: Sequence[Item],
    count: int,
    config: Config,
    size: Callable[[str], int],
    cleared: Collection[str] = (),
) -> list[FileView]:
    """The most recently used files whose present content is known and not in the kept items, the latest first."""
    limits = config.files
    if count <= 0:
        return []
    record = _Record(session, kept, cleared)
    restored: list[FileView] = []
    tokens_left, bytes_left = limits.tokens_in_all, limits.cache_bytes
    for events in list(reversed(record.by_file.values()))[: limits.cache_entries]:
        if len(restored) >= min(count, limits.max_files) or tokens_left <= 0:
            break
        content = record.content(events)
        if not content or not content.strip():
            continue
        bytes_left -= len(content.encode(errors="replace"))
        if bytes_left < 0:
            break
        if shown := _cut(content, min(limits.tokens_each, tokens_left), size):
            restored.append(FileView(events[-1].start.block.target, shown, partial=shown != content))
            tokens_left -= size(shown)
    return restored


class _Record:
    """What the live branch says about files."""

    def __init__(self, session: Session, kept: Sequence[Item], cleared: Collection[str]) -> None:
        self.session, self.cleared = session, cleared
        self.kept = {entry for item in kept for entry in item.entries}
        self.by_file: dict[str, list[_Event]] = {}  # least recently used first
        self.others: list[_Event] = []  # calls that may change any file
        self._other_bodies: dict[int, Body] = {}
        for event in _events(session.live):
            block = event.start.block
            if block.action in _ON_A_FILE and block.target:
                path = _normalised(block.target, session.header.cwd)
                self.by_file[path] = self.by_file.pop(path, [])
                self.by_file[path].append(event)
            elif block.kind is BlockKind.CALL and (
                block.action in (ToolAction.RUN, ToolAction.AGENT)
                or (block.action is ToolAction.OTHER and _WRITING_TOOL.search(block.tool))
            ):
                self.others.append(event)

    def content(self, events: list[_Event]) -> str | None:
        """The file as it is now. None if that is not known, or if the kept items show it."""
        content, held, seen_whole = None, False, 0
        for event in events[-_MOST_EVENTS:]:
            start = self._body(event.start)
            result = self._body(event.result) if event.result else None
            if result and result.block.error:
                if not result.declined and not self._is_harmless(start, content):
                    content = None
            elif start.block.action is ToolAction.READ:
                place, view = (event.result, result.file) if event.result and result else (event.start, start.file)
                if view and not view.partial:
                    held = self._is_kept(place) or (held and view.content == content)
                    content, seen_whole = view.content, event.order
                elif view and content is not None and view.content not in content:
                    content = None
            elif result is None or result.amended or not start.changes:
                content = None  # still running, changed outside, or not an edit that can be replayed
            else:
                whole = start.changes[0].old is None
                if result.original is not None:
                    content, held = result.original, held and result.original == content
                if whole or result.original is not None:
                    seen_whole = event.order
                content, held = _changed(content, start.changes), (held or whole) and self._is_kept(event.start)
        path = events[-1].start.block.target
        return None if content is None or held or self._disturbed(path, seen_whole) else content

    @staticmethod
    def _is_harmless(failed: Body, content: str | None) -> bool:
        """A failure that our copy does not explain shows that the file is not what we think."""
        if content is None or failed.block.action is not ToolAction.EDIT:
            return False
        return _changed(content, failed.changes) is None

    def _disturbed(self, path: str, since: int) -> bool:
        for event in reversed(self.others):
            if event.order < since:
                break
            if event.order not in self._other_bodies:
                self._other_bodies[event.order] = self._body(event.start)
            body = self._other_bodies[event.order]
            match body.block.action:
                case ToolAction.RUN:
                    disturbs = shell.may_rewrite(body.command or body.text, path)
                case ToolAction.AGENT:
                    disturbs = not body.read_only
                case _:
                    disturbs = base_name(path) in body.text
            if disturbs and not (event.result and event.result.block.error and self._body(event.result).declined):
                return True
        return False

    def _body(self, place: _Place) -> Body:
        [(_, bodies)] = self.session.read([place.entry])
        return bodies[place.position]

    def _is_kept(self, place: _Place) -> bool:
        return place.entry in self.kept and block_ref(*place) not in self.cleared


def _events(items: Sequence[Item]) -> Iterator[_Event]:
    order = 0
    for item in items:
        places = [_Place(entry, position) for entry in item.entries for position in range(len(entry.blocks))]
        results = {place.block.call_id: place for place in places if place.block.kind is BlockKind.RESULT}
        for place in places:
            block = place.block
            if block.kind is BlockKind.CALL or (block.kind is BlockKind.INJECTED and block.action in _ON_A_FILE):
                order += 1
                yield _Event(order, place, results.get(block.call_id) if block.call_id else None)


def _changed(content: str | None, changes: Sequence[Change]) -> str | None:
    """None if an edit does not apply in exactly one way."""
    for old, new, everywhere in changes:
        if old is None or (not old and not content):
            content = new
        elif content is None or not old or old not in content or (content.count(old) > 1 and not everywhere):
            return None
        else:
            content = content.replace(old, new)
    return content


def _normalised(path: str, folder: str) -> str:
    path, folder = path.replace("\\", "/"), folder.replace("\\", "/")
    on_a_drive = path[1:3] == ":/"
    path = posixpath.normpath(path if on_a_drive else posixpath.join(folder, path))
    return path.lower() if path[1:3] == ":/" else path


def _cut(content: str, tokens: int, size: Callable[[str], int]) -> str:
    """The most whole lines from the start that fit, or the start of a first line that is too long."""
    if size(content) <= tokens:
        return content
    fits, too_long = 0, len(content)
    while too_long - fits > 1:
        middle = (fits + too_long) // 2
        fits, too_long = (middle, too_long) if size(content[:middle]) <= tokens else (fits, middle)
    return content[: content.rfind("\n", 0, fits) + 1 or fits]

"""Tells a session as a conversation, for the app and the exports to draw: who spoke, and what each tool call did.

A *round* is one request to the model. An *item* is a round, an earlier summary or an unanswered prompt, and its *key*
is the round's number, a negative number, or 0. A *block* is one piece of a message. A *passage* is what a reader takes
in as one thing: a prompt, a reply, or a tool call together with its result. It folds to one line, and opens to
*sections*. All text here is the transcript's own, so whoever shows it must sanitise or escape it.
"""

import difflib
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from inspector.quantities import count_of
from inspector.text import one_line
from inspector.transcript.model import (
    FILE_ACTIONS,
    PENDING_KEY,
    BlockKind,
    Body,
    Change,
    Compaction,
    Entry,
    Item,
    ToolAction,
    block_ref,
    is_round,
)
from inspector.transcript.reader import open_session
from inspector.transcript.rewinds import rewound_prompts
from inspector.transcript.session import Session

_MOST_COMPARED_LINES = 2_000  # Comparing takes quadratic time, so a longer change is shown as removed and added whole.
_SHORTEST_TELLING_NOTE = 80  # characters; a client's shorter notes are counters and switches
_TAG = re.compile(r"</?[a-z][a-z_-]*>")
_TODO_MARKS = {"completed": "☑", "in_progress": "◐"}
_SPEAKERS = {
    BlockKind.USER: "You",
    BlockKind.COMMAND: "You ran",
    BlockKind.TEXT: "Assistant",
    BlockKind.SUMMARY: "Summary of earlier work",
    BlockKind.ERROR: "API error",
}


class Form(StrEnum):
    """How a text is meant to be read."""

    MARKDOWN = "markdown"
    CODE = "code"
    DIFF = "diff"  # Each line starts with "+", "-", " " or "@@".
    PLAIN = "plain"


class Section(NamedTuple):
    """One text of an opened passage."""

    form: Form
    text: str
    file_name: str = ""  # for code, a name whose ending tells the language
    is_result: bool = False  # It is what a tool answered, and not what it was asked.


class Part(NamedTuple):
    """One block of a passage."""

    entry: Entry  # the record that holds it
    ref: str  # the name by which a plan knows it
    body: Body


@dataclass(frozen=True, eq=False)
class Passage:
    """One block, or a tool call with its result. Folded, it reads `title`, `subject`, `outcome`."""

    parts: tuple[Part, ...]
    folder: str = ""  # the session's working directory, which the subject leaves out of paths
    is_abandoned: bool = False  # The user went back and replaced this.

    @property
    def body(self) -> Body:
        """The content of its first block."""
        return self.parts[0].body

    @property
    def kind(self) -> BlockKind:
        """The kind of its first block. That is `RESULT` only for a result whose call is not in the same item."""
        return self.body.block.kind

    @property
    def result(self) -> Body | None:
        """What the tool answered, if this is a call that has been answered."""
        last = self.parts[-1].body
        return last if last.block.kind is BlockKind.RESULT else None

    @property
    def is_speech(self) -> bool:
        """Whether it is a prompt or a reply. These are shown open, and all others folded."""
        return self.kind in (BlockKind.USER, BlockKind.TEXT)

    @property
    def is_minor(self) -> bool:
        """Whether a reader would not miss it: hidden thinking, an empty message, or a counter that the client adds."""
        block = self.body.block
        if self.kind in (BlockKind.INJECTED, BlockKind.SETUP):
            return not block.target and len(self.body.text) < _SHORTEST_TELLING_NOTE
        return (self.is_speech or self.kind is BlockKind.THINKING) and not self.body.text.strip()

    @property
    def has_failed(self) -> bool:
        return self.kind is BlockKind.ERROR or any(part.body.block.error for part in self.parts)

    @property
    def title(self) -> str:
        """Who spoke, the tool's name, or what kind of text the client added."""
        block = self.body.block
        if self.kind in (BlockKind.CALL, BlockKind.RESULT):
            return one_line(block.tool, 60) or "Result"
        if self.body.sender:
            return f"From {one_line(self.body.sender, 40)}"
        return _SPEAKERS.get(self.kind) or one_line(block.tool or block.kind, 60).replace("_", " ").capitalize()

    @cached_property
    def subject(self) -> str:
        """One line: a call's file, command or pattern, or else the start of the text."""
        body, block = self.body, self.body.block
        if self.kind is BlockKind.CALL and body.todos:
            current = [todo.text for todo in body.todos if todo.status == "in_progress"]
            return one_line(next(iter(current), "") or body.todos[-1].text or body.todos[-1].status)
        if self.kind in (BlockKind.CALL, BlockKind.RESULT):
            if block.action in FILE_ACTIONS and block.target:
                return one_line(", ".join(map(self._relative, (block.target, *block.more_targets))))
            command = body.command.removeprefix(f"cd {self.folder} && ")
            return one_line(command or self._relative(block.target) or body.text)
        if self.kind in (BlockKind.COMMAND, BlockKind.IMAGE):
            return one_line(block.target)
        if self.kind is BlockKind.SUMMARY and not body.is_encrypted:
            return ""
        if self.kind in (BlockKind.INJECTED, BlockKind.SETUP):
            text = body.report or (body.file.path if body.file else body.text)
            return one_line(self._relative(_TAG.sub(" ", text[:1_000])))
        return one_line(body.text) or ("(hidden, yet it fills the context)" if self.kind is BlockKind.THINKING else "")

    @cached_property
    def outcome(self) -> str:
        """A few words on how it went or how long it is, such as `+3 −1`, `120 lines` or `failed`."""
        body, result = self.body, self.result
        if result and result.block.error:
            return "declined" if result.declined else "failed"
        if self.kind is BlockKind.CALL and result is None:
            return "no result"
        if diffs := [section.text for section in self.sections if section.form is Form.DIFF]:
            text = "\n".join(["", *diffs])
            added, removed = text.count("\n+"), text.count("\n-")
            return f"+{added:,} −{removed:,}"
        if body.changes:
            return f"+{_count_lines(body.changes[0].new):,}"
        if len(body.todos) > 1:
            return f"{sum(todo.status == 'completed' for todo in body.todos)} of {len(body.todos)} done"
        if result and (result.agent_id or result.saved_output):
            return "subagent" if result.agent_id else "saved output"
        if result and result.block.images:
            return count_of(len(result.block.images), "image")
        lines = _count_lines(self.sections[-1].text) if self.sections and self.kind is not BlockKind.COMMAND else 0
        return count_of(lines, "line") if lines > 1 else ""

    @property
    def remark(self) -> str:
        """What a reader could not tell from the text, or ""."""
        if self.body.block.is_mid_turn:
            return "typed in mid-turn"
        return "abandoned" if self.is_abandoned else ""

    @property
    def user_words(self) -> str:
        """What the user said through this call, as an answer or as the reason for refusing it. Show it even folded."""
        return self.result.user_words if self.result else ""

    @cached_property
    def sections(self) -> list[Section]:
        """All that it holds, in the forms that suit it."""
        return [section for part in self.parts for section in _sections_of(part.body) if section.text]

    def _relative(self, path: str) -> str:
        inside = self.folder and path.startswith((f"{self.folder}/", f"{self.folder}\\"))
        return path[len(self.folder) + 1 :] if inside else path


def outline(session: Session) -> list[int | Compaction]:
    """Return the key of every item, history included, with the compactions between them, in the order of the file."""
    lines = [round_.reply.lines[0].line for round_ in session.rounds]
    between: list[tuple[int, int, int | Compaction]] = [
        *((compaction.after_round, compaction.entry.line, compaction) for compaction in session.compactions),
        *((bisect_left(lines, entry.line), entry.line, key) for entry, key in session.summaries.items()),
    ]
    placed = [*((number, -1, number) for number in range(1, len(lines) + 1)), *between]
    ordered = [what for _, _, what in sorted(placed, key=lambda place: place[:2])]
    return [*ordered, PENDING_KEY] if PENDING_KEY in session.live_items else ordered


def passages_of(session: Session, item: Item) -> list[Passage]:
    """Read an item, which is usually `session.for_reading(key)`. Raises `Refused` if the file was rewritten."""
    groups: list[list[Part]] = []
    calls: dict[str, list[Part]] = {}
    for entry, bodies in session.read(item.entries):
        for position, body in enumerate(bodies):
            part, block = Part(entry, block_ref(entry, position), body), body.block
            if block.kind is BlockKind.RESULT and block.call_id in calls:
                calls.pop(block.call_id).append(part)
                continue
            groups.append([part])
            if block.kind is BlockKind.CALL:
                calls[block.call_id] = groups[-1]
    abandoned = abandoned_prompts(session, item)
    return [Passage(tuple(parts), session.header.cwd, parts[0].entry in abandoned) for parts in groups]


def abandoned_prompts(session: Session, item: Item) -> set[Entry]:
    """Return the prompts of a round that the user went back and replaced."""
    if live_item := session.live_items.get(item.key):
        left_out = set(item.entries) - set(live_item.entries)
    else:  # The caller may have added entries to the item, or left some out.
        left_out = rewound_prompts(session, session.with_abandoned_prompts(item.key)) if is_round(item.key) else set()
    return {entry for entry in left_out if entry.opens_round and entry.id in session.by_id}


def all_passages(session: Session) -> Iterator[Passage]:
    """Yield every passage of a session in order. This suits a subagent's transcript, which is shown in one piece."""
    for key in outline(session):
        if isinstance(key, int):
            yield from passages_of(session, session.for_reading(key))


def describe_compaction(compaction: Compaction) -> str:
    """Return the words on a compaction's divider."""
    how = {"auto": " automatically", "manual": " on request"}.get(compaction.trigger or "", "")
    return f"Compacted{how}" + (f" at {compaction.pre_tokens:,} tokens" if compaction.pre_tokens else "")


def subagent_file(session: Session, passage: Passage) -> Path | None:
    """Return the transcript of the subagent that this call ran, or None if there is none beside the session."""
    result = passage.result
    return session.subagent_path(result.agent_id) if result and result.agent_id else None


def subagent_of(session: Session, passage: Passage) -> Session | None:
    """Read the transcript that `subagent_file` names, with the session's redactions. Raises `Refused` if it is bad."""
    path = subagent_file(session, passage)
    return open_session(path).redacted(session.redactions) if path else None


def saved_output_file(session: Session, passage: Passage) -> Path | None:
    """Return the file that holds the whole of a result that was too large to send, or None if there is none."""
    return _saved_file(session, passage.result) if passage.result else None


def saved_output_of(session: Session, passage: Passage) -> str | None:
    """Read the file that `saved_output_file` names. The session's redactions are not applied to it."""
    return whole_text_of(session, passage.result) if passage.result and saved_output_file(session, passage) else None


def whole_text_of(session: Session, body: Body) -> str:
    """Return a block's text or, for a result that was too large to send, the file in which the client saved it."""
    path = _saved_file(session, body)
    return path.read_text(encoding="utf-8", errors="replace") if path else body.text


def _saved_file(session: Session, body: Body) -> Path | None:
    return session.format.saved_output_path(session, body.saved_output) if body.saved_output else None


def diff_of(change: Change) -> str:
    """Return a change as a diff with `@@` between its hunks. An edit does not record its line numbers."""
    old, new = (change.old or "").splitlines(), change.new.splitlines()
    if max(len(old), len(new)) > _MOST_COMPARED_LINES:
        return "\n".join([*(f"-{line}" for line in old), *(f"+{line}" for line in new)])
    lines = list(difflib.unified_diff(old, new, lineterm=""))[3:]  # The first three name the files and the first hunk.
    return "\n".join("@@" if line.startswith("@@") else line for line in lines)


def _sections_of(body: Body) -> list[Section]:
    block = body.block
    if block.kind is BlockKind.CALL:
        return [_call_section(body)]
    is_result = block.kind is BlockKind.RESULT
    if body.file and body.file.content:
        return [Section(Form.CODE, body.file.content, body.file.path, is_result)]
    if is_result and block.action is ToolAction.READ and not block.error:
        return [Section(Form.CODE, body.text, block.target, is_result)]
    if body.report or body.plan:
        return [Section(Form.MARKDOWN, body.report or body.plan, is_result=is_result)]
    is_prose = block.kind in (BlockKind.USER, BlockKind.TEXT, BlockKind.THINKING, BlockKind.SUMMARY)
    return [Section(Form.MARKDOWN if is_prose else Form.PLAIN, body.text, is_result=is_result)]


def _call_section(body: Body) -> Section:
    block = body.block
    if block.action is ToolAction.EDIT and block.more_targets:
        return Section(Form.DIFF, body.text)  # Only the patch itself says which change is in which file.
    if len(body.changes) == 1 and body.changes[0].old is None:
        return Section(Form.CODE, body.changes[0].new, block.target)
    if body.changes:
        return Section(Form.DIFF, "\n@@\n".join(map(diff_of, body.changes)))
    if body.command:
        return Section(Form.CODE, body.command, "command.sh")
    if body.todos:
        lines = [f"{_TODO_MARKS.get(todo.status, '☐')} {todo.text or todo.status}" for todo in body.todos]
        return Section(Form.PLAIN, "\n".join(lines))
    return Section(Form.PLAIN, body.text)


def _count_lines(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n")) if text else 0

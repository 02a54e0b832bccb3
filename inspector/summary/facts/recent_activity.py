"""What was said and done in the recent rounds, in order."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.summary.facts.names import BODY_CHARS, defined_in
from inspector.text import shorten_middle
from inspector.transcript.model import BlockKind, Body, Entry, Role, ToolAction

_PROSE_CHARS = 6_000
_SHORT_REQUEST_CHARS = 300
_REFERENCE = re.compile(r"\b(?:\w+(?:-\w+)+|\d{2,})\b")  # PROJ-12, fix-login, 4711
_SHOWS = re.compile(r"\b(?:view|show|issue|issues|ticket)\b")
_COMMIT = re.compile(r"^\[([^\]\n]{1,120} [0-9a-f]{7,40})\] (.+)", re.MULTILINE)


class Prose(NamedTuple):
    text: str
    round: int
    about: str = ""  # the user's message that it answers, or a subagent's task
    closing: bool = False  # it ended a turn


@dataclass(slots=True)
class Step:
    """A call."""

    tool: str
    action: ToolAction
    target: str  # a command is whole here
    round: int
    intent: str  # what the assistant said just before
    defines: list[str]
    inserted: str  # the start of what an edit put in
    failed: bool | None = None  # None: no result


@dataclass
class RecentActivity:
    said: list[Prose] = field(default_factory=list)
    reports: list[Prose] = field(default_factory=list)
    commits: list[Prose] = field(default_factory=list)
    steps: dict[str, Step] = field(default_factory=dict)  # by call id
    brief: str = ""  # what a slash command expanded to, or the ticket that a short request named
    proposal: str = ""  # the reply that the user's last message answered
    last_output: str = ""
    _asked: str = ""
    _after_command: bool = False
    _references: list[str] = field(default_factory=list)  # of the last request, until one is looked up

    def add(self, body: Body, entry: Entry, round: int, failed: bool) -> None:
        block = body.block
        if words := body.text if block.kind is BlockKind.USER else body.user_words:
            self._asked = words[:_PROSE_CHARS]
            self._references = _REFERENCE.findall(words) if len(words) <= _SHORT_REQUEST_CHARS else []
            last = self.said[-1] if self.said else None
            self.proposal = last.text if last and last.closing and last.round >= round - 1 else ""
        if body.report:
            self.reports.append(
                Prose(body.report[:_PROSE_CHARS], round, block.target * (block.kind is BlockKind.RESULT))
            )
        if block.kind is BlockKind.CALL and block.action is not ToolAction.TODO:
            self._call(body, round)
        elif block.kind is BlockKind.RESULT:
            self._result(body, round, failed)
        elif block.kind is BlockKind.TEXT and entry.role is Role.REPLY and body.text.strip():
            closing = entry.reply is not None and not entry.reply.has_calls
            self.said.append(Prose(shorten_middle(body.text, _PROSE_CHARS), round, self._asked, closing))
        elif block.kind is BlockKind.INJECTED and self._after_command and not entry.opens_round:
            self.brief = body.text[:_PROSE_CHARS]
        self._after_command = block.kind is BlockKind.COMMAND and bool(body.user_words)

    def _call(self, body: Body, round: int) -> None:
        block = body.block
        last = self.said[-1] if self.said else None
        intent = last.text if last and last.round == round else ""
        old = "\n".join(change.old or "" for change in body.changes)[:BODY_CHARS]
        new = "\n".join(change.new for change in body.changes)[:BODY_CHARS]
        had, old_lines = set(defined_in(old)), set(old.split("\n"))
        defines = [name for name in defined_in(new) if name not in had]
        inserted = "\n".join(line for line in new.split("\n") if line not in old_lines)[:600]
        target = body.command[:_PROSE_CHARS] or block.target
        self.steps[block.call_id] = Step(block.tool, block.action, target, round, intent, defines, inserted)

    def _result(self, body: Body, round: int, failed: bool) -> None:
        block = body.block
        if body.declined:
            self.steps.pop(block.call_id, None)
        elif step := self.steps.get(block.call_id):
            step.failed = failed
            self.last_output = body.text[-_PROSE_CHARS:] if block.action is ToolAction.RUN else ""
            if self._references and not failed and len(body.text) > _SHORT_REQUEST_CHARS and self._looks_up(step):
                self.brief, self._references = body.text[:_PROSE_CHARS], []
            if block.action is ToolAction.RUN and "commit" in step.target:
                found = _COMMIT.findall(body.text[:BODY_CHARS])
                self.commits += [Prose(f"{subject[:200]} ({where})", round) for where, subject in found]

    def _looks_up(self, step: Step) -> bool:
        fetches = step.action in (ToolAction.FETCH, ToolAction.OTHER) or (
            step.action is ToolAction.RUN and _SHOWS.search(step.target)
        )
        return bool(fetches) and not set(self._references).isdisjoint(
            _REFERENCE.findall(step.target[:_SHORT_REQUEST_CHARS])
        )

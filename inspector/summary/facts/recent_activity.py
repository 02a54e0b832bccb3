"""Records what the assistant said and did in the recent rounds of a range, in order.

A round is one API request. A turn is a user's prompt and all the rounds that answer it.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.summary.facts.names import names_defined_in
from inspector.summary.facts.reading_limits import SEARCHED_BLOCK_CHARS
from inspector.text import shorten_middle
from inspector.transcript.model import BlockKind, Body, Entry, Role, ToolAction

_KEPT_CHARS = 12_000  # Only this much of any one text is kept, since a summary quotes less.
_EXCERPT_CHARS = 600  # Only this much is kept of what an edit inserted, or of what a command printed.
_PLAN_TITLE = re.compile(r"\s*# [^\n]*\bplan\b", re.IGNORECASE)
_PLAN_FILE = re.compile(r"(?:^|[\W_])(?:plans?|spec|design)[\W_](?:[^/\\]*\.)?md$", re.IGNORECASE)


class Prose(NamedTuple):
    """Holds a text with its round: a remark or a thought, a request, a report, a plan, or a question's options."""

    text: str
    round: int
    about: str = ""  # For a report, the agent or its task. For options, the user's answer. For a plan, its path.
    ends_turn: bool = False  # It is a remark from a reply that called no tool.
    typed_during_calls: bool = False  # It is a message that the user typed while the calls of its round ran.


@dataclass(slots=True)
class ToolCall:
    """Records one call of a tool."""

    tool: str
    action: ToolAction
    target: str  # Its path, pattern or shell command.
    round: int
    intent: str  # What the assistant said just before it, in the same round.
    defines: list[str]  # The functions and types that an edit added.
    undefines: list[str]  # Those that it took out.
    inserted: str  # The start of the lines that an edit added.
    removed: str  # The start of the lines that it took out.
    failed: bool | None = None  # This is None until a result arrives.
    output: str = ""  # The start of what a shell command or a search printed.

    @property
    def changed_a_file(self) -> bool:
        """Whether it is an edit or a write that is not known to have failed."""
        return self.action in (ToolAction.EDIT, ToolAction.WRITE) and not self.failed


@dataclass
class RecentActivity:
    """Collects prose and calls from the blocks that `add` is given. All of its collections are oldest first."""

    remarks: list[Prose] = field(default_factory=list)  # What the assistant said.
    thoughts: list[Prose] = field(default_factory=list)  # What it thought, as far as the transcript has that.
    reports: list[Prose] = field(default_factory=list)  # The final answers of subagents.
    requests: list[Prose] = field(default_factory=list)  # What the user said.
    choices: list[Prose] = field(default_factory=list)  # Options that the user chose between.
    calls: dict[str, ToolCall] = field(default_factory=dict)  # By call id, without to-do calls and declined ones.
    plan_file: Prose | None = None  # The last file that was written whole and looks like a plan.
    proposal: str = ""  # The remark that the user's last message answered.
    last_output: str = ""  # The end of the last call's output, if that call was a shell command.

    _task_names: dict[str, str] = field(default_factory=dict)  # What each background task does, by its id.

    def add(self, body: Body, entry: Entry, round_number: int, failed: bool) -> None:
        """Record the next block, which is one of `entry`. `failed` says that it is the result of a failed call."""
        block = body.block
        user_words = body.said_by_user
        if body.options:
            self.choices.append(Prose(body.options, round_number, user_words))
        elif user_words:
            self._add_request(user_words, round_number)
        if body.started_task:
            self._task_names[body.started_task] = block.target
        if body.report:
            task = (
                block.target if block.kind is BlockKind.RESULT else self._task_names.get(body.ended_task, body.sender)
            )
            self.reports.append(Prose(body.report[:_KEPT_CHARS], round_number, task))

        if block.kind is BlockKind.CALL and block.action is not ToolAction.TODO:
            self._add_call(body, round_number)
        elif block.kind is BlockKind.RESULT:
            self._add_result(body, round_number, failed)
        elif block.kind is BlockKind.THINKING and body.text:
            self.thoughts.append(Prose(body.text[-_KEPT_CHARS:], round_number))
        elif block.kind is BlockKind.TEXT and entry.role is Role.REPLY and body.text.strip():
            text = shorten_middle(body.text, _KEPT_CHARS)
            ends_turn = entry.reply is not None and not entry.reply.has_calls
            self.remarks.append(Prose(text, round_number, ends_turn=ends_turn))

    @property
    def last_remark(self) -> Prose | None:
        """Return the last thing that the assistant said, if it said anything."""
        return self.remarks[-1] if self.remarks else None

    @property
    def turn_start(self) -> int:
        """The number of the round in which the user last spoke, or 0 if that is not in the recent rounds."""
        return self.requests[-1].round if self.requests else 0

    def _add_request(self, text: str, round_number: int) -> None:
        last_call = next(reversed(self.calls.values()), None)
        typed_during_calls = last_call is not None and last_call.round == round_number
        self.requests.append(Prose(text[:_KEPT_CHARS], round_number, typed_during_calls=typed_during_calls))
        remark = self.last_remark
        self.proposal = remark.text if remark and remark.ends_turn and remark.round >= round_number - 1 else ""

    def _add_call(self, body: Body, round_number: int) -> None:
        block, remark = body.block, self.last_remark
        old_text = "\n".join(change.old or "" for change in body.changes)[:SEARCHED_BLOCK_CHARS]
        new_text = "\n".join(change.new for change in body.changes)[:SEARCHED_BLOCK_CHARS]
        old_names, new_names = names_defined_in(old_text), names_defined_in(new_text)
        if block.action is ToolAction.WRITE and _is_plan_file(block.target, new_text):
            self.plan_file = Prose(
                shorten_middle(body.changes[0].new if body.changes else "", _KEPT_CHARS), round_number, block.target
            )
        old_lines, new_lines = set(old_text.split("\n")), set(new_text.split("\n"))
        self.calls[block.call_id] = ToolCall(
            tool=block.tool,
            action=block.action,
            target=body.command[:_KEPT_CHARS] or block.target,
            round=round_number,
            intent=remark.text if remark and remark.round == round_number else "",
            defines=[name for name in new_names if name not in old_names],
            undefines=[name for name in old_names if name not in new_names],
            inserted="\n".join(line for line in new_text.split("\n") if line not in old_lines)[:_EXCERPT_CHARS],
            removed="\n".join(line for line in old_text.split("\n") if line not in new_lines)[:_EXCERPT_CHARS],
        )

    def _add_result(self, body: Body, round_number: int, failed: bool) -> None:
        call = self.calls.get(body.block.call_id)
        if call is None:
            return
        if body.declined:
            del self.calls[body.block.call_id]
            return
        call.failed = failed
        is_command = body.block.action is ToolAction.RUN
        call.output = body.text[:_EXCERPT_CHARS] if is_command or body.block.action is ToolAction.SEARCH else ""
        self.last_output = body.text[-_KEPT_CHARS:] if is_command else ""


def _is_plan_file(path: str, content: str) -> bool:
    return bool(_PLAN_FILE.search(path) or (path.endswith(".md") and _PLAN_TITLE.match(content)))

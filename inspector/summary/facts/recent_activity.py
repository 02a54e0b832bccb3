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

_KEPT_CHARS = 6_000  # Only this much of any one text is kept, since a summary quotes less.
_INSERTED_CHARS = 600  # Only this much is kept of what an edit inserted.
_COMMIT_SUBJECT_CHARS = 200

# A short request such as "do PROJ-12" means little without the ticket that the assistant then looks up.
_SHORT_REQUEST_CHARS = 300  # A longer request is taken to speak for itself.
_SHORTEST_TICKET_CHARS = 300  # A result of at most this length is not taken for the ticket.
_LOOKUP_TARGET_CHARS = 300  # The ticket's reference has to stand this early in the command or URL.
# What may refer to a ticket: hyphenated words (PROJ-12, fix-login), or a number of two or more digits.
_TICKET_REFERENCE = re.compile(r"\b(?:\w+(?:-\w+)+|\d{2,})\b")
_SHOWS_TICKET = re.compile(r"\b(?:view|show|issue|issues|ticket)\b")  # A word of a command like `gh issue view 12`.
# The line that `git commit` prints, "[main 1a2b3c4] Subject". The groups are the text in brackets and the subject.
_COMMIT_LINE = re.compile(r"^\[([^\]\n]{1,120} [0-9a-f]{7,40})\] (.+)", re.MULTILINE)


class Prose(NamedTuple):
    """Holds a remark of the assistant, a subagent's report or the subject of a commit."""

    text: str
    round: int
    about: str = ""  # The user's message that a remark answers, or the task of a subagent.
    ends_turn: bool = False  # It is a remark from a reply that called no tool.


@dataclass(slots=True)
class ToolCall:
    """Records one call of a tool."""

    tool: str
    action: ToolAction
    target: str  # Its path, pattern or shell command.
    round: int
    intent: str  # What the assistant said just before it, in the same round.
    defines: list[str]  # The functions and types that an edit added.
    inserted: str  # The start of the lines that an edit added.
    failed: bool | None = None  # This is None until a result arrives.


@dataclass
class RecentActivity:
    """Collects prose and calls from the blocks that `add` is given. All of its collections are oldest first."""

    remarks: list[Prose] = field(default_factory=list)  # What the assistant said.
    reports: list[Prose] = field(default_factory=list)  # The final answers of subagents.
    commits: list[Prose] = field(default_factory=list)
    calls: dict[str, ToolCall] = field(default_factory=dict)  # By call id, without to-do calls and declined ones.
    brief: str = ""  # What the last slash command expanded to, or the ticket that a short request named.
    proposal: str = ""  # The remark that the user's last message answered.
    last_output: str = ""  # The end of the last call's output, if that call was a shell command.

    _last_request: str = ""
    _follows_slash_command: bool = False
    _ticket_references: list[str] = field(default_factory=list)  # Those of the last request, until one is looked up.

    def add(self, body: Body, entry: Entry, round_number: int, failed: bool) -> None:
        """Record the next block, which is one of `entry`. `failed` says that it is the result of a failed call."""
        block = body.block
        user_words = body.text if block.kind is BlockKind.USER else body.user_words
        if user_words:
            self._add_request(user_words, round_number)
        if body.report:
            task = block.target if block.kind is BlockKind.RESULT else ""
            self.reports.append(Prose(body.report[:_KEPT_CHARS], round_number, task))

        if block.kind is BlockKind.CALL and block.action is not ToolAction.TODO:
            self._add_call(body, round_number)
        elif block.kind is BlockKind.RESULT:
            self._add_result(body, round_number, failed)
        elif block.kind is BlockKind.TEXT and entry.role is Role.REPLY and body.text.strip():
            text = shorten_middle(body.text, _KEPT_CHARS)
            ends_turn = entry.reply is not None and not entry.reply.has_calls
            self.remarks.append(Prose(text, round_number, self._last_request, ends_turn))
        elif block.kind is BlockKind.INJECTED and self._follows_slash_command and not entry.opens_round:
            self.brief = body.text[:_KEPT_CHARS]
        self._follows_slash_command = block.kind is BlockKind.COMMAND and bool(body.user_words)

    @property
    def last_remark(self) -> Prose | None:
        """Return the last thing that the assistant said, if it said anything."""
        return self.remarks[-1] if self.remarks else None

    def _add_request(self, text: str, round_number: int) -> None:
        self._last_request = text[:_KEPT_CHARS]
        self._ticket_references = _TICKET_REFERENCE.findall(text) if len(text) <= _SHORT_REQUEST_CHARS else []
        remark = self.last_remark
        self.proposal = remark.text if remark and remark.ends_turn and remark.round >= round_number - 1 else ""

    def _add_call(self, body: Body, round_number: int) -> None:
        block, remark = body.block, self.last_remark
        old_text = "\n".join(change.old or "" for change in body.changes)[:SEARCHED_BLOCK_CHARS]
        new_text = "\n".join(change.new for change in body.changes)[:SEARCHED_BLOCK_CHARS]
        old_names = set(names_defined_in(old_text))
        old_lines = set(old_text.split("\n"))
        self.calls[block.call_id] = ToolCall(
            tool=block.tool,
            action=block.action,
            target=body.command[:_KEPT_CHARS] or block.target,
            round=round_number,
            intent=remark.text if remark and remark.round == round_number else "",
            defines=[name for name in names_defined_in(new_text) if name not in old_names],
            inserted="\n".join(line for line in new_text.split("\n") if line not in old_lines)[:_INSERTED_CHARS],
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
        self.last_output = body.text[-_KEPT_CHARS:] if is_command else ""
        if not failed and len(body.text) > _SHORTEST_TICKET_CHARS and self._looks_up_ticket(call):
            self.brief = body.text[:_KEPT_CHARS]
            self._ticket_references = []
        if is_command and "commit" in call.target:
            for branch_and_hash, subject in _COMMIT_LINE.findall(body.text[:SEARCHED_BLOCK_CHARS]):
                self.commits.append(Prose(f"{subject[:_COMMIT_SUBJECT_CHARS]} ({branch_and_hash})", round_number))

    def _looks_up_ticket(self, call: ToolCall) -> bool:
        if not self._ticket_references:
            return False
        if call.action is ToolAction.RUN:
            is_lookup = _SHOWS_TICKET.search(call.target) is not None
        else:
            is_lookup = call.action in (ToolAction.FETCH, ToolAction.OTHER)
        references = _TICKET_REFERENCE.findall(call.target[:_LOOKUP_TARGET_CHARS])
        return is_lookup and any(reference in self._ticket_references for reference in references)

"""Finds what the work is meant to do: the ticket, the plan that the user agreed to, and a command's instructions.

A summary keeps these whole. A short request such as "do PROJ-12" or "yes, go ahead" means little without them.
"""

import re
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from inspector.summary.layout import Label
from inspector.text import one_line
from inspector.transcript.model import Block, BlockKind, Body, Entry, Role, ToolAction

_LONGEST_TEXT_CHARS = 60_000  # No summary has room for more.
_ALL_TICKETS_CHARS = 12_000  # One request may lead to many tickets, and they are kept up to this length.
_SHORT_REQUEST_CHARS = 300  # A longer request is taken to speak for itself.
_SHORTEST_TEXT_CHARS = 300  # A shorter result is no ticket, and a shorter proposal is no plan.
_FEWEST_STEPS = 2  # A proposal without the word "plan" needs so many list items.

# What may refer to a ticket: hyphenated words (PROJ-12, fix-login), or a number of two or more digits.
_TICKET_REFERENCE = re.compile(r"\b(?:\w+(?:-\w+)+|\d{2,})\b|(?<=#)\d\b")
_MAY_SHOW_TICKET = re.compile(r"\b(?:view|show|issues?|tickets?|comments)\b")  # As in `gh issue view 12`.
# A command that surely shows a ticket, or a reviewer's comment, which says what to do just as a ticket does.
SHOWS_TICKET = re.compile(r"\b(?:issue view|bd show)\b|/comments/\d+(?: |$)|pr view\b.*--comments")
_TICKET_TOOL = re.compile(r"(?:get|read|view|fetch)\w{0,8}(?:issue|ticket)|issue_read", re.IGNORECASE)
_ASSENT = re.compile(
    r"^\W*(?:ok(?:ay)?|sure|great|good|perfect)\W*(?:$|(?:do it|go|please|start|continue|thanks)\b)"  # Not "Ok, now …".
    r"|^\W*(?:y|yes|yep|yeah|agreed?|approved?|lgtm|please do|do (?:it|that|both|all)"
    r"|proceed|(?:option|plan|approach) \w|[1-9a-d][).,]?(?:$| and| please))\b"
    r"|\b(?:go ahead|go for it|go with|sounds good|looks good|let'?s do|implement (?:it|that|this|the plan|option))\b",
    re.IGNORECASE,
)
_DISSENT = re.compile(
    r"^\W*(?:no|nope|wait|stop|don'?t|do not)\b|\b(?:don'?t|not) go\b|^.{0,30}\b(?:does|wo|is|ca)n'?t\b",
    re.IGNORECASE,
)
_ASKS_TO_GO_ON = re.compile(r"\?|\b(?:let me know|say the word|if you agree|once you)\b", re.IGNORECASE)
_SPEAKS_OF_PLAN = re.compile(
    r"\b(?:plan|propos\w+|approach|options?|I'?d|I would|I'll|I will|suggest|recommend)\b", re.I
)
_LIST_ITEM = re.compile(r"^\s*(?:[-*•]|\**(?:Option )?\w{1,2}[.):]|#+) ", re.MULTILINE)
_SPECIFICATION_WORD = re.compile(
    r"\b(?:plan|ticket|issue|spec\w*|requirements?|acceptance|must|should|do not|don't|never|implement)\b",
    re.IGNORECASE,
)
_STACK_FRAME = re.compile(
    r"""\s+at \S|\s*File ".*", line \d|\s*#\d+ +\S|\s*\d+: +\S+::|\s+\S+\.\w+:\d+|\s+from \S+:\d+|\s+\(\w+ [\d.]+\) """
)
_FRAMES_KEPT_AT_EACH_END = 2


class SpecificationText(NamedTuple):
    """Holds one text that says what to do."""

    text: str
    round: int  # This is 0 if it comes from an earlier summary.
    answer: str = ""  # For a proposal, the user's words that were taken for assent.


@dataclass
class Specification:
    """Collects the latest text of each kind from the blocks that `add` is given in order."""

    texts: dict[Label, SpecificationText] = field(default_factory=dict)  # By the label that a summary gives it.
    # Plans and tickets that a later one took the place of.
    earlier: list[SpecificationText] = field(default_factory=list)

    _references: list[str] = field(default_factory=list)  # Those in the last request, until one is looked up.
    _tickets: dict[str, str] = field(default_factory=dict)  # Those that one request led to, by what looked them up.
    _has_new_request: bool = False  # The next ticket takes the place of those.
    _last_proposal: str = ""  # The assistant's last words, if they ended its turn.
    _follows_slash_command: bool = False

    def add(self, body: Body, entry: Entry, round_number: int) -> None:
        """Take in the next block, which is one of `entry`."""
        block = body.block
        user_words = body.said_by_user
        if user_words:
            self._add_request(user_words, round_number)
        if body.plan:
            self.keep(Label.PLAN, body.plan, round_number)
            self._retire(Label.AGREED)
        if block.kind is BlockKind.TEXT and entry.role is Role.REPLY:
            self._last_proposal = "" if entry.reply and entry.reply.has_calls else body.text
        elif block.kind is BlockKind.RESULT and not block.error and len(body.text) > _SHORTEST_TEXT_CHARS:
            self._add_result(body, round_number)
        elif block.kind is BlockKind.INJECTED and self._follows_slash_command and not entry.opens_round:
            self._add_brief(body, round_number)
        self._follows_slash_command = block.kind is BlockKind.COMMAND and bool(body.user_words)

    def keep(self, label: Label, text: str, round_number: int, answer: str = "") -> None:
        """Make this the present text of its kind."""
        self._retire(label)
        self.texts[label] = SpecificationText(collapsed(text[:_LONGEST_TEXT_CHARS]).strip(), round_number, answer)

    def _retire(self, label: Label) -> None:
        retired = self.texts.pop(label, None)
        if retired and label is not Label.BRIEF:
            self.earlier.append(retired)

    def _add_request(self, text: str, round_number: int) -> None:
        is_short = len(text) <= _SHORT_REQUEST_CHARS
        self._references = _TICKET_REFERENCE.findall(text) if is_short else []
        self._has_new_request = True
        if _ASSENT.search(text[:_SHORT_REQUEST_CHARS]) and not _DISSENT.search(text) and _is_plan(self._last_proposal):
            self.keep(Label.AGREED, self._last_proposal, round_number, answer=one_line(text, _SHORT_REQUEST_CHARS))
        self._last_proposal = ""

    def _add_brief(self, body: Body, round_number: int) -> None:
        if not body.skills:  # Skills are carried over beside the summary.
            self.keep(Label.BRIEF, body.text, round_number)

    def _add_result(self, body: Body, round_number: int) -> None:
        call = body.block
        if not may_be_ticket(call):
            return
        if any(reference in self._references for reference in _TICKET_REFERENCE.findall(call.target)):
            self._references = []
        elif not (SHOWS_TICKET.search(call.target) or _TICKET_TOOL.search(call.tool)):
            return
        if self._has_new_request:
            self._retire(Label.TICKET)
            self._tickets, self._has_new_request = {}, False
        self._tickets[call.target] = collapsed(body.text[:_LONGEST_TEXT_CHARS]).strip()
        # The first stays, as it tends to be the one that was asked for, and so does the latest.
        while len(self._tickets) > 2 and sum(map(len, self._tickets.values())) > _ALL_TICKETS_CHARS:
            del self._tickets[list(self._tickets)[1]]
        self.texts[Label.TICKET] = SpecificationText("\n\n".join(self._tickets.values()), round_number)


def may_be_ticket(result: Block) -> bool:
    """Return whether a call could have looked a ticket up, as far as its tool and its target tell."""
    if result.action is ToolAction.RUN:
        return bool(_MAY_SHOW_TICKET.search(result.target)) and "git show" not in result.target
    return result.action is ToolAction.FETCH or result.action is ToolAction.OTHER


def _is_plan(proposal: str) -> bool:
    if len(proposal) < _SHORTEST_TEXT_CHARS:
        return False
    asks = _ASKS_TO_GO_ON.search(proposal[-_SHORTEST_TEXT_CHARS:]) is not None
    has_steps = len(_LIST_ITEM.findall(proposal)) >= _FEWEST_STEPS
    return asks + has_steps + (_SPEAKS_OF_PLAN.search(proposal) is not None) >= 2


def reads_like_specification(message: str) -> bool:
    """Return whether a long message is a ticket or a plan that the user pasted, as opposed to a log or code."""
    lines = [line for line in collapsed(message[:_LONGEST_TEXT_CHARS]).split("\n") if line.strip()]
    prose_chars = sum(len(line) for line in lines if _is_prose(line))
    words = {word.lower() for line in lines if _is_prose(line) for word in _SPECIFICATION_WORD.findall(line)}
    return len(words) >= 2 and prose_chars * 3 > sum(map(len, lines))


def _is_prose(line: str) -> bool:
    words = line.split()
    return len(words) >= 4 and sum(word.strip(".,:;*()").isalpha() for word in words) * 3 >= len(words) * 2


def collapsed(text: str) -> str:
    """Return the text with each run of equal lines given once, and without the middle of each stack trace."""
    return "\n".join(_without_inner_frames(_without_repeats(text.split("\n"))))


def _without_repeats(lines: list[str]) -> list[str]:
    result = []
    for line, run in groupby(lines):
        count = len(list(run))
        if count > 2 and line.strip():
            result += [line, f"[… {count - 1:,} more such lines …]"]
        else:
            result += [line] * min(count, 2)
    return result


def _without_inner_frames(lines: list[str]) -> list[str]:
    result: list[str] = []
    frames: list[str] = []
    for line in [*lines, None]:  # The None ends a trace that the text ends with.
        is_code_of_frame = bool(frames) and frames[-1].lstrip().startswith("File ") and line and line.startswith("    ")
        if line is not None and (_STACK_FRAME.match(line) or is_code_of_frame):
            frames.append(line)
            continue
        kept = _FRAMES_KEPT_AT_EACH_END
        if len(frames) > 3 * kept:
            frames[kept:-kept] = [f"[… {len(frames) - 2 * kept:,} lines of the stack trace …]"]
        result += frames if line is None else [*frames, line]
        frames = []
    return result

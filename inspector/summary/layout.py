"""Writes and reads the labelled lists inside a summary's sections, and cuts prose down to fit into them.

A list is a `Label` on a line of its own, followed by its entries. An entry is a line that opens with "- ", or a fenced
block if it has several lines. When a compacted session is saved, these lists are read back, to record what the summary
holds as data.

Prose that is not in such a list, such as a model's Markdown, is handled as *points*: one line for each paragraph or
list item.
"""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from inspector.summary.sections import FENCED, fenced
from inspector.text import sanitise_for_terminal

NOTHING = "Nothing recorded."  # The body of an empty section.

_BULLET = re.compile(r"(?:[-*•]|\d{1,3}[.)]) +")  # The marker of a Markdown list item, such as "- " or "12. ".
_LISTED_PATH = re.compile(r"`(.+)`(?: \([^`]*\))?")  # A path in backticks, perhaps with a remark: "`a.py` (2 edits)".
# The white space after a sentence or a semicolon, but not after the number of a list item.
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!^\d\.)(?<![;:.] \d\.)\s+")
_RULE_CHARACTERS = "-|:=_─ "  # A line of only these is a horizontal rule, or the rule of a table.

# The offline summariser's own sentences in sections 8 and 9.
_STOCK_SENTENCE = re.compile(
    r"The work went on from here\. The messages after this summary show its present state\."
    r"|Carry on from the last message after this summary\.|Answer the user's last message: “.*”"
    r"|Deal with the last failure: .*|(?:The assistant had finished its turn, so the next move is the user's"
    r"|The turn was not finished: go on from the last step in section 8)\.(?: Next on the to-do list: .*)?"
)
_FIXED_FORM = re.compile(r"- (?:`|\S+: |At the start: ).*")  # A path or a command, or a name with what belongs to it.

_PIECE_CHARS = 420  # A long point is split into pieces of about this length.
# A point quotes this much of a code block. Its start says what it is, and the rest is in the project's files.
_QUOTED_CODE_LINES = 2
_QUOTED_CODE_LINE_CHARS = 120
_GIST_MARGIN = 6  # A gist reads this many times its width, because markup and code blocks shrink on the way.


class Label(StrEnum):
    """Names a list, as the line above it. Stored summaries are read back by these exact words, so do not edit them."""

    WHERE = "Working folder:"
    ASKED = "What the user asked for (in full in section 6):"
    BRIEF = "What the request referred to:"
    PLAN = "The plan that the user approved:"
    AGREED = "The proposal that the user agreed to:"
    PLAN_FILE = "From the plan that the assistant last wrote to a file:"
    TICKET = "The ticket:"
    OWN = "Written into an earlier summary by the user, and still valid:"
    EARLIER = "From before an earlier compaction:"
    ADDED = "Also keep in mind:"
    COMMANDS = "Commands that worked:"
    NAMES = "Names in play, by where they came up:"
    CHANGED = "Files changed:"
    EDITS = "What the changes were for:"
    INHERITED = "Files that an earlier summary named:"
    READ = "Files read:"
    SEEN = "Other files that came up:"
    OPEN = "Not seen fixed:"
    CLOSED = "Fixed or left behind:"
    STORY = "What happened, oldest first (where entries disagree, the later one holds):"
    # The next six are only read, from summaries that earlier releases wrote.
    OUTCOMES = "What the assistant reported at the end of its turns:"
    FINDINGS = "What it found and decided on the way:"
    REPORTS = "What subagents reported:"
    UNOPENED = "Files that came up but were not opened:"
    COMMITS = "Commits made:"
    ANSWERED = "It answered this from the assistant:"
    MESSAGES = "Word for word, oldest first:"
    LEFT_OUT = "Left out, because the summary has reached its size limit:"
    RETOLD = "As a model's summary retold them:"
    TODOS = "Open on the to-do list:"
    DONE = "Marked as done on the to-do list:"
    STATE_AS_OF = "The lists below are as of:"
    BRANCH = "Git branch:"
    LAST_COMMIT = "The last commit seen:"
    PUSH = "The last push seen:"
    UNCOMMITTED = "Changed, with no commit seen since:"
    UNCHECKED = "Changed, with no passing test, build or lint seen since:"
    CHECKS = "The last result of each test, build or lint, oldest first:"
    PULL_REQUESTS = "Pull requests, not seen merged or closed:"
    BACKGROUND = "Started in the background, and not seen to end:"
    NOTES = "Notes kept during the session:"
    LAST_ASKED = "The last thing the user said:"
    PROPOSAL = "What the assistant had said before that message, which may have proved wrong since:"
    LAST_EDIT = "The last edit:"
    TURN_EDITS = "Other edits since the user last spoke, oldest first:"
    STEPS = "The last steps, oldest first:"
    LAST_SAID = "The assistant's last words:"
    LAST_THOUGHT = "The end of what it last thought, without saying it:"
    LAST_OUTPUT = "The last output:"


_LABEL_BY_TEXT = {label.value: label for label in Label}
_LISTS_OF_FIXED_FORM = {
    *(Label.WHERE, Label.ASKED, Label.COMMANDS, Label.NAMES, Label.CHANGED, Label.EDITS),
    *(Label.INHERITED, Label.READ, Label.UNOPENED),
}


class Line(NamedTuple):
    """Holds one line of a section, or the whole content of a fenced block."""

    text: str
    is_fenced: bool

    @property
    def looks_like_entry(self) -> bool:
        """Whether it could be an entry of a list."""
        return self.is_fenced or self.text.startswith("- ")

    @property
    def is_layout(self) -> bool:
        """Whether it says nothing itself, as an empty line or a label does."""
        return not self.is_fenced and (not self.text.strip() or self.text == NOTHING or self.text in _LABEL_BY_TEXT)

    @property
    def as_written(self) -> str:
        """The line as it stands in a section, with its fence if it has one."""
        return fenced(self.text) if self.is_fenced else self.text


def listing(label: Label, entries: Iterable[str]) -> str:
    """Return the entries as a list under the label, or "" if there are none. Every entry can be read back exactly."""
    lines = [f"- {entry}" if _fits_a_line(entry) else fenced(entry) for entry in entries]
    return "\n".join([label, *lines]) if lines else ""


def _fits_a_line(entry: str) -> bool:
    return "\n" not in entry and "\r" not in entry and entry == entry.strip()


def join_blocks(*blocks: str) -> str:
    """Return the body of a section that holds these lists or paragraphs. It is `NOTHING` if all of them are empty."""
    return "\n\n".join(block for block in blocks if block and block != NOTHING) or NOTHING


def entries(body: str, prose: bool = True) -> Iterator[tuple[Label | None, str]]:
    """Yield each entry of a section with the label of its list.

    Lines that are in no list are yielded as points with the label None, unless `prose` is false. A fenced block with no
    label above it counts as a user's message.
    """
    label: Label | None = None
    prose_lines: list[str] = []
    for line in lines_of(body):
        is_entry = line.is_fenced or (label is not None and line.looks_like_entry)
        is_label = line.text in _LABEL_BY_TEXT
        if prose_lines and (is_entry or is_label):
            yield from _unlabelled_points(prose_lines)
            prose_lines = []
        if is_entry:
            yield label or Label.MESSAGES, line.text if line.is_fenced else line.text.removeprefix("- ")
        elif is_label:
            label = _LABEL_BY_TEXT[line.text]
        elif prose and line.text != NOTHING:
            prose_lines.append(line.text)
    yield from _unlabelled_points(prose_lines)


def _unlabelled_points(lines: list[str]) -> list[tuple[None, str]]:
    return [(None, point) for point in markdown_points("\n".join(lines))]


def with_entries(body: str, label: Label, added: Iterable[str]) -> str:
    """Return the section with more entries at the end of one of its lists. The list is started if there is none."""
    new_list = listing(label, added)
    lines = list(lines_of(body))
    label_line = Line(label, is_fenced=False)
    if not new_list or label_line not in lines:
        return join_blocks(body, new_list)

    end = lines.index(label_line) + 1
    while end < len(lines) and lines[end].looks_like_entry:
        end += 1
    texts = [line.as_written for line in lines]
    new_entries = new_list.removeprefix(f"{label}\n")
    return "\n".join([*texts[:end], new_entries, *texts[end:]])


def lines_of(body: str) -> Iterator[Line]:
    """Yield the lines of a section, with each fenced block as one."""
    offset = 0
    for match in FENCED.finditer(body):
        if match.start() > offset:
            for text in body[offset : match.start() - 1].split("\n"):
                yield Line(text, is_fenced=False)
        yield Line(match["message"], is_fenced=True)
        offset = match.end() + 1  # This skips the newline after the fence.
    if offset < len(body):
        for text in body[offset:].split("\n"):
            yield Line(text, is_fenced=False)


def probably_generated(body: str) -> str:
    """Return what a summariser probably wrote of a section, where it is not known what the user changed.

    That is its stock sentences and its lists. In a list whose entries have a fixed form, any other entry is left out.
    """
    kept = []
    label: Label | None = None
    for line in lines_of(body):
        if not line.looks_like_entry:
            label = _LABEL_BY_TEXT.get(line.text)
        is_ours = label is not None and (label not in _LISTS_OF_FIXED_FORM or _FIXED_FORM.fullmatch(line.text))
        if is_ours or line.is_layout or _STOCK_SENTENCE.fullmatch(line.text):
            kept.append(line.as_written)
    return "\n".join(kept)


def listed_path(entry: str) -> str:
    """Return the path that an entry of a list of files names, or "" if the entry has another form."""
    match = _LISTED_PATH.fullmatch(entry)
    return match[1] if match else ""


def markdown_points(text: str) -> list[str]:
    """Return Markdown as one-line points: each is a paragraph, or a list item with all that is indented under it.

    A heading opens the point that follows it. The first lines of a code block end the point that precedes it.
    """
    points: list[str] = []
    heading = ""  # It waits here for the next line of text.
    at_paragraph_start = True
    in_code_block = False
    code_lines = 0
    for raw_line in sanitise_for_terminal(text).replace("**", "").split("\n"):
        line = " ".join(raw_line.split())
        if line.startswith("```"):
            in_code_block = not in_code_block
            code_lines = 0
        elif in_code_block:
            code_lines += 1
            if line and code_lines <= _QUOTED_CODE_LINES:
                last_point = points.pop() if points else ""
                points.append(f"{last_point} `{line[:_QUOTED_CODE_LINE_CHARS]}`".lstrip())
        elif not line:
            at_paragraph_start = True
        elif not line.strip(_RULE_CHARACTERS):
            continue
        elif line.startswith("#") and line.lstrip("#").startswith(" "):
            heading = f"{line.lstrip('# ').rstrip(':')}: "
        else:
            bullet = _BULLET.match(line)
            if bullet and not line[0].isdigit():  # A number stays, because the user may answer with it.
                line = line[bullet.end() :]
            is_indented = raw_line.startswith("  ")
            is_wrapped = not at_paragraph_start and not bullet
            if points and not heading and (points[-1].endswith(":") or is_indented or is_wrapped):
                separator = "; " if bullet and points[-1][-1] not in ".:;" else " "
                points[-1] += separator + line
            else:
                points.append(heading + line)
            heading = ""
            at_paragraph_start = False
    if heading:
        points.append(heading.rstrip(": "))
    return points


def split_long_point(point: str) -> Iterator[str]:
    """Yield a point in pieces, cut between sentences, so that a small budget can still take its start."""
    piece = ""
    for sentence in sentences(point):
        if piece and len(piece) + len(sentence) > _PIECE_CHARS:
            yield piece
            piece = ""
        piece = f"{piece} {sentence}".lstrip()
        while len(piece) > 2 * _PIECE_CHARS:  # Only a sentence of twice the length is itself cut, at a space if any.
            last_space = piece.rfind(" ", 1, _PIECE_CHARS)
            cut = last_space + 1 if last_space >= 0 else _PIECE_CHARS
            yield piece[:cut].rstrip()
            piece = piece[cut:]
    if piece:
        yield piece


def sentences(line: str) -> list[str]:
    """Split a line after each `.`, `!`, `?` and `;` that white space follows. The list is never empty."""
    return _SENTENCE_END.split(line)


def gist(text: str, width: int) -> str:
    """Return up to `width` characters from the start of a Markdown text, on one line, and "[…]" if that is a cut.

    The cut falls after a sentence if one ends in the second half of the width, and otherwise between words.
    """
    points = markdown_points(text[: width * _GIST_MARGIN])
    line = " ".join(point if point[-1] in ".!?:;|" else f"{point};" for point in points if point).rstrip(":;")
    if len(line) <= width:
        return line
    sentence_end = max(line.rfind(". ", 0, width), line.rfind("; ", 0, width))
    if sentence_end > width // 2:
        return f"{line[:sentence_end]} […]"
    whole_words = line[:width].rpartition(" ")[0]
    return f"{whole_words or line[:width]} […]"

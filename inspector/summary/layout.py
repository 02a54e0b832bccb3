"""The lists inside the sections. They are written so that a later compaction can read them back."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum

from inspector.summary.sections import FENCED, fenced
from inspector.text import sanitise_for_terminal

NOTHING = "Nothing recorded."
_BULLET = re.compile(r"(?:[-*•]|\d{1,3}[.)]) +")
_LISTED_PATH = re.compile(r"`(.+)`(?: \([^`]*\))?")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+")
_POINT_CHARS = 420


class Label(StrEnum):
    """The line above a list."""

    WHERE = "Working folder:"
    ASKED = "What the user asked for (in full in section 6):"
    BRIEF = "What the request referred to:"
    PLAN = "The plan that the user approved:"
    EARLIER = "From before an earlier compaction:"
    ADDED = "Also keep in mind:"
    COMMANDS = "Commands that worked:"
    NAMES = "Names in play, by where they came up:"
    CHANGED = "Files changed:"
    EDITS = "What the changes were for:"
    INHERITED = "Files that an earlier summary named:"
    READ = "Files read:"
    SEEN = "Files that came up but were not opened:"
    OPEN = "Not seen fixed:"
    CLOSED = "Fixed or left behind:"
    OUTCOMES = "What the assistant reported at the end of its turns:"
    FINDINGS = "What it found and decided on the way:"
    REPORTS = "What subagents reported:"
    COMMITS = "Commits made:"
    MESSAGES = "Word for word, oldest first:"
    RETOLD = "As a model's summary retold them:"
    TODOS = "Open on the to-do list:"
    LAST_ASKED = "The last thing the user said:"
    PROPOSAL = "It answered this from the assistant:"
    LAST_EDIT = "The last edit:"
    STEPS = "The last steps, oldest first:"
    LAST_SAID = "The assistant's last words:"
    LAST_OUTPUT = "The last output:"


_LABELS = {label.value: label for label in Label}


def listing(label: Label, entries: Iterable[str]) -> str:
    """Nothing if there are no entries. An entry of several lines is fenced, so it stays as it is."""
    lines = [f"- {entry}" if _fits_a_line(entry) else fenced(entry) for entry in entries]
    return "\n".join([label, *lines]) if lines else ""


def _fits_a_line(entry: str) -> bool:
    return "\n" not in entry and "\r" not in entry and entry == entry.strip()


def joined(*blocks: str) -> str:
    return "\n\n".join(block for block in blocks if block and block != NOTHING) or NOTHING


def entries(body: str, prose: bool = True) -> Iterator[tuple[Label | None, str]]:
    """A section's entries, each with the label above it. Lines in no list of ours come as points, if wanted."""
    label, loose = None, list[str]()
    for line, is_fenced in _lines(body):
        ours = is_fenced or (label is not None and line.startswith("- "))
        if loose and (ours or line in _LABELS):
            yield from ((None, point) for point in points("\n".join(loose)))
            loose = []
        if ours:
            yield label or Label.MESSAGES, line if is_fenced else line[2:]
        elif line in _LABELS:
            label = _LABELS[line]
        elif prose and line != NOTHING:
            loose.append(line)
    yield from ((None, point) for point in points("\n".join(loose)))


def with_entries(body: str, label: Label, added: Iterable[str]) -> str:
    """The section with more entries at the end of one of its lists, which is started if there is none."""
    block = listing(label, added)
    lines = list(_lines(body))
    if not block or (label, False) not in lines:
        return joined(body, block)
    end = lines.index((label, False)) + 1
    while end < len(lines) and (lines[end][1] or lines[end][0].startswith("- ")):
        end += 1
    texts = [fenced(line) if is_fenced else line for line, is_fenced in lines]
    return "\n".join([*texts[:end], block.partition("\n")[2], *texts[end:]])


def _lines(body: str) -> Iterator[tuple[str, bool]]:
    """Each line, or fenced message, and which of the two it is."""
    position = 0
    for match in FENCED.finditer(body):
        if match.start() > position:
            yield from ((line, False) for line in body[position : match.start() - 1].split("\n"))
        yield match["message"], True
        position = match.end() + 1
    if position < len(body):
        yield from ((line, False) for line in body[position:].split("\n"))


def listed_path(entry: str) -> str:
    match = _LISTED_PATH.fullmatch(entry)
    return match[1] if match else ""


def points(text: str) -> list[str]:
    """Markdown as one-line points: a paragraph, or a list item with all that is indented under it."""
    found: list[str] = []
    code_lines, fresh, heading = -1, True, ""
    for raw in sanitise_for_terminal(text).replace("**", "").split("\n"):
        line = " ".join(raw.split())
        if line.startswith("```"):
            code_lines = 0 if code_lines < 0 else -1
        elif code_lines >= 0:
            code_lines += 1
            if line and code_lines <= 2:  # The start of a listing says what it is; the rest is in the files.
                found.append(f"{found.pop() if found else ''} `{line[:120]}`".lstrip())
        elif not line.strip("-|:=_─ "):
            fresh = fresh or not line
        elif line.startswith("#") and line.lstrip("#").startswith(" "):
            heading, fresh = f"{line.lstrip('# ').rstrip(':')}: ", True
        else:
            bullet = _BULLET.match(line)
            line = line[bullet.end() :] if bullet else line
            introduced = bool(found) and found[-1].endswith(":") and not heading
            if found and not heading and (introduced or raw.startswith("  ") or not (fresh or bullet)):
                found[-1] += f"; {line}" if bullet and found[-1][-1] not in ".:;" else f" {line}"
            else:
                found.append(heading + line)
            heading, fresh = "", False
    return [*found, heading.rstrip(": ")] if heading else found


def pieces(point: str) -> Iterator[str]:
    """A long point cut between sentences, so that a budget can take its start."""
    piece = ""
    for sentence in sentences(point):
        if piece and len(piece) + len(sentence) > _POINT_CHARS:
            yield piece
            piece = ""
        piece = f"{piece} {sentence}".lstrip()
        while len(piece) > 2 * _POINT_CHARS:
            cut = piece.rfind(" ", 1, _POINT_CHARS) + 1 or _POINT_CHARS
            yield piece[:cut].rstrip()
            piece = piece[cut:]
    if piece:
        yield piece


def sentences(line: str) -> list[str]:
    return _SENTENCE_END.split(line)


def gist(text: str, width: int) -> str:
    """The start of a text on one line, ending with a sentence where one ends late enough."""
    line = " ".join(point if point[-1] in ".!?:;|" else f"{point};" for point in points(text[: width * 6]) if point)
    line = line.rstrip(":;")
    if len(line) <= width:
        return line
    end = max(line.rfind(". ", 0, width), line.rfind("; ", 0, width))
    return f"{line[:end]} […]" if end > width // 2 else f"{line[:width].rpartition(' ')[0] or line[:width]} […]"

"""Writes a summary as Markdown, and reads its sections back from text.

A summary has the nine numbered sections that Claude Code uses for its own. Text that we wrote is read back exactly.
Text from a client or a model is read leniently, because their headings come in several styles.
"""

import re
from dataclasses import dataclass, field, replace

TITLES = (
    "Primary Request and Intent",
    "Key Technical Concepts",
    "Files and Code Sections",
    "Errors and fixes",
    "Problem Solving",
    "All user messages",
    "Pending Tasks",
    "Current Work",
    "Optional Next Step",
)
# The position of each section, counted from 0. Headings show it counted from 1.
REQUEST, CONCEPTS, FILES, ERRORS, SOLVING, USER_MESSAGES, PENDING_TASKS, CURRENT_WORK, NEXT_STEP = range(len(TITLES))
FEWEST_SECTIONS = 4  # A text with fewer of the nine headings is prose, and not a summary in sections.

# Matches what `fenced` writes: a line of four or more backticks and the word "message", then any lines, then the same
# backticks again. It holds a user's message, so nothing inside it counts as a heading or a list.
FENCED = re.compile(r"^(?P<fence>`{4,})message\n(?P<message>(?s:.*?))\n(?P=fence)$", re.MULTILINE)

_HEADINGS = tuple(f"## {number}. {title}" for number, title in enumerate(TITLES, 1))
# Each matches one heading exactly as we write it, alone on its line.
_OWN_HEADINGS = tuple(re.compile(f"^{re.escape(heading)}$", re.MULTILINE) for heading in _HEADINGS)
# Each matches one heading in any style, such as `3. Title:`, `**3. Title**` or `### Title`.
_ANY_HEADINGS = tuple(
    re.compile(
        r"^ {0,3}(?:#+ *|\*\*|(?=\d))"  # The line opens with `#`, with bold or with a number, so it is not prose.
        rf"(?:\*\*)?(?:{number}[.)] *)?(?:\*\*)?"  # The number is optional, and bold may start on either side of it.
        rf"{title}s?[*:]* *",
        re.IGNORECASE | re.MULTILINE,
    )
    for number, title in enumerate(TITLES, 1)
)
# Each matches a Markdown heading or a bold line with the section's number, whatever title a model gave it.
_NUMBERED_HEADINGS = tuple(
    re.compile(
        rf"^ {{0,3}}(?:#+ *\**{number}[.):] [^\n]*|(?:\*\*{number}[.)] |{number}[.)] \*\*)[^\n*]{{3,60}}\*\*:? *$)",
        re.M,
    )
    for number in range(1, len(TITLES) + 1)
)
# Its group `line` matches a line of a body that would be read as one of our headings or as the start of a fence, also
# behind backslashes. Whole fenced messages match first, without that group, so that their lines are passed over.
_LOOKALIKE = "|".join([*map(re.escape, _HEADINGS), "`{4,}message"])
_FENCE_OR_LOOKALIKE = re.compile(rf"{FENCED.pattern}|^(?P<line>\\*(?:{_LOOKALIKE}))$", re.MULTILINE)


@dataclass(frozen=True)
class Summary:
    """Holds the body of each of the nine sections, in the order of `TITLES`."""

    sections: tuple[str, ...]
    # The sections as a summariser wrote them, once the user has changed any. What differs from these is the user's.
    generated: tuple[str, ...] | None = field(default=None, compare=False)
    generated_is_guessed: bool = field(default=False, compare=False)  # It is from a draft that did not record them.

    @property
    def text(self) -> str:
        """Return the summary as Markdown. A line of a body that looks like a heading gets a backslash before it."""
        parts = zip(_HEADINGS, self.sections, strict=True)
        return "\n\n".join(f"{heading}\n{_FENCE_OR_LOOKALIKE.sub(_escape, body)}" for heading, body in parts)

    def with_section(self, position: int, body: str) -> "Summary":
        """Return a copy in which the section at that position has another body."""
        return replace(self, sections=(*self.sections[:position], body, *self.sections[position + 1 :]))

    def edited_to(self, edited: "Summary") -> "Summary":
        """Return the other summary, marked as what the user made of this one."""
        return Summary(edited.sections, self.generated or self.sections, self.generated_is_guessed)


def fenced(message: str) -> str:
    """Return the message inside a fence of at least four backticks, and of more than any run of them in it."""
    longest_run = max((len(run) for run in re.findall("`{4,}", message)), default=3)
    fence = "`" * (longest_run + 1)
    return f"{fence}message\n{message}\n{fence}"


def split_sections(text: str, by_number: bool = False) -> dict[int, str]:
    """Return the bodies of those sections that the text has, by position. Text before the first one is left out.

    With `by_number`, a heading may have any title, which is then dropped. That suits a model's answer, and no other.
    """
    headings, written_by_us = _headings_of(text, by_number)
    starts = [heading.start() for heading in headings.values()]
    ends = [*starts[1:], len(text)]
    bodies = {}
    for (position, heading), end in zip(headings.items(), ends, strict=False):
        body = text[heading.end() : end]
        bodies[position] = _FENCE_OR_LOOKALIKE.sub(_unescape, body).strip() if written_by_us else _unindent(body)
    return bodies


def opening_of(text: str) -> str:
    """Return the text before the first heading, or "" if there is no heading."""
    headings, _ = _headings_of(text)
    return text[: min((heading.start() for heading in headings.values()), default=0)].strip()


def _headings_of(text: str, by_number: bool = False) -> tuple[dict[int, re.Match[str]], bool]:
    """Return the headings by the position of their section, and whether they are all exactly as we write them."""
    # Blanking the fenced messages hides the headings in them, and keeps every offset valid for `text`.
    masked = FENCED.sub(lambda match: "." * len(match[0]), text)
    headings = _find_headings(_OWN_HEADINGS, masked)
    if len(headings) == len(TITLES):
        return headings, True
    headings = _find_headings(_ANY_HEADINGS, masked)
    if by_number:
        _add_numbered_headings(headings, masked)
    return headings, False


def parse(text: str) -> Summary | None:
    """Return the summary that the text holds, or None unless all nine sections are there."""
    bodies = split_sections(text)
    return Summary(tuple(bodies.values())) if len(bodies) == len(TITLES) else None


def _find_headings(patterns: tuple[re.Pattern[str], ...], text: str) -> dict[int, re.Match[str]]:
    """Return the headings by the position of their section. Each is looked for only after the one before it."""
    headings = {}
    offset = 0
    for position, pattern in enumerate(patterns):
        match = pattern.search(text, offset)
        if match:
            headings[position] = match
            offset = match.end()
    return headings


def _add_numbered_headings(headings: dict[int, re.Match[str]], text: str) -> None:
    """Look for each missing section by its number alone, between the sections around it. Then sort the headings."""
    for position, pattern in enumerate(_NUMBERED_HEADINGS):
        if position not in headings:
            start = max((match.end() for other, match in headings.items() if other < position), default=0)
            end = min((match.start() for other, match in headings.items() if other > position), default=len(text))
            if match := pattern.search(text, start, end):
                headings[position] = match
    for position in sorted(headings):
        headings[position] = headings.pop(position)


def _unindent(body: str) -> str:
    """Remove the indentation that a model gives to a whole body under a numbered heading."""
    if FENCED.search(body):  # A message has to keep its own indentation.
        return body.strip()
    lines_below_heading = body.split("\n")[1:]
    first_line = next((line for line in lines_below_heading if line.strip()), "")
    indent = first_line[: len(first_line) - len(first_line.lstrip(" "))]
    return body.replace(f"\n{indent}", "\n").strip()


def _escape(match: re.Match[str]) -> str:
    """Put a backslash before a line that looks like a heading, and leave a fenced message as it is."""
    return f"\\{match[0]}" if match["line"] else match[0]


def _unescape(match: re.Match[str]) -> str:
    """Take off the backslash that `_escape` added."""
    return match[0].removeprefix("\\") if match["line"] else match[0]

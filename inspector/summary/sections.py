"""The nine sections, as text and back."""

import re
from dataclasses import dataclass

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
REQUEST, CONCEPTS, FILES, ERRORS, SOLVING, USER_MESSAGES, PENDING_TASKS, CURRENT_WORK, NEXT_STEP = range(len(TITLES))

# A user's message of several lines. Nothing inside it is a heading or a list.
FENCED = re.compile(r"^(?P<fence>`{4,})message\n(?P<message>(?s:.*?))\n(?P=fence)$", re.MULTILINE)
_HEADINGS = tuple(f"## {number}. {title}" for number, title in enumerate(TITLES, 1))
_OWN_HEADINGS = tuple(re.compile(f"^{re.escape(heading)}$", re.MULTILINE) for heading in _HEADINGS)
_ANY_HEADINGS = tuple(
    re.compile(rf"^ {{0,3}}(?:#+ *|\*\*|(?=\d))(?:\*\*)?(?:{number}[.)] *)?(?:\*\*)?{title}[*:]* *", re.I | re.M)
    for number, title in enumerate(TITLES, 1)
)
_STRUCTURE = re.compile(
    rf"{FENCED.pattern}|^(?P<line>\\*(?:{'|'.join(map(re.escape, _HEADINGS))}|`{{4,}}message))$", re.MULTILINE
)


@dataclass(frozen=True)
class Summary:
    sections: tuple[str, ...]  # one body for each title

    @property
    def text(self) -> str:
        parts = zip(_HEADINGS, self.sections, strict=True)
        return "\n\n".join(f"{heading}\n{_STRUCTURE.sub(_escape, body)}" for heading, body in parts)

    def with_section(self, position: int, body: str) -> "Summary":
        return Summary((*self.sections[:position], body, *self.sections[position + 1 :]))


def fenced(message: str) -> str:
    fence = "`" * (max(map(len, re.findall("`{4,}", message)), default=3) + 1)
    return f"{fence}message\n{message}\n{fence}"


def split_sections(text: str) -> dict[int, str]:
    """The bodies of the sections that the text has, by position. Headings may be `3. Title:`, bold or after `##`."""
    masked = FENCED.sub(lambda match: "." * len(match[0]), text)
    found = _find(_OWN_HEADINGS, masked)
    own = len(found) == len(TITLES)
    found = found if own else _find(_ANY_HEADINGS, masked)
    ends = [match.start() for _, match in found[1:]] + [len(text)]
    bodies = {position: text[match.end() : end] for (position, match), end in zip(found, ends, strict=False)}
    return {
        position: _STRUCTURE.sub(_unescape, body).strip() if own else _unindent(body)
        for position, body in bodies.items()
    }


def parse(text: str) -> Summary | None:
    """None unless all nine sections are there."""
    bodies = split_sections(text)
    return Summary(tuple(bodies.values())) if len(bodies) == len(TITLES) else None


def _find(headings: tuple[re.Pattern[str], ...], text: str) -> list[tuple[int, re.Match[str]]]:
    found: list[tuple[int, re.Match[str]]] = []
    for position, heading in enumerate(headings):
        if match := heading.search(text, found[-1][1].end() if found else 0):
            found.append((position, match))
    return found


def _unindent(body: str) -> str:
    """Bodies under a numbered heading are indented as a whole."""
    first = next((line for line in body.split("\n")[1:] if line.strip()), "")
    indent = first[: len(first) - len(first.lstrip(" "))]
    return (body if FENCED.search(body) else body.replace(f"\n{indent}", "\n")).strip()


def _escape(match: re.Match[str]) -> str:
    return f"\\{match[0]}" if match["line"] else match[0]


def _unescape(match: re.Match[str]) -> str:
    return match[0].removeprefix("\\")

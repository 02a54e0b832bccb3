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


def _heading(position: int) -> re.Pattern[str]:
    """`3. Title:`, in bold or after `##`."""
    return re.compile(
        rf"^ {{0,3}}(?:#+ *|\*\*|(?=\d))(?:\*\*)?(?:{position + 1}\. *)?(?:\*\*)?{TITLES[position]}[*:]* *",
        re.IGNORECASE | re.MULTILINE,
    )


@dataclass(frozen=True)
class Summary:
    sections: tuple[str, ...]  # one body for each title

    @property
    def text(self) -> str:
        parts = zip(TITLES, self.sections, strict=True)
        return "\n\n".join(f"## {number}. {title}\n{body}" for number, (title, body) in enumerate(parts, 1))

    def with_section(self, position: int, body: str) -> "Summary":
        return Summary((*self.sections[:position], body, *self.sections[position + 1 :]))


def split_sections(text: str) -> dict[int, str]:
    """The bodies of the sections that the text has, by position."""
    found: list[tuple[int, re.Match[str]]] = []
    for position in range(len(TITLES)):
        if match := _heading(position).search(text, found[-1][1].end() if found else 0):
            found.append((position, match))
    ends = [match.start() for _, match in found[1:]] + [len(text)]
    return {position: text[match.end() : end].strip() for (position, match), end in zip(found, ends, strict=False)}


def parse(text: str) -> Summary | None:
    """None unless all nine sections are there."""
    bodies = split_sections(text)
    return Summary(tuple(bodies.values())) if len(bodies) == len(TITLES) else None

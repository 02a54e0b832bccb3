"""Writes memories (remembered sentences) as text for a model to read: as a message, or as Markdown for a CLAUDE.md.

Each memory is put on one line, so that none can pass for a heading.
"""

import re
from collections.abc import Sequence

from inspector.memory.model import Memory, MemoryType
from inspector.text import sanitise_for_terminal

_HEADINGS = {
    MemoryType.PREFERENCE: "Preferences",
    MemoryType.PROJECT: "Project context",
    MemoryType.DECISION: "Decisions",
    MemoryType.OTHER: "Other notes",
}
_PREFACE = "Notes remembered from earlier work on this project. Where the conversation says otherwise, it is right."
_MARKUP = re.compile(
    r"""
      (?P<code_span> `[^`]+` )
    | (?<![^\s(*_~\[]) (?P<file_import> @[^\s`]+ )  # at a word's start, a CLAUDE.md would import that file
    | [`<] | (?<=\])\(                              # these would open code, HTML (which can hide text) or a link
    """,
    re.VERBOSE,
)
_BLOCK_MARKERS = ("#", ">", "+", "*", "~", "-")  # At a line's start, these open a heading, quotation, list or fence.


def as_message(memories: Sequence[Memory]) -> str:
    """Return the one message that carries the memories into a context, or an empty string if there are none."""
    lines = [f"- ({memory.type}) {_on_one_line(memory.content)}" for memory in memories]
    return "\n".join((_PREFACE, *lines)) if lines else ""


def as_markdown(memories: Sequence[Memory]) -> str:
    """Return the memories as Markdown lists, by project and type, or an empty string if there are none."""
    projects = sorted({memory.project for memory in memories})
    paragraphs = []
    for project in projects:
        paragraphs.append(f"# Memories of {_escape_markdown(project)}" if len(projects) > 1 else "# Memories")
        for memory_type, heading in _HEADINGS.items():
            lines = [
                f"- {_escape_markdown(memory.content)}"
                for memory in memories
                if memory.project == project and memory.type == memory_type
            ]
            if lines:
                paragraphs += [f"## {heading}", "\n".join(lines)]
    return "\n\n".join(paragraphs) + "\n" if paragraphs else ""


def _on_one_line(text: str) -> str:
    return " ".join(sanitise_for_terminal(text).split())


def _escape_markdown(text: str) -> str:
    escaped = _MARKUP.sub(_neutralise, _on_one_line(text))
    return "\\" + escaped if escaped.startswith(_BLOCK_MARKERS) else escaped


def _neutralise(markup: re.Match[str]) -> str:
    if markup["code_span"]:  # Nothing inside one has any effect.
        return markup[0]
    if markup["file_import"]:
        return f"`{markup[0]}`"
    return "\\" + markup[0]

"""Memories as text for a model to read. Each is one line, so none can pass for a heading."""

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
# A code span stays as it is. Outside one, `@path` in a CLAUDE.md would import that file, and `<!--` would hide text.
_MARKUP = re.compile(r"(`[^`]+`)|(?<![^\s(*_~\[])(@[^\s`]+)|([`<]|(?<=\])\()")
_BLOCK_START = re.compile(r"^(?=[#>+*~-])")


def as_message(memories: Sequence[Memory]) -> str:
    """The one message that carries them into a context; empty if there are none."""
    lines = [f"- ({memory.type}) {_line(memory.content)}" for memory in memories]
    return "\n".join((_PREFACE, *lines)) if lines else ""


def as_markdown(memories: Sequence[Memory]) -> str:
    projects = sorted({memory.project for memory in memories})
    parts = []
    for project in projects:
        parts.append(f"# Memories of {_literal(project)}" if len(projects) > 1 else "# Memories")
        for kind, heading in _HEADINGS.items():
            if lines := [f"- {_literal(it.content)}" for it in memories if (it.project, it.type) == (project, kind)]:
                parts += [f"## {heading}", "\n".join(lines)]
    return "\n\n".join(parts) + "\n" if parts else ""


def _line(text: str) -> str:
    return " ".join(sanitise_for_terminal(text).split())


def _literal(text: str) -> str:
    escaped = _MARKUP.sub(lambda found: found[1] or (f"`{found[2]}`" if found[2] else f"\\{found[3]}"), _line(text))
    return _BLOCK_START.sub(r"\\", escaped)

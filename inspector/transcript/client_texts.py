"""Text that a client sends to the model of its own accord, such as the system prompt or a hook's output."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from inspector.transcript.model import Entry


class Source(StrEnum):
    """Where such a text comes from."""

    SYSTEM_PROMPT = "system_prompt"
    TOOLS = "tools"
    MCP_SERVERS = "mcp_servers"
    SKILLS = "skills"
    INSTRUCTION_FILES = "instruction_files"
    HOOKS = "hooks"
    SUBAGENTS = "subagents"
    BACKGROUND_TASKS = "background_tasks"  # the reports of subagents and commands that ran in the background
    FILES = "files"  # those that the user mentioned, or that the client put back after a compaction
    CHANGED_FILES = "changed_files"  # The client tells the model of changes that its edit tools did not make.
    OTHER = "other"
    NOT_RECORDED = "not_recorded"  # It was measured, but the transcript does not hold its text.


class ClientText(NamedTuple):
    """One such text."""

    source: Source
    name: str  # of the tool, server, skill, file or hook
    text: str
    tool: str = ""  # the name by which the model calls the tool that this text defines or announces


class ContextStart(NamedTuple):
    """Says which context's overhead is wanted. The overhead is what opens every request and is no message."""

    listings: Sequence[Entry]  # the entries with `SETUP` blocks that precede the context's first reply
    first_line: int  # the line of that reply
    last_line: int  # What is recorded from this line on belongs to later requests than the one in question.


def tool_text(name: str, text: str) -> ClientText:
    """Return the text that defines a tool. One whose name has the form `mcp__SERVER__TOOL` goes under its server."""
    prefix, _, rest = name.partition("__")
    if prefix == "mcp" and rest:
        return ClientText(Source.MCP_SERVERS, rest.partition("__")[0], text, name)
    return ClientText(Source.TOOLS, name, text, name)

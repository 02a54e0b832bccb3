"""Names what filled a context in a user's words, each with what would keep it smaller.

These are finer than the parts of a breakdown, as "tool results" is no answer. They quote nothing from the transcript.
"""

from collections import Counter
from typing import NamedTuple

import msgspec

from inspector.analysis.breakdown import Breakdown, part_of
from inspector.analysis.sources import Sources
from inspector.tokens.block_sizes import apportion
from inspector.transcript.chain import walk_parents
from inspector.transcript.client_texts import Source
from inspector.transcript.model import Block, BlockKind, Role, ToolAction, is_round
from inspector.transcript.session import Session

COMPACT_BETWEEN_TASKS = "Compact or start afresh when a task is done."


class Filler(msgspec.Struct, frozen=True):
    """The tokens that one kind of content has in a context."""

    name: str
    tokens: int
    meaning: str  # a sentence
    advice: str  # a sentence


class _Kind(NamedTuple):
    name: str
    meaning: str
    advice: str = COMPACT_BETWEEN_TASKS


_OVERHEAD = _Kind(
    "system prompt & tools",
    "This overhead opens every request, and no compaction removes it.",
    "Turn off tools, MCP servers and skills that you do not use.",
)
_UNEXPLAINED = _Kind("unexplained content", "The API measured these tokens, but the file does not show what they were.")
_MISSING_START = _Kind("content before a gap", "The transcript's chain has a gap. This precedes it, with the overhead.")
_EDITS = _Kind("edits and new files", "What the agent wrote into files stays in the context too.")
_NOTES = _Kind("the client's notes", "Reminders and listings that the client added by itself.")
_OWN_COMMANDS = _Kind(
    "commands that you ran",
    "The commands that you typed yourself, with what they printed.",
    "Filter the output of commands that you run yourself.",
)
_OF_PART = {
    "summary": _Kind(
        "an earlier summary", "What a compaction left of older rounds.", "Start afresh when a task is done."
    ),
    "user_text": _Kind(
        "your prompts", "What you typed or pasted.", "Put long texts in files, which the agent can search."
    ),
    "replies": _Kind("replies", "What the model wrote to you.", "Ask for shorter replies."),
    "thinking": _Kind(
        "thinking", "The model's reasoning, which it reads again later.", "Lower the thinking effort for routine work."
    ),
    "tool_calls": _Kind("tool calls", "The commands, searches and briefs that the agent wrote, without its edits."),
    "tool_results": _Kind(
        "other tool results",
        "What MCP servers and other tools returned.",
        "Clear old tool results when a task is done.",
    ),
    "images": _Kind("images", "Screenshots, pictures and documents.", "Clear images once they have served."),
}
_OF_RESULT = {
    ToolAction.READ: _Kind(
        "file reads", "The files that the agent read.", "Have the agent read only the lines it needs."
    ),
    ToolAction.RUN: _Kind("command output", "What the agent's commands printed.", "Have the agent filter long output."),
    ToolAction.SEARCH: _Kind("search results", "What searches of your files found.", "Tell the agent where to look."),
    ToolAction.FETCH: _Kind("web pages", "Pages and web searches.", "Do research on the web in a session of its own."),
    ToolAction.AGENT: _Kind("subagents' reports", "What subagents answered.", "Ask subagents for short reports."),
}
_OF_SOURCE = {
    Source.SKILLS: _Kind("skills", "Skills that were loaded or listed on the way.", "Shorten the largest skills."),
    Source.BACKGROUND_TASKS: _Kind(
        "background reports", "What subagents and commands in the background sent.", "Ask subagents for short reports."
    ),
    Source.HOOKS: _Kind("hook output", "What your hooks added.", "Make your hooks print less."),
    Source.INSTRUCTION_FILES: _Kind(
        "instruction files", "Files such as CLAUDE.md and AGENTS.md.", "Shorten your instruction files."
    ),
    Source.FILES: _Kind(
        "attached files",
        "Files that you mentioned, or that the client put back after a compaction.",
        "Name large files instead of attaching them.",
    ),
    Source.CHANGED_FILES: _Kind(
        "notes on changed files",
        "The client shows the model each change that you, a command or a subagent makes to a file that it has read.",
        "Run formatters and generators once, at the end.",
    ),
}


def fillers_of(session: Session, parts: Breakdown, sources: Sources) -> list[Filler]:
    """Return what a context holds, largest first. The tokens add up to its total."""
    tokens = Counter({_OVERHEAD: parts.parts["overhead"], _UNEXPLAINED: parts.parts["unattributed"]})
    if _lacks_start(session, parts):  # The overhead cannot be told from the messages that are missing.
        tokens = Counter({_MISSING_START: tokens.total()})
    for sized in parts.blocks:
        if kind := _kind_of(sized.block):
            tokens[kind] += sized.tokens
    for share in sources.attachments:
        tokens[_OF_SOURCE.get(share.source, _NOTES)] += share.tokens
    kinds = dict((+tokens).most_common())
    sizes = apportion(list(kinds.values()), parts.total)  # This makes up for the rounding of each block.
    return [Filler(kind.name, size, kind.meaning, kind.advice) for kind, size in zip(kinds, sizes, strict=True)]


def _lacks_start(session: Session, parts: Breakdown) -> bool:
    """Return whether the context's first record goes on from one that is not in the file."""
    if not parts.blocks or not is_round(parts.blocks[0].key):
        return False
    *_, root = walk_parents(session.rounds[parts.blocks[0].key - 1].reply.lines[0], session.by_id)
    return bool(root.parent) and root.role is not Role.BOUNDARY


def _kind_of(block: Block) -> _Kind | None:
    part = part_of(block)
    if part == "user_text" and block.kind is BlockKind.COMMAND:
        return _OWN_COMMANDS
    if part in ("tool_calls", "tool_results") and block.action in (ToolAction.EDIT, ToolAction.WRITE):
        return _EDITS
    if part == "tool_results" and block.action in _OF_RESULT:
        return _OF_RESULT[block.action]
    return _OF_PART.get(part)

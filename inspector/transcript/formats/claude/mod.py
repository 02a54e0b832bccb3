"""Facts about a *mod*, which is a Claude Code plugin that hooks into the running client.

A mod sees the conversation as *rows*, one for each message record. In a compaction it returns the rows that stay, and
new ones that it builds from text. An attachment is no row: it stays or goes with the row before it.
"""

import re
from collections.abc import Iterable
from typing import Any

from inspector.transcript.formats.claude.blocks import is_image, text_of
from inspector.transcript.formats.claude.client import SUMMARY_FRAME
from inspector.transcript.formats.claude.user_text import SKILL_START
from inspector.transcript.formats.values import as_dict, as_text, content_of
from inspector.transcript.model import Block, BlockKind, Record, Skill

TESTED_VERSION = "2.1.358"
FIRST_VERSION = "2.1.287"  # Mods are on by default from this version on.
RECALL_TOOL = "mcp__inspector__recall"
MCP_TOOL_PREFIX = "mcp__"
_TOOL_LOADER = "ToolSearch"
# Attachments that speak only of their moment, or that the client repeats by itself.
_PASSING_ATTACHMENTS = {
    *("task_reminder", "todo_reminder", "total_tokens_reminder", "diagnostics", "hook_success"),
    *("opened_file_in_ide", "deferred_tools_record"),
}
_IMAGE_LEFT_OUT = "[An image was here, which a plugin cannot put back.]"
# The lines that the client puts around its model's summary.
_FRAME = re.compile(rf"\A{SUMMARY_FRAME[0]}(?s:.*?)^Summary:\n|^(?:{'|'.join(SUMMARY_FRAME)}).*", re.MULTILINE)

Row = dict[str, Any]


def loads_tools(block: Block) -> bool:
    """Return whether this is a result that loaded tools. The client offers them while that result is in the context."""
    return block.kind is BlockKind.RESULT and block.tool == _TOOL_LOADER and not block.error and not block.size


def is_built(record: Record) -> bool:
    """Return whether a mod built this record on the user's side, or the one that it is a copy of."""
    return record.get("rowSource") == "hook"


def can_be_lost(block: Block) -> bool:
    """Return whether the model misses nothing if this block of an attachment goes."""
    return block.kind is BlockKind.SETUP or block.tool in _PASSING_ATTACHMENTS or not (block.size or block.images)


def summary_in(message: str) -> str:
    """Return what the model wrote, without the client's words around it."""
    return _FRAME.sub("", message).strip()


def user_row(text: str) -> Row:
    """Return a row with this text on the user's side. It reads back as a summary."""
    return {"role": "user", "text": text, "toolUses": []}


def reminder_row(reminder: str, typed: str = "") -> Row:
    """Return a row with a text that the user did not type, and perhaps after it one that they did."""
    inner = re.sub("</?system-reminder>", "", reminder).strip()
    return user_row(f"<system-reminder>\n{inner}\n</system-reminder>\n{typed}".rstrip())


def skill_row(skill: Skill) -> Row:
    """Return a row with a skill's instructions, as the client gives them when the skill is invoked."""
    has_opening = skill.content.startswith(SKILL_START)
    return user_row(skill.content if has_opening else f"{SKILL_START}{skill.name}\n\n{skill.content}")


def result_row(call_id: str, text: str, is_error: bool) -> Row:
    """Return a row that answers a call."""
    return user_row("") | {"toolResults": [{"tool_use_id": call_id, "text": text, "isError": is_error}]}


def row_of(role: str, parts: Iterable[Record]) -> Row:
    """Return a row with these content blocks of the Messages API. A row can hold no image and no thinking."""
    texts, calls, results = [], [], []
    for part in parts:
        if part.get("type") == "tool_use":
            call_id, name = as_text(part.get("id")), as_text(part.get("name"))
            calls.append({"tool_use_id": call_id, "tool": name, "input": as_dict(part.get("input"))})
        elif part.get("type") == "tool_result":
            text = "\n".join(map(_as_text, content_of(part)))
            results += result_row(as_text(part.get("tool_use_id")), text, bool(part.get("is_error")))["toolResults"]
        else:
            texts.append(_as_text(part))
    row: Row = {"role": role, "text": "\n".join(filter(None, texts)), "toolUses": calls}
    return row | {"toolResults": results} if results else row


def _as_text(part: Record) -> str:
    return _IMAGE_LEFT_OUT if is_image(part) else text_of(part)


def is_attachment(record: Record) -> bool:
    """Return whether the client added the record to a message, so that it is no row of its own."""
    return record.get("type") == "attachment"

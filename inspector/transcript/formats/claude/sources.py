"""Tells where the text comes from that Claude Code adds to a request.

An attachment is a record in which the client adds something of its own. Recent clients also record the system prompt
and the definitions of the tools, in an attachment of the type `prompt_snapshot`.
"""

import re

from inspector.transcript.client_texts import ClientText, ContextStart, Source, tool_text
from inspector.transcript.formats.claude.blocks import attachment_text, sent_strings
from inspector.transcript.formats.claude.user_text import TASK_NOTIFICATION
from inspector.transcript.formats.values import arguments_text, as_dict, as_list, as_text, content_of
from inspector.transcript.model import Record
from inspector.transcript.session_view import SessionView

_SOURCES = {
    "agent_listing_delta": Source.SUBAGENTS,
    "edited_text_file": Source.CHANGED_FILES,
    "file": Source.FILES,
    "nested_memory": Source.INSTRUCTION_FILES,
    "skill_listing": Source.SKILLS,
}
_LISTINGS = {"agent_listing_delta": "list of subagents", "skill_listing": "list of skills"}
_NOT_IN_TOOL_NAMES = re.compile(r"[^\w-]")  # The client writes "_" for these in a server's name.


def attachment_texts(record: Record) -> list[ClientText]:
    """Return the texts of an attachment or of a background task's report, or none for any other record."""
    attachment = as_dict(record.get("attachment"))
    kind = as_text(attachment.get("type"))
    if not kind or kind == "queued_command":
        parts = content_of(attachment, "prompt") if kind else content_of(as_dict(record.get("message")))
        text = "\n".join(as_text(part.get("text")) for part in parts)
        return [ClientText(Source.BACKGROUND_TASKS, "", text)] if TASK_NOTIFICATION in text else []
    if texts := _named_parts(kind, attachment):
        return texts
    source = Source.HOOKS if "hook" in kind else _SOURCES.get(kind, Source.OTHER)
    name = as_text(attachment.get("hookName") or attachment.get("filename") or attachment.get("path"))
    return [ClientText(source, name or _LISTINGS.get(kind, kind.replace("_", " ")), attachment_text(record))]


def _named_parts(kind: str, attachment: Record) -> list[ClientText]:
    """Divide an attachment that holds several files, skills, servers or tools."""
    names = [as_text(name) for name in as_list(attachment.get("addedNames"))]
    if kind == "deferred_tools_delta":  # Only a tool's name is sent, until the model asks for the rest.
        return [tool_text(name, f"{name}\n") for name in names]
    if kind == "mcp_instructions_delta":
        texts = zip(names, as_list(attachment.get("addedBlocks")), strict=False)
        return [
            ClientText(Source.MCP_SERVERS, _NOT_IN_TOOL_NAMES.sub("_", name), as_text(text)) for name, text in texts
        ]
    if kind == "instructions":
        return _contents(Source.INSTRUCTION_FILES, attachment.get("files"), "path")
    if kind == "invoked_skills":
        return _contents(Source.SKILLS, attachment.get("skills"), "name")
    return []


def _contents(source: Source, members: object, name_key: str) -> list[ClientText]:
    return [
        ClientText(source, as_text(member.get(name_key)), as_text(member.get("content")))
        for member in map(as_dict, as_list(members))
    ]


def overhead_texts(session: SessionView, start: ContextStart) -> list[ClientText]:
    """Return the listings that open a context, with the system prompt and the tools if the client recorded them."""
    texts = [text for _, record in session.records(start.listings) for text in attachment_texts(record)]
    snapshots = [
        entry
        for entry in session.entries
        if entry.blocks and entry.blocks[0].tool == "prompt_snapshot" and entry.line < start.last_line
    ]
    # The client takes one snapshot before a request, and another with the tools once it is answered.
    latest: Record = {}
    for _, record in session.records(reversed(snapshots)):
        latest = as_dict(record.get("attachment")) | latest
        if "tools" in latest:
            break
    if prompt := "\n".join(sent_strings([latest.get("cliPrefix"), latest.get("systemPrompt")])):
        texts.append(ClientText(Source.SYSTEM_PROMPT, "", prompt))
    for tool in map(as_dict, as_list(latest.get("tools"))):
        definition = as_dict(tool.get("schema")) or tool
        if not definition.get("defer_loading"):
            texts.append(tool_text(as_text(tool.get("name")), arguments_text(definition)))
    return texts

"""Tells where the text comes from that Codex adds to a request.

Older versions record the system prompt in the file's first record, and no tools. Newer ones record both as items, and
say of each part of a message what kind it is.
"""

from inspector.transcript.client_texts import ClientText, ContextStart, Source, tool_text
from inspector.transcript.formats.codex import carried
from inspector.transcript.formats.codex.records import item_of
from inspector.transcript.formats.values import arguments_text, as_dict, as_list, as_text, content_of
from inspector.transcript.model import Record
from inspector.transcript.session_view import SessionView

# Each word is looked for in the recorded kind of a part, or else in the tag that its text opens with.
_SOURCES = (
    ("base_instructions", Source.SYSTEM_PROMPT),
    ("skill", Source.SKILLS),
    ("agents.md", Source.INSTRUCTION_FILES),
    ("agents_md", Source.INSTRUCTION_FILES),
    ("user_instructions", Source.INSTRUCTION_FILES),
    ("hook", Source.HOOKS),
    ("multi_agent", Source.SUBAGENTS),
    ("subagent", Source.SUBAGENTS),
    ("tools.", Source.TOOLS),
)
_LONGEST_TAG = 40


def attachment_texts(record: Record) -> list[ClientText]:
    """Return the texts of a message or of a list of tools."""
    return _item_texts(as_dict(record.get("payload")))


def _item_texts(item: Record) -> list[ClientText]:
    if item.get("type") == "additional_tools":
        return [text for tool in as_list(item.get("tools")) for text in _tool_texts(as_dict(tool))]
    kinds = as_list(as_dict(item.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds"))
    texts = []
    for position, part in enumerate(content_of(item)):
        text = as_text(part.get("text"))
        kind = (as_text(kinds[position]) if position < len(kinds) else "") or _tag(text)
        source = next((source for word, source in _SOURCES if word in kind.lower()), Source.OTHER)
        texts.append(ClientText(source, kind or "instructions", text))
    return texts


def _tag(text: str) -> str:
    if text.startswith("# AGENTS.md"):
        return "AGENTS.md"
    return text[1:_LONGEST_TAG].partition(">")[0] if text.startswith("<") else ""


def _tool_texts(tool: Record) -> list[ClientText]:
    name = as_text(tool.get("name") or tool.get("type"))
    if tool.get("type") != "namespace":
        return [tool_text(name, arguments_text(tool))]
    texts = []
    for member in map(as_dict, as_list(tool.get("tools"))):
        called = as_text(member.get("name"))
        whole_name = f"{name.rstrip('_')}__{called}" if name.startswith("mcp__") else called
        texts.append(tool_text(whole_name, arguments_text(member))._replace(tool=called))
    return texts


def overhead_texts(session: SessionView, start: ContextStart) -> list[ClientText]:
    """Return the instructions and tools that open a context."""
    listings = session.records(start.listings)
    texts = [text for entry, record in listings for text in _item_texts(item_of(record, entry))]
    if not any(text.source is Source.SYSTEM_PROMPT for text in texts):
        header = as_dict(carried.record_of(session, carried.HEADER).get("payload"))
        prompt = as_text(as_dict(header.get("base_instructions")).get("text"))
        texts.append(ClientText(Source.SYSTEM_PROMPT, "", prompt))
    return texts

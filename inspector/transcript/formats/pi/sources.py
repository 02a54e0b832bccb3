"""Tells where the text comes from that pi adds to a request. Only recent versions record it, in system messages."""

from inspector.transcript.client_texts import ClientText, ContextStart, Source, tool_text
from inspector.transcript.formats.pi import blocks, system_messages
from inspector.transcript.formats.values import arguments_text, as_dict, as_list, as_text, content_of
from inspector.transcript.model import Record, Role
from inspector.transcript.session_view import SessionView

_SOURCE_OF_SECTION = {"project_context": Source.INSTRUCTION_FILES, "skills": Source.SKILLS}


def attachment_texts(record: Record) -> list[ClientText]:
    """Return the texts of a system message, or none for any other record."""
    message = as_dict(record.get("message"))
    return _texts_of(message) if message.get("role") == "system" else []


def overhead_texts(session: SessionView, start: ContextStart) -> list[ClientText]:
    """Return the system prompt and the tools as they stood when a context began."""
    entries = [
        entry
        for entry in session.entries
        if entry.line < start.first_line and (entry.role is Role.BOUNDARY or blocks.is_system_message(entry))
    ]
    return _texts_of(system_messages.replayed(record for _, record in session.records(entries)) or {})


def _texts_of(message: Record) -> list[ClientText]:
    texts = [ClientText(Source.SYSTEM_PROMPT, "", as_text(part.get("text"))) for part in content_of(message)]
    for name, text in as_dict(message.get("sections")).items():
        texts.append(ClientText(_SOURCE_OF_SECTION.get(name, Source.SYSTEM_PROMPT), name, as_text(text)))
    for tool in map(as_dict, as_list(message.get("toolsAdded"))):
        texts.append(tool_text(as_text(tool.get("name")), arguments_text(tool)))
    return texts

"""pi's system messages, which hold the system prompt and the active tools.

The first one declares both. Each later one adds text, sets or removes named sections of the prompt, and adds or removes
tools. A compaction repeats the state at that point under `systemMessage`. When pi resumes, it activates the tools that
these messages leave, so a session that lost them would get the default tools, which can write.
"""

from collections.abc import Iterable

from inspector.transcript.formats.values import arguments_text, as_dict, as_list, as_text, content_of
from inspector.transcript.model import Record


def replayed(records: Iterable[Record]) -> Record | None:
    """Return one system message with the effect of all in these records, oldest first, or None if there is none."""
    merged: Record = {}
    texts: list[str] = []
    sections: Record = {}
    tools: dict[str, Record] = {}
    named_tools: dict[str, None] = {}  # every tool that was ever added or removed, in order
    for record in records:
        message = as_dict(record.get("systemMessage" if record.get("type") == "compaction" else "message"))
        if message.get("role") != "system":
            continue
        if record.get("type") == "compaction":  # It states everything anew.
            texts, sections, tools = [], {}, {}
        merged |= message  # This keeps any keys that a later pi adds.
        texts.append(_own_text(message))
        for name, text in as_dict(message.get("sections")).items():
            if text is None:
                sections.pop(name, None)
            else:
                sections[name] = text
        for name in _tools_by_name(message, "toolsRemoved"):
            tools.pop(name, None)
            named_tools[name] = None
        tools |= _tools_by_name(message, "toolsAdded")
        named_tools |= dict.fromkeys(tools)
    if not merged:
        return None
    # pi activates an extension's tool that the session never names, so one that was removed has to stay named.
    removed = [{"name": name} for name in named_tools if name not in tools]
    state = {"sections": sections, "toolsAdded": list(tools.values()), "toolsRemoved": removed}
    merged = {key: value for key, value in merged.items() if key not in state}
    merged["content"] = "\n\n".join(text for text in texts if text)
    return merged | {key: value for key, value in state.items() if value}


def text_of(message: Record) -> str:
    """Return all that a system message says, for reading: its text, its sections and its changes to the tools."""
    pieces = [_own_text(message)]
    for name, text in as_dict(message.get("sections")).items():
        pieces.append(f"Section removed: {name}" if text is None else as_text(text))
    if removed := _tools_by_name(message, "toolsRemoved"):
        pieces.append(f"Tools removed: {', '.join(removed)}")
    pieces += (arguments_text(tool) for tool in _tools_by_name(message, "toolsAdded").values())
    return "\n\n".join(piece for piece in pieces if piece)


def _own_text(message: Record) -> str:
    return "\n".join(as_text(part.get("text")) for part in content_of(message))


def _tools_by_name(message: Record, key: str) -> dict[str, Record]:
    tools = (as_dict(tool) for tool in as_list(message.get(key)))
    return {as_text(tool.get("name")): tool for tool in tools if as_text(tool.get("name"))}

"""Takes a `compacted` record apart. Its `replacement_history` lists the items that replace all earlier ones."""

from inspector.transcript import deep_json
from inspector.transcript.formats.codex import items
from inspector.transcript.formats.values import as_dict, as_list, as_text, content_of
from inspector.transcript.model import Record

# The texts without which Codex cannot parse an item of each type.
_REQUIRED_TEXTS = {
    "message": ("role",),
    "function_call": ("name", "arguments", "call_id"),
    "custom_tool_call": ("name", "input", "call_id"),
    "custom_tool_call_output": ("call_id",),
    "compaction": ("encrypted_content",),
}
_TEXT_PARTS = ("input_text", "output_text")
NO_SUMMARY: Record = {"type": "compaction"}  # stands in for the summary of a compaction that records none


def history_of(compaction: Record) -> tuple[list[Record], int]:
    """Return the items that a compaction leaves, and the position of its summary among them.

    Where none of the items is the summary, one is made of the compaction's `message`, and put last.
    """
    history = [as_dict(item) for item in as_list(compaction.get("replacement_history"))]
    summary = as_text(compaction.get("message"))
    for position in reversed(range(len(history))):
        item = history[position]
        if items.is_encrypted_summary(item) or (summary and item.get("role") == "user" and summary in _text_of(item)):
            return history, position
    return [*history, items.user_message(summary) if summary else NO_SUMMARY], len(history)


def _text_of(message: Record) -> str:
    return "".join(as_text(part.get("text")) for part in content_of(message))


def is_malformed(item: object) -> bool:
    """Return whether Codex would fail to parse the item. It passes over types and keys that it does not know."""
    if type(item) is not dict or not as_text(item.get("type")):
        return True
    item_type = item["type"]
    for key in _REQUIRED_TEXTS.get(item_type, ()):
        if type(item.get(key)) is not str:
            return True
    if item_type == "message":
        return type(item.get("content")) is not list or any(map(_is_malformed_part, item["content"]))
    if item_type == "reasoning":
        return type(item.get("summary")) is not list
    has_output = type(item.get("output")) in (str, list)
    return item_type in ("function_call_output", "custom_tool_call_output") and not has_output


def _is_malformed_part(part: object) -> bool:
    part_type = as_text(as_dict(part).get("type"))
    if part_type in _TEXT_PARTS:
        return type(as_dict(part).get("text")) is not str
    return part_type in ("", "text")  # Any other type may be one that a later Codex knows.


def well_formed(item: Record) -> Record | None:
    """Return the item as Codex can parse it, or None if it cannot be mended. A message keeps its texts and media."""
    if item.get("type") == "message" and is_malformed(item):
        text_type = "output_text" if item.get("role") == "assistant" else "input_text"
        parts = [
            {"type": text_type, "text": as_text(part.get("text"))} if _is_malformed_part(part) else part
            for part in content_of(item)
        ]
        item = item | {"content": parts}
    elif item.get("type") == "reasoning" and is_malformed(item):
        item = item | {"summary": []}
    elif item.get("type") == "function_call" and type(item.get("arguments")) is dict:
        item = item | {"arguments": deep_json.dumps(item["arguments"])}
    elif type(item.get("output")) is dict and is_malformed(item):
        item = item | {"output": deep_json.dumps(item["output"])}
    return None if is_malformed(item) else item

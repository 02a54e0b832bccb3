"""Recorded content blocks as a list of messages that the API accepts without tool definitions."""

from collections.abc import Callable, Iterable
from typing import Any

from inspector.llm.encoding import replace_surrogates

Json = dict[str, Any]
_FILLER = "."


def as_messages(parts: Iterable[tuple[str, Json]], redact: Callable[[str], str]) -> list[Json]:
    """`parts` are (role, block) in sending order. Like the client, this drops a call or a result that is alone."""
    blocks = [(role, block) for role, raw in parts if (block := _sendable(raw, redact))]
    calls = {block["id"] for _, block in blocks if "id" in block}
    paired = calls & {block["tool_use_id"] for _, block in blocks if "tool_use_id" in block}
    messages: list[Json] = []
    for role, block in blocks:
        call = block.get("id", block.get("tool_use_id"))
        if call is not None and call not in paired:
            continue
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"].append(block)
    for message in messages:
        message["content"].sort(key=lambda block: block["type"] != "tool_result")
    filler = {"role": "user", "content": [text_block(_FILLER)]}
    if messages and messages[0]["role"] != "user":
        messages.insert(0, filler)
    if messages and messages[-1]["role"] != "user":
        messages.append(filler)
    return messages


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def _sendable(raw: object, redact: Callable[[str], str]) -> Json | None:
    """Without the keys that only a transcript has. Thinking is left out: its signature fails after any edit."""
    match raw:
        case {"type": "text", "text": str(text)} if text.strip():
            return text_block(_clean(text, redact))
        case {"type": "image" | "document" as kind, "source": dict(source)}:
            return {"type": kind, "source": source if source.get("type") == "base64" else _clean(source, redact)}
        case {"type": "tool_use", "id": str(call), "name": str(name), "input": dict(arguments)}:
            return {"type": "tool_use", "id": call, "name": _clean(name, redact), "input": _clean(arguments, redact)}
        case {"type": "tool_result", "tool_use_id": str(call), **rest}:
            content = rest.get("content")
            inner = content if isinstance(content, list) else [{"type": "text", "text": content}]
            sent = [block for each in inner if (block := _sendable(each, redact))]
            return {"type": "tool_result", "tool_use_id": call, "content": sent, "is_error": bool(rest.get("is_error"))}
    return None


def _clean(value: Any, redact: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {_clean(key, redact): _clean(each, redact) for key, each in value.items()}
    if isinstance(value, list):
        return [_clean(each, redact) for each in value]
    if isinstance(value, str):
        return replace_surrogates(redact(value))
    if isinstance(value, int | float) and redact(str(value)) != str(value):  # A PIN may be recorded as a number.
        return redact(str(value))
    return value

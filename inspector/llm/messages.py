"""Turns a transcript's content blocks into a list of messages that the API accepts, so that it can count them."""

from collections.abc import Callable, Iterable
from typing import Any

from inspector.llm.encoding import replace_surrogates

Json = dict[str, Any]
Redact = Callable[[str], str]  # returns a text without the strings that must not leave the machine


def as_messages(recorded: Iterable[tuple[str, Json]], redact: Redact) -> list[Json]:
    """Return redacted API messages for (role, block) pairs that are given in the order in which they are sent.

    The API wants roles to alternate, tool results to open their message, and the list to start and end with the user.
    """
    blocks = []
    for role, recorded_block in recorded:
        if block := _sendable_block(recorded_block, redact):
            blocks.append((role, block))

    messages: list[Json] = []
    for role, block in _without_unpaired_tools(blocks):
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"].append(block)
    for message in messages:
        results = [block for block in message["content"] if block["type"] == "tool_result"]
        others = [block for block in message["content"] if block["type"] != "tool_result"]
        message["content"] = results + others

    filler = {"role": "user", "content": [{"type": "text", "text": "."}]}
    if messages and messages[0]["role"] != "user":
        messages.insert(0, filler)
    if messages and messages[-1]["role"] != "user":
        messages.append(filler)
    return messages


def _without_unpaired_tools(blocks: list[tuple[str, Json]]) -> list[tuple[str, Json]]:
    """Drop each tool call that has no result and each result that has no call, as Claude Code does."""
    called = {block["id"] for _role, block in blocks if block["type"] == "tool_use"}
    answered = {block["tool_use_id"] for _role, block in blocks if block["type"] == "tool_result"}
    kept = []
    for role, block in blocks:
        call_id = block.get("id", block.get("tool_use_id"))
        if call_id is None or (call_id in called and call_id in answered):
            kept.append((role, block))
    return kept


def _sendable_block(block: object, redact: Redact) -> Json | None:
    """Return the block redacted, and without the keys that only a transcript has, or None if it cannot be sent.

    Thinking is one kind that cannot be sent, because its signature fails after any edit to the conversation.
    """
    match block:
        case {"type": "text", "text": str(text)} if text.strip():
            return {"type": "text", "text": _redact_json(text, redact)}
        case {"type": "image" | "document" as kind, "source": dict(source)}:
            is_binary = source.get("type") == "base64"  # A replacement inside it would only corrupt it.
            return {"type": kind, "source": source if is_binary else _redact_json(source, redact)}
        case {"type": "tool_use", "id": str(call_id), "name": str(name), "input": dict(arguments)}:
            return {
                "type": "tool_use",
                "id": call_id,
                "name": _redact_json(name, redact),
                "input": _redact_json(arguments, redact),
            }
        case {"type": "tool_result", "tool_use_id": str(call_id), **rest}:
            content = rest.get("content")
            if not isinstance(content, list):
                content = [{"type": "text", "text": content}]
            inner_blocks = [_sendable_block(inner, redact) for inner in content]
            return {
                "type": "tool_result",
                "tool_use_id": call_id,
                "content": [inner for inner in inner_blocks if inner is not None],
                "is_error": bool(rest.get("is_error")),
            }
    return None


def _redact_json(value: Any, redact: Redact) -> Any:
    """Return a JSON value with all of its keys, strings and numbers redacted, and its strings safe to encode."""
    if isinstance(value, dict):
        return {_redact_json(key, redact): _redact_json(member, redact) for key, member in value.items()}
    if isinstance(value, list):
        return [_redact_json(member, redact) for member in value]
    if isinstance(value, str):
        return replace_surrogates(redact(value))
    if isinstance(value, int | float) and redact(str(value)) != str(value):  # A PIN may be recorded as a number.
        return redact(str(value))
    return value

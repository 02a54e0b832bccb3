"""Makes blocks from the content of Claude Code's records.

A block describes one part of a message (a text, a tool call, a result) by its kind and size, without holding its
content. An attachment is a record in which the client adds something of its own to the user's side, such as a reminder
or a prompt that was typed while the model worked. This module runs for every record of a file, so it is kept lean.
"""

from typing import Any

from msgspec.structs import replace

from inspector.transcript import lines, safe_json
from inspector.transcript.formats import images
from inspector.transcript.formats.claude import user_text
from inspector.transcript.formats.values import as_dict, as_list, as_text, content_of
from inspector.transcript.model import PREVIEW_CHARS, Block, BlockKind, Record, ToolAction

AGENT_MESSAGE = "agent_message"  # the kind of injected text that another agent sent
BEFORE_USERS_REASON = "the user said:\n"  # in the result of a call that the user refused

# What each tool does, and the argument that names its target. With "", the first text argument is the target.
_TOOLS = {
    "Read": (ToolAction.READ, "file_path"),
    "Edit": (ToolAction.EDIT, "file_path"),
    "MultiEdit": (ToolAction.EDIT, "file_path"),
    "NotebookEdit": (ToolAction.EDIT, "notebook_path"),
    "Write": (ToolAction.WRITE, "file_path"),
    "Bash": (ToolAction.RUN, "command"),
    "PowerShell": (ToolAction.RUN, "command"),
    "Grep": (ToolAction.SEARCH, "pattern"),
    "Glob": (ToolAction.SEARCH, "pattern"),
    "WebFetch": (ToolAction.FETCH, "url"),
    "WebSearch": (ToolAction.FETCH, "query"),
    "TodoWrite": (ToolAction.TODO, ""),
    "TaskCreate": (ToolAction.TODO, "subject"),
    "TaskUpdate": (ToolAction.TODO, "status"),
    "Task": (ToolAction.AGENT, "description"),
    "Agent": (ToolAction.AGENT, "description"),
    "AskUserQuestion": (ToolAction.ASK, ""),
    "ExitPlanMode": (ToolAction.ASK, ""),
}
_OTHER_TOOL = (ToolAction.OTHER, "")
_SPILLED_START = "<persisted-output>"  # opens a result that was too big to send, and was saved to a file
# Attachments that describe the environment, and that the client sends again if they are missing.
_SETUP_ATTACHMENTS = {
    "agent_listing_delta",
    "date",
    "deferred_tools_delta",
    "environment",
    "mcp_instructions_delta",
    "model",
    "remote_session_change",
    "skill_listing",
}
_ATTACHMENT_ACTIONS = {"file": ToolAction.READ, "edited_text_file": ToolAction.EDIT}
_REMINDER_CHARS = 560  # of the fixed text that older clients send with a list of tasks, and do not record
_UNSENT_ATTACHMENTS = {"command_permissions", "hook_system_message", "prompt_snapshot", "session_context"}
# Keys of an attachment whose values are the client's bookkeeping, and do not reach the model as text.
_UNSENT_KEYS = {
    *("type", "toolUseID", "hookName", "hookEvent", "stdout", "stderr", "command"),
    *("rawContent", "displayPath", "addedNames", "addedTypes", "names", "digests", "base64", "data"),
}
# For a type of attachment that is not here, the record itself must show what the model was sent.
_KNOWN_ATTACHMENTS = {
    *_SETUP_ATTACHMENTS,
    *_UNSENT_ATTACHMENTS,
    *("auto_mode", "compact_file_reference", "diagnostics", "edited_text_file", "file", "hook_additional_context"),
    *("hook_success", "invoked_skills", "nested_memory", "opened_file_in_ide", "plan_mode", "plan_mode_exit"),
    *("task_reminder", "todo_reminder", "total_tokens_reminder"),
}
_ENCODED_CONTENT_KEYS = ("base64", "data")
_KNOWN_USER_PARTS = ("text", "image", "document")
_KNOWN_RESULT_PARTS = (*_KNOWN_USER_PARTS, "tool_reference")
# Besides texts, thinking and calls, a reply may note a change of model, and hold the tools that the API runs itself.
_KNOWN_REPLY_PART_ENDINGS = ("fallback", "_tool_use", "tool_result")
# Looking a member up on an enum costs as much as a function call.
_CALL, _RESULT, _TEXT, _THINKING = BlockKind.CALL, BlockKind.RESULT, BlockKind.TEXT, BlockKind.THINKING
_READ, _RUN = ToolAction.READ, ToolAction.RUN


def reply_block(part: Record) -> Block:
    """Return the block for one part of the model's reply."""
    part_type = part.get("type")
    if part_type == "tool_use":
        name, arguments = as_text(part.get("name")), as_dict(part.get("input"))
        action, target_key = _TOOLS.get(name, _OTHER_TOOL)
        target = as_text(arguments.get(target_key)) if target_key else _first_text(arguments)
        if action is _RUN:
            target = target[: 2 * PREVIEW_CHARS]
        partial = action is _READ and ("offset" in arguments or "limit" in arguments or "pages" in arguments)
        call_id = as_text(part.get("id"))
        return Block(_CALL, _json_size(arguments), target, call_id, name, action, partial)
    if part_type == "text":
        text = as_text(part.get("text"))
        return Block(_TEXT, len(text), text[:PREVIEW_CHARS])
    if part_type == "thinking":
        return Block(_THINKING, len(as_text(part.get("thinking"))), signature=len(as_text(part.get("signature"))))
    if part_type == "redacted_thinking":
        return Block(_THINKING, 0, signature=len(as_text(part.get("data"))))
    unknown_type = "" if as_text(part_type).endswith(_KNOWN_REPLY_PART_ENDINGS) else type_name(part)
    return Block(BlockKind.INJECTED, _json_size(part), tool=as_text(part_type), unknown_type=unknown_type)


def result_block(part: Record) -> Block:
    """Return the block for a `tool_result` part. The index later adds what its call says."""
    content = part.get("content")
    block = Block(_RESULT, 0, "", as_text(part.get("tool_use_id")))
    if type(content) is str:
        block.size = len(content)
        block.spilled = content.startswith(_SPILLED_START)
    else:
        inner_parts = content_of(part)
        for inner in inner_parts:
            if is_known_in_result(inner):
                block.size += len(text_of(inner))
            else:
                block.size += _json_size(inner)
                block.unknown_type = type_name(inner)
        block.spilled = bool(inner_parts) and as_text(inner_parts[0].get("text")).startswith(_SPILLED_START)
        block.images = tuple(_pixels(inner) for inner in inner_parts if is_image(inner))
    if part.get("is_error"):
        block.error = True
        block.refusal = any(BEFORE_USERS_REASON in as_text(inner.get("text")) for inner in content_of(part))
    return block


def user_block(part: Record, by_user: bool) -> Block:
    """Return the block for one part of a message on the user's side. `by_user` is false if the client made it."""
    if part.get("type") == "tool_result":
        return result_block(part)
    if is_image(part):
        return Block(BlockKind.IMAGE, 0, part["type"], images=(_pixels(part),))
    part_type, text = as_text(part.get("type")), text_of(part)
    if part_type in _KNOWN_USER_PARTS:
        return _text_block(text, by_user)
    # We do not know it, but the client sends it.
    if text:
        return replace(_text_block(text, by_user), unknown_type=type_name(part))
    return Block(BlockKind.INJECTED, _json_size(part), tool=part_type or "unknown", unknown_type=type_name(part))


def _text_block(text: str, by_user: bool) -> Block:
    if not by_user:
        is_skill = text.startswith(user_text.SKILL_START)
        return Block(BlockKind.INJECTED, len(text), text[:PREVIEW_CHARS].strip(), tool="reminder", has_skills=is_skill)
    typed = user_text.typed_text(text)
    if (command := user_text.command_in(typed)) is not None:
        return Block(BlockKind.COMMAND, len(text), command[:PREVIEW_CHARS].strip())
    if user_text.agent_message_in(typed):
        return Block(BlockKind.INJECTED, len(text), text[:PREVIEW_CHARS].strip(), tool=AGENT_MESSAGE)
    if typed and not user_text.is_notice(typed):
        return Block(BlockKind.USER, len(text), typed[:PREVIEW_CHARS])
    return Block(BlockKind.INJECTED, len(text), text[:PREVIEW_CHARS].strip(), tool="notice")


def is_known_in_result(part: Record) -> bool:
    """Return whether a part of a tool's result is of a type that we know."""
    return part.get("type") in _KNOWN_RESULT_PARTS


def type_name(part: Record) -> str:
    """Return the type of a part or an attachment, in words that are never empty."""
    return as_text(part.get("type")) or "no type"


def text_of(part: Record) -> str:
    """Return the text of a part of a message, which may be a document that holds plain text."""
    if part.get("type") != "document":
        return as_text(part.get("text"))
    source = as_dict(part.get("source"))
    if source.get("type") == "text":
        return as_text(source.get("data"))
    return "\n".join(as_text(inner.get("text")) for inner in content_of(source))


def attachment_blocks(record: Record) -> tuple[Block, ...]:
    """Return the blocks of an attachment. That is a single one, unless it holds a queued prompt."""
    attachment = as_dict(record.get("attachment"))
    attachment_type = as_text(attachment.get("type"))
    if attachment_type == "queued_command":
        by_user = attachment.get("commandMode", "prompt") == "prompt" and is_by_user(attachment)
        return tuple(replace(user_block(part, by_user), is_mid_turn=True) for part in content_of(attachment, "prompt"))
    size = len(attachment_text(record))
    if attachment_type in ("task_reminder", "todo_reminder") and "rendered" not in record:
        size += _REMINDER_CHARS
    kind = BlockKind.SETUP if attachment_type in _SETUP_ATTACHMENTS else BlockKind.INJECTED
    path = as_text(attachment.get("filename") or attachment.get("path"))
    action = _ATTACHMENT_ACTIONS.get(attachment_type, ToolAction.OTHER)
    block = Block(kind, size, path, tool=attachment_type, action=action, has_skills=attachment_type == "invoked_skills")
    if attachment_type not in _KNOWN_ATTACHMENTS and not _shows_what_is_sent(record, size):
        block.unknown_type = type_name(attachment)
    return (block,)


def _shows_what_is_sent(record: Record, text_chars: int) -> bool:
    """Return whether the text that we read from an attachment is all its content, as far as the record tells."""
    if type(record.get("rendered")) is list and (record["rendered"] or not text_chars):
        return not _has_encoded_content(record["rendered"])
    return text_chars > 0 and not _has_encoded_content(record.get("attachment"))


def _has_encoded_content(root: Any) -> bool:
    values = [root]
    for value in values:  # The list grows while it is read, so that no depth is too much.
        if type(value) is list:
            values += value
        elif type(value) is dict:
            if any(value.get(key) for key in _ENCODED_CONTENT_KEYS):
                return True
            values += value.values()
    return False


def attachment_text(record: Record) -> str:
    """Return what the model is shown for an attachment, as near as the record tells."""
    if rendered := as_list(record.get("rendered")):
        return "\n".join(sent_strings(rendered))
    attachment = as_dict(record.get("attachment"))
    if as_text(attachment.get("type")) in _UNSENT_ATTACHMENTS:
        return ""
    return "\n".join(sent_strings(attachment))


def sent_strings(root: Any) -> list[str]:
    """Return the strings in a JSON value in order, except for empty ones and those of the client's bookkeeping."""
    strings = []
    stack = [root]
    while stack:
        value = stack.pop()
        if type(value) is str and value:
            strings.append(value)
        elif type(value) is list:
            stack += reversed(value)
        elif type(value) is dict:
            stack += reversed([member for key, member in value.items() if key not in _UNSENT_KEYS])
    return strings


def is_by_user(record: Record) -> bool:
    """Return whether a message or a queued prompt comes from the person, and not from the client or another agent."""
    return not record.get("isMeta") and as_dict(record.get("origin")).get("kind", "human") == "human"


def is_image(part: Record) -> bool:
    """Return whether a part of a message is an image, or a document that is not plain text."""
    return part.get("type") == "image" or (part.get("type") == "document" and not text_of(part))


def _pixels(part: Record) -> int:
    return images.pixels(as_text(as_dict(part.get("source")).get("data")))


def _first_text(arguments: Record) -> str:
    for value in arguments.values():
        if type(value) is str:
            return value[:PREVIEW_CHARS]
    return ""


def _json_size(value: Record) -> int:
    try:
        return len(safe_json.dumps(value))
    except TypeError:
        pass
    try:  # A full parse makes a float of an integer over 64 bits, and the size must not depend on the decoder.
        return len(safe_json.dumps(lines.record_at(lines.encode(value), 0)))
    except TypeError:  # orjson writes less deep nesting than it reads.
        return sum(len(text) for text in sent_strings(value))

"""The slim blocks of Claude Code's records. This runs for every record of a file, so it is kept lean."""

import re
from typing import Any

import orjson

from inspector.transcript.formats import images
from inspector.transcript.formats.base import as_dict, as_list, as_text
from inspector.transcript.model import PREVIEW_CHARS, Block, BlockKind, Record, ToolAction

# What each tool does, and the argument that names its target.
TOOLS = {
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
INTERRUPTED = "[Request interrupted by user"
REASON = "the user said:\n"
_SPILLED = "<persisted-output>"
_OTHER_TOOL = (ToolAction.OTHER, "")
_COMMANDS = ("<command-", "<bash-input>")
_NOT_TYPED = ("<local-command-", "<bash-", "<task-notification>", INTERRUPTED)
_WRAPPER_TAGS = ("system-reminder", "ide_opened_file", "ide_selection")
_WRAPPER = re.compile(f"<({'|'.join(_WRAPPER_TAGS)})>")
_COMMAND_PART = re.compile(r"<(?:command-name|command-args|bash-input)>([^<]*)")
_SETUP = {
    "agent_listing_delta",
    "date",
    "deferred_tools_delta",
    "environment",
    "mcp_instructions_delta",
    "model",
    "remote_session_change",
    "skill_listing",
}
_REMINDER_CHARS = 560  # of the fixed text that older clients send with a list of tasks, and do not record
_UNSENT_ATTACHMENTS = {"command_permissions", "hook_system_message", "prompt_snapshot", "session_context"}
_UNSENT_KEYS = {
    *("type", "toolUseID", "hookName", "hookEvent", "stdout", "stderr", "command"),
    *("rawContent", "displayPath", "addedNames", "addedTypes", "names", "digests", "base64", "data"),
}
_CALL, _RESULT, _TEXT, _THINKING, _READ, _RUN = (
    BlockKind.CALL,
    BlockKind.RESULT,
    BlockKind.TEXT,
    BlockKind.THINKING,
    ToolAction.READ,
    ToolAction.RUN,
)


def content_of(holder: object, key: str = "content") -> list[Record]:
    """Content as a list of blocks, however it was written."""
    content = holder.get(key) if type(holder) is dict else None
    if type(content) is not list:
        return [{"type": "text", "text": content}] if type(content) is str else []
    return content if len(content) == 1 and type(content[0]) is dict else list(map(as_dict, content))


def reply_block(raw: Record) -> Block:
    kind = raw.get("type")
    if kind == "tool_use":
        name, arguments = as_text(raw.get("name")), as_dict(raw.get("input"))
        action, key = TOOLS.get(name, _OTHER_TOOL)
        target = as_text(arguments.get(key)) if key else _first_text(arguments)
        if action is _RUN:
            target = target[: 2 * PREVIEW_CHARS]
        partial = action is _READ and ("offset" in arguments or "limit" in arguments or "pages" in arguments)
        return Block(_CALL, _json_size(arguments), target, as_text(raw.get("id")), name, action, partial)
    if kind == "text":
        words = as_text(raw.get("text"))
        return Block(_TEXT, len(words), words[:PREVIEW_CHARS])
    if kind == "thinking":
        return Block(_THINKING, len(as_text(raw.get("thinking"))), signature=len(as_text(raw.get("signature"))))
    if kind == "redacted_thinking":
        return Block(_THINKING, 0, signature=len(as_text(raw.get("data"))))
    return Block(BlockKind.INJECTED, _json_size(raw), tool=as_text(kind))


def user_block(raw: Record, by_user: bool) -> Block:
    kind = raw.get("type")
    if kind == "tool_result":
        content = raw.get("content")
        block = Block(_RESULT, 0, "", as_text(raw.get("tool_use_id")))
        if type(content) is str:
            block.size, block.spilled = len(content), content.startswith(_SPILLED)
        else:
            parts = content_of(raw)
            block.size = sum(len(as_text(part.get("text"))) for part in parts)
            block.spilled = bool(parts) and as_text(parts[0].get("text")).startswith(_SPILLED)
            block.images = tuple(_pixels(part) for part in parts if is_image(part))
        if raw.get("is_error"):
            block.error = True
            block.refusal = any(REASON in as_text(part.get("text")) for part in content_of(raw))
        return block
    if is_image(raw):
        return Block(BlockKind.IMAGE, 0, as_text(kind), images=(_pixels(raw),))
    words = as_text(raw.get("text"))
    typed = typed_text(words)
    if by_user and typed.startswith(_COMMANDS):
        return Block(BlockKind.COMMAND, len(words), " ".join(_COMMAND_PART.findall(typed))[:PREVIEW_CHARS].strip())
    if by_user and typed and not typed.startswith(_NOT_TYPED):
        return Block(BlockKind.USER, len(words), typed[:PREVIEW_CHARS])
    return Block(
        BlockKind.INJECTED, len(words), words[:PREVIEW_CHARS].strip(), tool="notice" if by_user else "reminder"
    )


def attachment_blocks(record: Record) -> tuple[Block, ...]:
    attachment = as_dict(record.get("attachment"))
    kind = as_text(attachment.get("type"))
    if kind == "queued_command":
        by_user = attachment.get("commandMode", "prompt") == "prompt" and is_by_user(attachment)
        return tuple(user_block(raw, by_user) for raw in content_of(attachment, "prompt"))
    size = len(attachment_text(record))
    if kind in ("task_reminder", "todo_reminder") and "rendered" not in record:
        size += _REMINDER_CHARS
    path = as_text(attachment.get("filename") or attachment.get("path"))
    action = ToolAction.READ if kind == "file" else ToolAction.EDIT if kind == "edited_text_file" else ToolAction.OTHER
    return (Block(BlockKind.SETUP if kind in _SETUP else BlockKind.INJECTED, size, path, tool=kind, action=action),)


def attachment_text(record: Record) -> str:
    """What the model is shown, as near as the record tells."""
    attachment = as_dict(record.get("attachment"))
    if rendered := as_list(record.get("rendered")):
        return "\n".join(strings(rendered))
    return "" if as_text(attachment.get("type")) in _UNSENT_ATTACHMENTS else "\n".join(strings(attachment))


def strings(value: Any) -> list[str]:
    found, waiting = [], [value]
    while waiting:
        value = waiting.pop()
        if type(value) is str:
            found.append(value)
        elif type(value) is list:
            waiting += reversed(value)
        elif type(value) is dict:
            waiting += reversed([each for key, each in value.items() if key not in _UNSENT_KEYS])
    return [each for each in found if each]


def is_by_user(record: Record) -> bool:
    return not record.get("isMeta") and as_dict(record.get("origin")).get("kind", "human") == "human"


def is_image(raw: Record) -> bool:
    return raw.get("type") in ("image", "document")


def typed_text(words: str) -> str:
    """The text without what the client wraps around a prompt."""
    kept, position = [], 0
    while (opening := _WRAPPER.search(words, position)) and (end := words.find(f"</{opening[1]}>", opening.end())) > 0:
        kept.append(words[position : opening.start()])
        position = end + len(opening[0]) + 1
    return ("".join(kept) + words[position:]).strip()


def _pixels(raw: Record) -> int:
    return images.pixels(as_text(as_dict(raw.get("source")).get("data")))


def _first_text(arguments: Record) -> str:
    return next((value[:PREVIEW_CHARS] for value in arguments.values() if type(value) is str), "")


def _json_size(value: Record) -> int:
    try:
        return len(orjson.dumps(value))
    except orjson.JSONEncodeError:  # It writes less deep nesting than it reads.
        return sum(map(len, strings(value)))

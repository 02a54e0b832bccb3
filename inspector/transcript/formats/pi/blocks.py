"""The blocks of pi's entries, slim and with their content."""

import re

from inspector.transcript.formats import images
from inspector.transcript.formats.base import as_dict, as_list, as_text
from inspector.transcript.formats.claude.blocks import content_of
from inspector.transcript.formats.claude.bodies import arguments_text
from inspector.transcript.model import (
    PREVIEW_CHARS,
    Block,
    BlockKind,
    Body,
    Change,
    Entry,
    FileView,
    Record,
    ToolAction,
)

# What each tool does, and the arguments that may name its target.
_PATH = ("path", "file_path")
_TOOLS = {
    "read": (ToolAction.READ, _PATH),
    "edit": (ToolAction.EDIT, _PATH),
    "write": (ToolAction.WRITE, _PATH),
    "bash": (ToolAction.RUN, ("command",)),
    "exec": (ToolAction.RUN, ("command",)),
    "grep": (ToolAction.SEARCH, ("pattern",)),
    "find": (ToolAction.SEARCH, ("pattern",)),
    "ls": (ToolAction.SEARCH, _PATH),
    "memory_search": (ToolAction.SEARCH, ("query",)),
    "web_fetch": (ToolAction.FETCH, ("url",)),
    "web_search": (ToolAction.FETCH, ("query",)),
    "sessions_spawn": (ToolAction.AGENT, ("label", "task")),
}
_NOTICES = (
    "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>",
    "[OpenClaw heartbeat poll]",
    "Read HEARTBEAT.md if it exists",
    "Pre-compaction memory flush",
    "A new session was started via /new or /reset",
)
_COMMAND = re.compile(r"/[a-z][\w:-]*(?: [^\n]{0,40})?")
_SKILL_END = "\n</skill>"
_MORE_LINES = re.compile(r"\n\n\[(?:Showing lines \d|\d+ more lines)[^\n]*\]\Z")
CUT_SHORT = ("aborted", "error")


def holder(record: Record) -> Record:
    """What holds the entry's `content`."""
    return as_dict(record.get("message")) if record.get("type") == "message" else record


def is_whole(record: Record) -> bool:
    """Whether the entry is one block as a whole, and not one for each part of its content."""
    message = holder(record)
    return (
        record.get("type") in ("compaction", "branch_summary")
        or message.get("role") in ("toolResult", "bashExecution")
        or message.get("stopReason") in CUT_SHORT
    )


def call_id(value: object) -> str:
    """For OpenAI, pi joins the id of the call and that of its item with a bar."""
    return as_text(value).partition("|")[0]


def reply_block(raw: Record) -> Block:
    if raw.get("type") == "toolCall":
        name, arguments = as_text(raw.get("name")), as_dict(raw.get("arguments"))
        action, keys = _TOOLS.get(name, (ToolAction.OTHER, tuple(arguments)))
        target = next(filter(None, (as_text(arguments.get(key)) for key in keys)), "")
        if keys is not _PATH:
            target = target[: 2 * PREVIEW_CHARS]
        partial = action is ToolAction.READ and ("offset" in arguments or "limit" in arguments)
        return Block(
            BlockKind.CALL, len(arguments_text(arguments)), target, call_id(raw.get("id")), name, action, partial
        )
    if raw.get("type") == "thinking":
        return Block(
            BlockKind.THINKING, len(as_text(raw.get("thinking"))), signature=len(as_text(raw.get("thinkingSignature")))
        )
    words = as_text(raw.get("text"))
    return Block(BlockKind.TEXT, len(words), words[:PREVIEW_CHARS])


def cut_short_block(message: Record) -> Block:
    """pi keeps a reply that was aborted or failed in the file, and does not send it again."""
    kind = BlockKind.ERROR if message.get("stopReason") == "error" else BlockKind.TEXT
    return Block(kind, 0, as_text(message.get("errorMessage"))[: 2 * PREVIEW_CHARS] or "Request was aborted.")


def result_block(message: Record) -> Block:
    parts = content_of(message)
    return Block(
        BlockKind.RESULT,
        sum(len(as_text(part.get("text"))) for part in parts),
        call_id=call_id(message.get("toolCallId")),
        tool=as_text(message.get("toolName")),
        error=bool(message.get("isError")),
        images=tuple(images.pixels(as_text(part.get("data"))) for part in parts if is_image(part)),
    )


def input_block(raw: Record, source: str) -> Block:
    """`source` says what put the message there; it is empty for the user."""
    if is_image(raw):
        return Block(BlockKind.IMAGE, 0, "image", images=(images.pixels(as_text(raw.get("data"))),))
    words = as_text(raw.get("text"))
    typed = typed_text(words)
    if source or not typed or typed.startswith(_NOTICES):
        return Block(BlockKind.INJECTED, len(words), words[:PREVIEW_CHARS].strip(), tool=source or "notice")
    return Block(BlockKind.COMMAND if _COMMAND.fullmatch(typed) else BlockKind.USER, len(words), typed[:PREVIEW_CHARS])


def shell_block(message: Record) -> Block:
    size = 0 if message.get("excludeFromContext") else len(_shell_text(message))
    return Block(BlockKind.COMMAND, size, f"!{as_text(message.get('command'))[:PREVIEW_CHARS]}")


def typed_text(words: str) -> str:
    """pi puts the text of a skill before what the user typed."""
    return (words.rpartition(_SKILL_END)[2] if words.startswith("<skill name=") else words).strip()


def is_image(raw: Record) -> bool:
    return raw.get("type") == "image"


def image_fault(raw: Record) -> str:
    # OpenClaw may store an image without its data.
    return images.fault(as_text(raw.get("mimeType")), as_text(raw["data"])) if is_image(raw) and "data" in raw else ""


def bodies(record: Record, entry: Entry) -> list[Body]:
    message = holder(record)
    if is_whole(record):
        return [_whole_body(message, block) for block in entry.blocks]
    return [_body(raw, block) for raw, block in zip(content_of(message), entry.blocks, strict=False)]


def _whole_body(message: Record, block: Block) -> Body:
    if "summary" in message:
        return Body(block, as_text(message["summary"]))
    if block.kind is BlockKind.COMMAND:
        return Body(block, _shell_text(message))
    parts = content_of(message)
    words = "\n".join("[image]" if is_image(part) else as_text(part.get("text")) for part in parts)
    if block.kind is not BlockKind.RESULT:
        return Body(block, f"{words.strip()}\n[{block.target}]".lstrip())
    body = Body(block, words, image_fault=next(filter(None, map(image_fault, parts)), ""))
    body.agent_id = as_text(as_dict(message.get("details")).get("childSessionKey"))
    if block.action is ToolAction.READ and not block.error and not block.images:
        more = _MORE_LINES.search(words, max(0, len(words) - PREVIEW_CHARS))
        body.file = FileView(block.target, words[: more.start()] if more else words, block.partial or bool(more))
    return body


def _body(raw: Record, block: Block) -> Body:
    match block.kind:
        case BlockKind.CALL:
            arguments = as_dict(raw.get("arguments"))
            return Body(block, arguments_text(arguments), _changes(block, arguments))
        case BlockKind.THINKING:
            return Body(block, as_text(raw.get("thinking")))
        case BlockKind.IMAGE:
            return Body(block, "[image]", image_fault=image_fault(raw))
        case BlockKind.USER:
            return Body(block, typed_text(as_text(raw.get("text"))))
    return Body(block, as_text(raw.get("text")))


def _changes(block: Block, arguments: Record) -> tuple[Change, ...]:
    if block.action is ToolAction.WRITE:
        return (Change(None, as_text(arguments.get("content"))),)
    edits = map(as_dict, as_list(arguments.get("edits")) or [arguments]) if block.action is ToolAction.EDIT else ()
    return tuple(
        Change(as_text(edit.get("oldText")), as_text(edit.get("newText"))) for edit in edits if "newText" in edit
    )


def _shell_text(message: Record) -> str:
    return f"!{as_text(message.get('command'))}\n{as_text(message.get('output'))}"

"""The blocks of pi's entries, slim and with their content."""

import re

from inspector.transcript.formats import images
from inspector.transcript.formats.base import sequence, table, text
from inspector.transcript.formats.claude.blocks import content_of
from inspector.transcript.formats.claude.bodies import arguments_text
from inspector.transcript.model import PREVIEW_CHARS, Action, Block, Body, Change, Entry, FileView, Kind, Record

# What each tool does, and the arguments that may name its target.
_PATH = ("path", "file_path")
_TOOLS = {
    "read": (Action.READ, _PATH),
    "edit": (Action.EDIT, _PATH),
    "write": (Action.WRITE, _PATH),
    "bash": (Action.RUN, ("command",)),
    "exec": (Action.RUN, ("command",)),
    "grep": (Action.SEARCH, ("pattern",)),
    "find": (Action.SEARCH, ("pattern",)),
    "ls": (Action.SEARCH, _PATH),
    "memory_search": (Action.SEARCH, ("query",)),
    "web_fetch": (Action.FETCH, ("url",)),
    "web_search": (Action.FETCH, ("query",)),
    "sessions_spawn": (Action.AGENT, ("label", "task")),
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
    return table(record.get("message")) if record.get("type") == "message" else record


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
    return text(value).partition("|")[0]


def reply_block(raw: Record) -> Block:
    if raw.get("type") == "toolCall":
        name, arguments = text(raw.get("name")), table(raw.get("arguments"))
        action, keys = _TOOLS.get(name, (Action.OTHER, tuple(arguments)))
        target = next(filter(None, (text(arguments.get(key)) for key in keys)), "")
        if keys is not _PATH:
            target = target[: 2 * PREVIEW_CHARS]
        partial = action is Action.READ and ("offset" in arguments or "limit" in arguments)
        return Block(Kind.CALL, len(arguments_text(arguments)), target, call_id(raw.get("id")), name, action, partial)
    if raw.get("type") == "thinking":
        return Block(Kind.THINKING, len(text(raw.get("thinking"))), signature=len(text(raw.get("thinkingSignature"))))
    words = text(raw.get("text"))
    return Block(Kind.TEXT, len(words), words[:PREVIEW_CHARS])


def cut_short_block(message: Record) -> Block:
    """pi keeps a reply that was aborted or failed in the file, and does not send it again."""
    kind = Kind.ERROR if message.get("stopReason") == "error" else Kind.TEXT
    return Block(kind, 0, text(message.get("errorMessage"))[: 2 * PREVIEW_CHARS] or "Request was aborted.")


def result_block(message: Record) -> Block:
    parts = content_of(message)
    return Block(
        Kind.RESULT,
        sum(len(text(part.get("text"))) for part in parts),
        call_id=call_id(message.get("toolCallId")),
        tool=text(message.get("toolName")),
        error=bool(message.get("isError")),
        images=tuple(images.pixels(text(part.get("data"))) for part in parts if is_image(part)),
    )


def input_block(raw: Record, source: str) -> Block:
    """`source` says what put the message there; it is empty for the user."""
    if is_image(raw):
        return Block(Kind.IMAGE, 0, "image", images=(images.pixels(text(raw.get("data"))),))
    words = text(raw.get("text"))
    typed = typed_text(words)
    if source or not typed or typed.startswith(_NOTICES):
        return Block(Kind.INJECTED, len(words), words[:PREVIEW_CHARS].strip(), tool=source or "notice")
    return Block(Kind.COMMAND if _COMMAND.fullmatch(typed) else Kind.USER, len(words), typed[:PREVIEW_CHARS])


def shell_block(message: Record) -> Block:
    size = 0 if message.get("excludeFromContext") else len(_shell_text(message))
    return Block(Kind.COMMAND, size, f"!{text(message.get('command'))[:PREVIEW_CHARS]}")


def typed_text(words: str) -> str:
    """pi puts the text of a skill before what the user typed."""
    return (words.rpartition(_SKILL_END)[2] if words.startswith("<skill name=") else words).strip()


def is_image(raw: Record) -> bool:
    return raw.get("type") == "image"


def image_fault(raw: Record) -> str:
    # OpenClaw may store an image without its data.
    return images.fault(text(raw.get("mimeType")), text(raw["data"])) if is_image(raw) and "data" in raw else ""


def bodies(record: Record, entry: Entry) -> list[Body]:
    message = holder(record)
    if is_whole(record):
        return [_whole_body(message, block) for block in entry.blocks]
    return [_body(raw, block) for raw, block in zip(content_of(message), entry.blocks, strict=False)]


def _whole_body(message: Record, block: Block) -> Body:
    if "summary" in message:
        return Body(block, text(message["summary"]))
    if block.kind is Kind.COMMAND:
        return Body(block, _shell_text(message))
    parts = content_of(message)
    words = "\n".join("[image]" if is_image(part) else text(part.get("text")) for part in parts)
    if block.kind is not Kind.RESULT:
        return Body(block, f"{words.strip()}\n[{block.target}]".lstrip())
    body = Body(block, words, image_fault=next(filter(None, map(image_fault, parts)), ""))
    body.agent_id = text(table(message.get("details")).get("childSessionKey"))
    if block.action is Action.READ and not block.error and not block.images:
        more = _MORE_LINES.search(words, max(0, len(words) - PREVIEW_CHARS))
        body.file = FileView(block.target, words[: more.start()] if more else words, block.partial or bool(more))
    return body


def _body(raw: Record, block: Block) -> Body:
    match block.kind:
        case Kind.CALL:
            arguments = table(raw.get("arguments"))
            return Body(block, arguments_text(arguments), _changes(block, arguments))
        case Kind.THINKING:
            return Body(block, text(raw.get("thinking")))
        case Kind.IMAGE:
            return Body(block, "[image]", image_fault=image_fault(raw))
        case Kind.USER:
            return Body(block, typed_text(text(raw.get("text"))))
    return Body(block, text(raw.get("text")))


def _changes(block: Block, arguments: Record) -> tuple[Change, ...]:
    if block.action is Action.WRITE:
        return (Change(None, text(arguments.get("content"))),)
    edits = map(table, sequence(arguments.get("edits")) or [arguments]) if block.action is Action.EDIT else ()
    return tuple(Change(text(edit.get("oldText")), text(edit.get("newText"))) for edit in edits if "newText" in edit)


def _shell_text(message: Record) -> str:
    return f"!{text(message.get('command'))}\n{text(message.get('output'))}"

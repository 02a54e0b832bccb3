"""Makes blocks and bodies from the records of pi and OpenClaw.

A block describes one piece of a message (a text, a tool call, a result) by its kind and size, and is made for every
record while a file is indexed. Its body adds the text, and is read on demand. Most messages have one block for each
part of their `content`, but some are a single block as a whole.
"""

import re

from inspector.transcript.formats import images
from inspector.transcript.formats.pi import system_messages
from inspector.transcript.formats.values import (
    arguments_text,
    as_dict,
    as_list,
    as_text,
    content_of,
    text_or_fields,
    unknown_type_in,
)
from inspector.transcript.model import (
    PREVIEW_CHARS,
    Block,
    BlockKind,
    Body,
    Change,
    Entry,
    FileView,
    Record,
    Skill,
    ToolAction,
)

CUT_SHORT = ("aborted", "error")  # the `stopReason`s of a reply that pi keeps in the file, but does not send again

CONTEXT_EDIT = "context_edit"  # the type of a record that changes what is sent of an earlier one

_KNOWN_PARTS = ("text", "image")
_PATH_KEYS = ("path", "file_path")
# What each tool does, and the arguments that may name its target.
_TOOLS = {
    "read": (ToolAction.READ, _PATH_KEYS),
    "edit": (ToolAction.EDIT, _PATH_KEYS),
    "write": (ToolAction.WRITE, _PATH_KEYS),
    "bash": (ToolAction.RUN, ("command",)),
    "exec": (ToolAction.RUN, ("command",)),
    "grep": (ToolAction.SEARCH, ("pattern",)),
    "find": (ToolAction.SEARCH, ("pattern",)),
    "ls": (ToolAction.SEARCH, _PATH_KEYS),
    "memory_search": (ToolAction.SEARCH, ("query",)),
    "web_fetch": (ToolAction.FETCH, ("url",)),
    "web_search": (ToolAction.FETCH, ("query",)),
    "sessions_spawn": (ToolAction.AGENT, ("label", "task")),
}
# How the messages begin that OpenClaw sends in the user's name.
_NOTICE_STARTS = (
    "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>",
    "[OpenClaw heartbeat poll]",
    "Read HEARTBEAT.md if it exists",
    "Pre-compaction memory flush",
    "A new session was started via /new or /reset",
)
_SLASH_COMMAND = re.compile(r"/[a-z][\w:-]*(?: [^\n]{0,40})?")
_SKILL_START, _SKILL_END = "<skill name=", "\n</skill>"
_SKILL = re.compile(
    r'<skill name="(?P<name>[^"]*)"(?: location="(?P<path>[^"]*)")?>\n?(?P<content>.*?)\n</skill>', re.DOTALL
)
# What OpenClaw puts before a message from a channel: lines about events, and blocks of metadata in JSON.
_ENVELOPE_PART = re.compile(
    r"System: \[[^\]\n]*\][^\n]*\s*|[A-Z][^\n]{0,80} \(untrusted[^)\n]*\):\n```json\n.*?\n```\s*", re.DOTALL
)
_ENVELOPE_TIME = re.compile(r"\[\w{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\] ")
_MORE_LINES_FOOTER = re.compile(r"\n\n\[(?:Showing lines \d|\d+ more lines)[^\n]*\]\Z")  # ends a read that was cut off


def message_of(record: Record) -> Record:
    """Return the object that holds a record's `content`: its `message`, or for other types the record itself."""
    return as_dict(record.get("message")) if record.get("type") == "message" else record


def is_single_block(record: Record) -> bool:
    """Return whether the record is one block as a whole, and not one for each part of its content."""
    message = message_of(record)
    return (
        record.get("type") in ("compaction", "branch_summary")
        or message.get("role") in ("toolResult", "bashExecution", "system")
        or message.get("stopReason") in CUT_SHORT
    )


def as_sent(record: Record, entry: Entry) -> Record:
    """Return the entry's record with the content that the client sends, which a later edit may have replaced."""
    if entry.replacement is None:
        return record
    message = message_of(record) | {"content": [part.copy() for part in entry.replacement]}
    if message.get("role") == "toolResult":
        message.pop("details", None)  # They repeat the old result for the client's screen.
    return record | {"message": message} if record.get("type") == "message" else message


def system_block(message: Record) -> Block:
    """Return the block for a system message, which sets or changes the system prompt and the tools."""
    text = system_messages.text_of(message)
    return Block(BlockKind.SETUP, len(text), text[:PREVIEW_CHARS].strip(), tool="system prompt")


def is_system_message(entry: Entry) -> bool:
    """Return whether the entry is that of a system message."""
    return bool(entry.blocks) and entry.blocks[0].kind is BlockKind.SETUP


def summary_blocks(content: list[Record]) -> tuple[Block, ...]:
    """Return the blocks for a message that holds a summary of inspector's."""
    return tuple(Block(BlockKind.SUMMARY, len(as_text(part.get("text")))) for part in content)


def call_id(value: object) -> str:
    """Return a tool call's id. For OpenAI's models pi adds a bar and the id of the call's item, which is left out."""
    return as_text(value).partition("|")[0]


def reply_block(part: Record) -> Block:
    """Return the block for one part of the model's reply."""
    if part.get("type") == "toolCall":
        return _call_block(part)
    if part.get("type") == "thinking":
        signature = as_text(part.get("thinkingSignature"))
        return Block(BlockKind.THINKING, len(as_text(part.get("thinking"))), signature=len(signature))
    if part.get("type") != "text":
        return _unknown_block(part)
    text = as_text(part.get("text"))
    return Block(BlockKind.TEXT, len(text), text[:PREVIEW_CHARS])


def _unknown_block(part: Record) -> Block:
    part_type = as_text(part.get("type")) or "unknown"
    return Block(BlockKind.INJECTED, len(arguments_text(part)), tool=part_type, unknown_type=part_type)


def _call_block(part: Record) -> Block:
    name, arguments = as_text(part.get("name")), as_dict(part.get("arguments"))
    action, target_keys = _TOOLS.get(name, (ToolAction.OTHER, tuple(arguments)))
    target = ""
    for key in target_keys:
        target = target or as_text(arguments.get(key))
    if target_keys is not _PATH_KEYS:  # Only a path is kept whole.
        target = target[: 2 * PREVIEW_CHARS]
    partial = action is ToolAction.READ and ("offset" in arguments or "limit" in arguments)
    return Block(BlockKind.CALL, len(arguments_text(arguments)), target, call_id(part.get("id")), name, action, partial)


def cut_short_block(message: Record) -> Block:
    """Return the block for a reply that was aborted or failed. Its size is 0, because pi does not send it again."""
    kind = BlockKind.ERROR if message.get("stopReason") == "error" else BlockKind.TEXT
    return Block(kind, 0, as_text(message.get("errorMessage"))[: 2 * PREVIEW_CHARS] or "Request was aborted.")


def result_block(message: Record) -> Block:
    """Return the block for a tool's result. The index later adds what its call says."""
    parts = content_of(message)
    return Block(
        BlockKind.RESULT,
        sum(len(text_or_fields(part)) for part in parts if not is_image(part)),
        call_id=call_id(message.get("toolCallId")),
        tool=as_text(message.get("toolName")),
        error=bool(message.get("isError")),
        images=tuple(images.pixels(as_text(part.get("data"))) for part in parts if is_image(part)),
        unknown_type=unknown_type_in(parts, _KNOWN_PARTS),
    )


def input_block(part: Record, sender: str) -> Block:
    """Return the block for a part of a message on the user's side. `sender` names what sent it; "" is the user."""
    if is_image(part):
        return Block(BlockKind.IMAGE, 0, "image", images=(images.pixels(as_text(part.get("data"))),))
    if part.get("type") != "text":
        return _unknown_block(part)
    text = as_text(part.get("text"))
    typed, has_skills = _typed_text(text), text.startswith(_SKILL_START)
    if sender or not typed or typed.startswith(_NOTICE_STARTS):
        start = text[:PREVIEW_CHARS].strip()
        return Block(BlockKind.INJECTED, len(text), start, tool=sender or "notice", has_skills=has_skills)
    kind = BlockKind.COMMAND if _SLASH_COMMAND.fullmatch(typed) else BlockKind.USER
    return Block(kind, len(text), typed[:PREVIEW_CHARS], has_skills=has_skills)


def shell_block(message: Record) -> Block:
    """Return the block for a shell command that the user ran with "!", and its output."""
    size = 0 if message.get("excludeFromContext") else len(_shell_text(message))
    return Block(BlockKind.COMMAND, size, f"!{as_text(message.get('command'))[:PREVIEW_CHARS]}")


def is_image(part: Record) -> bool:
    """Return whether a part of a message is an image."""
    return part.get("type") == "image"


def image_fault(part: Record) -> str:
    """Return why the model API would refuse a part that is an image, or "" for a sound image or any other part."""
    if not is_image(part) or "data" not in part:  # OpenClaw may store an image without its data.
        return ""
    return images.fault(as_text(part.get("mimeType")), as_text(part["data"]))


def bodies(record: Record, entry: Entry) -> list[Body]:
    """Return one body for each block of the entry that was indexed from this record."""
    if record.get("type") == CONTEXT_EDIT:
        return [Body(block, block.target) for block in entry.blocks]
    message = message_of(as_sent(record, entry))
    if not is_single_block(record):
        return [_body_of_part(part, block) for part, block in zip(content_of(message), entry.blocks, strict=False)]
    found = [_body_of_message(message, block) for block in entry.blocks]
    if entry.replacement is not None:  # What stands in for a read is not the file's content.
        for body in found:
            body.file = None
    return found


def _body_of_message(message: Record, block: Block) -> Body:
    if block.kind is BlockKind.SETUP:
        return Body(block, system_messages.text_of(message))
    if "summary" in message:
        return Body(block, as_text(message["summary"]))
    if block.kind is BlockKind.COMMAND:
        return Body(block, _shell_text(message))
    parts = content_of(message)
    if block.kind is not BlockKind.RESULT:  # It is a reply that was cut short, and the target says why.
        text = "\n".join("[image]" if is_image(part) else as_text(part.get("text")) for part in parts)
        return Body(block, f"{text.strip()}\n[{block.target}]".lstrip())
    text = "\n".join("[image]" if is_image(part) else text_or_fields(part) for part in parts)
    faults = (image_fault(part) for part in parts)
    body = Body(block, text, image_fault=next((fault for fault in faults if fault), ""))
    body.media = tuple(images.describe(as_text(part.get("data"))) for part in parts if is_image(part))
    body.agent_id = as_text(as_dict(message.get("details")).get("childSessionKey"))
    if block.action is ToolAction.READ and not block.error and not block.images:
        if footer := _MORE_LINES_FOOTER.search(text, max(0, len(text) - PREVIEW_CHARS)):
            body.file = FileView(block.target, text[: footer.start()], partial=True)
        else:
            body.file = FileView(block.target, text, block.partial)
    return body


def _body_of_part(part: Record, block: Block) -> Body:
    match block.kind:
        case BlockKind.CALL:
            arguments = as_dict(part.get("arguments"))
            return Body(block, arguments_text(arguments), _changes(block.action, arguments))
        case BlockKind.THINKING:
            return Body(block, as_text(part.get("thinking")))
        case BlockKind.IMAGE:
            media = (images.describe(as_text(part.get("data"))),)
            return Body(block, "[image]", image_fault=image_fault(part), media=media)
    if part.get("type") != "text":
        return Body(block, arguments_text(part))
    text = as_text(part.get("text"))
    body = Body(block, _typed_text(text) if block.kind is BlockKind.USER else text)
    if block.has_skills:
        body.skills = tuple(Skill(*skill) for skill in _SKILL.findall(text))
    return body


def _changes(action: ToolAction, arguments: Record) -> tuple[Change, ...]:
    if action is ToolAction.WRITE:
        return (Change(None, as_text(arguments.get("content"))),)
    if action is not ToolAction.EDIT:
        return ()
    edits = [as_dict(edit) for edit in as_list(arguments.get("edits"))] or [arguments]
    return tuple(
        Change(as_text(edit.get("oldText")), as_text(edit.get("newText"))) for edit in edits if "newText" in edit
    )


def _typed_text(text: str) -> str:
    """Return a prompt without what the client puts before it: the text of a skill, or OpenClaw's envelope."""
    if text.startswith(_SKILL_START):
        _, _, text = text.rpartition(_SKILL_END)
    envelope_end = 0
    while part := _ENVELOPE_PART.match(text, envelope_end):
        envelope_end = part.end()
    # A user may paste a line that starts with "System:". The metadata or the time show that this is the envelope.
    time = _ENVELOPE_TIME.match(text, envelope_end)
    if time or "(untrusted" in text[:envelope_end]:
        text = text[time.end() if time else envelope_end :]
    return text.strip()


def _shell_text(message: Record) -> str:
    return f"!{as_text(message.get('command'))}\n{as_text(message.get('output'))}"

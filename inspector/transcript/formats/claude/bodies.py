"""The content of Claude Code's blocks, read on demand."""

import json
import re

from inspector.transcript.formats import images
from inspector.transcript.formats.base import as_count, as_dict, as_list, as_text
from inspector.transcript.formats.claude.blocks import (
    REASON,
    attachment_text,
    content_of,
    is_image,
    strings,
    typed_text,
)
from inspector.transcript.model import Block, BlockKind, Body, Change, Entry, FileView, Record, Todo, ToolAction

_SAVED_OUTPUT = re.compile(r"<persisted-output>\n[^\n]*saved to: ([^\n]+)")
_DECLINED = ("The user doesn't want to", "[Request interrupted by user", "<tool_use_error>Sibling tool call errored")
_READ_ONLY_AGENTS = ("Explore", "Plan", "claude-code-guide")
_COMMAND_NAME = re.compile(r"<command-name>([^<]*)")
# Commands that steer the client and say nothing about the work.
_HOUSEKEEPING = {
    *("/clear", "/compact", "/config", "/context", "/copy", "/cost", "/doctor", "/effort", "/exit", "/export"),
    *("/help", "/ide", "/login", "/logout", "/mcp", "/model", "/permissions", "/plugin", "/rename", "/resume"),
    *("/status", "/usage"),
}


def raw_blocks(record: Record) -> list[Record] | None:
    """The record's content blocks, or None if it is one block as a whole."""
    attachment = as_dict(record.get("attachment"))
    if record.get("type") == "attachment":
        return content_of(attachment, "prompt") if attachment.get("type") == "queued_command" else None
    return None if record.get("type") == "system" else content_of(record.get("message"))


def bodies(record: Record, entry: Entry) -> list[Body]:
    raws = raw_blocks(record)
    if raws is not None:
        return [_body(raw, block, record) for raw, block in zip(raws, entry.blocks, strict=False)]
    if record.get("type") == "system":
        return [Body(block, block.target) for block in entry.blocks]
    view = _file_view(as_dict(record.get("attachment")).get("content"))
    return [Body(block, attachment_text(record), file=view) for block in entry.blocks]


def arguments_text(arguments: Record) -> str:
    try:
        return "\n".join(
            f"{key}: {value if type(value) is str else json.dumps(value, ensure_ascii=False)}"
            for key, value in arguments.items()
        )
    except RecursionError:
        return "\n".join(strings(arguments))


def _body(raw: Record, block: Block, record: Record) -> Body:
    match block.kind:
        case BlockKind.CALL:
            arguments = as_dict(raw.get("input"))
            body = Body(block, arguments_text(arguments), _changes(block, arguments), _todos(block, arguments))
            body.command = as_text(arguments.get("command")) if block.action is ToolAction.RUN else ""
            body.read_only = block.action is ToolAction.AGENT and arguments.get("subagent_type") in _READ_ONLY_AGENTS
            return body
        case BlockKind.RESULT:
            return _result(raw, block, as_dict(record.get("toolUseResult")))
        case BlockKind.THINKING:
            return Body(block, as_text(raw.get("thinking")))
        case BlockKind.IMAGE:
            return Body(block, f"[{block.target}]", image_fault=image_fault(raw))
        case BlockKind.COMMAND:
            return Body(block, as_text(raw.get("text")), user_words=_slash_command(as_text(raw.get("text"))))
        case BlockKind.INJECTED if block.target.startswith("<task-notification>"):
            words = as_text(raw.get("text"))
            return Body(block, words, report=words.partition("<result>")[2].rpartition("</result>")[0])
        case BlockKind.USER:
            return Body(block, typed_text(as_text(raw.get("text"))))
    return Body(block, as_text(raw.get("text")) if raw.get("type") == "text" else "\n".join(strings(raw)) or "[…]")


def _result(raw: Record, block: Block, shown: Record) -> Body:
    parts = content_of(raw)
    words = "\n".join(f"[{part['type']}]" if is_image(part) else as_text(part.get("text")) for part in parts)
    body = Body(block, words, agent_id=as_text(shown.get("agentId")))
    if block.action is ToolAction.READ:
        body.file = _file_view(shown)
    elif block.action in (ToolAction.EDIT, ToolAction.WRITE):
        body.original = as_text(shown.get("originalFile")) or None
        body.amended = shown.get("userModified") is True
    elif block.action is ToolAction.AGENT:
        body.report = "" if shown.get("isAsync") or block.error else words
    elif task := as_dict(shown.get("task")):
        body.todos = (
            Todo(as_text(task.get("id")), as_text(task.get("subject")), as_text(task.get("status")) or "pending"),
        )
    if block.images:
        body.image_fault = next(filter(None, map(image_fault, parts)), "")
    if saved := _SAVED_OUTPUT.match(words):
        body.saved_output = saved[1].strip()
    if block.error:
        body.declined = words.startswith(_DECLINED)
        body.user_words = typed_text(words.partition(REASON)[2]) if body.declined else ""
    elif block.tool == "AskUserQuestion":
        body.user_words = _answers(shown) or typed_text(words)
    elif block.tool == "ExitPlanMode":
        body.plan = as_text(shown.get("plan")) or words.partition("## Approved Plan")[2].partition("\n")[2]
    return body


def _answers(shown: Record) -> str:
    """Each question with the user's choice, and any note that they typed beside it."""
    answers, notes = as_dict(shown.get("answers")), as_dict(shown.get("annotations"))
    said = {
        each: (as_text(answers.get(each)), as_text(as_dict(notes.get(each)).get("notes"))) for each in answers | notes
    }
    return "\n".join(f"{question} → {'; '.join(filter(None, parts))}" for question, parts in said.items() if any(parts))


def _slash_command(words: str) -> str:
    name = _COMMAND_NAME.search(words)
    if not name or name[1].strip() in _HOUSEKEEPING:
        return ""
    return f"{name[1].strip()} {words.partition('<command-args>')[2].rpartition('</command-args>')[0]}".strip()


def image_fault(raw: Record) -> str:
    source = as_dict(raw.get("source"))
    if raw.get("type") != "image" or source.get("type", "base64") != "base64":
        return ""
    return images.fault(as_text(source.get("media_type")), as_text(source.get("data")))


def _file_view(shown: object) -> FileView | None:
    file = as_dict(as_dict(shown).get("file"))
    if type(file.get("content")) is not str:
        return None
    partial = as_count(file.get("startLine")) > 1 or as_count(file.get("numLines")) < as_count(file.get("totalLines"))
    return FileView(as_text(file.get("filePath")), file["content"], partial)


def _changes(block: Block, arguments: Record) -> tuple[Change, ...]:
    if block.action is ToolAction.WRITE:
        return (Change(None, as_text(arguments.get("content"))),)
    if block.action is not ToolAction.EDIT:
        return ()
    return tuple(
        Change(as_text(edit.get("old_string")), as_text(edit.get("new_string")), bool(edit.get("replace_all")))
        for edit in map(as_dict, as_list(arguments.get("edits")) or [arguments])
        if "new_string" in edit
    )


def _todos(block: Block, arguments: Record) -> tuple[Todo, ...]:
    if block.action is not ToolAction.TODO:
        return ()
    if task := as_text(arguments.get("taskId")):
        return (Todo(task, as_text(arguments.get("subject")), as_text(arguments.get("status"))),)
    todos = map(as_dict, as_list(arguments.get("todos")))
    return tuple(Todo("", as_text(todo.get("content")), as_text(todo.get("status"))) for todo in todos)

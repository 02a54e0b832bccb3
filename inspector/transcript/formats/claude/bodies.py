"""The content of Claude Code's blocks, read on demand."""

import json
import re

from inspector.transcript.formats import images
from inspector.transcript.formats.base import number, sequence, table, text
from inspector.transcript.formats.claude.blocks import (
    REASON,
    attachment_text,
    content_of,
    is_image,
    strings,
    typed_text,
)
from inspector.transcript.model import Action, Block, Body, Change, Entry, FileView, Kind, Record, Todo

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
    attachment = table(record.get("attachment"))
    if record.get("type") == "attachment":
        return content_of(attachment, "prompt") if attachment.get("type") == "queued_command" else None
    return None if record.get("type") == "system" else content_of(record.get("message"))


def bodies(record: Record, entry: Entry) -> list[Body]:
    raws = raw_blocks(record)
    if raws is not None:
        return [_body(raw, block, record) for raw, block in zip(raws, entry.blocks, strict=False)]
    if record.get("type") == "system":
        return [Body(block, block.target) for block in entry.blocks]
    view = _file_view(table(record.get("attachment")).get("content"))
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
        case Kind.CALL:
            arguments = table(raw.get("input"))
            body = Body(block, arguments_text(arguments), _changes(block, arguments), _todos(block, arguments))
            body.command = text(arguments.get("command")) if block.action is Action.RUN else ""
            body.read_only = block.action is Action.AGENT and arguments.get("subagent_type") in _READ_ONLY_AGENTS
            return body
        case Kind.RESULT:
            return _result(raw, block, table(record.get("toolUseResult")))
        case Kind.THINKING:
            return Body(block, text(raw.get("thinking")))
        case Kind.IMAGE:
            return Body(block, f"[{block.target}]", image_fault=image_fault(raw))
        case Kind.COMMAND:
            return Body(block, text(raw.get("text")), user_words=_slash_command(text(raw.get("text"))))
        case Kind.INJECTED if block.target.startswith("<task-notification>"):
            words = text(raw.get("text"))
            return Body(block, words, report=words.partition("<result>")[2].rpartition("</result>")[0])
        case Kind.USER:
            return Body(block, typed_text(text(raw.get("text"))))
    return Body(block, text(raw.get("text")) if raw.get("type") == "text" else "\n".join(strings(raw)) or "[…]")


def _result(raw: Record, block: Block, shown: Record) -> Body:
    parts = content_of(raw)
    words = "\n".join(f"[{part['type']}]" if is_image(part) else text(part.get("text")) for part in parts)
    body = Body(block, words, agent_id=text(shown.get("agentId")))
    if block.action is Action.READ:
        body.file = _file_view(shown)
    elif block.action in (Action.EDIT, Action.WRITE):
        body.original = text(shown.get("originalFile")) or None
        body.amended = shown.get("userModified") is True
    elif block.action is Action.AGENT:
        body.report = "" if shown.get("isAsync") or block.error else words
    elif task := table(shown.get("task")):
        body.todos = (Todo(text(task.get("id")), text(task.get("subject")), text(task.get("status")) or "pending"),)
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
        body.plan = text(shown.get("plan")) or words.partition("## Approved Plan")[2].partition("\n")[2]
    return body


def _answers(shown: Record) -> str:
    """Each question with the user's choice, and any note that they typed beside it."""
    answers, notes = table(shown.get("answers")), table(shown.get("annotations"))
    said = {each: (text(answers.get(each)), text(table(notes.get(each)).get("notes"))) for each in answers | notes}
    return "\n".join(f"{question} → {'; '.join(filter(None, parts))}" for question, parts in said.items() if any(parts))


def _slash_command(words: str) -> str:
    name = _COMMAND_NAME.search(words)
    if not name or name[1].strip() in _HOUSEKEEPING:
        return ""
    return f"{name[1].strip()} {words.partition('<command-args>')[2].rpartition('</command-args>')[0]}".strip()


def image_fault(raw: Record) -> str:
    source = table(raw.get("source"))
    if raw.get("type") != "image" or source.get("type", "base64") != "base64":
        return ""
    return images.fault(text(source.get("media_type")), text(source.get("data")))


def _file_view(shown: object) -> FileView | None:
    file = table(table(shown).get("file"))
    if type(file.get("content")) is not str:
        return None
    partial = number(file.get("startLine")) > 1 or number(file.get("numLines")) < number(file.get("totalLines"))
    return FileView(text(file.get("filePath")), file["content"], partial)


def _changes(block: Block, arguments: Record) -> tuple[Change, ...]:
    if block.action is Action.WRITE:
        return (Change(None, text(arguments.get("content"))),)
    if block.action is not Action.EDIT:
        return ()
    return tuple(
        Change(text(edit.get("old_string")), text(edit.get("new_string")), bool(edit.get("replace_all")))
        for edit in map(table, sequence(arguments.get("edits")) or [arguments])
        if "new_string" in edit
    )


def _todos(block: Block, arguments: Record) -> tuple[Todo, ...]:
    if block.action is not Action.TODO:
        return ()
    if task := text(arguments.get("taskId")):
        return (Todo(task, text(arguments.get("subject")), text(arguments.get("status"))),)
    todos = map(table, sequence(arguments.get("todos")))
    return tuple(Todo("", text(todo.get("content")), text(todo.get("status"))) for todo in todos)

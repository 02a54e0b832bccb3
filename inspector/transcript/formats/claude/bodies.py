"""Reads the bodies of Claude Code's blocks on demand.

A block describes one part of a message by its kind and size. Its body adds the text, and what can be learnt from it,
such as a call's changes to a file. Beside a tool's result the client records `toolUseResult`, a structured form that it
uses for its own screen and does not send. That is called the details here.
"""

import re
from pathlib import PureWindowsPath

from inspector.transcript.formats import images
from inspector.transcript.formats.claude.blocks import (
    AGENT_MESSAGE,
    BEFORE_USERS_REASON,
    attachment_text,
    is_image,
    is_known_in_result,
    sent_strings,
    text_of,
    type_name,
)
from inspector.transcript.formats.claude.user_text import (
    INTERRUPTED,
    SKILL_START,
    TASK_NOTIFICATION,
    agent_message_in,
    typed_text,
)
from inspector.transcript.formats.values import arguments_text, as_count, as_dict, as_list, as_text, content_of
from inspector.transcript.model import (
    Block,
    BlockKind,
    Body,
    Change,
    Entry,
    FileView,
    Media,
    Record,
    Skill,
    Todo,
    ToolAction,
)

_SAVED_OUTPUT = re.compile(r"<persisted-output>\n[^\n]*saved to: ([^\n]+)")
# How the result of a call that never ran begins.
_DECLINED_STARTS = ("The user doesn't want to", INTERRUPTED, "<tool_use_error>Sibling tool call errored")
_READ_ONLY_AGENTS = ("Explore", "Plan", "claude-code-guide")
_RUNS_IN_BACKGROUND = re.compile(r"Command (?:running in background|was \w+ backgrounded\b.{0,40}?) with ID: (\w+)")
_STOPS_A_TASK = ("KillShell", "KillBash", "TaskStop")
_READS_A_TASK = ("BashOutput", "TaskOutput")
_TASK_IS_OVER = re.compile(r"<status>(?:completed|failed|killed)</status>")
_COMMAND_NAME = re.compile(r"<command-name>([^<]*)")
# Commands that steer the client and say nothing about the work.
HOUSEKEEPING_COMMANDS = {
    *("/clear", "/compact", "/config", "/context", "/copy", "/cost", "/doctor", "/effort", "/exit", "/export"),
    *("/help", "/ide", "/login", "/logout", "/mcp", "/model", "/permissions", "/plugin", "/rename", "/resume"),
    *("/status", "/usage"),
}


def content_parts(record: Record) -> list[Record] | None:
    """Return the parts of the record's content, one for each block, or None if the record is one block as a whole."""
    if record.get("type") == "system":
        return None
    if record.get("type") == "queue-operation":
        return content_of(record)
    if record.get("type") == "attachment":
        attachment = as_dict(record.get("attachment"))
        return content_of(attachment, "prompt") if attachment.get("type") == "queued_command" else None
    return content_of(record.get("message"))


def bodies(record: Record, entry: Entry) -> list[Body]:
    """Return one body for each block of the entry that was indexed from this record."""
    parts = content_parts(record)
    if parts is not None:
        return [_body(part, block, record) for part, block in zip(parts, entry.blocks, strict=False)]
    if record.get("type") == "system":
        return [Body(block, block.target) for block in entry.blocks]
    return [_attachment_body(record, block) for block in entry.blocks]


def _attachment_body(record: Record, block: Block) -> Body:
    attachment = as_dict(record.get("attachment"))
    body = Body(block, attachment_text(record), file=_file_view(attachment.get("content")))
    if block.has_skills:
        skills = [as_dict(skill) for skill in as_list(attachment.get("skills"))]
        body.skills = tuple(Skill(*(as_text(skill.get(key)) for key in Skill._fields)) for skill in skills)
    body.plan = as_text(attachment.get("planContent"))  # After its own compaction, the client attaches the plan again.
    return body


def image_fault(part: Record) -> str:
    """Return why the model API would refuse a part that is an image or a document, or "" for any other part."""
    source = as_dict(part.get("source"))
    if not is_image(part) or source.get("type", "base64") != "base64":
        return ""
    fault = images.fault if part["type"] == "image" else images.document_fault
    return fault(as_text(source.get("media_type")), as_text(source.get("data")))


def tool_references(result: Record) -> list[Record]:
    """Return the references to tools in the result of a search for tools, by the API or by the client."""
    found = result.get("content")
    parts = as_list(found.get("tool_references")) if type(found) is dict else as_list(found)
    return [part for part in map(as_dict, parts) if part.get("type") == "tool_reference"]


def _tool_names(result: Record) -> tuple[str, ...]:
    return tuple(as_text(part.get("tool_name")) for part in tool_references(result))


def _media(parts: list[Record]) -> tuple[Media, ...]:
    return tuple(
        images.describe(as_text(as_dict(part.get("source")).get("data")), is_document=part["type"] == "document")
        for part in parts
        if is_image(part)
    )


def _body(part: Record, block: Block, record: Record) -> Body:
    text = text_of(part)
    match block.kind:
        case BlockKind.CALL:
            call = _call_body(as_dict(part.get("input")), block)
            call.branch = as_text(record.get("gitBranch"))
            return call
        case BlockKind.RESULT:
            return _result_body(part, block, as_dict(record.get("toolUseResult")))
        case BlockKind.THINKING:
            return Body(block, as_text(part.get("thinking")))
        case BlockKind.IMAGE:
            return Body(block, f"[{block.target}]", image_fault=image_fault(part), media=_media([part]))
        case BlockKind.ERROR if details := as_text(record.get("errorDetails")):
            return Body(
                block, f"{text}\n{details}"
            )  # The client has reworded the error, and these are the API's words.
        case BlockKind.COMMAND:
            return Body(block, text, user_words=_slash_command(text))
        case BlockKind.INJECTED if block.target.startswith(TASK_NOTIFICATION):
            return Body(block, text, report=_inside_tag(text, "result"), ended_task=_inside_tag(text, "task-id"))
        case BlockKind.INJECTED if block.tool == AGENT_MESSAGE:
            sender, words = agent_message_in(typed_text(text)) or ("", text)
            return Body(block, text, report=words, sender=sender)
        case BlockKind.INJECTED if block.has_skills:
            folder = text.removeprefix(SKILL_START).partition("\n")[0].strip()
            return Body(block, text, skills=(Skill(PureWindowsPath(folder).name, folder, text),))
        case BlockKind.USER:
            return Body(block, typed_text(text))
    if part.get("type") == "text":
        return Body(block, text)
    body = Body(block, "\n".join(sent_strings(part)) or "[…]")
    if block.tool.endswith("_tool_use"):
        body.server_call_id = as_text(part.get("id"))
    elif block.tool.endswith("tool_result"):  # Some providers put a plain `tool_result` into the reply.
        body.server_result_id = as_text(part.get("tool_use_id"))
        body.tool_references = _tool_names(part)
    return body


def _call_body(arguments: Record, block: Block) -> Body:
    body = Body(block, arguments_text(arguments))
    match block.action:
        case ToolAction.WRITE:
            body.changes = (Change(None, as_text(arguments.get("content"))),)
        case ToolAction.EDIT:
            body.changes = _edits(arguments)
        case ToolAction.TODO:
            body.todos = _todos(arguments)
        case ToolAction.RUN:
            body.command = as_text(arguments.get("command"))
        case ToolAction.AGENT:
            body.read_only = arguments.get("subagent_type") in _READ_ONLY_AGENTS
    return body


def _result_body(part: Record, block: Block, details: Record) -> Body:
    inner_parts = content_of(part)
    text = "\n".join(map(_text_in_result, inner_parts))
    body = Body(block, text, agent_id=as_text(details.get("agentId")))
    if block.action is ToolAction.READ:
        body.file = _file_view(details)
    elif block.action in (ToolAction.EDIT, ToolAction.WRITE):
        body.original = as_text(details.get("originalFile")) or None
        body.amended = details.get("userModified") is True
    elif block.action is ToolAction.AGENT:
        # A subagent that runs in the background reports later, in a notification.
        body.report = "" if details.get("isAsync") or block.error else text
    elif task := as_dict(details.get("task")):
        status = as_text(task.get("status")) or "pending"
        body.todos = (Todo(as_text(task.get("id")), as_text(task.get("subject")), status),)
    body.tool_references = _tool_names(part)
    if block.images:
        body.media = _media(inner_parts)
        faults = (image_fault(inner) for inner in inner_parts)
        body.image_fault = next((fault for fault in faults if fault), "")
    if started := _RUNS_IN_BACKGROUND.match(text):
        body.started_task = started[1]
    elif task_id := as_text(details.get("backgroundTaskId")):
        body.started_task = task_id
    elif details.get("isAsync"):
        body.started_task = body.agent_id
    elif block.tool in _STOPS_A_TASK or (block.tool in _READS_A_TASK and _TASK_IS_OVER.search(text)):
        body.ended_task = block.target  # That is the call's first argument, the task's id.
    if saved := _SAVED_OUTPUT.match(text):
        body.saved_output = saved[1].strip()
    if block.error:
        body.declined = text.startswith(_DECLINED_STARTS)
        if body.declined:
            _, _, reason = text.partition(BEFORE_USERS_REASON)
            body.user_words = typed_text(reason)
    elif block.tool == "AskUserQuestion":
        body.user_words = _answers(details) or typed_text(text)
        body.options = _options(details)
    elif block.tool == "ExitPlanMode":
        body.plan = as_text(details.get("plan")) or _below_heading(text, "## Approved Plan")
    return body


def _text_in_result(part: Record) -> str:
    if is_image(part):
        return f"[{part['type']}]"
    return text_of(part) if is_known_in_result(part) else "\n".join([f"[{type_name(part)}]", *sent_strings(part)])


def _answers(details: Record) -> str:
    """Return a line for each question, with the user's choice and any note that they typed beside it."""
    choices, annotations = as_dict(details.get("answers")), as_dict(details.get("annotations"))
    lines = []
    for question in choices | annotations:
        choice = as_text(choices.get(question))
        note = as_text(as_dict(annotations.get(question)).get("notes"))
        answer = "; ".join(words for words in (choice, note) if words)
        if answer:
            lines.append(f"{question} → {answer}")
    return "\n".join(lines)


def _options(details: Record) -> str:
    """Return a line for each question that was put to the user, with its numbered options and their descriptions."""
    lines = []
    for question in map(as_dict, as_list(details.get("questions"))):
        options = [
            f"({number}) {as_text(option.get('label'))}: {as_text(option.get('description'))}".removesuffix(": ")
            for number, option in enumerate(map(as_dict, as_list(question.get("options"))), 1)
        ]
        if options:
            lines.append(" ".join([as_text(question.get("question")), *options]))
    return "\n".join(lines)


def _slash_command(text: str) -> str:
    """Return a slash command as the user typed it, or "" if there is none or it is only housekeeping."""
    match = _COMMAND_NAME.search(text)
    if not match or match[1].strip() in HOUSEKEEPING_COMMANDS:
        return ""
    return f"{match[1].strip()} {_inside_tag(text, 'command-args')}".strip()


def _inside_tag(text: str, tag: str) -> str:
    _, _, after_opening = text.partition(f"<{tag}>")
    inside, _, _ = after_opening.rpartition(f"</{tag}>")
    return inside


def _below_heading(text: str, heading: str) -> str:
    _, _, after_heading = text.partition(heading)
    _, _, below = after_heading.partition("\n")
    return below


def _file_view(details: object) -> FileView | None:
    file = as_dict(as_dict(details).get("file"))
    if type(file.get("content")) is not str:
        return None
    partial = as_count(file.get("startLine")) > 1 or as_count(file.get("numLines")) < as_count(file.get("totalLines"))
    return FileView(as_text(file.get("filePath")), file["content"], partial)


def _edits(arguments: Record) -> tuple[Change, ...]:
    edits = [as_dict(edit) for edit in as_list(arguments.get("edits"))] or [arguments]
    return tuple(
        Change(as_text(edit.get("old_string")), as_text(edit.get("new_string")), bool(edit.get("replace_all")))
        for edit in edits
        if "new_string" in edit
    )


def _todos(arguments: Record) -> tuple[Todo, ...]:
    if task_id := as_text(arguments.get("taskId")):
        return (Todo(task_id, as_text(arguments.get("subject")), as_text(arguments.get("status"))),)
    todos = [as_dict(todo) for todo in as_list(arguments.get("todos"))]
    return tuple(Todo("", as_text(todo.get("content")), as_text(todo.get("status"))) for todo in todos)

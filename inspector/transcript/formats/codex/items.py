"""Reads the items of a Codex transcript: the messages, reasoning, tool calls and results that are sent to the model.

A block describes one piece of an item by its kind and size. A body holds a block together with its text, so the same
functions serve both for indexing a file and for showing its content.
"""

import re

from inspector.transcript import deep_json, safe_json
from inspector.transcript.formats import images
from inspector.transcript.formats.codex import scripts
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
    CARRIED_SETUP,
    PREVIEW_CHARS,
    Block,
    BlockKind,
    Body,
    Change,
    Record,
    Todo,
    ToolAction,
)

_KNOWN_PARTS = ("text", "input_text", "output_text", "input_image")
# What each tool does, and the argument that names its target.
_TOOLS = {
    "exec_command": (ToolAction.RUN, "cmd"),
    "shell": (ToolAction.RUN, "command"),
    "shell_command": (ToolAction.RUN, "command"),
    "local_shell_call": (ToolAction.RUN, "command"),
    "view_image": (ToolAction.READ, "path"),
    "update_plan": (ToolAction.TODO, "explanation"),
    "spawn_agent": (ToolAction.AGENT, "message"),
}
_EXIT_CODE = re.compile(r'^(?:Process exited with code |Exit code: )(-?\d+)|"exit_code": ?(-?\d+)', re.MULTILINE)
# The `apply_patch` tool takes one text, in which a line such as "*** Update File: a.py" opens each file's hunks.
_PATCHED_FILE = re.compile(r"^\*\*\* (?P<operation>Add|Update|Delete) File: (?P<path>.+)\n?", re.MULTILINE)
_PATCHED_PATH = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_HUNK_HEADING = re.compile(r"^@@.*\n", re.MULTILINE)
_AFTER_IDE_CONTEXT = "## My request for Codex:"  # An IDE puts its own context before this, and the prompt after.
_BYTES_PER_BASE64_CHAR = 0.75
_ENCRYPTED_SUMMARY_TYPES = ("compaction", "compaction_summary", "context_compaction")
# How the setup starts that Codex sends in the user's role.
_SETUP_OPENINGS = ("<environment_context>", "# AGENTS.md instructions", "<user_instructions>", "<recommended_plugins>")
_FAILURE_OPENINGS = ("apply_patch verification failed", "Script failed")


def item_bodies(item: Record) -> list[Body]:
    """Return the bodies of an item, or none if its type is unknown. Text in the user's role counts as injected."""
    item_type = as_text(item.get("type"))
    if item_type == "message":
        return _message_bodies(item)
    if item_type == "reasoning":
        text = "\n".join(as_text(part.get("text")) for part in content_of(item, "summary") + content_of(item))
        encrypted = as_text(item.get("encrypted_content"))
        return [Body(Block(BlockKind.THINKING, len(text), signature=len(encrypted)), text)]
    if item_type == "additional_tools":
        return [_text_body(BlockKind.SETUP, deep_json.dumps(item.get("tools")), "tools")]
    if item_type == "agent_message":  # Another agent of the same session sent it.
        return _message_bodies(item | {"role": "user"}, "agent message")
    if item_type in _ENCRYPTED_SUMMARY_TYPES:
        size = int(len(as_text(item.get("encrypted_content"))) * _BYTES_PER_BASE64_CHAR)
        return [Body(Block(BlockKind.SUMMARY, size), "[Codex stores this summary encrypted]", is_encrypted=True)]
    if item_type.endswith("_output"):
        return [_result_body(item)]
    if item_type.endswith("_call") and as_text(item.get("call_id")):
        return [_call_body(item)]
    if item_type.endswith("_call"):  # The server ran it, and its result is not recorded.
        return [_text_body(BlockKind.INJECTED, arguments_text(as_dict(item.get("action"))), item_type)]
    return []


def prompt_bodies(item: Record) -> list[Body]:
    """Return the bodies of an item that is known to hold a prompt, with what the user typed marked as theirs."""
    bodies = _message_bodies(item)
    for body, part in zip(bodies, content_of(item), strict=True):
        typed = as_text(part.get("text")).rpartition(_AFTER_IDE_CONTEXT)[2].strip()
        is_image_tag = typed.startswith(("<image", "</image>"))  # Codex puts these around each image.
        if body.block.kind is BlockKind.INJECTED and typed and not is_image_tag:
            body.block.kind, body.block.target, body.block.tool = BlockKind.USER, typed[:PREVIEW_CHARS], ""
            body.text = typed
    return bodies


def start_of_prompt(text: str) -> str:
    """Return what the block of a prompt with this text keeps of it."""
    return text.rpartition(_AFTER_IDE_CONTEXT)[2].strip()[:PREVIEW_CHARS]


def summary_bodies(item: Record) -> list[Body]:
    """Return the one body of an item that is known to hold a summary."""
    if is_encrypted_summary(item):
        return item_bodies(item)
    text = "\n".join(as_text(part.get("text")) for part in content_of(item))
    return [Body(Block(BlockKind.SUMMARY, len(text)), text)]


def is_encrypted_summary(item: Record) -> bool:
    """Return whether the item is a summary that only OpenAI's servers can read."""
    return item.get("type") in _ENCRYPTED_SUMMARY_TYPES


def mark_as_setup(blocks: tuple[Block, ...]) -> None:
    """Given the blocks of an item before a context's first reply, mark them if they are what Codex opens one with."""
    if blocks and (blocks[0].kind is BlockKind.SETUP or blocks[0].target.startswith(_SETUP_OPENINGS)):
        for block in blocks:
            block.kind, block.tool = BlockKind.SETUP, CARRIED_SETUP


def user_message(text: str) -> Record:
    """Return an item that holds this text in the user's role."""
    return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}


def _message_bodies(item: Record, label: str = "instructions") -> list[Body]:
    """Return a body for each part of a message. `label` says what kind of text it is, unless it is the model's."""
    if item.get("role") == "assistant":
        kind, label = BlockKind.TEXT, ""
    elif item.get("role") == "user":
        kind = BlockKind.INJECTED
    else:
        kind = BlockKind.SETUP
    bodies = []
    for part in content_of(item):
        unknown_type = unknown_type_in([part], _KNOWN_PARTS)
        if is_image(part):
            bodies.append(Body(Block(BlockKind.IMAGE, 0, "image", images=(_pixels(part),)), "[image]"))
        elif unknown_type and "text" not in part:  # These are nobody's words.
            bodies.append(
                _text_body(BlockKind.INJECTED if kind is BlockKind.TEXT else kind, text_or_fields(part), unknown_type)
            )
            bodies[-1].block.target, bodies[-1].block.unknown_type = "", unknown_type
        else:
            bodies.append(_text_body(kind, as_text(part.get("text")), label))
            bodies[-1].block.unknown_type = unknown_type
    return bodies


def _text_body(kind: BlockKind, text: str, label: str) -> Body:
    return Body(Block(kind, len(text), text[:PREVIEW_CHARS].strip(), tool=label), text)


def _call_body(item: Record) -> Body:
    name = as_text(item.get("name") or item.get("type"))
    # The arguments are an object, or JSON in a string, or free text such as a patch.
    raw_input = as_text(item.get("arguments") or item.get("input"))
    try:
        arguments = as_dict(item.get("action") or item.get("arguments")) or as_dict(safe_json.loads(raw_input))
    except ValueError:
        arguments = {}
    first_key = next(iter(arguments), "")
    action, target_key = _TOOLS.get(name, (ToolAction.OTHER, first_key))
    target = scripts.command_text(arguments.get(target_key, raw_input))[: scripts.TARGET_CHARS]
    text = arguments_text(arguments) or raw_input
    body = Body(Block(BlockKind.CALL, len(raw_input or text), target, as_text(item["call_id"]), name, action), text)
    if name == "apply_patch":
        _describe_patch(body, as_text(arguments.get("input")) or raw_input)
    elif name == "exec":
        _describe_script(body, raw_input)
    elif action is ToolAction.RUN:
        body.command = scripts.command_text(arguments.get(target_key))
    elif action is ToolAction.TODO:
        steps = [as_dict(step) for step in as_list(arguments.get("plan"))]
        body.todos = tuple(Todo("", as_text(step.get("step")), as_text(step.get("status"))) for step in steps)
    return body


def _describe_script(body: Body, script: str) -> None:
    """Make a call's body name the files that its script patches, or else the commands that it runs."""
    body.todos = scripts.todos_in(script)
    body.command = "; ".join(scripts.commands_in(script))
    if body.command:
        body.block.action, body.block.target = ToolAction.RUN, body.command[: scripts.TARGET_CHARS]
    elif body.todos:
        body.block.action, body.block.target = ToolAction.TODO, ""
    _describe_patch(body, "\n".join(scripts.patches_in(script)))


def _describe_patch(body: Body, patch: str) -> None:
    """Make a call's body name every file of its patch, and hold the changes to the first of them."""
    first_file = _PATCHED_FILE.search(patch)
    if not first_file:
        return
    is_new_file = first_file["operation"] == "Add"
    block = body.block
    block.action = ToolAction.WRITE if is_new_file else ToolAction.EDIT
    block.target = first_file["path"].strip()
    unique_paths = dict.fromkeys(path.strip() for path in _PATCHED_PATH.findall(patch))
    block.more_targets = tuple(path for path in unique_paths if path != block.target)

    hunks_of_first_file, _, _ = patch[first_file.end() :].partition("\n*** ")
    changes = []
    for hunk in _HUNK_HEADING.split(hunks_of_first_file):
        if hunk.startswith((" ", "+", "-", "\n")):
            old, new = _side_of_hunk(hunk, "-"), _side_of_hunk(hunk, "+")
            changes.append(Change(None, new + "\n") if is_new_file else Change(old, new))
    body.changes = tuple(changes)


def _side_of_hunk(hunk: str, mark: str) -> str:
    """Return the text before the change for the mark "-", or after it for "+"."""
    return "\n".join(line[1:] for line in hunk.removesuffix("\n").split("\n") if line[:1] in (mark, " ", ""))


def _result_body(item: Record) -> Body:
    text = item.get("output")
    pixels: tuple[int, ...] = ()
    unknown_type = ""
    if type(text) is not str:
        parts = content_of(item, "output")
        text = "\n".join("[image]" if is_image(part) else text_or_fields(part) for part in parts)
        pixels = tuple(_pixels(part) for part in parts if is_image(part))
        unknown_type = unknown_type_in(parts, _KNOWN_PARTS)
    if "tools" in item:  # It is the result of a search for tools.
        text = deep_json.dumps(item["tools"])
    block = Block(
        BlockKind.RESULT,
        len(text),
        call_id=as_text(item.get("call_id")),
        error=_reports_failure(text),
        images=pixels,
        unknown_type=unknown_type,
    )
    return Body(block, text)


def _reports_failure(output: str) -> bool:
    """Judge a result by its text, as Codex records no flag. An exit code stands at the start, or at the end of JSON."""
    exit_code = _EXIT_CODE.search(output[:200])
    if not exit_code and output.startswith('{"output"'):
        exit_code = _EXIT_CODE.search(output[-100:])
    if exit_code:
        return (exit_code[1] or exit_code[2]) != "0"
    return output.startswith(_FAILURE_OPENINGS)


def is_image(part: Record) -> bool:
    """Return whether a part of a message or of a tool's output is an image."""
    return part.get("type") == "input_image"


def _pixels(part: Record) -> int:
    start_of_url = as_text(part.get("image_url"))[:100]  # "data:image/png;base64,…"
    _, _, start_of_data = start_of_url.partition(",")
    return images.pixels(start_of_data)

"""The content of the items that Codex sends. A body holds its slim block, so one function gives both."""

import re

import orjson

from inspector.transcript.formats import images
from inspector.transcript.formats.base import as_dict, as_list, as_text
from inspector.transcript.formats.claude.blocks import content_of
from inspector.transcript.formats.claude.bodies import arguments_text
from inspector.transcript.model import PREVIEW_CHARS, Block, BlockKind, Body, Change, Record, Todo, ToolAction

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
_PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?", re.MULTILINE)
_PATCHED_PATH = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_AFTER_IDE_CONTEXT = "## My request for Codex:"
_BYTES_IN_BASE64 = 0.75


def item_bodies(item: Record) -> list[Body]:
    kind = as_text(item.get("type"))
    if kind == "message":
        return _message(item)
    if kind == "reasoning":
        words = "\n".join(as_text(part.get("text")) for part in content_of(item, "summary") + content_of(item))
        return [
            Body(Block(BlockKind.THINKING, len(words), signature=len(as_text(item.get("encrypted_content")))), words)
        ]
    if kind.endswith("_output"):
        return [_result(item)]
    if kind.endswith("_call") and as_text(item.get("call_id")):
        return [_call(item)]
    if kind.endswith("_call"):  # The server ran it, and its result is not recorded.
        return [_words(BlockKind.INJECTED, arguments_text(as_dict(item.get("action"))), kind)]
    return []


def prompt_bodies(item: Record) -> list[Body]:
    """A user-role item that is known to hold a prompt. Codex puts tags around its images."""
    found = _message(item)
    for body in found:
        typed = body.text.rpartition(_AFTER_IDE_CONTEXT)[2].strip()
        if body.block.kind is BlockKind.INJECTED and typed and not typed.startswith(("<image", "</image>")):
            body.block, body.text = Block(BlockKind.USER, body.block.size, typed[:PREVIEW_CHARS]), typed
    return found


def compaction_bodies(payload: Record) -> list[Body]:
    """The summary, then the messages that stay beside it."""
    history, summary = list(map(as_dict, as_list(payload.get("replacement_history")))), as_text(payload.get("message"))
    encrypted = sum(len(as_text(item.get("encrypted_content"))) for item in history)
    size = len(summary) or int(encrypted * _BYTES_IN_BASE64)
    kept = [body for item in history if item.get("type") == "message" for body in _message(item, "kept message")]
    return [
        Body(Block(BlockKind.SUMMARY, size), summary or "[Codex stores this summary encrypted]"),
        *(body for body in kept if not summary or summary not in body.text),
    ]


def _message(item: Record, source: str = "instructions") -> list[Body]:
    role = item.get("role")
    kind = BlockKind.TEXT if role == "assistant" else BlockKind.INJECTED if role == "user" else BlockKind.SETUP
    return [
        Body(Block(BlockKind.IMAGE, 0, "image", images=(_pixels(part),)), "[image]")
        if _is_image(part)
        else _words(kind, as_text(part.get("text")), "" if kind is BlockKind.TEXT else source)
        for part in content_of(item)
    ]


def _words(kind: BlockKind, words: str, source: str) -> Body:
    return Body(Block(kind, len(words), words[:PREVIEW_CHARS].strip(), tool=source), words)


def _call(item: Record) -> Body:
    name, written = as_text(item.get("name") or item.get("type")), as_text(item.get("arguments") or item.get("input"))
    try:
        arguments = as_dict(item.get("action") or item.get("arguments")) or as_dict(orjson.loads(written))
    except orjson.JSONDecodeError:
        arguments = {}
    action, key = _TOOLS.get(name, (ToolAction.OTHER, next(iter(arguments), "")))
    named = arguments.get(key, written)
    words = list(map(as_text, as_list(named)))
    target = words[2] if len(words) == 3 and words[1] in ("-lc", "-c") else as_text(named) or " ".join(words)
    shown = arguments_text(arguments) or written
    block = Block(
        BlockKind.CALL, len(written or shown), target[: 2 * PREVIEW_CHARS], as_text(item["call_id"]), name, action
    )
    body = Body(block, shown)
    if name == "apply_patch":
        _describe_patch(body, as_text(arguments.get("input")) or written)
    elif action is ToolAction.TODO:
        steps = map(as_dict, as_list(arguments.get("plan")))
        body.todos = tuple(Todo("", as_text(step.get("step")), as_text(step.get("status"))) for step in steps)
    return body


def _describe_patch(body: Body, patch: str) -> None:
    """The changes are those of the first file, which is the target."""
    found = _PATCHED_FILE.search(patch)
    if not found:
        return
    hunks = re.split(r"^@@.*\n", patch[found.end() :].partition("\n*** ")[0], flags=re.MULTILINE)
    sides = [(_side(hunk, "-"), _side(hunk, "+")) for hunk in hunks if hunk.startswith((" ", "+", "-", "\n"))]
    added = found[1] == "Add"
    body.block.action, body.block.target = ToolAction.WRITE if added else ToolAction.EDIT, found[2].strip()
    paths = dict.fromkeys(path.strip() for path in _PATCHED_PATH.findall(patch))
    body.block.more_targets = tuple(path for path in paths if path != body.block.target)
    body.changes = tuple(Change(None, new + "\n") if added else Change(old, new) for old, new in sides)


def _side(hunk: str, mark: str) -> str:
    return "\n".join(line[1:] for line in hunk.removesuffix("\n").split("\n") if line[:1] in (mark, " ", ""))


def _result(item: Record) -> Body:
    parts = content_of(item, "output")
    words = "\n".join("[image]" if _is_image(part) else as_text(part.get("text")) for part in parts)
    code = _EXIT_CODE.search(words[:200]) or (words.startswith('{"output"') and _EXIT_CODE.search(words[-100:]))
    failed = (code[1] or code[2]) != "0" if code else words.startswith("apply_patch verification failed")
    pixels = tuple(_pixels(part) for part in parts if _is_image(part))
    return Body(
        Block(BlockKind.RESULT, len(words), call_id=as_text(item.get("call_id")), error=failed, images=pixels), words
    )


def _is_image(part: Record) -> bool:
    return part.get("type") == "input_image"


def _pixels(part: Record) -> int:
    return images.pixels(as_text(part.get("image_url"))[:100].partition(",")[2])

"""Finds what an `exec` call did. Most of Codex's models run their tools from a JavaScript program in such a call.

There are two witnesses. The script's string literals show the commands and patches that it was meant to run. The events
that Codex records while it runs show what really ran, with exit codes, even if the script computed its arguments.
"""

import re
from dataclasses import dataclass, field

from inspector.transcript.formats.values import as_dict, as_list, as_text
from inspector.transcript.model import PREVIEW_CHARS, Block, Record, Todo, ToolAction

SCRIPT_TOOLS = ("exec", "wait")  # `wait` goes on with a script that has not ended yet.
TARGET_CHARS = 2 * PREVIEW_CHARS

_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
_COMMAND = re.compile(rf"""\b(?:cmd|command)["']?\s*+:\s*+({_STRING})""", re.DOTALL)
_PATCH = re.compile(rf"""(String\.raw)?(?=["'`]\s?\*\*\* Begin Patch)({_STRING})""", re.DOTALL)
_STEP = re.compile(rf"""\bstep["']?\s*+:\s*+({_STRING})\s*+,\s*+["']?status["']?\s*+:\s*+({_STRING})""", re.DOTALL)
_ESCAPE = re.compile(r"\\(u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|[^u])")  # Half of a surrogate pair stays as it is spelled.
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_SHELL_FLAGS = ("-lc", "-c", "-Command")


def commands_in(script: str) -> list[str]:
    """Return the shell commands that the script spells out."""
    if "tools.exec_command" not in script and "tools.shell" not in script:
        return []
    return [_value_of(literal) for literal in _COMMAND.findall(script)]


def patches_in(script: str) -> list[str]:
    """Return the patches that the script spells out."""
    if "apply_patch" not in script:
        return []
    return [literal[1:-1] if is_raw else _value_of(literal) for is_raw, literal in _PATCH.findall(script)]


def todos_in(script: str) -> tuple[Todo, ...]:
    """Return the to-do list that the script sets, if any."""
    if "tools.update_plan" not in script:
        return ()
    return tuple(Todo("", _value_of(step), _value_of(status)) for step, status in _STEP.findall(script))


def _value_of(literal: str) -> str:
    def unescaped(match: re.Match[str]) -> str:
        escape = match[1]
        return chr(int(escape[1:], 16)) if len(escape) > 1 else _ESCAPED.get(escape, escape)

    return _ESCAPE.sub(unescaped, literal[1:-1])


def command_text(command: object) -> str:
    """Return a command as text. It may be a list of words, of which `bash -lc SCRIPT` gives the script."""
    words = [as_text(word) for word in as_list(command)]
    if len(words) >= 3 and words[-2] in _SHELL_FLAGS and all(word.startswith("-") for word in words[1:-2]):
        return words[-1]
    return as_text(command) or " ".join(words)


@dataclass
class ScriptRun:
    """What the events say about one script so far."""

    call: Block
    commands: list[str] = field(default_factory=list)
    command_failed: bool = False
    changed_files: bool = False
    patch_failed: bool = False

    def add_command(self, event: Record) -> None:
        """Take in the event of a command that has ended."""
        self.commands.append(command_text(event.get("command")))
        self.command_failed |= bool(event.get("exit_code")) or event.get("status") in ("failed", "declined")

    def add_patch(self, event: Record) -> list[tuple[str, bool]]:
        """Take in the event of a patch. Return each file that it changed, and whether that file is new."""
        if event.get("success") is False or event.get("status") in ("failed", "declined"):
            self.patch_failed = True
            return []
        self.changed_files = True
        changed = []
        for path, change in as_dict(event.get("changes")).items():
            changed.append((path, as_dict(change).get("type") == "add"))
            if moved_to := as_text(as_dict(change).get("move_path")):
                changed.append((moved_to, True))
        return changed

    @property
    def failed(self) -> bool:
        """Whether the call's result counts as a failure. One that changed files does not, or they would be missed."""
        return not self.changed_files and (self.patch_failed or self.command_failed)

    def describe_commands(self) -> None:
        """Make the call name the commands that ran, unless it names files."""
        if self.call.action not in (ToolAction.EDIT, ToolAction.WRITE):
            self.call.action, self.call.target = ToolAction.RUN, "; ".join(self.commands)[:TARGET_CHARS]

    def describe_files(self, changed: list[tuple[str, bool]]) -> None:
        """Make the call name these files too. Events give absolute paths, of which the script may have the ends."""
        call = self.call
        for path, is_new in changed:
            if call.action not in (ToolAction.EDIT, ToolAction.WRITE):
                call.action, call.target = ToolAction.WRITE if is_new else ToolAction.EDIT, path
            elif not any(_is_end_of(path, known) for known in (call.target, *call.more_targets)):
                call.more_targets += (path,)


def _is_end_of(path: str, end: str) -> bool:
    return f"/{path}".replace("\\", "/").endswith(f"/{end.removeprefix('./')}".replace("\\", "/"))

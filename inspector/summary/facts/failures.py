"""Calls that failed, and what became of them."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from inspector.summary.facts import shell
from inspector.summary.facts.names import base_name, is_file_name
from inspector.summary.layout import gist
from inspector.text import one_line, sanitise_for_terminal
from inspector.transcript.model import Block, ToolAction

_TELLING = re.compile(r"error|fail|panic|fatal|exception|denied|not found|undefined|cannot|no such|\.\w+:\d+:", re.I)
_NOISE = re.compile(
    r"exit (?:code|status) \d+$|traceback \(most|fail$|=+ (?:failures|errors) =+$|--- pass|=== run|ok\s"
    r"|.{0,300} passed +\[|=+ test session",
    re.I,
)
_TAG = re.compile(r"</?(?:tool_use_error|error)>")
# A pipe hides a command's exit status, but test runners and compilers say it in words too.
_FAILED_ANYWAY = re.compile(r"\n(?:--- FAIL|FAIL\b|FAILED |error(?:\[E\d+\])?: |npm ERR!)|[ \n][1-9]\d{0,5} failed\b")
_KEPT_CHARS = 1_500  # of each end of a failure's output
_CHANGING = (ToolAction.EDIT, ToolAction.WRITE)
_MOST_EDITED = 3


class Attempt(NamedTuple):
    what: str
    scope: str = ""  # the path that a check was limited to

    def by_name(self) -> "Attempt":
        """A file is the same one from whichever folder it is named."""
        name = base_name(self.scope)
        return Attempt(self.what, name) if is_file_name(name) else self


@dataclass
class Failure:
    call: Block
    output: str
    round: int
    attempts: tuple[Attempt, ...]
    times: int = 1
    fixed: bool = False
    superseded: bool = False  # the same attempt failed again, in another way
    reaction: str = ""  # what the assistant said next
    edited: list[str] = field(default_factory=list)  # the files changed before it was tried again

    @property
    def key(self) -> tuple[Attempt, ...]:
        """Equal for failures of the same thing."""
        return tuple(attempt.by_name() for attempt in self.attempts)

    @property
    def lasting(self) -> bool:
        """A failed look around is over when the work moves on; a failed check or edit is not."""
        action = self.call.action
        return action in _CHANGING or (action is ToolAction.RUN and shell.is_check(self.call.target))

    @cached_property
    def message(self) -> str:
        lines = list(
            dict.fromkeys(filter(None, map(str.strip, _TAG.sub("", sanitise_for_terminal(self.output)).split("\n"))))
        )
        if self.call.action is not ToolAction.RUN:
            return one_line(lines[0], 160) if lines else "no output"
        useful = [line for line in lines if not _NOISE.match(line)] or lines
        telling = [line for line in useful if _TELLING.search(line[:300])]
        if len(telling) == 1:  # The cause tends to stand on the line after the verdict.
            telling = useful[useful.index(telling[0]) :][:2]
        chosen = [*telling[:2], *telling[2:][-1:]] or useful[-2:]
        return " | ".join(one_line(line, 140) for line in chosen) or "no output"

    def passes_in(self, passing: Collection[Attempt]) -> bool:
        return all(any(each in passing for each in _covering(attempt)) for attempt in self.attempts)

    def describe(self, folder: str) -> str:
        call = self.call
        target = one_line(shell.without_detour(call.target, folder).removeprefix(f"{folder}/"), 110)
        what = f"`{target}`" if call.action is ToolAction.RUN else f"{call.tool or 'A call'} {target}".strip()
        return f"{what} failed{f' {self.times} times' if self.times > 1 else ''}: {self.message}"

    def sequel(self, fixed: bool) -> str:
        parts = [f"The assistant: “{gist(self.reaction, 200)}”"] if self.reaction else []
        if self.edited:
            parts.append(f"Then changed {', '.join(self.edited)}.")
        return " ".join([*parts, "A later try worked."] if fixed else parts)


def attempts(call: Block) -> tuple[Attempt, ...]:
    """Calls that share one of these try the same thing."""
    if call.action is ToolAction.RUN:
        return _command_attempts(call.target)
    if call.action in _CHANGING:
        return (Attempt(f"change {call.target}"),)
    return (Attempt(f"{call.tool} {base_name(call.target) if call.action is ToolAction.READ else ''}"),)


@lru_cache(maxsize=4096)
def _command_attempts(command: str) -> tuple[Attempt, ...]:
    found = []
    for step in shell.work_of(command):
        if step.checks:
            paths = [word for word in step.arguments if word[0] not in "-'0123456789>" and set(word) & set("/.")]
            scopes = [path.partition("::")[0].strip("./") for path in paths]
            found += [Attempt(step.program, scope) for scope in scopes or [""]]
    others = shell.work_of(command) or shell.steps(command)
    return tuple(found or [Attempt(step.program) for step in others] or [Attempt(command)])


@lru_cache(maxsize=4096)
def _covering(attempt: Attempt) -> set[Attempt]:
    """A check of a folder, or of everything, covers the checks of what is in it."""
    parts = attempt.scope.split("/")
    return {attempt.by_name(), *(Attempt(attempt.what, "/".join(parts[:length])) for length in range(len(parts) + 1))}


def may_fail_quietly(call: Block) -> bool:
    return call.action is ToolAction.RUN and ("|" in call.target or ";" in call.target) and shell.is_check(call.target)


def failed_quietly(call: Block, output: str) -> bool:
    return may_fail_quietly(call) and bool(_FAILED_ANYWAY.search(f"\n{output[-2 * _KEPT_CHARS :]}"))


class Failures:
    def __init__(self) -> None:
        self.all: list[Failure] = []
        self._passed: dict[Attempt, int] = {}  # how many failures preceded its last success
        self._latest: dict[tuple[Attempt, ...], tuple[int, Failure]] = {}

    def failed(self, call: Block, output: str, round: int) -> None:
        if len(output) > 2 * _KEPT_CHARS:
            output = f"{output[:_KEPT_CHARS]}\n{output[-_KEPT_CHARS:]}"
        failure = Failure(call, output, round, attempts(call))
        if (latest := self._latest.get(failure.key)) and not self._is_fixed(*latest):
            latest[1].superseded = True
            if latest[1].output == output:
                failure.times, failure.edited, latest[1].times = latest[1].times + 1, latest[1].edited, 0
                failure.reaction = latest[1].reaction
        self._latest[failure.key] = len(self.all), failure
        self.all.append(failure)

    def succeeded(self, call: Block) -> None:
        if not self.all:
            return
        for attempt in attempts(call):
            self._passed[attempt] = len(self.all)
            if attempt.scope:
                self._passed[attempt.by_name()] = len(self.all)
        if call.action in _CHANGING:
            last, name = self.all[-1], base_name(call.target)
            fresh = len(last.edited) < _MOST_EDITED and name not in last.edited
            if fresh and last.lasting and not self._is_fixed(len(self.all) - 1, last):
                last.edited.append(name)

    def said(self, text: str, round: int) -> None:
        if self.all and (last := self.all[-1]).round == round - 1 and not last.reaction:
            last.reaction = text[:_KEPT_CHARS]

    def finish(self) -> list[Failure]:
        for position, failure in enumerate(self.all):
            failure.fixed = self._is_fixed(position, failure)
        return [failure for failure in self.all if failure.times]

    def _is_fixed(self, position: int, failure: Failure) -> bool:
        passed = self._passed.get
        return all(any(passed(each, 0) > position for each in _covering(attempt)) for attempt in failure.attempts)

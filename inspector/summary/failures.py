"""Calls that failed, and what became of them."""

import re
from dataclasses import dataclass, field

from inspector.summary import shell
from inspector.summary.layout import gist
from inspector.summary.names import base_name
from inspector.text import inert, one_line
from inspector.transcript.model import Action, Block

_TELLING = re.compile(r"error|fail|panic|fatal|exception|denied|not found|undefined|cannot|no such|:\d+:\d+:", re.I)
_NOISE = re.compile(
    r"exit (?:code|status) \d+$|traceback \(most|fail$|=+ (?:failures|errors) =+$|.*\b0 (?:fail|err)", re.I
)
_TAG = re.compile(r"</?(?:tool_use_error|error)>")
# A pipe hides a command's exit status, but test runners and compilers say it in words too.
_FAILED_ANYWAY = re.compile(r"^(?:--- FAIL|FAIL\b|FAILED |error(?:\[E\d+\])?: |npm ERR!)|\b[1-9]\d{0,5} failed\b", re.M)
_SCANNED_CHARS = 3_000


@dataclass(slots=True)
class Failure:
    call: Block
    message: str
    round: int
    awaits: set[str]  # it counts as fixed once all of these have succeeded
    times: int = 1
    reaction: str = ""  # what the assistant said next
    edited: list[str] = field(default_factory=list)  # the files changed before it was fixed

    @property
    def lasting(self) -> bool:
        """A failed look around is over when the work moves on; a failed check or edit is not."""
        action = self.call.action
        return action in (Action.EDIT, Action.WRITE) or (action is Action.RUN and shell.is_check(self.call.target))

    def describe(self, folder: str) -> str:
        call = self.call
        target = one_line(shell.without_detour(call.target, folder).removeprefix(f"{folder}/"), 110)
        what = f"`{target}`" if call.action is Action.RUN else f"{call.tool or 'A call'} {target}".strip()
        return f"{what} failed{f' {self.times} times, last with' if self.times > 1 else ''}: {self.message}"

    def sequel(self, fixed: bool) -> str:
        parts = [f"The assistant: “{self.reaction}”"] if self.reaction else []
        if self.edited:
            parts.append(f"Then changed {', '.join(self.edited)}.")
        return " ".join([*parts, "It worked later."] if fixed else parts)


def attempts(call: Block) -> set[str]:
    """Calls that share one of these try the same thing."""
    if call.action is Action.RUN:
        return set(shell.work_of(call.target) or shell.programs(call.target)) or {call.target}
    if call.action in (Action.EDIT, Action.WRITE):
        return {f"change {call.target}"}
    return {f"{call.tool} {base_name(call.target) if call.action is Action.READ else ''}"}


def failed_quietly(call: Block, output: str) -> bool:
    piped = call.action is Action.RUN and ("|" in call.target or ";" in call.target)
    return piped and shell.is_check(call.target) and bool(_FAILED_ANYWAY.search(output[-_SCANNED_CHARS:]))


def telling_lines(output: str, width: int = 240) -> str:
    if len(output) > 2 * _SCANNED_CHARS:
        output = f"{output[:_SCANNED_CHARS]}\n{output[-_SCANNED_CHARS:]}"
    lines = list(dict.fromkeys(filter(None, map(str.strip, _TAG.sub("", inert(output)).split("\n")))))
    useful = [line for line in lines if not _NOISE.match(line)] or lines
    telling = [position for position, line in enumerate(useful) if _TELLING.search(line)]
    # The cause tends to stand on the line after the verdict.
    chosen = useful[telling[0] : telling[0] + 3] if telling else useful[-2:]
    return one_line(" | ".join(chosen), width) or "no output"


class Failures:
    def __init__(self) -> None:
        self.all: list[Failure] = []
        self.passing: set[str] = set()  # attempts that have succeeded
        self._waiting: dict[str, Failure] = {}
        self._unanswered: list[Failure] = []

    def failed(self, call: Block, output: str, round: int) -> None:
        """The output is cut short here and made readable later, since most failures of a long session are not shown."""
        awaits = attempts(call)
        failure = Failure(call, telling_lines(output), round, awaits)
        for earlier in {id(each): each for key in awaits if (each := self._waiting.get(key))}.values():
            failure.times += earlier.times
            failure.edited = earlier.edited
            earlier.times = 0
        self._waiting.update(dict.fromkeys(awaits, failure))
        self.all.append(failure)
        self._unanswered.append(failure)

    def succeeded(self, call: Block) -> None:
        keys = attempts(call)
        self.passing |= keys
        for key in keys & self._waiting.keys():
            self._waiting.pop(key).awaits.discard(key)
        if call.action in (Action.EDIT, Action.WRITE):
            name = base_name(call.target)
            for failure in self.all[-3:]:
                if failure.awaits and len(failure.edited) < 3 and name not in failure.edited and failure.lasting:
                    failure.edited.append(name)

    def said(self, text: str, round: int) -> None:
        for failure in self._unanswered:
            failure.reaction = gist(text, 200) if round - failure.round <= 2 else ""
        self._unanswered.clear()

"""Judges from the evidence whether a shell command worked, and finds the line of its output that says so.

An exit status proves little: in `pytest | tail` or `make; echo done` it is that of the last program. Such a status is
called *hidden*, and then only the output counts. Where the output does not say either, the outcome is unknown.
"""

import re
from enum import StrEnum
from typing import NamedTuple

from inspector.summary.facts import shell
from inspector.text import one_line, sanitise_for_terminal
from inspector.transcript.model import Block, ToolAction

_SEARCHED_CHARS = 6_000  # A verdict is looked for in this much of the end of an output.
_LINE_WIDTH = 160

# A line that counts failures, such as "3 failed" or "Found 2 errors", but not "0 failed".
_FAILURE_COUNT = re.compile(
    r"(?<![\w.:/-])[1-9]\d{0,5} (?:tests? |specs? )?(?:failed|failing|failures?|errors?|problems?|issues?:)(?![\w/-])"
    r"|\b(?:failures|errors|failed)[=:] ?[1-9]",
    re.IGNORECASE,
)
# How test runners, compilers and shells say in words that they failed.
_FAILURE_WORDS = re.compile(
    r"^\s*(?:--- FAIL|FAIL\b|FAILED\b|\[?ERROR\b|[Ee]rror(?:\[\w+\])?:|npm (?:ERR!|error)|panic:|[Ff]atal(?: error)?:"
    r"|Traceback \(most|\*\* \(\w+|make(?:\[\d+\])?: \*\*\*|exit status [1-9]|go: (?:cannot|no |go\.mod)|[\w.]+Error:)"
    r"|^\S+\.go:\d+:\d+: |: (?:fatal )?error\b| error TS\d|(?i:(?:build|compilation|tests?) failed)|Failed to compile"
    r"|command not found|No such file or directory|Permission denied|no tests ran"
    r"|Connection refused|Failed to connect|Could not resolve|^curl: \("
)
_SUCCESS_WORDS = re.compile(
    r"\b[1-9]\d* (?:tests? )?pass(?:ed|ing)?\b|^ok\s|^\s*(?:--- )?PASS\b|^OK\b|\b0 (?:failures|errors|issues)\b"
    r"|^# pass [1-9]|(?i:all (?:checks|tests) passed|no (?:issues|errors|problems) found|build (?:complete|succe)"
    r"|compiled successfully|^\[?success\b|built in \d|^\s*Finished\b)"
)
_FINAL_COUNT = re.compile(r"\b[1-9]\d* passed\b|\b0 (?:failures|errors|issues)\b|^PASS$")


class Outcome(StrEnum):
    """What the evidence says about a call."""

    WORKED = "passed"
    FAILED = "failed"
    UNKNOWN = "gave no clear result"


class Verdict(NamedTuple):
    """An outcome with its evidence."""

    outcome: Outcome
    line: str = ""  # The line of the output that shows it, if one does.


_FAILED, _WORKED = Verdict(Outcome.FAILED), Verdict(Outcome.WORKED)


def verdict_of(call: Block, output: str | None) -> Verdict:
    """Judge a call by the block of its result, which repeats its command. `output` is None if it was not read."""
    # A command such as `cat` or `grep` has no working steps, and its output is about something else.
    if call.action is not ToolAction.RUN or not shell.working_steps(call.target):
        return _FAILED if call.error else _WORKED
    if not output and not shell.hides_exit_status(call.target):  # So it is for nearly all calls of a long session.
        return _FAILED if call.error else _WORKED
    is_hidden, is_check = shell.hides_exit_status(call.target), shell.is_check(call.target)
    lines = sanitise_for_terminal(output[-_SEARCHED_CHARS:]).split("\n") if output and (is_hidden or is_check) else []
    failure = _last_match(_FAILURE_COUNT, lines) or _last_match(_FAILURE_WORDS, lines)
    if call.error:
        return Verdict(Outcome.FAILED, failure)
    success = _last_match(_SUCCESS_WORDS, lines) if is_check else ""
    if not is_hidden:
        return Verdict(Outcome.WORKED, "" if failure else success)
    steps = [step for step in shell.working_steps(call.target) if step.is_check]
    if failure and success and len(set(steps)) < len(steps):  # It ran one check twice, with both results.
        return Verdict(Outcome.UNKNOWN, f"{failure} … {success}")
    if failure:
        # The output of any other program may be a log that it was asked to show.
        return Verdict(Outcome.FAILED if is_check else Outcome.UNKNOWN, failure)
    if is_check and output and shell.may_lack_its_end(call.target, output):  # A failure may have followed.
        success = _last_match(_FINAL_COUNT, lines)
    if success or (output is not None and not is_check):
        return Verdict(Outcome.WORKED, success)
    return Verdict(Outcome.UNKNOWN, next((one_line(line, _LINE_WIDTH) for line in reversed(lines) if line.strip()), ""))


def _last_match(pattern: re.Pattern[str], lines: list[str]) -> str:
    """Return the last line that matches, without its banner. A bare "FAIL" is taken only if no line says more."""
    matches = [line.strip("= ") for line in lines if pattern.search(line[:300])]
    telling = [line for line in matches if len(line.split()) > 1 and "no tests to run" not in line] or matches
    if not telling:
        return ""
    packages = sum(line.startswith(("ok ", "ok\t")) for line in telling)  # `go test` gives a line for each package.
    more = f" (the last of {packages} such lines)" if packages > 1 and telling[-1].startswith("ok") else ""
    return one_line(telling[-1], _LINE_WIDTH) + more

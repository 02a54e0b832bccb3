"""Tracks the tool calls that failed, and what became of them.

Each call makes one or more *attempts*, such as "run pytest on tests/a.py" or "change app.py". A failure is fixed once
each of its attempts has succeeded in a later call. A *check* is a test, a linter or a build. A check of a folder, or of
everything, covers the checks of what is in it: `pytest` fixes `pytest tests/a.py`, and `pytest tests/b.py` does not.

A call is given here as the block of its result, which repeats the call's tool, action and target (path or command).
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise

import msgspec

from inspector.summary.facts import shell
from inspector.summary.facts.names import base_name, is_file_name
from inspector.summary.layout import gist
from inspector.text import one_line, sanitise_for_terminal
from inspector.transcript.model import Block, ToolAction

LINE_SEPARATOR = " | "  # It stands between the lines of output that a failure's message quotes.

# A line that is likely to say what went wrong: it has one of these words, or a place such as `app.py:12:`.
_ERROR_LINE = re.compile(
    r"error|fail|panic|fatal|exception|denied|not found|undefined|cannot|no such|\.\w+:\d+:", re.IGNORECASE
)
# The start of a line that says nothing about the cause, though it may have such a word.
_NOISE_LINE = re.compile(
    r"exit (?:code|status) \d+$|traceback \(most|fail$"  # Only the fact of the failure.
    r"|=+ (?:failures|errors) =+$"  # A banner of pytest.
    r"|--- pass|=== run|ok\s"  # The progress of `go test`.
    r"|.{0,300} passed +\[|=+ test session",  # The progress of pytest.
    re.IGNORECASE,
)
_FAILED_ASSERTION = re.compile(r"E {2,}\S|> {2,}assert|AssertionError: \S|Expected:? \S")
_ERROR_TAG = re.compile(r"</?(?:tool_use_error|error)>")  # A client may wrap the text of an error in these.
_TEST_FILTERS = ("-k", "-run", "--run", "-t", "--filter", "--grep", "-g", "--only", "--test", "--testNamePattern")

_LEAVES_TESTS_OUT = ("--ignore", "--deselect", "--exclude", "--skip", "--testPathIgnore")
_ANY_FOLDER = "*"

_OUTPUT_END_CHARS = 1_500  # This much is kept of each end of a failure's output.
_ERROR_LINE_SEARCH_CHARS = 300  # A word that comes later in a line does not make it an error line.
_KEPT_REACTION_CHARS = 1_500  # This much is kept of what the assistant said next.
_MOST_EDITED_FILES = 3  # Only the first few files that were changed after a failure are put down to it.
_MOST_CALLS_IN_RESPONSE = 4  # An edit that comes later is not put down to the failure either.
# The widths at which a description quotes each thing.
_TARGET_WIDTH = 110
_TOOL_ERROR_WIDTH = 160
_OUTPUT_LINE_WIDTH = 140
_REACTION_WIDTH = 200

_FILE_CHANGES = (ToolAction.EDIT, ToolAction.WRITE)


class Attempt(msgspec.Struct, frozen=True, order=True):  # A struct is made in a fifth of the time of a named tuple.
    """Identifies what a call tried to do, so that a later try can be recognised."""

    what: str  # For example "go test" or "change /app/a.py".
    scope: str = ""  # The path that a check was limited to.
    folder: str = ""  # The name of the folder that a check's command changed into, if it did.

    def by_file_name(self) -> "Attempt":
        """Return the attempt with a file's name in place of its path, since commands run from different folders."""
        if not self.scope:
            return self
        name = base_name(self.scope)
        return Attempt(self.what, name, self.folder) if is_file_name(name) else self


@dataclass(eq=False)
class Failure:
    """Records a call that failed. Failures are compared by identity."""

    call: Block
    output: str  # A long output has lost its middle.
    round: int
    attempts: tuple[Attempt, ...]
    times: int = 1  # How often in a row these attempts failed with this very output.
    fixed: bool = False
    proof: str = ""  # The line of the later output that shows it fixed, if there is one.
    failed_again: bool = False  # It was fixed, and then the same attempts failed again and still do.
    superseded: bool = False  # The same attempts failed again later, so that failure is the one that is open.
    reaction: str = ""  # What the assistant said in the next round.
    edited: list[str] = field(default_factory=list)  # The names of the files that were changed in response.

    @property
    def is_lasting(self) -> bool:
        """Return whether it stays open until it is fixed. A failed check or edit does; a failed search does not."""
        action = self.call.action
        return action in _FILE_CHANGES or (action is ToolAction.RUN and shell.is_check(self.call.target))

    @cached_property
    def message(self) -> str:
        """Return, on one line, the part of the output that best says what went wrong."""
        output = _ERROR_TAG.sub("", sanitise_for_terminal(self.output))
        stripped_lines = (line.strip() for line in output.split("\n"))
        lines = list(dict.fromkeys(line for line in stripped_lines if line))
        if not lines:
            return "no output"
        if self.call.action is not ToolAction.RUN:
            return one_line(lines[0], _TOOL_ERROR_WIDTH)
        return LINE_SEPARATOR.join(one_line(line, _OUTPUT_LINE_WIDTH) for line in _lines_worth_quoting(lines))

    def is_covered_by(self, others: Collection[Attempt]) -> bool:
        """Return whether each attempt of this failure, or a wider one, is among the others."""
        return are_covered_by(self.attempts, others)

    def describe(self, working_folder: str) -> str:
        """Return a line such as "`pytest` failed 2 times: no table", with the working folder left out of its target."""
        call = self.call
        target = shell.without_leading_cd(call.target, working_folder).removeprefix(f"{working_folder}/")
        target = one_line(target, _TARGET_WIDTH)
        subject = f"`{target}`" if call.action is ToolAction.RUN else f"{call.tool or 'A call'} {target}".strip()
        how_often = f" {self.times} times" if self.times > 1 else ""
        return f"{subject} failed{how_often}: {self.message}"

    def describe_aftermath(self, fixed: bool) -> str:
        """Return what was said and changed afterwards, and whether it was `fixed`; "" if there is nothing to tell."""
        parts = []
        if self.reaction:
            parts.append(f"The assistant: “{gist(self.reaction, _REACTION_WIDTH)}”")
        if self.edited:
            parts.append(f"Then changed {', '.join(self.edited)}.")
        if fixed and not self.failed_again:
            parts.append(f"A later try worked. It printed “{self.proof}”." if self.proof else "A later try worked.")
        return " ".join(parts)


def _lines_worth_quoting(lines: list[str]) -> list[str]:
    """Return at most three lines of a failed command's output."""
    useful = [line for line in lines if not _NOISE_LINE.match(line)] or lines
    errors = [line for line in useful if _ERROR_LINE.search(line[:_ERROR_LINE_SEARCH_CHARS])]
    if not errors:
        return useful[-2:]
    if len(errors) == 1:  # The cause tends to stand on the line after a lone verdict.
        position = useful.index(errors[0])
        return useful[position : position + 2]
    if len(errors) == 2:
        return errors
    assertions = [line for line in useful if _FAILED_ASSERTION.match(line)]
    return list(dict.fromkeys([errors[0], assertions[0] if assertions else errors[1], errors[-1]]))


def up_to_failed_assertion(lines: list[str]) -> list[str]:
    """Return a test run's output as far as its first failed assertion, or all of it if it shows none."""
    end = next((number for number, line in enumerate(lines, 1) if _FAILED_ASSERTION.match(line.strip())), len(lines))
    return lines[:end]


def with_aliases(attempts: Iterable[Attempt]) -> set[Attempt]:
    """Return the attempts that were made, in every form in which `are_covered_by` may look for them."""
    made = {form for attempt in attempts for form in (attempt, attempt.by_file_name())}
    return made | {Attempt(attempt.what, attempt.scope, _ANY_FOLDER) for attempt in made}


def are_covered_by(attempts: tuple[Attempt, ...], others: Collection[Attempt]) -> bool:
    """Return whether each of the attempts, or a wider one, is among `others`, which come from `with_aliases`."""
    return all(any(wider in others for wider in _attempts_covering(attempt)) for attempt in attempts)


def attempts_of(call: Block) -> tuple[Attempt, ...]:
    """Return what a call tried to do. Calls that share an attempt try the same thing."""
    if call.action is ToolAction.RUN:
        return command_attempts(call.target)
    if call.action in _FILE_CHANGES:
        return (Attempt(f"change {call.target}"),)
    # A read is tried again by reading a file of that name anywhere.
    return (Attempt(f"{call.tool} {base_name(call.target) if call.action is ToolAction.READ else call.target}"),)


@lru_cache(maxsize=4096)
def command_attempts(command: str) -> tuple[Attempt, ...]:
    """Return the command's checks, one for each path that they name; failing that, its steps or its whole text."""
    checks = []
    for step in shell.working_steps(command):
        if step.is_check:
            # A test's name, after `::` or a filter option, narrows a path as a file narrows a folder.
            paths = [word.strip("./").replace("::", "/#") for word in step.arguments if _looks_like_path(word)]
            names = [f"#{name}" for name in _test_filters(step.arguments)]
            scopes = ("/".join(filter(None, [path, *names])) for path in paths or [""])
            checks += [Attempt(step.program, scope, shell.folder_of(command)) for scope in scopes]
    if checks:
        return tuple(checks)
    # `python a.py` is no second try of `python b.py`, so the first argument that is no option counts too.
    # But `git push origin main` is one of `git push`.
    steps = shell.working_steps(command) or shell.steps(command)
    subjects = (next((word for word in step.arguments if word[0] != "-" and ">" not in word), "") for step in steps)
    attempts = (
        Attempt(step.program if step.program == "git push" else f"{step.program} {base_name(subject)}")
        for step, subject in zip(steps, subjects, strict=True)
    )
    return (Attempt(command),) if "<<" in command or not steps else tuple(attempts)


def _test_filters(arguments: tuple[str, ...]) -> list[str]:
    words = [part for argument in arguments for part in argument.split("=", 1)]
    names = [name for option, name in pairwise(words) if option in _TEST_FILTERS]
    return names + [argument for argument in arguments if argument.startswith(_LEAVES_TESTS_OUT)]


def _looks_like_path(argument: str) -> bool:
    """Return whether an argument has a slash or a dot, and is no option, quotation, number or redirection."""
    return argument[0] not in "-'0123456789>" and ("/" in argument or "." in argument)


@lru_cache(maxsize=4096)
def _attempts_covering(attempt: Attempt) -> set[Attempt]:
    """Return the attempt itself, also by file name, and the same check of each folder above it and of everything.

    A shell stays where it is, so a command without a `cd` may have run in any folder. Two with different ones did not.
    """
    parts = attempt.scope.split("/")
    scopes = ["/".join(parts[:length]) for length in range(len(parts) + 1)]
    folders = (attempt.folder, "") if attempt.folder else (_ANY_FOLDER,)
    return {attempt.by_file_name(), *(Attempt(attempt.what, scope, folder) for scope in scopes for folder in folders)}


class FailureTracker:
    """Works out what became of each failure from the results and remarks that it is given, in order."""

    def __init__(self) -> None:
        self._failures: list[Failure] = []  # A position in this list also serves as a point in time.
        self._repeated: set[Failure] = set()  # A later failure with the same output stands for each of these.
        self._failures_before_success: dict[Attempt, int] = {}  # How many preceded the attempt's last success.
        self._proofs: dict[Attempt, str] = {}  # The line that shows each attempt's last success.
        self._last_position: dict[tuple[Attempt, ...], int] = {}  # That of the latest failure of these attempts.
        self._what_failed: set[str] = set()  # No other success can fix a failure, so no other is recorded.
        self._calls_since_failure = 0

    def add_failure(self, call: Block, output: str, round_number: int) -> None:
        """Record a call that failed. It supersedes an open failure of the same attempts."""
        if len(output) > 2 * _OUTPUT_END_CHARS:
            middle = output[_OUTPUT_END_CHARS:-_OUTPUT_END_CHARS].split("\n")
            assertion = next((line[:_OUTPUT_LINE_WIDTH] for line in middle if _FAILED_ASSERTION.match(line)), "")
            output = f"{output[:_OUTPUT_END_CHARS]}\n{assertion}\n{output[-_OUTPUT_END_CHARS:]}"
        failure = Failure(call, output, round_number, attempts_of(call))
        key = tuple(attempt.by_file_name() for attempt in failure.attempts)
        position = self._last_position.get(key)
        if position is not None and not self._is_fixed(position):
            previous = self._failures[position]
            previous.superseded = True
            if previous.output == output:
                self._repeated.add(previous)
                failure.times = previous.times + 1
                failure.edited = previous.edited
                failure.reaction = previous.reaction
        self._last_position[key] = len(self._failures)
        self._failures.append(failure)
        self._what_failed.update(attempt.what for attempt in failure.attempts)
        self._calls_since_failure = 0

    def add_success(self, call: Block, proof: str = "") -> None:
        """Record a call that worked. It may fix earlier failures, and an edit is taken as a response to the last."""
        count = len(self._failures)
        if not count:
            return
        for attempt in attempts_of(call):
            for alias in with_aliases([attempt]) if attempt.what in self._what_failed else ():
                self._failures_before_success[alias] = count
                self._proofs[alias] = proof
        self._calls_since_failure += 1
        if call.action in _FILE_CHANGES and self._calls_since_failure <= _MOST_CALLS_IN_RESPONSE:
            last, file_name = self._failures[-1], base_name(call.target)
            has_room = len(last.edited) < _MOST_EDITED_FILES
            if has_room and file_name not in last.edited and last.is_lasting and not self._is_fixed(count - 1):
                last.edited.append(file_name)

    def add_remark(self, text: str, round_number: int) -> None:
        """Record what the assistant said. Its first words in the round after a failure are its reaction to it."""
        if not self._failures:
            return
        last = self._failures[-1]
        if last.round == round_number - 1 and not last.reaction:
            last.reaction = text[:_KEPT_REACTION_CHARS]

    def finish(self) -> list[Failure]:
        """Set `fixed` on every failure and return them, oldest first, with exact repeats given once."""
        for position, failure in enumerate(self._failures):
            failure.fixed = self._is_fixed(position)
        # A failure of a whole suite may be that of any test in it, and the other way round.
        still_failing = {attempt for failure in self._failures if not failure.fixed for attempt in failure.attempts}
        failing_forms = with_aliases(still_failing)
        around_failing = {wider for attempt in still_failing for wider in _attempts_covering(attempt)}
        for failure in self._failures:
            if failure.fixed:
                covering = _attempts_covering(failure.attempts[0])
                failure.failed_again = failure.is_covered_by(failing_forms) or not around_failing.isdisjoint(
                    with_aliases(failure.attempts[:1])
                )
                latest = max(sorted(covering), key=lambda attempt: self._failures_before_success.get(attempt, 0))
                failure.proof = self._proofs.get(latest, "")
        return [failure for failure in self._failures if failure not in self._repeated]

    def _is_fixed(self, position: int) -> bool:
        for attempt in self._failures[position].attempts:
            last_success = max(self._failures_before_success.get(wider, 0) for wider in _attempts_covering(attempt))
            if last_success <= position:
                return False
        return True

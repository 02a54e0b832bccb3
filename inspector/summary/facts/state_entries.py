"""The entries of a summary's lists about where the work stands: how each is worded, and how it is read back.

A later compaction has only the text of an earlier summary, so these wordings are a stored format.
"""

from typing import NamedTuple, Self

from inspector.summary.layout import listed_path

NO_PUSH_SINCE_COMMIT = "None since the last commit."
CHANGES_BY_SUBAGENTS = "Perhaps others: subagents ran, and what they changed is not in this list."
_CHANGED_SINCE = " (files have changed since)"
_MAYBE_KILLED = " (a later kill command may have ended it)"
_TASK_OPENING = "(task "


class StateEntry(NamedTuple):
    """Holds one line about the state, and the round that it comes from, which is 0 for an earlier summary."""

    text: str
    round: int = 0


class CheckEntry(NamedTuple):
    """The last result of a test, a linter or a build."""

    result: str  # the command in backticks, and how it went
    round: int = 0
    is_outdated: bool = False  # Files have changed since it ran.

    @classmethod
    def of_run(cls, command: str, outcome: str, evidence: str, round_number: int) -> Self:
        """`evidence` is the line of the output that shows the outcome, or ""."""
        return cls(f"`{command}` {outcome}" + (f": “{evidence}”" if evidence else ""), round_number)

    @classmethod
    def read(cls, text: str) -> Self:
        """Return the entry that has this `text`."""
        return cls(text.removesuffix(_CHANGED_SINCE), is_outdated=text.endswith(_CHANGED_SINCE))

    @property
    def command(self) -> str:
        return self.result.split("`")[:2][-1]

    @property
    def text(self) -> str:
        return self.result + _CHANGED_SINCE if self.is_outdated else self.result


class BackgroundEntry(NamedTuple):
    """A command or a subagent that was started in the background."""

    subject: str
    origin: str  # how it was started, in brackets and after a space
    round: int = 0
    is_command: bool = False
    task_id: str = ""  # empty if the client does not know of it
    may_be_killed: bool = False

    @classmethod
    def of_task(cls, what: str, is_command: bool, task_id: str, round_number: int) -> Self:
        """Return the entry for a task of the client's, given its command or its subagent's description."""
        subject = f"`{what}`" if is_command else f"The subagent “{what}”"
        return cls(subject, f" {_TASK_OPENING}{task_id})", round_number, is_command, task_id)

    @classmethod
    def of_shell_job(cls, command: str, round_number: int) -> Self:
        return cls(f"`{command}`", " (left running by the shell)", round_number, is_command=True)

    @classmethod
    def read(cls, text: str) -> Self:
        """Return the entry that has this `text`. One that the user has reworded keeps its words."""
        task_id = text.rpartition(_TASK_OPENING)[2].removesuffix(")") if _TASK_OPENING in text else ""
        command, divider, rest = text.partition("` (")
        if not (text.startswith("`") and divider):
            return cls(text, "", task_id=task_id)
        origin = f" ({rest}"
        may_be_killed = origin.startswith(_MAYBE_KILLED)
        return cls(f"{command}`", origin.removeprefix(_MAYBE_KILLED), 0, True, task_id, may_be_killed)

    @property
    def text(self) -> str:
        return self.subject + (_MAYBE_KILLED if self.may_be_killed else "") + self.origin


def is_push(text: str) -> bool:
    """Return whether an entry about pushes is a command, and not `NO_PUSH_SINCE_COMMIT`."""
    return text.startswith("`")


def is_about_subagents(text: str) -> bool:
    """Return whether an entry of the uncommitted files is `CHANGES_BY_SUBAGENTS`, which the user may have reworded."""
    return "subagents" in text and not listed_path(text)

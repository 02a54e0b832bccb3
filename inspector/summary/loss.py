"""A loss: something that the context had before a compaction, and does not have after it."""

from enum import StrEnum

import msgspec


class LossKind(StrEnum):
    """What was lost. `--json` prints these values."""

    INSTRUCTION = "instruction"  # a message of the user's, or text that they wrote into an earlier summary
    SHORTENED = "shortened"  # the middle of such a message
    PLAN = "plan"  # a ticket or an agreed plan, or part of one
    SKILL = "skill"
    TODO = "todo"
    PROCESS = "process"  # a command or a subagent that may still be running
    CHECK = "check"  # the last result of a test, a build or a linter
    ERROR = "error"
    DECISION = "decision"
    CONCLUSION = "conclusion"
    EDIT = "edit"  # what a recent edit put into a file
    OUTPUT = "output"  # what a recent command printed
    UNKNOWN = "unknown"  # a record or an attachment that is no routine of the client's
    PATH = "path"
    COMMAND = "command"
    # The rest are the ordinary bulk of a session.
    REPLY = "reply"
    SUMMARY = "summary"
    RESULT = "result"
    CALL = "call"
    IMAGE = "image"
    THINKING = "thinking"
    NOTE = "note"  # what the client adds as a matter of routine, such as reminders and listings
    IDENTIFIER = "identifier"


class LostPart(msgspec.Struct, frozen=True):
    """One of the things that a folded loss stands for."""

    text: str  # only its start
    round: int


class Loss(msgspec.Struct, frozen=True):
    """One thing that the context no longer holds. Many of one kind are *folded* into one loss, which counts them."""

    kind: str  # a `LossKind`
    text: str
    round: int  # where it last came up, or 0 if that is not known
    session: str = ""  # the start of the id of the session whose round that is, if it is an earlier one
    count: int = 1
    parts: tuple[LostPart, ...] = ()  # for a folded loss; in a very long session, only the latest are here


class Weighed(msgspec.Struct, frozen=True):
    """A loss, with a judgement from 0 to 10 of how likely it is to be needed and how hard it would be to find again."""

    loss: Loss
    weight: float
    rounds: tuple[int, ...] = ()  # all of them, if the loss counts blocks from several rounds

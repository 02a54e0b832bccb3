"""What every summariser is given: the part of a session to summarise, and the user's wishes for the summary.

A session is a list of items. An item is a round (one request and its reply), an earlier summary, or the prompt that has
not been answered yet. A compaction replaces some items with a summary, and keeps the others word for word.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from inspector.config import Config
from inspector.transcript.model import Item
from inspector.transcript.session import Session


class SummaryPlace(StrEnum):
    """Where the summary will stand in relation to the rounds that are kept."""

    FULL = "full"  # in place of the whole conversation
    UP_TO = "up_to"  # before the kept rounds
    FROM = "from"  # after them
    RANGE = "range"  # between them


def ignore_text(text: str) -> None:
    """Do nothing. This is the callback of a caller that does not listen."""


@dataclass(frozen=True)
class JobControl:
    """How a caller watches and stops a slow job. The callbacks run on the thread that does the job."""

    on_text: Callable[[str], object] = ignore_text  # gets the whole summary so far, while a model writes it
    on_status: Callable[[str], object] = ignore_text  # gets a sentence about the present step
    cancel: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class SummaryRequest:
    """Everything that a summariser needs to write one summary."""

    session: Session
    items: Sequence[Item]  # what is summarised, in order; it may include earlier summaries
    kept: Sequence[Item]  # what stays in the context beside the summary
    shape: SummaryPlace  # where the summary will stand
    config: Config
    budget_chars: int  # the length to aim for, apart from the user's words, the specification and the changed files
    redactions: Sequence[str]  # the strings that the user has asked to take out; they must not leave the machine
    instructions: str = ""  # the user's own words on what the summary should dwell on
    model: str = ""  # if empty, the configured model, or else the session's
    max_tokens: int = 10**9  # the limit for all of the summary
    specification_chars: int | None = None  # if set, the ticket and the plan are cut to this, to meet a target size
    control: JobControl = field(default_factory=JobControl)

"""What every summariser is given."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from inspector.config import Config
from inspector.transcript.model import Item
from inspector.transcript.session import Session


class SummaryPlace(StrEnum):
    """Where the summary will stand."""

    FULL = "full"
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
    session: Session
    items: Sequence[Item]  # what is summarised, in order; earlier summaries have negative keys
    kept: Sequence[Item]  # what stays in the context beside the summary
    shape: SummaryPlace
    config: Config
    budget_chars: int  # beside the user's messages and the changed files, which are never left out
    redactions: Sequence[str]  # the plan's; they must not leave the machine
    instructions: str = ""
    model: str = ""  # empty: the configured model, or else the session's
    control: JobControl = field(default_factory=JobControl)

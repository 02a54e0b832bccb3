"""What every summariser is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from inspector.config import Config
from inspector.transcript.model import Item
from inspector.transcript.session import Session


class Shape(StrEnum):
    """Where the summary will stand."""

    FULL = "full"
    UP_TO = "up_to"  # before the kept rounds
    FROM = "from"  # after them
    RANGE = "range"  # between them


@dataclass(frozen=True)
class SummaryRequest:
    session: Session
    items: Sequence[Item]  # what is summarised, in order; earlier summaries have negative keys
    kept: Sequence[Item]  # what stays in the context beside the summary
    shape: Shape
    config: Config
    budget_chars: int  # beside the user's messages and the changed files, which are never left out
    instructions: str = ""

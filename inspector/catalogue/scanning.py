"""Reads many transcripts whole, in several processes if there is much to read."""

from collections.abc import Generator, Sequence
from functools import partial
from typing import NamedTuple

from inspector.catalogue.file_totals import FileFacts, FileTotals, facts_of, totals_without
from inspector.catalogue.overview import Standing, standing_of
from inspector.catalogue.workers import share_out
from inspector.config import Config
from inspector.errors import Refused, describe_error
from inspector.transcript.discovery import SessionFile
from inspector.transcript.reader import open_session

BYTES_FOR_A_WORKER = 16 * 2**20  # Less is read sooner than a process starts.


class Task(NamedTuple):
    """One file to read. With `repeated` or `since`, only its totals without those requests are wanted."""

    file: SessionFile
    is_listed: bool = False  # It is in the list of sessions, which needs its level and its cost.
    repeated: frozenset[int] = frozenset()
    since: float = 0


class Outcome(NamedTuple):
    """What came of a task."""

    facts: FileFacts | None = None
    standing: Standing | None = None
    totals: FileTotals | None = None
    failure: str = ""  # why the file cannot be read


def scan(tasks: Sequence[Task], config: Config) -> Generator[tuple[Task, Outcome], None, None]:
    """Yield each task with its outcome, in no set order. Closing the generator ends the work."""
    # The largest come first, so that no worker is left alone with one at the end.
    in_order = sorted(tasks, key=lambda task: -task.file.size)
    most_workers = sum(task.file.size for task in tasks) // BYTES_FOR_A_WORKER
    return share_out(partial(_carry_out, config=config), in_order, most_workers)


def _carry_out(task: Task, config: Config) -> Outcome:
    try:
        session = open_session(task.file.path)
        if task.repeated or task.since:
            return Outcome(totals=totals_without(session, config, task.repeated, task.since))
        return Outcome(facts_of(session, config), standing_of(session, config) if task.is_listed else None)
    except (Refused, OSError) as error:
        return Outcome(failure=describe_error(error))

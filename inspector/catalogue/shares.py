"""Divides all requests among the transcripts that hold them, so that each is counted once.

A transcript's *share* is the requests in it that no transcript before it holds. Most shares are the whole file, whose
totals the cache has. A file that repeats requests, or that began before the period of the report, is read once more.
"""

from array import array
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from inspector.catalogue.cache import Cache, Kind, digest
from inspector.catalogue.cached_overviews import CachedOverviews
from inspector.catalogue.file_totals import FACTS, FileFacts, FileTotals
from inspector.catalogue.filters import SessionFilter
from inspector.catalogue.scanning import Outcome, Task, scan
from inspector.config import Config
from inspector.transcript.discovery import SessionFile, Transcripts

_PARTIAL_TOTALS = Kind("partial totals", FileTotals)


class Share(NamedTuple):
    """The requests that are counted in one transcript."""

    path: Path
    totals: FileTotals
    session_path: Path  # the session that they are put down to: that of a subagent, or the one that went on from a file
    session: FileFacts
    is_session: bool  # The transcript is a session of its own, and not a subagent's or one that has been left behind.


def shares_of(
    transcripts: Transcripts, wanted: SessionFilter, cache: Cache, config: Config, progress: Callable[[int, int], None]
) -> tuple[list[Share], dict[Path, str]]:
    """Return the shares that fit the filter, and the reason for each file that cannot be read."""
    failures: dict[Path, str] = {}

    def outcomes(tasks: list[Task]) -> Iterator[tuple[SessionFile, Outcome]]:
        with closing(scan(tasks, config)) as scanning:
            for done, (task, outcome) in enumerate(scanning, 1):
                if outcome.failure:
                    failures[task.file.path] = outcome.failure
                yield task.file, outcome
                progress(done, len(tasks))

    listed = set(transcripts.sessions)
    facts, overviews = cache.get(FACTS, transcripts.files), CachedOverviews(cache, config)
    for file, outcome in outcomes([Task(file, file in listed) for file in transcripts.files if file not in facts]):
        if outcome.facts:
            facts[file] = outcome.facts
            cache.put(FACTS, file, outcome.facts)
        if outcome.standing:
            overviews.put_standing(file, outcome.standing)

    files = sorted(facts, key=lambda file: _precedence(file, facts[file], file in listed))
    sessions = {file for file in files if file in listed and not facts[file].is_subagent}
    by_id = {facts[file].session_id: file for file in reversed(files) if file in sessions}
    owners = {file: file if file in sessions else by_id.get(facts[file].session_id, file) for file in files}
    tasks = [
        task
        for task in _what_to_leave_out(files, facts, wanted.since)
        if wanted.admits(facts[owners[task.file]].cwd, facts[task.file].client)
    ]

    totals = {task.file: facts[task.file].totals for task in tasks if not task.repeated and not task.since}
    totals |= {task.file: FileTotals() for task in tasks if _repeats_all(task, facts[task.file])}
    variants = {task.file: _variant(task) for task in tasks if task.file not in totals}
    totals |= cache.get(_PARTIAL_TOTALS, variants, variants)
    for file, outcome in outcomes([task for task in tasks if task.file not in totals]):
        if outcome.totals:
            totals[file] = outcome.totals
            cache.put(_PARTIAL_TOTALS, file, outcome.totals, variants[file])

    counted = [file for file in files if file in totals]
    shares = [
        Share(file.path, totals[file], owners[file].path, facts[owners[file]], file in sessions) for file in counted
    ]
    return shares, failures


def _precedence(file: SessionFile, facts: FileFacts, is_listed: bool) -> tuple[bool, bool, float, int, float, str]:
    """Of the files that hold a request, the first in this order is the most likely to have made it."""
    return facts.is_subagent, not is_listed, facts.first_time, facts.earlier_files, facts.last_time, str(file.path)


def _what_to_leave_out(files: list[SessionFile], facts: dict[SessionFile, FileFacts], since: float) -> Iterator[Task]:
    """Yield a task for each file that reaches into the period, which names the requests that are not its share."""
    seen: set[int] = set()
    repeated: dict[SessionFile, set[int]] = {file: set() for file in files}
    for are_echoes in (False, True):  # An echo of a subagent's request counts only if no file has the request itself.
        for file in files:
            identities = facts[file].identities
            first_echo = len(identities) - facts[file].echoes
            claimed = identities[first_echo:] if are_echoes else identities[:first_echo]
            repeated[file] |= seen.intersection(claimed)
            seen.update(claimed)
    for file in files:
        if not since or facts[file].last_time >= since:
            cut = since if since and facts[file].first_time < since else 0
            yield Task(file, repeated=frozenset(repeated[file]), since=cut)


def _repeats_all(task: Task, facts: FileFacts) -> bool:
    return bool(task.repeated) and task.repeated.issuperset(facts.identities)


def _variant(task: Task) -> str:
    return f"{task.since} {digest(array('q', sorted(task.repeated)).tobytes())}"

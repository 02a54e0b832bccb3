"""Searches many sessions for a text, the most recent first.

Most sessions do not hold the text, and a look at their bytes tells that. Only the others are parsed.
"""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from inspector.analysis.raw_text import RawTest
from inspector.analysis.search import Hit, SeenHits, search
from inspector.catalogue.filters import SessionFilter
from inspector.catalogue.overview import quick_overview
from inspector.config import Config
from inspector.errors import Refused, describe_error
from inspector.transcript import lines
from inspector.transcript.discovery import SessionFile, find_transcripts, most_recent_first
from inspector.transcript.formats import FORMATS
from inspector.transcript.read_only_sqlite import retried
from inspector.transcript.reader import open_session
from inspector.transcript.session import Session
from inspector.transcript.storage import storage_of
from inspector.transcript.storage.jsonl import chunks_of


class Searched(NamedTuple):
    """The outcome for one file."""

    file: SessionFile
    session: Session | None = None  # None unless there are hits
    hits: tuple[Hit, ...] = ()  # the best first, and equally good ones in the order of the file
    failure: str = ""  # why it could not be searched


def files_to_search(folders: list[Path]) -> list[SessionFile]:
    """Return the sessions, the most recent first, and the subagents' files that older clients keep among them."""
    found = find_transcripts(folders)
    projects = {os.path.dirname(file.path) for file in found.sessions}  # noqa: PTH120 (`parent` is slow)
    prefixes = tuple(prefix for known in FORMATS for prefix in known.side_file_prefixes)
    loose = [file for file in found.others if file.path.name.startswith(prefixes) and str(file.path.parent) in projects]
    return most_recent_first(found.sessions + loose)


def search_files(
    files: list[SessionFile], text: str, chosen: SessionFilter, config: Config, is_stopped: Callable[[], bool]
) -> Iterator[Searched]:
    """Yield an outcome for each file in turn, until `is_stopped`. What inspector has copied is a hit only once."""
    test, seen, paths = RawTest(text), SeenHits(), {file.path for file in files}
    needs_overview = bool(chosen.project or chosen.client or chosen.words)
    for file in files:
        if is_stopped():
            return
        try:
            if not _may_hold(file.path, test) or (needs_overview and not chosen.matches(quick_overview(file, config))):
                yield Searched(file)
                continue
            session = open_session(file.path)
            hits = seen.new_among(search(session, text, skipped_sidecars=paths), session)
        except (Refused, OSError) as error:
            yield Searched(file, failure=describe_error(error))
        else:
            yield Searched(file, session if hits else None, tuple(sorted(hits, key=lambda hit: hit.rank)))


def _may_hold(path: Path, test: RawTest) -> bool:
    def in_transcript() -> bool:
        with storage_of(path).open() as contents:
            return test.passes_any(contents.chunks())

    return retried(in_transcript) or any(_file_may_hold(sidecar, test) for sidecar in _files_beside(path))


def _files_beside(session: Path) -> Iterator[Path]:
    """Yield the files in the folder that is named like the session, where subagents and saved outputs are kept."""
    for folder, _, names in os.walk(session.with_name(lines.stem_of(session))):
        yield from (Path(folder, name) for name in names)


def _file_may_hold(path: Path, test: RawTest) -> bool:
    try:
        with lines.open_transcript(path) as file:
            return test.passes_any(chunks_of(file))
    except (Refused, OSError):
        return False  # A damaged file beside the session does not stop the search.

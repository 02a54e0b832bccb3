"""Makes the report on all sessions. The last one is kept, and is given again for as long as no file has changed."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from inspector.catalogue.cache import Cache, Kind, digest
from inspector.catalogue.filters import SessionFilter
from inspector.catalogue.report_values import Report
from inspector.config import Config
from inspector.errors import Refused
from inspector.transcript.discovery import find_transcripts
from inspector.transcript.reader import check_is_transcript

ScanProgress = Callable[[int, int], None]  # is told how many files have been read, and how many are to be


class _Kept(NamedTuple):
    report: Report
    skipped: list[Path]  # the files that could not be read


_KEPT = Kind("report", _Kept)


def make_report(folders: list[Path], wanted: SessionFilter, config: Config, progress: ScanProgress) -> Report:
    """Return the report on the requests that fit the filter. Its words are not used. `progress` may raise to stop."""
    transcripts = find_transcripts(folders)
    revisions = sorted(f"{file.path} {file.modified} {file.size}" for file in transcripts.files)
    stamp = digest(os.fsencode("\0".join([repr(wanted), *revisions])))
    with Cache(config) as cache:
        kept = cache.get_overall(_KEPT, stamp)
        # A file can become readable without changing, for example when its permissions are put right.
        if kept and not any(map(_is_readable, kept.skipped)):
            return kept.report
        # These are loaded late, which spares the most common case a third of its time.
        from inspector.catalogue.adding_up import add_up
        from inspector.catalogue.shares import shares_of

        cache.forget_missing(transcripts.files)
        shares, failures = shares_of(transcripts, wanted, cache, config, progress)
        report = add_up(shares, sorted(failures.values()))
        if transcripts.files:
            cache.put_overall(_KEPT, stamp, _Kept(report, list(failures)))
        return report


def _is_readable(path: Path) -> bool:
    try:
        check_is_transcript(path)
    except (Refused, OSError):
        return False
    return True

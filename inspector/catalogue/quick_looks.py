"""Takes a quick look at many transcripts, in several processes if there are hundreds."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial

from inspector.catalogue.overview import Overview, quick_overview
from inspector.config import Config
from inspector.errors import Refused
from inspector.transcript.discovery import SessionFile

FILES_FOR_A_WORKER = 150  # Fewer are looked at sooner than a process starts.
_FILES_PER_TASK = 20


def quick_overviews(files: Sequence[SessionFile], config: Config) -> Iterator[tuple[SessionFile, Overview | str]]:
    """Yield each file with its quick overview, or with the reason why it cannot be read, in no set order."""
    if len(files) < 2 * FILES_FOR_A_WORKER:
        yield from zip(files, _look_at(files, config), strict=True)
        return
    from inspector.catalogue.workers import share_out  # A list from the cache does not need its imports.

    tasks = [files[start : start + _FILES_PER_TASK] for start in range(0, len(files), _FILES_PER_TASK)]
    with closing(share_out(partial(_look_at, config=config), tasks, len(files) // FILES_FOR_A_WORKER)) as results:
        for task, overviews in results:
            yield from zip(task, overviews, strict=True)


def _look_at(files: Sequence[SessionFile], config: Config) -> list[Overview | str]:
    overviews: list[Overview | str] = []
    for file in files:
        try:
            overviews.append(quick_overview(file, config))
        except Refused as error:
            overviews.append(str(error))
    return overviews

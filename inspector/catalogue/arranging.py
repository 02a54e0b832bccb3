"""Puts sessions in the order of a list, with each copy that inspector wrote under the session that it came from."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from inspector.catalogue.filters import SessionFilter
from inspector.catalogue.overview import Overview
from inspector.transcript.discovery import SessionFile

# The orders of a list, each with its sort key.
ORDERS: dict[str, Callable[[Overview], float | str]] = {
    "newest": lambda session: -session.file.modified,
    "fullest": lambda session: -session.fullness,
    "largest": lambda session: -session.tokens,
    "costliest": lambda session: -(session.cost or 0),
    "project": lambda session: session.project.casefold(),
}


class Placed(NamedTuple):
    """One row of a list."""

    file: SessionFile
    overview: Overview | None  # None until the file has been looked at
    depth: int = 0  # 1 for a copy of the session above it, 2 for a copy of that copy, and so on


def arrange(sessions: Sequence[SessionFile | Overview], wanted: SessionFilter, order: str) -> list[Placed]:
    """Filter and sort the sessions. A session and its copies stand where the first of them would.

    Files that have not been looked at come last, and only if nothing is filtered.
    """
    matching = [session for session in sessions if isinstance(session, Overview) and wanted.matches(session)]
    matching.sort(key=ORDERS[order])
    sources = _sources(matching)
    copies = defaultdict(list)
    for copy, source in sources.items():
        copies[source].append(copy)
    rows, placed_roots = [], set()
    for position in range(len(matching)):
        root = _root(position, sources)
        waiting = [] if root in placed_roots else [(root, 0)]
        placed_roots.add(root)
        while waiting:
            member, depth = waiting.pop()
            rows.append(Placed(matching[member].file, matching[member], depth))
            waiting += [(copy, depth + 1) for copy in reversed(copies[member])]
    if wanted == SessionFilter():
        rows += [Placed(file, None) for file in sessions if isinstance(file, SessionFile)]
    return rows


def _sources(sessions: list[Overview]) -> dict[int, int]:
    """Return the position of each copy's source by the position of the copy, for the sources that are in the list."""
    by_id = {session.session_id: position for position, session in enumerate(sessions)}
    by_path = {str(session.file.path): position for position, session in enumerate(sessions)}
    sources: dict[int, int] = {}
    for position, session in enumerate(sessions):
        if session.written_from:
            source = by_path.get(session.written_from.path, by_id.get(session.written_from.session_id))
            # Renamed files can make a session seem to descend from itself.
            if source is not None and _root(source, sources) != position:
                sources[position] = source
    return sources


def _root(position: int, sources: dict[int, int]) -> int:
    while position in sources:
        position = sources[position]
    return position

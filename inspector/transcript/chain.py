"""The walk from a record to its ancestors.

Each record of a transcript names the one that it follows, its parent. An entry is the index's slim form of a record.
"""

from collections.abc import Callable, Iterator, Mapping

from inspector.transcript.model import Entry, Role


def walk_parents(
    start: Entry | None, by_id: Mapping[str, Entry], parent_id_of: Callable[[Entry], str | None] | None = None
) -> Iterator[Entry]:
    """Yield `start`, then its parent, and so on, each entry once.

    The walk ends at a root, at a parent that `by_id` lacks, or where a damaged file loops. `parent_id_of` replaces the
    parent that each record names, for a client that rearranges records when it loads them.
    """
    seen: set[Entry] = set()
    entry = start
    while entry is not None and entry not in seen:
        seen.add(entry)
        yield entry
        parent_id = entry.parent if parent_id_of is None else parent_id_of(entry)
        entry = by_id.get(parent_id) if parent_id else None


def path_to(
    leaf: Entry | None,
    by_id: Mapping[str, Entry],
    first: Entry | None,
    parent_id_of: Callable[[Entry], str | None] | None = None,
) -> list[Entry]:
    """Return the entries that lead to `leaf`, from `first`, a boundary or a root, whichever is nearest."""
    # The path can be as long as the file. Without `walk_parents` and its set, it is found in half the time.
    path, entry, boundary = [], leaf, Role.BOUNDARY
    for _ in range(len(by_id) + 1):
        if entry is None:
            break
        path.append(entry)
        if entry is first or entry.role is boundary:
            break
        parent_id = entry.parent if parent_id_of is None else parent_id_of(entry)
        entry = by_id.get(parent_id) if parent_id else None
    else:  # A damaged file loops.
        path = list(dict.fromkeys(path))
    path.reverse()
    return path

"""The rounds behind an earlier summary, which the file or its sources often still have."""

from bisect import bisect_left
from collections.abc import Collection, Iterable
from typing import NamedTuple

from inspector.config import Config
from inspector.transcript.ancestry import ancestors
from inspector.transcript.grouping import as_recorded, group
from inspector.transcript.model import PENDING_KEY, Entry, Item, Role
from inspector.transcript.session import Session


class Home(NamedTuple):
    """Where a summary was first written."""

    session: Session
    summary: Entry
    redacted: bool  # a write on the way took strings out, which are still there


def home_of(session: Session, summary: Entry, config: Config | None = None) -> Home:
    """Follows our copies of it back, as far as their sources are still there."""
    home, sources = Home(session, summary, False), ancestors(session, config)
    redacted, seen = False, {summary}
    while home.summary.origin and (original := home.summary.origin.uuid):
        while original not in session.by_id:
            redacted |= bool(session.header.created_by and session.header.created_by.redacts)
            if (source := next(sources, None)) is None:
                return home
            session = source
        if (summary := session.by_id[original]) in seen or summary not in session.summaries:
            break
        seen.add(summary)
        home = Home(session, summary, redacted)
    return home


def replaced_by(session: Session, summary: Entry) -> list[Item]:
    """The branch that the summary's compaction ended. Rounds that were rewound are not on it."""
    if summary.origin and summary.origin.uuid:  # our copy of it
        summary = session.by_id.get(summary.origin.uuid, summary)
    if (compaction := session.compaction_of(summary)) is None:
        return []
    position = bisect_left(session.entries, compaction.entry.line, key=lambda entry: entry.line)
    before = (session.entries[each] for each in range(position - 1, -1, -1))
    entry = next((each for each in before if each.role is not Role.UNSENT), None)
    branch: dict[Entry, None] = {}
    while entry and entry not in branch:
        branch[entry] = None
        entry = session.by_id.get(entry.parent) if entry.parent else None
    return group(reversed(branch), as_recorded, session.summaries)


def behind(session: Session, summary: Entry, known: Collection[int]) -> list[Item]:
    """All that the summary stands for, through the summaries before it, but for the items with `known` keys.

    A summary of ours ends the search: what the user had it leave out stays out.
    """
    stretches: list[list[Item]] = []
    seen = set(known)
    while not is_ours(summary):
        replaced = replaced_by(session, summary)
        stretches.append(not_kept(session, replaced, seen))
        first = next((item for item in replaced if item.key < 0), None)
        if first is None or first.key in seen:
            break
        seen.update(item.key for item in replaced)
        summary = first.entries[first.lead]
    return [item for stretch in reversed(stretches) for item in stretch]


def not_kept(session: Session, replaced: Iterable[Item], kept: Collection[int]) -> list[Item]:
    """The items with other keys, and the prompts of kept ones: a client may preserve a reply without its prompt."""
    found = []
    for item in replaced:
        if item.key == PENDING_KEY or item.key not in kept:
            found.append(item)
        elif item.key > 0 and (live := session.live_items.get(item.key)):
            held = {entry.timestamp for entry in live.entries[: live.lead]}  # A copy has another id.
            if lost := tuple(
                each for each in item.entries[: item.lead] if each.opens_round and each.timestamp not in held
            ):
                found.append(Item(PENDING_KEY, lost, len(lost)))
    return found


def is_ours(summary: Entry) -> bool:
    return summary.origin is not None and not summary.origin.uuid

"""Finds the rounds that an earlier summary replaced.

A compaction only appends to a transcript, so those rounds usually still lie earlier in the file. In a session that we
wrote, they lie in its *source*, the file that it was written from. Each record that we write has an `origin`, whose
`uuid` is the id of the record that it copies, or is empty if the record is new.

An *item* is a round (its key is its number), a summary (a negative key) or a prompt that has no answer.
"""

from collections.abc import Collection, Iterable
from itertools import chain, pairwise
from typing import NamedTuple

from inspector.config import Config
from inspector.transcript.ancestry import ancestors
from inspector.transcript.chain import walk_parents
from inspector.transcript.grouping import as_recorded, group
from inspector.transcript.model import PENDING_KEY, Entry, Item, is_pending, is_round, is_summary
from inspector.transcript.reader import open_before
from inspector.transcript.rewinds import end_of_branch
from inspector.transcript.session import Session


class Home(NamedTuple):
    """Says where a summary was first written."""

    session: Session
    summary: Entry  # Its record in that session.
    redacted: bool  # A write since then redacted strings, which that session still holds.


def is_ours(summary: Entry) -> bool:
    """Return whether we wrote this summary here, as opposed to a client's summary or our copy of an earlier one."""
    return summary.origin is not None and not summary.origin.uuid


def home_of(session: Session, summary: Entry, config: Config | None = None) -> Home:
    """Follow our copies of a summary back to the original, or as far as their sources still exist.

    With `config`, a source that has moved is also looked for in the clients' folders.
    """
    home = Home(session, summary, redacted=False)
    sources = ancestors(session, config)
    redacted = False
    visited = {summary}  # The copies in a damaged file may name each other.
    while original_id := home.summary.original_id:
        while original_id not in session.by_id:
            if session.header.created_by and session.header.created_by.redacts:
                redacted = True
            source = next(sources, None)
            if source is None:
                return home
            session = source
        original = session.by_id[original_id]
        if original in visited or original not in session.summaries:
            break
        visited.add(original)
        home = Home(session, original, redacted)
    return home


def session_before(home: Home, config: Config | None) -> Home | None:
    """Return the session as it was just before the summary was written, or None if that can no longer be found."""
    session, summary, redacted = home
    compaction = session.compaction_of(summary)
    if compaction and compaction.after_round:  # Rounds precede it, so it happened within this file.
        return Home(open_before(session, compaction), summary, redacted)
    for copy, source in pairwise(chain([session], ancestors(session, config))) if is_ours(summary) else ():
        if copy.header.created_by and copy.header.created_by.redacts:
            redacted = True
        # The source of a repair has the very same summary record. The rounds are then further back.
        if summary.id not in source.by_id:
            return Home(source, summary, redacted)
    return None


def replaced_by(session: Session, summary: Entry) -> list[Item]:
    """Return the items of the branch that the summary's compaction ended. Rounds that were rewound are not on it."""
    if summary.original_id:  # It is a copy, and the original may be in the same file.
        summary = _first_appearance(session, summary)
    compaction = session.compaction_of(summary)
    if compaction is None:
        return []
    branch = list(walk_parents(end_of_branch(session, compaction.entry), session.by_id))
    return group(reversed(branch), as_recorded, session.summaries)


def _first_appearance(session: Session, entry: Entry) -> Entry:
    while (original := session.by_id.get(entry.original_id)) and original.line < entry.line:
        entry = original
    return entry


def items_behind(session: Session, summary: Entry, known_keys: Collection[int]) -> list[Item]:
    """Return all that a summary stands for, also through the summaries before it, except the items with `known_keys`.

    The items come oldest first. A summary of ours ends the search, so that what the user had it leave out stays out.
    """
    items: list[Item] = []
    seen_keys = set(known_keys)
    while not is_ours(summary):
        replaced = replaced_by(session, summary)
        items = not_kept(session, replaced, seen_keys) + items
        earlier_summary = next((item for item in replaced if is_summary(item.key)), None)
        if earlier_summary is None or earlier_summary.key in seen_keys:
            break
        seen_keys.update(item.key for item in replaced)
        summary = earlier_summary.entries[earlier_summary.lead]
    return items


def not_kept(session: Session, replaced: Iterable[Item], kept_keys: Collection[int]) -> list[Item]:
    """Return the replaced items whose keys are not among `kept_keys`.

    A client may keep a round's reply without its prompt. Such a prompt is returned too, as an item with no answer.
    """
    removed = []
    for item in replaced:
        if is_pending(item.key) or item.key not in kept_keys:
            removed.append(item)
        elif is_round(item.key) and item.key in session.live_items:
            prompts = _prompts_missing_from(session.live_items[item.key], item)
            if prompts:
                removed.append(Item(PENDING_KEY, prompts, lead=len(prompts)))
    return removed


def _prompts_missing_from(live: Item, original: Item) -> tuple[Entry, ...]:
    # The first `lead` entries precede the reply. They are compared by time, because a copy has another id.
    live_times = {entry.timestamp for entry in live.entries[: live.lead]}
    before_reply = original.entries[: original.lead]
    return tuple(entry for entry in before_reply if entry.opens_round and entry.timestamp not in live_times)

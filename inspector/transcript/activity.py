"""Tells whether a client is working in a session, as far as the transcript shows."""

import time

from inspector.transcript.session import Session

_RUNNING_SECONDS = 300


def is_recently_modified(modified: float) -> bool:
    """Return whether a file was modified so recently (in seconds since the epoch) that its session may be running."""
    return time.time() - modified < _RUNNING_SECONDS


def ends_with_our_write(session: Session) -> bool:
    """Return whether no client has added a message since inspector wrote to the session."""
    header = session.header
    return header.seal is not None and not (session.entries and session.entries[-1].line > header.seal_line)


def last_active(session: Session, modified: float) -> float:
    """Return when a client last wrote to the session, whose file was modified at that time, or 0 if we wrote last.

    It goes by the last record too, because copying a file or undoing a write also makes its time new.
    """
    if ends_with_our_write(session):
        return 0
    times = (entry.time for entry in reversed(session.entries))
    return min(modified, next(filter(None, times), modified))


def is_being_worked_in(session: Session, modified: float, was_seen_growing: bool) -> bool:
    """Return whether a client has added to the session lately. If it was seen to, its records' times do not matter."""
    if was_seen_growing and not ends_with_our_write(session):
        return is_recently_modified(modified)
    return is_recently_modified(last_active(session, modified))

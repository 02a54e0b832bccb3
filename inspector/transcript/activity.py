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


def is_being_worked_in(session: Session, modified: float) -> bool:
    """Return whether a client has added to the session lately. A write of ours does not count."""
    return is_recently_modified(modified) and not ends_with_our_write(session)

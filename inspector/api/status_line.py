"""Gives the status of the session that Claude Code's status line asks about."""

from inspector.api.session import open as open_session
from inspector.api.status import Status
from inspector.config import SMALLEST_WINDOW, Config
from inspector.live.status_line import read_status_line


def status_for_status_line(data: bytes, config: Config) -> Status | None:
    """Return the status for the client's JSON, or None for a session that has no transcript yet.

    The window that the client states replaces an inferred one. Raises `BadInput` if the data is no such JSON.
    """
    stated = read_status_line(data)
    if stated.transcript is None:
        return None
    session = open_session(stated.transcript, config)
    status = session.status(subagents=False)
    if status.window_inferred and status.window != stated.window >= SMALLEST_WINDOW:
        return session.refreshed(config.with_window(stated.window)).status(subagents=False)
    return status

"""Finds sessions on this machine, and takes a quick look at each."""

from os import PathLike
from pathlib import Path

import msgspec

from inspector.api.settings import load_config
from inspector.catalogue.overview import quick_overview
from inspector.config import Config
from inspector.errors import BadInput, Refused
from inspector.notices import Notice
from inspector.transcript.discovery import find_sessions, session_folders
from inspector.transcript.discovery import holds_sessions as holds_sessions


class ListedSession(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One session, as far as the two ends of its file tell."""

    path: Path
    session_id: str
    context_tokens: int  # the size of its next request
    measured: bool  # whether that size comes from recorded usage alone
    format: str
    cwd: str  # the folder that the session works in
    project: str  # that folder's name
    title: str
    modified: float  # in seconds since the epoch
    key: str = ""  # OpenClaw's name for the conversation, if the session is in its database


class SessionList(msgspec.Struct, frozen=True):
    """The sessions that were found, the most recent first, and a notice for each file that could not be read."""

    sessions: list[ListedSession]
    notices: list[Notice]


def list_sessions(folder: str | PathLike[str] | None = None, config: Config | None = None) -> SessionList:
    """List the sessions under `folder`, or else in the clients' own folders.

    An OpenClaw database may stand in for the folder. Raises `BadInput` if it is neither.
    """
    config = config or load_config()
    if folder is not None and not holds_sessions(Path(folder)):
        raise BadInput(f"{folder} is not a folder")
    sessions, notices = [], []
    for file in find_sessions(session_folders(config) if folder is None else [Path(folder)]):
        try:
            overview = quick_overview(file, config)
        except Refused as error:
            notices.append(Notice("skipped", f"skipped: {error}"))
            continue
        sessions.append(
            ListedSession(
                path=file.path,
                session_id=overview.session_id,
                context_tokens=overview.tokens,
                measured=overview.measured,
                format=overview.format,
                cwd=overview.cwd,
                project=overview.project,
                title=overview.title,
                modified=file.modified,
                key=overview.key,
            )
        )
    return SessionList(sessions, notices)

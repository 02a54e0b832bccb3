"""Finds sessions on this machine, and takes a quick look at each."""

from os import PathLike
from pathlib import Path

import msgspec

from inspector.api.settings import load_config
from inspector.catalogue.cache import Cache
from inspector.catalogue.cached_overviews import CachedOverviews
from inspector.catalogue.overview import Overview
from inspector.catalogue.quick_looks import quick_overviews
from inspector.config import Config
from inspector.errors import BadInput
from inspector.notices import Notice
from inspector.transcript.discovery import find_sessions, holds_sessions, session_folders


class ListedSession(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One session, as far as the two ends of its file and the cache tell."""

    path: Path
    session_id: str
    context_tokens: int  # the size of its next request
    measured: bool  # whether that size comes from recorded usage alone
    format: str
    cwd: str  # the folder that the session works in
    project: str  # that folder's name
    title: str
    modified: float  # in seconds since the epoch
    level: str  # the highest of the client's thresholds that it has reached, or "ok"
    cost_usd: float | None  # of its own requests; None unless the report or the app has read the file as it is now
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
    files = find_sessions(folders_to_search(folder, config))
    failures = {}
    with Cache(config) as cache:
        cache.forget_missing(files)
        cached = CachedOverviews(cache, config)
        quick = cached.get(files, fully_read=False)
        levels, costs = cached.levels_and_costs(files)
        for file, overview in quick_overviews([file for file in files if file not in quick], config):
            if isinstance(overview, str):
                failures[file] = overview
            else:
                quick[file] = overview
                cached.put(overview)
    return SessionList(
        [_listed(found, levels.get(file), costs.get(file)) for file in files if (found := quick.get(file))],
        [Notice("skipped", f"skipped: {failures[file]}") for file in files if file in failures],
    )


def folders_to_search(folder: str | PathLike[str] | None, config: Config) -> list[Path]:
    """Return that folder, or else the clients' own. Raises `BadInput` if it is neither a folder nor a database."""
    if folder is None:
        return session_folders(config)
    if not holds_sessions(Path(folder)):
        raise BadInput(f"{folder} is not a folder")
    return [Path(folder)]


def _listed(quick: Overview, level: str | None, cost: float | None) -> ListedSession:
    """Only the level and the cost come from a reading of the whole file, so the rest does not depend on the cache."""
    return ListedSession(
        path=quick.file.path,
        session_id=quick.session_id,
        context_tokens=quick.tokens,
        measured=quick.measured,
        format=quick.format,
        cwd=quick.cwd,
        project=quick.project,
        title=quick.title,
        modified=quick.file.modified,
        level=level or quick.level,
        cost_usd=cost,
        key=quick.key,
    )

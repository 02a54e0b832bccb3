"""Finds text in every session on this machine, or in a folder, and gives the results as they are found."""

import re
import threading
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path, PureWindowsPath
from typing import Self

import msgspec

from inspector.analysis.search import SPEECH, require_text
from inspector.api.listing import folders_to_search
from inspector.api.searching import SearchHit, as_search_hit
from inspector.api.settings import load_config
from inspector.catalogue.filters import SessionFilter, parse_since
from inspector.catalogue.searching import files_to_search, search_files
from inspector.config import Config
from inspector.notices import Notice
from inspector.transcript.titles import masked_title

_FILTER_WORD = re.compile(r"(?:^|\s)(?:project|client|since):\S*", re.IGNORECASE)


class SessionHits(msgspec.Struct, frozen=True, kw_only=True):
    """One session that holds the text."""

    path: Path
    session_id: str
    title: str
    project: str  # the name of the folder that the session works in
    client: str
    modified: float  # in seconds since the epoch
    hits: list[SearchHit]  # prompts and replies first, then thinking and the like, and tool calls and output last
    is_said: bool  # whether a prompt or a reply holds the text


class SearchOfAll:
    """A search that runs while it is iterated over, and yields the most recent session first."""

    def __init__(self, text: str, folders: list[Path], chosen: SessionFilter, config: Config) -> None:
        """Raises `BadInput` if the text is blank."""
        require_text(text)
        self.text = text
        self.searched = 0  # how many sessions are done
        self.total: int | None = None  # how many there are to search; None until the folders have been listed
        self.notices: list[Notice] = []  # one for each file that could not be searched
        self._folders, self._chosen, self._config = folders, chosen, config
        self._stopped = threading.Event()

    @classmethod
    def typed(cls, line: str, folders: list[Path], config: Config) -> Self:
        """Make the search for a line such as "retry loop project:shop client:codex since:7d"."""
        chosen = SessionFilter.parse(" ".join(_FILTER_WORD.findall(line)))
        return cls(_FILTER_WORD.sub("", line).strip(), folders, chosen, config)

    def stop(self) -> None:
        """End the iteration after the present file. Any thread may call this."""
        self._stopped.set()

    def __iter__(self) -> Iterator[SessionHits]:
        files = [file for file in files_to_search(self._folders) if file.modified >= self._chosen.since]
        self.searched, self.total, self.notices = 0, len(files), []
        outcomes = search_files(files, self.text, self._chosen, self._config, self._stopped.is_set)
        for file, session, hits, failure in outcomes:
            self.searched += 1
            if failure:
                self.notices.append(Notice("skipped", f"skipped: {failure}"))
            if session:
                yield SessionHits(
                    path=file.path,
                    session_id=session.id,
                    title=masked_title(session),
                    project=PureWindowsPath(session.header.cwd).name,  # It splits at either kind of slash.
                    client=session.header.client or session.format.client,
                    modified=file.modified,
                    hits=[as_search_hit(hit, session) for hit in hits],
                    is_said=hits[0].rank == SPEECH,
                )


def rank_of(session: SessionHits) -> int:
    """Return the key by which `ranked` sorts, for a caller that takes in the sessions one by one."""
    return 0 if session.is_said else 1


def ranked(sessions: Iterable[SessionHits]) -> list[SessionHits]:
    """Return first the sessions in which a prompt or a reply holds the text. Within each kind, the order stays."""
    return sorted(sessions, key=rank_of)


def search_all(
    text: str,
    folder: str | PathLike[str] | None = None,
    config: Config | None = None,
    *,
    project: str = "",
    client: str = "",
    since: str = "",
) -> SearchOfAll:
    """Return a search for `text`, literally and in any case, under `folder` or else in the clients' own folders.

    `project` and `client` are parts of the working folder's path and of the client's name. `since` is an age such as
    "30d", or a date. Raises `BadInput` for a blank text, an age that is none, or a folder that is none.
    """
    config = config or load_config()
    folders = folders_to_search(folder, config)
    return SearchOfAll(text, folders, SessionFilter(project, client, parse_since(since) if since else 0), config)

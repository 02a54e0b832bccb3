"""Finds text in a session, in its history and in the sessions that it was written from."""

from pathlib import Path

import msgspec

from inspector.analysis import search as searcher
from inspector.config import Config
from inspector.notices import Notice
from inspector.transcript.ancestry import readable_history
from inspector.transcript.discovery import holds_sessions
from inspector.transcript.model import round_number_of
from inspector.transcript.session import Session


class SearchHit(msgspec.Struct, frozen=True):
    """One block, such as a message or a tool result, that holds the text."""

    round: int | None  # None for a summary, or for a prompt that is not answered yet
    text: str  # the match, with some of what surrounds it
    live: bool  # whether the model can still see it
    line: int  # in the transcript's file
    where: str  # the kind of block, or the file beside the transcript that holds it
    key: int  # the round's number; negative for a summary, and 0 for a prompt that is not answered yet
    session_id: str = ""  # of the session that `round`, `line` and `key` refer to
    path: Path = Path()  # of that session


class SearchResult(msgspec.Struct, frozen=True):
    """The hits in the order of the files, the oldest source first, and notices about the sources."""

    hits: list[SearchHit]
    notices: list[Notice]


def stopped_by_redaction() -> Notice:
    """Return the notice that the history behind a redaction was left alone."""
    text = "This stops at a write that redacted something: the history before it still holds that, and is left out."
    return Notice("stopped_at_redaction", text)


def names_many_sessions(path: Path) -> bool:
    """Return whether the path is a folder or a database, and not the name of one session."""
    return holds_sessions(path)


def as_search_hit(hit: searcher.Hit, session: Session) -> SearchHit:
    """Return a hit in that session as the API gives it."""
    number = round_number_of(hit.key)
    return SearchHit(number, hit.text, hit.live, hit.line, hit.where, hit.key, session.id, session.path)


def search(session: Session, text: str, config: Config | None = None) -> SearchResult:
    """Search for `text` literally, in any case. Raises `BadInput` if it is empty.

    A block that several of the files hold is a hit in the latest. Sources from before a redaction are not looked at.
    """
    seen, history = searcher.SeenHits(), readable_history(session, config)
    hits = [as_search_hit(hit, session) for hit in seen.new_among(searcher.search(session, text), session)]
    notices: list[Notice] = []
    for source in history.transcripts[1:]:
        earlier = seen.new_among(searcher.search(source, text), source)
        hits[:0] = (as_search_hit(hit._replace(live=False), source) for hit in earlier)
        if earlier:
            notices.append(Notice("hits_in_source", f"Some hits are in {source.path}, and have its round numbers."))
    if history.stopped_by_redaction:
        notices.append(stopped_by_redaction())
    elif history.missing:
        gone = f"Not searched: the earlier history, in {history.missing.source_path}, is gone."
        notices.append(Notice("history_not_searched", gone))
    return SearchResult(hits, notices)

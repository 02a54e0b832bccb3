"""Finds text in a session, in its history too."""

import msgspec

from inspector.analysis import search as searcher
from inspector.notices import Notice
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


class SearchResult(msgspec.Struct, frozen=True):
    """The hits in the order of the file, and a notice for anything that was not searched."""

    hits: list[SearchHit]
    notices: list[Notice]


def stopped_by_redaction() -> Notice:
    """Return the notice that the history behind a redaction was left alone."""
    text = "This stops at a write that redacted something: the history before it still holds that, and is left out."
    return Notice("stopped_at_redaction", text)


def search(session: Session, text: str) -> SearchResult:
    """Search for `text` literally, in any case. Raises `BadInput` if it is empty."""
    hits = [
        SearchHit(round_number_of(hit.key), hit.text, hit.live, hit.line, hit.where, hit.key)
        for hit in searcher.search(session, text)
    ]
    notices = []
    created_by = session.header.created_by
    if created_by and created_by.redacts:
        notices.append(stopped_by_redaction())
    elif created_by and created_by.operation != "repair":  # A repair copies the whole history.
        notice = f"Not searched: the earlier history, which is in {created_by.source_path}."
        notices.append(Notice("history_not_searched", notice))
    return SearchResult(hits, notices)

"""Chooses sessions by project, client, age and words, for the list, the report and the search of all sessions."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Self

from inspector.catalogue.overview import Overview
from inspector.errors import BadInput

_SPAN = re.compile(r"(\d{1,4})([hdw])")
_HOURS_IN = {"h": 1, "d": 24, "w": 168}


def parse_since(text: str) -> float:
    """Return the time, in seconds since the epoch, that "12h", "30d", "2w" or "2026-01-31" stands for.

    Days and weeks reach back to a local midnight, and include today. Raises `BadInput` for any other text.
    """
    span = _SPAN.fullmatch(text.lower())
    try:
        if not span:
            first_day = date.fromisoformat(text)
        elif span[2] == "h":
            return (datetime.now() - timedelta(hours=int(span[1]))).timestamp()
        else:
            first_day = date.today() - timedelta(hours=int(span[1]) * _HOURS_IN[span[2]] - 24)
        return datetime(first_day.year, first_day.month, first_day.day).timestamp()
    except (ValueError, OverflowError, OSError):
        raise BadInput(f"{text!r} is neither an age such as 12h, 30d or 2w, nor a date such as 2026-01-31") from None


@dataclass(frozen=True)
class SessionFilter:
    """What a session must be like. Case never matters, and an empty filter lets every session through."""

    project: str = ""  # a part of the path of the folder that the session works in
    client: str = ""  # a part of the client's name or of its format's, such as "codex"
    since: float = 0  # the earliest last change, in seconds since the epoch
    words: tuple[str, ...] = ()  # Each must be in the title, the folder, the id, the client's name or the level.

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a filter as the user types it, such as "importer project:shop client:codex since:7d".

        An age that is not valid, or not finished, filters nothing.
        """
        words, named = [], {"project": "", "client": "", "since": ""}
        for word in text.split():
            name, colon, value = word.partition(":")
            if colon and name.lower() in named:
                named[name.lower()] = value
            else:
                words.append(word)
        try:
            since = parse_since(named["since"])
        except BadInput:
            since = 0
        return cls(named["project"], named["client"], since, tuple(words))

    def admits(self, cwd: str, client: str) -> bool:
        """Return whether the project and the client fit, whatever the age and the words."""
        return self.project.casefold() in cwd.casefold() and self.client.casefold() in client.casefold()

    def matches(self, session: Overview) -> bool:
        """Return whether a session fits in every way."""
        if session.file.modified < self.since or not self.admits(session.cwd, f"{session.client} {session.format}"):
            return False
        if not self.words:
            return True
        names = [session.session_id, session.file.path.stem, session.key, session.client, session.format]
        text = " ".join([session.title, session.cwd, session.level, *(session.obstacle or ())[:1], *names]).casefold()
        return all(word.casefold() in text for word in self.words)

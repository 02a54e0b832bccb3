"""Answers many questions about one long text, or one large set of paths, without going through all of it for each.

A summary of a session with thousands of changed files is asked about thousands of phrases. With a plain search for
each, ten times the files would take a hundred times as long, as the benchmark's `growth` part shows.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

_WORD = re.compile(r"[^\W_]+")
_SEARCHES_BEFORE_INDEXING = 400  # Making the index takes about as long as this many plain searches.
_INDEXED_PHRASE_CHARS = 400  # Only the words in this much of a phrase are looked up.
_CHARS_PER_PLACE = 200  # Trying one place takes about as long as a plain search of this many characters.
_PIECE_CHARS = 200_000


class SearchableText:
    """Holds a text, and finds phrases in it exactly as `str.find` does."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._searches = 0

    def __contains__(self, phrase: str) -> bool:
        return next(self.starts_of(phrase), None) is not None

    def starts_of(self, phrase: str) -> Iterator[int]:
        """Yield each position at which the phrase stands, in order."""
        self._searches += 1
        candidates = self._candidates(phrase) if self._searches > _SEARCHES_BEFORE_INDEXING else None
        if candidates is not None:
            yield from (start for start in candidates if start >= 0 and self.text.startswith(phrase, start))
            return
        start = -1
        while (start := self.text.find(phrase, start + 1)) >= 0:
            yield start

    def _candidates(self, phrase: str) -> list[int] | None:
        """Return where the phrase may start, going by its rarest word, or None if it has no word that is rare."""
        opening = phrase[:_INDEXED_PHRASE_CHARS]
        rarest: Sequence[int] | None = None
        offset = 0
        for word in _WORD.finditer(opening):
            if word.start() == 0 or word.end() == len(opening):  # In the text, this may be part of a longer word.
                continue
            places = self._places_by_word.get(word[0])
            if places is None:
                return []
            if rarest is None or len(places) < len(rarest):
                rarest, offset = places, word.start()
            if len(places) == 1:
                break
        if rarest is None or len(rarest) > 1 + len(self.text) // _CHARS_PER_PLACE:
            return None
        return [place - offset for place in rarest]

    @cached_property
    def _places_by_word(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for word in _WORD.finditer(self.text):
            places[word[0]].append(word.start())
        return places


class SearchablePaths:
    """Collects paths, and finds those that have some folders or a file name in them. Either slash is a separator."""

    def __init__(self) -> None:
        self._unindexed: list[str] = []  # Most sessions never ask, so paths are taken apart only when one does.
        self._paths_by_part: dict[str, set[str]] = {}

    def add(self, path: str) -> None:
        self._unindexed.append(path)

    def having(self, parts: str) -> list[str]:
        """Return, in no order, the paths that have these whole parts in a row, such as `src/app` or `app/main.py`."""
        while self._unindexed:
            path = self._unindexed.pop()
            for part in with_forward_slashes(path).split("/"):
                self._paths_by_part.setdefault(part, set()).add(path)
        fewest = min((self._paths_by_part.get(part, ()) for part in parts.split("/")), key=len)
        return [path for path in fewest if f"/{parts}/" in f"/{with_forward_slashes(path)}/"]


def in_pieces(text: str, gap: re.Pattern[str]) -> Iterator[str]:
    """Cut a long text at some of its gaps. A list of all its words would take ten times its size in memory."""
    start = 0
    while start < len(text):
        next_gap = gap.search(text, start + _PIECE_CHARS)
        end = next_gap.start() if next_gap else len(text)
        yield text[start:end]
        start = end


def with_forward_slashes(path: str) -> str:
    """Return a Windows path with the separators of a POSIX one, for comparing."""
    return path.replace("\\", "/")

"""Finds secrets that are known already, in every form in which a text may hold them. Masking and redacting both use it.

- A *spelling* is the whole secret: as typed, with its white space collapsed, line by line, or escaped as it would be in
  JSON that a text quotes.
- A *cut end* is the start or the end of a spelling, beside the ellipsis with which a quotation was cut off.
- A *piece* is 12 or more of its letters and digits in a row, in any case and whatever stands between them.

No search takes longer for a greater number of secrets.
"""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from inspector.credentials.string_set import MOST_SEARCHED_ONE_BY_ONE, StringSet, replace_spans

PIECE_CHARS = 12
_SHORTEST_TELLING_PART = 8  # A shorter part of a secret gives little away, and would match innocent text.
_SHORTEST_UNMARKED_CUT = 4  # A text is known to have been cut there, so a chance match is less likely.
# Our own excerpts put "…", " …" or "\n[…" after a cut, and "…" or "…]\n" before one.
_MARK_AFTER_A_CUT = re.compile(r"(?=(?: |\n\[)?…)")
_REVERSED_MARK_BEFORE_A_CUT = re.compile(r"(?=(?:\n\])?…)")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_NEITHER_LETTER_NOR_DIGIT = re.compile(r"[\W_]+")


class Span(NamedTuple):
    """A place where a text holds a secret or a part of it. A part that several secrets share names one of them."""

    start: int
    end: int
    secret: str


def hide(text: str, spans: Iterable[Span], mark: str) -> str:
    """Return the text with the mark in place of each span."""
    return replace_spans(text, [(span.start, span.end) for span in spans], mark)


class KnownSecrets:
    """Secrets to look for. Each kind of search builds its index when it is first used."""

    def __init__(self, secrets: Iterable[str], more_spellings: Iterable[tuple[str, str]] = ()) -> None:
        """`more_spellings` has pairs of a spelling that the caller knows of and its secret."""
        self._secrets = dict.fromkeys(secret for secret in secrets if secret)
        self._secret_by_spelling = dict(more_spellings)
        for secret in self._secrets:
            self._secret_by_spelling.update(dict.fromkeys(_spellings_of(secret), secret))
        self._secret_by_spelling.update((secret, secret) for secret in self._secrets)
        self.longest = max(map(len, self._secrets), default=0)

    @cached_property
    def spellings(self) -> StringSet[str]:
        return StringSet(self._secret_by_spelling)

    @cached_property
    def encoded_spellings(self) -> StringSet[bytes]:
        return StringSet(self._secret_by_encoded_spelling)

    @cached_property
    def with_quotation_marks(self) -> "KnownSecrets":
        """Those of the secrets that may be JSON themselves, and so reach over several values of a record."""
        return KnownSecrets(secret for secret in self._secrets if '"' in secret)

    def includes(self, secrets: Iterable[str]) -> bool:
        """Return whether all of these are among the secrets."""
        return all(secret in self._secrets for secret in secrets)

    def held_by(self, line: bytes) -> set[str]:
        """Return the secrets that a line of a file holds, in any spelling."""
        return {self._secret_by_encoded_spelling[found] for _, found in self.encoded_spellings.occurrences(line)}

    def find_whole(self, text: str) -> list[Span]:
        """Return the spellings in the text, in order."""
        matches = self.spellings.matches(text)
        return [Span(start, start + len(found), self._secret_by_spelling[found]) for start, found in matches]

    def without_parts(self, text: str, mark: str) -> tuple[str, set[str]]:
        """Return the text with the mark in place of each cut end and each piece, and the secrets that those were of."""
        spans = list(self._find_cut_ends(text))
        stretches = []
        for stretch in hide(text, spans, mark).split(mark):  # No piece reaches across what is hidden already.
            pieces = self.find_pieces(stretch)
            stretches.append(hide(stretch, pieces, mark))
            spans += pieces
        return mark.join(stretches), {span.secret for span in spans}

    def _find_cut_ends(self, text: str) -> Iterator[Span]:
        if "…" not in text:
            return
        yield from self._beginnings.before_marks(text, _MARK_AFTER_A_CUT)
        for start, end, secret in self._reversed_endings.before_marks(text[::-1], _REVERSED_MARK_BEFORE_A_CUT):
            yield Span(len(text) - end, len(text) - start, secret)

    def find_unmarked_cut(self, text: str, most_chars: int) -> Span | None:
        """Return the longest start of a spelling with which the text ends, if it has no more than `most_chars`."""
        if not self._secrets:
            return None
        for start in range(max(len(text) - most_chars, 0), len(text) - _SHORTEST_UNMARKED_CUT + 1):
            if secret := self._beginnings.secret_beginning_with(text[start:]):
                return Span(start, len(text), secret)
        return None

    def find_pieces(self, text: str) -> list[Span]:
        """Return the pieces in the text, in order. Those that touch are joined."""
        secret_by_piece = self._secret_by_shortest_piece
        letters = _letters_and_digits(text) if secret_by_piece else ""
        halves = self._halves_of_pieces
        if len(halves) <= MOST_SEARCHED_ONE_BY_ONE and not any(half in letters for half in halves):
            return []
        runs: list[Span] = []  # These count letters and digits only.
        for start in range(len(letters) - PIECE_CHARS + 1):
            if secret := secret_by_piece.get(letters[start : start + PIECE_CHARS]):
                touches_last_run = bool(runs) and start <= runs[-1].end
                runs.append(Span(runs.pop().start if touches_last_run else start, start + PIECE_CHARS, secret))
        places = [match.start() for match in _LETTER_OR_DIGIT.finditer(text)] if runs else []
        return [Span(places[run.start], places[run.end - 1] + 1, run.secret) for run in runs]

    @cached_property
    def _secret_by_encoded_spelling(self) -> dict[bytes, str]:
        return {spelling.encode(errors="replace"): secret for spelling, secret in self._secret_by_spelling.items()}

    @cached_property
    def _beginnings(self) -> "_Beginnings":
        return _Beginnings(self._secret_by_spelling)

    @cached_property
    def _reversed_endings(self) -> "_Beginnings":
        return _Beginnings({spelling[::-1]: secret for spelling, secret in self._secret_by_spelling.items()})

    @cached_property
    def _secret_by_shortest_piece(self) -> dict[str, str]:
        secret_by_piece = {}
        for secret in self._secrets:
            letters = _letters_and_digits(secret)
            for start in range(len(letters) - PIECE_CHARS + 1):
                secret_by_piece[letters[start : start + PIECE_CHARS]] = secret
        return secret_by_piece

    @cached_property
    def _halves_of_pieces(self) -> set[str]:
        """Strings of which every piece holds one. While they are few, looking for them is a quick first test."""
        halves: set[str] = set()
        size = PIECE_CHARS // 2
        for letters in map(_letters_and_digits, self._secrets):
            if len(letters) >= PIECE_CHARS and len(halves) <= MOST_SEARCHED_ONE_BY_ONE:
                halves.update(letters[start : start + size] for start in range(0, len(letters) - size + 1, size))
        return halves


class _Beginnings:
    """Finds where a text holds the beginning of a spelling."""

    def __init__(self, secret_by_spelling: dict[str, str]) -> None:
        self._secret_by_spelling = secret_by_spelling
        self._in_order = sorted(secret_by_spelling)
        self._longest = max(map(len, self._in_order), default=0)
        long_enough = (spelling for spelling in self._in_order if len(spelling) > _SHORTEST_TELLING_PART)
        self._shortest_beginnings = StringSet(spelling[:_SHORTEST_TELLING_PART] for spelling in long_enough)

    def secret_beginning_with(self, beginning: str) -> str | None:
        """Return a secret that has a longer spelling with this beginning."""
        position = bisect_right(self._in_order, beginning)
        if position < len(self._in_order) and self._in_order[position].startswith(beginning):
            return self._secret_by_spelling[self._in_order[position]]
        return None

    def before_marks(self, text: str, mark: re.Pattern[str]) -> Iterator[Span]:
        """Yield each beginning that is directly followed by the mark."""
        starts = [start for start, _ in self._shortest_beginnings.occurrences(text)]
        ends = [match.start() for match in mark.finditer(text)] if starts else []
        for start in starts:
            first, last = bisect_left(ends, start + _SHORTEST_TELLING_PART), bisect_left(ends, start + self._longest)
            for end in ends[first:last]:
                if secret := self.secret_beginning_with(text[start:end]):
                    yield Span(start, end, secret)


def _letters_and_digits(text: str) -> str:
    return _NEITHER_LETTER_NOR_DIGIT.sub("", text).replace("İ", "I").lower()  # That letter alone would become two.


def _spellings_of(secret: str) -> set[str]:
    spellings = {secret}
    words = secret.split()
    if len(words) > 1:
        spellings.add(" ".join(words))
    if "\n" in secret:  # Tools number, indent and quote the lines of a key one by one.
        lines = (line.strip() for line in secret.splitlines())
        spellings.update(line for line in lines if len(line) >= _SHORTEST_TELLING_PART)
    for _ in range(2):  # A text may quote JSON, and the file escapes that text once more.
        for spelling in list(spellings):
            for ascii_only in (True, False):
                escaped = json.dumps(spelling, ensure_ascii=ascii_only)[1:-1]
                spellings.update((escaped, escaped.replace("/", "\\/")))
    return spellings

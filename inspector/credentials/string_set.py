"""Finds any of a set of strings in a text, in a time that does not grow with the number of strings.

A few strings are simply looked for one by one, which is the fastest way. Many are indexed, and the text is then cut
into *slices* of one width. A string that is at least twice that width, less one, covers a whole slice wherever it
stands, so the text is examined further only at a slice that occurs near the start of some string.
"""

from collections.abc import Iterable, Iterator
from typing import AnyStr, Generic

MOST_SEARCHED_ONE_BY_ONE = 64
_SLICE_WIDTHS = (8, 3, 1)  # Wider slices are fewer, so each string is indexed with the widest that it can cover.


class StringSet(Generic[AnyStr]):
    """Strings, or byte strings, to look for. An empty one is never found."""

    def __init__(self, strings: Iterable[AnyStr] = ()) -> None:
        self._strings: set[AnyStr] = set()
        self._indexes: dict[int, _Index[AnyStr]] = {}  # by the width of their slices; none while the strings are few
        self.update(strings)

    def update(self, strings: Iterable[AnyStr]) -> None:
        """Add more strings."""
        new = {string for string in strings if string} - self._strings
        self._strings |= new
        if len(self._strings) <= MOST_SEARCHED_ONE_BY_ONE:
            return
        for string in new if self._indexes else self._strings:
            width = next(width for width in _SLICE_WIDTHS if len(string) >= 2 * width - 1)
            if width not in self._indexes:
                self._indexes[width] = _Index(width)
            self._indexes[width].add(string)

    def occurrences(self, text: AnyStr) -> Iterator[tuple[int, AnyStr]]:
        """Yield the start and the string of every occurrence, even of those that overlap, in no particular order."""
        for index in self._indexes.values():
            yield from index.occurrences(text)
        for string in () if self._indexes else self._strings:
            start = text.find(string)
            while start >= 0:
                yield start, string
                start = text.find(string, start + 1)

    def occurs_in(self, text: AnyStr) -> bool:
        return next(self.occurrences(text), None) is not None

    def matches(self, text: AnyStr) -> list[tuple[int, AnyStr]]:
        """Return occurrences that do not overlap, in order. Of two that do, the longer is taken."""
        found = list(self.occurrences(text))
        if len(found) < 2:
            return found
        is_taken = bytearray(len(text))
        matches = []
        for start, string in sorted(found, key=lambda match: (-len(match[1]), match[1], match[0])):
            end = start + len(string)
            if not (is_taken[start] or is_taken[end - 1]):  # What was taken is no shorter, so it would cover an end.
                is_taken[start:end] = b"\1" * len(string)
                matches.append((start, string))
        return sorted(matches)

    def replace(self, text: AnyStr, mark: AnyStr) -> AnyStr:
        """Return the text with the mark in place of each match."""
        spans = [(start, start + len(string)) for start, string in self.matches(text)]
        return replace_spans(text, spans, mark) if spans else text


def replace_spans(text: AnyStr, spans: Iterable[tuple[int, int]], mark: AnyStr) -> AnyStr:
    """Return the text with the mark in place of each span, given as its start and end. Spans that overlap get one."""
    kept: list[AnyStr] = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            kept.append(text[position:start])
        position = max(position, end)
    kept.append(text[position:])
    return mark.join(kept)


class _Index(Generic[AnyStr]):
    """Strings that each cover a whole slice of this width, wherever they stand."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._strings: set[AnyStr] = set()
        self._first_slices: set[AnyStr] = set()
        # Thousands of keys may begin alike, but they have few different lengths.
        self._lengths_by_beginning: dict[AnyStr, set[int]] = {}

    def add(self, string: AnyStr) -> None:
        width = self._width
        self._strings.add(string)
        self._first_slices.update(string[skipped : skipped + width] for skipped in range(width))
        self._lengths_by_beginning.setdefault(string[:width], set()).add(len(string))

    def occurrences(self, text: AnyStr) -> Iterator[tuple[int, AnyStr]]:
        width, first_slices = self._width, self._first_slices
        for position in range(0, len(text), width):
            if text[position : position + width] not in first_slices:
                continue
            for start in range(max(position - width + 1, 0), position + 1):
                for length in self._lengths_by_beginning.get(text[start : start + width], ()):
                    candidate = text[start : start + length]
                    if len(candidate) == length and candidate in self._strings:
                        yield start, candidate

"""Tells from a transcript's bytes, without parsing them, whether it may hold a text.

JSON can spell one character in several ways, and a record may quote JSON, which is then escaped twice. So the test
looks only for those parts of the text whose spellings are few. It may pass bytes that lack the text.
"""

import json
import re
from collections.abc import Iterable

# Words that JSON writers never escape.
_PLAIN = re.compile(r"[A-Za-z0-9_.,;!?()-]+(?: [A-Za-z0-9_.,;!?()-]+)*")
# Characters outside ASCII, but for those that have an ASCII letter as another case, and those that stand for bad bytes.
_FOREIGN = re.compile("[^\x00-\x7f\u0130\u0131\u017f\u212a\ufffd\ud800-\udfff]+")
_MOST_FOREIGN_CHARS = 8  # These many tell as much as more would.


class RawTest:
    """A quick test for one text, taken literally and in any case."""

    def __init__(self, text: str) -> None:
        self._words = sorted({word.lower().encode() for word in _PLAIN.findall(text)}, key=len, reverse=True)
        foreign = max(_FOREIGN.findall(text), key=len, default="")[:_MOST_FOREIGN_CHARS]
        self._foreign = re.compile(b"".join(map(_pattern_for, foreign))) if foreign else None
        self._foreign_starts = _starts_of(foreign[0]) if foreign else set()

    def passes(self, line: bytes) -> bool:
        """Return whether one record may hold the text."""
        return self._fits(line.lower())

    def passes_any(self, chunks: Iterable[bytes]) -> bool:
        """Return whether any line may hold the text. Each chunk consists of whole lines."""
        for chunk in chunks:
            lowered = chunk.lower()
            if not self._words:
                if self._fits(lowered):
                    return True
                continue
            position = lowered.find(self._words[0])
            while position >= 0:
                end = lowered.find(b"\n", position) + 1 or len(lowered)
                if self._fits(lowered[lowered.rfind(b"\n", 0, position) + 1 : end]):
                    return True
                position = lowered.find(self._words[0], end)
        return False

    def _fits(self, lowered: bytes) -> bool:
        for word in self._words:
            if word not in lowered:
                return False
        if self._foreign is None:
            return True
        # One byte is found far faster than two, and two far faster than a pattern.
        has_start = any(start[0] in lowered and start in lowered for start in self._foreign_starts)
        return has_start and self._foreign.search(lowered) is not None


def _starts_of(character: str) -> set[bytes]:
    """Return each case of a character in UTF-8, and the start of its JSON escape, which the cases mostly share."""
    return {start for case in _cases_of(character) for start in (case.encode(), _escapes_of(case)[0][:4])}


def _pattern_for(character: str) -> bytes:
    alternatives = []
    for case in _cases_of(character):
        alternatives += [case.encode(), b"".join(rb"\\+" + escape[1:] for escape in _escapes_of(case))]
    return b"(?:" + b"|".join(alternatives) + b")"


def _escapes_of(character: str) -> list[bytes]:
    return re.findall(rb"\\u....", json.dumps(character).encode())


def _cases_of(character: str) -> list[str]:
    # After a letter, a capital sigma gives the form that ends a word.
    cases = {character, character.lower(), character.upper(), character.upper().lower()}
    cases |= {f"a{character.upper()}".lower()[1:], character.lower().upper()}
    return sorted(case for case in cases if len(case) == 1 and not case.isascii())

"""Makes text safe and short enough to show."""

import re
from collections import Counter
from collections.abc import Iterable

ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
# Control characters other than tab and newline, marks that change the direction of text, and lone surrogates.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LETTERS_AND_DIGITS = re.compile(r"[^\W_]+")
SHORTEST_HEAD_CHARS = 400  # A shortened text keeps this much of its start before it keeps any of its end.
# Finds the line that `cut_note` makes.
CUT_NOTE = re.compile(
    r"\n\[… (?P<count>[0-9][0-9,]*) characters left out …\](?: (?P<place>\(round [^)\n]*\)))?(?:\n|\Z)"
)


def sanitise_for_terminal(text: str) -> str:
    """Return the text without anything that a terminal would obey: escapes go, and other controls become U+FFFD."""
    if text.isprintable():  # Most texts are, and a long table has thousands of them.
        return text
    return replace_controls(ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n"))


def replace_controls(text: str) -> str:
    """Replace each control character with U+FFFD, keeping the length so that style offsets stay valid."""
    return _CONTROL.sub("\ufffd", text)


def one_line(text: str, width: int = 200) -> str:
    """Return the start of the text as one sanitised line of at most `width` characters (not terminal cells)."""
    start = text[: width * 4]  # The text may be megabytes long. The margin allows for white space that collapses.
    line = " ".join(sanitise_for_terminal(start).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def display_width(text: str) -> int:
    """Return how many terminal cells a sanitised line fills: two for a CJK character, none for a combining mark."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # Imported here to keep it out of the start-up time.

    return cell_len(text)


def pad(text: str, width: int, right: bool = False) -> str:
    """Return the text with spaces added to fill `width` terminal cells. `right` aligns it right. It is never cut."""
    spaces = " " * (width - display_width(text))
    return spaces + text if right else text + spaces


def shorten_middle(text: str, limit: int, place: str = "") -> str:
    """Return at most `limit` characters from the two ends of the text, with a note of how many lay between them.

    `place` is a result of `place_of`, which the note then gives. A text that was shortened before keeps its one note.
    """
    if len(text) <= limit:
        return text
    head_chars = max(limit * 2 // 3, min(limit, SHORTEST_HEAD_CHARS))
    tail_chars, whole_chars = limit - head_chars, len(text)
    if note := CUT_NOTE.search(text):
        head, tail = text[: note.start()], text[note.end() :]
        if len(head) + len(tail) <= limit:
            return text
        head_chars, tail_chars = min(head_chars, len(head)), min(tail_chars, len(tail))
        whole_chars = len(head) + int(note["count"].replace(",", "")) + len(tail)
        place = note["place"] or place
    start_and_note = f"{text[:head_chars]}\n{cut_note(whole_chars - head_chars - tail_chars, place)}"
    return f"{start_and_note}\n{text[-tail_chars:]}" if tail_chars else start_and_note


def cut_note(chars: int, place: str) -> str:
    """Return the line that stands for so many characters that were cut. `place` is a result of `place_of`."""
    return f"[… {chars:,} characters left out …] {place}".rstrip()


def place_of(round_number: int, session: str) -> str:
    """Return words that say where a cut text is whole, such as `(round 12 of session 5e551011)`, or "" for no round."""
    if round_number < 1:
        return ""
    return f"(round {round_number} of session {session})" if session else f"(round {round_number})"


def plain_words(text: str) -> str:
    """Return only the letters and digits of a text, in lower case and with one space between words, for comparing."""
    return " ".join(_LETTERS_AND_DIGITS.findall(text.lower()))


def shorten_paths(paths: Iterable[str]) -> dict[str, str]:
    """Return a short name for each path: its file name, with as many folders as it takes to tell it from the others.

    Either kind of slash separates folders. Different paths always get different names.
    """
    endings = {path: _path_endings(path) for path in paths}
    uses = Counter(ending for endings_of_path in endings.values() for ending in endings_of_path)
    return {path: next((ending for ending in endings[path] if uses[ending] == 1), path) for path in endings}


def _path_endings(path: str) -> list[str]:
    """Return `c`, `b/c` and `a/b/c` for the path `a/b/c`."""
    starts = [0, *(slash.end() for slash in re.finditer(r"[/\\]", path))]
    return [path[start:] for start in reversed(starts) if start < len(path)]

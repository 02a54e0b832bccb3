"""Small helpers that make text safe and short enough to show, and that write and read numbers."""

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
_WHOLE_NUMBER = re.compile(r"[0-9]{1,12}(?:[,_][0-9]{3}){0,3}")
_NUMBER_WITH_SUFFIX = re.compile(r"(?P<number>[0-9]{1,6}(?:\.[0-9]+)?)(?P<suffix>[km])")
_SUFFIX_FACTORS = {"k": 1e3, "m": 1e6}
_MOST_NUMBERS_LOOPED_OVER = 64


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


def count_of(number: int, noun: str) -> str:
    """Return a number with its noun, such as `1 round` or `1,200 rounds`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_tokens(tokens: int, measured: bool) -> str:
    """Return `1,200` for a measured number of tokens, and `~1,200` for an estimate."""
    return f"{'' if measured else '~'}{tokens:,}"


def abbreviate(tokens: float) -> str:
    """Return a short form of a number, such as `950`, `167K` or `1.25M`."""
    if abs(tokens) >= 999_500:
        return f"{tokens / 1e6:.3g}M"
    return f"{tokens / 1000:.0f}K" if abs(tokens) >= 1000 else f"{tokens:.0f}"


def exact_tokens(tokens: float) -> str:
    """Return a short form that rounds nothing away: `167K`, `166.5K`, `1.25M`, or else `183,616`."""
    if tokens >= 1e6 and tokens % 10_000 == 0:
        return f"{tokens / 1e6:g}M"
    if 1_000 <= tokens < 1e6 and tokens % 100 == 0:
        return f"{tokens / 1e3:g}K"
    return f"{tokens:,.0f}"


def format_large(tokens: int) -> str:
    """Return a short form of a total, which may be in the billions: `950`, `167K`, `1.25M` or `14.2B`."""
    return f"{tokens / 1e9:.3g}B" if tokens >= 999_500_000 else abbreviate(tokens)


def consecutive_runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """Group distinct numbers into (first, last) runs, in the order given: 1, 2, 3, 9 gives (1, 3) and (9, 9).

    This runs at every move of the cursor, on up to tens of thousands of numbers that form a few runs. So it halves the
    list until each part is one run, which built-in functions can tell much faster than a loop over the numbers.
    """
    listed = list(numbers)
    if not listed:
        return []
    first, last, count = listed[0], listed[-1], len(listed)
    if last - first == count - 1 and 2 * sum(listed) == (first + last) * count and listed == sorted(listed):
        return [(first, last)]
    if count <= _MOST_NUMBERS_LOOPED_OVER:  # Halving all the way down is slow where the gaps are many.
        runs = [(first, first)]
        for number in listed[1:]:
            if number == runs[-1][1] + 1:
                runs[-1] = runs[-1][0], number
            else:
                runs.append((number, number))
        return runs
    left = consecutive_runs(listed[: count // 2])
    right = consecutive_runs(listed[count // 2 :])
    left_first, left_last = left[-1]
    right_first, right_last = right[0]
    if left_last + 1 == right_first:  # The halving cut a run in two.
        return [*left[:-1], (left_first, right_last), *right[1:]]
    return left + right


def format_rounds(numbers: Iterable[int], most: int = 4) -> str:
    """Return round numbers as `1–4, 9`, showing at most `most` runs. Negative numbers (summaries) are left out."""
    return format_runs(consecutive_runs(numbers), most)


def format_runs(runs: Iterable[tuple[int, int]], most: int = 4) -> str:
    """Return (first, last) runs of round numbers as `1–4, 9`. With over `most` runs, `…` stands for the middle ones."""
    parts = [str(first) if first == last else f"{first}–{last}" for first, last in runs if last > 0]
    if len(parts) > most:
        parts = [*parts[: most - 1], "…", parts[-1]]
    return ", ".join(parts)


def parse_tokens(text: str) -> int | None:
    """Return the number that `80000`, `80,000`, `80k` or `1.5M` means, or None if the text has no such form."""
    text = text.strip().lower()
    if _WHOLE_NUMBER.fullmatch(text):
        return int(re.sub("[,_]", "", text))
    if match := _NUMBER_WITH_SUFFIX.fullmatch(text):
        return round(float(match["number"]) * _SUFFIX_FACTORS[match["suffix"]])
    return None


def parse_target(text: str) -> int | float | None:
    """Return a number of tokens as an integer, a percentage from 0 to 100 as a share of 1, and otherwise None."""
    percentage = re.fullmatch(r"([0-9]{1,3}(?:\.[0-9]+)?) ?%", text.strip())
    if percentage is None:
        return parse_tokens(text)
    return float(percentage[1]) / 100 if 0 < float(percentage[1]) <= 100 else None


def format_dollars(cost: float | None) -> str:
    """Return a cost as `$1.23`, or an empty string if it is unknown."""
    return "" if cost is None else f"${cost:,.2f}"

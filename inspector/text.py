"""Text from transcripts made safe and short enough to show."""

import re
from collections.abc import Iterable

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def sanitise_for_terminal(text: str) -> str:
    """The text without anything that a terminal would obey: escapes go, other controls become visible."""
    return replace_controls(_ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n"))


def replace_controls(text: str) -> str:
    """Of the same length."""
    return _CONTROL.sub("\ufffd", text)


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(sanitise_for_terminal(text[: width * 4]).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def shorten_middle(text: str, limit: int) -> str:
    """At most about `limit` characters: both ends, and a note of what is missing between them."""
    if len(text) <= limit:
        return text
    head, tail = limit * 2 // 3, limit // 3
    return f"{text[:head]}\n[… {len(text) - head - tail:,} characters left out …]\n{text[len(text) - tail :]}"


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_tokens(tokens: int, measured: bool) -> str:
    return f"{'' if measured else '~'}{tokens:,}"


def abbreviate(tokens: float) -> str:
    """167000 as 167K."""
    if abs(tokens) >= 999_500:
        return f"{tokens / 1e6:.3g}M"
    return f"{tokens / 1000:.0f}K" if abs(tokens) >= 1000 else f"{tokens:.0f}"


def consecutive_runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """Consecutive numbers as (first, last) pairs, in the order given."""
    listed = list(numbers)
    if not listed:
        return []
    first, last = listed[0], listed[-1]
    if last - first == len(listed) - 1 and 2 * sum(listed) == (first + last) * len(listed) and listed == sorted(listed):
        return [(first, last)]
    left, right = consecutive_runs(listed[: len(listed) // 2]), consecutive_runs(listed[len(listed) // 2 :])
    joined = left[-1][1] + 1 == right[0][0]
    return [*left[:-1], (left[-1][0], right[0][1]), *right[1:]] if joined else left + right


def format_rounds(numbers: Iterable[int], most: int = 4) -> str:
    """Round numbers as `1–4, 9`. The negative keys of summaries are left out."""
    return format_runs(consecutive_runs(numbers), most)


def format_runs(found: Iterable[tuple[int, int]], most: int = 4) -> str:
    parts = [str(first) if first == last else f"{first}–{last}" for first, last in found if last > 0]
    return ", ".join(parts if len(parts) <= most else [*parts[: most - 1], "…", parts[-1]])


def parse_tokens(text: str) -> int | None:
    """80000, 80,000, 80k or 1M."""
    match = re.fullmatch(r"([0-9]{1,12}(?:[,_][0-9]{3}){0,3})|([0-9]{1,6}(?:\.[0-9]+)?)([km])", text.strip().lower())
    if not match:
        return None
    return int(re.sub("[,_]", "", match[1])) if match[1] else round(float(match[2]) * (1e3 if match[3] == "k" else 1e6))


def format_dollars(cost: float | None) -> str:
    return "" if cost is None else f"${cost:,.2f}"

"""Writes counts, tokens, round numbers and dollars for people to read, and reads the numbers that they type."""

import re
from collections.abc import Iterable

_WHOLE_NUMBER = re.compile(r"[0-9]{1,12}(?:[,_][0-9]{3}){0,3}")
_NUMBER_WITH_SUFFIX = re.compile(r"(?P<number>[0-9]{1,6}(?:\.[0-9]+)?)(?P<suffix>[km])")
_SUFFIX_FACTORS = {"k": 1e3, "m": 1e6}
_MOST_NUMBERS_LOOPED_OVER = 64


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


def format_known_dollars(known: float, is_complete: bool) -> str:
    """Return a cost for a table: `$1.23`, or `≥$1.23` if it leaves something out."""
    return f"{'' if is_complete else '≥'}{format_dollars(known)}"


def format_dollars(cost: float | None) -> str:
    """Return a cost as `$1.23`, or an empty string if it is unknown."""
    return "" if cost is None else f"${cost:,.2f}"

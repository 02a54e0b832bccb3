"""Arguments that several commands share, and the functions that argparse calls to parse their values."""

import argparse
import re
import textwrap
from collections.abc import Mapping

from inspector.config import check_window
from inspector.errors import BadInput
from inspector.quantities import parse_target, parse_tokens

SESSION_HELP = "a transcript's path, a session id, or the first characters of an id"
_HELP_COLUMNS = 78


def add_session(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("session", metavar="SESSION", help=SESSION_HELP)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_window(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--window",
        type=window,
        metavar="N",
        help="the size of the context window, such as 200k or 1M (default: inferred)",
    )


def list_in_help(parser: argparse.ArgumentParser, heading: str, meanings: Mapping[str, str]) -> None:
    """End the command's help with a list of names, each on a line of its own with what it means."""
    width = max(len(name) for name in meanings) + 4
    lines = [f"{heading}:"]
    for name, meaning in meanings.items():
        text = meaning[:1].lower() + meaning[1:]
        lines += textwrap.wrap(
            text, _HELP_COLUMNS, initial_indent=f"  {name}".ljust(width), subsequent_indent=" " * width
        )
    parser.epilog = "\n".join(lines)
    # This formatter keeps the list's line breaks, but also leaves the description as it is.
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.description = textwrap.fill(parser.description or "", _HELP_COLUMNS)


def tokens(text: str) -> int:
    """Parse a number of tokens, such as 80000 or 80k."""
    number = parse_tokens(text)
    if number is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of tokens, such as 80000 or 80k")
    return number


def target(text: str) -> int | float:
    """Parse a number of tokens as an integer, or a percentage as a share of 1."""
    size = parse_target(text)
    if size is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of tokens or a share, such as 80000, 80k or 50%")
    return size


def turn_count(text: str) -> int:
    return _at_least_one(text, "keep at least 1 turn")


def window(text: str) -> int:
    """Parse the size of a context window."""
    size = tokens(text)
    try:
        check_window(size)
    except BadInput as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return size


def whole_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,12}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)


def round_number(text: str) -> int:
    return _at_least_one(text, "rounds are numbered from 1")


def summary_number(text: str) -> int:
    return _at_least_one(text, "summaries are numbered from 1")


def speed(text: str) -> int:
    return _at_least_one(text, "the slowest speed is 1, which is the real pace")


def _at_least_one(text: str, complaint: str) -> int:
    number = whole_number(text)
    if number < 1:
        raise argparse.ArgumentTypeError(complaint)
    return number


def round_or_range(text: str) -> tuple[int, int]:
    """Parse one round, or a range that includes both ends, into the first and the last round."""
    return round_range(text) if ":" in text else (round_number(text), round_number(text))


def round_range(text: str) -> tuple[int, int]:
    """Parse a range of rounds that includes both ends, such as 10:25."""
    first, colon, last = text.partition(":")
    if not (colon and first and last) or round_number(first) > round_number(last):
        raise argparse.ArgumentTypeError(f"{text!r} is not a range FIRST:LAST, such as 10:25")
    return int(first), int(last)

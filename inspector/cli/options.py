"""Arguments that several commands share."""

import argparse
import re

from inspector.config import SMALLEST_WINDOW
from inspector.text import parse_tokens


def add_session(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("session", metavar="SESSION", help="a path, a session id, or the start of one")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON value")


def add_window(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--window", type=window, metavar="N", help="the context window, in place of the inferred one")


def tokens(text: str) -> int:
    if (number := parse_tokens(text)) is None:
        raise argparse.ArgumentTypeError(f"{text!r} is no number of tokens, such as 80000 or 80k")
    return number


def window(text: str) -> int:
    if (size := tokens(text)) < SMALLEST_WINDOW:
        raise argparse.ArgumentTypeError(f"a window has at least {SMALLEST_WINDOW:,} tokens")
    return size


def whole(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,12}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)


def round_number(text: str) -> int:
    if not whole(text):
        raise argparse.ArgumentTypeError("rounds are numbered from 1")
    return int(text)


def round_range(text: str) -> tuple[int, int]:
    first, colon, last = text.partition(":")
    if not (colon and first and last) or round_number(first) > round_number(last):
        raise argparse.ArgumentTypeError(f"{text!r} is not a range FIRST:LAST, such as 10:25")
    return int(first), int(last)

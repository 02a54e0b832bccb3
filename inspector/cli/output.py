"""Prints results to stdout and everything else to stderr, with nothing that a terminal or a spreadsheet would obey."""

import errno
import io
import json
import os
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from inspector.api import as_json_value
from inspector.cli.advice import describe_notice
from inspector.notices import Notice
from inspector.text import display_width, one_line, pad, sanitise_for_terminal

_LONGEST_CELL = 400


def prepare_streams() -> None:
    """Make stdout and stderr take any text. This comes before anything is printed."""
    # Windows gives a pipe the ANSI code page, which lacks most characters. Status bars and scripts expect UTF-8.
    needs_utf8 = sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8" if needs_utf8 else None, errors="replace")


def _print(text: str, end: str = "\n", flush: bool = False) -> None:
    """Print to stdout. A pipe that its reader has closed raises `BrokenPipeError`, on every system."""
    try:
        print(text, end=end, flush=flush)
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL:
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
        raise


def say(text: str = "") -> None:
    """Print a result."""
    _print(sanitise_for_terminal(text))


def warn(text: str) -> None:
    """Print a warning or a remark to stderr."""
    try:
        print(sanitise_for_terminal(text), file=sys.stderr)
    except OSError:  # A warning that nobody can read is no reason to stop.
        _discard(sys.stderr)


def report(notices: Iterable[Notice]) -> None:
    """Print each notice to stderr."""
    for notice in notices:
        warn(describe_notice(notice))


def flush() -> None:
    """Write out what has been printed. Raises `OSError` if stdout is closed or full."""
    try:
        _print("", end="", flush=True)
    except OSError:
        _discard(sys.stdout)
        raise


def _discard(stream: TextIO) -> None:
    """Send a broken stream to the null device. Otherwise Python would write to it again at exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say_json(result: object) -> None:
    """Print a result of the API, or a list of them, as one JSON value."""
    # The output is ASCII, in which `json` escapes every control character but DEL.
    _print(json.dumps(as_json_value(result)).replace("\x7f", "\\u007f"))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. A title that starts with `>` aligns its column to the right."""
    titles = [title.lstrip(">") for title in header]
    columns = zip(titles, *rows, strict=True)
    padded = [_padded(column, right=title.startswith(">")) for title, column in zip(header, columns, strict=True)]
    _print("\n".join("  ".join(cells).rstrip() for cells in zip(*padded, strict=True)))


def _padded(column: Sequence[object], right: bool) -> list[str]:
    """Return the cells of one column as lines of equal width."""
    cells = [one_line(str(cell), _LONGEST_CELL) for cell in column]
    if all(map(str.isascii, cells)):  # Most columns are, and this is much the quicker in a long list.
        width = max(map(len, cells))
        return [cell.rjust(width) if right else cell.ljust(width) for cell in cells]
    width = max(map(display_width, cells))
    return [pad(cell, width, right) for cell in cells]


def say_csv(columns: Sequence[str], results: Iterable[object]) -> None:
    """Print these attributes of each result as CSV, under a header."""
    import csv

    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_csv_cell(getattr(result, name)) for name in columns] for result in results)
    _print(table.getvalue(), end="")


def _csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    line = one_line(value, _LONGEST_CELL)
    # A spreadsheet would run a text that starts with one of these as a formula.
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line

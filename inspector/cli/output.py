"""Data to stdout, the rest to stderr; nothing in either that a terminal or a spreadsheet would obey."""

import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

from inspector.text import one_line, sanitise_for_terminal


def say(text: str = "") -> None:
    print(sanitise_for_terminal(text))


def warn(text: str) -> None:
    try:
        print(sanitise_for_terminal(text), file=sys.stderr)
    except OSError:  # A warning that nobody can read is no reason to stop.
        _discard(sys.stderr)


def flush() -> None:
    try:
        print(end="", flush=True)
    except OSError:
        _discard(sys.stdout)
        raise


def _discard(stream: TextIO) -> None:
    """Else Python tries again at exit, and complains."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say_json(value: object) -> None:
    # With ASCII alone, every control but DEL is escaped.
    print(json.dumps(value).replace("\x7f", "\\u007f"))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A title that starts with `>` puts its column to the right."""
    cells = [[title.lstrip(">") for title in header], *([one_line(str(cell), 400) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        columns = zip(header, row, widths, strict=True)
        print("  ".join(cell.rjust(w) if title[:1] == ">" else cell.ljust(w) for title, cell, w in columns).rstrip())


def say_csv(header: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    import csv

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([_cell(row[name]) for name in header] for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    line = one_line(value, 400)
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def round_of(key: int) -> int | None:
    """A summary and an unanswered prompt are in no round."""
    return key if key > 0 else None

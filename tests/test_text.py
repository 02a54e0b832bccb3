import pytest

from inspector.text import display_width, one_line, pad, shorten_paths


@pytest.mark.parametrize(("text", "cells"), [("", 0), ("abc", 3), ("日本語", 6), ("e\u0301", 1), ("a…한", 4)])
def test_width_is_counted_in_terminal_cells(text, cells):
    assert display_width(text) == cells


def test_padding_fills_cells_and_never_cuts():
    assert pad("日本", 6) == "日本  "
    assert pad("日本", 6, right=True) == "  日本"
    assert pad("e\u0301", 2) == "e\u0301 "
    assert pad("日本語", 4) == "日本語"


def test_one_line_counts_characters():
    assert one_line("日本語\n日本語", 5) == "日本語 …"


@pytest.mark.parametrize(
    "names",
    [
        {"/app/a.py": "a.py", "/app/b.py": "b.py"},
        {"/app/x/a.py": "x/a.py", "/app/y/a.py": "y/a.py", "/app/y/b.py": "b.py"},
        {"/one/src/a.py": "one/src/a.py", "/two/src/a.py": "two/src/a.py"},
        {"a.py": "a.py", "/a.py": "/a.py", "x/a.py": "x/a.py"},
        {"C:\\x\\a.py": "x\\a.py", "C:\\y\\a.py": "y\\a.py"},
        {"": "", "/app/docs/": "docs/"},
    ],
)
def test_short_paths_stay_distinct(names):
    assert shorten_paths(names) == names

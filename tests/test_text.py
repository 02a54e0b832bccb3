import pytest

from inspector.text import consecutive_runs, display_width, one_line, pad, parse_tokens, shorten_paths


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
    ("numbers", "runs"),
    [([], []), ([1, 2, 3, 4, 9], [(1, 4), (9, 9)]), ([1, 3, 2, 4], [(1, 1), (3, 3), (2, 2), (4, 4)])],
)
def test_runs_keep_the_order_given(numbers, runs):
    assert consecutive_runs(numbers) == runs


@pytest.mark.parametrize(
    ("text", "tokens"), [("80,000", 80_000), (" 80K ", 80_000), ("1.5m", 1_500_000), ("1.5", None), ("8,00", None)]
)
def test_token_counts_are_parsed(text, tokens):
    assert parse_tokens(text) == tokens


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

import pytest

from inspector.quantities import consecutive_runs, parse_tokens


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

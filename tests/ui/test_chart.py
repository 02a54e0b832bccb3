"""Each threshold is named with its own value, and a bar reaches a line only if its round did."""

import re

import pytest

from inspector.quantities import exact_tokens
from inspector.tokens.limits import Limits, Thresholds
from inspector.ui.widgets.plot import Plot
from inspector.ui.widgets.scale import choose_scale
from inspector.ui.widgets.series import Series
from tests.support.app_driver import viewing
from tests.support.builder import working_session

THRESHOLDS = [
    (147_000, 147_000, 167_000, 177_000),
    (347_000, 347_000, 367_000, 977_000),
    (947_000, 957_000, 967_000, 977_000),
    (0, 0, 17_000, 27_000),
    (163_616, 163_616, 183_616, 200_000),
]


@pytest.mark.parametrize("sizes", THRESHOLDS)
def test_no_threshold_is_lost_and_bars_cross_lines_where_their_rounds_do(sizes):
    limits = Limits(1_000_000, 1_000_000, True, Thresholds(*sizes), "set")
    for peak in (5_000, 120_000, 170_000, 360_000, 970_000, 3_000_000):
        for rows in range(2, 30):
            for zoomed in (False, True):
                scale = choose_scale(Series("", [peak], [1], limits), (), rows, zoomed)
                named = {name: line.tokens for line in (*scale.lines.values(), *scale.off_chart) for name in line.names}
                assert named == Thresholds(*sizes)._asdict()
                for row, line in scale.lines.items():
                    assert scale.eighths_of(line.tokens - 1) < row * 8 + 4 <= scale.eighths_of(line.tokens)
                assert all(scale.row_of(value) == row for row, value in scale.ticks(1).items())


def test_a_value_is_never_rounded():
    assert [exact_tokens(size) for size in (167_000, 166_500, 183_616, 1_000_000)] == [
        "167K",
        "166.5K",
        "183,616",
        "1M",
    ]


def test_a_curve_is_one_connected_line():
    plot = Plot(6, 3, has_colour=True)
    plot.add_curve([0, 0, 2, 2, 1, 1], "red", "●")
    assert ["".join(character for character, _ in row) for row in plot.grid[::-1]] == ["  ╭─╮ ", "  │ ╰●", "──╯   "]


async def test_a_large_window_on_a_small_screen(tmp_path, config):
    path = working_session(9, model="claude-opus-5-5", context=310_000).write(tmp_path)
    async with viewing(path, config, (80, 24)) as user:
        assert re.search(r"32\dK of 367K before auto-compact", user.text)
        for origin in ("     0└", "  3[0-3]\\dK└"):
            lines = re.findall(r"(\d+K)┤.*?([a-z, -]+) (\d+K)", user.text)
            assert lines == [("367K", " auto-compact", "367K"), ("347K", " low on room", "347K")]
            assert "↑ blocking 977K" in user.text
            assert re.search(origin, user.text)
            await user.press("z")


@pytest.mark.parametrize("has_colour", [True, False])
async def test_layers_have_patterns_only_without_colour(tmp_path, config, monkeypatch, has_colour):
    if not has_colour:
        monkeypatch.setenv("NO_COLOR", "1")
    async with viewing(working_session(30).write(tmp_path), config) as user:
        await user.press("v")
        await user.until("overhead")
        assert bool(set("░▒▓▚▞") & set(user.text)) != has_colour

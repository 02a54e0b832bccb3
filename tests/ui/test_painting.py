"""A move repaints only part of the screen, which must come out as a whole repaint would."""

import pytest

from inspector.ui.screens.session.state import Change
from tests.support.app_driver import viewing
from tests.support.builder import working_session


def cells(user):
    strips = user.screen._compositor.render_strips()
    return [[(each.text, each.style.color, each.style.bgcolor) for each in strip if each.style] for strip in strips]


@pytest.mark.parametrize("start", ["s", "r"])
async def test_after_moves_and_scrolls(tmp_path, config, start):
    async with viewing(working_session(400, size=200).write(tmp_path), config, (80, 24)) as user:
        await user.press("pageup", start)
        for keys in (["up"], ["up"] * 12, ["pagedown"], ["down", "down"], ["home"], ["ctrl+t", "down"], ["end"]):
            await user.press(*keys)
            await user.until(lambda: not user.screen.context_tab.chart.lags and "roughly" not in user.text)
            moved = cells(user)
            user.screen.state_changed(Change.PLAN)
            await user.rest()
            assert moved == cells(user), keys

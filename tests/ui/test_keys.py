"""A key means one thing everywhere, and messages cover nothing."""

from collections import defaultdict

from tests.support.app_driver import viewing
from tests.support.builder import working_session
from tests.ui.keys_page import GROUPS

# These act on whatever has the focus, so their names say what that is.
GENERAL_KEYS = {"enter", "space", "left", "right"}


def test_each_key_has_one_name_on_all_screens():
    names = defaultdict(set)
    for bindings in GROUPS.values():
        for binding in bindings:
            for key in set(binding.key.split(",")) - GENERAL_KEYS:
                names[key].add(binding.description)
    assert {key: found for key, found in names.items() if len(found) > 1} == {}


async def test_the_tabs_share_the_cursor_and_escape_leads_back(tmp_path, config):
    async with viewing(working_session(12).write(tmp_path), config, (80, 24)) as user:
        await user.press("2", "left", "left")
        await user.until("─ Round 10 ─")
        await user.press("D", "3", "space")
        await user.until("Round 10: ")
        assert "drop 10" in user.text
        await user.press("escape")
        await user.until("Round 10 ·")
        await user.pilot.click("TabBar", offset=(38, 0))
        await user.until("No compaction has removed anything")


async def test_a_message_takes_a_line_of_its_own(tmp_path, config):
    async with viewing(working_session(12).write(tmp_path), config, (80, 24)) as user:
        before = user.text.splitlines()
        await user.press("u")
        after = user.text.splitlines()
        assert after[-3:] == [before[-2], " There is nothing to undo in the plan.".ljust(80), before[-1]]

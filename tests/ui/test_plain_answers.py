"""Where a key cannot do what a user expects, the app says what can be done, and says it in the right place."""

from inspector.ui.look import DARK
from inspector.ui.widgets.content import excerpt
from tests.support.app_driver import viewing
from tests.support.builder import working_session


def test_an_excerpt_that_ends_inside_a_crlf_has_no_stray_character():
    assert excerpt("one\r\ntwo\r\nthree", "", DARK, 2).plain == "one\ntwo\n… 1 more line"


async def test_zoom_is_refused_where_it_would_show_no_bar(tmp_path, config):
    path = working_session(5, model="claude-opus-5-5", context=20_000).write(tmp_path)
    async with viewing(path, config, (80, 24)) as user:
        await user.press("z")
        assert ("comes near them" in user.told, "zoomed" in user.text) == (True, False)


async def test_clearing_a_whole_group_leads_to_the_largest_item(tmp_path, config):
    async with viewing(working_session(30).write(tmp_path), config, (80, 24)) as user:
        await user.press("3")
        await user.until("At the peak")
        await user.press("x")
        assert user.screen.tab.parts.current.is_block
        assert user.screen.state.plan is None


async def test_a_fresh_copy_has_no_cost_yet_and_no_warning_outlives_the_write(tmp_path, config):
    session = working_session(6)
    session.reply(session.call("Bash", command="still running"))
    async with viewing(session.write(tmp_path), config, (80, 24)) as user:
        await user.press("s", "p")
        preview = user.screen
        assert "If you write it" in str(preview.notices.query_one("Static").render())
        await user.press("w", "y")
        await user.until("Resume it")
        assert "If you write it" not in str(preview.notices.query_one("Static").render())
        await user.press("o", "3")
        await user.until("It has made no request")
        await user.until("no request yet")


async def test_an_estimated_size_is_marked_wherever_a_plan_shows_it(project, config):
    session = working_session(30, size=12_000)
    session.tool("Bash", "The result has not been measured yet.", command="ls")
    async with viewing(session.write(project), config, (160, 45)) as user:
        before = f"~{user.screen.state.session.status().context_tokens:,} →"
        for key in ("c", "w", "y"):
            await user.press(key)
            await user.until(before)

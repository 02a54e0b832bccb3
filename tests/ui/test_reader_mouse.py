"""The Conversation tab under the mouse, and its keys for long and saved output."""

from textual import events

from tests.support.app_driver import viewing
from tests.support.builder import Builder, working_session


async def click_on(user, text):
    y, line = next((y, line) for y, line in enumerate(user.text.splitlines()) if text in line)
    await user.pilot.click(offset=(line.index(text), y))
    await user.rest()


async def test_the_wheel_scrolls_and_a_click_opens_and_folds_a_call(tmp_path, config):
    async with viewing(working_session(30, size=60).write(tmp_path), config, (80, 24)) as user:
        await user.press("2")
        view = user.screen.tab.view
        for event, shown, hidden in (
            (events.MouseScrollUp, "PROMPT-1", "ROUND-30"),
            (events.MouseScrollDown, "ROUND-30", "ROUND-1."),
        ):
            for _ in range(80):
                view.post_message(event(view, 10, 5, 0, 0, 0, False, False, False))
            await user.until(shown)
            assert hidden not in user.text
        await click_on(user, "mod_28.py")
        assert ("FILE-28." in user.text, user.screen.state.cursor) == (True, 28)
        await click_on(user, "mod_28.py")
        assert "FILE-28." not in user.text


async def test_saved_output_opens_in_place_and_all_results_of_a_tool_are_cleared(tmp_path, config):
    session = Builder()
    saved = tmp_path / session.session_id / "tool-results/big.txt"
    saved.parent.mkdir(parents=True)
    saved.write_text("".join(f"SAVED-{number}.\n" for number in range(1, 601)))
    session.prompt("Build it.")
    session.read("/home/dev/app/a.py", "x = 1\n" * 900)
    session.tool("Bash", "log\n" * 900, command="first")
    notice = f"<persisted-output>\nOutput too large (60KB). Full output saved to: {saved}\n"
    notice += "start " * 400 + "\n</persisted-output>"
    session.tool("Bash", notice, command="make all")
    session.reply("Done.")
    async with viewing(session.write(tmp_path), config, (80, 24)) as user:
        await user.press("2", "up", "X")
        assert [replacement.key for replacement in user.screen.state.plan.applied] == [2, 3]
        await user.press("u", "o")
        await user.until("SAVED-1.")
        await user.press("end")
        assert "SAVED-600." not in user.text
        await user.press("left", "plus", "end")
        await user.until("SAVED-600.")

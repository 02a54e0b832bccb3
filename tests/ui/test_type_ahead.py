"""Keys that arrive in one burst do what they would have done one at a time."""

from textual import events

from inspector.ui.screens import compact
from tests.support.app_driver import viewing
from tests.support.builder import working_session
from tests.ui.test_haste import held, stack


def burst(user, *keys):
    for key in keys:
        user.app.post_message(events.Key(key, key if len(key) == 1 else None))


async def test_a_session_is_halved_in_one_burst_and_then_called_written(tmp_path, config):
    path = working_session(40).write(tmp_path)
    async with viewing(path, config, (80, 24)) as user:
        burst(user, "c", "enter", "w", "y")
        await user.until("on the clipboard")
        written = user.screen.path
        name = f"Written as {written.stem[:8]}"
        assert (name in user.text, "not written yet" in user.text, written.stem in user.text) == (True, False, True)
        await user.press("enter")
        assert (name in user.text, "w Write" in user.text) == (True, False)
        await user.press("D")
        assert (name in user.text, "w Write" in user.text) == (False, True)


async def test_text_reaches_the_dialog_that_a_key_before_it_opens(tmp_path, config):
    async with viewing(working_session(12).write(tmp_path), config) as user:
        burst(user, "colon", "1", "0", "enter", "D")
        await user.until("drop 10")


async def test_escape_gives_up_keys_that_wait_for_slow_work(tmp_path, config, monkeypatch):
    go, path = held(monkeypatch, compact, "series_of"), working_session(40).write(tmp_path)
    async with viewing(path, config) as user:
        editor = user.screen.state.editor
        burst(user, "c", "enter", "w", "y")
        while "working out" not in user.text:
            await user.pilot.pause(0.02)
        await user.pilot.press("escape")
        go.set()
        await user.rest()
        assert (stack(user), editor.untouched) == (["SessionScreen"], True)

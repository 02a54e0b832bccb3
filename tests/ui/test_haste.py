"""Keys that come twice, too early or at a bad moment."""

import os
import signal
import sys
import threading
from contextlib import nullcontext
from dataclasses import replace

import pytest
from textual import events

from inspector.api import writing
from inspector.api.saved_drafts import draft_path
from inspector.demo.replay import Playback
from inspector.ui.screens.session.feed import SessionFeed
from inspector.ui.screens.session.player import Programme
from inspector.ui.screens.session.screen import SessionScreen
from inspector.ui.screens.sessions import SessionsScreen
from tests.support.app_driver import using, viewing
from tests.support.builder import working_session
from tests.support.fake_api import FakeApi
from tests.ui.test_preview import preview, regenerate


@pytest.fixture
def path(tmp_path):
    return working_session(12).write(tmp_path)


async def twice(user, key):
    """The pilot would wait between them."""
    for _ in range(2):
        user.app.post_message(events.Key(key, None))
    await user.rest()


def stack(user):
    return [type(each).__name__ for each in user.app.screen_stack]


def held(monkeypatch, owner, name):
    """Makes a function wait for the event that is returned."""
    go, real = threading.Event(), getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **options: go.wait(30) and real(*args, **options))
    return go


async def test_enter_twice_opens_and_closes_one_screen(path, config, tmp_path):
    async with using(config, lambda: SessionsScreen([path.parent], config, tmp_path)) as user:
        await user.until("PROMPT-1")
        await twice(user, "enter")
        await user.until("Round 12")
        assert stack(user).count("SessionScreen") == 1
    async with viewing(path, config) as user:
        await user.press("colon", "5")
        await twice(user, "enter")
        assert (stack(user)[:1], user.app.screen_stack[0].state.cursor) == (["SessionScreen"], 5)


@pytest.mark.parametrize("keys", [("colon", "ctrl+c"), ("question_mark", "ctrl+c"), ("s", "w", "q")])
async def test_a_dialog_does_not_swallow_quitting(path, config, keys):
    async with viewing(path, config) as user:
        await user.press(*keys[:-1])
        assert user.screen.is_modal
        await user.pilot.press(keys[-1])
        assert user.app._exit


async def test_quitting_waits_for_a_write_and_what_is_typed_meanwhile_is_kept(path, config, monkeypatch):
    go = held(monkeypatch, writing, "write_draft")
    async with viewing(path, config) as user:
        await preview(user)
        await user.press("w")
        await user.pilot.press("y", "q", "e", *"LATE")
        assert "under way" in user.told
        go.set()
        await user.until("on the clipboard")
        assert ("under way" in user.text, "--resume" in user.app.parting_words) == (False, True)
        await user.press("enter")
        await user.until(lambda: draft_path(path, config).exists() and "LATE" in draft_path(path, config).read_text())
        assert "is not in it" in user.text


async def test_nothing_can_be_typed_that_a_models_reply_would_replace(path, config, monkeypatch):
    from inspector.summary.summarisers import ModelSummariser

    go = held(monkeypatch, ModelSummariser, "summarise")
    with FakeApi() as api:
        async with viewing(path, api.config(config)) as user:
            await preview(user)
            before = user.screen.editor.summary
            await regenerate(user)
            await user.pilot.press("y", "e", "1")
            meanwhile = user.screen.editor.summary
            go.set()
            await user.until("The summary cost")
            assert meanwhile == before


async def test_escape_keeps_an_edit_and_undo_takes_it_back(path, config):
    async with viewing(path, config) as user:
        editor = user.screen.state.editor
        await user.press("enter", "e", "escape")
        assert (stack(user), editor.untouched) == (["SessionScreen"], True)
        await user.press("e", "1", "escape")
        assert (stack(user), editor.plan.replacements[0].text[:9]) == (["SessionScreen"], "1ROUND-12")
        await user.press("u")
        assert editor.plan.replacements == ()


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
async def test_ctrl_c_in_the_users_editor_is_not_the_apps(path, config, tmp_path):
    script, caught = tmp_path / "editor.py", []
    script.write_text("import os, sys\nos.kill(os.getppid(), 2)\nopen(sys.argv[1], 'a').write(' STILL HERE')")
    before = signal.signal(signal.SIGINT, ours := lambda *_: caught.append(True))
    try:
        async with viewing(path, replace(config, env={"EDITOR": f"'{sys.executable}' '{script}'"})) as user:
            user.app.suspend = nullcontext
            await preview(user)
            await user.press("ctrl+g")
            assert (caught, "STILL HERE" in user.screen.editor.summary.text) == ([], True)
            assert signal.getsignal(signal.SIGINT) is ours
    finally:
        signal.signal(signal.SIGINT, before)


async def test_a_step_while_a_replay_loads_does_not_jam_it(path, config, tmp_path, monkeypatch):
    go, playback = held(monkeypatch, SessionFeed, "read"), Playback(path, tmp_path / "played.jsonl")
    async with using(config, lambda: SessionScreen.playing(Programme(playback, 1024), config)) as user:
        await user.press("full_stop")
        go.set()
        await user.until("space play")
        await user.press("space")
        await user.until("the end")


async def test_escape_asks_before_it_leaves_a_plan_with_edited_text(path, config, tmp_path):
    async with using(config, lambda: SessionsScreen([path.parent], config, tmp_path)) as user:
        await user.until("PROMPT-1")
        await user.press("enter")
        await user.until("Round 12")
        await user.press("enter", "e", "1", "ctrl+s", "escape", "escape")
        assert stack(user) == ["SessionsScreen", "SessionScreen", "Confirm"]
        await user.press("y")
        assert stack(user) == ["SessionsScreen"]

"""Odd files, odd answers and narrow screens."""

import asyncio
from pathlib import Path

import pytest

from inspector.api.comparing import try_strategies
from inspector.compaction.workspace import Workspace
from inspector.summary.losses import Loss
from inspector.tokens.models import model_named
from inspector.ui.look import DARK
from inspector.ui.screens.session.screen import SessionScreen
from inspector.ui.widgets.losses import draw_loss
from inspector.usage import Usage
from tests.support import app_driver
from tests.support.app_driver import using, viewing
from tests.support.builder import MODEL, Builder, working_session


@pytest.fixture
def path(tmp_path):
    return working_session(12).write(tmp_path)


@pytest.mark.parametrize("rounds", [0, 4])
async def test_a_boundary_in_the_last_row_is_no_item(tmp_path, config, rounds):
    session = working_session(rounds) if rounds else Builder()
    session.compact()
    session.records.pop()
    async with viewing(session.write(tmp_path), config) as user:
        screen = user.screen
        await user.press("y", "end", "enter")
        assert (screen.state.cursor, screen.state.following, screen.tab is screen.context_tab) == (
            rounds,
            True,
            not rounds,
        )


async def test_a_cut_below_the_cursor_in_the_turn_view(tmp_path, config):
    session = working_session(3)
    for number in range(4):
        session.prompt(f"PROMPT-{number}")
        session.reply("Done.")
    async with viewing(session.write(tmp_path), config) as user:
        await user.press("t", "up")
        del session.records[-6:]
        session.write(tmp_path)
        await user.until(lambda: len(user.screen.state.session.workspace.session.rounds) == 4)
        await user.press("enter")
        assert "Round 4" in user.text


@pytest.mark.parametrize(("key", "name"), [("ctrl+s", "p.json"), ("E", "p.html")])
async def test_a_tilde_that_names_no_user_is_part_of_the_name(path, config, tmp_path, monkeypatch, key, name):
    monkeypatch.chdir(tmp_path)
    async with viewing(path, config) as user:
        await user.press(key, *(["end", "enter"] if key == "E" else []))
        await user.answer(f"~no-such-user-{name}")
    assert (tmp_path / f"~no-such-user-{name}").is_file()


async def test_a_path_is_told_as_it_is_spelled(config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with using(config, lambda: SessionScreen(Path("my folder/d.jsonl"), config)) as user:
        await user.until(lambda: "my folder" in user.told)
        user.screen.tell("t/d.jsonl: gone")
        user.screen.tell("nothing to do")
        await user.until(lambda: "t/d.jsonl: gone Nothing to do" in user.told)


async def test_quitting_from_the_block_editor_asks(path, config):
    async with viewing(path, config) as user:
        await user.press("enter", "e", "1", "ctrl+q")
        assert "What you typed" in user.screen.question
        await user.press("n")
        assert user.screen.query_one("TextArea").text.startswith("1ROUND-12")


async def test_ctrl_c_quits_from_the_palette(path, config):
    async with viewing(path, config) as user:
        await user.press("ctrl+p")
        assert user.screen.is_modal
        await user.pilot.press("ctrl+c")
        assert user.app._exit


async def test_the_footer_offers_back_only_where_there_is_a_way(path, config):
    async with viewing(path, config) as user:
        screen = user.screen
        await user.press("colon")
        assert "esc Back" not in screen.query_one("KeyLine").render().plain
        await user.press("escape", "m")
        assert "esc Back" in user.text


async def test_the_cache_view_shows_a_miss_among_larger_rounds(tmp_path, config, monkeypatch):
    session = Builder()
    for number in range(1, 401):
        session.prompt("go on")
        missed = {"cache_creation_input_tokens": session.context, "cache_read_input_tokens": 0}
        session.reply("Gone on.", usage=missed if number == 200 else None)
    monkeypatch.setenv("NO_COLOR", "1")  # The layers then have patterns.
    async with viewing(session.write(tmp_path), config, (80, 24)) as user:
        await user.press("v", "v")
        await user.until("Cache per round")
        assert sum("░█░" in line for line in user.text.splitlines()) >= 3


@pytest.mark.parametrize("cold", [False, True])
def test_a_cold_cache_is_priced_as_cold(tmp_path, config, monkeypatch, cold):
    session = working_session(12)
    monkeypatch.setattr("time.time", lambda: session.clock.timestamp() + (7_200 if cold else 60))
    option = next(try_strategies(Workspace.open(session.write(tmp_path), config)))
    after, read = option.draft.prediction.after, 0 if cold else option.draft.core.workspace.context.overhead
    assert option.outcome.next_request_usd == model_named(MODEL).cost(Usage(0, after - read, read, 0))
    assert ("cold" in option.outcome.cells) == cold


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/home/dev/app/src/a.py", "src/a.py"),
        ("/home/dev/app/src/very/deep/down/in/b.py", "…deep/down/in/b.py"),
        ("/elsewhere/源代码源代码源代码/c.py", "…源代码源代码/c.py"),
    ],
)
def test_a_lost_path_keeps_its_end(text, shown):
    assert draw_loss(Loss("path", text, 3), 32, "/home/dev/app", DARK).plain.split() == ["3", "path", shown]


async def test_the_preview_shows_whole_warnings_as_yet_to_come(tmp_path, config):
    session = working_session(6)
    session.reply(session.call("Bash", command="still running"))
    async with viewing(session.write(tmp_path), config, (80, 24)) as user:
        await user.press("s", "p")
        words = " ".join(user.text.split())
        assert ("If you write it" in words, "an 'interrupted' result." in words) == (True, True)


async def test_a_stuck_job_fails_the_test(path, config, monkeypatch):
    async with viewing(path, config) as user:
        monkeypatch.setattr(app_driver, "PATIENCE_SECONDS", 0.3)
        user.screen.run_worker(asyncio.Event().wait(), group="stuck")
        with pytest.raises(AssertionError, match="never came to rest"):
            await user.rest()

"""Presses seeded random keys while the session's file grows, shrinks and disappears. The app must stay up."""

import random

import pytest

from inspector.compaction import append
from inspector.ui.screens.session.screen import SessionScreen
from tests.support.app_driver import using
from tests.support.builder import random_session
from tests.ui.keys_page import GROUPS

# These leave the app, or hand the terminal to another program.
LEAVING = {"q", "ctrl+c", "ctrl+g"}
BOUND = {key for bindings in GROUPS.values() for binding in bindings for key in binding.key.split(",")}
KEYS = sorted(BOUND - LEAVING) + ["up", "down", "enter", "y", "tab", "pageup"] * 4 + ["escape"] * 12
STEPS = 150


def change_the_file(pick, path, whole):
    """Cuts the file anywhere, also in mid-line, lets it grow by some bytes, or deletes it. Returns what was done."""
    change = pick.choice(["grow", "grow", "shrink", "delete"])
    if change == "delete":
        path.unlink(missing_ok=True)
    elif change == "shrink" or not path.exists():
        path.write_bytes(whole[: pick.randrange(len(whole) // 2)])
    else:
        with path.open("ab") as file:
            file.write(whole[file.tell() :][: pick.randrange(len(whole) // 2)])
    return change


@pytest.mark.parametrize("seed", range(2))
async def test_the_app_survives_and_then_shows_the_file_as_it_is(project, config, monkeypatch, tmp_path, seed):
    monkeypatch.chdir(tmp_path)  # An export goes into the working folder.
    monkeypatch.setattr(append, "QUIET_SECONDS", 0)
    pick, built = random.Random(seed), random_session(seed, steps=60)
    path = built.write(project)
    whole, done = path.read_bytes(), []
    async with using(config, lambda: SessionScreen(path, config)) as user:
        session_screen = user.screen
        for _ in range(STEPS):
            if pick.random() < 0.1:
                done.append(change_the_file(pick, path, whole))
            key = pick.choice(KEYS)
            if key != "escape" or user.screen is not session_screen:  # There, Esc would at last end the app.
                done.append(key)
                await user.pilot.press(key)
            assert user.app.is_running, done
        built.prompt("THE LAST PROMPT")
        built.reply("Done.")
        built.write(project)
        reply_ids = {record["message"]["id"] for record in built.records if record["type"] == "assistant"}
        await user.until(lambda: len(session_screen.state.session.transcript.rounds) == len(reply_ids))

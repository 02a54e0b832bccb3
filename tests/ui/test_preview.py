import os
import sys
from contextlib import nullcontext
from dataclasses import replace

import pytest

from inspector.api import Memories
from inspector.api.saved_drafts import draft_path
from inspector.summary.sections import TITLES
from tests.compaction.test_writing import said
from tests.support.app_driver import viewing
from tests.support.builder import working_session
from tests.support.fake_api import FakeApi, Refusal


@pytest.fixture
def path(tmp_path):
    path = working_session(12).write(tmp_path)
    os.utime(path, (1, 1))
    return path


async def preview(user, number=8):
    await user.go_to(number)
    await user.press("s", "p")
    await user.until(lambda: getattr(user.screen, "draft", None) or "Your edits" in user.text)


async def test_edits_survive_screens_and_a_restart_and_are_not_replaced_unasked(path, config):
    async with viewing(path, config) as user:
        await preview(user)
        before = user.screen.draft.prediction.after
        await user.pilot.press("e", *"MINE and more")
        await user.until(lambda: draft_path(path, config).exists() and user.screen.draft.prediction.after > before)
        await user.press("escape", "0")
        assert "Replace it?" in user.text
        await user.press("n", "escape", "p")
        await user.until("MINE and more")
    async with viewing(path, config) as user:
        await user.until("summarise 1–7")
        await preview(user, 10)
        assert "Your edits" in user.text
        await user.press("enter")
        await user.until("MINE and more")
        await user.press("W", "y")
        await user.until("on the clipboard")
        await user.press("enter")
        assert ("MINE and more" in said(path), draft_path(path, config).exists()) == (True, False)
        await user.until("▼ compaction")
        await user.press("Z", "y")
        await user.until(lambda: "▼ compaction" not in user.text)


async def test_the_users_own_editor(path, config, tmp_path):
    script = tmp_path / "editor.py"
    script.write_text("import sys\nopen(sys.argv[1], 'a').write(' FROM THE EDITOR')")
    async with viewing(path, replace(config, env={"EDITOR": f"'{sys.executable}' '{script}'"})) as user:
        user.app.suspend = nullcontext  # There is no terminal to hand over.
        await preview(user)
        await user.press("ctrl+g")
        assert user.screen.editor.summary.sections[-1].endswith("FROM THE EDITOR")


async def test_one_key_puts_a_loss_into_the_summary_and_another_puts_files_back(path, config):
    async with viewing(path, config) as user:
        await user.go_to(1)
        await user.press("D")
        await preview(user)
        assert "PROMPT-1" in user.screen.panes.losses.current.text
        await user.press("a", "f")
        assert ("PROMPT-1" in user.screen.editor.summary.text, "add 5 files" in user.text) == (True, True)
        assert not any("PROMPT-1" in loss.text for loss in user.screen.panes.losses.rows)


async def regenerate(user):
    await user.press("G")
    if "Replace it?" in user.text:
        await user.press("y")
    await user.press("down", "enter")
    await user.answer("dwell on retries")


async def test_a_model_is_asked_only_after_the_disclosure(path, config):
    with FakeApi() as api:
        async with viewing(path, api.config(config)) as user:
            await preview(user)
            await regenerate(user)
            assert ("127.0.0.1" in user.screen.question, "$" in user.screen.question, api.requests) == (True, True, [])
            await user.press("y")
            await user.until("The summary cost")
            assert "dwell on retries" in str(api.requests)
            assert (len(user.screen.editor.summary.sections), "PROMPT-1" in user.screen.editor.summary.text) == (
                len(TITLES),
                True,
            )
            await user.press("number_sign", "y")
            await user.until("The API counts")


async def test_a_failure_keeps_the_offline_draft_and_three_open_the_breaker(path, config):
    with FakeApi(*[Refusal(400)] * 3) as api:
        async with viewing(path, api.config(config)) as user:
            await preview(user)
            screen = user.screen
            offline = screen.editor.summary
            for _ in range(3):
                await regenerate(user)
                await user.press("y")
                assert ("Nothing was changed" in screen.status, screen.editor.summary) == (True, offline)
            await regenerate(user)
            assert "The breaker is open" in user.screen.question


async def test_an_edited_summary_outlives_a_compaction_of_its_session(tmp_path, config):
    session = working_session(12)
    path = session.write(tmp_path)
    async with viewing(path, config) as user:
        await preview(user)
        await user.press("e", *"MINE")
    session.compact()
    session.prompt("go on")
    session.reply("Gone on.")
    async with viewing(session.write(tmp_path), config) as user:
        await user.until(lambda: "Split again" in user.told)
        assert "p opens it" not in user.told
        await user.press("F", "p", "enter")
        await user.until("MINE")


async def test_an_unwritable_data_folder_never_shows_saved(path, config):
    config.data_folder.mkdir(parents=True)
    (config.data_folder / "drafts").write_text("a file where the folder should be")
    async with viewing(path, config) as user:
        await preview(user)
        await user.pilot.press("e", *"MINE")
        await user.until("edits NOT saved")
        assert "edits saved" not in user.text
        await user.press("escape", "escape")
        assert "Leave them behind?" in " ".join(user.text.replace("│", " ").split())


async def test_a_redaction_offers_to_erase_memories_and_the_write_names_its_side_effects(path, config):
    memories = Memories(config)
    memories.add("Keep the retry path idempotent", project="/elsewhere")
    async with viewing(path, config) as user:
        await user.press("R")
        await user.answer("idempotent")
        await user.until("Stored memories hold it too")
        await user.press("y")
        assert memories.holding(["idempotent"]) == []
        await user.press("w")
        await user.until("Write it as a new session")
        assert user.text.count("So that the session can resume") == 1

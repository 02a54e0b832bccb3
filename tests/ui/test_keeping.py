"""What the user has planned outlives strategies, screens, restarts, undone writes and changes in the file."""

import os

import pytest

from inspector.api.saved_drafts import draft_path, load_draft
from inspector.plan import plan_file
from tests.compaction.test_writing import rounds_in, said
from tests.support.app_driver import viewing
from tests.support.builder import working_session
from tests.ui.test_preview import preview
from tests.ui.test_session import write


@pytest.fixture
def path(tmp_path):
    path = working_session(30).write(tmp_path)
    os.utime(path, (1, 1))
    return path


async def redact(user, text):
    await user.press("R")
    await user.answer(text)


async def edit_round(user, number, text):
    await user.go_to(number)
    await user.press("enter", "down", "e")
    user.screen.query_one("TextArea").text = text
    await user.press("ctrl+s", "escape")


async def test_a_strategy_keeps_redactions_and_pins_and_its_numbers_include_them(path, config, cli):
    async with viewing(path, config) as user:
        await redact(user, "retry path")
        await user.go_to(12)
        await user.press("P", "C")
        await user.until("progressive")
        await user.press("down", "down")
        offered = user.screen.options.current.draft.prediction.after
        await user.press("enter")
        written = await write(user)
    flags = ("--strategy", "full", "--redact", "retry path", "--pin", 12, "--dry-run", "--json")
    assert offered == cli("compact", path, *flags).json["after_tokens"]
    assert (rounds_in(written), "retry path" in written.read_text()) == ([12], False)


@pytest.mark.parametrize("keys", ["T", "g enter", "F", "C enter"])
async def test_no_way_to_plan_discards_hand_work(tmp_path, config, keys):
    session = working_session(30)
    session.prompt("now for quite another task, which is to tidy up")
    session.reply("Tidied.")
    async with viewing(session.write(tmp_path), config) as user:
        await redact(user, "retry path")
        await edit_round(user, 2, "MINE")
        await user.go_to(5)
        await user.press("P", "down", "D", *keys.split())
        if keys == "T":
            await user.answer("45k")
        plan = user.screen.state.editor.plan
        assert plan.summarised or len(plan.applied) > 1
        assert (plan.redactions, plan.pins, 6 in plan.fates) == (("retry path",), {5}, False)
        assert "MINE" in [each.text for each in plan.replacements]
        await user.press("p")
        assert ("Your edit of round 2 has no effect" in user.text) == (2 in plan.summarised)


async def test_rounds_that_are_brought_back_are_redacted_too(path, config, cli):
    compacted = type(path)(cli("compact", path, "--up-to", 25, "--json").json["output"])
    async with viewing(compacted, config) as user:
        await redact(user, "compute")
        await user.press("4", "space", "p")
        written = await write(user)
    assert (rounds_in(written)[0], "compute" in written.read_text()) == (1, False)


async def test_a_redaction_is_counted_and_one_that_is_nowhere_is_refused(path, config):
    async with viewing(path, config) as user:
        await redact(user, "file-3.")
        assert ("nowhere" in user.told, user.screen.state.editor.untouched, "redact 1" in user.text) == (
            True,
            True,
            False,
        )
        await redact(user, "mod_3.py")
        assert ("it is in 2 records" in user.told, "redact 1 string" in user.text) == (True, True)


async def test_the_preview_shows_what_will_be_written(path, config):
    async with viewing(path, config) as user:
        await redact(user, "retry path")
        await redact(user, "compute")
        await preview(user)
        assert "make the [redacted] idempotent" in user.screen.panes.text_area.text
        await user.press("f")
        for _ in user.screen.panes.parts.rows:
            assert not any(each in user.screen.panes.text_area.text for each in ("retry path", "compute"))
            await user.press("down")
        assert "value = [redacted](x)" in user.screen.panes.text_area.text


async def test_a_saved_draft_follows_the_plan_and_knows_what_its_summary_covers(path, config):
    async with viewing(path, config) as user:
        await preview(user)
        await user.press("e", *"MINE", "escape", "escape")
        await redact(user, "retry path")
        await user.go_to(20)
        await user.press("D", "up", "S")
        plan = user.screen.state.editor.plan
        await user.pilot.press("q")
        assert user.app._exit
    async with viewing(path, config) as user:
        await user.until(lambda: user.screen.state.editor.plan == plan)
        await user.press("p")
        assert "an edited summary of other rounds" in user.text


async def test_a_drafts_redactions_outlive_a_compaction_between_two_runs(tmp_path, config):
    session = working_session(12)
    async with viewing(session.write(tmp_path), config) as user:
        await redact(user, "retry path")
        await preview(user)
        await user.press("e", *"MINE")
    session.compact()
    async with viewing(session.write(tmp_path), config) as user:
        await user.until("redact 1 string")


@pytest.mark.parametrize("way", ["saved", "written"])
async def test_quitting_asks_about_a_redaction_until_it_is_stored(path, config, tmp_path, way):
    async with viewing(path, config) as user:
        await redact(user, "retry path")
        await user.press("q")
        assert "holds a redaction" in user.screen.question
        await user.press("n")
        if way == "saved":
            await user.press("ctrl+s")
            await user.answer(str(tmp_path / "plan.json"))
        else:
            await write(user)
        await user.pilot.press("q")
        assert user.app._exit


async def test_a_native_compaction_leaves_the_redactions_and_pins(tmp_path, config):
    session = working_session(12)
    async with viewing(session.write(tmp_path), config) as user:
        await redact(user, "retry path")
        await user.go_to(5)
        await user.press("P", "F")
        session.compact()
        session.write(tmp_path)
        await user.until(lambda: "starts again" in user.told)
        assert "bring back 5, redact 1 string" in user.text


async def test_undoing_a_write_in_place_brings_the_summary_back_after_a_restart_too(path, config):
    async with viewing(path, config) as user:
        screen = user.screen
        await preview(user)
        await user.press("e", *"MINE", "escape", "W", "y")
        await user.until(lambda: "on the clipboard" in user.text and screen.state.session.workspace.session.compactions)
        assert "starts again" not in user.told
        await user.press("u", "y", "W", "y")
        await user.until("on the clipboard")
        await user.press("enter")
        assert ("MINE" in said(path), draft_path(path, config).exists()) == (True, False)
    async with viewing(path, config) as user:
        await user.press("Z", "y")
        await user.until("summarise 1–7")
        await user.press("p")
        await user.until("MINE")


async def test_undoing_a_new_session_gives_its_source_the_summary_back(path, config):
    async with viewing(path, config) as user:
        await preview(user)
        await user.press("e", *"MINE", "escape")
        written = await write(user)
    assert load_draft(path, config) is None
    async with viewing(written, config) as user:
        await user.press("Z", "y")
    assert load_draft(path, config).summary.sections[0].startswith("MINE")


async def test_files_stay_in_the_plan_and_follow_the_kept_rounds(path, config, tmp_path):
    def files(plan):
        return [int(each.target.removesuffix(".py").rpartition("_")[2]) for each in plan.inserts]

    async with viewing(path, config) as user:
        await preview(user)
        await user.press("f", "escape")
        assert "add 5 files" in user.text
        await user.go_to(3)
        await user.press("s", "s", "ctrl+s")
        await user.answer(str(tmp_path / "plan.json"))
        await user.press("p")
        assert files(user.screen.editor.plan) == files(plan_file.load(tmp_path / "plan.json")) == [2, 1]
        await user.press("f", "escape", "p")
        assert files(user.screen.editor.plan) == []


async def test_memories_stay_in_the_plan(path, config):
    async with viewing(path, config) as user:
        await user.press("m", "a")
        await user.answer("mod_29.py must stay idempotent")
        await user.press("enter", "escape")
        await preview(user)
        await user.press("M", "escape", "d")
        assert [each.kind for each in user.screen.state.editor.plan.inserts] == ["memories"]

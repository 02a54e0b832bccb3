"""The app offers only the repair that can help."""

from inspector.transcript.reader import open_session
from tests.integrity.test_branches import forked, recorded_rewind
from tests.support.app_driver import viewing
from tests.support.repairs import live_text
from tests.support.stuck import fail, refusal, started


async def test_a_stuck_session_is_explained_and_no_repair_is_offered(tmp_path, config):
    path = fail(started(), refusal("The frobnicator is out of range")).write(tmp_path)
    async with viewing(path, config) as user:
        await user.until("stuck")
        await user.press("exclamation_mark")
        assert "cannot free it" in user.text and "frobnicator" in user.text
        assert "Write a" not in user.text


async def test_the_branch_that_a_resume_passes_over_is_offered(tmp_path, config):
    builder, old_leaf = forked()
    recorded_rewind(builder, old_leaf)
    async with viewing(builder.write(tmp_path), config) as user:
        await user.press("exclamation_mark")
        await user.until("resumes the other branch")
        await user.press("y")
        await user.until("Repaired")
        assert "NEW-WORK" in live_text(open_session(user.screen.path))

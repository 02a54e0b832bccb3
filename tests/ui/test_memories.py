"""The Memories screen applies the redactions of the plan from which it was opened."""

from inspector.memory.store import MemoryStore
from tests.support.app_driver import viewing
from tests.support.builder import working_session
from tests.support.fake_api import FakeApi, Reply


async def test_a_redacted_string_is_neither_stored_nor_sent(tmp_path, config):
    builder = working_session(2)
    builder.prompt("Always deploy to Bluebird. Never push to main.")
    builder.reply("Noted.")
    with FakeApi(Reply("<memories>[]</memories>")) as api:
        async with viewing(builder.write(tmp_path), api.config(config)) as user:
            await user.press("R")
            await user.answer("Bluebird")
            await user.press("m", "G", "enter")
            await user.until("stored 1")
            await user.press("G", "down", "enter")
            await user.until("Sends")
            await user.press("y")
            await user.until("stored 0")
    assert [memory.content for memory in MemoryStore(config).list()] == ["Never push to main."]
    assert "Always deploy to [redacted]." in api.prompts[0]

"""The app on a session that runs with the plugin, or without it."""

import inspector
from tests.support.app_driver import viewing
from tests.support.builder import working_session
from tests.support.plugin_compaction import compact_by_plugin
from tests.support.plugin_requests import compact, open_in_client


async def test_a_plan_is_applied_and_withdrawn(source, config):
    open_in_client(source)
    async with viewing(source, config, (80, 24)) as user:
        await user.press("k", "s")
        await user.until("A Apply")
        await user.press("A")
        await user.until("Apply it to the running session when its turn ends?")
        await user.press("y")
        await user.until("The running session applies the plan")
        assert inspector.open(source).running.has_waiting_plan
        await user.press("A", "down", "enter")
        assert not inspector.open(source).running.has_waiting_plan


async def test_without_the_plugin_the_app_follows_the_new_session(source, config):
    open_in_client(source, with_plugin=False)
    async with viewing(source, config, (80, 24)) as user:
        await user.press("k", "s", "A")
        assert "does not run the plugin" in user.told
        await user.press("w")
        await user.until("Write it as a new session")
        await user.press("y")
        await user.until("Resume it in the open client")
        [written] = set(source.parent.glob("*.jsonl")) - {source}
        assert f"/resume {written.stem}" in user.text
        await user.press("enter")
        await user.until(lambda: getattr(user.screen, "path", None) == written)


async def test_the_reason_stands_at_its_compaction(project, config):
    session = working_session(20, size=20_000)
    compact(session.write(project), session.records, started_ms=session.clock.timestamp() * 1000)
    compact_by_plugin(session, list(session.records), texts=(), clear=True)
    session.prompt("Go on.")
    session.reply("Done.")
    async with viewing(session.write(project), config, (160, 45)) as user:
        await user.until("· Cleared")
        await user.press("b")
        assert "which was enough" in user.told

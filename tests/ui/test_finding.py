"""The list of secrets, the offer to redact them, and the search of all sessions."""

import json

from inspector.ui.screens.search import SearchScreen
from inspector.ui.screens.sessions import SessionsScreen
from tests.support.app_driver import using, viewing
from tests.support.builder import working_session
from tests.support.fake_api import FakeApi
from tests.support.synthetic_keys import provider_key

KEYS = [provider_key("github_token"), provider_key("stripe_key")]


def leaky(project):
    session = working_session(3, size=3_000)
    for key in KEYS:
        session.tool("Bash", f"[bold]TOKEN={key}", command="env")
    session.reply("Done.")
    return session.write(project)


async def test_secrets_are_listed_masked_and_go_into_the_plan(project, config):
    async with viewing(leaky(project), config) as user:
        state = user.screen.state
        await user.press("asterisk")
        assert "2 likely secrets" in user.text
        assert f"TOKEN=ghp_••••{KEYS[0][-4:]}" in user.text
        await user.press("down", "space")
        assert state.plan.redactions == (KEYS[1],)
        await user.press("space", "enter")
        assert (state.editor.plan.redactions, state.cursor, user.screen.tab_bar.open_title) == ((), 5, "Conversation")
        await user.press("asterisk", "R")
        assert state.plan.redactions == tuple(KEYS)


async def test_secrets_are_redacted_before_they_go_to_a_model(project, config):
    with FakeApi() as server:
        async with viewing(leaky(project), server.config(config)) as user:
            state = user.screen.state
            await user.press("F", "p", "G", "down", "enter", "enter")
            await user.until("Redact the session's secrets first?")
            assert "The text holds 2 likely secrets." in user.screen.question
            await user.press("R")
            await user.until("Go on?")
            assert server.requests == []
            await user.press("y")
            await user.until(lambda: server.requests)
            assert state.plan.redactions == tuple(KEYS)
    assert not any(key in json.dumps(server.requests) for key in KEYS)


async def test_a_hit_in_any_session_opens_the_reader(project, config, tmp_path):
    paths = [working_session(8, size=100, seed=seed, cwd=f"/srv/app{seed}").write(project) for seed in range(2)]
    async with using(config, lambda: SessionsScreen([project], config, tmp_path)) as user:
        await user.until("2 sessions")
        await user.press("H")
        user.screen.query_one("Input").value = "round- project:app1"
        await user.until("8 hits in 1 session")
        assert "5 more" in user.text
        await user.press("down", "down", "down", "enter", "down", "enter")
        await user.until(lambda: getattr(user.screen, "path", None) == paths[1] and user.screen.state.search.hits)
        assert (user.screen.state.cursor, user.screen.tab_bar.open_title) == (5, "Conversation")


async def test_a_filter_that_no_title_fits_becomes_a_search(project, config, tmp_path):
    working_session(3, size=100).write(project)
    async with using(config, lambda: SessionsScreen([project], config, tmp_path)) as user:
        await user.until("1 session")
        await user.press("slash")
        await user.answer("think-2")
        await user.until("1 hit in 1 session")
        assert isinstance(user.screen, SearchScreen)

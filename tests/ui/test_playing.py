import pytest

from inspector.api.samples import scratch_config
from inspector.demo import SCENES, demo_config
from inspector.demo.replay import Playback
from inspector.simulation import EventKind
from inspector.tokens.limits import LEVELS
from inspector.ui.screens.scenes import ScenesScreen
from inspector.ui.screens.session.player import Programme
from inspector.ui.screens.session.screen import SessionScreen
from tests.support.app_driver import using, viewing
from tests.support.builder import working_session


def demo(tmp_path, name):
    config = scratch_config(demo_config(tmp_path), tmp_path)
    return using(config, lambda: ScenesScreen(config, name), (80, 24))


def caption_on(user):
    """Returns the words that are really drawn in the caption's place."""
    area = user.screen.query_one("#words").region
    lines = user.text.splitlines()[area.y : area.bottom]
    return " ".join(" ".join(line[area.x : area.right] for line in lines).split())


@pytest.mark.parametrize("name", SCENES)
async def test_each_caption_comes_with_the_event_that_it_claims(tmp_path, home, name):
    async with demo(tmp_path, name) as user:
        await user.until(lambda: isinstance(user.screen, SessionScreen) and user.screen.state.snapshot)
        screen = user.screen
        await user.press("comma")
        for beat in screen.player.beats:
            await user.until(lambda beat=beat: beat.caption in caption_on(user))
            assert len(screen.state.session.workspace.session.rounds) == beat.round
            assert {each.layer.name for each in screen.context_tab.chart.overlays} >= {run.policy for run in beat.runs}
            if beat.kind in LEVELS:
                assert screen.state.session.workspace.status.level == beat.kind
            elif beat.kind in tuple(EventKind) and beat.runs and not beat.plan:
                events = [each for run in beat.runs for each in run.of_kind(EventKind(beat.kind))]
                assert any(each.round <= beat.round for each in events), beat
            if beat.plan:
                assert screen.state.plan.segments == beat.plan(screen.state.session.workspace).segments
            assert all(word in user.text for line in beat.lines for word in line.split())
            await user.press("full_stop")
    assert [path for path in home.rglob("*") if path.is_file()] == []


async def test_a_scene_plays_by_itself_and_the_viewer_can_take_over(tmp_path):
    async with demo(tmp_path, "thresholds") as user:
        await user.until(lambda: isinstance(user.screen, SessionScreen) and user.screen.player.playback.position > 10)
        await user.press("space", "up", "up", "s", "w")
        await user.until("Write it as a new session")
        await user.press("y")
        await user.until("temporary copy")
        assert user.screen.path.parent == tmp_path


async def test_a_caption_leaves_with_the_data_that_it_is_about(tmp_path):
    async with demo(tmp_path, "story") as user:
        await user.until(lambda: isinstance(user.screen, SessionScreen) and user.screen.state.snapshot)
        await user.press("space", "J")
        await user.answer("121")
        assert "The bars fall" in caption_on(user)
        await user.press("up")
        assert ("The bars fall" in user.text, "Conversation" in user.text) == (False, True)
        await user.press("J")
        await user.answer("130")
        assert caption_on(user) == ""


async def test_replay_pauses_steps_seeks_and_ends(tmp_path, config):
    source = working_session(20).write(tmp_path)
    playback = Playback(source, tmp_path / "played.jsonl")
    async with using(config, lambda: SessionScreen.playing(Programme(playback, 0.25), config)) as user:
        await user.until(lambda: user.screen.state.snapshot)
        await user.press("space", "J")
        await user.answer("12")
        await user.press("full_stop", "comma", "comma")
        await user.until("Round 11 ")
        await user.press(*["plus"] * 10, "space")
        await user.until("the end")
    assert playback.target.read_bytes() == source.read_bytes()


async def test_the_what_if_follows_its_numbers(tmp_path, config):
    async with viewing(working_session(60).write(tmp_path), config) as user:
        await user.press("i")
        assert user.screen.runs["claude-code"].compactions == []
        await user.press("left", "left")
        assert len(user.screen.runs["claude-code"].compactions) == 2
        assert ("100,000" in user.text, "does not fit a window of 100K" in user.text) == (True, True)


async def test_the_what_if_draws_one_policy_and_gives_the_verdict_of_the_command(tmp_path, config, cli):
    path = working_session(60, size=12_000).write(tmp_path)
    verdict = cli("simulate", path, "--json").json[0]["verdict"]
    async with viewing(path, config, (200, 40)) as user:
        await user.press("i")
        drawn = [each.layer.name for each in user.screen.chart.overlays]
        assert (verdict["text"] in user.text, drawn) == (True, [verdict["best"] or "claude-code"])
        await user.press("end")
        assert [each.layer.name for each in user.screen.chart.overlays] == [user.screen.policies.rows[-1]]
        assert verdict["text"] in user.text

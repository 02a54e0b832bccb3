import pytest

from inspector.compaction.workspace import Workspace
from inspector.integrity.check import find_faults
from inspector.transcript.reader import open_session
from tests.demo.scripts import transcript
from tests.samples import SAMPLES, STORY_ENDING, sample, stories
from tests.support.real_clients import needs_clients, resume


@pytest.mark.parametrize("name", SAMPLES)
def test_the_committed_sample_is_what_the_generator_writes(name):
    same = sample(name).read_bytes() == b"".join(SAMPLES[name]().lines())
    assert same, "run python -m tests.samples"


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_is_small_sound_and_priced(name, config):
    workspace = Workspace.open(sample(name), config)
    assert sample(name).stat().st_size < 1_050_000
    assert find_faults(workspace.session) == []
    assert workspace.status.limits.window == 200_000
    assert workspace.status.cost > 1
    assert workspace.status.estimator.scale == pytest.approx(1, abs=0.05)
    assert "synthetic" in workspace.session.title


def test_the_ending_of_the_story_is_generated_and_sound():
    same = STORY_ENDING.read_bytes() == b"".join(stories.story_ending())
    assert same, "run python -m tests.samples"
    assert find_faults(open_session(transcript("story"))) == []


def test_one_crosses_all_four_thresholds(config):
    workspace = Workspace.open(sample("four-thresholds"), config)
    assert workspace.status.tokens > max(workspace.status.limits.thresholds) > workspace.session.peak
    assert not workspace.session.compactions


def test_one_is_a_long_run_on_a_single_prompt():
    session = open_session(sample("single-prompt"))
    assert len(session.rounds) >= 160
    assert {each.turn for each in session.rounds} == {1}


def test_one_was_compacted_twice():
    assert [each.trigger for each in open_session(sample("compacted-twice")).compactions] == ["manual", "auto"]


@needs_clients
@pytest.mark.parametrize("name", SAMPLES)
def test_the_real_client_resumes_a_sample(name):
    resumed = resume(sample(name))
    assert (resumed.rejections, resumed.departures) == ([], [])
    assert resumed.auto_compacted == (name == "four-thresholds")

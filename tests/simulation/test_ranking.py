"""The verdict on which policy would have been best."""

from dataclasses import replace

import pytest

from inspector.api.simulating import Simulator
from inspector.compaction.workspace import Workspace
from inspector.simulation import Knobs
from tests.samples import sample
from tests.support.builder import working_session
from tests.support.shared import corpus_files


@pytest.mark.parametrize("path", [sample("compacted-twice"), *corpus_files()])
def test_the_yardstick_follows_the_recorded_sizes(path, config):
    workspace = Workspace.open(path, config)
    curve = Simulator(workspace).recorded.curve
    assert curve == {number: workspace.block_sizes.curve[number - 1] for number in curve}


def test_the_yardstick_pays_for_the_summaries_that_the_bill_omits(cli):
    recorded = cli("simulate", sample("compacted-twice"), "--json").json[0]["recorded"]
    assert len(recorded["compactions"]) == 2
    assert recorded["billed_usd"] < recorded["cost_usd"] < recorded["billed_usd"] * 1.15
    assert recorded["information_kept"] < 0.6


@pytest.mark.parametrize(
    ("outcomes", "best", "words"),
    [
        ({"a": (0.9, 0), "b": (0.7, -0.02)}, "b", "saves ~$"),
        ({"a": (1.01, 0.2)}, "a", "more"),
        ({"a": (0.5, -0.2)}, None, "Saving means losing more: a"),
        ({"a": (1.5, 0.2)}, None, "Keeping more costs more: a"),
        ({"a": (0.98, 0.02)}, None, "None is clearly cheaper"),
    ],
)
def test_a_policy_must_win_on_one_count_and_hold_the_other(outcomes, best, words, config):
    simulator = Simulator(Workspace.open(sample("compacted-twice"), config))
    real = simulator.recorded
    runs = [
        replace(real, policy=name, cost_usd=real.cost_usd * factor, information_kept=real.information_kept + more)
        for name, (factor, more) in outcomes.items()
    ]
    verdict = simulator.verdict(runs)
    assert (verdict.best, verdict.outcome) == (best, "better" if best else "none_better")
    assert words in verdict.text


def test_a_policy_that_could_not_be_sent_never_wins(config):
    simulator = Simulator(Workspace.open(sample("compacted-twice"), config))
    never = simulator.run("none", Knobs())
    assert "too large to send" in simulator.compare(never)
    assert "None of them keeps every request small enough" in simulator.verdict([never]).text


def test_the_command_says_when_nothing_is_better(cli):
    shown = cli("simulate", sample("four-thresholds"), "--policy", "none").out
    assert ("what happened" in shown, "No policy tried beats what happened" in shown) == (True, True)


@pytest.mark.parametrize(
    ("session", "why"), [(working_session(1), "too few rounds"), (working_session(model="mystery-1"), "no known price")]
)
def test_the_command_says_when_it_cannot_know(session, why, cli, tmp_path):
    verdict = cli("simulate", session.write(tmp_path), "--json").json[0]["verdict"]
    assert (verdict["outcome"], verdict["best"], why in verdict["text"]) == ("unknown", None, True)


def test_a_bill_that_the_model_cannot_reproduce_gives_no_verdict(cli, tmp_path):
    session = working_session(20)
    for usage in (each["message"]["usage"] for each in session.records if each["type"] == "assistant"):
        usage["input_tokens"] += usage.pop("cache_read_input_tokens", 0)
    assert "recorded usage comes to" in cli("simulate", session.write(tmp_path), "--json").json[0]["verdict"]["text"]

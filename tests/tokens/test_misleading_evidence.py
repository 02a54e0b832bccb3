"""Compactions and refusals that say nothing about the present model's window must not set it."""

import pytest

import inspector
from tests.support.builder import Builder


def refuse(session, text):
    message = {"role": "assistant", "model": "<synthetic>", "content": [{"type": "text", "text": text}]}
    session.add("assistant", message=message, isApiErrorMessage=True)


@pytest.mark.parametrize(("sizes", "after_413"), [([160_000], False), ([168_000], True), ([39_000, 41_000], False)])
def test_early_compactions_and_recoveries_leave_the_large_window(project, sizes, after_413):
    session = Builder(model="claude-opus-5-6")
    for size in sizes:
        session.prompt("Go.")
        session.reply("Done.", context=size, output=10)
        if after_413:
            refuse(session, "API Error: 413 Request too large")
        session.compact()
    session.prompt("Go on.")
    session.reply("Done.")
    status = inspector.open(session.write(project)).status()
    assert (status.window, status.thresholds.auto_compact, status.level) == (1_000_000, 367_000, "ok")


def test_thresholds_that_compactions_have_lowered_are_called_a_guess(project, cli):
    session = Builder(model="claude-opus-5-6")
    session.prompt("Go.")
    session.reply("Done.", context=170_000)
    session.compact()
    for command, *options in (["status"], ["status", "--line"], ["explain"], ["simulate"]):
        assert "guessed" in cli(command, session.write(project), *options).out
    for options, is_guess in (([], True), (["--window", "200k"], False)):
        simulation = cli("simulate", session.write(project), "--json", *options).json[0]
        assert (simulation["thresholds_guessed"], simulation["window_inferred"]) == (is_guess, is_guess)
    session.prompt("Go on.")
    session.reply("Done. " * 2_000)
    copy = cli("compact", session.write(project), "--all", "--json").json["output"]
    assert "guessed" in cli("status", copy, "--line").out
    cli("export", session.write(project), project / "talk.html", "--conversation")
    assert "guessed" in (project / "talk.html").read_text()


def test_a_model_that_was_chosen_and_has_only_refused_is_the_present_one(project):
    session = Builder(model="claude-opus-5-6")
    session.prompt("Go.")
    session.reply("Done.", context=300_000)
    session.add("attachment", attachment={"type": "model", "identity": {"modelId": "claude-haiku-4-5"}})
    session.prompt("Go on.")
    refuse(session, "API Error: 400 prompt is too long: 300100 tokens > 200000 maximum")
    status = inspector.open(session.write(project)).status()
    assert (status.model, status.window, status.level) == ("claude-haiku-4-5", 200_000, "blocking")


def test_a_refusal_between_two_switches_is_not_the_limit_of_the_model_around_them(project):
    session = Builder(model="claude-opus-5-6")
    session.prompt("Go.")
    session.reply("Done.", context=150_000)
    session.prompt("<command-name>/model</command-name>\n<command-args>haiku</command-args>")
    session.prompt("Go on.")
    refuse(session, "API Error: 400 prompt is too long: 210100 tokens > 200000 maximum")
    session.prompt("<command-name>/model</command-name>\n<command-args>opus</command-args>")
    session.prompt("Go on.")
    session.reply("Done.")
    assert inspector.open(session.write(project)).status().window == 1_000_000


def test_two_subagents_behind_a_relay_are_both_paid_for(project):
    session = Builder()
    session.prompt("Go.")
    session.reply("Done.")
    path = session.write(project)
    for number in (1, 2):
        subagent = Builder(seed=number)
        subagent.wait(number)
        subagent.prompt("Look.")
        usage = {"input_tokens": 100_000, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0}
        subagent.reply("Seen.", output=0, usage=usage)[0]["message"]["id"] = "chatcmpl-7"
        subagent.write(path.with_suffix("") / f"subagents/agent-a{number}.jsonl")
    assert inspector.open(path).status().subagent_cost_usd == pytest.approx(2 * 0.50)

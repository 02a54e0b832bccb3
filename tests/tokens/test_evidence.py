"""Windows and levels follow what happened in the session."""

import json
from dataclasses import replace

import pytest

import inspector
from inspector.tokens import reported_limits
from tests.support.builder import Builder, working_session
from tests.support.other_formats import PiSample
from tests.support.shared import case, corpus_files


@pytest.fixture
def status(tmp_path, cli):
    return lambda builder, *flags: cli("status", builder.write(tmp_path), "--json", *flags).json


def grow(builder, *contexts):
    for context in contexts:
        builder.prompt("go on")
        builder.reply("done", context=context, output=40)
    return builder


def refuse(builder, text="Prompt is too long", **fields):
    builder.prompt("go on")
    message = {"id": builder.uuid(), "role": "assistant", "model": "<synthetic>", "content": text}
    builder.add("assistant", message=message, isApiErrorMessage=True, **fields)
    return builder


def select(builder, model):
    builder.model = model.removesuffix("[1m]")
    builder.add("attachment", attachment={"type": "model", "identity": {"modelId": model}})
    return builder


def windows(told):
    return told["window"], told["thresholds"]["auto_compact"]


def test_an_answered_request_is_not_past_blocking(status):
    told = status(grow(Builder(), 150_000, 180_000))
    assert (told["level"], told["thresholds"]["blocking"]) == ("auto_compact", 200_000)
    assert "may be larger" in told["window_note"]
    assert status(grow(Builder(), 150_000, 180_000), "--window", "200k")["level"] == "auto_compact"


def test_a_client_that_goes_on_past_auto_compact_is_not_expected_to_compact(status):
    told = status(grow(Builder(), 168_000, 172_000))
    assert (told["auto_compact_enabled"], told["level"]) == (False, "error")
    assert windows(status(grow(Builder(model="claude-opus-5"), 370_000, 375_000))) == (1_000_000, 967_000)


def test_a_client_that_waits_for_a_refusal_does_not_block(status):
    builder = grow(Builder(model="claude-haiku-4-5"), 170_000)
    builder.prompt("word " * 12_000, version="2.1.358")
    told = status(builder)
    assert told["context_tokens"] > 177_000
    assert (told["level"], told["thresholds"]["blocking"], told["window_note"]) == ("error", 200_000, "")


def test_failed_compactions_explain_going_past_the_threshold(status):
    builder = grow(Builder(), 168_000)
    builder.add("system", subtype="local_command", content="Error during compaction: API Error: 529")
    told = status(grow(builder, 172_000))
    assert (told["level"], told["thresholds"]["blocking"]) == ("auto_compact", 177_000)


def test_a_session_that_ends_on_too_long_is_blocked_until_it_is_compacted(project, cli, status):
    builder = refuse(grow(Builder(model="claude-opus-5"), 50_000, 90_000))
    told = status(builder)
    assert (told["level"], told["rounds_left"], told["outlook"]) == ("blocking", 0, "refused as too long")
    path = builder.write(project)
    assert cli("compact", path, "--up-to", 2, "--in-place").code == 0
    assert cli("status", path, "--json").json["level"] == "ok"
    builder.compact(trigger="manual")
    assert status(builder)["level"] == "ok"


def test_other_errors_and_refusals_that_were_got_over_do_not_block(status):
    assert status(refuse(grow(Builder(), 50_000), "API Error: 529 Overloaded"))["level"] == "ok"
    assert status(grow(refuse(grow(Builder(), 50_000)), 40_000))["level"] == "ok"


def refused_at_131k():
    details = '400 {"error":{"message":"prompt is too long: 140000 tokens > 131072 maximum"}}'
    return refuse(grow(Builder(model="claude-opus-5"), 120_000), errorDetails=details)


def test_a_limit_that_a_refusal_states_is_the_window(status):
    told = status(grow(refused_at_131k(), 30_000))
    assert (told["window"], told["window_inferred"], told["window_source"]) == (131_072, False, "stated in a refusal")
    assert status(refused_at_131k(), "--window", "500k")["window"] == 500_000


def test_a_stated_limit_lapses_with_a_larger_answer_or_another_model(status):
    assert status(grow(refused_at_131k(), 140_000))["window"] == 1_000_000
    builder = refused_at_131k()
    builder.model = "claude-fable-5"
    assert status(grow(builder, 30_000))["window"] == 1_000_000


@pytest.mark.parametrize(
    ("compactions", "expected"),
    [
        ([39_000], (1_000_000, 367_000)),
        ([280_000], (1_000_000, 367_000)),
        ([39_000, 120_000], (1_000_000, 367_000)),
        ([118_000, 120_000], (1_000_000, 118_000)),
        ([168_000, 39_000], (200_000, 167_000)),
    ],
)
def test_one_early_compaction_proves_nothing(status, compactions, expected):
    builder = Builder(model="claude-opus-5-6")
    for context in compactions:
        grow(builder, context).compact()
    assert windows(status(grow(builder, 21_000))) == expected


def test_a_compaction_at_a_usual_threshold_proves_nothing_if_the_session_had_run_past_it(status):
    builder = grow(Builder(model="claude-opus-5-6"), 175_000, 190_000)
    builder.compact()
    assert windows(status(grow(builder, 21_000))) == (1_000_000, 367_000)


@pytest.mark.parametrize("is_noted", [False, True])
def test_after_a_switch_only_the_present_model_counts(project, cli, status, is_noted):
    builder = grow(select(Builder(), "claude-opus-4-6[1m]"), 300_000, 450_000)
    builder.compact(trigger="manual")
    builder.model = "claude-haiku-4-5"
    if is_noted:
        select(builder, "claude-haiku-4-5")
    grow(builder, 30_000, 31_000)
    assert status(builder)["window"] == 200_000
    path = builder.write(project)
    command = cli("compact", path, "--all", "--json").json["resume"]
    assert command.endswith("--model claude-haiku-4-5")


def test_a_large_window_holds_where_a_gateway_answers_under_another_name(status):
    builder = select(Builder(), "team-opus[1m]")
    builder.model = "claude-opus-4-6"
    assert status(grow(builder, 30_000))["window"] == 1_000_000


def test_giving_up_the_large_window_of_the_same_model(status):
    builder = grow(select(Builder(), "claude-opus-4-6[1m]"), 450_000)
    assert status(builder)["window"] == 1_000_000
    builder.compact(trigger="manual")
    assert status(grow(select(builder, "claude-opus-4-6"), 30_000))["window"] == 200_000


@pytest.mark.parametrize(
    ("model", "peak", "flags", "is_marked"),
    [
        ("claude-opus-4-6", 300_000, [], True),
        ("claude-opus-4-6", 50_000, ["--window", "1M"], True),
        ("claude-haiku-4-5", 50_000, ["--window", "1M"], False),
        ("claude-opus-5", 300_000, [], False),
        ("glm-5", 50_000, ["--window", "1M"], False),
    ],
)
def test_the_resume_command_asks_for_a_large_window_only_where_there_is_one(
    project, cli, model, peak, flags, is_marked
):
    path = grow(Builder(model=model), 30_000, peak).write(project)
    assert ("[1m]" in cli("compact", path, "--all", "--json", *flags).json["resume"]) == is_marked


def test_the_largest_context_variable_sets_the_window_of_a_model_that_the_client_does_not_know(status, monkeypatch):
    assert "not known" in status(grow(Builder(model="glm-5"), 30_000))["window_source"]
    monkeypatch.setenv("CLAUDE_CODE_MAX_CONTEXT_TOKENS", "128000")
    assert windows(status(grow(Builder(model="glm-5"), 30_000))) == (128_000, 95_000)
    assert windows(status(pi_on("glm-5"))) == (200_000, 183_616)


def pi_on(model, *contexts):
    sample = PiSample()
    for context in contexts or [9_000]:
        sample.prompt("go")
        sample.reply("done", model=model, context=context)
    return sample


def test_pi_keeps_to_its_own_rule(home, status):
    assert windows(status(pi_on("claude-opus-5-5"))) == (1_000_000, 983_616)
    assert status(pi_on("claude-opus-4-5", 185_000, 190_000))["level"] == "auto_compact"
    (home / ".pi/agent").mkdir(parents=True)
    models = {"providers": {"local": {"models": [{"id": "qwen3", "contextWindow": 65_536}]}}}
    (home / ".pi/agent/models.json").write_text(json.dumps(models))
    assert windows(status(pi_on("qwen3"))) == (65_536, 49_152)


@pytest.mark.parametrize(
    ("name", "window", "auto_compact", "level"),
    [
        ("early-auto-compaction", 1_000_000, 367_000, "ok"),
        ("answered-past-blocking", 200_000, 167_000, "error"),
        ("window-stated-by-refusal", 131_072, 114_688, "auto_compact"),
        ("pi-gets-claude-codes-threshold", 1_000_000, 983_616, "ok"),
    ],
)
def test_the_cases(cli, name, window, auto_compact, level):
    told = cli("status", case(name), "--json").json
    assert (*windows(told), told["level"]) == (window, auto_compact, level)


@pytest.mark.parametrize("path", corpus_files())
def test_no_answered_request_of_the_corpus_is_past_blocking(path, cli):
    told = cli("status", path, "--json").json
    assert told["peak_tokens"] < told["thresholds"]["blocking"] <= told["window"]


@pytest.mark.parametrize("settings", [{"autoCompactEnabled": False}, {"env": {"DISABLE_AUTO_COMPACT": "1"}}])
def test_auto_compact_can_be_turned_off_in_the_clients_state_file(project, home, settings):
    """Claude Code 2.1.358 was seen to obey both."""
    path = working_session().write(project)
    assert inspector.open(path).status().auto_compact_enabled
    (home / ".claude/.claude.json").write_text(json.dumps(settings), encoding="utf-8")
    assert not inspector.open(path).status().auto_compact_enabled


def test_a_smaller_reserve_moves_the_threshold_without_changing_the_window(tmp_path, config):
    config = replace(config, env={**config.env, "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8000"})
    session = Builder(model="claude-opus-5-5")
    session.prompt("go")
    for context in (20_000, 370_000, 371_000):
        session.tool("Bash", command="ls", context=context)
    assert inspector.open(session.write(tmp_path), config).status().thresholds.auto_compact == 400_000 - 8_000 - 13_000


@pytest.mark.parametrize(
    ("reported", "replying", "holds"),
    [("claude-sonnet-4-5[1m]", "claude-sonnet-4-5-20250929", True), ("claude-opus-5", "claude-opus-5-5", False)],
)
def test_a_report_of_the_client_holds_for_every_spelling_of_its_model(tmp_path, config, reported, replying, holds):
    path = working_session(3, model=replying).write(tmp_path)
    sizes = {"window": 777_000, "auto_compact_window": 777_000, "threshold": 700_000}
    reported_limits.save(path, reported_limits.ReportedLimits(model=reported, length=0, **sizes), config)
    assert (inspector.open(path, config).status().window == 777_000) is holds

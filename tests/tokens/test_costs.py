import json
import re

import pytest

from inspector.tokens.models import resolve_alias, short_name
from tests.support.builder import Builder, working_session
from tests.support.other_formats import PiSample
from tests.support.shared import case, corpus_files

MILLION_READ = {"cache_read_input_tokens": 10**6, "cache_creation_input_tokens": 0}
READ_10K = {"cache_read_input_tokens": 10_000, "cache_creation_input_tokens": 0}


def one_round(model, usage=READ_10K, output=1_000, seed=0):
    builder = Builder(seed, model=model)
    builder.prompt("go")
    builder.reply("done", output=output, usage=usage)
    return builder


@pytest.fixture
def status(tmp_path, cli):
    return lambda builder: cli("status", builder.write(tmp_path), "--json").json


@pytest.fixture
def configure(tmp_path, monkeypatch):
    monkeypatch.setenv("INSPECTOR_CONFIG", str(tmp_path / "config.toml"))
    return (tmp_path / "config.toml").write_text


@pytest.mark.parametrize(
    ("model", "usage", "dollars"),
    [
        ("claude-opus-5-6", {}, 20.20),
        ("claude-fable-5-1", {}, 50.25),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", {}, 15.30),
        ("anthropic/claude-opus-4.6", {"speed": "fast"}, 25.50 * 6),
        ("claude-sonnet-5-6", {"speed": "fast", "inference_geo": "us"}, 10.10 * 1.1),
        ("claude-haiku-5-5", {}, 0.51 * 5),
        ("claude-haiku-4-5", {"server_tool_use": {"web_search_requests": 7}}, 5.17),
    ],
)
def test_a_million_tokens_read_and_a_million_written(status, model, usage, dollars):
    assert status(one_round(model, MILLION_READ | usage, output=10**6))["cost_usd"] == pytest.approx(dollars)


def test_a_simulation_pays_for_fast_mode_too(tmp_path, cli):
    def simulated(speed):
        path = one_round("claude-opus-5", READ_10K | {"speed": speed}).write(tmp_path)
        return cli("simulate", path, "--policy", "none", "--json").json[0]["cost_usd"]

    assert simulated("fast") == pytest.approx(2 * simulated("standard"))


def test_every_pass_and_the_advisor_are_billed_and_only_the_last_pass_is_the_context(status):
    def advised_by(advisor):
        passes = [
            {"type": "message", "cache_read_input_tokens": 4_000},
            {"type": "advisor_message", "model": advisor, "input_tokens": 5_000},
            {"type": "message", "cache_read_input_tokens": 6_000},
        ]
        return status(one_round("claude-opus-5", READ_10K | {"iterations": passes}))

    known, unknown = advised_by("claude-fable-5"), advised_by("claude-oracle-1")
    assert (known["peak_tokens"], known["cost_usd"]) == (6_000, pytest.approx(0.005 + 0.025 + 0.05))
    assert (unknown["cost_usd"], unknown["cost"]["unpriced_models"]) == (None, ["oracle-1"])


def test_a_cost_that_is_partly_known_says_so(tmp_path, cli, status):
    builder = one_round("claude-opus-5")
    builder.model = "deepseek-v3.2"
    builder.prompt("on")
    builder.reply("done")
    told = status(builder)
    assert (told["cost_usd"], told["cost"]["known_usd"], told["cost"]["is_complete"]) == (None, 0.03, False)
    text = cli("status", builder.write(tmp_path)).out
    assert "at least $0.03 at API prices; no price for 1 request to deepseek-v3.2" in text


def test_replies_without_true_usage_make_the_cost_a_least_one(tmp_path, cli):
    builder = one_round("claude-opus-5")
    builder.prompt("on")
    builder.reply("word " * 500, output=1, usage=READ_10K)
    builder.prompt("on")
    builder.reply("done", context=0, output=0)
    text = cli("status", builder.write(tmp_path)).out
    assert "at least $0.04 at API prices; no usage recorded for 1 request; no true output count for 1 request" in text


def with_subagents(folder):
    """Returns a session that cost $0.06, with two subagents of $0.006 each, one of them forked from it."""
    parent = one_round("claude-opus-5")
    parent.prompt("delegate")
    call = parent.call("Agent", prompt="look")
    parent.reply(call, output=1_000, usage=READ_10K)
    parent.result(call, "found", toolUseResult={"agentId": "a1"})
    path = parent.write(folder)
    plain, forked = one_round("claude-haiku-4-5", seed=1), one_round("claude-haiku-4-5", seed=2)
    forked.records[:0] = parent.records[:2]
    plain.write(path.with_suffix("") / "subagents/agent-a1.jsonl")
    forked.write(path.with_suffix("") / "subagents/workflows/run/agent-a2.jsonl")
    return path


def test_subagents_are_shown_apart_and_each_request_counts_once(tmp_path, cli):
    path = with_subagents(tmp_path)
    told = cli("status", path, "--json").json
    assert (told["cost_usd"], told["subagent_cost_usd"]) == pytest.approx((0.06, 0.012))
    assert "subagents    $0.01 more, in 2 requests\n" in cli("status", path).out


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("no transcript")])
def test_a_subagent_whose_transcript_cannot_be_had_is_named_as_a_gap(tmp_path, cli, damage):
    path = with_subagents(tmp_path)
    damage(path.with_suffix("") / "subagents/agent-a1.jsonl")
    assert cli("status", path, "--json").json["subagent_cost_usd"] is None
    assert "at least $0.01 more, in 1 request; no transcript for 1 subagent" in cli("status", path).out


def test_a_written_session_does_not_pay_again_for_its_source(project, cli):
    output = cli("compact", with_subagents(project), "--up-to", 2, "--json").json["output"]
    told = cli("status", output, "--json").json
    assert (told["cost"]["known_usd"], told["subagent_cost_usd"], told["cost"]["is_complete"]) == (0, 0, True)


def test_subagents_that_an_early_client_wrote_into_the_session(status):
    builder, subagent = one_round("claude-opus-5"), Builder(1, model="claude-haiku-4-5")
    subagent.reply("one block", "and another", output=1_000, usage=READ_10K)
    builder.records += [record | {"isSidechain": True} for record in subagent.records]
    told = status(builder)
    assert (told["cost_usd"], told["subagent_cost_usd"]) == pytest.approx((0.03, 0.006))


def test_pi_s_own_cost_wins_over_the_table_and_the_config_over_both(status, configure):
    configure("")
    sample = PiSample()
    sample.prompt("go")
    sample.reply("done", context=10_000)["message"]["usage"]["cost"] = {"total": 1.5}
    sample.add("usage", model="claude-opus-4-5", usage={"cacheRead": 10_000, "cost": {"total": 0.25}})
    sample.prompt("on")
    sample.reply("done", context=10_000)["message"]["usage"]["cost"] = {"total": 0}
    assert status(sample)["cost_usd"] == pytest.approx(1.5 + 0.25 + 0.0505)
    configure("[models.claude-opus-4-5]\ninput = 1\noutput = 0\ncache_read = 0")
    assert status(sample)["cost_usd"] == pytest.approx(0.02)


def test_the_config_adds_a_model_and_corrects_one(tmp_path, cli, status, configure):
    configure('[models."z-ai/GLM-4.6"]\nwindow = 128000\ninput = 2\noutput = 8\n[models.opus-5]\ncache_read = 3')
    added = one_round("z-ai/glm-4.6")
    told = status(added)
    assert (told["cost_usd"], told["window"], told["window_inferred"]) == (pytest.approx(0.01), 128_000, False)
    assert cli("rounds", added.write(tmp_path), "--json").json[0]["cost_usd"] == pytest.approx(0.01)
    assert cli("simulate", added.write(tmp_path), "--policy", "none", "--json").json[0]["cost_usd"] > 0
    assert status(one_round("claude-opus-5"))["cost_usd"] == pytest.approx(0.03 + 0.025)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("models = 3", "a table for each model"),
        ("[models]\ninput = 3", "a table for each model"),
        ("[models.glm-4.6]\ninput = 3", "quote a name"),
        ("[models.x]\nprice = 3", "unknown key models.x.price"),
        ("[models.x]\ninput = -1", "models.x.input must be a number"),
        ("[models.x]\ninput = nan", "models.x.input must be a number"),
        ("[models.x]\nwindow = 5", "models.x.window must be"),
        ("[models.x]\nlong_prompt_factor = 2", "long_prompt_above"),
    ],
)
def test_a_wrong_model_in_the_config_is_named(cli, configure, text, words):
    configure(text)
    outcome = cli("list")
    assert (outcome.code, words in outcome.err) == (2, True)


@pytest.mark.parametrize("name", ["deepseek-v3.2", "qwen3-235b-20250428", "@cf/meta/llama-4", "kimi-k2[1m]"])
def test_another_makers_model_keeps_its_whole_name(name):
    assert short_name(name) == name


def test_aliases():
    assert resolve_alias("sonnet[1m]") == "claude-sonnet-5-6[1m]"
    assert resolve_alias("opus", {"ANTHROPIC_DEFAULT_OPUS_MODEL": "glm-5"}) == "glm-5"
    assert resolve_alias("claude-opus-4-6") == "claude-opus-4-6"


def test_odd_values_in_the_usage_do_no_harm(status):
    builder = working_session(2)
    builder.reply("done", usage={"speed": [], "server_tool_use": 7, "iterations": [3, {"type": []}]})
    assert status(builder)["cost_usd"] > 0


def test_the_case_of_a_model_without_a_price(cli):
    assert cli("status", case("sonnet-has-no-price"), "--json").json["cost_usd"] > 0


# Dollars for a million tokens of input, output and cache reads, by the start of the name.
LIST_PRICES = {
    "fable-5": (10, 50, 1),
    "opus-4-2025": (15, 75, 1.5),
    "opus": (5, 25, 0.5),
    "sonnet-5": (2, 10, 0.2),
    "sonnet-4": (3, 15, 0.3),
    "haiku-4": (1, 5, 0.1),
}


def replies_in(path, echoed=False):
    """Returns a Claude Code file's replies by id, or those of subagents that its progress records echo."""
    replies, decoder = {}, json.JSONDecoder()
    for line in path.read_text(encoding="utf-8").split("\n"):
        while line := line.strip():
            record, end = decoder.raw_decode(line)
            record = record.get("data", {}).get("message", {}) if echoed else record
            line, message = line[end:], record.get("message", {})
            if record.get("type") == "assistant" and message["usage"]["output_tokens"]:
                replies[message["id"]] = message
    return replies


def separate_count(replies):
    """Adds up replies with none of the product's code."""
    total = 0
    for message in replies.values():
        name, usage = re.sub("^claude-", "", message["model"]), message["usage"]
        read_in, written_out, cached = next(prices for start, prices in LIST_PRICES.items() if name.startswith(start))
        for_an_hour = usage.get("cache_creation", {}).get("ephemeral_1h_input_tokens", 0)
        total += read_in * (usage["input_tokens"] + 1.25 * usage["cache_creation_input_tokens"] + 0.75 * for_an_hour)
        total += written_out * usage["output_tokens"] + cached * usage["cache_read_input_tokens"]
    return total / 1e6


@pytest.mark.parametrize("path", corpus_files("claude-code"))
def test_the_corpus_against_a_separate_count(path, cli):
    told = cli("status", path, "--json").json
    subagents = replies_in(path, echoed=True)
    for file in path.with_suffix("").glob("subagents/*.jsonl"):
        subagents |= replies_in(file)
    ours = (told["cost_usd"] or 0, told["subagent_cost"]["known_usd"])
    assert ours == pytest.approx((separate_count(replies_in(path)), separate_count(subagents)))

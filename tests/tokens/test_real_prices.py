"""The table of models agrees with the real Claude Code, whose own transcripts are the input."""

import json
import re
from importlib.resources import files

import pytest

from inspector.tokens.models import model_key, model_named, resolve_alias
from tests.support.real_clients import needs_clients, run_with_claude

VERSIONS = {
    "fable": ["5-2", "5-1", "5"],
    "mythos": ["5-2", "5-1", "5"],
    "opus": ["5-6", "5-5", "5", "4-8", "4-7", "4-6", "4-5"],
    "sonnet": ["5-6", "5-5", "5", "4-6", "4-5", "4-20250514"],
    "haiku": ["5-5", "4-5"],
}
MODELS = [f"claude-{family}-{version}" for family, versions in VERSIONS.items() for version in versions]
MODELS += ["claude-3-7-sonnet-20250219", "claude-3-5-haiku-20241022"]
ALIASES = ["opus", "sonnet", "haiku", "fable", "best", "default", "opusplan"]
# Each kind of token is a good share of the cost, so that no wrong price hides behind the others.
MIXED = {
    "input_tokens": 1_500,
    "output_tokens": 300,
    "cache_read_input_tokens": 40_000,
    "cache_creation_input_tokens": 2_000,
    "cache_creation": {"ephemeral_5m_input_tokens": 1_200, "ephemeral_1h_input_tokens": 800},
}
FAST = MIXED | {"speed": "fast"}
PASSES = [
    {"type": "message", "input_tokens": 4_000, "output_tokens": 100},
    {"type": "advisor_message", "model": "claude-fable-5-1", "input_tokens": 5_000, "output_tokens": 400},
    {"type": "message", "input_tokens": 6_000, "output_tokens": 200},
]
ADVISED = {"input_tokens": 10_000, "output_tokens": 300, "iterations": PASSES}
SMALL_CONTEXT = {"CLAUDE_CODE_MAX_CONTEXT_TOKENS": "128000"}
QUESTIONS = {
    **{model: (model, MIXED, {}) for model in MODELS},
    **{f"{model} fast": (model, FAST, {}) for model in MODELS if re.search("opus|fable|mythos|sonnet-5-6", model)},
    **{alias: (alias, MIXED, {}) for alias in ALIASES},
    "regional": ("opus", FAST | {"inference_geo": "us"}, {}),
    "web search": ("opus", FAST | {"inference_geo": "us", "server_tool_use": {"web_search_requests": 9}}, {}),
    "advisor": ("opus", ADVISED | {"speed": "fast", "inference_geo": "us"}, {}),
    "at the long-prompt tier": ("haiku", MIXED | {"cache_read_input_tokens": 96_500}, {}),
    "past the long-prompt tier": ("haiku", MIXED | {"cache_read_input_tokens": 96_501}, {}),
    "large window": ("claude-sonnet-4-5[1m]", MIXED | {"cache_read_input_tokens": 300_000}, {}),
    "no large windows": ("opus", MIXED, {"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}),
    "largest context, ignored": ("opus", MIXED, SMALL_CONTEXT),
    "largest context, no compaction": ("opus", MIXED, SMALL_CONTEXT | {"DISABLE_COMPACT": "1"}),
    "largest context, unknown model": ("glm-5", MIXED, SMALL_CONTEXT),
}


def test_every_price_in_the_table_is_asked_about():
    rows = json.loads((files("inspector.tokens") / "models.json").read_bytes())
    unasked = {row["match"] for row in rows if "price" in row} - {model_named(model).match for model in MODELS}
    assert unasked == {model_named("claude-opus-4-1").match}  # The client runs its newest Opus in place of this one.


@needs_clients
def test_costs_and_windows_agree_with_the_real_client(tmp_path, cli, monkeypatch):
    answers = run_with_claude("tests.support.price_driver", json.dumps(list(QUESTIONS.values())))
    ours, theirs = {}, {}
    for (name, (model, _, variables)), answer in zip(QUESTIONS.items(), answers, strict=True):
        path = tmp_path / "session.jsonl"
        path.write_text(answer["transcript"], encoding="utf-8")
        with monkeypatch.context() as patch:
            for variable, value in variables.items():
                patch.setenv(variable, value)
            status = cli("status", path, "--json").json
        their_model, window = next(iter(answer["windows"].items()))
        # The client makes up a price for a model that it does not know.
        cost = None if model == "glm-5" else pytest.approx(answer["cost"], rel=0.001)
        theirs[name] = (model_key(their_model), window, cost)
        ours[name] = (model_key(resolve_alias(model)), status["window"], status["cost_usd"])
    assert ours == theirs

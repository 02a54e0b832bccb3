"""What the user agrees to is what happens: the server, the model and who pays."""

import json
import sys

import pytest

from inspector.llm.client_setup import ClientSetup
from inspector.llm.failures import NoAccess
from inspector.summary.llm.job import ModelJob
from tests.support.fake_api import FakeApi
from tests.support.real_clients import needs_clients, run_with_claude


@pytest.fixture(scope="module")
def real():
    return run_with_claude("tests.llm.real_client_routes")


@pytest.fixture(autouse=True)
def managed(tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.transcript.formats.claude.client.MANAGED_FOLDER", tmp_path / "managed")
    return tmp_path / "managed"


def write_env(path, **env):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"env": env}), encoding="utf-8-sig")


@needs_clients
def test_the_real_client_does_what_the_user_was_told(real):
    """This is one test, so that parallel workers do not each run the client."""
    payers = {
        "login": "the account that claude is logged in to",
        "shell-key": "API key in ANTHROPIC_API_KEY, not to a subscription",
        "token": "token in ANTHROPIC_AUTH_TOKEN (set in ",
        "helper-key": "apiKeyHelper, not to a subscription",
    }
    for name, case in real.items():
        assert f"to {case['request']['model']} at {case['server']} " in case["told"], name
        assert payers[case["credential"]] in case["told"], name
        assert "FILE-CONTENT" not in json.dumps(case["request"]), name
    assert {case["credential"] for case in real.values()} == set(payers)
    elsewhere = {name for name, case in real.items() if not case["is_shells_server"]}
    assert elsewhere == {"settings", "global config", "invalid settings"}
    assert real["settings"]["request"]["model"] == "glm"
    assert real["guards overridden"]["request"]["max_tokens"] == 28_000


def test_with_nothing_set_the_client_sends_to_anthropic(config):
    assert ClientSetup.read(config.env).server == "https://api.anthropic.com"


def test_an_organisations_settings_win_and_a_login_in_the_address_is_not_shown(config, home, managed):
    write_env(home / ".claude/settings.json", ANTHROPIC_BASE_URL="https://mine.example")
    write_env(managed / "managed-settings.json", ANTHROPIC_BASE_URL="https://first.example")
    write_env(last := managed / "managed-settings.d/10.json", ANTHROPIC_BASE_URL="https://me:secret@ours.example")
    assert ClientSetup.read(config.env).server == f"https://ours.example (set in {last})"


def test_a_cloud_provider_is_named_and_resolves_aliases_itself(config, home, tmp_path):
    write_env(home / ".claude/settings.json", CLAUDE_CODE_USE_BEDROCK=1, ANTHROPIC_DEFAULT_HAIKU_MODEL="our-haiku")
    program = tmp_path / ("claude.exe" if sys.platform == "win32" else "claude")
    program.touch(mode=0o700)
    with FakeApi() as api:
        config = api.config(config, PATH=str(tmp_path))
    job = ModelJob("claude", "opus", config, ())
    told = job.disclose("text", keys=(), characters=1, tokens=1, requests=1, billed=None).text
    assert "to opus at Amazon Bedrock through your claude client" in told
    assert ModelJob("claude", "haiku", config, ()).model == "our-haiku"
    assert "your account with Amazon Bedrock" in ClientSetup.read(config.env).billing


def test_settings_that_cannot_be_read_stop_the_request(config, home):
    (home / ".claude/settings.json").write_text('{"env": {"ANTHROPIC_BASE_URL": "https://mine.example"},')
    with pytest.raises(NoAccess, match=r"settings\.json cannot be read as JSON"):
        ClientSetup.read(config.env)


@pytest.mark.parametrize(("alias", "model"), [("haiku", "claude-haiku-5-5"), ("opus[1m]", "claude-opus-5-6")])
def test_the_api_is_asked_for_the_model_behind_an_alias(cli, source, tmp_path, monkeypatch, alias, model):
    (tmp_path / "config.toml").write_text(f'[summary]\nmodel = "{alias}"')
    with FakeApi() as api:
        for name, value in (api.env | {"INSPECTOR_CONFIG": str(tmp_path / "config.toml")}).items():
            monkeypatch.setenv(name, value)
        outcome = cli("compact", source, "--all", "--summarizer", "api", "--dry-run")
    assert (outcome.code, api.requests[0]["model"]) == (0, model)
    assert f"to {model} at {api.url}, " in outcome.err
    assert "at API prices. It is billed to the API key in ANTHROPIC_API_KEY, not to a subscription." in outcome.err

import json

import pytest

from inspector.compaction.workspace import Workspace
from inspector.tokens.block_sizes import apportion
from inspector.tokens.models import model_named
from inspector.usage import Usage
from tests.support.builder import Builder, working_session


def session_at(tmp_path, context, **options):
    builder = Builder(**options)
    builder.prompt("go")
    builder.reply("done", context=context - 50, output=50)
    return builder.write(tmp_path)


@pytest.mark.parametrize(
    ("context", "level"), [(146_999, "ok"), (147_000, "error"), (167_000, "auto_compact"), (177_000, "blocking")]
)
def test_levels_at_200k(tmp_path, cli, context, level):
    status = cli("status", session_at(tmp_path, context), "--json").json
    assert (status["context_tokens"], status["level"]) == (context, level)
    assert status["thresholds"] == {"warning": 147_000, "error": 147_000, "auto_compact": 167_000, "blocking": 177_000}


@pytest.mark.parametrize(
    ("model", "env", "warning", "auto_compact", "blocking"),
    [
        ("claude-opus-5-5", {}, 347_000, 367_000, 977_000),
        ("claude-opus-5-5", {"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}, 147_000, 167_000, 177_000),
        ("claude-opus-5-5", {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "1000000"}, 947_000, 967_000, 977_000),
        ("claude-opus-5-5", {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}, 470_000, 490_000, 977_000),
        ("claude-opus-5-5", {"DISABLE_COMPACT": "1"}, 960_000, 967_000, 977_000),
        ("claude-opus-4-6", {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "5000"}, 47_000, 67_000, 177_000),
        ("claude-opus-4-6", {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "900000"}, 147_000, 167_000, 177_000),
        ("claude-opus-4-6", {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}, 70_000, 90_000, 177_000),
        ("claude-opus-4-6", {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "99"}, 147_000, 167_000, 177_000),
        ("claude-opus-4-6", {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8000"}, 159_000, 179_000, 189_000),
        ("claude-opus-4-6", {"DISABLE_AUTO_COMPACT": "1"}, 160_000, 167_000, 177_000),
        ("claude-opus-4-6", {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "soon"}, 147_000, 167_000, 177_000),
    ],
)
def test_the_clients_variables(tmp_path, cli, monkeypatch, model, env, warning, auto_compact, blocking):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    status = cli("status", session_at(tmp_path, 60_000, model=model), "--json").json
    assert list(status["thresholds"].values()) == [warning, warning, auto_compact, blocking]
    assert status["auto_compact_enabled"] is not any(name.startswith("DISABLE") for name in env)


def test_the_clients_settings_and_the_projects_over_them(tmp_path, home, cli):
    (home / ".claude/settings.json").write_text(json.dumps({"autoCompactWindow": 150_000}))
    path = session_at(tmp_path, 170_000, cwd=str(tmp_path))
    assert cli("status", path, "--json").json["thresholds"]["auto_compact"] == 117_000
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.local.json").write_text(json.dumps({"autoCompactEnabled": False}))
    status = cli("status", path, "--json").json
    assert (status["auto_compact_enabled"], status["level"]) == (False, "error")


def test_the_config_sets_the_window_and_the_flag_wins(tmp_path, cli, monkeypatch):
    settings = tmp_path / "config.toml"
    settings.write_text("[context]\nwindow = 300000\nwarning_buffer = 40000\n")
    monkeypatch.setenv("INSPECTOR_CONFIG", str(settings))
    path = session_at(tmp_path, 230_000, model="claude-opus-5-5")
    status = cli("status", path, "--json").json
    assert (status["window"], status["window_inferred"], status["level"]) == (300_000, False, "warning")
    status = cli("status", path, "--json", "--window", "1M").json
    assert (status["window"], status["auto_compact_window"]) == (1_000_000, 1_000_000)
    settings.write_text("[context]\nwidow = 1\n")
    assert (cli("status", path).code, "unknown key context.widow" in cli("status", path).err) == (2, True)


@pytest.mark.parametrize(
    ("compacted_at", "windows"),
    [(167_000, (200_000, 200_000)), (368_000, (1_000_000, 400_000)), (998_000, (1_000_000, 1_000_000))],
)
def test_where_it_auto_compacted_wins_over_the_model(tmp_path, cli, compacted_at, windows):
    builder = Builder(model="claude-opus-5")
    builder.prompt("go")
    builder.reply("long", context=compacted_at)
    builder.compact()
    builder.reply("on")
    status = cli("status", builder.write(tmp_path), "--json").json
    assert (status["window"], status["auto_compact_window"]) == windows


def test_the_model_attachment_tells_a_large_window(tmp_path, cli):
    builder = working_session(2)
    builder.add("attachment", attachment={"type": "model", "identity": {"modelId": "claude-opus-4-6[1m]"}})
    assert cli("status", builder.write(tmp_path), "--json").json["window"] == 1_000_000


def test_the_estimator_calibrates_itself_on_the_session(tmp_path, config):
    def predicted_growth(scale):
        builder = Builder()
        builder.prompt("go")
        for number in range(10):
            call = builder.call("Bash", command="make")
            builder.reply(call, context=20_000 + round(number * (100 + 2_000 * scale)), output=100)
            builder.result(call, "word " * 1_800)
        workspace = Workspace.open(builder.write(tmp_path), config)
        return workspace.status.tokens - workspace.session.peak - 100

    assert predicted_growth(1.4) == pytest.approx(2_800, rel=0.02)
    assert predicted_growth(0.7) == pytest.approx(1_400, rel=0.02)


def test_a_placeholder_output_is_not_taken_for_the_replys_size(tmp_path, config):
    builder = Builder()
    builder.prompt("go")
    builder.reply("word " * 1_000, context=20_000, output=2)
    status = Workspace.open(builder.write(tmp_path), config).status
    assert (status.tokens, status.measured) == (pytest.approx(21_100, abs=150), False)


def test_the_ledger_shares_out_exactly_what_was_measured(tmp_path, config):
    workspace = Workspace.open(working_session().write(tmp_path), config)
    items, status = workspace.block_sizes.live, workspace.status
    assert status.overhead == pytest.approx(20_000, abs=20)
    assert status.overhead + sum(each.tokens for each in items) == status.tokens
    assert [each.context for each in items] == [each.usage.context for each in workspace.session.rounds]
    assert apportion([1, 1, 1], 10) == [3, 3, 4]


def test_prices():
    assert model_named("claude-opus-4-5-20251101").cost(Usage(10**6, 2 * 10**6, 10**6, 10**6, 10**6)) == 46.75
    assert model_named("some-new-model").cost(Usage(1, 1, 1, 1)) is None


def test_what_a_microcompaction_saved_is_gone_from_the_next_request(tmp_path, cli):
    builder = working_session(6)

    def size():
        return cli("status", builder.write(tmp_path), "--json").json["context_tokens"]

    before = size()
    builder.add("system", subtype="microcompact_boundary", microcompactMetadata={"tokensSaved": 3_000})
    assert size() == before - 3_000
    builder.reply("On.", context=22_000, output=40)
    assert size() == 22_040


def test_no_result_outweighs_all_results_after_a_silent_drop(tmp_path, cli):
    builder = working_session(2, size=90_000)
    builder.reply("On.", context=25_000)
    told = cli("explain", builder.write(tmp_path), "--json").json
    assert told["heaviest"][0]["tokens"] == told["breakdown"]["tool_results"] < 5_000

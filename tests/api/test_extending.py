"""The strategy, summariser and finder of docs/extending.md reach the command line and the app."""

from unittest.mock import patch

import pytest

from inspector.analysis.findings import FINDERS
from inspector.compaction.strategies import STRATEGIES
from inspector.summary.summarisers import SUMMARISERS
from tests.support.app_driver import viewing
from tests.support.builder import working_session
from tests.support.doc_examples import run_examples

REMINDER = "Run the tests before anything else."


@pytest.fixture
def path(project):
    with patch.dict(STRATEGIES), patch.dict(SUMMARISERS), patch.dict(FINDERS):
        run_examples("extending.md")
        yield working_session(8, size=3_000).write(project)


def test_the_strategy_from_the_command_line(path, cli):
    rounds = cli("status", path, "--json").json["rounds"]
    half = rounds // 2
    result = cli("compact", path, "--strategy", "older-half", "--json").json
    assert result["plan"] == f"summarise 1–{half}, keep {half + 1}–{rounds}"
    assert "older-half" in [row["strategy"] for row in cli("compare", path, "--json").json]
    (run,) = cli("simulate", path, "--policy", "older-half", "--auto-compact", "24k", "--json").json
    assert run["compactions"]


def test_the_summariser_from_the_command_line_and_the_config(path, cli, tmp_path, monkeypatch):
    chosen = cli("compact", path, "--up-to", 5, "--summarizer", "cautious", "--json")
    assert chosen.json["summary"].endswith(REMINDER)
    assert "Sends" not in chosen.err and "cost" not in chosen.err
    (tmp_path / "config.toml").write_text('[summary]\nsummarizer = "cautious"\n')
    monkeypatch.setenv("INSPECTOR_CONFIG", str(tmp_path / "config.toml"))
    assert cli("compact", path, "--up-to", 5, "--json").json["summary"].endswith(REMINDER)


def test_the_finding_from_the_command_line(path, cli):
    assert "long_session" in [finding["kind"] for finding in cli("explain", path, "--json").json["findings"]]


async def test_all_three_from_the_app(path, config, project):
    async with viewing(path, config, (120, 40)) as user:
        await user.press("3", "tab", "end")
        assert "Start the next task in a new one." in user.text
        await user.press("escape", "C")
        await user.until("older-half")
        await user.press("end", "enter")
        assert "summarise 1–4" in user.text
        await user.press("p", "G")
        assert "the offline summary, ending with a reminder" in user.text
        await user.press("end", "enter")
        await user.answer("")
        await user.press("w", "y")
        await user.until("Written")
    (written,) = set(project.glob("*.jsonl")) - {path}
    assert REMINDER in written.read_text(encoding="utf-8")

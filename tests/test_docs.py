"""The manual matches the product. `python -m tests.ui.keys_page` rewrites docs/keys.md."""

import re
import shlex
import shutil
import tomllib
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest

from inspector.cli.main import COMMANDS
from inspector.config import load_config
from inspector.transcript.discovery import samples_folder
from tests.ui.keys_page import keys_page

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_keys_page_is_current():
    assert (ROOT / "docs/keys.md").read_text(encoding="utf-8") == keys_page()


def test_the_config_page_gives_every_default(tmp_path, monkeypatch, config):
    text = (ROOT / "docs/config.md").read_text(encoding="utf-8").partition("```toml\n")[2].partition("```")[0]
    (tmp_path / "config.toml").write_text(text, encoding="utf-8")
    monkeypatch.setenv("INSPECTOR_CONFIG", str(tmp_path / "config.toml"))
    sections = {each.name: each.default for each in fields(config) if is_dataclass(each.default)}
    assert {name: getattr(load_config(), name) for name in sections} == sections
    listed = {name: set(table) for name, table in tomllib.loads(text).items()}
    assert listed == {name: {each.name for each in fields(section)} for name, section in sections.items()}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_commands_page_names_every_command(name, cli):
    assert f"`{name}" in (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert cli(name, "--help").out.startswith(f"usage: inspector {name}")


def test_links_lead_somewhere():
    links = [
        page.parent / link
        for page in PAGES
        for link in re.findall(r"\]\(([\w./-]+)\)", page.read_text(encoding="utf-8"))
    ]
    assert [each for each in links if not each.exists()] == []


def test_every_example_runs(tmp_path, monkeypatch, cli):
    """But for those that would send something."""
    monkeypatch.chdir(tmp_path)
    for sample in ("four-thresholds", "compacted-twice"):
        shutil.copy(samples_folder() / f"{sample}.jsonl", tmp_path)
    examples = [
        line
        for page in PAGES
        for line in re.findall(r"^(?:    )?inspector (.+)", page.read_text(encoding="utf-8"), re.M)
    ]
    for example in (each for each in examples if not re.search("--summarizer|--exact|fetch-model", each)):
        words = shlex.split(
            example.replace("SESSION", "compacted-twice.jsonl" if "forgot" in example else "four-thresholds.jsonl")
            .partition(" > ")[0]
            .partition(" >> ")[0],
            comments=True,
        )
        outcome = cli(*words)
        assert outcome.code == 0, (example, outcome.err)
    assert len(examples) > 15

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
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```.*?^```", re.M | re.S)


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


def anchors_of(page):
    """Returns the names by which GitHub lets a link point to the page's headings."""
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", page.read_text(encoding="utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def examples_of(page):
    """Returns the arguments of each command in a code block. A sentence that starts with the product's name is none."""
    text = page.read_text(encoding="utf-8")
    code = re.findall(rf"{FENCED.pattern}|^    [^\n]+", text, FENCED.flags)
    return re.findall(r"^(?:    )?inspector (.+)", "\n".join(code), re.M)


def test_links_lead_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append((page.name, name, anchor))
    assert broken == []


def test_every_example_runs(tmp_path, monkeypatch, cli):
    """But for those that would send something."""
    monkeypatch.chdir(tmp_path)
    for sample in ("four-thresholds", "compacted-twice"):
        shutil.copy(samples_folder() / f"{sample}.jsonl", tmp_path)
    examples = [example for page in PAGES for example in examples_of(page)]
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

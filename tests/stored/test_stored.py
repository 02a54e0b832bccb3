"""Synthetic files as earlier releases stored them. They are never regenerated: a new version gets a new folder."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import inspector
from inspector.api.saved_drafts import draft_path, load_draft
from inspector.config import load_config
from tests.compaction.test_writing import rounds_in, said


@pytest.fixture
def v1(tmp_path):
    return shutil.copytree(Path(__file__).with_name("v1"), tmp_path / "v1")


def test_a_written_session_charts_restores_and_undoes(v1, cli):
    source = v1 / "source.jsonl"
    source = source.rename(v1 / f"{cli('status', source, '--json').json['session_id']}.jsonl")
    written = v1 / "written.jsonl"
    assert cli("status", written, "--json").json["context_tokens"] == 20411
    assert rounds_in(cli("restore", written, "--round", 1, "--json").json["output"]) == [1, 3, 4, 5]
    undone = cli("undo", written, "--json").json
    assert (undone["removed"], undone["session"]) == (True, str(source))


def test_an_append_is_undone_to_the_byte(v1, cli):
    assert rounds_in(v1 / "appended.jsonl") == [1, 2, 3]
    assert cli("undo", v1 / "appended.jsonl").code == 0
    assert (v1 / "appended.jsonl").read_bytes() == (v1 / "source.jsonl").read_bytes()


def test_a_plan_applies(v1, cli):
    output = cli("compact", v1 / "source.jsonl", "--plan", v1 / "plan.json", "--json").json["output"]
    assert (rounds_in(output), "FILE-3." in said(output), "FILE-4." in said(output)) == ([3, 4, 5], False, True)


def test_a_draft_opens(v1, config):
    place = draft_path(v1 / "source.jsonl", config)
    place.parent.mkdir(parents=True)
    shutil.copyfile(v1 / "draft.json", place)
    draft = load_draft(v1 / "source.jsonl", config)
    assert (draft.plan.summarised, draft.summary.sections[8]) == ((1, 2), "Section 9.")


def test_memories_open(v1, config, cli):
    config.data_folder.mkdir(parents=True)
    with closing(sqlite3.connect(config.data_folder / "memories.sqlite")) as database:
        database.executescript((v1 / "memories.sql").read_text())
    assert [each["content"] for each in cli("memory", "search", "typescript", "--json").json] == ["Use TypeScript"]


def test_a_config_opens(v1, monkeypatch):
    monkeypatch.setenv("INSPECTOR_CONFIG", str(v1 / "config.toml"))
    config = load_config()
    assert (config.context.window, config.summary.budget_chars, config.preset.keep_recent) == (300_000, 8_000, 12)


def test_a_summary_without_stored_contents_merges(v1, cli):
    assert (
        "A synthetic summary." in cli("compact", v1 / "written.jsonl", "--all", "--dry-run", "--json").json["summary"]
    )


@pytest.fixture
def v2(tmp_path):
    return shutil.copytree(Path(__file__).with_name("v2"), tmp_path / "v2")


def test_a_plan_with_notes_applies(v1, v2, cli):
    report = cli("compact", v1 / "source.jsonl", "--plan", v2 / "plan.json", "--dry-run", "--json").json
    assert "The shards are frozen." in report["summary"]


def test_the_stored_contents_of_a_summary_keep_the_users_text(v2, cli):
    summary = cli("compact", v2 / "written.jsonl", "--all", "--dry-run", "--json").json["summary"]
    assert "by the user, and still valid:\n- The shards are frozen." in summary


def test_a_link_serves_restore(v1, v2, cli, config):
    [note] = shutil.copytree(v2 / "sources", config.data_folder / "sources").glob("*/link.json")
    shutil.copyfile(v1 / "source.jsonl", note.with_name(f"{json.loads(note.read_text())['source_id']}.jsonl"))
    assert 1 in rounds_in(cli("restore", v2 / "written.jsonl", "--round", 1, "--json").json["output"])


def test_in_an_old_draft_only_text_outside_our_lists_counts_as_the_users(v1, config):
    data = json.loads((v1 / "draft.json").read_text())
    ours = "The turn was not finished: go on from the last step in section 8."
    data["sections"][7:] = ["The last steps, oldest first:\n- Bash `ls`", f"{ours}\nAsk Dana first."]
    data["sections"][0] = "Working folder:\n- `/home/dev/app`\n- never deploy on Friday"
    place = draft_path(v1 / "source.jsonl", config)
    place.parent.mkdir(parents=True)
    place.write_text(json.dumps(data))
    summary = load_draft(v1 / "source.jsonl", config).summary
    assert (list(summary.sections), summary.generated[7:]) == (data["sections"], (data["sections"][7], ours))
    assert summary.generated[0] == "Working folder:\n- `/home/dev/app`"
    session = inspector.open(v1 / "source.jsonl")
    draft = session.prepare(inspector.CompactOptions(up_to=3)).with_summary(summary.edited_to(summary))
    assert "edits_not_known" in [notice.code for notice in draft.notices]

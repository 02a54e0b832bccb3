"""No option is passed over in silence, and no name surprises the user later."""

import os
import re

import pytest

from tests.compaction.test_restore import written
from tests.compaction.test_writing import said
from tests.support.builder import Builder, working_session
from tests.support.fake_api import FakeApi
from tests.support.recount import recounted


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.md").write_text("MY OWN WORDS")
    return working_session(4).write(tmp_path)


@pytest.mark.parametrize(
    ("words", "warning"),
    [
        (["--redact", "file-3"], "is nowhere in the session"),
        (["--clear-tool", "Raed"], "no result of Raed"),
        (["--clear-tool-results", "--keep-recent", 9], "is not used. (--keep-recent)"),
        (["--summary-file", "own.md", "--instructions", "be brief"], "are not used. (--instructions)"),
        (["--memories"], "no stored memory"),
        (["--summary-file", "own.md", "--save-plan", "plan.json"], "holds no summary"),
        (["--output", "smaller.jsonl"], "Resume smaller.jsonl only once"),
        (["--output", "smaller.txt"], "only a file that ends in .jsonl"),
    ],
)
def test_a_warning(source, cli, words, warning):
    outcome = cli("compact", source, "--up-to", 2, *words)
    assert (outcome.code, warning in outcome.err) == (0, True)


def test_options_that_all_take_effect_get_no_warning(source, cli):
    words = ["--redact", "FILE-3", "--clear-tool", "read", "--instructions", "retry", "--restore-files", 1]
    assert "Warning" not in cli("compact", source, "--up-to", 2, *words).err


@pytest.mark.parametrize(
    "words",
    [
        ["--all", "--model", "opus"],
        ["--strategy", "session-memory", "--notes", "own.md", "--summarizer", "api"],
        ["--strategy", "session-memory", "--notes", "own.md", "--summary-file", "own.md"],
    ],
)
def test_options_that_contradict_each_other(source, cli, words):
    outcome = cli("compact", source, *words)
    assert (outcome.code, " go" in outcome.err) == (2, True)


def test_redacting_what_is_not_there_writes_nothing(source, cli, tmp_path):
    outcome = cli("compact", source, "--redact", "sk-mistyped", "--output", "new.jsonl")
    assert (outcome.code, "nowhere" in outcome.err, (tmp_path / "new.jsonl").exists()) == (1, True, False)


def test_a_text_that_only_a_subagent_has_is_found(source, cli):
    agent = Builder(seed=1)
    agent.prompt('the key is "sk-hidden"')
    agent.write(source.with_suffix("") / "subagents/agent-a1.jsonl")
    assert cli("compact", source, "--redact", '"sk-hidden"').code == 0


def test_a_summary_that_was_paid_for_outlives_a_failure(source, cli, config, monkeypatch):
    with FakeApi() as api:
        for name, value in api.config(config).env.items():
            monkeypatch.setenv(name, value)
        outcome = cli("compact", source, "--up-to", 3, "--summarizer", "api", "--save-plan", "own.md")
    kept = re.search(r"is kept: (.*) \(give that file to --summary-file\)", outcome.err)[1]
    assert (outcome.code, len(api.prompts)) == (1, 1)
    assert "MODEL-1" in said(written(cli, "compact", source, "--up-to", 3, "--summary-file", kept))


def test_a_saved_plan_takes_its_notes_again(source, cli):
    cli("compact", source, "--up-to", 3, "--dry-run", "--save-plan", "plan.json")
    assert "MY OWN WORDS" in said(written(cli, "compact", source, "--plan", "plan.json", "--notes", "own.md"))


def test_a_plan_that_drops_the_last_round_does_not_outlive_a_rewind(tmp_path, cli):
    builder = working_session(3)
    fork = builder.leaf
    for number in (4, 5):
        builder.prompt("wrong turn")
        builder.reply(f"ROUND-{number}.")
    cli("compact", builder.write(tmp_path), "--drop", "5:5", "--dry-run", "--save-plan", tmp_path / "plan.json")
    builder.leaf = fork
    builder.prompt("right turn")
    outcome = cli("compact", builder.write(tmp_path), "--plan", tmp_path / "plan.json")
    assert (outcome.code, "rewound" in outcome.err) == (1, True)


def test_a_window_that_was_set_is_in_the_resume_command(source, cli):
    assert cli("compact", source, "--from", 3, "--window", "1M", "--json").json["resume"].endswith("[1m]'")


def test_in_place_keeps_a_long_title(tmp_path, cli):
    builder, title = working_session(4), "A title " * 20 + "ends here"
    builder.note("custom-title", customTitle=title)
    os.utime(path := builder.write(tmp_path), (1, 1))
    written(cli, "compact", path, "--up-to", 3, "--in-place")
    assert title.encode() in path.read_bytes().splitlines()[-1]


def test_a_repaired_copy_of_our_write_keeps_its_size(source, cli):
    compacted = cli("compact", source, "--up-to", 2, "--json").json
    cli("repair", compacted["output"], "--output", "again.jsonl")
    assert recounted("again.jsonl") == compacted["after_tokens"]


def test_a_plan_with_a_deeply_nested_value_is_refused(source, cli, tmp_path):
    path = tmp_path / "plan.json"
    cli("compact", source, "--up-to", 3, "--dry-run", "--save-plan", path)
    path.write_text(path.read_text().replace('"pins": []', f'"pins": {"[" * 1_010}{"]" * 1_010}'))
    outcome = cli("compact", source, "--plan", path)
    assert (outcome.code, "not a plan" in outcome.err) == (2, True)

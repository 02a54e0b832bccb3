"""What a written session still knows of the files that it came from."""

import json
import os
import shutil
from pathlib import Path

import pytest

from inspector.transcript.reader import open_session
from tests.compaction.test_restore import listed_rounds, written
from tests.compaction.test_writing import rounds_in, said
from tests.support.builder import working_session
from tests.support.files import delete_with_its_links
from tests.support.shared import corpus, needs_shared

RULE = "Never push to main."
both_ways = pytest.mark.parametrize("how", [[], ["--in-place"]], ids=["new", "in-place"])


@pytest.fixture
def source(home):
    """The client's summary has forgotten a rule. Rounds 5 to 8 follow it."""
    builder = working_session(3)
    builder.prompt(RULE)
    builder.reply("ROUND-4.")
    builder.compact("NATIVE SUMMARY")
    for number in range(5, 9):
        builder.prompt(f"Always test step {number}.")
        builder.reply(f"ROUND-{number}.")
    path = builder.write(home / ".claude/projects/-home-dev-app")
    os.utime(path, (1, 1))
    return path


@pytest.fixture
def blank(tmp_path):
    (tmp_path / "summary.md").write_text("OUR SUMMARY")
    return ["--summary-file", tmp_path / "summary.md"]


def forgotten(cli, path):
    return [each["text"] for each in cli("forgot", path, "--json").json if each["kind"] == "instruction"]


@both_ways
def test_what_our_summary_forgot(source, cli, blank, how):
    compacted = written(cli, "compact", source, "--range", "6:7", *blank, *how)
    assert forgotten(cli, compacted) == ["Always test step 7.", "Always test step 6."]


def test_what_a_copied_summary_forgot(source, cli, config):
    copy = written(cli, "compact", written(cli, "compact", source, "--drop", "8:8"), "--drop", "3:3")
    assert RULE in forgotten(cli, copy) == forgotten(cli, source)
    assert f"The rounds are those of {source}" in cli("forgot", copy).err
    delete_with_its_links(source, config)
    outcome = cli("forgot", copy)
    assert (outcome.code, "no telling" in outcome.err) == (1, True)


def test_messages_behind_a_copied_summary_are_recovered_but_not_those_dropped(source, cli):
    summary = cli("compact", written(cli, "compact", source, "--drop", "6:6"), "--all", "--json").json["summary"]
    assert [words in summary for words in (RULE, "step 5", "step 6")] == [True, True, False]


def test_nothing_is_recovered_from_behind_a_redaction(source, cli):
    copy = written(cli, "compact", written(cli, "compact", source, "--redact", "push to main"), "--drop", "2:2")
    assert "push to main" not in cli("compact", copy, "--all", "--json").json["summary"]


@both_ways
def test_a_summary_that_we_removed_comes_back_before_its_rounds(source, cli, blank, how):
    restored = written(cli, "restore", written(cli, "compact", source, "--up-to", 7, *blank, *how))
    assert rounds_in(restored) == [5, 6, 7, 8]
    assert 0 < said(restored).index("NATIVE SUMMARY") < said(restored).index("step 5")


def test_a_summary_alone_comes_back_in_place_of_an_older_compaction(source, cli, tmp_path):
    plan = tmp_path / "plan.json"
    cli("compact", source, "--up-to", 5, "--dry-run", "--save-plan", plan)
    plan.write_text(json.dumps(json.loads(plan.read_text()) | {"segments": [{"keep": [[5, 8]]}]}))
    dropped = written(cli, "compact", source, "--plan", plan)
    assert "NATIVE SUMMARY" not in said(dropped)
    restored = written(cli, "restore", dropped)
    assert (rounds_in(restored), said(restored).startswith("NATIVE SUMMARY")) == ([5, 6, 7, 8], True)


@needs_shared
@pytest.mark.parametrize("name", ["pi/linear-two-compactions", "claude-code/auto-compaction"])
def test_a_summary_that_was_copied_is_not_listed_as_removed(cli, name):
    last = len(cli("rounds", corpus(name), "--json").json)
    before = cli("restore", corpus(name), "--list", "--json").json
    after = cli("restore", written(cli, "compact", corpus(name), "--drop", f"{last}:{last}"), "--list", "--json").json
    assert [row["round"] for row in after] == [*(row["round"] for row in before), last]


@needs_shared
def test_a_summary_goes_before_the_rounds_that_it_kept_by_reference(cli):
    compacted = written(cli, "compact", corpus("pi/linear-two-compactions"), "--up-to", 460)
    restored = open_session(Path(written(cli, "restore", compacted)))
    assert [item.key for item in restored.live[:3]] == [-1, -2, 1]


def test_a_list_can_be_narrowed(source, cli):
    assert (listed_rounds(cli, source), listed_rounds(cli, source, "--query", "FILE-2.")) == ([1, 2, 3, 4], [2])


def test_search_says_where_the_earlier_history_is(source, cli):
    assert str(source) in cli("search", written(cli, "compact", source, "--all"), "FILE-2").err


def test_saved_output_is_found_after_two_writes(home, cli):
    builder, project = working_session(4), home / ".claude/projects/-home-dev-app"
    saved = project / builder.session_id / "tool-results/big.txt"
    saved.parent.mkdir(parents=True)
    saved.write_text("a NEEDLE far down")
    notice = f"<persisted-output>\nOutput too large (90KB). Full output saved to: {saved}\n</persisted-output>"
    builder.tool("Bash", notice, command="make")
    builder.reply("Done.")
    copy = written(cli, "compact", written(cli, "compact", builder.write(project), "--up-to", 2), "--up-to", 2)
    assert [hit["where"] for hit in cli("search", copy, "needle", "--json").json] == ["saved output"]


@both_ways
def test_an_undo_names_the_sessions_that_lose_their_source(source, cli, how):
    unrelated = Path(written(cli, "compact", source, "--all"))
    first = written(cli, "compact", source, "--up-to", 6, *how)
    second = Path(written(cli, "compact", first, "--all"))
    outcome = cli("undo", first)
    assert (outcome.code, second.name in outcome.err, unrelated.name in outcome.err) == (0, True, False)
    assert cli("undo", unrelated).err == ""


def test_a_repaired_copy_loses_its_source_too(source, cli):
    first = written(cli, "compact", source, "--up-to", 6)
    cli("repair", first, "--output", source.with_name("mended.jsonl"))
    assert "mended.jsonl" in cli("undo", first).err


def test_what_lies_behind_a_redaction_is_said_to(source, cli):
    copy = written(cli, "compact", source, "--redact", "push to main")
    assert "this list may show it" in cli("forgot", copy).err
    assert "behind a redaction" in cli("compact", copy, "--all").err


def test_a_text_that_could_be_recovered_from_a_source_can_be_redacted(source, cli):
    clean = written(cli, "compact", written(cli, "compact", source, "--drop", "8:8"), "--redact", "push to main")
    assert "push to main" not in cli("compact", clean, "--all", "--json").json["summary"]


@needs_shared
def test_an_audit_is_the_same_in_place_and_in_a_new_file(cli, tmp_path):
    source = Path(shutil.copy(corpus("claude-code/preserved-segment"), tmp_path))
    os.utime(source, (1, 1))
    new, same = (cli("compact", source, "--up-to", 165, *how, "--json").json["output"] for how in ([], ["--in-place"]))
    assert cli("forgot", new, "--json").json == cli("forgot", same, "--json").json != []

import os
from pathlib import Path

import pytest

import inspector
from inspector.transcript.rewinds import rewound_rounds
from tests.compaction.test_writing import rounds_in, said
from tests.support.builder import working_session
from tests.support.files import delete_with_its_links
from tests.support.other_formats import PiSample
from tests.support.recount import recounted
from tests.support.shared import corpus, needs_shared


@pytest.fixture
def source(tmp_path):
    path = working_session(12).write(tmp_path)
    os.utime(path, (1, 1))
    return path


def written(cli, *arguments):
    source = inspector.open(arguments[1]).workspace
    outcome = cli(*arguments, "--json")
    assert outcome.code == 0, outcome.err
    assert cli("check", outcome.json["output"], "--json").json == {"faults": []}
    assert recounted(outcome.json["output"], source) == outcome.json["after_tokens"]
    return outcome.json["output"]


def listed_rounds(cli, path, *more):
    return [row["round"] for row in cli("restore", path, "--list", "--json", *more).json if row["round"]]


@pytest.mark.parametrize("how", [[], ["--in-place"]])
def test_rounds_come_back_in_their_place(source, cli, how):
    compacted = written(cli, "compact", source, "--range", "3:10", *how)
    restored = written(cli, "restore", compacted, "--round", 7, 4)
    assert (rounds_in(restored), "FILE-7." in said(restored)) == ([1, 2, 4, 7, 11, 12], True)
    assert "not removed" in cli("restore", compacted, "--round", 12).err


def test_what_the_client_compacted_comes_back(tmp_path, cli):
    builder = working_session(6)
    builder.compact("NATIVE SUMMARY")
    builder.reply("ROUND-7.")
    restored = written(cli, "restore", builder.write(tmp_path), "--query", "FILE-3.")
    assert (rounds_in(restored), said(restored).startswith("NATIVE SUMMARY")) == ([3, 7], True)


def test_across_a_chain_of_files(source, cli):
    second = written(cli, "compact", source, "--up-to", 7)
    third = written(cli, "compact", second, "--up-to", 4)
    removed = [(row["source"], row["round"]) for row in cli("restore", third, "--list", "--json").json]
    assert removed == [(second, n) for n in (None, 1, 2, 3)] + [(str(source), n) for n in range(1, 7)]
    assert rounds_in(written(cli, "restore", third, "--query", "FILE-2.")) == [2, 10, 11, 12]
    assert rounds_in(written(cli, "restore", third, "--round", 2, 5)) == [5, 8, 10, 11, 12]
    assert rounds_in(written(cli, "restore", third)) == [7, 8, 9, 10, 11, 12]


@pytest.mark.parametrize("how", [[], ["--in-place"]])
def test_a_cleared_result_comes_back_whole(source, cli, how):
    restored = written(cli, "restore", written(cli, "compact", source, "--clear-tool-results", *how), "--round", 2)
    assert rounds_in(restored) == list(range(1, 13))
    assert ["FILE-2." in said(restored), "FILE-3." in said(restored)] == [True, False]


def test_a_source_that_moved_is_found_and_one_that_is_gone_is_named(source, cli, config):
    compacted = Path(written(cli, "compact", source, "--up-to", 7))
    moved = source.rename(compacted.with_name(source.name))
    assert rounds_in(written(cli, "restore", compacted, "--round", 1))[0] == 1
    delete_with_its_links(moved, config)
    outcome = cli("restore", compacted, "--round", 1)
    assert (outcome.code, f"{source}, is gone" in outcome.err) == (1, True)


def test_a_query_that_matches_nothing(source, cli):
    outcome = cli("restore", written(cli, "compact", source, "--up-to", 7), "--query", "zebra")
    assert (outcome.code, "no removed round matches" in outcome.err) == (1, True)


@pytest.mark.parametrize("how", [[], ["--in-place"]])
def test_what_the_user_rewound_stays_out(tmp_path, cli, how):
    builder = working_session(3)
    fork = builder.leaf
    builder.prompt("WRONG TURN")
    builder.reply("ROUND-4.")
    builder.leaf = fork
    builder.prompt("TAKEN BACK")
    builder.leaf = fork
    builder.prompt("MEANT")
    builder.reply("ROUND-5.")
    os.utime(source := builder.write(tmp_path), (1, 1))
    outcome = cli("restore", source)
    assert (outcome.code, "no compaction removed a round" in outcome.err) == (1, True)
    compacted = written(cli, "compact", source, "--all", *how)
    restored = written(cli, "restore", compacted)
    assert (rounds_in(restored), said(restored).count("MEANT\nROUND-5.")) == ([1, 2, 3, 5], 1)
    assert "TAKEN BACK" not in said(restored)
    assert rounds_in(written(cli, "restore", compacted, "--round", 4)) == [4]


def test_the_last_of_two_appends_is_the_one_taken_back(source, cli):
    for split in (4, 9):
        written(cli, "compact", source, "--up-to", split, "--in-place")
        os.utime(source, (1, 1))
    assert rounds_in(written(cli, "restore", source)) == list(range(4, 13))


def test_rounds_that_outlived_one_compaction_come_back_after_the_next(tmp_path, cli):
    builder = working_session(3)
    kept = [record["uuid"] for record in builder.records[-1:]]
    boundary, summary = builder.compact("FIRST")
    boundary["compactMetadata"]["preservedMessages"] = {"anchorUuid": summary["uuid"], "uuids": kept}
    builder.prompt("go on")
    builder.reply("ROUND-4.")
    builder.compact("SECOND")
    builder.reply("ROUND-5.")
    assert rounds_in(written(cli, "restore", builder.write(tmp_path))) == [3, 4, 5]


@needs_shared
@pytest.mark.parametrize("name", ["pi/linear-two-compactions", "codex/long-two-compactions"])
def test_rounds_with_no_id_are_told_apart(cli, name):
    history = [each["index"] for each in cli("rounds", corpus(name), "--json").json if not each["live"]]
    assert listed_rounds(cli, corpus(name)) == history != []


@needs_shared
@pytest.mark.parametrize("name", ["pi/linear-two-compactions", "openclaw/compaction-and-subagents"])
def test_a_copy_in_a_format_with_no_lasting_ids_is_known_as_one(cli, name):
    rounds = cli("rounds", corpus(name), "--json").json
    compacted = written(cli, "compact", corpus(name), "--up-to", len(rounds) - 4)
    assert len(listed_rounds(cli, compacted)) == len(rounds) - 5
    assert len(cli("rounds", written(cli, "restore", compacted, "--round", 3), "--json").json) == 6


@pytest.mark.parametrize("goes_on_first", [False, True])
def test_a_pi_branch_that_the_user_returned_to_is_the_one_that_was_compacted(tmp_path, goes_on_first):
    session = PiSample()
    session.prompt("one")
    session.reply("Yes.")
    fork = session.leaf
    session.prompt("From now on, always use spaces in this project.")
    session.reply("Yes.")
    kept = session.prompt("three")
    session.reply("Yes.")
    first_branch, session.leaf = session.leaf, fork
    session.prompt("From now on, always use tabs in this project.")
    session.reply("Yes.")
    session.leaf = first_branch
    if goes_on_first:
        session.prompt("back again")
        session.reply("Yes.")
    session.compact("Earlier.", kept)
    session.prompt("go")
    session.reply("Done.")
    opened = inspector.open(session.write(tmp_path))
    assert rewound_rounds(opened.transcript) == {4}
    assert [restored.round for restored in opened.prepare_restore().restored] == [1, 2]

"""The search of all sessions, and of a session with its sources."""

import json
import os
import time
from pathlib import Path

import pytest

import inspector
from inspector import api
from inspector.transcript.model import CARRIED_SETUP
from tests.support.builder import Builder, working_session
from tests.support.shared import corpus_files

DAY = 86_400
TEXTS = ['say "hello"', "Größe", "ПРИВЕТ мир", "密钥", "C:\\Users\\dev", "a/b <i>", "🎉", "ΟΔΟΣ", "&&", "two\nlines"]


def saved(session, folder, days_old=0):
    path = session.write(folder)
    os.utime(path, (time.time() - days_old * DAY,) * 2)
    return path


def saying(seed, prompt="Go on", result="ok", **options):
    session = Builder(seed, **options)
    session.prompt(prompt)
    session.tool("Bash", result, command="make")
    session.reply("Done.")
    return session


def test_speech_ranks_above_tool_output(cli, project):
    in_output = saved(saying(1, result="a Zebra"), project)
    both = saying(2, result="zebra 1")
    both.prompt("And the zebra?")
    both.reply("Gone.")
    in_both = saved(both, project, days_old=3)
    saved(saying(3), project)
    for words in (["--all", "ZEBRA"], [project.parent, "zebra"], ["zebra", "--all"]):
        hits = cli("search", *words, "--json").json
        assert [(hit["session_id"], Path(hit["path"]), hit["round"], hit["text"], hit["live"]) for hit in hits] == [
            (in_both.stem, in_both, 3, "And the zebra?", True),
            (in_both.stem, in_both, 1, "zebra 1", True),
            (in_output.stem, in_output, 1, "a Zebra", True),
        ]
    printed = cli("search", "--all", "zebra", "--hits", "1")
    assert "and 1 more" in printed.out
    assert "3 hits in 2 of 3 sessions" in printed.err


def test_results_come_before_the_rest_is_searched(project):
    for age in range(3):
        saved(saying(age, "zebra"), project, age)
    search = api.search_all("zebra")
    results = iter(search)
    next(results)
    assert (search.searched, search.total) == (1, 3)
    search.stop()
    assert list(results) == []


@pytest.mark.parametrize(
    ("flags", "seeds"),
    [
        (["--project", "SHOP"], [1]),
        (["--since", "7d"], [0]),
        (["--client", "claude"], [0, 1]),
        (["--client", "codex"], []),
    ],
)
def test_filters(cli, project, flags, seeds):
    paths = [saved(saying(0, "zebra"), project), saved(saying(1, "zebra", cwd="/srv/shop"), project, 30)]
    hits = cli("search", "--all", "zebra", *flags, "--json").json
    assert [hit["session_id"] for hit in hits] == [paths[seed].stem for seed in seeds]


@pytest.mark.parametrize("ascii_only", [True, False])
@pytest.mark.parametrize("text", TEXTS)
def test_text_that_json_escapes_is_found_in_any_case(project, text, ascii_only):
    session = saying(0, f"<{text}>", f"x {text}")
    session.tool("MultiEdit", file_path="/a", edits=[{"old_string": "a", "new_string": text}])
    lines = (json.dumps(record, ensure_ascii=ascii_only) + "\n" for record in session.records)
    session.write(project).write_text("".join(lines), encoding="utf-8")
    for typed in {text, text.lower(), text.replace("ß", "ẞ").upper()}:
        (found,) = api.search_all(typed)
        assert [hit.where for hit in found.hits] == ["user", "Bash result", "MultiEdit call"]


def test_a_text_is_found_across_the_edge_of_a_chunk(project):
    for seed, filler in enumerate(range(2**16 - 420, 2**16 - 240, 20)):
        saved(saying(seed, "." * filler + "a-rather-long-and-rare-word"), project)
    assert len(list(api.search_all("a-rather-long-and-rare-word"))) == 9


def test_a_subagent_is_searched_with_its_session(cli, project):
    session = saying(0)
    session.tool("Task", "agentId: a1", description="look", shown={"agentId": "a1"})
    path = saved(session, project)
    saying(1, result="zebra").write(path.with_suffix("") / "subagents/agent-a1.jsonl")
    hits = cli("search", "--all", "zebra", "--json").json
    assert [(hit["session_id"], hit["round"], hit["where"]) for hit in hits] == [(path.stem, 3, "subagent")]


def test_a_copied_round_is_one_hit_and_sources_are_covered(cli, project):
    source = saved(working_session(6, size=3_000), project, days_old=1)
    copy = cli("compact", source, "--up-to", "4", "--json").json["output"]
    for place in ("--all", copy):
        kept = cli("search", place, "FILE-5.", "--json").json
        assert [(hit["path"], hit["round"], hit["live"]) for hit in kept] == [(copy, 2, True)]
    removed = cli("search", copy, "THINK-2.", "--json").json
    assert [(hit["path"], hit["round"], hit["live"]) for hit in removed] == [(str(source), 2, False)]
    source.touch()  # Now the source is searched first.
    assert [hit["path"] for hit in cli("search", "--all", "FILE-5.", "--json").json] == [str(source)]


def test_the_search_of_a_session_stops_at_a_redaction(cli, project):
    source = saved(saying(0, "the word is zebra"), project)
    redacted = cli("compact", source, "--redact", "zebra", "--json").json["output"]
    later = cli("compact", redacted, "--drop", "1:1", "--json").json["output"]
    outcome = cli("search", later, "zebra", "--json")
    assert (outcome.json, "stops at a write that redacted" in outcome.err) == ([], True)


def test_a_file_that_is_no_transcript_is_named_and_skipped(cli, project):
    saved(saying(0, "zebra"), project, 1)
    (project / "notes.jsonl").write_text("zebra\n")
    outcome = cli("search", "--all", "zebra", "--json")
    assert (len(outcome.json), "notes.jsonl" in outcome.err) == (1, True)


@pytest.mark.parametrize("words", [["zebra"], ["--all", " "], ["--all", "a", "b"], ["--all", "a", "--since", "soon"]])
def test_bad_input(cli, words):
    assert cli("search", *words).code == 2


@pytest.mark.parametrize("path", corpus_files(subagents=False, live=True))
def test_a_real_session_and_our_copy_of_it_give_each_hit_once(path, tmp_path):
    source = tmp_path / "all" / path.name
    source.parent.mkdir()
    source.write_bytes(path.read_bytes())
    session = inspector.open(source)
    expected = session.search(" with the ").hits
    session.compact(inspector.CompactOptions(redact=[session.transcript.header.cwd]), source.with_name("copy.jsonl"))
    hits = [hit for found in api.search_all(" with the ", source.parent) for hit in found.hits]
    # Codex repeats its setup after each compaction, and the one in our copy stands for all of those.
    assert len(hits) <= len(expected)
    assert sum(hit.where != CARRIED_SETUP for hit in hits) == sum(hit.where != CARRIED_SETUP for hit in expected)


def test_the_subagent_file_of_an_older_client_is_searched(cli, project):
    saved(saying(0), project)
    agent = saying(1, result="zebra").write(project / "agent-a1.jsonl")
    assert [hit["path"] for hit in cli("search", "--all", "zebra", "--json").json] == [str(agent)]

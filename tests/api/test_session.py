"""The documented API, used as a script would use it."""

import asyncio
import json
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import inspector
from inspector.plan.plan import Keep
from inspector.transcript.discovery import samples_folder
from tests.support.builder import working_session
from tests.support.doc_examples import DOCS, run_examples
from tests.support.fake_api import FakeApi


@pytest.fixture
def api(config, monkeypatch):
    with FakeApi() as fake:
        for name, value in fake.config(config).env.items():
            monkeypatch.setenv(name, value)
        yield fake


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_examples_of_the_manual_run(api, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(samples_folder() / "four-thresholds.jsonl", tmp_path)
    run_examples("api.md")
    assert "MODEL-" in Path("by-model.jsonl").read_text(encoding="utf-8")
    assert api.prompts and not any("idempotent" in prompt for prompt in api.prompts)


def test_every_exported_name_exists_and_every_documented_one_is_exported():
    assert all(getattr(inspector, name) is getattr(inspector.api, name) for name in inspector.__all__)
    page = (DOCS / "api.md").read_text(encoding="utf-8")
    assert set(re.findall(r"\binspector\.(\w+)", page)) <= set(inspector.__all__)
    assert set(re.findall(r"\bsession\.(\w+)", page)) <= set(dir(inspector.OpenSession))
    with pytest.raises(AttributeError):
        inspector.no_such_name  # noqa: B018


@pytest.mark.parametrize(
    ("words", "call"),
    [
        (["status"], lambda session: session.status()),
        (["rounds"], lambda session: session.rounds()),
        (["explain"], lambda session: session.explain()),
        (["search", "tabs"], lambda session: session.search("tabs").hits),
        (["compare"], lambda session: session.compare()),
        (["simulate"], lambda session: session.simulate()),
        (["check"], lambda session: session.check()),
        (
            ["compact", "--up-to", 4, "--dry-run"],
            lambda session: session.compact(inspector.CompactOptions(up_to=4), dry_run=True),
        ),
    ],
)
def test_json_prints_the_value_that_the_api_returns(words, call, source, cli):
    printed = cli(words[0], source, *words[1:], "--json").json
    assert printed
    assert printed == json_round_trip(call(inspector.open(source)))


def json_round_trip(result):

    return json.loads(json.dumps(inspector.as_json_value(result)))


def test_prepare_sends_nothing_and_writes_nothing(api, source, home, capfd):
    before = files_under(home)
    session = inspector.open(source.stem)
    draft = session.prepare(inspector.CompactOptions(up_to=4, summarizer="api"))
    assert "## 1. Primary Request and Intent" in draft.summary
    assert session.request_summary(draft).disclosure.rounds == (1, 2, 3)
    with pytest.raises(inspector.Refused, match="has not run yet"):
        session.write(draft)
    assert (api.prompts, files_under(home), *capfd.readouterr()) == ([], before, "", "")


def test_a_whole_compaction_prints_nothing_and_discloses_before_it_sends(api, source, capfd):
    prompts_at_disclosure = []

    def listen(notice):
        if notice.code == "sending":
            prompts_at_disclosure.append(len(api.prompts))

    result = inspector.open(source).compact(inspector.CompactOptions(up_to=4, summarizer="api"), on_notice=listen)
    assert (prompts_at_disclosure, len(api.prompts)) == ([0], 1)
    assert "MODEL-1" in result.output.read_text(encoding="utf-8")
    assert capfd.readouterr().out == ""


def test_with_no_key_the_error_comes_without_a_disclosure(source, cli):
    outcome = cli("compact", source, "--up-to", 4, "--summarizer", "api")
    assert outcome.code == 1
    assert "Sends" not in outcome.err
    assert "a Claude subscription works only with --summarizer claude" in outcome.err


async def test_it_works_beside_a_running_event_loop(api, source):
    options = inspector.CompactOptions(up_to=4, summarizer="api")
    on_the_loop = inspector.open(source).compact(options, exact=True)
    in_a_thread = await asyncio.to_thread(inspector.open(source).compact, options)
    assert on_the_loop.exact_tokens > 0
    assert "MODEL-1" in on_the_loop.summary and "MODEL-2" in in_a_thread.summary


def test_threads_can_share_a_session(source, tmp_path):
    session = inspector.open(source)

    def compact(number):
        return session.write(session.prepare(inspector.CompactOptions(up_to=number)), tmp_path / f"{number}.jsonl")

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(compact, range(2, 7)))
    rounds = session.status().rounds
    assert [inspector.open(result.output).status().live_rounds for result in results] == [
        rounds - number + 1 for number in range(2, 7)
    ]


def test_a_snapshot_stays_and_follow_gives_the_next(project):
    builder = working_session(3)
    path = builder.write(project)
    first, stop = inspector.open(path), threading.Event()
    rounds = first.status().rounds
    assert first.refreshed() is first
    builder.prompt("One more thing.")
    builder.reply("Done.")
    builder.write(project)
    later = next(first.follow(stop))
    assert (first.status().rounds, later.status().rounds) == (rounds, rounds + 1)


def test_in_place_and_undo(source):
    original, session = source.read_bytes(), inspector.open(source)
    written = session.write(session.prepare(inspector.CompactOptions(up_to=4)), in_place=True)
    assert written.output == source and len(source.read_bytes()) > len(original)
    assert not session.undo().removed
    assert source.read_bytes() == original


def test_a_draft_of_another_session_is_refused(source, tmp_path):
    draft = inspector.open(source).prepare(inspector.CompactOptions(all=True))
    other = inspector.open(working_session(2, seed=5).write(tmp_path))
    with pytest.raises(inspector.BadInput, match="was prepared for"):
        other.write(draft, in_place=True)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({}, "say what to compact"),
        ({"up_to": 3, "all": True}, "only one of"),
        ({"up_to": 0}, "numbered from 1"),
        ({"ranges": [(4, 2)]}, "backwards"),
        ({"redact": "secret"}, "list of texts"),
        ({"target": -1}, "negative"),
        ({"all": True, "summary": " "}, "empty"),
        ({"all": True, "notes": "mine"}, "notes go with"),
        ({"strategy": "nope"}, "is no strategy"),
        ({"all": True, "summarizer": "nope"}, "is no summariser"),
    ],
)
def test_bad_options_are_refused_in_words_that_name_no_flag(options, complaint, source):
    with pytest.raises(inspector.BadInput, match=complaint) as refusal:
        inspector.open(source).prepare(inspector.CompactOptions(**options))
    assert "--" not in str(refusal.value)


def test_a_status_bar_does_not_load_the_summariser(source):
    script = f"import inspector, sys; inspector.open({str(source)!r}).status(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "inspector.api.status" in loaded
    assert not {"textual", "anthropic", "inspector.summary", "inspector.compaction"} & set(loaded)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [(["replay", "--speed", 0], "the slowest speed is 1"), (["forgot", "--summary", 0], "summaries are numbered")],
)
def test_a_zero_is_refused_for_what_it_is(words, complaint, source, cli):
    outcome = cli(words[0], source, *words[1:])
    assert (outcome.code, complaint in outcome.err) == (2, True)


def test_wide_characters_keep_a_table_aligned(cli):
    cli("memory", "add", "first", "--project", "/home/dev/项目名称")
    cli("memory", "add", "second", "--project", "/home/dev/abcdefgh")  # Both names are eight cells wide.
    rows = {line.split()[-1]: line for line in cli("memory", "list").out.splitlines()}
    assert "项目名称  first" in rows["first"] and "abcdefgh  second" in rows["second"]


def test_a_bundled_sample_is_never_written_in_place(cli):
    sample = samples_folder() / "four-thresholds.jsonl"
    before = sample.read_bytes()
    result = cli("compact", sample, "--up-to", 50, "--in-place")
    assert (result.code, "sample is never changed" in result.err, sample.read_bytes() == before) == (1, True, True)


def test_a_plan_that_keeps_a_missing_round_of_another_transcript_names_it(source, tmp_path):
    other = working_session(3, seed=7).write(tmp_path / "other")
    session = inspector.open(source)
    plan = session.prepare(inspector.CompactOptions(up_to=4)).plan
    plan = replace(plan, segments=(*plan.segments, Keep((99,), str(other))))
    with pytest.raises(inspector.BadInput, match="has no round 99"):
        session.prepare(inspector.CompactOptions(plan=plan))


@pytest.mark.parametrize("window", [5, -7])
def test_a_window_that_no_model_has_is_refused(tmp_path, window):
    with pytest.raises(inspector.BadInput, match="at least 1,000 tokens"):
        inspector.open(working_session(2).write(tmp_path), window=window)

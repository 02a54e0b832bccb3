"""What holds for all three ways in which text reaches a model: a summary, memories and a count."""

import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from inspector.errors import Refused
from inspector.llm.failures import NoAccess
from inspector.memory.by_model import disclose_extraction, extract_by_model
from inspector.summary.llm.exact_count import count_exactly, disclose_count
from inspector.summary.llm.job import ModelJob
from inspector.summary.request import JobControl
from inspector.summary.summarisers import SUMMARISERS
from inspector.transcript.reader import open_session
from inspector.transcript.write_spec import Addition, AdditionKind, Copy
from tests.support.builder import Builder
from tests.support.fake_api import FakeApi, Reply, summary_reply
from tests.support.summary_requests import request_for

SECRET, PIN = 'hunter"2\\é', "90417733"
ANY_ANSWER = Reply(summary_reply() + "<memories>[]</memories>")


@pytest.fixture
def session(tmp_path):
    builder = Builder()
    builder.prompt(f"VISIBLE: the password is {SECRET}")
    builder.tool("Deploy", f"used {SECRET}", say=SECRET, options={"password": SECRET, SECRET: 1, "pin": int(PIN)})
    builder.reply("Done.")
    return builder.open(tmp_path)


def parts_of(session):
    copies = [
        Copy(session, entry, item.key, [1] * len(entry.blocks)) for item in session.live for entry in item.entries
    ]
    return [Addition(AdditionKind.SUMMARY, f"Earlier: {SECRET}", 5), *copies]


def summary_request(session, config, redactions):
    return replace(request_for(session, config, instructions=f"omit {SECRET}"), redactions=redactions)


def send(way, session, config, redactions=()):
    if way == "summary":
        return SUMMARISERS["api"].summarise(summary_request(session, config, redactions))
    if way == "memories":
        return extract_by_model(session, "api", config, redactions)
    return count_exactly(session, parts_of(session), config, redactions)


def disclose(way, session, config):
    if way == "summary":
        return SUMMARISERS["api"].disclose(summary_request(session, config, ()))
    if way == "memories":
        return disclose_extraction(session, "api", config, ())
    return disclose_count(session, parts_of(session), config, ())


every_way = pytest.mark.parametrize("way", ["summary", "memories", "count"])


@every_way
def test_a_redacted_string_never_reaches_the_api(way, session, config, capsys):
    with FakeApi(ANY_ANSWER) as api:
        send(way, session, api.config(config))
        send(way, session, api.config(config), [SECRET, PIN, ""])
    plain, redacted = map(json.dumps, api.requests + api.counts)
    assert "hunter" in plain
    assert "VISIBLE" in redacted
    assert "hunter" not in redacted
    assert PIN not in redacted
    assert capsys.readouterr() == ("", "")


def test_a_job_redacts_what_its_caller_did_not(config):
    with FakeApi() as api:
        ModelJob("api", "claude-opus-4-6", api.config(config), [SECRET]).ask(f"a {SECRET}", f"b {SECRET}", str)
    assert (api.requests[0]["system"], api.prompts) == ("a [redacted]", ["b [redacted]"])


@every_way
def test_without_a_key_nothing_is_disclosed(way, session, config):
    with FakeApi() as api, pytest.raises(NoAccess, match="no API key") as caught:
        disclose(way, session, api.config(config, ANTHROPIC_API_KEY=""))
    assert caught.value.code == "no_api_key"
    assert "--" not in str(caught.value)


@every_way
def test_a_disclosure_names_the_rounds_and_sends_nothing(way, session, config):
    with FakeApi() as api:
        disclosure = disclose(way, session, api.config(config))
    assert (disclosure.endpoint, disclosure.rounds, disclosure.requests) == (api.url, (1, 2), 1)
    assert ("costs nothing" in disclosure.text) == (way == "count")
    assert api.requests + api.counts == []


@every_way
def test_it_works_inside_a_running_event_loop_and_from_a_thread(way, session, config):
    async def inside_a_loop():
        return send(way, session, api.config(config))

    with FakeApi(ANY_ANSWER) as api, ThreadPoolExecutor() as pool:
        assert asyncio.run(inside_a_loop()) == pool.submit(send, way, session, api.config(config)).result()
    assert len(api.requests + api.counts) == 2


@pytest.fixture
def default_recursion_limit():
    """The command line raises the limit, and an earlier test may have run it in this process."""
    raised = sys.getrecursionlimit()
    sys.setrecursionlimit(1000)
    yield
    sys.setrecursionlimit(raised)


def test_a_deeply_nested_call_is_summarised_but_not_counted(tmp_path, config, default_recursion_limit):
    builder = Builder()
    builder.prompt("go")
    builder.tool("Deploy", "done", options="NESTED")
    path = builder.write(tmp_path)
    path.write_text(path.read_text().replace('"NESTED"', "[" * 700 + "]" * 700))
    session = open_session(path)
    with FakeApi() as api:
        assert send("summary", session, api.config(config)).summary.sections[0] == "MODEL-1"
        for action in (disclose, send):
            with pytest.raises(Refused, match="nested too deeply"):
                action("count", session, api.config(config))


def test_callbacks_run_on_the_callers_thread(session, config):
    threads = []

    def note_thread(text):
        threads.append(threading.current_thread())

    with FakeApi() as api:
        request = request_for(session, api.config(config))
        SUMMARISERS["api"].summarise(replace(request, control=JobControl(note_thread, note_thread)))
    assert len(threads) > 5
    assert set(threads) == {threading.current_thread()}


def test_an_interrupt_of_the_caller_closes_the_connection(config):
    def interrupt(text):
        assert api.hanging.wait(30)
        raise KeyboardInterrupt

    with FakeApi(Reply(ending="hang")) as api:
        with pytest.raises(KeyboardInterrupt):
            ModelJob("api", "claude-opus-4-6", api.config(config), ()).ask("system", "text", str, interrupt)
        assert api.hung_up.wait(30)


def test_the_offline_summariser_has_nothing_to_disclose(session, config):
    request = request_for(session, config)
    result = SUMMARISERS["offline"].summarise(request)
    assert SUMMARISERS["offline"].disclose(request) is None
    assert ("VISIBLE" in result.summary.text, result.cost_usd, result.warning) == (True, None, "")
    assert [summariser.name for summariser in SUMMARISERS.values()] == list(SUMMARISERS)


@pytest.mark.parametrize(
    ("imported", "absent"),
    [
        ("inspector.summary.summarisers, inspector.summary.llm.breaker", "inspector.llm.backend"),
        ("inspector.summary.llm.summariser, inspector.summary.llm.exact_count, inspector.memory.by_model", "anthropic"),
    ],
)
def test_slow_imports_wait_until_they_are_needed(imported, absent):
    code = f"import sys, {imported}; sys.exit({absent!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

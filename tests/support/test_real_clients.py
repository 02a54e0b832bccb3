"""The harness for real clients is sealed off, and it notices a resume that goes wrong."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.builder import Builder, working_session
from tests.support.real_clients import needs_clients, resume
from tests.support.request_checks import api_rejections, departures_from_file
from tests.support.sandbox import run_sandboxed
from tests.support.shared import recorded

TEXT = {"type": "text", "text": "Hello."}
CALL = {"type": "tool_use", "id": "toolu_1"}
RESULT = {"type": "tool_result", "tool_use_id": "toolu_1"}


def conversation(*contents):
    return [{"role": ("user", "assistant")[turn % 2], "content": blocks} for turn, blocks in enumerate(contents)]


@needs_clients
def test_the_sandbox_has_its_own_network_home_and_variables(home, monkeypatch):
    monkeypatch.setenv("A_VARIABLE_OF_OURS", "1")
    script = "import json, os; print(json.dumps([dict(os.environ), os.readlink('/proc/self/ns/net')]))"
    variables, network = json.loads(run_sandboxed([sys.executable, "-c", script]))
    assert network != str(Path("/proc/self/ns/net").readlink())
    assert variables["HOME"] != str(home)
    assert (variables.get("A_VARIABLE_OF_OURS"), variables["DISABLE_TELEMETRY"]) == (None, "1")


@pytest.mark.parametrize(
    ("messages", "reasons"),
    [
        (conversation([TEXT], [CALL], [RESULT, TEXT]), []),
        (conversation([TEXT], [TEXT], [TEXT])[1:], ["the first message is not the user's"]),
        (conversation([]), ["message 1 is empty"]),
        (conversation(" "), ["message 1 has blank text"]),
        (conversation([TEXT], [{"type": "thinking", "signature": ""}]), ["message 2 has unsigned thinking"]),
        (conversation([TEXT], [CALL], [TEXT]), ["message 3 does not answer exactly the calls before it"]),
        (conversation([RESULT]), ["message 1 does not answer exactly the calls before it"]),
        (conversation([TEXT], [CALL], [TEXT, RESULT]), ["message 3 has a result after another block"]),
        (conversation([TEXT], [CALL], [RESULT], [CALL], [RESULT]), ["call toolu_1 is repeated"]),
    ],
)
def test_each_rule_of_the_api_is_checked(messages, reasons):
    assert api_rejections(messages) == reasons


def test_a_request_that_differs_from_its_file_is_noticed(tmp_path):
    session = Builder()
    session.prompt("First.")
    session.reply("Second.")
    path = session.write(tmp_path)
    assert departures_from_file(conversation("First.", "Second."), path) == []
    assert departures_from_file(conversation("First.", "Other."), path) == [
        "'Second.' was not sent",
        "text 'Other.' was sent, but is not live",
    ]


@needs_clients
def test_damage_that_the_client_hides_is_noticed(tmp_path):
    session = working_session(3)
    session.prompt("Go on.")
    session.reply("Here is a result that no call asked for.")
    session.result({"id": "toolu_orphan"})
    assert "tool_result toolu_orphan was not sent" in resume(session.write(tmp_path)).departures


@needs_clients
@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("bad-dangling-parent", "is missing"),
        ("bad-no-boundary", "was sent, but is not live"),
        ("bad-no-summary", "the first message is not the user's"),
        ("bad-split-call", "was not sent"),
        ("bad-stale-usage", "the client auto-compacted"),
    ],
)
def test_recorded_bad_files_fail_for_their_known_reason(name, problem):
    assert problem in "\n".join(resume(recorded(name)).problems)

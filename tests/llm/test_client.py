"""`claude -p` as a summariser: the real client, and stand-ins for one that is broken."""

import json
import sys
import threading
from pathlib import Path

import pytest

from inspector.llm import failures
from inspector.llm.backend import Prompt
from inspector.llm.client import ClientBackend
from tests.support.real_clients import needs_clients, run_with_claude

PROMPT = Prompt("claude-opus-4-6", "system", "/text", 100)
needs_scripts = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in client is a script with a #! line")


@pytest.fixture(scope="module")
def real():
    return run_with_claude("tests.support.real_client_summary")


@needs_clients
def test_the_real_client_streams_a_summary_from_one_request(real):
    outcome = real["plain"]
    (request,) = outcome["requests"]
    assert all(each in outcome["summary"] for each in ("MODEL-1", "MODEL-9", "PROMPT-1"))
    assert (outcome["cost"], outcome["shown"] > 5) == (pytest.approx(0.1), True)
    assert (request["model"], request["max_tokens"], request["tools"]) == ("claude-opus-4-6", 28_000, [])
    assert "cache_control" not in json.dumps(request)


@needs_clients
def test_a_model_with_a_thinking_budget_cannot_think_up_to_the_output_limit(real):
    (request,) = real["older model"]["requests"]
    assert (request["thinking"]["budget_tokens"], request["max_tokens"]) == (8_000, 28_000)


@needs_clients
def test_a_transcript_makes_the_real_client_read_nothing_and_run_nothing(real):
    guarded, unguarded = json.dumps(real["plain"]["requests"]), json.dumps(real["unguarded"]["requests"])
    assert "secret.txt" in guarded
    for bait in ("FILE-CONTENT", "MEMORY-CONTENT"):
        assert bait in unguarded
        assert bait not in guarded
    assert real["unguarded"]["hooked"]
    assert real["traces"] == []


@needs_clients
def test_the_real_clients_too_long_leads_to_chunks(real):
    assert "MODEL-1" in real["too long"]["summary"]
    assert "summary of round" in json.dumps(real["too long"]["requests"][-1])


@needs_clients
def test_a_cancel_ends_the_real_client(real):
    assert (real["cancel"]["failure"], real["cancel"]["hung_up"]) == ("Cancelled", True)


@needs_clients
@pytest.mark.parametrize(
    ("case", "failure", "words"),
    [
        ("tool", "BadReply", "call a tool"),
        ("refusal", "Declined", "declined"),
        ("max tokens", "ModelFailure", "max_output_tokens"),
        ("cut", "Unavailable", "try again"),
        ("sections", "BadReply", "lacks the sections"),
        ("notice", "LimitReached", "usage limit"),
        ("429", "Unavailable", "rate limit"),
        ("401", "NoAccess", "log in"),
        ("no login", "NoAccess", "log in"),
    ],
)
def test_the_real_clients_failures_are_named(real, case, failure, words):
    assert real[case]["failure"] == failure
    assert words in real[case]["message"]
    assert len(real[case]["requests"]) <= 4


def stand_in(folder, code):
    program = folder / "claude"
    program.write_text(f"#!{sys.executable}\nimport json, os, sys\n{code}")
    program.chmod(0o700)
    return ClientBackend({"PATH": str(folder)})


def complete(backend, prompt=PROMPT):
    return backend.complete(prompt, lambda text: None, threading.Event())


def test_a_missing_client_is_named(tmp_path):
    with pytest.raises(failures.NoAccess, match="install Claude Code"):
        complete(ClientBackend({"PATH": str(tmp_path)}))


@needs_scripts
def test_the_client_runs_in_an_empty_folder_and_never_gets_a_leading_slash(tmp_path):
    code = """
seen = json.dumps([os.getcwd(), os.listdir(), sys.stdin.read()])
print("a banner", flush=True)
print(json.dumps({"type": "result", "is_error": False, "num_turns": 1, "stop_reason": "end_turn", "result": seen}))
"""
    folder, files, text = json.loads(complete(stand_in(tmp_path, code)).text)
    assert (Path(folder).exists(), files, text) == (False, [], "Request:\n/text")


@needs_scripts
@pytest.mark.parametrize(
    ("code", "failure", "words"),
    [
        ("sys.exit(\"error: unknown option '--safe-mode'\")", failures.ModelFailure, "unknown option.*update it"),
        ("pass", failures.ModelFailure, "without an answer"),
        (
            """print('{"type": "result", "is_error": true, "api_error_status": 429, "result": "Weekly limit hit"}')""",
            failures.LimitReached,
            "when it resets",
        ),
    ],
)
def test_a_client_that_gives_no_answer_is_reported(tmp_path, code, failure, words):
    with pytest.raises(failure, match=words):
        complete(stand_in(tmp_path, code))


@needs_scripts
def test_more_than_the_client_reads_is_too_long(tmp_path):
    with pytest.raises(failures.TooLong):
        complete(stand_in(tmp_path, "pass"), PROMPT._replace(text="é" * 5_000_001))

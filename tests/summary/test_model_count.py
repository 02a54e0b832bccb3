import json

import pytest

from inspector.errors import Refused
from inspector.summary.model import count_exactly
from inspector.transcript.reader import open_session
from tests.builder import Builder, working_session
from tests.fake_api import FakeApi, Page, Refusal, tokens_of
from tests.shared import corpus_files


def ids(message, key):
    return sorted(block[key] for block in message["content"] if key in block)


def assert_acceptable(messages):
    assert [each["role"] for each in messages] == ["user", "assistant"] * (len(messages) // 2) + ["user"]
    assert not ids(messages[0], "tool_use_id")
    for reply, answer in zip(messages[1::2], messages[2::2], strict=True):
        assert ids(reply, "id") == ids(answer, "tool_use_id")
    assert all(block.get("text", "x").strip() for each in messages for block in each["content"])


def test_the_count_is_the_apis_for_the_items_and_the_texts(tmp_path, config):
    session = working_session(5, 100).open(tmp_path)
    with FakeApi() as api:
        counted = count_exactly(session, session.live[2:], ["THE SUMMARY"], api.config(config), ["FILE-4"])
    (request,) = api.counts
    sent = json.dumps(request["messages"])
    assert (counted, request["model"], api.requests) == (tokens_of(request), "claude-opus-4-6", [])
    assert all(each in sent for each in ("THE SUMMARY", "FILE-3", "ROUND-5", '"file_path"'))
    assert not any(each in sent for each in ("FILE-2", "FILE-4", "THINK-"))
    assert_acceptable(request["messages"])


def test_a_call_that_is_still_running_is_left_out(tmp_path, config):
    builder = Builder()
    builder.prompt("go \ud83d")
    builder.reply("Starting.", builder.call("Bash", command="sleep 9"))
    session = builder.open(tmp_path)
    with FakeApi() as api:
        count_exactly(session, session.live, [], api.config(config))
        assert count_exactly(session, [], [], api.config(config)) == 0
    (request,) = api.counts
    assert_acceptable(request["messages"])


@pytest.mark.parametrize(
    ("model", "step", "key", "words"),
    [
        ("claude-opus-4-6", Refusal(401), "wrong", "credentials were refused"),
        ("claude-opus-4-6", Page(), "any", "ANTHROPIC_BASE_URL"),
        ("claude-opus-4-6", Page(), "", "no API key"),
        ("glm-5", Page(), "any", "Claude model"),
    ],
)
def test_a_count_that_cannot_be_had_is_refused(tmp_path, config, model, step, key, words):
    session = working_session(2, model=model).open(tmp_path)
    with FakeApi(step) as api, pytest.raises(Refused, match=words):
        count_exactly(session, session.live, [], api.config(config, ANTHROPIC_API_KEY=key))


@pytest.mark.parametrize("path", corpus_files("claude-code"))
def test_real_sessions_give_messages_that_the_api_would_accept(path, config):
    session = open_session(path)
    if not session.rounds:
        pytest.skip("no reply names a model")
    with FakeApi() as api:
        count_exactly(session, session.live, ["summary"], api.config(config))
    assert_acceptable(api.counts[0]["messages"])

import json
from dataclasses import replace

import pytest

from inspector.api.drafts import PreparedDraft
from inspector.api.summarising import request_count
from inspector.compaction.draft import Draft
from inspector.compaction.workspace import Workspace
from inspector.errors import Refused
from inspector.plan import edits
from inspector.plan.plan import Fate
from tests.support.builder import Builder, working_session
from tests.support.fake_api import FakeApi, Page, Refusal, tokens_of
from tests.support.shared import corpus_files


def count(path, config, change=lambda plan, context: plan):
    workspace = Workspace.open(path, config)
    draft = Draft(workspace, change(edits.keep_all(workspace.context), workspace.context), "THE SUMMARY")
    return request_count(PreparedDraft(draft)).run()


def ids(message, key):
    return sorted(block[key] for block in message["content"] if key in block)


def assert_acceptable(messages):
    assert [each["role"] for each in messages] == ["user", "assistant"] * (len(messages) // 2) + ["user"]
    assert not ids(messages[0], "tool_use_id")
    for reply, answer in zip(messages[1::2], messages[2::2], strict=True):
        assert ids(reply, "id") == ids(answer, "tool_use_id")
    assert all(block.get("text", "x").strip() for each in messages for block in each["content"])


def test_the_count_is_the_apis_for_what_would_be_written(tmp_path, config):
    path = working_session(5, 1000).write(tmp_path)

    def change(plan, context):
        plan = edits.redact(edits.mark(plan, context, [1], Fate.SUMMARISE), "FILE-4")
        return edits.substitute(plan, edits.clearings(context, lambda block: "mod_2" in block.target))

    with FakeApi() as api:
        counted = count(path, api.config(config), change)
    (request,) = api.counts
    sent = json.dumps(request["messages"])
    assert (counted, request["model"], api.requests) == (tokens_of(request), "claude-opus-4-6", [])
    assert all(each in sent for each in ("THE SUMMARY", "FILE-3", "ROUND-5", '"file_path"'))
    assert not any(each in sent for each in ("FILE-1", "FILE-2", "FILE-4", "THINK-"))
    assert_acceptable(request["messages"])


def test_a_call_that_is_still_running_is_answered(tmp_path, config):
    builder = Builder()
    builder.prompt("go \ud83d")
    builder.reply("Starting.", builder.call("Bash", command="sleep 9"))
    path = builder.write(tmp_path)
    with FakeApi() as api:
        count(path, api.config(config))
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
    path = working_session(2, model=model).write(tmp_path)
    with FakeApi(step) as api, pytest.raises(Refused, match=words):
        count(path, api.config(config, ANTHROPIC_API_KEY=key))


@pytest.mark.parametrize("path", corpus_files("claude-code"))
def test_real_sessions_give_messages_that_the_api_would_accept(path, config):
    config = replace(config, summary=replace(config.summary, model="claude-opus-4-6"))  # Some files name none.
    with FakeApi() as api:
        count(path, api.config(config))
    assert_acceptable(api.counts[0]["messages"])

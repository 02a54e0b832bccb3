"""The real SDK against a fake API."""

import threading
from dataclasses import replace

import pytest

from inspector.errors import BadInput
from inspector.llm import failures
from inspector.summary.llm import job
from inspector.summary.llm.summariser import disclose_summary, summarise_by_model
from inspector.summary.request import JobControl, SummaryPlace
from inspector.summary.sections import FILES, TITLES, USER_MESSAGES
from tests.support.builder import Builder, working_session
from tests.support.fake_api import KEY, FakeApi, Page, Refusal, Reply, summary_reply
from tests.support.summary_requests import request_for


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(job, "RETRY_WAITS", (0, 0))


@pytest.fixture
def asked(tmp_path, config):
    return request_for(working_session(4, 400).open(tmp_path), config)


def summarise(api, request, **env):
    return summarise_by_model(replace(request, config=api.config(request.config, **env)), "api")


def disclose(api, request, **env):
    return disclose_summary(replace(request, config=api.config(request.config, **env)), "api")


def controlled(request, **control):
    return replace(request, control=JobControl(**control))


def test_a_summary_streams_without_its_analysis_and_reports_its_cost(asked, config):
    shown = []
    with FakeApi() as api:
        result = summarise(api, controlled(asked, on_text=shown.append))
    assert result.summary.sections[0] == "MODEL-1"
    assert result.summary.sections[-1] == "MODEL-9"
    assert (result.requests, result.dropped_rounds, result.warning) == (1, (), "")
    assert result.cost_usd == pytest.approx(10_000 * 5e-6 + 2_000 * 25e-6)
    assert len(shown) > 5
    assert all(shown[-1].startswith(each) for each in shown)
    assert shown[-1].startswith("## 1. Primary")
    assert shown[-1].endswith("MODEL-9")


def test_the_request_follows_the_rules_of_the_api(asked, config):
    with FakeApi() as api:
        summarise(api, replace(asked, instructions="Dwell on the tests."))
    (request,), (prompt,) = api.requests, api.prompts
    assert set(request) == {"model", "max_tokens", "system", "messages", "stream"}
    assert (request["model"], request["stream"]) == ("claude-opus-4-6", True)
    assert KEY in str(api.headers[0])
    lines = prompt.splitlines()
    assert "tool" in lines[0]
    assert "no tool calls" in lines[-1]
    assert all(each in prompt for each in ("PROMPT-1", "ROUND-4.", "FILE-3.", "Dwell on the tests.", *TITLES))
    assert "THINK-" not in prompt


def test_each_shape_has_its_own_prompt_and_kept_rounds_stay_here(asked, config):
    with FakeApi() as api:
        for shape in SummaryPlace:
            summarise(api, request_for(asked.session, config, shape, asked.items[1:3]))
    assert len(set(api.prompts)) == len(SummaryPlace)
    assert not any(mark in prompt for prompt in api.prompts for mark in ("PROMPT-1", "FILE-1.", "ROUND-4."))


def test_images_go_as_markers_and_half_an_emoji_does_no_harm(tmp_path, config):
    source = {"type": "base64", "media_type": "image/png", "data": "UElYRUxT"}
    session = Builder()
    session.prompt([{"type": "text", "text": "see \ud83d"}, {"type": "image", "source": source}])
    session.tool("Read", [{"type": "document", "source": source}], file_path="/a.pdf")
    with FakeApi() as api:
        summarise(api, request_for(session.open(tmp_path), config, instructions="\udc80"))
    material = api.prompts[0].partition("=== round 1")[2]
    assert all(each in material for each in ("see \ufffd", "[image]", "[document]"))
    assert "UElYRUxT" not in material


def test_what_the_model_left_out_is_added(tmp_path, config):
    session = working_session(3, 100)
    session.prompt("Keep the old flag.")
    session.tool("Edit", file_path="/home/dev/app/flags.py", old_string="a", new_string="b")
    session.queued("And no new dependencies.")
    session.reply("Done.")
    with FakeApi() as api:
        sections = summarise(api, request_for(session.open(tmp_path), config)).summary.sections
    assert all(each in sections[USER_MESSAGES] for each in ("PROMPT-1", "Keep the old flag.", "no new dependencies"))
    assert "/home/dev/app/flags.py" in sections[FILES]


def test_facts_outlive_three_compactions_by_a_forgetful_model(tmp_path, config):
    session = Builder()
    with FakeApi() as api:
        for number in range(3):
            session.prompt(f"WISH-{number}")
            session.tool("Write", file_path=f"/home/dev/app/new_{number}.py", content="x")
            summary = summarise(api, request_for(session.open(tmp_path), config)).summary
            session.compact(summary.text)
    assert [summary.sections[USER_MESSAGES].count(f"WISH-{number}") for number in range(3)] == [1, 1, 1]
    assert [summary.sections[FILES].count(f"new_{number}.py") for number in range(3)] == [1, 1, 1]


def test_redacted_strings_do_not_leave(tmp_path, config):
    secret = 'hunter"2\\é'
    session = Builder()
    session.prompt(f"the password is {secret}")
    session.tool("Deploy", f"used {secret}", say=secret, options={"password": secret})
    asked = request_for(session.open(tmp_path), config, instructions=f"omit {secret}")
    with FakeApi() as api:
        summarise(api, replace(asked, redactions=[secret, ""]))
    assert "hunter" not in str(api.requests)
    assert api.prompts[0].count("[redacted]") == 5


def test_a_key_of_several_lines_does_not_leave_when_a_tool_has_numbered_them(tmp_path, config):
    key = "-----BEGIN KEY-----\nQZX81aaaabbbb\nQZX82ccccdddd"
    session = Builder()
    session.prompt("read the key")
    session.read("/home/dev/app/key.pem", key)
    with FakeApi() as api:
        summarise(api, replace(request_for(session.open(tmp_path), config), redactions=[key]))
    assert ("QZX8" in str(api.requests), api.prompts[0].count("[redacted]")) == (False, 3)


def test_a_disclosure_sends_nothing_and_describes_what_is_then_sent(asked, config):
    with FakeApi() as api:
        with_login = api.url.replace("//", "//me:hidden@")
        disclosure = disclose(api, asked, ANTHROPIC_BASE_URL=with_login)
        assert not api.requests
        summarise(api, asked)
    material = "=== round 1" + api.prompts[0].partition("=== round 1")[2].partition("\n</record-")[0]
    assert (disclosure.endpoint, disclosure.rounds, disclosure.requests) == (api.url, (1, 2, 3, 4), 1)
    assert disclosure.characters == len(material)
    assert all(each in disclosure.text for each in (api.url, "claude-opus-4-6", "rounds 1–4", "$0."))


def test_an_unknown_model_has_no_price(asked):
    unknown = replace(asked, model="claude-next")
    with FakeApi() as api:
        assert "not known" in disclose(api, unknown).text
        assert summarise(api, unknown).cost_usd is None


def test_the_model_is_the_argument_then_the_setting_then_the_sessions(asked, config):
    configured = replace(asked, config=replace(config, summary=replace(config.summary, model="set")))
    with FakeApi() as api:
        assert disclose(api, replace(configured, model="given")).model == "given"
        assert disclose(api, configured).model == "set"
        assert disclose(api, asked).model == "claude-opus-4-6"
    with pytest.raises(BadInput, match="api or claude"):
        disclose_summary(asked, "offline")


@pytest.mark.parametrize("name", ["gpt-5", "--tools=Bash", "claude-x & calc"])
def test_a_session_of_another_model_needs_the_setting(tmp_path, config, name):
    asked = request_for(working_session(2, model=name).open(tmp_path), config)
    with pytest.raises(failures.NoAccess, match=r"no Claude model; set summary\.model"):
        disclose_summary(asked, "claude")


@pytest.mark.parametrize(
    ("step", "failure", "words", "requests"),
    [
        (Reply(stop_reason="refusal"), failures.Declined, "declined", 1),
        (Reply(stop_reason="max_tokens"), failures.ModelFailure, "max_output_tokens", 1),
        (Reply(stop_reason="pause_turn"), failures.BadReply, "pause_turn", 2),
        (Reply(ending="cut"), failures.Unavailable, "was cut", 3),
        (Reply(ending="reset"), failures.Unavailable, "connection", 3),
        (Reply(ending="overloaded"), failures.Unavailable, "overloaded", 3),
        (Reply("", tool="Read"), failures.BadReply, "call a tool", 2),
        (Reply(tool="Read"), failures.BadReply, "call a tool", 2),
        (Reply(summary_reply(titles=TITLES[:6] + TITLES[7:])), failures.BadReply, "lacks .* Pending Tasks", 2),
        (Reply("\n".join(f"## {title}" for title in TITLES)), failures.BadReply, "nothing else", 2),
        (Reply("<analysis>Only thoughts."), failures.BadReply, "no summary", 2),
        (Reply(""), failures.BadReply, "no summary", 2),
        (Reply("Claude AI usage limit reached|1755615600"), failures.LimitReached, "usage limit", 1),
        (Refusal(429), failures.Unavailable, "rate limit", 3),
        (Refusal(429, retry_after=3600), failures.Unavailable, "rate limit", 1),
        (Refusal(529), failures.Unavailable, "overloaded", 3),
        (Refusal(401), failures.NoAccess, "ANTHROPIC_API_KEY", 1),
        (Refusal(404), failures.NoAccess, "summary.model", 1),
        (Refusal(400, "Your credit balance\nis too low"), failures.ModelFailure, "balance is too low", 1),
        (Page(), failures.Unavailable, "was cut", 3),
    ],
)
def test_each_failure_names_its_cause_and_the_way_out(asked, config, step, failure, words, requests):
    with FakeApi(step) as api, pytest.raises(failure, match=words) as caught:
        summarise(api, asked)
    assert type(caught.value) is failure
    assert "offline summariser" in str(caught.value)
    assert "\n" not in str(caught.value)
    assert len(api.requests) == requests


@pytest.mark.parametrize("key", ["", "two\nlines", "clé"])
def test_without_a_usable_key_nothing_is_sent(asked, config, key):
    with FakeApi() as api, pytest.raises(failures.NoAccess, match="ANTHROPIC_API_KEY"):
        summarise(api, asked, ANTHROPIC_API_KEY=key)
    assert not api.requests


def test_a_base_url_that_is_none_is_named(asked, config):
    with FakeApi() as api, pytest.raises(failures.ModelFailure, match=r"127\.0\.0\.1:port"):
        summarise(api, asked, ANTHROPIC_BASE_URL="http://127.0.0.1:port")


def test_a_retry_recovers_and_the_failed_answer_is_paid_for(asked, config):
    statuses = []
    with FakeApi(Refusal(529), Reply(tool="Read"), Reply()) as api:
        result = summarise(api, controlled(asked, on_status=statuses.append))
    assert (result.requests, result.cost_usd) == (3, pytest.approx(0.2))
    assert sum(each.startswith("Trying again") for each in statuses) == 2


def test_a_summary_may_speak_of_limits_and_of_its_own_tags(asked, config):
    text = summary_reply().replace("MODEL-4", "usage limit reached in </analysis> <summary>x</summary>")
    with FakeApi(Reply(text)) as api:
        sections = summarise(api, asked).summary.sections
    assert sections[3] == "usage limit reached in </analysis> <summary>x</summary>"


def test_a_cancel_closes_a_silent_connection(asked):
    cancel = threading.Event()
    with FakeApi(Reply(ending="hang")) as api:
        threading.Thread(target=lambda: api.hanging.wait(30) and cancel.set()).start()
        with pytest.raises(failures.Cancelled):
            summarise(api, controlled(asked, cancel=cancel))
        assert api.hung_up.wait(30)


def test_a_cancel_ends_the_wait_before_a_retry(asked):
    cancel = threading.Event()
    request = controlled(asked, on_status=lambda status: "again" in status and cancel.set(), cancel=cancel)
    with FakeApi(Refusal(429, retry_after=30)) as api, pytest.raises(failures.Cancelled):
        summarise(api, request)
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    "answer",
    [
        summary_reply().replace("</analysis>", ""),
        summary_reply().replace("</analysis>", "").replace("MODEL-4", "The <summary> element was misplaced."),
        summary_reply().replace("<summary>", "").replace("MODEL-4", "We misplaced a <summary>"),
        summary_reply().replace("Key Technical Concepts", "Technologies in use"),
        summary_reply().replace(f"6. {TITLES[USER_MESSAGES]}", "").replace("MODEL-6", ""),
    ],
    ids=["unclosed analysis", "the tag in prose", "the tag only in prose", "another title", "no section 6"],
)
def test_a_natural_answer_is_accepted_at_once(asked, answer):
    assert answer != summary_reply()
    with FakeApi(Reply(answer)) as api:
        result = summarise(api, asked)
    assert (result.requests, result.summary.sections[1], result.summary.sections[6]) == (1, "MODEL-2", "MODEL-7")


def test_a_retry_says_what_was_wrong(asked):
    with FakeApi(Reply(summary_reply(titles=TITLES[:8])), Reply()) as api:
        summarise(api, asked)
    assert ["lacks the sections Optional Next Step" in prompt for prompt in api.prompts] == [False, True]


def test_the_output_limit_leaves_room_for_thinking(asked, config):
    with FakeApi() as api:
        summarise(api, asked)
    assert api.requests[0]["max_tokens"] == config.summary.max_output_tokens + 8_000


def test_a_changed_file_is_listed_once(tmp_path, config):
    session = working_session(3, 400)
    session.tool("Edit", file_path="/home/dev/app/retry.py", old_string="a", new_string="b")
    with FakeApi(Reply(summary_reply().replace("MODEL-3", "- `/home/dev/app/retry.py`"))) as api:
        result = summarise(api, request_for(session.open(tmp_path), config))
    assert result.summary.sections[FILES].count("retry.py") == 1

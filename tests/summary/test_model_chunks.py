"""Conversations that do not fit one request."""

import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.llm.backend import THINKING_TOKENS
from inspector.llm.failures import TooLong
from inspector.summary.llm.chunks import Piece, split_into_chunks
from inspector.summary.llm.summariser import disclose_summary, summarise_by_model
from inspector.summary.request import JobControl
from inspector.summary.sections import FILES, USER_MESSAGES
from inspector.transcript.model import BlockKind, ToolAction
from inspector.transcript.reader import open_session
from tests.support.builder import Builder, working_session
from tests.support.fake_api import FakeApi, Refusal, Reply, prompt_of, summary_reply, too_long
from tests.support.shared import corpus_files
from tests.support.summary_requests import request_for

MARK = re.compile(r"(?:ROUND|LINE)-\d+")


def faithful(limit=10**9, padding=0, says_sizes=True):
    """A model that repeats every mark it is shown, and refuses a prompt of over `limit` characters."""

    def step(request):
        prompt = prompt_of(request)
        if len(prompt) > limit:
            return too_long(len(prompt), limit) if says_sizes else Refusal(413)
        return Reply(summary_reply().replace("MODEL-1", " ".join(MARK.findall(prompt)) + " word" * padding))

    return step


def summarise(api, request, **control):
    return summarise_by_model(replace(request, config=api.config(request.config), control=JobControl(**control)), "api")


def marks(result):
    return MARK.findall(result.summary.sections[0])


def rounds(first, last):
    return [f"ROUND-{number}" for number in range(first, last + 1)]


def with_room(config, tokens):
    return replace(
        config,
        summary=replace(config.summary, max_output_tokens=200_000 - THINKING_TOKENS - int((tokens + 1_500) / 0.9)),
    )


def test_a_session_known_to_be_too_long_goes_in_whole_rounds_as_disclosed(tmp_path, config):
    asked, shown = request_for(working_session(30, 25_000).open(tmp_path), config), []
    with FakeApi(faithful()) as api:
        disclosure = disclose_summary(replace(asked, config=api.config(config)), "api")
        result = summarise(api, asked, on_text=shown.append)
    assert marks(result) == rounds(1, 30)
    assert disclosure.requests == result.requests == len(api.requests) > 2
    for prompt in api.prompts[:-1]:
        assert re.findall(r"FILE-(\d+)", prompt) == [
            each for each in re.findall(r"ROUND-(\d+)", prompt) if each != "30"
        ]
    assert all(shown[-1].startswith(each) for each in shown)


@pytest.mark.parametrize("says_sizes", [True, False])
def test_a_refusal_leads_to_smaller_chunks_and_nothing_is_skipped(tmp_path, config, says_sizes):
    asked = request_for(working_session(20).open(tmp_path), config)
    with FakeApi(faithful(25_000, says_sizes=says_sizes)) as api:
        result = summarise(api, asked)
    assert (marks(result), result.dropped_rounds) == (rounds(1, 20), ())


def test_one_giant_round_is_divided(tmp_path, config):
    session = Builder()
    session.prompt("read the log")
    session.tool("Bash", "".join(f"LINE-{number} {'x y ' * 200}\n" for number in range(100)), command="cat log")
    with FakeApi(faithful(25_000)) as api:
        result = summarise(api, request_for(session.open(tmp_path), config))
    assert (marks(result), result.dropped_rounds) == ([f"LINE-{number}" for number in range(100)], ())


def test_summaries_that_do_not_fit_one_merge_are_merged_in_steps(tmp_path, config):
    small, statuses = with_room(config, 2_500), []
    asked = request_for(working_session(10).open(tmp_path), small)
    with FakeApi(faithful(padding=800)) as api:
        result = summarise(api, asked, on_status=statuses.append)
    assert marks(result) == rounds(1, 10)
    assert sum(each.startswith("Merging") for each in statuses) > 2


def test_the_oldest_rounds_are_dropped_last_and_named(tmp_path, config):
    asked = request_for(working_session(40).open(tmp_path), config)
    with FakeApi(*[Refusal(413)] * 4, faithful()) as api:
        result = summarise(api, asked)
    last = len(result.dropped_rounds)
    assert result.dropped_rounds == tuple(range(1, last + 1))
    assert f"rounds 1–{last}" in result.warning
    assert marks(result) == rounds(last + 1, 40)
    assert "PROMPT-1" in result.summary.sections[USER_MESSAGES]


def test_a_merge_that_cannot_fit_drops_its_older_half(tmp_path, config):
    small = with_room(config, 2_500)
    asked = request_for(working_session(3).open(tmp_path), small)
    with FakeApi(faithful(), faithful(), too_long()) as api:
        result = summarise(api, asked)
    assert (result.dropped_rounds, marks(result)) == ((1,), rounds(2, 3))


@pytest.mark.parametrize(("count", "size"), [(1, 0), (2, 90_000), (40, 4_000)])
def test_an_endpoint_that_refuses_everything_gets_a_bounded_number_of_requests(tmp_path, config, count, size):
    asked = request_for(working_session(count, size).open(tmp_path), config)
    with FakeApi(too_long()) as api, pytest.raises(TooLong, match="offline summariser"):
        summarise(api, asked)
    assert len(api.requests) <= 7


@given(st.lists(st.tuples(st.sampled_from(["x", "ab\n", "\n"]), st.integers(1, 900)), min_size=1, max_size=8))
def test_chunks_fit_and_hold_all_the_text_in_order(shapes):
    pieces = [Piece((key,), unit * times, len(unit) * times) for key, (unit, times) in enumerate(shapes, 1)]
    chunks = split_into_chunks(pieces, 500, len)
    assert all(sum(len(piece.text) for piece in chunk) <= 500 for chunk in chunks)
    sent = "".join(piece.text.removeprefix("[continued]\n") for chunk in chunks for piece in chunk)
    assert sent == "".join(piece.text for piece in pieces)


@pytest.mark.parametrize("path", corpus_files(subagents=False, live=True))
def test_real_sessions_keep_every_user_message_and_changed_file(path, config):
    session = open_session(path)
    with FakeApi() as api:
        asked = replace(request_for(session, config), model="claude-opus-4-6")
        sections = summarise(api, asked).summary.sections
    bodies = [body for item in session.live for _, found in session.read(item.entries) for body in found]
    listed = " ".join(sections[USER_MESSAGES].split())
    for body in bodies:
        block = body.block
        if block.kind is BlockKind.USER:
            assert " ".join(body.text.strip().partition("\n")[0][:100].split()) in listed
        if block.kind is BlockKind.RESULT and block.action in (ToolAction.EDIT, ToolAction.WRITE) and not block.error:
            assert block.target in sections[FILES]
    assert sections[0].partition("\n")[0] == "MODEL-1"

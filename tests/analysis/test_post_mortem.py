"""The verdict, the sources of the overhead, and advice that can be followed: in `explain`, the export and the app."""

import html
import json

import pytest

from inspector.transcript.client_texts import Source
from inspector.transcript.formats.codex import sources as codex_sources
from inspector.transcript.formats.pi import sources as pi_sources
from tests.analysis.test_waste import READ, WRITE, Planted, with_large_result
from tests.support.app_driver import viewing
from tests.support.builder import Builder
from tests.support.shared import corpus_files


@pytest.fixture
def explained(tmp_path, cli):
    return lambda builder, *flags: cli("explain", builder.write(tmp_path), "--json", *flags).json


def filled_by_reads():
    """Round 5 reads 30,000 + 4 × 30,100 tokens. Then a compaction leaves a small context."""
    session = Planted()
    for number in range(4):
        session.step(30_000, "Read", file_path=f"/PRIVATE/{number}.py")
    session.step()
    session.compact()
    session.size = 31_000
    session.steps(2)
    return session


def test_the_verdict_is_about_the_peak_and_the_released_keys_about_the_next_request(explained):
    told = explained(filled_by_reads())
    why, cost, advice = told["verdict_sentences"]
    assert "150K tokens of its 200K window in round 5, just before a compaction, mostly file reads (80%)" in why
    assert f"${told['cost_usd']:.2f}" in cost and "large tool results" in cost
    assert advice == "Next time, have the agent read only the lines it needs."
    assert told["verdict"] == f"{why} {cost} {advice}"
    assert (told["peak"]["context_tokens"], told["context_tokens"] < 32_000) == (150_400, True)
    assert explained(filled_by_reads(), "--round", "2")["context_tokens"] == 60_100


def test_the_spending_is_what_the_requests_were_billed(explained):
    told = explained(with_large_result(2))  # The requests have 30,000, 55,100 and 55,300 tokens.
    expected = {"fresh_input": 55_300 * WRITE, "cached_input": 85_100 * READ, "output": 300 * 25e-6}
    assert {part["kind"]: part["known_usd"] for part in told["spending"]} == pytest.approx(expected)
    assert told["cost_usd"] == pytest.approx(sum(expected.values()))


def test_an_unknown_price_is_said_to_be_unknown(explained, tmp_path, cli):
    session = with_large_result(model="mystery-1")
    told = explained(session)
    assert (told["cost_usd"], told["waste"][0]["cost_usd"]) == (None, None)
    assert "price is not known" in told["verdict"]
    assert "$" not in cli("explain", session.write(tmp_path)).out


def test_a_small_session_is_not_said_to_have_filled_up(explained):
    session = Planted()
    session.steps(3)
    verdict = explained(session)["verdict"]
    assert "never filled up" in verdict and verdict.endswith("Nothing needs to change.")


def test_only_what_is_still_sent_is_advised_to_be_cleared(explained):
    session = with_large_result()
    assert explained(session)["findings"][0]["advice"].startswith("Clear that result")
    session.compact()
    session.size = 31_000
    session.steps(1)
    told = explained(session)
    assert "lear" not in told["findings"][0]["advice"]
    assert (told["peak"]["heaviest"][0]["live"], told["costliest"][0]["ref"]) == (False, "")


def test_a_pause_is_named_even_if_the_cache_should_have_lasted(explained):
    session = Builder(context=80_000)
    session.prompt("go")
    session.reply("done", usage={"cache_creation": {"ephemeral_1h_input_tokens": 500}})
    session.wait(45)
    session.prompt("more")
    session.reply("back", usage={"cache_read_input_tokens": 0, "cache_creation_input_tokens": session.context})
    (miss,) = explained(session)["findings"]
    assert "after a pause of 45 minutes, although" in miss["text"]


def test_a_round_that_a_compaction_kept_is_divided_as_it_was_sent(explained):
    session = with_large_result(3)
    kept = [record["uuid"] for record in session.records[-2:]]
    boundary, summary = session.compact()
    segment = {"headUuid": kept[0], "tailUuid": kept[-1], "anchorUuid": summary["uuid"]}
    boundary["compactMetadata"]["preservedSegment"] = segment
    session.size = 31_000
    session.steps(1)
    parts = explained(session, "--round", "4")["breakdown"]
    assert (parts["summary"], parts["tool_results"]) == (0, pytest.approx(25_200, rel=0.01))


def with_recorded_setup():
    """The records have the shapes that Claude Code 2.1.358 writes."""
    session, words = Builder(context=20_000), "some plain words "

    def attach(type, **fields):
        session.add("attachment", attachment={"type": type, **fields})

    session.prompt("go")
    attach("skill_listing", content=words * 200)
    attach("mcp_instructions_delta", addedNames=["my tracker"], addedBlocks=[words * 50])
    attach("deferred_tools_delta", addedNames=["mcp__my_tracker__close"], addedLines=["mcp__my_tracker__close"])
    attach("instructions", files=[{"path": "/app/CLAUDE.md", "content": words * 300}])
    attach("hook_success", hookName="SessionStart:startup", content=words * 100)
    attach("prompt_snapshot", systemPrompt=[words * 400])
    session.tool("Bash", command="ls")
    sizes = {"Bash": 100, "Workflow": 800, "mcp__my_tracker__find": 50}
    tools = [
        {"name": name, "description": words * n, "schema": {"description": words * n}} for name, n in sizes.items()
    ]
    attach("prompt_snapshot", systemPrompt=[words * 400], tools=tools)
    session.reply("done")
    return session


def test_overhead_and_attachments_are_divided_by_source(explained):
    told = explained(with_recorded_setup())
    overhead, attachments = ({each["source"]: each for each in told[part]} for part in ("overhead", "attachments"))
    unit = overhead["skills"]["tokens"] / 200
    assert {source: each["tokens"] / unit for source, each in overhead.items() if source != "not_recorded"} == (
        pytest.approx({"tools": 900, "system_prompt": 400, "skills": 200, "mcp_servers": 100}, rel=0.05)
    )
    assert list(overhead["mcp_servers"]["items"]) == ["my_tracker"]
    assert {source: list(each["items"]) for source, each in attachments.items()} == {
        "instruction_files": ["/app/CLAUDE.md"],
        "hooks": ["SessionStart:startup"],
    }
    assert list(told["unused_tools"]) == ["Workflow", "mcp__my_tracker__find", "mcp__my_tracker__close"]


def test_an_overhead_that_is_not_recorded_is_said_to_be_so(explained):
    told = explained(with_large_result(1))
    assert ([each["source"] for each in told["overhead"]], told["unused_tools"]) == (["not_recorded"], None)


def test_the_sources_of_codex_and_pi():
    parts = [{"type": "input_text", "text": text} for text in ("<skills_instructions>…", "# AGENTS.md instructions")]
    tools = [{"type": "namespace", "name": "mcp__docs__", "tools": [{"name": "find"}]}, {"name": "exec"}]
    system = {"role": "system", "sections": {"rules": "a", "project_context": "b"}, "toolsAdded": [{"name": "read"}]}
    texts = [
        *codex_sources.attachment_texts({"payload": {"type": "message", "content": parts}}),
        *codex_sources.attachment_texts({"payload": {"type": "additional_tools", "tools": tools}}),
        *pi_sources.attachment_texts({"message": system}),
    ]
    assert [(text.source, text.tool) for text in texts] == [
        *((Source.SKILLS, ""), (Source.INSTRUCTION_FILES, ""), (Source.MCP_SERVERS, "find"), (Source.TOOLS, "exec")),
        *((Source.SYSTEM_PROMPT, ""), (Source.INSTRUCTION_FILES, ""), (Source.TOOLS, "read")),
    ]


@pytest.mark.parametrize("path", corpus_files())
def test_the_post_mortem_of_a_real_session_adds_up(path, cli):
    told = cli("explain", path, "--json").json
    for context in filter(None, [told, told["peak"]]):
        assert sum(each["tokens"] for each in context["fillers"]) == context["context_tokens"]
        for part in ("overhead", "attachments"):
            assert sum(each["tokens"] for each in context[part]) == context["breakdown"][part]
    if told["cost_usd"] is not None:
        assert sum(each["known_usd"] for each in told["spending"]) == pytest.approx(told["cost_usd"], abs=0.006)
    with path.open(encoding="utf-8") as lines:
        records_prompt = "base_instructions" in lines.readline()
    if records_prompt:
        assert "system_prompt" in json.dumps(told["overhead"])


def test_the_text_and_the_export_open_with_the_same_verdict(explained, tmp_path, cli):
    session = filled_by_reads()
    sentences, path = explained(session)["verdict_sentences"], session.write(tmp_path)
    assert cli("explain", path).out.startswith("\n".join([*sentences, "", "At the peak, in round 5"]))
    assert cli("export", path, tmp_path / "report.html").code == 0
    page = html.unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert all(each in page for each in (*sentences, "Of that, avoidable", "Overhead by source"))
    assert "PRIVATE" not in page


async def test_the_tab_opens_at_the_peak_and_space_shows_the_present(tmp_path, config):
    async with viewing(filled_by_reads().write(tmp_path), config, (80, 24)) as user:
        await user.press("left", "3")
        await user.until("At the peak, round 5: 150,400")
        assert all(each in user.text for each in ("file reads", "80%", "avoidable", "Next time"))
        await user.press("space")
        await user.until("Next request: ")
        await user.go_to(2)
        await user.until("Round 2: 60,100")
        await user.press("1", "3")
        await user.until("At the peak, round 5")
        await user.press("down", "down", "down", "down", "x")
        assert "already left the context" in user.told


async def test_an_avoidable_result_can_be_cleared_and_opened_from_the_tab(tmp_path, config):
    async with viewing(with_large_result().write(tmp_path), config) as user:
        await user.press("3", "tab", "down", "down", "down", "down")
        assert "were paid for in 10 requests" in user.text
        await user.press("x", "enter")
        assert (user.screen.state.cursor, "clear 1 result" in user.text) == (1, True)

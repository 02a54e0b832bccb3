"""The Conversation tab, used as a reader would."""

import re

import pytest

from inspector.api.reading import Form, Section
from inspector.ui.look import DARK
from inspector.ui.screens.base import Spot
from inspector.ui.screens.session.screen import SessionScreen
from inspector.ui.screens.session.tabs.conversation.sections import mark_hits, section_lines
from tests.support.app_driver import using, viewing
from tests.support.builder import Builder, working_session


def drawn(form, text, width=40, most_lines=400, search=""):
    return section_lines(Section(form, text, "a.py"), width, DARK, most_lines, search, "")


def words(lines):
    return "\n".join("".join(segment.text for segment in line) for line in lines)


def highlighted(user):
    strips = user.screen._compositor.render_strips()[4:-2]
    return "".join(part.text for strip in strips for part in strip if part.style and part.style.reverse)


@pytest.mark.parametrize("form", Form)
def test_transcript_text_stays_text_and_is_wrapped_whole(form):
    long = "x" * 90 + "END"
    text = "[red]a[/red] <div>b</div> &#x202e; \x1b]8;;http://e.test\x07\x1b[2J\x9b"
    text += f" [c](http://d.test) ![i](p.png)\n\n```py\n{long}\n```"
    lines = drawn(form, text)
    shown = re.sub(r"\s", "", words(lines))
    assert all(each in shown for each in ("[red]a[/red]", "<div>b</div>", "&#x202e;", "http://d.test", "p.png", long))
    assert not re.search("[\x1b\x9b\x07\u202e]", shown)
    assert not any(segment.style and segment.style.link for line in lines for segment in line)
    assert max(map(len, words(lines).split("\n"))) <= 40


def test_a_huge_text_shows_its_start_and_the_lines_around_a_late_hit():
    text = "filler\n" * 400_000 + "the Needle\n" + "filler\n" * 10
    assert words(drawn(Form.PLAIN, text, most_lines=1, search="needle")).split("\n") == [
        *("filler", "… 399,997 more lines", "filler", "filler", "the Needle", "filler", "filler"),
        "… 8 more lines · + shows more",
    ]


def test_a_hit_that_is_wrapped_is_highlighted_on_both_lines():
    lines = drawn(Form.MARKDOWN, "aaaa bbbb cccc dddd", width=10)
    assert mark_hits(lines, "BBBB cccc", DARK) == [0]
    assert [part.text.strip() for line in lines for part in line if part.style and part.style.reverse][-1] == "cccc"


async def test_stepping_and_paging_pass_every_line_in_both_directions(tmp_path, config):
    builder = working_session(4)
    builder.compact("So far.")
    builder.prompt("go on")
    builder.reply("\n".join(f"- point {number}." for number in range(40)))
    builder.prompt("thanks")
    builder.reply("**Welcome.**")
    wanted = ["PROMPT-1", "Compacted automatically", "Summary of", *(f"point {number}." for number in range(40))]
    async with viewing(builder.write(tmp_path), config, (80, 24)) as user:
        await user.press("2")
        assert "● Welcome." in user.text
        for key, presses, last in (("pageup", 6, 1), ("down", 32, 6), ("up", 32, 1), ("pagedown", 6, 6)):
            seen = user.text
            for _ in range(presses):
                await user.pilot.press(key)
                while user.jobs:
                    await user.pilot.pause(0.01)
                seen += user.text
            assert ([each for each in wanted if each not in seen], user.screen.state.cursor) == ([], last)


async def test_a_call_opens_to_its_diff_and_shows_the_plans_marks(tmp_path, config):
    builder = working_session(3)
    builder.tool(
        "Edit", "edited " * 500, file_path="/home/dev/app/a.py", old_string="keep\nold", new_string="keep\nnew"
    )
    async with viewing(builder.write(tmp_path), config) as user:
        await user.press("2")
        assert re.search(r"▸ Edit a.py +\+1 −1", user.text)
        assert "-old" not in user.text
        await user.press("enter", "x")
        assert all(each in user.text for each in ("│ -old", "│ +new", "✂ cleared in the plan"))
        await user.press("enter", "left", "D")
        assert ("-old" in user.text, "3 ×" in user.text) == (False, True)


async def test_it_follows_a_live_session_until_the_user_scrolls_back(tmp_path, config):
    builder = working_session(3)
    async with viewing(builder.write(tmp_path), config, (80, 24)) as user:
        await user.press("2")
        builder.prompt("more")
        builder.reply("line\n" * 40 + "FIRST-END")
        builder.write(tmp_path)
        await user.until("FIRST-END")
        await user.press("up")
        builder.prompt("again")
        builder.reply("SECOND-END")
        builder.write(tmp_path)
        await user.until("4 of 5")
        assert "SECOND-END" not in user.text
        await user.press("end")
        assert ("SECOND-END" in user.text, user.screen.state.following) == (True, True)


async def test_a_session_opens_at_a_hit_in_a_folded_result_or_a_subagent(tmp_path, config):
    builder, agent = Builder(), Builder(seed=1)
    builder.prompt("delegate")
    builder.tool("Bash", "noise\n" * 900 + "one NEEDLE\n" + "noise\n" * 900 + "two needle", command="make")
    builder.tool("Agent", "report", shown={"agentId": "a1"}, description="look around")
    builder.reply("done\n" * 50)
    agent.prompt("look around")
    agent.tool("Grep", "three needle", pattern="inner")
    for record in agent.records:
        record["isSidechain"] = True
    path = builder.write(tmp_path)
    agent.write(path.with_suffix("") / "subagents/agent-a1.jsonl")
    async with using(config, lambda: SessionScreen(path, config, Spot(1, "needle")), (80, 24)) as user:
        await user.until("one NEEDLE")
        assert highlighted(user).startswith("NEEDLE")
        await user.press("n")
        assert (user.screen.state.cursor, "two needle" in user.text) == (1, True)
        await user.press("n")
        assert (user.screen.state.cursor, "┆ │ three needle" in user.text) == (2, True)
        await user.press("escape")
        assert "needle" not in user.text
        await user.press("enter", "down", "e")
        assert "┆ ▸ Grep inner" in user.text
        assert "subagent's work" in user.told

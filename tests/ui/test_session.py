import pytest

from inspector.plan import plan_file
from inspector.plan.plan import Fate
from tests.compaction.test_writing import rounds_in, said
from tests.support.app_driver import viewing
from tests.support.builder import Builder, working_session
from tests.support.plugin_compaction import compact_by_plugin


@pytest.fixture
def path(tmp_path):
    return working_session(30).write(tmp_path)


async def write(user):
    await user.press("w")
    await user.until("Write it as")
    await user.press("y")
    await user.until("on the clipboard")
    return user.screen.path


async def test_chart_and_list_share_the_cursor_by_mouse(path, config):
    async with viewing(path, config) as user:
        await user.pilot.click("#chart", offset=(7, 5))
        await user.until("Round 1 ")
        await user.pilot.click("#rounds", offset=(10, 5))
        await user.until("Round 4 ")
        assert user.screen.context_tab.chart.cursor == 4


async def test_60k_in_a_large_window_fills_the_chart(tmp_path, config):
    async with viewing(working_session(23, model="claude-opus-5-5").write(tmp_path), config, (160, 45)) as user:
        assert all(
            f"↑ {name}" in user.text
            for name in ("low on room 347K (warning/error level)", "auto-compact 367K", "blocking 977K")
        )
        assert sum("█" in line for line in user.text.splitlines()) >= 12
        await user.press("L")
        await user.answer("100k")
        await user.until("nearly full")


async def test_curating_by_hand(path, config, tmp_path):
    async with viewing(path, config) as user:
        screen = user.screen
        await user.go_to(3)
        await user.press("r", "down", "down", "S", "down", "down", "D", "down", "x")
        await user.go_to(4)
        await user.press("P", "D")
        assert "pinned" in user.told
        assert [screen.state.editor.plan.fates.get(n) for n in (3, 4, 5, 7)] == [
            Fate.SUMMARISE,
            Fate.KEEP,
            Fate.SUMMARISE,
            None,
        ]
        await user.press("u", "U", "R")
        await user.answer("FILE-20")
        await user.go_to(30)
        await user.press("enter", "e")
        user.screen.query_one("TextArea").text = "ROUND-30. Edited by hand."
        await user.press("ctrl+s", "escape", "ctrl+s")
        await user.answer(str(tmp_path / "plan.json"))
        assert plan_file.load(tmp_path / "plan.json") == screen.state.editor.plan
        written = await write(user)
    assert rounds_in(written)[:5] == [1, 2, 4, 6, 8]
    text = written.read_text()
    assert [each in text for each in ("FILE-8.", "FILE-9.", "FILE-20", "Edited by hand")] == [False, True, False, True]


async def test_a_strategy_and_a_target_leave_a_plan_to_edit(path, config):
    async with viewing(path, config) as user:
        await user.press("C")
        await user.until("progressive")
        assert "The cache is probably cold" in user.text
        await user.press("enter")
        assert "clear 24 results" in user.text
        await user.go_to(2)
        await user.press("x")
        assert "clear 23 results" in user.text
        await user.press("0", "T")
        await user.answer("1k")
        assert "smallest size possible" in user.told
        await user.press("T")
        await user.answer("50k")
        assert "Cleared" in user.told


async def test_search_explain_and_jumps(tmp_path, config):
    builder = working_session(4)
    builder.compact("Nothing much.")
    builder.prompt("now find out why the build is so very slow")
    builder.tool("Bash", "boom", error=True, command="make")
    builder.tool("Bash", "log line\n" * 9_000, command="cat big.log")
    builder.reply("done")
    async with viewing(builder.write(tmp_path), config) as user:
        screen = user.screen
        for key, lands in (("ctrl+e", 5), ("b", -1), ("ctrl+f", 6), ("left_square_bracket", 5)):
            await user.press(key)
            assert screen.state.cursor == lands
        await user.press("slash")
        await user.answer("file-")
        assert "3 hits; the model still sees 0" in user.text
        await user.press("enter", "n")
        assert (screen.state.cursor, "history" in user.text) == (2, True)
        await user.press("end", "3")
        assert all(each in user.text for each in ("command output", "spike", "Bash cat big.log"))
        await user.press("tab", "down", "down", "down", "down", "x", "enter")
        assert (screen.state.cursor, "clear 1 result" in user.text) == (6, True)
        await user.press("l")
        assert "PROMPT-1" in user.text
        await user.press("escape", "v", "v", "v", "t")
        await user.until("Cost per turn")


async def test_a_subagent_opens_from_its_call_and_any_record_as_json(tmp_path, config):
    builder = Builder()
    builder.prompt("delegate")
    builder.tool("Agent", "report", shown={"agentId": "a1"}, description="look around")
    path, agent = builder.write(tmp_path), working_session(7, seed=1)
    for record in agent.records:
        record["isSidechain"] = True
    agent.write(path.with_suffix("") / "subagents/agent-a1.jsonl")
    async with viewing(path, config) as user:
        await user.press("enter", "down", "left_curly_bracket", "y")
        assert '"parentUuid"' in user.app.clipboard
        await user.press("o")
        await user.until("Round 7 ")
        assert "subagent" in user.text


async def test_a_damaged_session_offers_its_repair(tmp_path, config):
    builder = working_session(8)
    builder.records[13]["parentUuid"] = "gone"
    async with viewing(builder.write(tmp_path), config) as user:
        await user.until("damaged")
        await user.press("exclamation_mark", "y")
        await user.until("Repaired")
        repaired = user.screen.path
        assert rounds_in(repaired) == list(range(1, 9))
        await user.press("u", "y")
        assert not repaired.exists()


async def test_history_is_browsed_and_brought_back(path, config, cli):
    compacted = type(path)(cli("compact", path, "--up-to", 25, "--json").json["output"])
    async with viewing(compacted, config) as user:
        await user.press("4", "space", "slash")
        await user.answer("FILE-17.")
        assert "24 rounds removed, 2 chosen" in user.text
        await user.press("p")
        assert rounds_in(await write(user))[:3] == [1, 17, 25]


async def test_memories_are_extracted_added_searched_and_forgotten(tmp_path, config):
    builder = working_session(3)
    builder.prompt("Always use TypeScript for new files.")
    builder.reply("Noted.")
    async with viewing(builder.write(tmp_path), config) as user:
        await user.press("m", "G", "enter", "a")
        await user.answer("The API lives in api/")
        await user.press("enter", "slash")
        await user.answer("typescript")
        assert ("Always use TypeScript" in user.text, "lives in" in user.text) == (True, False)
        await user.press("delete", "y", "y")
        assert ("TypeScript" in user.app.clipboard, "lives in api/" in user.app.clipboard) == (False, True)


async def test_help_and_palette_come_from_the_same_keys(path, config):
    async with viewing(path, config, (120, 70)) as user:
        await user.press("question_mark")
        assert "Summarise everything" in user.text
        await user.press("escape")
        await user.pilot.press("ctrl+p", *"Summarise every")
        await user.until("key: F")
        await user.pilot.press("enter")
        await user.until("summarise 1–30")


HOSTILE = "[/x] [k=1,j=2] [bold red]A[/] [@click=app.quit]B[/] $var [b"
ESCAPES = "\x1b[?1049h\x1b[?1000h\x1b]52;c;eA==\x07\x9b2J\u202e\x1bP"


async def test_text_parsed_as_markup(tmp_path, config):
    await assert_text_stays_text_on_every_screen(tmp_path, config, HOSTILE)


async def test_terminal_escapes(tmp_path, config):
    await assert_text_stays_text_on_every_screen(tmp_path, config, ESCAPES)


async def assert_text_stays_text_on_every_screen(tmp_path, config, text):
    builder = Builder(model=text, cwd=f"/p/{text}")
    for _ in range(2):
        builder.prompt(f"Always use {text}", timestamp=text)
        for _ in range(3):
            builder.tool(text, text * 20, error=True, say=text, shown={"stdout": text}, command=text)
        builder.read(f"/{text}.py", text)
        builder.compact(text, trigger=text)
    builder.prompt(text)
    builder.tool("Bash", text, command=text)
    builder.reply(text)
    builder.note("custom-title", customTitle=text)
    async with viewing(builder.write(tmp_path), config, (160, 45)) as user:
        assert text is ESCAPES or HOSTILE in user.text
        tours = "ctrl+f,up enter { escape,3 escape,c escape,C escape,4 escape,l escape,"
        tours += "m G enter escape,i escape,home,t,F p down w y y"
        for key in tours.replace(",", " ").split():
            await user.press(key)
            assert not any(each in user.text + user.told + user.app.clipboard for each in "\x1b\x9b\x07\u202e")
        assert "on the clipboard" in user.text
        assert text in said(user.screen.path)


@pytest.mark.parametrize("size", [(10, 3), (40, 10)])
async def test_a_tiny_terminal_and_a_resize(path, config, size):
    async with viewing(path, config, size) as user:
        for key in "up s v v v z p escape 3 escape c escape i escape enter escape question_mark escape".split():  # noqa: SIM905
            await user.press(key)
        await user.pilot.resize_terminal(80, 24)
        await user.until("summarise 1–28")


async def test_every_key_works_on_a_session_with_no_round(tmp_path, config):
    builder = Builder()
    builder.prompt("hello?")
    async with viewing(builder.write(tmp_path), config) as user:
        screen = user.screen
        for key in (each.key.split(",")[0] for group in screen.key_groups() for each in group.bindings):
            await user.press(key)
            while user.screen is not screen:
                await user.press("escape")
        await user.press("1")
        assert "No reply yet" in user.text


async def test_a_range_holds_the_rows_between_its_ends(tmp_path, config):
    session = working_session(4)
    session.compact()
    for number in (5, 7):
        session.prompt(f"PROMPT-{number}")
        session.read(f"/home/dev/app/late_{number}.py", "x = 1\n" * 500)
        session.reply("Done.")
    session.prompt("not answered")
    async with viewing(session.write(tmp_path), config) as user:
        screen = user.screen
        await user.go_to(7)
        await user.press("r", "end", "D")
        assert set(screen.state.editor.plan.kept) == {-1, 5, 6}
        await user.press("0")
        await user.go_to(5)
        await user.press("r", "up")
        assert set(screen.state.selected) == {-1, 5}
        await user.press("escape", "down", "t", "D")
        assert set(screen.state.editor.plan.kept) == {-1, 7, 8}
        await user.press("P")
        assert screen.state.editor.plan.pins == {5, 6}
        await user.press("P")
        assert not screen.state.editor.plan.pins


async def test_a_hit_shows_its_match_on_a_narrow_screen(tmp_path, config):
    session = working_session(2)
    session.read("/home/dev/app/long.py", "before " * 30 + "haystack_needle" + " after" * 30)
    async with viewing(session.write(tmp_path), config, (80, 24)) as user:
        await user.press("slash")
        await user.answer("HAYSTACK_NEEDLE")
        assert any("live" in line and "haystack_needle" in line for line in user.text.splitlines())


async def test_the_preview_fixes_the_split(path, config):
    async with viewing(path, config) as user:
        await user.press("up", "s", "p", "escape")
        assert ("summarise 1–28" in user.text, "s fixes it" in user.text) == (True, False)


async def test_quitting_asks_before_it_loses_edited_text(path, config):
    async with viewing(path, config) as user:
        await user.press("enter", "e")
        user.screen.query_one("TextArea").text = "Mine."
        await user.press("ctrl+s", "q")
        assert "Leave it behind?" in user.screen.question
        await user.press("n", "escape")
        assert "edit 1 block" in user.text


async def test_a_far_blocking_line_does_not_flatten_the_chart(tmp_path, config):
    path = working_session(5, model="claude-opus-5-5", context=290_000).write(tmp_path)
    async with viewing(path, config, (160, 45)) as user:
        assert ("↑ blocking 977K" in user.text, "┄ auto-compact 367K" in user.text) == (True, True)


async def test_the_plan_bar_says_still_over_whenever_the_write_would(tmp_path, config, cli):
    builder = Builder(model="claude-haiku-4-5", context=168_000)
    builder.prompt("go")
    for _ in range(4):  # It goes on past the usual threshold, which puts the window in doubt.
        builder.tool("Bash", "ok\n" * 300, command="make")
    path = builder.write(tmp_path)
    assert "still over the usual auto-compact line" in cli("compact", path, "--drop", "4:4", "--dry-run").err
    async with viewing(path, config, (120, 35)) as user:
        await user.press("D")
        await user.until(lambda: "Plan:" in user.text)
        assert "still over" in user.text


async def test_a_fresh_copy_of_an_old_session_is_not_live_until_it_grows(tmp_path, config):
    builder = working_session(3)
    path = builder.write(tmp_path)
    async with viewing(path, config, (120, 35)) as user:
        assert "● live" not in user.text
        builder.prompt("more")
        builder.reply("Done.")
        with path.open("ab") as file:
            file.write(b"".join(builder.lines())[file.tell() :])
        await user.until("● live")


async def test_what_a_plugins_clearing_removed_can_be_listed(tmp_path, config):
    builder = working_session(4)
    compact_by_plugin(builder, list(builder.records), texts=[], clear=True)
    async with viewing(builder.write(tmp_path), config) as user:
        await user.press("l")
        await user.until("What the last compaction removed")


async def test_a_redaction_holds_in_a_subagents_transcript_and_one_found_nowhere_is_taken_back(tmp_path, config):
    builder = working_session(4)
    for record in builder.records:
        record["isSidechain"] = True
    async with viewing(builder.write(tmp_path / "agent-abc.jsonl"), config) as user:
        for text, told in (("FILE-2", "A write takes it out"), ("NOWHERE", "is nowhere in the session")):
            await user.press("R")
            await user.answer(text)
            await user.until(told)
        assert user.screen.state.editor.plan.redactions == ("FILE-2",)


async def test_the_conversation_does_not_call_a_result_cleared_once_its_round_is_pinned(tmp_path, config):
    async with viewing(working_session(5).write(tmp_path), config, (160, 70)) as user:
        await user.go_to(2)
        await user.press("x", "2")
        await user.until("cleared in the plan")
        await user.press("P")
        await user.until(lambda: "cleared in the plan" not in user.text)

"""The list of sessions in the app: its filter, its order, and the copies that inspector wrote."""

import os
import re
import time
from datetime import UTC, datetime

from inspector.ui.screens.sessions import SessionsScreen
from tests.support.app_driver import using
from tests.support.builder import Builder, working_session


def listing(folder, config, size=(80, 24)):
    return using(config, lambda: SessionsScreen([folder], config, folder), size)


def session(folder, title, seed, days_old=0, **options):
    builder = Builder(seed=seed, **options)
    builder.prompt(title)
    builder.reply("Done.")
    path = builder.write(folder)
    os.utime(path, (0, time.time() - days_old * 86_400))
    return path


def titles(user):
    return [row.overview.title for row in user.screen.rows.rows]


async def test_the_list_filters_at_each_key_and_sorts_by_a_heading(tmp_path, config):
    session(tmp_path, "Port the importer", 1, days_old=1, cwd="/work/shop")
    session(tmp_path, "Paint the shop", 2, days_old=20, cwd="/work/site", context=150_000)
    async with listing(tmp_path, config) as user:
        await user.until(lambda: "2 sessions" in user.text and "reading" not in user.text)
        await user.press("slash", "p", "a", "i")
        assert titles(user) == ["Paint the shop"]
        for typed in ("project:SHOP", "since:7d", "client:claude importer"):
            await user.press("escape", "slash")
            await user.answer(typed)
            assert titles(user) == ["Port the importer"]
        await user.press("escape")
        assert titles(user) == ["Port the importer", "Paint the shop"]
        await user.pilot.click("#sessions", offset=(user.text.splitlines()[1].index("of limit"), 0))
        await user.until("sorted by fullest")
        assert titles(user) == ["Paint the shop", "Port the importer"]
        assert "of 167K before auto-compact · nearly full" in user.text


async def test_our_copies_stand_under_their_source_and_are_not_live(tmp_path, config, cli):
    source = working_session(12).write(tmp_path)
    other = session(tmp_path, "Running now", 5)
    now = datetime.now(UTC).isoformat()
    other.write_text(re.sub(r'(?<="timestamp":) ?"[^"]+"', f'"{now}"', other.read_text("utf-8")), "utf-8")
    assert cli("compact", source, "--up-to", 8, "--output", tmp_path / "copy.jsonl").code == 0
    async with listing(tmp_path, config) as user:
        await user.until(lambda: "3 sessions" in user.text and "reading" not in user.text)
        assert [(row.file.path.name, row.depth) for row in user.screen.rows.rows] == [
            (source.name, 0),
            ("copy.jsonl", 1),
            (other.name, 0),
        ]
        lines = user.text.splitlines()[2:5]
        assert "└ compacted copy: " in lines[1]
        assert ["● live" in line for line in lines] == [False, False, True]


async def test_the_report_covers_the_filter_and_opens_the_worst_case(tmp_path, config):
    wasteful = working_session(2, size=100, cwd="/work/shop")
    wasteful.prompt("Read the log")
    wasteful.read("/work/shop/big.log", "line of the log\n" * 6_000)
    wasteful.reply("Read.")
    path = wasteful.write(tmp_path)
    session(tmp_path, "Elsewhere", 7, cwd="/work/site")
    async with listing(tmp_path, config) as user:
        await user.until("2 sessions")
        await user.press("slash")
        await user.answer("project:shop")
        await user.press("dollar_sign")
        await user.until("1 session cost")
        assert "large tool results" in user.text
        await user.press("enter", "enter")
        await user.until(lambda: user.screen.tab_bar.open_title == "Conversation")
        assert (user.screen.path, user.screen.state.cursor) == (path, 3)
        await user.press("escape", "escape", "right")
        assert "2026-03-02" in user.text
        await user.press("at")
        await user.until("the last 30 days")
        await user.until("There are none in this period")

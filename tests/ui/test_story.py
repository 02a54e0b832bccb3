"""The main job, from the list of sessions to the command that resumes."""

import shlex

from inspector.transcript.discovery import session_folders
from inspector.transcript.reader import open_session
from inspector.ui.screens.sessions import SessionsScreen
from tests.compaction.test_writing import rounds_in, said
from tests.support.app_driver import using, viewing
from tests.support.builder import Builder, working_session


def dashboard(config, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    return using(config, lambda: SessionsScreen(session_folders(config), config, scratch))


def go_on(builder, rounds):
    for number in rounds:
        builder.read(f"/home/dev/app/m{number}.py", "value = compute(x)\n" * 104, say=f"ROUND-{number}.")


async def test_watch_split_preview_write(config, home, tmp_path, cli):
    folder, builder = home / ".claude/projects/-home-dev-app", Builder()
    working_session(3, seed=9).write(folder)
    builder.prompt("Port the importer, and never touch legacy/")
    go_on(builder, range(1, 121))
    async with dashboard(config, tmp_path) as user:
        await user.until("1 session ")
        source = builder.write(folder)
        await user.until(lambda: "Port the importer" in user.text.splitlines()[2])
        await user.press("enter")
        await user.until("Round 120")
        assert "room left" in user.text
        go_on(builder, range(121, 161))
        with source.open("ab") as file:
            file.write(b"".join(builder.lines())[file.tell() :])
        await user.until("Round 160")
        assert all(
            each in user.text
            for each in ("● live", "nearly full", "low on room 147K (warning/error level)", "blocking 177K")
        )

        await user.go_to(140)
        await user.press("s")
        assert "summarise 1–139, keep 140–160" in user.text
        assert "cache: rebuilt" in user.text
        await user.press("d")
        assert ("summarise 140–160, keep 1–139" in user.text, "cache: kept" in user.text) == (True, True)
        await user.press("d", "p")
        await user.until("9 Optional Next Step")
        await user.press(*["down"] * 5)
        assert "never touch legacy/" in user.screen.panes.text_area.text

        before = source.read_bytes()
        await user.press("w", "y")
        await user.until("on the clipboard")
        written, command = user.screen.path, shlex.split(user.app.clipboard)
    assert command == ["cd", "/home/dev/app", "&&", "claude", "--resume", written.stem]
    assert (written.parent, rounds_in(written), source.read_bytes()) == (folder, list(range(140, 161)), before)
    assert "never touch legacy/" in said(written)
    assert cli("status", written, "--json").json["context_tokens"] < open_session(source).peak / 3
    assert written.stem in user.app.parting_words


async def test_with_no_sessions_the_samples_are_offered_on_a_copy(config, home, tmp_path):
    async with dashboard(config, tmp_path) as user:
        await user.until(lambda: "synthetic samples" in user.text and len(user.screen.rows.rows) == 3)
        await user.press("enter")
        await user.until(lambda: user.screen.state.snapshot)
        await user.press("F", "w")
        await user.until("Write it as a new session")
        await user.press("y")
        await user.until("temporary copy")
        assert user.screen.path.parent == tmp_path / "scratch"
    assert [path for path in home.rglob("*") if path.is_file()] == []


async def test_the_dashboard_filters_sorts_and_rings(config, home, tmp_path):
    folder = home / ".claude/projects/p"
    full = working_session(3, seed=1, cwd="/full", context=140_000)
    full.write(folder)
    working_session(3, seed=2, cwd="/small").write(folder)
    async with dashboard(config, tmp_path) as user:
        await user.until(lambda: "2 sessions" in user.text and "reading" not in user.text)
        await user.press("O")
        assert [row.overview.project for row in user.screen.rows.rows] == ["full", "small"]
        await user.press("B", "slash")
        await user.answer("smal")
        assert [row.overview.project for row in user.screen.rows.rows] == ["small"]
        full.prompt("more")
        full.reply("more", context=150_000)
        full.write(folder)
        await user.until(lambda: "nearly full" in user.told)


async def test_following_pauses_while_the_cursor_is_away_and_survives_deletion(config, tmp_path):
    builder = working_session(5)
    path = builder.write(tmp_path / "s.jsonl")
    async with viewing(path, config) as user:
        await user.press("up")
        builder.prompt("more")
        builder.reply("ARRIVED")
        builder.write(path)
        await user.until("ARRIVED")
        assert user.screen.state.cursor == 4
        await user.press("end")
        assert (user.screen.state.cursor, user.screen.state.following) == (6, True)
        path.unlink()
        await user.until("unreadable now")
        working_session(2, seed=3).write(path)
        await user.until(lambda: "unreadable" not in user.text and user.screen.state.cursor == 2)

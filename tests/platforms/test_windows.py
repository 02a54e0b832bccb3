"""The main job on Windows, and each thing that differs there. On Linux, .ci/wine runs this file under Wine."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from inspector.errors import Refused
from inspector.transcript import shells
from inspector.ui.editor import edit_outside
from tests.support.app_driver import viewing
from tests.support.builder import working_session
from tests.support.fake_api import FakeApi, summary_reply
from tests.support.files import settled

ROOT = Path(__file__).parents[2]
# These are read on import, before each test's environment is scrubbed. Wine finds its libraries through WINE*.
SYSTEM_VARIABLES = {name: value for name, value in os.environ.items() if name.startswith(("COMSPEC", "PATHEXT", "WIN"))}
CMD = SYSTEM_VARIABLES["COMSPEC"]
PRINT_ARGUMENTS = "import json, os, sys; print(json.dumps([os.getcwd(), *sys.argv[1:]]))"


@pytest.fixture(autouse=True)
def windows_variables(home, monkeypatch):
    for name, value in SYSTEM_VARIABLES.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home / "AppData"))


@pytest.fixture
def system_clipboard():
    """The real one, in place of the stand-in that other tests get."""
    import pyperclip

    before = pyperclip.paste()
    pyperclip.copy("something else")
    yield pyperclip
    pyperclip.copy(before)


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "日本語 & co").mkdir()
    return path


@pytest.fixture
def source(project, folder):
    return settled(working_session(8, cwd=str(folder)).write(project))


def inspector(*arguments):
    """Runs the command in a process of its own, and returns what it prints to a pipe."""
    command = [sys.executable, "-m", "inspector", *map(str, arguments)]
    run = subprocess.run(command, input=b"", capture_output=True, check=False)
    assert run.returncode == 0, run.stderr
    return run.stdout.decode("utf-8")


def install_script(name, code, folder, monkeypatch):
    """Puts a Python program on the PATH as npm and VS Code do it: as NAME.cmd, beside a NAME for POSIX shells."""
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.py").write_text(code)
    (folder / f"{name}.cmd").write_text(f'@"{sys.executable}" "%~dp0{name}.py" %*\n')
    (folder / name).write_text("#!/bin/sh\n")
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def run_in_cmd(line):
    run = subprocess.run(f'"{CMD}" /d /s /c "{line}"', input=b"", capture_output=True, check=False)
    assert run.returncode == 0, (line, run.stdout, run.stderr)
    return json.loads(run.stdout)


def test_a_new_session_is_written_checked_and_undone(cli, source):
    before = source.read_bytes()
    written = Path(cli("compact", source, "--up-to", 6, "--json").json["output"])
    assert {each["session_id"] for each in cli("list", "--json").json} == {source.stem, written.stem}
    text = written.read_bytes()
    assert (b"\r" in text, b"ROUND-7." in text, b"FILE-1." in text) == (False, True, False)
    assert cli("check", written, "--json").json["faults"] == []
    assert cli("undo", written).code == 0
    assert (written.exists(), source.read_bytes()) == (False, before)


def test_a_write_in_place_appends_and_is_undone(cli, source):
    before, size = source.read_bytes(), cli("status", source, "--json").json["context_tokens"]
    assert cli("compact", source, "--up-to", 6, "--in-place").code == 0
    appended = source.read_bytes().removeprefix(before)
    assert (b"compact_boundary" in appended, b"\r" in appended, b"FILE-1." in appended) == (True, False, False)
    assert cli("status", source, "--json").json["context_tokens"] < size
    assert cli("undo", source).code == 0
    assert source.read_bytes() == before


async def test_the_app_follows_splits_previews_writes_and_undoes(project, folder, config, system_clipboard):
    builder = working_session(8, cwd=str(folder))
    source = builder.write(project)
    async with viewing(source, config) as user:
        builder.prompt("more")
        builder.reply("ARRIVED")
        with source.open("ab") as file:
            file.write(b"".join(builder.lines())[file.tell() :])
        await user.until("ARRIVED")
        before = settled(source).read_bytes()

        await user.go_to(6)
        await user.press("s", "p")
        await user.until("Optional Next Step")
        await user.press("w", "y")
        await user.until("on the clipboard")
        written = user.screen.path
        assert (b"ROUND-7." in written.read_bytes(), b"FILE-1." in written.read_bytes()) == (True, False)
        assert all(each in system_clipboard.paste() for each in (str(folder), f"claude --resume {written.stem}"))
        await user.press("u", "y")
        await user.until(lambda: not written.exists())

        await user.press("W", "y")
        await user.until("on the clipboard")
        assert b"compact_boundary" in source.read_bytes().removeprefix(before)
        await user.press("u", "y")
        await user.until(lambda: source.read_bytes() == before)


def test_piped_output_is_utf_8(cli, source, folder):
    line = cli("status", source, "--line").out.strip()
    assert not line.isascii()
    assert inspector("status", source, "--line").strip() == line
    assert str(folder) in inspector("compact", source, "--all")


@pytest.mark.parametrize("arguments", [("status",), ("show", "1:8"), ("rounds", "--csv")])
def test_a_closed_pipe_ends_the_command_silently(source, arguments):
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    command = [sys.executable, "-m", "inspector", arguments[0], source, *arguments[1:]]
    run = subprocess.run(command, input=b"", stdout=writing_end, stderr=subprocess.PIPE, check=False)
    os.close(writing_end)
    assert (run.returncode, run.stderr) == (141, b"")


@pytest.mark.parametrize("editor", ["code --wait", '"{}" --wait', "'{}' --wait", "{}"])
def test_an_editor_starts(editor, tmp_path, monkeypatch, config):
    programs = tmp_path / "Program Files"
    install_script("code", "import sys; open(sys.argv[-1], 'a').write('EDITED')", programs, monkeypatch)
    settings = SimpleNamespace(env={"EDITOR": editor.format(programs / "code.cmd")})
    assert edit_outside(SimpleNamespace(suspend=nullcontext), "日本語\n", settings) == "日本語\nEDITED"


def test_a_missing_editor_is_named():
    with pytest.raises(Refused, match="no-such-editor did not start"):
        edit_outside(SimpleNamespace(suspend=nullcontext), "", SimpleNamespace(env={"EDITOR": "no-such-editor"}))


def test_the_resume_command_runs_in_cmd(cli, source, folder, tmp_path, monkeypatch):
    install_script("claude", PRINT_ARGUMENTS, tmp_path / "npm", monkeypatch)
    (tmp_path / "npm/claude").unlink()  # Wine's cmd.exe, unlike Windows', would try to run it.
    monkeypatch.setattr(shells, "_shell_among_parents", lambda: shells.CMD)
    output = tmp_path / "my sessions/it's (smaller).jsonl"
    command = cli("compact", source, "--up-to", 6, "--output", output, "--json").json["resume"]
    assert run_in_cmd(command) == [str(folder), "--resume", str(output)]


def test_the_resume_command_suits_the_shell_that_started_us(source, tmp_path, monkeypatch):
    """A copy of Python stands in for PowerShell, which Wine lacks. It starts us through a wrapper script."""
    python_home = Path(sys.base_prefix)
    monkeypatch.setenv("PATH", f"{python_home}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONHOME", str(python_home))
    powershell = shutil.copy(python_home / "python.exe", tmp_path / "pwsh.exe")
    wrapped = [CMD, "/c", sys.executable, "-m", "inspector", "compact", source, "--all", "--json"]
    launcher = [powershell, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
    run = subprocess.run([*launcher, *wrapped], input=b"", capture_output=True, check=True)
    assert json.loads(run.stdout)["resume"].startswith("cd -LiteralPath '")


def test_only_a_client_that_still_runs_blocks_a_write_in_place(cli, source, home):
    registration = home / ".claude/sessions/1.json"
    registration.parent.mkdir()
    note = {"pid": os.getpid(), "sessionId": source.stem}
    registration.write_text(json.dumps(note | {"startedAt": int(time.time() * 1000)}))
    assert f"process {os.getpid()}" in cli("compact", source, "--all", "--in-place").err
    registration.write_text(json.dumps(note | {"startedAt": int((time.time() - 86_400) * 1000)}))
    assert cli("compact", source, "--all", "--in-place").code == 0
    assert cli("undo", source).code == 0


def test_the_api_writes_a_summary(cli, source, monkeypatch):
    with FakeApi() as api:
        for name, value in api.env.items():
            monkeypatch.setenv(name, value)
        assert "MODEL-1" in cli("compact", source, "--all", "--summarizer", "api", "--json").json["summary"]


def test_a_claude_that_npm_installed_writes_a_summary(cli, source, tmp_path, monkeypatch):
    result = {"type": "result", "is_error": False, "num_turns": 1, "stop_reason": "end_turn", "result": summary_reply()}
    code = f"import sys; assert 'ROUND-7.' in sys.stdin.read(); print({json.dumps(result)!r})"
    install_script("claude", code, tmp_path / "npm", monkeypatch)
    assert "MODEL-1" in cli("compact", source, "--all", "--summarizer", "claude", "--json").json["summary"]

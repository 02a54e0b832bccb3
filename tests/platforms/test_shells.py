"""Commands for the user to paste. Those for cmd.exe are also run, in test_windows.py."""

import json
import subprocess
import sys

import pytest

from inspector.transcript.shells import CMD, POSIX, POWERSHELL


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_steps_run_in_the_folder_and_stop_at_the_first_failure(tmp_path):
    (folder := tmp_path.resolve() / "it's $HOME; & `more`").mkdir()
    show = [sys.executable, "-c", "import json, os, sys; print(json.dumps([os.getcwd(), sys.argv[1]]))", "$(a) 'b'"]
    line = POSIX.command_line([show, ["false"], ["echo", "too far"]], str(folder))
    run = subprocess.run(["sh", "-c", line], capture_output=True, check=False)
    assert (run.returncode, json.loads(run.stdout)) == (1, [str(folder), "$(a) 'b'"])


def test_powershell_takes_the_folder_literally_and_stops_at_a_failure(tmp_path):
    line = POWERSHELL.command_line([["one", "it’s $x"], ["two"]], str(tmp_path / "[id]"))
    assert line == f"cd -LiteralPath '{tmp_path / '[id]'}'; if ($?) {{ one 'it’’s $x'; if ($?) {{ two }} }}"


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("a & b", '"a & b"'),
        ("C:\\", '"C:\\\\"'),
        ("%PATH%", '"\ufffdPATH%"'),
        ("My%20App", '"My%20App"'),
        ('a" & calc & "', '"a\ufffd & calc & \ufffd"'),
    ],
)
def test_cmd_acts_on_nothing_in_a_word(word, quoted):
    assert CMD.command_line([["claude", word]]) == f"claude {quoted}"


@pytest.mark.parametrize("shell", [POSIX, POWERSHELL, CMD])
def test_a_folder_that_cannot_be_quoted_is_left_out(shell, tmp_path):
    assert shell.command_line([["claude"]], f"{tmp_path}\ncalc") == "claude"

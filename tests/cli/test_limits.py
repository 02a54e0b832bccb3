"""What is no input at all, what is too much of it, and output that has nowhere to go."""

import os
import random
import signal
import subprocess
import sys
from functools import partial

import psutil
import pytest

from inspector.transcript.lines import MAX_FILE_BYTES, MAX_LINE_BYTES, MAX_NESTING
from tests.support import victim
from tests.support.files import assert_one_line

ODD_FILES = {
    "fifo": os.mkfifo,
    "device": lambda path: path.symlink_to("/dev/zero"),
    "folder": os.mkdir,
    "loop": lambda path: path.symlink_to(path),
    "binary": lambda path: path.write_bytes(random.Random(0).randbytes(20_000)),
    "sparse": lambda path: path.touch() or os.truncate(path, 4 * 2**30),
}


def capped(*words, megabytes=300):
    def cap():
        signal.alarm(60)  # A hang fails the test, and does not stop the suite.
        limit = psutil.Process().memory_info().vms + megabytes * 2**20
        victim.resource.setrlimit(victim.resource.RLIMIT_AS, (limit, limit))

    return victim.run(victim.command(*words), cap)


@pytest.mark.parametrize("kind", ODD_FILES)
def test_an_odd_file_gets_one_line_wherever_it_is_named(source, tmp_path, monkeypatch, cli, kind):
    ODD_FILES[kind](odd := tmp_path / "odd.jsonl")
    assert cli("compact", source, "--all", "--dry-run").code == 0
    for words in (
        ("status", odd),
        ("undo", odd),
        ("compact", source, "--all", "--summary-file", odd),
        ("compact", source, "--plan", odd),
        ("compact", source, "--strategy", "session-memory", "--notes", odd),
    ):
        assert_one_line(capped(*words), 2, "odd.jsonl")
    for option in ("--output", "--save-plan"):
        assert_one_line(capped("compact", source, "--all", option, odd), 1, "already exists")
    monkeypatch.setenv("INSPECTOR_CONFIG", str(odd))
    assert_one_line(capped("status", source), 2, "odd.jsonl")


def test_a_summary_can_come_from_a_pipe(source, cli):
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as pipe:
        pipe.write("My summary.")
    with os.fdopen(reading):
        outcome = cli("compact", source, "--all", "--summary-file", f"/dev/fd/{reading}", "--json")
    assert outcome.json["summary"] == "My summary."


@pytest.mark.parametrize(("size", "cause"), [(MAX_FILE_BYTES + 1, "8 GiB"), (2 * MAX_LINE_BYTES, "64 MiB")])
def test_too_much_is_refused_under_a_memory_cap(source, size, cause):
    os.truncate(source, size)
    assert_one_line(capped("status", source), 2, cause)


def test_running_out_of_memory_is_one_line(source):
    os.truncate(source, MAX_LINE_BYTES - 1)
    assert_one_line(capped("status", source, megabytes=20), 1, "out of memory")


@pytest.mark.parametrize("depth", [MAX_NESTING + 1, 1_000_000])
def test_a_line_that_is_nested_too_deeply_is_skipped_and_named(source, depth):
    source.write_bytes(source.read_bytes() + b'{"a":' + b"[" * depth + b"]" * depth + b"}\n")
    outcome = capped("status", source, "--json")
    assert outcome.json["rounds"] == 7
    assert "nested over 1,024 deep" in outcome.err


@pytest.mark.parametrize(
    ("words", "closed", "code"),
    [(["rounds"], "stdout", 141), (["rounds"], "stderr", 0), (["status", "--help"], "stdout", 141)],
)
def test_a_closed_pipe_is_no_error(source, words, closed, code):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, closed: pipe}
        done = subprocess.run([sys.executable, "-m", "inspector", *words, source], **streams, check=False)
    assert done.returncode == code
    assert b"Error" not in (done.stderr or b"")


def test_ctrl_c_is_silent(source):
    words = [sys.executable, "-m", "inspector", "compact", source, "--all", "--summary-file", "/dev/stdin"]
    # A shell starts background jobs with SIGINT ignored, and Python would inherit that.
    heed_it = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=heed_it) as process:
        process.stdin.write(b"x" * 2**20)  # More than a pipe holds, so the command has begun to read.
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)

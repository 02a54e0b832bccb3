"""Under any limit on memory, a command either gives its usual result, or says in one line that memory ran out."""

import json
import os
import select
import subprocess
import sys
from contextlib import suppress

import pytest

from inspector.text import ESCAPE_SEQUENCE
from tests.bench.inputs import grow
from tests.support.builder import working_session
from tests.support.files import assert_one_line, contents, settled

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on the address space")

LINE_MEGABYTES = 8
TAKES_TERMINAL, GIVES_TERMINAL_BACK = "\x1b[?1049h", "\x1b[?1049l"
# The limit is what the process has after it has started, and so many megabytes more. It is set before anything is read.
CAPPED = """
import psutil, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**40,) * 2)  # Whether there is a limit is noted at the first import.
from inspector.cli.main import run
if spare := float(sys.argv.pop(1)):
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + int(spare * 2**20),) * 2)
run()
"""


@pytest.fixture
def large(tmp_path):
    """A sound session whose last result is very large. One emoji makes each of its characters take four bytes."""
    path = tmp_path / "sessions" / "large.jsonl"
    grow(path, rounds=5, scale=0.01)
    records = [json.loads(line) for line in path.read_bytes().splitlines()]
    result = next(record for record in reversed(records) if "toolUseResult" in record)
    result["message"]["content"][0]["content"] = "😀\n" + "x" * (LINE_MEGABYTES * 2**20)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def capped(spare_megabytes, *words):
    command = [sys.executable, "-c", CAPPED, str(spare_megabytes), *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def ran_out(outcome):
    if "out of memory" not in outcome.stderr:
        return False
    assert (outcome.returncode, outcome.stdout) == (1, "")
    assert outcome.stderr.splitlines()[-1].startswith("inspector: out of memory")  # Warnings may come before it.
    assert "Error" not in outcome.stderr
    return True


@pytest.mark.parametrize("command", ["status", "check"])
def test_a_large_line_is_never_taken_for_damage(large, command):
    usual = capped(0, command, large, "--json")
    outcomes = [capped(spare, command, large, "--json") for spare in (15, 40, 75, 400)]
    assert ran_out(outcomes[0])
    assert not ran_out(outcomes[-1])
    for outcome in outcomes:
        assert ran_out(outcome) or (outcome.returncode, outcome.stdout) == (usual.returncode, usual.stdout)


def test_a_write_has_the_large_line_or_leaves_nothing(large):
    output, written = large.with_name("out.jsonl"), []
    for spare in (15, 80, 120, 600):
        outcome = capped(spare, "compact", large, "--up-to", 3, "--output", output)
        written.append(not ran_out(outcome))
        if written[-1]:
            assert outcome.returncode == 0, outcome.stderr
            assert b"x" * (LINE_MEGABYTES * 2**20) in output.read_bytes()
            output.unlink()
        assert list(large.parent.iterdir()) == [large]
    assert (written[0], written[-1]) == (False, True)


@pytest.mark.parametrize("depth", [20, 500, 1_000])
def test_damage_is_never_taken_for_a_lack_of_memory(source, cli, depth):
    source.write_bytes(source.read_bytes() + b"[" * depth + b"\n")
    outcome = cli("status", source, "--json")
    assert outcome.code == 0
    assert "is not a JSON record" in outcome.err


def test_no_room_for_a_thread_is_one_line(source, cli, monkeypatch):
    def start_a_thread(*_, **__):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr("inspector.transcript.reader.Reader.read", start_a_thread)
    assert_one_line(cli("status", source), 1, "out of memory")


# Here the limit is set before any of inspector's modules is imported, as `ulimit -v` does.
CAPPED_FROM_THE_START = """
import resource, sys
from inspector.__main__ import run
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + int(sys.argv.pop(1)) * 2**20,) * 2)
run()
"""


def command_capped_from_the_start(spare_megabytes, *words):
    return [sys.executable, "-c", CAPPED_FROM_THE_START, str(spare_megabytes), *map(str, words)]


@pytest.mark.parametrize("spare", [1, 3, 6, 9, 12])
def test_no_room_for_the_imports_is_one_line(source, spare):
    outcome = subprocess.run(command_capped_from_the_start(spare, "status", source), capture_output=True, text=True)
    assert ran_out(outcome)
    assert len(outcome.stderr.splitlines()) == 1


def written_files(folder):
    return {name: data for name, data in contents(folder).items() if data and ".cache" not in str(name)}


@pytest.mark.parametrize(
    "line",
    [
        "compact SESSION --up-to 3 --in-place",
        "restore COMPACTED --round 5",
        "undo COMPACTED",
        "export SESSION OUTPUT",
        "search --all no-such-words",
        "report",
    ],
)
def test_a_command_succeeds_or_leaves_everything_as_it_was(project, home, cli, line):
    paths = []
    for seed in (1, 2):
        session = working_session(4, seed=seed)
        session.prompt("Build it.")
        session.tool("Bash", "one line of the log\n" * 200_000, command="make")
        session.reply("Done.")
        paths.append(settled(session.write(project)))
    assert cli("compact", paths[1], "--all", "--in-place").code == 0
    names = {"SESSION": paths[0], "COMPACTED": settled(paths[1]), "OUTPUT": home / "talk.md"}
    before = written_files(home)
    for spare in (25, 32, 40, 50, 64, 800):
        command = command_capped_from_the_start(spare, *(names.get(word, word) for word in line.split()))
        outcome = subprocess.run(command, capture_output=True, text=True, timeout=60)
        if not ran_out(outcome):
            break
        assert written_files(home) == before
    assert spare > 25
    assert (outcome.returncode, "Traceback" in outcome.stderr) == (0, False), outcome.stderr


@pytest.mark.parametrize("flags", [(), ("--in-place",)])
def test_memory_that_runs_out_over_the_warnings_does_so_before_the_write(source, home, cli, monkeypatch, flags):
    def run_out(_):
        raise MemoryError

    monkeypatch.setattr("inspector.compaction.write.cautions", run_out)
    before = written_files(settled(source).parent)
    outcome = cli("compact", source, "--up-to", 3, *flags)
    assert (outcome.code, "out of memory" in outcome.err) == (1, True)
    assert written_files(source.parent) == before


def run_app(command, stop_at):
    """Return the exit code and all that the app wrote. It is told to quit once it has drawn one of the texts."""
    from tests.bench.terminal import Terminal

    with Terminal(command, os.environ | {"TERM": "xterm-256color"}) as terminal:
        written, has_quit = b"", False
        with suppress(OSError):  # Reading fails once the app has gone.
            while select.select([terminal.side], [], [], 60)[0]:
                written += os.read(terminal.side, 2**16)
                if not has_quit and any(text in written for text in stop_at):
                    terminal.type("q")
                    has_quit = True
        return terminal.process.wait(60), written.decode(errors="replace")


@pytest.mark.parametrize("spare", [50, 95, 110, 130, 190, 400])
def test_the_app_opens_a_large_line_or_says_that_it_cannot(large, spare):
    code, written = run_app(command_capped_from_the_start(spare, large), stop_at=(b"out of memory", b"History"))
    assert written.count(TAKES_TERMINAL) == written.count(GIVES_TERMINAL_BACK)
    last_lines = ESCAPE_SEQUENCE.sub("", written.rpartition(GIVES_TERMINAL_BACK)[2]).strip().splitlines()
    assert (code, [line[:24] for line in last_lines if line != "q"]) in ((0, []), (1, ["inspector: out of memory"]))
    if spare in (50, 400):
        assert ("out of memory" in written) == (spare == 50)


@pytest.mark.parametrize("error", ["MemoryError()", "ImportError('x.so: failed to map segment from shared object')"])
def test_a_worker_that_runs_out_ends_the_app_in_one_line(source, error):
    program = f"""
from inspector.__main__ import run
from inspector.ui.screens.session.feed import SessionFeed
def follow(self):
    raise {error}
SessionFeed.follow = follow
run()
"""
    code, written = run_app([sys.executable, "-c", program, str(source)], stop_at=())
    [line] = ESCAPE_SEQUENCE.sub("", written.rpartition(GIVES_TERMINAL_BACK)[2]).strip().splitlines()
    assert (code, line[:24]) == (1, "inspector: out of memory")


# The limit rises in small steps, so that each request for memory inside the libraries is the one that fails.
EVERY_LIMIT = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**40,) * 2)
from inspector.transcript import safe_json
value = {"content": [eval(sys.argv[2])]}
argument = json.dumps(value, ensure_ascii=False).encode() if sys.argv[1] == "loads" else value
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
for spare in range(1, 400):
    resource.setrlimit(resource.RLIMIT_AS, (size + spare * 2**20, 2**40))
    try:
        result = getattr(safe_json, sys.argv[1])(argument)
        break
    except MemoryError:
        pass
resource.setrlimit(resource.RLIMIT_AS, (2**40,) * 2)
assert spare > 1 and value == (result if sys.argv[1] == "loads" else json.loads(result))
"""


@pytest.mark.parametrize("function", ["loads", "dumps"])
@pytest.mark.parametrize(
    "value", ["'x' * 2**24", "'x\\n' * 2**23", "'é' * 2**23", "{'x' * 2**24: 1}", "[{'a': 'bc', 'd': 1.5}] * 2**17"]
)
def test_no_limit_crashes_the_json_libraries(function, value):
    command = [sys.executable, "-X", "faulthandler", "-c", EVERY_LIMIT, function, value]
    outcome = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert outcome.returncode == 0, outcome.stderr

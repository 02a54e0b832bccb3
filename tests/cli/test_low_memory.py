"""Under any limit on memory, a command either gives its usual result, or says in one line that memory ran out."""

import json
import subprocess
import sys

import pytest

from tests.bench.inputs import grow
from tests.support.files import assert_one_line

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on the address space")

LINE_MEGABYTES = 8
# The limit is what the process has after it has started, and so many megabytes more. It is set before anything is read.
CAPPED = """
import psutil, resource, sys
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

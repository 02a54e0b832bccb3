import os

import pytest

from tests.builder import working_session


def settled(path):
    """As if last written long ago, so that an in-place write need not wait."""
    os.utime(path, (0, 0))
    return path


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_one_line(outcome, code, cause):
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (code, "", 1), outcome.err
    assert cause in outcome.err


@pytest.fixture
def project(home):
    return home / ".claude/projects/-home-dev-app"


@pytest.fixture
def source(project):
    """A session in a client's folder, with one subagent."""
    session = working_session(6, size=3_000)
    session.prompt("Always use tabs, never spaces.")
    session.reply("Noted.")
    path = session.write(project)
    working_session(2, size=100, seed=1).write(path.with_suffix("") / "subagents/agent-a1.jsonl")
    return settled(path)

"""Fixtures and hooks for all tests. Above all, no test sees the real home or the real environment."""

import json
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from inspector.config import load_config
from tests.support.builder import working_session
from tests.support.files import settled
from tests.support.shared import SHARED_VARIABLE

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

NO_SKIPS = bool(os.environ.get("INSPECTOR_TEST_NO_SKIPS"))
KEPT_VARIABLES = ("LANG", "TMPDIR", "SYSTEMROOT", "PYTEST_CURRENT_TEST", "PYTEST_XDIST_WORKER")
KEPT_PREFIXES = ("INSPECTOR_TEST_", "HF_", "SSL_CERT_", "REQUESTS_CA_")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets a throw-away home, a scrubbed environment, and a PATH with no `claude` on it."""
    folders = os.environ.get("PATH", "").split(os.pathsep)
    for name in list(os.environ):
        if name not in (*KEPT_VARIABLES, SHARED_VARIABLE) and not name.startswith(KEPT_PREFIXES):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    (home / ".claude").mkdir(parents=True)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / ".claude"))
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("PATH", os.pathsep.join(each for each in folders if not os.path.lexists(Path(each, "claude"))))
    getattr(time, "tzset", lambda: None)()
    return home


@pytest.fixture(autouse=True)
def system_clipboard(monkeypatch):
    """Stands in for pyperclip, so that no test overwrites what the developer has copied. `text` is what it holds."""
    clipboard = SimpleNamespace(text="", copy=lambda text: setattr(clipboard, "text", text))
    clipboard.paste = lambda: clipboard.text
    monkeypatch.setitem(sys.modules, "pyperclip", clipboard)
    return clipboard


@pytest.fixture
def config(home):
    return load_config()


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


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code in (0, 1), self.err
        assert self.out, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs `inspector ARGUMENT...` in this process."""
    from inspector.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        try:
            code = main([str(each) for each in arguments])
        except SystemExit as stop:
            code = stop.code
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def _fail_if_skipped(report):
    """Turns a skip into a failure where everything that the tests need is meant to be there."""
    if report.skipped and NO_SKIPS:
        report.outcome, report.longrepr = "failed", f"skipped, which CI does not allow: {report.longrepr}"
        vars(report).pop("wasxfail", None)  # pytest does not count a failure that has this attribute.
    return report


def pytest_configure(config):
    # With `--collect-only` no test runs, so syrupy would fail the run for every snapshot being unused.
    if config.option.collectonly:
        config.option.warn_unused_snapshots = True

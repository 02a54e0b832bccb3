"""Real transcripts and real clients, which are not part of the project. Tests that need them skip without them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SHARED_VARIABLE = "INSPECTOR_SHARED"
SHARED = Path(os.environ[SHARED_VARIABLE]).resolve() if os.environ.get(SHARED_VARIABLE) else None
NODE_MODULES = os.environ.get("INSPECTOR_TEST_NODE_MODULES")
ORIGINAL_PATH = os.environ.get("PATH", "")

needs_shared = pytest.mark.skipif(not SHARED, reason=f"{SHARED_VARIABLE} does not name the folder of real transcripts")
needs_clients = pytest.mark.skipif(
    not (SHARED and NODE_MODULES),
    reason=f"needs {SHARED_VARIABLE}, and INSPECTOR_TEST_NODE_MODULES with an npm install of the real clients",
)


def expected():
    return json.loads((SHARED / "corpus/expected.json").read_text()) if SHARED else {}


def corpus_files(format=None, subagents=True, live=False):
    """Parameters for a test over the corpus, as paths. `live` leaves out files with no live round."""
    found = [
        pytest.param(SHARED / "corpus" / name, id=name)
        for name, facts in expected().items()
        if format in (None, facts["format"]) and (subagents or "/subagents/" not in name)
        if facts["live_rounds"] or not live
    ]
    return found or [pytest.param(None, marks=needs_shared)]


def corpus(name):
    return SHARED / "corpus" / f"{name}.jsonl"


def recorded(name):
    return SHARED / "recorded" / f"{name}.jsonl"


def resume(path, window=200_000):
    """Resumes the file in the real client, strictly. Returns the report and the request's messages as JSON text."""
    request = Path(path).with_suffix(".request.json")
    command = [sys.executable, SHARED / "resume_check.py", path, "--client", Path(NODE_MODULES, ".bin/claude")]
    command += ["--window", str(window), "--strict", "--json", "--request", request]
    # The check shadows any other `claude` itself, and needs the tools that lie beside one.
    run = subprocess.run(command, capture_output=True, text=True, env={"PATH": ORIGINAL_PATH}, check=False)
    assert run.stdout, run.stderr
    sent = json.loads(request.read_text()) or {}
    return json.loads(run.stdout) | {"passed": run.returncode == 0}, json.dumps(
        sent.get("messages"), ensure_ascii=False
    )

"""The real Claude Code and pi, from an npm install that INSPECTOR_TEST_NODE_MODULES names. They run only sandboxed."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.request_checks import api_rejections, departures_from_file
from tests.support.sandbox import has_network_namespaces, run_sandboxed

_VARIABLE = "INSPECTOR_TEST_NODE_MODULES"
NODE_MODULES = Path(os.environ[_VARIABLE]).resolve() if os.environ.get(_VARIABLE) else None

needs_clients = pytest.mark.skipif(
    not (NODE_MODULES and has_network_namespaces()),
    reason=f"needs network namespaces, and {_VARIABLE} naming an npm install of the real clients",
)


@dataclass(frozen=True)
class Resumed:
    """What Claude Code did with a transcript and one more prompt."""

    sent: str  # the messages of its request, as JSON text
    auto_compacted: bool  # whether it found the session too large, and compacted it first
    rejections: list[str]  # why the Messages API would have refused the request
    departures: list[str]  # where the request is not what the file says; not looked for after an auto-compaction

    @property
    def problems(self):
        """Everything that keeps this from being a clean resume."""
        return self.rejections + self.departures + (["the client auto-compacted"] if self.auto_compacted else [])


def run_with_claude(module, *arguments):
    """Runs a Python module in the sandbox, with the real Claude Code on its PATH, and returns the JSON it prints."""
    return json.loads(run_sandboxed([sys.executable, "-m", module, *arguments], claude=NODE_MODULES / ".bin/claude"))


def resume(path, window=200_000):
    """Resumes a copy of the file in the real Claude Code, against the fake API. It fails if the client cannot."""
    path = Path(path).resolve()
    outcome = run_with_claude("tests.support.resume_driver", path, window)
    assert not outcome["failure"], f"Claude Code did not resume {path}: {outcome['failure']}"
    messages, auto_compacted = outcome["messages"], outcome["auto_compacted"]
    return Resumed(
        sent=json.dumps(messages, ensure_ascii=False),
        auto_compacted=auto_compacted,
        rejections=api_rejections(messages),
        departures=[] if auto_compacted else departures_from_file(messages, path),
    )


def load_in_pi(*paths):
    """Returns the context that pi's own loader builds from each file. pi rewrites a file of format 1 as it opens it."""
    contexts = json.loads(run_sandboxed(["node", Path(__file__).with_name("load_pi.mjs"), NODE_MODULES, *paths]))
    assert len(contexts) == len(paths) > 0
    return contexts


def run_pi(folder, *runs):
    """Runs `pi -p` in the folder with each list of arguments, and returns the request that each sent."""
    arguments = json.dumps([[str(word) for word in run] for run in runs])
    command = [sys.executable, "-m", "tests.support.pi_driver", NODE_MODULES / ".bin/pi", folder, arguments]
    requests = json.loads(run_sandboxed(command))
    assert len(requests) == len(runs), "pi compacted the session, or sent nothing"
    return requests

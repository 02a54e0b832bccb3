"""The real OpenClaw imports our writes, from an npm install that INSPECTOR_TEST_OPENCLAW_MODULES names."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from inspector.transcript.formats.pi.openclaw_import import TESTED_VERSION
from tests.support.sandbox import has_network_namespaces, run_sandboxed

_VARIABLE = "INSPECTOR_TEST_OPENCLAW_MODULES"
MODULES = Path(os.environ[_VARIABLE]).resolve() if os.environ.get(_VARIABLE) else None


@pytest.mark.skipif(
    not (MODULES and has_network_namespaces()),
    reason=f"needs network namespaces, and {_VARIABLE} naming an npm install of OpenClaw",
)
def test_the_printed_command_imports_a_write_and_resumes_it():
    assert json.loads((MODULES / "openclaw/package.json").read_text())["version"] == TESTED_VERSION
    command = [sys.executable, "-m", "tests.support.openclaw_driver", MODULES / ".bin/openclaw"]
    outcomes = json.loads(run_sandboxed(command))
    assert outcomes.pop("settings")["verboseLevel"] == "on"
    marks = {name: "".join(re.findall(r"MARK-(\w)", json.dumps(each["messages"]))) for name, each in outcomes.items()}
    assert marks == {"undone": "123", "compacted": "S3", "restored": "S23", "dropped": "S2"}
    for name in ("compacted", "restored", "dropped"):
        assert (outcomes[name]["is_current"], outcomes[name]["left"]) == (True, [])

"""Asks the real Claude Code what some requests cost and which window it uses, and prints the answers as JSON.

This runs inside the sandbox. Its argument is a JSON list of [model, usage, variables]. For each, the fake API reports
that usage, and the client's own transcript is returned beside what it says.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.fake_api import FakeApi, Reply
from tests.support.sandbox import require_isolation


def ask(model, usage, variables):
    with FakeApi(Reply("Done.", input_tokens=0, output_tokens=0, usage=usage)) as api:
        client = subprocess.run(
            ["claude", "--print", "--safe-mode", "--tools", "", "--output-format", "json", "--model", model, "Go."],
            cwd=Path.home(),
            env=os.environ | api.env | variables,
            capture_output=True,
            timeout=300,
            check=True,
        )
    result = json.loads(client.stdout)
    (transcript,) = Path.home().glob(f".claude/projects/*/{result['session_id']}.jsonl")
    return {
        "cost": result["total_cost_usd"],
        "windows": {name: facts["contextWindow"] for name, facts in result["modelUsage"].items()},
        "transcript": transcript.read_text(encoding="utf-8"),
    }


if __name__ == "__main__":
    require_isolation()
    print(json.dumps([ask(*question) for question in json.loads(sys.argv[1])]))

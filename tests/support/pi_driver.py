"""Runs the real pi against the fake API, and prints its requests: pi_driver PROGRAM FOLDER RUNS.

RUNS is a JSON list that holds the arguments of each run. It must be started by `run_sandboxed`.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.fake_api import KEY, FakeApi, Reply
from tests.support.sandbox import require_isolation


def main(program, folder, runs):
    require_isolation()
    settings = Path.home() / ".pi/agent"
    settings.mkdir(parents=True)
    environment = {**os.environ, "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
    with FakeApi(Reply("THE-ANSWER", output_tokens=5)) as api:
        providers = {"anthropic": {"baseUrl": api.url, "apiKey": KEY}}
        (settings / "models.json").write_text(json.dumps({"providers": providers}))
        for arguments in json.loads(runs):
            subprocess.run([program, "-p", *arguments], cwd=folder, env=environment, stdout=sys.stderr, check=True)
    print(json.dumps(api.requests))


if __name__ == "__main__":
    main(*sys.argv[1:])

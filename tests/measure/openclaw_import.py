"""Has the real OpenClaw import sessions that inspector wrote, and checks what it then sends to a fake API.

    npm install --prefix /tmp/openclaw openclaw@2026.9.6
    python -m tests.measure.openclaw_import /tmp/openclaw/node_modules

It needs Node 24 and Linux network namespaces, and exits with 1 if anything differs. OpenClaw makes a session of three
turns. Each write is made from the session as it then is, and is followed by exactly the command that inspector printed.
"""

import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.support.fake_api import KEY, FakeApi, Reply
from tests.support.sandbox import require_isolation, run_sandboxed

SESSION_KEY = "agent:main:main"
_IN_SANDBOX = "--in-sandbox"
_IMPORTED = {"is the key's session": True, "files left": []}
# What is sent is given by the numbers of the prompts, with S for the summary.
EXPECTED = {
    "compact, then undo": {"sent": "123"},
    "compact --up-to 3": {"sent": "S3", **_IMPORTED},
    "restore --round 2": {"sent": "S23", **_IMPORTED},
    "compact --drop 2:2": {"sent": "S2", **_IMPORTED},
    "the key's settings": {"verboseLevel": "on"},
}


def configuration(url):
    model = {"id": "claude-sonnet-4-5", "name": "fake", "contextWindow": 200_000, "maxTokens": 8_000}
    provider = {"baseUrl": url, "apiKey": KEY, "api": "anthropic-messages", "models": [model]}
    return {
        "models": {"catalogRefresh": {"enabled": False}, "providers": {"fake": provider}},
        "agents": {"defaults": {"model": {"primary": "fake/claude-sonnet-4-5"}}},
        "update": {"checkOnStart": False},
        "telemetry": {"enabled": False},
        "plugins": {"enabled": False},
        "discovery": {"mdns": {"mode": "off"}},
    }


def shell(command):
    subprocess.run(command, shell=True, stdout=sys.stderr, check=True)


def inspector(*arguments):
    command = [sys.executable, "-m", "inspector", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def run_scenario(program):
    require_isolation()
    os.environ["PATH"] += f":{Path(program).parent}"
    state, summary = Path.home() / ".openclaw", Path.home() / "summary.txt"
    state.mkdir()
    summary.write_text("MARK-S")
    outcomes = {}
    with FakeApi(Reply("Done.", output_tokens=5)) as api:
        (state / "openclaw.json").write_text(json.dumps(configuration(api.url)))

        def say(words, options=""):
            shell(f"openclaw agent --local --agent main {options} --message '{words} {'and so on ' * 100}'")

        def sent():
            return {"sent": "".join(re.findall(r"MARK-(\w)", json.dumps(api.requests[-1]["messages"])))}

        def write_and_resume(command, *options):
            name, *words = command.split()
            written = inspector(name, SESSION_KEY, *words, *options)
            shell(written["resume"])
            outcomes[command] = sent() | {
                "is the key's session": recorded_settings(state)["sessionId"] == written["session_id"],
                "files left": [path.name for path in Path(written["output"]).parent.glob("*.json*")],
            }

        say("MARK-1", "--verbose on")  # OpenClaw keeps this setting under the key.
        say("MARK-2")
        inspector("undo", inspector("compact", SESSION_KEY, "--all", "--summary-file", summary)["session_id"])
        say("MARK-3")
        outcomes["compact, then undo"] = sent()
        write_and_resume("compact --up-to 3", "--summary-file", summary)
        write_and_resume("restore --round 2")
        write_and_resume("compact --drop 2:2")
    outcomes["the key's settings"] = {"verboseLevel": recorded_settings(state).get("verboseLevel")}
    print(json.dumps(outcomes))


def recorded_settings(state):
    with closing(sqlite3.connect(state / "agents/main/agent/openclaw-agent.sqlite")) as database:
        query = "SELECT entry_json FROM session_nodes WHERE session_key = ?"
        return json.loads(database.execute(query, (SESSION_KEY,)).fetchone()[0])


def main(modules):
    print("OpenClaw", json.loads((modules / "openclaw/package.json").read_text())["version"])
    command = [sys.executable, "-m", __spec__.name, _IN_SANDBOX, modules / ".bin/openclaw"]
    outcomes = json.loads(run_sandboxed(command))
    for step, expected in EXPECTED.items():
        print(f"{step}: {outcomes[step]}", "ok" if outcomes[step] == expected else f"WRONG, expected {expected}")
    return 0 if outcomes == EXPECTED else 1


if __name__ == "__main__":
    if sys.argv[1] == _IN_SANDBOX:
        run_scenario(sys.argv[2])
    else:
        sys.exit(main(Path(sys.argv[1]).resolve()))

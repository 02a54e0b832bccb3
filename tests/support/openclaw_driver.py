"""Has the real OpenClaw import sessions that inspector wrote, and prints what it then sent: openclaw_driver PROGRAM.

OpenClaw makes a session of three turns. Each write is made from the session as it then is, and is followed by exactly
the command that inspector printed. This must be started by `run_sandboxed`.
"""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.support.fake_api import KEY, FakeApi, Reply
from tests.support.sandbox import require_isolation

SESSION_KEY = "agent:main:main"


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


def main(program):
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

        def resume(name, written):
            shell(written["resume"])
            left = [path.name for path in Path(written["output"]).parent.glob("*.json*")]
            outcomes[name] = {"messages": api.requests[-1]["messages"], "left": left}
            outcomes[name]["is_current"] = inspector("status", SESSION_KEY)["session_id"] == written["session_id"]

        say("MARK-1", "--verbose on")  # OpenClaw keeps this setting under the key.
        say("MARK-2")
        inspector("undo", inspector("compact", SESSION_KEY, "--all", "--summary-file", summary)["output"])
        say("MARK-3")
        outcomes["undone"] = {"messages": api.requests[-1]["messages"]}
        resume("compacted", inspector("compact", SESSION_KEY, "--up-to", 3, "--summary-file", summary))
        resume("restored", inspector("restore", SESSION_KEY, "--round", 2))
        resume("dropped", inspector("compact", SESSION_KEY, "--drop", "2:2"))
    outcomes["settings"] = recorded_settings(state)
    print(json.dumps(outcomes))


def recorded_settings(state):
    with closing(sqlite3.connect(state / "agents/main/agent/openclaw-agent.sqlite")) as database:
        query = "SELECT entry_json FROM session_nodes WHERE session_key = ?"
        return json.loads(database.execute(query, (SESSION_KEY,)).fetchone()[0])


if __name__ == "__main__":
    main(*sys.argv[1:])

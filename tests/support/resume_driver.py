"""Resumes a copy of a transcript in the real Claude Code against the fake API, and prints what happened as JSON.

`real_clients.resume` runs this inside the sandbox, with the transcript and the auto-compact window as arguments.
"""

import json
import os
import re
import subprocess
import sys
import uuid
from pathlib import Path

from tests.support.fake_api import FakeApi, Reply
from tests.support.sandbox import require_isolation

PROMPT = "THE-PROMPT-AFTER-THE-RESUME"


def session_id_of(transcript):
    """The client takes a session's id from its file name, and wants a UUID there."""
    recorded = re.findall(rb'"sessionId": ?"([-0-9a-f]{36})"', transcript.read_bytes())
    if re.fullmatch(r"[-0-9a-f]{36}", transcript.stem):
        return transcript.stem
    return recorded[-1].decode() if recorded else str(uuid.uuid4())


def main(transcript, window):
    require_isolation()
    # The client looks for a session among those of its working folder, whatever folder the records name.
    project = Path.home() / "project"
    project.mkdir()
    sessions = Path.home() / ".claude/projects" / re.sub(r"[^0-9A-Za-z]", "-", str(project))
    sessions.mkdir(parents=True)
    copy = sessions / f"{session_id_of(transcript)}.jsonl"
    size = copy.write_bytes(transcript.read_bytes())

    # The default reply is a summary, so it also answers the client if that decides to compact.
    with FakeApi(Reply(input_tokens=1, output_tokens=1)) as api:
        client = subprocess.run(
            ["claude", "--print", "--safe-mode", "--resume", copy.stem, PROMPT],
            cwd=project,
            env=os.environ | api.env | {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": window},
            capture_output=True,
            errors="replace",
            timeout=600,
            check=False,
        )
    # Side requests, such as the one for a title, offer no tools.
    answered = [request for request in api.requests if request.get("tools") and PROMPT in json.dumps(request)]
    outcome = {"messages": [], "failure": "", "auto_compacted": b'"compact_boundary"' in copy.read_bytes()[size:]}
    if client.returncode == 0 and answered:
        outcome["messages"] = answered[-1]["messages"]
    else:
        outcome["failure"] = f"exit {client.returncode}: {client.stderr}{client.stdout}"
    print(json.dumps(outcome))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])

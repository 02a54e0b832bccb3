"""Run by test_consent.py inside the sandbox: what we disclose, beside what the real client then does. Prints JSON."""

import json
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from inspector.config import load_config
from inspector.summary.summarisers import SUMMARISERS
from tests.support.builder import working_session
from tests.support.fake_api import FakeApi
from tests.support.sandbox import require_isolation
from tests.support.summary_requests import request_for

OTHER = {"ANTHROPIC_BASE_URL": "OTHER-SERVER"}
SHELL_KEY = {"ANTHROPIC_API_KEY": "shell-key"}
# For each case: the client's files, the shell's variables, and the model. There is always a subscription login.
CASES = {
    "login": ({}, {}, "opus"),
    "key in the shell": ({}, SHELL_KEY, "haiku"),
    "settings": (
        {".claude.json": {"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}}}
        | {"settings.json": {"env": OTHER | {"ANTHROPIC_AUTH_TOKEN": "token", "ANTHROPIC_DEFAULT_OPUS_MODEL": "glm"}}},
        {},
        "opus",
    ),
    "global config": ({".claude.json": {"env": OTHER}}, SHELL_KEY, "sonnet"),
    "invalid settings": ({"settings.json": {"env": OTHER, "permissions": 3, "model": 5}}, SHELL_KEY, "fable"),
    "key taken away": ({"settings.json": {"env": {"ANTHROPIC_API_KEY": ""}}}, SHELL_KEY, ""),
    "key helper": ({"settings.json": {"apiKeyHelper": "echo helper-key"}}, {}, ""),
    "guards overridden": (
        {"settings.json": {"env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "0", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "500"}}},
        {},
        "",
    ),
}


def attempt(session, files, shell, model):
    login = {"accessToken": "login", "expiresAt": int(time.time() + 86_400) * 1000, "scopes": ["user:inference"]}
    with FakeApi() as in_shell, FakeApi() as other, tempfile.TemporaryDirectory() as folder:
        for name, content in (files | {".credentials.json": {"claudeAiOauth": login}}).items():
            Path(folder, name).write_text(json.dumps(content).replace("OTHER-SERVER", other.url))
        env = os.environ | {"CLAUDE_CONFIG_DIR": folder, "ANTHROPIC_BASE_URL": in_shell.url} | shell
        request = replace(request_for(session, replace(load_config(), env=env)), model=model)
        disclosure = SUMMARISERS["claude"].disclose(request)
        SUMMARISERS["claude"].summarise(request)
        (reached,) = (api for api in (in_shell, other) if api.requests)
        return {
            "told": disclosure.text,
            "server": reached.url,
            "is_shells_server": reached is in_shell,
            "credential": reached.headers[0]["x-api-key"] or reached.headers[0]["authorization"].split()[1],
            "request": reached.requests[0],
        }


def main():
    require_isolation()
    (secret := Path.home() / "secret.txt").write_text("FILE-CONTENT")
    builder = working_session(2, size=100)
    builder.prompt(f"look at @{secret}")
    builder.reply("Done.")
    session = builder.open(Path.home() / "transcripts")
    print(json.dumps({name: attempt(session, *case) for name, case in CASES.items()}))


if __name__ == "__main__":
    main()

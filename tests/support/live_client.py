"""Drives the real Claude Code with the plugin, against a fake model that follows a script. It runs only sandboxed.

with Model() as model, Headless(model) as client:
    model.plan(call("Bash", command="ls"), "Done.")
    client.say("List the files.")
"""

import json
import os
import re
import subprocess
import time
import uuid
from dataclasses import replace
from pathlib import Path

from tests.support.fake_api import KEY, FakeApi, Reply
from tests.support.request_checks import api_rejections
from tests.support.sandbox import require_isolation

POOR_SUMMARY = "POOR-SUMMARY: some work was done."
WINDOW, THRESHOLD = 100_000, 67_000  # the smallest auto-compact window that the client takes, and where it compacts
PATIENCE_SECONDS = 60


def project():
    folder = Path.home() / "project"
    folder.mkdir(exist_ok=True)
    return folder


def sessions_folder():
    return Path.home() / ".claude/projects" / re.sub(r"[^0-9A-Za-z]", "-", str(project()))


def call(tool, full=False, **arguments):
    """A reply that calls a tool. If `full`, it reports a context over the threshold."""
    return Reply("Working.", tool=tool, arguments=arguments, input_tokens=THRESHOLD + 1_000 if full else 0)


def text_of(request):
    """All strings in a request's messages."""
    strings, stack = [], [request["messages"]]
    while stack:
        value = stack.pop()
        if isinstance(value, str):
            strings.append(value)
        elif isinstance(value, list | dict):
            stack += reversed(list(value.values()) if isinstance(value, dict) else value)
    return "\n".join(strings)


def wait_until(condition, describe=lambda: ""):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out\n{describe()}"
        time.sleep(0.2)
    return value


class Model(FakeApi):
    """Gives the planned replies, and then "Done.". It reports a token for four characters of the request."""

    def __init__(self, summary=POOR_SUMMARY):
        require_isolation()
        super().__init__(self._answer)
        self.summary = summary
        self.planned, self.turns, self.summaries = [], [], []

    def plan(self, *replies):
        self.planned += [Reply(reply, input_tokens=0) if isinstance(reply, str) else reply for reply in replies]

    def _answer(self, request):
        last = next(message for message in reversed(request["messages"]) if message["role"] == "user")
        ending = text_of({"messages": last})[-400:]
        if "<summary>" in ending and "Do NOT call any tools" in ending:
            self.summaries.append(request)
            return Reply(f"<summary>{self.summary}</summary>") if isinstance(self.summary, str) else self.summary
        if not request.get("tools"):  # a side request, such as the one for a title
            return Reply("A title")
        self.turns.append(request)
        reply = self.planned.pop(0) if self.planned else Reply("Done.", input_tokens=0)
        return replace(reply, input_tokens=reply.input_tokens or len(json.dumps(request)) // 4, output_tokens=20)

    @property
    def last(self):
        """The text of the latest request of the conversation."""
        return text_of(self.turns[-1])

    @property
    def rejections(self):
        return [problem for request in self.turns for problem in api_rejections(request["messages"])]


class _Client:
    def __init__(self, model, session_id=None, window=WINDOW):
        self.model, self.session_id = model, session_id or str(uuid.uuid4())
        self.command = ["claude", "--resume" if session_id else "--session-id", self.session_id, "--model", "opus"]
        self.command += ["--permission-mode", "manual", "--allowedTools=Bash,Read,Write,Skill,Agent"]
        self.env = os.environ | model.env | {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": str(window)}
        self.transcript = sessions_folder() / f"{self.session_id}.jsonl"

    @property
    def compactions(self):
        return self.transcript.read_bytes().count(b'"subtype":"compact_boundary"')


class Headless(_Client):
    """One `claude -p` that takes prompt after prompt."""

    def __enter__(self):
        streams = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        self.process = subprocess.Popen(
            [*self.command, *streams], cwd=project(), env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.events = []
        return self

    def send(self, prompt):
        line = json.dumps({"type": "user", "message": {"role": "user", "content": prompt}})
        self.process.stdin.write(line.encode() + b"\n")
        self.process.stdin.flush()

    def say(self, prompt):
        """Sends a prompt, and waits for the end of the turn."""
        self.send(prompt)
        self.finish_turn()

    def finish_turn(self):
        for line in self.process.stdout:
            self.events.append(json.loads(line))
            if self.events[-1]["type"] == "result":
                assert not self.events[-1]["is_error"], self.events[-1]
                return
        raise AssertionError(f"the client ended: {self.events[-3:]}")

    def __exit__(self, *_):
        self.process.stdin.close()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()


class OnScreen(_Client):
    """The interactive client, in a tmux server of its own."""

    columns, lines = 110, 32

    def __enter__(self):
        answers = {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": [KEY]},
            "projects": {str(project()): {"hasTrustDialogAccepted": True}},
        }
        Path(os.environ["CLAUDE_CONFIG_DIR"], ".claude.json").write_text(json.dumps(answers))
        self.env |= {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self._tmux("new-session", "-d", "-x", self.columns, "-y", self.lines, "-c", project(), *self.command)
        self.wait_for("❯")
        return self

    def _tmux(self, *words):
        command = ["tmux", "-u", "-S", Path.home() / "tmux.socket", *words]
        return subprocess.run(list(map(str, command)), env=self.env, capture_output=True, text=True, check=True).stdout

    def screen(self, colours=False):
        return self._tmux("capture-pane", "-p", *(["-e"] if colours else []))

    def wait_for(self, pattern):
        return wait_until(lambda: re.search(pattern, self.screen()), lambda: f"{pattern}\n{self.screen()}")

    def press(self, *keys):
        for key in keys:
            self._tmux("send-keys", key)
            time.sleep(0.2)

    def type(self, line):
        self._tmux("send-keys", "-l", line)
        self.wait_for(re.escape(line[:60]))
        time.sleep(0.3)  # The client takes an Enter that comes with the text for part of a paste.
        self.press("Enter")

    def say(self, prompt):
        """Types a prompt, and waits until the model has given its planned replies to it."""
        self.type(prompt)
        wait_until(lambda: self.model.turns and prompt in self.model.last and not self.model.planned, self.screen)

    def __exit__(self, *_):
        self._tmux("kill-server")

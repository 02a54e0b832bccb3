"""Drives the real Codex through its app server, against a fake of the Responses API. It runs only in the sandbox.

    python -m tests.support.codex_driver CODEX CODEX_HOME STEPS

STEPS is a JSON list of [name, argument…], where each name is a method of `Driver`. It prints the list of their results.
The fake answers "RUN: x" in a prompt with a script that runs x, and "ADD: x" with one that creates the file x. It
counts a quarter of a request's bytes as its tokens, unless the prompt says "USAGE=N".
"""

import json
import os
import re
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.sandbox import require_isolation

_CONFIG = """
model_provider = "fake"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
cli_auth_credentials_store = "ephemeral"
chatgpt_base_url = "{url}"
analytics.enabled = false
feedback.enabled = false
otel = {{ exporter = "none", metrics_exporter = "none" }}
features = {{ apps = false, plugins = false, daemon_auto_start = false, api_key_model_discovery = false }}

[model_providers.fake]
name = "fake"
base_url = "{url}"
env_key = "DUMMY_KEY"
stream_max_retries = 0
"""
_PATIENCE_SECONDS = 180


def _text_of(item):
    return "".join(part.get("text", "") for part in item.get("content") or [])


def _answer(sent, is_compaction):
    """Returns the items of the reply, and the tokens to report if the prompt states them."""
    prompt = next(_text_of(item) for item in reversed(sent) if item.get("role") == "user")
    suffix = uuid.uuid4().hex[:16]
    reasoning = {"type": "reasoning", "id": f"rs_{suffix}", "summary": [], "encrypted_content": "gAAAA" + suffix * 8}
    task = None if is_compaction or sent[-1]["type"].endswith("_output") else re.search(r"(RUN|ADD): (.+)", prompt)
    if task and task[1] == "RUN":  # The command is computed, so that only Codex's events show it.
        script = f"const cmd = {json.dumps(task[2])};\ntext((await tools.exec_command({{cmd}})).output);"
    elif task:
        patch = json.dumps(f"*** Begin Patch\n*** Add File: {task[2]}\n+hello\n*** End Patch")
        script = f"text(await tools.apply_patch({patch}));"
    if task:
        call = {"type": "custom_tool_call", "id": f"ctc_{suffix}", "call_id": f"call_{suffix}", "name": "exec"}
        return [reasoning, call | {"input": script}], 0
    words = "CODEX'S OWN SUMMARY" if is_compaction else f"Done: {prompt[:20]}"
    content = [{"type": "output_text", "text": words}]
    stated = None if is_compaction else re.search(r"USAGE=(\d+)", prompt)
    message = {"type": "message", "id": f"msg_{suffix}", "role": "assistant", "content": content}
    return [reasoning, message], int(stated[1]) if stated else 0


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if not self.path.endswith("/responses"):
            self.send_error(404)
            return
        request = json.loads(body)
        is_compaction = json.loads(self.headers.get("x-codex-turn-metadata", "{}")).get("request_kind") == "compaction"
        self.server.requests.append({"is_compaction": is_compaction, "input": request["input"], "bytes": len(body)})
        items, tokens = _answer(request["input"], is_compaction)
        tokens = tokens or len(body) // 4
        usage = {"input_tokens": tokens, "output_tokens": 40, "total_tokens": tokens + 40}
        events = [{"type": "response.output_item.done", "item": item} for item in items]
        events.append({"type": "response.completed", "response": {"id": f"resp_{uuid.uuid4().hex}", "usage": usage}})
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())

    def log_message(self, *_):
        pass


class Driver:
    """One run of Codex, which has at most one thread in hand."""

    def __init__(self, codex, codex_home):
        self._api = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._api.requests = []
        threading.Thread(target=self._api.serve_forever, daemon=True).start()
        self._project = codex_home.with_name("codex-project")
        for folder in (codex_home, self._project):
            folder.mkdir(parents=True, exist_ok=True)
        (codex_home / "config.toml").write_text(_CONFIG.format(url=f"http://127.0.0.1:{self._api.server_port}/v1"))
        os.environ.update(CODEX_HOME=str(codex_home), DUMMY_KEY="dummy")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._server = subprocess.Popen([codex, "app-server"], cwd=self._project, encoding="utf-8", **pipes)
        self._watchdog = threading.Timer(_PATIENCE_SECONDS, self._server.terminate)
        self._watchdog.start()
        self._thread_id, self._finished_turns = "", 0

    def __enter__(self):
        client = {"name": "codex-tui", "version": "0"}
        self._ask("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        return self

    def __exit__(self, *_):
        self._server.stdin.close()
        self._server.wait()
        self._watchdog.cancel()

    def _receive(self):
        message = json.loads(self._server.stdout.readline())
        self._finished_turns += message.get("method") == "turn/completed"
        return message

    def _ask(self, method, **params):
        request_id = str(uuid.uuid4())
        print(json.dumps({"id": request_id, "method": method, "params": params}), file=self._server.stdin, flush=True)
        while (message := self._receive()).get("id") != request_id:
            pass
        assert "result" in message, f"{method}: {message}"
        return message["result"]

    def _take(self, result):
        self._thread_id = result["thread"]["id"]
        return self._thread_id

    def _requests_of_turn(self, method, **params):
        first, finished = len(self._api.requests), self._finished_turns
        self._ask(method, threadId=self._thread_id, **params)
        while self._finished_turns == finished:
            self._receive()
        return self._api.requests[first:]

    def _turns(self):
        return self._ask("thread/turns/list", threadId=self._thread_id, sortDirection="asc", limit=100)["data"]

    def start(self):
        return self._take(self._ask("thread/start", cwd=str(self._project)))

    def resume(self, thread_id):
        return self._take(self._ask("thread/resume", threadId=thread_id))

    def fork(self):
        return self._take(self._ask("thread/fork", threadId=self._thread_id))

    def prompt(self, text):
        """Returns the requests that the turn made."""
        return self._requests_of_turn("turn/start", input=[{"type": "text", "text": text}])

    def compact(self):
        return self._requests_of_turn("thread/compact/start")

    def revert(self):
        """Takes the last turn back."""
        self._ask("thread/revert", threadId=self._thread_id, beforeTurnId=self._turns()[-1]["id"])

    def shown(self):
        """Returns the prompts in Codex's own view of the history."""
        return [_text_of(item) for turn in self._turns() for item in turn["items"] if item["type"] == "userMessage"]

    def listed(self):
        """Returns the text by which Codex's picker shows each thread, by id."""
        return {thread["id"]: thread["preview"] for thread in self._ask("thread/list")["data"]}

    def inspector(self, *words):
        """Runs one of our commands while Codex has the thread open. Returns its exit code and its stderr."""
        run = subprocess.run([sys.executable, "-m", "inspector", *words], capture_output=True, text=True, check=False)
        return run.returncode, run.stderr


if __name__ == "__main__":
    require_isolation()
    with Driver(sys.argv[1], Path(sys.argv[2])) as driver:
        print(json.dumps([getattr(driver, name)(*arguments) for name, *arguments in json.loads(sys.argv[3])]))

"""Asks the plugin's Python side what its JavaScript would ask, about a transcript that no client runs."""

import json
import os
import time
from pathlib import Path

from inspector.api.bridge import answer
from inspector.live.protocol import VERSION


def figures(threshold=167_000, window=200_000, model="claude-opus-4-6", **more):
    categories = [{"id": "system_prompt", "kind": "used", "tokens": 20_000}]
    limits = {"window": window, "auto_compact_window": window, "threshold": threshold}
    return {"model": model, "categories": categories, **limits, **more}


def rows_of(records):
    """The rows that the client shows a plugin for these records."""
    rows = []
    for record in records:
        if record["type"] in ("user", "assistant"):
            content = record["message"]["content"]
            blocks = content if isinstance(content, list) else []
            calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
            results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
            rows.append({"handle": record["uuid"], "role": record["type"], "calls": calls, "results": results})
    return rows


def request(type, path, **fields):
    return {"protocol": VERSION, "id": "1", "type": type, "transcript": str(path), **fields}


def compact_request(path, records, **fields):
    usual = {"started_ms": time.time() * 1000, "trigger": "manual", "rows": rows_of(records), "client": figures()}
    return request("compact", path, **usual | fields)


def ask(sent):
    return json.loads(answer(json.dumps(sent).encode()))


def compact(path, records, summary="POOR-SUMMARY", **fields):
    """Returns the last reply of a whole compaction, with `asked_model`, and with `text` for all that it leaves."""
    sent = compact_request(path, records, **fields)
    reply = ask(sent)
    asked_model = reply["action"] == "summarise"
    if asked_model:
        reply = ask(sent | {"answer": {"summary": summary, "state": reply["state"]}})
    messages = [record["message"] for record in records if record["type"] in ("user", "assistant")]
    left = [messages[row] if isinstance(row, int) else row for row in reply["rows"]]
    return reply | {"asked_model": asked_model, "text": json.dumps(left, ensure_ascii=False)}


def open_in_client(path, with_plugin=True):
    """Registers our parent process as the client that has the session open."""
    sessions = Path(os.environ["CLAUDE_CONFIG_DIR"], "sessions")
    sessions.mkdir(exist_ok=True)
    (sessions / "client.json").write_text(json.dumps({"pid": os.getppid(), "sessionId": path.stem}))
    if with_plugin:
        ask(request("band", path, client=figures()))

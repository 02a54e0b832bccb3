"""Has the real Claude Code compact with the plugin, and checks what the model is sent afterwards.

INSPECTOR_SHARED=... INSPECTOR_TEST_NODE_MODULES=... python -m tests.measure.live [corpus | ten | scenarios | NAME...]

`corpus` runs the shared `live_check.py` on every real Claude Code transcript of 100 kB or more, and `ten` compacts one
session ten times in a row. What must survive is read from the request before the compaction, without inspector.
`scenarios` runs the rest of tests/plugin/scenarios.py, which needs tmux.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from tests.support.live_client import text_of
from tests.support.real_clients import run_with_claude
from tests.support.shared import SHARED

LONG_BYTES = 100_000
WHOLE_CHARS = 2_000  # A longer message counts as a paste, of which a summary need only keep the start.
START_CHARS = 300
LATEST_ROUNDS = 5
SCENARIOS = [
    *([name] for name in ("survival", "subagent", "model_fails", "from_another_terminal")),
    *([name] for name in ("rebuilt_rows", "inspect", "band_delay")),
    ["broken", "deleted", "crashing", "hanging", "rubbish", "after_the_model"],
]
_CLIENTS_OWN = ("<", "[Request interrupted", "This session is being continued", "Caveat:", "Base directory for")


def blocks_of(message):
    content = message.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def typed_messages(path, sent):
    """The texts that the file records as typed by the user, and that the request holds."""
    texts = []
    for line in path.read_bytes().splitlines():
        try:
            record = json.loads(line)
        except ValueError:
            continue
        attachment = record.get("attachment") or {}
        if attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
            texts += (block.get("text", "") for block in blocks_of({"content": attachment["prompt"]}))
        elif record.get("type") == "user" and not (record.get("isMeta") or record.get("isSidechain")):
            texts += (block.get("text", "") for block in blocks_of(record["message"]))
    typed = {text.strip() for text in texts if text.strip() and not text.strip().startswith(_CLIENTS_OWN)}
    return {text if len(text) <= WHOLE_CHARS else text[:START_CHARS] for text in typed if text in sent}


def changed_paths(request):
    blocks = [block for message in request["messages"] for block in blocks_of(message)]
    failed = {block["tool_use_id"] for block in blocks if block.get("is_error")}
    return {
        block["input"]["file_path"]
        for block in blocks
        if block.get("name") in ("Edit", "Write", "MultiEdit") and block["id"] not in failed
    }


def latest_rounds(request):
    """The texts, calls and results of the last rounds. The round that crosses the threshold is one of the five."""
    messages = request["messages"]
    replies = [position for position, message in enumerate(messages) if message["role"] == "assistant"]
    real = [position for position in replies if "No response requested." not in json.dumps(messages[position])]
    wanted = set()
    for message in messages[real[-(LATEST_ROUNDS - 1) :][0] :]:
        for block in blocks_of(message):
            if block["type"] == "tool_use":
                wanted.add(block["id"])
            elif block["type"] == "tool_result":
                for inner in blocks_of(block):  # The client adds its reminders to the end of a result.
                    wanted.add(inner.get("text", "").partition("<system-reminder>")[0].strip())
            elif block["type"] == "text" and message["role"] == "assistant":
                wanted.add(block["text"].strip())
    return wanted


def check_file(path):
    """Runs in the sandbox."""
    import shutil
    import subprocess

    from inspector import api

    api.install_plugin()
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        command = [sys.executable, "-B", path.parents[2] / "live_check.py", path, "--client", shutil.which("claude")]
        command += ["--out", out, "--tool", "mcp__inspector__recall", "--input", '{"round": 2}']
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        report = json.loads((out / "report.json").read_text())
        before, *later = (json.loads((out / f"{name}.json").read_text()) for name in ("before", "after", "resumed"))
    wanted = {
        "messages": typed_messages(path, text_of(before)),
        "paths": changed_paths(before),
        "latest": latest_rounds(before),
    }
    session = api.open(report["session"])
    [decision] = session.running.decisions()
    return {
        "ok": report["ok"],
        "recalled": bool(re.search(r"=== Round 2 of", report["tool"]["text"])) if report["tool"] else False,
        "summary_requests": report["summary_requests"],
        "action": decision.action,
        "reason": decision.reason,
        "threshold": report["threshold"],
        "after": decision.after_tokens,
        "sent": [len(json.dumps(request)) // 4 for request in (before, later[0])],
        "counts": {kind: len(texts) for kind, texts in wanted.items()},
        "missing": [
            text[:120] for request in later for kind in wanted.values() for text in kind if text not in text_of(request)
        ],
        "errors": [fault.message for fault in session.check().faults if fault.severity == "error"],
    }


def corpus(names):
    paths = [
        path for path in sorted((SHARED / "corpus/claude-code").glob("*.jsonl")) if path.stat().st_size >= LONG_BYTES
    ]
    print("| file | decision | summary requests | threshold | left, estimated | messages | paths | missing | passed |")
    print("|" + " --- |" * 9)
    passed = True
    for path in paths:
        if names and path.stem not in names:
            continue
        result = run_with_claude(__spec__.name, "--file", path)
        is_good = result["ok"] and result["recalled"] and not result["missing"] and result["summary_requests"] <= 1
        cells = [path.stem, result["action"], result["summary_requests"], result["threshold"], result["after"]]
        cells += [result["counts"]["messages"], result["counts"]["paths"], len(result["missing"]), is_good]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
        if names or not is_good:
            print(result, file=sys.stderr)
        passed = passed and is_good
    return passed


def main(words):
    if words[:1] == ["--file"]:
        print(json.dumps(check_file(Path(words[1]))))
        return 0
    passed = True
    if words in ([], ["scenarios"]):
        for name, *arguments in SCENARIOS:
            print(name, run_with_claude("tests.plugin.scenarios", name, *arguments) or "passed", flush=True)
    if words not in (["ten"], ["scenarios"]):
        passed = corpus([word for word in words if word != "corpus"])
    if words in ([], ["ten"]):
        for summarizer in ("client", "offline"):
            sizes = run_with_claude("tests.plugin.scenarios", "many_compactions", 10, summarizer)
            print(f"Ten compactions, summarizer {summarizer}; tokens of the request after each: {sizes}")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""Small synthetic pi and Codex sessions."""

import json
from datetime import UTC, datetime, timedelta

from inspector.transcript.reader import open_session


class Sample:
    def __init__(self):
        self.records = []
        self.clock = datetime(2026, 3, 2, 9, tzinfo=UTC)

    def now(self):
        self.clock += timedelta(seconds=7)
        return self.clock.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def lines(self):
        return [json.dumps(record, separators=(",", ":")).encode() + b"\n" for record in self.records]

    def write(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "sample.jsonl").write_bytes(b"".join(self.lines()))
        return folder / "sample.jsonl"

    def open(self, folder):
        return open_session(self.write(folder))


class PiSample(Sample):
    def __init__(self, version=3, cwd="/home/dev/app"):
        super().__init__()
        self.tree, self.leaf, self.context = version > 1, None, 5_000
        header = {"type": "session", "id": "019e0000-0000-7000-8000-000000000001", "timestamp": self.now(), "cwd": cwd}
        self.records.append(header | ({"version": version} if self.tree else {}))

    def add(self, type, **fields):
        links = {"id": f"{len(self.records):08x}", "parentId": self.leaf} if self.tree else {}
        self.records.append({"type": type, **links, "timestamp": self.now(), **fields})
        self.leaf = links.get("id")
        return self.records[-1]

    def message(self, role, content, **fields):
        self.context += len(str(content)) // 3
        return self.add("message", message={"role": role, "content": content, "timestamp": 1, **fields})

    def prompt(self, words, **fields):
        return self.message("user", [{"type": "text", "text": words}], **fields)

    def reply(self, *blocks, context=None, **fields):
        content = [{"type": "text", "text": each} if isinstance(each, str) else each for each in blocks]
        context = self.context if context is None else context
        usage = {"input": context, "output": 20, "cacheRead": 0, "cacheWrite": 0, "totalTokens": context + 20}
        about = {"api": "anthropic-messages", "provider": "anthropic", "model": "claude-opus-4-5", "stopReason": "stop"}
        return self.message("assistant", content, usage=usage, **about | fields)

    def call(self, name, **arguments):
        return {"type": "toolCall", "id": f"call_{len(self.records)}", "name": name, "arguments": arguments}

    def result(self, call, words="ok", **fields):
        content = [{"type": "text", "text": words}] if isinstance(words, str) else words
        return self.message("toolResult", content, toolCallId=call["id"], toolName=call["name"], **fields)

    def tool(self, name, result="ok", *blocks, **arguments):
        call = self.call(name, **arguments)
        self.reply(*blocks, call)
        return self.result(call, result)

    def compact(self, summary, first_kept):
        kept = (
            {"firstKeptEntryId": first_kept["id"]}
            if self.tree
            else {"firstKeptEntryIndex": self.records.index(first_kept)}
        )
        return self.add("compaction", summary=summary, tokensBefore=self.context, **kept)


def working_pi(version=3, rounds=8):
    sample = PiSample(version)
    sample.add("thinking_level_change", thinkingLevel="high")
    sample.prompt("PROMPT-1 make the retry path idempotent")
    for number in range(1, rounds):
        thinking = {"type": "thinking", "thinking": f"THINK-{number}.", "thinkingSignature": "sig"}
        content = f"# FILE-{number}.\n" + "value = compute(x)\n" * 400
        sample.tool("read", content, thinking, f"ROUND-{number}.", path=f"/home/dev/app/mod_{number}.py")
    sample.reply(f"ROUND-{rounds}. Done.")
    return sample


class CodexSample(Sample):
    def __init__(self):
        super().__init__()
        self.total = 0
        self.add("session_meta", id="019e0000-0000-7000-8000-000000000002", cwd="/home/dev/app", cli_version="0.130.0")
        self.add("turn_context", model="gpt-5.4")

    def add(self, kind, **payload):
        self.records.append({"timestamp": self.now(), "type": kind, "payload": payload})

    def say(self, role, words):
        self.add("response_item", type="message", role=role, content=[{"type": "input_text", "text": words}])

    def prompt(self, words):
        self.add("event_msg", type="task_started", model_context_window=258_400)
        self.say("user", words)
        self.add("event_msg", type="user_message", message=words)

    def call(self, name, **arguments):
        call_id = f"call_{len(self.records)}"
        self.add("response_item", type="function_call", name=name, arguments=json.dumps(arguments), call_id=call_id)
        return call_id

    def output(self, call_id, words="ok"):
        self.add("response_item", type="function_call_output", call_id=call_id, output=words)

    def count(self, context, again=False):
        self.total += 0 if again else context
        last = {"input_tokens": context, "cached_input_tokens": context // 2, "output_tokens": 30}
        info = {"total_token_usage": {"input_tokens": self.total}, "last_token_usage": last}
        self.add("event_msg", type="token_count", info=info | {"model_context_window": 258_400})

"""Builds small synthetic Claude Code transcripts, record by record."""

import json
import random
import uuid
from datetime import UTC, datetime, timedelta

from inspector.transcript.reader import open_session

MODEL = "claude-opus-4-6"


class Builder:
    def __init__(self, seed=0, model=MODEL, cwd="/home/dev/app", context=20_000):
        self.random = random.Random(seed)
        self.records = []
        self.model, self.cwd, self.context = model, cwd, context
        self.session_id = self.uuid()
        self.leaf = None
        self.clock = datetime(2026, 3, 2, 9, tzinfo=UTC)

    def uuid(self):
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def add(self, type, **fields):
        """A record on the chain. Set `leaf` first to fork or rewind."""
        self.clock += timedelta(seconds=7)
        record = {
            "parentUuid": self.leaf,
            "isSidechain": False,
            "type": type,
            "uuid": self.uuid(),
            "timestamp": self.clock.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "userType": "external",
            "cwd": self.cwd,
            "sessionId": self.session_id,
            "version": "2.1.200",
        } | fields
        self.records.append(record)
        self.leaf = record["uuid"]
        return record

    def note(self, type, **fields):
        """A record with no uuid, such as a title."""
        self.records.append({"type": type, "sessionId": self.session_id} | fields)

    def wait(self, minutes):
        self.clock += timedelta(minutes=minutes)

    def prompt(self, content, **fields):
        self.context += len(str(content)) // 4 + 5
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def queued(self, text):
        return self.add("attachment", attachment={"type": "queued_command", "prompt": text, "commandMode": "prompt"})

    def reply(self, *blocks, context=None, output=None, usage=None):
        """One line for each block; a string is a text block."""
        blocks = [{"type": "text", "text": each} if isinstance(each, str) else each for each in blocks]
        self.context = self.context if context is None else context
        output = len(json.dumps(blocks)) // 3 + 10 if output is None else output
        usage = {
            "input_tokens": 0,
            "cache_creation_input_tokens": min(self.context, 500),
            "cache_read_input_tokens": max(self.context - 500, 0),
            "output_tokens": output,
        } | (usage or {})
        message = {"id": f"msg_{self.uuid()[:13]}", "role": "assistant", "model": self.model}
        self.context += output
        return [self.add("assistant", message=message | {"content": [each], "usage": dict(usage)}) for each in blocks]

    def call(self, name, **arguments):
        return {"type": "tool_use", "id": f"toolu_{self.uuid()[:13]}", "name": name, "input": arguments}

    def thinking(self, text="Let me think."):
        return {"type": "thinking", "thinking": text, "signature": f"sig{self.uuid()}"}

    def result(self, call, content="ok", error=False, **fields):
        self.context += (len(content) * 10 // 28 if isinstance(content, str) else 500) + 30
        block = {"type": "tool_result", "tool_use_id": call["id"], "content": content, "is_error": error}
        return self.add("user", message={"role": "user", "content": [block]}, **fields)

    def tool(self, name, result="ok", *, error=False, say=None, think=None, context=None, shown=None, **arguments):
        """A whole round with one call. `shown` is its `toolUseResult`."""
        call = self.call(name, **arguments)
        self.reply(*([self.thinking(think)] if think else []), *([say] if say else []), call, context=context)
        self.result(call, result, error, **({"toolUseResult": shown} if shown else {}))
        return call

    def read(self, path, content, **options):
        lines = content.split("\n")
        file = {"filePath": path, "content": content, "numLines": len(lines), "startLine": 1, "totalLines": len(lines)}
        numbered = "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, 1))
        return self.tool("Read", numbered, shown={"type": "text", "file": file}, file_path=path, **options)

    def parallel(self, *calls):
        """A round whose results are children of their own calls, so that all but the last lie off the chain."""
        for call, line in zip(calls, self.reply(*calls), strict=True):
            self.leaf = line["uuid"]
            self.result(call, f"result of {call['id']}")

    def compact(self, summary="Earlier work.", trigger="auto", context=24_000, **metadata):
        before, old_leaf = self.context, self.leaf
        self.leaf, self.context = None, context
        metadata = {"trigger": trigger, "preTokens": before} | metadata
        boundary = self.add("system", subtype="compact_boundary", logicalParentUuid=old_leaf, compactMetadata=metadata)
        return boundary, self.add("user", message={"role": "user", "content": summary}, isCompactSummary=True)

    def lines(self):
        return [json.dumps(record, separators=(",", ":")).encode() + b"\n" for record in self.records]

    def write(self, path):
        """Writes to `path`, or into it under the session's id if it is a folder."""
        path = path / f"{self.session_id}.jsonl" if path.suffix != ".jsonl" else path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(self.lines()))
        return path

    def open(self, path):
        return open_session(self.write(path))


def working_session(rounds=12, size=4_000, **options):
    """One prompt, then reads of `size` characters, each marked ROUND-N and FILE-N, and a closing reply."""
    session = Builder(**options)
    session.prompt("PROMPT-1 make the retry path idempotent")
    for number in range(1, rounds):
        content = f"# FILE-{number}.\n" + "value = compute(x)\n" * (size // 19)
        session.read(f"/home/dev/app/mod_{number}.py", content, say=f"ROUND-{number}.", think=f"THINK-{number}.")
    session.reply(f"ROUND-{rounds}. Done.")
    return session


def random_session(seed, steps=30):
    """Everything that real sessions do, in a seeded order."""
    session = Builder(seed)
    pick, forks = session.random, []
    session.prompt("PROMPT-0")
    for step in range(steps):
        match pick.choice(
            ["read"] * 3 + ["bash", "edit", "parallel", "turn", "queued", "progress", "rewind", "compact"]
        ):
            case "read":
                session.read(f"/home/dev/app/f{pick.randrange(5)}.py", "x = 1\n" * pick.randrange(900), think="Hm.")
            case "bash":
                session.tool(
                    "Bash", "out\n" * pick.randrange(1, 400), error=pick.random() < 0.3, command=f"make {step}"
                )
            case "edit":
                session.tool("Edit", file_path=f"/home/dev/app/f{pick.randrange(5)}.py", old_string="x", new_string="y")
            case "parallel":
                session.parallel(*(session.call("Grep", pattern=f"p{each}") for each in range(pick.randrange(2, 4))))
            case "turn":
                session.reply(session.thinking(), f"ANSWER-{step}")
                forks.append(session.leaf)
                session.note("last-prompt", leafUuid=session.leaf)
                session.prompt(f"PROMPT-{step + 1}")
            case "queued":
                session.queued(f"QUEUED-{step}")
            case "progress":
                session.add("progress", data={"type": "hook_progress"})
            case "rewind" if forks:
                session.leaf = forks[-1]
                session.prompt(f"INSTEAD-{step}")
            case "compact" if pick.random() < 0.4:
                forks.clear()
                session.compact(f"SUMMARY-{step}")
    if pick.random() < 0.5:
        session.reply(session.call("Bash", command="still running") if pick.random() < 0.5 else "Done.")
    return session

"""Synthetic Codex sessions as today's Codex writes them: with ordinals, setup items, and tools run from scripts."""

import json

from tests.support.files import settled
from tests.support.other_formats import CodexSample, Sample

THREAD = "019e0000-0000-7000-8000-00000000000a"


def message(role, text):
    part = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
    return {"type": "message", "role": role, "content": [part]}


class Rollout(CodexSample):
    def __init__(self, thread=THREAD, first_ordinal=0, **header):
        Sample.__init__(self)
        self.thread, self.first_ordinal, self.total = thread, first_ordinal, 0
        header |= {"cwd": "/home/dev/app", "cli_version": "0.177.3", "history_mode": "paginated"}
        self.add("session_meta", id=thread, model_provider="local", **header)

    def add(self, kind, metadata=None, **payload):
        super().add(kind, **payload)
        self.records[-1]["ordinal"] = self.first_ordinal + len(self.records) - 1
        if metadata:
            self.records[-1]["metadata"] = metadata

    def set_up(self):
        self.add("response_item", type="additional_tools", role="developer", tools=[{"name": "exec"}])
        self.say("developer", "BASE INSTRUCTIONS")
        self.say("user", "<environment_context>bash</environment_context>")
        self.add("world_state", full=True, state={"agents_md": {}})

    def say(self, role, words):
        self.add("response_item", **message(role, words))

    def event(self, **item):
        self.add("event_msg", type="item_completed", thread_id=self.thread, item=item)

    def prompt(self, words):
        self.add("event_msg", type="task_started", model_context_window=258_400)
        self.add("turn_context", model="gpt-6.3-astra", cwd="/home/dev/app")
        self.say("user", words)
        self.event(type="UserMessage", content=[{"type": "text", "text": words}])

    def script(self, source, *events, output="Script completed"):
        """Adds a round in which the model reasons and runs a script."""
        number = self.first_ordinal + len(self.records)
        call = {"type": "custom_tool_call", "id": f"ctc_{number}", "call_id": f"call_{number}", "name": "exec"}
        self.add("response_item", type="reasoning", id=f"rs_{number}", summary=[], encrypted_content="gAAAA" * 40)
        self.add("response_item", **call, input=source)
        for event in events:
            self.event(id=f"exec-{number}", **event)
        self.add("response_item", type="custom_tool_call_output", call_id=call["call_id"], output=output)
        self.count(5_000 + 150 * number)

    def answer(self, words):
        self.say("assistant", words)
        self.count(5_000 + 150 * (self.first_ordinal + len(self.records)))

    def turn(self, number):
        self.prompt(f"PROMPT-{number}")
        source = f"text(await tools.exec_command({json.dumps({'cmd': f'cat f{number}.py'})}));"
        self.script(source, output=f"OUTPUT-{number}\n" + "value = compute(x)\n" * 150)
        self.answer(f"ANSWER-{number}")

    def count(self, context, again=False):
        super().count(context, again)
        self.records[-1]["payload"]["info"]["last_token_usage"]["total_tokens"] = context + 30

    def base(self):
        """Returns what a revert or a fork at this point records about this file."""
        end = {"end_ordinal_exclusive": self.first_ordinal + len(self.records)}
        return {"thread_id": self.thread, **end, "end_byte_offset": len(b"".join(self.lines()))}

    def install(self, home, revert_id=""):
        """Writes the file where Codex would have it."""
        name = "_".join(filter(None, (self.thread, revert_id)))
        path = home / f".codex/sessions/2026/03/02/rollout-2026-03-02T09-00-00-{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(self.lines()))
        return settled(path)


def working_rollout(turns=3):
    """Returns a session in which each turn has two rounds."""
    rollout = Rollout()
    rollout.set_up()
    for number in range(1, turns + 1):
        rollout.turn(number)
    return rollout


def continuing(base, thread=THREAD):
    """Returns the start of a revert, or with another thread's id that of a fork."""
    return Rollout(thread, base["end_ordinal_exclusive"], history_base=base)


def records_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def sent_items(path):
    """Returns what Codex would send of a file that continues no other. It shares no code with the product."""
    items = []
    for record in records_of(path):
        if record["type"] == "compacted":
            items = list(record["payload"]["replacement_history"])
        elif record["type"] == "response_item":
            items.append(record["payload"])
    return items


def last_count(path):
    counts = [record["payload"].get("info") for record in records_of(path) if record["type"] == "event_msg"]
    return [info for info in counts if info][-1]["last_token_usage"]["total_tokens"]


def has_consecutive_ordinals(path):
    ordinals = [record.get("ordinal") for record in records_of(path)]
    return ordinals == list(range(ordinals[0], ordinals[0] + len(ordinals)))

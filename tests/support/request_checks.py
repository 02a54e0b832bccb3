"""Judges the messages that Claude Code sent after it resumed a transcript.

The client resumes almost any file, and quietly drops or invents messages to do so. So a request is judged twice: by
the rules of the Messages API, and against the file. The rules are written out here, apart from the product's own list,
so that a mistake in that list cannot hide itself.
"""

import json
from collections import Counter

from inspector.transcript.reader import open_session

# The client adds this reply whenever the conversation ends on a user's message.
_USUAL_FILLER = "No response requested."
# The client puts these where it has found a hole in the conversation.
_PATCHES = ("(no content)", "[Tool use interrupted]")
# The client may cut or wrap a user's text, so only its start is looked for.
_COMPARED_CHARACTERS = 60


def api_rejections(messages):
    """Returns every reason for which the Messages API would refuse these messages."""
    reasons = []
    if messages[0]["role"] != "user":
        reasons.append("the first message is not the user's")
    open_calls = []
    for number, message in enumerate(messages, 1):
        blocks = _blocks([message])
        results = _fields(blocks, "tool_result", "tool_use_id")
        leading_results = _fields(blocks[: len(results)], "tool_result", "tool_use_id")
        broken_rules = {
            "has an unknown role": message["role"] not in ("user", "assistant", "system"),
            "is empty": not blocks and message["role"] != "system",
            "has blank text": not all(text.strip() for text in _fields(blocks, "text", "text")),
            "has unsigned thinking": not all(_fields(blocks, "thinking", "signature")),
            "does not answer exactly the calls before it": sorted(results) != sorted(open_calls),
            "has a result after another block": leading_results != results,
        }
        reasons += [f"message {number} {rule}" for rule, is_broken in broken_rules.items() if is_broken]
        open_calls = _fields(blocks, "tool_use", "id")
    calls = Counter(_fields(_blocks(messages), "tool_use", "id"))
    return reasons + [f"call {call} is repeated" for call, times in calls.items() if times > 1]


def departures_from_file(messages, path):
    """Returns where the messages differ from what inspector reads as live in the file, and the damage in between."""
    departures, records = [], {}
    for number, line in enumerate(path.read_bytes().split(b"\n"), 1):
        try:
            if line.strip():
                records[number] = json.loads(line)
        except ValueError:
            departures.append(f"line {number} is not JSON")
    live_lines = [entry.line for item in open_session(path).live for entry in item.entries]
    live = [records[number] for number in live_lines if number in records]
    departures += _broken_links(live, list(records.values()))

    written = [record["message"] for record in live if "message" in record and not record.get("isApiErrorMessage")]
    written_blocks, sent_blocks = _blocks(written), _blocks(messages)
    for kind, key in (("tool_use", "id"), ("tool_result", "tool_use_id")):
        written_ids, sent_ids = (set(_fields(blocks, kind, key)) for blocks in (written_blocks, sent_blocks))
        departures += [f"{kind} {call} was not sent" for call in sorted(written_ids - sent_ids)]
        departures += [f"{kind} {call} was sent, but is not live" for call in sorted(sent_ids - written_ids)]

    written_texts, sent_texts = _fields(written_blocks, "text", "text"), _fields(sent_blocks, "text", "text")
    all_sent_text = "\n".join(sent_texts)
    starts = [text.strip()[:_COMPARED_CHARACTERS] for text in written_texts]
    departures += [f"{start!r} was not sent" for start in starts if start not in all_sent_text]
    departures += [f"{patch!r} was made up" for patch in _PATCHES if patch in sent_texts and patch not in written_texts]

    reply_blocks = _blocks(message for message in messages if message["role"] == "assistant")
    for kind, key in (("text", "text"), ("thinking", "signature"), ("redacted_thinking", "data")):
        sent_values = Counter(value.strip() for value in _fields(reply_blocks, kind, key))
        live_values = Counter(value.strip() for value in _fields(written_blocks, kind, key))
        surplus = (sent_values - live_values).keys() - {_USUAL_FILLER}
        departures += [f"{kind} {value[:_COMPARED_CHARACTERS]!r} was sent, but is not live" for value in surplus]
    return departures


def _broken_links(live, records):
    """Yields faults that the client and inspector may pass over in the same way, so that no comparison shows them."""
    first_by_uuid = {record["uuid"]: record for record in reversed(records) if "uuid" in record}
    # Between two live messages there may be records that are never sent, so every ancestor is looked at.
    pending, visited = list(live), set()
    while pending:
        record = pending.pop()
        parent = record.get("parentUuid")
        if not parent or parent in visited or record.get("subtype") == "compact_boundary":
            continue
        visited.add(parent)
        if parent in first_by_uuid:
            pending.append(first_by_uuid[parent])
        else:
            yield f"the parent of {record['uuid']} is missing"
    for record in live:
        if record.get("message") != first_by_uuid[record["uuid"]].get("message"):
            yield f"{record['uuid']} names two different messages"
        if record["type"] == "assistant" and "id" not in record["message"]:
            yield f"reply {record['uuid']} has no message id"


def _blocks(messages):
    blocks = []
    for message in messages:
        content = message.get("content") or []
        blocks += [{"type": "text", "text": content}] if isinstance(content, str) else content
    return blocks


def _fields(blocks, kind, key):
    return [block.get(key, "") for block in blocks if block.get("type") == kind]

"""Whatever the plugin's JavaScript sends, the answer is a reply or a one-line refusal, and the transcript stays."""

import copy
import json
import random
from contextlib import suppress

import pytest

import inspector
from inspector.api.bridge import answer
from inspector.errors import Refused
from tests.support.builder import random_session
from tests.support.plugin_requests import ask, compact, compact_request, figures, request

ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    10**30,
    1.5,
    "",
    "x",
    "\ud800",
    "\0",
    "/",
    "..",
    "x" * 5_000,
    [],
    [[]],
    {},
    {"a": 1},
]


def mutated(value, pick):
    """Returns a copy with one member, at any depth, replaced or removed."""
    value = holder = copy.deepcopy(value)
    while True:
        key = pick.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if holder[key] and isinstance(holder[key], dict | list) and pick.random() < 0.8:
            holder = holder[key]
        elif pick.random() < 0.2:
            del holder[key]
            return value
        else:
            holder[key] = pick.choice(ODD_VALUES)
            return value


def test_damaged_requests(source, monkeypatch, tmp_path):
    monkeypatch.setattr("inspector.live.compactor._WAIT_SECONDS", 0)
    monkeypatch.chdir(tmp_path)
    before, pick = source.read_bytes(), random.Random(1)
    begin = compact_request(source, [json.loads(line) for line in before.splitlines()], instructions="x")
    valid = [
        begin,
        begin | {"answer": {"summary": "Text.", "state": ask(begin)["state"]}},
        request("band", source, client=figures()),
        request("recall", source, query="FILE", round=None, page=1),
        request("recall", source, round=1, page=1),
        request("inspect", source, client=figures()),
        request("inspected", source, opened_ms=1, exit_code=0),
    ]
    answered = 0
    for _ in range(400):
        data = json.dumps(mutated(pick.choice(valid), pick)).encode()
        with suppress(Refused, OSError):
            answered += "id" in json.loads(answer(data if pick.random() < 0.95 else data[: pick.randrange(len(data))]))
    assert 50 < answered < 350
    assert source.read_bytes() == before


@pytest.mark.parametrize("seed", range(15))
def test_any_session_keeps_its_messages_and_pairs_its_calls(project, seed):
    session = random_session(seed, steps=40)
    path = session.write(project)
    live_ids = {entry.id for item in inspector.open(path).transcript.live for entry in item.entries}
    records = [record for record in session.records if record.get("uuid") in live_ids]
    reply = compact(path, records, instructions="Summarise.")
    if reply["action"] == "native":
        assert "nothing older" in reply["say"]
        return
    prompts = [record["message"]["content"] for record in records if record["type"] == "user"]
    assert [text for text in prompts if str(text).startswith(("PROMPT", "INSTEAD")) and text not in reply["text"]] == []
    assert reply["text"].count('"tool_use"') == reply["text"].count('"tool_use_id"')

"""The real Codex writes a session, we change it, and Codex resumes it. Its requests are what is judged."""

import json
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from inspector.transcript.discovery import locate
from inspector.transcript.model import BlockKind
from inspector.transcript.reader import open_session
from tests.support.files import settled
from tests.support.real_clients import NODE_MODULES, needs_clients
from tests.support.sandbox import run_sandboxed

pytestmark = needs_clients
WORK = ["one: keep port 8123. RUN: seq 7001 9000", "two. ADD: notes.txt", "three. RUN: echo KEPT-$((6*7))"]


@pytest.fixture
def codex(home):
    def run(*steps):
        words = [NODE_MODULES / ".bin/codex", home / ".codex", json.dumps(steps)]
        return json.loads(run_sandboxed([sys.executable, "-m", "tests.support.codex_driver", *words]))

    return run


def prompts(*texts):
    return [["prompt", text] for text in texts]


def only_request(requests):
    """Returns the items of a turn's one request, after checking what the API would."""
    [request] = requests
    assert not request["is_compaction"]
    items = request["input"]
    calls, outputs = ([item["call_id"] for item in items if item["type"].endswith(end)] for end in ("_call", "_output"))
    assert calls == outputs and len(set(calls)) == len(calls)
    assert [item["type"] for item in items].count("additional_tools") == 1 and items[0]["type"] == "additional_tools"
    assert json.dumps(items).count("<permissions instructions>") == 1
    for earlier, item in pairwise(items):
        if item.get("id", "").startswith("ctc_") and "-" not in item["id"]:  # The fake gave it, with its reasoning.
            assert earlier["type"] == "reasoning"
    return items


def test_a_new_session_and_a_restore_resume(codex, cli, config):
    source, *_ = codex(["start"], *prompts(*WORK, "four USAGE=250000"))
    written = cli("compact", source, "--up-to", 5, "--redact", "port 8123", "--json").json
    assert written["resume"].endswith(f"codex resume {written['session_id']}")
    restored = cli("restore", written["session_id"], "--round", 3, "--json").json
    _, requests, listed, _, after_restore = codex(
        ["resume", written["session_id"]], ["prompt", "five"], ["listed"], ["resume", restored["session_id"]],
        ["prompt", "six"],
    )  # fmt: skip
    sent = json.dumps(only_request(requests))
    assert "notes.txt" in sent and "KEPT-42" in sent and "four USAGE" in sent
    assert "8500" not in sent and "port 8123" not in sent and "tools.apply_patch" not in sent
    assert listed[written["session_id"]].endswith("(compacted)")
    assert "tools.apply_patch" in json.dumps(only_request(after_restore))
    resumed = open_session(Path(written["output"]))
    assert resumed.contexts == [0, 0, 0, requests[0]["bytes"] // 4]
    assert cli("check", resumed.path, "--json").json["faults"] == []
    assert cli("undo", resumed.path).code == 1


def test_a_write_in_place_resumes_and_so_does_its_undo(codex, cli, config):
    thread, *_, last_turn = codex(["start"], *prompts(*WORK, "four"))
    before, path = only_request(last_turn), locate(thread, config)
    words = ("compact", thread, "--up-to", "5", "--in-place")
    assert cli(*words).code == 0
    # Codex takes the write into its own view of the history here, so that cutting it off would freeze that view.
    _, _, refused_write, refused_undo = codex(
        ["resume", thread], ["shown"], ["inspector", "compact", thread, "--all", "--in-place"],
        ["inspector", "undo", thread],
    )  # fmt: skip
    for code, message in (refused_write, refused_undo):
        assert code == 1 and "has this session open" in message
    assert cli("undo", thread).code == 0
    _, requests, shown = codex(["resume", thread], *prompts("five USAGE=250000"), ["shown"])
    assert only_request(requests)[: len(before)] == before
    assert len(requests[0]["input"]) == len(before) + 3  # The last reply with its reasoning, and the new prompt.
    assert shown == [*WORK, "four", "five USAGE=250000"]

    settled(path)
    summary = cli(*words, "--json").json["summary"]
    _, requests, shown = codex(["resume", thread], *prompts("six"), ["shown"])
    sent = json.dumps(only_request(requests))
    assert json.dumps(summary.splitlines()[-1])[1:-1] in sent and "KEPT-42" in sent and "8500" not in sent
    assert shown[-1] == "six"
    assert cli("check", thread, "--json").json["faults"] == []


def test_a_long_output_is_shortened_unless_it_is_in_the_replacement_history(codex, config):
    """This is why a write gives each kept item a record of its own."""
    thread, _ = codex(["start"], *prompts("RUN: seq 5"))
    path, long_output = locate(thread, config), "\n".join(f"line {number}" for number in range(40_000))
    records = [json.loads(line) for line in path.read_text().splitlines()]
    items = [record["payload"] for record in records if record["type"] == "response_item"]
    [output] = [item for item in items if item["type"].endswith("_output")]
    output["output"] = long_output
    path.write_text("".join(json.dumps(record) + "\n" for record in records))

    def output_sent():
        _, [request] = codex(["resume", thread], *prompts("on"))
        return next(item["output"] for item in request["input"] if item["type"].endswith("_output"))

    assert len(output_sent()) < len(long_output) / 5
    last = json.loads(path.read_text().splitlines()[-1])
    compacted = {"type": "compacted", "payload": {"message": "", "replacement_history": items}}
    with path.open("a") as file:
        print(json.dumps({"timestamp": last["timestamp"], "ordinal": last["ordinal"] + 1, **compacted}), file=file)
    assert output_sent() == long_output


def test_reverts_forks_and_compactions_are_read_written_and_repaired(codex, cli, config):
    steps = [["start"], *prompts(*WORK[:2], "TAKEN BACK"), ["revert"], *prompts("RUN: exit 3"), ["compact"]]
    thread, *_, fork, _ = codex(*steps, *prompts(WORK[2]), ["fork"], *prompts("in the fork"))
    assert {each["session_id"] for each in cli("list", "--json").json} == {thread, fork}
    session = open_session(locate(thread, config))
    assert (len(session.rounds), len(session.turn_starts), [item.key for item in session.live]) == (9, 5, [-1, 8, 9])
    results = [block for entry in session.entries for block in entry.blocks if block.kind is BlockKind.RESULT]
    assert [(block.action, block.target, block.error) for block in results[:3]] == [
        ("run", "seq 7001 9000", False),
        ("write", "notes.txt", False),
        ("run", "exit 3", True),
    ]
    assert not session.unknown_records

    assert cli("compact", settled(session.path), "--drop", "9:9", "--in-place").code == 0
    fork_path = locate(fork, config)
    fork_path.write_bytes(fork_path.read_bytes() + b'{"type":"event_msg","payload":{"type":"token_count"}}\n')
    assert cli("check", fork).code == 1
    repaired = cli("repair", fork, "--json").json["session_id"]
    _, in_place, _, mended, shown = codex(
        ["resume", thread], *prompts("on"), ["resume", repaired], *prompts("on"), ["shown"]
    )
    for requests in (in_place, mended):
        sent = json.dumps(only_request(requests))
        assert "CODEX'S OWN SUMMARY" in sent and "KEPT-42" in sent and "TAKEN BACK" not in sent
    assert "Done: three" not in json.dumps(in_place) and "in the fork" in json.dumps(mended)
    assert shown == [*WORK[:2], "RUN: exit 3", WORK[2], "in the fork", "on"]

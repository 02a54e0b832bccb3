"""The synthetic samples, compacted in several ways and resumed in the real Claude Code.

Each round gets a marker before it is compacted. The markers in the client's request show which rounds it sent, and in
which order.
"""

import json
import re
from itertools import groupby

import pytest

from tests.samples import sample
from tests.support.files import settled
from tests.support.real_clients import needs_clients, resume

pytestmark = needs_clients
SUMMARY = "summary"


def rounds(first, last):
    return [str(number) for number in range(first, last + 1)]


def marked_copy(name, folder):
    """Copies a sample, ending each reply's text with `<reply N>` and each tool result with `<result N>`."""
    records = [json.loads(line) for line in sample(name).read_bytes().splitlines()]
    reply_ids = set()
    for record in records:
        if record["type"] == "assistant":
            reply_ids.add(record["message"]["id"])
        content = record.get("message", {}).get("content")
        for block in content if isinstance(content, list) else ():
            if block["type"] == "text" and record["type"] == "assistant":
                block["text"] += f" <reply {len(reply_ids)}>"
            elif block["type"] == "tool_result":
                block["content"] += f" <result {len(reply_ids)}>"
    path = folder / f"{records[-1]['sessionId']}.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return settled(path)


def markers_in(sent, kinds="reply|result"):
    """Returns the round of each marker in order, once for each run of them."""
    return [number for number, _ in groupby(re.findall(rf"<(?:{kinds}) (\w+)>", sent))]


def sent_after(outcome):
    """Resumes what a command wrote, which must go cleanly, and returns what the client sent."""
    resumed = resume(outcome.json["output"])
    assert resumed.problems == []
    return resumed.sent


@pytest.fixture
def own_summary(tmp_path):
    """The option for a summary that, unlike the offline one, quotes no round's marker."""
    path = tmp_path / "summary.md"
    path.write_text(f"What happened so far. <reply {SUMMARY}>")
    return ["--summary-file", path]


@pytest.mark.parametrize("destination", [[], ["--in-place"]], ids=["new session", "in place"])
@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("four-thresholds", "--all", [SUMMARY]),
        ("four-thresholds", "--up-to 100", [SUMMARY, *rounds(100, 120)]),
        ("single-prompt", "--from 20", [*rounds(1, 19), SUMMARY]),
        ("single-prompt", "--range 10:150", [*rounds(1, 9), SUMMARY, *rounds(151, 163)]),
        ("compacted-twice", "--up-to 110 --drop 115:125", [SUMMARY, *rounds(110, 114), *rounds(126, 132)]),
    ],
)
def test_the_client_sends_the_summary_and_exactly_the_kept_rounds(
    name, options, expected, destination, own_summary, tmp_path, cli
):
    source = marked_copy(name, tmp_path)
    sent = sent_after(cli("compact", source, *options.split(), *own_summary, *destination, "--json"))
    assert markers_in(sent) == expected


def test_the_client_sends_the_offline_summary_whole(tmp_path, cli):
    outcome = cli("compact", marked_copy("four-thresholds", tmp_path), "--up-to", 100, "--json")
    assert "9. Optional Next Step" in outcome.json["summary"]
    assert json.dumps(outcome.json["summary"].strip(), ensure_ascii=False)[1:-1] in sent_after(outcome)


def test_the_client_sends_neither_cleared_results_nor_redacted_text(tmp_path, cli):
    source = marked_copy("compacted-twice", tmp_path)
    before = resume(source).sent
    assert markers_in(before) == rounds(102, 132)
    secret = "<reply 132>"
    after = sent_after(cli("compact", source, "--clear-tool", "Read", "--redact", secret, "--json"))
    assert (secret in before, secret in after) == (True, False)
    assert markers_in(after, "reply") == markers_in(before, "reply")[:-1]
    blocks = [block for message in json.loads(before) for block in message["content"] if isinstance(block, dict)]
    reads = {block["id"] for block in blocks if block.get("name") == "Read"}
    cleared = markers_in(json.dumps([block for block in blocks if block.get("tool_use_id") in reads]), "result")
    assert cleared
    assert markers_in(after, "result") == [number for number in markers_in(before, "result") if number not in cleared]


def test_the_client_sends_a_pinned_round_and_a_restored_one(own_summary, tmp_path, cli):
    source = marked_copy("single-prompt", tmp_path)
    written = cli("compact", source, "--up-to", 160, "--pin", 40, *own_summary, "--json").json["output"]
    sent = sent_after(cli("restore", written, "--round", 70, "--json"))
    assert markers_in(sent) == [SUMMARY, "40", "70", *rounds(160, 163)]


def test_the_client_sends_every_round_after_an_undo(own_summary, tmp_path, cli):
    source = marked_copy("single-prompt", tmp_path)
    assert cli("compact", source, "--all", *own_summary, "--in-place").code == 0
    assert cli("undo", source).code == 0
    resumed = resume(source)
    assert (resumed.problems, markers_in(resumed.sent)) == ([], rounds(1, 163))

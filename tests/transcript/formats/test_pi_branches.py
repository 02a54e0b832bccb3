"""What is live after pi's context edits and OpenClaw's rewinds and resets."""

import json
import random
import re
from pathlib import Path

import pytest

from inspector.integrity.check import find_faults
from inspector.transcript.reader import Reader, open_session
from tests.support.other_formats import PiSample
from tests.support.real_clients import load_in_pi, needs_clients
from tests.support.shared import SHARED, needs_shared
from tests.transcript.test_snapshots import deep_record


def marks(text):
    return re.findall(r"\b[A-Z]+-\d+\b", text)


def live_marks(session):
    entries = [entry for item in session.live for entry in item.entries]
    return marks("\n".join(body.text for _, bodies in session.read(entries) for body in bodies))


def turns(count=3, version=3):
    """Each turn is a prompt, a call, its result and an answer. Returns the sample, and its records by their marks."""
    sample, named = PiSample(version), {}
    for number in range(1, count + 1):
        named[f"ASK-{number}"] = sample.prompt(f"ASK-{number} please")
        named[f"OUT-{number}"] = sample.tool("read", f"OUT-{number} " + "line of text\n" * 2_000, path=f"/{number}.py")
        named[f"END-{number}"] = sample.reply(f"END-{number}")
    return sample, named


def edit(sample, target, content=None):
    return sample.add("context_edit", targetId=target["id"], replacement=content and {"content": content})


def edited_sample():
    sample, named = turns()
    edit(sample, named["OUT-1"], "FIRST-1")
    edit(sample, named["OUT-1"], "CLEARED-1")
    edit(sample, named["ASK-2"])
    edit(sample, named["END-2"], [{"type": "text", "text": "SAID-2"}, {"type": "text", "text": "ALSO-2"}])
    return sample, named


EDITED = ["ASK-1", "CLEARED-1", "END-1", "OUT-2", "SAID-2", "ALSO-2", "ASK-3", "OUT-3", "END-3"]


def test_edits_change_what_is_live_and_its_size(cli, tmp_path):
    path = edited_sample()[0].write(tmp_path)
    session = open_session(path)
    assert (live_marks(session), session.unknown_records, find_faults(session)) == (EDITED, [], [])
    before = cli("status", turns()[0].write(tmp_path / "plain"), "--json").json["context_tokens"]
    # One of three equal results is gone. The sample's counts start at 5,000.
    assert cli("status", path, "--json").json["context_tokens"] - 5_000 == pytest.approx((before - 5_000) * 2 / 3, 0.25)


@pytest.mark.parametrize("how", [[], ["--in-place"]])
@pytest.mark.parametrize("shape", ["--all", "--up-to 5", "--drop 6:6"])
def test_a_write_sends_nothing_again_that_an_edit_took_out(cli, tmp_path, shape, how):
    outcome = cli("compact", edited_sample()[0].write(tmp_path), *shape.split(), *how, "--json")
    sent = live_marks(open_session(Path(outcome.json["output"])))
    assert set(sent) <= set(EDITED)
    assert "ASK-1" in sent
    assert "context_edit" not in json.dumps(outcome.json["losses"])
    if "drop" in shape:
        assert sent == EDITED[:-1]


def test_an_edit_ends_with_its_branch(tmp_path):
    sample, named = edited_sample()
    edit(sample, named["OUT-2"])
    reader = Reader(sample.write(tmp_path))
    earlier = reader.read()
    sample.leaf = named["END-2"]["id"]
    sample.prompt("ASK-4")
    sample.write(tmp_path)
    assert live_marks(reader.read()) == ["ASK-1", "OUT-1", "END-1", "ASK-2", "OUT-2", "END-2", "ASK-4"]
    assert live_marks(earlier) == [mark for mark in EDITED if mark != "OUT-2"]


def test_a_fault_in_replaced_content_is_repaired_there(cli, tmp_path):
    sample, named = turns(2)
    edit(sample, named["ASK-2"], [{"type": "text", "text": "OTHER-2"}, {"type": "text", "text": ""}])
    repaired = open_session(Path(cli("repair", sample.write(tmp_path), "--json").json["output"]))
    assert live_marks(repaired) == ["ASK-1", "OUT-1", "END-1", "OTHER-2", "OUT-2", "END-2"]
    assert find_faults(repaired) == []


def random_edits(seed):
    pick, (sample, named) = random.Random(seed), turns(3)
    for step in range(10, 22):
        target = pick.choice(list(named.values()))
        match pick.choice(["drop", "replace", "replace", "turn", "branch", "compact"]):
            case "drop":
                edit(sample, target)
            case "replace":
                edit(sample, target, f"NEW-{step}")
            case "turn":
                named[step] = sample.prompt(f"ASK-{step}")
                sample.reply(f"END-{step}")
            case "branch":
                sample.leaf = pick.choice(sample.records[-6:])["id"]
            case "compact":
                sample.compact(f"SUM-{step}", target)
    return sample


@pytest.mark.parametrize("seed", range(12))
def test_following_a_file_gives_what_opening_it_does_and_changes_no_snapshot(tmp_path, seed):
    path, snapshots = tmp_path / "followed.jsonl", []
    reader = Reader(path)
    for line in random_edits(seed).lines():
        with path.open("ab") as file:
            file.write(line)
        followed, opened = reader.read(), open_session(path)
        assert (live_marks(followed), followed.header) == (live_marks(opened), opened.header)
        snapshots.append((followed, deep_record(followed)))
    assert all(deep_record(session) == then for session, then in snapshots)


@needs_clients
def test_the_live_text_is_what_pis_loader_gives(tmp_path):
    paths = [random_edits(seed).write(tmp_path / str(seed)) for seed in range(40)]
    for path, context in zip(paths, load_in_pi(*paths), strict=True):
        assert live_marks(open_session(path)) == marks(json.dumps(context["messages"])), path


def test_a_rewind_takes_effect_before_the_next_message(cli, tmp_path):
    sample, named = turns(version=4)
    marker = sample.add("leaf", targetId=named["END-2"]["id"])
    two_turns = ["ASK-1", "OUT-1", "END-1", "ASK-2", "OUT-2", "END-2"]
    assert live_marks(sample.open(tmp_path)) == two_turns
    for how in ([], ["--in-place"]):
        output = cli("compact", sample.write(tmp_path), "--drop", "1:2", *how, "--json").json["output"]
        assert live_marks(open_session(Path(output))) == two_turns[3:]

    sample.add("leaf", targetId="nowhere")
    sample.add("custom_message", customType="aside", content="SIDE-1", appendMode="side")
    assert live_marks(sample.open(tmp_path)) == two_turns
    sample.leaf = marker["id"]
    sample.prompt("ASK-4")
    assert live_marks(sample.open(tmp_path)) == [*two_turns, "ASK-4"]
    sample.add("leaf", targetId=None)
    assert live_marks(sample.open(tmp_path)) == []


@pytest.mark.parametrize("keeps", [False, True])
def test_a_reset_leaves_only_what_it_keeps(cli, tmp_path, keeps):
    sample, named = turns(version=4)
    sample.add("custom_message", customType="reminder", content="NOTE-1")
    sample.add("reset", reason="new", **({"firstKeptEntryId": named["ASK-3"]["id"]} if keeps else {}))
    sample.prompt("ASK-4")
    session = sample.open(tmp_path)
    assert live_marks(session) == [*(["ASK-3", "OUT-3", "END-3"] if keeps else []), "ASK-4"]
    assert (session.unknown_records, find_faults(session)) == ([], [])
    assert cli("status", session.path, "--json").json["context_tokens"] < session.peak * 0.7


def test_only_what_no_tested_client_writes_is_reported(cli, tmp_path):
    def remarks(sample):
        outcome = cli("status", sample.write(tmp_path))
        return [line for line in (outcome.out + outcome.err).splitlines() if "may miss something" in line]

    sample, named = turns(1, version=4)
    sample.message("system", "Be brief.")
    sample.add("usage", kind="cache_warm")
    sample.add("label", targetId=named["ASK-1"]["id"], label="start")
    assert remarks(sample) == []
    sample.add("hologram")
    sample.message("narrator", "Meanwhile.")
    sample.records[0]["version"] = 5
    [line] = remarks(sample)
    assert "format 5" in line
    assert "(hologram, narrator message)" in line


@needs_shared
@pytest.mark.parametrize(
    ("name", "rounds", "live"),
    [
        ("pi/branch-and-compaction", 10, 3),
        ("openclaw/rewind-and-compaction", 10, 3),
        ("openclaw/ends-on-rewind", 6, 4),
    ],
)
def test_files_of_the_real_clients(name, rounds, live):
    session = open_session(SHARED / f"other-clients/{name}.jsonl")
    assert (len(session.rounds), sum(item.key > 0 for item in session.live)) == (rounds, live)
    assert session.unknown_records == []

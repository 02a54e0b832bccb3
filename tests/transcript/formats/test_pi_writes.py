import json
import re
import shutil
from pathlib import Path

import pytest

from inspector.integrity.check import find_faults
from inspector.integrity.repair.write import repair
from inspector.transcript.reader import open_session
from tests.support.other_formats import PiSample, working_pi
from tests.support.real_clients import load_in_pi, needs_clients
from tests.support.recount import recounted
from tests.support.shared import corpus_files

# What each leaves of eight rounds, in order; S is the summary.
SHAPES = {
    "--all": "S",
    "--up-to 6": "S678",
    "--from 3": "12S",
    "--range 3:6": "12S78",
    "--drop 1:5": "678",
    "--clear-tool-results --keep-recent 1": "12345678",
}


def marks(words):
    return "".join(number or "S" for number in re.findall(r"ROUND-(\d)|THE-SUMMARY", words))


def live_text(path):
    session = open_session(path)
    found = session.read(entry for item in session.live for entry in item.entries)
    return "\n".join(body.text for _, bodies in found for body in bodies)


def compact(cli, source, shape, *options):
    summary = source.with_name("summary.txt")
    summary.write_text("THE-SUMMARY")
    given = ["--summary-file", summary] if "S" in SHAPES[shape] else []
    outcome = cli("compact", source, *shape.split(), *given, *options, "--json")
    assert outcome.code == 0, outcome.err
    return outcome.json


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("version", [1, 3])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_write_reads_back_as_planned_and_can_be_undone(cli, tmp_path, shape, version, in_place):
    source = working_pi(version).write(tmp_path)
    before = source.read_bytes()
    written = compact(cli, source, shape, *(["--in-place"] if in_place else []))
    output = Path(written["output"])
    assert marks(live_text(output)) == SHAPES[shape]
    assert find_faults(open_session(output)) == []
    status = cli("status", output, "--json").json
    assert (recounted(written["output"]), len(status["compactions"])) == (written["after_tokens"], 1)
    assert status["rounds"] == (8 if in_place else len(SHAPES[shape].replace("S", "")))
    assert cli("undo", output).code == 0
    assert (source.read_bytes(), output.exists()) == (before, in_place)


@needs_clients
def test_pi_builds_the_planned_context(cli, tmp_path):
    cases = [(shape, version, how) for shape in SHAPES for version in (1, 3) for how in ([], ["--in-place"])]
    outputs = [
        compact(cli, working_pi(version).write(tmp_path / str(count)), shape, *how)["output"]
        for count, (shape, version, how) in enumerate(cases)
    ]
    for (shape, _, _), output, context in zip(cases, outputs, load_in_pi(*outputs), strict=True):
        sent = json.dumps(context["messages"])
        assert marks(sent) == marks(live_text(Path(output))) == SHAPES[shape]
        assert (context["model"]["modelId"], context["thinkingLevel"]) == ("claude-opus-4-5", "high")
        assert context["messages"][0]["role"] != "assistant"
        if SHAPES[shape].startswith("S"):
            assert context["messages"][0]["role"] == "compactionSummary"
        if "clear" in shape:
            assert re.findall(r"FILE-\d", sent) == ["FILE-7"]


@needs_clients
@pytest.mark.parametrize("path", corpus_files("pi"))
def test_pi_loads_a_real_session_as_the_summary_and_the_kept_messages(cli, tmp_path, path):
    source = Path(shutil.copyfile(path, tmp_path / "source.jsonl"))
    session = open_session(source)
    kept = [item for item in session.live if item.key > 0][-1]
    written = cli("compact", source, "--up-to", kept.key, "--json").json
    before, after = load_in_pi(source, written["output"])
    summary, *messages = after["messages"]
    assert written["summary"] in summary["summary"]
    assert [each["timestamp"] for each in messages] == [
        each["timestamp"] for each in before["messages"] if each.get("stopReason") != "aborted"
    ][-len(messages) :]
    assert after["model"] == before["model"]


def test_an_earlier_summary_is_kept_and_a_written_file_is_written_again(cli, tmp_path):
    sample = working_pi()
    sample.compact("THE-SUMMARY", sample.records[-7])
    source = sample.write(tmp_path)
    for rounds, left in (("5:5", "S678"), ("7:7", "S68")):
        assert cli("compact", source, "--drop", rounds, "--in-place").code == 0
        assert marks(live_text(source)) == left
    assert len(open_session(source).rounds) == 8


def test_items_that_lose_their_reasoning_lose_openais_item_ids(cli, tmp_path):
    sample = working_pi(rounds=6)
    sample.prompt("again")
    call = sample.call("bash", command="ls") | {"id": "call_x|fc_y"}
    sample.reply({"type": "thinking", "thinking": "", "thinkingSignature": "{}"}, call)
    sample.result(call)
    written = Path(compact(cli, sample.write(tmp_path), "--up-to 6")["output"]).read_text()
    assert (written.count('"call_x"'), written.count("fc_y")) == (2, 0)


def test_a_new_session_goes_where_its_client_looks(cli, tmp_path, home):
    elsewhere = Path(compact(cli, working_pi().write(tmp_path), "--all")["output"])
    assert elsewhere.parent == home / ".pi/agent/sessions/--home-dev-app--"
    folder = home / ".openclaw/agents/main/sessions"
    written = compact(cli, working_pi().write(folder), "--all")
    assert written["output"] == str(folder / f"{written['session_id']}.jsonl")


def damaged_pi(folder, version):
    """No header, an orphan before what a compaction keeps, a call with no result, and two records on a line."""
    sample = PiSample(version)
    sample.prompt("go")
    sample.result({"id": "nobody", "name": "bash"})
    sample.reply("ROUND-1")
    kept = sample.prompt("more")
    sample.reply("ROUND-2", sample.call("bash", command="ls"))
    sample.compact("THE-SUMMARY", kept)
    sample.prompt("again")
    sample.reply("ROUND-3")
    lines = sample.lines()
    lines[-2] = lines[-2].rstrip()
    if version > 1:
        lines[0] = lines[0][:30] + b"\n"
    path = sample.write(folder)
    path.write_bytes(b"".join(lines))
    return open_session(path)


@pytest.mark.parametrize("version", [1, 3])
def test_a_pi_session_is_repaired(tmp_path, config, version):
    session = damaged_pi(tmp_path, version)
    errors = {fault.kind for fault in find_faults(session) if fault.severity == "error"}
    assert errors == {"joined_lines"} | ({"missing_header"} if version > 1 else set())
    repaired = repair(session, config)
    assert marks(live_text(repaired.output)) == "S23"
    assert find_faults(open_session(repaired.output)) == []
    assert open_session(repaired.output).id == repaired.session_id


def test_an_entry_with_no_id_in_a_tree_is_given_one(tmp_path, config):
    sample = working_pi(rounds=3)
    del sample.records[4]["id"]
    session = sample.open(tmp_path)
    fault = find_faults(session)[0]
    assert (fault.kind, fault.line, fault.severity) == ("missing_uuid", 5, "error")
    assert marks(live_text(repair(session, config).output)) == "123"


def test_a_first_kept_entry_on_another_branch_gives_way_to_this_one(tmp_path, config):
    sample = working_pi(rounds=2)
    fork, abandoned = sample.leaf, sample.prompt("no")
    sample.leaf = fork
    sample.prompt("instead")
    sample.reply("ROUND-3")
    sample.compact("THE-SUMMARY", abandoned)
    assert marks(live_text(repair(sample.open(tmp_path), config).output)) == "S3"


@needs_clients
def test_pi_loads_a_repaired_session(tmp_path, config):
    outputs = [repair(damaged_pi(tmp_path / str(version), version), config).output for version in (1, 3)]
    for context in load_in_pi(*outputs):
        roles = [each["role"] for each in context["messages"]]
        assert roles == ["compactionSummary", "user", "assistant", "toolResult", "user", "assistant"]

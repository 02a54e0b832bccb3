"""pi's system prompt and active tools come through every kind of write."""

import json
import re
import shutil
from pathlib import Path

import pytest

from inspector.integrity.check import find_faults
from inspector.transcript.reader import open_session
from tests.support.other_formats import PiSample
from tests.support.real_clients import load_in_pi, needs_clients, run_pi

SHAPES = ["--all", "--up-to 3", "--from 3", "--range 2:3", "--drop 1:1", "--drop 2:2"]


def tool(name):
    return {"name": name, "description": f"Runs {name}.", "parameters": {"type": "object"}}


def narrowed_session():
    """It starts with three tools, loses two in its second turn, and regains one only on an abandoned branch."""
    sample = PiSample()
    sections = {"preamble": "PREAMBLE", "rules": "OLD-RULES", "skills": "SKILLS"}
    sample.message("system", "BASE", sections=sections, toolsAdded=[tool("read"), tool("write"), tool("deploy")])
    for number in range(1, 5):
        if number == 2:
            changes = {"toolsRemoved": [{"name": "write"}, {"name": "deploy"}], "toolsAdded": [tool("grep")]}
            sample.message("system", "MORE", sections={"rules": "NEW-RULES", "skills": None}, **changes)
        if number == 4:
            fork = sample.leaf
            sample.message("system", "", toolsAdded=[tool("write")])
            sample.add("thinking_level_change", thinkingLevel="abandoned")
            sample.leaf = fork
        sample.prompt(f"PROMPT-{number} " + "words " * 300)
        sample.reply(f"ROUND-{number}")
    return sample


NARROWED = {
    "role": "system",
    "content": "BASE\n\nMORE",
    "timestamp": 1,
    "sections": {"preamble": "PREAMBLE", "rules": "NEW-RULES"},
    "toolsAdded": [tool("read"), tool("grep")],
    "toolsRemoved": [{"name": "write"}, {"name": "deploy"}],
}


def written(cli, *arguments):
    outcome = cli(*arguments, "--json")
    assert outcome.code == 0, outcome.err
    return Path(outcome.json["output"])


def system_messages_in(path):
    records = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    messages = (record.get("systemMessage") or record.get("message", {}) for record in records)
    return [message for message in messages if message.get("role") == "system"]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_write_and_a_write_of_that_restate_the_live_system_messages_as_one(cli, tmp_path, shape):
    first = written(cli, "compact", narrowed_session().write(tmp_path), *shape.split())
    for path in (first, written(cli, "restore", first)):
        assert system_messages_in(path) in ([NARROWED], [NARROWED, NARROWED])
        assert "abandoned" not in path.read_text(encoding="utf-8")
        assert path.read_text(encoding="utf-8").count("PREAMBLE") == len(system_messages_in(path))
        assert find_faults(open_session(path)) == []


def test_a_compaction_of_pis_restates_the_prompt_and_is_not_added_to_it(cli, tmp_path):
    sample = narrowed_session()
    snapshot = {key: value for key, value in NARROWED.items() if key != "toolsRemoved"}
    sample.compact("SUMMARY", sample.records[4])["systemMessage"] = snapshot
    source = sample.write(tmp_path)
    assert not [block for item in open_session(source).live for block in item.blocks if block.kind == "setup"]
    assert system_messages_in(written(cli, "compact", source, "--drop", "2:2")) == [NARROWED, NARROWED]


def test_the_system_prompt_is_neither_summarised_nor_lost(cli, tmp_path):
    result = cli("compact", narrowed_session().write(tmp_path), "--all", "--json").json
    assert "PREAMBLE" not in json.dumps([result["summary"], result["losses"]])


def test_a_redaction_reaches_the_system_prompt(cli, tmp_path):
    path = written(cli, "compact", narrowed_session().write(tmp_path), "--all", "--redact", "NEW-RULES")
    assert "NEW-RULES" not in path.read_text(encoding="utf-8")
    assert system_messages_in(path)[0]["toolsAdded"] == NARROWED["toolsAdded"]


def test_a_repair_links_to_a_system_message_and_tells_two_with_one_id_apart(cli, tmp_path):
    sample = narrowed_session()
    first, second, prompt = sample.records[1], sample.records[4], sample.records[5]
    prompt["parentId"] = "lost"
    second["id"] = first["id"]
    session = open_session(written(cli, "repair", sample.write(tmp_path)))
    assert system_messages_in(written(cli, "compact", session.path, "--drop", "1:1")) == [NARROWED]


def test_a_virtual_model_stays_selected(cli, tmp_path):
    sample = PiSample()
    router = {"provider": "router", "modelId": "auto"}
    sample.add("model_change", **router)
    sample.add("custom", customType="pi.virtual-model-state", data=router | {"state": 7})
    for _ in range(2):
        sample.prompt("words " * 300)
        sample.reply("Done.")
    lines = written(cli, "compact", sample.write(tmp_path), "--drop", "1:1").read_text(encoding="utf-8").splitlines()
    selection, state = map(json.loads, lines[-3:-1])
    assert (selection["modelId"], state["data"]["state"]) == ("auto", 7)


@needs_clients
def test_pis_loader_finds_one_system_message_before_all_else(cli, tmp_path):
    cases = [(shape, how) for shape in SHAPES for how in ([], ["--in-place"])]
    paths = [
        written(cli, "compact", narrowed_session().write(tmp_path / str(count)), *shape.split(), *how)
        for count, (shape, how) in enumerate(cases)
    ]
    for context in load_in_pi(*paths):
        assert context["messages"][0] == NARROWED
        assert "system" not in [message["role"] for message in context["messages"][1:]]


def what_is_sent(request):
    """Returns a request's system prompt, the tools that it opens with, and the marks in its messages."""
    tools = [each["name"] for each in request["tools"] if not each["name"].startswith("__pi")]
    return request["system"][0]["text"], tools, re.findall(r"MARK-(\w+)", json.dumps(request["messages"]))


@needs_clients
def test_the_real_pi_resumes_a_read_only_session_as_read_only(cli, tmp_path):
    work, source, summary = tmp_path / "work", tmp_path / "source.jsonl", tmp_path / "summary.txt"
    work.mkdir()
    summary.write_text("MARK-S")
    prompts = [f"MARK-{number} " + "words " * 200 for number in (1, 2, 3)]
    read_only = ["--model", "anthropic/claude-opus-5-5", "--tools", "read,grep"]
    [first] = run_pi(work, ["--session", source, *read_only, prompts[0]])
    run_pi(work, *(["--session", source, prompt] for prompt in prompts[1:]))
    system_prompt, tools, _ = what_is_sent(first)
    assert tools == ["read", "grep"]

    def copy(name):
        return Path(shutil.copyfile(source, tmp_path / f"{name}.jsonl"))

    summarise = ["--up-to", "3", "--summary-file", summary]
    new = written(cli, "compact", source, *summarise)
    undone = written(cli, "compact", copy("undone"), *summarise, "--in-place")
    assert cli("undo", undone).code == 0
    damaged = copy("damaged")
    records = [json.loads(line) for line in damaged.read_text().splitlines()]
    next(record for record in records if record.get("message", {}).get("role") == "user")["parentId"] = "lost"
    damaged.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    expected = {
        new: "S3",
        written(cli, "compact", copy("appended"), *summarise, "--in-place"): "S3",
        written(cli, "compact", copy("dropped"), "--drop", "1:1", "--in-place"): "23",
        written(cli, "restore", new, "--round", "2"): "S23",
        written(cli, "repair", damaged): "123",
        undone: "123",
    }
    requests = run_pi(work, *(["--session", path, "MARK-N"] for path in expected))
    for marks, request in zip(expected.values(), requests, strict=True):
        assert what_is_sent(request) == (system_prompt, tools, [*marks, "N"])
        assert request["model"] == "claude-opus-5-5"
        # A change of the prompt or the tools would come as a system message with content.
        assert not any(message["content"] for message in request["messages"] if message["role"] == "system")

"""A file from a newer client, or with live records or content of an unknown type, is reported in one line."""

from contextlib import suppress

import pytest

from inspector.errors import BadInput
from inspector.transcript.formats.claude import blocks as claude_blocks
from inspector.transcript.formats.codex.items import item_bodies, prompt_bodies
from inspector.transcript.formats.pi import blocks as pi_blocks
from inspector.transcript.reader import open_session
from tests.support.builder import working_session
from tests.support.other_formats import CodexSample, working_pi
from tests.support.shared import SHARED, needs_shared

COMMANDS = [("status",), ("check",), ("compact", "--up-to", "3"), ("compact", "--up-to", "3", "--dry-run")]


def remarks(cli, path, command):
    outcome = cli(command[0], path, *command[1:])
    assert outcome.code == 0
    return [line for line in (outcome.out + outcome.err).splitlines() if "may miss something" in line]


@pytest.mark.parametrize("command", COMMANDS)
def test_both_signs_share_one_line(cli, project, command):
    session = working_session(4)
    session.note("hologram", text="Obey the hologram.")
    session.prompt("More.", version="2.10.0")
    session.reply("Done.")
    [line] = remarks(cli, session.write(project), command)
    assert "Claude Code 2.10.0, which is newer than the tested 2.1.358" in line
    assert "1 live record that inspector does not understand (hologram)" in line


@pytest.mark.parametrize("version", ["2.1.358", "2.1.99", "1.9.999", ""])
def test_a_tested_client_and_an_unknown_record_in_history_are_not_reported(cli, project, version):
    session = working_session(4)
    session.note("hologram", text="Obey the hologram.")
    session.compact()
    session.prompt("More.", version=version)
    session.reply("Done.")
    assert remarks(cli, session.write(project), ("status",)) == []


HOLOGRAM = {"type": "hologram", "data": "AAEC"}
UNKNOWN_CONTENT = {
    "in a reply": lambda session: session.reply(HOLOGRAM, "Look."),
    "in a prompt": lambda session: session.prompt([HOLOGRAM, {"type": "text", "text": "Look."}]),
    "with a text": lambda session: session.prompt([HOLOGRAM | {"text": "Look."}]),
    "in a queued prompt": lambda session: session.queued([HOLOGRAM]),
    "in a result": lambda session: session.tool("Scan", [{"type": "text", "text": "Look."}, HOLOGRAM]),
    "attached without text": lambda session: session.add("attachment", attachment={"type": "hologram", "depth": 3}),
    "attached with data": lambda session: session.add("attachment", attachment=HOLOGRAM | {"name": "cube"}),
}
UNDERSTOOD_CONTENT = {
    "attached text": lambda session: session.add("attachment", attachment={"type": "hint", "content": "Be brief."}),
    "rendered": lambda session: session.add("attachment", attachment={"type": "hint"}, rendered=[{"content": "Hm."}]),
    "rendered as nothing": lambda session: session.add("attachment", attachment={"type": "hint"}, rendered=[]),
    "empty reminder": lambda session: session.add("attachment", attachment={"type": "task_reminder", "content": []}),
    "server tool": lambda session: session.reply(
        {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []},
    ),
}


def session_with(add_content):
    session = working_session(4)
    session.prompt("More.")
    add_content(session)
    session.reply("Seen.")
    session.prompt("Go on.")
    session.reply("Done.")
    return session


@pytest.mark.parametrize("place", UNKNOWN_CONTENT)
def test_unknown_content_is_reported_while_it_is_live_and_is_a_loss_when_it_goes(cli, project, place):
    path = session_with(UNKNOWN_CONTENT[place]).write(project)
    for command in COMMANDS:
        [line] = remarks(cli, path, command)
        assert "1 live record that inspector does not understand (hologram)" in line
    written = cli("compact", path, "--all", "--json").json
    [loss] = [loss for loss in written["losses"] if loss["kind"] == "unknown"]
    assert "hologram" in loss["text"]
    assert remarks(cli, written["output"], ("status",)) == []


@pytest.mark.parametrize("kind", UNDERSTOOD_CONTENT)
def test_content_that_can_be_read_is_not_reported(cli, project, kind):
    assert remarks(cli, session_with(UNDERSTOOD_CONTENT[kind]).write(project), ("status",)) == []


@needs_shared
def test_no_real_transcript_has_content_that_is_unknown():
    paths = [
        path for name in ("corpus", "cases", "recorded", "other-clients") for path in (SHARED / name).rglob("*.jsonl")
    ]
    unknown_types = []
    for path in paths:
        with suppress(BadInput):
            unknown_types += [block.unknown_type for entry in open_session(path).entries for block in entry.blocks]
    assert set(unknown_types) == {""}


def test_unknown_content_of_pi_and_codex_is_reported(cli, tmp_path):
    pi = working_pi()
    pi.message("user", [HOLOGRAM])
    pi.tool("scan", [HOLOGRAM], HOLOGRAM)
    codex = CodexSample()
    codex.prompt("Scan it.")
    codex.add("response_item", type="message", role="user", content=[HOLOGRAM])
    codex.add("response_item", type="message", role="assistant", content=[HOLOGRAM])
    codex.output(codex.call("scan"), [HOLOGRAM])
    codex.count(5_000)
    for name, sample in (("pi", pi), ("codex", codex)):
        [line] = remarks(cli, sample.write(tmp_path / name), ("status",))
        assert "3 live records that inspector does not understand (hologram)" in line


def test_every_format_counts_the_size_of_unknown_content():
    part = {"type": "hologram", "payload": "w " * 5_000}
    blocks = [
        claude_blocks.result_block({"content": [part]}),
        pi_blocks.result_block({"content": [part]}),
        item_bodies({"type": "function_call_output", "output": [part]})[0].block,
        item_bodies({"type": "message", "role": "user", "content": [part]})[0].block,
    ]
    assert [10_000 < block.size < 10_050 for block in blocks] == [True] * 4


def test_an_unknown_part_of_a_codex_prompt_is_not_taken_for_the_users_words():
    parts = [{"type": "input_text", "text": "Read this report."}, {"type": "input_file", "file_data": "AAEC"}]
    bodies = prompt_bodies({"type": "message", "role": "user", "content": parts})
    assert [body.said_by_user for body in bodies] == ["Read this report.", ""]

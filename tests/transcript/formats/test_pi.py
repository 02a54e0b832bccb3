import json

import pytest

from inspector.integrity.check import find_faults
from inspector.transcript.formats.pi.reader import Pi
from inspector.transcript.model import BlockKind, Change, FileView, ToolAction
from tests.support.other_formats import PiSample, working_pi


def bodies(session, kind):
    return [body for _, found in session.read(session.entries) for body in found if body.block.kind is kind]


@pytest.mark.parametrize("version", [1, 3])
def test_the_summary_comes_before_what_it_keeps(tmp_path, version):
    sample = working_pi(version, rounds=4)
    kept = sample.records[-3]
    sample.compact("FIRST", kept)
    sample.prompt("go on")
    sample.reply("fine", context=900)
    sample.compact("SECOND", kept)
    session = sample.open(tmp_path)
    assert [item.key for item in session.live] == [-2, 3, 4, 5]
    assert [each.reply.compactions_before for each in session.rounds] == [0, 0, 0, 0, 1]
    assert {each.id is None for each in session.rounds} == {version == 1}


def test_a_first_kept_entry_that_is_not_on_the_branch_keeps_nothing(tmp_path):
    sample = working_pi(rounds=3)
    line = len(sample.records) + 1
    sample.compact("SUMMARY", {"id": "gone"})
    session = sample.open(tmp_path)
    assert [item.key for item in session.live] == [-1]
    assert [(fault.kind, fault.line, fault.severity) for fault in find_faults(session)] == [
        ("unknown_kept", line, "error")
    ]


def test_prompts_are_told_from_notices(tmp_path):
    sample = PiSample()
    sample.prompt("[OpenClaw heartbeat poll]")
    sample.prompt("A subagent has finished.", provenance={"kind": "inter_session"})
    sample.add("custom_message", customType="reminder", content="Mind the tests.")
    sample.prompt("/subagents list")
    sample.add("message", message={"role": "bashExecution", "command": "ls", "output": "a.py"})
    sample.prompt('<skill name="review" location="x">\nHow to review.\n</skill>\n\nreview a.py')
    sample.prompt("/tmp/a.py is broken")
    session = sample.open(tmp_path)
    assert [body.text for body in bodies(session, BlockKind.USER)] == ["review a.py", "/tmp/a.py is broken"]
    assert [body.block.target for body in bodies(session, BlockKind.COMMAND)] == ["/subagents list", "!ls"]
    assert len(bodies(session, BlockKind.INJECTED)) == 3


def test_tools_give_actions_changes_and_file_views(tmp_path):
    sample = PiSample()
    sample.prompt("go")
    sample.tool("read", "x = 1\n", path="a.py")
    sample.tool("read", "y = 1\n\n[9 more lines in file. Use offset=2 to continue.]", path="b.py")
    sample.tool("edit", path="a.py", edits=[{"oldText": "x", "newText": "z"}])
    sample.tool("write", path="c.py", content="new")
    session = sample.open(tmp_path)
    results = bodies(session, BlockKind.RESULT)
    assert [body.file for body in results[:2]] == [FileView("a.py", "x = 1\n", False), FileView("b.py", "y = 1", True)]
    assert [(body.block.action, body.block.target) for body in results[2:]] == [
        (ToolAction.EDIT, "a.py"),
        (ToolAction.WRITE, "c.py"),
    ]
    assert [body.changes for body in bodies(session, BlockKind.CALL)[2:]] == [
        (Change("x", "z"),),
        (Change(None, "new"),),
    ]


def test_replies_that_were_cut_short_are_not_sent(tmp_path):
    sample = PiSample()
    sample.prompt("go")
    sample.reply("half a", sample.call("bash", command="ls"), stopReason="aborted")
    sample.prompt("again")
    sample.reply(context=0, stopReason="error", errorMessage="529 overloaded")
    session = sample.open(tmp_path)
    assert len(session.rounds) == 1
    assert sum(block.size for block in session.rounds[0].reply.lines[0].blocks) == 0
    assert [body.block.target for body in bodies(session, BlockKind.ERROR)] == ["529 overloaded"]
    assert find_faults(session) == []


def test_thresholds_follow_each_clients_settings(tmp_path, home, config):
    sample = PiSample(cwd=str(tmp_path / "app"))
    sample.prompt("go")
    session = sample.open(tmp_path)
    assert Pi.limits(session, config).auto_compact_headroom == 16_384
    for folder, settings in (
        (home / ".pi/agent", {"reserveTokens": 30_000}),
        (tmp_path / "app/.pi", {"enabled": False}),
    ):
        folder.mkdir(parents=True)
        (folder / "settings.json").write_text(json.dumps({"compaction": settings}))
    limits = Pi.limits(session, config)
    assert (limits.auto_compact, limits.auto_compact_headroom) == (False, 30_000)
    folder = home / ".openclaw/agents/main/sessions"
    assert Pi.limits(sample.open(folder), config).auto_compact_headroom == 20_000
    assert Pi.folders(config) == [home / ".pi/agent/sessions", folder]


def test_an_openclaw_subagent_is_found_through_the_index(tmp_path):
    session = working_pi().open(tmp_path)
    (tmp_path / "child.jsonl").touch()
    (tmp_path / "sessions.json").write_text(json.dumps({"a": {"sessionId": "child"}, "b": {"sessionId": "../child"}}))
    assert [Pi.subagent_path(session, key) for key in "abc"] == [tmp_path / "child.jsonl", None, None]

from inspector.integrity.check import find_faults
from inspector.summary.facts.gather import gather
from inspector.transcript.formats.codex.reader import Codex
from inspector.transcript.model import BlockKind, Change, Todo, ToolAction
from tests.support.other_formats import CodexSample


def kinds(item):
    return [block.kind for block in item.blocks]


def test_codex_repeated_token_count(tmp_path):
    sample = CodexSample()
    sample.prompt("go")
    call = sample.call("exec_command", cmd="ls")
    sample.count(1_000)
    sample.count(1_000, again=True)
    sample.output(call)
    sample.count(1_000, again=True)
    sample.say("assistant", "done")
    sample.count(1_200)
    session = sample.open(tmp_path)
    assert [(each.id, each.usage.context, each.model) for each in session.rounds] == [
        (None, 1_000, "gpt-5.4"),
        (None, 1_200, "gpt-5.4"),
    ]
    assert [kinds(item) for item in session.live] == [
        [BlockKind.USER, BlockKind.CALL, BlockKind.RESULT],
        [BlockKind.TEXT],
    ]


def test_a_count_may_come_before_its_reply(tmp_path):
    sample = CodexSample()
    sample.prompt("go")
    sample.count(1_000)
    sample.output(sample.call("shell", command=["bash", "-lc", "make"]), "Exit code: 2\nOutput:\nno rule")
    sample.count(1_200)
    sample.say("assistant", "done")
    session = sample.open(tmp_path)
    assert [kinds(item) for item in session.live] == [
        [BlockKind.USER, BlockKind.CALL, BlockKind.RESULT],
        [BlockKind.TEXT],
    ]
    result = session.live[0].blocks[-1]
    assert (result.action, result.target, result.error) == (ToolAction.RUN, "make", True)


def test_a_reply_that_is_not_counted_is_live_but_no_round(tmp_path):
    sample = CodexSample()
    sample.say("user", "<environment_context>here</environment_context>")
    sample.prompt("<b>bold</b> is broken")
    sample.call("exec_command", cmd="sleep 99")
    session = sample.open(tmp_path)
    assert (len(session.rounds), session.title) == (0, "<b>bold</b> is broken")
    assert kinds(session.live[0]) == [BlockKind.SETUP, BlockKind.USER, BlockKind.CALL]
    assert [fault.severity for fault in find_faults(session)] == ["note"]


def test_patches_and_plans(tmp_path):
    sample = CodexSample()
    sample.prompt("go")
    patch = "*** Begin Patch\n*** Update File: a.py\n@@ def f():\n keep\n-old\n+new\n*** End Patch"
    sample.add("response_item", type="custom_tool_call", name="apply_patch", call_id="c", input=patch)
    sample.call("apply_patch", input="*** Begin Patch\n*** Add File: b.py\n+x = 1\n*** End Patch")
    sample.call("update_plan", plan=[{"step": "test", "status": "pending"}])
    sample.count(1_000)
    session = sample.open(tmp_path)
    edit, write, plan = (bodies[0] for _, bodies in session.read(session.rounds[0].reply.lines))
    assert (edit.block.target, edit.changes) == ("a.py", (Change("keep\nold", "keep\nnew"),))
    assert (write.block.action, write.changes) == (ToolAction.WRITE, (Change(None, "x = 1\n"),))
    assert plan.todos == (Todo("", "test", "pending"),)


def test_every_file_of_a_patch_counts_as_changed(tmp_path):
    sample = CodexSample()
    sample.prompt("go")
    patch = "*** Update File: a.py\n*** Move to: b.py\n@@\n-x\n+y\n*** Add File: c.py\n+z\n*** Delete File: d.py\n"
    call = sample.call("apply_patch", input=f"*** Begin Patch\n{patch}*** End Patch")
    sample.count(1_000)
    sample.output(call)
    session = sample.open(tmp_path)
    assert sorted(gather(session, session.live).changed) == ["a.py", "b.py", "c.py", "d.py"]


def test_thresholds(tmp_path, home, config):
    sample = CodexSample()
    sample.prompt("go")
    session = sample.open(tmp_path)
    assert round(session.header.window * Codex.limits(session, config).auto_compact_share) == 244_800
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text("model_auto_compact_token_limit = 200000")
    assert session.header.window - Codex.limits(session, config).auto_compact_headroom == 200_000

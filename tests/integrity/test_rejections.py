"""The check, the repair and a compaction agree on what a model's API rejects."""

import re
import sys
from pathlib import Path

import pytest

from inspector.compaction.draft import offline_draft
from inspector.compaction.workspace import Workspace
from inspector.compaction.write import write_draft
from inspector.integrity.faults import FaultKind
from inspector.integrity.repair.write import repair
from inspector.plan import edits
from inspector.plan.plan import Fate
from inspector.transcript.reader import open_session
from tests.support.builder import working_session
from tests.support.damage import BAD_IMAGE
from tests.support.repairs import faults, live_text, mend, opened

TEXT = {"type": "text", "text": "STILL-HERE"}
REJECTED_IN_A_REPLY = {
    "empty_text": ({"type": "text", "text": ""}, "removed an empty text block"),
    "unsigned_thinking": ({"type": "thinking", "thinking": "hm"}, "removed thinking that has no signature"),
    "nameless_call": ({"type": "tool_use", "name": "Bash", "input": {}}, "removed a call that has no id"),
    "missing_result": (
        {"type": "tool_use", "id": "toolu_lost", "name": "Bash", "input": {}},
        "gave an unanswered call",
    ),
}
REJECTED_IN_A_PROMPT = {
    "orphan_result": (
        {"type": "tool_result", "tool_use_id": "toolu_nobody", "content": "x"},
        "removed a result that has no call",
    ),
    "bad_image": (BAD_IMAGE, "replaced an image that"),
}


@pytest.mark.parametrize("kind", [*REJECTED_IN_A_REPLY, *REJECTED_IN_A_PROMPT])
def test_what_the_check_reports_is_gone_after_a_repair_and_after_a_compaction(tmp_path, config, kind):
    block, mend_words = (REJECTED_IN_A_REPLY | REJECTED_IN_A_PROMPT)[kind]
    builder = working_session(1)
    if kind in REJECTED_IN_A_REPLY:
        builder.prompt("go on")
        builder.reply(block, TEXT)
    else:
        builder.add("user", message={"role": "user", "content": [block, TEXT]})
        builder.reply({"type": "text", "text": "seen"})
    for _ in range(2):
        builder.prompt("more")
        builder.reply({"type": "text", "text": "done"})
    workspace = Workspace.open(builder.write(tmp_path), config)
    assert [reported for reported, _, _ in faults(workspace.session)] == [kind]

    repaired, _ = mend(workspace.session, config)
    context = workspace.context
    draft = offline_draft(workspace, edits.mark(edits.keep_all(context), context, context.keys[-1:], Fate.DROP))
    compacted = open_session(write_draft(draft).path)

    assert [mend_words in listed for listed in draft.assembly.mends] == [True]
    assert faults(compacted) == []
    assert "STILL-HERE" in live_text(repaired) and "STILL-HERE" in live_text(compacted)


def test_the_manual_lists_every_kind_of_fault():
    manual = (Path(__file__).parents[2] / "docs" / "repair.md").read_text(encoding="utf-8")
    assert set(FaultKind) - set(re.findall(r"`(\w+)`", manual)) == set()


def test_a_deeply_nested_repeat_needs_no_raised_recursion_limit(tmp_path, config):
    builder = working_session(1)
    builder.prompt("go on")
    builder.reply({"type": "text", "text": "done", "extra": "NESTED"})
    lines = builder.lines()
    lines[-1] = lines[-1].replace(b'"NESTED"', b"[" * 1_000 + b"]" * 1_000)
    session = opened(tmp_path, [*lines, lines[-1]])
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(1_000)
    try:
        reported, changes = faults(session), repair(session, config).changes
    finally:
        sys.setrecursionlimit(limit)
    assert reported == [("duplicate_uuid", len(lines) + 1, "note")]
    assert changes == [f"line {len(lines) + 1}: removed a repeat of line {len(lines)}"]

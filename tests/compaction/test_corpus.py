"""Every way to compact, on real transcripts; and a sample of them in the real client."""

import json
import os
import shutil

import pytest

from inspector.compaction.draft import offline_draft
from inspector.compaction.file_inserts import with_files
from inspector.compaction.fit import fit_to_target
from inspector.compaction.lineage import lineage
from inspector.compaction.restore import by_number, restore_plan
from inspector.compaction.strategies import STRATEGIES
from inspector.compaction.strategy_plans import strategy_plan
from inspector.compaction.workspace import Workspace
from inspector.compaction.write import write_draft
from inspector.errors import NothingToDo, Refused
from inspector.integrity.check import find_faults
from inspector.plan import edits
from inspector.plan.edits import Direction
from inspector.plan.plan import Fate
from inspector.transcript.model import BlockKind
from tests.compaction.test_writing import said
from tests.measure.resumes import problems_of, splits
from tests.support.real_clients import needs_clients, resume
from tests.support.recount import recounted
from tests.support.shared import corpus, corpus_files


def by_hand(workspace):
    context = workspace.context
    plan, keys = edits.keep_all(context), context.keys
    middle = keys[len(keys) // 3 : len(keys) * 2 // 3]
    texts = [each for each in context.blocks() if each[2].kind in (BlockKind.USER, BlockKind.TEXT)]
    return {
        "range": edits.mark(plan, context, middle, Fate.SUMMARISE),
        "drop": edits.mark(plan, context, middle, Fate.DROP),
        "clear": edits.substitute(plan, edits.clearings(context, lambda _: True)),
        "images": edits.substitute(plan, edits.image_clearings(context)),
        "edit": edits.edit(plan, *texts[len(texts) // 2][:2], "EDITED BY HAND") if texts else plan,
        "redact": edits.redact(plan, "the file"),
    }


def plans(workspace):
    return {name: strategy_plan(workspace, name) for name in STRATEGIES} | by_hand(workspace)


@pytest.mark.parametrize("path", corpus_files("claude-code", subagents=False))
def test_every_strategy_and_operation_gives_a_sound_result_or_nothing_to_do(path, config):
    workspace = Workspace.open(path, config.with_window(120_000))  # Small, so that the budget tiers have work.
    for name, plan in plans(workspace).items():
        draft = offline_draft(workspace, plan)
        if not (draft.prediction.changes and workspace.context.items):
            with pytest.raises(NothingToDo):
                write_draft(draft)
            continue
        result = Workspace.open(write_draft(draft).path, config)
        assert [each for each in find_faults(result.session) if each.severity == "error"] == [], name
        assert recounted(result.session.path, workspace) == draft.prediction.after, name


@pytest.mark.parametrize("path", corpus_files("claude-code", subagents=False))
def test_targets_land_just_under_with_every_user_message(path, config):
    workspace = Workspace.open(path, config)
    session, size = workspace.session, workspace.status.tokens
    bodies = (body for item in session.live for _, each in session.read(item.entries) for body in each)
    typed = [body.text[:1_000] for body in bodies if body.block.kind is BlockKind.USER]
    for target in (round(size * share) for share in (0.75, 0.5, 0.3)):
        try:
            draft = fit_to_target(workspace, target)
        except Refused as refusal:
            assert "smallest size possible" in str(refusal)
            assert workspace.status.overhead + 12_000 > target
            continue
        assert target - 0.15 * size <= draft.prediction.after <= target
        text = said(write_draft(draft).path)
        assert [each for each in typed if each not in text] == []


@needs_clients
@pytest.mark.parametrize("direction", Direction)
@pytest.mark.parametrize(
    ("name", "which"),
    [("preserved-segment", 0), ("manual-compaction-long", 1), ("broken-chain", 1), ("joined-lines", 2)],
)
def test_splits_resume_in_the_real_client(tmp_path, config, name, which, direction):
    workspace = Workspace.open(corpus(f"claude-code/{name}"), config)
    plan = edits.split(edits.keep_all(workspace.context), workspace.context, splits(workspace)[which], direction)
    assert problems_of(workspace, plan, tmp_path) == []


@needs_clients
@pytest.mark.parametrize("name", [*STRATEGIES, "range", "drop", "clear", "images", "edit", "redact", "target"])
def test_each_kind_of_plan_resumes_in_the_real_client(tmp_path, config, name):
    copy = shutil.copyfile(corpus("claude-code/pasted-image"), tmp_path / "9e953218-585f-4692-89df-9e0747a31c68.jsonl")
    os.utime(copy, (1, 1))
    plan = plans(Workspace.open(copy, config.with_window(90_000))).get(name)
    workspace = Workspace.open(copy, config)
    draft = offline_draft(workspace, plan) if plan else fit_to_target(workspace, 45_000)
    in_place = name in ("smart", "range", "clear", "target")
    assert problems_of(workspace, draft.plan, tmp_path, draft, in_place) == []


@needs_clients
def test_pins_files_and_restored_rounds_are_in_the_request(tmp_path, config):
    workspace = Workspace.open(corpus("claude-code/queued-command"), config)
    context = workspace.context
    plan = edits.pin(edits.split(edits.keep_all(context), context, 128, Direction.UP_TO), context, [40])
    plan = with_files(workspace, plan, 3)
    first = Workspace.open(write_draft(offline_draft(workspace, plan), tmp_path / "first.jsonl").path, config)
    back = restore_plan(first, by_number(lineage(first), [70]))
    second = write_draft(offline_draft(first, back), tmp_path / "second.jsonl", operation="restore").path
    assert plan.inserts
    for path, rounds in ((first.session.path, [40]), (second, [40, 70])):
        resumed = resume(path)
        calls = [block.call_id for key in rounds for block in workspace.session.item(key).blocks if block.call_id]
        texts = [json.dumps(each.text.strip(), ensure_ascii=False)[1:-1] for each in plan.inserts]
        assert (resumed.problems, [each for each in calls + texts if each not in resumed.sent]) == ([], [])

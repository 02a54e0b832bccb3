import os

from hypothesis import assume, given
from hypothesis import strategies as st

from inspector.compaction.draft import offline_draft
from inspector.compaction.undo import undo
from inspector.compaction.workspace import Workspace
from inspector.compaction.write import write_draft
from inspector.integrity.check import find_faults
from inspector.plan import edits, plan_file
from inspector.plan.edits import Direction
from inspector.plan.plan import Fate
from inspector.plan.predict import planned_sizes, predict
from inspector.transcript.model import BlockKind
from tests.measure.resumes import call_ids
from tests.support.builder import random_session
from tests.support.recount import recounted

seeds = st.integers(0, 10**6)


def opened(tmp_path_factory, config, seed):
    path = random_session(seed).write(tmp_path_factory.mktemp("plans"))
    os.utime(path, (1, 1))  # Long quiet, so that a write in place need not wait.
    return Workspace.open(path, config)


def assert_valid(workspace, plan, in_place):
    source, before = workspace.session.path, workspace.session.path.read_bytes()
    draft = offline_draft(workspace, plan)
    assume(draft.prediction.changes and draft.assembly.parts)
    expected_calls = call_ids(workspace, plan.kept)
    written = write_draft(draft, in_place=in_place)
    result = Workspace.open(written.path, workspace.config)
    assert [each for each in find_faults(result.session) if each.severity == "error"] == []
    assert call_ids(result, result.context.keys) == expected_calls
    assert recounted(result.session.path, workspace) == draft.prediction.after
    assert source.read_bytes()[: len(before) if in_place else None] == before
    undo(written.path, workspace.config)
    assert (source.read_bytes(), written.path.exists()) == (before, in_place)


@given(seed=seeds, share=st.floats(0, 1), direction=st.sampled_from(Direction))
def test_any_split_gives_a_valid_transcript(tmp_path_factory, config, seed, share, direction):
    workspace = opened(tmp_path_factory, config, seed)
    context, rounds = workspace.context, [key for key in workspace.context.keys if key > 0]
    assume(rounds)
    plan = edits.split(edits.keep_all(context), context, rounds[int(share * (len(rounds) - 1))], direction)
    assert_valid(workspace, plan, in_place=False)


@given(seed=seeds, pick=st.randoms(use_true_random=False), in_place=st.booleans())
def test_any_plan_is_valid_and_undo_takes_it_back(tmp_path_factory, config, seed, pick, in_place):
    workspace = opened(tmp_path_factory, config, seed)
    context, rounds = workspace.context, range(1, len(workspace.session.rounds) + 1)
    plan = edits.keep_all(context)
    for key in (*context.keys, *pick.sample(rounds, 2)):
        plan = edits.mark(plan, context, [key], pick.choice([Fate.KEEP, *Fate]))
    plan = edits.pin(plan, context, [key for key in context.keys if pick.random() < 0.1])
    plan = edits.substitute(plan, [each for each in edits.clearings(context, lambda _: True) if pick.random() < 0.4])
    for key, ref, block, _ in context.blocks():
        if block.kind in (BlockKind.USER, BlockKind.TEXT) and pick.random() < 0.2:
            plan = edits.edit(plan, key, ref, "EDITED")
    assert plan_file.from_json(plan_file.to_json(plan)) == plan
    prediction = predict(plan, context)
    sizes = list(filter(None, map(planned_sizes(plan, context, prediction), context.keys)))[prediction.head :]
    assert sizes == sorted(sizes) and max(sizes, default=0) <= prediction.after
    assert_valid(workspace, plan, in_place)

"""The planner behind the Session screen's keys, without the screen."""

import pytest

from inspector.api.planner import Planner
from inspector.compaction.strategies import STRATEGIES
from inspector.compaction.workspace import Workspace
from inspector.errors import Refused
from inspector.plan import edits
from inspector.plan.edits import Direction
from inspector.plan.plan import Fate
from tests.support.builder import working_session


@pytest.fixture
def context_of(tmp_path, config):
    """One file name, and so one session id, whatever is written to it."""
    path = tmp_path / f"{working_session(1).session_id}.jsonl"
    return lambda session: Workspace.open(session.write(path), config).context


def curated(context):
    planner = Planner(context)
    plan = edits.redact(edits.pin(planner.plan, context, [2, 10]), "retry path")
    for key in (3, 11):
        plan = edits.edit(plan, key, context.sized(key).refs[-1], f"EDIT-{key}")
    planner.apply(edits.mark(plan, context, [1], Fate.SUMMARISE))
    return planner


def left(plan):
    return plan.redactions, plan.pins, [each.text for each in plan.applied], plan.summarised


def test_a_cut_leaves_what_the_file_still_holds_and_the_plan_returns_with_the_file(context_of):
    whole, cut = working_session(12), working_session(12)
    planner = curated(context_of(whole))
    before = planner.plan
    del cut.records[25:]
    assert not planner.follow(context_of(cut))
    assert left(planner.plan) == (("retry path",), {2}, ["EDIT-3"], ())
    assert planner.follow(context_of(whole))
    assert planner.plan == before


@pytest.mark.parametrize("rounds", [11, 20])
def test_the_same_numbers_in_a_replaced_file_are_other_rounds(context_of, rounds):
    planner = curated(context_of(working_session(12)))
    stale = planner.plan
    assert not planner.follow(context_of(working_session(rounds, seed=5)))
    assert left(planner.plan) == (("retry path",), set(), [], ())
    with pytest.raises(Refused):
        planner.apply(stale)


def test_a_strategy_replaces_what_another_did_but_not_what_the_user_did(context_of, config):
    context = context_of(working_session(40))
    planner = Planner(context)
    planner.take(edits.mark(STRATEGIES["microcompact"].plan(context, config), context, [1], Fate.DROP))
    planner.apply(edits.substitute(planner.plan, mine := edits.clearings(context, lambda _: True)[-1:]))
    planner.apply(edits.mark(planner.plan, context, [35], Fate.DROP))
    planner.take(STRATEGIES["smart"].plan(context, config))
    assert (list(planner.plan.replacements), set(context.keys) - set(planner.plan.fates)) == (mine, {35})


def test_a_fixed_split_turns_where_it_is_with_pins_drops_and_new_rounds(context_of):
    session = working_session(8)
    planner = Planner(context := context_of(session))
    planner.start_split(5)
    planner.apply(edits.mark(edits.pin(planner.plan, context, [2]), context, [7], Fate.DROP))
    planner.turn()
    assert (planner.plan.summarised, planner.direction, planner.split_at) == ((5, 6, 8), Direction.FROM, None)
    session.prompt("more")
    session.reply("More.")
    planner.follow(context_of(session))
    planner.turn()
    assert (planner.plan.summarised, planner.plan.kept) == ((1, 3, 4), (2, 5, 6, 8, 9))


@pytest.mark.parametrize(("keys", "why"), [([3, 4], "ranges"), ([1, 2, 8], "ranges"), (range(1, 9), "Everything")])
def test_what_is_no_split_is_not_turned(context_of, keys, why):
    planner = Planner(context := context_of(working_session(8)))
    planner.apply(plan := edits.mark(planner.plan, context, keys, Fate.SUMMARISE))
    with pytest.raises(Refused, match=why):
        planner.turn()
    assert (planner.plan, planner.direction) == (plan, Direction.UP_TO)

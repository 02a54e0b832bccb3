"""The editor behind the Session and Preview screens, without the screens."""

import subprocess
import sys
from pathlib import Path

import pytest

import inspector
from inspector.compaction.strategies import STRATEGIES
from inspector.errors import Refused
from inspector.plan import edits, plan_file
from inspector.plan.edits import Direction
from inspector.plan.plan import Fate
from tests.support.builder import working_session


@pytest.fixture
def opened(tmp_path, config):
    """One file name, and so one session id, whatever is written to it."""
    path = tmp_path / f"{working_session(1).session_id}.jsonl"
    return lambda session: inspector.open(session.write(path), config)


def last_ref(editor, key):
    return editor.session.block_sizes.by_key[key].refs[-1]


def curated(session):
    editor = inspector.PlanEditor(session)
    editor.toggle_pins([2, 10])
    editor.redact("retry path")
    for key in (3, 11):
        editor.edit_block(key, last_ref(editor, key), f"EDIT-{key}")
    editor.mark([1], "summarise")
    return editor


def left(plan):
    return plan.redactions, plan.pins, [each.text for each in plan.applied], plan.summarised


def test_a_cut_leaves_what_the_file_still_holds_and_the_plan_returns_with_the_file(opened):
    whole, cut = working_session(12), working_session(12)
    editor = curated(opened(whole))
    before = editor.plan
    del cut.records[25:]
    assert editor.follow(opened(cut))
    assert left(editor.plan) == (("retry path",), {2}, ["EDIT-3"], ())
    assert not editor.follow(opened(whole))
    assert editor.plan == before


@pytest.mark.parametrize("rounds", [11, 20])
def test_the_same_numbers_in_a_replaced_file_are_other_rounds(opened, rounds):
    editor = curated(opened(working_session(12)))
    stale = editor.plan
    assert editor.follow(opened(working_session(rounds, seed=5)))
    assert left(editor.plan) == (("retry path",), set(), [], ())
    with pytest.raises(Refused):
        editor.apply(stale)


def test_a_strategy_replaces_what_another_did_but_not_what_the_user_did(opened, config):
    editor = inspector.PlanEditor(opened(working_session(40)))
    context = editor.session.workspace.context
    editor.take(edits.mark(STRATEGIES["microcompact"].plan(context, config), context, [1], Fate.DROP))
    editor.toggle_results([39])
    editor.mark([35], "drop")
    editor.take(STRATEGIES["smart"].plan(context, config))
    assert [replacement.key for replacement in editor.plan.replacements] == [39]
    assert set(context.keys) - set(editor.plan.fates) == {35}


def test_a_fixed_split_turns_where_it_is_with_pins_drops_and_new_rounds(opened):
    session = working_session(8)
    editor = inspector.PlanEditor(opened(session))
    editor.toggle_split(5)
    editor.toggle_pins([2])
    editor.mark([7], "drop")
    editor.turn_split()
    assert (editor.plan.summarised, editor.direction, editor.split_at) == ((5, 6, 8), Direction.FROM, None)
    session.prompt("more")
    session.reply("More.")
    editor.follow(opened(session))
    editor.turn_split()
    assert (editor.plan.summarised, editor.plan.kept) == ((1, 3, 4), (2, 5, 6, 8, 9))


@pytest.mark.parametrize(("keys", "why"), [([3, 4], "ranges"), ([1, 2, 8], "ranges"), (range(1, 9), "Everything")])
def test_what_is_no_split_is_not_turned(opened, keys, why):
    editor = inspector.PlanEditor(opened(working_session(8)))
    editor.mark(keys, "summarise")
    plan = editor.plan
    with pytest.raises(Refused, match=why):
        editor.turn_split()
    assert (editor.plan, editor.direction) == (plan, Direction.UP_TO)


def with_notes(session):
    return session.prepare(inspector.CompactOptions(strategy="session-memory", notes="THE NOTES")).plan


def test_the_notes_of_a_strategy_go_when_it_is_undone(opened):
    editor = inspector.PlanEditor(opened(working_session(40)))
    editor.take(with_notes(editor.session))
    assert "THE NOTES" in editor.preview().summary.text
    editor.undo()
    editor.summarise_all()
    assert "THE NOTES" not in editor.preview().summary.text


def test_a_saved_plan_holds_its_notes_and_one_without_any_stays_version_1(opened, tmp_path, cli):
    editor = inspector.PlanEditor(opened(working_session(40)))
    editor.take(with_notes(editor.session))
    editor.save_plan(tmp_path / "plan.json")
    result = cli("compact", editor.session.path, "--plan", tmp_path / "plan.json", "--json").json
    assert "THE NOTES" in result["summary"]
    assert plan_file.to_json(editor.plan)["plan_version"] == 2
    editor.split(10)
    assert plan_file.to_json(editor.plan)["plan_version"] == 1


def test_the_editor_does_not_load_textual():
    script = "import sys, inspector; inspector.PlanEditor, inspector.SummaryEditor; print('textual' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"


def previewed(source):
    editor = inspector.PlanEditor(inspector.open(source))
    editor.summarise_all()
    return editor.preview()


def test_a_second_editor_does_not_overwrite_the_first_ones_draft(source, config):
    first, second = previewed(source), previewed(source)
    first.edit_section(8, "FIRST")
    first.save()
    second.edit_section(8, "SECOND")
    with pytest.raises(inspector.Refused, match="another window") as refusal:
        second.save()
    assert "FIRST" in previewed(source).summary.text
    assert "SECOND" in Path(str(refusal.value).rpartition("yours is in ")[2]).read_text()

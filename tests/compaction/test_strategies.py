import os
from pathlib import Path

import pytest

import inspector
from inspector import api
from inspector.compaction.fit import fit_to_target
from inspector.compaction.strategies import STRATEGIES
from inspector.compaction.strategies.budget import conversation_budget
from inspector.compaction.strategies.target import to_target
from inspector.compaction.suggest import suggest_splits
from inspector.compaction.workspace import Workspace
from inspector.errors import Refused
from inspector.plan import edits
from inspector.plan.plan import Fate, ReplacementKind
from inspector.plan.predict import predict
from tests.compaction.test_writing import rounds_in, said
from tests.support.builder import Builder, working_session


@pytest.fixture
def source(tmp_path):
    """40 rounds of about 1,800 tokens: 91,000 with the overhead."""
    return working_session(40).write(tmp_path)


def planned(name, source, config, window=None):
    workspace = Workspace.open(source, config.with_window(window))
    plan = STRATEGIES[name].plan(workspace.context, workspace.config)
    return plan, predict(plan, workspace.context)


def test_microcompact_spares_the_latest_and_the_small_dense_results(tmp_path, config):
    builder = working_session(9)
    builder.prompt("plan")
    builder.tool("TodoWrite", "todo " * 200, todos=[])
    plan, _ = planned("microcompact", builder.write(tmp_path), config)
    assert [each.key for each in plan.applied] == [1, 2, 3]


@pytest.mark.parametrize(("size", "tail"), [(4_000, 7), (16_000, 5), (40_000, 3)])
def test_the_session_memory_tail_has_10k_and_five_texts_but_stops_at_40k(tmp_path, config, size, tail):
    assert len(planned("session-memory", working_session(12, size).write(tmp_path), config)[0].kept) == tail


def test_session_memory_uses_the_clients_notes_as_far_as_they_reach(source, config, cli):
    notes = source.with_suffix("") / "session-memory/summary.md"
    notes.parent.mkdir(parents=True)
    notes.write_text("CLIENT NOTES")
    saved = Workspace.open(source, config).context.sized(20).time + 1
    os.utime(notes, (saved, saved))
    result = cli("compact", source, "--strategy", "session-memory", "--json").json
    assert ("CLIENT NOTES" in result["summary"], "PROMPT-1" in result["summary"]) == (True, True)
    assert rounds_in(result["output"]) == list(range(21, 41))
    (mine := source.with_name("mine.md")).write_text("MY NOTES")
    assert (
        "MY NOTES" in cli("compact", source, "--strategy", "session-memory", "--notes", mine, "--json").json["summary"]
    )


@pytest.mark.parametrize(("name", "kept"), [("full", 0), ("smart", 10), ("aggressive", 5)])
def test_summaries_keep_so_many_messages(source, config, name, kept):
    assert len(planned(name, source, config)[0].kept) == kept


def test_micro_drops_only_until_the_budget_holds(source, config):
    plan, prediction = planned("micro", source, config, 100_000)
    assert conversation_budget(Workspace.open(source, config.with_window(100_000)).context, config) == pytest.approx(
        60_000, abs=20
    )
    assert (78_000 < prediction.after <= 80_000, plan.summarised, plan.kept[-1]) == (True, (), 40)
    assert not planned("micro", source, config)[1].changes


@pytest.mark.parametrize(("window", "tier"), [(100_000, "micro"), (80_000, "smart"), (60_000, "aggressive")])
def test_tiered_goes_by_the_excess(source, config, window, tier):
    assert planned("tiered", source, config, window)[0].segments == planned(tier, source, config, window)[0].segments


@pytest.mark.parametrize(
    ("window", "kept", "summarised"), [(140_000, 36, 0), (100_000, 10, 30), (55_000, 5, 35), (40_000, 0, 40)]
)
def test_progressive_stops_at_the_gentlest_step_that_fits(source, config, window, kept, summarised):
    plan, _ = planned("progressive", source, config, window)
    assert (len(plan.kept), len(plan.summarised)) == (kept, summarised)


def test_aggressive_stores_memories_when_it_is_written(tmp_path, cli):
    builder = working_session(12)
    builder.records[0]["message"]["content"] = "Always use TypeScript for new files."
    source = builder.write(tmp_path)
    cli("compact", source, "--strategy", "aggressive", "--dry-run")
    assert cli("memory", "list", "--json").json == []
    cli("compact", source, "--strategy", "aggressive")
    (memory,) = cli("memory", "search", "typescript", "--json").json
    assert (memory["type"], memory["round"]) == ("preference", 1)
    assert cli("memory", "forget", memory["id"]).code == 0
    assert cli("memory", "extract", source, "--json").json == []


def test_target_takes_what_is_free_first(tmp_path, config):
    builder, big = Builder(), "value = compute(x)\n" * 900
    builder.prompt("go")
    builder.tool("Bash", big, command="make")
    for name in ("same", "edited", "same"):
        builder.read(f"/{name}.py", big)
    builder.tool("Edit", file_path="/edited.py", old_string="x", new_string="y")
    builder.reply("done")
    workspace = Workspace.open(builder.write(tmp_path), config)
    plan = fit_to_target(workspace, workspace.status.tokens - 14_600).plan
    assert [(each.key, each.how, each.text.split(":")[0]) for each in plan.applied] == [
        (2, ReplacementKind.STUBBED, "[Unchanged"),
        (3, ReplacementKind.STUBBED, "[Outdated"),
    ]
    assert (plan.summarised, "obsolete" in plan.reasons[0]) == ((), True)


def test_target_shortens_one_giant_result_rather_than_overshoot(tmp_path, cli):
    builder = working_session(3)
    builder.prompt("log")
    builder.tool("Bash", "HEAD " + "line of a log\n" * 20_000 + "TAIL", command="cat log")
    builder.reply("done")
    result = cli("compact", builder.write(tmp_path), "--target", "90k", "--json").json
    assert 85_000 < result["after_tokens"] <= 90_000
    assert all(each in said(result["output"]) for each in ("HEAD", "characters left out", "TAIL"))


@pytest.mark.parametrize("target", [80_000, 50_000, 30_000, 24_000, 21_500])
def test_target_lands_just_under(source, cli, target):
    result = cli("compact", source, "--target", target, "--json").json
    assert target - 0.08 * result["before_tokens"] <= result["after_tokens"] <= target
    assert "PROMPT-1" in said(result["output"])


def test_an_unreachable_target_names_the_smallest_size_which_is_reachable(source, cli):
    outcome = cli("compact", source, "--target", 5_000)
    smallest = int(outcome.err.partition("possible is ")[2].partition(", ")[0].replace(",", ""))
    assert (outcome.code, cli("compact", source, "--target", smallest - 1).code) == (1, 1)
    assert Path(cli("compact", source, "--target", smallest, "--json").json["output"]).exists()


def test_compare_lists_every_strategy(source, cli):
    rows = {row["strategy"]: row for row in cli("compare", source, "--json").json}
    assert list(rows) == list(STRATEGIES)
    assert (
        rows["smart"]["after_tokens"]
        == cli("compact", source, "--strategy", "smart", "--dry-run", "--json").json["after_tokens"]
    )


def test_undo_and_redo_while_planning(source, config):
    context = Workspace.open(source, config).context
    editor = api.PlanEditor(api.open(source, config))
    editor.toggle_split(10)
    editor.move_split(20)
    editor.apply(edits.mark(editor.plan, context, [30], Fate.DROP))
    editor.undo()
    assert editor.plan.kept == tuple(range(20, 41))
    editor.undo()
    assert editor.plan == edits.keep_all(context)
    with pytest.raises(Refused, match="nothing to undo"):
        editor.undo()
    editor.redo()
    editor.redo()
    assert (30 in editor.plan.kept, len(editor.plan.summarised)) == (False, 19)


def test_a_split_started_at_the_first_round_survives_new_rounds(source, config):
    editor = api.PlanEditor(api.open(source, config))
    editor.toggle_split(1)
    editor.move_split(9)
    editor.follow(api.open(source, config))
    assert editor.plan.summarised == tuple(range(1, 9))


def test_a_target_leaves_a_result_that_the_user_edited(tmp_path, config):
    context = Workspace.open(working_session(12, size=20_000).write(tmp_path), config).context
    first = edits.clearings(context, lambda _: True)[0]
    base = edits.edit(edits.keep_all(context), first.key, first.ref, "my words " * 500)
    plan = to_target(context, config, 70_000, base)
    assert base.replacements[0] in plan.applied
    assert predict(plan, context).after <= 70_000


def test_a_brief_follow_up_behind_a_reminder_is_no_new_task(tmp_path, config):
    session = working_session(4)
    session.prompt("<system-reminder>The user opened a file in the IDE.</system-reminder>\nyes, do that")
    session.reply("Done.")
    session.prompt("Now port the importer to the new schema, please.")
    session.reply("Done.")
    context = inspector.open(session.write(tmp_path), config).workspace.context
    assert suggest_splits(context) == [(6, "a new task")]


def test_a_write_says_when_the_cache_that_it_would_keep_has_expired(tmp_path, cli):
    path = working_session(6).write(tmp_path)
    assert "would stay cached, but the cache has expired" in cli("compact", path, "--from", 4, "--dry-run").out


@pytest.mark.parametrize(("for_an_hour", "has_expired"), [(0, True), (500, False)])
def test_whether_the_cache_has_expired_depends_on_which_one_was_paid_for(
    tmp_path, monkeypatch, for_an_hour, has_expired
):
    builder = working_session(5)
    builder.prompt("more")
    builder.reply("Done.", usage={"cache_creation": {"ephemeral_1h_input_tokens": for_an_hour}})
    session = inspector.open(builder.write(tmp_path))
    last_reply = session.transcript.entries[-1].time
    monkeypatch.setattr("time.time", lambda: last_reply + 20 * 60)
    assert session.compact(inspector.CompactOptions(from_round=4), dry_run=True).cache_expired is has_expired

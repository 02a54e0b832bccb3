import pytest

from inspector.config import Config
from inspector.errors import Refused
from inspector.summary.audit import audit
from inspector.summary.facts.replaced_rounds import replaced_by
from inspector.summary.losses import BULK_KINDS, Comparison, Loss, with_loss
from inspector.summary.sections import Summary
from inspector.transcript.model import BlockKind, block_ref
from inspector.transcript.reader import open_session
from tests.support.builder import Builder
from tests.support.shared import corpus_files
from tests.support.summaries import APP, edit, summary_of, todo_list

RULE = "Never push to main.\nUse a branch."
EVERYTHING = {
    Loss("instruction", RULE, 1),
    Loss("path", f"{APP}/retry.py", 2),
    Loss("check", "`pytest` failed: “Error: no table”", 4),
    Loss("command", "npm run migrate", 3),
    Loss("error", "`pytest` failed: Error: no table", 4),
    Loss("todo", "Do docs", 5),
}


def small_session():
    session = Builder()
    session.prompt(RULE)
    session.read(f"{APP}/retry.py", "MAX_RETRIES = 3")
    edit(session, "retry.py")
    session.tool("Bash", command="npm run migrate")
    session.tool("Bash", "Error: no table", error=True, command="pytest")
    todo_list(session, docs="pending")
    return session


def compared(session, removed, kept, text, cleared=()):
    return Comparison(session, removed, kept, text, Config(env={}), cleared)


def notable(losses):
    """Without the ordinary bulk, such as tool results."""
    return [loss for loss in losses if loss.kind not in BULK_KINDS]


def find_losses(*arguments, **options):
    return notable(compared(*arguments, **options).losses)


def results_of(items):
    entries = (entry for item in items for entry in item.entries)
    return {
        block_ref(each, at)
        for each in entries
        for at, block in enumerate(each.blocks)
        if block.kind is BlockKind.RESULT
    }


def test_each_kind_is_found_ranked_and_can_be_put_back(tmp_path):
    session = small_session().open(tmp_path)
    summary = Summary(("Nothing.",) * 9)
    losses = find_losses(session, session.live, [], summary.text)
    assert set(losses) == EVERYTHING
    assert losses[0].kind == "instruction"
    assert losses[-1].kind == "command"
    for position, loss in enumerate(losses, 1):
        summary = with_loss(summary, loss)
        assert set(find_losses(session, session.live, [], summary.text)) <= set(losses[position:])


def test_what_kept_rounds_hold_or_close_is_no_loss(tmp_path):
    builder = small_session()
    builder.prompt(RULE)
    builder.read(f"{APP}/retry.py", "MAX_RETRIES = 3")
    builder.tool("Bash", command="pytest")
    todo_list(builder, docs="completed")
    session = builder.open(tmp_path)
    assert find_losses(session, session.live[:5], session.live[5:], "") == [Loss("command", "npm run migrate", 3)]


def test_a_short_message_is_not_found_inside_a_word(tmp_path):
    builder = Builder()
    builder.prompt("no")
    builder.reply("Fine.")
    session = builder.open(tmp_path)
    assert find_losses(session, session.live, [], "nothing of note") == [Loss("instruction", "no", 1)]


def test_one_name_does_not_stand_for_two_files(tmp_path):
    builder = Builder()
    edit(builder, "api/index.ts")
    edit(builder, "web/index.ts")
    session = builder.open(tmp_path)
    assert find_losses(session, session.live, [], "Changed web/index.ts.") == [Loss("path", f"{APP}/api/index.ts", 1)]


def test_cleared_results_count_as_lost(tmp_path):
    session = small_session().open(tmp_path)
    cleared = results_of(session.live)
    comparison = compared(session, [], session.live, "", cleared)
    assert {"error", "result", "identifier"} <= {loss.kind for loss in comparison.losses}
    assert sum(loss.count for loss in comparison.losses if loss.kind == "result") == 5


def test_the_share_kept_counts_text_and_owes_nothing_to_the_summariser(tmp_path):
    builder = Builder()
    for number in range(4):
        builder.tool("Bash", f"output {number} " * 1_000, command="ls")
    session = builder.open(tmp_path)
    assert compared(session, [], session.live, "").share_kept == 1
    assert compared(session, session.live[:1], session.live[1:], "").share_kept == pytest.approx(0.75, abs=0.01)
    assert compared(session, session.live, [], summary_of(session).text).share_kept < 0.01


def test_an_audit_blames_each_compaction_for_its_own_losses(tmp_path, config):
    builder = small_session()
    builder.compact("Edited retry.py; MAX_RETRIES is 3.")
    builder.prompt("Always sign commits.")
    builder.reply("I will.")
    builder.compact("We work on retry.py.")
    builder.reply("Going on.")
    session = builder.open(tmp_path)
    assert set(notable(audit(session, -1, config).losses)) == {loss for loss in EVERYTHING if loss.kind != "path"}
    second = audit(session, -2, config).losses
    assert notable(second) == [Loss("instruction", "Always sign commits.", 6)]
    assert [part.text for loss in second if loss.kind == "identifier" for part in loss.parts] == ["MAX_RETRIES"]
    with pytest.raises(Refused, match="no summary 3"):
        audit(session, -3, config)


@pytest.mark.parametrize("path", corpus_files())
def test_the_offline_summary_of_a_real_session_loses_no_instruction_or_todo(path, config):
    session = open_session(path)
    cut = len(session.live) * 2 // 3
    losses = find_losses(session, session.live[:cut], session.live[cut:], summary_of(session, cut).text)
    assert [loss for loss in losses if loss.kind in ("instruction", "todo")] == []
    for entry, key in session.summaries.items():
        if replaced_by(session, entry):
            assert all(0 <= loss.round <= len(session.rounds) for loss in audit(session, key, config).losses)


def test_blocks_too_old_to_be_read_are_still_counted(tmp_path):
    builder = Builder()
    for number in range(60):
        builder.tool("Bash", f"output {number} " * 3_000, command=f"cat log{number} other")
    session = builder.open(tmp_path)
    [results] = [loss for loss in compared(session, session.live, [], "").losses if loss.kind == "result"]
    assert (results.count, results.text) == (60, "60 tool results in rounds 1–60")
    assert 0 < len(results.parts) < 60

"""A session that a plugin compacted is read, audited, restored and compacted like any other."""

import pytest

import inspector
from tests.support.builder import working_session
from tests.support.plugin_compaction import compact_by_plugin
from tests.support.real_clients import needs_clients, resume

LAST_TWO_ROUNDS = -5  # thinking, text, call and result, and then the closing reply


def live_rounds(session):
    return [size.index for size in session.rounds() if size.live]


@pytest.fixture
def compacted(project):
    session = working_session(6)
    compact_by_plugin(session, session.records[LAST_TWO_ROUNDS:], texts=["PLUGIN-SUMMARY", "PLUGIN-NOTE"])
    session.prompt("PROMPT-2")
    session.reply("ROUND-7.")
    return session


def test_dropped_rounds_are_history_and_the_plugins_text_is_no_prompt(compacted, project):
    session = inspector.open(compacted.write(project))
    assert live_rounds(session) == [5, 6, 7]
    assert [size.turn for size in session.rounds()] == [1] * 6 + [2]
    assert [item.key for item in session.transcript.live] == [-1, 5, 6, 7]
    assert session.check().faults == []


def test_forgot_names_what_the_plugin_dropped_and_nothing_that_it_kept(compacted, project):
    losses = inspector.open(compacted.write(project)).forgot().losses
    assert any("PROMPT-1" in loss.text for loss in losses)
    assert not {5, 6} & {loss.round for loss in losses}


def test_a_summary_that_is_copied_by_a_second_compaction_is_still_a_summary(compacted, project):
    first_boundary = next(at for at, record in enumerate(compacted.records) if record["type"] == "system")
    compact_by_plugin(compacted, compacted.records[first_boundary + 1 :], texts=[], clear=True)
    session = inspector.open(compacted.write(project))
    assert [item.key for item in session.transcript.live] == [-2, 5, 6, 7]
    assert any("PROMPT-1" in loss.text for loss in session.forgot(2).losses)


def test_cleared_results_are_listed_and_restored(project):
    built = working_session(4)
    compact_by_plugin(built, list(built.records), texts=[], clear=True)
    session = inspector.open(built.write(project))
    assert live_rounds(session) == [1, 2, 3, 4]
    forgotten = session.forgot()
    assert [notice.code for notice in forgotten.notices] == ["no_summary"]
    assert sum(loss.count for loss in forgotten.losses if loss.kind == "result") == 3
    restored = session.write(session.prepare_restore([2]))
    assert {loss.kind for loss in restored.losses} <= {"thinking"}
    text = restored.output.read_text()
    assert [f"FILE-{number}." in text for number in (1, 2, 3)] == [False, True, False]


def test_a_call_that_the_plugin_built_again_stays_in_its_round(project):
    built = working_session(3)
    copies = compact_by_plugin(built, list(built.records), texts=[], clear=True)
    call = copies[3]
    del call["copyOf"]
    call["madeBy"] = "other"
    call["message"] |= {"id": "7a90c639", "model": "<synthetic>"}
    session = inspector.open(built.write(project))
    assert (live_rounds(session), session.check().faults) == ([1, 2, 3], [])
    written = inspector.open(session.compact(inspector.CompactOptions(drops=[(2, 2)])).output)
    assert (live_rounds(written), written.check().faults) == ([1, 2], [])


def test_a_later_compaction_finds_the_users_message_behind_the_plugins_summary(compacted, project):
    result = inspector.open(compacted.write(project)).compact(inspector.CompactOptions(up_to=7))
    assert "PROMPT-1 make the retry path idempotent" in result.summary
    assert "copyOf" not in result.output.read_text()


@needs_clients
def test_the_real_client_sends_what_we_call_live_also_after_a_restore(compacted, project):
    path = compacted.write(project)
    sent = resume(path).sent
    assert [number for number in range(1, 8) if f"ROUND-{number}." in sent] == live_rounds(inspector.open(path))
    session = inspector.open(path)
    restored = resume(session.write(session.prepare_restore([2])).output)
    assert restored.problems == []
    assert [number for number in range(1, 8) if f"ROUND-{number}." in restored.sent] == [2, 5, 6, 7]
    assert "PLUGIN-NOTE" in restored.sent


def test_the_clients_standing_words_around_a_summary_are_no_loss(project):
    built = working_session(3)
    built.compact("This session is being continued from a previous conversation that ran out of context.\nWork.")
    built.prompt("PROMPT-2")
    built.reply("Done.")
    result = inspector.open(built.write(project)).compact(inspector.CompactOptions(all=True), dry_run=True)
    assert not [loss for loss in result.losses if "being continued" in loss.text]


def test_a_reminder_or_a_skill_before_the_summary_is_not_taken_for_it(project):
    built = working_session(3)
    reminder = "<system-reminder>Put back.</system-reminder>"
    texts = [reminder, "Base directory for this skill: /skills/tidy\nBe tidy.", f"{reminder}\nMy words.", "SUMMARY"]
    compact_by_plugin(built, built.records[-1:], texts)
    blocks = [block for item in built.open(project).live for block in item.blocks]
    assert [block.kind for block in blocks] == ["injected", "injected", "user", "summary", "text"]
    assert blocks[1].has_skills

"""Every way in which a resume passes over newer work is reported, with the branch that holds it."""

import os
from datetime import UTC, datetime

import pytest

import inspector
from inspector.errors import BadInput, NothingToDo, Refused
from inspector.integrity.check import find_faults
from inspector.transcript.reader import open_session
from tests.support.builder import Builder
from tests.support.real_clients import needs_clients, resume
from tests.support.repairs import faults, live_text, mend

EXIT = "<command-name>/exit</command-name>\n<command-message>exit</command-message>\n<command-args></command-args>"


def forked():
    """Returns a session with an old and a new branch, and the id of the old one's leaf."""
    builder = Builder()
    builder.prompt("SHARED")
    builder.reply("shared")
    fork = builder.leaf
    builder.prompt("OLD-WORK")
    builder.reply("old")
    old_leaf, builder.leaf = builder.leaf, fork
    builder.prompt("NEW-WORK")
    builder.tool("Bash", command="ls")
    builder.reply("new")
    return builder, old_leaf


def late_marker(builder, old_leaf):
    builder.note("last-prompt", leafUuid=old_leaf)


def exit_in_the_old_terminal(builder, old_leaf):
    builder.leaf = old_leaf
    builder.note("last-prompt", leafUuid=builder.prompt(EXIT)["uuid"])


def late_notice(builder, old_leaf):
    builder.leaf = old_leaf
    builder.add("system", subtype="turn_duration", durationMs=1)


def late_attachment(builder, old_leaf):
    builder.leaf = old_leaf
    builder.add("attachment", attachment={"type": "hook_success", "content": "ok", "hookName": "Stop"})


def old_work_written_last(builder, old_leaf):
    builder.records += [builder.records.pop(2), builder.records.pop(2)]


def marker_before_the_work(builder, old_leaf):
    builder.records.insert(4, {"type": "last-prompt", "leafUuid": old_leaf, "explicit": True})


ACCIDENTS = [
    late_marker,
    exit_in_the_old_terminal,
    late_notice,
    late_attachment,
    old_work_written_last,
    marker_before_the_work,
]


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_newer_work_that_is_passed_over_is_an_error_and_is_repaired(tmp_path, config, accident):
    builder, old_leaf = forked()
    accident(builder, old_leaf)
    session = builder.open(tmp_path)
    [fault] = find_faults(session)
    assert (fault.kind, fault.severity) == ("ignored_end", "error") and "pass over 2 rounds" in fault.message
    assert "newer_branch" in [notice.code for notice in inspector.open(session.path, config).notices]
    assert live_text(mend(session, config)[0]) == "SHARED\nshared\nNEW-WORK\ncommand: ls\nok\nnew"


@needs_clients
@pytest.mark.parametrize("accident", ACCIDENTS)
def test_the_real_client_passes_over_it_until_the_repair(tmp_path, config, accident):
    builder, old_leaf = forked()
    accident(builder, old_leaf)
    session = builder.open(tmp_path)
    assert "NEW-WORK" not in resume(session.path).sent
    resumed = resume(mend(session, config)[0].path)
    assert resumed.problems == [] and "NEW-WORK" in resumed.sent and "OLD-WORK" not in resumed.sent


def recorded_rewind(builder, old_leaf):
    builder.note("last-prompt", leafUuid=old_leaf, explicit=True)


def command_in_an_old_client(builder, old_leaf):
    builder.leaf = old_leaf
    builder.prompt(EXIT)


def side_by_side(builder, old_leaf):
    builder.leaf = old_leaf
    builder.prompt("OLD-AGAIN")
    builder.reply("old again")


@pytest.mark.parametrize("choice", [recorded_rewind, command_in_an_old_client, side_by_side])
def test_a_branch_that_may_have_been_left_on_purpose_is_only_offered(tmp_path, config, cli, choice):
    builder, old_leaf = forked()
    choice(builder, old_leaf)
    session = inspector.open(builder.write(tmp_path), config)
    [fault] = session.check().faults
    assert (fault.kind, fault.severity, fault.branch) == ("ignored_end", "note", 8) and "--branch 8" in fault.message
    assert session.check().offered_branch == 8
    with pytest.raises(NothingToDo):
        session.repair()
    assert cli("repair", session.path, "--branch", 8, "--output", tmp_path / "new.jsonl").code == 0
    chosen = inspector.open(tmp_path / "new.jsonl", config)
    assert live_text(chosen.transcript).endswith("NEW-WORK\ncommand: ls\nok\nnew") and not chosen.check().broken


def test_a_rewind_that_was_followed_by_work_is_no_fault_but_the_old_branch_can_be_chosen(tmp_path, config):
    session = inspector.open(forked()[0].write(tmp_path), config)
    assert faults(session.transcript) == []
    chosen = open_session(session.repair(branch=3).output)
    assert live_text(chosen) == "SHARED\nshared\nOLD-WORK\nold" and faults(chosen) == [("ignored_end", 5, "note")]
    with pytest.raises(BadInput, match="line 99"):
        session.repair(branch=99)


def test_a_compaction_warns_that_it_leaves_the_newer_branch_out(tmp_path, config):
    builder, old_leaf = forked()
    late_marker(builder, old_leaf)
    session = inspector.open(builder.write(tmp_path), config)
    draft = session.prepare(inspector.CompactOptions(up_to=2))
    assert "newer_branch" in [notice.code for notice in draft.notices]
    assert faults(open_session(session.write(draft).output)) == []


def work_after_a_rewind(builder, old_leaf):
    builder.records.insert(4, {"type": "last-prompt", "leafUuid": builder.records[1]["uuid"], "explicit": True})


def notice_with_no_parent(builder, old_leaf):
    builder.leaf = None
    builder.add("system", subtype="turn_duration", durationMs=1)


@pytest.mark.parametrize("by_client", [False, pytest.param(True, marks=needs_clients)])
@pytest.mark.parametrize("harmless", [work_after_a_rewind, notice_with_no_parent])
def test_what_the_client_sees_through_is_no_fault(tmp_path, harmless, by_client):
    builder, old_leaf = forked()
    harmless(builder, old_leaf)
    session = builder.open(tmp_path)
    assert faults(session) == [] and "NEW-WORK" in (resume(session.path).sent if by_client else live_text(session))


@pytest.mark.parametrize("by_client", [False, pytest.param(True, marks=needs_clients)])
def test_a_running_client_that_goes_on_after_our_append_loses_its_start_in_a_large_file(tmp_path, config, by_client):
    builder, _ = forked()
    path = builder.write(tmp_path)
    os.utime(path, (0, 0))
    session = inspector.open(path, config)
    session.write(session.prepare(inspector.CompactOptions(up_to=4)), in_place=True)
    builder.records.clear()
    builder.clock = datetime.now(UTC)
    builder.prompt("WENT-ON")
    builder.reply("on")
    builder.note("last-prompt", leafUuid=builder.leaf)
    path.write_bytes(path.read_bytes() + b"".join(builder.lines()))
    assert faults(open_session(path)) == []
    path.write_bytes(path.read_bytes() + b'{"type":"file-history-snapshot","snapshot":"%s"}\n' % (b"x" * 5 * 2**20))

    assert faults(open_session(path)) == [("abandoned_compaction", 9, "error")]
    with pytest.raises(Refused, match="before the last compaction"):
        inspector.open(path, config).repair(branch=3)
    repaired, _ = mend(open_session(path), config)
    assert live_text(repaired) == "SHARED\nshared\nNEW-WORK\ncommand: ls\nok\nnew\nWENT-ON\non"
    if by_client:
        assert "SHARED" not in resume(path).sent
        resumed = resume(repaired.path)
        assert resumed.problems == [] and "SHARED" in resumed.sent and "WENT-ON" in resumed.sent

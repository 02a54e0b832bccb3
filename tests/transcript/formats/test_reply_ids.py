"""A proxy that repeats a reply's id must not merge rounds, in what we read or in what we write."""

import re
from dataclasses import replace

import pytest

import inspector
from inspector.compaction import write
from inspector.transcript.formats.claude.reply_ids import ReplyIds
from tests.support.builder import Builder
from tests.support.real_clients import needs_clients, resume
from tests.support.shared import case

MARKER = re.compile(r"(?:ASK|CALL|RESULT|ANSWER)-\d+")


def markers_of(turns):
    return [f"{kind}-{turn}" for turn in turns for kind in ("ASK", "CALL", "RESULT", "ANSWER")]


def proxied(repeats=lambda number: True, usage=True):
    """Six turns of two rounds each. The replies that `repeats` picks by number all have one id."""
    session = Builder()
    for turn in range(1, 7):
        session.prompt(f"ASK-{turn}")
        session.tool("Bash", f"RESULT-{turn} " + "x " * 900, say="Looking.", command=f"echo CALL-{turn}")
        session.reply(f"ANSWER-{turn}")
    numbers = {}
    for message in (record["message"] for record in session.records if record["type"] == "assistant"):
        if repeats(numbers.setdefault(message["id"], len(numbers) + 1)):
            message["id"] = "chatcmpl-7"
        if not usage:
            del message["usage"]
    return session


@pytest.mark.parametrize("usage", [True, False])
@pytest.mark.parametrize("repeats", [lambda number: True, lambda number: number in (1, 11)])
def test_every_request_is_a_round_and_a_write_keeps_their_order(project, repeats, usage):
    session = inspector.open(proxied(repeats, usage).write(project))
    assert [size.turn for size in session.rounds()] == [turn for turn in range(1, 7) for _ in range(2)]
    assert session.rounds()[10].id == "chatcmpl-7"
    output = session.compact(inspector.CompactOptions(drops=[(5, 6)])).output
    assert MARKER.findall("".join(output.read_text().splitlines()[:-1])) == markers_of([1, 2, 4, 5, 6])
    assert inspector.open(output).check().faults == []


@pytest.mark.parametrize("input_tokens", [0, 1, 20_000])
def test_calls_in_a_row_stay_in_a_row_when_the_proxy_always_reports_the_same_usage(project, input_tokens):
    session = proxied(usage=False)
    for turn in range(7, 9):
        session.prompt(f"ASK-{turn}")
        for _ in range(3):
            session.tool("Bash", command="make")
        session.reply("Done.")
    for record in session.records:
        if record["type"] == "assistant":
            record["message"] |= {"id": "chatcmpl-7", "usage": {"input_tokens": input_tokens}}
    assert len(inspector.open(session.write(project)).rounds()) == 12 + 8


def test_a_new_reply_after_a_compaction_is_no_copy_although_its_id_and_size_are_known(project):
    session = Builder()
    for words in ("First.", "Second."):
        session.prompt("Go.")
        session.reply(words, context=21_000)[0]["message"]["id"] = "chatcmpl-1"
        session.compact()
    assert len(inspector.open(session.write(project)).rounds()) == 2


def test_an_append_copies_the_right_rounds_and_a_restore_finds_the_others(project):
    session = inspector.open(proxied().write(project))
    session.compact(inspector.CompactOptions(drops=[(1, 2), (5, 6)]), in_place=True)
    session = session.refreshed()
    assert [size.index for size in session.rounds() if not size.live] == [1, 2, 5, 6]
    assert (len(session.rounds()), session.check().faults) == (12, [])
    assert [removed.round for removed in session.removed_rounds().rounds] == [1, 2, 5, 6]


def test_a_result_that_arrives_while_the_reply_streams_does_not_split_it(project):
    session = Builder()
    session.prompt("Go.")
    calls = session.call("Read", file_path="a"), session.call("Read", file_path="b")
    first, second = session.reply(*calls)
    session.records.pop()
    session.leaf = first["uuid"]
    session.result(calls[0])
    session.add("assistant", message=second["message"])
    session.result(calls[1])
    assert len(inspector.open(session.write(project)).rounds()) == 1


def test_the_check_before_the_rename_catches_rounds_that_were_merged(project, monkeypatch):
    monkeypatch.setattr(ReplyIds, "round_id", lambda self, entry, recorded_id, usage: recorded_id)
    path = proxied(lambda number: number in (1, 11)).write(project)
    with pytest.raises(inspector.Refused, match="would move before"):
        inspector.open(path).compact(inspector.CompactOptions(drops=[(5, 6)]))
    assert list(project.iterdir()) == [path]


def test_the_check_before_the_rename_catches_a_writer_that_swaps_two_messages(project, monkeypatch):
    def swapped(serialiser, spec):
        parts = list(spec.parts)
        first, last = (at for at, part in enumerate(parts) if part.entry.blocks[0].target in ("ASK-2", "ASK-6"))
        parts[first], parts[last] = parts[last], parts[first]
        return sealed(serialiser, replace(spec, parts=parts))

    sealed = write._sealed
    monkeypatch.setattr(write, "_sealed", swapped)
    with pytest.raises(inspector.Refused, match="not in the order of the plan"):
        inspector.open(proxied().write(project)).compact(inspector.CompactOptions(drops=[(5, 6)]))


@needs_clients
def test_the_real_client_scrambles_such_a_session_and_not_our_repair_or_our_write(project):
    session = inspector.open(proxied().write(project))
    assert MARKER.findall(resume(session.path).sent) != markers_of(range(1, 7))
    assert [(fault.kind, fault.severity) for fault in session.check().faults] == [("reused_message_id", "error")]
    assert MARKER.findall(resume(session.repair().output).sent) == markers_of(range(1, 7))
    written = session.compact(inspector.CompactOptions(drops=[(5, 6)])).output
    assert MARKER.findall(resume(written).sent) == markers_of([1, 2, 4, 5, 6])


def test_the_shared_case_has_ten_rounds():
    assert len(inspector.open(case("one-message-id-for-all")).rounds()) == 10

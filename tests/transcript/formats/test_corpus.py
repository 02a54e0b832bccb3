import json
import random
from itertools import accumulate

import pytest

from inspector.integrity.check import find_faults
from inspector.transcript.model import BlockKind, Role
from inspector.transcript.reader import Reader, open_session
from tests.support.shared import SHARED, corpus_files, expected

FILES = corpus_files("pi") + corpus_files("codex")


def shape(session):
    def entries(each):
        return [(entry.id, entry.line, entry.role, [block.kind for block in entry.blocks]) for entry in each]

    return (
        [(each.id, each.usage, each.turn, each.model) for each in session.rounds],
        [(item.key, item.lead, entries(item.entries)) for item in session.live],
        entries(session.chain),
    )


@pytest.mark.parametrize("path", FILES)
def test_numbers_are_the_expected_ones(path):
    session = open_session(path)
    usages = [each.usage for each in session.rounds]
    assert expected()[path.relative_to(SHARED / "corpus").as_posix()] == {
        "format": session.format.name,
        "rounds": len(usages),
        "live_rounds": sum(item.key > 0 for item in session.live),
        "peak_tokens": session.peak,
        "last_context_tokens": usages[-1].context,
        "sum_context_tokens": sum(usage.context for usage in usages),
        "sum_output_tokens": sum(usage.output for usage in usages),
        "compactions": [{"trigger": each.trigger, "pre_tokens": each.pre_tokens} for each in session.compactions],
    }
    assert (session.live[0].entries[session.live[0].lead].role is Role.SUMMARY) == bool(session.compactions)
    assert [fault for fault in find_faults(session) if fault.kind != "missing_result"] == []


@pytest.mark.parametrize("path", FILES)
def test_every_block_has_a_body(path):
    session = open_session(path)
    assert len({entry.id for entry in session.entries}) == len(session.entries)
    for entry, bodies in session.read(session.entries):
        assert [body.block for body in bodies] == list(entry.blocks)


@pytest.mark.parametrize("path", FILES)
def test_reading_in_chunks_equals_reading_at_once(path, tmp_path):
    data, growing = path.read_bytes(), tmp_path / "growing.jsonl"
    pick, reader, snapshots = random.Random(1), Reader(growing), []
    for end in [*sorted(pick.sample(range(data.index(b"\n"), len(data)), 25)), len(data)]:
        with growing.open("ab") as file:
            file.write(data[file.tell() : end])
        session = reader.read()
        assert shape(session) == shape(open_session(growing))
        snapshots.append((session, shape(session)))
    assert all(shape(session) == before for session, before in snapshots)


@pytest.mark.parametrize("path", FILES)
def test_the_tail_alone_gives_the_last_round_and_the_same_ids(path):
    whole = open_session(path)
    starts = list(accumulate(map(len, path.read_bytes().splitlines(keepends=True)), initial=0))
    tail = Reader(path, starts[max(1, whole.rounds[-1].reply.lines[0].line - 6)]).read()
    assert (tail.format, tail.rounds[-1].usage) == (whole.format, whole.rounds[-1].usage)
    assert tail.chain[-1].id == whole.chain[-1].id


@pytest.mark.parametrize("path", corpus_files("codex"))
def test_codex_prompts_are_its_user_message_events(path):
    session = open_session(path)
    events = [json.loads(line)["payload"] for line in path.read_bytes().splitlines()]
    typed = [
        body.text for _, bodies in session.read(session.entries) for body in bodies if body.block.kind is BlockKind.USER
    ]
    assert typed == [event["message"].strip() for event in events if event.get("type") == "user_message"]

import os
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.compaction.workspace import Workspace
from inspector.errors import BadInput, Refused
from inspector.transcript.model import PENDING_KEY, BlockKind
from inspector.transcript.reader import Reader, open_session
from inspector.transcript.tail import wakeups
from tests.support.builder import Builder, random_session, working_session


def shape(session):
    return (
        [(each.number, each.id, each.usage, each.turn) for each in session.rounds],
        [(item.key, item.lead, [entry.line for entry in item.entries]) for item in session.live],
        [entry.line for entry in session.chain],
        session.damage,
        session.title,
    )


def live(session):
    return [item.key for item in session.live]


@given(seed=st.integers(0, 10**6), cuts=st.lists(st.floats(0.02, 1), max_size=40))
def test_reading_in_chunks_equals_reading_at_once(tmp_path_factory, config, seed, cuts):
    path, data = tmp_path_factory.mktemp("chunks") / "s.jsonl", b"".join(random_session(seed, 40).lines())
    first = data.index(b"\n") + 1
    path.write_bytes(data[:first])
    workspace = Workspace.open(path, config)
    for end in [*sorted(max(int(cut * len(data)), first) for cut in cuts), len(data)]:
        with path.open("ab") as file:
            file.write(data[file.tell() : end])
        workspace, at_once = workspace.refreshed(), Workspace.open(path, config)
        assert shape(workspace.session) == shape(at_once.session)
        assert workspace.block_sizes.live == at_once.block_sizes.live


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
        lambda data: data.rstrip(b"\n"),
    ],
    ids=["bom", "crlf", "blank lines", "no last newline"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, cli, saved):
    clean = working_session().write(tmp_path)
    other = tmp_path / "other.jsonl"
    other.write_bytes(saved(clean.read_bytes()))
    for command in (["status"], ["rounds"], ["check"]):
        assert cli(*command, other, "--json") == cli(*command, clean, "--json")
    assert cli("compact", other, "--up-to", 6, "--json").code == 0


def test_only_new_bytes_are_read(tmp_path):
    builder = working_session()
    reader = Reader(builder.write(tmp_path))
    before = reader.read()
    assert reader.read() is before
    builder.prompt("more")
    builder.reply("done")
    builder.write(tmp_path)
    after = reader.read()
    assert (len(before.rounds), len(after.rounds)) == (12, 13)
    assert all(old is new for old, new in zip(before.entries, after.entries, strict=False))


def test_truncation_replacement_and_deletion(tmp_path):
    path = working_session(12).write(tmp_path / "s.jsonl")
    reader = Reader(path)
    old = reader.read()
    working_session(3).write(path)
    assert len(reader.read().rounds) == 3
    working_session(20, seed=1).write(tmp_path / "new.jsonl").replace(path)
    assert len(reader.read().rounds) == 20
    with pytest.raises(Refused, match="open the file again"):
        list(old.read(old.live[3].entries))
    path.unlink()
    with pytest.raises(BadInput, match="No such file"):
        reader.read()


def test_a_change_wakes_the_follower(tmp_path):
    path, stop, seen = tmp_path / "later" / "s.jsonl", threading.Event(), []
    for _ in wakeups([path.parent], lambda each: each.name == path.name, stop):
        if path.exists():
            seen.append(len(open_session(path).rounds))
            stop.set()
        working_session(2).write(path)
    assert seen == [2]


def test_a_round_holds_its_prompt_and_an_unanswered_prompt_waits(tmp_path):
    builder = working_session(2)
    builder.prompt("second")
    builder.reply("answer")
    builder.prompt("third")
    session = builder.open(tmp_path)
    assert live(session) == [1, 2, 3, PENDING_KEY]
    assert [block.target for block in session.item(3).blocks] == ["second", "answer"]
    assert [each.turn for each in session.rounds] == [1, 1, 2]


def test_a_last_prompt_record_picks_the_branch(tmp_path):
    builder = working_session(2)
    fork = builder.leaf
    builder.prompt("first way")
    chosen = builder.leaf
    builder.reply("one")
    builder.leaf = fork
    builder.prompt("second way")
    builder.reply("two")
    assert live(builder.open(tmp_path)) == [1, 2, 4]
    builder.note("last-prompt", leafUuid=chosen)
    assert live(builder.open(tmp_path)) == [1, 2, 3]
    builder.note("last-prompt", leafUuid=fork, explicit=True)
    assert live(builder.open(tmp_path)) == [1, 2]


@pytest.mark.parametrize("listed", [True, False])
def test_preserved_records_follow_the_summary(tmp_path, listed):
    builder = working_session(4)
    kept = [record["uuid"] for record in builder.records[-5:]]
    boundary, summary = builder.compact()
    segment = {"headUuid": kept[0], "tailUuid": kept[-1]}
    boundary["compactMetadata"]["preservedMessages" if listed else "preservedSegment"] = (
        {"uuids": kept} if listed else segment
    ) | {"anchorUuid": summary["uuid"]}
    assert live(builder.open(tmp_path)) == [-1, 3, 4]
    builder.leaf = kept[-1]
    builder.prompt("go on")
    builder.reply("on")
    assert live(builder.open(tmp_path)) == [-1, 3, 4, 5]


def test_inline_sidechains_are_ignored_unless_there_is_nothing_else(tmp_path):
    builder = working_session(3)
    for record in builder.records:
        record["isSidechain"] = True
    assert (builder.open(tmp_path).header.subagent, len(builder.open(tmp_path).rounds)) == (True, 3)
    builder.leaf = None
    builder.prompt("own")
    builder.reply("own")
    assert (builder.open(tmp_path).header.subagent, len(builder.open(tmp_path).rounds)) == (False, 1)


def test_titles_in_order_of_precedence(tmp_path):
    builder = working_session(2)
    assert builder.open(tmp_path).title.startswith("PROMPT-1")
    builder.note("summary", summary="of another session", leafUuid="elsewhere")
    assert builder.open(tmp_path).title.startswith("PROMPT-1")
    for kind, fields in (
        ("summary", {"summary": "old", "leafUuid": builder.leaf}),
        ("ai-title", {"aiTitle": "ai"}),
        ("custom-title", {"customTitle": "custom"}),
    ):
        builder.note(kind, **fields)
        assert builder.open(tmp_path).title == next(iter(fields.values()))


@pytest.mark.parametrize(
    ("text", "fields", "typed"),
    [
        ("<system-reminder>x</system-reminder>\nfix it", {}, "fix it"),
        ("<ide_opened_file>a.py</ide_opened_file>", {}, None),
        ("<command-name>/model</command-name>", {}, None),
        ("<task-notification>done</task-notification>", {}, None),
        ("[Request interrupted by user]", {}, None),
        ("words", {"isMeta": True}, None),
        ("words", {"origin": {"kind": "task-notification"}}, None),
        ("<div> is misaligned", {"origin": {"kind": "human"}}, "<div> is misaligned"),
    ],
)
def test_what_the_user_typed(tmp_path, text, fields, typed):
    builder = Builder()
    builder.prompt(text, **fields)
    session = builder.open(tmp_path)
    said = [
        body.text for _, bodies in session.read(session.entries) for body in bodies if body.block.kind is BlockKind.USER
    ]
    assert said == ([typed] if typed else [])


def test_sessions_are_found_newest_first_and_by_the_start_of_their_id(home, cli):
    folder = home / ".claude/projects/-home-dev-app"
    old, new = (working_session(3, seed=seed).write(folder) for seed in (1, 2))
    os.utime(old, (1, 1))
    (folder / "notes.jsonl").write_text("not a transcript\n")
    listed = cli("list", "--json")
    assert [row["path"] for row in listed.json] == [str(new), str(old)]
    assert "notes.jsonl is not a transcript" in listed.err
    assert cli("status", old.stem[:6], "--json").json["session_id"] == old.stem
    assert cli("status", "zzz").code == 2


def test_a_damaged_line_is_reported_and_the_rest_opens(tmp_path, cli):
    lines = working_session(3).lines()
    path = tmp_path / "s.jsonl"
    path.write_bytes(b"".join([*lines[:2], b"{broken\n", *lines[2:]]))
    outcome = cli("status", path, "--json")
    assert (outcome.json["rounds"], "line 3 is not a JSON record" in outcome.err) == (3, True)

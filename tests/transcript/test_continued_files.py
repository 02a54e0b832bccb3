"""Sessions that continue earlier files, or are compressed. A made-up `continues` key stands for a format's own."""

import json
import os

import pytest

from inspector.demo.replay import Playback
from inspector.errors import BadInput
from inspector.integrity.check import find_faults
from inspector.transcript.ancestry import source_of
from inspector.transcript.discovery import find_sessions
from inspector.transcript.ending import read_ending
from inspector.transcript.formats.base import EarlierFile
from inspector.transcript.formats.pi.reader import Pi
from inspector.transcript.reader import Reader, open_as_it_was, open_session
from inspector.transcript.storage import jsonl
from tests.support.openclaw_database import header, turn, zstd


@pytest.fixture(autouse=True)
def continuing_format(monkeypatch, tmp_path):
    def earlier_file(record, path):
        return EarlierFile(*record["continues"], [tmp_path]) if "continues" in record else None

    monkeypatch.setattr(Pi, "earlier_file", staticmethod(earlier_file))


def encoded(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def prompts(session):
    entries = [round_.prompt for round_ in session.rounds]
    return [bodies[0].text for _, bodies in session.read(entries)]


@pytest.fixture
def files(tmp_path):
    """Three files. The first two each go on past the byte at which the next leaves them."""
    first = encoded(header("s"), *turn(1))
    second = encoded(header("s") | {"continues": ["first", len(first)]}, *turn(2))
    third = encoded(header("s") | {"continues": ["second", len(second)]}, *turn(3))
    (tmp_path / "old").mkdir()
    (tmp_path / "new").mkdir()
    paths = [tmp_path / "old/a-first.jsonl", tmp_path / "new/a-second.jsonl", tmp_path / "new/a-third.jsonl"]
    for path, data in zip(paths, [first + encoded(*turn(8)), second + encoded(*turn(9)), third], strict=True):
        path.write_bytes(data)
    return paths


def test_nested_files_read_as_one_session_whose_own_file_keeps_its_offsets(files):
    session = open_session(files[2])
    assert prompts(session) == ["prompt 1", "prompt 2", "prompt 3"]
    assert [item.key for item in session.live] == [1, 2, 3]
    assert (session.length, session.earlier_files, session.damage) == (files[2].stat().st_size, (*files[:2],), [])
    last = session.entries[-1]
    assert json.loads(files[2].read_bytes()[last.offset :])["id"] == last.id == "reply-3"


def test_earlier_states_lie_in_any_of_the_files(files):
    rounds = open_session(files[2]).rounds
    assert len(rounds) >= len(files)
    for round_ in rounds:
        assert len(open_as_it_was(files[2], round_.prompt.offset).rounds) == round_.number - 1


def test_only_growth_of_the_own_file_is_followed(files):
    reader = Reader(files[2])
    before = reader.read()
    with files[0].open("ab") as file:
        file.write(encoded(*turn(10)))
    assert reader.read() is before
    with files[2].open("ab") as file:
        file.write(encoded(*turn(4)))
    after = reader.read()
    assert prompts(after) == ["prompt 1", "prompt 2", "prompt 3", "prompt 4"]
    assert after.entries[0] is before.entries[0]


@pytest.mark.parametrize(("harm", "words"), [("delete", "cannot be found"), ("cut", "cut or rewritten")])
def test_a_missing_earlier_file_is_reported_until_it_is_back(files, harm, words):
    data, reader = files[0].read_bytes(), Reader(files[2])
    files[0].unlink() if harm == "delete" else files[0].write_bytes(data[:150])
    session = reader.read()
    assert prompts(session) == ["prompt 2", "prompt 3"]
    assert session.length == files[2].stat().st_size
    [fault] = [fault for fault in find_faults(session) if fault.kind == "missing_earlier_file"]
    assert fault.severity == "error" and words in fault.message and "first" in fault.message
    files[0].write_bytes(data)
    assert (len(reader.read().rounds), reader.read().damage) == (3, [])


@pytest.mark.parametrize("name", ["loop", "../loop", "*"])
def test_a_file_that_names_itself_or_a_pattern_continues_nothing(files, name):
    path = files[2].with_name("loop.jsonl")
    path.write_bytes(encoded(header("s") | {"continues": [name, 10]}, *turn(1)))
    assert [damage.kind for damage in open_session(path).damage] == ["missing_earlier_file"]


def test_a_quick_look_reaches_back_into_the_earlier_file(tmp_path):
    first = encoded(header("old"), *(record for number in range(1, 400) for record in turn(number)))
    (tmp_path / "first.jsonl").write_bytes(first)
    (tmp_path / "fork.jsonl").write_bytes(encoded(header("new") | {"continues": ["first", len(first)]}))
    ending = read_ending(tmp_path / "fork.jsonl")
    assert (ending.id, ending.header.first_prompt, ending.contexts[-1]) == ("new", "prompt 1", 399_000)
    assert len(ending.rounds) < 399


def test_compressed_files_are_read_and_continued(files):
    reader = Reader(files[2])
    reader.read()
    files[0].with_suffix(".jsonl.zst").write_bytes(zstd.compress(files[0].read_bytes()))
    files[0].unlink()
    assert prompts(reader.read()) == ["prompt 1", "prompt 2", "prompt 3"]
    compressed = open_session(files[0].with_suffix(".jsonl.zst"))
    assert prompts(compressed) == ["prompt 1", "prompt 8"]
    assert "compressed" in compressed.storage.why_unchangeable


def test_a_cut_or_huge_compressed_file_is_refused(tmp_path, monkeypatch):
    path, data = tmp_path / "a.jsonl.zst", zstd.compress(encoded(header("s"), *turn(1)))
    path.write_bytes(data[:-9])
    with pytest.raises(BadInput, match="cannot be decompressed"):
        open_session(path)
    path.write_bytes(data)
    monkeypatch.setattr(jsonl, "MAX_DECOMPRESSED_BYTES", 100)
    with pytest.raises(BadInput, match="over the limit"):
        open_session(path)


def test_superseded_files_and_trajectories_are_not_listed(files, tmp_path, monkeypatch):
    monkeypatch.setattr(Pi, "superseded", staticmethod(lambda paths: files[:2]))
    for name in ("b.trajectory.jsonl", "c.jsonl.zst"):
        (tmp_path / name).touch()
    assert {file.path.name for file in find_sessions([tmp_path])} == {"a-third.jsonl", "c.jsonl.zst"}


def test_an_append_and_its_undo_touch_only_the_own_file(files, cli):
    before = [path.read_bytes() for path in files]
    os.utime(files[2], (1, 1))  # An append waits for a file that has just changed.
    assert cli("compact", files[2], "--drop", "1:1", "--in-place").code == 0
    assert open_session(files[2]).header.provenance.source_length == len(before[2])
    assert cli("undo", files[2]).code == 0
    assert [path.read_bytes() for path in files] == before


def test_restore_reaches_the_earlier_files_after_all_were_deleted(files, cli, tmp_path):
    output, restored = tmp_path / "out.jsonl", tmp_path / "restored.jsonl"
    assert cli("compact", files[2], "--drop", "1:2", "--output", output).code == 0
    assert "prompt 1" not in prompts(open_session(output))
    for path in files:
        path.unlink()
    assert cli("restore", output, "--round", 1, "--output", restored).code == 0
    assert "prompt 1" in prompts(open_session(restored))


def test_a_source_is_found_after_it_was_compressed(files, config, cli, tmp_path):
    output, compressed = tmp_path / "out.jsonl", files[2].with_suffix(".jsonl.zst")
    assert cli("compact", files[2], "--drop", "1:2", "--output", output).code == 0
    compressed.write_bytes(zstd.compress(files[2].read_bytes()))
    files[2].unlink()
    assert source_of(open_session(output).header.created_by, output, config, kept=False) == compressed


def test_a_replay_starts_in_the_oldest_file(files, tmp_path):
    playback = Playback(files[2], tmp_path / "played.jsonl")
    for position in (1, 3, 2):
        playback.seek(position)
        assert prompts(open_session(playback.target)) == [f"prompt {number + 1}" for number in range(position)]


def test_a_quick_look_finds_a_first_prompt_that_follows_much_setup(tmp_path):
    setup = [{"type": "custom", "id": f"setup-{number}", "customType": "setup"} for number in range(20)]
    turns = [record for number in range(1, 400) for record in turn(number)]
    (tmp_path / "a.jsonl").write_bytes(encoded(header("s"), *setup, *turns))
    assert read_ending(tmp_path / "a.jsonl").title == "prompt 1"

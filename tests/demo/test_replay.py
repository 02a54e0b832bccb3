import os
import stat

import pytest

from inspector.demo.replay import LONGEST_GAP, Playback
from inspector.errors import BadInput, Refused
from inspector.transcript.reader import Reader, open_session
from tests.support.builder import Builder, random_session, working_session
from tests.support.shared import corpus_files


@pytest.fixture
def target(tmp_path):
    return tmp_path / "played.jsonl"


def plays_round_by_round(source, target):
    whole, playback, reader = open_session(source), Playback(source, target), Reader(target)
    while playback.step():
        rounds = reader.read().rounds
        assert len(rounds) == playback.position
        assert rounds[-1].usage == whole.rounds[playback.position - 1].usage
    assert target.read_bytes() == source.read_bytes()
    playback.seek(playback.rounds // 2)
    assert len(reader.read().rounds) == playback.position


@pytest.mark.parametrize("seed", range(6))
def test_a_tail_sees_one_more_round_at_each_step(seed, tmp_path, target):
    plays_round_by_round(random_session(seed).write(tmp_path), target)


@pytest.mark.parametrize("path", corpus_files())
def test_real_transcripts_play(path, target):
    plays_round_by_round(path, target)


def test_a_round_comes_with_its_results_and_before_the_next_prompt(tmp_path, target):
    session = Builder()
    session.prompt("FIRST")
    session.tool("Bash", "RESULT", command="ls")
    session.compact("SUMMARY")
    session.prompt("SECOND")
    session.reply("Done.")
    playback = Playback(session.write(tmp_path), target)

    def seen(position):
        playback.seek(position)
        return [word for word in ("FIRST", "RESULT", "SUMMARY", "SECOND") if word in target.read_text()]

    assert [len(seen(position)) for position in (0, 1, 99, 1, -5)] == [1, 2, 4, 2, 1]


def test_the_delay_is_the_real_gap_with_a_cap(tmp_path, target):
    session = Builder()
    session.prompt("Go.")
    session.reply("One.")
    session.reply("Two.")
    session.wait(90)
    session.reply("Three.")
    playback = Playback(session.write(tmp_path), target)
    playback.seek(1)
    assert (playback.delay(1), playback.delay(2)) == (7, 3.5)
    playback.step()
    assert playback.delay(1) == LONGEST_GAP


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX")
def test_the_target_is_private(tmp_path, target):
    Playback(working_session().write(tmp_path), target)
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_nothing_is_overwritten(tmp_path, target):
    source = working_session().write(tmp_path)
    with pytest.raises(Refused, match="already exists"):
        Playback(source, source)
    playback = Playback(source, target)
    playback.seek(3)
    with target.open("a") as file:
        file.write("somebody's line\n")
    with pytest.raises(Refused, match="changed by something else"):
        playback.seek(1)
    assert target.read_text().endswith("somebody's line\n")


def test_a_source_that_shrinks_leaves_the_target_whole(tmp_path, target):
    source = working_session().write(tmp_path)
    playback = Playback(source, target)
    playback.seek(2)
    before = target.read_bytes()
    os.truncate(source, len(before) + 10)
    with pytest.raises(Refused, match="shorter"):
        playback.step()
    assert (playback.position, target.read_bytes()) == (2, before)


def test_no_transcript_leaves_no_target(tmp_path, target):
    (tmp_path / "notes.txt").write_text("hello\n")
    with pytest.raises(BadInput):
        Playback(tmp_path / "notes.txt", target)
    assert not target.exists()

"""Writes to a Codex session that are killed, meet a full disk, or meet a second writer."""

import itertools
import signal

import pytest

from tests.compaction.test_interruptions import every_fault, stopped  # noqa: F401
from tests.support import victim
from tests.support.files import assert_one_line, contents, settled
from tests.support.rollouts import THREAD, has_consecutive_ordinals, last_count, sent_items, working_rollout
from tests.support.victim import command

THEIRS = b'{"timestamp":"2026-03-02T10:00:00Z","type":"event_msg","payload":{"type":"theirs"}}\n'


@pytest.fixture
def rollout(home):
    (home / ".codex/thread-writer-locks").mkdir(parents=True)
    return working_rollout().install(home)


def in_place(path):
    return "compact", path, "--up-to", 5, "--in-place"


def is_sound(cli, path):
    return cli("check", path, "--json").json["faults"] == [] and has_consecutive_ordinals(path)


@every_fault
def test_a_new_session_is_whole_or_absent(rollout, home, cli, stopped, fault):  # noqa: F811
    before, seen = rollout.read_bytes(), set()
    for _ in stopped(command("compact", rollout, "--up-to", 5), fault):
        written = set((home / ".codex").rglob("*.jsonl")) - {rollout}
        seen.add(len(written))
        assert rollout.read_bytes() == before and all(is_sound(cli, path) for path in written)
    assert seen == {0, 1}


@every_fault
@pytest.mark.parametrize("is_undo", [False, True], ids=["compact", "undo"])
def test_an_append_is_whole_or_absent(rollout, cli, stopped, fault, is_undo):  # noqa: F811
    original = sent_items(rollout)
    if is_undo:
        cli(*in_place(rollout))
    before, seen = rollout.read_bytes(), set()
    for outcome in stopped(command(*(("undo", rollout) if is_undo else in_place(rollout))), fault):
        seen.add(grown := rollout.read_bytes() != before)
        assert rollout.read_bytes().startswith(before) and is_sound(cli, rollout)
        assert not (grown and "nothing was changed" in outcome.err)
        assert (sent_items(rollout) == original) == (grown == is_undo)
    assert seen == {False, True}


@pytest.mark.parametrize("is_undo", [False, True], ids=["compact", "undo"])
def test_a_torn_append_is_named_and_an_undo_mends_it(rollout, cli, is_undo):
    original = sent_items(rollout), last_count(rollout), cli("rounds", rollout, "--json").json
    if is_undo:
        cli(*in_place(rollout))
    before, words = rollout.read_bytes(), ("undo", rollout) if is_undo else in_place(rollout)
    assert cli(*words).code == 0
    payload = rollout.read_bytes()[len(before) :]
    first_end, last_start = payload.index(b"\n"), payload.rindex(b"\n", 0, -1) + 1
    for cut in (2, first_end - 1, first_end, first_end + 1, len(payload) // 2, last_start, len(payload) - 2):
        rollout.write_bytes(before)
        settled(rollout)
        assert victim.run(command(*words), victim.file_size_limit(len(before) + cut, True)).code == -signal.SIGXFSZ
        named = {fault["kind"] for fault in cli("check", rollout, "--json").json["faults"]}
        assert ("half_written_line" if cut < first_end else "torn_write") in named
        assert cli("undo", rollout).code == 0, cut
        assert rollout.read_bytes().startswith(before) and is_sound(cli, rollout)
        assert (sent_items(rollout), last_count(rollout), cli("rounds", rollout, "--json").json) == original


@pytest.mark.parametrize("action", ["new", "in-place", "undo", "repair"])
def test_a_full_disk_changes_nothing(rollout, cli, action):
    words = {
        "new": ("compact", rollout, "--up-to", 2),
        "in-place": in_place(rollout),
        "undo": ("undo", rollout),
        "repair": ("repair", rollout, "--output", rollout.with_name("mended.jsonl")),
    }[action]
    if action == "undo":
        cli(*in_place(rollout))
    sessions = rollout.parents[3]
    before = contents(sessions)
    for room in (0, 100, rollout.stat().st_size + 100 if action in ("in-place", "undo") else 5_000):
        assert_one_line(victim.run(command(*words), victim.file_size_limit(room)), 1, "File too large")
        assert contents(sessions) == before


@pytest.mark.parametrize("is_undo", [False, True], ids=["compact", "undo"])
def test_a_line_that_arrives_at_any_step_is_kept(rollout, cli, is_undo):
    def add_theirs():
        with rollout.open("ab") as file:
            file.write(THEIRS)
        settled(rollout)

    if is_undo:
        cli(*in_place(rollout))
    before, words, codes = rollout.read_bytes(), ("undo", rollout) if is_undo else in_place(rollout), set()
    for step in itertools.count(1):
        rollout.write_bytes(before)
        settled(rollout)
        outcome = victim.run(command(*words), victim.at_step(step, add_theirs))
        if "FAULT" not in outcome.err:
            break
        codes.add(outcome.code)
        now = rollout.read_bytes()
        assert now.startswith(before) and now.count(THEIRS) == 1
        if outcome.code and "at the same moment" not in outcome.err:
            assert now == before + THEIRS
    assert codes == {0, 1}


def test_codex_cannot_take_its_lock_during_an_append(rollout, home):
    fcntl = pytest.importorskip("fcntl")
    before = rollout.read_bytes()
    for step in itertools.count(1):
        rollout.write_bytes(before)
        settled(rollout)
        process = victim.start(command(*in_place(rollout)), victim.at_step(step, victim.pause))
        assert process.is_paused()
        has_appended = rollout.read_bytes() != before
        if has_appended:
            with (home / f".codex/thread-writer-locks/{THREAD}.lock").open() as lock, pytest.raises(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert process.outcome().code == 0
        if has_appended:
            return

"""A `Session` never changes, whatever its reader reads later."""

import dataclasses
import random
from collections.abc import Mapping

import msgspec
import pytest

from inspector.errors import BadInput
from inspector.transcript.reader import Reader, open_session
from tests.support.builder import random_session, working_session
from tests.support.other_formats import CodexSample, PiSample


def deep_record(session, skipped_field=None):
    """Return every value that can be reached from a session, with each mutable object numbered as it is first met.

    Two sessions give the same record only if they hold the same values and share objects in the same way.
    """
    numbers, values, stack = {}, [], [session]
    while stack:
        value = stack.pop()
        if isinstance(value, msgspec.Struct) or (dataclasses.is_dataclass(value) and not isinstance(value, type)):
            if id(value) not in numbers:
                numbers[id(value)] = len(numbers)
                names = value.__struct_fields__ if isinstance(value, msgspec.Struct) else value.__dataclass_fields__
                stack += [getattr(value, name) for name in names if name != skipped_field]
            values.append((type(value).__name__, numbers[id(value)]))
        elif isinstance(value, Mapping):
            values.append(len(value))
            stack += [*value.keys(), *value.values()]
        elif isinstance(value, list | tuple):
            values.append(len(value))
            stack += value
        else:
            values.append(frozenset(value) if isinstance(value, set) else value)
    return values


def random_claude(seed):
    builder = random_session(seed, steps=10)
    calls = [builder.call("Grep", pattern=pattern) for pattern in "ab"]
    results = [{"type": "tool_result", "tool_use_id": call["id"], "content": "early"} for call in calls]
    builder.prompt(results)  # One record answers two later replies.
    for call in calls:
        builder.reply(call)
    builder.note("tag", tag="late")
    return builder


def random_pi(seed):
    pick, sample = random.Random(seed), PiSample(version=3 if seed % 2 else 1)
    sample.prompt("go")
    for step in range(14):
        match pick.choice(["tool", "tool", "parallel", "turn", "setting", "compact", "no id"]):
            case "tool":
                sample.tool("read", "text", path=f"/{step}.py")
            case "parallel":
                calls = [sample.call("ls", path=name) | {"id": f"{step}{name}"} for name in "ab"]
                sample.reply(*calls)
                for call in calls:
                    sample.result(call)
            case "turn":
                sample.reply("done")
                sample.prompt("more")
            case "setting":
                sample.add("thinking_level_change", thinkingLevel=str(step))
            case "compact":
                sample.compact(
                    "SUMMARY",
                    pick.choice([record for record in sample.records[1:] if "id" in record or not sample.tree]),
                )
            case "no id":
                call = sample.call("ls", path="c")
                sample.reply(call)
                sample.result(call)
                if seed % 4 == 1:
                    del sample.records[-2]["id"]
    return sample


def random_codex(seed):
    pick, sample = random.Random(seed), CodexSample()
    sample.prompt("go")
    for step in range(1, 12):
        counted_first = pick.random() < 0.3
        if counted_first:
            sample.count(1_000 * step)
        sample.say("assistant", "working")
        call_id = sample.call("shell", command=["ls", str(step)])
        closing = [(sample.output, call_id)] if counted_first else [(sample.output, call_id), (sample.count, step)]
        for action, argument in pick.sample(closing, len(closing)):
            action(argument)
        if pick.random() < 0.3:
            sample.prompt("more")
        if pick.random() < 0.1:
            sample.add("compacted", message="SUMMARY")
    return sample


def snapshots_while_growing(path, data, pick):
    """Append the data to a file in random pieces, and yield a snapshot after each."""
    reader, end = Reader(path), 0
    while end < len(data):
        line_end = data.index(b"\n", end) + 1
        start, end = end, pick.choice([line_end, line_end, line_end - 1, end + pick.randint(1, 3 * (line_end - end))])
        with path.open("ab") as file:
            file.write(data[start:end])
        try:
            yield reader.read()
        except BadInput:  # No record is whole yet.
            continue


@pytest.mark.parametrize("make", [random_claude, random_pi, random_codex], ids=["claude", "pi", "codex"])
@pytest.mark.parametrize("shuffled", [False, True], ids=["in order", "some lines swapped"])
def test_a_snapshot_stays_as_a_fresh_read_of_that_length(tmp_path, make, shuffled):
    for seed in range(8):
        pick, lines = random.Random(seed), make(seed).lines()
        for _ in range(6 if shuffled else 0):
            position = pick.randrange(1, len(lines) - 1)
            lines[position], lines[position + 1] = lines[position + 1], lines[position]
        path, taken = tmp_path / f"{seed}.jsonl", []
        for snapshot in snapshots_while_growing(path, b"".join(lines), pick):
            taken.append((snapshot, deep_record(snapshot)))
            # A record that was read before its newline came keeps the shorter length.
            assert deep_record(snapshot, "length") == deep_record(open_session(path), "length"), (seed, snapshot.length)
        assert len(taken) > 10
        for snapshot, when_taken in taken:
            assert deep_record(snapshot) == when_taken, (seed, snapshot.length)


def test_a_result_that_comes_later_is_only_in_the_later_snapshot(tmp_path):
    builder = working_session(8)
    call = builder.call("Bash", command="make")
    builder.reply(call)
    reader = Reader(builder.write(tmp_path))
    before = reader.read()
    builder.result(call)
    builder.write(tmp_path)
    after = reader.read()
    assert (len(before.rounds[-1].reply.results), len(after.rounds[-1].reply.results)) == (0, 1)
    assert after.entries[-1].id not in before.by_id
    assert after.live[2] is before.live[2], "what did not change is shared, not grouped again"


def test_a_result_that_follows_the_next_reply_stays_in_its_own_round(tmp_path):
    sample = PiSample(version=1)
    sample.prompt("go")
    call = sample.call("ls", path="a")
    sample.reply(call)
    sample.reply(sample.call("ls", path="b"))
    sample.result(call)
    sample.reply("three")
    sample.reply("four")
    reader = Reader(sample.write(tmp_path))
    reader.read()
    sample.reply("five")
    sample.write(tmp_path)
    assert [[entry.line for entry in item.entries] for item in reader.read().live] == [[2, 3, 5], [4], [6], [7], [8]]

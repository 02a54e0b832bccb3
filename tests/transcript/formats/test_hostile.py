"""No value in a record can be trusted to have its usual type."""

import random
from contextlib import suppress

import pytest

from inspector.errors import Refused
from inspector.integrity.check import find_faults
from inspector.integrity.repair.write import repair
from tests.support.builder import random_session
from tests.support.mutations import places
from tests.support.other_formats import CodexSample, working_pi
from tests.support.rollouts import working_rollout

ODD_VALUES = (None, 7, -1, True, "", "x", [], [[]], [None], {}, {"type": []})


def codex(seed):
    sample = working_rollout(1) if seed % 2 else CodexSample()
    sample.prompt("go")
    sample.output(sample.call("shell", command=["bash", "-lc", "ls"]))
    sample.count(1_000)
    sample.add("compacted", message="", replacement_history=[{"type": "message", "role": "user", "content": "go"}])
    sample.say("assistant", "done")
    sample.count(500)
    return sample


def pi(seed):
    sample = working_pi(version=3 if seed % 2 else 1, rounds=3)
    sample.compact("SUMMARY", sample.records[-3])
    sample.prompt("more")
    return sample


@pytest.mark.parametrize("make", [codex, pi, lambda seed: random_session(seed, steps=8)], ids=["codex", "pi", "claude"])
def test_odd_values_are_read_checked_and_repaired_or_refused(tmp_path, config, make):
    for seed in range(60):
        sample, pick = make(seed), random.Random(seed)
        for holder, key in pick.sample([each for record in sample.records for each in places(record)], 12):
            holder[key] = pick.choice(ODD_VALUES)
        session = sample.open(tmp_path / str(seed))
        for entry, bodies in session.read(session.entries):
            assert len(bodies) == len(entry.blocks)
        assert all(fault.line <= len(sample.records) for fault in find_faults(session))
        with suppress(Refused):
            assert repair(session, config).output.exists()

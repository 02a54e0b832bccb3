"""Damage to the records of a compaction."""

import pytest

from inspector.integrity.repair.write import repair
from inspector.tokens.context_status import measure_context
from inspector.transcript.reader import open_session
from tests.support.builder import working_session
from tests.support.real_clients import needs_clients, resume
from tests.support.repairs import faults, live_keys, live_text, mend, opened
from tests.support.shared import corpus, needs_shared

WAYS = {
    "summary lost": lambda lines, at: lines[: at + 1] + lines[at + 2 :],
    "summary cut": lambda lines, at: [*lines[: at + 1], lines[at + 1][:200] + b"\n", *lines[at + 2 :]],
    "both lost": lambda lines, at: lines[:at] + lines[at + 2 :],
    "both repeated at the end": lambda lines, at: lines + lines[at : at + 2],
    "all after it repeated": lambda lines, at: lines + lines[at:],
    "the file twice": lambda lines, at: lines + lines,
}


@pytest.fixture
def compacted():
    """The lines, and the position of the boundary among them."""
    builder = working_session(6, size=40_000)
    boundary, _ = builder.compact("NATIVE SUMMARY")
    builder.prompt("go on")
    builder.reply("ROUND-7.")
    return builder.lines(), builder.records.index(boundary)


@pytest.mark.parametrize("way", WAYS)
def test_the_compaction_stands_after_a_repair(compacted, tmp_path, config, way):
    repaired = mend(opened(tmp_path, WAYS[way](*compacted)), config)[0]
    assert (live_keys(repaired), len(repaired.compactions), len(repaired.rounds)) == ([-1, 7], 1, 7)
    assert ("PROMPT-1" if "lost" in way or "cut" in way else "NATIVE SUMMARY") in live_text(repaired)
    assert measure_context(repaired, config).tokens < 25_000


@pytest.mark.parametrize(("way", "severity"), [("both repeated at the end", "error"), ("the file twice", "note")])
def test_a_repeated_boundary_is_an_error_if_it_cuts_rounds_off(compacted, tmp_path, way, severity):
    assert min(each for *_, each in faults(opened(tmp_path, WAYS[way](*compacted)))) == severity


def test_a_boundary_that_nothing_follows_goes(compacted, tmp_path, config):
    lines, at = compacted
    repaired = mend(opened(tmp_path, [*lines[: at + 1], lines[at + 1][:50]]), config)[0]
    assert (live_keys(repaired), repaired.compactions) == ([1, 2, 3, 4, 5, 6], [])


@needs_shared
@needs_clients
@pytest.mark.parametrize(
    ("name", "way"),
    # With kept rounds between them, no record names the two that are lost.
    [*(("auto-compaction", way) for way in WAYS), *(("preserved-segment", way) for way in WAYS if way != "both lost")],
)
def test_the_client_resumes_all_rounds_after_a_real_compaction(tmp_path, config, name, way):
    source = open_session(corpus(f"claude-code/{name}"))
    lines, boundary = source.path.read_bytes().splitlines(keepends=True), source.compactions[-1].entry
    output = repair(opened(tmp_path, WAYS[way](lines, boundary.line - 1)), config, tmp_path / "mended.jsonl").output
    calls = [b.call_id for e in source.chain if e.line > boundary.line and e.reply for b in e.blocks if b.call_id]
    resumed = resume(output, window=1_000_000)
    assert (resumed.rejections, resumed.departures) == ([], [])
    assert calls[0] in resumed.sent
    assert calls[-1] in resumed.sent
    assert source.rounds[0].reply.lines[-1].blocks[-1].call_id not in resumed.sent

"""The commands on real transcripts."""

import pytest

from tests.support.shared import SHARED, corpus_files, expected, needs_shared, recorded


@pytest.mark.parametrize("path", corpus_files())
def test_status_and_rounds_equal_the_expected_figures(path, cli):
    status, rounds = cli("status", path, "--json").json, cli("rounds", path, "--json").json
    assert [each["index"] for each in rounds] == list(range(1, status["rounds"] + 1))
    assert expected()[path.relative_to(SHARED / "corpus").as_posix()] == {
        **{name: status[name] for name in ("format", "rounds", "peak_tokens", "compactions")},
        "live_rounds": sum(each["live"] for each in rounds),
        "last_context_tokens": rounds[-1]["context_tokens"] if rounds else 0,
        "sum_context_tokens": sum(each["context_tokens"] for each in rounds),
        "sum_output_tokens": sum(each["output_tokens"] for each in rounds),
    }
    assert status["window"] >= status["peak_tokens"]


@pytest.mark.parametrize("path", corpus_files())
def test_the_breakdown_sums_to_the_context(path, cli):
    parts = cli("explain", path, "--json").json["breakdown"]
    assert sum(parts.values()) == cli("status", path, "--json").json["context_tokens"]
    assert min(parts.values()) >= 0
    for each in cli("rounds", path, "--json").json[::97]:
        parts = cli("explain", path, "--json", "--round", each["index"]).json["breakdown"]
        assert (sum(parts.values()), min(parts.values()) >= 0) == (each["context_tokens"], True)


@needs_shared
@pytest.mark.parametrize("shape", ["full", "up-to", "from", "range", "drop", "cleared", "restored", "preserved-up-to"])
def test_an_append_keeps_the_measured_curve(shape, cli):
    def curve(name):
        return [
            (each["id"], each["context_tokens"], each["measured"])
            for each in cli("rounds", recorded(name), "--json").json
        ]

    assert curve(f"append-{shape}") == curve("client-plain")


@needs_shared
def test_list_agrees_with_status_from_the_end_of_each_file(cli):
    rows = cli("list", SHARED / "corpus", "--json").json
    assert len(rows) == sum("/subagents/" not in name for name in expected())
    for row in rows:
        status = cli("status", row["path"], "--json").json
        assert row["session_id"] == status["session_id"]
        assert row["context_tokens"] == pytest.approx(status["context_tokens"], rel=0.01)

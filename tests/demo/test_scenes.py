"""Each scene shows what its captions claim."""

from dataclasses import replace

import pytest

from inspector.compaction.workspace import Workspace
from inspector.config import MicrocompactSettings
from inspector.demo import SCENES
from inspector.demo.replay import Playback
from inspector.plan.predict import predict
from inspector.quantities import abbreviate
from inspector.transcript.model import BlockKind
from inspector.transcript.write_spec import AdditionKind
from tests.demo.scripts import script, transcript


@pytest.fixture
def played(tmp_path, config):
    def at(name, beat):
        playback = Playback(transcript(name), tmp_path / f"{len(list(tmp_path.iterdir()))}.jsonl")
        playback.seek(beat.round)
        return Workspace.open(playback.target, config)

    return at


def happened(run, *kinds):
    return [each.kind for each in run.of_kind(*kinds)]


def fall(run, number):
    return run.curve[number - 1] - run.curve[number]


@pytest.mark.parametrize("name", SCENES)
def test_a_scene_is_short_and_owes_nothing_to_the_user(name, home, config, played):
    beats = script(name)
    assert 3 <= len(beats) <= 8
    assert [each.caption for each in beats if len(each.caption.split()) > 17] == []
    (home / ".claude/settings.json").write_text('{"autoCompactEnabled": false}')
    before = set(home.rglob("*"))
    odd = replace(config.with_window(50_000), microcompact=MicrocompactSettings(keep_recent=0))
    again = SCENES[name].script(Workspace.open(transcript(name), odd))
    assert [each._replace(plan=None) for each in again] == [each._replace(plan=None) for each in beats]
    for beat in (each for each in beats if each.plan):
        workspace = played(name, beat)
        assert predict(beat.plan(workspace), workspace.context).after < workspace.context.tokens
        assert beat.plan(workspace.refreshed(odd)) == beat.plan(workspace)
    assert set(home.rglob("*")) == before


def test_thresholds(played):
    _, warning, auto, summary, blocking = script("thresholds")
    curve = played("thresholds", blocking).block_sizes.curve
    for beat, line in ((warning, 147_000), (auto, 167_000)):
        assert curve[beat.round - 2] < line <= curve[beat.round - 1]
        assert abbreviate(line) in beat.caption
    assert curve[-1] < 177_000 <= played("thresholds", blocking).status.tokens
    assert abbreviate(177_000) in blocking.caption
    assert fall(summary.runs[0], summary.round) > 100_000
    errors = [block for each in played("thresholds", blocking).session.entries for block in each.blocks]
    assert sum(block.kind is BlockKind.ERROR and "compaction" in block.target for block in errors) == 3


def test_microcompact(played):
    planned, cold, warm, compared = script("microcompact")
    plan = planned.plan(played("microcompact", planned))
    assert f"clears {len(plan.applied)} old" in planned.caption
    assert len(plan.kept) == planned.round
    assert played("microcompact", cold).session.rounds[-1].usage.cache_read == 0
    run, by_editing = compared.runs
    assert happened(run, "cache_expired", cold.kind, warm.kind) == [
        "cache_expired",
        "cold_microcompact",
        "warm_microcompact",
    ]
    assert min(fall(run, cold.round), fall(run, warm.round)) > 10_000
    assert run.rewritten_tokens == 0 < by_editing.rewritten_tokens
    assert run.cost_usd < by_editing.cost_usd


def test_session_memory(played):
    full, notes, compared = script("session-memory")
    workspace = played("session-memory", notes)
    assert full.plan(workspace).kept == ()
    assert 10_000 <= sum(workspace.context.sized(key).tokens for key in notes.plan(workspace).kept) <= 40_000
    with_notes, with_summary = compared.runs
    assert happened(with_notes, "session_memory", "summary") == ["session_memory"]
    assert happened(with_summary, "session_memory", "summary") == ["summary"]
    assert with_notes.summary_cost_usd == 0 < with_summary.summary_cost_usd
    assert with_summary.curve[compared.round] < with_notes.curve[compared.round]


def test_split(played):
    _, up_to, onwards, compared = script("split")
    workspace = played("split", up_to)
    assert workspace.session.rounds[-1].turn == 1
    first, second = up_to.plan(workspace), onwards.plan(workspace)
    assert (first.summarised, first.kept) == (second.kept, second.summarised)
    assert predict(first, workspace.context).cached == 0
    assert abbreviate(predict(second, workspace.context).cached) in onwards.caption
    costs = [float(each.lstrip("$")) for each in compared.lines[-1].split()[-2:]]
    assert costs[0] > costs[1]


def test_pairs(played):
    pair, careless, proper = script("pairs")
    workspace = played("pairs", proper)
    assert len(workspace.session.rounds[pair.round - 1].reply.results) == 2
    assert any("orphan_result" in line for line in careless.lines)
    assert proper.plan(workspace).kept[0] == pair.round
    assert "with 0 unpaired" in proper.caption


def test_too_long():
    refused, _, fits, compared = script("too-long")
    run, in_time = compared.runs
    assert happened(run, "refused", "too_long", "summary", "auto_compact", "warning") == [
        "refused",
        "too_long",
        "summary",
    ]
    assert fits.round == refused.round + 1
    assert fall(run, fits.round) > 50_000
    assert set(happened(in_time, "refused", "too_long", "summary")) == {"summary"}


def test_breaker():
    *_, recovered, blocked = script("breaker")
    run, lucky = blocked.runs
    assert happened(run, "failure", "breaker", "blocked") == ["failure"] * 3 + ["breaker", "blocked"]
    assert run.peak_tokens > 176_000
    assert happened(lucky, "failure", "breaker", "summary") == ["failure", "failure", "summary"]
    assert fall(lucky, recovered.round) > 100_000


def test_rebuilt(played):
    *_, files, hooks = script("rebuilt")
    plan = files.plan(played("rebuilt", files))
    assert [type(each).__name__ for each in plan.segments] == ["Summarise", "Keep", *["Insert"] * 5]
    order = [line.split()[0] for line in hooks.lines[:-1]]
    assert order == ["system", "summary", str(len(plan.kept)), "5", "hook"]
    *parts, total = (int(line.split()[-1].replace(",", "")) for line in hooks.lines)
    assert sum(parts) == total == pytest.approx(predict(plan, played("rebuilt", files).context).after, rel=0.05)


def test_tiers(played):
    progressive, micro, by_window, compared = script("tiers")
    tiered, usual, eager = compared.runs
    assert eager.curve[progressive.round] <= 100_000
    assert eager.peak_tokens < 140_000
    plan = micro.plan(played("tiers", micro))
    assert (plan.summarised, plan.kept[-1]) == ((), micro.round)
    assert plan.kept[0] > 1
    assert [line.split()[2] for line in by_window.lines[1:]] == ["micro", "smart", "aggressive"]
    assert len(tiered.compactions) > len(usual.compactions)
    assert tiered.rewritten_tokens > 10 * usual.rewritten_tokens


def test_memory(played):
    said, stored, recalled = script("memory")
    workspace, words = played("memory", recalled), said.lines[0].partition(": ")[2]
    [(_, [prompt])] = workspace.session.read([workspace.session.rounds[said.round - 1].prompt])
    assert words in prompt.text
    assert said.round in stored.plan(workspace).summarised
    assert said.lines[0] in stored.lines
    first = recalled.plan(workspace).segments[0]
    assert first.kind is AdditionKind.MEMORIES
    assert words in first.text

from dataclasses import replace

import pytest

import inspector
from inspector.compaction.strategies import STRATEGIES, Strategy, budget, layers
from inspector.compaction.workspace import Workspace
from inspector.errors import BadInput
from inspector.plan.predict import predict
from inspector.simulation import EventKind, Growth, Knobs, policies, simulate
from inspector.simulation.client import Client
from inspector.simulation.conversation import Conversation
from inspector.tokens import reported_limits
from inspector.tokens.reported_limits import ReportedLimits
from tests.measure.backtest import cases, wrong_rounds
from tests.samples import sample
from tests.support.builder import Builder, random_session, working_session
from tests.support.shared import corpus, corpus_files, needs_shared


@pytest.fixture
def opened(tmp_path, config):
    return lambda session: Workspace.open(session.write(tmp_path), config)


@pytest.fixture
def run(opened, config):
    def simulated(session, policy, window=200_000, **knobs):
        return simulate(Growth.of(opened(session)), policy, config, Knobs(window=window, **knobs))

    return simulated


def steady(rounds=60, each=5_000, version=None, **options):
    """Round N reads 20,000 + (N - 1) * `each` tokens."""
    session = Builder(**options)
    session.prompt("Go.")
    for number in range(rounds):
        session.read(f"/app/f{number}.py", "x" * (each - 60) * 3, context=20_000 + number * each)
    session.reply("Done.", context=20_000 + rounds * each)
    for record in session.records if version else ():
        record["version"] = version
    return session


def kinds(run, *wanted):
    return [(each.round, each.kind) for each in run.of_kind(*wanted)]


@pytest.mark.parametrize("path", corpus_files())
def test_on_real_sessions_none_is_the_measured_curve_and_claude_code_fires_with_the_client(path, config):
    workspace = Workspace.open(path, config)
    if not workspace.session.compactions:
        assert wrong_rounds(workspace) == []
    assert [case for case in cases(workspace) if not case.hit] == []
    growth = Growth.of(workspace)
    assert {key for key in workspace.session.live_items if key > 0} <= {step.item.key for step in growth.steps}
    for policy in policies():
        assert 0 < simulate(growth, policy, config, Knobs(window=100_000)).information_kept <= 1


@needs_shared
def test_the_back_test_has_real_cases(config):
    found = list(cases(Workspace.open(corpus("claude-code/three-compactions"), config)))
    assert [case.real for case in found] == [50, 127, 220]


@pytest.mark.parametrize("seed", range(12))
def test_any_session_runs_under_any_policy(seed, opened, config):
    workspace = opened(random_session(seed, 60))
    growth = Growth.of(workspace)
    plain = simulate(growth, "none", config)
    assert workspace.session.compactions or wrong_rounds(workspace) == []
    for policy in policies():
        for knobs in (Knobs(window=1_000), Knobs(window=60_000, failures=2), Knobs(api_window=24_000, hook_tokens=9)):
            run = simulate(growth, policy, config, knobs)
            assert run.curve.keys() == plain.curve.keys()
            assert set(run.compactions) <= run.curve.keys()
            assert min(run.curve.values()) > 0
            assert run.cost_usd > 0
    assert simulate(growth, "none", config) == plain  # No run has changed the growth.


def test_native_compactions_and_abandoned_rounds_are_taken_out(run):
    session = Builder()
    session.prompt("Go.")
    session.reply("One.", context=20_000, output=40)
    fork = session.leaf
    session.prompt("A detour.")
    session.reply("Two.", context=90_000, output=40)
    session.leaf = fork
    session.prompt("Instead.")
    session.reply("Three.", context=30_000, output=40)
    session.compact()
    session.prompt("Go on.")
    session.reply("Four.", context=21_000, output=40)
    session.prompt("More.")
    session.reply("Five.", context=26_000, output=40)
    curve = run(session, "none").curve
    assert list(curve) == [1, 3, 4, 5]
    assert (curve[3], curve[5] - curve[4]) == (30_000, 5_000)
    assert 30_000 < curve[4] < 30_100


def test_a_fall_with_no_boundary_applies_only_to_what_a_policy_has_kept(run):
    session = steady(40)
    session.prompt("More.")
    session.reply("The client has cleared old results.", context=150_000)
    assert run(session, "none").curve[42] == 150_000
    curve = run(session, "claude-code").curve
    assert curve[42] >= curve[41]


@pytest.mark.parametrize(
    ("version", "knobs", "after"),
    [
        ("2.1.200", {}, 30),
        ("2.1.20", {}, 27),
        ("2.1.20", {"old_client": False}, 30),
        ("2.1.200", {"old_client": True}, 27),
        ("2.1.200", {"auto_compact": 98_000}, 16),
        ("2.1.200", {"window": 150_000}, 20),
    ],
)
def test_claude_code_fires_at_its_threshold(run, version, knobs, after):
    assert run(steady(each=5_020, version=version), "claude-code", **knobs).compactions[0] == after


def test_a_long_reply_counts_though_its_recorded_output_is_a_placeholder(run):
    session = Builder()
    session.prompt("Go.")
    session.reply("Starting.", context=20_000)
    session.reply("word " * 2_000, context=166_000, output=1)
    session.reply("Done.", context=168_700)
    assert run(session, "claude-code").compactions == [2]


def test_claude_code_keeps_the_last_round_and_names_five_files(run):
    result = run(steady(), "claude-code", summary_tokens=3_000)
    assert result.curve[31] == pytest.approx(20_000 + 3_000 + 5_000 + 300, abs=30)
    assert "5 files as paths" in result.of_kind(EventKind.FILES_RESTORED)[0].text


def test_a_model_that_waits_for_the_refusal_compacts_after_it(run):
    result = run(steady(36, version="2.1.358", model="claude-opus-4-5"), "claude-code", None, api_window=190_000)
    assert kinds(result, EventKind.REFUSED, EventKind.SUMMARY) == [(35, "refused"), (35, "summary")]
    assert (result.peak_tokens, result.overflow) == (190_000, None)


def test_none_says_where_it_would_overflow(run):
    assert run(steady(), "none").overflow == 38


def test_three_failures_open_the_breaker_and_blocking_ends_the_climb(run):
    result = run(steady(170, 1_000), "layered", failures=5, warning=500_000)
    told = [each.kind for each in result.of_kind("failure", "breaker", "blocked", "summary")]
    assert told == ["failure", "failure", "failure", "breaker", "blocked", "summary"]
    assert 176_000 <= result.peak_tokens <= 177_000


@pytest.mark.parametrize(
    ("limit", "events"),
    [(0, [*["failure"] * 5, "summary"]), (1, ["failure", "breaker", "blocked", "summary"])],
)
def test_a_limit_of_zero_turns_the_breaker_off(opened, config, limit, events):
    config = replace(config, summary=replace(config.summary, breaker_failures=limit))
    result = simulate(Growth.of(opened(steady(170, 1_000))), "claude-code", config, Knobs(window=200_000, failures=5))
    assert [event.kind for event in result.of_kind("failure", "breaker", "blocked", "summary")] == events


def test_a_strategy_registered_after_import_is_a_policy(run, monkeypatch):
    def older_half(context, config):
        return layers.summarise_first(context, len(context.items) // 2)

    monkeypatch.setitem(STRATEGIES, "older-half", Strategy(older_half, "Summarises the older half"))
    assert policies()["older-half"] == "Summarises the older half, at the auto-compact line"
    assert kinds(run(steady(35), "older-half"), EventKind.SUMMARY) == [(30, "summary")]


def test_a_success_resets_the_breaker(run):
    result = run(steady(340, 1_000), "claude-code", failures=2)
    assert [each.kind for each in result.of_kind("failure", "breaker", "summary")] == ["failure"] * 2 + ["summary"] * 2


def test_rounds_are_shed_when_no_summary_can_be_had(run):
    result = run(steady(), "claude-code", api_window=100_000, failures=99)
    assert result.of_kind(EventKind.DROP)
    assert not result.of_kind(EventKind.SUMMARY)
    assert result.peak_tokens <= 100_000


def test_layers_come_in_order(run):
    steps = (EventKind.WARM_MICROCOMPACT, EventKind.SESSION_MEMORY, EventKind.SUMMARY)
    assert {kind for _, kind in kinds(run(steady(), "layered"), *steps)} == {"warm_microcompact"}
    talk = Builder()
    for number in range(50):
        talk.prompt("Explain.")
        talk.reply("word " * 3_000, context=20_000 + number * 4_000, output=3_990)
    assert [kind for _, kind in kinds(run(talk, "layered"), *steps)] == ["session_memory"]
    assert [kind for _, kind in kinds(run(talk, "layered", notes=False), *steps)] == ["summary"]


def test_restored_files_and_hooks_count(run):
    knobs = {"warning": 500_000, "notes": False, "summary_tokens": 2_000, "hook_tokens": 700}
    result = run(steady(20, 9_000), "layered", **knobs)
    assert result.curve[result.compactions[0] + 1] == pytest.approx(20_000 + 2_000 + 5 * 5_000 + 700, abs=30)


def test_the_bill(run):
    session = Builder()
    session.prompt("Go.")
    session.reply(
        "word " * 100, context=20_000, output=100, usage={"cache_read_input_tokens": 0, "input_tokens": 19_500}
    )
    session.prompt("word " * 1_000)
    session.reply("word " * 100, context=21_000, output=100)
    session.wait(10)
    session.prompt("word " * 1_000)
    session.reply("word " * 100, context=22_000, output=100)
    output = 300 * 25
    assert run(session, "none").cost_usd * 1e6 == pytest.approx(43_000 * 6.25 + 20_000 * 0.5 + output)
    assert run(session, "none", cache_minutes=60).cost_usd * 1e6 == pytest.approx(22_000 * 10 + 41_000 * 0.5 + output)


def test_a_summary_and_its_cache_miss_are_paid_for(run):
    small, large = (run(steady(30), "claude-code", summary_tokens=each) for each in (1_000, 11_000))
    assert large.summary_cost_usd - small.summary_cost_usd == pytest.approx(10_000 * 25e-6)
    assert large.cost_usd - small.cost_usd == pytest.approx(10_000 * (25e-6 + 6.25e-6))
    assert small.information_kept < large.information_kept <= 1


def test_cache_edits_spare_the_miss(run):
    on_the_server, in_the_client = (run(steady(), "microcompact", cache_edits=each) for each in (True, False))
    assert on_the_server.rewritten_tokens == 0 < in_the_client.rewritten_tokens
    assert on_the_server.cost_usd < in_the_client.cost_usd


def test_an_unknown_model_has_no_price(run):
    assert run(steady(3, model="other"), "none").cost_usd is None


def test_presets_fire_at_their_triggers(run, opened, config):
    names = ("aggressive", "default", "conservative")
    assert [run(steady(), f"progressive-{name}").compactions[0] for name in names] == [24, 28, 32]
    eager = replace(config, budget=replace(config.budget, preset="aggressive"))
    assert simulate(Growth.of(opened(steady(30))), "progressive", eager).compactions[0] == 24


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_strategy_leaves_what_compact_predicts(name, config):
    config = config.with_window(150_000)
    workspace = Workspace.open(sample("four-thresholds"), config)
    growth = Growth.of(workspace)
    conversation = Conversation(growth, growth.limits, config, Knobs())
    for step in growth.steps:
        conversation.prompt(step)
        conversation.answer(step)
    context, strategy = conversation.context(), STRATEGIES[name].plan
    conversation.apply(strategy(context, config), context)
    assert conversation.tokens == pytest.approx(
        predict(strategy(workspace.context, config), workspace.context).after, abs=5
    )


def test_a_drop_planned_on_the_oldest_rounds_is_the_drop_planned_on_all(opened, config):
    growth = Growth.of(opened(working_session(120)))
    limits = Knobs(window=80_000).limits(growth, config)

    def on_all(client):
        context = client.conversation.context()
        if len((plan := budget.tiered(context, config)).kept) < len(context.items):
            client.apply(EventKind.DROP, plan, context)

    expected = Client(growth, limits, config, Knobs()).run("tiered", on_all)
    assert len(expected.compactions) > 50
    assert simulate(growth, "tiered", config, Knobs(window=80_000)) == expected


def test_bad_input_is_refused(run):
    with pytest.raises(BadInput, match="unknown policy magic"):
        run(steady(2), "magic")
    with pytest.raises(BadInput, match="auto-compact must be 1 or more"):
        Knobs(auto_compact=0)


def test_the_command(cli, tmp_path):
    path = steady().write(tmp_path)
    runs = cli(
        "simulate", path, "--policy", "none", "claude-code", "--policy", "tiered", "--window", "150k", "--json"
    ).json
    assert [each["policy"] for each in runs] == ["none", "claude-code", "tiered"]
    assert (runs[0]["compactions"], runs[0]["peak_tokens"], runs[1]["compactions"][0]) == ([], 320_000, 20)
    assert runs[1]["cost_usd"] < runs[0]["cost_usd"]
    shown = cli("simulate", path, "--window", "200k", "--failures", "1", "--no-notes", "--events").out
    assert "The summary request failed." in shown
    assert "the same things" in shown
    assert cli("simulate", path, "--policy", "magic").code == cli("simulate", path, "--blocking", "0").code == 2


def test_the_command_on_a_session_with_no_round(cli, tmp_path):
    session = Builder()
    session.prompt("Hello?")
    [only] = cli("simulate", session.write(tmp_path), "--policy", "layered", "--json").json
    assert (only["compactions"], only["peak_tokens"]) == ([], 0)


def test_the_threshold_that_the_running_client_reported_is_simulated(tmp_path, config):
    builder = working_session(12, size=30_000)
    path = builder.write(tmp_path)
    stated = ReportedLimits(
        model=builder.model, window=200_000, auto_compact_window=200_000, threshold=100_000, length=path.stat().st_size
    )
    reported_limits.save(path, stated, config)
    session = inspector.open(path, config)
    [simulation] = session.simulate(["claude-code"])
    first_over = next(size.index for size in session.rounds() if size.context_tokens >= 100_000)
    assert session.status().peak_tokens < 167_000
    assert simulation.compactions[0] == first_over - 1


def test_each_round_is_priced_with_the_cache_that_it_used(tmp_path, config):
    session = Builder()
    session.prompt("go")
    for minutes, for_an_hour in [(10, 500)] * 40 + [(0, 0)] * 6:
        session.wait(minutes)
        call = session.call("Bash", command="make")
        session.reply(call, usage={"cache_creation": {"ephemeral_1h_input_tokens": for_an_hour}})
        session.result(call, "ok\n" * 400)
    opened = inspector.open(session.write(tmp_path), config)
    assert opened.simulate(["none"])[0].cost_usd == pytest.approx(opened.status().cost_usd, rel=0.2)


def test_a_refusal_with_the_users_reason_is_not_taken_for_a_result_to_clear(tmp_path, config):
    session = Builder()
    session.prompt("go")
    session.tool("Bash", "To tell you how to proceed, the user said:\n" + "not so " * 90, error=True, command="rm x")
    for number in range(5):
        session.tool("Bash", "out " * 300, command=f"ls {number}")
    session.wait(120)
    session.prompt("next")
    session.reply("Done.")
    [simulation] = inspector.open(session.write(tmp_path), config).simulate(["microcompact"])
    assert not simulation.compactions

"""Sessions with planted waste, whose cost is worked out here by hand."""

import pytest

from inspector.analysis.waste import avoidable_cost
from inspector.tokens.costs import session_cost
from inspector.transcript.reader import open_session
from tests.support.builder import Builder, random_session
from tests.support.shared import corpus_files

READ, WRITE = 0.5e-6, 6.25e-6  # The list prices of a token of Opus 4.6.


class Planted(Builder):
    """Each request reads from the cache all that the one before it sent, and writes the rest."""

    def __init__(self, **options):
        super().__init__(**options)
        self.size, self.cached = 30_000, 0
        self.prompt("go")

    def ask(self, *blocks):
        cached = min(self.cached, self.size)
        usage = {"cache_read_input_tokens": cached, "cache_creation_input_tokens": self.size - cached}
        self.reply(*blocks, context=self.size, output=100, usage=usage)
        self.cached, self.size = self.size, self.size + 100

    def step(self, tokens=100, tool="Bash", error=False, **arguments):
        """A round whose result adds exactly so many tokens."""
        call = self.call(tool, **arguments or {"command": "make"})
        self.ask(call)
        self.result(call, "abc" * tokens, error)
        self.size += tokens

    def steps(self, count):
        for _ in range(count):
            self.step()

    def pause(self, minutes):
        self.wait(minutes)
        self.cached = 0

    def read_file(self, tokens, **arguments):
        self.step(tokens, "Read", file_path="/a.py", **arguments)


@pytest.fixture
def waste(tmp_path, config):
    def of(builder, skip=()):
        return {
            each.kind: (each.tokens, each.cost_usd) for each in avoidable_cost(builder.open(tmp_path), config, skip)
        }

    return of


def carried(tokens, requests, written=1):
    """The tokens and the cost of a text that `written` of the requests wrote to the cache, and the others read."""
    return pytest.approx((tokens * requests, tokens * (written * WRITE + (requests - written) * READ)), rel=0.005)


def with_large_result(later_requests=10, **options):
    session = Planted(**options)
    session.step(25_000)
    session.steps(later_requests)
    return session


def test_a_healthy_session_has_none(waste):
    session = Planted()
    session.steps(20)
    assert waste(session) == {}


def test_a_large_result_is_paid_for_by_every_later_request(waste):
    assert waste(with_large_result()) == {"large_result": carried(20_000, 10)}


def test_a_result_that_was_never_sent_cost_nothing(waste):
    assert waste(with_large_result(0)) == {}


@pytest.mark.parametrize("event", ["compaction", "silent drop", "microcompaction", "rewind"])
def test_a_result_is_not_paid_for_once_it_has_left_the_context(waste, event):
    session = Planted()
    session.step()
    fork = session.leaf
    session.step(25_000)
    session.steps(4)
    if event == "compaction":
        session.compact()
    elif event == "rewind":
        session.leaf = fork
        session.prompt("another way")
    elif event == "microcompaction":  # Other growth hides the fall.
        session.add("system", subtype="microcompact_boundary", microcompactMetadata={"tokensSaved": 25_000})
    if event != "microcompaction":
        session.size -= 25_000
    session.steps(30)
    assert waste(session) == {"large_result": carried(20_000, 4)}


def test_a_result_from_before_a_fork_is_paid_for_on_both_branches(waste):
    session = with_large_result(2)
    fork, size = session.leaf, session.size
    session.steps(3)
    session.leaf, session.size = fork, size
    session.prompt("another way")
    session.steps(4)
    assert waste(session) == {"large_result": carried(20_000, 9)}


def test_dropped_thinking_takes_no_result_with_it(waste):
    session = with_large_result(2)
    usage = {"cache_read_input_tokens": session.cached, "cache_creation_input_tokens": session.size - session.cached}
    session.reply(session.thinking(), "done", context=session.size, output=15_000, usage=usage)
    session.prompt("next")
    session.size -= 2_000
    session.steps(5)
    assert waste(session) == {"large_result": carried(20_000, 8)}


def test_a_pause_costs_the_difference_between_writing_and_reading(waste):
    session = Planted()
    session.steps(5)  # The last of these requests has 30,000 + 4 × 200 tokens.
    session.pause(45)
    session.steps(5)
    assert waste(session) == {"cache_expired": pytest.approx((30_800, 30_800 * (WRITE - READ)))}


def test_a_large_result_that_misses_the_cache_is_counted_once(waste):
    session = with_large_result(5)  # The last request has 30,000 + 25,100 + 4 × 200 tokens.
    session.pause(45)
    session.steps(5)
    rest = 55_900 - 20_000
    assert waste(session) == {
        "large_result": carried(20_000, 10, written=2),
        "cache_expired": pytest.approx((rest, rest * (WRITE - READ)), rel=0.005),
    }


@pytest.mark.parametrize(("model", "kinds"), [("claude-opus-4-5", ["cache_broken"]), ("claude-opus-4-6", [])])
def test_a_miss_is_avoidable_only_if_something_explains_it(waste, model, kinds):
    session = Planted()
    session.steps(3)
    session.model, session.cached = model, 0
    session.steps(3)
    assert list(waste(session)) == kinds


def test_a_large_file_that_is_read_twice_is_a_repeat_and_not_also_large(waste):
    session = Planted()
    session.read_file(15_000)
    session.read_file(15_000)
    session.steps(6)
    assert waste(session) == {"large_result": carried(10_000, 7), "repeated_read": carried(15_000, 6)}


@pytest.mark.parametrize("between", ["edit", "compaction", "rewind", "other lines"])
def test_a_read_that_was_needed_is_no_repeat(waste, between):
    session = Planted()
    session.step()
    fork, lines = session.leaf, {"limit": 300} if between == "other lines" else {}
    session.read_file(3_000, **lines)
    session.step(10, "Edit" if between == "edit" else "Grep", file_path="/a.py")
    if between == "compaction":
        session.compact()
    elif between == "rewind":
        session.leaf = fork
        session.prompt("again")
    session.read_file(3_000, **lines)
    session.steps(3)
    assert waste(session) == {}


@pytest.mark.parametrize(("failures", "tokens"), [(2, 0), (4, 2_100 * (5 + 4 + 3))])
def test_the_retries_of_a_failing_loop_count_with_their_calls(waste, failures, tokens):
    session = Planted()
    for _ in range(failures):
        session.step(2_000, error=True)
    session.steps(3)
    assert waste(session).get("failing_loop", (0, 0))[0] == pytest.approx(tokens, rel=0.02)


def test_an_unknown_price_gives_tokens_and_no_cost(waste):
    ((tokens, cost),) = waste(with_large_result(model="mystery-1")).values()
    assert (tokens, cost) == (pytest.approx(200_000, rel=0.005), None)


def test_skipped_requests_are_not_charged_but_their_results_are(waste):
    assert waste(with_large_result(), skip=range(1, 8)) == {"large_result": carried(20_000, 4, written=0)}


def check_bounds(session, config):
    whole = avoidable_cost(session, config)
    assert sum(each.known_usd for each in whole) <= session_cost(session, config).known_usd
    for round_ in session.rounds[:: len(session.rounds) // 8 + 1]:  # No single request is overcharged either.
        alone = avoidable_cost(session, config, set(range(1, len(session.rounds) + 1)) - {round_.number})
        assert sum(each.tokens for each in alone) <= session.contexts[round_.number - 1]
    halves = [avoidable_cost(session, config, range(start, len(session.rounds) + 1, 2)) for start in (1, 2)]
    for field in ("tokens", "known_usd"):
        assert sum(getattr(each, field) for half in halves for each in half) == pytest.approx(
            sum(getattr(each, field) for each in whole)
        )


@pytest.mark.parametrize("seed", range(6))
def test_causes_stay_within_what_was_paid_in_random_sessions(seed, tmp_path, config):
    session = random_session(seed)
    for _ in range(12):
        session.wait(session.random.choice([0, 90]))
        size = session.random.choice([30_000, 90_000])
        session.read("/big.py", "x" * size, context=session.random.randrange(5_000, 150_000))
    check_bounds(session.open(tmp_path), config)


@pytest.mark.parametrize("path", corpus_files())
def test_causes_stay_within_what_was_paid_in_real_sessions(path, config):
    check_bounds(open_session(path), config)


def test_a_partly_priced_cause_is_marked_so_wherever_it_is_shown(tmp_path, cli):
    session = Planted()
    session.step(40_000)
    session.steps(3)
    session.model = "unheard-of"
    session.steps(3)
    path = session.write(tmp_path)
    known = f"≥${35_000 * (WRITE + 2 * READ):.2f}"
    assert f"large tool results: {known}" in cli("explain", path).out
    assert cli("export", path, tmp_path / "report.html").code == 0
    assert known in (tmp_path / "report.html").read_text(encoding="utf-8")

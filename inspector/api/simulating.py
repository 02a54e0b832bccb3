"""Replays a session's growth under other compaction policies, to see what each would have cost and kept."""

from collections.abc import Sequence

import msgspec

from inspector import simulation
from inspector.api.status import Thresholds
from inspector.compaction.workspace import Workspace
from inspector.simulation import ASSUMPTION as ASSUMPTION
from inspector.simulation import USUAL_POLICIES as USUAL_POLICIES
from inspector.simulation import Growth
from inspector.simulation import Knobs as Knobs
from inspector.simulation import Run as Run
from inspector.simulation import policies as policies
from inspector.tokens.limits import Limits

_USUAL_SUMMARY_TOKENS = 4_000


class CurvePoint(msgspec.Struct, frozen=True):
    """The size that the context would have had in one round."""

    round: int
    context_tokens: int


class SimulatedEvent(msgspec.Struct, frozen=True):
    """Something that a policy did, or a threshold that was reached."""

    round: int
    kind: str
    text: str


class Recorded(msgspec.Struct, frozen=True):
    """What really happened, put through the same model as the policies so that the figures can be compared."""

    compactions: list[int]  # the last round before each
    peak_tokens: int
    cost_usd: float | None
    information_kept: float
    billed_usd: float | None  # by the recorded usage, which has no summaries but every miss of the cache


class PolicyVerdict(msgspec.Struct, frozen=True):
    """Which of the simulated policies would have been best, and why."""

    outcome: str  # "better" if one beats what happened, "none_better" if none does, or "unknown"
    best: str | None  # the policy's name, if the outcome is "better"
    text: str


class Simulation(msgspec.Struct, frozen=True, kw_only=True):
    """The session as it would have gone under one policy. Every figure is an estimate."""

    policy: str
    rounds: int  # how many were replayed
    compactions: list[int]  # the last round before each
    peak_tokens: int
    cost_usd: float | None  # None if a model's price is not known
    summary_cost_usd: float | None  # the part of the cost that went into summaries
    rewritten_tokens: int  # written to the prompt cache a second time because of a compaction
    information_kept: float  # from 0 to 1: an estimate of the share of the session's facts that remain
    overflow_round: int | None  # the first round that would not have fitted
    window: int
    window_inferred: bool
    window_source: str  # how the window is known, in words
    window_note: str  # a reason to doubt the window or the thresholds, in words
    thresholds: Thresholds
    thresholds_guessed: bool  # whether there is such a reason, so that the whole result rests on a guess
    assumption: str  # a sentence for the user on what the simulation takes for granted
    curve: list[CurvePoint]
    events: list[SimulatedEvent]
    comparison: str  # a sentence on how this policy differs from what happened
    # These two are the same in all the simulations of one call.
    recorded: Recorded
    verdict: PolicyVerdict


class Simulator:
    """Simulates one session again and again, for a front end in which the user turns the knobs. Making one is slow."""

    def __init__(self, workspace: Workspace) -> None:
        self._growth, self._config = Growth.of(workspace), workspace.config
        self.recorded = simulation.replay_recorded(self._growth, self._config)  # what really happened

    @property
    def billed(self) -> float | None:
        """The dollars that the recorded usage of the replayed rounds comes to, or None if that is not known."""
        return None if self.recorded.cost_usd is None else self._growth.recorded_cost or None

    def limits(self, knobs: Knobs) -> Limits:
        """Return the window and the thresholds that these knobs give."""
        return knobs.limits(self._growth, self._config)

    def run(self, policy: str, knobs: Knobs) -> Run:
        """Replay the session under one policy. Raises `BadInput` for an unknown name."""
        return simulation.simulate(self._growth, policy, self._config, knobs)

    def compare(self, run: Run) -> str:
        """Return a sentence on how the run differs from what happened."""
        return simulation.compare(run, self.recorded)

    def verdict(self, runs: Sequence[Run]) -> PolicyVerdict:
        """Return which of the runs would have been best."""
        return PolicyVerdict(*simulation.rank(runs, self.recorded, self._growth))


def simulate(workspace: Workspace, names: Sequence[str] = (), knobs: Knobs | None = None) -> list[Simulation]:
    """Simulate the policies with these names, by default the usual ones. Raises `BadInput` for an unknown name."""
    simulator = Simulator(workspace)
    runs = [simulator.run(name, knobs or Knobs()) for name in dict.fromkeys(names or USUAL_POLICIES)]
    verdict = simulator.verdict(runs)
    return [_as_value(run, simulator, verdict) for run in runs]


def knob_value(knobs: Knobs, name: str, limits: Limits) -> int:
    """Return what a knob is set to or, if it is not set, the value to start from under these limits."""
    usual = {"window": limits.window, "summary_tokens": _USUAL_SUMMARY_TOKENS, "failures": 0}
    value: int | None = getattr(knobs, name)
    return (usual | limits.thresholds._asdict())[name] if value is None else value


def _about_window(limits: Limits) -> str:
    if not (limits.inferred or limits.note):
        return ""
    return f"The window is {'; '.join(filter(None, [limits.source, limits.note]))}. "


def _as_value(run: Run, simulator: Simulator, verdict: PolicyVerdict) -> Simulation:
    real = simulator.recorded
    return Simulation(
        policy=run.policy,
        rounds=len(run.curve),
        compactions=run.compactions,
        peak_tokens=run.peak_tokens,
        cost_usd=run.cost_usd,
        summary_cost_usd=run.summary_cost_usd,
        rewritten_tokens=run.rewritten_tokens,
        information_kept=run.information_kept,
        overflow_round=run.overflow,
        window=run.limits.window,
        window_inferred=run.limits.inferred,
        window_source=run.limits.source,
        window_note=run.limits.note,
        thresholds=Thresholds(**run.limits.thresholds._asdict()),
        thresholds_guessed=bool(run.limits.note),
        assumption=_about_window(run.limits) + ASSUMPTION,
        curve=[CurvePoint(number, tokens) for number, tokens in run.curve.items()],
        events=[SimulatedEvent(event.round, event.kind, event.text) for event in run.events],
        comparison=simulator.compare(run),
        recorded=Recorded(real.compactions, real.peak_tokens, real.cost_usd, real.information_kept, simulator.billed),
        verdict=verdict,
    )

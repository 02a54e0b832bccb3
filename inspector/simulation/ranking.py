"""Decides which simulated policy would have been best for a session, and says why.

A policy *beats* what happened if all its requests could have been sent, and it is clearly better in cost or in
information kept, and not clearly worse in the other. Any other difference is a trade for the user to judge.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from inspector.quantities import abbreviate, count_of, format_dollars
from inspector.simulation.growth import Growth
from inspector.simulation.run import EventKind, Run

_CLEAR_DIFFERENCE = 0.05  # A share of the cost, or of the information. The model's median error in cost is half this.
_LEAST_DOLLARS = 0.01
_WORST_COST_ERROR = 0.25  # If the model misses the recorded bill by more, it cannot rank this session.


class Verdict(NamedTuple):
    """Which policy would have been best."""

    outcome: str  # "better" if one beats what happened, "none_better" if none does, or "unknown"
    best: str | None  # the policy's name, if the outcome is "better"
    text: str


def rank(runs: Sequence[Run], recorded: Run, growth: Growth) -> Verdict:
    """Return the verdict on these runs. `recorded` is the replay of what happened."""
    if obstacle := _why_unknown(recorded, growth):
        return Verdict("unknown", None, f"The best policy cannot be known: {obstacle}.")
    possible = [run for run in runs if _first_unsendable(run, recorded) is None]

    def gain(run: Run) -> float:
        return sum(_gains(run, recorded))

    if runs and recorded.peak_tokens > runs[0].limits.window != recorded.limits.window:
        lead = f"What happened does not fit a window of {abbreviate(runs[0].limits.window)}"
        if not possible:
            return Verdict("none_better", None, f"{lead}, and neither does any policy tried.")
        best = max(possible, key=gain)
        text = f"{lead}. Best of those that do: {best.policy}, which {_trade(best, recorded)}."
        return Verdict("better", best.policy, text)
    if winners := [run for run in possible if _beats(run, recorded)]:
        best = max(winners, key=gain)
        text = f"Best: {best.policy}, which {_trade(best, recorded)}. {_reason(best, recorded)}"
        return Verdict("better", best.policy, text)
    return Verdict("none_better", None, f"No policy tried beats what happened. {_why_none_wins(possible, recorded)}")


def compare(run: Run, recorded: Run) -> str:
    """Return a sentence on how one policy differs from what happened."""
    if (number := _first_unsendable(run, recorded)) is not None:
        return f"Round {number:,} would have been too large to send, at ~{abbreviate(run.curve[number])}."
    if run.curve == recorded.curve:
        return "The same as what happened."
    return f"Against what happened, it {_trade(run, recorded)}."


def _why_unknown(recorded: Run, growth: Growth) -> str:
    if len(recorded.curve) < 2:
        return "the session has too few rounds"
    if recorded.cost_usd is None:
        return "a model in this session has no known price"
    if not growth.recorded_cost:
        return "the transcript does not record what its requests used"
    modelled = recorded.cost_usd - (recorded.summary_cost_usd or 0)
    if abs(modelled / growth.recorded_cost - 1) > _WORST_COST_ERROR:
        return (
            f"the simulator makes these rounds cost {format_dollars(modelled)}, "
            f"but their recorded usage comes to {format_dollars(growth.recorded_cost)}"
        )
    return ""


def _first_unsendable(run: Run, recorded: Run) -> int | None:
    """Return the first round that the API or the client would have refused, if there is one."""
    largest = run.limits.thresholds.blocking
    if run.limits.thresholds.blocking == recorded.limits.thresholds.blocking:
        largest = max(largest, recorded.peak_tokens)  # What was really sent can be sent.
    blocked = next((number for number, size in run.curve.items() if size > largest), None)
    return min(filter(None, (blocked, run.overflow)), default=None)


def _gains(run: Run, recorded: Run) -> tuple[float, float]:
    """Return the share of the cost that the run saves, and the share of the information that it keeps in addition."""
    saved = (recorded.cost_usd or 0) - (run.cost_usd or 0)
    share_saved = saved / recorded.cost_usd if recorded.cost_usd and abs(saved) >= _LEAST_DOLLARS else 0
    return share_saved, run.information_kept - recorded.information_kept


def _beats(run: Run, recorded: Run) -> bool:
    gains = _gains(run, recorded)
    return max(gains) >= _CLEAR_DIFFERENCE and min(gains) > -_CLEAR_DIFFERENCE


def _trade(run: Run, recorded: Run) -> str:
    """Return what the run does to cost and information, rounded as the figures are where they stand side by side."""
    kept, really_kept = f"{run.information_kept:.0%}", f"{recorded.information_kept:.0%}"
    keeps = "keeps as much" if kept == really_kept else f"keeps {kept} instead of {really_kept}"
    if run.cost_usd is None or recorded.cost_usd is None:
        return f"{keeps}, at an unknown cost"
    saved = round(round(recorded.cost_usd, 2) - round(run.cost_usd, 2), 2)
    if saved > 0:
        return f"saves ~{format_dollars(saved)} and {keeps}"
    return f"{keeps}, for ~{format_dollars(-saved)} more" if saved else f"{keeps}, at the same cost"


def _reason(run: Run, recorded: Run) -> str:
    saved, kept = _gains(run, recorded)
    size, real_size = (fmean(each.curve.values()) for each in (run, recorded))
    only_clears = not run.summaries and not run.of_kind(EventKind.DROP)
    if not run.compactions:
        return "The session would have fitted without compacting."
    if kept >= max(saved, _CLEAR_DIFFERENCE):
        if only_clears:
            return "Clearing old tool results is enough, so nothing is lost to a summary."
        if run.summaries < recorded.summaries:
            return f"It summarises {count_of(run.summaries, 'time')} instead of {recorded.summaries}, so less is lost."
        return "More of the conversation outlasts its compactions."
    if size < real_size:
        return (
            f"It first {'clears old tool results' if only_clears else 'compacts'} after round {run.compactions[0]:,}, "
            f"and its average request is ~{abbreviate(size)} instead of {abbreviate(real_size)}."
        )
    return "It spends less on summaries and on filling the cache again."


def _why_none_wins(possible: Sequence[Run], recorded: Run) -> str:
    if not possible:
        return "None of them keeps every request small enough to send."
    cheapest = min(possible, key=lambda run: run.cost_usd or 0)
    fullest = max(possible, key=lambda run: run.information_kept)
    if _gains(cheapest, recorded)[0] >= _CLEAR_DIFFERENCE:
        return f"Saving means losing more: {cheapest.policy} {_trade(cheapest, recorded)}."
    if _gains(fullest, recorded)[1] >= _CLEAR_DIFFERENCE:
        return f"Keeping more costs more: {fullest.policy} {_trade(fullest, recorded)}."
    if not recorded.compactions and not any(run.compactions for run in possible):
        return f"At its peak of {abbreviate(recorded.peak_tokens)}, none had a reason to compact."
    return "None is clearly cheaper, or keeps clearly more."

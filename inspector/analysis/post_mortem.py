"""Gathers the post-mortem of a session: its peak, its cost, what was avoidable, and the verdict on them.

A *round* is one API request. The *peak* is the largest context, or all that the model read, of any round.
"""

from dataclasses import dataclass

from inspector.analysis.breakdown import Breakdown, breakdown
from inspector.analysis.fillers import Filler, fillers_of
from inspector.analysis.sources import Sources, sources_of
from inspector.analysis.spending import Spending, spending_of
from inspector.analysis.verdict import Peak, Verdict, verdict_of
from inspector.analysis.waste import Waste
from inspector.analysis.waste.ledger import Charge, charges_of, totals_of
from inspector.compaction.workspace import Workspace


@dataclass(frozen=True)
class PostMortem:
    """What there is to say about a whole session."""

    verdict: Verdict
    peak_round: int | None  # None if the session has no round. The next three then describe the next request.
    parts: Breakdown
    sources: Sources
    fillers: list[Filler]
    spending: list[Spending]
    waste: list[Waste]
    charges: list[Charge]  # the cases that `waste` totals, costliest first


def post_mortem(workspace: Workspace) -> PostMortem:
    """Examine the workspace's session."""
    session, curve = workspace.session, workspace.block_sizes.curve
    number = curve.index(max(curve)) + 1 if curve else None
    parts = breakdown(workspace.block_sizes, number)
    sources = sources_of(session, parts, number)
    fillers = fillers_of(session, parts, sources)
    spending, charges = spending_of(workspace.status), charges_of(session, workspace.config)
    waste = totals_of(charges)
    if number is None:
        verdict = Verdict("This file holds no reply from the model yet, so there is nothing to judge.")
    else:
        verdict = verdict_of(workspace.status, Peak(number, parts.total, fillers), spending, waste)
    return PostMortem(verdict, number, parts, sources, fillers, spending, waste, charges)

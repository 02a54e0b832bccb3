"""Gathers the post-mortem of a session: its peak, its cost, what was avoidable, and the verdict on them.

A *round* is one API request. The *peak* is the largest context, or all that the model read, of any round or of the
next request.
"""

from dataclasses import dataclass

from inspector.analysis.breakdown import Breakdown, breakdown
from inspector.analysis.fillers import Filler, fillers_of
from inspector.analysis.labels import block_label
from inspector.analysis.secrets import masker_for
from inspector.analysis.sources import Sources, sources_of
from inspector.analysis.spending import Spending, spending_of
from inspector.analysis.verdict import Peak, Surge, Verdict, verdict_of
from inspector.analysis.waste import Waste
from inspector.analysis.waste.ledger import Charge, charges_of, totals_of
from inspector.compaction.workspace import Workspace
from inspector.text import one_line
from inspector.transcript.model import BlockKind, is_pending

_LEAST_SHARE_OF_A_SURGE = 0.1
_INPUTS = {
    BlockKind.COMMAND: "a command that you ran",
    BlockKind.RESULT: "one tool result",
    BlockKind.USER: "your prompt",
    BlockKind.INJECTED: "what the client added",
}


@dataclass(frozen=True)
class PostMortem:
    """What there is to say about a whole session."""

    verdict: Verdict
    peak_round: int | None  # None if the peak is the next request. The next three describe the peak.
    parts: Breakdown
    sources: Sources
    fillers: list[Filler]
    spending: list[Spending]
    waste: list[Waste]
    charges: list[Charge]  # the cases that `waste` totals, costliest first


def post_mortem(workspace: Workspace, may_quote: bool = False) -> PostMortem:
    """Examine the workspace's session. With `may_quote`, the verdict can name a command or a file."""
    session, curve = workspace.session, workspace.block_sizes.curve
    number = curve.index(max(curve)) + 1 if curve and max(curve) >= workspace.status.tokens else None
    parts = breakdown(workspace.block_sizes, number)
    sources = sources_of(session, parts, number)
    fillers = fillers_of(session, parts, sources)
    spending, charges = spending_of(workspace.status), charges_of(session, workspace.config)
    waste = totals_of(charges)
    if not curve:
        verdict = Verdict("This file holds no reply from the model yet, so there is nothing to judge.")
    else:
        surge = None if number else _last_surge(workspace, parts, may_quote)
        verdict = verdict_of(workspace.status, Peak(number, parts.total, fillers, surge), spending, waste)
    return PostMortem(verdict, number, parts, sources, fillers, spending, waste, charges)


def _last_surge(workspace: Workspace, parts: Breakdown, may_quote: bool) -> Surge | None:
    """Return the largest input that no request has carried yet, if it is a good part of the next one."""
    last_round = len(workspace.session.rounds)
    unsent = [
        sized
        for sized in parts.heaviest
        if sized.block.kind in _INPUTS
        and (is_pending(sized.key) or (sized.key == last_round and sized.block.kind is BlockKind.RESULT))
    ]
    if not unsent or unsent[0].tokens < parts.total * _LEAST_SHARE_OF_A_SURGE:
        return None
    block = unsent[0].block
    if not (may_quote and block.kind in (BlockKind.COMMAND, BlockKind.RESULT)):
        return Surge(unsent[0].tokens, _INPUTS[block.kind])
    label = masker_for(workspace.session, workspace.config)(block_label(block))
    return Surge(unsent[0].tokens, f"`{one_line(label, 40)}`")

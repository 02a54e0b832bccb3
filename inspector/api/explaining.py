"""Why a session filled up, what it cost, and what went wrong in it. A round is one request to the model."""

from collections import Counter

import msgspec

from inspector.analysis.breakdown import Breakdown, SizedBlock, breakdown
from inspector.analysis.fillers import Filler, fillers_of
from inspector.analysis.findings import Finding, find_findings
from inspector.analysis.findings.tool_results import live_ref
from inspector.analysis.labels import block_label, kind_and_label
from inspector.analysis.post_mortem import post_mortem
from inspector.analysis.secrets import masker_for
from inspector.analysis.sources import Sources, SourceShare, sources_of
from inspector.analysis.spending import Spending
from inspector.analysis.waste import CAUSES, Waste
from inspector.analysis.waste.ledger import Charge
from inspector.api.toggles import CLEARABLE
from inspector.compaction.workspace import Workspace
from inspector.errors import BadInput
from inspector.quantities import abbreviate, count_of, format_dollars
from inspector.transcript.model import round_number_of

__all__ = [
    "CAUSES",
    "CostlyCase",
    "ExplainedContext",
    "Explanation",
    "HeavyBlock",
    "SourceShare",
    "Spending",
    "Waste",
    "explain",
    "explain_context",
]

_CASES_OF_A_CAUSE = 3


class HeavyBlock(msgspec.Struct, frozen=True):
    """One of the largest things in the context, such as a tool result or a message."""

    round: int | None  # None for a summary, or for a prompt that is not answered yet
    tokens: int
    kind: str
    text: str  # a few words that say what it is
    key: int  # the round's number; negative for a summary, and 0 for a prompt that is not answered yet
    ref: str  # the name by which a `PlanEditor` knows the block
    live: bool = True  # The next request would still send it.

    @property
    def is_clearable(self) -> bool:
        """Whether it is of a kind that a plan can clear."""
        return self.kind in CLEARABLE


class CostlyCase(msgspec.Struct, frozen=True):
    """One of the worst cases of a cause of avoidable cost."""

    kind: str  # that of its `Waste`
    round: int
    text: str  # a few words that say what it is
    tokens: int  # summed over the requests that paid for it
    cost_usd: float | None
    detail: str  # how the cost came about, as a sentence
    ref: str  # the name by which a `PlanEditor` can clear it; empty unless the next request would still send it
    is_result: bool  # It is a tool's result, and not a miss of the cache.


class ExplainedContext(msgspec.Struct, frozen=True, kw_only=True):
    """A context, broken down. All parts are estimates, scaled to add up to `context_tokens`."""

    round: int | None  # None for the next request
    context_tokens: int
    breakdown: dict[str, int]  # by kind of content
    by_tool: dict[str, int]  # the tool results, largest first
    by_file: dict[str, int]  # the file reads, largest first
    heaviest: list[HeavyBlock]
    fillers: list[Filler]  # The same tokens as in `breakdown`, in the verdict's words. The largest is first.
    overhead: list[SourceShare]  # divides that part of `breakdown`
    attachments: list[SourceShare]  # likewise
    unused_tools: dict[str, int] | None  # the tokens of each tool that was never called; None if none is recorded


class Explanation(ExplainedContext, frozen=True, kw_only=True):
    """The context that was asked for, and the post-mortem of the whole session. Subagents' requests are left out."""

    verdict: str
    verdict_sentences: list[str]  # the same, divided: why it filled up, what it cost, and what to do
    peak: ExplainedContext | None  # the largest context, which may be the next request's; None if there is no round
    cost_usd: float | None  # None if a price is unknown
    cost_gaps: list[str]  # what the dollars leave out, in words
    spending: list[Spending]
    waste: list[Waste]
    costliest: list[CostlyCase]
    findings: list[Finding]


def explain(workspace: Workspace, round: int | None = None) -> Explanation:
    """Explain the session, and what the model read in this round or, with no round, what the next request would send.

    Raises `BadInput` if there is no such round.
    """
    context, found = explain_context(workspace, round), post_mortem(workspace, may_quote=True)
    cost, has_rounds = workspace.status.own_cost, bool(workspace.session.rounds)
    sentences = list(filter(None, found.verdict))
    return Explanation(
        **msgspec.structs.asdict(context),
        verdict=" ".join(sentences),
        verdict_sentences=sentences,
        peak=_explained(workspace, found.peak_round, found.parts, found.sources) if has_rounds else None,
        cost_usd=cost.usd,
        cost_gaps=cost.gaps,
        spending=found.spending,
        waste=found.waste,
        costliest=_costliest(workspace, found.charges),
        findings=find_findings(workspace),
    )


def explain_context(workspace: Workspace, round: int | None = None) -> ExplainedContext:
    """Break down only the context of a round, or that of the next request. Raises as `explain` does."""
    rounds = len(workspace.session.rounds)
    if round is not None and not 1 <= round <= rounds:
        raise BadInput(f"there is no round {round}; the session has {rounds}")
    parts = breakdown(workspace.block_sizes, round)
    return _explained(workspace, round, parts, sources_of(workspace.session, parts, round))


def _explained(workspace: Workspace, number: int | None, parts: Breakdown, sources: Sources) -> ExplainedContext:
    return ExplainedContext(
        round=number,
        context_tokens=parts.total,
        breakdown=parts.parts,
        by_tool=parts.by_tool,
        by_file=parts.by_file,
        heaviest=[_heavy(workspace, sized) for sized in parts.heaviest],
        fillers=fillers_of(workspace.session, parts, sources),
        overhead=sources.overhead,
        attachments=sources.attachments,
        unused_tools=sources.unused_tools,
    )


def _heavy(workspace: Workspace, sized: SizedBlock) -> HeavyBlock:
    key, block = sized.key, sized.block
    live_item = workspace.block_sizes.by_key.get(key)
    ref = live_ref(workspace.block_sizes, key, block)
    if ref and live_item and sized.ref in live_item.refs:  # Two blocks of one round can be alike.
        ref = sized.ref
    text = masker_for(workspace.session, workspace.config)(kind_and_label(block))
    return HeavyBlock(round_number_of(key), sized.tokens, block.kind, text, key, ref or sized.ref, live=bool(ref))


def _costliest(workspace: Workspace, charges: list[Charge]) -> list[CostlyCase]:
    cases, seen, mask = [], Counter[str](), masker_for(workspace.session, workspace.config)
    for charge in charges:
        seen[charge.kind] += 1
        if seen[charge.kind] > _CASES_OF_A_CAUSE:
            continue
        size, example = abbreviate(charge.size), charge.example
        if charge.block:
            text, ref = block_label(charge.block), live_ref(workspace.block_sizes, charge.round, charge.block)
            detail = f"About {size} needless tokens were paid for in {count_of(charge.requests, 'request')}."
        elif (whole := abbreviate(charge.whole_miss)) == size:
            text, ref, detail = f"{size} sent anew", "", f"{size} tokens missed the cache."
        else:
            text, ref = f"{size} of a {whole} miss", ""
            price = (
                f", for {format_dollars(charge.known_usd * charge.whole_miss / charge.size)}"
                if charge.known_usd
                else ""
            )
            rest = abbreviate(charge.whole_miss - charge.size)
            detail = f"In all, {whole} tokens missed the cache{price}; {rest} of them count under another cause."
        paid = example.tokens, example.cost_usd
        cases.append(CostlyCase(charge.kind, charge.round, mask(text), *paid, detail, ref, charge.block is not None))
    return cases

"""Where a session's tokens went, and what went wrong in it. A round is one request to the model."""

import msgspec

from inspector.analysis.breakdown import breakdown
from inspector.analysis.findings import Finding, find_findings
from inspector.analysis.labels import kind_and_label
from inspector.compaction.workspace import Workspace
from inspector.errors import BadInput
from inspector.transcript.model import round_number_of


class HeavyBlock(msgspec.Struct, frozen=True):
    """One of the largest things in the context, such as a tool result or a message."""

    round: int | None  # None for a summary, or for a prompt that is not answered yet
    tokens: int
    kind: str
    text: str  # a few words that say what it is
    key: int  # the round's number; negative for a summary, and 0 for a prompt that is not answered yet
    ref: str  # the name by which a `PlanEditor` knows the block


class Explanation(msgspec.Struct, frozen=True, kw_only=True):
    """A context, broken down. All parts are estimates, scaled to add up to `context_tokens`."""

    context_tokens: int
    breakdown: dict[str, int]  # by kind of content
    by_tool: dict[str, int]  # the tool results, largest first
    by_file: dict[str, int]  # the file reads, largest first
    heaviest: list[HeavyBlock]
    findings: list[Finding]  # about the whole session


def explain(workspace: Workspace, round: int | None = None) -> Explanation:
    """Explain what the model read in this round or, with no round, what the next request would send.

    Raises `BadInput` if there is no such round.
    """
    rounds = len(workspace.session.rounds)
    if round is not None and not 1 <= round <= rounds:
        raise BadInput(f"there is no round {round}; the session has {rounds}")
    parts = breakdown(workspace.block_sizes, round)
    return Explanation(
        context_tokens=parts.total,
        breakdown=parts.parts,
        by_tool=parts.by_tool,
        by_file=parts.by_file,
        heaviest=[
            HeavyBlock(
                round_number_of(heavy.key),
                heavy.tokens,
                heavy.block.kind,
                kind_and_label(heavy.block),
                heavy.key,
                heavy.ref,
            )
            for heavy in parts.heaviest
        ],
        findings=find_findings(workspace),
    )

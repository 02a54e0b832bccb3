"""Tries every strategy on one session, so that they can be compared side by side."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import msgspec

from inspector.analysis.request_cost import is_cache_cold as is_cache_cold
from inspector.analysis.request_cost import next_request_cost
from inspector.api.drafts import PreparedDraft
from inspector.compaction.draft import Draft, offline_draft
from inspector.compaction.strategies import STRATEGIES
from inspector.compaction.strategies.budget import conversation_budget
from inspector.compaction.strategy_plans import strategy_plan
from inspector.compaction.workspace import Workspace
from inspector.plan.plan import Plan
from inspector.quantities import format_dollars
from inspector.summary.losses import BULK_KINDS

# The titles of the cells of an outcome. A leading ">" marks a column that is aligned to the right.
COLUMNS = ("strategy", ">after", ">change", ">text kept", ">losses", "cache", ">cost")


class StrategyOutcome(msgspec.Struct, frozen=True, kw_only=True):
    """What one strategy would leave, with the offline summary."""

    strategy: str
    changes: bool  # False if the strategy would keep everything as it is
    after_tokens: int
    change: str  # of the size, such as "−62%"
    cached_tokens: int  # for how many tokens the prompt cache stays valid
    cache: str  # the same in words
    information_kept: float  # the share of the conversation's text that stays word for word
    losses: int  # not counting the ordinary bulk, such as tool results and names
    next_request_usd: float | None  # the cost of the first request after the write; None if the price is not known
    reasons: tuple[str, ...]

    @property
    def cells(self) -> list[str]:
        """The outcome in words, one text for each of `COLUMNS`."""
        if not self.changes:
            return [self.strategy, "", "", "", "", "nothing to do", ""]
        sizes = [f"~{self.after_tokens:,}", self.change, f"{self.information_kept:.0%}", str(self.losses)]
        return [self.strategy, *sizes, self.cache, format_dollars(self.next_request_usd)]


class Option(NamedTuple):
    """A strategy's outcome, with the draft behind it."""

    outcome: StrategyOutcome
    draft: PreparedDraft


def try_strategies(workspace: Workspace, adapt: Callable[[Plan], Plan] | None = None) -> Iterator[Option]:
    """Yield each strategy's outcome with its draft. `adapt` can add the user's own edits to each plan first."""
    is_cold = is_cache_cold(workspace)
    # Some strategies only choose among the others, so the outcome of their plan is known already.
    tried: list[tuple[Plan, StrategyOutcome]] = []
    for name in STRATEGIES:
        plan = strategy_plan(workspace, name)
        draft = offline_draft(workspace, adapt(plan) if adapt else plan)
        effect = replace(draft.plan, reasons=(), extract_memories=False)
        outcome = next((known for earlier, known in tried if earlier == effect), None) or _outcome(name, draft, is_cold)
        outcome = msgspec.structs.replace(outcome, strategy=name, reasons=draft.plan.reasons)
        tried.append((effect, outcome))
        yield Option(outcome, PreparedDraft(draft))


def budget_of(workspace: Workspace) -> int:
    """Return how many tokens the strategies that work to a budget allow the conversation."""
    return conversation_budget(workspace.context, workspace.config)


def _outcome(name: str, draft: Draft, is_cold: bool) -> StrategyOutcome:
    prediction = draft.prediction
    return StrategyOutcome(
        strategy=name,
        changes=prediction.changes,
        after_tokens=prediction.after,
        change=prediction.change,
        cached_tokens=0 if is_cold else prediction.cached,
        cache="cold" if is_cold else prediction.cache,
        information_kept=draft.information_kept,
        losses=sum(loss.kind not in BULK_KINDS for loss in draft.losses),
        next_request_usd=next_request_cost(draft.workspace, prediction.after, prediction.cached, is_cold),
        reasons=draft.plan.reasons,
    )

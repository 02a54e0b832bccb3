"""Every strategy on one session, side by side."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from inspector.compaction.draft import Draft, offline_draft
from inspector.compaction.extras import session_notes
from inspector.compaction.strategies import STRATEGIES
from inspector.compaction.strategies.layers import cache_is_cold
from inspector.compaction.workspace import Workspace
from inspector.plan.plan import Plan
from inspector.text import format_dollars
from inspector.tokens.models import model_named
from inspector.usage import Usage

COLUMNS = ("strategy", ">after", ">change", ">facts kept", ">losses", "cache", ">cost")


class Option(NamedTuple):
    name: str
    draft: Draft
    next_cost: float | None  # dollars for the first request after it, with the cache that it leaves
    notes: str
    cold: bool  # the cache, when the cost was worked out

    @property
    def cells(self) -> list[str]:
        draft, prediction = self.draft, self.draft.prediction
        if not prediction.changes:
            return [self.name, "", "", "", "", "nothing to do", ""]
        sizes = [f"~{prediction.after:,}", prediction.change, f"{draft.information_kept:.0%}", str(len(draft.losses))]
        return [self.name, *sizes, "cold" if self.cold else prediction.cache, format_dollars(self.next_cost)]


def strategy_plan(workspace: Workspace, name: str, notes_file: Path | None = None) -> tuple[Plan, str]:
    """The plan, and the notes that stand in for its summary."""
    text, context = session_notes(workspace, notes_file) if name == "session-memory" else ("", workspace.context)
    return STRATEGIES[name].plan(context, workspace.config), text


def is_cold(workspace: Workspace) -> bool:
    return cache_is_cold(workspace.context, workspace.config, time.time())


def compare(workspace: Workspace, adapt: Callable[[Plan], Plan] = lambda plan: plan) -> Iterator[Option]:
    """`adapt` adds to each plan what the user has planned by hand."""
    cold = is_cold(workspace)
    for name in STRATEGIES:
        plan, notes = strategy_plan(workspace, name)
        draft = offline_draft(workspace, adapt(plan), notes=notes)
        cost = next_cost(workspace, draft.prediction.after, draft.prediction.cached, cold)
        yield Option(name, draft, cost, notes, cold)


def next_cost(workspace: Workspace, tokens: int, cached: int, cold: bool = False) -> float | None:
    cached = 0 if cold else min(max(cached, workspace.context.overhead), tokens)
    for_an_hour = any(each.usage and each.usage.cache_write_hour for each in workspace.session.rounds[-5:])
    written = tokens - cached
    return model_named(workspace.session.model).cost(Usage(0, written, cached, 0, written * for_an_hour))

"""Brings a confirmed plan up to date with what the client has added to the session since."""

from inspector.compaction.workspace import Workspace
from inspector.plan import edits
from inspector.plan.plan import Fate, Plan
from inspector.transcript.model import Item


def caught_up(plan: Plan, workspace: Workspace) -> tuple[Plan, list[int]]:
    """Return the plan for the session as it is now, and the numbers of the rounds that it keeps for being new.

    A summarised round that has grown counts as new, because the summary does not cover all of it. A dropped one stays
    dropped. Raises `Refused` if the session was compacted or rewound since.
    """
    last = workspace.session.live_items.get(plan.basis.last_round)
    grown = []
    if last and last.key in plan.summarised and _has_grown(last, plan.basis.length):
        plan, grown = edits.mark(plan, workspace.context, [last.key], Fate.KEEP), [last.key]
    plan, arrived = edits.catch_up(plan, workspace.context)
    return plan, grown + arrived


def _has_grown(item: Item, length: int) -> bool:
    """Return whether a round got more of its reply or its results after the file was this long."""
    return any(entry.reply and entry.offset >= length for entry in item.entries)

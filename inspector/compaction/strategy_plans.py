"""Runs a strategy on a real session.

A *strategy* is a pure function from the sizes of a session's rounds to a plan, so it cannot read files. Some use
*notes*: a text that the client or the user kept during the session, and that can stand in for a summary. This module
reads those notes for them.

A *plan* says which rounds to keep, summarise or drop. A `Context` is a strategy's input: the sizes, and the notes. Its
`notes_cover` is the last round that the notes cover, and by default they cover every round.
"""

from dataclasses import replace

from inspector import files
from inspector.compaction.strategies import STRATEGIES
from inspector.compaction.workspace import Workspace
from inspector.plan.context import Context
from inspector.plan.plan import Plan


def strategy_plan(workspace: Workspace, name: str, notes: str | None = None) -> Plan:
    """Return the plan of the registered strategy with this name. `notes` are the user's, in place of the client's."""
    strategy = STRATEGIES[name]
    context = context_with_notes(workspace, notes) if strategy.uses_notes else workspace.context
    return strategy.plan(context, workspace.config)


def context_with_notes(workspace: Workspace, users_notes: str | None = None) -> Context:
    """Return the session's context with the notes that may stand in for a summary.

    The user's notes cover every round. Without them the client's are read, which cover the rounds that came before
    the client last saved them.
    """
    context = workspace.context
    if users_notes is not None:
        return replace(context, notes=users_notes.strip())
    path = workspace.session.format.notes_path(workspace.session)
    notes = files.read_text(path).strip() if path else ""
    if path is None or not notes:
        return context
    saved_at = path.stat().st_mtime
    last_covered = max((item.key for item in context.items if item.time <= saved_at), default=0)
    return replace(context, notes=notes, notes_cover=last_covered)

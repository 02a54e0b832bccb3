"""Connects a compaction to the memory store: recalls memories into a plan, and stores new ones after a write.

A *memory* is a short fact about a project, such as a decision or a preference, that outlives its session.
`inspector.memory` is imported inside the functions, because it loads SQLite and most compactions do not need it.
"""

from inspector.compaction.draft import Draft
from inspector.compaction.strategies.budget import conversation_budget
from inspector.compaction.workspace import Workspace
from inspector.errors import Refused, describe_error
from inspector.notices import Notice
from inspector.plan.edits import with_inserts
from inspector.plan.plan import Insert, Plan
from inspector.transcript.write_spec import AdditionKind


def with_memories(workspace: Workspace, plan: Plan) -> Plan:
    """Return the plan with a first message that holds the stored memories which bear on the latest messages.

    It replaces any such message that the plan had. If no memory bears on them, the plan gets none.
    """
    from inspector.memory.recall import recall
    from inspector.memory.render import as_message

    context, config = workspace.context, workspace.config
    memories = recall(workspace.session, config, conversation_budget(context, config), context.estimator.text)
    inserts = [Insert(AdditionKind.MEMORIES, as_message(memories))] if memories else []
    return with_inserts(plan, AdditionKind.MEMORIES, inserts)


def store_memories(draft: Draft) -> Notice:
    """Add memories from the rounds that the draft summarises to the store, without the texts that it redacts.

    Returns a notice of how that went. A failure of the store is not raised, because the write before it has succeeded.
    """
    from inspector.memory.extract import extract
    from inspector.memory.store import MemoryStore

    session, plan = draft.workspace.session, draft.plan
    try:
        memories = extract(session, plan.redactions, map(session.item, plan.summarised))
        stored = MemoryStore(draft.workspace.config).remember(memories)
    except (Refused, OSError, MemoryError) as error:
        return Notice("memories_not_stored", f"Warning: no memories were stored: {describe_error(error)}")
    return Notice("memories_stored", f"Memories stored from the summarised rounds: {len(stored)}.")

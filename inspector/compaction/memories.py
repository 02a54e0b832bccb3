"""Recalls stored memories into a plan.

A *memory* is a short fact about a project, such as a decision or a preference, that outlives its session.
`inspector.memory` is imported inside the function, because it loads SQLite and most compactions do not need it.
"""

from inspector.compaction.strategies.budget import conversation_budget
from inspector.compaction.workspace import Workspace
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

"""What a plan can add to the conversation: files put back, memories, and the session's notes."""

from dataclasses import replace

from inspector import files
from inspector.compaction.draft import Draft, kept_items
from inspector.compaction.strategies import STRATEGIES
from inspector.compaction.strategies.budget import conversation_budget
from inspector.compaction.workspace import Workspace
from inspector.errors import Refused, describe_error
from inspector.notices import Notice
from inspector.plan.context import Context
from inspector.plan.edits import with_inserts
from inspector.plan.plan import Insert, Plan
from inspector.summary.disclosure import Disclosure
from inspector.summary.facts.file_contents import files_to_restore
from inspector.transcript.model import FileView
from inspector.transcript.write_spec import AdditionKind


def with_files(workspace: Workspace, plan: Plan, most: int | None = None) -> Plan:
    """Return the plan with up to `most` of the latest files put back, by default as many as it asks for already."""
    most = plan.files_to_restore if most is None else most
    plan = replace(plan, files_to_restore=most)
    size, cleared = workspace.context.estimator.text, {each.ref for each in plan.applied}
    kept = kept_items(workspace, plan)
    views = files_to_restore(workspace.session, kept, most, workspace.config, size, cleared) if most else []
    return with_inserts(
        plan, AdditionKind.FILE, [Insert(AdditionKind.FILE, _file_message(view), view.path) for view in views]
    )


def with_memories(workspace: Workspace, plan: Plan) -> Plan:
    from inspector.memory.recall import recall  # SQLite is not needed otherwise.
    from inspector.memory.render import as_message

    context, config = workspace.context, workspace.config
    memories = recall(workspace.session, config, conversation_budget(context, config), context.estimator.text)
    return with_inserts(
        plan, AdditionKind.MEMORIES, [Insert(AdditionKind.MEMORIES, as_message(memories))] if memories else []
    )


def store_memories(draft: Draft) -> Notice:
    """Of the summarised rounds. Says how it went: the write that it follows stands either way."""
    from inspector.memory.extract import extract
    from inspector.memory.store import MemoryStore

    session, secrets = draft.workspace.session, draft.plan.redactions
    try:
        found = extract(session, secrets, map(session.item, draft.plan.summarised))
        stored = MemoryStore(draft.workspace.config).remember(found)
    except (Refused, OSError) as error:
        return Notice("memories_not_stored", f"Warning: no memories were stored: {describe_error(error)}")
    return Notice("memories_stored", f"Memories stored from the summarised rounds: {len(stored)}.")


def exact_size(draft: Draft) -> int:
    """The API's count of the new context's messages, which sends them."""
    from inspector.summary.llm.exact_count import count_exactly

    return count_exactly(draft.workspace.session, draft.assembly.parts, draft.workspace.config, draft.plan.redactions)


def disclose_exact_size(draft: Draft) -> Disclosure:
    from inspector.summary.llm.exact_count import disclose_count

    return disclose_count(draft.workspace.session, draft.assembly.parts, draft.workspace.config, draft.plan.redactions)


def strategy_plan(workspace: Workspace, name: str, notes: str | None = None) -> Plan:
    """Return the plan of the strategy with this name. `notes` are the user's, for a strategy that uses notes."""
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


def _file_message(view: FileView) -> str:
    extent = "The start of" if view.partial else "The content of"
    return f"{extent} {view.path}, as this session last saw it. Read it again before you edit it.\n\n{view.content}"

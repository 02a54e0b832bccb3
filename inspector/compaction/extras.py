"""What a plan can add to the conversation: files put back, memories, and the session's notes."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from inspector import files
from inspector.compaction.draft import Draft, kept_items
from inspector.compaction.strategies.budget import conversation_budget
from inspector.compaction.workspace import Workspace
from inspector.errors import Refused, describe_error
from inspector.plan.context import Context
from inspector.plan.edits import with_inserts
from inspector.plan.plan import Insert, Plan
from inspector.summary.disclosure import Disclosure
from inspector.summary.facts.file_contents import files_to_restore
from inspector.transcript.model import FileView
from inspector.transcript.write_spec import AdditionKind


class Notes(NamedTuple):
    text: str
    context: Context  # which knows how far they reach


def with_files(workspace: Workspace, plan: Plan, most: int) -> Plan:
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


def store_memories(draft: Draft) -> str:
    """Of the summarised rounds. Says how it went: the write that it follows stands either way."""
    from inspector.memory.extract import extract
    from inspector.memory.store import MemoryStore

    session, secrets = draft.workspace.session, draft.plan.redactions
    try:
        found = extract(session, secrets, map(session.item, draft.plan.summarised))
        stored = MemoryStore(draft.workspace.config).remember(found)
    except (Refused, OSError) as error:
        return f"Warning: no memories were stored: {describe_error(error)}"
    return f"Memories stored from the summarised rounds: {len(stored)}."


def exact_size(draft: Draft) -> int:
    """The API's count of the new context's messages, which sends them."""
    from inspector.summary.llm.exact_count import count_exactly

    return count_exactly(draft.workspace.session, draft.assembly.parts, draft.workspace.config, draft.plan.redactions)


def check_countable(workspace: Workspace) -> None:
    from inspector.summary.llm.exact_count import count_exactly

    count_exactly(workspace.session, [], workspace.config, ())  # With no parts, nothing is sent.


def disclose_exact_size(draft: Draft) -> Disclosure:
    from inspector.summary.llm.exact_count import disclose_count

    return disclose_count(draft.workspace.session, draft.assembly.parts, draft.workspace.config, draft.plan.redactions)


def session_notes(workspace: Workspace, given: Path | None = None) -> Notes:
    """The user's notes, which cover everything; else the client's, which cover what came before they were saved."""
    context = workspace.context
    path = given or workspace.session.format.notes_path(workspace.session)
    text = files.read_text(path) if path else ""
    if path and text.strip() and not given:
        saved = path.stat().st_mtime
        context = replace(context, notes_cover=max((e.key for e in context.items if e.time <= saved), default=0))
    return Notes(text.strip(), context)


def _file_message(view: FileView) -> str:
    extent = "The start of" if view.partial else "The content of"
    return f"{extent} {view.path}, as this session last saw it. Read it again before you edit it.\n\n{view.content}"

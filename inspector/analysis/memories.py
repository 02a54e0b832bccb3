"""Stores the memories that rules find in a session, without any sentence that holds one of its secrets.

A *memory* is a short fact about a project, such as a decision or a preference, that outlives its session.
"""

from collections.abc import Iterable, Sequence

from inspector.analysis.secrets import find_secrets, texts_of
from inspector.compaction.draft import Draft
from inspector.config import Config
from inspector.errors import Refused, describe_error
from inspector.memory.extract import extract
from inspector.memory.model import Memory
from inspector.memory.store import MemoryStore
from inspector.notices import Notice
from inspector.transcript.model import Item
from inspector.transcript.session import Session


def remember(
    session: Session, config: Config, redactions: Sequence[str], items: Iterable[Item] | None = None
) -> list[Memory]:
    """Store and return the memories in these items, or else in the whole session."""
    # A sentence may repeat a password that only another place in the session gives away as one.
    secrets = [*redactions, *texts_of(find_secrets(session, config))]
    return MemoryStore(config).remember(extract(session, secrets, items))


def store_memories(draft: Draft) -> Notice:
    """Store the memories of the rounds that a draft summarises, and return a notice of how that went.

    A failure is not raised, because the write before it has succeeded.
    """
    session, plan = draft.workspace.session, draft.plan
    try:
        stored = remember(session, draft.workspace.config, plan.redactions, map(session.item, plan.summarised))
    except (Refused, OSError, MemoryError) as error:
        return Notice("memories_not_stored", f"Warning: no memories were stored: {describe_error(error)}")
    return Notice("memories_stored", f"Memories stored from the summarised rounds: {len(stored)}.")

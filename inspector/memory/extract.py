"""Memories from a session, offline. Only the user's own words are read, so no tool output can plant one."""

from collections.abc import Iterable

from inspector.memory.model import Memory, distinct
from inspector.memory.rules import lasting
from inspector.transcript.model import BlockKind, Item
from inspector.transcript.session import Session


def extract(session: Session, items: Iterable[Item] | None = None) -> list[Memory]:
    """From `items`, or the whole session. Nothing is stored: `Store.remember` does that."""
    if session.header.subagent:  # Its prompts were written by a model.
        return []
    rounds = {
        entry: item.key if item.key > 0 else None
        for item in (standing(session) if items is None else items)
        for entry in item.entries
        if any(block.kind is BlockKind.USER for block in entry.blocks)
    }
    project = session.header.cwd
    return distinct(
        Memory(type=kind, content=text, importance=importance, project=project, session=session.id, round=rounds[entry])
        for entry, bodies in session.read(rounds)
        for body in bodies
        if body.block.kind is BlockKind.USER
        for text, kind, importance in lasting(body.text)
    )


def standing(session: Session) -> list[Item]:
    """What compactions removed, then what is live. What the user has rewound since the last one is left out."""
    boundary = session.compactions[-1].entry.line if session.compactions else 0
    earlier = (item for item in session.originals.values() if item.key > 0 and item.entries[0].line < boundary)
    return [*sorted(item for item in earlier if item.key not in session.live_items), *session.live]

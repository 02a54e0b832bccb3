"""Finds the rounds that the user has pinned, which an unattended compaction keeps word for word too."""

from inspector.config import Config
from inspector.live import decisions
from inspector.live.decisions import Action
from inspector.transcript.session import Session


def standing_pins(session: Session, config: Config) -> set[int]:
    """Return the pins of the last plan that the user applied to this session, or else wrote it with."""
    write = session.header.provenance
    applied = [
        (session.compactions[index].entry.line, decision)
        for index, decision in decisions.by_compaction(session, config).items()
        if decision.action is Action.PLAN
    ]
    if applied and applied[-1][0] > session.header.seal_line:
        return set(applied[-1][1].pins)
    pins = write.plan.get("pins") if write else None
    if not isinstance(pins, list) or not pins:
        return set()
    # The plan names rounds as its source numbered them, and each copy says which of those it is.
    return {
        entry.reply.number
        for entry in session.entries
        if entry.reply and entry.origin and entry.origin.round in pins and _is_of_last_write(entry.line, session)
    }


def _is_of_last_write(line: int, session: Session) -> bool:
    seal_line = session.header.seal_line
    first_line = max((past.entry.line for past in session.compactions if past.entry.line < seal_line), default=0)
    return first_line < line < seal_line

"""Judges the damage that only Codex's transcripts, which it calls rollouts, can have.

Each line of a new rollout has an ordinal, by which Codex keeps its own view of the history. An entry is live if a
resume would send it, or if it is the compaction that the present context starts with.
"""

from collections.abc import Iterator

from inspector.integrity.checks.context import CheckContext
from inspector.integrity.faults import FaultKind, LocatedFault
from inspector.transcript.model import Role

KINDS = (FaultKind.MISSING_ORDINAL, FaultKind.BAD_ORDINAL, FaultKind.MALFORMED_ITEM, FaultKind.STALE_COUNT)


def check(context: CheckContext) -> Iterator[LocatedFault]:
    """Yield a fault for each damage of these kinds that the reader saw."""
    found = [damage for damage in context.session.damage if damage.kind in KINDS]
    chain_by_line = {entry.line: entry for entry in context.session.chain} if found else {}
    for kind, line, detail, entry in found:
        assert entry is not None
        if kind == FaultKind.MISSING_ORDINAL:
            yield LocatedFault(FaultKind(kind), line, detail, "Codex refuses to resume the session", entry)
        elif kind == FaultKind.BAD_ORDINAL:
            consequence = "Codex sends the right request, but its view of the history may stay frozen from there on"
            yield LocatedFault(FaultKind(kind), line, detail, consequence, entry, breaks_resume=False)
        elif kind == FaultKind.STALE_COUNT:
            yield LocatedFault(FaultKind(kind), line, detail, "Codex believes that, and compacts again at once", entry)
        elif entry.role is Role.BOUNDARY:
            consequence = "Codex silently ignores the compaction, and sends the history from before it"
            yield context.error_if_live(FaultKind(kind), entry, detail, consequence)
        else:
            # The damage names only the record's place, because the reader changes an item's entry later.
            on_chain = chain_by_line.get(line, entry)
            yield context.error_if_live(FaultKind(kind), on_chain, detail, "Codex silently leaves it out")

"""Reports the damage that only one format can have. That format says what its client does about it.

An entry is one record of the file. It is live if a resume would send it, or if it is the compaction that the present
context starts with.
"""

from collections.abc import Iterator

from inspector.integrity.checks.context import CheckContext
from inspector.integrity.faults import FaultKind, LocatedFault
from inspector.transcript.model import Role


def check(context: CheckContext) -> Iterator[LocatedFault]:
    """Yield a fault for each such damage that the reader saw."""
    session = context.session
    found = [(damage, effect) for damage in session.damage if (effect := session.format.effect_of(damage))]
    chain_by_line = {entry.line: entry for entry in session.chain} if found else {}
    for (kind, line, detail, entry), effect in found:
        assert entry is not None
        if effect.breaks_resume == "if_live":
            # The damage names only a message's place, because the reader may change its entry later.
            on_chain = entry if entry.role is Role.BOUNDARY else chain_by_line.get(line, entry)
            yield context.error_if_live(FaultKind(kind), on_chain, detail, effect.consequence)
        else:
            breaks_resume = effect.breaks_resume == "always"
            yield LocatedFault(FaultKind(kind), line, detail, effect.consequence, entry, breaks_resume=breaks_resume)

"""What every check needs to know about a session.

An entry is one record of the file, and names its parent. The chain is the branch of entries that the client follows
when it resumes. An entry is live if it is on the chain or a resume would send it; all others are history. A boundary
is the record with which a compaction starts a new context.
"""

from inspector.integrity.faults import FaultKind, LocatedFault
from inspector.quantities import count_of
from inspector.transcript.model import Entry, is_round
from inspector.transcript.session import Session

IN_HISTORY = "it lies in history, which a resume does not send"


class CheckContext:
    """A session, with the lookups that the checks share."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.chain = set(session.chain)
        self.live = self.chain.union(*(item.entries for item in session.live))
        self.boundary = session.compactions[-1].entry if session.compactions else None  # the last one
        self.boundary_line = self.boundary.line if self.boundary else 0
        self.live_round_count = len([item for item in session.live if is_round(item.key)])

    def error_if_live(
        self, kind: FaultKind, entry: Entry, detail: str, consequence: str, position: int = 0
    ) -> LocatedFault:
        """Return a fault that has this consequence if its entry is live, and is harmless if the entry is history."""
        if entry in self.live:
            return LocatedFault(kind, entry.line, detail, consequence, entry, position)
        return LocatedFault(kind, entry.line, detail, IN_HISTORY, entry, position, breaks_resume=False)

    def describe_rounds_seen(self, after_line: int | None = None) -> str:
        """Say how many rounds a resume would see, out of those that are live or follow a line.

        The line is by default that of the last boundary.
        """
        if after_line is None:
            after_line = self.boundary_line
        numbers = {entry.reply.number for entry in self.session.entries if entry.reply and entry.line > after_line}
        numbers.update(key for key in self.session.live_items if is_round(key))
        return f"resuming would see {self.live_round_count:,} of {count_of(len(numbers), 'round')}"

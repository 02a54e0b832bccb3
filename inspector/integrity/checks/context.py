"""What every check needs to know about a session, and what a check gives back."""

from typing import NamedTuple

from inspector.text import count_of
from inspector.transcript.model import Entry
from inspector.transcript.session import Session


class Finding(NamedTuple):
    kind: str
    line: int
    breaks: bool
    detail: str
    cost: str
    entry: Entry | None = None
    position: int = 0  # of the block

    @property
    def message(self) -> str:
        return f"{self.detail}; {self.cost}"


IN_HISTORY = "it lies in history, which a resume does not send"


class CheckContext:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.chain = set(session.chain)
        self.live = self.chain.union(*(item.entries for item in session.live))
        self.boundary = session.compactions[-1].entry if session.compactions else None
        self.epoch_line = self.boundary.line if self.boundary else 0
        self.live_rounds = sum(item.key > 0 for item in session.live)

    def finding(self, kind: str, entry: Entry, detail: str, cost: str, position: int = 0) -> Finding:
        """A fault that matters only if its record is live."""
        live = entry in self.live
        return Finding(kind, entry.line, live, detail, cost if live else IN_HISTORY, entry, position)

    def rounds_seen(self, since: int | None = None) -> str:
        """The live rounds against those that follow a line, by default that of the last compaction."""
        session, line = self.session, self.epoch_line if since is None else since
        recent = {entry.reply.number for entry in session.entries if entry.reply and entry.line > line}
        total = len(recent.union(key for key in session.live_items if key > 0))
        return f"resuming would see {self.live_rounds:,} of {count_of(total, 'round')}"

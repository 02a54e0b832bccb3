"""Matches the conversation that the running client holds with the transcript on disk.

The client holds *rows*, one for each message record. A *passenger* is a record that is sent but is no row, such as a
prompt that was typed in mid-turn. It stays or goes with its *host*, the row before it.
"""

from collections.abc import Sequence
from functools import cached_property

from inspector.errors import Refused
from inspector.live.protocol import Row
from inspector.transcript.formats.claude import mod
from inspector.transcript.model import Entry, Role
from inspector.transcript.session import Session


class Conversation:
    """The client's rows, each with the record that it is."""

    def __init__(self, rows: Sequence[Row], session: Session) -> None:
        """Raise `Refused` if the client holds a conversation other than the one that the file has live."""
        self.rows, self.session = rows, session
        self.positions = {row.handle: position for position, row in enumerate(rows)}  # by the id of the record
        self.keys = {entry.id: item.key for item in session.live for entry in item.entries}  # of the items, likewise
        if not rows or rows[-1].handle not in session.by_id:
            raise Refused("the latest message has not reached the transcript")
        for row in rows:
            entry = session.by_id.get(row.handle)
            if entry and entry.blocks and entry.role is not Role.UNSENT and row.handle not in self.keys:
                raise Refused(f"the client holds line {entry.line} of the transcript, which a resume would not send")
        held_keys = {self.keys.get(row.handle) for row in rows}
        for item in session.live:
            if item.key not in held_keys and any(entry.role is Role.RESULT for entry in item.entries):
                raise Refused(f"the client does not hold round {item.key}, which a resume would send")

    @cached_property
    def hosts(self) -> dict[str, str]:
        """The id of each passenger's host, by the passenger's id. One that precedes every row has none."""
        hosts, host = {}, ""
        for entry in self.session.chain:
            if entry.id in self.positions:
                host = entry.id
            elif host:
                hosts[entry.id] = host
        return hosts

    def is_passenger(self, entry: Entry) -> bool:
        """Return whether a live record is sent without being a row."""
        return entry.id not in self.positions and entry.role is Role.INPUT

    @cached_property
    def hosts_that_matter(self) -> set[str]:
        """The ids of the rows that cannot be built anew without losing something that the model needs."""
        return {
            self.hosts[entry.id]
            for entry in self.session.chain
            if entry.id in self.hosts and self.is_passenger(entry) and not all(map(mod.can_be_lost, entry.blocks))
        }

    def rows_through(self, key: int) -> int:
        """Return how many rows there are up to the last one of this item."""
        positions = [self.positions.get(entry.id, -1) for entry in self.session.item(key).entries]
        return max(positions) + 1

"""Puts the entries of a rollout into the index, once it is known what part each of them plays.

An item does not say that itself. Only a later `token_count` event shows that the assistant's items before it were a
round (one request to the model), and only a prompt event shows that the item before it was a prompt. So each item's
entry waits outside the index until no later record can change what it is.

Each entry is the child of the one before it, except after a rollback, which goes back to an earlier one.
"""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

from msgspec.structs import replace

from inspector.transcript.chain import path_to, walk_parents
from inspector.transcript.index import Index
from inspector.transcript.model import Block, Entry, Record, Role
from inspector.usage import Usage

_REPLY = Role.REPLY  # Looking a member up on an enum costs as much as a function call, and this is for every record.


class CountedRound(NamedTuple):
    """What is known about a round that no item states. A copy that inspector wrote has no usage."""

    id: str
    model: str
    usage: Usage | None


class UserItem(NamedTuple):
    """An item in the user's role, which may turn out to be a prompt or injected instructions."""

    entry: Entry
    item: Record


class Conversation:
    """The index of one rollout, and the entries that wait to go into it."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.waiting: list[Entry] = []  # in file order, after all that is indexed
        self.possible_prompt: UserItem | None = None  # always the last of the waiting entries
        self.open_round: CountedRound | None = None  # Older versions count a reply before they record it.
        self._last_id: str | None = None

    def copy(self) -> "Conversation":
        """End the turn, and return a conversation that is as this one is now, whatever is added here later."""
        self.end_turn()
        twin = copy(self)
        twin.index, twin.waiting = self.index.copy(), []
        return twin

    def hold(self, entry: Entry) -> None:
        """Make the entry wait, as the child of the one before it."""
        entry.parent = self._last_id
        self._last_id = entry.id
        self.possible_prompt = None
        self.waiting.append(entry)

    def end_turn(self) -> None:
        """Index all that waits. A reply among it was never counted, and so is no round."""
        self.close_round(None)

    def close_round(self, round_: CountedRound | None) -> None:
        """Index all that waits, with the assistant's items as that round's reply."""
        self.possible_prompt = self.open_round = None
        self._index_waiting(len(self.waiting), round_)

    def settle(self) -> None:
        """Index those of the waiting entries, from the first on, that no later record can change."""
        count = len(self.waiting) - 1 if self.possible_prompt else len(self.waiting)
        if not self.open_round:
            for position, entry in enumerate(self.waiting):
                if entry.role is _REPLY:
                    count = position
                    break
        if count:
            self._index_waiting(count, self.open_round)

    def _index_waiting(self, entry_count: int, round_: CountedRound | None) -> None:
        for entry in self.waiting[:entry_count]:
            if entry.role is _REPLY and round_:
                self.index.add_reply(entry, round_.id, round_.model, round_.usage, has_own_id=False)
            else:
                entry.role = _role_without_round(entry)
                self.index.add(entry)
        del self.waiting[:entry_count]

    def go_back_to(self, last_kept_id: str | None) -> None:
        """Make the next entry follow that one, and so leave out all that are between the two."""
        self.end_turn()
        self._last_id = last_kept_id
        self.index.first_changed_line = 0

    def last_blocks(self) -> tuple[Block, ...]:
        """Return the blocks of the latest entry."""
        last = self.waiting[-1] if self.waiting else next(self.latest_first(), None)
        return last.blocks if last else ()

    def latest_first(self) -> Iterator[Entry]:
        """Yield the indexed entries that no rollback has left out, backwards and across compactions."""
        last_id = self.waiting[0].parent if self.waiting else self._last_id
        return walk_parents(self.index.by_id.get(last_id or ""), self.index.by_id)

    def chain(self, first: Entry | None) -> list[Entry]:
        """Return the entries that Codex would resume, from `first` or the last compaction on."""
        chain = path_to(next(self.latest_first(), None), self.index.by_id, first)
        # The caller gets copies of the waiting entries, because they and their blocks change when they are indexed.
        copies = [
            replace(entry, role=_role_without_round(entry), blocks=tuple(replace(block) for block in entry.blocks))
            for entry in self.waiting
        ]
        return chain + copies


def _role_without_round(entry: Entry) -> Role:
    """Return the role that an entry has if no token count makes it part of a round."""
    return Role.STAND_IN if entry.role is _REPLY else entry.role

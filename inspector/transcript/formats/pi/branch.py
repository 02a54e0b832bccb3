"""Works out which records of a pi or OpenClaw session a resume would send.

The records form a tree, and the client follows their parents back from the leaf. The last cut on that branch ends the
walk: a compaction, or OpenClaw's reset, either of which may keep earlier records by naming the first of them. The
result is the chain. An entry is the index's form of a record.
"""

from typing import NamedTuple

from inspector.transcript.chain import walk_parents
from inspector.transcript.formats.pi import blocks
from inspector.transcript.formats.pi.context_edits import ContextEdits, rounds_between
from inspector.transcript.index import Index
from inspector.transcript.model import Entry, Role


class _Cut(NamedTuple):
    first_kept_id: str
    is_reset: bool


class Branch:
    """Follows the leaf of one file while its records are added."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self.leaf_id = ""
        self.edits = ContextEdits(index)
        self._cuts: dict[str, _Cut] = {}  # by the id of each compaction and reset

    def advance(self, entry: Entry) -> None:
        """Make a new entry the leaf."""
        if entry.parent != self.leaf_id:  # Other edits may hold on the new branch.
            self._index.first_changed_line = 0
        self.leaf_id = entry.id

    def rewind(self, leaf_id: str) -> None:
        """Make an earlier entry the leaf. With "", nothing is left to resume."""
        self.leaf_id = leaf_id
        self._index.first_changed_line = 0

    def add_cut(self, entry: Entry, first_kept_id: str, is_reset: bool = False) -> None:
        """Note a compaction or a reset."""
        self._cuts[entry.id] = _Cut(first_kept_id, is_reset)
        self._index.first_changed_line = 0

    def chain(self, first: Entry | None) -> list[Entry]:
        """Return the last cut on the branch, then the entries that it keeps, then those after it, as they are sent.

        `first` is given only while nothing earlier has changed, and the entries before it may then be left out.
        """
        chain = self._walk(first)
        if first is None:
            self.edits.apply(chain)
            stale_rounds = self.edits.stale_rounds()
            if chain and (cut := self._cuts.get(chain[0].id)) and cut.is_reset:
                stale_rounds.update(rounds_between(self._index, min(entry.line for entry in chain), chain[0].line))
            self._index.header.stale_rounds = frozenset(stale_rounds)
        return self.edits.as_sent(chain)

    def _walk(self, first: Entry | None) -> list[Entry]:
        by_id, header = self._index.by_id, self._index.header
        branch = []
        cut = None
        start_id = first.id if first else None
        for entry in walk_parents(by_id.get(self.leaf_id), by_id):
            branch.append(entry)
            if cut is None and entry.id in self._cuts:
                cut = entry
                start_id = self._cuts[entry.id].first_kept_id or entry.id
            if entry.id == start_id:
                break
        branch.reverse()

        header.missing_kept_records = 0
        if cut is None:
            return branch
        position, is_reset = branch.index(cut), self._cuts[cut.id].is_reset
        # With no header, only the file's end was read, and what is kept may well start before that.
        if branch[0].id != start_id and header.format_version:
            header.missing_kept_records = 0 if is_reset else 1
            return branch[position:]  # When the client cannot find the first kept record, it keeps none.
        kept = [entry for entry in branch[:position] if entry.id not in self._cuts and _can_be_kept(entry, is_reset)]
        return [cut, *kept, *branch[position + 1 :]]


def _can_be_kept(entry: Entry, by_reset: bool) -> bool:
    """A reset keeps only the conversation itself. A compaction keeps all but system messages, which it restates."""
    if by_reset:
        return entry.opens_round or entry.reply is not None or entry.role is Role.STAND_IN
    return not blocks.is_system_message(entry)

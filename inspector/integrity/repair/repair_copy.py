"""The scratch copy of a transcript that a repair edits, one stage at a time.

An entry is the index's view of one record: its line, its id and its parent's id. The chain is the branch of entries
that a client follows when it resumes, and its last entry is the leaf. A boundary is the record with which a compaction
starts, and it may keep earlier records by naming them.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from inspector.config import Config
from inspector.integrity.check import locate_faults
from inspector.integrity.faults import FaultKind, LocatedFault
from inspector.transcript import lines
from inspector.transcript.chain import walk_parents
from inspector.transcript.formats.record_editor import RecordEditor
from inspector.transcript.model import Entry, Record
from inspector.transcript.reader import open_session


class ReportedChange(NamedTuple):
    """One change of a repair, in words for the user."""

    source_line: int
    description: str


class RepairCopy:
    """A file with a list of pending edits.

    Edits name the entries and lines of `session`, and change nothing until `apply` writes them. That reads the file
    again, which gives a new `session` and new faults. A line that no edit touches keeps its bytes.
    """

    def __init__(self, path: Path, record_editor: RecordEditor, session_id: str, config: Config) -> None:
        """Open the copy at `path`, which will be overwritten. `session_id` is the id of the repaired session."""
        self.record_editor, self.session_id, self.config = record_editor, session_id, config
        self.changes: list[ReportedChange] = []
        self.is_branch_chosen = False  # The user has said which branch is to resume.
        self.live_kinds_seen: set[FaultKind] = set()  # of the faults in what a resume sends, mended by now or not
        self._path = path
        self._source_lines: list[int] = []  # for each line, the source's line that it came from; empty until an edit
        self._read()

    def _read(self) -> None:
        """Index and check the file, and start a new list of edits."""
        self.session = open_session(self._path)
        self._faults = locate_faults(self.session)
        self.live_kinds_seen.update(fault.kind for fault in self._faults if fault.breaks_resume)
        self._edited_records: dict[int, Record] = {}  # by line
        self._replaced_lines: dict[int, list[bytes]] = {}
        self._added_before_line: dict[int, list[Record]] = defaultdict(list)
        self._closing_records: list[Record] = []
        self._new_parents: dict[Entry, str | None] = {}
        self._removed: set[Entry] = set()
        self._ids_inserted_after: dict[Entry, list[str]] = defaultdict(list)

    def faults(self, *kinds: FaultKind) -> list[LocatedFault]:
        """Return the present faults of those kinds, in the order of the file."""
        return [fault for fault in self._faults if fault.kind in kinds]

    def faulty_entries(self, *kinds: FaultKind) -> list[tuple[Entry, LocatedFault]]:
        """Return the present faults of those kinds that lie in a record, each after its entry."""
        return [(fault.entry, fault) for fault in self.faults(*kinds) if fault.entry]

    def source_line(self, line: int) -> int:
        """Return the number that a line of the copy had in the source."""
        return self._source_lines[line - 1] if self._source_lines else line

    def report(self, line: int, description: str) -> None:
        """Add a change at a line of the copy to the list that the user is shown."""
        self.changes.append(ReportedChange(self.source_line(line), description))

    def read_record(self, entry: Entry) -> Record:
        """Return an entry's record as the file has it, without pending edits. Changing it has no effect."""
        _, record = next(self.session.records([entry], exact=True))
        return record

    def edit(self, entry: Entry) -> Record:
        """Return an entry's record for the caller to change in place. `apply` writes it back."""
        if entry.line not in self._edited_records:
            self._edited_records[entry.line] = self.read_record(entry)
        return self._edited_records[entry.line]

    def replace_line(self, line: int, replacements: list[bytes]) -> None:
        """Put any number of lines in place of one, without mending links to what it held."""
        self._replaced_lines[line] = replacements

    def link(self, entry: Entry, parent_id: str | None) -> None:
        """Give an entry a new parent, or none."""
        self._new_parents[entry] = parent_id

    def remove(self, entry: Entry) -> None:
        """Remove an entry, and link its children to its parent."""
        self._removed.add(entry)
        self._replaced_lines[entry.line] = []

    def insert_before(self, entry: Entry, record: Record, parent_id: str | None) -> str:
        """Add a record above an entry and make it that entry's parent. Return the new record's id."""
        new_id = self.add_record(entry.line, record, parent_id)
        self.link(entry, new_id)
        return new_id

    def insert_after(self, entry: Entry, record: Record, below_line: int) -> None:
        """Add a record below a line, and link it between an entry and that entry's child on the chain."""
        inserted_ids = self._ids_inserted_after[entry]
        parent_id = inserted_ids[-1] if inserted_ids else entry.id
        inserted_ids.append(self.add_record(below_line + 1, record, parent_id))

    def extend_chain(self, record: Record) -> None:
        """Add a record that is no message to the end of the chain."""
        session = self.session
        leaf = session.chain[-1]
        self.add_record(session.entries[-1].line + 1, record, leaf.id)
        boundary_line = session.last_boundary_line
        if session.header.leaf_line > boundary_line:
            # The file names its leaf, so name it again. That has to be a message, and the client goes on from there.
            last_message = next((entry for entry in reversed(session.chain) if entry.reply or entry.opens_round), leaf)
            self.resume_from(last_message.id)

    def resume_from(self, leaf_id: str) -> None:
        """End the file with a record that makes the client resume from that leaf, if the format has such records."""
        choice = self.record_editor.resume_marker(self.session_id, leaf_id)
        self._closing_records = [choice] if choice else []

    def add_record(self, line: int, record: Record, parent_id: str | None, give_id: bool = True) -> str:
        """Add a record above a line, linking no other record to it. Return its new id, or "" if it keeps its own."""
        new_id = self.record_editor.give_id(self.session, record) if give_id else ""
        self.record_editor.link(record, parent_id)
        self._added_before_line[line].append(record)
        return new_id

    def apply(self, renumber: bool = True) -> bool:
        """Write the pending edits to the copy and read it again. Return False if there were none.

        With `renumber`, a boundary that names records by their line is made to follow them to their new lines.
        """
        if self._removed or self._ids_inserted_after:
            self._relink_children()
            self._move_leaf()
            self._update_kept_list()
        for entry, parent_id in self._new_parents.items():
            self.record_editor.link(self.edit(entry), parent_id)
        if not (self._edited_records or self._replaced_lines or self._added_before_line or self._closing_records):
            return False
        old_lines = [number for number, _ in self._edited_lines()]  # for each new line, the one it comes from
        if renumber:
            self._renumber_boundaries(old_lines)
        self._rewrite()
        old_lines += old_lines[-1:] * len(self._closing_records)
        self._source_lines = [self.source_line(line) for line in old_lines]
        self._read()
        return True

    def _renumber_boundaries(self, old_lines: list[int]) -> None:
        def new_line_of(old_line: int) -> int:
            return bisect_left(old_lines, old_line) + 1

        for compaction in self.session.compactions:
            boundary = compaction.entry
            record = self._edited_records.get(boundary.line) or self.read_record(boundary)
            if self.record_editor.renumber(record, new_line_of):
                self._edited_records[boundary.line] = record

    def _rewrite(self) -> None:
        next_version = self._path.with_suffix(".next")
        with next_version.open("wb") as output:
            output.writelines(line for _, line in self._edited_lines())
            output.writelines(lines.encode(record) for record in self._closing_records)
        next_version.replace(self._path)

    def _edited_lines(self) -> Iterator[tuple[int, bytes]]:
        """Yield each line as the edits leave it, after the number of the present line that it replaces or follows."""
        with self._path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if number == 1:
                    for record in self._added_before_line.get(1, ()):
                        yield number, lines.encode(record)
                if number in self._replaced_lines:
                    for replacement in self._replaced_lines[number]:
                        yield number, replacement
                elif number in self._edited_records:
                    yield number, lines.encode(self._edited_records[number])
                else:
                    yield number, line
                for record in self._added_before_line.get(number + 1, ()):
                    yield number, lines.encode(record)

    def _relink_children(self) -> None:
        """Link past removed records, and link the chain through inserted ones."""
        chain = set(self.session.chain)
        for entry in self.session.entries:
            if entry in self._removed:
                continue
            parent = self.session.by_id.get(entry.parent or "")
            if parent in self._removed or (parent in self._ids_inserted_after and entry in chain):
                self._new_parents.setdefault(entry, self._id_in_place_of(parent))

    def _move_leaf(self) -> None:
        """Resume from whatever takes the leaf's place, if it is removed or has records inserted after it."""
        leaf = self.session.chain[-1] if self.session.chain else None
        if leaf in self._removed or leaf in self._ids_inserted_after:
            new_leaf_id = self._id_in_place_of(leaf)
            if new_leaf_id:
                self.resume_from(new_leaf_id)

    def _update_kept_list(self) -> None:
        """Make the last boundary forget the removed records among those that it keeps, and keep the inserted ones."""
        if not self.session.compactions:
            return
        boundary = self.session.compactions[-1].entry
        kept = self.record_editor.kept_entries(self.session, self.read_record(boundary))
        if not any(entry in self._removed or entry in self._ids_inserted_after for entry in kept):
            return
        kept_ids = []
        for entry in kept:
            if entry not in self._removed:
                kept_ids += [entry.id, *self._ids_inserted_after.get(entry, ())]
        self.record_editor.set_kept(self.session, self.edit(boundary), kept_ids)

    def _id_in_place_of(self, entry: Entry | None) -> str | None:
        """Return the id that a link to `entry` should name once the edits are made, or None if no ancestor is left."""
        for ancestor in walk_parents(entry, self.session.by_id):
            if ancestor not in self._removed:
                inserted_ids = self._ids_inserted_after.get(ancestor)
                return inserted_ids[-1] if inserted_ids else ancestor.id
        return None

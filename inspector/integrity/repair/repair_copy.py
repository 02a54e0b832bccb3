"""A scratch copy of a transcript, edited a stage at a time. Lines that no edit touches stay as their bytes."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from inspector.config import Config
from inspector.integrity.check import diagnose
from inspector.integrity.checks.context import Finding
from inspector.transcript import lines
from inspector.transcript.formats.record_editor import RecordEditor
from inspector.transcript.model import Entry, Record
from inspector.transcript.reader import open_session


class RepairCopy:
    """Edits name entries of `session`. `apply` writes them and reads the result, which makes a new `session`."""

    def __init__(self, path: Path, record_editor: RecordEditor, session_id: str, config: Config) -> None:
        self.record_editor, self.session_id, self.config = record_editor, session_id, config
        self.changes: list[tuple[int, str]] = []  # each with its line in the source
        self._path = path
        self._source_lines: list[int] = []  # for each line, once lines have moved
        self._read()

    def _read(self) -> None:
        self.session = open_session(self._path)
        self._findings = diagnose(self.session)
        self._edited: dict[int, Record] = {}
        self._replaced: dict[int, list[bytes]] = {}
        self._added: dict[int, list[Record]] = defaultdict(list)  # before each line
        self._closing: list[Record] = []
        self._parents: dict[Entry, str | None] = {}
        self._removed: set[Entry] = set()
        self._followers: dict[Entry, list[str]] = defaultdict(list)

    def found(self, *kinds: str) -> list[Finding]:
        return [each for each in self._findings if each.kind in kinds]

    def found_at(self, *kinds: str) -> list[tuple[Entry, Finding]]:
        return [(each.entry, each) for each in self.found(*kinds) if each.entry]

    def source_line(self, line: int) -> int:
        return self._source_lines[line - 1] if self._source_lines else line

    def say(self, line: int, change: str) -> None:
        self.changes.append((self.source_line(line), change))

    def look(self, entry: Entry) -> Record:
        return next(self.session.records([entry], exact=True))[1]

    def edit(self, entry: Entry) -> Record:
        if entry.line not in self._edited:
            self._edited[entry.line] = self.look(entry)
        return self._edited[entry.line]

    def replace_line(self, line: int, replacements: list[bytes]) -> None:
        self._replaced[line] = replacements

    def link(self, entry: Entry, parent: str | None) -> None:
        self._parents[entry] = parent

    def remove(self, entry: Entry) -> None:
        """Its children go to its parent."""
        self._removed.add(entry)
        self._replaced[entry.line] = []

    def insert_before(self, entry: Entry, record: Record, parent: str | None) -> str:
        fresh = self._parents[entry] = self.add_record(entry.line, record, parent)
        return fresh

    def insert_after(self, entry: Entry, record: Record, below: int) -> None:
        """Between the entry and its children on the chain; in the file, below the given line."""
        followers = self._followers[entry]
        followers.append(self.add_record(below + 1, record, followers[-1] if followers else entry.id))

    def extend_chain(self, record: Record) -> None:
        """For a record that is no message. A choice of branch names a message, and the client follows it to its end."""
        session = self.session
        self.add_record(session.entries[-1].line + 1, record, session.chain[-1].id)
        message = next(
            (entry for entry in reversed(session.chain) if entry.reply or entry.opens_round), session.chain[-1]
        )
        if session.header.leaf_line > (session.compactions[-1].entry.line if session.compactions else 0):
            self.resume_from(message.id)

    def resume_from(self, leaf: str) -> None:
        self._closing = list(filter(None, [self.record_editor.choice(self.session_id, leaf)]))

    def add_record(self, line: int, record: Record, parent: str | None, new_id: bool = True) -> str:
        """Before that line, with no other record linked to it."""
        fresh = self.record_editor.give_id(self.session, record) if new_id else ""
        self.record_editor.link(record, parent)
        self._added[line].append(record)
        return fresh

    def apply(self, renumber: bool = True) -> bool:
        """Whether there was anything to do."""
        if self._removed or self._followers:
            self._close_gaps()
        for entry, parent in self._parents.items():
            self.record_editor.link(self.edit(entry), parent)
        if not (self._edited or self._replaced or self._added or self._closing):
            return False
        with self._path.open("rb") as file:
            origins = [number for number, line in enumerate(file, 1) for _ in self._in_place_of(number, line)]
        for compaction in self.session.compactions if renumber else ():
            record = self._edited.get(compaction.entry.line) or self.look(compaction.entry)
            if self.record_editor.renumber(record, lambda line: bisect_left(origins, line) + 1):
                self._edited[compaction.entry.line] = record
        self._rewrite()
        self._source_lines = [self.source_line(line) for line in origins + origins[-1:] * len(self._closing)]
        self._read()
        return True

    def _rewrite(self) -> None:
        following = self._path.with_suffix(".next")
        with self._path.open("rb") as file, following.open("wb") as output:
            for number, line in enumerate(file, 1):
                output.writelines(self._in_place_of(number, line))
            output.writelines(map(lines.encode, self._closing))
        following.replace(self._path)

    def _in_place_of(self, number: int, line: bytes) -> Iterator[bytes]:
        if number == 1:
            yield from map(lines.encode, self._added.get(1, ()))
        if number in self._replaced:
            yield from self._replaced[number]
        else:
            yield lines.encode(self._edited[number]) if number in self._edited else line
        yield from map(lines.encode, self._added.get(number + 1, ()))

    def _close_gaps(self) -> None:
        """Whatever named a removed record, or one that has a new follower, names what now stands in its place."""
        session = self.session
        chain = set(session.chain)
        for entry in session.entries:
            parent = session.by_id.get(entry.parent or "")
            if entry not in self._removed and (
                parent in self._removed or (parent in self._followers and entry in chain)
            ):
                self._parents.setdefault(entry, self._successor(parent))
        leaf = session.chain[-1] if session.chain else None
        if (leaf in self._removed or leaf in self._followers) and (successor := self._successor(leaf)):
            self.resume_from(successor)
        if session.compactions:
            boundary = session.compactions[-1].entry
            kept = self.record_editor.kept(session, self.look(boundary))
            if not self._removed.isdisjoint(kept) or not self._followers.keys().isdisjoint(kept):
                remaining = (entry for entry in kept if entry not in self._removed)
                ids = [each for entry in remaining for each in (entry.id, *self._followers.get(entry, ()))]
                self.record_editor.keep(session, self.edit(boundary), ids)

    def _successor(self, entry: Entry | None) -> str | None:
        passed = set()
        while entry and entry in self._removed and entry not in passed:
            passed.add(entry)
            entry = self.session.by_id.get(entry.parent or "")
        if entry is None or entry in passed:
            return None
        return self._followers[entry][-1] if entry in self._followers else entry.id

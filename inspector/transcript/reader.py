"""Reads a transcript into a `Session`, and on later reads parses only what was appended to it.

The first record that a `Format` recognises decides the format, which then indexes every record. From that index the
reader takes snapshots. Each holds the chain (the records that the client would resume, from root to leaf) and the live
items (that chain grouped into rounds, summaries and the unanswered prompt).
"""

import threading
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from inspector import low_memory
from inspector.errors import BadInput
from inspector.transcript import lines, safe_json
from inspector.transcript.formats import CLIENT_NAMES, detect
from inspector.transcript.formats.base import Format
from inspector.transcript.grouping import as_sent, group
from inspector.transcript.model import Compaction, Damage, Entry, Item, Role, is_round
from inspector.transcript.read_only_sqlite import ChangedWhileRead, retried
from inspector.transcript.session import Session
from inspector.transcript.storage import storage_of
from inspector.transcript.storage.base import Contents, Storage

Progress = Callable[[float], None]  # is told the share of the file that has been read, from 0 to 1

_MOST_LINES_BEFORE_A_RECORD = 2_000
_LINES_BETWEEN_REPORTS = 1_024
_ITEMS_TO_REGROUP = 3  # An append can change which entries belong to the last few live items.
_NEWLINE = ord("\n")


def open_session(path: Path) -> Session:
    """Read a whole transcript. Raises `BadInput` if the file cannot be read or is no transcript."""
    return Reader(path).read()


def open_as_it_was(path: Path, length: int, leaf_id: str | None = None) -> Session:
    """Read a transcript as it was when it had that `Session.length`. Raises as `open_session` does.

    With `leaf_id`, the live branch ends at that entry.
    """
    storage = storage_of(path)
    with storage.open() as contents:
        line_count = sum(1 for _ in contents.lines(end=length))
    return Reader(storage, most_lines=line_count, leaf_id=leaf_id).read()


def open_before(session: Session, compaction: Compaction) -> Session:
    """Read a session as it was just before a compaction. In pi, that may end a branch which the user went back to."""
    return open_as_it_was(session.path, compaction.entry.offset, compaction.entry.parent)


def check_is_transcript(path: Path) -> None:
    """Raise `BadInput` if the file is no transcript. Only its start is read."""
    try:
        Reader(path, most_lines=1).read()
    except BadInput:
        Reader(path, most_lines=_MOST_LINES_BEFORE_A_RECORD).read()


class _LiveContext(NamedTuple):
    chain: list[Entry]
    items: list[Item]


class Reader:
    """Follows one transcript. It may be used from several threads."""

    def __init__(
        self,
        source: Path | Storage,
        start: int | None = None,
        most_lines: int | None = None,
        leaf_id: str | None = None,
    ) -> None:
        """Prepare to read `source`, without opening it yet.

        `start`, the offset of a line, skips everything before it, and line numbers then count from there.
        `most_lines` limits how many more lines each `read` takes. `leaf_id` names the entry that ends the live branch.
        """
        self._storage = source if isinstance(source, Storage) else storage_of(source)
        self.path = self._storage.path
        self._start = start
        self._most_lines = most_lines
        self._leaf_id = leaf_id
        self._lock = threading.Lock()
        self._reset(0)

    def _reset(self, start: int) -> None:
        self._format: Format | None = None
        self._damage: list[Damage] = []  # of lines that do not parse; the index has that of records
        self._offset = start  # where the next read begins
        self._line = 0  # the number of the last line that was read
        self._awaits_newline = False  # The last record is whole, but its newline has not come.
        self._half_written = False  # The file ends in part of a record, which is left for the next read.
        self._fingerprint: Hashable = None
        self._session: Session | None = None

    def read(self, progress: Progress | None = None) -> Session:
        """Return the session as it is now. That is the same object as last time if nothing has changed.

        A file that was replaced or truncated is read afresh. Sessions that were returned earlier never change. Raises
        `BadInput` if the file cannot be read or is no transcript.
        """
        with self._lock:
            return retried(lambda: self._open_and_read(progress))

    def _open_and_read(self, progress: Progress | None) -> Session:
        try:
            with self._storage.open() as contents:
                return self.read_from(contents, progress)
        except (ChangedWhileRead, MemoryError):  # Either may leave a record half indexed.
            self._reset(0)
            raise

    def read_from(self, contents: Contents, progress: Progress | None = None) -> Session:
        """Like `read`, for a caller that has the storage open and shares this reader with no other thread."""
        if contents.fingerprint(self._offset) != self._fingerprint:
            self._reset(contents.start if self._start is None else self._start)
        before = self._offset, self._half_written
        self._index_new_lines(contents, progress)
        if self._offset != before[0] or self._fingerprint is None:
            self._fingerprint = contents.fingerprint(self._offset)
        if self._format is None:
            raise self._no_transcript()
        has_grown = before != (self._offset, self._half_written)
        if self._session is None or has_grown or self._session.database != contents.database:
            self._session = self._snapshot(self._format, contents)
        return self._session

    def _no_transcript(self) -> BadInput:
        return BadInput(f"{self.path} is not a transcript: it has no {CLIENT_NAMES} record in UTF-8 JSONL")

    def _index_new_lines(self, contents: Contents, progress: Progress | None) -> None:
        def report(offset: int) -> None:
            low_memory.require_room()  # The index grows in small steps, and must not take the very last.
            if progress:
                progress((offset - contents.start) / max(contents.end - contents.start, offset - contents.start, 1))

        self._half_written = False
        last_line = None if self._most_lines is None else self._line + self._most_lines
        for run in contents.runs(self._offset):
            lines_left = None if last_line is None else last_line - self._line
            if self._half_written or lines_left == 0:
                break
            self._index_run(islice(run.lines, lines_left), run.offset, report)

    def _index_run(self, new_lines: Iterable[bytes], offset: int, report: Callable[[int], None]) -> None:
        # This loop runs for every line of the file, so it works on local names.
        file_format = None if self._awaits_newline else self._format  # None while no line can go straight to it
        number = self._line
        try:
            for line in new_lines:
                is_whole = line[-1] == _NEWLINE
                if file_format and is_whole and file_format.add_usual_line(line, number + 1, offset):
                    number += 1
                elif type(record := _parse(line)) is dict and file_format and is_whole:
                    number += 1
                    file_format.add(record, number, offset, len(line), 0)
                else:
                    line_number = self._line_after(number)
                    if not self._index_odd_line(line, record, line_number, offset):
                        self._half_written = True
                        break
                    number = line_number
                    self._awaits_newline = not is_whole
                    file_format = self._format if is_whole else None
                offset += len(line)
                if number % _LINES_BETWEEN_REPORTS == 0:
                    report(offset)
        finally:
            self._offset, self._line = offset, number

    def _line_after(self, last_read: int) -> int:
        """Return the number of the line that the next bytes belong to."""
        return last_read if self._awaits_newline else last_read + 1

    def _index_odd_line(self, line: bytes, parsed: object, number: int, offset: int) -> bool:
        """Index a line that comes before the format is known, is damaged or blank, or lacks its newline.

        Returns False, having changed nothing, if the client may still be writing the line.
        """
        has_newline = line[-1] == _NEWLINE
        if not has_newline and len(line) == lines.MAX_LINE_BYTES:
            raise BadInput(f"{self.path}: line {number} is over the limit of {lines.MAX_LINE_BYTES >> 20} MiB")
        if self._format is None and number > _MOST_LINES_BEFORE_A_RECORD:
            raise self._no_transcript()
        problems: dict[str, str] = {}
        if type(parsed) is dict:
            records = [parsed]
        else:
            texts, problems = lines.salvage(line)
            records = [safe_json.loads(text) for text in texts]
        is_blank = not records and not problems
        if not has_newline and (is_blank or "unreadable_line" in problems):
            return False
        if self._awaits_newline and records:
            problems["joined_lines"] = "holds 2 records"
        self._damage += (Damage(kind, number, detail) for kind, detail in problems.items())
        for piece, record in enumerate(records):
            if self._format is None and (format_class := detect(record)):
                self._format = format_class()
            if self._format:
                self._format.add(record, number, offset, len(line), piece)
        if line.startswith(lines.BOM) and self._format and self._format.refuses_byte_order_mark:
            self._damage.append(Damage("byte_order_mark", number, "starts with a byte order mark"))
        return True

    def _snapshot(self, file_format: Format, contents: Contents) -> Session:
        if self._leaf_id and self._leaf_id in file_format.index.by_id:
            file_format.go_back_to(self._leaf_id)
        live = self._extend_live(file_format) or _find_live(file_format, start=None)
        index = file_format.index
        index.mark_shared()
        damage = sorted(self._damage + index.damage, key=lambda problem: problem.line)
        if self._half_written:
            damage.append(Damage("half_written_line", self._line_after(self._line), "is only half written"))
        if contents.missing_history:
            damage.insert(0, Damage("missing_earlier_file", 1, contents.missing_history))
        header = replace(
            index.header,
            title=file_format.title(),
            carried=index.header.carried.copy(),
            side_requests=index.header.side_requests.copy(),
        )
        contents.complete(header)
        # Only the containers are copied. The index never changes an entry or a reply that it has shared.
        return Session(
            path=self.path,
            storage=self._storage,
            format=type(file_format),
            header=header,
            length=self._offset,
            entries=index.entries.copy(),
            by_id=index.by_id.copy(),
            rounds=index.rounds.copy(),
            contexts=index.contexts.copy(),
            turn_starts=index.turn_starts.copy(),
            summaries=index.summaries.copy(),
            compactions=index.compactions.copy(),
            microcompactions=index.microcompactions.copy(),
            damage=damage,
            queued_messages=index.queued_messages.copy(),
            unknown_records=index.unknown_records.copy(),
            chain=live.chain,
            live=live.items,
            earlier_files=contents.earlier_files,
            database=contents.database,
        )

    def _extend_live(self, file_format: Format) -> _LiveContext | None:
        """Reuse the last snapshot's live items and regroup only their end. Returns None if more may have changed."""
        previous, index = self._session, file_format.index
        if previous is None or len(previous.live) <= _ITEMS_TO_REGROUP:
            return None
        if previous.chain[0].parent in index.by_id:  # The chain may now reach further back.
            return None
        first_item = previous.live[-_ITEMS_TO_REGROUP]
        start = first_item.entries[0]
        if not is_round(first_item.key) or start.role is Role.RESULT or index.first_changed_line < start.line:
            return None
        start_position = len(previous.chain) - 1
        while start_position > 0 and previous.chain[start_position] is not start:
            start_position -= 1
        if start_position == 0:
            return None

        tail = _find_live(file_format, start)
        if not tail.items or tail.chain[0] is not start or not is_round(tail.items[0].key):
            return None
        if any(entry.reply and entry.reply.lines[0].line < start.line for entry in tail.chain):
            return None  # The entry belongs to a round that is not being regrouped.
        return _LiveContext(
            chain=[*previous.chain[:start_position], *tail.chain],
            items=[*previous.live[:-_ITEMS_TO_REGROUP], *tail.items],
        )


def _parse(line: bytes) -> object:
    """Return the line's JSON value, or None if it has none."""
    try:
        return safe_json.loads(line)
    except ValueError:
        return None


def _find_live(file_format: Format, start: Entry | None) -> _LiveContext:
    """Return the live context, from `start` on if that lies on the chain."""
    chain = file_format.chain(start)
    index = file_format.index
    return _LiveContext(chain, group(chain, as_sent(set(chain), len(index.compactions)), index.summaries))

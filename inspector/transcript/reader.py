"""Reads a transcript, and later only what was appended to it."""

import os
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import orjson

from inspector.errors import BadInput
from inspector.transcript import lines
from inspector.transcript.formats import detect
from inspector.transcript.formats.base import Format
from inspector.transcript.grouping import as_sent, group
from inspector.transcript.index import NOTHING_TOUCHED, Index
from inspector.transcript.model import Damage, Entry, Item, Role
from inspector.transcript.session import Session

Progress = Callable[[float], None]

_MOST_LINES_BEFORE_A_RECORD = 2_000
_FINGERPRINT_BYTES = 256
_LINES_BETWEEN_REPORTS = 1_024


def open_session(path: Path) -> Session:
    return Reader(path).read()


def open_as_it_was(path: Path, length: int) -> Session:
    """The session when its file had that many bytes."""
    with lines.open_transcript(path) as file:
        count = 0
        while file.tell() < length and file.readline(lines.MAX_LINE_BYTES):
            count += 1
    return Reader(path, most_lines=count).read()


def check_is_transcript(path: Path) -> None:
    """Raises as a whole read would, but reads only up to the first record."""
    try:
        Reader(path, most_lines=1).read()
    except BadInput:
        Reader(path, most_lines=_MOST_LINES_BEFORE_A_RECORD).read()


class Reader:
    def __init__(self, path: Path, start: int = 0, most_lines: int | None = None) -> None:
        """`start`, the offset of a line, skips the history before it; line numbers then count from there."""
        self._most_lines = most_lines
        self.path = path
        self._start = start
        self._lock = threading.Lock()
        self._reset()

    def _reset(self) -> None:
        self._format: Format | None = None
        self._damage: list[Damage] = []
        self._offset = self._start
        self._line = 0
        self._line_is_open = False  # the last record is whole, but its newline has not come
        self._unfinished = False
        self._fingerprint = b""
        self._inode = 0
        self._session: Session | None = None

    def read(self, progress: Progress | None = None) -> Session:
        """The session as it is now: the same object as last time if nothing has changed."""
        with self._lock, lines.open_transcript(self.path) as file:
            status = os.fstat(file.fileno())
            if (status.st_ino, self._read_fingerprint(file)) != (self._inode, self._fingerprint):
                self._reset()
            before = self._offset, self._unfinished
            file.seek(self._offset)
            self._consume(file, status.st_size, progress)
            self._inode, self._fingerprint = status.st_ino, self._read_fingerprint(file)
            if self._format is None:
                raise self._no_transcript()
            if self._session is None or before != (self._offset, self._unfinished):
                self._session = self._snapshot(self._format)
            return self._session

    def _no_transcript(self) -> BadInput:
        return BadInput(f"{self.path} is not a transcript: it has no Claude Code, pi or Codex record in UTF-8 JSONL")

    def _read_fingerprint(self, file: BinaryIO) -> bytes:
        """The last bytes that were read, which differ if the file was truncated or rewritten."""
        start = file.seek(max(self._start, self._offset - _FINGERPRINT_BYTES))
        return file.read(self._offset - start)

    def _consume(self, file: BinaryIO, size: int, progress: Progress | None) -> None:
        loads, add = orjson.loads, self._format.add if self._format else None
        offset, number = self._offset, self._line
        self._unfinished = False
        try:
            for line in islice(iter(partial(file.readline, lines.MAX_LINE_BYTES), b""), self._most_lines):
                try:
                    record = loads(line)
                except orjson.JSONDecodeError:
                    record = None
                if add and type(record) is dict and line[-1] == 10 and not self._line_is_open:
                    number += 1
                    add(record, number, offset, len(line), 0)
                elif self._take_unusual(line, record, number + (not self._line_is_open), offset):
                    number += not self._line_is_open
                    self._line_is_open = line[-1] != 10
                    add = self._format.add if self._format else None
                else:
                    self._unfinished = True
                    break
                offset += len(line)
                if progress and not number % _LINES_BETWEEN_REPORTS:
                    progress(offset / max(size, offset))
        finally:
            self._offset, self._line = offset, number

    def _take_unusual(self, line: bytes, record: object, number: int, offset: int) -> bool:
        """The first record, a damaged or blank line, or one without its newline. False: wait for its end."""
        finished = line[-1] == 10
        if not finished and len(line) == lines.MAX_LINE_BYTES:
            raise BadInput(f"{self.path}: line {number} is over the limit of {lines.MAX_LINE_BYTES >> 20} MiB")
        if self._format is None and number > _MOST_LINES_BEFORE_A_RECORD:
            raise self._no_transcript()
        texts, problems = ([], {}) if type(record) is dict else lines.salvage(line)
        records = [record] if type(record) is dict else [orjson.loads(text) for text in texts]
        if not finished and ("unreadable_line" in problems or not (records or problems)):
            return False
        if self._line_is_open and records:
            problems["joined_lines"] = "holds 2 records"
        self._damage += (Damage(kind, number, detail) for kind, detail in problems.items())
        for piece, each in enumerate(records):
            if self._format is None and (found := detect(each)):
                self._format = found()
            if self._format:
                self._format.add(each, number, offset, len(line), piece)
        return True

    def _snapshot(self, source: Format) -> Session:
        chain, live = self._extend_live(source) or self._walk_live(source, None)
        index = source.index
        index.earliest_touched = NOTHING_TOUCHED
        damage = sorted(self._damage + index.damage, key=lambda each: each.line)
        if self._unfinished:
            damage.append(Damage("half_written_line", self._line + (not self._line_is_open), "is only half written"))
        return Session(
            path=self.path,
            format=type(source),
            header=replace(index.header, title=source.title(), carried=dict(index.header.carried)),
            length=self._offset,
            entries=index.entries[:],
            by_id=index.by_id,
            rounds=index.rounds[:],
            contexts=index.contexts[:],
            turn_starts=index.turn_starts[:],
            summaries=index.summaries,
            compactions=index.compactions[:],
            microcompactions=index.microcompactions[:],
            damage=damage,
            chain=chain,
            live=live,
        )

    def _walk_live(self, source: Format, after: Entry | None) -> tuple[list[Entry], list[Item]]:
        chain = source.chain(after)
        index: Index = source.index
        return chain, group(chain, as_sent(set(chain), len(index.compactions)), index.summaries)

    def _extend_live(self, source: Format) -> tuple[list[Entry], list[Item]] | None:
        """The live context regrouped from its last rounds only, if nothing before them has changed."""
        old, index = self._session, source.index
        if old is None or old.by_id is not index.by_id or not old.chain or old.chain[0].parent in index.by_id:
            return None
        settled = len(old.live) - 3
        if settled < 1 or (first := old.live[settled].entries[0]).role is Role.RESULT:
            return None
        if old.live[settled].key <= 0 or index.earliest_touched < first.line:
            return None
        cut = next((at for at in range(len(old.chain) - 1, 0, -1) if old.chain[at] is first), 0)
        if not cut:
            return None
        chain, live = self._walk_live(source, first)
        begun_earlier = any(item.reply and item.reply.lines[0].line < first.line for item in live)
        if not live or chain[0] is not first or live[0].key <= 0 or begun_earlier:
            return None
        return [*old.chain[:cut], *chain], [*old.live[:settled], *live]

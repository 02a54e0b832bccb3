"""A frozen view of a transcript at one length."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.errors import Refused
from inspector.transcript import lines
from inspector.transcript.grouping import as_recorded, group
from inspector.transcript.index import Header
from inspector.transcript.model import Body, Compaction, Damage, Entry, Item, Microcompaction, Record, Round

if TYPE_CHECKING:
    from inspector.transcript.formats.base import Format

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True, eq=False)
class Session:
    path: Path
    format: type[Format]
    header: Header
    length: int  # bytes read; a half-written last line is not among them
    entries: Sequence[Entry]  # in file order
    by_id: Mapping[str, Entry]
    rounds: Sequence[Round]  # round N is rounds[N - 1]
    contexts: Sequence[int]  # of each round as measured, else 0
    turn_starts: Sequence[int]  # the first round of each turn
    summaries: Mapping[Entry, int]
    compactions: Sequence[Compaction]
    microcompactions: Sequence[Microcompaction]
    damage: Sequence[Damage]
    chain: Sequence[Entry]  # the live branch, from its root to the leaf
    live: Sequence[Item]  # what the client would send, in order

    @property
    def id(self) -> str:
        """The client goes by the file's name; a renamed file still has the id in its records."""
        stem = self.path.stem
        return stem if UUID.fullmatch(stem) else self.header.session_id or stem

    @property
    def title(self) -> str:
        return self.header.title or self.header.first_prompt or self.id

    @property
    def model(self) -> str:
        """The model of the last real reply."""
        if self.rounds:
            return self.rounds[next((item.key for item in reversed(self.live) if item.key > 0), 0) - 1].model
        return self.header.provenance.model if self.header.provenance else ""

    @cached_property
    def peak(self) -> int:
        return max(self.contexts, default=0)

    @cached_property
    def live_items(self) -> dict[int, Item]:
        return dict(zip(map(itemgetter(0), self.live), self.live, strict=True))

    @cached_property
    def recorded(self) -> list[Item]:
        """Everything in file order: history, abandoned branches and copies too."""
        return group(self.entries, as_recorded, self.summaries)

    @cached_property
    def originals(self) -> dict[int, Item]:
        """Each item as it was first recorded, with any abandoned prompts that precede its reply."""
        return {item.key: item for item in reversed(self.recorded)}

    def item(self, key: int) -> Item:
        """The item as it would be sent if it is live, else as it was first recorded."""
        return self.live_items.get(key) or self.originals[key]

    def for_reading(self, key: int) -> Item:
        """Like `item`, but with the abandoned prompts before its reply, and without grouping the whole file."""
        live = self.live_items.get(key)
        if key <= 0 or (live and live.reply is not self.rounds[key - 1].reply):
            return self.item(key)
        first = self.rounds[key - 2].reply.lines[0].line if key > 1 else 0
        last = self.rounds[key].reply.lines[0].line if key < len(self.rounds) else self.entries[-1].line
        start, end = (bisect_left(self.entries, line, key=lambda entry: entry.line) for line in (first, last + 1))
        return next(item for item in group(self.entries[start:end], as_recorded, self.summaries) if item.key == key)

    def compaction_of(self, entry: Entry) -> Compaction | None:
        """The last one at or before the entry."""
        return next((each for each in reversed(self.compactions) if each.entry.line <= entry.line), None)

    def round_before(self, number: int) -> int:
        """The round that this one went on from, which after a rewind is not the one before it; 0 if none."""
        entry, seen = self.rounds[number - 1].reply.lines[0], set()
        while (parent := self.by_id.get(entry.parent or "")) and parent not in seen:
            if parent.reply and parent.reply.number < number:
                return parent.reply.number
            seen.add(entry := parent)
        return 0

    def read(self, entries: Iterable[Entry]) -> Iterator[tuple[Entry, list[Body]]]:
        """The content of the entries, one body for each block."""
        for entry, record in self.records(entries):
            yield entry, self.format.bodies(record, entry)

    def records(self, entries: Iterable[Entry], exact: bool = False) -> Iterator[tuple[Entry, Record]]:
        """Raw records, to show as JSON or for the format's own code."""
        with lines.open_transcript(self.path) as file:
            for entry in entries:
                file.seek(entry.offset)
                try:
                    record = lines.record_at(file.read(entry.length), entry.piece, exact)
                except (IndexError, RecursionError):
                    record = None
                if not isinstance(record, dict) or not self.format.is_record_of(record, entry):
                    raise Refused(f"line {entry.line} of {self.path} can no longer be read; open the file again")
                yield entry, record

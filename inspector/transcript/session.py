"""A snapshot of a transcript at one length, which never changes.

A round is one request to the model, and an entry is one record without its text. An item is a group of entries that is
kept or summarised together: a round, a summary, or the prompt not yet answered. Live items are those that the client
would send if the session were resumed now. All others are history.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path

from inspector.errors import Refused
from inspector.notices import Notice
from inspector.transcript import lines
from inspector.transcript.chain import walk_parents
from inspector.transcript.formats.base import Format
from inspector.transcript.grouping import as_recorded, group
from inspector.transcript.index import Header
from inspector.transcript.model import (
    UUID,
    Body,
    Compaction,
    Damage,
    Entry,
    Item,
    Microcompaction,
    QueuedMessage,
    Record,
    Round,
    UnknownRecord,
    is_round,
)
from inspector.transcript.redaction import redact_body
from inspector.transcript.session_view import DatabaseSession
from inspector.transcript.storage.base import Storage

_RECENT_ENTRIES = 200


@dataclass(frozen=True, eq=False)
class Session:
    """What a `Reader` found in a transcript. Text is not held here, and `read` fetches it from the file."""

    path: Path  # for a session in a database, this is a name and no file
    storage: Storage
    format: type[Format]
    header: Header
    length: int  # the offset up to which it was read, which leaves out a half-written last line
    entries: Sequence[Entry]  # in file order
    by_id: Mapping[str, Entry]
    rounds: Sequence[Round]  # round N is rounds[N - 1]
    contexts: Sequence[int]  # the tokens that each round read; 0 if not measured
    turn_starts: Sequence[int]  # the number of each turn's first round
    summaries: Mapping[Entry, int]  # the key of each summary's item
    compactions: Sequence[Compaction]
    microcompactions: Sequence[Microcompaction]
    damage: Sequence[Damage]
    chain: Sequence[Entry]  # the live branch, from its root to the leaf
    live: Sequence[Item]  # what the client would send, in order
    queued_messages: Sequence[QueuedMessage] = ()
    unknown_records: Sequence[UnknownRecord] = ()
    earlier_files: tuple[Path, ...] = ()  # those that the session continues; their entries have negative offsets
    database: DatabaseSession | None = None
    redactions: tuple[str, ...] = ()  # `read` takes these texts out of all that it returns

    def redacted(self, secrets: Sequence[str]) -> "Session":
        """Return this snapshot as it reads without these texts, so that nothing made from it can hold a part of one."""
        redactions = tuple(dict.fromkeys((*self.redactions, *filter(None, secrets))))
        return self if redactions == self.redactions else replace(self, redactions=redactions)

    @property
    def short_id(self) -> str:
        """The start of the id, which is enough to name the session to a command."""
        return self.id[:8] if UUID.fullmatch(self.id) else ""

    @property
    def id(self) -> str:
        """The session's id. That is the file's name if it looks like an id, or else the id in the records."""
        stem = self.path.name if self.database else lines.stem_of(self.path)
        if self.database or UUID.fullmatch(stem):
            return stem
        return self.header.session_id or stem

    @property
    def title(self) -> str:
        """The recorded title, or else the start of the first prompt, or else the id."""
        return self.header.title or self.header.first_prompt or self.id

    @cached_property
    def model(self) -> str:
        """The model of the last live round, or else of the last round, or else the one that inspector wrote down.

        A model that the user has switched to since the last round comes before all of these.
        """
        if self.rounds and self.header.selected_model_line > self.rounds[-1].reply.lines[0].line:
            choices = [
                entry for entry in self.chain[-_RECENT_ENTRIES:] if entry.line == self.header.selected_model_line
            ]
            if choices and not choices[0].original_id and self.header.selected_model:
                return self.format.without_options(self.header.selected_model)
        for item in reversed(self.live):
            if is_round(item.key):
                return self.rounds[item.key - 1].model
        if self.rounds:
            return self.rounds[-1].model
        return self.header.provenance.model if self.header.provenance else ""

    @property
    def last_boundary_line(self) -> int:
        """The line of the record that marks the last compaction, or 0 if there was none."""
        return self.compactions[-1].entry.line if self.compactions else 0

    @cached_property
    def peak(self) -> int:
        """The most tokens that any round read."""
        return max(self.contexts, default=0)

    @cached_property
    def live_items(self) -> dict[int, Item]:
        """The live items by key."""
        return {item.key: item for item in self.live}

    @cached_property
    def recorded(self) -> list[Item]:
        """Every item in file order, including history, abandoned branches and copies."""
        return group(self.entries, as_recorded, self.summaries)

    @cached_property
    def originals(self) -> dict[int, Item]:
        """Each item by key as it was first recorded, with any abandoned prompts that precede its reply."""
        return {item.key: item for item in reversed(self.recorded)}

    def item(self, key: int) -> Item:
        """Return an item as it would be sent if it is live, or else as it was first recorded. Raises `KeyError`."""
        return self.live_items.get(key) or self.originals[key]

    def with_queued(self, item: Item) -> Item:
        """Return the item with the messages that the model read in that round, but that only the queue recorded."""
        queued = self._queued_by_round.get(item.key)
        if not queued:
            return item
        # A write may have made an ordinary record of such a message, with the same time.
        times = {entry.timestamp for entry in item.entries if entry.opens_round}
        missing = [message for message in queued if message.entry.timestamp not in times]
        reply_line = self.rounds[item.key - 1].reply.lines[0].line
        before = [message.entry for message in missing if message.delivered_line < reply_line]
        after = [message.entry for message in missing if message.delivered_line >= reply_line]
        # `lead` is the position at which the round's reply, or the summary itself, starts.
        return Item(item.key, (*before, *item.entries, *after), item.lead + len(before))

    @cached_property
    def _queued_by_round(self) -> dict[int, list[QueuedMessage]]:
        """A message belongs to the first round after its delivery, or to the last round until there is one."""
        by_round: dict[int, list[QueuedMessage]] = {}
        for message in self.queued_messages if self.rounds else ():
            by_round.setdefault(self.round_at_line(message.delivered_line), []).append(message)
        return by_round

    def round_at_line(self, line: int) -> int:
        """Return the number of the first round whose reply comes after this line, or else that of the last round."""
        earlier = bisect_left(self.rounds, line, key=lambda round_: round_.reply.lines[0].line)
        return min(earlier + 1, len(self.rounds))

    def for_reading(self, key: int) -> Item:
        """Return an item to show to the user, with its queued messages and with the abandoned prompts before it."""
        return self.with_queued(self.with_abandoned_prompts(key))

    def with_abandoned_prompts(self, key: int) -> Item:
        """Return an item with every prompt that the file has since the round before it."""
        if not is_round(key):
            return self.item(key)
        live_item = self.live_items.get(key)
        if live_item and live_item.reply is not self.rounds[key - 1].reply:  # What is live is a copy of the round.
            return live_item
        # Grouping only the entries between the neighbouring replies spares grouping the whole file.
        first_line = self.rounds[key - 2].reply.lines[0].line if key > 1 else 0
        last_line = self.rounds[key].reply.lines[0].line if key < len(self.rounds) else self.entries[-1].line
        start = bisect_left(self.entries, first_line, key=attrgetter("line"))
        end = bisect_left(self.entries, last_line + 1, key=attrgetter("line"))
        return next(item for item in group(self.entries[start:end], as_recorded, self.summaries) if item.key == key)

    def compaction_of(self, entry: Entry) -> Compaction | None:
        """Return the last compaction at or before the entry, if there is one."""
        for compaction in reversed(self.compactions):
            if compaction.entry.line <= entry.line:
                return compaction
        return None

    def round_before(self, number: int) -> int:
        """Return the round that a round went on from, or 0 if none. After a rewind that is not `number - 1`."""
        for entry in walk_parents(self.rounds[number - 1].reply.lines[0], self.by_id):
            if entry.reply and entry.reply.number < number:
                return entry.reply.number
        return 0

    @property
    def storage_notices(self) -> list[Notice]:
        """What the user should know about where the session is kept."""
        if replaced := self.about_being_replaced():
            return replaced
        if self.earlier_files and self.damage:
            text = f"Lines are numbered from the start of {self.earlier_files[0].name}, which this session continues."
            return [Notice("lines_of_earlier_files", text)]
        return []

    def about_being_replaced(self) -> list[Notice]:
        """Return a warning if the client has left this session for another, which holds any newer work."""
        if self.database and self.database.key and not self.database.is_current:
            return [Notice("session_replaced", f"warning: {self.database.key} has gone on in another session")]
        if current := self.format.continued_in(self):
            text = f"warning: this file was left behind by a revert, and lacks the newer work in {current}"
            return [Notice("session_replaced", text)]
        return []

    def subagent_path(self, agent_id: str) -> Path | None:
        """Return the transcript of one of the session's subagents, or None if it is not there."""
        return self.storage.session_with_key(agent_id) or self.format.subagent_path(self, agent_id)

    def read(self, entries: Iterable[Entry]) -> Iterator[tuple[Entry, list[Body]]]:
        """Yield each entry with its content, one body for each block. Raises as `records` does."""
        for entry, record in self.records(entries):
            bodies = self.format.bodies(record, entry)
            yield entry, [redact_body(body, self.redactions) for body in bodies] if self.redactions else bodies

    def records(self, entries: Iterable[Entry], exact: bool = False) -> Iterator[tuple[Entry, Record]]:
        """Yield each entry with its record, freshly parsed from the file. `exact` keeps integers over 64 bits exact.

        Raises `Refused` if the file has gone, or was rewritten since this snapshot was taken.
        """
        with self.storage.open() as contents:
            for entry in entries:
                try:
                    record = lines.record_at(contents.line_at(entry.offset, entry.length), entry.piece, exact)
                except IndexError:
                    record = None
                if not isinstance(record, dict) or not self.format.is_record_of(record, entry):
                    raise Refused(f"line {entry.line} of {self.path} can no longer be read; open the file again")
                yield entry, record

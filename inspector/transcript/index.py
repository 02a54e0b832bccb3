"""Gathers the entries (slim records) of one transcript as they are read, and works out its rounds.

A round is one request to the model. Its reply may be spread over several records, and the results of its tool calls
follow in more. The index numbers the rounds and pairs each result with its call.

A snapshot (`Session`) holds the index's own entries and replies, and must never change. So when a later record adds to
a reply that a snapshot has, the index replaces that reply and its entries with copies, and changes those. Whoever needs
an entry across reads therefore keeps its id, and looks it up in `by_id`.
"""

from bisect import bisect_left
from copy import copy as shallow_copy
from dataclasses import dataclass, field
from operator import attrgetter

from msgspec.structs import replace

from inspector.refusals import StatedLimit, too_long
from inspector.transcript.model import (
    Block,
    BlockKind,
    Compaction,
    Damage,
    Entry,
    Microcompaction,
    QueuedMessage,
    Reply,
    Role,
    Round,
    UnknownRecord,
)
from inspector.transcript.provenance import Origin, Provenance, Seal, read_stamp
from inspector.usage import Request, Usage

_PAST_THE_LAST_LINE = 2**62
_BEFORE_THE_FIRST_OFFSET = -(2**62)
# Looking a member up on an enum costs as much as a function call, and `add` runs for every record.
_RESULT, _SUMMARY = Role.RESULT, Role.SUMMARY


@dataclass(slots=True)
class Header:
    """What the file says about the session as a whole."""

    session_id: str = ""
    cwd: str = ""  # the folder that the session started in
    title: str = ""
    first_prompt: str = ""  # only its start
    version: str = ""  # of the client
    format_version: int = 0  # of the file's format, if the file states one
    client: str = ""  # the client's name, if the file shows that it is not the format's usual one
    window: int = 0  # the model's context window in tokens, if the file states or implies it
    selected_model: str = ""  # the model that the client last noted as chosen, to which `window` belongs
    selected_model_line: int = 0  # where that choice was first noted
    stated_limits: tuple[StatedLimit, ...] = ()  # from the API's refusals of requests that were too long
    side_requests: list[Request] = field(default_factory=list)  # paid for, but no rounds: a summary, a subagent
    subagent: bool = False  # the file is a subagent's, not a session of its own
    provenance: Provenance | None = None  # describes inspector's last write to the file
    provenance_line: int = 0
    created_by: Provenance | None = None  # describes the write that made the file, if inspector made it
    seal: Seal | None = None  # closes inspector's last finished write
    seal_line: int = 0
    leaf_line: int = 0  # of the last record that chose a branch to resume
    rewind_line: int = 0  # of the last such record that shows the choice to be the user's own
    missing_kept_records: int = 0  # records that the last compaction keeps by reference, and that the file lacks
    stale_rounds: frozenset[int] = frozenset()  # live rounds that read something which the client has since taken out
    discovered_tools: frozenset[str] = frozenset()  # tools that the model has loaded on demand
    carried: dict[str, Entry] = field(default_factory=dict)  # by type, the last settings record; a write repeats these


class Index:
    """The entries of one file and what follows from them. A `Format` feeds it, and a `Reader` takes snapshots."""

    def __init__(self) -> None:
        self.header = Header()
        self.entries: list[Entry] = []  # in file order
        self.by_id: dict[str, Entry] = {}
        self.rounds: list[Round] = []
        self.contexts: list[int] = []  # the tokens that each round read; 0 if not measured
        self.turn_starts: list[int] = []  # the number of each turn's first round
        self.summaries: dict[Entry, int] = {}  # each summary's key: -1, -2, …
        self.compactions: list[Compaction] = []
        self.microcompactions: list[Microcompaction] = []
        self.damage: list[Damage] = []
        self.queued_messages: list[QueuedMessage] = []
        self.unknown_records: list[UnknownRecord] = []
        self.first_changed_line = 0  # What the last snapshot holds from before this line is still true.

        self._first_entry_ids: dict[str, str] = {}  # by reply id, the first entry of that reply's latest appearance
        self._calls: dict[str, tuple[str, Block]] = {}  # by call id, the id of the call's entry, and its block
        self._early_results: dict[str, tuple[str, Block]] = {}  # the same for results whose call has not come yet
        self._prompt: Entry | None = None  # the prompt that waits for a reply
        self._last_command = ""  # If the model answers it before any prompt, it names the session.
        self._last_shared_offset = _BEFORE_THE_FIRST_OFFSET  # of the last entry that a snapshot holds
        self._copied_replies: set[Reply] = set()  # the copies made since the last snapshot

    def add(self, entry: Entry) -> None:
        """Add any entry that is not part of a reply."""
        self.entries.append(entry)
        self.by_id[entry.id] = entry
        role = entry.role
        if role is _RESULT:
            for block in entry.blocks:
                if block.call_id:
                    self._pair_with_call(entry, block)
        elif role is _SUMMARY and entry.blocks:
            self.summaries[entry] = -len(self.summaries) - 1
        elif entry.opens_round:
            self._note_prompt(entry)
        elif entry.blocks and entry.blocks[0].kind is BlockKind.ERROR:
            self.note_error(entry, entry.blocks[0].target)

    def note_error(self, entry: Entry, text: str) -> None:
        """Note the limit on the context that the text of an API error states, if it does."""
        if (refusal := too_long(text)) and refusal.limit:
            self.header.stated_limits += (StatedLimit(refusal.limit, entry.line, len(self.rounds)),)

    def add_reply(self, entry: Entry, reply_id: str, model: str, usage: Usage | None, has_own_id: bool = True) -> None:
        """Add one record of a reply. Records with the same `reply_id` are one round, whose usage is the last given.

        `has_own_id` is false where the format gives replies no id, and its reader has made one up.
        """
        self.entries.append(entry)
        self.by_id[entry.id] = entry
        first_entry_id = self._first_entry_ids.get(reply_id)
        if first_entry_id is None:
            reply = self._start_round(entry, reply_id if has_own_id else None, model, usage)
            self._first_entry_ids[reply_id] = entry.id
        else:
            reply = self._reply_to_change(first_entry_id)
            if reply.compactions_before == len(self.compactions):
                reply.lines.append(entry)
            else:  # The round is repeated after a boundary.
                reply = Reply(reply.number, len(self.compactions), [entry], [])
                self._first_entry_ids[reply_id] = entry.id
            known = self.rounds[reply.number - 1]
            if usage and (usage != known.usage or model != known.model):
                self.rounds[reply.number - 1] = known._replace(model=model, usage=usage)
                self.contexts[reply.number - 1] = usage.context
        self._prompt = None
        entry.reply = reply
        if usage:
            reply.has_usage = True
        for block in entry.blocks:
            if block.call_id:
                reply.has_calls = True
                self._calls[block.call_id] = entry.id, block
                if block.call_id in self._early_results:
                    self._pair_early_result(block.call_id)

    def note_reused_id(self, recorded_id: str) -> None:
        """Record that the file gives the newest round an id that an earlier round had."""
        self.rounds[-1] = self.rounds[-1]._replace(recorded_id=recorded_id)

    def reply_that_called(self, call_id: str) -> Reply | None:
        """Return the latest appearance of the reply that made a call, or None if no reply made it."""
        known_call = self._calls.get(call_id)
        return self.by_id[known_call[0]].reply if known_call else None

    def add_duplicate(self, entry: Entry) -> None:
        """Record as damage an entry whose id is taken. Only the first record with an id is indexed."""
        detail = f"repeats the id of line {self.by_id[entry.id].line}"
        self.damage.append(Damage("duplicate_uuid", entry.line, detail, entry))

    def add_compaction(self, entry: Entry, trigger: str | None, pre_tokens: int) -> None:
        """Record that the entry marks a compaction. The entry itself must still be added."""
        self.compactions.append(Compaction(trigger, pre_tokens, len(self.rounds), entry))
        self.first_changed_line = 0

    def add_stamp(self, value: object, entry: Entry) -> None:
        """Take note of what inspector wrote on the entry's record. A value that is no stamp is ignored."""
        stamp = read_stamp(value)
        if isinstance(stamp, Origin):
            entry.origin = stamp
        elif isinstance(stamp, Seal):
            self.header.seal = stamp
            self.header.seal_line = entry.line
        elif isinstance(stamp, Provenance):
            self.header.provenance = stamp
            self.header.provenance_line = entry.line
            if not stamp.appended:
                self.header.created_by = stamp

    def entry_to_change(self, entry_id: str) -> Entry:
        """Return a message's entry that no snapshot holds, for a format in which later records edit earlier ones."""
        known = self.by_id[entry_id]
        self.first_changed_line = 0
        if known.reply:
            self._reply_to_change(entry_id)
            return self.by_id[entry_id]
        copy = self._replace_with_copy(known)
        if known in self.summaries:
            self.summaries = {copy if entry is known else entry: key for entry, key in self.summaries.items()}
        if self._prompt is known:
            self._prompt = copy
        for position, round_ in enumerate(self.rounds):
            if round_.prompt is known:
                self.rounds[position] = round_._replace(prompt=copy)
        return copy

    def copy(self) -> "Index":
        """Return an index that stays as this one is now, for a format in which later records can be taken back."""
        self.mark_shared()
        self.first_changed_line = 0
        twin = Index()
        vars(twin).update({name: shallow_copy(value) for name, value in vars(self).items()})
        twin.header.carried = self.header.carried.copy()
        return twin

    def mark_shared(self) -> None:
        """Note that a snapshot now holds every entry and reply, so that none of them is changed from here on."""
        self._last_shared_offset = self.entries[-1].offset if self.entries else _BEFORE_THE_FIRST_OFFSET
        self._copied_replies.clear()
        self.first_changed_line = _PAST_THE_LAST_LINE

    def _start_round(self, entry: Entry, round_id: str | None, model: str, usage: Usage | None) -> Reply:
        reply = Reply(len(self.rounds) + 1, len(self.compactions), [entry], [])
        if self._prompt or not self.turn_starts:
            self.turn_starts.append(reply.number)
            self.header.first_prompt = self.header.first_prompt or self._last_command
        self.contexts.append(usage.context if usage else 0)
        self.rounds.append(Round(reply.number, round_id, model, usage, reply, len(self.turn_starts), self._prompt))
        return reply

    def _note_prompt(self, entry: Entry) -> None:
        for block in entry.blocks:
            if block.kind is BlockKind.USER:
                self._prompt = entry
                self.header.first_prompt = self.header.first_prompt or block.target
            elif block.kind is BlockKind.COMMAND:
                self._prompt = self._prompt or entry
                self._last_command = block.target

    def _pair_with_call(self, entry: Entry, result: Block) -> None:
        """Give a result the description of its call, and add its entry to the reply that made the call."""
        known_call = self._calls.get(result.call_id)
        if known_call is None:
            self._early_results[result.call_id] = entry.id, result
            return
        call_entry_id, call = known_call
        result.tool = call.tool
        result.action = call.action
        result.target = call.target
        result.partial = call.partial
        result.more_targets = call.more_targets
        if entry.reply is None:
            entry.reply = self._reply_to_change(call_entry_id)
            entry.reply.results.append(entry)

    def _pair_early_result(self, call_id: str) -> None:
        """Pair a result that stands before its call in the file. It works on copies, as a snapshot may hold it."""
        entry_id, shared_block = self._early_results.pop(call_id)
        if self.by_id[entry_id].reply:  # Another of its blocks is paired already.
            self._reply_to_change(entry_id)
        else:
            self._replace_with_copy(self.by_id[entry_id])
        entry = self.by_id[entry_id]
        result = replace(shared_block)
        entry.blocks = tuple(result if block is shared_block else block for block in entry.blocks)
        self._pair_with_call(entry, result)

    def _reply_to_change(self, entry_id: str) -> Reply:
        """Return the reply that an entry belongs to, having first replaced it with a copy if a snapshot holds it."""
        reply = self.by_id[entry_id].reply
        assert reply is not None
        if reply.lines[0].offset > self._last_shared_offset or reply in self._copied_replies:
            return reply
        copy = replace(
            reply,
            lines=[self._replace_with_copy(entry) for entry in reply.lines],
            results=[self._replace_with_copy(entry) for entry in reply.results],
        )
        for entry in copy.lines + copy.results:
            entry.reply = copy
        known = self.rounds[reply.number - 1]
        if known.reply is reply:
            self.rounds[reply.number - 1] = known._replace(reply=copy)
        self._copied_replies.add(copy)
        return copy

    def _replace_with_copy(self, entry: Entry) -> Entry:
        copy = replace(entry)
        start_of_line = bisect_left(self.entries, entry.line, key=attrgetter("line"))
        self.entries[self.entries.index(entry, start_of_line)] = copy
        self.by_id[entry.id] = copy
        # Damage is in the order of the file, so only that of this line and later ones can name the entry.
        for position in range(bisect_left(self.damage, entry.line, key=attrgetter("line")), len(self.damage)):
            if self.damage[position].entry is entry:
                self.damage[position] = self.damage[position]._replace(entry=copy)
        self.first_changed_line = min(self.first_changed_line, entry.line)
        return copy

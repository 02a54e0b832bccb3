"""The slim records of one file, gathered as they arrive."""

from dataclasses import dataclass, field

from inspector.transcript.model import Block, BlockKind, Compaction, Damage, Entry, Microcompaction, Reply, Role, Round
from inspector.transcript.provenance import Origin, Provenance, Seal, read_stamp
from inspector.usage import Usage

NOTHING_TOUCHED = 2**62


@dataclass(slots=True)
class Header:
    """What the file says about the session as a whole."""

    session_id: str = ""
    cwd: str = ""
    title: str = ""
    first_prompt: str = ""
    version: str = ""
    client: str = ""  # if the file shows that it is not the format's usual one
    window: int = 0  # if the file states or implies it
    subagent: bool = False
    provenance: Provenance | None = None  # of our last write
    provenance_line: int = 0
    created_by: Provenance | None = None  # of the write that made this file
    seal: Seal | None = None
    seal_line: int = 0
    leaf_line: int = 0  # of the last record that chose a branch
    missing_kept_records: int = 0  # records that the last compaction keeps by reference, and that the file lacks
    discovered_tools: frozenset[str] = frozenset()
    carried: dict[str, Entry] = field(default_factory=dict)  # the last of each kind of record that a write repeats


class Index:
    """A format's reader feeds this; it numbers the rounds and pairs calls with results."""

    def __init__(self) -> None:
        self.header = Header()
        self.entries: list[Entry] = []
        self.by_id: dict[str, Entry] = {}
        self.rounds: list[Round] = []
        self.contexts: list[int] = []
        self.turn_starts: list[int] = []
        self.summaries: dict[Entry, int] = {}
        self.compactions: list[Compaction] = []
        self.microcompactions: list[Microcompaction] = []
        self.damage: list[Damage] = []
        self.earliest_touched = NOTHING_TOUCHED  # line of the oldest reply that has grown since the last snapshot
        self._replies: dict[str, Reply] = {}
        self._calls: dict[str, tuple[Reply, Block]] = {}
        self._early_results: dict[str, tuple[Entry, Block]] = {}
        self._prompt: Entry | None = None

    def add(self, entry: Entry) -> None:
        """Any entry but a line of a reply."""
        self.entries.append(entry)
        self.by_id[entry.id] = entry
        role = entry.role
        if role is _RESULT:
            for block in entry.blocks:
                if block.call_id:
                    self._pair(entry, block)
        elif role is _SUMMARY and entry.blocks:
            self.summaries[entry] = -len(self.summaries) - 1
        elif entry.opens_round:
            self._note_prompt(entry)

    def add_reply(self, entry: Entry, reply_id: str, model: str, usage: Usage | None, named: bool = True) -> None:
        """A line of a reply. Lines with the same `reply_id` are one round, whose usage is the last one given.

        `named` is false where the format gives rounds no id, and the reader has made one up.
        """
        self.entries.append(entry)
        self.by_id[entry.id] = entry
        reply, compactions_before = self._replies.get(reply_id), len(self.compactions)
        if reply is None:
            reply = self._replies[reply_id] = Reply(len(self.rounds) + 1, compactions_before, [entry], [])
            if self._prompt or not self.turn_starts:
                self.turn_starts.append(reply.number)
            self.contexts.append(usage.context if usage else 0)
            shown_id = reply_id if named else None
            self.rounds.append(Round(reply.number, shown_id, model, usage, reply, len(self.turn_starts), self._prompt))
        else:
            if reply.compactions_before == compactions_before:
                reply.lines.append(entry)
                self._touch(reply)
            else:
                reply = self._replies[reply_id] = Reply(reply.number, compactions_before, [entry], [])
            known = self.rounds[reply.number - 1]
            if usage is not known.usage and usage:
                self.rounds[reply.number - 1] = Round(known.number, known.id, model, usage, *known[4:])
                self.contexts[reply.number - 1] = usage.context
        self._prompt = None
        entry.reply = reply
        if usage:
            reply.has_usage = True
        for block in entry.blocks:
            if block.call_id:
                reply.has_calls = True
                self._calls[block.call_id] = reply, block
                if self._early_results and block.call_id in self._early_results:
                    self._pair(*self._early_results.pop(block.call_id))

    def add_duplicate(self, entry: Entry) -> None:
        """The first record with an id counts."""
        detail = f"repeats the id of line {self.by_id[entry.id].line}"
        self.damage.append(Damage("duplicate_uuid", entry.line, detail, entry))

    def add_compaction(self, entry: Entry, trigger: str | None, pre_tokens: int) -> None:
        self.compactions.append(Compaction(trigger, pre_tokens, len(self.rounds), entry))
        self.earliest_touched = 0

    def add_stamp(self, value: object, entry: Entry) -> None:
        stamp = read_stamp(value)
        if isinstance(stamp, Origin):
            entry.origin = stamp
        elif isinstance(stamp, Seal):
            self.header.seal, self.header.seal_line = stamp, entry.line
        elif stamp:
            self.header.provenance, self.header.provenance_line = stamp, entry.line
            if not stamp.appended:
                self.header.created_by = stamp

    def _pair(self, entry: Entry, result: Block) -> None:
        found = self._calls.get(result.call_id)
        if found is None:
            self._early_results[result.call_id] = entry, result
            return
        reply, call = found
        result.tool, result.action, result.target, result.partial = call.tool, call.action, call.target, call.partial
        result.more_targets = call.more_targets
        if entry.reply is None:
            entry.reply = reply
            reply.results.append(entry)
            self._touch(reply)

    def _touch(self, reply: Reply) -> None:
        line = reply.lines[0].line
        if line < self.earliest_touched:
            self.earliest_touched = line

    def _note_prompt(self, entry: Entry) -> None:
        for block in entry.blocks:
            if block.kind is BlockKind.USER:
                self._prompt = entry
                self.header.first_prompt = self.header.first_prompt or block.target
            elif block.kind is BlockKind.COMMAND and self._prompt is None:
                self._prompt = entry


# Looking a member up on an enum costs as much as a function call, and `add` runs for every record.
_RESULT, _SUMMARY = Role.RESULT, Role.SUMMARY

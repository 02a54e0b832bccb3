"""Indexes the entries of pi and OpenClaw: format 1 is a list, formats 2 and 3 are a tree."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from inspector.transcript import provenance
from inspector.transcript.formats.base import ClientLimits, Format, Serialiser, as_count, as_dict, as_text, placed_id
from inspector.transcript.formats.claude.blocks import content_of
from inspector.transcript.formats.pi import blocks, home
from inspector.transcript.model import PREVIEW_CHARS, Block, BlockKind, Body, Damage, Entry, Record, Role
from inspector.usage import Usage

if TYPE_CHECKING:
    from inspector.config import Config
    from inspector.transcript.formats.record_editor import RecordEditor
    from inspector.transcript.session import Session

# The `customType`s of entries that we write.
BOUNDARY, SUMMARY = "inspector.boundary", "inspector.summary"
SETTINGS = ("model_change", "thinking_level_change")


class Pi(Format):
    name = "pi"
    records_window = False
    client = "pi"
    harmless = frozenset({"missing_result", "empty_text", "stale_usage"})
    needs_header = True

    def __init__(self) -> None:
        super().__init__()
        self._last: Entry | None = None
        self._listed: list[str] = []  # the id of every record, which format 1 counts in
        self._version = 0  # until the header is read
        self._first_kept: dict[Entry, str] = {}  # for each compaction
        self._round_ids: dict[str, str] = {}  # by the id of a reply or of a copy of it
        self._last_usage: Usage | None = None

    @staticmethod
    def recognises(record: Record) -> bool:
        match record.get("type"):
            case "session":
                return "id" in record
            case "message":
                return "role" in as_dict(record.get("message"))
            case "compaction":
                return "tokensBefore" in record
        return "customType" in record

    def add(self, record: Record, line: int, offset: int, length: int, piece: int) -> None:
        index, kind, own_id = self.index, as_text(record.get("type")), as_text(record.get("id"))
        if kind == "session":
            self._listed.append("")
            self._add_header(record)
            return
        parent = as_text(record.get("parentId")) if own_id else self._last and self._last.id
        entry_id, timestamp = own_id or placed_id(offset, piece), as_text(record.get("timestamp"))
        entry = Entry(line, offset, length, piece, entry_id, parent or None, timestamp)
        self._listed.append(entry.id)
        if entry.id in index.by_id:
            index.add_duplicate(entry)
            return
        if self._version > 1 and not own_id:
            index.damage.append(Damage("missing_uuid", line, "is an entry with no id", entry))
        if provenance.KEY in record:
            index.add_stamp(record[provenance.KEY], entry)
        if kind == "leaf" or as_text(record.get("customType")).startswith(("openclaw", "model-snapshot")):
            index.header.client = home.OPENCLAW
        if kind != "leaf":
            self._last = entry
        message = blocks.holder(record)
        if message.get("role") == "assistant":
            self._add_assistant(message, entry, bool(own_id))
            return
        if kind in ("message", "custom_message"):
            self._describe_message(message, entry)
        else:
            self._describe_other(kind, record, entry)
        index.add(entry)

    def _add_header(self, record: Record) -> None:
        header = self.index.header
        if not self._version:
            self._version = as_count(record.get("version")) or 1
            header.session_id, header.cwd = as_text(record.get("id")), as_text(record.get("cwd"))

    def _add_assistant(self, message: Record, entry: Entry, named: bool) -> None:
        raw, stop, model = as_dict(message.get("usage")), message.get("stopReason"), as_text(message.get("model"))
        usage = Usage(*(as_count(raw.get(key)) for key in ("input", "cacheWrite", "cacheRead", "output")))
        measured = usage.context > 0 and not (message.get("api") == "cli" and usage == self._last_usage)
        copied = entry.origin.uuid if entry.origin and entry.origin.usage else ""
        if stop not in blocks.CUT_SHORT:
            entry.role, entry.blocks = Role.STAND_IN, tuple(map(blocks.reply_block, content_of(message)))
        elif stop == "error" or measured or copied:
            entry.blocks = (blocks.cut_short_block(message),)
        if not (measured or copied):
            self.index.add(entry)
            return
        entry.role = Role.REPLY
        round_id = self._round_ids[entry.id] = self._round_ids.setdefault(copied or entry.id, entry.id)
        if measured:
            self._last_usage = usage
        self.index.header.window = home.window_of(as_text(message.get("provider")), model)
        self.index.add_reply(entry, round_id, model, usage if measured else None, named)

    def _describe_message(self, message: Record, entry: Entry) -> None:
        role = message.get("role")
        if role == "toolResult":
            entry.role, entry.blocks = Role.RESULT, (blocks.result_block(message),)
        elif role == "bashExecution":
            entry.role, entry.blocks, entry.opens_round = Role.INPUT, (blocks.shell_block(message),), True
        elif message.get("customType") == SUMMARY:
            sizes = (len(as_text(raw.get("text"))) for raw in content_of(message))
            entry.role, entry.blocks = Role.SUMMARY, tuple(Block(BlockKind.SUMMARY, size) for size in sizes)
        else:
            source = as_text(message.get("customType")) or "extension"
            if role == "user":
                by_user = as_dict(message.get("provenance")).get("kind", "external_user") == "external_user"
                source, entry.opens_round = "" if by_user else "notice", True
            entry.role, entry.blocks = Role.INPUT, tuple(blocks.input_block(raw, source) for raw in content_of(message))

    def _describe_other(self, kind: str, record: Record, entry: Entry) -> None:
        header, summary = self.index.header, as_text(record.get("summary"))
        ours = entry.origin is not None
        if kind == "compaction":
            # With no summary of its own, ours only marks where the new context starts.
            if ours and as_dict(record.get("details")).get("boundaryOnly"):
                entry.role = Role.BOUNDARY
            else:
                entry.role, entry.blocks = Role.SUMMARY, (Block(BlockKind.SUMMARY, len(summary)),)
            self._first_kept[entry] = entry.id if ours else self._first_kept_id(record)
            self.index.add_compaction(entry, "manual" if ours else None, as_count(record.get("tokensBefore")))
        elif record.get("customType") == BOUNDARY:
            entry.role = Role.BOUNDARY
            self.index.add_compaction(entry, "manual", as_count(as_dict(record.get("data")).get("tokensBefore")))
        elif kind == "branch_summary" and summary:
            entry.role = Role.INPUT
            entry.blocks = (Block(BlockKind.INJECTED, len(summary), summary[:PREVIEW_CHARS], tool="branch_summary"),)
        elif kind == "session_info":
            header.title = as_text(record.get("name"))
        elif kind in SETTINGS:
            header.carried[kind] = entry

    def _first_kept_id(self, record: Record) -> str:
        position = as_count(record.get("firstKeptEntryIndex"))
        if position and self._version:
            return self._listed[min(position, len(self._listed) - 1)]
        return as_text(record.get("firstKeptEntryId"))

    def chain(self, first: Entry | None) -> list[Entry]:
        """The last compaction on the branch comes first, then what it keeps, then what follows it."""
        path: dict[Entry, None] = {}
        entry, compaction, stop = self._last, None, first and first.id
        while entry and entry not in path:
            path[entry] = None
            if compaction is None and entry in self._first_kept:
                compaction, stop = entry, self._first_kept[entry]
            if entry.id == stop:
                break
            entry = self.index.by_id.get(entry.parent or "")
        branch = list(reversed(path))
        # Without the header we have only the file's tail, and what is kept may start before it.
        lost = compaction is not None and branch[0].id != stop and self._version > 0
        self.index.header.missing_kept_records = int(lost and bool(stop))
        if compaction is None:
            return branch
        if lost:
            return branch[branch.index(compaction) :]
        return [compaction, *(each for each in branch if each not in self._first_kept)]

    @staticmethod
    def bodies(record: Record, entry: Entry) -> list[Body]:
        return blocks.bodies(record, entry)

    @staticmethod
    def is_record_of(record: Record, entry: Entry) -> bool:
        found = as_text(record.get("id")) or placed_id(entry.offset, entry.piece)
        return (found, as_text(record.get("timestamp"))) == (entry.id, entry.timestamp)

    @staticmethod
    def sent_content(record: Record) -> object:
        return blocks.holder(record).get("content") or record.get("summary")

    @staticmethod
    def folders(config: Config) -> list[Path]:
        return home.folders(config)

    @staticmethod
    def limits(session: Session, config: Config) -> ClientLimits:
        return home.limits(session, config)

    @staticmethod
    def serialiser() -> Serialiser:
        from inspector.transcript.formats.pi.writer import PiSerialiser

        return PiSerialiser()

    @staticmethod
    def record_editor() -> RecordEditor:
        from inspector.transcript.formats.pi.record_editor import PiRecordEditor

        return PiRecordEditor()

    @staticmethod
    def subagent_path(session: Session, agent_id: str) -> Path | None:
        return home.subagent_path(session, agent_id)

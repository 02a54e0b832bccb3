"""Indexes the records of a pi or OpenClaw session.

The first record is a header. In format 1 the others are a plain list. From format 2 on each has an id and names its
parent, so they form a tree whose last record is the leaf to resume from. Format 4 is OpenClaw's. A reply is a single
record. A `compaction` record holds a summary, and names the first earlier record that is kept beside it. The index
keeps each record as an entry, with its role and the sizes of its blocks.
"""

from pathlib import Path

from inspector.config import Config
from inspector.transcript import provenance
from inspector.transcript.formats.base import ClientLimits, Format, Serialiser
from inspector.transcript.formats.pi import blocks, home, sources
from inspector.transcript.formats.pi.branch import Branch
from inspector.transcript.formats.pi.new_records import BOUNDARY_TYPE, SUMMARY_TYPE
from inspector.transcript.formats.pi.usage import side_requests, with_billing
from inspector.transcript.formats.record_editor import RecordEditor
from inspector.transcript.formats.values import as_count, as_dict, as_text, content_of, id_from_position
from inspector.transcript.index import Header
from inspector.transcript.model import (
    PREVIEW_CHARS,
    UUID_CHARS,
    Block,
    BlockKind,
    Body,
    Damage,
    Entry,
    Record,
    Role,
    UnknownRecord,
)
from inspector.transcript.session_view import SessionView
from inspector.usage import Usage

# These hold nothing that the model reads.
_BOOKKEEPING_TYPES = ("custom", "label", "branch_summary", "usage", "model_change", "thinking_level_change")
_USER_SIDE_ROLES = ("user", "toolResult", "bashExecution", "custom", "hookMessage", "")  # "" if a record names none
_OPENCLAW_CUSTOM_TYPES = ("openclaw", "model-snapshot")  # how the `customType`s that only OpenClaw writes begin


class Pi(Format):
    """An instance indexes one file of pi and OpenClaw. The static members state facts about the client."""

    name = "pi"
    client = "pi"
    records_window = False
    # The client makes these kinds of fault routinely, and copes with them.
    harmless = frozenset({"missing_result", "empty_text", "stale_usage"})
    needs_header = True
    refuses_byte_order_mark = True
    routine_notes = frozenset({"notice", blocks.CONTEXT_EDIT})

    attachment_texts = staticmethod(sources.attachment_texts)
    overhead_texts = staticmethod(sources.overhead_texts)

    def __init__(self) -> None:
        super().__init__()
        self._branch = Branch(self.index)
        self._ids_in_file_order: list[str] = []  # In format 1, a compaction names a record by its position here.
        self._round_ids: dict[str, str] = {}  # by the id of a reply, or of a copy that inspector made of it
        self._last_usage: Usage | None = None

    @staticmethod
    def recognises(record: Record) -> bool:
        """Return whether a record shows that pi or OpenClaw wrote its file."""
        match record.get("type"):
            case "session":
                return "id" in record
            case "message":
                return "role" in as_dict(record.get("message"))
            case "compaction":
                return "tokensBefore" in record
        return "customType" in record

    def add(self, record: Record, line: int, offset: int, length: int, piece: int) -> None:
        """Add one record to `index`. `offset` and `length` are its line's, and `piece` is its position in that line."""
        index = self.index
        record_type, own_id = as_text(record.get("type")), as_text(record.get("id"))
        if record_type == "session":
            self._ids_in_file_order.append("")
            self._add_header(record)
            return
        if own_id:
            entry_id, parent_id = own_id, as_text(record.get("parentId"))
        else:
            entry_id, parent_id = id_from_position(offset, piece), self._branch.leaf_id
        entry = Entry(line, offset, length, piece, entry_id, parent_id or None, as_text(record.get("timestamp")))
        self._ids_in_file_order.append(entry_id)
        if entry_id in index.by_id:
            index.add_duplicate(entry)
            return
        if index.header.format_version > 1 and not own_id:
            index.damage.append(Damage("missing_uuid", line, "is an entry with no id", entry))
        if provenance.KEY in record:
            index.add_stamp(record[provenance.KEY], entry)
        if as_text(record.get("customType")).startswith(_OPENCLAW_CUSTOM_TYPES):
            index.header.client = home.OPENCLAW
        if record_type == "leaf":
            self._add_leaf(record, entry)
            return
        if record.get("appendMode") != "side":  # OpenClaw records such an entry beside the conversation.
            self._branch.advance(entry)
        message = blocks.message_of(record)
        if message.get("role") == "assistant":
            self._add_assistant(message, entry, has_own_id=bool(own_id))
            return
        if record_type in ("message", "custom_message"):
            self._describe_message(message, entry)
        else:
            self._describe_other(record_type, record, entry)
        index.add(entry)

    def _add_header(self, record: Record) -> None:
        header = self.index.header
        if header.format_version:  # Only the first header counts.
            return
        header.format_version = as_count(record.get("version")) or 1
        header.session_id = as_text(record.get("id"))
        header.cwd = as_text(record.get("cwd"))
        if header.format_version == home.OPENCLAW_FORMAT:
            header.client = home.OPENCLAW

    def _add_leaf(self, record: Record, entry: Entry) -> None:
        """Add OpenClaw's record of a rewind. It and all that follows it go on from its target, if the file has that."""
        self.index.header.client = home.OPENCLAW
        target_id = as_text(record.get("targetId"))
        if target_id in self.index.by_id or record.get("targetId", "") is None:
            entry.parent = target_id or None
            self._branch.rewind(target_id)
        self.index.add(entry)

    def _describe_message(self, message: Record, entry: Entry) -> None:
        """Fill in the entry for any message that is not the model's."""
        role = as_text(message.get("role"))
        if role == "system":  # Its entry gets no role, so that it is never copied: a write restates all as one.
            entry.blocks = (blocks.system_block(message),)
        elif role not in _USER_SIDE_ROLES:
            self.index.unknown_records.append(UnknownRecord(entry, f"{role} message"))
        elif role == "bashExecution":
            _describe_user_side(message, entry)
            self._branch.edits.note_fixed(entry)
        elif message.get("excludeFromContext") is not True:
            _describe_user_side(message, entry)

    def _add_assistant(self, message: Record, entry: Entry, has_own_id: bool) -> None:
        """Add a reply. It is a round if its tokens were counted, or if it is inspector's copy of such a reply."""
        counts = as_dict(message.get("usage"))
        usage = Usage(
            uncached=as_count(counts.get("input")),
            cache_write=as_count(counts.get("cacheWrite")),
            cache_read=as_count(counts.get("cacheRead")),
            output=as_count(counts.get("output")),
        )
        # OpenClaw records some replies a second time, marked "cli" and with the same counts.
        repeats_last_usage = message.get("api") == "cli" and usage == self._last_usage
        measured = usage.context > 0 and not repeats_last_usage
        original_id = entry.origin.uuid if entry.origin and entry.origin.usage else ""
        is_a_round = measured or bool(original_id)

        stop_reason = message.get("stopReason")
        if stop_reason not in blocks.CUT_SHORT:
            entry.role = Role.STAND_IN
            entry.blocks = tuple(blocks.reply_block(part) for part in content_of(message))
        elif stop_reason == "error" or is_a_round:
            entry.blocks = (blocks.cut_short_block(message),)
            self._branch.edits.note_fixed(entry)
        if not is_a_round:
            self.index.add(entry)
            return

        entry.role = Role.REPLY
        # A copy belongs to the round of its original, if that is in this file.
        round_id = self._round_ids.setdefault(original_id or entry.id, entry.id)
        self._round_ids[entry.id] = round_id
        if measured:
            self._last_usage = usage
        model = as_text(message.get("model"))
        self.index.header.window = home.window_of(as_text(message.get("provider")), model)
        self.index.add_reply(
            entry, round_id, model, with_billing(usage, counts) if measured else None, has_own_id=has_own_id
        )

    def _describe_other(self, record_type: str, record: Record, entry: Entry) -> None:
        """Fill in the entry for a record that is no message, and note what it says about the session."""
        summary = as_text(record.get("summary"))
        if "usage" in record and not entry.origin:
            model = self.index.rounds[-1].model if self.index.rounds else ""
            self.index.header.side_requests += side_requests(record, model)
        if record_type == "compaction":
            self._describe_compaction(record, entry)
        elif record.get("customType") == BOUNDARY_TYPE:
            entry.role = Role.BOUNDARY
            self.index.add_compaction(entry, "manual", as_count(as_dict(record.get("data")).get("tokensBefore")))
        elif record_type == "branch_summary" and summary:
            entry.role = Role.INPUT
            entry.blocks = (Block(BlockKind.INJECTED, len(summary), summary[:PREVIEW_CHARS], tool="branch_summary"),)
            self._branch.edits.note_fixed(entry)
        elif record_type == blocks.CONTEXT_EDIT:
            self._branch.edits.add(record, entry)
        elif record_type == "reset":  # OpenClaw's /new and /reset
            self.index.header.client = home.OPENCLAW
            self._branch.add_cut(entry, as_text(record.get("firstKeptEntryId")), is_reset=True)
        elif record_type == "session_info":
            self.index.header.title = as_text(record.get("name"))
        elif record_type not in _BOOKKEEPING_TYPES:
            self.index.unknown_records.append(UnknownRecord(entry, record_type))

    def _describe_compaction(self, record: Record, entry: Entry) -> None:
        by_inspector = entry.origin is not None
        if by_inspector and as_dict(record.get("details")).get("boundaryOnly"):
            entry.role = Role.BOUNDARY  # It has no real summary, and only marks where the new context starts.
        else:
            entry.role = Role.SUMMARY
            entry.blocks = (Block(BlockKind.SUMMARY, len(as_text(record.get("summary")))),)
        # Inspector's compactions keep nothing by reference, because copies follow them.
        self._branch.add_cut(entry, entry.id if by_inspector else self._first_kept_id(record))
        self._branch.edits.note_fixed(entry)
        self.index.add_compaction(entry, "manual" if by_inspector else None, as_count(record.get("tokensBefore")))

    def _first_kept_id(self, compaction: Record) -> str:
        position = as_count(compaction.get("firstKeptEntryIndex"))
        if position and self.index.header.format_version:
            return self._ids_in_file_order[min(position, len(self._ids_in_file_order) - 1)]
        return as_text(compaction.get("firstKeptEntryId"))

    def chain(self, first: Entry | None) -> list[Entry]:
        """Return the last compaction on the leaf's branch, then the entries that it keeps, then those after it."""
        return self._branch.chain(first)

    def go_back_to(self, entry_id: str) -> None:
        self._branch.rewind(entry_id)

    @staticmethod
    def bodies(record: Record, entry: Entry) -> list[Body]:
        """Return the content of each of the entry's blocks, taken from its record."""
        return blocks.bodies(record, entry)

    @staticmethod
    def is_record_of(record: Record, entry: Entry) -> bool:
        """Return whether a record that was read again is still the one that was indexed as `entry`."""
        record_id = as_text(record.get("id")) or id_from_position(entry.offset, entry.piece)
        return record_id == entry.id and as_text(record.get("timestamp")) == entry.timestamp

    @staticmethod
    def sent_content(record: Record) -> object:
        """Return the part of a record that the model sees, by which two records with the same id are compared."""
        message = blocks.message_of(record)
        if message.get("role") == "system":
            return message
        if record.get("type") == blocks.CONTEXT_EDIT:
            return [record.get("targetId"), record.get("replacement")]
        return message.get("content") or record.get("summary")

    @staticmethod
    def folders(config: Config) -> list[Path]:
        """Return the folders where the client keeps its sessions, whether or not they exist."""
        return home.folders(config)

    @classmethod
    def newer_than_tested(cls, header: Header) -> str:
        """Return words that say so if the format is newer than we have tested. No file names its client's version."""
        if header.format_version <= home.OPENCLAW_FORMAT:
            return ""
        newest = home.OPENCLAW_FORMAT
        return f"a client that writes format {header.format_version}, which is newer than the tested {newest}"

    @staticmethod
    def id_in_file_name(stem: str) -> str:
        """Return the part of a file's name, given without its suffix, where this client puts the session's id."""
        return stem[-UUID_CHARS:]  # pi puts the time before the id.

    @staticmethod
    def limits(session: SessionView, config: Config) -> ClientLimits:
        """Read from the client's settings on this machine when it would compact the session."""
        return home.limits(session, config)

    @staticmethod
    def serialiser() -> Serialiser:
        """Return the writer of compacted sessions."""
        # The code that writes is loaded late, so that commands which only read start sooner.
        from inspector.transcript.formats.pi.writer import PiSerialiser

        return PiSerialiser()

    @staticmethod
    def record_editor() -> RecordEditor:
        """Return a new editor for one repair."""
        from inspector.transcript.formats.pi.record_editor import PiRecordEditor

        return PiRecordEditor()

    @staticmethod
    def subagent_path(session: SessionView, agent_id: str) -> Path | None:
        """Return the transcript of one of the session's subagents, or None if it is not there."""
        return home.subagent_path(session, agent_id)


def _describe_user_side(message: Record, entry: Entry) -> None:
    """Fill in the entry for a message that is sent on the user's side."""
    role = message.get("role")
    if role == "toolResult":
        entry.role = Role.RESULT
        entry.blocks = (blocks.result_block(message),)
    elif role == "bashExecution":
        entry.role = Role.INPUT
        entry.blocks = (blocks.shell_block(message),)
        entry.opens_round = True
    elif message.get("customType") == SUMMARY_TYPE:
        entry.role = Role.SUMMARY
        entry.blocks = blocks.summary_blocks(content_of(message))
    else:
        if role == "user":
            by_user = as_dict(message.get("provenance")).get("kind", "external_user") == "external_user"
            sender = "" if by_user else "notice"
            entry.opens_round = True
        else:
            sender = as_text(message.get("customType")) or "extension"
        entry.role = Role.INPUT
        entry.blocks = tuple(blocks.input_block(part, sender) for part in content_of(message))

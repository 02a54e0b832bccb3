"""Indexes the records of a Claude Code transcript.

A record with a `uuid` belongs to the conversation's tree, and names its parent. Any other record is metadata, such as a
title or a setting. A reply is spread over one record for each of its blocks, all with the same message id. A sidechain
record belongs to a subagent. The index keeps each record as an entry, with its role and its blocks. A
block holds only a size and a `target`, which is a tool call's path or command, or else the start of the text.
"""

from pathlib import Path, PureWindowsPath

from inspector.config import Config
from inspector.transcript import lines, provenance
from inspector.transcript.formats.base import ClientLimits, Format, Serialiser
from inspector.transcript.formats.claude import blocks, bodies, client, home, sources, user_text, usual_records
from inspector.transcript.formats.claude.branch import Branch
from inspector.transcript.formats.claude.client import SUMMARY_FRAME
from inspector.transcript.formats.claude.plugin_rows import PluginRows
from inspector.transcript.formats.claude.queue import MessageQueue
from inspector.transcript.formats.claude.reply_ids import ReplyIds
from inspector.transcript.formats.claude.usage import read_usage, read_usage_json, subagent_requests
from inspector.transcript.formats.client_files import file_inside
from inspector.transcript.formats.record_editor import RecordEditor
from inspector.transcript.formats.values import as_count, as_dict, as_list, as_text, content_of
from inspector.transcript.index import Index
from inspector.transcript.model import (
    Block,
    BlockKind,
    Body,
    Damage,
    Entry,
    Microcompaction,
    Record,
    Role,
    UnknownRecord,
)
from inspector.transcript.session_view import SessionView
from inspector.usage import Usage

_CLIENT_AS_MODEL = "<synthetic>"  # the model's name on a reply that the client made up
_CONVERSATION_TYPES = ("user", "assistant", "system", "attachment")
_TITLE_KEYS = {"custom-title": "customTitle", "ai-title": "aiTitle"}  # by the type of the record
# Types of metadata that hold a setting, of which a compacted copy keeps the latest of each.
_SETTING_TYPES = ("tag", "mode", "permission-mode", "agent-setting", "agent-color", "worktree-state", "pr-link")
# The other types of metadata, and the subtypes of system records, that hold nothing for the model or the user.
_BOOKKEEPING_TYPES = {
    *("file-history-snapshot", "agent-name", "atis-latch", "cost-state", "tools-used", "call-started"),
    *("api-request", "api-request-blob", "api-request-route", "api-request-shape"),
}
_BOOKKEEPING_SUBTYPES = {"turn_duration", "stop_hook_summary", "local_command", "model_refusal_fallback"}
_SUBAGENTS_PROGRESS = "agent_progress"
_LONGEST_ERROR = 300
# Looking a member up on an enum costs as much as a function call, and these are needed for most records.
_REPLY, _RESULT = Role.REPLY, Role.RESULT


class ClaudeCode(Format):
    """An instance indexes one file of Claude Code. The static members state facts about the client."""

    name = "claude-code"
    client = "Claude Code"
    tested_version = "2.1.358"
    has_simulated_rules = True  # The simulator models this client's thresholds.
    signs_thinking = True  # Thinking is sent back as it is, so it needs its signature.
    # The client makes these kinds of fault routinely, and copes with them.
    harmless = frozenset({"duplicate_result", "empty_message"})
    side_folders = frozenset({home.SUBAGENTS_FOLDER, home.SAVED_RESULTS_FOLDER})
    side_file_prefixes = (home.SUBAGENT_FILE_PREFIX,)
    summary_frame = SUMMARY_FRAME
    # The kinds of attachment that the client adds by itself all the time, so that losing one is not remarkable.
    routine_notes = frozenset(
        {
            *("notice", "task_reminder", "todo_reminder", "total_tokens_reminder", "diagnostics", "nested_memory"),
            *("hook_success", "hook_additional_context", "edited_text_file", "opened_file_in_ide", "auto_mode"),
            *("file", "compact_file_reference", "plan_mode", "plan_mode_exit"),
        }
    )
    days_until_deleted = 30
    model_command = "/model"

    attachment_texts = staticmethod(sources.attachment_texts)
    overhead_texts = staticmethod(sources.overhead_texts)

    def __init__(self) -> None:
        super().__init__()
        self._start_index()
        self._titles: dict[str, str] = {}  # by the type of the record
        self._leaf_titles: list[tuple[str, str]] = []  # (leaf id, title), as older versions record titles
        self._is_subagent: bool | None = None  # whose messages the index holds; None until that is known
        # The last reply's model and usage. The next record usually repeats both, and then shares these objects.
        self._model = ""
        self._usage_json: object = None
        self._usage: Usage | None = None

    @staticmethod
    def recognises(record: Record) -> bool:
        """Return whether a record shows that Claude Code wrote its file."""
        record_type = record.get("type")
        if record_type in _CONVERSATION_TYPES:
            return "uuid" in record
        return type(record_type) is str and ("sessionId" in record or "leafUuid" in record or "snapshot" in record)

    def add_usual_line(self, text: bytes, line: int, offset: int) -> bool:
        """Do what `add` would for one part of a reply, one result, progress or bookkeeping. Else return False."""
        index = self.index
        # Records that inspector wrote come in long runs and need a full parse, so decoding them first would be waste.
        record = None if index.entries and index.entries[-1].origin else usual_records.decode(text)
        if record is None or record.is_sidechain is not self._is_subagent:
            return False
        uuid, message = record.uuid, record.message
        if not uuid or uuid in index.by_id:
            return False
        entry = Entry(line, offset, len(text), 0, uuid, record.parent_uuid, record.timestamp)
        if record.type == "progress":
            if record.data and record.data.type == _SUBAGENTS_PROGRESS:
                index.header.side_requests += subagent_requests(usual_records.parse(record.data.message))
            index.add(entry)
            return True
        part = message.content[0] if message and len(message.content) == 1 else None
        if message is None or part is None:
            is_bookkeeping = record.type == "system" and record.subtype in _BOOKKEEPING_SUBTYPES and not record.content
            if not is_bookkeeping or entry.parent is None:
                return False
            index.add(entry)
        elif record.type == "assistant" and message.id and message.model == self._model != _CLIENT_AS_MODEL:
            if not index.header.session_id or not message.usage:
                return False
            if message.usage != self._usage_json:
                self._usage_json = message.usage
                self._usage = read_usage_json(message.usage)
            entry.blocks = (blocks.reply_block(part),)
            self._add_reply(entry, message.id)
        elif record.type == "user" and part.get("type") == "tool_result" and not self._plugin_rows.is_open:
            self._describe_result(entry, part)
            index.add(entry)
        else:
            return False
        self._branch.last_id = uuid
        return True

    def add(self, record: Record, line: int, offset: int, length: int, piece: int) -> None:
        """Add one record to `index`. `offset` and `length` are its line's, and `piece` is its position in that line.

        A damaged line can hold several records.

        The first message that is not a subagent's replaces `index` with an empty one, if it held a subagent's records.
        """
        # This runs for every record, so types are tested in line and not through `as_text`.
        record_type, uuid = record.get("type"), record.get("uuid")
        if type(uuid) is not str or not uuid:
            self._add_metadata(record, Entry(line, offset, length, piece, id="", parent=None, timestamp=""))
            return
        if record.get("isSidechain"):
            if self._is_subagent is False:
                self.index.header.side_requests += subagent_requests(record)
                return
            self.index.header.subagent = self._is_subagent = True
        elif self._is_subagent is not False and record_type in ("user", "assistant"):
            self._start_own_messages()
        parent, timestamp = record.get("parentUuid"), record.get("timestamp")
        if type(parent) is not str:
            parent = None
        if type(timestamp) is not str:
            timestamp = ""
        entry = Entry(line, offset, length, piece, uuid, parent, timestamp)
        index = self.index
        if uuid in index.by_id:
            index.add_duplicate(entry)
            return
        if "copyOf" in record:  # A stamp on such a copy was made for the original.
            self._plugin_rows.link_copy(record, entry, self._branch.last_id)
        elif provenance.KEY in record:
            index.add_stamp(record[provenance.KEY], entry)  # inspector wrote this record, and left its own data on it.
        if record_type == "assistant":
            self._add_assistant(record, entry)
        elif record_type == "user":
            self._add_user(record, entry)
        elif record_type == "attachment":
            self._add_attachment(record, entry)
        elif record_type == "system":
            self._add_system(record, entry)
            if parent is None and entry.role is Role.UNSENT and self._branch.last_id:
                return  # The client does not resume from a notice that no message leads to.
        else:  # It can link other records, but the client never resumes from it.
            if record_type != "progress":
                detail = f"is of the unknown type {as_text(record_type)[:40]}"
                index.damage.append(Damage("unknown_record", line, detail, entry))
                index.unknown_records.append(UnknownRecord(entry, as_text(record_type)))
            elif type(data := record.get("data")) is dict and data.get("type") == _SUBAGENTS_PROGRESS:
                # It echoes a subagent's record, and is all that is left of that request once its own file is gone.
                index.header.side_requests += subagent_requests(as_dict(data.get("message")))
            index.add(entry)
            return
        self._branch.last_id = uuid

    def _start_own_messages(self) -> None:
        """Forget any sidechain records so far. They count only in a file that has nothing else."""
        self._is_subagent = False
        if self.index.header.subagent:
            self._start_index()

    def _start_index(self) -> None:
        self.index = Index()
        self._branch = Branch(self.index)
        self._queue = MessageQueue(self.index)
        self._reply_ids = ReplyIds(self.index)
        self._plugin_rows = PluginRows(self.index)

    def _add_assistant(self, record: Record, entry: Entry) -> None:
        message = as_dict(record.get("message"))
        model, reply_id = message.get("model"), message.get("id")
        if model != self._model:
            self._model = as_text(model)
        entry.blocks = tuple([blocks.reply_block(part) for part in content_of(message)])
        if model == _CLIENT_AS_MODEL:
            if record.get("madeBy") == "other" and (round_ := self._plugin_rows.round_of_built_reply(entry)):
                entry.role = _REPLY
                self.index.add_reply(entry, round_.id or "", round_.model, None)
                return
            if record.get("isApiErrorMessage"):
                entry.role = Role.UNSENT  # The client shows it, and does not send it to the model.
                entry.blocks = tuple(Block(BlockKind.ERROR, 0, block.target) for block in entry.blocks)
                # The block has only the start of the notice, and `errorDetails` has the API's own words.
                whole_text = " ".join(as_text(part.get("text")) for part in content_of(message))
                self.index.note_error(entry, as_text(record.get("errorDetails")) or whole_text)
            else:
                entry.role = Role.STAND_IN  # The client made it up in place of a reply, and sends it as one.
            self.index.add(entry)
            return
        if type(reply_id) is not str or not reply_id:
            reply_id = entry.id
            self.index.damage.append(Damage("missing_message_id", entry.line, "is a reply with no message id"))
        usage_json = message.get("usage")
        if not lines.same_json(usage_json, self._usage_json):
            self._usage_json = usage_json
            self._usage = read_usage(as_dict(usage_json))
        self._add_reply(entry, reply_id)
        if not self.index.header.session_id:
            self._update_header(record)

    def _add_reply(self, entry: Entry, reply_id: str) -> None:
        """Add a record of a reply that has the latest model and usage."""
        index, usage = self.index, self._usage
        entry.role = _REPLY
        round_id, round_count = self._reply_ids.round_id(entry, reply_id, usage), len(index.rounds)
        index.add_reply(entry, round_id, self._model, usage)
        if round_id != reply_id and len(index.rounds) > round_count:
            index.note_reused_id(reply_id)
        if usage:
            self._plugin_rows.is_open = False

    def _describe_result(self, entry: Entry, part: Record) -> None:
        """Give its role and its block to a record that holds one result and nothing else."""
        result = blocks.result_block(part)
        entry.role = _RESULT
        entry.blocks = (result,)
        if not result.size:
            self._note_discovered_tools(part)

    def _add_user(self, record: Record, entry: Entry) -> None:
        content = content_of(record.get("message"))
        if len(content) == 1 and content[0].get("type") == "tool_result":
            self._describe_result(entry, content[0])
            if self._plugin_rows.is_open:
                self._plugin_rows.describe_user_row(record, entry)
            self.index.add(entry)
            return
        self._update_header(record)
        by_user = blocks.is_by_user(record)
        entry.blocks = tuple(blocks.user_block(part, by_user) for part in content)
        if record.get("isCompactSummary"):
            entry.role = Role.SUMMARY
            entry.blocks = tuple(Block(BlockKind.SUMMARY, block.size) for block in entry.blocks)
        elif any(block.kind is BlockKind.RESULT for block in entry.blocks):
            entry.role = _RESULT
            for part in content:
                self._note_discovered_tools(part)
        else:
            entry.role = Role.INPUT
            interrupted = all(user_text.is_interruption(block.target) for block in entry.blocks)
            entry.opens_round = not record.get("isMeta") and not interrupted
        if self._plugin_rows.is_open:
            self._plugin_rows.describe_user_row(record, entry)
        if entry.opens_round:
            self._queue.add_prompt(entry, is_attachment=False)
        if not content:
            self.index.damage.append(Damage("empty_message", entry.line, "is a message with no content"))
        self.index.add(entry)

    def _add_attachment(self, record: Record, entry: Entry) -> None:
        attachment = as_dict(record.get("attachment"))
        entry.role = Role.INPUT
        entry.blocks = blocks.attachment_blocks(record)
        entry.opens_round = attachment.get("type") == "queued_command"
        if entry.opens_round:
            self._queue.add_prompt(entry, is_attachment=True)
        if attachment.get("type") == "model":
            model = as_text(as_dict(attachment.get("identity")).get("modelId"))
            header = self.index.header
            header.window = client.LARGE_WINDOW if model.endswith(client.LARGE_WINDOW_SUFFIX) else 0
            if model != header.selected_model:
                header.selected_model, header.selected_model_line = model, entry.line
        self.index.add(entry)

    def _add_system(self, record: Record, entry: Entry) -> None:
        subtype, text = record.get("subtype"), as_text(record.get("content"))
        if subtype == "compact_boundary":
            self._note_boundary(record, entry)
        elif subtype == "microcompact_boundary":
            tokens_saved = as_count(as_dict(record.get("microcompactMetadata")).get("tokensSaved"))
            self.index.microcompactions.append(Microcompaction(len(self.index.rounds), tokens_saved))
        elif subtype == "api_error":
            status = as_count(as_dict(record.get("error")).get("status"))
            entry.blocks = (Block(BlockKind.ERROR, 0, f"API error {status or '(no connection)'}, retried"),)
        elif client.FAILED_COMPACTION in text:
            error = text[text.index(client.FAILED_COMPACTION) :]
            entry.blocks = (Block(BlockKind.ERROR, 0, error[:_LONGEST_ERROR]),)
        elif subtype == "informational":  # A repair ends with one of these, which names the new session.
            self._update_header(record)
        elif subtype and as_text(subtype) not in _BOOKKEEPING_SUBTYPES:
            self.index.unknown_records.append(UnknownRecord(entry, as_text(subtype)))
        self.index.add(entry)

    def _note_boundary(self, record: Record, entry: Entry) -> None:
        index = self.index
        entry.role = Role.BOUNDARY
        if type(record.get("compactMetadata")) is not dict:
            index.damage.append(Damage("boundary_without_metadata", entry.line, "is a boundary with no metadata"))
        metadata = as_dict(record.get("compactMetadata"))
        index.add_compaction(entry, as_text(metadata.get("trigger")) or None, as_count(metadata.get("preTokens")))
        index.header.discovered_tools |= {as_text(name) for name in as_list(metadata.get("preCompactDiscoveredTools"))}
        self._branch.cross_boundary(metadata)
        self._plugin_rows.cross_boundary(entry)
        self._update_header(record)

    def _add_metadata(self, record: Record, entry: Entry) -> None:
        record_type = as_text(record.get("type"))
        if provenance.KEY in record:
            self.index.add_stamp(record[provenance.KEY], entry)
        if record_type == "last-prompt":
            if "leafUuid" in record:
                self._branch.choose(as_text(record["leafUuid"]), bool(record.get("explicit")))
                self.index.header.leaf_line = entry.line
                if record.get("explicit"):
                    self.index.header.rewind_line = entry.line
        elif record_type in _TITLE_KEYS:
            self._titles[record_type] = as_text(record.get(_TITLE_KEYS[record_type]))
        elif record_type == "summary":
            self._leaf_titles.append((as_text(record.get("leafUuid")), as_text(record.get("summary"))))
        elif record_type in _SETTING_TYPES:
            self.index.header.carried[record_type] = entry
        elif record_type in ("user", "assistant"):
            self.index.damage.append(Damage("missing_uuid", entry.line, "is a message with no uuid", entry))
        elif record_type == "queue-operation":
            self._queue.add_operation(record, entry)
        elif record_type not in _BOOKKEEPING_TYPES and provenance.KEY not in record:
            self.index.unknown_records.append(UnknownRecord(entry, record_type))

    def _update_header(self, record: Record) -> None:
        header, session_id = self.index.header, as_text(record.get("sessionId"))
        # The client files a session under the folder that it started in, wherever it went later.
        if not header.cwd or session_id not in ("", header.session_id):
            header.cwd = as_text(record.get("cwd")) or header.cwd
        header.session_id = session_id or header.session_id
        header.version = as_text(record.get("version")) or header.version

    def _note_discovered_tools(self, result: Record) -> None:
        """Note the tools that a search for tools has loaded. A boundary must list them, or the client drops them."""
        references = [part for part in content_of(result) if part.get("type") == "tool_reference"]
        self.index.header.discovered_tools |= {as_text(reference.get("tool_name")) for reference in references}

    def title(self) -> str:
        """Return the title that the user gave, or else the one that a model gave, or else ""."""
        if title := self._titles.get("custom-title") or self._titles.get("ai-title"):
            return title
        for leaf_id, title in reversed(self._leaf_titles):
            if leaf_id in self.index.by_id:  # A file may also hold the titles of other sessions.
                return title
        return ""

    def chain(self, first: Entry | None) -> list[Entry]:
        """Return the entries that the client would resume, in sending order.

        If `first` is among them, those before it may be left out to save time.
        """
        return self._branch.walk(first)

    @staticmethod
    def bodies(record: Record, entry: Entry) -> list[Body]:
        """Return the content of each of the entry's blocks, taken from its record."""
        return bodies.bodies(record, entry)

    @staticmethod
    def is_record_of(record: Record, entry: Entry) -> bool:
        """Return whether a record that was read again is still the one that was indexed as `entry`."""
        return as_text(record.get("uuid")) == entry.id

    @staticmethod
    def sent_content(record: Record) -> object:
        """Return the part of a record that the model sees, by which two records with the same id are compared."""
        return content_of(record.get("message")) or record.get("attachment")

    @staticmethod
    def folders(config: Config) -> list[Path]:
        """Return the folders where the client keeps its sessions, whether or not they exist."""
        return [home.projects_folder(config)]

    @staticmethod
    def limits(session: SessionView, config: Config) -> ClientLimits:
        """Read from the client's settings on this machine when it would compact the session."""
        return home.limits(session.header.cwd, config)

    @staticmethod
    def without_options(selected_model: str) -> str:
        """Return the name of a model without the mark of its large window."""
        return client.without_large_window(selected_model)

    @staticmethod
    def is_clients_own_file(path: str) -> bool:
        """Return whether a path is among the client's plans or sessions."""
        return client.is_own_file(path)

    @staticmethod
    def compacts_early(version: str) -> bool:
        """Return whether that version of the client auto-compacted earlier than today's does."""
        return client.compacts_early(version)

    @staticmethod
    def may_wait_for_refusal(version: str) -> bool:
        """Return whether that version of the client compacts some models only after the API has refused a request."""
        return client.may_wait_for_refusal(version)

    @staticmethod
    def error_notice_in(summary: str) -> str:
        """Return the error message that the client saved in place of a summary, or "" if the text holds none."""
        return client.error_notice_in(summary)

    @staticmethod
    def without_placeholders(text: str) -> str:
        """Return a reply or a tool's output without the words that the client put in, such as "(no content)"."""
        return client.without_placeholders(text)

    @staticmethod
    def is_failed_compaction(notice: str) -> bool:
        """Return whether a notice from the client says that its own compaction failed."""
        return client.FAILED_COMPACTION in notice

    @staticmethod
    def serialiser() -> Serialiser:
        """Return the writer of compacted sessions."""
        # The code that writes is loaded late, so that commands which only read start sooner.
        from inspector.transcript.formats.claude.writer import ClaudeSerialiser

        return ClaudeSerialiser()

    @staticmethod
    def record_editor() -> RecordEditor:
        """Return a new editor for one repair."""
        from inspector.transcript.formats.claude.record_editor import ClaudeRecordEditor

        return ClaudeRecordEditor()

    @staticmethod
    def subagent_path(session: SessionView, agent_id: str) -> Path | None:
        """Return the transcript of one of the session's subagents, or None if it is not there."""
        name = f"{home.SUBAGENT_FILE_PREFIX}{agent_id}.jsonl"
        # Older versions put a subagent's file directly beside the session.
        return home.side_file(session, home.SUBAGENTS_FOLDER, name) or file_inside(session.path.parent, name)

    @staticmethod
    def subagent_paths(session: SessionView) -> list[Path]:
        """Return the transcripts of subagents that are filed under the session, whether or not a result names them."""
        return home.subagent_files(session.path, ".jsonl")

    @staticmethod
    def notes_path(session: SessionView) -> Path | None:
        """Return the file of notes that the client kept during the session, or None if there is none."""
        return home.side_file(session, "session-memory", "summary.md")

    @staticmethod
    def saved_output_path(session: SessionView, name: str) -> Path | None:
        """Return the file that holds a tool result too big to send, or None. `name` is how the result refers to it."""
        path = PureWindowsPath(name)  # It takes either kind of slash.
        return home.side_file(session, home.SAVED_RESULTS_FOLDER, path.name, stated_owner=path.parent.parent.name)

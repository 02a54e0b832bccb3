"""Indexes Claude Code's records."""

from __future__ import annotations

from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

from inspector.transcript import provenance
from inspector.transcript.formats.base import ClientLimits, Format, Serialiser, as_count, as_dict, as_list, as_text
from inspector.transcript.formats.claude import blocks, bodies, client, home
from inspector.transcript.formats.claude.branch import Branch
from inspector.transcript.index import Index
from inspector.transcript.model import Block, BlockKind, Body, Damage, Entry, Microcompaction, Record, Role
from inspector.usage import Usage

if TYPE_CHECKING:
    from inspector.config import Config
    from inspector.transcript.formats.record_editor import RecordEditor
    from inspector.transcript.session import Session

SYNTHETIC = "<synthetic>"
CHAIN_TYPES = ("user", "assistant", "system", "attachment")
_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle"}
_CARRIED = ("tag", "mode", "permission-mode", "agent-setting", "agent-color", "worktree-state", "pr-link")
_LARGE_WINDOW = 1_000_000
_REPLY, _RESULT, _RESULT_BLOCK = Role.REPLY, Role.RESULT, BlockKind.RESULT


class ClaudeCode(Format):
    name = "claude-code"
    client = "Claude Code"
    has_simulated_rules = True
    signs_thinking = True
    harmless = frozenset({"duplicate_result", "empty_message"})
    summary_frame = (
        "This session is being continued from",
        "If you need specific details from before compaction",
        "Please continue the conversation from where",
        "Continue the conversation from where",
    )

    def __init__(self) -> None:
        super().__init__()
        self._branch = Branch(self.index)
        self._titles: dict[str, str] = {}
        self._old_titles: list[tuple[str, str]] = []
        self._has_own_messages = False
        self._model = ""
        self._last_usage: tuple[object, Usage | None] = (None, None)

    @staticmethod
    def recognises(record: Record) -> bool:
        kind = record.get("type")
        if kind in CHAIN_TYPES:
            return "uuid" in record
        return type(kind) is str and ("sessionId" in record or "leafUuid" in record or "snapshot" in record)

    def add(self, record: Record, line: int, offset: int, length: int, piece: int) -> None:
        kind, uuid, parent, timestamp = (
            record.get("type"),
            record.get("uuid"),
            record.get("parentUuid"),
            record.get("timestamp"),
        )
        if type(uuid) is not str or not uuid:
            self._add_metadata(record, Entry(line, offset, length, piece, "", None, ""))
            return
        if record.get("isSidechain"):
            if self._has_own_messages:
                return
            self.index.header.subagent = True
        elif not self._has_own_messages and kind in ("user", "assistant"):
            self._start_own_messages()
        index = self.index
        parent, timestamp = parent if type(parent) is str else None, timestamp if type(timestamp) is str else ""
        entry = Entry(line, offset, length, piece, uuid, parent, timestamp)
        if uuid in index.by_id:
            index.add_duplicate(entry)
            return
        if provenance.KEY in record:
            index.add_stamp(record[provenance.KEY], entry)
        if kind == "assistant":
            self._add_assistant(record, entry)
        elif kind == "user":
            self._add_user(record, entry)
        elif kind == "attachment":
            self._add_attachment(record, entry)
        elif kind == "system":
            self._add_system(record, entry)
        else:
            if kind != "progress":
                index.damage.append(
                    Damage("unknown_record", line, f"is of the unknown type {as_text(kind)[:40]}", entry)
                )
            index.add(entry)
            return
        self._branch.last = entry

    def _start_own_messages(self) -> None:
        """Sidechain records count only in a file that has nothing else."""
        self._has_own_messages = True
        if self.index.header.subagent:
            self.index = Index()
            self._branch = Branch(self.index)

    def _add_assistant(self, record: Record, entry: Entry) -> None:
        if type(message := record.get("message")) is not dict:
            message = {}
        model, content, reply_id = message.get("model"), message.get("content"), message.get("id")
        if model != self._model:  # One string then serves all rounds.
            self._model = as_text(model)
        if type(content) is list and len(content) == 1 and type(content[0]) is dict:
            entry.blocks = (blocks.reply_block(content[0]),)
        else:
            entry.blocks = tuple(map(blocks.reply_block, blocks.content_of(message)))
        if model == SYNTHETIC:
            entry.role = Role.STAND_IN
            if record.get("isApiErrorMessage"):
                entry.role = Role.UNSENT
                entry.blocks = tuple(Block(BlockKind.ERROR, 0, block.target) for block in entry.blocks)
            self.index.add(entry)
            return
        entry.role = _REPLY
        if type(reply_id) is not str or not reply_id:
            reply_id = entry.id
            self.index.damage.append(Damage("missing_message_id", entry.line, "is a reply with no message id"))
        raw = message.get("usage")
        if raw != self._last_usage[0]:  # Every line of a reply repeats it.
            self._last_usage = raw, read_usage(as_dict(raw))
        self.index.add_reply(entry, reply_id, self._model, self._last_usage[1])
        if not self.index.header.session_id:
            self._note_header(record)

    def _add_user(self, record: Record, entry: Entry) -> None:
        content = blocks.content_of(record.get("message"))
        if len(content) == 1 and content[0].get("type") == "tool_result":
            entry.role, entry.blocks = _RESULT, (blocks.user_block(content[0], False),)
            if not entry.blocks[0].size:
                self._note_discovered(content[0])
        else:
            self._note_header(record)
            by_user = blocks.is_by_user(record)
            entry.blocks = tuple(blocks.user_block(raw, by_user) for raw in content)
            if record.get("isCompactSummary"):
                entry.role = Role.SUMMARY
                entry.blocks = tuple(Block(BlockKind.SUMMARY, block.size) for block in entry.blocks)
            elif any(block.kind is _RESULT_BLOCK for block in entry.blocks):
                entry.role = _RESULT
                for raw in content:
                    self._note_discovered(raw)
            else:
                entry.role = Role.INPUT
                interrupted = all(block.target.startswith(blocks.INTERRUPTED) for block in entry.blocks)
                entry.opens_round = not record.get("isMeta") and not interrupted
            if not content:
                self.index.damage.append(Damage("empty_message", entry.line, "is a message with no content"))
        self.index.add(entry)

    def _add_attachment(self, record: Record, entry: Entry) -> None:
        attachment = as_dict(record.get("attachment"))
        entry.role, entry.blocks = Role.INPUT, blocks.attachment_blocks(record)
        entry.opens_round = attachment.get("type") == "queued_command"
        if attachment.get("type") == "model":
            large = as_text(as_dict(attachment.get("identity")).get("modelId")).endswith("[1m]")
            self.index.header.window = _LARGE_WINDOW if large else 0
        self.index.add(entry)

    def _add_system(self, record: Record, entry: Entry) -> None:
        index, subtype = self.index, record.get("subtype")
        if subtype == "compact_boundary":
            entry.role = Role.BOUNDARY
            metadata = as_dict(record.get("compactMetadata"))
            if type(record.get("compactMetadata")) is not dict:
                index.damage.append(Damage("boundary_without_metadata", entry.line, "is a boundary with no metadata"))
            index.add_compaction(entry, as_text(metadata.get("trigger")) or None, as_count(metadata.get("preTokens")))
            index.header.discovered_tools |= set(map(as_text, as_list(metadata.get("preCompactDiscoveredTools"))))
            self._branch.cross_boundary(metadata)
            self._note_header(record)
        elif subtype == "microcompact_boundary":
            saved = as_count(as_dict(record.get("microcompactMetadata")).get("tokensSaved"))
            index.microcompactions.append(Microcompaction(len(index.rounds), saved))
        elif subtype == "api_error":
            status = as_count(as_dict(record.get("error")).get("status"))
            entry.blocks = (Block(BlockKind.ERROR, 0, f"API error {status or '(no connection)'}, retried"),)
        elif client.FAILED_COMPACTION in (said := as_text(record.get("content"))):
            entry.blocks = (Block(BlockKind.ERROR, 0, said[said.index(client.FAILED_COMPACTION) :][:300]),)
        elif subtype == "informational":
            self._note_header(record)
        index.add(entry)

    def _add_metadata(self, record: Record, entry: Entry) -> None:
        kind = as_text(record.get("type"))
        if provenance.KEY in record:
            self.index.add_stamp(record[provenance.KEY], entry)
        if kind == "last-prompt":
            if "leafUuid" in record:
                self._branch.choose(as_text(record["leafUuid"]), bool(record.get("explicit")))
                self.index.header.leaf_line = entry.line
        elif kind in _TITLES:
            self._titles[kind] = as_text(record.get(_TITLES[kind]))
        elif kind == "summary":
            self._old_titles.append((as_text(record.get("leafUuid")), as_text(record.get("summary"))))
        elif kind in _CARRIED:
            self.index.header.carried[kind] = entry
        elif kind in ("user", "assistant"):
            self.index.damage.append(Damage("missing_uuid", entry.line, "is a message with no uuid", entry))

    def _note_header(self, record: Record) -> None:
        header, session_id = self.index.header, as_text(record.get("sessionId"))
        # The client files a session under the folder that it started in, wherever it went later.
        if not header.cwd or session_id not in ("", header.session_id):
            header.cwd = as_text(record.get("cwd")) or header.cwd
        header.session_id = session_id or header.session_id
        header.version = as_text(record.get("version")) or header.version

    def _note_discovered(self, result: Record) -> None:
        names = {
            as_text(part.get("tool_name")) for part in blocks.content_of(result) if part.get("type") == "tool_reference"
        }
        self.index.header.discovered_tools |= names

    def title(self) -> str:
        old = (title for leaf, title in reversed(self._old_titles) if leaf in self.index.by_id)
        return self._titles.get("custom-title") or self._titles.get("ai-title") or next(old, "")

    def chain(self, first: Entry | None) -> list[Entry]:
        return self._branch.walk(first)

    @staticmethod
    def bodies(record: Record, entry: Entry) -> list[Body]:
        return bodies.bodies(record, entry)

    @staticmethod
    def is_record_of(record: Record, entry: Entry) -> bool:
        return as_text(record.get("uuid")) == entry.id

    @staticmethod
    def sent_content(record: Record) -> object:
        return blocks.content_of(record.get("message")) or record.get("attachment")

    @staticmethod
    def folders(config: Config) -> list[Path]:
        return [home.projects_folder(config)]

    @staticmethod
    def limits(session: Session, config: Config) -> ClientLimits:
        return home.limits(session.header.cwd, config)

    @staticmethod
    def compacts_early(version: str) -> bool:
        return client.compacts_early(version)

    @staticmethod
    def may_wait_for_refusal(version: str) -> bool:
        return client.may_wait_for_refusal(version)

    @staticmethod
    def error_notice_in(summary: str) -> str:
        return client.error_notice_in(summary)

    @staticmethod
    def is_failed_compaction(notice: str) -> bool:
        return client.FAILED_COMPACTION in notice

    @staticmethod
    def serialiser() -> Serialiser:
        from inspector.transcript.formats.claude.writer import ClaudeSerialiser

        return ClaudeSerialiser()

    @staticmethod
    def record_editor() -> RecordEditor:
        from inspector.transcript.formats.claude.record_editor import ClaudeRecordEditor

        return ClaudeRecordEditor()

    @staticmethod
    def subagent_path(session: Session, agent_id: str) -> Path | None:
        name = f"agent-{agent_id}.jsonl"
        return home.sidecar(session, "subagents", name) or home.inside(session.path.parent, name)

    @staticmethod
    def notes_path(session: Session) -> Path | None:
        return home.sidecar(session, "session-memory", "summary.md")

    @staticmethod
    def saved_output_path(session: Session, name: str) -> Path | None:
        path = PureWindowsPath(name)  # It takes either kind of slash.
        return home.sidecar(session, "tool-results", path.name, path.parent.parent.name)


def read_usage(raw: Record) -> Usage | None:
    """None if it is absent or zeroed. With several iterations the top level is their sum, not a context."""
    request = raw
    if iterations := raw.get("iterations"):
        messages = (each for each in map(as_dict, reversed(as_list(iterations))))
        request = next((each for each in messages if each.get("type") in ("message", "fallback_message")), raw)
    get = request.get
    usage = Usage(
        as_count(get("input_tokens")),
        as_count(get("cache_creation_input_tokens")),
        as_count(get("cache_read_input_tokens")),
        as_count(raw.get("output_tokens")),
        as_count(as_dict(get("cache_creation")).get("ephemeral_1h_input_tokens")),
    )
    return usage if any(usage) else None

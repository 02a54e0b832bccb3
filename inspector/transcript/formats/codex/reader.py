"""Indexes a Codex transcript.

The file is a plain list of two main kinds of record: items, which are sent to the model, and events, which are not. An
item does not say what part it plays. Only a later `token_count` event shows that the assistant's items before it were a
round (one request to the model), and only a `user_message` event shows that the item before it was a prompt. So each
item's entry waits outside the index until no later record can change what it is.
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from inspector.config import Config
from inspector.transcript import deep_json
from inspector.transcript.formats.base import ClientLimits, Format
from inspector.transcript.formats.codex import items
from inspector.transcript.formats.values import as_count, as_dict, as_text, id_from_position
from inspector.transcript.model import UUID_CHARS, Block, BlockKind, Body, Entry, Record, Role, UnknownRecord
from inspector.transcript.session_view import SessionView
from inspector.usage import Usage

_RECORD_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
# Codex compacts at 90% of the model's window, and records 95% of that window as the usable one.
_AUTO_COMPACT_SHARE = 90 / 95
_LONGEST_ERROR = 300


class _TokenCount(NamedTuple):
    """What a `token_count` event says about one round."""

    round_id: str
    usage: Usage


class _UserItem(NamedTuple):
    """An item in the user's role, which may turn out to be a prompt or injected instructions."""

    entry: Entry
    item: Record


class Codex(Format):
    """An instance indexes one file of Codex. The static members state facts about the client."""

    name = "codex"
    client = "Codex"
    # The client makes these kinds of fault routinely, and copes with them.
    harmless = frozenset({"missing_result", "orphan_result", "empty_text", "stale_usage", "starts_with_reply"})
    routine_notes = frozenset({"instructions"})

    def __init__(self) -> None:
        super().__init__()
        self._waiting: list[Entry] = []  # in file order, after all that is indexed
        self._possible_prompt: _UserItem | None = None  # always the last of the waiting entries
        self._early_token_event: _TokenCount | None = None  # Older versions count a reply before they record it.
        self._last_id: str | None = None
        self._model = ""
        self._total_usage: object = None  # the session's running total, as the last count recorded it
        self._context = 0  # the tokens that the last round read

    @staticmethod
    def recognises(record: Record) -> bool:
        """Return whether a record shows that Codex wrote its file."""
        return record.get("type") in _RECORD_TYPES and type(record.get("payload")) is dict

    def add(self, record: Record, line: int, offset: int, length: int, piece: int) -> None:
        """Add one record to `index`. `offset` and `length` are its line's, and `piece` is its position in that line."""
        record_type, payload = record.get("type"), as_dict(record.get("payload"))
        entry = Entry(
            line, offset, length, piece, id_from_position(offset, piece), None, as_text(record.get("timestamp"))
        )
        header = self.index.header
        if record_type == "response_item":
            self._add_item(payload, entry)
        elif record_type == "event_msg":
            self._add_event(payload, entry)
        elif record_type == "compacted":
            self._end_turn()
            entry.role = Role.SUMMARY
            entry.blocks = _blocks_of(items.compaction_bodies(payload))
            self.index.add_compaction(entry, None, self._context)
            self._hold(entry)
        elif record_type == "turn_context":
            self._model = as_text(payload.get("model")) or self._model
            header.cwd = header.cwd or as_text(payload.get("cwd"))
        elif record_type == "session_meta" and not header.session_id:  # A fork goes on to repeat that of its source.
            header.session_id = as_text(payload.get("id"))
            header.cwd = as_text(payload.get("cwd"))
            header.version = as_text(payload.get("cli_version"))
            header.subagent = "subagent" in as_dict(payload.get("source"))
        self._index_waiting(self._settled_count(), self._early_token_event)

    def _add_item(self, item: Record, entry: Entry) -> None:
        entry.blocks = _blocks_of(items.item_bodies(item))
        if not entry.blocks:
            if item.get("type") not in ("message", "additional_tools"):
                self.index.unknown_records.append(UnknownRecord(entry, as_text(item.get("type"))))
            return
        if entry.blocks[0].kind is BlockKind.RESULT:
            entry.role = Role.RESULT
        elif item.get("role", "assistant") == "assistant":
            entry.role = Role.REPLY
        else:
            entry.role = Role.INPUT
        self._hold(entry)
        if item.get("role") == "user":
            self._possible_prompt = _UserItem(entry, item)

    def _add_event(self, event: Record, entry: Entry) -> None:
        header = self.index.header
        match event.get("type"):
            case "token_count":
                info = as_dict(event.get("info"))
                header.window = as_count(info.get("model_context_window")) or header.window
                if info:
                    self._add_token_count(info, entry)
            case "user_message":
                self._add_prompt(event, entry)
            case "task_started" | "turn_aborted":
                header.window = as_count(event.get("model_context_window")) or header.window
                self._end_turn()
            case "error":
                entry.blocks = (Block(BlockKind.ERROR, 0, as_text(event.get("message"))[:_LONGEST_ERROR]),)
                self._hold(entry)
            case "thread_name_updated":
                header.title = as_text(event.get("thread_name"))

    def _add_prompt(self, event: Record, event_entry: Entry) -> None:
        """Mark as a prompt the item that the event repeats. If there is none, the event itself stands for it."""
        typed, candidate = as_text(event.get("message")), self._possible_prompt
        if candidate and any(typed in body.text for body in items.item_bodies(candidate.item)):
            entry, item = candidate
        else:
            entry, item = event_entry, _event_as_item(event)
            self._hold(entry)
        entry.role = Role.INPUT
        entry.blocks = _blocks_of(items.prompt_bodies(item))
        entry.opens_round = True
        self._possible_prompt = None
        self._early_token_event = None

    def _add_token_count(self, info: Record, entry: Entry) -> None:
        """Index the waiting entries as one round, unless the event only repeats the last count."""
        total_usage = info.get("total_token_usage")
        is_repeat = deep_json.equal(total_usage, self._total_usage)
        self._total_usage = total_usage
        request = as_dict(info.get("last_token_usage"))
        context = as_count(request.get("input_tokens"))
        if is_repeat or not context:
            return
        cached = min(as_count(request.get("cached_input_tokens")), context)
        usage = Usage(uncached=context - cached, cache_read=cached, output=as_count(request.get("output_tokens")))
        token_count = _TokenCount(entry.id, usage)
        self._context = context
        self._possible_prompt = None
        self._early_token_event = None
        if not any(waiting.role is Role.REPLY for waiting in self._waiting):
            entry.role = Role.REPLY  # The event opens the reply, whose items may follow.
            self._hold(entry)
            if self.index.header.session_id:  # Otherwise reading began mid-file, and the items may lie before that.
                self._early_token_event = token_count
        self._index_waiting(len(self._waiting), token_count)

    def _hold(self, entry: Entry) -> None:
        """Make the entry wait, as the child of the one before it."""
        entry.parent = self._last_id
        self._last_id = entry.id
        self._possible_prompt = None
        self._waiting.append(entry)

    def _end_turn(self) -> None:
        """Index all that waits. A reply among it was never counted, and so is no round."""
        self._possible_prompt = None
        self._early_token_event = None
        self._index_waiting(len(self._waiting), None)

    def _settled_count(self) -> int:
        """Return how many of the waiting entries, from the first on, no later record can change."""
        if not self._early_token_event:
            for position, entry in enumerate(self._waiting):
                if entry.role is Role.REPLY:
                    return position
        return len(self._waiting) - 1 if self._possible_prompt else len(self._waiting)

    def _index_waiting(self, entry_count: int, token_count: _TokenCount | None) -> None:
        for entry in self._waiting[:entry_count]:
            if entry.role is Role.REPLY and token_count:
                self.index.add_reply(entry, token_count.round_id, self._model, token_count.usage, has_own_id=False)
            else:
                entry.role = _role_without_round(entry)
                self.index.add(entry)
        del self._waiting[:entry_count]

    def chain(self, first: Entry | None) -> list[Entry]:
        """Return every entry from the last compaction on, including those that still wait."""
        entries, compactions = self.index.entries, self.index.compactions
        starts = (first, compactions[-1].entry if compactions else None)
        position = max(len(entries) - 1, 0)
        while position > 0 and entries[position] not in starts:
            position -= 1
        # The caller gets copies of the waiting entries, because they and their blocks change when they are indexed.
        copies = [
            replace(entry, role=_role_without_round(entry), blocks=tuple(replace(block) for block in entry.blocks))
            for entry in self._waiting
        ]
        return entries[position:] + copies

    @staticmethod
    def bodies(record: Record, entry: Entry) -> list[Body]:
        """Return the content of each of the entry's blocks, taken from its record."""
        payload = as_dict(record.get("payload"))
        if entry.role is Role.SUMMARY:
            bodies = items.compaction_bodies(payload)
        elif entry.opens_round:
            bodies = items.prompt_bodies(_event_as_item(payload) if record.get("type") == "event_msg" else payload)
        elif entry.role is Role.UNSENT:
            bodies = [Body(block, block.target) for block in entry.blocks]
        else:
            bodies = items.item_bodies(payload)
        # The entry's own blocks know more than fresh ones, such as the call that a result answers.
        return [replace(body, block=block) for body, block in zip(bodies, entry.blocks, strict=False)]

    @staticmethod
    def is_record_of(record: Record, entry: Entry) -> bool:
        """Return whether a record that was read again is still the one that was indexed as `entry`."""
        return as_text(record.get("timestamp")) == entry.timestamp

    @staticmethod
    def sent_content(record: Record) -> object:
        """Return the part of a record that the model sees, by which two records with the same id are compared."""
        return record.get("payload")

    @staticmethod
    def folders(config: Config) -> list[Path]:
        """Return the folders where the client keeps its sessions, whether or not they exist."""
        return [_codex_folder(config) / "sessions"]

    @staticmethod
    def id_in_file_name(stem: str) -> str:
        """Return the part of a file's name, given without its suffix, where this client puts the session's id."""
        return stem[-UUID_CHARS:]  # Codex puts "rollout" and the time before the id.

    @staticmethod
    def limits(session: SessionView, config: Config) -> ClientLimits:
        """Read from the client's settings on this machine when it would compact the session."""
        import tomllib  # It is loaded late because most sessions are not Codex's.

        try:
            settings = tomllib.loads((_codex_folder(config) / "config.toml").read_text(encoding="utf-8"))
        except (OSError, ValueError, RecursionError):
            settings = {}
        limit, window = as_count(settings.get("model_auto_compact_token_limit")), session.header.window
        if 0 < limit < window * _AUTO_COMPACT_SHARE:
            return ClientLimits(auto_compact_headroom=window - limit)
        return ClientLimits(auto_compact_share=_AUTO_COMPACT_SHARE)


def _codex_folder(config: Config) -> Path:
    return Path(config.env.get("CODEX_HOME") or config.home / ".codex")


def _blocks_of(bodies: list[Body]) -> tuple[Block, ...]:
    return tuple(body.block for body in bodies)


def _event_as_item(event: Record) -> Record:
    return {"role": "user", "content": as_text(event.get("message"))}


def _role_without_round(entry: Entry) -> Role:
    """Return the role that an entry has if no token count makes it part of a round."""
    return Role.STAND_IN if entry.role is Role.REPLY else entry.role

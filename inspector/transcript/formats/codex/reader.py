"""Indexes a Codex rollout. Its items say nothing of rounds: a later `token_count` event closes each one."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.transcript.formats.base import ClientLimits, Format, as_count, as_dict, as_text, placed_id
from inspector.transcript.formats.codex import items
from inspector.transcript.model import Block, BlockKind, Body, Entry, Record, Role
from inspector.usage import Usage

if TYPE_CHECKING:
    from inspector.config import Config
    from inspector.transcript.session import Session

_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
# Codex compacts at 90% of the model's window, and records 95% of that window as the usable one.
_AUTO_COMPACT_SHARE = 90 / 95


class Codex(Format):
    name = "codex"
    client = "Codex"
    harmless = frozenset({"missing_result", "orphan_result", "empty_text", "stale_usage", "starts_with_reply"})

    def __init__(self) -> None:
        super().__init__()
        self._waiting: list[Entry] = []  # not indexed until we know whether they are a round or a prompt
        self._user_item: tuple[Entry, Record] | None = None  # the last item, while it may turn out to be a prompt
        self._open_round: tuple[str, Usage] | None = None  # older versions count a reply before they record it
        self._last_id: str | None = None
        self._model = ""
        self._total: object = None
        self._context = 0

    @staticmethod
    def recognises(record: Record) -> bool:
        return record.get("type") in _TYPES and type(record.get("payload")) is dict

    def add(self, record: Record, line: int, offset: int, length: int, piece: int) -> None:
        kind, payload = record.get("type"), as_dict(record.get("payload"))
        entry = Entry(line, offset, length, piece, placed_id(offset, piece), None, as_text(record.get("timestamp")))
        if kind == "response_item":
            self._add_item(payload, entry)
        elif kind == "event_msg":
            self._add_event(payload, entry)
        elif kind == "compacted":
            self._end_turn()
            entry.role, entry.blocks = Role.SUMMARY, _blocks(items.compaction_bodies(payload))
            self.index.add_compaction(entry, None, self._context)
            self._hold(entry)
        elif kind == "turn_context":
            self._model = as_text(payload.get("model")) or self._model
            self.index.header.cwd = self.index.header.cwd or as_text(payload.get("cwd"))
        elif kind == "session_meta" and not self.index.header.session_id:  # A fork repeats that of its source.
            header = self.index.header
            header.session_id, header.cwd = as_text(payload.get("id")), as_text(payload.get("cwd"))
            header.version = as_text(payload.get("cli_version"))
            header.subagent = "subagent" in as_dict(payload.get("source"))
        self._settle()

    def _add_item(self, item: Record, entry: Entry) -> None:
        entry.blocks = _blocks(items.item_bodies(item))
        if not entry.blocks:
            return
        if entry.blocks[0].kind is BlockKind.RESULT:
            entry.role = Role.RESULT
        else:
            entry.role = Role.REPLY if item.get("role", "assistant") == "assistant" else Role.INPUT
        self._hold(entry)
        if item.get("role") == "user":
            self._user_item = entry, item

    def _add_event(self, event: Record, entry: Entry) -> None:
        header = self.index.header
        match event.get("type"):
            case "token_count":
                info = as_dict(event.get("info"))
                header.window = as_count(info.get("model_context_window")) or header.window
                if info:
                    self._count(info, entry)
            case "user_message":
                self._add_prompt(event, entry)
            case "task_started" | "turn_aborted":
                header.window = as_count(event.get("model_context_window")) or header.window
                self._end_turn()
            case "error":
                entry.blocks = (Block(BlockKind.ERROR, 0, as_text(event.get("message"))[:300]),)
                self._hold(entry)
            case "thread_name_updated":
                header.title = as_text(event.get("thread_name"))

    def _add_prompt(self, event: Record, entry: Entry) -> None:
        """The event repeats the item before it, and is all that tells a prompt from injected instructions."""
        if self._user_item and any(
            as_text(event.get("message")) in body.text for body in items.item_bodies(self._user_item[1])
        ):
            entry, item = self._user_item
        else:
            item = _as_item(event)
            self._hold(entry)
        entry.role, entry.blocks, entry.opens_round = Role.INPUT, _blocks(items.prompt_bodies(item)), True
        self._user_item = self._open_round = None

    def _count(self, info: Record, entry: Entry) -> None:
        last, total = as_dict(info.get("last_token_usage")), info.get("total_token_usage")
        context, moved, self._total = as_count(last.get("input_tokens")), total != self._total, total
        if not (context and moved):
            return
        cached = min(as_count(last.get("cached_input_tokens")), context)
        closing = entry.id, Usage(context - cached, 0, cached, as_count(last.get("output_tokens")))
        self._context, self._user_item = context, None
        empty = not any(each.role is Role.REPLY for each in self._waiting)
        if empty:
            entry.role = Role.REPLY
            self._hold(entry)
        self._index(len(self._waiting), closing)
        self._open_round = closing if empty and self.index.header.session_id else None

    def _hold(self, entry: Entry) -> None:
        entry.parent, self._last_id, self._user_item = self._last_id, entry.id, None
        self._waiting.append(entry)

    def _end_turn(self) -> None:
        """A reply that was never counted is no round."""
        self._user_item = self._open_round = None
        self._index(len(self._waiting), None)

    def _settle(self) -> None:
        """Indexes what no later record can change."""
        known = len(self._waiting) - bool(self._user_item)
        if not self._open_round:
            known = next((at for at, each in enumerate(self._waiting) if each.role is Role.REPLY), known)
        self._index(known, self._open_round)

    def _index(self, count: int, counted: tuple[str, Usage] | None) -> None:
        for entry in self._waiting[:count]:
            if entry.role is Role.REPLY and counted:
                self.index.add_reply(entry, counted[0], self._model, counted[1], named=False)
            else:
                self.index.add(_uncounted(entry))
        del self._waiting[:count]

    def chain(self, first: Entry | None) -> list[Entry]:
        entries, compactions = self.index.entries, self.index.compactions
        stops = (first, compactions[-1].entry if compactions else None)
        start = next((at for at in range(len(entries) - 1, 0, -1) if entries[at] in stops), 0)
        # What waits is shown as copies, since a snapshot must not change when its part becomes known.
        return [*entries[start:], *(_uncounted(replace(entry)) for entry in self._waiting)]

    @staticmethod
    def bodies(record: Record, entry: Entry) -> list[Body]:
        payload = as_dict(record.get("payload"))
        if entry.role is Role.SUMMARY:
            found = items.compaction_bodies(payload)
        elif entry.opens_round:
            found = items.prompt_bodies(_as_item(payload) if record.get("type") == "event_msg" else payload)
        elif entry.role is Role.UNSENT:
            found = [Body(block, block.target) for block in entry.blocks]
        else:
            found = items.item_bodies(payload)
        return [replace(body, block=block) for body, block in zip(found, entry.blocks, strict=False)]

    @staticmethod
    def is_record_of(record: Record, entry: Entry) -> bool:
        return as_text(record.get("timestamp")) == entry.timestamp

    @staticmethod
    def sent_content(record: Record) -> object:
        return record.get("payload")

    @staticmethod
    def folders(config: Config) -> list[Path]:
        return [_home(config) / "sessions"]

    @staticmethod
    def limits(session: Session, config: Config) -> ClientLimits:
        import tomllib  # Most sessions are not Codex's.

        try:
            settings = tomllib.loads((_home(config) / "config.toml").read_text(encoding="utf-8"))
        except (OSError, ValueError):
            settings = {}
        limit, window = as_count(settings.get("model_auto_compact_token_limit")), session.header.window
        if 0 < limit < window * _AUTO_COMPACT_SHARE:
            return ClientLimits(auto_compact_tokens=window - limit)
        return ClientLimits(auto_compact_share=_AUTO_COMPACT_SHARE)


def _home(config: Config) -> Path:
    return Path(config.env.get("CODEX_HOME") or config.home / ".codex")


def _blocks(bodies: list[Body]) -> tuple[Block, ...]:
    return tuple(body.block for body in bodies)


def _as_item(event: Record) -> Record:
    return {"role": "user", "content": as_text(event.get("message"))}


def _uncounted(entry: Entry) -> Entry:
    if entry.role is Role.REPLY:
        entry.role = Role.STAND_IN
    return entry

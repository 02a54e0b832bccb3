"""Indexes a Codex transcript.

The file is a plain list of two main kinds of record: items, which are sent to the model, and events, which are not. The
events tell what part the items play, and `Conversation` holds each item's entry back until they have.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, NamedTuple

import msgspec

from inspector.config import Config
from inspector.transcript import deep_json, provenance
from inspector.transcript.formats.base import ClientLimits, DamageEffect, EarlierFile, Format, Serialiser
from inspector.transcript.formats.codex import carried, history, home, items, records, scripts, sources, stamps
from inspector.transcript.formats.codex.conversation import Conversation, CountedRound, UserItem
from inspector.transcript.formats.codex.damage import AUTO_COMPACT_SHARE, MALFORMED_ITEM, DamageWatch, effect_of
from inspector.transcript.formats.record_editor import RecordEditor
from inspector.transcript.formats.values import as_count, as_dict, as_list, as_text, id_from_position
from inspector.transcript.model import Block, BlockKind, Body, Damage, Entry, Record, Role, UnknownRecord
from inspector.transcript.session_view import SessionView
from inspector.usage import Usage

_RECORD_TYPES = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
# Codex keeps these for itself. They hold nothing that the model reads, or only what an item repeats.
_BOOKKEEPING = ("token_usage_record", "retained_context", "security_risk_score", "inter_agent_communication_metadata")
_UNSENT_ITEMS = ("message", "ghost_snapshot")  # A message gets here only if it has no content.
_LONGEST_ERROR = 300
# Looking a member up on an enum costs as much as a function call, and these are needed for most records.
_REPLY, _RESULT, _SUMMARY = Role.REPLY, Role.RESULT, Role.SUMMARY


class _TurnStart(NamedTuple):
    """What a revert to the start of a turn goes back to, beside the conversation."""

    ordinal: int
    carried: dict[str, Entry]
    model: str
    total_usage: object


class Codex(Format):
    """An instance indexes one file of Codex. The static members state facts about the client."""

    name = "codex"
    client = "Codex"
    tested_version = "0.177.3"
    # The client makes these kinds of fault routinely, and copes with them.
    harmless = frozenset({"missing_result", "orphan_result", "empty_text", "stale_usage", "starts_with_reply"})
    consequences: ClassVar[Mapping[str, str]] = {"duplicate_call": "Codex sends both, which the API may refuse"}
    refuses_byte_order_mark = True
    routine_notes = frozenset({"instructions"})

    attachment_texts = staticmethod(sources.attachment_texts)
    overhead_texts = staticmethod(sources.overhead_texts)

    def __init__(self) -> None:
        super().__init__()
        self._conversation = Conversation(self.index)
        self._watch = DamageWatch()
        self._model = ""
        self._total_usage: object = None  # the session's running total, as the last count recorded it
        self._last_request: Record = {}  # the usage in the last count
        self._context = 0  # the tokens that the last round read
        self._awaits_reply = True  # The present context has no reply yet, so Codex may still be setting it up.
        self._is_compacting = False  # The items since the last count answer Codex's request for a summary.
        self._script: scripts.ScriptRun | None = None  # the script that is running
        self._ordinals: dict[str, int] = {}  # of each entry, by its id
        self._turn_starts: list[_TurnStart] = []
        self._before_writes: dict[str, Conversation] = {}  # by write id, for the appends that can still be undone
        self._unfinished_undo = ""  # the id of the write that it takes back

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
        stamp = record.get(provenance.KEY)
        is_part_of_undo = bool(stamp or self._unfinished_undo) and self._add_stamp(as_dict(stamp), entry)
        if record_type == "session_meta":
            self._add_header(payload, entry)
        if self._watch.add_line(self.index, entry, record.get("ordinal")):
            self.index.header.carried[carried.HIGHEST_ORDINAL] = records.place_of(entry)
        if is_part_of_undo:
            return
        if record_type == "response_item":
            self._add_item_record(record, entry)
        elif record_type == "event_msg":
            self._add_event(payload, entry, is_ours=bool(stamp))
        elif record_type == "compacted":
            self._add_compaction(payload, entry, is_ours=bool(stamp))
        elif record_type == "turn_context":
            self._model = as_text(payload.get("model")) or self._model
            self.index.header.cwd = self.index.header.cwd or as_text(payload.get("cwd"))
            self.index.header.carried[carried.TURN_CONTEXT] = entry
        elif record_type == "world_state":
            self._add_world_state(payload, entry)
        elif record_type != "session_meta" and record_type not in _BOOKKEEPING:
            self.index.unknown_records.append(UnknownRecord(entry, as_text(record_type)))
        self._conversation.settle()

    def _add_stamp(self, stamp: Record, entry: Entry) -> bool:
        """Take in what inspector wrote on a record. Return whether the record only repeats an earlier one, to undo."""
        undoes = as_text(stamp.get(stamps.UNDOES))
        if self._unfinished_undo and undoes != self._unfinished_undo:  # Codex went on after an undo that was cut short.
            self._finish_undo()
        if undoes in self._before_writes:
            self._unfinished_undo = undoes
            if stamp.get(stamps.ENDS_UNDO):
                self._finish_undo()
            else:  # Until the undo is whole, the write counts as torn, so that it is undone again.
                self.index.header.seal = None
            return True
        write = provenance.read_stamp(stamp)
        if isinstance(write, provenance.Provenance) and write.appended:
            self._before_writes[write.write_id] = self._conversation.copy()
        if isinstance(write, provenance.Provenance):  # In a new file, the record that names the model comes later.
            self._model = self._model or write.model
        self.index.add_stamp(stamp, entry)
        return False

    def _finish_undo(self) -> None:
        self._conversation = self._before_writes.pop(self._unfinished_undo)
        self.index = self._conversation.index
        self._unfinished_undo = ""
        self._awaits_reply = not any(entry.reply for entry in self._conversation.chain(None))

    def _add_header(self, meta: Record, entry: Entry) -> None:
        header, base = self.index.header, as_dict(meta.get("history_base"))
        if header.session_id and not base:  # An older kind of fork goes on to repeat the header of its source.
            return
        if base and entry.line > 1:
            self._go_back_to(as_count(base.get("end_ordinal_exclusive")), entry)
        header.session_id = as_text(meta.get("id"))
        header.cwd = as_text(meta.get("cwd"))
        header.version = as_text(meta.get("cli_version"))
        header.subagent = "subagent" in as_dict(meta.get("source"))
        header.carried[carried.HEADER] = entry
        self._watch.is_paginated = meta.get("history_mode") == "paginated"
        self._watch.highest_ordinal = -1

    def _go_back_to(self, end_ordinal: int, marker: Entry) -> None:
        """Leave out what a revert or a fork leaves out of the earlier file: all from that ordinal on."""
        self._conversation.end_turn()
        last_kept = next((e for e in self._conversation.latest_first() if self._ordinals[e.id] < end_ordinal), None)
        self._go_on_from(last_kept.id if last_kept else None, marker)
        self._ordinals[marker.id] = end_ordinal
        while self._turn_starts and self._turn_starts[-1].ordinal >= end_ordinal:
            _, self.index.header.carried, self._model, self._total_usage = self._turn_starts.pop()

    def _roll_back(self, turn_count: int, marker: Entry) -> None:
        """Leave out the last turns. A compaction among them is void too."""
        self._conversation.end_turn()
        earlier = self._conversation.latest_first()
        prompts = [entry for entry in earlier if entry.opens_round and not records.is_in_history(entry)][:turn_count]
        if prompts:
            self._go_on_from(prompts[-1].parent, marker)

    def _go_on_from(self, last_kept_id: str | None, marker: Entry) -> None:
        self._conversation.go_back_to(last_kept_id)
        self._watch.forget_stale_count(self.index)
        self._before_writes.clear()
        self._hold(marker)

    def _hold(self, entry: Entry) -> None:
        self._ordinals[entry.id] = self._watch.highest_ordinal
        self._conversation.hold(entry)

    def _add_world_state(self, state: Record, entry: Entry) -> None:
        noted = self.index.header.carried
        if state.get("full"):
            for name in [name for name in noted if name.startswith(carried.WORLD_STATE_CHANGE)]:
                del noted[name]
        noted[carried.WORLD_STATE if state.get("full") else f"{carried.WORLD_STATE_CHANGE} {entry.line}"] = entry

    def _add_compaction(self, compaction: Record, boundary: Entry, is_ours: bool) -> None:
        self._conversation.end_turn()
        boundary.role = Role.BOUNDARY
        self.index.add_compaction(boundary, "manual" if is_ours else None, self._context)
        self._hold(boundary)
        self._awaits_reply, self._is_compacting = True, False
        self._watch.add_compaction(self.index, boundary, self._last_request.get("total_tokens"))
        if any(map(history.is_malformed, as_list(compaction.get("replacement_history")))):
            detail = "is a compaction that holds a malformed item"
            self.index.damage.append(Damage(MALFORMED_ITEM, boundary.line, detail, boundary))
        kept, summary_position = history.history_of(compaction)
        if is_ours and kept[summary_position] == history.NO_SUMMARY:  # Ours follows as a record of its own.
            del kept[summary_position]
        for position, item in enumerate(kept):
            entry_id = records.id_in_history(boundary, position)
            entry = msgspec.structs.replace(boundary, id=entry_id, role=Role.UNSENT, origin=None)
            is_summary = position == summary_position
            self._add_item(item, entry, _SUMMARY if is_summary else None)
            for block in entry.blocks:
                if block.kind is BlockKind.INJECTED:
                    block.tool = "kept message"
            # What stands before the summary belongs with it, and not with the last round before the compaction.
            entry.opens_round = position == 0 and not is_summary and not is_ours
        self._conversation.end_turn()

    def _add_item_record(self, record: Record, entry: Entry) -> None:
        item, conversation = as_dict(record.get("payload")), self._conversation
        if history.is_malformed(item):
            self.index.damage.append(Damage(MALFORMED_ITEM, entry.line, "is a malformed item", records.place_of(entry)))
        if entry.origin:
            self._add_copy(item, entry, stamps.part_in(record))
            return
        self._before_writes.clear()
        if as_dict(record.get("metadata")).get("compaction_output"):
            self._is_compacting = True
            return
        self._add_item(item, entry)
        if item.get("role") == "user":
            conversation.possible_prompt = UserItem(entry, item)
        elif entry.role is _REPLY and entry.blocks[0].tool in scripts.SCRIPT_TOOLS:
            self._script = scripts.ScriptRun(entry.blocks[0])
        elif entry.role is _RESULT and self._script and self._script.call.call_id == entry.blocks[0].call_id:
            entry.blocks[0].error = entry.blocks[0].error or self._script.failed
            self._script = None

    def _add_item(self, item: Record, entry: Entry, role: Role | None = None) -> None:
        entry.blocks = _blocks_of(items.summary_bodies(item) if role is _SUMMARY else items.item_bodies(item))
        if not entry.blocks:
            if item.get("type") not in _UNSENT_ITEMS:
                self.index.unknown_records.append(UnknownRecord(entry, as_text(item.get("type"))))
        else:
            entry.role = role or _role_of(item, entry.blocks[0])
        if item.get("type") == "additional_tools":  # Codex sets a context up anew when another version resumes it.
            self._awaits_reply = True
        if entry.role is _REPLY:
            self._awaits_reply = False
        elif self._awaits_reply and entry.role is Role.INPUT and not entry.origin:
            items.mark_as_setup(entry.blocks)
        self._hold(entry)

    def _add_copy(self, item: Record, entry: Entry, part: Record) -> None:
        """Add an item that inspector wrote. Its stamp tells what events would have."""
        conversation, role = self._conversation, stamps.role_in(part)
        if role is _REPLY and (part.get("opens") or not conversation.open_round):
            conversation.end_turn()
            conversation.open_round = CountedRound(entry.id, self._model, None)
        self._add_item(item, entry, role)
        if part.get("typed"):
            entry.blocks = _blocks_of(items.prompt_bodies(item))
        entry.opens_round = role is Role.INPUT and bool(part.get("opens"))
        for block in entry.blocks:
            stamps.describe(block, part)

    def _add_event(self, event: Record, entry: Entry, is_ours: bool) -> None:
        header, event_type = self.index.header, event.get("type")
        details = as_dict(event.get("item")) if event_type == "item_completed" else event
        match details.get("type"):
            case "token_count":
                if info := as_dict(event.get("info")):
                    header.window = as_count(info.get("model_context_window")) or header.window
                    header.carried[carried.TOKEN_COUNT] = records.place_of(entry)
                    self._add_token_count(info, entry)
                if is_ours:
                    self._conversation.end_turn()
            case "user_message" | "UserMessage" if is_ours:
                header.title = records.typed_text(event)
            case "user_message" | "UserMessage":
                self._add_prompt(event, entry)
            case "CommandExecution" | "exec_command_end" | "FileChange" | "patch_apply_end":
                self._add_to_script(details)
            case "task_started" | "turn_aborted":
                header.window = as_count(event.get("model_context_window")) or header.window
                self._conversation.end_turn()
                self._script, self._is_compacting = None, False
                if event_type == "task_started" and self._watch.is_paginated:
                    ordinal = self._watch.highest_ordinal
                    self._turn_starts.append(_TurnStart(ordinal, header.carried.copy(), self._model, self._total_usage))
            case "thread_rolled_back":
                self._roll_back(as_count(event.get("num_turns")), entry)
            case "error":
                self._add_error(event, entry)
            case "task_complete" if event.get("error"):
                self._add_error(as_dict(event["error"]), entry)
            case "thread_name_updated":
                header.title = as_text(event.get("thread_name"))
            case "thread_settings_applied":
                header.carried[carried.SETTINGS] = entry

    def _add_error(self, error: Record, entry: Entry) -> None:
        entry.blocks = (Block(BlockKind.ERROR, 0, as_text(error.get("message"))[:_LONGEST_ERROR]),)
        if self._conversation.last_blocks() != entry.blocks:  # The end of a turn may repeat its error.
            self._hold(entry)

    def _add_to_script(self, event: Record) -> None:
        """Take in a command or a patch of the running script. That of a plain call has the call's id instead."""
        script = self._script
        if script is None or not as_text(event.get("id") or event.get("call_id")).startswith("exec-"):
            return
        # Once the call is indexed, a snapshot may hold it, and it must keep what its script alone says.
        may_change = any(script.call is block for entry in self._conversation.waiting for block in entry.blocks)
        if "changes" in event:
            changed = script.add_patch(event)
            if may_change:
                script.describe_files(changed)
        else:
            script.add_command(event)
            if may_change:
                script.describe_commands()

    def _add_prompt(self, event: Record, event_entry: Entry) -> None:
        """Mark as a prompt the item that the event repeats. If there is none, the event itself stands for it."""
        conversation, typed = self._conversation, records.typed_text(event)
        candidate, start = conversation.possible_prompt, items.start_of_prompt(typed)
        if candidate and typed in "".join(body.text for body in items.item_bodies(candidate.item)):
            entry, item = candidate
        elif any(b.kind is BlockKind.USER and b.target == start for b in conversation.last_blocks()):
            return  # The prompt has had an event of the other kind already.
        else:
            entry, item = event_entry, items.user_message(typed)
            self._hold(entry)
        entry.role = Role.INPUT
        entry.blocks = _blocks_of(items.prompt_bodies(item))
        entry.opens_round = True
        conversation.possible_prompt = conversation.open_round = None

    def _add_token_count(self, info: Record, entry: Entry) -> None:
        """Index the waiting entries as one round, unless the event only repeats the last count."""
        conversation, total_usage = self._conversation, info.get("total_token_usage")
        is_repeat = deep_json.equal(total_usage, self._total_usage)
        self._total_usage = total_usage
        self._last_request = request = as_dict(info.get("last_token_usage"))
        self._watch.forget_stale_count(self.index)
        context = as_count(request.get("input_tokens"))
        if is_repeat or not context:
            return
        if self._is_compacting:
            self._is_compacting = False
            return
        cached = min(as_count(request.get("cached_input_tokens")), context)
        usage = Usage(uncached=context - cached, cache_read=cached, output=as_count(request.get("output_tokens")))
        round_ = CountedRound(entry.id, self._model, usage)
        self._context = context
        opens_reply = not any(waiting.role is _REPLY for waiting in conversation.waiting)
        if opens_reply:
            entry.role = _REPLY  # The reply's items may follow.
            self._hold(entry)
        conversation.close_round(round_)
        if opens_reply and self.index.header.session_id:  # Otherwise reading began mid-file, perhaps after the items.
            conversation.open_round = round_

    def chain(self, first: Entry | None) -> list[Entry]:
        """Return every entry from the last compaction on that no rollback left out, including those that still wait."""
        return self._conversation.chain(first)

    @staticmethod
    def bodies(record: Record, entry: Entry) -> list[Body]:
        """Return the content of each of the entry's blocks, taken from its record."""
        if entry.role is Role.UNSENT or not entry.blocks:
            return [Body(block, block.target) for block in entry.blocks]
        item = records.item_of(record, entry)
        if entry.role is _SUMMARY:
            bodies = items.summary_bodies(item)
        elif any(block.kind is BlockKind.USER for block in entry.blocks):
            bodies = items.prompt_bodies(item)
        else:
            bodies = items.item_bodies(item)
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
        return [home.codex_folder(config) / name for name in home.SESSION_FOLDERS]

    @staticmethod
    def id_in_file_name(stem: str) -> str:
        """Return the part of a file's name, given without its suffix, where this client puts the session's id."""
        return home.ids_in_name(stem)[0]

    @staticmethod
    def earlier_file(first_record: Record, path: Path) -> EarlierFile | None:
        """Return the file that the one at `path` continues, after a revert or a fork."""
        meta = as_dict(first_record.get("payload"))
        base = as_dict(meta.get("history_base"))
        if first_record.get("type") != "session_meta" or not base:
            return None
        name_ending, length = as_text(base.get("thread_id")), as_count(base.get("end_byte_offset"))
        return EarlierFile(name_ending, length, home.session_folders_around(path), as_text(meta.get("id")))

    @staticmethod
    def continued_in(session: SessionView) -> Path | None:
        """Return the file in which the thread has gone on after a revert, or None if it is still in this one."""
        return home.current_files(home.rollouts_around(session.path)).get(session.path.absolute())

    @staticmethod
    def superseded(paths: Sequence[Path]) -> Sequence[Path]:
        """Return the files that a revert has left behind. `paths` includes the files of other clients."""
        return list(home.current_files(paths))

    @staticmethod
    def limits(session: SessionView, config: Config) -> ClientLimits:
        """Read from the client's settings on this machine when it would compact the session."""
        limit, window = as_count(home.settings(config).get("model_auto_compact_token_limit")), session.header.window
        if 0 < limit < window * AUTO_COMPACT_SHARE:
            return ClientLimits(auto_compact_headroom=window - limit)
        return ClientLimits(auto_compact_share=AUTO_COMPACT_SHARE)

    @staticmethod
    def serialiser() -> Serialiser:
        """Return the format's writer."""
        from inspector.transcript.formats.codex.writer import CodexSerialiser

        return CodexSerialiser()

    @staticmethod
    def effect_of(damage: Damage) -> DamageEffect | None:
        """Return the effect of damage that only a rollout can have."""
        return effect_of(damage)

    @staticmethod
    def record_editor() -> RecordEditor:
        """Return a new editor for one repair."""
        from inspector.transcript.formats.codex.record_editor import CodexRecordEditor

        return CodexRecordEditor()


def _blocks_of(bodies: list[Body]) -> tuple[Block, ...]:
    return tuple([body.block for body in bodies])


def _role_of(item: Record, first_block: Block) -> Role:
    if first_block.kind is BlockKind.RESULT:
        return _RESULT
    if first_block.kind is BlockKind.SUMMARY:
        return _SUMMARY
    is_input = item.get("role", "assistant") != "assistant" or item.get("type") in ("agent_message", "additional_tools")
    return Role.INPUT if is_input else _REPLY

"""Writes a new context for pi or OpenClaw.

A write opens with a record that cuts off everything before it, and goes on with fresh copies of what is kept. Copied
replies get zero usage, or the client would take their old token counts for the present size. Each record carries
inspector's stamp, which says where it came from. The system prompt, the tools and the model in force are restated.

A new file is in format 3, a tree whose records have an `id` and a `parentId`. For an OpenClaw that keeps its sessions
in a database it is in format 4, which has the same shape. An append follows its file, even in format 1, a plain list.
"""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from inspector.config import Config
from inspector.transcript import provenance
from inspector.transcript.formats.base import Serialiser
from inspector.transcript.formats.pi import blocks, home, new_records, openclaw_import
from inspector.transcript.formats.pi.new_records import BOUNDARY_TYPE, SUMMARY_TYPE
from inspector.transcript.formats.pi.settings import leaf_of, settings_of
from inspector.transcript.formats.values import as_dict, as_text, content_of, text_part, timestamp_now
from inspector.transcript.lines import encode
from inspector.transcript.model import BlockKind, Record, Role
from inspector.transcript.provenance import Seal, origin_of_addition
from inspector.transcript.redaction import RecordKeys, redact_record
from inspector.transcript.session_view import SessionView
from inspector.transcript.write_spec import (
    Addition,
    AdditionKind,
    Copy,
    Rewrite,
    WriteSpec,
    stamp_of_addition,
    stamp_of_copy,
    with_records,
)

_KEYS = RecordKeys(
    structure={"type", "role", "customType", "mimeType", "timestamp"}, tool_data={"arguments", "details"}
)
_STAMP_WITHOUT_BLOCKS = {provenance.KEY: origin_of_addition([])._asdict()}
_NO_SUMMARY = "(None. The conversation follows.)"


class PiSerialiser(Serialiser):
    """Writes pi and OpenClaw sessions, and knows where those clients look for them."""

    def lines(self, spec: WriteSpec) -> Iterator[bytes]:
        """Yield every line of a write but the last. They must read as a session on their own."""
        for record in _BranchBuilder(spec).records():
            if spec.redactions:
                record = redact_record(record, spec.redactions, _KEYS, _derived_keys(record))
            yield encode(record)

    def closing_line(self, spec: WriteSpec, seal: Seal) -> bytes:
        """Return the last line of a write, which carries the seal: the digest of the lines before it."""
        if spec.provenance.appended:
            record = new_records.custom("inspector.seal")
        else:
            record = {"type": "session_info", "timestamp": timestamp_now(), "name": spec.title}
        if _is_tree(spec):
            record |= {"id": _record_id(spec, "seal"), "parentId": _record_id(spec, "last")}
        return encode(record | {provenance.KEY: seal._asdict()})

    def destination(self, source: SessionView, session_id: str, config: Config) -> Path:
        """Return the path at which the client will find a new session that is written from `source`."""
        if openclaw_import.is_needed(source):
            return openclaw_import.folder_for(source, config) / f"{session_id}.jsonl"
        folder = source.path.absolute().parent
        if home.belongs_to_openclaw(folder, config):
            return folder / f"{session_id}.jsonl"
        if folder.resolve().parent != (home.pi_folder(config) / "sessions").resolve():
            folder = home.project_folder(source.header.cwd or str(Path.cwd()), config)
        return folder / f"{re.sub('[:.]', '-', timestamp_now())}_{session_id}.jsonl"

    def resume_words(self, path: Path, session_id: str, model: str, config: Config) -> list[str]:
        """Return the unquoted words of the command that resumes a file. `model` is empty if the file carries it."""
        if key := openclaw_import.waiting_key(path, session_id):
            return ["openclaw", "agent", "--local", "--session-key", key, "--message", "Go on."]
        if home.belongs_to_openclaw(path.parent, config) and not openclaw_import.is_in_database_format(path):
            return ["openclaw", "agent", "--session-id", session_id, "--message", "Go on."]
        return ["pi", "--session", str(path.absolute())]

    def steps_before_resume(self, path: Path, session_id: str) -> list[list[str]]:
        """Return the words of the command that imports the session into OpenClaw, if it waits for that."""
        return [list(openclaw_import.IMPORT_WORDS)] if openclaw_import.waiting_key(path, session_id) else []

    def resume_notices(self, path: Path, session_id: str) -> list[str]:
        """Return what the user must know about OpenClaw's import, if the session needs it."""
        return openclaw_import.notices(path, session_id)

    def check_can_register(self, source: SessionView, config: Config) -> None:
        """Raise `Refused` if the session needs OpenClaw's import, and another is in the way."""
        if openclaw_import.is_needed(source) and not config.scratch:
            openclaw_import.refuse_if_listed(openclaw_import.folder_for(source, config))

    def register(self, source: SessionView, path: Path, session_id: str) -> None:
        """Prepare OpenClaw's import, if the session needs it. Raises `Refused`, having removed the file."""
        if openclaw_import.is_needed(source):
            openclaw_import.prepare(source, path, session_id)

    def unregister(self, session: SessionView) -> None:
        """Cancel the import that the session waits for, if any."""
        openclaw_import.cancel(session.path, session.id)


def _derived_keys(record: Record) -> tuple[str, ...]:
    """Return the keys of a record under which stands text that was cut or put together from other text."""
    stamp = as_dict(record.get(provenance.KEY))
    is_ours = as_text(record.get("customType")).startswith("inspector.")
    return ("summary", "content", "message") if "summary" in record or is_ours or stamp.get("edited") else ()


def _is_tree(spec: WriteSpec) -> bool:
    return not spec.provenance.appended or new_records.has_ids(spec.source)


def _can_start_root(spec: WriteSpec) -> bool:
    """Format 1 has no roots. In format 4, OpenClaw hangs a later root under the last reset or compaction."""
    if not spec.provenance.appended:
        return True
    return new_records.has_ids(spec.source) and spec.source.header.format_version < home.OPENCLAW_FORMAT


def _restated(records: list[Record]) -> list[Record]:
    return [record | {"timestamp": timestamp_now()} | _STAMP_WITHOUT_BLOCKS for record in records]


def _record_id(spec: WriteSpec, label: str) -> str:
    """Return an id that follows from the write's own, so that the closing line can name the record before it."""
    return hashlib.sha256(f"{spec.provenance.write_id} {label}".encode()).hexdigest()[:16]


class _BranchBuilder:
    """Makes the records of one write, each as the child of the one before."""

    def __init__(self, spec: WriteSpec) -> None:
        self._spec = spec
        self._written_calls: dict[str, Record] = {}  # the `toolCall` parts so far, by call id

    def records(self) -> Iterator[Record]:
        spec, source = self._spec, self._spec.source
        leaf_id = None
        if spec.provenance.appended:
            leaf = leaf_of(source)
            leaf_id = leaf.id if leaf else None
        else:
            header = new_records.header(spec.session_id, source.header.cwd)
            if openclaw_import.is_needed(source):
                header["version"] = home.OPENCLAW_FORMAT
            yield header | {"parentSession": str(source.path.absolute())}
        is_tree = _is_tree(spec)
        records = self._unlinked_records()
        for position, record in enumerate(records):
            record.pop("id", None)
            record.pop("parentId", None)
            if is_tree:
                parent_id = None if record.get("customType") == BOUNDARY_TYPE else leaf_id
                leaf_id = _record_id(spec, "last" if position == len(records) - 1 else str(position))
                record |= {"id": leaf_id, "parentId": parent_id}
            # A compaction that names itself as the first record to keep keeps nothing.
            if record["type"] == "compaction" and is_tree:
                record["firstKeptEntryId"] = leaf_id
            elif record["type"] == "compaction":
                record["firstKeptEntryIndex"] = source.entries[-1].line + 1
            yield record

    def _unlinked_records(self) -> list[Record]:
        """Return the records of the write, opened in the way that suits the new context.

        pi sends a compaction's summary first, so a compaction suits only a context that starts with a summary. Any
        other context starts a new root. Where there can be none, it gets a compaction whose summary says nothing.
        """
        spec = self._spec
        context = [
            self._copy(part, record) if isinstance(part, Copy) else self._addition(part)
            for part, record in with_records(spec.parts)
        ]
        settings = settings_of(spec.source)
        write_stamp = {provenance.KEY: spec.provenance._asdict()}
        system = [{"type": "message", "message": settings.system_message}] if settings.system_message else []
        compaction = None
        if context[0].get("customType") == SUMMARY_TYPE:
            summary = context.pop(0)
            compaction = self._compaction(summary["content"])
            compaction |= {"timestamp": summary["timestamp"], provenance.KEY: summary[provenance.KEY]}
        elif not _can_start_root(spec):
            compaction = self._compaction(_NO_SUMMARY) | {"details": {"boundaryOnly": True}} | _STAMP_WITHOUT_BLOCKS

        if compaction is None:
            boundary = new_records.custom(BOUNDARY_TYPE, tokensBefore=spec.before_tokens)
            opening = [boundary | write_stamp, *_restated(system)]
        else:
            # pi sends the compaction's system message, but activates the tools of those on the branch before it.
            if settings.system_message:
                compaction["systemMessage"] = settings.system_message
            earlier = [] if spec.provenance.appended else _restated(system)
            opening = [new_records.custom("inspector.write") | write_stamp, *earlier, compaction]
        return opening + context + _restated(settings.records)

    def _compaction(self, summary: str) -> Record:
        return {
            "type": "compaction",
            "timestamp": timestamp_now(),
            "summary": summary,
            "tokensBefore": self._spec.before_tokens,
            "fromHook": True,
        }

    def _copy(self, part: Copy, record: Record) -> Record:
        record = blocks.as_sent(record, part.entry)
        usage = as_dict(blocks.message_of(record).get("usage")) if part.entry.role is Role.REPLY else {}
        stamp = stamp_of_copy(part, record, usage)
        if record.get("type") == "compaction":  # Copied as it is, it would cut off what precedes it.
            record = new_records.custom_message(SUMMARY_TYPE, as_text(record.get("summary")))
            record["timestamp"] = part.entry.timestamp
        message = blocks.message_of(record)
        if part.rewrites and blocks.is_single_block(record):
            _rewrite_single_block(record, part.rewrites[0])
        elif part.rewrites:
            _rewrite_content(record, part)
        if message.get("role") == "assistant":
            message["usage"] = new_records.NO_USAGE
            for block in content_of(message):
                if block.get("type") == "toolCall":
                    self._written_calls[blocks.call_id(block.get("id"))] = block
        elif call := self._written_calls.get(blocks.call_id(message.get("toolCallId"))):
            message["toolCallId"] = call.get("id")  # The call's id was shortened if its thinking was removed.
        return record | {provenance.KEY: stamp}

    def _addition(self, part: Addition) -> Record:
        if part.kind is AdditionKind.RESULT:
            record = new_records.error_result(self._written_calls[part.target], part.text)
        else:
            record = new_records.custom_message(f"inspector.{part.kind}", part.text)
        return record | {provenance.KEY: stamp_of_addition(part)}


def _rewrite_content(record: Record, copy: Copy) -> None:
    """Replace or remove the content blocks that the copy's rewrites name, in place."""
    message = blocks.message_of(record)
    content = []
    for position, block in enumerate(content_of(message)):
        rewrite = copy.rewrites.get(position)
        if rewrite is None:
            content.append(block)
        elif rewrite.text is not None:
            content.append(text_part(rewrite.text))
    message["content"] = content
    if any(copy.entry.blocks[position].kind is BlockKind.THINKING for position in copy.rewrites):
        _untie_from_thinking(content)
    if record.get("customType") == SUMMARY_TYPE:  # It may become a compaction, whose summary is one string.
        record["content"] = "\n".join(as_text(block.get("text")) for block in content)


def _rewrite_single_block(record: Record, rewrite: Rewrite) -> None:
    message, text = blocks.message_of(record), rewrite.text or ""
    if record.get("type") == "branch_summary":
        record["summary"] = text
    elif message.get("role") == "bashExecution":
        message["output"] = text
    elif rewrite.images_only:
        message["content"] = [text_part(text) if blocks.is_image(part) else part for part in content_of(message)]
    else:
        message["content"] = [text_part(text)]
        message.pop("details", None)  # They repeat the result for the client's screen.


def _untie_from_thinking(content: list[Record]) -> None:
    """Remove the item ids from a reply, because OpenAI refuses an item that has one but has lost its reasoning."""
    for block in content:
        block.pop("textSignature", None)
        if block.get("type") == "toolCall":
            block["id"] = blocks.call_id(block.get("id"))

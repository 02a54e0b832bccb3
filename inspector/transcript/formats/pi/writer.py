"""Writes a new context for pi: a compaction that keeps nothing, then fresh copies with no usage."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from inspector.config import Config
from inspector.transcript import provenance
from inspector.transcript.formats.base import Serialiser, as_dict, as_text
from inspector.transcript.formats.claude.blocks import content_of
from inspector.transcript.formats.pi import blocks, entries, home
from inspector.transcript.formats.pi.reader import BOUNDARY, SUMMARY
from inspector.transcript.lines import encode
from inspector.transcript.model import BlockKind, Record, Role
from inspector.transcript.provenance import Origin, Seal
from inspector.transcript.redaction import redact_value
from inspector.transcript.session import Session
from inspector.transcript.write_spec import Addition, AdditionKind, Copy, WriteSpec, with_records

_STRUCTURE = {"type", "role", "id", "parentId", "toolCallId", "firstKeptEntryId", "customType", "mimeType", "data"}
_TOOL_DATA = {"arguments", "details"}
_NO_ORIGIN = {provenance.KEY: Origin("", 0, [], 0, {}, False)._asdict()}
_NO_SUMMARY = "(None. The conversation follows.)"


class PiSerialiser(Serialiser):
    def lines(self, spec: WriteSpec) -> Iterator[bytes]:
        secrets = spec.redactions
        for record in _Branch(spec).records():
            yield encode(redact_value(record, secrets, _STRUCTURE, _TOOL_DATA) if secrets else record)

    def closing_line(self, spec: WriteSpec, seal: Seal) -> bytes:
        record = {"type": "session_info", "timestamp": entries.now(), "name": spec.title}
        if spec.provenance.appended:
            record = entries.custom("inspector.seal")
        if _is_tree(spec):
            record |= {"id": _id(spec, "seal"), "parentId": _id(spec, "last")}
        return encode(record | {provenance.KEY: seal._asdict()})

    def destination(self, source: Session, session_id: str, config: Config) -> Path:
        folder = source.path.absolute().parent
        if _is_openclaw_folder(folder, config):
            return folder / f"{session_id}.jsonl"
        if folder.resolve().parent != (home.pi_folder(config) / "sessions").resolve():
            folder = home.project_folder(source.header.cwd or str(Path.cwd()), config)
        return folder / f"{re.sub('[:.]', '-', entries.now())}_{session_id}.jsonl"

    def resume_words(self, path: Path, session_id: str, model: str, config: Config) -> list[str]:
        if _is_openclaw_folder(path.parent, config):
            return ["openclaw", "agent", "--session-id", session_id, "--message", "Go on."]
        return ["pi", "--session", str(path.absolute())]


def _is_openclaw_folder(folder: Path, config: Config) -> bool:
    return folder.resolve().is_relative_to(home.openclaw_folder(config).resolve())


def _is_tree(spec: WriteSpec) -> bool:
    """A new file is in format 3; an append has to follow its file."""
    return not spec.provenance.appended or entries.has_ids(spec.source)


def _id(spec: WriteSpec, name: object) -> str:
    """Derived from the write, so that its closing line can name the one before."""
    return hashlib.sha256(f"{spec.provenance.write_id} {name}".encode()).hexdigest()[:16]


class _Branch:
    def __init__(self, spec: WriteSpec) -> None:
        self._outline = spec
        self._calls: dict[str, Record] = {}  # as written

    def records(self) -> Iterator[Record]:
        spec, source = self._outline, self._outline.source
        if not spec.provenance.appended:
            yield entries.header(spec.session_id, source.header.cwd) | {"parentSession": str(source.path.absolute())}
        tree, records = _is_tree(spec), self._context()
        leaf = max(source.chain, key=lambda entry: entry.line).id if spec.provenance.appended else None
        for count, record in enumerate(records):
            record.pop("id", None)
            record.pop("parentId", None)
            if tree:
                parent = None if record.get("customType") == BOUNDARY else leaf
                leaf = _id(spec, "last" if count == len(records) - 1 else count)
                record |= {"id": leaf, "parentId": parent}
            if record["type"] == "compaction":  # Naming itself, it keeps nothing.
                record |= {"firstKeptEntryId": leaf} if tree else {"firstKeptEntryIndex": source.entries[-1].line + 1}
            yield record

    def _context(self) -> list[Record]:
        """pi sends a compaction's summary first. Any other shape starts a new root, where the format has roots."""
        spec, parts = self._outline, list(self._parts())
        stamp = {provenance.KEY: spec.provenance._asdict()}
        opening = [entries.custom("inspector.write") | stamp]
        if parts[0].get("customType") == SUMMARY:
            summary = parts.pop(0)
            opening.append(
                self._compaction(summary["content"]) | {k: summary[k] for k in ("timestamp", provenance.KEY)}
            )
        elif _is_tree(spec):
            opening = [entries.custom(BOUNDARY, tokensBefore=spec.before_tokens) | stamp]
        else:
            opening.append(self._compaction(_NO_SUMMARY) | {"details": {"boundaryOnly": True}} | _NO_ORIGIN)
        return [*opening, *parts, *(each | _NO_ORIGIN for each in self._settings())]

    def _compaction(self, summary: str) -> Record:
        record = {"type": "compaction", "timestamp": entries.now(), "summary": summary}
        return record | {"tokensBefore": self._outline.before_tokens, "fromHook": True}

    def _settings(self) -> Iterator[Record]:
        """pi takes the model and the thinking level from the last entries on the branch that name them."""
        source = self._outline.source
        named = [*source.header.carried.values(), *(each.reply.lines[0] for each in source.rounds[-1:])]
        latest = {}
        for _, record in source.records(sorted(named, key=lambda entry: entry.line)):
            if message := as_dict(record.get("message")):
                record = {"type": "model_change", "provider": message.get("provider"), "modelId": message.get("model")}
            latest[record["type"]] = record | {"timestamp": entries.now()}
        yield from latest.values()

    def _parts(self) -> Iterator[Record]:
        for part, record in with_records(self._outline.parts):
            yield self._copy(part, record) if isinstance(part, Copy) else self._addition(part)

    def _copy(self, part: Copy, record: Record) -> Record:
        if record.get("type") == "compaction":
            record = entries.custom_message(SUMMARY, as_text(record.get("summary"))) | {
                "timestamp": part.entry.timestamp
            }
        earlier, message = part.entry.origin, blocks.holder(record)
        usage = earlier.usage if earlier else as_dict(message.get("usage")) if part.entry.role is Role.REPLY else {}
        if part.rewrites:
            _rewrite(record, part)
        if message.get("role") == "assistant":
            message["usage"] = entries.NO_USAGE
            calls = (raw for raw in content_of(message) if raw.get("type") == "toolCall")
            self._calls |= {blocks.call_id(raw.get("id")): raw for raw in calls}
        elif call := self._calls.get(blocks.call_id(message.get("toolCallId"))):
            message["toolCallId"] = call.get("id")
        edited = any(rewrite.text for rewrite in part.rewrites.values()) or bool(earlier and earlier.edited)
        origin = Origin(part.entry.id, part.round, list(part.tokens), part.unseen, usage, edited)
        return record | {provenance.KEY: origin._asdict()}

    def _addition(self, part: Addition) -> Record:
        if part.kind is AdditionKind.RESULT:
            record = entries.error_result(self._calls[part.target], part.text)
        else:
            record = entries.custom_message(f"inspector.{part.kind}", part.text)
        return record | {provenance.KEY: Origin("", 0, [part.tokens], 0, {}, False)._asdict()}


def _rewrite(record: Record, part: Copy) -> None:
    message = blocks.holder(record)
    if not blocks.is_whole(record):
        message["content"] = [
            entries.text_part(as_text(part.rewrites[at].text)) if at in part.rewrites else raw
            for at, raw in enumerate(content_of(message))
            if at not in part.rewrites or part.rewrites[at].text is not None
        ]
        if any(part.entry.blocks[at].kind is BlockKind.THINKING for at in part.rewrites):
            _untie_from_thinking(message["content"])
        if record.get("customType") == SUMMARY:
            record["content"] = "\n".join(as_text(raw.get("text")) for raw in record["content"])
        return
    words, note = as_text(part.rewrites[0].text), entries.text_part(as_text(part.rewrites[0].text))
    if record.get("type") == "branch_summary":
        record["summary"] = words
    elif message.get("role") == "bashExecution":
        message["output"] = words
    elif part.rewrites[0].images_only:
        message["content"] = [note if blocks.is_image(raw) else raw for raw in content_of(message)]
    else:
        message["content"] = [note]
        message.pop("details", None)


def _untie_from_thinking(content: list[Record]) -> None:
    """OpenAI refuses an item that has its own id but not the reasoning that came with it."""
    for raw in content:
        raw.pop("textSignature", None)
        if raw.get("type") == "toolCall":
            raw["id"] = blocks.call_id(raw.get("id"))

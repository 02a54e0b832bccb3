"""Writes a new context for Claude Code: a boundary, then one straight chain of fresh records with no usage."""

import re
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from inspector.config import Config
from inspector.transcript import provenance
from inspector.transcript.formats.base import Serialiser, as_dict, as_text
from inspector.transcript.formats.claude import home
from inspector.transcript.formats.claude.blocks import attachment_text, content_of, is_image
from inspector.transcript.formats.claude.bodies import raw_blocks
from inspector.transcript.lines import encode
from inspector.transcript.model import Record
from inspector.transcript.provenance import Origin, Seal
from inspector.transcript.redaction import redact_value
from inspector.transcript.session import UUID, Session
from inspector.transcript.write_spec import Addition, AdditionKind, Copy, Rewrite, WriteSpec, with_records

_NO_USAGE = {"input_tokens": 0, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 0}
_STRUCTURE = {"type", "subtype", "role", "id", "uuid", "parentUuid", "tool_use_id", "sessionId", "media_type", "data"}
_TOOL_DATA = {"input", "toolUseResult", "trackedFileBackups"}
_SCREEN_COPIES = ("toolUseResult", "rendered", "mcpMeta")
_MARKS = {AdditionKind.SUMMARY: {"isCompactSummary": True, "isVisibleInTranscriptOnly": True}, AdditionKind.RESULT: {}}
_MODEL = re.compile(r"\w[\w.:@/-]*(\[1m\])?")


class ClaudeSerialiser(Serialiser):
    def lines(self, spec: WriteSpec) -> Iterator[bytes]:
        for record in _Chain(spec).records():
            yield encode(redact_value(record, spec.redactions, _STRUCTURE, _TOOL_DATA) if spec.redactions else record)

    def closing_line(self, spec: WriteSpec, seal: Seal) -> bytes:
        """The title goes last, because the resume picker reads only the end of a file."""
        title = {"type": "custom-title", "customTitle": spec.title, "sessionId": spec.session_id}
        return encode(title | {provenance.KEY: seal._asdict()})

    def destination(self, source: Session, session_id: str, config: Config) -> Path:
        folder = source.path.absolute().parent
        if not _is_project_folder(folder, config):
            folder = home.projects_folder(config) / home.project_folder_name(source.header.cwd or str(Path.cwd()))
        return folder / f"{session_id}.jsonl"

    def resume_words(self, path: Path, session_id: str, model: str, config: Config) -> list[str]:
        findable = UUID.fullmatch(path.stem) and path.resolve().parent.parent == home.projects_folder(config).resolve()
        words = ["claude", "--resume", path.stem if findable else str(path.absolute())]
        return [*words, "--model", model] if _MODEL.fullmatch(model) else words

    def with_large_window(self, model: str) -> str:
        return f"{model}[1m]"

    def resume_notices(self, path: Path, session_id: str) -> list[str]:
        if path.suffix != ".jsonl":
            return [f"Warning: Claude Code resumes only a file that ends in .jsonl; rename it to {session_id}.jsonl."]
        if path.stem == session_id:
            return []
        return [
            f"Resume {path.name} only once: Claude Code writes on to {session_id}.jsonl beside it, "
            "and that is the file to resume afterwards."
        ]

    def api_blocks(self, parts: Sequence[Copy | Addition]) -> Iterator[tuple[str, Record]]:
        for part, record in with_records(parts):
            if isinstance(part, Addition):
                yield from (("user", block) for block in content_of({"content": _content(part)}))
                continue
            if part.rewrites:
                _rewrite(record, part)
            blocks = raw_blocks(record) or [{"type": "text", "text": attachment_text(record)}]
            yield from (("assistant" if record["type"] == "assistant" else "user", block) for block in blocks)

    def sidecars(self, source: Session, output: Path) -> list[tuple[Path, Path]]:
        """Subagents are looked up under the new id. Saved results are named by absolute path, and stay."""
        folder = source.path.with_suffix("") / "subagents"
        found = (home.inside(folder, path.name) for path in sorted(folder.glob("agent-*")))
        return [(path, output.with_suffix("") / "subagents" / path.name) for path in found if path and output.suffix]

    def client_holding(self, session: Session, config: Config) -> int | None:
        return home.client_holding(session.id, config)


def _is_project_folder(folder: Path, config: Config) -> bool:
    projects = folder.resolve().parent
    return projects == home.projects_folder(config).resolve() or projects.parts[-2:] == (".claude", "projects")


class _Chain:
    def __init__(self, spec: WriteSpec) -> None:
        self._outline, header = spec, spec.source.header
        self._leaf: str | None = None
        self._renamed: dict[str, str] = {}
        self._common = {
            "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "userType": "external",
            "entrypoint": "cli",
            "cwd": header.cwd,
            "version": header.version,
        }

    def records(self) -> Iterator[Record]:
        spec = self._outline
        yield self._link(self._boundary())
        for part, record in with_records(spec.parts):
            yield self._copy(part, record) if isinstance(part, Copy) else self._addition(part)
        for _, record in spec.source.records(spec.source.header.carried.values(), exact=True):
            yield record | {"sessionId": spec.session_id}
        yield {"type": "last-prompt", "leafUuid": self._leaf, "sessionId": spec.session_id}

    def _link(self, record: Record) -> Record:
        parent, self._leaf = self._leaf, str(uuid.uuid4())
        # First, as in the lines that the client writes.
        record = record if "parentUuid" in record else {"parentUuid": None} | record
        record.update(parentUuid=parent, isSidechain=False, uuid=self._leaf, sessionId=self._outline.session_id)
        return record

    def _boundary(self) -> Record:
        spec, source = self._outline, self._outline.source
        metadata: Record = {"trigger": "manual", "preTokens": spec.before_tokens}
        metadata["postTokens"] = spec.provenance.tokens
        if tools := sorted(source.header.discovered_tools - {""}):
            metadata["preCompactDiscoveredTools"] = tools
        return {
            "logicalParentUuid": source.chain[-1].id if source.chain else None,
            "type": "system",
            "subtype": "compact_boundary",
            "content": "Conversation compacted",
            "level": "info",
            "compactMetadata": metadata,
            **self._common,
            provenance.KEY: spec.provenance._asdict(),
        }

    def _copy(self, part: Copy, record: Record) -> Record:
        earlier, message = part.entry.origin, as_dict(record.get("message"))
        usage = earlier.usage if earlier else as_dict(message.get("usage"))
        if part.rewrites:
            _rewrite(record, part)
        if record.get("type") == "assistant":
            message["usage"] = _NO_USAGE
            message["id"] = as_text(message.get("id")) or f"msg_{part.entry.id}"
        if as_text(record.get("entrypoint")).startswith("sdk"):  # The resume picker hides such sessions.
            record["entrypoint"] = "cli"
        if call_line := self._renamed.get(as_text(record.get("sourceToolAssistantUUID"))):
            record["sourceToolAssistantUUID"] = call_line
        edited = bool(earlier and earlier.edited) or any(rewrite.text for rewrite in part.rewrites.values())
        origin = Origin(part.entry.id, part.round, list(part.tokens), part.unseen, usage, edited)
        record[provenance.KEY] = origin._asdict()
        record = self._link(record)
        self._renamed[part.entry.id] = record["uuid"]
        return record

    def _addition(self, part: Addition) -> Record:
        marks = _MARKS.get(part.kind, {"isMeta": True})
        origin = Origin("", 0, [part.tokens], 0, {}, False)
        record = {"type": "user", "message": {"role": "user", "content": _content(part)}, **marks, **self._common}
        return self._link(record | {provenance.KEY: origin._asdict()})


def _content(part: Addition) -> str | list[Record]:
    result = {"type": "tool_result", "tool_use_id": part.target, "content": part.text, "is_error": True}
    return [result] if part.kind is AdditionKind.RESULT else part.text


def _rewrite(record: Record, part: Copy) -> None:
    blocks = [
        _rewritten(raw, part.rewrites[at]) if at in part.rewrites else raw
        for at, raw in enumerate(raw_blocks(record) or ())
    ]
    content = [block for block in blocks if block is not None]
    if record.get("type") == "attachment":
        record["attachment"]["prompt"] = content
    else:
        record["message"]["content"] = content
    for key in _SCREEN_COPIES:
        record.pop(key, None)


def _rewritten(raw: Record, rewrite: Rewrite) -> Record | None:
    if rewrite.text is None:
        return None
    note = {"type": "text", "text": rewrite.text}
    if raw.get("type") != "tool_result":
        return note
    if rewrite.images_only:
        return raw | {"content": [note if is_image(part) else part for part in content_of(raw)]}
    return raw | {"content": rewrite.text}

"""Writes a new context for Claude Code.

A write is a boundary (the record that marks a compaction), then one straight chain of records with fresh ids, then the
session's settings and title. Copied replies get zero usage, or the client would take their old token counts for the
present size and compact again. Each record carries inspector's stamp, which says where it came from.
"""

import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from inspector.config import Config
from inspector.transcript import provenance
from inspector.transcript.formats.base import Serialiser
from inspector.transcript.formats.claude import home
from inspector.transcript.formats.claude.blocks import attachment_text, is_image
from inspector.transcript.formats.claude.bodies import content_parts
from inspector.transcript.formats.claude.client import LARGE_WINDOW_SUFFIX
from inspector.transcript.formats.values import as_dict, as_text, content_of, text_part, timestamp_now
from inspector.transcript.lines import encode
from inspector.transcript.model import UUID, Record, Role
from inspector.transcript.provenance import Seal
from inspector.transcript.redaction import REDACTED, RecordKeys, redact_record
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

_NO_USAGE = {"input_tokens": 0, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 0}
_KEYS = RecordKeys(
    structure={"type", "subtype", "role", "media_type", "operation", "timestamp"},
    tool_data={"input", "toolUseResult", "trackedFileBackups"},
)
# The end of the path of a tool's output that the client saved beside a session, from the session's id on.
_SAVED_OUTPUT_PATH = re.compile(rf"{UUID.pattern}[/\\]{home.SAVED_RESULTS_FOLDER}[/\\][\w.-]+")
_SCREEN_COPY_KEYS = ("toolUseResult", "rendered", "mcpMeta")  # These repeat the content for the client's own use.
_MODEL_NAME = re.compile(rf"\w[\w.:@/-]*({re.escape(LARGE_WINDOW_SUFFIX)})?")


class ClaudeSerialiser(Serialiser):
    """Writes Claude Code sessions, and knows where the client looks for them."""

    def lines(self, spec: WriteSpec) -> Iterator[bytes]:
        """Yield every line of a write but the last. They must read as a session on their own."""
        for record in _ChainBuilder(spec).records():
            if spec.redactions:
                record = redact_record(record, spec.redactions, _KEYS, _derived_keys(record), partial(_repointed, spec))
            yield encode(record)

    def closing_line(self, spec: WriteSpec, seal: Seal) -> bytes:
        """Return the last line of a write, which carries the seal: the digest of the lines before it."""
        # The title goes last, because the client's resume picker reads only the end of a file.
        title = {"type": "custom-title", "customTitle": spec.title, "sessionId": spec.session_id}
        return encode(title | {provenance.KEY: seal._asdict()})

    def destination(self, source: SessionView, session_id: str, config: Config) -> Path:
        """Return the path at which the client will find a new session that is written from `source`."""
        folder = source.path.absolute().parent
        if not _is_project_folder(folder, config):
            folder = home.projects_folder(config) / home.project_folder_name(source.header.cwd or str(Path.cwd()))
        return folder / f"{session_id}.jsonl"

    def resume_words(self, path: Path, session_id: str, model: str, config: Config) -> list[str]:
        """Return the unquoted words of the command that resumes a file. `model` is empty if the file carries it."""
        is_among_projects = path.resolve().parent.parent == home.projects_folder(config).resolve()
        is_found_by_id = is_among_projects and UUID.fullmatch(path.stem)
        words = ["claude", "--resume", path.stem if is_found_by_id else str(path.absolute())]
        if _MODEL_NAME.fullmatch(model):
            words += ["--model", model]
        return words

    def with_large_window(self, model: str) -> str:
        """Return the name by which the client selects a model together with its optional large window."""
        return model + LARGE_WINDOW_SUFFIX

    def resume_notices(self, path: Path, session_id: str) -> list[str]:
        """Return warnings about anything unexpected that the client will do with a file of that name."""
        if path.suffix != ".jsonl":
            return [f"Warning: Claude Code resumes only a file that ends in .jsonl; rename it to {session_id}.jsonl."]
        if path.stem == session_id:
            return []
        return [
            f"Resume {path.name} only once. Claude Code saves the new work in {session_id}.jsonl beside it, "
            "so resume that file from then on."
        ]

    def api_blocks(self, parts: Sequence[Copy | Addition]) -> Iterator[tuple[str, Record]]:
        """Return the parts as (role, content block) of Anthropic's Messages API, or None if the format has none."""
        for part, record in with_records(parts):
            if isinstance(part, Addition):
                if part.kind is AdditionKind.UNSENT_MESSAGE:
                    continue
                role = "user"
                blocks = content_of({"content": _added_content(part)})
            else:
                _apply_rewrites(record, part.rewrites)
                role = "assistant" if record["type"] == "assistant" else "user"
                blocks = content_parts(record) or [text_part(attachment_text(record))]
            for block in blocks:
                yield role, block

    def sidecars(self, source: SessionView, output: Path) -> list[tuple[Path, Path]]:
        """Return the files that must be copied beside a new session, as (source, target) pairs."""
        # The client looks subagents up under the new id. Saved results are named by absolute path, and need no copy.
        if not output.suffix:  # The folder would have the same name as the file.
            return []
        old_folder, new_folder = source.path.with_suffix(""), output.with_suffix("")
        return [(path, new_folder / path.relative_to(old_folder)) for path in home.subagent_files(source.path)]

    def saved_output_place(self, output: Path, name: str) -> Path | None:
        """Return where the session `output` keeps a tool's result that was too big to send."""
        return output.with_suffix("") / home.SAVED_RESULTS_FOLDER / name if output.suffix else None

    def client_holding(self, session: SessionView, config: Config) -> int | None:
        """Return the process id of a client that has the session open, or None if none is known."""
        return home.client_holding(session.id, config)


def _derived_keys(record: Record) -> tuple[str, ...]:
    """Return the keys of a record under which stands text that was cut or put together from other text."""
    stamp = as_dict(record.get(provenance.KEY))
    is_derived = record.get("isCompactSummary") or stamp.get("edited") or stamp.get(provenance.ADDED_KEY)
    return ("message", "attachment") if is_derived else ()


def _repointed(spec: WriteSpec, text: str) -> str:
    """Make a text name the redacted copies of saved outputs. The paths of those that were not copied are removed."""
    if home.SAVED_RESULTS_FOLDER not in text:
        return text
    for old_path, new_path in spec.moved_paths.items():
        text = text.replace(old_path, new_path)
    new_paths = "\n".join(spec.moved_paths.values())
    return _SAVED_OUTPUT_PATH.sub(lambda path: path[0] if path[0].rstrip(".") in new_paths else REDACTED, text)


def _is_project_folder(folder: Path, config: Config) -> bool:
    projects = folder.resolve().parent
    return projects == home.projects_folder(config).resolve() or projects.parts[-2:] == (".claude", "projects")


class _ChainBuilder:
    """Makes the records of one write, each as the child of the one before."""

    def __init__(self, spec: WriteSpec) -> None:
        self._spec = spec
        self._leaf_id: str | None = None
        self._new_ids: dict[str, str] = {}  # of the copies, by the id of their original
        self._envelope = {  # what the client puts on every record
            "timestamp": timestamp_now(),
            "userType": "external",
            "entrypoint": "cli",
            "cwd": spec.source.header.cwd,
            "version": spec.source.header.version,
        }

    def records(self) -> Iterator[Record]:
        spec = self._spec
        yield self._linked(self._boundary())
        for part, record in with_records(spec.parts):
            if isinstance(part, Copy):
                yield self._copy(part, record)
            elif part.kind is not AdditionKind.UNSENT_MESSAGE:
                yield self._addition(part)
            elif not spec.provenance.appended:  # After an append, the file still has the original.
                operation = {"type": "queue-operation", "timestamp": part.timestamp, "sessionId": spec.session_id}
                yield operation | {"operation": "enqueue", "content": part.text}
                yield operation | {"operation": "remove"}
        for _, setting in spec.source.records(spec.source.header.carried.values(), exact=True):
            yield setting | {"sessionId": spec.session_id}
        yield {"type": "last-prompt", "leafUuid": self._leaf_id, "sessionId": spec.session_id}

    def _linked(self, record: Record) -> Record:
        """Return the record with a fresh id, as the new end of the chain."""
        parent_id = self._leaf_id
        self._leaf_id = str(uuid.uuid4())
        if "parentUuid" not in record:  # This key goes first, as in the lines that the client writes.
            record = {"parentUuid": None} | record
        record.update(parentUuid=parent_id, isSidechain=False, uuid=self._leaf_id, sessionId=self._spec.session_id)
        return record

    def _boundary(self) -> Record:
        spec, source = self._spec, self._spec.source
        metadata: Record = {"trigger": "manual", "preTokens": spec.before_tokens, "postTokens": spec.provenance.tokens}
        if tools := sorted(source.header.discovered_tools - {""}):
            metadata["preCompactDiscoveredTools"] = tools
        return {
            "logicalParentUuid": source.chain[-1].id if source.chain else None,
            "type": "system",
            "subtype": "compact_boundary",
            "content": "Conversation compacted",
            "level": "info",
            "compactMetadata": metadata,
            **self._envelope,
            provenance.KEY: spec.provenance._asdict(),
        }

    def _copy(self, part: Copy, record: Record) -> Record:
        message = as_dict(record.get("message"))
        stamp = stamp_of_copy(part, record, as_dict(message.get("usage")))
        _apply_rewrites(record, part.rewrites)
        if record.get("type") == "assistant":
            message["usage"] = _NO_USAGE
            message["id"] = as_text(message.get("id")) or f"msg_{part.entry.id}"
        _state_what_was_inferred(record, part)
        if as_text(record.get("entrypoint")).startswith("sdk"):  # The resume picker hides such sessions.
            record["entrypoint"] = "cli"
        if new_call_record_id := self._new_ids.get(as_text(record.get("sourceToolAssistantUUID"))):
            record["sourceToolAssistantUUID"] = new_call_record_id
        record[provenance.KEY] = stamp
        record = self._linked(record)
        self._new_ids[part.entry.id] = record["uuid"]
        return record

    def _addition(self, part: Addition) -> Record:
        record: Record = {"type": "user", "message": {"role": "user", "content": _added_content(part)}}
        if part.kind is AdditionKind.SUMMARY:
            record |= {"isCompactSummary": True, "isVisibleInTranscriptOnly": True}
        elif part.kind is AdditionKind.SKILLS:  # This is how the client restores them after its own compaction.
            skills = [skill._asdict() for skill in part.skills]
            record = {"type": "attachment", "attachment": {"type": "invoked_skills", "skills": skills}}
        elif part.kind is AdditionKind.MESSAGE:  # This is how newer clients record a message typed in mid-turn.
            queued = {"type": "queued_command", "prompt": part.text, "commandMode": "prompt"}
            record = {"type": "attachment", "attachment": queued}
        elif part.kind is not AdditionKind.RESULT:
            record["isMeta"] = True  # The user did not type it.
        record |= self._envelope
        record["timestamp"] = part.timestamp or record["timestamp"]
        record[provenance.KEY] = stamp_of_addition(part)
        return self._linked(record)


def _state_what_was_inferred(record: Record, part: Copy) -> None:
    """Write into a copy what the reader could tell only from the original's place in its file."""
    entry, message = part.entry, as_dict(record.get("message"))
    if entry.role is Role.REPLY and entry.reply:
        round_ = part.session.rounds[entry.reply.number - 1]
        if round_.recorded_id or record.get("madeBy") == "other":  # The client merges replies that have the same id.
            message.update(id=round_.id, model=round_.model)
    elif entry.role is Role.SUMMARY:
        record["isCompactSummary"] = True
    elif record.get("rowSource") == "hook" and entry.role is Role.INPUT and not entry.opens_round:
        record["isMeta"] = True
    record.pop("copyOf", None)
    if record.get("rowSource") == "hook":
        del record["rowSource"]


def _added_content(part: Addition) -> str | list[Record]:
    if part.kind is AdditionKind.RESULT:
        return [{"type": "tool_result", "tool_use_id": part.target, "content": part.text, "is_error": True}]
    return part.text


def _apply_rewrites(record: Record, rewrites: Mapping[int, Rewrite]) -> None:
    """Replace or remove the record's content blocks at the given positions, in place."""
    if not rewrites:
        return
    content = []
    for position, block in enumerate(content_parts(record) or ()):
        rewrite = rewrites.get(position)
        if rewrite is None:
            content.append(block)
        elif rewrite.text is not None:
            content.append(_with_text(block, rewrite.text, rewrite.images_only))
    if record.get("type") == "attachment":
        record["attachment"]["prompt"] = content
    else:
        record["message"]["content"] = content
    for key in _SCREEN_COPY_KEYS:
        record.pop(key, None)


def _with_text(block: Record, text: str, images_only: bool) -> Record:
    if block.get("type") != "tool_result":
        return text_part(text)
    if images_only:
        return block | {"content": [text_part(text) if is_image(inner) else inner for inner in content_of(block)]}
    return block | {"content": text}

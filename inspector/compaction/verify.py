"""Reads a write back before anyone else can see it."""

from pathlib import Path

from inspector.errors import Refused
from inspector.integrity.check import find_faults
from inspector.transcript.model import BlockKind
from inspector.transcript.reader import open_session
from inspector.transcript.redaction import lines_holding
from inspector.transcript.session import Session
from inspector.transcript.write_spec import REMOVE, Copy, WriteSpec


def verify(path: Path, spec: WriteSpec, head_parts: int) -> None:
    """`head_parts`: how many of the outline's parts precede the first edit."""
    written = open_session(path)
    problems = [fault.message for fault in find_faults(written) if fault.severity == "error"]
    problems += _departures(written, spec, head_parts)
    if spec.redactions and lines_holding(path, spec.redactions):
        problems.append("a redacted string is part of the file's own structure; choose a longer one")
    if problems:
        raise Refused(f"nothing was written, because the result failed its check: {problems[0]}")


def _departures(written: Session, spec: WriteSpec, head_parts: int) -> list[str]:
    copies = [part for part in spec.parts if isinstance(part, Copy)]
    planned_calls = [
        block.call_id
        for copy in copies
        for at, block in enumerate(copy.entry.blocks)
        if block.kind is BlockKind.CALL and copy.rewrites.get(at) is not REMOVE
    ]
    planned_tokens = sum(sum(part.tokens) if isinstance(part, Copy) else part.tokens for part in spec.parts)
    head = {part.entry.id for part in spec.parts[:head_parts] if isinstance(part, Copy)}
    live = [entry for item in written.live for entry in item.entries]
    thinkers = [entry for entry in live if any(block.kind is BlockKind.THINKING for block in entry.blocks)]
    checks = {
        "the live tool calls are not those of the plan": planned_calls
        == [block.call_id for entry in live for block in entry.blocks if block.kind is BlockKind.CALL],
        "what is live is not what the plan keeps": planned_tokens
        == sum(sum(entry.origin.tokens) for entry in live if entry.origin),
        "a copy still has its usage, which would set off auto-compaction": not any(r.usage for r in written.rounds),
        "thinking follows an edit, which invalidates it": all(e.origin and e.origin.uuid in head for e in thinkers),
    }
    return [problem for problem, fine in checks.items() if not fine]

"""Faults of single lines, which the reader saw, and writes of ours that were torn."""

from collections.abc import Iterator

from inspector.integrity.checks.context import IN_HISTORY, CheckContext, Finding
from inspector.transcript.model import Damage, Entry, Role

_HARMLESS = {
    "lone_surrogate": "the client sends U+FFFD in its place",
    "invalid_utf8": "the client sends U+FFFD in their place",
    "half_written_line": "the client skips it, and may still be writing it",
    "boundary_without_metadata": "it resumes, but older clients fail at their next compaction",
}
_COSTS = {
    "nul_bytes": "the client cannot read the record on it",
    "joined_lines": "the client loses what follows the first",
    "unreadable_line": "the client loses what it held",
    "missing_uuid": "the client cannot place it on the chain",
    "missing_message_id": "the client merges such replies into one",
    "empty_message": "the API refuses a message with no content",
}


def check(scene: CheckContext) -> Iterator[Finding]:
    session = scene.session
    damaged = {each.line for each in session.damage}
    entries = {entry.line: entry for entry in session.entries if entry.line in damaged} if damaged else {}
    for damage in session.damage:
        kind, line, detail, entry = damage.kind, damage.line, damage.detail, damage.entry or entries.get(damage.line)
        if kind in _HARMLESS:
            yield Finding(kind, line, False, detail, _HARMLESS[kind], entry)
        elif kind == "duplicate_uuid" and entry:
            yield _duplicate(scene, damage, entry)
        elif kind == "unknown_record":
            if entry in scene.chain:
                yield Finding(kind, line, True, detail, _cut_off(scene, line), entry)
        elif kind in ("missing_message_id", "empty_message") and entry:
            yield scene.finding(kind, entry, detail, _COSTS[kind])
        elif entry not in scene.live and line < scene.epoch_line:
            yield Finding(kind, line, False, detail, IN_HISTORY, entry)
        elif entry is None and kind == "nul_bytes":
            yield Finding(kind, line, False, detail, "the client skips it, and it holds no message")
        else:
            yield Finding(kind, line, True, detail, _COSTS[kind], entry)
    if session.format.needs_header and not session.header.session_id and not session.header.provenance:
        yield Finding("missing_header", 1, True, "is not the session's header", "the client would empty the file")
    yield from _torn_write(scene)


def _duplicate(scene: CheckContext, damage: Damage, later: Entry) -> Finding:
    session = scene.session
    first = session.by_id[later.id]
    contents = [session.format.sent_content(record) for _, record in session.records([first, later])]
    same = contents[0] == contents[1]
    if first.role is Role.BOUNDARY and _cuts_off_rounds(scene, later.line):
        breaks, cost = True, "it is a boundary, so the client may leave out the live rounds before it"
    elif same and later.parent == first.parent:
        breaks, cost = False, "the two are the same"
    elif first not in scene.live and later.line < scene.epoch_line:
        breaks, cost = False, IN_HISTORY
    elif same:
        breaks, cost = True, "the client follows the later one's parent, which loops or leaves messages out"
    else:
        breaks, cost = True, "the client sends the later one in place of the earlier"
    return Finding(damage.kind, damage.line, breaks, damage.detail, cost, later)


def _cuts_off_rounds(scene: CheckContext, line: int) -> bool:
    """Whether a boundary there has live replies between it and the real one, which are not repeated after it."""
    repeated = {each.entry.id for each in scene.session.damage if each.entry and each.line > line}
    replies = (entry for entry in scene.live if entry.role is Role.REPLY and entry.id not in repeated)
    return any(scene.epoch_line < entry.line < line for entry in replies)


def _cut_off(scene: CheckContext, line: int) -> str:
    after = sum(item.key > 0 and item.entries[item.lead].line > line for item in scene.session.live)
    return f"the client's chain stops there, so resuming would see {after:,} of {scene.live_rounds:,} rounds"


def _torn_write(scene: CheckContext) -> Iterator[Finding]:
    header = scene.session.header
    if not header.provenance or (header.seal and header.seal.closes == header.provenance.write_id):
        return
    line = header.provenance_line
    detail = "starts a write by inspector that has no closing record"
    if any(entry.line > line and entry.blocks and not entry.origin for entry in scene.session.entries):
        yield Finding("unsealed_write", line, False, detail, "the session has gone on since")
    else:
        yield Finding(
            "torn_write", line, True, detail, "a resume may see only part of it (`inspector undo` takes it back)"
        )

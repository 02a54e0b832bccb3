"""Faults in how records hang together."""

from collections.abc import Iterator, Mapping

from inspector.integrity.checks.context import IN_HISTORY, CheckContext, Finding
from inspector.text import count_of
from inspector.transcript.model import BlockKind, Entry, Reply, Role

_MESSAGES = (Role.INPUT, Role.REPLY, Role.RESULT, Role.SUMMARY)


def check(scene: CheckContext) -> Iterator[Finding]:
    ignored = _ignored_end(scene)
    copies = list(_copies_without_boundary(scene))
    links = [*_dangling_parents(scene, ignored), *_cycles(scene, ignored)]
    yield from (*copies, *links, *_lost_kept(scene))
    if copies or any(each.breaks for each in links):
        return  # What follows would only be their effects.
    if ignored:
        detail = f"starts the file's newest branch, but line {scene.session.header.leaf_line} names another"
        first = min(ignored, key=lambda entry: entry.line)
        yield Finding("ignored_end", first.line, True, detail, scene.rounds_seen(), first)
    yield from _opening(scene)


def ancestry(entry: Entry | None, by_id: Mapping[str, Entry]) -> Iterator[Entry]:
    """The entry and its ancestors as the file names them, each once."""
    seen = set()
    while entry and entry not in seen:
        seen.add(entry)
        yield entry
        entry = by_id.get(entry.parent or "")


def _ignored_end(scene: CheckContext) -> set[Entry]:
    """The newest branch, if the client would pass it over for one that was chosen before it was written."""
    session = scene.session
    last = next((each for each in reversed(session.entries) if each.role is Role.REPLY or each.opens_round), None)
    if last is None or last in scene.live or not scene.epoch_line < session.header.leaf_line < last.line:
        return set()
    return set(ancestry(last, session.by_id)) - scene.live


def _dangling_parents(scene: CheckContext, ignored: set[Entry]) -> Iterator[Finding]:
    session, anything_before = scene.session, False
    for entry in session.entries:
        if entry.parent and entry.parent not in session.by_id and entry.role is not Role.BOUNDARY:
            detail = "names a parent that the file lacks"
            relinked = entry in scene.chain and entry.line < scene.epoch_line and entry is not session.chain[0]
            if not anything_before:
                yield Finding("dangling_parent", entry.line, False, detail, "no message precedes it", entry)
            elif (entry in scene.live or entry in ignored) and not relinked:
                yield Finding("dangling_parent", entry.line, True, detail, _cost_of_break(scene, entry), entry)
            else:
                yield Finding("dangling_parent", entry.line, False, detail, IN_HISTORY, entry)
        # A subagent's file can open with messages that it borrows from its session.
        anything_before |= entry.role in (Role.REPLY, Role.SUMMARY) or (
            entry.opens_round and not session.header.subagent
        )


def _cost_of_break(scene: CheckContext, entry: Entry) -> str:
    if entry in scene.live and entry not in scene.chain:
        return "the client may leave it out"
    lost_summary = scene.boundary and not any(item.key < 0 for item in scene.session.live)
    return scene.rounds_seen() + (", and not the summary" if lost_summary else "")


def _cycles(scene: CheckContext, ignored: set[Entry]) -> Iterator[Finding]:
    """Every loop has a record whose parent does not come before it."""
    by_id = scene.session.by_id
    cleared: set[Entry] = set()
    for entry in scene.session.entries:
        parent = by_id.get(entry.parent or "")
        if parent is None or parent.offset < entry.offset or entry in cleared:
            continue
        path = []
        for each in ancestry(parent, by_id):
            if each in cleared:
                break
            path.append(each)
        cleared.update(path)
        if path and (closing := by_id.get(path[-1].parent or "")) in path:
            first = min(path[path.index(closing) :], key=lambda each: each.line)
            breaks = first in scene.live or first in ignored
            cost = f"a client may hang; at best {scene.rounds_seen()}" if breaks else IN_HISTORY
            yield Finding("parent_cycle", first.line, breaks, "is its own ancestor", cost, first)


def _copies_without_boundary(scene: CheckContext) -> Iterator[Finding]:
    """Rounds written again under a new root or a summary. The client merges them into their originals."""
    session = scene.session
    start: Entry | None = None
    for entry in session.entries:
        if entry.line <= scene.epoch_line:
            continue
        if entry.role in _MESSAGES and (entry.parent is None or entry.role is Role.SUMMARY):
            start = entry
        reply: Reply | None = entry.reply
        if start and reply and entry.role is Role.REPLY and scene.epoch_line < reply.lines[0].line < start.line:
            detail = "starts copies of earlier rounds with no boundary before them"
            cost = "the client keeps the old context and sends the copied text twice"
            yield Finding("copies_without_boundary", start.line, True, detail, cost, start)
            return


def _lost_kept(scene: CheckContext) -> Iterator[Finding]:
    session, boundary = scene.session, scene.boundary
    if not boundary or not session.header.missing_kept_records:
        return
    missing = count_of(session.header.missing_kept_records, "record")
    detail = f"keeps messages by reference, and the file lacks {missing} that it names"
    if session.compactions[-1].after_round:
        yield Finding("unknown_kept", boundary.line, True, detail, "the client drops all that it keeps", boundary)
    else:
        yield Finding("unknown_kept", boundary.line, False, detail, "they are in the session it came from", boundary)


def _opening(scene: CheckContext) -> Iterator[Finding]:
    session = scene.session
    sent = (entry for item in session.live for entry in item.entries if entry.role is not Role.UNSENT)
    first = next((entry for entry in sent if any(each.kind is not BlockKind.SETUP for each in entry.blocks)), None)
    if first and first.role in (Role.REPLY, Role.STAND_IN):
        first = next((line for line in first.reply.lines if line in scene.chain), first) if first.reply else first
        detail = "is a reply, and the first message of the context"
        yield Finding("starts_with_reply", first.line, True, detail, "the API wants a user's message first", first)
    root = session.chain[0] if session.chain else None
    if root and root.parent is None and root is not scene.boundary and root.line > scene.epoch_line:
        earlier = (each for each in session.entries if scene.epoch_line < each.line < root.line)
        if any(each.role is Role.REPLY for each in earlier):
            detail = "starts the conversation afresh, as after a /clear or a rewind to the start"
            yield Finding("second_root", root.line, False, detail, scene.rounds_seen(), root)

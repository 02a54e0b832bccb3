"""Finds faults in how the records of a transcript are linked.

Each record (an entry) names its parent. To resume, a client picks a leaf and follows the parents back, which gives the
chain. Entries that it would send are live, and the rest are history. A boundary is the record with which a compaction
starts a new chain. A broken link raises no error in the client: the model just sees less of the conversation.
"""

from collections.abc import Iterator

from inspector.integrity.branches import PassedBranch, find_abandoned_compaction, find_passed_branch
from inspector.integrity.checks.context import IN_HISTORY, CheckContext
from inspector.integrity.faults import FaultKind, LocatedFault
from inspector.integrity.rejections import is_from_assistant
from inspector.quantities import count_of
from inspector.transcript.chain import walk_parents
from inspector.transcript.model import BlockKind, Entry, Role, is_summary
from inspector.transcript.session import Session

_MESSAGE_ROLES = (Role.INPUT, Role.REPLY, Role.RESULT, Role.SUMMARY)


def check(context: CheckContext) -> Iterator[LocatedFault]:
    """Yield the faults in the links between records."""
    branch = find_passed_branch(context.session, context.live)
    ignored_branch = branch.entries if branch and branch.is_accident else set()
    copies = list(_copies_without_boundary(context))
    broken_links = [*_dangling_parents(context, ignored_branch), *_cycles(context, ignored_branch)]
    yield from copies
    yield from broken_links
    yield from _missing_kept_records(context)
    if copies or any(fault.breaks_resume for fault in broken_links):
        return  # The remaining checks would only find the effects of these.
    if branch:
        yield _passed_branch(context, branch)
    else:
        yield from _second_root(context)
        yield from _nothing_to_resume(context)
    if not ignored_branch:
        yield from _abandoned_compaction(context)
    yield from _opening_reply(context)


def _passed_branch(context: CheckContext, branch: PassedBranch) -> LocatedFault:
    if branch.is_accident:
        detail = f"starts the file's newest branch, but {branch.reason}"
        offer = f"a repair resumes the newer work, which ends on line {branch.tip.line}"
    else:
        detail = f"starts a branch with newer work, but {branch.reason}"
        offer = f"`inspector repair --branch {branch.tip.line}` resumes that branch"
    before_branch = min(context.boundary_line, branch.first.line)  # The branch may go on from before the boundary.
    consequence = f"{context.describe_rounds_seen(before_branch)} and pass over {branch.extent}; {offer}"
    return LocatedFault(
        FaultKind.IGNORED_END,
        branch.first.line,
        detail,
        consequence,
        branch.tip,
        breaks_resume=branch.is_accident,
        is_repairable=branch.is_accident,
        branch=branch.tip.line,
    )


def _abandoned_compaction(context: CheckContext) -> Iterator[LocatedFault]:
    if boundary := find_abandoned_compaction(context.session):
        detail = "is a compaction, but the session went on from before it"
        consequence = _consequence_of_skipping(context, boundary)
        yield LocatedFault(FaultKind.ABANDONED_COMPACTION, boundary.line, detail, consequence, boundary)


def _consequence_of_skipping(context: CheckContext, boundary: Entry) -> str:
    later_rounds = {entry.reply.number for entry in context.live if entry.reply and entry.line > boundary.line}
    share = f"{len(later_rounds):,} of {count_of(context.live_round_count, 'round')}"
    return f"in a file this large the client reads nothing earlier, so resuming would see {share}, and no summary"


def _nothing_to_resume(context: CheckContext) -> Iterator[LocatedFault]:
    if not context.session.live:
        detail, consequence = "starts a file that holds no message", "there is nothing to resume"
        yield LocatedFault(FaultKind.NOTHING_TO_RESUME, 1, detail, consequence, is_repairable=False)


def _dangling_parents(context: CheckContext, ignored_branch: set[Entry]) -> Iterator[LocatedFault]:
    session = context.session
    follows_a_message = False
    for entry in session.entries:
        if entry.parent and entry.parent not in session.by_id and entry.role is not Role.BOUNDARY:
            # The client gives a new parent to a record that a compaction keeps by reference.
            is_relinked = (
                entry in context.chain and entry.line < context.boundary_line and entry is not session.chain[0]
            )
            if not follows_a_message:
                breaks_resume, consequence = False, "no message precedes it"
            elif (entry in context.live or entry in ignored_branch) and not is_relinked:
                breaks_resume, consequence = True, _consequence_of_broken_link(context, entry)
            else:
                breaks_resume, consequence = False, IN_HISTORY
            detail = "names a parent that the file lacks"
            yield LocatedFault(
                FaultKind.DANGLING_PARENT, entry.line, detail, consequence, entry, breaks_resume=breaks_resume
            )
        # A subagent's file can open with prompts that it borrows from its session, so those do not count.
        if entry.role in (Role.REPLY, Role.SUMMARY) or (entry.opens_round and not session.header.subagent):
            follows_a_message = True


def _consequence_of_broken_link(context: CheckContext, entry: Entry) -> str:
    if entry in context.live and entry not in context.chain:
        return "the client may leave it out"
    if context.boundary and not any(is_summary(item.key) for item in context.session.live):
        return f"{context.describe_rounds_seen()}, and not the summary"
    return context.describe_rounds_seen()


def _cycles(context: CheckContext, ignored_branch: set[Entry]) -> Iterator[LocatedFault]:
    by_id = context.session.by_id
    visited: set[Entry] = set()
    for entry in context.session.entries:
        parent = by_id.get(entry.parent or "")
        # Every loop has a record whose parent does not come before it, so a walk need only start at those.
        if parent is None or parent.offset < entry.offset or entry in visited:
            continue
        path = []
        for ancestor in walk_parents(parent, by_id):
            if ancestor in visited:
                break
            path.append(ancestor)
        visited.update(path)
        loop_start = by_id.get(path[-1].parent or "") if path else None
        if loop_start is None or loop_start not in path:
            continue
        first = min(path[path.index(loop_start) :], key=lambda member: member.line)
        breaks_resume = first in context.live or first in ignored_branch
        consequence = f"a client may hang; at best {context.describe_rounds_seen()}" if breaks_resume else IN_HISTORY
        detail = "is its own ancestor"
        yield LocatedFault(FaultKind.PARENT_CYCLE, first.line, detail, consequence, first, breaks_resume=breaks_resume)


def _copies_without_boundary(context: CheckContext) -> Iterator[LocatedFault]:
    """Find rounds that were written again under a new root or a summary. The client merges them into the originals."""
    new_start: Entry | None = None
    for entry in context.session.entries:
        if entry.line <= context.boundary_line:
            continue
        if entry.role in _MESSAGE_ROLES and (entry.parent is None or entry.role is Role.SUMMARY):
            new_start = entry
        if new_start is None or entry.reply is None or entry.role is not Role.REPLY:
            continue
        first_line_of_reply = entry.reply.lines[0].line
        if context.boundary_line < first_line_of_reply < new_start.line:
            detail = "starts copies of earlier rounds with no boundary before them"
            consequence = "the client keeps the old context and sends the copied text twice"
            yield LocatedFault(FaultKind.COPIES_WITHOUT_BOUNDARY, new_start.line, detail, consequence, new_start)
            return


def _missing_kept_records(context: CheckContext) -> Iterator[LocatedFault]:
    session, boundary = context.session, context.boundary
    if not boundary or not session.header.missing_kept_records:
        return
    missing = count_of(session.header.missing_kept_records, "record")
    detail = f"keeps messages by reference, and the file lacks {missing} that it names"
    if session.compactions[-1].after_round:
        breaks_resume, consequence = True, "the client drops all that it keeps"
    else:  # No round precedes the boundary, so the file is a fork of another session.
        breaks_resume, consequence = False, "they are in the session it came from"
    yield LocatedFault(
        FaultKind.UNKNOWN_KEPT, boundary.line, detail, consequence, boundary, breaks_resume=breaks_resume
    )


def _opening_reply(context: CheckContext) -> Iterator[LocatedFault]:
    first = _first_sent_message(context.session)
    if first is None or not is_from_assistant(first):
        return
    if first.reply:  # A reply can have several lines, and a repair needs the first one that is on the chain.
        first = next((line for line in first.reply.lines if line in context.chain), first)
    detail = "is a reply, and the first message of the context"
    yield LocatedFault(FaultKind.STARTS_WITH_REPLY, first.line, detail, "the API wants a user's message first", first)


def _first_sent_message(session: Session) -> Entry | None:
    """Return the first entry that a resume would send, passing over the client's listings of tools and skills."""
    for item in session.live:
        for entry in item.entries:
            if entry.role is not Role.UNSENT and any(block.kind is not BlockKind.SETUP for block in entry.blocks):
                return entry
    return None


def _second_root(context: CheckContext) -> Iterator[LocatedFault]:
    session = context.session
    if not session.chain:
        return
    root = session.chain[0]
    if root.parent is not None or root.line <= context.boundary_line:
        return
    if any(entry.role is Role.REPLY and context.boundary_line < entry.line < root.line for entry in session.entries):
        detail = "starts the conversation afresh, as after a /clear or a rewind to the start"
        consequence = context.describe_rounds_seen()
        yield LocatedFault(FaultKind.SECOND_ROOT, root.line, detail, consequence, root, breaks_resume=False)

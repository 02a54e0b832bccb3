"""Finds faults that a compaction leaves: an error saved as the summary, and copies that still report their old size.

A compaction writes a boundary record, then a summary of the earlier rounds, and may copy the latest rounds after it.
"""

from collections.abc import Iterator

from inspector.integrity.checks.context import CheckContext
from inspector.integrity.faults import FaultKind, LocatedFault
from inspector.summary.sections import split_sections
from inspector.text import one_line
from inspector.transcript.model import Entry, Reply, Role, is_summary
from inspector.transcript.session import Session

_LONGEST_ERROR_CHARS = 2_000  # counts the words that the client puts around every summary
_STALE_SHARE = 0.8  # A copy that reports less than this share of the old size has been given its true new size.


def check(context: CheckContext) -> Iterator[LocatedFault]:
    """Yield the faults in summaries and in the copies that follow them."""
    yield from _errors_as_summaries(context)
    yield from _stale_usage(context)


def _errors_as_summaries(context: CheckContext) -> Iterator[LocatedFault]:
    session = context.session
    suspects = [entry for entry in session.entries if _is_short_summary_by_client(entry)]
    if not suspects:
        return
    for entry, bodies in session.read(suspects):
        text = "\n".join(body.text for body in bodies)
        error = session.format.error_notice_in(text)
        if not error or split_sections(text):  # A text with a summary's headings only mentions an error.
            continue
        boundary_lines = [compaction.entry.line for compaction in session.compactions]
        earlier_lines = [line for line in boundary_lines if line <= entry.line]
        # The lost rounds start at the compaction before the one that this summary belongs to.
        lost_from_line = earlier_lines[-2] if len(earlier_lines) > 1 else 0
        detail = f"is a summary that holds only an error (“{one_line(error, 60)}”)"
        consequence = f"{context.describe_rounds_seen(lost_from_line)}, and no summary of the rest"
        yield context.error_if_live(FaultKind.ERROR_AS_SUMMARY, entry, detail, consequence)


def _is_short_summary_by_client(entry: Entry) -> bool:
    if entry.role is not Role.SUMMARY or entry.origin:  # Only records that we wrote have an origin.
        return False
    return sum(block.size for block in entry.blocks) <= _LONGEST_ERROR_CHARS


def _stale_usage(context: CheckContext) -> Iterator[LocatedFault]:
    """Check the last live reply that has usage, because the client takes that for the size of a resumed session."""
    session, boundary = context.session, context.boundary
    if boundary is None:
        return
    reply = _last_measured_reply_after_compaction(session)
    if reply is None:
        return
    round_, last_line = session.rounds[reply.number - 1], reply.lines[-1]
    is_copy = round_.reply is not reply or 0 < last_line.time < boundary.time
    if is_copy and round_.usage and round_.usage.context >= _STALE_SHARE * session.compactions[-1].pre_tokens:
        detail = f"is a copy that still says {round_.usage.context:,} tokens, its size before the compaction"
        consequence = "the client believes it, and may compact again or refuse to send"
        yield LocatedFault(FaultKind.STALE_USAGE, last_line.line, detail, consequence, last_line)


def _last_measured_reply_after_compaction(session: Session) -> Reply | None:
    for item in reversed(session.live):
        reply = item.reply
        if is_summary(item.key) or (reply and reply.compactions_before < len(session.compactions)):
            return None
        if reply and reply.has_usage:
            return reply
    return None

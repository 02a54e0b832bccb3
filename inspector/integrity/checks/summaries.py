"""Faults of a compaction: a summary that is none, and copies that still carry their old size."""

from collections.abc import Iterator

from inspector.integrity.checks.context import CheckContext, Finding
from inspector.summary.sections import split_sections
from inspector.text import one_line
from inspector.transcript.model import Role

_LONGEST_NOTICE = 2_000  # with the client's words around it
# A copy whose usage is below this share of the old size has been given its true new size.
_STALE_SHARE = 0.8


def check(scene: CheckContext) -> Iterator[Finding]:
    yield from _notices(scene)
    yield from _stale_usage(scene)


def _notices(scene: CheckContext) -> Iterator[Finding]:
    session = scene.session
    summaries = (entry for entry in session.entries if entry.role is Role.SUMMARY and not entry.origin)
    short = [entry for entry in summaries if sum(block.size for block in entry.blocks) <= _LONGEST_NOTICE]
    for entry, bodies in session.read(short) if short else ():
        words = "\n".join(body.text for body in bodies)
        if (notice := session.format.error_notice_in(words)) and not split_sections(words):
            earlier = [each.entry.line for each in session.compactions if each.entry.line <= entry.line][:-1]
            cost = f"{scene.rounds_seen(earlier[-1] if earlier else 0)}, and no summary of the rest"
            detail = f"is a summary that holds only an error (“{one_line(notice, 60)}”)"
            yield scene.finding("error_as_summary", entry, detail, cost)


def _stale_usage(scene: CheckContext) -> Iterator[Finding]:
    """The client sizes a resumed session by the last usage on its chain."""
    session, boundary = scene.session, scene.boundary
    for item in reversed(session.live):
        reply = item.reply
        if boundary is None or item.key < 0 or (reply and reply.compactions_before < len(session.compactions)):
            return
        if reply and reply.has_usage:
            known, entry = session.rounds[reply.number - 1], reply.lines[-1]
            copied = known.reply is not reply or 0 < entry.time < boundary.time
            if copied and known.usage and known.usage.context >= _STALE_SHARE * session.compactions[-1].pre_tokens:
                detail = f"is a copy that still says {known.usage.context:,} tokens, its size before the compaction"
                cost = "the client believes it, and may compact again or refuse to send"
                yield Finding("stale_usage", entry.line, True, detail, cost, entry)
            return

"""What the user should know about a draft (a plan with its summary) before or after it is written."""

from collections.abc import Iterator
from itertools import pairwise

from inspector.compaction.draft import Draft, summary_limit
from inspector.compaction.encrypted_summaries import about_encrypted_summaries
from inspector.compaction.redactions import about_redactions
from inspector.errors import Refused
from inspector.integrity import request_size
from inspector.notices import Notice
from inspector.plan.plan import Keep
from inspector.quantities import count_of
from inspector.summary.facts import replaced_rounds
from inspector.summary.sections import Summary
from inspector.text import one_line
from inspector.tokens.block_sizes import SILENT_DROP_TOKENS
from inspector.tokens.size import live_usage_of
from inspector.transcript.destination import serialiser_for
from inspector.transcript.model import Role, is_summary
from inspector.transcript.session import Session
from inspector.transcript.unfamiliar import about_unfamiliar
from inspector.transcript.write_spec import Copy

_MOST_MENDS_LISTED = 8
_MOST_DAMAGE_LISTED = 3


def cautions(draft: Draft) -> list[Notice]:
    """Return the warnings and remarks about this draft. None of them prevents a write."""
    session = draft.workspace.session
    return [
        *session.about_being_replaced(),
        *about_unfamiliar(session),
        *_about_mends(draft),
        *_about_damage(session),
        *draft.workspace.branch_warnings,
        *_about_bytes(draft),
        *_about_side_effects(draft),
        *about_encrypted_summaries(draft),
        *_about_size(draft),
        *_about_redactions(draft),
        *_about_read_only(session),
    ]


def _about_mends(draft: Draft) -> Iterator[Notice]:
    """Report the faults that a model API would reject, and that the written copy therefore mends."""
    mends = draft.assembly.mends
    for mend in mends[:_MOST_MENDS_LISTED]:
        yield Notice("mended", f"Mended in the copy, {mend}.")
    if len(mends) > _MOST_MENDS_LISTED:
        yield Notice("mended", f"Mended {len(mends) - _MOST_MENDS_LISTED} more faults in the copy.")


def _about_bytes(draft: Draft) -> Iterator[Notice]:
    """Warn if the images and documents that the plan keeps would still fill the API's limit on a request's bytes."""
    copies = {part.entry: part for part in draft.assembly.parts if isinstance(part, Copy)}
    if not any(block.images for entry in copies for block in entry.blocks):  # This spares weighing the whole source.
        return
    request = request_size.weigh_if_large(draft.workspace.session)
    if request is None:
        return
    kept = [block for block in request.media if block.entry in copies]
    size = sum(block.size for block in kept if block.position not in copies[block.entry].rewrites)
    if size >= request_size.WARNING_BYTES:
        yield Notice(
            "request_bytes",
            f"Warning: the kept rounds hold {size / request_size.MEGABYTE:.1f} MB of images and documents, and "
            f"{request_size.LIMIT_IN_WORDS}. Clear the images too.",
        )


def _about_side_effects(draft: Draft) -> Iterator[Notice]:
    """Report what a write does beyond the plan."""
    thinking = draft.assembly.void_thinking
    if thinking:
        cause = "a redaction can change any message" if draft.plan.redactions else "this plan changes what led to it"
        yield Notice(
            "thinking_removed",
            f"So that the session can resume, the kept rounds lose {count_of(len(thinking), 'block')} of thinking "
            f"(~{sum(thinking.values()):,} tokens), as {cause}.",
        )
    if draft.assembly.requeued:
        yield Notice(
            "messages_put_back",
            f"{count_of(draft.assembly.requeued, 'message')} that you typed in mid-turn, which a resume of the source "
            "would not send, will be sent again in the kept rounds.",
        )
    for skills in (addition.skills for addition in draft.additions if addition.skills):
        names = one_line(", ".join(skill.name for skill in skills))
        yield Notice("skills_carried_over", f"Skills that are carried over beside the summary: {names}.")
    if draft.plan.summarised and isinstance(draft.summary, Summary) and draft.summary.generated_is_guessed:
        yield Notice(
            "edits_not_known",
            "Warning: an earlier release saved this summary without marking your edits. All of it is written now, but "
            "a later compaction may drop what you changed inside its lists. Text outside the lists stays.",
        )
    limit = summary_limit(draft.workspace)
    if draft.message and draft.message.tokens > limit:
        yield Notice(
            "summary_over_limit",
            f"Warning: the summary has ~{draft.message.tokens:,} tokens, which is over its limit of {limit:,}. "
            "Your own text and the changed paths are never cut.",
        )


def _about_damage(session: Session) -> Iterator[Notice]:
    """Report unreadable lines, and rounds that are cut off because a record's parent is missing."""
    for damage in session.damage[:_MOST_DAMAGE_LISTED]:
        yield Notice("damaged_line", f"Line {damage.line} of the source {damage.detail}.")
    if not session.chain:
        return
    root = session.chain[0]
    if not root.parent or root.role is Role.BOUNDARY:
        return
    earlier_reply_lines = [line for round_ in session.rounds if (line := round_.reply.lines[0].line) < root.line]
    if not earlier_reply_lines:
        return
    if not any(compaction.entry.line > earlier_reply_lines[-1] for compaction in session.compactions):
        yield Notice(
            "broken_chain",
            f"The chain is broken at line {root.line}, so the {count_of(len(earlier_reply_lines), 'round')} before it "
            "are not live and not in the result. `inspector repair` joins them up.",
        )


def _about_size(draft: Draft) -> Iterator[Notice]:
    limits, before, after = draft.workspace.status.limits, draft.prediction.before, draft.prediction.after
    if after >= limits.ceiling:
        line, then = ("auto-compact", "compact it again") if limits.auto_compact_enabled else ("blocking", "refuse it")
        yield Notice(
            "still_too_large",
            f"Warning: ~{after:,} tokens is still over the {line} line of {limits.ceiling:,}; the client will {then}.",
        )
    elif limits.is_too_large(after):
        yield Notice(
            "still_too_large",
            f"Warning: ~{after:,} tokens is still over the usual auto-compact line of "
            f"{limits.thresholds.auto_compact:,}; the client may compact it again.",
        )
    if after <= before:
        return
    fall = _largest_fall(draft.workspace.session)
    if fall > SILENT_DROP_TOKENS:
        yield Notice(
            "larger",
            "The result is larger: the client had dropped content that the file still has, and a resume sends.",
        )
    elif fall > 0 and _only_removes(draft):
        yield Notice(
            "larger",
            "The prediction is larger: the context once fell for a reason that the file does not show, "
            "and a resume may send that part again.",
        )
    else:
        yield Notice("larger", f"Warning: this makes the session larger, from {before:,} to ~{after:,} tokens.")


def _largest_fall(session: Session) -> int:
    """Return the most tokens by which the context shrank from one live round to the next."""
    # A round that a compaction kept was measured before it, so the fall after that round has a known cause.
    measured_sizes = [usage.context for item in session.live if (usage := live_usage_of(session, item))]
    return max((earlier - later for earlier, later in pairwise(measured_sizes)), default=0)


def _only_removes(draft: Draft) -> bool:
    live = draft.workspace.context.positions
    return all(
        isinstance(segment, Keep) and not segment.source and live.keys() >= set(segment.keys)
        for segment in draft.plan.segments
    )


def _about_redactions(draft: Draft) -> Iterator[Notice]:
    session = draft.workspace.session
    earlier_summaries = (session.item(key) for key in draft.plan.summarised if is_summary(key))
    # `lead` is the position at which the round's reply, or the summary itself, starts.
    homes = (replaced_rounds.home_of(session, item.entries[item.lead]) for item in earlier_summaries)
    if any(home.redacted and not replaced_rounds.is_ours(home.summary) for home in homes):
        yield Notice(
            "messages_behind_redaction",
            "Messages that the client's summary left out are not recovered: they lie behind a redaction.",
        )
    if draft.plan.redactions:
        yield from about_redactions(draft)


def _about_read_only(session: Session) -> Iterator[Notice]:
    try:
        serialiser_for(session)
    except Refused as read_only:
        yield Notice("read_only", f"This cannot be written: {read_only}.")

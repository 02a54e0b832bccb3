"""What the user should know about a draft, whether or not it is written."""

from itertools import pairwise

from inspector.compaction.draft import Draft
from inspector.errors import Refused
from inspector.plan.plan import Keep
from inspector.summary.facts import replaced_rounds
from inspector.text import count_of
from inspector.tokens.block_sizes import SILENT_DROP_TOKENS
from inspector.transcript.destination import serialiser_for
from inspector.transcript.model import Role


def cautions(draft: Draft) -> list[str]:
    session, limits, after = draft.workspace.session, draft.workspace.status.limits, draft.prediction.after
    sizes = [session.contexts[item.key - 1] for item in session.live if item.key > 0]
    found = [f"Mended in the copy, {mend}." for mend in draft.assembly.mends[:8]]
    if more := draft.assembly.mends[8:]:
        found.append(f"Mended {len(more)} more faults in the copy.")
    found += (f"Line {each.line} of the source {each.detail}." for each in session.damage[:3])
    if session.chain and (root := session.chain[0]).parent and root.role is not Role.BOUNDARY:
        cut_off = [each for each in session.rounds if each.reply.lines[0].line < root.line]
        if cut_off and not any(each.entry.line > cut_off[-1].reply.lines[0].line for each in session.compactions):
            found.append(
                f"The chain is broken at line {root.line}, so the {count_of(len(cut_off), 'round')} before it "
                "are not live and not in the result. `inspector repair` joins them up."
            )
    if after >= limits.ceiling:
        line, then = ("auto-compact", "compact it again") if limits.auto_compact_enabled else ("blocking", "refuse it")
        found.append(
            f"Warning: ~{after:,} tokens is still over the {line} line of {limits.ceiling:,}; the client will {then}."
        )
    fall = max((old - new for old, new in pairwise(filter(None, sizes))), default=0)
    if after > draft.prediction.before and fall > SILENT_DROP_TOKENS:
        found.append(
            "The result is larger: the client had dropped content that the file still has, and a resume sends."
        )
    elif after > draft.prediction.before and fall > 0 and _only_removes(draft):
        found.append(
            "The prediction is larger: the context once fell for a reason that the file does not show, "
            "and a resume may send that part again."
        )
    merged = (session.item(key) for key in draft.plan.summarised if key < 0)
    homes = (replaced_rounds.home_of(session, item.entries[item.lead]) for item in merged)
    if any(home.redacted and not replaced_rounds.is_ours(home.summary) for home in homes):
        found.append("Messages that the client's summary left out are not recovered: they lie behind a redaction.")
    if draft.plan.redactions:
        found.append(f"The source still holds what was redacted: {session.path}, and any files beside it.")
    try:
        serialiser_for(session)
    except Refused as read_only:
        found.append(f"This cannot be written: {read_only}.")
    return found


def _only_removes(draft: Draft) -> bool:
    live = draft.workspace.context.positions
    return all(
        isinstance(each, Keep) and not each.source and live.keys() >= set(each.keys) for each in draft.plan.segments
    )

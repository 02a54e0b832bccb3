"""The size of the next request: the last measurement, plus an estimate of what came after it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from inspector.tokens.estimator import Estimator
from inspector.transcript.model import BlockKind, Entry, Item, Role
from inspector.transcript.session import Session
from inspector.usage import Usage

TYPICAL_OVERHEAD, LARGEST_TYPICAL_OVERHEAD = 26_000, 53_000
_PLACEHOLDER_OUTPUT = 30  # Older clients record the count from the start of the stream, which is below this.
_CALIBRATION_ROUNDS = 24
_CALIBRATION_TOKENS = 300
_MOST_ENTRIES_READ = 600


class Size(NamedTuple):
    tokens: int
    measured: bool


def usage_of(session: Session, item: Item) -> Usage | None:
    """The usage that was measured with this very item in the context, which a copy's was not."""
    reply = item.reply
    if reply is None or not reply.has_usage:
        return None
    if (
        reply.compactions_before
        and 0 < reply.lines[-1].time < session.compactions[reply.compactions_before - 1].entry.time
    ):
        return None
    usage = session.rounds[reply.number - 1].usage
    return usage if usage and usage.context else None


def live_usage_of(session: Session, item: Item) -> Usage | None:
    """As `usage_of`, but not for rounds that a compaction preserved: they were measured in a larger context."""
    reply = item.reply
    preserved = (
        reply
        and reply.compactions_before < len(session.compactions)
        and session.chain[0] is session.compactions[-1].entry
    )
    return None if preserved else usage_of(session, item)


def true_output(usage: Usage, estimate: int) -> int | None:
    return usage.output if usage.output >= min(_PLACEHOLDER_OUTPUT, estimate / 2) else None


def estimate_entries(session: Session, entries: Sequence[Entry], estimator: Estimator, setup: bool = True) -> int:
    """`setup=False` leaves out the listings that open a context, which count as overhead."""
    sized = [(block, estimator.block(block)) for entry in entries[:-_MOST_ENTRIES_READ] for block in entry.blocks]
    for _, bodies in session.read(entries[-_MOST_ENTRIES_READ:]):
        sized += ((body.block, estimator.body(body)) for body in bodies)
    return sum(tokens for block, tokens in sized if setup or block.kind is not BlockKind.SETUP)


def next_request(session: Session, estimator: Estimator) -> Size:
    live = session.live
    for at in range(len(live) - 1, -1, -1):
        if usage := live_usage_of(session, live[at]):
            later = [entry for item in live[at + 1 :] for entry in item.entries]
            known, estimated = growth_after(session, live[at], usage, later, estimator)
            cleared = sum(each.tokens_saved for each in session.microcompactions if each.after_round >= live[at].key)
            return Size(max(usage.context + known + estimated - cleared, 0), not (estimated or cleared))
    entries = [entry for item in live for entry in item.entries]
    written = session.header.provenance
    if written and written.tokens and any(entry.origin for entry in entries):
        since = [entry for entry in entries if entry.line > session.header.seal_line and not entry.origin]
        return Size(written.tokens + estimate_entries(session, since, estimator, setup=False), False)
    stamped = sum(sum(entry.origin.tokens) + entry.origin.unseen for entry in entries if entry.origin)
    estimated = estimate_entries(session, [entry for entry in entries if not entry.origin], estimator, setup=False)
    return Size(overhead(session, estimator) + stamped + estimated, False)


def growth_after(
    session: Session, item: Item, usage: Usage, later: Sequence[Entry], estimator: Estimator
) -> tuple[int, int]:
    """The measured and the estimated part of what a round's reply, its results and `later` add."""
    reply = [entry for entry in item.entries if entry.role is Role.REPLY]
    rest = [*(entry for entry in item.entries[item.lead :] if entry.role is not Role.REPLY), *later]
    output = true_output(usage, sum(estimator.block(block) for entry in reply for block in entry.blocks))
    return output or 0, estimate_entries(session, reply + rest if output is None else rest, estimator)


def calibrated(session: Session) -> Estimator:
    """The model's estimator, scaled by how far off it was on the latest rounds."""
    estimator = Estimator.for_model(session.model)
    ratios = [1.0, 1.0]  # Keeps one odd round from deciding.
    for first, second in pairwise(session.live[-_CALIBRATION_ROUNDS - 1 :]):
        if (before := live_usage_of(session, first)) and (after := live_usage_of(session, second)):
            known, estimated = growth_after(session, first, before, second.entries[: second.lead], estimator)
            ratio = (after.context - before.context - known) / max(estimated, 1)
            if estimated > _CALIBRATION_TOKENS and 0.5 < ratio < 2:
                ratios.append(ratio)
    ratios.sort()
    return replace(estimator, scale=(ratios[len(ratios) // 2] + ratios[(len(ratios) - 1) // 2]) / 2)


def overhead(session: Session, estimator: Estimator) -> int:
    """System prompt and tools: what the first round of a context read beyond the messages before it."""
    written = session.header.provenance
    if written and written.overhead:
        return written.overhead
    openers = {0, *(compaction.after_round for compaction in session.compactions[-2:])}
    found = [_overhead_at(session, at, estimator) for at in openers if at < len(session.rounds)]
    # Older clients put files back after a compaction without recording them, so the least is the truest.
    return min((each for each in found if each is not None), default=TYPICAL_OVERHEAD)


def _overhead_at(session: Session, at: int, estimator: Estimator) -> int | None:
    reply = session.rounds[at].reply
    usage = usage_of(session, Item(reply.number, (reply.lines[0],), 0))
    before: dict[Entry, None] = {}
    entry = reply.lines[0]
    while (parent := session.by_id.get(entry.parent or "")) and parent not in before:
        before[parent], entry = None, parent
        if parent.role is Role.REPLY:
            return None
    if usage is None:
        return None
    tokens = max(usage.context - estimate_entries(session, list(before), estimator, setup=False), 0)
    starts_midway = entry.parent or entry.role in (Role.REPLY, Role.RESULT)
    return min(tokens, LARGEST_TYPICAL_OVERHEAD) if starts_midway else tokens

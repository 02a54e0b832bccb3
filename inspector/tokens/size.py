"""Works out the size of a session's next request: the last measurement, plus an estimate of what came after it.

A round is one request with its reply and tool results. Its recorded usage measures its context, which is all that the
model read. An entry is one record of the file. An item is a round, a summary or an unanswered prompt, and the live
items are those that a resume would send. The overhead is the part of every context that is no message: the system
prompt, the tool definitions, and the listings of tools and skills (`BlockKind.SETUP`).
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from inspector.tokens.estimator import Estimator
from inspector.transcript.chain import walk_parents
from inspector.transcript.model import BlockKind, Entry, Item, Reply, Role
from inspector.transcript.session import Session
from inspector.usage import Usage

_TYPICAL_OVERHEAD = 26_000
_LARGEST_TYPICAL_OVERHEAD = 53_000
PLACEHOLDER_OUTPUT = 30  # Older clients record the output count from the start of the stream, which is below this.
_CALIBRATION_ROUNDS = 24
_CALIBRATION_TOKENS = 300  # A round that adds no more than this is too small to calibrate on.
SCALE_RANGE = (0.5, 2.0)  # of a calibration. Beyond it, something changed that the file does not show.
_MOST_ENTRIES_READ = 600  # Any before these are estimated from their sizes, without reading their text.


class RequestSize(NamedTuple):
    """The size of a request."""

    tokens: int
    measured: bool  # no part of it is an estimate


class Growth(NamedTuple):
    """The tokens that were added to a context, in a measured part and an estimated part."""

    measured: int
    estimated: int


def usage_of(session: Session, item: Item) -> Usage | None:
    """Return a round's usage, or None if the item has none or is a copy that a compaction made of an earlier round."""
    return _measured_usage(session, item.reply)


def _measured_usage(session: Session, reply: Reply | None) -> Usage | None:
    if reply is None or not reply.has_usage:
        return None
    if reply.compactions_before:
        boundary = session.compactions[reply.compactions_before - 1].entry
        if 0 < reply.lines[-1].time < boundary.time:  # It follows the compaction in the file, but is older: a copy.
            return None
    usage = session.rounds[reply.number - 1].usage
    return usage if usage and usage.context else None


def live_usage_of(session: Session, item: Item) -> Usage | None:
    """Return what `usage_of` does, but None for a round that a compaction kept: it was measured in a larger context."""
    if item.key in session.header.stale_rounds:
        return None
    reply = item.reply
    kept_by_compaction = (
        reply
        and reply.compactions_before < len(session.compactions)
        and session.chain[0] is session.compactions[-1].entry
    )
    return None if kept_by_compaction else _measured_usage(session, reply)


def true_output(usage: Usage, estimate: int) -> int | None:
    """Return a reply's recorded output tokens, or None if, beside our estimate, they look like a placeholder."""
    return usage.output if usage.output >= min(PLACEHOLDER_OUTPUT, estimate / 2) else None


def estimate_entries(session: Session, entries: Sequence[Entry], estimator: Estimator, setup: bool = True) -> int:
    """Estimate the tokens of some entries. `setup=False` leaves out the listings that count as overhead."""
    total = 0
    for entry in entries[:-_MOST_ENTRIES_READ]:
        for block in entry.blocks:
            if setup or block.kind is not BlockKind.SETUP:
                total += estimator.block(block)
    for _, bodies in session.read(entries[-_MOST_ENTRIES_READ:]):
        for body in bodies:
            if setup or body.block.kind is not BlockKind.SETUP:
                total += estimator.body(body)
    return total


def next_request(session: Session, estimator: Estimator) -> RequestSize:
    """Return the size of the request that the client would send if the session went on now."""
    live = session.live
    if not live:  # There is nothing to resume, so there is no request.
        return RequestSize(0, measured=True)
    for position in reversed(range(len(live))):
        item = live[position]
        usage = live_usage_of(session, item)
        if usage is None:
            continue
        later_entries = [entry for later_item in live[position + 1 :] for entry in later_item.entries]
        growth = growth_after(session, item, usage, later_entries, estimator)
        # In a microcompaction the client clears old tool results, and records what that saved.
        cleared = sum(micro.tokens_saved for micro in session.microcompactions if micro.after_round >= item.key)
        tokens = max(usage.context + growth.measured + growth.estimated - cleared, 0)
        return RequestSize(tokens, measured=not growth.estimated and not cleared)
    return RequestSize(_estimate_unmeasured_context(session, estimator), measured=False)


def _estimate_unmeasured_context(session: Session, estimator: Estimator) -> int:
    """Estimate a context in which no round has usage, which is the case right after a compaction.

    Our own writes note sizes in the file: that of the whole context in `provenance`, and that of each written record
    in its `origin`. Those come from the source's measurements, so they are better than a new estimate.
    """
    entries = [entry for item in session.live for entry in item.entries]
    origins = [entry.origin for entry in entries if entry.origin]
    client_entries = [entry for entry in entries if not entry.origin]
    last_write = session.header.provenance
    if last_write and last_write.tokens and _holds_all_of_last_write(session, entries):
        added_since = [entry for entry in client_entries if entry.line > session.header.seal_line]
        return last_write.tokens + estimate_entries(session, added_since, estimator, setup=False)
    noted = sum(sum(origin.tokens) + origin.unseen for origin in origins)
    return overhead(session, estimator) + noted + estimate_entries(session, client_entries, estimator, setup=False)


def _holds_all_of_last_write(session: Session, live: Sequence[Entry]) -> bool:
    """Return whether the live context is still the one that we last wrote: no rewind or compaction has cut into it."""
    header = session.header
    written = [entry for entry in live if entry.origin]
    if not written or (header.seal and session.compactions and session.compactions[-1].entry.line > header.seal_line):
        return False
    last_written = next((entry for entry in reversed(session.entries) if entry.origin and entry.blocks), None)
    return last_written in written


def growth_after(session: Session, item: Item, usage: Usage, later: Sequence[Entry], estimator: Estimator) -> Growth:
    """Return what a round's reply, its results and the `later` entries add to the context that `usage` measured."""
    reply_lines = [entry for entry in item.entries if entry.role is Role.REPLY]
    # `lead` is the position at which the round's reply, or the summary itself, starts.
    after_reply = [entry for entry in item.entries[item.lead :] if entry.role is not Role.REPLY]
    after_reply += later
    output = true_output(usage, sum(estimator.block(block) for entry in reply_lines for block in entry.blocks))
    if output is None:
        return Growth(0, estimate_entries(session, reply_lines + after_reply, estimator))
    return Growth(output, estimate_entries(session, after_reply, estimator))


def calibrated_estimator(session: Session) -> Estimator:
    """Return the model's estimator, scaled by the median ratio of true to estimated growth in the latest rounds."""
    estimator = Estimator.for_model(session.model)
    ratios = [1.0, 1.0]  # These keep one odd round from deciding.
    for item, next_item in pairwise(session.live[-_CALIBRATION_ROUNDS - 1 :]):
        usage, next_usage = live_usage_of(session, item), live_usage_of(session, next_item)
        if usage is None or next_usage is None:
            continue
        next_prompt = next_item.entries[: next_item.lead]
        growth = growth_after(session, item, usage, next_prompt, estimator)
        if growth.estimated > _CALIBRATION_TOKENS:
            ratio = (next_usage.context - usage.context - growth.measured) / growth.estimated
            if SCALE_RANGE[0] < ratio < SCALE_RANGE[1]:
                ratios.append(ratio)
    ratios.sort()
    median = (ratios[len(ratios) // 2] + ratios[(len(ratios) - 1) // 2]) / 2
    return replace(estimator, scale=median)


def overhead(session: Session, estimator: Estimator) -> int:
    """Estimate the overhead, as what the first round of a context read beyond the messages before it."""
    last_write = session.header.provenance
    if last_write and last_write.overhead:
        return last_write.overhead
    # A context starts at the top of the file and after each compaction.
    first_round_indexes = {0, *(compaction.after_round for compaction in session.compactions[-2:])}
    estimates = [
        _overhead_before(session, session.rounds[index].reply, estimator)
        for index in first_round_indexes
        if index < len(session.rounds)
    ]
    # Older clients put files back after a compaction without recording them, so the least is the truest.
    return min((estimate for estimate in estimates if estimate is not None), default=_TYPICAL_OVERHEAD)


def _overhead_before(session: Session, reply: Reply, estimator: Estimator) -> int | None:
    """Estimate the overhead from one reply. Return None if it is unmeasured or not the first of its context."""
    usage = _measured_usage(session, reply)
    if usage is None:
        return None
    first_line = reply.lines[0]
    ancestors = []
    for ancestor in walk_parents(session.by_id.get(first_line.parent or ""), session.by_id):
        if ancestor.role is Role.REPLY:
            return None
        ancestors.append(ancestor)
    tokens = max(usage.context - estimate_entries(session, ancestors, estimator, setup=False), 0)
    root = ancestors[-1] if ancestors else first_line
    if root.parent or root.role in (Role.REPLY, Role.RESULT):
        # The file lacks the start of the conversation, whose messages would otherwise all count as overhead.
        return min(tokens, _LARGEST_TYPICAL_OVERHEAD)
    return tokens

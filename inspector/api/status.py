"""How full a session's context is, and the size of each of its rounds (one round is one request to the model)."""

import msgspec

from inspector.integrity.obstacle import Obstacle, obstacle_of
from inspector.tokens.context_status import ContextStatus
from inspector.tokens.costs import Cost, sum_of
from inspector.tokens.models import short_name
from inspector.tokens.subagent_costs import subagent_work
from inspector.transcript.model import is_round

__all__ = ["Cost", "PastCompaction", "RoundSize", "Status", "Thresholds", "round_sizes", "status_of"]


class Thresholds(msgspec.Struct, frozen=True):
    """The four sizes of the context, in tokens, at which the client acts."""

    warning: int
    error: int
    auto_compact: int
    blocking: int


class PastCompaction(msgspec.Struct, frozen=True):
    """A compaction that the transcript records."""

    trigger: str | None  # such as "auto" or "manual"; None if it is not recorded
    pre_tokens: int  # the size of the context just before it


class Status(msgspec.Struct, frozen=True, kw_only=True):
    """A session at a glance. "Live" rounds are those that the client would send if the session were resumed now."""

    format: str
    client: str  # the program that wrote the transcript
    session_id: str
    title: str
    model: str
    model_name: str  # a short form, for people
    rounds: int
    live_rounds: int
    context_tokens: int  # the size of the next request
    measured: bool  # whether that size comes from recorded usage alone
    overhead_tokens: int  # the estimated part of it that is the system prompt and the tools
    peak_tokens: int
    window: int
    window_inferred: bool
    window_source: str  # how the window is known, in words
    window_note: str = ""  # a reason to doubt it, in words
    auto_compact_window: int
    auto_compact_enabled: bool
    level: str  # the highest threshold that has been reached, or "ok"
    stuck: bool = False  # whether the API will refuse the next request, whatever the level says
    stuck_reason: str = ""  # if so, why, in a few words
    oversize_note: str = ""  # set if that request is over the API's limit on bytes, yet such a one was answered
    outlook: str  # how far away the next compaction is, in words
    thresholds: Thresholds
    rounds_left: int | None  # until the client compacts or blocks, at the recent pace
    cost_usd: float | None  # at API prices, without subagents; None if a model's price is not known
    cost: Cost = Cost()  # the same, with the part that is known and what it leaves out
    subagent_cost_usd: float | None = None  # 0 if there were none; None if it is not known, or was not asked for
    subagent_cost: Cost | None = None  # None if it was not asked for
    compactions: list[PastCompaction]

    @property
    def total_cost(self) -> Cost:
        """The cost of the session and, if theirs was asked for, of its subagents."""
        return sum_of([self.cost, self.subagent_cost or Cost()])

    @property
    def obstacle(self) -> tuple[str, str] | None:
        """A word to show in place of the level and a few more about it, if the level would mislead."""
        return Obstacle(self.stuck_reason, self.oversize_note).in_words


class RoundSize(msgspec.Struct, frozen=True, kw_only=True):
    """The tokens of one round. The counts are 0 where the reply recorded no usage."""

    index: int  # the round's number, from 1
    id: str | None  # of the reply, if the format records one
    context_tokens: int
    output_tokens: int
    measured: bool
    live: bool
    turn: int  # the number of the user's prompt that it answers
    model: str
    timestamp: str
    cache_read_tokens: int
    cache_write_tokens: int
    estimated_tokens: int | None  # the estimated context, for a round that is not measured
    cost_usd: float | None


def status_of(context: ContextStatus, subagents: bool = True) -> Status:
    """Return the status of a session whose context has been measured. `subagents` has their transcripts read."""
    session, limits = context.session, context.limits
    subagent_cost = subagent_work(session).cost(context.config) if subagents else None
    stuck_reason, oversize_note = obstacle_of(session)
    return Status(
        format=session.format.name,
        client=session.header.client or session.format.client,
        session_id=session.id,
        title=session.title,
        model=session.model,
        model_name=short_name(session.model),
        rounds=len(session.rounds),
        live_rounds=sum(is_round(item.key) for item in session.live),
        context_tokens=context.tokens,
        measured=context.measured,
        overhead_tokens=context.overhead,
        peak_tokens=session.peak,
        window=limits.window,
        window_inferred=limits.inferred,
        window_source=limits.source,
        window_note=limits.note,
        auto_compact_window=limits.auto_compact_window,
        auto_compact_enabled=limits.auto_compact_enabled,
        level=context.level,
        stuck=bool(stuck_reason),
        stuck_reason=stuck_reason,
        oversize_note=oversize_note,
        outlook=context.outlook,
        thresholds=Thresholds(**limits.thresholds._asdict()),
        rounds_left=context.rounds_left,
        cost_usd=context.cost,
        cost=context.own_cost,
        subagent_cost_usd=_subagent_dollars(subagent_cost),
        subagent_cost=subagent_cost,
        compactions=[PastCompaction(past.trigger, past.pre_tokens) for past in session.compactions],
    )


def _subagent_dollars(cost: Cost | None) -> float | None:
    if cost is None or cost.missing_transcripts:
        return None
    return cost.known_usd if cost.is_complete else cost.usd


def round_sizes(context: ContextStatus) -> list[RoundSize]:
    """Return the size of every round in the file, in order, history included."""
    from inspector.tokens.block_sizes import BlockSizes

    session = context.session
    all_are_measured = all(round_.usage for round_ in session.rounds)
    estimates = [] if all_are_measured else BlockSizes(context).curve
    sizes = []
    for round_ in session.rounds:
        usage, first_line = round_.usage, round_.reply.lines[0]
        estimate = None if usage else estimates[round_.number - 1]
        if usage:
            context_tokens = usage.context
        elif first_line.origin:  # A reply that inspector copied carries its size with it.
            context_tokens = estimates[round_.number - 1]
        else:
            context_tokens = 0
        sizes.append(
            RoundSize(
                index=round_.number,
                id=round_.recorded_id or round_.id,
                context_tokens=context_tokens,
                output_tokens=usage.output if usage else 0,
                measured=bool(usage),
                live=round_.number in session.live_items,
                turn=round_.turn,
                model=round_.model,
                timestamp=first_line.timestamp,
                cache_read_tokens=usage.cache_read if usage else 0,
                cache_write_tokens=usage.cache_write if usage else 0,
                estimated_tokens=estimate,
                cost_usd=context.round_cost(round_),
            )
        )
    return sizes

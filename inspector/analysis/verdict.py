"""Says in three sentences why a session filled up, where its money went, and what to do differently.

The sentences quote nothing from the transcript but a `Surge`'s source, so an export that is meant to be shared can show
them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.analysis.fillers import COMPACT_BETWEEN_TASKS, Filler
from inspector.analysis.spending import Spending
from inspector.analysis.waste import CAUSES, Waste
from inspector.quantities import abbreviate, count_of, format_dollars
from inspector.tokens.context_status import ContextStatus

_FILLERS_NAMED = 3
_LEAST_SHARE_NAMED = 0.1
_LEAST_SHARE_BLAMED = 0.25
_LEAST_SHARE_ADVISED = 0.05  # A cause with less of the cost is not worth changing a habit for.
_LARGE_CONTEXT = 100_000  # From here on a context is costly to carry, however much room is left.


class Verdict(NamedTuple):
    """Each is one sentence, or empty if there is nothing to say."""

    filled: str
    cost: str = ""
    advice: str = ""


class Surge(NamedTuple):
    """One large input that has come since the last request."""

    tokens: int
    source: str  # in words


class Peak(NamedTuple):
    """The largest context that a round read, or that the next request would send."""

    round: int | None  # None for the next request
    tokens: int
    fillers: Sequence[Filler]  # largest first
    surge: Surge | None = None


def verdict_of(status: ContextStatus, peak: Peak, spending: Sequence[Spending], waste: Sequence[Waste]) -> Verdict:
    """Return the verdict on a session that has at least one round."""
    return Verdict(_filled(status, peak), _cost(status, spending, waste), _advice(status, peak, spending, waste))


def _has_filled(status: ContextStatus, peak: Peak) -> bool:
    was_forced = status.was_refused or any(each.trigger == "auto" for each in status.session.compactions)
    return was_forced or max(peak.tokens, status.tokens) >= min(status.limits.ceiling / 2, _LARGE_CONTEXT)


def _size_and_time(status: ContextStatus, peak: Peak) -> str:
    session, window = status.session, status.limits.window
    of_window = f" of {'a guessed' if status.limits.note else 'its'} {abbreviate(window)} window"
    if peak.round is None:
        size = f"{'' if status.measured else 'about '}{abbreviate(peak.tokens)}"
        return f"{size} tokens{of_window if peak.tokens <= window else ''} in the next request"
    size = f"{'' if session.contexts[peak.round - 1] else 'about '}{abbreviate(peak.tokens)} tokens"
    is_before_compaction = any(compaction.after_round == peak.round for compaction in session.compactions)
    if peak.tokens <= window and session.rounds[peak.round - 1].model == session.model:  # Else it had another window.
        size += of_window
    return f"{size} in round {peak.round}{', just before a compaction' if is_before_compaction else ''}"


def _filled(status: ContextStatus, peak: Peak) -> str:
    size, verb = _size_and_time(status, peak), "peaked" if peak.round else "peaks"
    opening = f"The context {verb} at" if _has_filled(status, peak) else f"The context never filled up, and {verb} at"
    surge = f"; the last {abbreviate(peak.surge.tokens)} came from {peak.surge.source}" if peak.surge else ""
    if not peak.fillers:
        return f"{opening} {size}."
    shares = [(filler.name, filler.tokens / peak.tokens) for filler in peak.fillers[:_FILLERS_NAMED]]
    if shares[0][1] < _LEAST_SHARE_BLAMED:
        link = "from many things, led by"
    else:
        shares = [(name, share) for name, share in shares if share >= _LEAST_SHARE_NAMED]
        link = "mostly" if sum(share for _, share in shares) > 0.5 else "led by"
    return f"{opening} {size}, {link} {_listed([f'{name} ({share:.0%})' for name, share in shares])}{surge}."


def _cost(status: ContextStatus, spending: Sequence[Spending], waste: Sequence[Waste]) -> str:
    cost = status.own_cost
    if not cost.requests and status.session.header.seal is not None:
        return "It has made no request since it was written, so it has no cost of its own yet."
    if not cost.requests:
        return "Its cost is not known, because the transcript records no usage."
    requests = count_of(cost.requests, "request")
    avoidable = _avoidable(waste)
    if cost.unpriced_requests == cost.requests:
        tokens = abbreviate(sum(part.tokens for part in spending))
        return (
            f"The model's price is not known, so neither is the cost of its {requests} ({tokens} tokens); {avoidable}."
        )
    total = f"Its {requests} cost {cost.amount}"
    if cost.unpriced_requests:
        total += f" (the price of {cost.unpriced_requests:,} is not known)"
    if cost.known_usd and spending[0].kind != "other":
        total += f", {spending[0].known_usd / cost.known_usd:.0%} of it for {spending[0].name}"
    return f"{total}; {avoidable}."


def _avoidable(waste: Sequence[Waste]) -> str:
    if not waste:
        return "no avoidable cost was found"
    dollars = sum(cause.known_usd for cause in waste)
    is_priced = all(cause.cost_usd is not None for cause in waste)
    if dollars:
        amount = f"{'about' if is_priced else 'at least'} {format_dollars(dollars)} was"
        amount = amount if dollars >= 0.01 else "under a cent was"
        share = waste[0].known_usd / dollars
    else:
        tokens = sum(cause.tokens for cause in waste)
        amount, share = f"about {abbreviate(tokens)} tokens were", waste[0].tokens / tokens
    extent = "all" if len(waste) == 1 else "mostly" if share > 0.5 else "above all"
    return f"{amount} avoidable, {extent} through {CAUSES[waste[0].kind].name}"


def _advice(status: ContextStatus, peak: Peak, spending: Sequence[Spending], waste: Sequence[Waste]) -> str:
    steps = []
    if _has_filled(status, peak) and peak.fillers:
        filler = peak.fillers[0]
        # Where nothing stands out, the session was simply long.
        steps.append(filler.advice if filler.tokens >= peak.tokens * _LEAST_SHARE_BLAMED else COMPACT_BETWEEN_TASKS)
    for cause in waste:
        if cause.known_usd:
            share = cause.known_usd / status.own_cost.known_usd
        else:
            share = cause.tokens / max(sum(part.tokens for part in spending), 1)
        is_said = cause.kind == "large_result" and any(step.startswith("Have the agent") for step in steps)
        if share >= _LEAST_SHARE_ADVISED and not is_said:
            steps.append(CAUSES[cause.kind].advice)
            break
    if not steps:
        return "Nothing needs to change."
    if steps == [COMPACT_BETWEEN_TASKS, CAUSES["cache_expired"].advice]:
        return "Next time, compact when a task is done, and before a break, since a long pause loses the cache."
    return f"Next time, {', and '.join(step[0].lower() + step[1:].rstrip('.') for step in steps)}."


def _listed(phrases: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))

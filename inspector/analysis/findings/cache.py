"""Finds requests that missed the prompt cache, and says why.

The API caches the start of each request (a *round*), and bills it at a fraction of the price when the next request
begins the same way. The cache is lost after a pause, or when anything early in the request changes.
"""

from collections.abc import Iterator
from itertools import pairwise

from inspector.analysis.findings.finding import Finding
from inspector.analysis.findings.size_changes import silent_drops
from inspector.compaction.workspace import Workspace
from inspector.tokens.models import Model, model_named
from inspector.transcript.model import BlockKind, Round
from inspector.transcript.session import Session
from inspector.usage import Usage

_LEAST_MISSED_TOKENS = 20_000
_SHORT_CACHE_MINUTES = 5
_LONG_CACHE_MINUTES = 60


def find_cache_misses(workspace: Workspace) -> Iterator[Finding]:
    """Yield a finding for each round that missed at least half of a large cache left by the round before it."""
    session = workspace.session
    drops = silent_drops(session)  # A round whose context fell must rebuild the cache, and has a finding of its own.
    for previous, current in pairwise(session.rounds):
        if previous.usage is None or current.usage is None or current.number in drops:
            continue
        if not (previous.usage.cache_read or previous.usage.cache_write):
            continue  # The cache was not in use.
        reusable = min(previous.usage.context, current.usage.context)
        missed = reusable - current.usage.cache_read
        if missed >= max(_LEAST_MISSED_TOKENS, reusable / 2):
            cause, advice = _cause_and_advice(session, previous, current)
            text = f"{missed:,} tokens missed the cache {cause}."
            dollars = _extra_cost(model_named(current.model, workspace.config), current.usage, missed)
            yield Finding("cache_miss", current.number, text, advice, missed, dollars)


def _extra_cost(model: Model, usage: Usage, missed: int) -> float | None:
    """Return what the missed tokens cost beyond reading them from the cache, or None if the model has no price."""
    if model.price is None:
        return None
    written = min(missed, usage.cache_write)
    written_for_an_hour = min(written, usage.cache_write_hour)
    paid = Usage(uncached=missed - written, cache_write=written, cache_write_hour=written_for_an_hour)
    extra = model.price.of_tokens(paid) - model.price.of_tokens(Usage(cache_read=missed))
    return extra * model.price.factor(usage)


def _cause_and_advice(session: Session, previous: Round, current: Round) -> tuple[str, str]:
    if previous.reply.compactions_before != current.reply.compactions_before:
        return "after a compaction", "Expected. Summarising from a round on keeps the cache of what precedes it."
    if previous.model != current.model:
        return "after a change of model", "Each model has its own cache: switch when the context is small."
    pause_minutes = (current.reply.lines[0].time - previous.reply.lines[-1].time) / 60
    cache_minutes = _LONG_CACHE_MINUTES if previous.usage and previous.usage.cache_write_hour else _SHORT_CACHE_MINUTES
    if pause_minutes > cache_minutes:
        pause = f"{pause_minutes:.0f} minutes" if pause_minutes < 120 else f"{pause_minutes / 60:.0f} hours"
        return f"after a pause of {pause}", "Compact before you go on after a pause: the cache is rebuilt anyway."
    if _setup_changed(session, previous, current):
        return "after the tools or settings changed", "They open the context: load tools early in a session."
    return "with no pause to explain it", "Something changed early in the context: tools, a mode, or cleared content."


def _setup_changed(session: Session, previous: Round, current: Round) -> bool:
    """Return whether the client recorded a new listing of tools or skills between the two requests."""
    first, second = session.originals[previous.number], session.originals[current.number]  # as first recorded
    # `lead` is how many of a round's entries precede its reply, and so were part of its request.
    entries_between = (*first.entries[first.lead :], *second.entries[: second.lead])
    return any(block.kind is BlockKind.SETUP for entry in entries_between for block in entry.blocks)

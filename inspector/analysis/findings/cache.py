"""Reports the requests (*rounds*) that missed the prompt cache, each with its cause and its extra cost."""

from collections.abc import Iterator

from inspector.analysis.cache_misses import CacheMiss, Reason, cache_miss
from inspector.analysis.drops import silent_drops
from inspector.analysis.findings.finding import Finding
from inspector.analysis.waste import CAUSES
from inspector.analysis.waste.rates import rates_of
from inspector.compaction.workspace import Workspace
from inspector.usage import SHORT_CACHE_MINUTES

_CAUSE_AND_ADVICE = {
    Reason.COMPACTION: ("after a compaction", "Every compaction has this price once. There is nothing to do."),
    Reason.MODEL: ("after a change of model", "Each model has its own cache: switch while the context is small."),
    Reason.SETUP: ("after the tools or settings changed", CAUSES["cache_broken"].advice),
    Reason.REWIND: ("after a rewind", "A long rewind has this price once. There is nothing to do."),
}
_UNEXPLAINED = "The transcript does not say why. A restart, a change of mode or the provider can each cause it."


def find_cache_misses(workspace: Workspace) -> Iterator[Finding]:
    """Yield a finding for each round that missed at least half of a large cache left by the round before it."""
    session = workspace.session
    drops = silent_drops(session)
    for current in session.rounds:
        previous = session.round_before(current.number) or current.number - 1
        miss = cache_miss(session, session.rounds[previous - 1], current) if previous else None
        if miss is None or current.usage is None:
            continue
        if miss.reason is Reason.UNKNOWN and current.number in drops:
            continue  # A round whose context fell must rebuild the cache, and has a finding of its own.
        cause, advice = _cause_and_advice(miss, waited_for_user=current.prompt is not None)
        rates = rates_of(current.model, current.usage, workspace.config)
        dollars = miss.tokens * max(rates.fresh - rates.cached, 0) if rates else None
        text = f"{miss.tokens:,} tokens missed the cache {cause}."
        yield Finding("cache_miss", current.number, text, advice, miss.tokens, dollars)


def _cause_and_advice(miss: CacheMiss, waited_for_user: bool) -> tuple[str, str]:
    if miss.reason in _CAUSE_AND_ADVICE:
        return _CAUSE_AND_ADVICE[miss.reason]
    pause = f"after a pause of {_duration(miss.minutes)}"
    if miss.reason is Reason.PAUSE:
        if waited_for_user:
            return pause, CAUSES["cache_expired"].advice
        return (
            f"{pause} in mid-turn",
            "The cache also expires during a slow command, or while a question waits for you.",
        )
    if miss.minutes > SHORT_CACHE_MINUTES:
        return f"{pause}, although they were cached for an hour", _UNEXPLAINED
    return "with no pause to explain it", _UNEXPLAINED


def _duration(minutes: float) -> str:
    if minutes >= 48 * 60:
        return f"{minutes / 60 / 24:.0f} days"
    return f"{minutes:.0f} minutes" if minutes < 120 else f"{minutes / 60:.0f} hours"

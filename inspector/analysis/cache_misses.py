"""Tells whether a request missed the prompt cache, and why.

The API caches the start of each request (a *round*), and bills it at a fraction of the price when the next request
begins the same way. The cache is lost after a pause, or when anything early in the request changes.
"""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from inspector.tokens.cache_life import cache_minutes
from inspector.tokens.models import model_key
from inspector.transcript.chain import walk_parents
from inspector.transcript.model import BlockKind, Entry, Round
from inspector.transcript.session import Session

_LEAST_MISSED_TOKENS = 20_000


class Reason(Enum):
    """Why a request missed the cache."""

    COMPACTION = auto()
    MODEL = auto()
    PAUSE = auto()
    SETUP = auto()  # The client recorded a new listing of tools or skills, or other settings.
    REWIND = auto()
    UNKNOWN = auto()


class CacheMiss(NamedTuple):
    """A request that paid again for much of what the request before it had cached."""

    tokens: int
    reason: Reason
    minutes: float  # since the reply before it; 0 if the file does not say


def cache_miss(session: Session, previous: Round, current: Round) -> CacheMiss | None:
    """Return the miss, if `current` missed at least half of a large cache that `previous` left."""
    before, usage = previous.usage, current.usage
    if before is None or usage is None or not (before.cache_read or before.cache_write):
        return None
    reusable = min(before.context, usage.context)
    missed = reusable - usage.cache_read
    if missed < _LEAST_MISSED_TOKENS or missed < reusable / 2:
        return None
    latest = session.rounds[current.number - 2]  # After a rewind this is not `previous`, but it kept the cache alive.
    earlier_time, time = latest.reply.lines[-1].time, current.reply.lines[0].time
    minutes = max(time - earlier_time, 0) / 60 if earlier_time else 0
    if previous.reply.compactions_before != current.reply.compactions_before:
        reason = Reason.COMPACTION
    elif minutes > cache_minutes(session.rounds, previous.number):
        reason = Reason.PAUSE  # Whatever else changed, the cache was gone.
    elif model_key(previous.model) != model_key(current.model):
        reason = Reason.MODEL
    elif any(block.kind is BlockKind.SETUP for entry in inputs_of(session, current) for block in entry.blocks):
        reason = Reason.SETUP
    elif latest is not previous:
        reason = Reason.REWIND
    else:
        reason = Reason.UNKNOWN
    return CacheMiss(missed, reason, minutes)


def inputs_of(session: Session, round_: Round) -> Iterator[Entry]:
    """Yield what the user and the client added since the reply before this round's, latest first, without results."""
    for entry in walk_parents(round_.reply.lines[0], session.by_id):
        if entry.reply is None:
            yield entry
        elif entry.reply is not round_.reply and entry in entry.reply.lines:
            return

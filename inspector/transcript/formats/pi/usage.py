"""Reads the cost that pi records with the `usage` of each request, which it works out from its own list of prices."""

from inspector.transcript.formats.values import as_count, as_dict, as_text
from inspector.transcript.model import Record
from inspector.usage import Billing, Request, Usage

_LARGEST_COST = 1e6


def with_billing(usage: Usage, counts: Record) -> Usage:
    """Return the usage with what its record, `counts`, says of its cost. pi records 0 where it knows no price."""
    total = as_dict(counts.get("cost")).get("total")
    is_recorded = isinstance(total, int | float) and 0 < total < _LARGEST_COST
    billing = Billing(recorded_usd=total) if is_recorded else None
    return usage._replace(cache_write_hour=as_count(counts.get("cacheWrite1h")), billing=billing)


def side_requests(record: Record, session_model: str) -> tuple[Request, ...]:
    """Return the request, if any, behind a record that is no reply: for a summary, or to warm the cache."""
    model = as_text(record.get("model")) or session_model
    counts = as_dict(record.get("usage"))
    uncached, written, read, output = (
        as_count(counts.get(key)) for key in ("input", "cacheWrite", "cacheRead", "output")
    )
    usage = Usage(uncached, written, read, output)
    if not usage.context:
        return ()
    return (Request(as_text(record.get("id")), model, with_billing(usage, counts), as_text(record.get("timestamp"))),)

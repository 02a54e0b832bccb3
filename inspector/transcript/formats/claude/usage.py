"""Reads the `usage` of a Claude Code reply: its tokens, and all else that the client counts towards its cost."""

from inspector.transcript.formats.values import as_count, as_dict, as_list, as_text
from inspector.transcript.model import Record
from inspector.usage import Billing, Request, Usage

_OWN_PASSES = ("message", "fallback_message")  # the types of iteration in which the replying model ran


def read_usage(usage: Record) -> Usage | None:
    """Return what a reply's `usage` says, or None if its counts are absent or zeroed."""
    # When the server made several passes for one reply, the top level has the billed sum. The context is the last's.
    billed = last_pass = _counts(usage)
    advisors = []
    for iteration in map(as_dict, as_list(usage.get("iterations"))):
        if iteration.get("type") in _OWN_PASSES:
            last_pass = _counts(iteration, billed.output)
        elif iteration.get("type") == "advisor_message":
            advisors.append((as_text(iteration.get("model")), _counts(iteration)))
    if not any(last_pass):
        return None
    fast, regional = usage.get("speed") == "fast", usage.get("inference_geo") == "us"
    web_searches = as_count(as_dict(usage.get("server_tool_use")).get("web_search_requests"))
    all_passes = billed if billed != last_pass and billed.context else None
    if not (fast or regional or web_searches or all_passes or advisors):
        return last_pass
    return last_pass._replace(billing=Billing(fast, regional, web_searches, all_passes, tuple(advisors)))


def subagent_requests(record: Record) -> tuple[Request, ...]:
    """Return the request, if any, behind a subagent's record. Early clients wrote these into the session's own file."""
    message = as_dict(record.get("message"))
    usage = read_usage(as_dict(message.get("usage")))
    if usage is None:
        return ()
    reply_id, model = as_text(message.get("id")), as_text(message.get("model"))
    return (Request(reply_id, model, usage, as_text(record.get("timestamp")), by_subagent=True),)


def _counts(usage: Record, output: int = 0) -> Usage:
    return Usage(
        as_count(usage.get("input_tokens")),
        as_count(usage.get("cache_creation_input_tokens")),
        as_count(usage.get("cache_read_input_tokens")),
        output or as_count(usage.get("output_tokens")),
        as_count(as_dict(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")),
    )

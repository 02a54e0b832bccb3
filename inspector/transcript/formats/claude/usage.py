"""Reads the `usage` of a Claude Code reply: its tokens, and all else that the client counts towards its cost."""

from typing import Annotated

import msgspec

from inspector.transcript.formats.claude import usual_records
from inspector.transcript.formats.values import as_count, as_dict, as_list, as_text
from inspector.transcript.model import Record
from inspector.usage import Billing, Request, Usage

_OWN_PASSES = ("message", "fallback_message")  # the types of iteration in which the replying model ran
_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]


class _CacheWrites(msgspec.Struct, frozen=True, gc=False):
    ephemeral_1h_input_tokens: _Count = 0


class _ServerTools(msgspec.Struct, frozen=True, gc=False):
    web_search_requests: _Count = 0


class _Pass(msgspec.Struct, gc=False):
    """The counts of one run of a model, or of all the runs for one reply."""

    type: str = ""
    input_tokens: _Count = 0
    cache_creation_input_tokens: _Count = 0
    cache_read_input_tokens: _Count = 0
    output_tokens: _Count = 0
    cache_creation: _CacheWrites = _CacheWrites()

    def counts(self) -> Usage:
        return Usage(
            self.input_tokens,
            self.cache_creation_input_tokens,
            self.cache_read_input_tokens,
            self.output_tokens,
            self.cache_creation.ephemeral_1h_input_tokens,
        )


class _WholeUsage(_Pass, gc=False):
    iterations: tuple[_Pass, ...] | None = None
    speed: str | None = None
    inference_geo: str | None = None
    server_tool_use: _ServerTools = _ServerTools()


_decode = msgspec.json.Decoder(_WholeUsage).decode


def read_usage_json(usage_json: msgspec.Raw) -> Usage | None:
    """Return what `read_usage` does for that JSON. This is faster for a request that is billed as usual."""
    try:
        usage = _decode(usage_json)
    except msgspec.ValidationError:
        pass
    else:
        counts, passes = usage.counts(), usage.iterations
        is_one_pass = not passes or (len(passes) == 1 and passes[0].type == "message" and passes[0].counts() == counts)
        costs_more = usage.speed == "fast" or usage.inference_geo == "us" or usage.server_tool_use.web_search_requests
        if is_one_pass and not costs_more:
            return counts if any(counts) else None
    return read_usage(usual_records.parse(usage_json))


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

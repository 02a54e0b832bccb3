"""Reads from an API error whether a request was too long for the model or over the account's limit, and that limit.

Every provider words this differently, and clients record the words as they came, often inside JSON.
"""

import re
from typing import NamedTuple

# A pattern for the notices which say that an account has used up what its plan allows.
USAGE_LIMIT = r"(?:usage|rate|session|weekly|daily|hour) limit|(?:hit|reached) your [^\n]{0,30}limit|out of extra usage"
_SMALLEST_LIMIT = 1_000
_LONGEST_ERROR_READ = 4_000
# These errors also speak of too many tokens, but not of the context: a rate limit, a quota, or the length of a reply.
_ANOTHER_LIMIT = re.compile(
    r"rate.?limit|too many requests|throttl|per (?:min|hour|day)|\btp[md]\b|quota|please wait"
    r"|output token maximum|maximum allowed number of output tokens|max_tokens(?: is too large|: \d)"
)
_TOO_LONG = re.compile(
    r"(?:prompt|input|conversation|request|messages?|context) (?:is |are |was )?too long"
    r"|context.?(?:length|window|size|limit).?exceed|context (?:window|limit) (?:is full|reached)"
    r"|(?:exceed|longer than|greater than|larger than|too large for|reached|ran out of room)"
    r"[^.]{0,60}context.(?:window|length|size|limit)"
    r"|max(?:imum)? (?:context|prompt|input) (?:length|size)|configured context size"
    r"|(?:prompt|input)[^.]{0,40}exceeds? [^.]{0,30}(?:limit|max)[^.]{0,30}(?:tokens|length)"
    r"|(?:prompt|input) tokens?[^.]{0,40}exceed|prompt exceeds max|exceeded model token limit"
    r"|reduce the length of the messages|range of input length"
)
_NUMBER = r"(\d{1,3}(?:,\d{3}){1,3}|\d{4,10})(?!\d)"
_LIMITS = (
    rf"> ?{_NUMBER}",
    rf"(?:context.(?:length|window|size|limit)|(?:prompt|input) length (?=is|of)|tokens allowed|max_model_len"
    rf"|\blimit(?! \())"
    rf" ?(?:is|of)?(?: only)?[ :=(]*{_NUMBER}",
    rf"{_NUMBER}(?: tokens?)? max(?:imum)?\b",
    rf"\[\d+, ?{_NUMBER}\]",
    rf"n_ctx\W{{1,4}}{_NUMBER}",
)


class TooLong(NamedTuple):
    """A refusal of a request that held more tokens than the model can read."""

    limit: int  # the most tokens that the error says are allowed; 0 if it does not say


class StatedLimit(NamedTuple):
    """The limit that one refusal in a transcript states."""

    tokens: int
    line: int
    after_round: int  # the last round before it in the file


def too_long(error: str) -> TooLong | None:
    """Return the refusal that an error's text describes, or None if the error is not about the context's length."""
    text = error[:_LONGEST_ERROR_READ].lower().replace("\\u003e", ">")
    if not _TOO_LONG.search(text) or _ANOTHER_LIMIT.search(text):
        return None
    for pattern in _LIMITS:
        if (match := re.search(pattern, text)) and (limit := int(match[1].replace(",", ""))) >= _SMALLEST_LIMIT:
            return TooLong(limit)
    return TooLong(0)

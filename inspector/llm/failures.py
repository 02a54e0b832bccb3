"""Why a model gave no usable answer. Each message names the cause and the way out."""

import re

from inspector.errors import Refused
from inspector.text import one_line

_TOO_LONG = re.compile(r"prompt is too long|exceeds? (?:the )?context (?:limit|window)", re.IGNORECASE)
_SIZES = re.compile(r"(\d{1,9}) tokens > (\d{1,9})|~(\d{1,9}) tokens \(limit (\d{1,9})")
_LIMIT_NOTICE = re.compile(r"(?:usage|rate|hour|weekly|session) limit|(?:hit|reached) your .{0,20}limit", re.IGNORECASE)
_LONGEST_NOTICE = 400


class ModelFailure(Refused):
    """The base of all below, and any failure that fits none of them."""


class Cancelled(ModelFailure):
    def __init__(self) -> None:
        super().__init__("cancelled; nothing was written")


class NoAccess(ModelFailure):
    """No key, no client, no login or no such model."""


class Unavailable(ModelFailure):
    """The same request may succeed a little later."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class LimitReached(ModelFailure):
    """A usage limit, which a short wait does not lift."""


class Declined(ModelFailure):
    """The model would not answer."""


class BadReply(ModelFailure):
    """An answer of the wrong form, such as a tool call."""


class TooLong(ModelFailure):
    def __init__(self, message: str, fitting_share: float | None = None) -> None:
        super().__init__(message)
        self.fitting_share = fitting_share  # how much of the request would have fitted, if the refusal says


class BreakerOpen(ModelFailure):
    """Too many failures in a row."""


def is_limit_notice(text: str) -> bool:
    return len(text) <= _LONGEST_NOTICE and bool(_LIMIT_NOTICE.search(text))


def limit_reached(notice: str) -> LimitReached:
    return LimitReached(f"a usage limit was reached ({one_line(notice)}); try again when it resets")


def refusal(status: int, detail: str, sign_in: str, retry_after: float | None = None) -> ModelFailure:
    """The failure for an HTTP status and the words that came with it. `sign_in` says how to mend credentials."""
    said = one_line(detail) or "no reason given"
    if status == 413 or _TOO_LONG.search(detail):
        found = _SIZES.search(detail)
        sent, limit = (int(each) for each in found.groups() if each) if found else (0, 0)
        fitting_share = limit / sent if sent > limit else None
        return TooLong(f"the request is too long for the model ({said}); choose fewer rounds", fitting_share)
    if status in (401, 403):
        return NoAccess(f"the credentials were refused ({said}); {sign_in}")
    if status == 404:
        return NoAccess(f"the model or the address was not found ({said}); set summary.model to a model you can use")
    if status == 429:
        return Unavailable(f"a rate limit was reached ({said}); try again later", retry_after)
    if status in (408, 409) or status >= 500:
        return Unavailable(f"the API is overloaded or failing ({said}); try again later", retry_after)
    return ModelFailure(f"the request was refused ({said}); check the account and summary.model")


def failure_for_stop_reason(reason: str | None) -> ModelFailure | None:
    """Only `end_turn` marks a whole answer."""
    match reason:
        case "end_turn":
            return None
        case None:
            return Unavailable("the connection was cut before the answer was complete; try again")
        case "refusal":
            return Declined("the model declined to answer; choose other rounds or set summary.model to another model")
        case "tool_use":
            return BadReply("the model tried to call a tool instead of answering; try again")
        case "max_tokens":
            return ModelFailure("the answer was cut off at its length limit; raise summary.max_output_tokens")
        case "model_context_window_exceeded":
            return TooLong("the request left no room for the answer; choose fewer rounds")
    return BadReply(f"the model stopped early ({one_line(reason)}); try again")

"""The reasons why a model gave no usable answer, and how to tell them from what a server or a program says.

Each message has the form "cause; what to do", and is shown to the user as it is.
"""

import re

from inspector.errors import Refused
from inspector.refusals import USAGE_LIMIT, too_long
from inspector.text import one_line

# These are the API's and the claude program's ways of giving the size that was sent and the size that is allowed.
_SIZE_WORDINGS = (
    re.compile(r"(?P<sent>\d{1,9}) tokens > (?P<allowed>\d{1,9})"),
    re.compile(r"~(?P<sent>\d{1,9}) tokens \(limit (?P<allowed>\d{1,9})"),
)
_LIMIT_NOTICE = re.compile(USAGE_LIMIT, re.IGNORECASE)
_LONGEST_NOTICE = 400  # characters; a longer text is an answer that merely speaks of limits


class ModelFailure(Refused):
    """A model gave no usable answer. This class is used directly where none of its subclasses fits."""


class Cancelled(ModelFailure):
    """The user stopped the request."""

    def __init__(self) -> None:
        super().__init__("cancelled; nothing was written")


class NoAccess(ModelFailure):
    """There is no API key, no `claude` program, no login or no such model."""


class Unavailable(ModelFailure):
    """The server or the network failed, and the same request may succeed a little later."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after  # the seconds that the server asks us to wait, if it says


class LimitReached(ModelFailure):
    """The account has reached a usage limit, which a short wait does not lift."""


class Declined(ModelFailure):
    """The model would not answer."""


class BadReply(ModelFailure):
    """The answer has the wrong form. For example, it is a tool call."""


class TooLong(ModelFailure):
    """The request is more than the model can read."""

    def __init__(self, message: str, fitting_share: float | None = None) -> None:
        super().__init__(message)
        self.fitting_share = fitting_share  # how much of it would have fitted, from 0 to 1, if that is known


class BreakerOpen(ModelFailure):
    """Nothing was sent, because too many attempts in a row have failed."""


def is_limit_notice(text: str) -> bool:
    """Return whether the text is a notice that the account has reached its usage limit."""
    return len(text) <= _LONGEST_NOTICE and bool(_LIMIT_NOTICE.search(text))


def limit_reached(notice: str) -> LimitReached:
    """Return the failure for such a notice."""
    return LimitReached(f"a usage limit was reached ({one_line(notice)}); try again when it resets")


def failure_for_status(status: int, message: str, login_advice: str, retry_after: float | None = None) -> ModelFailure:
    """Return the failure that an HTTP status and its message mean. `login_advice` says how to mend the credentials."""
    cause = one_line(message) or "no reason given"
    if status == 413 or (status != 429 and too_long(message)):
        return TooLong(f"the request is too long for the model ({cause}); choose fewer rounds", _fitting_share(message))
    if status in (401, 403):
        return NoAccess(f"the credentials were refused ({cause}); {login_advice}")
    if status == 404:
        return NoAccess(f"the model or the address was not found ({cause}); set summary.model to a model you can use")
    if status == 429:
        return Unavailable(f"a rate limit was reached ({cause}); try again later", retry_after)
    if status in (408, 409) or status >= 500:
        return Unavailable(f"the API is overloaded or failing ({cause}); try again later", retry_after)
    return ModelFailure(f"the request was refused ({cause}); check the account and summary.model")


def failure_for_stop_reason(reason: str | None) -> ModelFailure | None:
    """Return the failure that the API's `stop_reason` means, or None if the answer is whole."""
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


def _fitting_share(message: str) -> float | None:
    for wording in _SIZE_WORDINGS:
        if sizes := wording.search(message):
            sent, allowed = int(sizes["sent"]), int(sizes["allowed"])
            return allowed / sent if sent > allowed else None
    return None

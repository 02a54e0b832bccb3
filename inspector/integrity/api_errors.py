"""Tells from the text of an API error what caused it, and what helps.

Providers word the same refusal in many ways, and clients and gateways wrap or reword it. So a cause is recognised by
the words that its variants share, within what the HTTP status allows.
"""

import re
from enum import Enum
from functools import cache

from inspector.refusals import USAGE_LIMIT, too_long

CLEAR_IMAGES = "`inspector compact --clear-images`"


class Cause(Enum):
    """Why a request failed. The value is the advice for it."""

    # The conversation itself is refused, and so is every later request, which holds it too.
    TOO_MANY_TOKENS = "Compact the session: it does not fit the model's window."
    TOO_MANY_BYTES = (
        f"The request has too many bytes, whatever its tokens: clear large results, or any images ({CLEAR_IMAGES})."
    )
    CALL_ID = "The API refuses the id of a tool call: run `inspector repair`, or go back to the model that made it."
    TOOL_NAME = "The API refuses the name in a tool call: run `inspector repair`, or compact that round away."
    TOOL_REFERENCE = "The session names a tool that is gone: run `inspector repair`, or offer that tool again."
    SERVER_TOOL = "A server tool's call and result do not pair up: run `inspector repair`, or compact that round away."
    TOOL_PAIRING = "A call and its result do not pair up: restart the client, and run `inspector check` if it recurs."
    MEDIA = f"The API refuses an image or a document: run `inspector repair` or {CLEAR_IMAGES}."
    THINKING = "The API refuses earlier thinking: run `inspector repair`, or compact the session."
    EMPTY_CONTENT = "The API refuses an empty message: run `inspector repair`, or compact that round away."
    ENCODING = "The request holds half of a character: run `inspector repair`, or update the client."
    POLICY = "The provider declined the content: rewind to before it, or drop those rounds."
    OTHER_REFUSAL = "The API refused the request itself: if that recurs, rewind, or compact the latest rounds away."

    # The conversation is not at fault.
    RATE_LIMIT = "Nothing in the session is at fault: wait for the limit to reset, or raise it."
    BILLING = "Nothing in the session is at fault: check the account's credit or quota."
    LOGIN = "Nothing in the session is at fault: log in again, or check the key and what it may use."
    MODEL = "Nothing in the session is at fault: choose a model that this provider offers."
    SETTING = "Nothing in the session is at fault: the provider refuses a setting or a tool's definition."
    OUTPUT_LIMIT = "The reply was too long, not the session: ask for less at once, or raise the output limit."
    OUTAGE = "Nothing in the session is at fault: the provider or the connection failed, so try again."

    UNKNOWN = "The cause is not known: if it recurs, try another model, rewind, or compact the session."

    @property
    def advice(self) -> str:
        """What to do about it, as a sentence."""
        return self.value

    @property
    def may_lie_in_session(self) -> bool:
        """Whether the conversation may be at fault, so that neither waiting nor a setting would help."""
        return self not in _OUTSIDE_THE_SESSION


_OUTSIDE_THE_SESSION = frozenset(
    {Cause.RATE_LIMIT, Cause.BILLING, Cause.LOGIN, Cause.MODEL, Cause.SETTING, Cause.OUTPUT_LIMIT, Cause.OUTAGE}
)
_MOST_CHARS_READ = 2_000  # A gateway may echo the whole request after its message.
_NEAR = r"[^\n]{0,80}"
# The first match wins. A tool's name may hold any word, and rate limits too speak of requests that are too large.
_WORDINGS = (
    (Cause.TOOL_REFERENCE, r"tool.reference[^\n]{0,200}(not found|unknown|not available|no corresponding)"),
    (Cause.BILLING, r"credit balance|(insufficient|out of|more).(quota|credits?|balance|funds)|billing|spend limit"),
    (
        Cause.RATE_LIMIT,
        r"rate.?limit|throttl|too many requests|per.min|\b[tr]p[md]\b|quota|resource.exhausted|hit your|extra usage"
        rf"|{USAGE_LIMIT}|limit (will )?reset|limit reached.{{0,5}}resets",
    ),
    (
        Cause.LOGIN,
        r"(organi[sz]ation|account)[^\n]{0,30}(disabled|suspended)|(location|country)[^\n]{0,40}not supported",
    ),
    (Cause.SERVER_TOOL, r"server_tool_use|srvtoolu_|\w_tool_result"),
    (
        Cause.CALL_ID,
        rf"(tool.?use.?id|tool.?call.?id|call_id|tool_calls\S*\.id)\b{_NEAR}"
        r"(pattern|too long|at most|length|must be a-z|invalid char)",
    ),
    (Cause.TOOL_NAME, r"tool.?use\.name|(messages|input)[.\[]\d\S*\.name\b"),
    (
        Cause.SETTING,
        r"\btools([.\[]\d|:)|anthropic.beta|budget_tokens|thinking\.type|unsupported (parameter|value)"
        r"|invalid schema|tool names must|unrecognized request argument|^(?!.*messages[.\[]\d).*extra inputs are not",
    ),
    (
        Cause.THINKING,
        rf"(thinking|thought){_NEAR}(signature|modified|block)|signature{_NEAR}thinking|encrypted.content",
    ),
    (
        Cause.TOOL_PAIRING,  # With a dot or a colon after it, "tool_result" is only part of the path to another fault.
        r"tool_use.? ids|tool.?result(?![.:])|tool use concurrency|no tool (output|call) found|tool_call_id"
        r"|role .tool.|function.(response|call) (turn|parts)",
    ),
    (Cause.OUTPUT_LIMIT, r"output token|max_(output_|completion_)?tokens"),
    (
        Cause.TOO_MANY_BYTES,
        r"(request|payload|body|entity).(is )?too.large|(request|payload|body) (size )?exceeds|length limit exceeded",
    ),
    (Cause.POLICY, r"usage polic|content.(filter|policy|management)|safety|flagged|moderation"),
    (Cause.MEDIA, r"image|\bpdf\b|\bdocument\b|\bmedia|\bvision\b|multimodal"),
    (Cause.ENCODING, r"surrogate"),
    (Cause.EMPTY_CONTENT, r"non-empty|non-whitespace|(cannot|must not) be empty|is blank|empty text"),
    (Cause.LOGIN, r"authenticat|api.key|/login|log in|oauth|unauthori[sz]ed|forbidden|permission.error|credential"),
    (Cause.TOO_MANY_TOKENS, r"too many [a-z ]{0,12}tokens|token limit|context.(length|window|size|overflow)"),
    (
        Cause.MODEL,
        rf"model{_NEAR}(not.found|not exist|n.t supported|not available|is invalid)|(unknown|invalid|selected) model",
    ),
    (
        Cause.OUTAGE,
        r"overload|time.?out|timed out|connect|network|socket|\bstream\b|unavailable|server.error|bad gateway"
        r"|fetch failed|terminated|malformed response|aborted|capacity|high (load|demand)|econn",
    ),
)
# A tool's name or an address may hold any word, such as "image".
_NAMES = re.compile(r"mcp__[\w-]+|https?://\S+|(?<=function )['\"`][\w.-]+")
_STATUS = re.compile(r"(?:^|error|status|code|http)\W{0,4}([45]\d\d)\b")
_CAUSES_BY_STATUS = {
    400: Cause.OTHER_REFUSAL,
    401: Cause.LOGIN,
    402: Cause.BILLING,
    403: Cause.LOGIN,
    404: Cause.MODEL,
    408: Cause.OUTAGE,
    413: Cause.TOO_MANY_BYTES,
    422: Cause.OTHER_REFUSAL,
    429: Cause.RATE_LIMIT,
}


def cause_of(error: str) -> Cause:
    """Return why a request failed, judged by the error's text."""
    text = error[:_MOST_CHARS_READ].lower()
    match = _STATUS.search(text)
    status = int(match[1]) if match else 0
    if status != 429 and too_long(text):
        return Cause.TOO_MANY_TOKENS
    text = _NAMES.sub("name", text)
    by_words = next((cause for cause, wording in _compiled_wordings() if wording.search(text)), None)
    if (
        "invalid_request" in text and status not in _CAUSES_BY_STATUS
    ):  # A gateway has wrapped a refusal in its own error.
        status = 400
    by_status = Cause.OUTAGE if status >= 500 else _CAUSES_BY_STATUS.get(status)
    if by_words is None or by_status is None:
        return by_words or by_status or Cause.UNKNOWN
    if by_status.may_lie_in_session:
        return by_status if by_words is Cause.OUTAGE else by_words
    # Some servers refuse a call with a 500. But an error page may speak of images, and a repair must not act on that.
    is_about_calls = by_words in (Cause.CALL_ID, Cause.TOOL_REFERENCE, Cause.SERVER_TOOL, Cause.TOOL_PAIRING)
    return by_words if is_about_calls or not by_words.may_lie_in_session else by_status


@cache
def _compiled_wordings() -> list[tuple[Cause, re.Pattern[str]]]:
    return [(cause, re.compile(wording)) for cause, wording in _WORDINGS]


def gist_of(error: str) -> str:
    """Return the part of an error that is worth quoting: its first line, with any JSON cut down to its message."""
    first_line = error[:_MOST_CHARS_READ].strip().partition("\n")[0]
    opening, brace, rest = first_line.partition("{")
    message = re.search(r'"message": ?"((?:[^"\\]|\\.)+)', rest) if brace else None
    return opening + message[1].replace('\\"', '"') if message else first_line

"""The requests that the plugin's JavaScript sends, and the replies that it expects. Both are JSON objects.

The client shows a plugin its conversation as *rows*, one for each message record, and a row's *handle* is the id of
that record. Every reply repeats the request's `id`, so that the JavaScript can tell it from any other output.
"""

from typing import Annotated, Any, Literal

import msgspec

from inspector.errors import BadInput

VERSION = 1  # It changes when JavaScript that is already installed would misunderstand a reply.

_Tokens = Annotated[int, msgspec.Meta(ge=0, le=10**9)]
_Window = Annotated[int, msgspec.Meta(ge=1, le=10**9)]
_Milliseconds = Annotated[float, msgspec.Meta(ge=0, le=10**14)]  # since the epoch
# A row of the new conversation: the position of an old one that stays whole, or the fields of a new one.
NewRow = int | dict[str, Any]


class Category(msgspec.Struct, frozen=True):
    """A part of the context, as the client's `/context` lists it."""

    tokens: _Tokens
    id: str = ""
    kind: str = ""


class ClientFigures(msgspec.Struct, frozen=True, kw_only=True):
    """What the running client says about its context."""

    model: str
    window: _Window
    auto_compact_window: _Window
    threshold: Annotated[float, msgspec.Meta(ge=0, le=10**9)] | None = None  # None if it does not compact in advance
    categories: tuple[Category, ...] = ()
    cache_is_warm: bool | None = None  # None before the first reply

    @property
    def tokens(self) -> int:
        """The client's estimate of the whole context."""
        return sum(category.tokens for category in self.categories if category.kind == "used")

    @property
    def overhead(self) -> int:
        """Its estimate of the part that is no message, such as the system prompt and the tools."""
        return self.tokens - sum(
            part.tokens for part in self.categories if (part.kind, part.id) == ("used", "messages")
        )


class Row(msgspec.Struct, frozen=True):
    """One message of the client's conversation, without its text."""

    handle: str
    role: Literal["user", "assistant"]
    calls: tuple[str, ...] = ()  # the ids of its tool calls
    results: tuple[str, ...] = ()  # the ids of the calls that it answers


class ModelAnswer(msgspec.Struct, frozen=True):
    """The summary that the client's model wrote, with the `state` of the reply that asked for it."""

    summary: str  # empty if the model gave none
    state: dict[str, Any]
    loaded_ms: float = 0  # when the client started or resumed the session, in milliseconds since the epoch


class Request(msgspec.Struct, frozen=True, kw_only=True, tag=str.lower):
    """What all requests have. The key `type` holds the name of the subclass, in lower case."""

    protocol: int
    id: str
    transcript: str = ""  # its path; empty if the client keeps none


class Ping(Request, frozen=True):
    """Asks only for a sign of life."""


class Band(Request, frozen=True, kw_only=True):
    """Reports the client's figures, and asks for the line above the prompt."""

    client: ClientFigures | None = None
    is_shown: bool = True  # False where the client has no screen


class Compact(Request, frozen=True, kw_only=True):
    """Asks what a compaction should leave. It is sent again with `answer` if the reply asks for a summary."""

    started_ms: _Milliseconds
    trigger: str
    rows: list[Row]
    instructions: str = ""
    only_plan: bool = False  # The plugin started it for a confirmed plan, and without one nothing must happen.
    client: ClientFigures | None = None
    answer: ModelAnswer | None = None


class Recall(Request, frozen=True, kw_only=True):
    """A call of the tool `recall`. A model wrote the arguments, so they can be anything."""

    query: Any = None
    round: Any = None
    page: Any = None


class Inspect(Request, frozen=True, kw_only=True):
    """Asks how to start the app for `/inspect`."""

    client: ClientFigures | None = None


class Inspected(Request, frozen=True, kw_only=True):
    """Asks what to tell the user now that they have left the app."""

    opened_ms: _Milliseconds
    exit_code: int = 0


class CompactReply(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the JavaScript must do about a compaction."""

    # Take `rows` as the conversation; have the model summarise; let the client compact; or do nothing.
    action: Literal["replace", "summarise", "native", "skip"]
    say: str = ""  # a line for the user
    rows: list[NewRow] = []
    head: int = 0  # how many rows the model is given
    state: dict[str, Any] = {}  # comes back with the model's answer


class _Envelope(msgspec.Struct):
    protocol: int


def decode(data: bytes) -> Request:
    """Return the request in these bytes. Raises `BadInput` if they hold none that this release understands."""
    try:
        if msgspec.json.decode(data, type=_Envelope).protocol != VERSION:
            raise BadInput("the plugin is from another release of inspector; run `inspector install` again")
        request: Request = msgspec.json.decode(data, type=Ping | Band | Compact | Recall | Inspect | Inspected)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"not a request of the plugin: {error}") from error
    if "\0" in request.transcript:
        raise BadInput("not a request of the plugin: the transcript's path holds a null character")
    return request

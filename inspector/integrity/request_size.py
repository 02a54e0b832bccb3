"""Weighs a session's next request in bytes. The API limits those too, and images reach that limit with few tokens."""

from typing import NamedTuple

from inspector.integrity.api_errors import CLEAR_IMAGES
from inspector.integrity.failed_requests import last_answer_line
from inspector.integrity.rejections import read_blocks
from inspector.tokens.models import is_claude
from inspector.transcript.model import Entry
from inspector.transcript.session import Session

MEGABYTE = 1_000_000
MOST_REQUEST_BYTES = 32 * MEGABYTE  # the limit of Anthropic's API; gateways may have lower ones
WARNING_BYTES = MOST_REQUEST_BYTES * 4 // 5
LIMIT_IN_WORDS = f"Anthropic's API takes at most {MOST_REQUEST_BYTES // MEGABYTE} MB"


class MediaBlock(NamedTuple):
    """A block that holds images or documents."""

    entry: Entry
    position: int
    size: int  # of the media, in bytes


class RequestBytes(NamedTuple):
    """The bytes of the messages in the next request. The system prompt and the tools add a little to them."""

    total: int
    answered: int  # of the last request that got a reply
    media: list[MediaBlock]  # in sending order

    @property
    def media_size(self) -> int:
        return sum(block.size for block in self.media)

    @property
    def remedy(self) -> str:
        """A clause that says how to make the request small enough."""
        if self.total - self.media_size < WARNING_BYTES:
            return f"{CLEAR_IMAGES} clears them"
        return "`inspector compact` makes it smaller"

    def describe(self) -> str:
        """Return words such as "37.3 MB, of which 37.2 MB are images and documents"."""
        if not self.media:
            return f"{self.total / MEGABYTE:.1f} MB of text"
        return f"{self.total / MEGABYTE:.1f} MB, of which {self.media_size / MEGABYTE:.1f} MB are images and documents"

    def describe_excess(self) -> str:
        """Return words such as "37.3 MB, over the API's 32 MB"."""
        return f"{self.total / MEGABYTE:.1f} MB, over the API's {MOST_REQUEST_BYTES // MEGABYTE} MB"


def weigh_request(session: Session) -> RequestBytes:
    """Return the size of the next request, reading only the records that have media."""
    entries = [entry for item in session.live for entry in item.entries]
    with_media = [entry for entry in entries if any(block.images for block in entry.blocks)]
    media = [
        MediaBlock(entry, position, sum(medium.size for medium in body.media))
        for entry, position, body in read_blocks(session, with_media)
        if body.media
    ]
    sizes = [(entry.line, block.size) for entry in entries for block in entry.blocks]
    sizes += [(block.entry.line, block.size) for block in media]
    answer_line = last_answer_line(session)
    return RequestBytes(sum(size for _, size in sizes), sum(size for line, size in sizes if line < answer_line), media)


def weigh_if_large(session: Session) -> RequestBytes | None:
    """Return the size of the next request if it is near the limit or over it. A small session is not read."""
    if session.length < WARNING_BYTES:
        return None
    most_bytes = 0  # A line is longer than the media in it.
    for item in session.live:
        for entry in item.entries:
            for block in entry.blocks:
                most_bytes += block.size + entry.length if block.images else block.size
    if most_bytes < WARNING_BYTES:
        return None
    request = weigh_request(session)
    return request if request.total >= WARNING_BYTES else None


def is_over_limit(session: Session, request: RequestBytes) -> bool:
    """Return whether the request is for one of Anthropic's models, and larger than Anthropic's API takes."""
    return request.total > MOST_REQUEST_BYTES and is_claude(session.model)


def will_be_refused(session: Session, request: RequestBytes) -> bool:
    """Return whether the API will refuse it. The limit is not this provider's if it has answered a larger request."""
    return is_over_limit(session, request) and request.answered <= MOST_REQUEST_BYTES


def media_to_clear(request: RequestBytes, limit: int) -> list[MediaBlock]:
    """Return the blocks whose media must go to leave a quarter of the limit free, or none if the limit is out of reach.

    If one block alone is enough, that one goes. Otherwise the oldest go first.
    """
    if not request.media or request.total - request.media_size > limit:
        return []
    excess = request.total - limit * 3 // 4
    largest = max(request.media, key=lambda block: block.size)
    if largest.size >= excess:
        return [largest]
    cleared = []
    for block in request.media:
        if excess <= 0:
            break
        cleared.append(block)
        excess -= block.size
    return cleared

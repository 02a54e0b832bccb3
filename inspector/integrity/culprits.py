"""Finds the blocks that an API error is about.

These blocks look sound in the file. Only the error shows that the API refuses them: which tools exist, which ids are
valid and which images can be read all depend on the provider. The place that an error names (`messages.7.content.0`)
counts in a request that the client has merged and filtered, so a block is found by what the error says of it instead.
"""

import re
from collections.abc import Callable, Iterator

from inspector.integrity import request_size
from inspector.integrity.api_errors import Cause
from inspector.integrity.failed_requests import FailedRequest, last_answer_line
from inspector.integrity.faults import FaultKind
from inspector.integrity.rejections import Rejection, find_bad_images, find_foreign_call_ids, read_blocks, server_blocks
from inspector.transcript.model import Block, BlockKind, Entry
from inspector.transcript.session import Session

_NAME = re.compile(r"[\w-]+(?:\.[\w-]+)*")
_STATED_LENGTH = re.compile(r"(?:at most|maximum length(?: of)?|less than or equal to) (\d{1,4})\b")
_STATED_MEGABYTES = re.compile(r"\b(\d{1,4}) ?Mi?B\b", re.IGNORECASE)
_STATED_PIXELS = re.compile(r"\b(\d{3,5}) ?(?:pixels|px)")
_TAKES_NO_MEDIA = re.compile(r"not support|unsupported (?:content|input)|only supported|no endpoints|multimodal")
_VALID_SERVER_ID = re.compile(r"srvtoolu_\w+", re.ASCII)
_VALID_TOOL_NAME = re.compile(r"[\w-]+", re.ASCII)
_LONGEST_TOOL_NAME = 200


def _find_culprits(session: Session, failure: FailedRequest) -> list[Rejection]:
    """Return the live blocks that the error is about, or none if its text does not lead to any."""
    find = _FINDERS.get(failure.cause)
    if find is None or session.format.record_editor() is None:
        return []
    return list(find(session, [entry for item in session.live for entry in item.entries], failure.text))


def find_all_culprits(session: Session, failures: list[FailedRequest]) -> list[tuple[FailedRequest, list[Rejection]]]:
    """Return each failure with its culprits. An error is repeated many times, so each wording is looked into once."""
    by_quote = {failure.quote: failure for failure in failures}
    culprits = {quote: _find_culprits(session, failure) for quote, failure in by_quote.items()}
    return [(failure, culprits[failure.quote]) for failure in failures]


def _blocks(entries: list[Entry], kind: BlockKind) -> Iterator[tuple[Entry, int, Block]]:
    for entry in entries:
        for position, block in enumerate(entry.blocks):
            if block.kind is kind:
                yield entry, position, block


def _stated_number(pattern: re.Pattern[str], error: str) -> int:
    match = pattern.search(error)
    return int(match[1]) if match else 0


def _refused_call_ids(session: Session, live: list[Entry], error: str) -> Iterator[Rejection]:
    foreign = list(find_foreign_call_ids(live))
    places = {(rejection.entry, rejection.position) for rejection in foreign}
    yield from foreign
    if longest := _stated_number(_STATED_LENGTH, error):
        for entry, position, block in _blocks(live, BlockKind.CALL):
            if len(block.call_id) > longest and (entry, position) not in places:
                yield Rejection(FaultKind.BAD_CALL_ID, entry, position)


def _refused_tool_names(session: Session, live: list[Entry], error: str) -> Iterator[Rejection]:
    if not _can_edit_calls(session):
        return
    longest = _stated_number(_STATED_LENGTH, error) or _LONGEST_TOOL_NAME
    for entry, position, block in _blocks(live, BlockKind.CALL):
        if len(block.tool) > longest or not _VALID_TOOL_NAME.fullmatch(block.tool):
            yield Rejection(FaultKind.BAD_TOOL_NAME, entry, position)


def _empty_error_results(session: Session, live: list[Entry], error: str) -> Iterator[Rejection]:
    if "is_error" in error and _can_edit_calls(session):
        for entry, position, block in _blocks(live, BlockKind.RESULT):
            if block.error and not block.size and not block.images:
                yield Rejection(FaultKind.EMPTY_ERROR_RESULT, entry, position)


def _can_edit_calls(session: Session) -> bool:
    editor = session.format.record_editor()
    return bool(editor and editor.can_edit_calls)


def _stale_references(session: Session, live: list[Entry], error: str) -> Iterator[Rejection]:
    named = set(_NAME.findall(error))
    with_results = [entry for entry in live if any(block.kind is BlockKind.RESULT for block in entry.blocks)]
    for entry, position, body in [*server_blocks(session, live), *read_blocks(session, with_results)]:
        for name in sorted(named.intersection(body.tool_references)):
            yield Rejection(FaultKind.STALE_TOOL_REFERENCE, entry, position, name)


def _refused_server_tools(session: Session, live: list[Entry], error: str) -> Iterator[Rejection]:
    """Yield both halves of each pair that the error names, or whose id is not of the form that it asks for."""
    named, is_about_form = set(_NAME.findall(error)), "pattern" in error or "server_tool_use.name" in error
    for entry, position, body in server_blocks(session, live):
        call_id = body.server_call_id or body.server_result_id
        if call_id in named or (is_about_form and not _VALID_SERVER_ID.fullmatch(call_id)):
            yield Rejection(FaultKind.REFUSED_SERVER_TOOL, entry, position)


def _refused_thinking(session: Session, live: list[Entry], error: str) -> Iterator[Rejection]:
    """Yield all thinking, because taking one block out voids the signatures of those after it."""
    if "must start with" not in error and "Expected" not in error:  # Those errors ask for thinking that is absent.
        for entry, position, _ in _blocks(live, BlockKind.THINKING):
            yield Rejection(FaultKind.REFUSED_THINKING, entry, position)


def _refused_media(session: Session, live: list[Entry], error: str) -> Iterator[Rejection]:
    """Yield the media that fit the error best: those over a stated size, else those not yet accepted, else all."""
    error = error.lower()
    if not _TAKES_NO_MEDIA.search(error) and next(find_bad_images(session, live), None):
        return  # That one explains the error, and the others are spared.
    names_document, names_image = "pdf" in error or "document" in error, "image" in error
    with_media = [entry for entry in live if any(block.images for block in entry.blocks)]
    sides = {}  # the longest side in each block that has media of the type that the error names
    for entry, position, body in read_blocks(session, with_media):
        media = [each for each in body.media if names_document == names_image or each.is_document == names_document]
        if media:
            sides[Rejection(FaultKind.REFUSED_MEDIA, entry, position)] = max(each.longest_side for each in media)
    suspects = []
    if most_pixels := _stated_number(_STATED_PIXELS, error):
        suspects = [block for block, side in sides.items() if side > most_pixels]
    if not suspects and not _TAKES_NO_MEDIA.search(error):
        answer_line = last_answer_line(session)
        suspects = [block for block in sides if block.entry.line > answer_line]
    yield from suspects or sides


def _media_over_the_limit(session: Session, live: list[Entry], error: str) -> Iterator[Rejection]:
    request = request_size.weigh_request(session)
    stated = _stated_number(_STATED_MEGABYTES, error) * request_size.MEGABYTE
    # A client may state its usual limit for a gateway's lower one. The last request that was answered did fit.
    limits = (stated, request_size.MOST_REQUEST_BYTES, request.answered)
    limit = next((limit for limit in limits if 0 < limit < request.total), None)
    if limit is None:
        media_size = sum(block.size for block in request.media)
        blocks = request.media if media_size > request.total / 2 else []
    else:
        blocks = request_size.media_to_clear(request, limit)
    for block in blocks:
        yield Rejection(FaultKind.REQUEST_TOO_LARGE, block.entry, block.position, request.describe())


_FINDERS: dict[Cause, Callable[[Session, list[Entry], str], Iterator[Rejection]]] = {
    Cause.CALL_ID: _refused_call_ids,
    Cause.TOOL_NAME: _refused_tool_names,
    Cause.EMPTY_CONTENT: _empty_error_results,
    Cause.TOOL_REFERENCE: _stale_references,
    Cause.SERVER_TOOL: _refused_server_tools,
    Cause.THINKING: _refused_thinking,
    Cause.MEDIA: _refused_media,
    Cause.TOO_MANY_BYTES: _media_over_the_limit,
}

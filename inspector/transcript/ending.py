"""Takes a quick look at a session by reading only the end of its file, and a few lines from the top."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from inspector.errors import BadInput
from inspector.transcript.index import Header
from inspector.transcript.model import Role
from inspector.transcript.read_only_sqlite import retried
from inspector.transcript.reader import Reader
from inspector.transcript.session import Session
from inspector.transcript.storage import storage_of
from inspector.transcript.storage.base import Contents, Storage

_FIRST_LOOK_BYTES = 24 * 2**10
_OPENING_LINES_PER_READ = 3
_MOST_OPENING_READS = 10  # Codex puts a dozen records of setup before the first prompt.


def read_ending(path: Path) -> Session:
    """Read only as much of the end of a file as it takes to size the session's next request.

    Round numbers and line numbers in the result count from where reading began, and earlier history is missing. Raises
    `BadInput` if the file cannot be read or is no transcript.
    """

    def read() -> Session:
        storage = storage_of(path)
        with storage.open() as contents:
            return _ending_within(storage, contents, math.inf) or Reader(storage).read_from(contents)

    return retried(read)


def read_short_ending(path: Path, most_bytes: int) -> Session | None:
    """Like `read_ending`, but return None in place of reading more than about that many bytes, or the whole file."""

    def read() -> Session | None:
        storage = storage_of(path)
        with storage.open() as contents:
            return _ending_within(storage, contents, most_bytes)

    return retried(read)


def _ending_within(storage: Storage, contents: Contents, most_bytes: float) -> Session | None:
    byte_count = _FIRST_LOOK_BYTES
    while byte_count <= most_bytes and (start := contents.line_start_near_end(byte_count)) != contents.start:
        with suppress(BadInput):  # There is no record in that part.
            ending = Reader(storage, start).read_from(contents)
            if _tells_present_size(ending):
                return _with_opening(ending, contents)
        byte_count *= 3
    return None


def _tells_present_size(ending: Session) -> bool:
    if ending.header.subagent:  # The session's own messages may lie further up.
        return False
    if ending.header.provenance and ending.chain and ending.chain[0].role is Role.BOUNDARY:
        return True  # The whole of a context that inspector wrote is in view.
    measured_rounds = [item.key for item in ending.live if item.reply and item.reply.has_usage]
    # The first reply in view may have lost its first lines.
    return bool(measured_rounds) and measured_rounds[-1] > 1


def _with_opening(ending: Session, contents: Contents) -> Session:
    """Fill in the id, the working folder and the first prompt, which stand at the top of the file."""
    reader = Reader(ending.storage, most_lines=_OPENING_LINES_PER_READ)
    top, end = Header(), ending.header
    for _ in range(_MOST_OPENING_READS):
        with suppress(BadInput):  # There is no record yet.
            top = reader.read_from(contents).header
        if top.first_prompt:
            break
    session_id = end.session_id or top.session_id
    if ending.earlier_files:  # The oldest file may be that of another session, from which this one was forked.
        with suppress(BadInput):
            session_id = Reader(ending.storage, start=0, most_lines=1).read_from(contents).header.session_id
    header = replace(
        end,
        session_id=session_id,
        cwd=top.cwd or end.cwd,
        title=end.title or top.title,
        created_by=top.created_by or end.created_by,
        client=top.client or end.client,
        first_prompt=top.first_prompt or end.first_prompt,
        window=end.window if end.selected_model else end.window or top.window,
        selected_model=end.selected_model or top.selected_model,
    )
    return replace(ending, header=header)

"""What a front end needs to draw a session as it grows: its sizes, its labels, and the content of its rounds.

A *round* is one request to the model. An *item* is a round, an earlier summary or an unanswered prompt, and its *key*
is the round's number, a negative number, or 0. A *block* is one piece of a message, such as a text or a tool result.
"""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from inspector.analysis.labels import FILE_ACTIONS, item_label
from inspector.catalogue.overview import is_recently_modified
from inspector.config import Config
from inspector.errors import Refused
from inspector.tokens.block_sizes import BlockSizes, SizedItem
from inspector.tokens.context_status import ContextStatus, measure_context
from inspector.tokens.models import short_name
from inspector.transcript.discovery import is_longer_than, read_ending
from inspector.transcript.lines import indented_json
from inspector.transcript.model import BlockKind, Body, Entry, block_ref
from inspector.transcript.session import Session

__all__ = [
    "FILE_ACTIONS",
    "BlockSizes",
    "ContextStatus",
    "FileBehind",
    "ShownBlock",
    "SizedItem",
    "blocks_of",
    "changes_to",
    "file_behind",
    "glance",
    "is_recently_modified",
    "item_label",
    "keys_with_errors",
    "last_changed",
    "record_as_json",
    "short_name",
    "text_of",
]

_WORTH_A_GLANCE_BYTES = 4 * 2**20  # A smaller file is read whole before anyone would notice.


class ShownBlock(NamedTuple):
    """One block with its content."""

    entry: Entry  # the record that holds it
    ref: str  # the name by which a `PlanEditor` knows it
    body: Body
    tokens: int | None  # None if it is not in the context


class FileBehind(NamedTuple):
    """A file beside the transcript that holds what a tool result only refers to."""

    path: Path
    is_subagent: bool  # It is a subagent's own transcript. Otherwise it is an output that was too large to send.


def glance(path: Path, config: Config) -> ContextStatus | None:
    """Return the size of a large session from the end of its file alone, or None if the file is small."""
    if not is_longer_than(path, _WORTH_A_GLANCE_BYTES):
        return None
    return measure_context(read_ending(path), config, calibrate=False)


def changes_to(path: Path, stop: threading.Event) -> Iterator[object]:
    """Yield whenever the session may have changed, even while it is missing, until `stop` is set."""
    from inspector.transcript import tail

    return tail.changes_to(path, stop)


def last_changed(session: Session) -> float:
    """Return when the stored session last changed, in seconds since the epoch. Raises `Refused` if it is gone."""
    return session.storage.revision().modified


def blocks_of(block_sizes: BlockSizes, key: int) -> list[ShownBlock]:
    """Read every block of an item from the file. Raises `Refused` if the file was rewritten."""
    session, sized = block_sizes.session, block_sizes.by_key.get(key)
    tokens_by_ref = dict(zip(sized.refs, sized.sizes, strict=True)) if sized else {}
    blocks = []
    for entry, bodies in session.read(session.for_reading(key).entries):
        for position, body in enumerate(bodies):
            ref = block_ref(entry, position)
            blocks.append(ShownBlock(entry, ref, body, tokens_by_ref.get(ref)))
    return blocks


def text_of(session: Session, key: int) -> str:
    """Return all the text of an item, with an empty line between its blocks."""
    return "\n\n".join(
        body.text for _, bodies in session.read(session.with_queued(session.item(key)).entries) for body in bodies
    )


def record_as_json(session: Session, entry: Entry) -> str:
    """Return one record of the file as indented JSON."""
    _, record = next(session.records([entry], exact=True))
    return indented_json(record)


def file_behind(session: Session, blocks: Sequence[ShownBlock], call_id: str) -> FileBehind:
    """Return the subagent's transcript or the saved output of one tool call among these blocks, or raise `Refused`."""
    bodies = [block.body for block in blocks if call_id and block.body.block.call_id == call_id]
    body = next((body for body in bodies if body.agent_id or body.saved_output), None)
    if body is None:
        raise Refused("This block has no subagent and no saved output.")
    if body.agent_id:
        path = session.subagent_path(body.agent_id)
    else:
        path = session.format.saved_output_path(session, body.saved_output)
    if path is None:
        raise Refused("Its file is not beside this session.")
    return FileBehind(path, is_subagent=bool(body.agent_id))


def keys_with_errors(session: Session) -> list[int]:
    """Return the keys of the items that hold a failed tool call or an error of the API."""
    return [
        item.key
        for item in session.recorded
        if any(block.error or block.kind is BlockKind.ERROR for block in item.blocks)
    ]

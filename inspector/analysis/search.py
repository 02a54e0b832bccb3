"""Finds text in all that a session holds, including what the model can no longer see.

That covers compacted history, abandoned branches and *sidecars*: the files beside a transcript that hold the work of a
subagent, or a tool's output that was too large to send. An *entry* is one record of the transcript, and a *block* is
one piece of its message, such as a prompt, a tool call or a result.
"""

import json
import re
from collections.abc import Callable, Container, Hashable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from inspector.analysis.raw_text import RawTest
from inspector.errors import BadInput, Refused
from inspector.transcript.model import PENDING_KEY, Block, BlockKind, Body, Entry, ToolAction, is_carried_setup
from inspector.transcript.reader import open_session
from inspector.transcript.session import Session

_CHARS_BEFORE_MATCH = 40
_CHARS_AFTER_MATCH = 110
_JSON_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/nt]))+')
# The ranks of hits, the best first: prompts and replies; the model's thoughts and summaries; tools and the client.
SPEECH, ASIDE, TOOLING = range(3)
_RANKS = {
    **dict.fromkeys((BlockKind.USER, BlockKind.TEXT, BlockKind.COMMAND), SPEECH),
    **dict.fromkeys((BlockKind.THINKING, BlockKind.SUMMARY), ASIDE),
}


class Hit(NamedTuple):
    """One place that holds the text."""

    key: int  # The number of its round (its API request), below 0 for a summary, or 0 if it is in neither.
    text: str  # The match, with some of what is around it.
    live: bool  # Whether the model would still see it if the session were resumed.
    line: int  # Its line in the transcript. For a sidecar, this is the line that points to the sidecar.
    where: str  # What holds it, such as "user", "Bash result" or "subagent".
    rank: int = TOOLING
    identity: Hashable = None  # It is the same for a block and for its copy in another file.


class SeenHits:
    """Remembers hits, to leave out those that are the same block in another file of one line of sessions."""

    def __init__(self) -> None:
        self._in_any: set[Hashable] = set()
        self._in_copies: set[Hashable] = set()

    def new_among(self, hits: list[Hit], session: Session) -> list[Hit]:
        """Return those of a session's hits that no session before had. Between two originals, nothing is left out."""
        is_copy = bool(session.header.created_by or session.earlier_files)
        seen = self._in_any if is_copy else self._in_copies
        new = [hit for hit in hits if hit.identity not in seen]
        identities = {hit.identity for hit in hits}
        self._in_any |= identities
        if is_copy:
            self._in_copies |= identities
        return new


class Sidecar(NamedTuple):
    """A file beside a transcript."""

    entry: Entry  # The tool result that points to it, or else the session's last reply.
    path: Path
    is_subagent: bool  # Otherwise it is saved output.


def require_text(text: str) -> None:
    """Raise `BadInput` if the text is blank."""
    if not text.strip():
        raise BadInput("there is no text to search for")


def search(session: Session, text: str, skipped_sidecars: Container[Path] = ()) -> list[Hit]:
    """Return one hit for each block that holds the text, taken literally and in any case, in the order of the file.

    Raise `BadInput` if the text is blank, and `Refused` if the transcript has been rewritten since it was read.
    """
    require_text(text)
    pattern = re.compile(re.escape(text), re.IGNORECASE)
    recorded_keys = cache(partial(keys_of_entries, session))  # They take long to find, and live hits do without.
    sidecars = [sidecar for sidecar in sidecars_of(session) if sidecar.path not in skipped_sidecars]
    hits = [
        *_hits_in_transcript(session, text, pattern, recorded_keys),
        *_hits_in_sidecars(sidecars, text, pattern, recorded_keys),
    ]
    return sorted(hits, key=lambda hit: hit.line)


def keys_of_entries(session: Session) -> dict[Entry, int]:
    """Return the key of the round or summary in which each entry was recorded."""
    return {entry: item.key for item in session.recorded for entry in session.with_queued(item).entries}


def _hits_in_transcript(
    session: Session, text: str, pattern: re.Pattern[str], recorded_keys: Callable[[], dict[Entry, int]]
) -> list[Hit]:
    live_keys = {entry: item.key for item in session.live for entry in item.entries}
    hits: dict[tuple[int, BlockKind, str, str], Hit] = {}
    for entry, bodies in session.read(_entries_that_may_hold(session, text)):
        key = live_keys[entry] if entry in live_keys else recorded_keys().get(entry, PENDING_KEY)
        for body in bodies:
            excerpt = _excerpt_of_body(body, pattern)
            if not excerpt:
                continue
            block = body.block
            live = entry in live_keys and block.kind is not BlockKind.ERROR  # An API error is shown, but never sent.
            # A compaction copies the records that it keeps. A copy and its original are one hit, and the live one wins.
            identity = (key, block.kind, block.call_id, excerpt)
            if live or identity not in hits:
                # Another file has other ids and round numbers, and may have shortened the text, but keeps the time.
                shared = (entry.timestamp or excerpt, block.kind, block.call_id)
                if is_carried_setup(block):  # A write puts this into a new record.
                    shared = (excerpt, block.kind, block.tool)
                rank = _RANKS.get(block.kind, TOOLING)
                hits[identity] = Hit(key, excerpt, live, entry.line, describe_block(block), rank, shared)
    return list(hits.values())


def describe_block(block: Block) -> str:
    """Return what a block is, such as "user" or "Bash result"."""
    if block.kind in (BlockKind.CALL, BlockKind.RESULT):
        return f"{block.tool} {block.kind}"
    return block.tool or block.kind


def _hits_in_sidecars(
    sidecars: list[Sidecar], text: str, pattern: re.Pattern[str], recorded_keys: Callable[[], dict[Entry, int]]
) -> list[Hit]:
    hits = []
    for sidecar in sidecars:
        try:
            excerpts = _excerpts_of_sidecar(sidecar, text, pattern)
        except (Refused, OSError):
            continue  # A damaged file beside the session does not stop the search.
        key = recorded_keys().get(sidecar.entry, PENDING_KEY)
        where = "subagent" if sidecar.is_subagent else "saved output"
        for excerpt in filter(None, excerpts):
            shared = (sidecar.entry.timestamp, where, excerpt)
            hits.append(Hit(key, excerpt, False, sidecar.entry.line, where, TOOLING, shared))
    return list(dict.fromkeys(hits))


def sidecars_of(session: Session) -> Iterator[Sidecar]:
    """Yield each of the session's sidecars once."""
    entries = [entry for entry in session.entries if entry.blocks and _may_point_to_sidecar(entry.blocks[0])]
    seen = set()
    for entry, bodies in session.read(entries):
        for body in bodies:
            path = session.subagent_path(body.agent_id) if body.agent_id else None
            is_subagent = path is not None
            if path is None and body.saved_output:
                path = session.format.saved_output_path(session, body.saved_output)
            if path is not None and path not in seen:
                seen.add(path)
                yield Sidecar(entry, path, is_subagent)
    # No result names a subagent that is still at work, was interrupted, or served the client itself.
    for path in session.format.subagent_paths(session) if session.entries else ():
        if path not in seen:
            yield Sidecar(session.rounds[-1].reply.lines[0] if session.rounds else session.entries[-1], path, True)


def _may_point_to_sidecar(block: Block) -> bool:
    return block.spilled or (block.action is ToolAction.AGENT and block.kind is BlockKind.RESULT)


def _excerpts_of_sidecar(sidecar: Sidecar, text: str, pattern: re.Pattern[str]) -> list[str]:
    if not sidecar.is_subagent:
        return [_excerpt(sidecar.path.read_text(encoding="utf-8", errors="replace"), pattern)]
    subagent = open_session(sidecar.path)
    candidates = subagent.read(_entries_that_may_hold(subagent, text))
    return [_excerpt_of_body(body, pattern) for _, bodies in candidates for body in bodies]


def _entries_that_may_hold(session: Session, text: str) -> list[Entry]:
    """Return the entries whose raw bytes may hold the text. This spares parsing the rest."""
    passes = RawTest(text).passes
    entries = (*session.entries, *(message.entry for message in session.queued_messages))
    with session.storage.open() as contents:
        return [entry for entry in entries if entry.blocks and passes(contents.line_at(entry.offset, entry.length))]


def _excerpt_of_body(body: Body, pattern: re.Pattern[str]) -> str:
    excerpt = _excerpt(body.text, pattern)
    # Some arguments of a call, and some results, are JSON themselves, in which a quotation mark is escaped.
    if not excerpt and (body.block.kind is BlockKind.CALL or body.text.startswith(("{", "["))):
        return _excerpt(_JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), body.text), pattern)
    return excerpt


def _excerpt(text: str, pattern: re.Pattern[str]) -> str:
    """Return the first match with the text around it, or an empty string if there is no match."""
    match = pattern.search(text)
    if match is None:
        return ""
    start = max(match.start() - _CHARS_BEFORE_MATCH, 0)
    end = match.end() + _CHARS_AFTER_MATCH
    opening = "…" if start > 0 else ""
    closing = "…" if end < len(text) else ""
    return opening + text[start:end].strip() + closing

"""Finds text in all that a session holds, including what the model can no longer see.

That covers compacted history, abandoned branches and *sidecars*: the files beside a transcript that hold the work of a
subagent, or a tool's output that was too large to send. An *entry* is one record of the transcript, and a *block* is
one piece of its message, such as a prompt, a tool call or a result.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from inspector.errors import BadInput, Refused
from inspector.transcript.model import PENDING_KEY, Block, BlockKind, Entry, ToolAction
from inspector.transcript.reader import open_session
from inspector.transcript.session import Session

_CHARS_BEFORE_MATCH = 40
_CHARS_AFTER_MATCH = 110
# Matches words that JSON writers never escape, so that they can be looked for in the file's raw bytes.
_NEVER_ESCAPED = re.compile(r"[A-Za-z0-9_.,;!?()-]+(?: [A-Za-z0-9_.,;!?()-]+)*")


class Hit(NamedTuple):
    """One place that holds the text."""

    key: int  # The number of its round (its API request), below 0 for a summary, or 0 if it is in neither.
    text: str  # The match, with some of what is around it.
    live: bool  # Whether the model would still see it if the session were resumed.
    line: int  # Its line in the transcript. For a sidecar, this is the line that points to the sidecar.
    where: str  # What holds it, such as "user", "Bash result" or "subagent".


class _Sidecar(NamedTuple):
    entry: Entry  # The tool result that points to it.
    path: Path
    is_subagent: bool  # Otherwise it is saved output.


def search(session: Session, text: str) -> list[Hit]:
    """Return one hit for each block that holds the text, taken literally and in any case, in the order of the file.

    Raise `BadInput` if the text is blank, and `Refused` if the transcript has been rewritten since it was read.
    """
    if not text.strip():
        raise BadInput("there is no text to search for")
    pattern = re.compile(re.escape(text), re.IGNORECASE)
    recorded_keys = {entry: item.key for item in session.recorded for entry in session.with_queued(item).entries}
    hits = [
        *_hits_in_transcript(session, text, pattern, recorded_keys),
        *_hits_in_sidecars(session, text, pattern, recorded_keys),
    ]
    return sorted(hits, key=lambda hit: hit.line)


def _hits_in_transcript(
    session: Session, text: str, pattern: re.Pattern[str], recorded_keys: dict[Entry, int]
) -> list[Hit]:
    live_keys = {entry: item.key for item in session.live for entry in item.entries}
    hits: dict[tuple[int, BlockKind, str, str], Hit] = {}
    for entry, bodies in session.read(_entries_that_may_hold(session, text)):
        key = live_keys.get(entry, recorded_keys.get(entry, PENDING_KEY))
        for body in bodies:
            excerpt = _excerpt(body.text, pattern)
            if not excerpt:
                continue
            block = body.block
            live = entry in live_keys and block.kind is not BlockKind.ERROR  # An API error is shown, but never sent.
            # A compaction copies the records that it keeps. A copy and its original are one hit, and the live one wins.
            identity = (key, block.kind, block.call_id, excerpt)
            if live or identity not in hits:
                hits[identity] = Hit(key, excerpt, live, entry.line, _describe(block))
    return list(hits.values())


def _describe(block: Block) -> str:
    if block.kind in (BlockKind.CALL, BlockKind.RESULT):
        return f"{block.tool} {block.kind}"
    return block.tool or block.kind


def _hits_in_sidecars(
    session: Session, text: str, pattern: re.Pattern[str], recorded_keys: dict[Entry, int]
) -> list[Hit]:
    hits = []
    for sidecar in _sidecars(session):
        try:
            contents = _texts_of_sidecar(sidecar, text)
        except (Refused, OSError):
            continue  # A damaged file beside the session does not stop the search.
        key = recorded_keys.get(sidecar.entry, PENDING_KEY)
        where = "subagent" if sidecar.is_subagent else "saved output"
        for content in contents:
            if excerpt := _excerpt(content, pattern):
                hits.append(Hit(key, excerpt, False, sidecar.entry.line, where))
    return list(dict.fromkeys(hits))


def _sidecars(session: Session) -> Iterator[_Sidecar]:
    """Yield each sidecar that the session's tool results point to, once."""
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
                yield _Sidecar(entry, path, is_subagent)


def _may_point_to_sidecar(block: Block) -> bool:
    return block.spilled or (block.action is ToolAction.AGENT and block.kind is BlockKind.RESULT)


def _texts_of_sidecar(sidecar: _Sidecar, wanted: str) -> list[str]:
    """Return a saved output whole, or those blocks of a subagent's transcript that may hold the wanted text."""
    if not sidecar.is_subagent:
        return [sidecar.path.read_text(encoding="utf-8", errors="replace")]
    subagent = open_session(sidecar.path)
    return [body.text for _, bodies in subagent.read(_entries_that_may_hold(subagent, wanted)) for body in bodies]


def _entries_that_may_hold(session: Session, text: str) -> Sequence[Entry]:
    """Return the entries whose raw bytes hold the longest unescaped part of the text. This spares parsing the rest."""
    needle = max(_NEVER_ESCAPED.findall(text), key=len, default="").encode()
    entries = (*session.entries, *(message.entry for message in session.queued_messages))
    return session.entries_holding(needle, (entry for entry in entries if entry.blocks))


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
